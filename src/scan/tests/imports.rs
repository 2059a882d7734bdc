//! Constants and functions in other files.

use super::{check, ndb};

#[test]
fn python_follows_relative_aliased_and_wildcard_imports() {
    check(
        "
        --- shop/__init__.py

        --- shop/kinds.py
        ORDER = 'Order'
        --- shop/sorts.py
        NEWEST = '-placed'
        --- shop/views/orders.py
        from .. import kinds as names
        from shop.sorts import *
        def find(client):
            client.query(kind=names.ORDER, order=[NEWEST]).fetch()
        ",
        "SELECT * FROM `Order` ORDER BY placed DESC",
    );
}

#[test]
fn of_two_modules_with_one_name_the_nearer_is_meant() {
    check(
        "
        --- blog/store/kinds.py
        MAIN = 'Post'
        --- shop/store/kinds.py
        MAIN = 'Item'
        --- blog/views.py
        from store import kinds
        def find(client):
            client.query(kind=kinds.MAIN).fetch()
        ",
        "SELECT * FROM Post",
    );
}

#[test]
fn wildcard_imports_may_form_a_circle() {
    check(
        "
        --- a.py
        from b import *
        def find(client):
            client.query(kind=MISSING).fetch()
        --- b.py
        from a import *
        ",
        "
        left out: SELECT * FROM `?`
        unresolved: its kind is known only at run time
        ",
    );
}

#[test]
fn a_global_that_starts_as_a_flag_may_be_changed() {
    check(
        &ndb("
            BY_YEAR = False
            def find():
                Book.query().order(Book.year if BY_YEAR else Book.title).fetch()
            "),
        "SELECT * FROM Book ORDER BY [[title | year]]",
    );
}

#[test]
fn a_query_in_a_global_is_followed_to_its_readers() {
    check(
        &ndb("
            NEW = Book.query(Book.shelf == 'new')
            def find():
                NEW.order(Book.year).fetch()
            "),
        "SELECT * FROM Book WHERE shelf = 'new' ORDER BY year",
    );
}

#[test]
fn go_sees_its_own_package_and_those_that_it_imports() {
    check(
        r#"
        --- store/kinds.go
        package store
        const Song = "Song"
        --- web/sorts.go
        package web
        const newest = "-Date"
        --- web/songs.go
        package web
        import (
            "cloud.google.com/go/datastore"
            "example.com/music/store"
        )
        func find(c *datastore.Client) { c.Run(ctx, datastore.NewQuery(store.Song).Order(newest)) }
        "#,
        "SELECT * FROM Song ORDER BY Date DESC",
    );
}

#[test]
fn java_follows_static_imports() {
    check(
        r#"
        --- src/shop/model/Names.java
        package shop.model;
        public class Names { public static final String KIND = "Item"; public static final String BY = "price"; }
        --- src/shop/web/Items.java
        package shop.web;
        import com.google.appengine.api.datastore.Query;
        import shop.model.Names;
        import static shop.model.Names.*;
        class Items {
            void find(DatastoreService datastore) { datastore.prepare(new Query(Names.KIND).addSort(BY)); }
        }
        "#,
        "SELECT * FROM Item ORDER BY price",
    );
}

#[test]
fn javascript_follows_both_sorts_of_module() {
    check(
        "
        --- kinds/index.js
        module.exports = {TASK: 'Task'};
        --- sorts.mjs
        export const DUE = 'due';
        --- app.js
        import {DUE as BY} from './sorts.mjs';
        const {TASK} = require('./kinds');
        datastore.createQuery(TASK).order(BY).run();
        ",
        "SELECT * FROM Task ORDER BY due",
    );
}
