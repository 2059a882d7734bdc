use fastrand::Rng;

use super::*;
use crate::formats::{Dataset, ImportOptions, Input, StoredKinds};
use crate::model::text::is_unprintable;
use crate::model::{Embedded, Id, Key, Partition, PathElement, Progress, Properties, Type};

const NAMES: [&str; 9] =
    ["a", "b", "a.b", "version", "=sum", "'=sum", " 2020", "京,\"都\"", "stringValue"];
/// Strings that could be taken for something else. Two may be joined.
#[rustfmt::skip]
const TEXTS: [&str; 44] = [
    "", " ", "'", "''", "'tis", "=1+1", "+15550100", "@anna", "-", "-5", "7", "007", "1.10", "2.0",
    "1,234", "12E3", "1e21", "true", "FALSE", "null", "NA", "NaN", "Infinity", "2024-02-01",
    "2024-02-01T00:00:00Z", "Jan 5 2020", "KEY(A, 1)", "KEY(", "[1,2]", "[ 1,2 ]", "{ }",
    "{\"a\":1}", "1.5, 2", "a", "Total", "string", "__key__", "\"", "\r\n", "\n,,,\n", "\0",
    "\u{1}", "\u{1b}\u{9b}\u{202e}", "é京😀",
];

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn text(rng: &mut Rng) -> String {
    let more = if rng.u8(..4) == 0 { pick(rng, &TEXTS) } else { "" };
    format!("{}{more}", pick(rng, &TEXTS))
}

fn key(rng: &mut Rng) -> Key {
    let mut path = Vec::new();
    for _ in 0..rng.u8(1..3) {
        let id = if rng.bool() { Id::Int(rng.i64(1..)) } else { Id::Name(text(rng) + "n") };
        path.push(PathElement { kind: pick(rng, &["A", "B c"]).into(), id });
    }
    Key { partition: Partition::of_namespace(pick(rng, &["", "n"])), path }
}

fn element(rng: &mut Rng, depth: u8) -> Value {
    let doubles = [2.0, -0.0, 1.234, 1e21, 1e15, 5e-324, f64::MAX, f64::NEG_INFINITY, f64::NAN];
    match rng.u8(..14) {
        0 => Value::Null,
        1 => Value::Bool(rng.bool()),
        2 => Value::Int(pick(rng, &[0, 2, -7, i64::MAX, i64::MIN])),
        3 => Value::Double(pick(rng, &doubles)),
        4 => Value::Double(f64::from_bits(rng.u64(..))),
        5 => Value::Timestamp(rng.i64(time::RANGE) / pick(rng, &[1, 1_000_000]) / 1000 * 1000),
        6 => Value::Blob(text(rng).into_bytes()),
        7 => Value::Point(pick(rng, &[-33.0, 0.0, 35.1]), rng.f64() * 180.0),
        8 => Value::Key(key(rng)),
        9 if depth > 0 => Value::Entity(Box::new(embedded(rng, depth - 1))),
        _ => Value::Text(text(rng)),
    }
}

fn embedded(rng: &mut Rng, depth: u8) -> Embedded {
    let mut embedded = Embedded::default();
    match rng.u8(..4) {
        0 => {
            embedded.properties.set("latitude", Value::Double(1.5));
            embedded.properties.set("longitude", Value::Double(2.0));
        }
        1 => {
            let name = pick(rng, &["stringValue", "blobValue", "entityValue"]);
            embedded.properties.set(name, element(rng, depth));
        }
        2 => {
            let path = vec![PathElement { kind: "A".into(), id: Id::Incomplete }];
            embedded.key = Some(Key { partition: Partition::default(), path });
        }
        _ => embedded.properties = properties(rng, depth),
    }
    embedded
}

fn properties(rng: &mut Rng, depth: u8) -> Properties {
    let mut properties = Properties::default();
    for name in NAMES {
        let value = match rng.u8(..6) {
            0 | 1 => continue,
            2 => Value::list((0..rng.u8(..3)).map(|_| element(rng, depth))),
            _ => element(rng, depth),
        };
        properties.set(name, value);
    }
    properties
}

fn exported(entities: &[Entity], format: EntityFormat) -> String {
    let mut out = Vec::new();
    let mut writer = EntityWriter::new(&mut out, format, NAMES.map(String::from).into()).unwrap();
    for entity in entities {
        writer.write(entity).unwrap();
    }
    writer.finish().unwrap();
    String::from_utf8(out).unwrap()
}

fn imported(name: &str, text: &str, options: &ImportOptions) -> Vec<Entity> {
    let dataset = Dataset { input: Input::embedded(name, text.to_owned().leak().as_bytes()) };
    let mut entities = Vec::new();
    let read =
        dataset.read(options, &StoredKinds::default(), &Progress::default(), &mut |entity, _| {
            entities.push(entity);
            Ok(())
        });
    assert!(read.is_ok(), "{read:?} in\n{text}");
    entities
}

/// The values that a CSV file has in its column `a`, as one list.
fn column_a(csv: &str, options: &ImportOptions) -> Value {
    let entities = imported("A.csv", csv, options);
    Value::list(entities.iter().map(|entity| entity.properties.get("a").unwrap().value.clone()))
}

#[test]
fn a_plain_export_imports_as_the_same_entities() {
    let formats = [
        ("A.csv", EntityFormat::Csv),
        ("A.jsonl", EntityFormat::JsonLines),
        ("A.json", EntityFormat::Json),
    ];
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let entities: Vec<_> = (0..rng.u8(1..6))
            .map(|_| Entity { key: key(rng), properties: properties(rng, 2) })
            .collect();
        for (name, format) in formats {
            let text = exported(&entities, format);
            let again = imported(name, &text, &ImportOptions::default());
            // They are compared as text, which tells the two zeros apart.
            assert_eq!(format!("{again:?}"), format!("{entities:?}"), "seed {seed}:\n{text}");
            if format != EntityFormat::Csv {
                assert!(!text.contains(|c| c != '\n' && is_unprintable(c)), "{text:?}");
            }
        }
    }
}

#[test]
fn an_export_that_a_spreadsheet_saved_gets_one_type_for_each_column() {
    let options = ImportOptions::default();
    let numbers = "__key__,a\r\n\"KEY(A, 1)\",2\r\n\"KEY(A, 2)\",2.5\r\n";
    assert_eq!(column_a(numbers, &options), Value::list([2.0, 2.5].map(Value::Double)));
    let texts = "__key__;a\r\nKEY(A, 1);90210\r\nKEY(A, 2);K1A\r\nKEY(A, 3);'@x\r\n";
    assert_eq!(column_a(texts, &options), Value::list(["90210", "K1A", "@x"].map(Value::text)));
    let edited = "__key__,a\n\"KEY(A, 1)\",2\n\"KEY(A, 2)\",2.50\n";
    assert_eq!(column_a(edited, &options), Value::list([2.0, 2.5].map(Value::Double)));
}

#[test]
fn a_flag_overrides_the_types_of_an_export() {
    let options = ImportOptions { types: vec![("a".into(), Type::Integer)], ..Default::default() };
    let csv = "__key__,a\n\"KEY(A, 1)\",\"7\"\n\"KEY(A, 2)\",8\n";
    assert_eq!(column_a(csv, &options), Value::list([7, 8].map(Value::Int)));
}

#[test]
fn an_apostrophe_in_another_programs_file_is_text() {
    let values = column_a("a,b\n'=1,2\n", &ImportOptions::default());
    assert_eq!(values, Value::list([Value::text("'=1")]));
}

#[test]
fn results_without_type_marks_have_only_plain_values() {
    let mut properties = Properties::default();
    properties.set("a", Value::Null);
    properties.set("b", Value::Blob(vec![1]));
    properties.set("c", Value::list([Value::Int(1)]));
    let path = vec![PathElement { kind: "A".into(), id: Id::Int(1) }];
    let entity = Entity { key: Key { partition: Partition::default(), path }, properties };

    for (format, expected) in [
        (EntityFormat::Csv, "__key__,a,b,c\n\"KEY(A, 1)\",,AQ==,[1]\n"),
        (
            EntityFormat::JsonLines,
            "{\"__key__\":\"KEY(A, 1)\",\"a\":null,\"b\":\"AQ==\",\"c\":[1]}\n",
        ),
    ] {
        let mut out = Vec::new();
        let columns = ["a", "b", "c"].map(String::from).into();
        let mut writer = EntityWriter::new(&mut out, format, columns).unwrap().without_type_marks();
        writer.write(&entity).unwrap();
        writer.finish().unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), expected);
    }
}
