package main

import (
	"context"

	"cloud.google.com/go/datastore"
	"example.com/music/store"
)

func songs() *datastore.Query {
	return datastore.NewQuery(store.SongKind)
}

func search(ctx context.Context, client *datastore.Client, artist, order string) error {
	q := songs()
	if artist != "" {
		q = q.FilterField("artist", "=", artist)
	}
	switch order {
	case "plays":
		q = q.Order("-Plays")
	case "key":
		q = q.Order("__key__")
	default:
		return nil
	}
	_, err := client.GetAll(ctx, q.Limit(10), nil)
	return err
}

func lyrics(ctx context.Context, client *datastore.Client) {
	client.Count(ctx, datastore.NewQuery(store.SongKind).Filter("Lyrics =", "la"))
}

func forgotten(ctx context.Context, client *datastore.Client) {
	for _, kind := range []string{"Play", "Rating"} {
		q := datastore.NewQuery(kind).KeysOnly()
		q.Filter("Deleted =", true) // The result is dropped, so this filters nothing.
		client.Run(ctx, q)
	}
}
