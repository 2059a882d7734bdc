// Built only for a design that has recipes.
package main

import (
	"cloud.google.com/go/datastore"

	"recipes"
)

func init() {
	save = func() {
		for cursor, more := "", true; more; more = cursor != "" {
			cursor = must(recipes.BackfillBook(ctx, client, "", cursor))
		}
		for _, path := range job.Saved {
			key, it := datastore.NameKey("Book", path[1], datastore.NameKey("Shop", path[0], nil)), book{}
			must(0, recipes.GetBook(ctx, client, key, &it))
			it.Title = &job.Title
			must(recipes.SaveBook(ctx, client, key, &it))
		}
	}
}
