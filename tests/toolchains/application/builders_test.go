// Calls the filter builders of recipes.toml with arguments of the wrong type, as builders.py does.
package recipes

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func assertMistake(t *testing.T, name string, build func()) {
	t.Helper()
	defer func() {
		if mistake, _ := recover().(Mistake); !strings.Contains(string(mistake), name) {
			t.Errorf("expected a Mistake about %s, and got %q", name, mistake)
		}
	}()
	build()
}

func TestBuilders(t *testing.T) {
	prices := ItemPriceBucketRecipe
	if !reflect.DeepEqual(prices.Within(Everything().AtLeast(3000.0)), prices.Within(Everything().AtLeast(3000))) {
		t.Error("3000.0 was not taken for 3000")
	}
	if terms := ItemWeightBucketsRecipe.Within(Everything().AtLeast(1).AtMost(3)).Terms; terms[0] != "1.0<=p<=3.0" {
		t.Errorf("1 to 3 gave %v", terms)
	}
	if queries := ItemCategoryMasksRecipe.OneOf().Queries("masks"); len(queries) != 0 {
		t.Errorf("no value gave %v", queries)
	}

	for _, low := range []any{nil, true, "1", 0.5} {
		assertMistake(t, "low bound of price", func() { prices.Within(Everything().Above(low)) })
	}
	assertMistake(t, "wanted", func() { ItemSizeCopyRecipe.OneOf(40.5) })
	assertMistake(t, "required", func() { ItemSearchRecipe.Combine([]string{"color:red"}) })
	assertMistake(t, "offset", func() { ItemNumberRecipe.Page(-1, 5) })
	assertMistake(t, "limit", func() { ItemNumberRecipe.Page(0, 0) })
	assertMistake(t, "now", func() { ItemIsPastRecipe.When.Holds(Properties{"made": time.Now()}, time.Time{}) })

	// A flag on the key must not be saved as false for want of the key, or of its id.
	underShop := HasAncestor(Key{Path: []any{"Shop", "a"}})
	early := Compare("__key__", "<", Key{Path: []any{"Item", 5}})
	newItem := Properties{"__key__": Key{Path: []any{"Shop", "a", "Item", 0}}}
	if !underShop.Holds(newItem, time.Time{}) {
		t.Error("an entity with no id yet lost its ancestor")
	}
	assertMistake(t, "key", func() { underShop.Holds(Properties{}, time.Time{}) })
	assertMistake(t, "key", func() { early.Holds(newItem, time.Time{}) })
}
