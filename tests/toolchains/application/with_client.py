"""Saves, backfills and searches with the generated code, and prints each search's pages."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

import searches
from google.cloud import datastore

job = json.loads(Path("job.json").read_text(encoding="utf-8"))
client = datastore.Client(project=job["project"])


def backfill_and_retitle() -> None:
    cursor = None
    while cursor := searches.backfill_book(client, cursor):
        pass

    keys = [client.key("Shop", shop, "Book", name) for shop, name in job["saved"]]
    for book in client.get_multi(keys):
        book["title"] = job["title"]
        searches.save_book(client, book)


def pages_of(call: dict[str, Any]) -> list[list[str]]:
    arguments = dict(call["arguments"])
    for name in arguments.keys() & {"since", "until"}:
        arguments[name] = datetime.fromisoformat(arguments[name].replace("Z", "+00:00"))

    pages: list[list[str]] = []
    cursor = None
    while len(pages) < job["pages"] and (cursor or not pages):
        page = getattr(searches, call["function"])(client, cursor=cursor, **arguments)
        pages.append([book.key.name for book in page.items])
        cursor = page.cursor
    return pages


# A design with no recipes has nothing to save.
if hasattr(searches, "save_book"):
    backfill_and_retitle()
for call in job["calls"]:
    print(json.dumps(pages_of(call)))
