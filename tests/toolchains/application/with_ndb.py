"""As with_client.py, on a model with a date, a key and a property that is stored by another name."""

import json
from datetime import date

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


job = json.load(open("job.json", encoding="utf-8"))
with ndb.Client(project=job["project"], credentials=AnonymousCredentials()).context(cache_policy=False):
    if hasattr(searches, "backfill_book"):
        cursor = None
        while cursor := searches.backfill_book(Book, cursor):
            pass
        for book in ndb.get_multi([ndb.Key("Shop", shop, "Book", name) for shop, name in job["saved"]]):
            book.heading = job["title"]
            book.put()

    for call in job["calls"]:
        arguments = {k: date.fromisoformat(v[:10]) if k in ("since", "until") else v for k, v in call["arguments"].items()}
        pages, cursor = [], None
        while len(pages) < job["pages"] and (cursor or not pages):
            page = getattr(searches, call["function"])(Book, cursor=cursor, **arguments)
            pages.append([book.key.id() for book in page.items])
            cursor = page.cursor
        print(json.dumps(pages))
