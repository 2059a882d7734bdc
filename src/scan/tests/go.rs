//! Go's two libraries, and the constructs that only Go has.

use super::{check, go};

#[test]
fn a_chain_makes_a_new_query_at_each_step() {
    check(
        &go(r#"
            func find(c *datastore.Client, artist string) {
                q := datastore.NewQuery("Song").Filter("Artist =", artist).FilterField("Plays", ">", 5)
                q.Order("Title")
                c.GetAll(ctx, q.Order("-Plays").KeysOnly().Limit(3), nil)
            }
            "#),
        "
        SELECT __key__ FROM Song WHERE Artist = @Artist AND Plays > 5 ORDER BY Plays DESC LIMIT 3
        ",
    );
}

#[test]
fn filters_are_struct_literals() {
    check(
        &go(r#"
            func find(c *datastore.Client) {
                either := datastore.OrFilter{Filters: []datastore.EntityFilter{
                    datastore.PropertyFilter{FieldName: "A", Operator: "=", Value: 1},
                    datastore.PropertyFilter{FieldName: "B", Operator: "<", Value: 2},
                }}
                c.Run(ctx, datastore.NewQuery("Song").FilterEntity(either))
            }
            "#),
        "SELECT * FROM Song WHERE (A = 1 OR B < 2)",
    );
}

#[test]
fn a_range_over_a_literal_is_unrolled() {
    check(
        &go(r#"
            func find(c *datastore.Client) {
                q := datastore.NewQuery("Song")
                for _, f := range []struct{ name string; value int }{{"A", 1}, {"B", 2}} {
                    q = q.Filter(fmt.Sprintf("%s =", f.name), f.value)
                }
                c.Run(ctx, q)
            }
            "#),
        "SELECT * FROM Song WHERE A = 1 AND B = 2",
    );
}

#[test]
fn a_switch_without_a_subject_takes_one_case() {
    check(
        &go(r#"
            func find(c *datastore.Client, byDate, byName bool) {
                q := datastore.NewQuery("Song")
                switch {
                case byDate:
                    q = q.Order("Date")
                case byName:
                    q = q.Order("Name")
                default:
                    q = q.Order("Plays")
                }
                c.Run(ctx, q)
            }
            "#),
        "SELECT * FROM Song ORDER BY [[Plays | Date | Name]]",
    );
}

#[test]
fn a_bare_return_gives_the_named_result() {
    check(
        &go(r#"
            func songs() (q *datastore.Query) {
                q = datastore.NewQuery("Song")
                return
            }
            func find(c *datastore.Client) { c.Run(ctx, songs().Order("Date")) }
            "#),
        "SELECT * FROM Song [[ORDER BY Date]]",
    );
}

#[test]
fn a_variable_starts_with_its_zero_value() {
    check(
        &go(r#"
            func find(c *datastore.Client, byDate bool) {
                var order string
                if byDate {
                    order = "Date"
                }
                c.Run(ctx, datastore.NewQuery("Song").Order(order))
            }
            "#),
        "SELECT * FROM Song [[ORDER BY Date]]",
    );
}

#[test]
fn a_variable_whose_address_is_taken_is_unknown() {
    check(
        &go(r#"
            func find(c *datastore.Client) {
                order := "Date"
                flag.StringVar(&order, "order", "", "")
                c.Run(ctx, datastore.NewQuery("Song").Order(order))
            }
            "#),
        "
        SELECT * FROM Song
        unresolved: a property's name is known only at run time
        ",
    );
}

#[test]
fn a_method_is_found_through_its_receivers_type() {
    check(
        &go(r#"
            type Store struct{ kind string }
            func (s *Store) all(c *datastore.Client) { c.Run(ctx, s.sorted(datastore.NewQuery("Song"))) }
            func (s *Store) sorted(q *datastore.Query) *datastore.Query { return q.Order("Date") }
            "#),
        "SELECT * FROM Song ORDER BY Date",
    );
}

#[test]
fn app_engines_package_runs_a_query_by_its_own_methods() {
    check(
        r#"
        --- app.go
        package app
        import "google.golang.org/appengine/v2/datastore"
        func find(parent *datastore.Key) {
            datastore.NewQuery("Song").Ancestor(parent).Project("Artist").Distinct().GetAll(ctx, nil)
        }
        "#,
        "SELECT DISTINCT ON (Artist) Artist FROM Song WHERE __key__ HAS ANCESTOR @ancestor",
    );
}
