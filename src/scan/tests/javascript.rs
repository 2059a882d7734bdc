//! The Cloud client for Node, in JavaScript and TypeScript.

use super::{check, node};

#[test]
fn a_query_changes_in_place() {
    check(
        &node(
            "
            async function find(owner) {
              const query = datastore.createQuery('tenant', 'Task');
              query.filter('owner', owner).filter('rank', '>=', 4);
              query.order('rank', {descending: true}).select(['rank']).limit(5);
              await datastore.runQuery(query);
            }
            ",
        ),
        "SELECT rank FROM Task WHERE owner = @owner AND rank >= 4 ORDER BY rank DESC LIMIT 5",
    );
}

#[test]
fn filters_are_objects() {
    check(
        &node("
            const either = or([new PropertyFilter('a', '=', 1), new PropertyFilter('b', 'IN', [2, 3])]);
            datastore.createQuery('Task').filter(either).run();
            "),
        "SELECT * FROM Task WHERE (a = 1 OR b IN ARRAY(2, 3))",
    );
}

#[test]
fn a_direction_that_varies_gives_both_sorts() {
    check(
        &node(
            "
            function find(newest) {
              datastore.createQuery('Task').order('due', {descending: newest}).run();
            }
            ",
        ),
        "SELECT * FROM Task ORDER BY [[due | due DESC]]",
    );
}

#[test]
fn a_field_that_an_object_lacks_is_undefined() {
    check(
        &node(
            "
            function narrow(query, {owner, done}) {
              if (owner) query.filter('owner', owner);
              if (done) query.filter('done', done);
            }
            function find() {
              const query = datastore.createQuery('Task');
              narrow(query, {done: true});
              query.run();
            }
            ",
        ),
        "SELECT * FROM Task WHERE done = TRUE",
    );
}

#[test]
fn a_loop_over_an_objects_entries_is_unrolled() {
    check(
        &node(
            "
            function find() {
              const query = datastore.createQuery('Task');
              for (const [name, value] of Object.entries({a: 1, b: 2})) query.filter(name, value);
              ['x', 'y'].forEach(name => query.order(name));
              query.run();
            }
            ",
        ),
        "SELECT * FROM Task WHERE a = 1 AND b = 2 ORDER BY x, y",
    );
}

#[test]
fn a_function_can_be_called_before_it_is_declared() {
    check(
        &node(
            "
            function find() {
              sorted(datastore.createQuery('Task')).run();
              function sorted(query) { return query.order('due'); }
            }
            ",
        ),
        "SELECT * FROM Task ORDER BY due",
    );
}

#[test]
fn a_site_in_a_callback_is_found() {
    check(
        &node(
            "
            function serve(app) {
              app.get('/', async (request) => {
                await datastore.createQuery('Task').filter('owner', request.user).run();
              });
            }
            ",
        ),
        "SELECT * FROM Task WHERE owner = @owner",
    );
}

#[test]
fn an_aggregation_wraps_a_query() {
    check(
        &node(
            "datastore.createAggregationQuery(datastore.createQuery('Task')).average('hours').run();",
        ),
        "AGGREGATE AVG(hours) OVER (SELECT * FROM Task)",
    );
}

#[test]
fn typescript_has_enums_and_casts() {
    check(
        "
        --- app.ts
        import {Datastore} from '@google-cloud/datastore';
        enum Kinds { Task = 'Task' }
        export class Tasks {
          constructor(private store: Datastore) {}
          find = (owner?: string): Promise<unknown> =>
            this.store.createQuery(Kinds.Task as string).filter('owner', owner!).run();
        }
        ",
        "SELECT * FROM Task WHERE owner = @owner",
    );
}

#[test]
fn another_librarys_create_query_starts_nothing() {
    check(
        "
        --- app.js
        const orm = require('orm');
        orm.createQuery('Task').run();
        ",
        "",
    );
}
