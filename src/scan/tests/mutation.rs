//! Changes that are made out of sight: by calls that are not followed, to globals, through aliases
//! and by earlier iterations of a loop.

use super::{check, go, ndb};

/// The body of a function that is too long to be followed.
fn padding() -> String {
    "pass\n                ".repeat(2000)
}

#[test]
fn a_method_that_sets_a_field_is_followed() {
    check(
        &ndb("
            class Options:
                def __init__(self):
                    self.sort = 'title'
                def sort_by(self, name):
                    self.sort = name
            def page():
                options = Options()
                options.sort_by('year')
                Book.query().order(options.sort).fetch()
            "),
        "SELECT * FROM Book ORDER BY year",
    );
}

#[test]
fn a_function_that_is_not_followed_leaves_unknown_only_what_it_changes() {
    let padding = padding();
    check(
        &ndb(&format!(
            "
            def add_scope(filters):
                filters.append(Book.shelf == 'a')
            def prepare(sorts, filters):
                {padding}
                add_scope(filters)
                print(sorts)
            def page():
                sorts = ['year']
                filters = []
                prepare(sorts, filters)
                Book.query(*filters).order(*sorts).fetch()
            "
        )),
        "
        SELECT * FROM Book ORDER BY year
        unresolved: a filter is made where it cannot be followed
        ",
    );
}

#[test]
fn an_installed_function_that_is_called_for_its_effect_may_change_a_list() {
    check(
        &ndb("
            import logging, tenancy
            def logged():
                filters = [Book.year == 1]
                logging.info('%s', filters)
                Book.query(*filters).fetch()
            def scoped():
                filters = [Book.year == 1]
                tenancy.restrict(filters)
                Book.query(*filters).fetch()
            "),
        "
        SELECT * FROM Book WHERE year = 1

        SELECT * FROM Book
        unresolved: a filter is made where it cannot be followed
        ",
    );
}

#[test]
fn a_modules_top_level_changes_its_own_globals() {
    check(
        &ndb("
            SORTS = ['shelf']
            SORTS.append('year')
            SORTS += ['price']
            def page():
                Book.query().order(*SORTS).fetch()
            "),
        "SELECT * FROM Book ORDER BY shelf, year, price",
    );
}

#[test]
fn a_global_that_a_function_changes_may_be_anything() {
    check(
        &ndb("
            SORT = 'year'
            COLUMNS = ['title']
            def configure(sort):
                global SORT
                SORT = sort
            def sorted_page():
                Book.query().order(SORT).fetch()
            def narrow_page():
                Book.query().fetch(projection=COLUMNS)
            --- plugin.py
            import app
            def install():
                app.COLUMNS.append('price')
            "),
        "
        SELECT * FROM Book [[ORDER BY year]]
        unresolved: a property's name is known only at run time

        SELECT title FROM Book
        SELECT * FROM Book
        unresolved: a property's name is known only at run time
        ",
    );
}

#[test]
fn adding_to_a_tuple_leaves_its_aliases_alone() {
    check(
        &ndb("
            def page():
                sorts = ('shelf',)
                longer = sorts
                longer += ('year',)
                Book.query().order(*sorts).fetch()
                Book.query().order(*longer).fetch()
            "),
        "
        SELECT * FROM Book ORDER BY shelf

        SELECT * FROM Book ORDER BY shelf, year
        ",
    );
}

#[test]
fn go_copies_an_array_and_a_struct_but_not_what_a_pointer_leads_to() {
    check(
        &go(r#"
            type options struct{ sort string }
            func (o options) with(sort string) options { o.sort = sort; return o }
            func (o *options) set(sort string) { o.sort = sort }
            func find() {
                names := [1]string{"a"}
                others := names
                others[0] = "b"
                first := options{"c"}
                second := first.with("d")
                third := first
                third.set("e")
                datastore.NewQuery("K").Order(names[0]).Order(first.sort).Order(second.sort).Order(third.sort).Run(ctx)
            }
            "#),
        "SELECT * FROM K ORDER BY a, c, d, e",
    );
}

#[test]
fn a_deferred_call_is_made_when_its_function_returns() {
    check(
        &go(r#"
            func later() {
                sort := "a"
                defer func() { datastore.NewQuery("K").Order(sort).Run(ctx) }()
                sort = "b"
            }
            func sorted() (q *datastore.Query) {
                defer func() { q = q.Order("c") }()
                return datastore.NewQuery("L")
            }
            "#),
        "
        SELECT * FROM K ORDER BY b

        SELECT * FROM L ORDER BY c
        ",
    );
}

#[test]
fn a_later_iteration_sees_what_an_earlier_one_set() {
    check(
        &ndb("
            def by_variable():
                last = None
                while True:
                    query = Book.query()
                    if last:
                        query = query.filter(Book.year > last)
                    last = query.fetch()[-1].year
            def by_query():
                query = Book.query()
                while True:
                    books = query.fetch()
                    query = query.filter(Book.price > books[-1].price)
            "),
        "
        SELECT * FROM Book WHERE [[year > @year_after]]

        SELECT * FROM Book WHERE [[price > @price_after]]
        ",
    );
}

#[test]
fn a_doubled_brace_is_text_and_a_quoted_hole_is_a_value() {
    check(
        &ndb(r#"
            ndb.gql("SELECT * FROM Book WHERE title = '{{a}}' ORDER BY {}".format('year')).fetch()
            ndb.gql(f"SELECT * FROM Book WHERE title = '{{b}}' AND shelf = {'new'!r}").fetch()
            "#),
        "
        SELECT * FROM Book WHERE title = '{a}' ORDER BY year

        SELECT * FROM Book WHERE title = '{b}' AND shelf = @value_1
        ",
    );
}
