package main

import (
	"context"
	"encoding/json"
	"fmt"

	"cloud.google.com/go/datastore"
	"google.golang.org/api/iterator"
)

type Task struct {
	Rank int
	Odd  bool
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	client := must(datastore.NewClient(ctx, "tasks"))
	var keys []*datastore.Key
	var tasks []Task
	for rank := 1; rank <= 7; rank++ {
		keys = append(keys, datastore.IncompleteKey("Task", nil))
		tasks = append(tasks, Task{rank, rank%2 == 1})
	}
	keys = must(client.PutMulti(ctx, keys, tasks))
	fmt.Println("saved", len(keys))

	query := datastore.NewQuery("Task").Filter("Odd =", true).Order("-Rank").Limit(2)
	var pages [][]int
	for {
		var page []int
		var task Task
		rows := client.Run(ctx, query)
		for _, err := rows.Next(&task); err != iterator.Done; _, err = rows.Next(&task) {
			page = append(page, must(task.Rank, err))
		}
		if page == nil {
			break
		}
		pages, query = append(pages, page), query.Start(must(rows.Cursor()))
	}
	fmt.Println("pages", string(must(json.Marshal(pages))))

	var task Task
	must(client.RunInTransaction(ctx, func(transaction *datastore.Transaction) error {
		must(0, transaction.Get(keys[6], &task))
		_, err := transaction.Put(keys[6], &Task{task.Rank + 1, task.Odd})
		return err
	}))
	must(0, client.Get(ctx, keys[6], &task))
	fmt.Println("rank", task.Rank)
}
