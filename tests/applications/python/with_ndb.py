from google.appengine.ext import ndb
from google.appengine.ext.ndb import polymodel

ORDERS = {"name": "name", "age": "born"}


class Animal(polymodel.PolyModel):
    name = ndb.StringProperty()
    born = ndb.DateProperty()

    @classmethod
    def named(cls, name):
        return cls.query(cls.name == name)


class Cat(Animal):
    lives = ndb.IntegerProperty(name="l")


def early_return(name, owner):
    query = Cat.query(ancestor=owner)
    if not name:
        return query.order(Cat.born).fetch()
    return query.filter(Cat.name == name).fetch(projection=[Cat.lives])


def loop_over_constants():
    for prop in (Animal.name, Animal.born):
        yield Animal.query(prop > None).count()


def list_of_filters(name, lives):
    filters = [ndb.OR(Cat.lives == 9, Cat.born == None)]
    if name:
        filters.append(Cat.name.IN(name))
    return Cat.query(*filters).fetch(keys_only=True)


def order_from_a_table(choice):
    return Animal.query().order(ndb.GenericProperty(ORDERS[choice])).fetch()


def one_condition_twice(is_young):
    query = Animal.query()
    if is_young:
        query = query.filter(Animal.born > 2020)
    return query.order(-Animal.born if is_young else Animal.name).fetch()


def through_a_class_method():
    return Cat.named("Tom").order(Cat.lives).fetch()


def gql(name):
    ndb.gql("SELECT * FROM Animal WHERE name = :1 ORDER BY born DESC", name).fetch()
    Cat.gql("WHERE name = '%s'" % name).get()
    ndb.gql("SELECT * FROM Animal WHERE " + name).fetch()


def said_in_comments(make):
    # dslens: SELECT * FROM Animal WHERE name = @name [[ORDER BY born]]
    Animal.query(make()).fetch()
    Animal.query(make()).fetch()  # dslens: ignore


def not_datastore(session, frame):
    return session.query(Animal).all(), frame.query("a > 1")
