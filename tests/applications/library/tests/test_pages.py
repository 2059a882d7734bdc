from shelf.models import Book


def test_prices():
    assert Book.query(Book.tags == "a").order(Book.price).count() == 0
