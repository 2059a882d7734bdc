"""As with_client.py, on a model with a date, a key and a property that is stored by another name."""

import json
from datetime import date
from pathlib import Path
from typing import Any

import searches
from google.auth.credentials import AnonymousCredentials
from google.cloud import ndb


class Book(getattr(searches, "BookDerived", ndb.Model)):
    heading = ndb.StringProperty("title")
    status = ndb.StringProperty()
    category = ndb.StringProperty()
    tags = ndb.StringProperty(repeated=True)
    price = ndb.IntegerProperty()
    rating = ndb.FloatProperty()
    signed = ndb.BooleanProperty()
    published = ndb.DateProperty()
    publisher = ndb.KeyProperty()
    printed_at = ndb.GeoPtProperty()


job = json.loads(Path("job.json").read_text(encoding="utf-8"))


def backfill_and_retitle() -> None:
    cursor = None
    while cursor := searches.backfill_book(Book, cursor):
        pass

    keys = [ndb.Key("Shop", shop, "Book", name) for shop, name in job["saved"]]
    for book in ndb.get_multi(keys):
        book.heading = job["title"]
        book.put()


def pages_of(call: dict[str, Any]) -> list[list[str]]:
    arguments = dict(call["arguments"])
    for name in arguments.keys() & {"since", "until"}:
        arguments[name] = date.fromisoformat(arguments[name][:10])

    pages: list[list[str]] = []
    cursor = None
    while len(pages) < job["pages"] and (cursor or not pages):
        page = getattr(searches, call["function"])(Book, cursor=cursor, **arguments)
        pages.append([book.key.id() for book in page.items])
        cursor = page.cursor
    return pages


with ndb.Client(project=job["project"], credentials=AnonymousCredentials()).context(cache_policy=False):
    # A design with no recipes has nothing to save.
    if hasattr(searches, "backfill_book"):
        backfill_and_retitle()
    for call in job["calls"]:
        print(json.dumps(pages_of(call)))
