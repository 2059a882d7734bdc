//! What each library sends for the same code, and what it refuses to send.

use super::{check, go, ndb, node};

/// Makes `app.py`, in which `Book` is a model of App Engine's ndb.
fn app_engine_ndb(code: &str) -> String {
    ndb(code).replace("google.cloud", "google.appengine.ext")
}

fn luci(code: &str) -> String {
    go(code).replace("cloud.google.com/go/datastore", "go.chromium.org/luci/gae/service/datastore")
}

#[test]
fn only_app_engines_ndb_splits_not_equal() {
    let code = "Book.query(Book.shelf != 'new').fetch()";
    check(&ndb(code), "SELECT * FROM Book WHERE shelf != 'new'");
    check(
        &app_engine_ndb(code),
        "
        SELECT * FROM Book WHERE (shelf < 'new' OR shelf > 'new')
        branches are sent apart
        ",
    );
}

#[test]
fn only_cloud_ndb_counts_without_the_sorts() {
    let code = "Book.query(Book.shelf == 'new').order(Book.year).count()";
    check(&ndb(code), "SELECT __key__ FROM Book WHERE shelf = 'new'");
    check(&app_engine_ndb(code), "SELECT * FROM Book WHERE shelf = 'new' ORDER BY year");
}

#[test]
fn cloud_ndb_pages_an_in_only_if_it_is_one_request() {
    check(
        &ndb("
            def pages(tags):
                Book.query(Book.tags.IN(tags)).order(Book.key).fetch_page(5)
                Book.query(Book.tags.IN(tags, server_op=True)).fetch_page(5)
                Book.query(Book.tags.IN(['a'])).fetch_page(5)
            "),
        "
        SELECT * FROM Book WHERE tags IN @tags_in ORDER BY __key__ LIMIT 5
        branches are sent apart
        refused: google-cloud-ndb cannot page a query with OR, or with an IN that lacks `server_op=True`

        SELECT * FROM Book WHERE tags IN @tags_in LIMIT 5

        SELECT * FROM Book WHERE tags IN ARRAY('a') LIMIT 5
        branches are sent apart
        ",
    );
}

#[test]
fn app_engines_ndb_pages_an_in_only_with_a_sort_by_key_and_has_no_not_in() {
    check(
        &app_engine_ndb(
            "
            def pages(tags):
                Book.query(Book.tags.IN(tags)).order(Book.key).fetch_page(5)
                Book.query(Book.tags.IN(tags)).fetch_page(5)
                Book.query(Book.tags.NOT_IN(tags)).fetch()
            ",
        ),
        "
        SELECT * FROM Book WHERE tags IN @tags_in ORDER BY __key__ LIMIT 5
        branches are sent apart

        SELECT * FROM Book WHERE tags IN @tags_in LIMIT 5
        branches are sent apart
        refused: appengine.ext.ndb pages a query with OR, IN or != only if one of its sorts is by key

        SELECT * FROM Book WHERE tags NOT IN @tags_not_in
        refused: appengine.ext.ndb has no operator `NOT IN`
        ",
    );
}

#[test]
fn an_in_that_is_left_to_the_server_stays_whole_beside_one_that_is_split() {
    check(
        &ndb("
            def find(tags, shelves):
                Book.query(Book.tags.IN(tags, server_op=True), Book.shelf.IN(shelves)).fetch()
            "),
        "SELECT * FROM Book WHERE tags IN @tags_in AND shelf = @shelf",
    );
}

#[test]
fn db_refuses_what_app_engine_could_not_serve() {
    check(
        "
        --- app.py
        from google.appengine.ext import db
        class Box(db.Model):
            pass
        Box.all().filter('depth >', 1).filter('width >', 2).get()
        Box.all().filter('depth >', 1).order('width').get()
        Box.all(keys_only=True).filter('depth IN', [1, 2]).get()
        ",
        "
        SELECT * FROM Box WHERE depth > 1 AND width > 2
        refused: db takes inequalities on only one property, and this has them on depth and width

        SELECT * FROM Box WHERE depth > 1 ORDER BY width
        refused: db needs the first sort to be on depth, since that has an inequality

        SELECT __key__ FROM Box WHERE depth IN ARRAY(1, 2)
        branches are sent apart
        refused: db cannot run a keys-only query with IN or !=
        ",
    );
}

#[test]
fn each_client_takes_only_its_own_operators() {
    check(
        &node(
            "
            datastore.createQuery('A').filter('n', '==', 1).run();
            datastore.createQuery('B').filter('n >', 1).run();
            ",
        ),
        "
        SELECT * FROM A WHERE n = 1
        refused: @google-cloud/datastore has no operator `==`

        SELECT * FROM B WHERE `n >` = 1
        ",
    );
    check(
        &go(r#"
            func find(c *datastore.Client) {
                c.Run(ctx, datastore.NewQuery("A").FilterField("n", "IN", list))
                c.Run(ctx, datastore.NewQuery("B").Filter("n", 1))
                c.Run(ctx, datastore.NewQuery("C").KeysOnly().Project("n"))
            }
            "#),
        "
        SELECT * FROM A WHERE n IN @n_in
        refused: cloud.google.com/go/datastore has no operator `IN`

        SELECT * FROM B WHERE n = 1
        refused: cloud.google.com/go/datastore needs an operator after the property in `n`

        SELECT __key__ FROM C
        refused: cloud.google.com/go/datastore cannot run a query that both projects and is keys-only
        ",
    );
}

#[test]
fn luci_has_a_method_for_each_operator_and_completes_its_sorts() {
    check(
        &luci(
            r#"
            func find(pools ...any) {
                datastore.GetAll(ctx, datastore.NewQuery("A").Eq("tag", "x", "y").Gte("n", 1).Order("-n", "tag"), &out)
                datastore.GetAll(ctx, datastore.NewQuery("B").In("pool", "x", "y").Project("z", "m").Order("n"), &out)
                datastore.Count(ctx, datastore.NewQuery("C").Lt("n", 1).Order("n").ClearFilters().ClearOrder())
                datastore.Count(ctx, datastore.NewQuery("D").Lt("m", 1).Gt("n", 1))
            }
            "#,
        ),
        "
        SELECT * FROM A WHERE tag = 'x' AND tag = 'y' AND n >= 1 ORDER BY n DESC

        SELECT m, z FROM B WHERE pool IN ARRAY('x', 'y') ORDER BY n, m, z

        SELECT * FROM C

        SELECT * FROM D WHERE m < 1 AND n > 1
        refused: luci/gae/service/datastore takes inequalities on only one property, and this has them on m and n
        ",
    );
}

#[test]
fn goon_takes_a_kind_from_a_tag_or_from_the_type() {
    check(
        r#"
        --- app.go
        package app
        import ("appengine/datastore"; "github.com/mjibson/goon")
        type Story struct {
            _kind string `goon:"kind,S"`
            Body string `datastore:"b,noindex"`
        }
        type Feed struct{}
        func find(c Context) {
            g := goon.FromContext(c)
            g.GetAll(datastore.NewQuery(g.Kind(&Story{})).Order("b"), nil)
            g.GetAll(datastore.NewQuery(g.Key(&Feed{}).Kind()), nil)
        }
        "#,
        "
        SELECT * FROM S ORDER BY b
        unindexed: b

        SELECT * FROM Feed
        ",
    );
}

#[test]
fn objectify_indexes_a_subclass_on_request_and_a_field_unless_it_never_does() {
    check(
        r#"
        --- Shop.java
        import com.googlecode.objectify.annotation.*;
        @Entity @Index class Pet { @Unindex(IfNull.class) String name; }
        @Subclass class Cat extends Pet {}
        @Subclass(index = true) class Dog extends Pet {}
        class Shop {
            void cats() { ofy().load().type(Cat.class).list(); }
            void dogs() { ofy().load().type(Dog.class).filter("name", "Rex").list(); }
        }
        "#,
        "
        SELECT * FROM Pet WHERE `^i` = 'Cat'
        unindexed: ^i

        SELECT * FROM Pet WHERE `^i` = 'Dog' AND name = 'Rex'
        ",
    );
}

#[test]
fn objectify_on_app_engines_api_splits_as_that_does() {
    check(
        r#"
        --- Shop.java
        import com.google.appengine.api.datastore.Cursor;
        class Shop {
            void find() { ofy().load().type(Pet.class).filter("age !=", 1).list(); }
        }
        @Index class Pet { int age; }
        "#,
        "
        SELECT * FROM Pet WHERE (age < 1 OR age > 1)
        branches are sent apart
        ",
    );
}
