"""Saves, backfills and searches with the generated code, and prints each search's pages."""

import json
from datetime import datetime

import searches
from google.cloud import datastore

job = json.load(open("job.json", encoding="utf-8"))
client = datastore.Client(project=job["project"])

if hasattr(searches, "save_book"):
    cursor = None
    while cursor := searches.backfill_book(client, cursor):
        pass
    saved = client.get_multi([client.key("Shop", shop, "Book", name) for shop, name in job["saved"]])
    for book in saved:
        book["title"] = job["title"]
        searches.save_book(client, book)

for call in job["calls"]:
    arguments = {k: datetime.fromisoformat(v[:-1]) if k in ("since", "until") else v for k, v in call["arguments"].items()}
    pages, cursor = [], None
    while len(pages) < job["pages"] and (cursor or not pages):
        page = getattr(searches, call["function"])(client, cursor=cursor, **arguments)
        pages.append([book.key.name for book in page.items])
        cursor = page.cursor
    print(json.dumps(pages))
