from google.cloud import ndb

ON_SALE = "on sale"


class Address(ndb.Model):
    city = ndb.StringProperty("c")


class Book(ndb.Model):
    status = ndb.StringProperty("s")
    tags = ndb.StringProperty(repeated=True)
    published = ndb.DateProperty()
    price = ndb.IntegerProperty()
    blurb = ndb.TextProperty()
    printer = ndb.StructuredProperty(Address)


class Checkout(ndb.Model):
    reader = ndb.KeyProperty()
    due = ndb.DateProperty()

    @classmethod
    def _get_kind(cls):
        return "Loan"


class Review(ndb.Model):
    stars = ndb.IntegerProperty()
