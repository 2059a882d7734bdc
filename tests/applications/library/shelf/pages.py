from . import models
from .models import Book, Checkout


def newest(query):
    return query.order(-Book.published)


def search(tag, most):
    query = Book.query(Book.status == models.ON_SALE)
    if tag:
        query = query.filter(Book.tags == tag)
    return newest(query).fetch(20)


def report(city, cheap):
    query = Book.query()
    if city:
        query = query.filter(Book.printer.city == city)
    if cheap:
        query = query.filter(Book.price < 10)
    return query.fetch()


def loans(reader):
    return Checkout.query(Checkout.reader == reader).order(-Checkout.due).fetch()


def by_blurb(text):
    return Book.query(Book.blurb == text).get()


def reviews(request):
    return models.Review.query().order(request.args["order"]).fetch()
