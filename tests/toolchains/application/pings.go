// As pings.py.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"cloud.google.com/go/datastore"

	"recipes"
)

type ping struct {
	Sent      time.Time          `datastore:"sent,noindex"`
	At        datastore.GeoPoint `datastore:"at"`
	Level     int                `datastore:"level"`
	Size      int                `datastore:"size"`
	Number    int                `datastore:"number"`
	Latitude  float64            `datastore:"-"`
	Longitude float64            `datastore:"-"`
}

var job struct {
	Project string
	Pings   []ping
	Calls   []struct {
		Function  string
		Arguments map[string]any
	}
}

var (
	ctx    = context.Background()
	client *datastore.Client
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// call fills the parameters by way of JSON, which matches their names whatever the case.
func call[P, R any](function func(context.Context, *datastore.Client, P) (R, error), arguments map[string]any) R {
	var params P
	arguments["UpTo"] = arguments["up_to"]
	must(0, json.Unmarshal(must(json.Marshal(arguments)), &params))
	return must(function(ctx, client, params))
}

func numbers[P any](find func(context.Context, *datastore.Client, P) (recipes.Page[ping], error), arguments map[string]any) []int {
	all := []int{}
	for arguments["cursor"] != "" {
		page := call(find, arguments)
		for _, found := range page.Items {
			all = append(all, found.Number)
		}
		arguments["cursor"] = page.Cursor
	}
	return all
}

func answer(function string, arguments map[string]any) any {
	switch function {
	case "latest":
		return numbers(recipes.Latest[ping], arguments)
	case "nearby":
		return numbers(recipes.Nearby[ping], arguments)
	case "in_view":
		return numbers(recipes.InView[ping], arguments)
	case "sized":
		return numbers(recipes.Sized[ping], arguments)
	case "total":
		return call(recipes.Total, arguments)
	case "total_nearby":
		return call(recipes.TotalNearby, arguments)
	}
	return call(recipes.AllPings, arguments)
}

func main() {
	must(0, json.Unmarshal(must(os.ReadFile("job.json")), &job))
	client = must(datastore.NewClient(ctx, job.Project))
	for _, own := range job.Pings {
		own.At = datastore.GeoPoint{Lat: own.Latitude, Lng: own.Longitude}
		must(recipes.SavePing(ctx, client, datastore.IncompleteKey("Ping", nil), &own))
	}

	metres, offTheMap := 5.0, 91.0
	params := recipes.NearbyParams{Metres: &metres, Latitude: &offTheMap, Longitude: &offTheMap}
	if _, err := recipes.Nearby[ping](ctx, client, params); err == nil {
		panic("a latitude of 91 was taken")
	}

	var answers []any
	for _, own := range job.Calls {
		answers = append(answers, answer(own.Function, own.Arguments))
	}
	fmt.Println(string(must(json.Marshal(answers))))
}
