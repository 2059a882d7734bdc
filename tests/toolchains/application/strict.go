// Calls the searches of sales.gql rightly and wrongly, as strict.py does.
package main

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"

	"cloud.google.com/go/datastore"

	"recipes"
)

type sale = datastore.PropertyList

type search[P any] func(context.Context, *datastore.Client, P) (recipes.Page[sale], error)

var (
	ctx    = context.Background()
	client = must(datastore.NewClient(ctx, "dslens-test"))
	shop   = datastore.NameKey("Shop", "s0", nil)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ptr[T any](value T) *T { return &value }

// assertTotals returns the page's cursor.
func assertTotals[P any](find search[P], params P, expected ...int64) string {
	page := must(find(ctx, client, params))
	var totals []int64
	for _, item := range page.Items {
		for _, property := range item {
			if property.Name == "total" {
				totals = append(totals, property.Value.(int64))
			}
		}
	}
	if !reflect.DeepEqual(totals, expected) {
		panic(fmt.Sprintf("%+v gave %v", params, totals))
	}
	return page.Cursor
}

// with returns the parameters with one field changed. Nil stands for its zero value.
func with[P any](params P, name string, value any) P {
	field := reflect.ValueOf(&params).Elem().FieldByName(name)
	if value == nil {
		field.Set(reflect.Zero(field.Type()))
	} else {
		field.Set(reflect.ValueOf(value))
	}
	return params
}

// assertRefused passes no client, so a search that sent a query would panic.
func assertRefused[P any](find search[P], good P, name string, wrongValues ...any) {
	for _, value := range wrongValues {
		_, err := find(ctx, nil, with(good, name, value))
		if err == nil || !strings.Contains(err.Error(), name) {
			panic(fmt.Sprintf("%s = %#v gave the error %v", name, value, err))
		}
	}
}

func checkSingleValues() {
	sales := recipes.Sales[sale]
	good := recipes.SalesParams{Shop: shop, Least: ptr[int64](50), Count: 3}
	fromZero := with(good, "Least", ptr[int64](0))
	assertTotals(sales, good, 50, 52, 54)
	assertTotals(sales, with(good, "Paid", ptr(false)), 50, 52, 56)
	assertTotals(sales, with(fromZero, "Weight", ptr(0.0)), 0)
	assertTotals(sales, with(fromZero, "Code", 0.0), 0)
	assertTotals(sales, with(good, "Code", "c52"), 52)
	assertTotals(sales, with(good, "Code", (*string)(nil)), 50, 52, 54)

	elsewhere := &datastore.Key{Kind: "Shop", Name: "s0", Namespace: "other"}
	assertRefused(sales, good, "Shop", nil, datastore.IncompleteKey("Shop", nil), elsewhere)
	assertRefused(sales, good, "Least", nil)
	assertRefused(sales, good, "Count", 0, -1)
	assertRefused(sales, good, "Weight", ptr(math.NaN()))
	assertRefused(sales, good, "Code", false, 1.5, uint(1), []string{"c52"})

	ofShop := recipes.OfShop[sale]
	assertTotals(ofShop, recipes.OfShopParams{Shop: "s1", Absent: 0})
	assertRefused(ofShop, recipes.OfShopParams{}, "Shop", nil, "", 0, true, shop)
	assertRefused(ofShop, recipes.OfShopParams{Shop: "s1"}, "Absent", []int{1}, struct{}{})
	assertRefused(recipes.Titled[sale], recipes.TitledParams{Text: "t"}, "State", "")
}

func checkListsAndChoices() {
	byState := recipes.ByState[sale]
	good := recipes.ByStateParams{States: []string{"a", "b"}, Since: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)}
	assertTotals(byState, good, 0, 1, 2, 3, 4)
	assertTotals(byState, with(good, "Total", ptr[int64](0)), 0)
	assertRefused(byState, good, "States", nil, []string{})
	assertRefused(byState, good, "Since", nil, time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC))
	assertRefused(byState, good, "Order", recipes.ByStateOrder(2), recipes.ByStateOrder(-1))
	assertRefused(byState, good, "Paid", ptr(true), ptr(false))

	bySize := recipes.BySize[sale]
	assertTotals(bySize, recipes.BySizeParams{Total: ptr[int64](7)}, 7)
	assertRefused(bySize, recipes.BySizeParams{Weight: ptr(8.0)}, "Total", nil)
}

func checkCursors() {
	sales := recipes.Sales[sale]
	good := recipes.SalesParams{Shop: shop, Least: ptr[int64](10), Count: 3}
	cursor := assertTotals(sales, good, 10, 12, 14)
	assertTotals(sales, with(with(good, "Count", 2), "Cursor", cursor), 16, 18)

	assertRefused(sales, good, "Cursor", "abc", "e30")
	assertRefused(sales, with(good, "Shop", datastore.NameKey("Shop", "s1", nil)), "Cursor", cursor)
	assertRefused(sales, with(good, "Least", ptr[int64](11)), "Cursor", cursor)
}

// A key with no namespace means the one that is searched, and no comparison sees an unindexed value.
func checkTestsMadeInTheClient() {
	for total, name := range map[int64]string{9: "s0", 8: "s1", 1: "s1", 2: "s1"} {
		parent := &datastore.Key{Kind: "Shop", Name: name, Namespace: "tenant"}
		key := &datastore.Key{Kind: "Sale", ID: total, Parent: parent, Namespace: "tenant"}
		must(client.Put(ctx, key, &sale{{Name: "total", Value: total, NoIndex: total == 2}}))
	}
	assertTotals(recipes.NotFrom[sale], recipes.NotFromParams{Shop: "s0", Least: ptr[int64](5), Namespace: "tenant"}, 2, 8)
}

func main() {
	for cursor := must(recipes.BackfillSale(ctx, client, "", "")); cursor != ""; {
		cursor = must(recipes.BackfillSale(ctx, client, "", cursor))
	}
	assertTotals(recipes.Titled[sale], recipes.TitledParams{State: "b", Text: "tle 07"}, 7)

	checkSingleValues()
	checkListsAndChoices()
	checkCursors()
	checkTestsMadeInTheClient()
	fmt.Println("all held")
}
