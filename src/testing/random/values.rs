//! Random values, as GQL literals, and entities made of them.

use fastrand::Rng;

use super::{Dice, KIND};
use crate::model::{Embedded, Entity, Field, Properties, Value};
use crate::testing::fixture::{key, value};

const NUMBERS: &[&str] = &["0", "1", "2", "3", "4", "5"];
/// The first blobs have the bytes of `a`, `aba` and `bab.ab`, and so equal those strings.
const TEXTS: &[&str] = &[
    "''",
    "'a'",
    "'ab'",
    "'aba'",
    "'bab.ab'",
    "'Ab a.B'",
    "'ＡＢ b'",
    "'a|b%'",
    "'ab😀'",
    "'a\u{10ffff}'",
    "'東京都'",
    "'京都 a.b'",
    "BLOB('YQ')",
    "BLOB('YWJh')",
    "BLOB('YmFiLmFi')",
    // These are not UTF-8. The first starts with the bytes of `ab`.
    "BLOB('YWL_')",
    "BLOB('_w')",
];
/// They lie on either side of the turn of a day, a week and a year, in each of the zones.
pub(super) const TIMES: &[&str] = &[
    "DATETIME('2020-12-27T12:00:00Z')",
    "DATETIME('2020-12-31T14:59:59.999999Z')",
    "DATETIME('2020-12-31T15:00:00Z')",
    "DATETIME('2021-01-01T00:00:00Z')",
    "DATETIME('2021-01-01T05:00:00Z')",
    "DATETIME('2021-01-04T00:00:00Z')",
];
/// Values of every type, some of them equal in an index to a value of another type.
const ODDITIES: &[&str] = &[
    "NULL",
    "NULL",
    "TRUE",
    "FALSE",
    "2",
    "-1",
    "2.0",
    "2.5",
    "-0.0",
    "DOUBLE('NaN')",
    "'ab'",
    "BLOB('YWI')",
    "GEOPT(1, 2)",
    "GEOPT(89.5, -179)",
    "KEY(K, 2)",
    "DATETIME('1970-01-01T00:00:00.000003Z')",
];
/// How a path starts. The empty ones give root entities.
const PARENTS: &[&str] = &["", "", "P, 1, ", "P, 'p', ", "K, 2, "];

/// The path of a key, such as `P, 1, K, 'a'`.
fn path(rng: &mut Rng) -> String {
    let id = rng.pick(&["1", "2", "3", "4", "5", "300", "'a'", "'ab'", "'京'"]);
    let parent = rng.pick(PARENTS);
    let kind = if rng.one_in(12) { "P" } else { KIND };
    format!("{parent}{kind}, {id}")
}

/// Mostly a value of the property's own type, and now and then one of any type.
pub fn literal(rng: &mut Rng, property: &str) -> String {
    if rng.one_in(10) {
        return rng.pick(ODDITIES).to_owned();
    }
    let pool = match property {
        "__key__" => return format!("KEY({})", path(rng)),
        "s" => TEXTS,
        "t" => TIMES,
        "m" => rng.pick(&[ODDITIES, TEXTS]),
        _ => NUMBERS,
    };
    rng.pick(pool).to_owned()
}

/// `untidy` names the properties that may hold lists and unindexed values besides `l` and `m`.
/// The planner takes short cuts where a property has neither.
pub fn entity(rng: &mut Rng, untidy: &[&str]) -> Entity {
    let mut properties = Properties::default();
    for name in ["n", "s", "t", "l", "m", "e"] {
        let is_missing = rng.one_in(8);
        if is_missing {
            continue;
        }
        let is_untidy = ["l", "m"].contains(&name) || untidy.contains(&name);
        let is_list = name == "l" || (is_untidy && rng.one_in(3));

        let count = if is_list { rng.usize(0..=3) } else { 1 };
        let mut fields = Vec::new();
        for _ in 0..count {
            let mut field = Field::from(single_value(rng, name));
            if is_untidy && rng.one_in(8) {
                field.indexed = false;
            }
            fields.push(field);
        }

        if is_list {
            properties.set(name, Value::List(fields));
        } else {
            properties.set(name, fields.remove(0));
        }
    }
    Entity { key: key(&path(rng)), properties }
}

fn single_value(rng: &mut Rng, property: &str) -> Value {
    let plain = value(&literal(rng, property));
    if property != "e" {
        return plain;
    }
    let properties = Properties(vec![("x".into(), plain.into())]);
    Value::Entity(Box::new(Embedded { key: None, properties }))
}
