#!/usr/bin/env python3
"""Writes the synthetic kinds beside this script. The same seed gives the same files."""

import json
from datetime import datetime, timedelta, timezone
from pathlib import Path
from random import Random

SEED = 2009
HERE = Path(__file__).parent

ADJECTIVES = "happy quiet rapid golden hidden little practical modern winter wild applied simple lost".split()
NOUNS = "apple pineapple garden river map engine kitchen marathon maple island castle temple paper sample".split()
FORMS = "handbook stories atlas primer journal recipes notes guide".split()
CATEGORIES = {"fiction": 30, "cooking": 18, "sports": 14, "science": 12, "travel": 12, "history": 9, "poetry": 5}
STATUSES = {"published": 70, "unpublished": 15, "discontinued": 15}
TAGS = "classic illustrated bestseller translated hardcover signed pocket award".split()
FAMILIES = "Alder Birch Cedar Elm Fir Hazel Juniper Larch Linden Oak Pine Rowan Spruce Willow Yew".split()


def weighted(rng: Random, weights: dict[str, int]) -> str:
    return rng.choices(list(weights), list(weights.values()))[0]


def book(rng: Random) -> dict[str, object]:
    return {
        "title": " ".join(rng.choice(words) for words in (ADJECTIVES, NOUNS, FORMS)),
        "price": min(max(round(rng.lognormvariate(8.1, 0.7) / 100) * 100, 300), 30000),
        "category": weighted(rng, CATEGORIES),
        "status": weighted(rng, STATUSES),
        "tags": rng.sample(TAGS, rng.randint(1, 4)),
    }


def person(rng: Random, number: int) -> dict[str, object]:
    family = rng.choice(FAMILIES)
    fields: dict[str, object] = {"__key__": f"KEY(Family, '{family.lower()}', Person, {number})"}
    fields["last_name"] = family if rng.random() < 0.8 else rng.choice(FAMILIES)
    fields["birth_year"] = rng.randint(1940, 2015)
    height = rng.random()
    if height < 0.8:
        fields["height"] = None if height < 0.1 else rng.randint(150, 195)
    return fields


def items(rng: Random, count: int) -> list[str]:
    rows, created = ["id,score,created"], datetime(2009, 1, 1, tzinfo=timezone.utc)
    for number in range(1, count + 1):
        created += timedelta(minutes=rng.randint(1, 330))
        rows.append(f"{number},{rng.randint(0, 100)},{created:%Y-%m-%dT%H:%M:%SZ}")
    return rows


def write(name: str, lines: list[str]) -> None:
    (HERE / name).write_text("".join(line + "\n" for line in lines))


def main() -> None:
    rng = Random(SEED)
    write("Book.jsonl", [json.dumps(book(rng), separators=(",", ":")) for _ in range(2000)])
    write("Item.csv", items(rng, 3000))
    write("Person.jsonl", [json.dumps(person(rng, n), separators=(",", ":")) for n in range(1, 401)])


if __name__ == "__main__":
    main()
