//! The file reader against the generated mapping, on JSON in every spelling, right and wrong.

use fastrand::Rng;
use serde_json::{Map, Value as Json, json};

use super::{entities_in, entity_from_json, entity_to_json};
use crate::model::Entity;
use crate::wire::{self, Unknown, pb};

/// Each scalar field, with JSON that it might hold.
const SCALARS: [(&str, &str); 8] = [
    ("nullValue", r#"[null, 0, "NULL_VALUE", 1, "null", 0.5]"#),
    ("booleanValue", r#"[true, false, "true", 1]"#),
    (
        "integerValue",
        r#"["7", -7, "+7", 7.0, 1e3, "1e3", 1.5, " 7", "", "9223372036854775807",
            "9223372036854775808", 9223372036854775808, 1e300]"#,
    ),
    ("doubleValue", r#"[1.5, 2, "2.5", "NaN", "Infinity", "-Infinity", "inf", "1e3", "x", true]"#),
    (
        "timestampValue",
        r#"["2018-02-07T09:30:00Z", "2018-02-07T09:30:00.123Z", "1969-12-31T23:59:59.9999999Z",
            "2018-02-07T09:30:00.1234567891Z", "2018-02-07T09:30:00.Z", "2018-02-07T09:30:00,5Z",
            "2018-02-07T09:30:00+09:00", "2018-02-07T09:30:00.5-03:30", "2018-02-07T09:30:00+0900",
            "2018-02-07T09:30:00", "2018-02-07", "2018-02-07 09:30:00Z", "2018-02-07t09:30:00z",
            "2016-12-31T23:59:60Z", "2016-12-31T23:59:60.5Z", "2018-02-30T00:00:00Z",
            "2018-02-07T24:00:00Z", "0001-01-01T00:00:00Z", "0000-12-31T23:59:59Z",
            "0001-01-01T00:00:00+01:00", "9999-12-31T23:59:59.999999Z", 1518000000]"#,
    ),
    ("stringValue", r#"["", "text", "東京", 7]"#),
    (
        "blobValue",
        r#"["", "YQ==", "YQ", "YQ=", "YR==", "+/8=", "-_8=", "-_8", "+_8=", "Y", "Y Q", 7]"#,
    ),
    (
        "geoPointValue",
        r#"[{"latitude": 1.5, "longitude": -2}, {"latitude": "1.5"}, {}, {"longitude": null},
            {"latitude": 91, "longitude": 0}, {"latitude": "NaN", "longitude": 0},
            {"latitude": 1, "lng": 2}, {"latitude": 1, "longitude": 2, "height": 3}, [1, 2]]"#,
    ),
];

struct JsonMaker(Rng);

impl JsonMaker {
    fn one_in(&mut self, chances: u32) -> bool {
        self.0.u32(..chances) == 0
    }

    /// Picks from a JSON array. The first element comes half the time, and is always valid.
    fn pick(&mut self, choices: &str) -> Json {
        let mut choices: Vec<Json> = serde_json::from_str(choices).unwrap();
        let position = if self.0.bool() { 0 } else { self.0.usize(..choices.len()) };
        choices.swap_remove(position)
    }

    /// Makes a message of these fields. Each may be spelt either way or both, or be spoilt.
    fn message(&mut self, fields: Vec<(&str, Json)>) -> Json {
        let mut object = Map::new();
        for (name, mut json) in fields {
            if self.one_in(60) {
                json = self.pick(r#"[null, 7, "x", [], {}, [null]]"#);
            }
            if self.one_in(60) {
                object.insert(snake_case(name), json.clone());
            }
            let name = if self.0.bool() { snake_case(name) } else { name.to_owned() };
            object.insert(name, json);
        }
        if self.one_in(200) {
            object.insert("misspelt".to_owned(), self.pick("[null, 1]"));
        }
        object.into()
    }

    fn key(&mut self) -> Json {
        let mut path = Vec::new();
        for _ in 0..self.0.usize(1..3) {
            let kind = if self.one_in(40) { "" } else { "Book" };
            let mut fields = vec![("kind", json!(kind))];
            match self.0.u8(..20) {
                0 => {}
                1 => fields.extend([("id", json!("1")), ("name", self.pick(r#"[null, "a"]"#))]),
                2..5 => fields.push(("id", self.pick(r#"[1, 2.0, "0", "x"]"#))),
                5..12 => fields.push(("id", json!("12"))),
                _ => fields.push(("name", json!("a"))),
            }
            path.push(self.message(fields));
        }

        let mut fields = vec![("path", path.into())];
        if self.one_in(3) {
            let ids = vec![
                ("projectId", self.pick(r#"["shop", "s~shop", ""]"#)),
                ("databaseId", self.pick(r#"["", "eu", "(default)"]"#)),
                ("namespaceId", self.pick(r#"["", "north"]"#)),
            ];
            fields.push(("partitionId", self.message(ids)));
        }
        self.message(fields)
    }

    fn typed(&mut self, depth: usize) -> (&'static str, Json) {
        match self.0.u8(..12) {
            0 => ("keyValue", self.key()),
            1 if depth < 3 => ("entityValue", self.entity(depth + 1)),
            2 if depth < 3 => {
                let values = (0..self.0.usize(..3)).map(|_| self.value(depth + 1)).collect();
                ("arrayValue", self.message(vec![("values", values)]))
            }
            _ => {
                let (name, choices) = SCALARS[self.0.usize(..SCALARS.len())];
                (name, self.pick(choices))
            }
        }
    }

    fn value(&mut self, depth: usize) -> Json {
        let mut fields = vec![self.typed(depth)];
        if self.one_in(40) {
            fields.push(self.typed(depth));
        }
        if self.one_in(6) {
            fields.push(("meaning", self.pick(r#"[15, "22", 1.0, 1.5, 4294967296]"#)));
        }
        if self.one_in(4) {
            fields.push(("excludeFromIndexes", self.pick(r#"[true, false, "true"]"#)));
        }
        self.message(fields)
    }

    fn entity(&mut self, depth: usize) -> Json {
        // The names are in order, since the generated mapping keeps no other.
        let mut properties = Map::new();
        for name in ["a", "nullValue", "z"] {
            if self.0.bool() {
                properties.insert(name.to_owned(), self.value(depth));
            }
        }
        let mut fields = vec![("properties", properties.into())];
        if depth == 0 || self.one_in(3) {
            fields.push(("key", self.key()));
        }
        self.message(fields)
    }
}

fn snake_case(name: &str) -> String {
    let mut spelt = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() {
            spelt.push('_');
        }
        spelt.push(letter.to_ascii_lowercase());
    }
    spelt
}

fn by_mapping(json: &Json) -> Option<Entity> {
    let message: pb::Entity = wire::from_json(json, Unknown::Refuse).ok()?;
    Some(Entity::try_from(message).ok()?.with_references_placed())
}

/// Whichever way an entity is read, it is checked before it is saved.
fn if_valid(entity: Option<Entity>) -> Option<Entity> {
    entity.filter(|entity| entity.check().is_ok())
}

#[test]
fn the_file_reader_and_the_generated_mapping_agree() {
    let cases = crate::testing::seeded(8000).cases;
    let mut accepted = 0;
    for seed in 0..cases {
        let json = JsonMaker(Rng::with_seed(seed.into())).entity(0);
        let read = if_valid(entity_from_json(&json).ok());
        assert_eq!(read, if_valid(by_mapping(&json)), "{json}");

        if let Some(entity) = read {
            accepted += 1;
            assert_eq!(by_mapping(&entity_to_json(&entity)), Some(entity), "{json}");
        }
    }
    assert!((cases / 5..cases * 4 / 5).contains(&accepted), "{accepted} of {cases} were valid");
}

#[test]
fn a_reply_in_the_other_spelling_is_read_with_its_properties_in_order() {
    let properties = json!({"z": {"string_value": "last"}, "a": {"null_value": 0}});
    let entity = json!({"key": {"path": [{"kind": "Book", "id": 1}]}, "properties": properties});
    let reply = json!({"batch": {"entity_results": [{"entity": entity}]}});

    let read = entity_from_json(entities_in(&reply).unwrap()[0]).unwrap();
    assert_eq!(
        entity_to_json(&read)["properties"].to_string(),
        r#"{"z":{"stringValue":"last"},"a":{"nullValue":null}}"#
    );
}
