from google.appengine.ext import db


class Entry(db.Model):
    title = db.StringProperty("Its title", name="t")
    posted = db.DateTimeProperty()

    @classmethod
    def kind(cls):
        return "Post"


def narrow(query, **filters):
    for name, value in filters.items():
        query.filter(name + " =", value)


def mutated(title, blog):
    query = Entry.all(keys_only=True)
    query.ancestor(blog)
    narrow(query, t=title)
    query.order("-posted")
    return query.fetch(5)


def gql(since):
    return db.GqlQuery("SELECT * FROM Post WHERE posted >= :since", since=since).get()
