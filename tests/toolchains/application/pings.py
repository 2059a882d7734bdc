"""Saves the pings with `sent` excluded from indexes, and prints the answer to each call."""

import json
import sys
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import searches
from google.auth.credentials import AnonymousCredentials
from google.cloud import datastore, ndb
from google.cloud.datastore.helpers import GeoPoint

job = json.loads(Path("job.json").read_text(encoding="utf-8"))


def moment(text: str) -> datetime:
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def values_of(ping: dict[str, Any]) -> dict[str, Any]:
    numbers = {name: ping[name] for name in ["level", "size", "number"]}
    return {**numbers, "sent": moment(ping["sent"]), "at": GeoPoint(ping["latitude"], ping["longitude"])}


def answer(source: Any, call: dict[str, Any]) -> Any:
    """Returns a count, or the numbers of the pings on all the pages."""
    arguments = dict(call["arguments"])
    for name in arguments.keys() & {"since", "until"}:
        arguments[name] = moment(arguments[name])

    function = getattr(searches, call["function"])
    page = function(source, **arguments)
    if isinstance(page, int):
        return page
    pings = page.items
    while page.cursor:
        page = function(source, cursor=page.cursor, **arguments)
        pings += page.items
    return [ping["number"] if isinstance(ping, dict) else ping.number for ping in pings]


def with_client() -> None:
    client = datastore.Client(project=job["project"])
    for ping in job["pings"]:
        entity = datastore.Entity(client.key("Ping"), exclude_from_indexes=("sent",))
        entity.update(values_of(ping))
        searches.save_ping(client, entity)
    print(json.dumps([answer(client, call) for call in job["calls"]]))


def with_ndb() -> None:
    class Ping(searches.PingDerived):
        sent = ndb.DateTimeProperty(indexed=False, tzinfo=timezone.utc)
        at = ndb.GeoPtProperty()
        level = ndb.IntegerProperty()
        size = ndb.IntegerProperty()
        number = ndb.IntegerProperty()

    with ndb.Client(project=job["project"], credentials=AnonymousCredentials()).context():
        for ping in job["pings"]:
            Ping(**values_of(ping)).put()
        print(json.dumps([answer(Ping, call) for call in job["calls"]]))


if sys.argv[1] == "ndb":
    with_ndb()
else:
    with_client()
