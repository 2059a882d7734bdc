// Built only for a design that has recipes.
package main

import (
	"cloud.google.com/go/datastore"

	"recipes"
)

func init() {
	save = func() {
		cursor := must(recipes.BackfillBook(ctx, client, "", ""))
		for cursor != "" {
			cursor = must(recipes.BackfillBook(ctx, client, "", cursor))
		}

		for _, path := range job.Saved {
			key := datastore.NameKey("Book", path[1], datastore.NameKey("Shop", path[0], nil))
			var retitled book
			must(0, recipes.GetBook(ctx, client, key, &retitled))
			retitled.Title = &job.Title
			must(recipes.SaveBook(ctx, client, key, &retitled))
		}
	}
}
