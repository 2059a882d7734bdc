// As with_client.py, on a struct with pointers, a key and a point.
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

type book struct {
	Title     *string            `datastore:"title"`
	Status    string             `datastore:"status"`
	Category  string             `datastore:"category"`
	Tags      []string           `datastore:"tags"`
	Price     *int               `datastore:"price"`
	Rating    float64            `datastore:"rating"`
	Signed    bool               `datastore:"signed"`
	Published time.Time          `datastore:"published"`
	Publisher *datastore.Key     `datastore:"publisher"`
	PrintedAt datastore.GeoPoint `datastore:"printed_at"`
}

var job struct {
	Project, Title string
	Saved          [][2]string
	Pages          int
	Calls          []struct {
		Function  string
		Arguments map[string]any
		Order     int
	}
}

var (
	ctx    = context.Background()
	client *datastore.Client
	save   = func() {}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type search[P any] func(context.Context, *datastore.Client, P) (recipes.Page[book], error)

// pages fills the parameters by way of JSON, which matches their names whatever the case.
func pages[P any](find search[P], arguments map[string]any) [][]string {
	var all [][]string
	for len(all) < job.Pages {
		var params P
		must(0, json.Unmarshal(must(json.Marshal(arguments)), &params))
		page := must(find(ctx, client, params))

		names := []string{}
		for _, key := range page.Keys {
			names = append(names, key.Name)
		}
		all = append(all, names)
		if page.Cursor == "" {
			break
		}
		arguments["cursor"] = page.Cursor
	}
	return all
}

func main() {
	must(0, json.Unmarshal(must(os.ReadFile("job.json")), &job))
	client = must(datastore.NewClient(ctx, job.Project))
	save()
	for _, call := range job.Calls {
		call.Arguments["order"] = call.Order
		var found [][]string
		switch call.Function {
		case "search_books":
			found = pages(recipes.SearchBooks[book], call.Arguments)
		case "browse_shop":
			found = pages(recipes.BrowseShop[book], call.Arguments)
		case "new_releases":
			found = pages(recipes.NewReleases[book], call.Arguments)
		case "leftovers":
			found = pages(recipes.Leftovers[book], call.Arguments)
		}
		fmt.Println(string(must(json.Marshal(found))))
	}
}
