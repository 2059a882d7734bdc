"""Calls the searches of sales.gql rightly and wrongly, and saves with them. Takes "python" or "ndb".

Sale n, from 0 to 59, is named n and has the total n. It is in shop s0 if n is even, and is paid if
n is a multiple of 3.
"""

import base64
import json
import sys
from datetime import datetime, timezone
from typing import Any
from unittest.mock import patch

import dslens_support
import searches
from google.auth.credentials import AnonymousCredentials
from google.cloud import datastore, ndb

PROJECT = "dslens-test"
IS_NDB = sys.argv[1] == "ndb"
SINCE = datetime(2020, 1, 1, tzinfo=timezone.utc)

client = datastore.Client(project=PROJECT)
make_key = ndb.Key if IS_NDB else client.key


class Sale(getattr(searches, "SaleDerived", ndb.Expando)):  # type: ignore[misc]
    """It lacks the stored property `code`, and a put would move `sold`."""

    total = ndb.IntegerProperty()
    weight = ndb.FloatProperty()
    paid = ndb.BooleanProperty()
    state = ndb.StringProperty()
    title = ndb.StringProperty()
    sold = ndb.DateTimeProperty(auto_now=True)


def call(function: Any, **arguments: Any) -> Any:
    return function(Sale if IS_NDB else client, **arguments)


def totals(page: Any) -> list[int]:
    return [item.total if IS_NDB else item["total"] for item in page.items]


def assert_refused(function: Any, good: dict[str, Any], name: str, wrong_values: list[Any]) -> None:
    source = dslens_support.NdbSource if IS_NDB else dslens_support.ClientSource
    for value in wrong_values:
        with patch.object(source, "fill", side_effect=AssertionError(f"{name}={value!r} sent a query")):
            try:
                call(function, **{**good, name: value})
            except (TypeError, ValueError) as error:
                assert name in str(error), (name, value, error)
            else:
                raise AssertionError(f"{name}={value!r} was accepted")


def check_single_values() -> None:
    good = {"shop": make_key("Shop", "s0"), "least": 50, "count": 3}
    assert totals(call(searches.sales, **good)) == [50, 52, 54]
    assert totals(call(searches.sales, **{**good, "least": 50.0, "count": 3.0})) == [50, 52, 54]
    assert totals(call(searches.sales, **good, paid=False)) == [50, 52, 56]
    assert totals(call(searches.sales, **good, weight=52)) == [52]
    assert totals(call(searches.sales, **{**good, "least": 0}, weight=0)) == [0]
    assert totals(call(searches.sales, **{**good, "least": 0}, code=0)) == [0]
    assert totals(call(searches.sales, **good, code="c52")) == [52]

    incomplete = ndb.Key("Shop", None) if IS_NDB else client.key("Shop")
    elsewhere = make_key("Shop", "s0", namespace="other")
    assert_refused(searches.sales, good, "shop", [None, "s0", incomplete, elsewhere, [good["shop"]]])
    assert_refused(searches.sales, good, "least", [None, True, "50", 50.5, float("nan"), 2**63, [50]])
    assert_refused(searches.sales, good, "count", [None, 0, -1, True, "3", 2.5, 2**31])
    assert_refused(searches.sales, good, "paid", [0, 1, "", "false"])
    assert_refused(searches.sales, good, "weight", [False, "", 2**53 + 1, float("nan")])
    assert_refused(searches.sales, good, "code", [False, 1.5, b"c52", ["c52"]])

    assert totals(call(searches.of_shop, shop="s1", absent=0)) == []
    assert_refused(searches.of_shop, {}, "shop", [None, "", 0, True, good["shop"]])
    assert_refused(searches.of_shop, {"shop": "s1"}, "absent", [[1], {"a": 1}, object()])
    assert_refused(searches.titled, {"state": "a"}, "text", [None, 5, b"t"])


def check_lists_and_choices() -> None:
    good = {"states": {"a", "b"}, "since": SINCE}
    assert totals(call(searches.by_state, **good)) == [0, 1, 2, 3, 4]
    assert totals(call(searches.by_state, **{**good, "states": iter("b")}, order="sold_desc")) == [59, 57, 55, 53, 51]
    assert totals(call(searches.by_state, **good, total=0)) == [0]
    assert_refused(searches.by_state, good, "states", [None, [], "ab", ["a", None], ["a", 1], [["a"]], 5])
    assert_refused(searches.by_state, good, "since", [None, 0, "2020-01-01"])
    assert_refused(searches.by_state, good, "order", [None, "", "total", 0, ["sold"]])
    assert_refused(searches.by_state, good, "paid", [True, False])
    if not IS_NDB:
        assert_refused(searches.by_state, good, "since", [SINCE.replace(tzinfo=None), SINCE.date()])

    assert totals(call(searches.by_size, total=7)) == [7]
    assert totals(call(searches.by_size, choice="weight", weight=8, total=7)) == [8]
    assert_refused(searches.by_size, {"weight": 8}, "total", [None])


def check_cursors() -> None:
    good = {"shop": make_key("Shop", "s0"), "least": 10, "count": 3}
    cursor = call(searches.sales, **good).cursor
    assert totals(call(searches.sales, **{**good, "count": 2}, cursor=cursor)) == [16, 18]

    junk = base64.urlsafe_b64encode(json.dumps([0, "", {}]).encode()).decode()
    assert_refused(searches.sales, good, "cursor", [0, b"abc", "abc", junk])
    assert_refused(searches.sales, {**good, "shop": make_key("Shop", "s1")}, "cursor", [cursor])
    assert_refused(searches.sales, {**good, "least": 11}, "cursor", [cursor])
    assert_refused(searches.of_shop, {"shop": "s0"}, "cursor", [cursor])


def check_tests_made_in_the_client() -> None:
    """A key with no namespace means the one that is searched, and no comparison sees an unindexed value."""
    tenant = datastore.Client(project=PROJECT, namespace="tenant")
    for shop, total, unindexed in [("s0", 9, ()), ("s1", 8, ()), ("s1", 1, ()), ("s1", 2, ("total",))]:
        sale = datastore.Entity(tenant.key("Shop", shop, "Sale", total), exclude_from_indexes=unindexed)
        sale["total"] = total
        tenant.put(sale)

    if IS_NDB:
        # A model says for all its entities whether a property is indexed.
        with ndb.get_context().new(namespace="tenant").use():
            assert totals(searches.not_from(Sale, shop="s0", least=5)) == [8]
    else:
        assert totals(searches.not_from(tenant, shop="s0", least=5)) == [2, 8]


def check_backfill() -> None:
    key = client.key("Shop", "s1", "Sale", "07")
    before = dict(client.get(key))
    cursor = None
    while cursor := searches.backfill_sale(Sale if IS_NDB else client, cursor):
        pass

    after = dict(client.get(key))
    assert len(after) > len(before) and before.items() <= after.items(), (before, after)
    assert totals(call(searches.titled, state="b", text="tle 07")) == [7]


def check_auto_now() -> None:
    """Whichever of the two ndb prepares first, a derived property sees the time of this put."""

    class HasTime(dslens_support.Technique):
        def derive(self, properties: Any, now: Any) -> list[bool]:
            return [properties["moment"] is not None]

    derived = dslens_support.Derived("has_time", HasTime())
    model = type("Timed", (ndb.Model,), {"has_time": derived, "moment": ndb.DateTimeProperty(auto_now=True)})
    model._properties = {name: model._properties[name] for name in ["has_time", "moment"]}  # type: ignore[attr-defined]
    model(id=1).put()
    assert client.get(client.key("Timed", 1))["has_time"] is True


def check_deleting_each_page() -> None:
    """A page that ends inside a batch finds its place again when the rows before it are gone."""
    seen = []
    cursor = None
    while True:
        search = dslens_support.Search("Sale", dslens_support.ClientSource(client), cursor)
        search.either([("state", "=", "a")], [("state", "=", "b")])
        search.order_by("total")
        search.limit(7)
        page = search.run()
        seen += totals(page)
        client.delete_multi([item.key for item in page.items])
        if not (cursor := page.cursor):
            break
    assert seen == list(range(60)), seen


with ndb.Client(project=PROJECT, credentials=AnonymousCredentials()).context(cache_policy=False):
    check_backfill()
    check_single_values()
    check_lists_and_choices()
    check_cursors()
    check_tests_made_in_the_client()
    if IS_NDB:
        check_auto_now()
    else:
        check_deleting_each_page()
print("all held")
