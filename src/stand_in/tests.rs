use super::*;
use crate::error::Result;
use crate::formats::config::Config;
use crate::formats::workload;
use crate::model::{Entity, Partition, Type, Value};
use crate::query::{DeclaredProperty, DeclaredType, Defaults, Matcher, Workload, parse_filter};

const NOW: i64 = 1_517_443_200_000_000;

fn generate_for(workload: &Workload, settings: &str) -> Result<Vec<Entity>> {
    let config = Config::parse(&format!("[kinds.Gate]\n{settings}")).unwrap();
    let parts = KnownParts { workload, indexes: &[], config: &config, asked: None, now: NOW };
    let mut entities = Vec::new();
    Assumptions::of_every_kind(parts)["Gate"].generate(&Partition::default(), |entity| {
        entities.push(entity.clone());
        Ok(())
    })?;
    Ok(entities)
}

fn generate(queries: &str, settings: &str) -> Result<Vec<Entity>> {
    generate_for(&workload::parse("q.gql", queries, &Defaults::default()).unwrap(), settings)
}

fn count(entities: &[Entity], condition: &str) -> usize {
    let matcher = Matcher::new(&parse_filter(condition).unwrap().at(NOW));
    entities.iter().filter(|entity| matcher.matches(entity)).count()
}

#[track_caller]
fn assert_counts(entities: &[Entity], expected: &[(&str, usize)], slack: usize) {
    for (condition, wanted) in expected {
        let found = count(entities, condition);
        assert!(found.abs_diff(*wanted) <= slack, "{condition}: {found}, not {wanted}");
    }
}

#[test]
fn stated_shares_hold_and_are_independent_of_each_other() {
    let shares = r#"shares = { "state = 2" = 0.3, "team = 'web'" = 0.05, "age > 17" = 0.8 }"#;
    let entities = generate("", shares).unwrap();
    let expected = [
        ("state = 2", 3000),
        ("team = 'web'", 500),
        ("age > 17", 8000),
        ("state = 2 AND team = 'web' AND age > 17", 120),
    ];
    assert_counts(&entities, &expected, 3);
    assert_eq!(entities, generate("", shares).unwrap());
}

#[test]
fn two_common_conditions_can_be_stated_to_rarely_meet() {
    let shares = r#"shares = { "a = 1" = 0.5, "b = TRUE" = 0.4, "a = 1 AND b = TRUE" = 0.001 }"#;
    let entities = generate("", shares).unwrap();
    assert_counts(&entities, &[("a = 1", 5000), ("b = TRUE", 4000)], 12);
    assert_counts(&entities, &[("a = 1 AND b = TRUE", 10)], 1);
}

#[test]
fn shares_may_add_up_to_the_whole_and_those_of_a_list_to_more() {
    let shares = r#"shares = { "s = 1" = 0.25, "s = 2" = 0.75, "t = 'a'" = 0.7, "t = 'b'" = 0.6 }"#;
    let entities = generate("SELECT * FROM Gate WHERE t = @one AND t = @other", shares).unwrap();
    assert_counts(
        &entities,
        &[("s = 1", 2500), ("s = 2", 7500), ("t = 'a' AND t = 'b'", 4200)],
        20,
    );
}

#[test]
fn shares_that_cannot_hold_are_named_without_the_innocent() {
    let shares = r#"shares = { "a = 1" = 0.1, "b = 1" = 0.5, "a = 1 AND b = 1" = 0.2 }"#;
    let message = generate("", shares).unwrap_err().to_string();
    assert!(
        message.contains(r#""a = 1" = 0.1, "a = 1 AND b = 1" = 0.2: they cannot"#),
        "{message}"
    );
    assert!(!message.contains(r#""b = 1" = 0.5"#), "{message}");

    for (shares, cause) in [
        (r#""a = 1" = 0.6, "a = 2" = 0.5"#, "cannot all hold"),
        (r#""a > 5" = 0.2, "a > 9" = 0.3"#, "cannot all hold"),
        (r#""a = 1 AND a = 2" = 0.1"#, "no data can have it"),
        (r#""a = @x AND b = 1" = 0.1"#, "single equality"),
        (r#""__key__ > KEY(Gate, 5)" = 0.1"#, "about the key"),
    ] {
        let message = generate("", &format!("shares = {{ {shares} }}")).unwrap_err().to_string();
        assert!(message.contains(cause), "{shares}: {message}");
    }
}

#[test]
fn whatever_a_query_asks_for_occurs() {
    let conditions = [
        "state IN ARRAY(7, 9)",
        "owner = KEY(User, 'ann')",
        "closed = NULL",
        "price > 2.5 AND price < 3.0",
        "name >= 'mo' AND name < 'mp'",
        "title LIKE '%apple_pie%'",
        "due > NOW()",
        "note IS MISSING",
        "__key__ HAS ANCESTOR KEY(Team, 'web')",
    ];
    let queries = conditions.map(|it| format!("SELECT * FROM Gate WHERE {it};")).join("\n");
    let entities = generate(&queries, "entities = 1000").unwrap();
    for condition in conditions {
        assert!((1..1000).contains(&count(&entities, condition)), "{condition}");
    }
}

#[test]
fn a_share_of_any_value_says_how_many_values_there_are() {
    let entities = generate("", r#"shares = { "user = @any" = 0.005 }"#).unwrap();
    let users = entities.iter().map(|entity| format!("{:?}", entity.indexed_values("user")));
    assert_eq!(users.collect::<std::collections::BTreeSet<_>>().len(), 200);
}

#[test]
fn a_model_gives_the_types_the_lists_and_what_is_unindexed() {
    let declare = |name: &str, of_value, is_list, is_indexed| DeclaredProperty {
        name: name.to_owned(),
        holds: DeclaredType { of_value: Some(of_value), is_list },
        is_indexed,
    };
    let model = vec![
        declare("scores", Type::Double, true, true),
        declare("body", Type::String, false, false),
    ];
    let workload = Workload { models: [("Gate".to_owned(), model)].into(), ..Default::default() };

    let [entity] = &generate_for(&workload, "entities = 1").unwrap()[..] else { panic!() };
    assert!(matches!(entity.properties.get("scores").unwrap().value, Value::List(_)));
    assert_eq!(entity.indexed_values("scores")[0].type_of(), Type::Double);
    assert!(entity.properties.has("body") && entity.indexed_values("body").is_empty());
}
