//! Values of every type, edge cases above all: their encoded order, and their way out and back in.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::fixture::stored;
use super::random::Dice;
use super::seeds;
use crate::formats::EntityFormat;
use crate::model::encoding::{self, Decoder};
use crate::model::{
    Direction, Embedded, Entity, Field, Id, Key, Partition, PathElement, Progress, Properties,
    Value, time,
};
use crate::store::Store;
use crate::workspace::Workspace;

pub fn text(rng: &mut Rng) -> String {
    let awkward: Vec<_> =
        "\0\u{1}\u{2}\n\r '\"`\\.%,@(-aabé京😀\u{feff}\u{ffff}\u{10ffff}".chars().collect();
    let one = |rng: &mut Rng| if rng.one_in(8) { rng.char(..) } else { rng.pick(&awkward) };
    rng.several(0, 4, one).into_iter().collect()
}

/// An integer that is often beside a power of two, where the encoding changes its length.
fn integer(rng: &mut Rng) -> i64 {
    let edge = (1i64 << rng.u32(..64)).wrapping_mul(rng.pick(&[1, -1]));
    if rng.one_in(4) { rng.i64(..) } else { edge.wrapping_add(rng.i64(-1..=1)) }
}

fn double(rng: &mut Rng) -> f64 {
    let edges = [0.0, 1.0, 0.1, 5e-324, 1e21, f64::MAX, f64::INFINITY, f64::NAN];
    if rng.bool() { f64::from_bits(rng.u64(..)) } else { rng.pick(&edges) * rng.pick(&[1.0, -1.0]) }
}

/// Half of these are the same, so that keys often share their ancestors.
fn path_element(rng: &mut Rng) -> PathElement {
    let kind = if rng.one_in(6) { format!("A{}", text(rng)) } else { "A".to_owned() };
    let id = match integer(rng) {
        id if id != 0 && rng.bool() => Id::Int(id),
        _ => Id::Name(format!("{}n", text(rng))),
    };
    let common = PathElement { kind: "A".into(), id: Id::Int(1) };
    if rng.bool() { common } else { PathElement { kind: kind.into(), id } }
}

fn key(rng: &mut Rng) -> Key {
    Key {
        partition: Partition::of_namespace(rng.pick(&["", "", "n", "n.1"])),
        path: rng.several(1, 3, path_element),
    }
}

pub fn scalar(rng: &mut Rng) -> Value {
    let (first, last) = time::RANGE.into_inner();
    match rng.u8(..9) {
        0 => Value::Null,
        1 => Value::Bool(rng.bool()),
        2 => Value::Int(integer(rng)),
        3 => Value::Timestamp(integer(rng).clamp(first, last)),
        4 => Value::Double(double(rng)),
        5 => Value::Text(text(rng)),
        6 if rng.bool() => Value::Blob(text(rng).into_bytes()),
        6 => Value::Blob(rng.several(0, 3, |rng| rng.pick(&[0, 1, 2, 0xfe, 0xff]))),
        7 => Value::Point(rng.pick(&[-90.0, -0.0, 0.0, 35.1]), rng.f64() * 360.0 - 180.0),
        _ => Value::Key(key(rng)),
    }
}

fn field(rng: &mut Rng, depth: u8, in_list: bool) -> Field {
    let value = match rng.u8(..6) {
        0 if !in_list => {
            return Value::List(rng.several(0, 3, |rng| field(rng, depth, true))).into();
        }
        1 if depth > 0 => {
            let key = if rng.bool() { Some(key(rng)) } else { None };
            Value::Entity(Box::new(Embedded { key, properties: properties(rng, depth - 1) }))
        }
        _ => scalar(rng),
    };
    Field { value, indexed: !rng.one_in(4), meaning: rng.pick(&[0, 0, 0, 15]) }
}

fn properties(rng: &mut Rng, depth: u8) -> Properties {
    let mut properties = Properties::default();
    for _ in 0..rng.u8(..5) {
        let name = rng.pick(&["a", "b", "a.b", "key", "京 都", "properties", "\0"]);
        properties.set(name, field(rng, depth, false));
    }
    properties
}

#[test]
fn encoded_order_is_value_order() {
    for mut rng in seeds(100) {
        let values = rng.several(30, 30, scalar);
        for direction in [Direction::Asc, Direction::Desc] {
            let encoded: Vec<_> = values.iter().map(|it| encoding::encode(it, direction)).collect();
            for (a, bytes) in values.iter().zip(&encoded) {
                let mut decoder = Decoder::new(bytes);
                assert!(decoder.column(direction).unwrap().index_eq(a), "{a:?}");
                assert!(decoder.rest().is_empty() && bytes[0] != encoding::AFTER, "{a:?}");
                assert_eq!(Decoder::new(bytes).raw_column(direction), Some(&bytes[..]));
                for (b, other) in values.iter().zip(&encoded) {
                    let order =
                        if direction == Direction::Asc { a.index_cmp(b) } else { b.index_cmp(a) };
                    assert_eq!(bytes.cmp(other), order, "{a:?} and {b:?}");
                    assert_eq!(bytes.starts_with(other), order.is_eq(), "{a:?} and {b:?}");
                }
            }
        }
    }
}

#[test]
fn types_sort_as_googles_emulators_sort_them() {
    let rising = "[NULL, -1, DATETIME('1970-01-01T00:00:00Z'), 38, FALSE, TRUE, '', BLOB('YQ'), \
        'b', '\u{ffff}', '😀', BLOB('_w'), -1e999, 37.5, 1e999, DOUBLE('NaN'), GEOPT(1, 9), GEOPT(2, 0), \
        KEY(A, 2), KEY(A, 2, A, 1), KEY(A, 10), KEY(A, '1'), KEY(B, 1)]";
    let Value::List(values) = super::fixture::value(rising) else { unreachable!() };
    assert!(values.is_sorted_by(|a, b| a.value.index_cmp(&b.value).is_lt()));
}

fn imported(lines: &[u8]) -> Workspace {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("entities.jsonl");
    std::fs::write(&path, lines).unwrap();
    let workspace = Workspace::over(Store::in_memory()).unwrap();
    let found = crate::formats::Found::at(&[path]).unwrap();
    workspace.import(&found.into(), &Default::default(), &Progress::default()).unwrap();
    workspace
}

#[test]
fn export_then_import_gives_the_same_entities() {
    for mut rng in seeds(10) {
        let mut by_key = BTreeMap::new();
        for _ in 0..60 {
            let entity = Entity { key: key(&mut rng), properties: properties(&mut rng, 2) };
            by_key.insert(entity.key.clone(), entity);
        }
        let entities: Vec<_> = by_key.into_values().collect();
        let source =
            Workspace::over(super::fixture::Fixture::new(&entities, Vec::new()).store).unwrap();
        let mut lines = Vec::new();
        source
            .export(|_, _| true, EntityFormat::Rest, true, &mut lines, &Progress::default())
            .unwrap();
        let again = stored(&imported(&lines).snapshot());
        assert_eq!(again.len(), entities.len());
        // They are compared as text, which tells the two zeros apart.
        for (got, wanted) in again.iter().zip(&entities) {
            assert_eq!(format!("{got:?}"), format!("{wanted:?}"));
        }
    }
}
