"""Queries of the Cloud client for Python. `N` is a value that a scan cannot know."""

import os

from google.cloud import datastore
from google.cloud.datastore.query import And, Or, PropertyFilter

N = os.getpid()
# With an emulator's address in the environment, the client makes anonymous credentials itself.
assert os.environ["DATASTORE_EMULATOR_HOST"]
client = datastore.Client(project="corpus")


def refused(run):
    try:
        run()
    except ValueError:
        print("refused")
    else:
        raise AssertionError("the client sent it")


def operators():
    for operator in ("=", "!=", "<", "<=", ">", ">="):
        list(client.query(kind="A").add_filter("a", operator, N).fetch())
    for operator in ("IN", "NOT_IN"):
        list(client.query(kind="A", filters=[("a", operator, [N, N + 1])]).fetch())
    refused(lambda: client.query(kind="A").add_filter("b", "==", N).fetch())
    refused(lambda: client.query(kind="A").add_filter(filter=PropertyFilter("b", "in", [N])).fetch())
    refused(lambda: client.query(kind="A").add_filter(PropertyFilter("c", "=", N)).fetch())


def composites():
    either = Or([PropertyFilter("a", "=", N), PropertyFilter("b", "=", N)])
    list(client.query(kind="B").add_filter(filter=either).fetch())
    both = And([PropertyFilter("a", "=", N), PropertyFilter("b", ">", N)])
    list(client.query(kind="B", filters=[both]).fetch())


def attributes():
    query = client.query(kind="Replaced", order=["a"])
    query.kind = "C"
    query.order = "-b"
    query.ancestor = client.key("Parent", N)
    list(query.fetch())
    query.keys_only()
    query.order = []
    query.key_filter(client.key("Parent", N, "C", N), ">")
    list(query.fetch())

    query = client.query(kind="D")
    query.keys_only()
    query.projection = ["a", "b"]
    query.distinct_on = ["a"]
    list(query.fetch(limit=3))


def aggregates():
    query = client.query(kind="E", filters=[("a", "=", N)])
    list(client.aggregation_query(query).count().sum("b").avg("c").fetch())


operators()
composites()
attributes()
aggregates()
