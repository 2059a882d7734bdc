from google.cloud import datastore
from google.cloud.datastore.query import Or, PropertyFilter

client = datastore.Client()
KIND = "Task"


def tasks(owner, is_urgent):
    query = client.query(kind=KIND, order=["-priority"])
    query.add_filter("done", "=", False)
    if owner is not None:
        query.add_filter(filter=Or([PropertyFilter("owner", "=", owner), PropertyFilter("shared", "=", True)]))
    if is_urgent:
        query.order = ["due"]
    return list(query.fetch(limit=10))


def total():
    return client.aggregation_query(client.query(kind=KIND)).sum("hours").fetch()
