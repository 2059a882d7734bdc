"""Queries of Cloud ndb. `N` is a value that a scan cannot know."""

import os

from google.auth.credentials import AnonymousCredentials
from google.cloud import ndb
from google.cloud.ndb import polymodel

N = os.getpid()


class Address(ndb.Model):
    street = ndb.IntegerProperty()


class Item(ndb.Model):
    a = ndb.IntegerProperty()
    b = ndb.IntegerProperty()
    c = ndb.IntegerProperty()
    d = ndb.IntegerProperty("stored_d")
    owner = ndb.KeyProperty("stored_owner", kind="Person")
    home = ndb.StructuredProperty(Address)


class Renamed(ndb.Model):
    a = ndb.IntegerProperty()

    @classmethod
    def _get_kind(cls):
        return "Other"


class Animal(polymodel.PolyModel):
    legs = ndb.IntegerProperty()


class Cat(Animal):
    pass


def refused(run):
    try:
        run()
    except TypeError:
        print("refused")
    else:
        raise AssertionError("the client sent it")


def names():
    person = ndb.Key("Person", N)
    Item.query(Item.d == N, Item.owner == person).fetch()
    Item.query(Item.home.street == N).fetch()
    Item.query(Item.key > ndb.Key("Item", N)).fetch()
    Item.query(ancestor=person).order(-Item.d).fetch()
    Renamed.query(ndb.GenericProperty("a") >= N).get()
    Cat.query(Cat.legs == N).fetch()


def options():
    Item.query(projection=[Item.a, "b"], distinct=True).fetch()
    Item.query(order_by=["-a", "b"]).fetch(keys_only=True)
    Item.query(Item.a < N).fetch(projection=["a", "c"])
    Item.query(Item.b <= N).order(-Item.b).count()
    ndb.Query(kind="Other", filters=ndb.FilterNode("a", "<", N)).fetch()
    ndb.gql("SELECT * FROM Item WHERE c > :1 ORDER BY c DESC", N).fetch()


def branches():
    Item.query(Item.a != N).fetch_page(5)
    Item.query(Item.b.NOT_IN([N, N + 1])).fetch()
    Item.query(Item.a.IN([N, N + 1])).order(Item.b).fetch()
    Item.query(ndb.OR(Item.b == N, Item.c == N)).order(-Item.a).fetch()
    Item.query(Item.b.IN([N, N + 1])).order(Item.c).fetch(keys_only=True)
    Item.query(Item.c.IN([N, N + 1])).order(Item.b).fetch(projection=["a"])
    Item.query(Item.c.IN([N, N + 1], server_op=True)).fetch_page(5)
    Item.query(Item.a.IN([N, N + 1], server_op=True), Item.b.IN([N, N + 1])).fetch()
    Item.query(Item.d.IN([N])).fetch_page(5)
    refused(lambda: Item.query(Item.a.IN([N, N + 1])).order(Item.key).fetch_page(5))
    refused(lambda: Item.query(ndb.OR(Item.a > N, Item.c == N)).fetch_page(5))


def optional(by_a, by_c):
    filters = [Item.d > N]
    if by_a:
        filters.append(Item.a == N)
    if by_c:
        filters += [Item.c == N]
    Item.query(*filters).fetch()


with ndb.Client(project="corpus", credentials=AnonymousCredentials()).context(cache_policy=False):
    names()
    options()
    branches()
    for first in (False, True):
        for second in (False, True):
            optional(first, second)
