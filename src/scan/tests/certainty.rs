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

/// Two sorts, behind whatever `guard` checks first.
fn guarded_sorts(guard: &str) -> String {
    ndb(&format!(
        "
        def require(sort):
            assert sort in ('year', 'title')
        def page(sort):
            {guard}
            query = Book.query()
            if sort == 'year':
                query = query.order(Book.year)
            if sort == 'price':
                query = query.order(Book.price)
            query.fetch()
        "
    ))
}

#[test]
fn a_shape_that_an_earlier_raise_rules_out_is_left_out() {
    for guard in ["if sort not in {'year', 'title'}: raise ValueError()", "require(sort)"] {
        check_shapes(
            &guarded_sorts(guard),
            "
            Certain: SELECT * FROM Book
            Certain: SELECT * FROM Book ORDER BY year
            ",
        );
    }
}

#[test]
fn a_shape_behind_a_guard_that_cannot_be_read_is_only_possible() {
    check_shapes(
        &guarded_sorts("if not settings.allows(sort): abort(400)"),
        "
        Certain: SELECT * FROM Book
        Possible: SELECT * FROM Book ORDER BY price
        Possible: SELECT * FROM Book ORDER BY year
        ",
    );
}

#[test]
fn a_choice_from_a_short_table_is_certain_and_one_from_a_catalogue_is_possible() {
    for (entries, certainty) in [(8, "Certain"), (9, "Possible")] {
        let table: String =
            (0..entries).map(|number| format!("'n{number}': Book.year, ")).collect();
        check_shapes(
            &ndb(&format!("Book.query().order({{{table}}}[read()]).fetch()")),
            &format!("{certainty}: SELECT * FROM Book ORDER BY year"),
        );
    }
}

#[test]
fn a_shape_belongs_to_the_function_that_completes_it_and_not_to_the_one_that_runs_it() {
    check_shapes(
        &ndb("
            def books():
                return Book.query()
            def newest():
                return books().order(Book.year)
            def page():
                books().fetch()
                newest().fetch()
            "),
        "
        Certain: SELECT * FROM Book
        Certain: SELECT * FROM Book ORDER BY year, from app.py:6
        ",
    );
}
