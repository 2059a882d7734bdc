//! Queries that are made behind an application's own classes and helpers.

use super::{check, ndb};

#[test]
fn a_class_that_collects_clauses_gives_each_callers_shape() {
    check(
        &ndb("
            class Search:
                def __init__(self, model):
                    self.model = model
                    self.tests = []
                    self.sort = None
                def where(self, name, value, operator='='):
                    self.tests.append((name, operator, value))
                def order(self, name):
                    self.sort = name
                def build(self):
                    query = self.model.query()
                    for name, operator, value in self.tests:
                        column = self.model._properties[name]
                        compare = column.__eq__ if operator == '=' else column.__gt__
                        query = query.filter(compare(value))
                    return query.order(self.sort)
                def fetch(self):
                    return self.build().fetch()
            def page(shelf):
                search = Search(Book)
                search.where('shelf', 'new')
                search.where('year', 1990, operator='>')
                search.order('year')
                search.fetch()
            "),
        "
        SELECT * FROM Book WHERE shelf = 'new' AND year > 1990 ORDER BY year
        unresolved: its kind is known only at run time; it depends on the parameter `self`, and these are the shapes of the callers found
        ",
    );
}

#[test]
fn a_comment_at_any_caller_silences_only_what_that_call_leads_to() {
    check(
        &ndb("
            def books():
                return Book.query()
            def rare():
                query = books()  # dslens: ignore
                query.order(Book.price).fetch()
            def rarer():
                query = books().order(Book.title)
                query.fetch()  # dslens: ignore
            def usual():
                books().order(Book.year).fetch()
            "),
        "SELECT * FROM Book [[ORDER BY year]]",
    );
}

#[test]
fn a_model_whose_base_is_in_an_installed_package_is_read_with_a_doubt() {
    check(
        "
        --- models.py
        from google.cloud import ndb
        from toolkit.models import Named
        class Post(Named):
            made = ndb.DateTimeProperty('m')
        class Tag(Named):
            pass
        Post.query().order(Post.made).fetch()
        Tag.query().fetch()
        ",
        "
        SELECT * FROM Post ORDER BY m
        unresolved: its model's base Named is not in the source, and is taken to change no name

        SELECT * FROM Tag
        unresolved: its model's base Named is not in the source, and is taken to change no name
        ",
    );
}

#[test]
fn a_query_on_something_unknown_is_an_unresolved_site() {
    check(
        &ndb("registry.find('books').table.query().fetch()"),
        "
        left out: SELECT * FROM `?`
        unresolved: its kind is known only at run time
        ",
    );
}

#[test]
fn a_kind_that_is_empty_on_an_error_path_is_unknown_and_not_kindless() {
    check(
        "
        --- app.py
        def kind_for(name):
            if name == 'book':
                return 'Book'
            return ''
        client.query(kind=kind_for(read())).fetch()
        ",
        "
        SELECT * FROM Book
        left out: SELECT * FROM `?`
        unresolved: its kind is known only at run time
        ",
    );
}

#[test]
fn a_filter_that_a_helper_is_given_is_not_taken_to_be_missing() {
    check(
        &ndb("
            def sorted_books(condition):
                query = Book.query()
                if condition:
                    query = query.filter(condition)
                query.order(Book.year).fetch()
            def page():
                sorted_books(Book.shelf == 'new')
            "),
        "
        SELECT * FROM Book WHERE [[shelf = 'new']] ORDER BY year
        unresolved: it depends on the parameter `condition`, and these are the shapes of the callers found
        ",
    );
}

#[test]
fn a_query_that_is_logged_while_it_is_built_is_not_run_then() {
    check(
        &ndb("
            query = Book.query()
            logging.info('starting from %s', query)
            query.order(Book.year).fetch()
            "),
        "SELECT * FROM Book ORDER BY year",
    );
}

#[test]
fn a_helper_that_reads_the_direction_from_the_name_is_followed() {
    for cut in ["[1:]", ".lstrip('-')", ".removeprefix('-')"] {
        check(
            &ndb(&format!(
                "
                def ordered(model, names):
                    query = model.query()
                    for name in names:
                        descends = name.startswith('-')
                        field = getattr(model, name{cut} if descends else name)
                        query = query.order(-field) if descends else query.order(field)
                    return query.fetch()
                def page():
                    ordered(Book, ['-year', 'title'])
                "
            )),
            "
            SELECT * FROM Book ORDER BY year DESC, title
            unresolved: it depends on the parameter `names`, and these are the shapes of the callers found
            ",
        );
    }
}
