// Queries of the Cloud client for Go. `n` is a value that a scan cannot know.
// Debian's version of the client has no FilterField, so only Filter is used.
package main

import (
	"context"
	"fmt"
	"os"

	"cloud.google.com/go/datastore"
)

var (
	n      = os.Getpid()
	ctx    = context.Background()
	client *datastore.Client
)

func attempt(query *datastore.Query) error {
	var entities []datastore.PropertyList
	_, err := client.GetAll(ctx, query, &entities)
	return err
}

func run(query *datastore.Query) {
	if err := attempt(query); err != nil {
		panic(err)
	}
}

func refused(query *datastore.Query) {
	if attempt(query) == nil {
		panic("the client sent it")
	}
	fmt.Println("refused")
}

func operators() {
	for _, operator := range []string{"=", "<", "<=", ">", ">="} {
		run(datastore.NewQuery("A").Filter("a "+operator, n))
	}
	run(datastore.NewQuery("A").Filter("b>", n).Filter(`"c" =`, n))
	refused(datastore.NewQuery("A").Filter("d ==", n))
	refused(datastore.NewQuery("A").Filter("e", n))
}

func clauses() {
	base := datastore.NewQuery("B")
	base.Order("unused")
	run(base.Order("-a").Order(" b "))
	run(base.Ancestor(datastore.IDKey("Parent", int64(n), nil)).KeysOnly())
	run(datastore.NewQuery("C").Project("c").Project("a", "b").Distinct())
	run(datastore.NewQuery("D").Project("a", "b").DistinctOn("a").Limit(3))
	refused(datastore.NewQuery("E").KeysOnly().Project("a"))
}

func deferred() {
	query := datastore.NewQuery("F")
	defer func() { run(query) }()
	query = query.Order("a")
}

func main() {
	// With an emulator's address in the environment, the client looks for no credentials.
	if os.Getenv("DATASTORE_EMULATOR_HOST") == "" {
		panic("there is no server")
	}
	var err error
	if client, err = datastore.NewClient(ctx, "corpus"); err != nil {
		panic(err)
	}
	operators()
	clauses()
	deferred()
}
