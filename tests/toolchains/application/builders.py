"""Calls the filter builders of recipes.toml with arguments of the wrong type."""

from collections.abc import Callable
from datetime import datetime, timezone
from typing import Any

import recipes
from dslens_conditions import compare, has_ancestor
from dslens_values import Interval, Key

NOW = datetime(2020, 1, 1, tzinfo=timezone.utc)


def assert_refused(name: str, build: Callable[[Any], Any], wrong_values: list[Any]) -> None:
    for value in wrong_values:
        try:
            build(value)
        except (TypeError, ValueError) as error:
            assert name in str(error), (name, value, error)
        else:
            raise AssertionError(f"{name}={value!r} was accepted")


prices = recipes.ITEM_PRICE_BUCKET
weights = recipes.ITEM_WEIGHT_BUCKETS
assert prices.within(Interval().at_least(3000.0)) == prices.within(Interval().at_least(3000))
assert weights.within(Interval().at_least(1).at_most(3)).terms == ["1.0<=p<=3.0"]
assert recipes.ITEM_SIZE_COPY.one_of([40.0]).terms == [40]
assert recipes.ITEM_CATEGORY_MASKS.one_of([]).queries("masks") == []

assert_refused("low bound of price", lambda low: prices.within(Interval().above(low)), [None, True, "1", 0.5])
assert_refused("high bound of weight", lambda high: weights.within(Interval().below(high)), [None, "1", NOW])
assert_refused("truth", recipes.ITEM_LISTED.holds, [None, 1, "true"])
assert_refused("wanted", recipes.ITEM_CATEGORY_MASKS.one_of, [None, "art", 7])
assert_refused("wanted", recipes.ITEM_SIZE_COPY.one_of, [None, "sm", [None], [40.5], [NOW]])
assert_refused("moment", recipes.ITEM_MONTH.containing, [None, 2020, "2020-01"])
assert_refused("start", lambda start: recipes.ITEM_MONTH.between(start, NOW), [None, 0])
assert_refused("text", recipes.ITEM_TITLE_GRAMS.contains, [None, 5, b"a"])
assert_refused("phrase", recipes.ITEM_TITLE_WORDS.match, [None])
assert_refused("required", recipes.ITEM_SEARCH.combine, ["color:red", [None]])
assert_refused("offset", lambda offset: recipes.ITEM_NUMBER.page(offset, 5), [None, -1, 0.5, True])
assert_refused("limit", lambda limit: recipes.ITEM_NUMBER.page(0, limit), [None, 0])

# A flag on the key must not be saved as false for want of the key, or of its id.
under_shop = has_ancestor(Key(("Shop", "a")))
early = compare("__key__", "<", Key(("Item", 5)))
new_item = {"__key__": Key(("Shop", "a", "Item"))}
assert under_shop.holds(new_item, None)
assert_refused("key", lambda properties: under_shop.holds(properties, None), [{}])
assert_refused("key", lambda properties: early.holds(properties, None), [{}, new_item])
