//! One query that is pasted in place of GQL, with no imports and no models around it.

use super::assert_same_text;
use crate::query::Defaults;
use crate::scan::read_typed;

/// Asserts the shapes that the text is read as, or the cause of the error that it gives.
#[track_caller]
fn check_pasted(text: &str, expected: &str) {
    let mut lines = Vec::new();
    match read_typed("the text", text, &Defaults::default()) {
        Err(error) => lines.push(error.cause),
        Ok(workload) => {
            for shape in workload.statements.iter().flat_map(|it| &it.template.shapes) {
                match &shape.written.query {
                    Ok(query) => lines.push(query.to_string()),
                    Err(_) => lines.push("GQL with a syntax error".to_owned()),
                }
            }
        }
    }
    assert_same_text(&lines.join("\n"), expected);
}

#[test]
fn each_language_is_recognised() {
    let fragments = [
        "Book.query(Book.year > 5).order(-Book.year)",
        "Book.all().filter('year >', 5).order('-year')",
        r#"q := datastore.NewQuery("Book").Filter("year >", 5).Order("-year")"#,
        r#"ofy().load().type(Book.class).filter("year >", 5).order("-year")"#,
        "const q = ds.createQuery('Book').filter('year', '>', 5).order('year', {descending: true})",
    ];
    for fragment in fragments {
        check_pasted(fragment, "SELECT * FROM Book WHERE year > 5 ORDER BY year DESC");
    }
}

#[test]
fn an_indented_chain_needs_no_brackets_around_it() {
    check_pasted(
        "    Book.query(Book.year == 5)\n        .order(Book.title)",
        "SELECT * FROM Book WHERE year = 5 ORDER BY title",
    );
}

#[test]
fn a_request_body_is_read() {
    check_pasted(
        r#"{"query": {"kind": [{"name": "Book"}], "limit": 3}}"#,
        "SELECT * FROM Book LIMIT 3",
    );
}

#[test]
fn code_with_an_unknown_kind_is_refused_with_the_reason() {
    check_pasted(
        "client.query(kind=chosen())",
        "this code cannot be followed: its kind is known only at run time",
    );
}

#[test]
fn anything_else_is_taken_for_gql() {
    check_pasted("SELEKT count(*) FROM Book", "GQL with a syntax error");
}
