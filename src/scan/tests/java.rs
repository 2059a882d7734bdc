//! Java's libraries: Objectify, the Cloud client and App Engine's low-level API.

use super::check;

#[test]
fn objectify_starts_on_a_loader() {
    check(
        r#"
        --- Cars.java
        import static com.googlecode.objectify.ObjectifyService.ofy;
        @Entity class Car { @Index int year; @Index String make; }
        class Cars {
            void find(String make) {
                ofy().load().type(Car.class).filter("make", make).filter("year >", 1999).order("-year").list();
                ofy().load().type(Car.class).orderKey(true).keys();
            }
        }
        "#,
        "
        SELECT * FROM Car WHERE make = @make AND year > 1999 ORDER BY year DESC

        SELECT __key__ FROM Car ORDER BY __key__ DESC
        ",
    );
}

#[test]
fn a_load_by_id_is_not_a_query() {
    check(
        "
        --- Cars.java
        import static com.googlecode.objectify.ObjectifyService.ofy;
        @Entity class Car {}
        class Cars {
            Car find(long id) { return ofy().load().type(Car.class).id(id).now(); }
        }
        ",
        "",
    );
}

#[test]
fn the_cloud_clients_setters_replace_and_its_adders_add() {
    check(
        r#"
        --- Tasks.java
        import com.google.cloud.datastore.*;
        class Tasks {
            void find(Datastore datastore) {
                datastore.run(Query.newEntityQueryBuilder()
                    .setKind("Task")
                    .setFilter(PropertyFilter.eq("old", 1))
                    .setFilter(CompositeFilter.and(PropertyFilter.isNull("owner"), PropertyFilter.ge("rank", 4)))
                    .setOrderBy(OrderBy.desc("rank"))
                    .addOrderBy(OrderBy.asc("due"))
                    .build());
            }
        }
        "#,
        "SELECT * FROM Task WHERE owner = NULL AND rank >= 4 ORDER BY rank DESC, due",
    );
}

#[test]
fn a_built_query_is_not_reached_by_later_changes_to_its_builder() {
    check(
        r#"
        --- Tasks.java
        import com.google.cloud.datastore.Query;
        class Tasks {
            void find(Datastore datastore) {
                var builder = Query.newKeyQueryBuilder().setKind("Task");
                var query = builder.build();
                builder.setLimit(5);
                datastore.run(query);
            }
        }
        "#,
        "SELECT __key__ FROM Task",
    );
}

#[test]
fn aggregates_may_come_before_their_query() {
    check(
        r#"
        --- Tasks.java
        import com.google.cloud.datastore.*;
        class Tasks {
            void total(Datastore datastore) {
                var tasks = Query.newEntityQueryBuilder().setKind("Task").build();
                datastore.runAggregation(
                    Query.newAggregationQueryBuilder().addAggregation(avg("hours").as("mean")).over(tasks).build());
            }
        }
        "#,
        "AGGREGATE AVG(hours) OVER (SELECT * FROM Task)",
    );
}

#[test]
fn gql_may_follow_a_result_type() {
    check(
        r#"
        --- Tasks.java
        import com.google.cloud.datastore.Query;
        class Tasks {
            void find(Datastore datastore) {
                datastore.run(Query.newGqlQueryBuilder(Query.ResultType.KEY, "SELECT __key__ FROM Task").build());
            }
        }
        "#,
        "SELECT __key__ FROM Task",
    );
}

#[test]
fn the_low_level_api_names_operators_by_constants() {
    check(
        r#"
        --- People.java
        import com.google.appengine.api.datastore.*;
        class People {
            static final String HEIGHT = "height";
            void find(DatastoreService datastore, int least) {
                Query query = new Query("Person");
                query.setFilter(CompositeFilterOperator.or(
                    new FilterPredicate(HEIGHT, FilterOperator.GREATER_THAN, least),
                    FilterOperator.EQUAL.of("tall", true)));
                query.addSort(HEIGHT, SortDirection.DESCENDING);
                datastore.prepare(query);
            }
        }
        "#,
        "
        SELECT * FROM Person WHERE (height > @height_after OR tall = TRUE) ORDER BY height DESC
        branches are sent apart
        ",
    );
}

#[test]
fn a_key_in_place_of_a_kind_makes_a_kindless_query() {
    check(
        "
        --- People.java
        import com.google.appengine.api.datastore.Query;
        class People {
            void find(DatastoreService datastore, Key parentKey) { datastore.prepare(new Query(parentKey)); }
        }
        ",
        "SELECT * WHERE __key__ HAS ANCESTOR @ancestor",
    );
}

#[test]
fn an_overload_is_chosen_by_its_arguments() {
    check(
        r#"
        --- People.java
        import com.google.appengine.api.datastore.Query;
        class People {
            Query sorted(Query query) { return query.addSort("name"); }
            Query sorted(Query query, String by) { return query.addSort(by); }
            Query sorted(Query query, int column) { return query.addSort("column"); }
            void find(DatastoreService datastore) { datastore.prepare(sorted(new Query("Person"), "age")); }
        }
        "#,
        "SELECT * FROM Person ORDER BY age",
    );
}

#[test]
fn a_case_falls_through_unless_it_breaks() {
    check(
        r#"
        --- People.java
        import com.google.appengine.api.datastore.Query;
        class People {
            void find(DatastoreService datastore, int mode) {
                Query query = new Query("Person");
                switch (mode) {
                    case 1: query.addSort("a");
                    case 2: query.addSort("b"); break;
                    default: query.addSort("c");
                }
                datastore.prepare(query);
            }
        }
        "#,
        "SELECT * FROM Person ORDER BY [[c | a, b | b]]",
    );
}
