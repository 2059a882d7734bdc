//! How sure it is that production runs each shape, and which caller runs it.

use super::{TestApplication, assert_same_text, ndb};

/// Asserts each shape of each site, after its certainty and before its caller's file and line.
#[track_caller]
fn check_shapes(source: &str, expected: &str) {
    let application = TestApplication::new(source);
    let mut lines = Vec::new();
    for shape in application.scan().sites.iter().flat_map(|site| &site.shapes) {
        let mut line = format!("{:?}: {}", shape.reach.standing, shape.query);
        if let Some((file, number)) = &shape.reach.caller {
            line += &format!(", from {}:{number}", application.name_of(file));
        }
        lines.push(line);
    }
    assert_same_text(&lines.join("\n"), expected);
}

#[test]
fn a_shape_that_needs_two_branches_is_a_combination() {
    check_shapes(
        &ndb("
            def find(old, cheap):
                query = Book.query()
                if old:
                    query = query.filter(Book.year == 1)
                if cheap:
                    query = query.filter(Book.price == 2)
                query.fetch()
            "),
        "
        Certain: SELECT * FROM Book
        Certain: SELECT * FROM Book WHERE price = 2
        Certain: SELECT * FROM Book WHERE year = 1
        Combination: SELECT * FROM Book WHERE year = 1 AND price = 2
        ",
    );
}

#[test]
fn a_returned_query_is_partial_and_its_callers_query_is_certain() {
    check_shapes(
        &ndb("
            def new_books():
                return Book.query(Book.shelf == 'new')
            def page():
                new_books().order(Book.year).fetch()
            "),
        "
        Partial: SELECT * FROM Book WHERE shelf = 'new'
        Certain: SELECT * FROM Book WHERE shelf = 'new' ORDER BY year, from app.py:6
        ",
    );
}

#[test]
fn a_shape_with_a_clause_that_was_not_read_is_partial() {
    check_shapes(
        &ndb("Book.query(Book.year == 1, read_filter()).fetch()"),
        "Partial: SELECT * FROM Book WHERE year = 1",
    );
}

#[test]
fn a_shape_that_only_a_test_makes_is_not_productions() {
    check_shapes(
        &ndb("
            def new_books():
                return Book.query(Book.shelf == 'new')
            --- app_test.py
            from app import Book, new_books
            def test_order():
                new_books().order(Book.year).fetch()
                Book.query().fetch()
            "),
        "
        Certain: SELECT * FROM Book WHERE shelf = 'new'
        Test: SELECT * FROM Book WHERE shelf = 'new' ORDER BY year, from app_test.py:3
        Test: SELECT * FROM Book
        ",
    );
}
