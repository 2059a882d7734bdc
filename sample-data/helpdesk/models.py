"""The entities of a small help desk."""

from google.cloud import ndb


class Ticket(ndb.Model):
    subject = ndb.StringProperty()
    body = ndb.TextProperty()
    status = ndb.StringProperty()
    priority = ndb.IntegerProperty()
    team = ndb.StringProperty()
    assignee = ndb.StringProperty()
    customer = ndb.StringProperty()
    browser = ndb.StringProperty()
    tags = ndb.StringProperty(repeated=True)
    created = ndb.DateTimeProperty(auto_now_add=True)


class Reply(ndb.Model):
    """A reply's parent is its ticket."""

    author = ndb.StringProperty()
    text = ndb.TextProperty()
    written = ndb.DateTimeProperty(auto_now_add=True)
