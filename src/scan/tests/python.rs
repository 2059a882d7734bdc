//! Python's libraries: ndb, db and the Cloud client.

use super::{check, ndb};

#[test]
fn ndb_chains_filters_sorts_and_a_limit() {
    check(
        &ndb("
            Book.query(Book.shelf == 'new').filter(Book.price < 20).order(Book.price, -Book.year).fetch(10)
            "),
        "
        SELECT * FROM Book WHERE shelf = 'new' AND price < 20 ORDER BY price, year DESC LIMIT 10
        ",
    );
}

#[test]
fn a_value_that_is_not_a_literal_becomes_a_binding() {
    check(
        &ndb("
            def find(shelf, low, high, count):
                Book.query(Book.shelf == shelf, Book.year >= low, Book.year < high).fetch(count)
            "),
        "
        SELECT * FROM Book WHERE shelf = @shelf AND year >= @year_from AND year < @year_before LIMIT @limit
        ",
    );
}

#[test]
fn a_property_may_be_on_the_right_of_a_comparison() {
    check(&ndb("Book.query(5 < Book.price).fetch()"), "SELECT * FROM Book WHERE price > 5");
}

#[test]
fn ndb_takes_options_by_keyword() {
    check(
        &ndb("
            def find(key):
                Book.query(ancestor=key).fetch(keys_only=True)
                Book.query(projection=[Book.shelf], distinct=True).fetch()
                Book.query().fetch(options=ndb.QueryOptions(projection=['title']))
            "),
        "
        SELECT __key__ FROM Book WHERE __key__ HAS ANCESTOR @ancestor

        SELECT DISTINCT ON (shelf) shelf FROM Book

        SELECT title FROM Book
        ",
    );
}

#[test]
fn ndb_sends_the_branches_of_or_and_in_apart() {
    check(
        &ndb("
            Book.query(ndb.OR(Book.year == 1, ndb.AND(Book.shelf == 'a', Book.price == 2))).fetch()
            Book.query(Book.tags.IN(['a', 'b'])).fetch()
            "),
        "
        SELECT * FROM Book WHERE (year = 1 OR shelf = 'a' AND price = 2)
        branches are sent apart

        SELECT * FROM Book WHERE tags IN ARRAY('a', 'b')
        branches are sent apart
        ",
    );
}

#[test]
fn an_ndb_query_is_not_changed_by_its_methods() {
    check(
        &ndb("
            def find():
                query = Book.query()
                query.filter(Book.year == 1)
                query.fetch()
            "),
        "SELECT * FROM Book",
    );
}

#[test]
fn a_db_query_changes_in_place() {
    check(
        "
        --- app.py
        from google.appengine.ext import db
        class Post(db.Model):
            author = db.StringProperty()
        def find(name):
            query = Post.all(keys_only=True)
            query.filter('author =', name)
            query.filter('rank >', 3)
            query.order('-rank')
            return query.fetch(5)
        ",
        "SELECT __key__ FROM Post WHERE author = @author AND rank > 3 ORDER BY rank DESC LIMIT 5",
    );
}

#[test]
fn the_cloud_client_takes_filters_in_each_form() {
    check(
        "
        --- app.py
        from google.cloud import datastore
        from google.cloud.datastore.query import Or, PropertyFilter
        def find(client):
            query = client.query(kind='Task', filters=[('done', '=', False)])
            query.add_filter('rank', '>', 3)
            query.add_filter(filter=Or([PropertyFilter('a', '=', 1), PropertyFilter('b', '=', 2)]))
            query.fetch()
        ",
        "SELECT * FROM Task WHERE done = FALSE AND rank > 3 AND (a = 1 OR b = 2)",
    );
}

#[test]
fn assigning_to_an_attribute_replaces_its_clause() {
    check(
        "
        --- app.py
        from google.cloud import datastore
        def find(client):
            query = client.query(kind='Task', order=['due'])
            query.order = ['-rank']
            query.projection = ['rank']
            query.fetch()
        ",
        "SELECT rank FROM Task ORDER BY rank DESC",
    );
}

#[test]
fn the_cloud_client_aggregates_over_a_query() {
    check(
        "
        --- app.py
        from google.cloud import datastore
        def total(client):
            client.aggregation_query(client.query(kind='Task')).count().sum('hours').fetch()
        ",
        "AGGREGATE COUNT(*), SUM(hours) OVER (SELECT * FROM Task)",
    );
}

#[test]
fn the_unknown_pieces_of_gql_are_values() {
    check(
        &ndb(r#"
            def find(title, year):
                ndb.gql("SELECT * FROM Book WHERE title = '%s'" % title).fetch()
                ndb.gql('SELECT * FROM Book WHERE year > {} ORDER BY {by}'.format(year, by='year')).fetch()
                Book.gql(f'WHERE title = "{title}" AND year = {year}').fetch()
            "#),
        "
        SELECT * FROM Book WHERE title = @value_1

        SELECT * FROM Book WHERE year > @value_1 ORDER BY year

        SELECT * FROM Book WHERE title = @value_1 AND year = @value_2
        ",
    );
}

#[test]
fn gql_with_an_unknown_clause_is_unresolved() {
    check(
        &ndb("ndb.gql('SELECT * FROM Book ' + read_clause()).fetch()"),
        "
        left out: SELECT * FROM `?`
        unresolved: its GQL is put together at run time
        ",
    );
}

#[test]
fn an_unknown_method_of_a_query_is_a_doubt() {
    check(
        &ndb("Book.query().shuffle()"),
        "
        SELECT * FROM Book
        unresolved: `shuffle` is not a known method of a query
        ",
    );
}

#[test]
fn other_libraries_methods_of_the_same_names_start_nothing() {
    check(
        &ndb("
            class Report:
                pass
            def find(session, cursor):
                session.query(Book).all()
                cursor.query('SELECT 1')
                Report.query()
            "),
        "",
    );
}
