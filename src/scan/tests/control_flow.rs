//! Branches, loops and jumps, and the paths through them.

use super::{check, ndb, node};

#[test]
fn a_filter_under_an_if_is_optional() {
    check(
        &ndb("
            def find(tag, year):
                query = Book.query()
                if tag:
                    query = query.filter(Book.tags == tag)
                if year:
                    query = query.filter(Book.year == year)
                query.fetch()
            "),
        "SELECT * FROM Book WHERE [[year = @year]] [[AND tags = @tags]]",
    );
}

#[test]
fn nested_ifs_nest() {
    check(
        &ndb("
            def find(tag, year):
                query = Book.query(Book.shelf == 'new')
                if tag:
                    query = query.filter(Book.tags == tag)
                    if year:
                        query = query.filter(Book.year == year)
                query.fetch()
            "),
        "SELECT * FROM Book WHERE shelf = 'new' [[AND tags = @tags [[AND year = @year]]]]",
    );
}

#[test]
fn two_tests_of_one_value_agree() {
    check(
        &ndb("
            def find(request):
                query = Book.query()
                if request.get('cheap'):
                    query = query.filter(Book.price < 5)
                if not request.get('cheap'):
                    query = query.order(Book.title)
                query.fetch()
            "),
        "
        SELECT * FROM Book ORDER BY title
        SELECT * FROM Book WHERE price < 5
        ",
    );
}

#[test]
fn a_value_equals_one_constant_at_a_time() {
    check(
        &ndb("
            def find(mode):
                query = Book.query()
                if mode == 'old':
                    query = query.order(Book.year)
                if mode == 'cheap':
                    query = query.order(Book.price)
                query.fetch()
            "),
        "SELECT * FROM Book [[ORDER BY [[price | year]]]]",
    );
}

#[test]
fn a_test_of_length_agrees_with_a_test_of_truth() {
    check(
        &ndb("
            def find(tags):
                query = Book.query()
                if len(tags) > 0:
                    query = query.filter(Book.year == 1)
                if tags:
                    query = query.filter(Book.price == 2)
                query.fetch()
            "),
        "SELECT * FROM Book WHERE [[year = 1 AND price = 2]]",
    );
}

#[test]
fn a_constant_condition_takes_one_side() {
    check(
        &ndb("
            def find():
                by_year = False
                Book.query().order(Book.year if by_year else Book.title).fetch()
            "),
        "SELECT * FROM Book ORDER BY title",
    );
}

#[test]
fn an_early_return_uses_the_query_as_it_then_stands() {
    check(
        &ndb("
            def find(tag):
                query = Book.query()
                if not tag:
                    return query.fetch(1)
                return query.filter(Book.tags == tag).fetch(2)
            "),
        "
        SELECT * FROM Book LIMIT 1
        SELECT * FROM Book WHERE tags = @tags LIMIT 2
        ",
    );
}

#[test]
fn a_path_that_raises_runs_no_query() {
    check(
        &ndb("
            def find(shelf):
                query = Book.query()
                if shelf:
                    query = query.filter(Book.shelf == shelf)
                else:
                    raise ValueError()
                query.fetch()
            "),
        "SELECT * FROM Book WHERE shelf = @shelf",
    );
}

#[test]
fn a_handler_runs_in_place_of_the_body_of_a_try() {
    check(
        &ndb("
            def find(text):
                query = Book.query()
                try:
                    query = query.filter(Book.year == int(text))
                except ValueError:
                    query = query.filter(Book.title == text)
                query.fetch()
            "),
        "SELECT * FROM Book WHERE [[title = @title | year = @year]]",
    );
}

#[test]
fn a_match_takes_one_case() {
    check(
        &ndb("
            def find(mode):
                match mode:
                    case 'old':
                        order = Book.year
                    case _:
                        order = Book.title
                Book.query().order(order).fetch()
            "),
        "SELECT * FROM Book ORDER BY [[title | year]]",
    );
}

#[test]
fn continue_skips_one_item() {
    check(
        &ndb("
            def find(given):
                query = Book.query()
                for name in ['shelf', 'year']:
                    if name not in given:
                        continue
                    query = query.filter(getattr(Book, name) == given[name])
                query.fetch()
            "),
        "SELECT * FROM Book WHERE [[year = @year]] [[AND shelf = @shelf]]",
    );
}

#[test]
fn break_skips_all_later_items() {
    check(
        &ndb("
            def find(given):
                query = Book.query()
                for name in ['shelf', 'year']:
                    if name in given:
                        query = query.filter(getattr(Book, name) == given[name])
                        break
                query.fetch()
            "),
        "SELECT * FROM Book WHERE [[[[shelf = @shelf | year = @year]]]]",
    );
}

#[test]
fn a_loop_over_something_unknown_runs_once_or_not_at_all() {
    check(
        &ndb("
            def find(tags):
                query = Book.query()
                for tag in tags:
                    query = query.filter(Book.tags == tag)
                query.fetch()
            "),
        "SELECT * FROM Book WHERE [[tags = @tags]]",
    );
}

#[test]
fn a_site_in_a_while_loop_is_found() {
    check(
        &ndb("
            def drain():
                while more():
                    Book.query().fetch(100)
            "),
        "SELECT * FROM Book LIMIT 100",
    );
}

#[test]
fn a_value_that_differs_between_paths_becomes_a_binding() {
    check(
        &ndb("
            def find(cheap):
                query = Book.query(Book.shelf == 'new')
                if cheap:
                    query = query.filter(Book.price < 5)
                else:
                    query = query.filter(Book.price < 50)
                query.fetch()
            "),
        "SELECT * FROM Book WHERE shelf = 'new' AND price < @price_before",
    );
}

#[test]
fn a_finally_runs_however_its_try_is_left() {
    for jump in ["return 1", "raise Failure()", "break", "continue"] {
        check(
            &ndb(&format!(
                "
                def find():
                    for attempt in [1]:
                        sort = Book.title
                        try:
                            sort = Book.year
                            {jump}
                        finally:
                            Book.query().order(sort).fetch()
                "
            )),
            "SELECT * FROM Book ORDER BY [[title | year]]",
        );
    }
    check(
        &node(
            "function find() { try { return 1; } finally { datastore.createQuery('Log').run(); } }",
        ),
        "SELECT * FROM Log",
    );
}

#[test]
fn a_return_goes_on_after_a_finally_unless_that_returns_too() {
    check(
        &ndb("
            def kept():
                sorts = [Book.year]
                try:
                    return sorts
                finally:
                    sorts.append(Book.price)
            def replaced():
                try:
                    return Book.shelf
                finally:
                    return Book.title
            def find():
                Book.query().order(*kept(), replaced()).fetch()
            "),
        "SELECT * FROM Book ORDER BY year, price, title",
    );
}
