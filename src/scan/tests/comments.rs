//! The comments that silence a site, or give its GQL.

use super::{check, ndb, node};

#[test]
fn ignore_silences_only_the_site_beside_it() {
    check(
        &ndb("
            Book.query(anything()).fetch()  # dslens: ignore
            Book.query().fetch()
            "),
        "SELECT * FROM Book",
    );
}

#[test]
fn gql_above_a_site_replaces_what_was_read() {
    check(
        &ndb("
            # dslens: SELECT * FROM Book ORDER BY [[title | price DESC]]
            # The order is chosen by the page.
            # dslens: SELECT __key__ FROM Book;
            Book.query().order(chosen()).fetch()
            "),
        "
        SELECT * FROM Book ORDER BY [[title | price DESC]]
        SELECT __key__ FROM Book
        ",
    );
}

#[test]
fn a_comment_above_a_chain_reaches_a_start_on_a_later_line() {
    check(
        &node(
            "
            /* dslens: SELECT * FROM Task */
            datastore
              .createQuery(chosen())
              .run();
            ",
        ),
        "SELECT * FROM Task",
    );
}

#[test]
fn the_words_count_only_in_a_comment() {
    check(
        &ndb("Book.query(Book.title == 'dslens: ignore').fetch()"),
        "SELECT * FROM Book WHERE title = 'dslens: ignore'",
    );
}
