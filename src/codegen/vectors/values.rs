//! The values that made-up entities hold: those that trouble any code, and those that matter to one
//! technique.

use std::collections::BTreeMap;

use crate::codegen::declare::narrowing_calls;
use crate::derive::{Flag, Scalar, Technique};
use crate::model::text::joined;
use crate::model::{Id, Key, Value, time};
use crate::query::pattern::Pattern;
use crate::query::{Interval, Test, ValueSet};

/// Turns of the year and of the week, a leap day, and a midnight that São Paulo skipped.
const AWKWARD_MOMENTS: [&str; 6] = [
    "2018-12-31T23:59:59.999999Z",
    "2021-01-03T15:00:00Z",
    "2020-02-29T12:00:00Z",
    "2018-11-04T03:30:00Z",
    "2017-01-01T00:00:00Z",
    "1969-12-31T23:59:59.5Z",
];
const AWKWARD_TEXTS: [&str; 9] = [
    "",
    "a",
    "東京都の京都大学",
    "😀 café 👩‍👩‍👧.PNG",
    "ＡＢＣ ｶﾞｽ İstanbul ΟΔΟΣ Straße",
    "100%_a|b\\c \"d\"\n",
    "archive.tar.gz",
    "ends.",
    "\u{d7ff}\u{10ffff}",
];

/// Either side of a month's end in Tokyo and in Los Angeles, and the middle of a summer.
const ORDINARY_MOMENTS: [&str; 5] = [
    "2019-03-31T14:59:59Z",
    "2019-03-31T15:00:00Z",
    "2022-01-01T07:59:59Z",
    "2022-01-01T08:00:00Z",
    "2024-07-17T09:30:00Z",
];
/// Cities in each quarter of the map, its middle, the poles, and both sides of the 180th meridian.
const PLACES: [(f64, f64); 10] = [
    (35.68, 139.76),
    (61.2, -149.9),
    (-33.87, 151.21),
    (-23.55, -46.63),
    (0.0, 0.0),
    (90.0, 12.0),
    (-89.99, -60.0),
    (-16.8, 180.0),
    (-16.8, -180.0),
    (52.0, 179.99),
];
const ORDINARY_TEXTS: [&str; 8] = [
    "The quick brown fox",
    "the Quick, Quick fox's den",
    "banana",
    "O'Brien-Ångström",
    "someone@made-up.example",
    "photo.jpeg",
    "山田の本 2",
    "AB-1234",
];

/// Values by the path of the property that should hold them.
pub type ValuesByPath<'a> = BTreeMap<&'a str, Vec<Value>>;

/// A value of every type, and those at which string, number and calendar code tends to go wrong.
pub fn awkward() -> Vec<Value> {
    let longer_than_a_token = ('a'..='z').chain('α'..='ω').cycle().take(120).collect();
    let mut values = vec![
        Value::Null,
        Value::Bool(true),
        Value::Blob(vec![0, 1, 255]),
        Value::Blob("Blob as tëxt.png".into()),
        Value::Point(35.0, -135.5),
        Value::Key(Key::root("Other", Id::Name("a".to_owned()))),
        Value::Entity(Box::default()),
        Value::Text(longer_than_a_token),
        Value::list([]),
        Value::list([Value::Int(i64::MIN), Value::Int(i64::MAX)]),
        Value::list([Value::Int(1), Value::Bool(true), Value::text("1"), Value::Double(1.0)]),
        Value::list(AWKWARD_TEXTS.map(Value::text)),
    ];
    values.extend([-1, 0].map(Value::Int));
    values.extend([-0.0, -2.5, f64::INFINITY, f64::NAN].map(Value::Double));
    values.extend(AWKWARD_TEXTS.map(Value::text));
    values.extend(moments(&AWKWARD_MOMENTS));
    values
}

fn moments(texts: &[&str]) -> Vec<Value> {
    texts.iter().filter_map(|text| time::parse(text)).map(Value::Timestamp).collect()
}

/// For each source of the techniques, the values that tell a right derivation from a wrong one. They
/// are in index order, each once.
/// `clocks` are the moments that `NOW()` stands for in a flag's condition.
pub fn telling<'a>(
    techniques: impl IntoIterator<Item = &'a Technique>,
    clocks: &[i64],
) -> ValuesByPath<'a> {
    let mut by_path = ValuesByPath::new();
    for technique in techniques {
        add_telling(&mut by_path, technique, clocks);
    }

    for values in by_path.values_mut() {
        // Datastore cannot hold a time outside the years 1 to 9999.
        values.retain(|value| match value {
            Value::Timestamp(micros) => time::RANGE.contains(micros),
            _ => true,
        });
        values.sort_by(Value::index_cmp);
        // An integer and a time can be equal in an index, as can a text and a blob. Keep both.
        values.dedup_by(|a, b| a.type_of() == b.type_of() && a.index_eq(b));
    }
    by_path
}

fn add_telling<'a>(by_path: &mut ValuesByPath<'a>, technique: &'a Technique, clocks: &[i64]) {
    let values = match technique {
        Technique::Tokens(tokens) => {
            for part in &tokens.parts {
                add_telling(by_path, &part.technique, clocks);
            }
            return;
        }
        Technique::Flag(flag) => return add_for_flag(by_path, flag, clocks),
        Technique::Bitmask(bitmask) => around(bitmask.options.iter().map(Scalar::to_value)),
        Technique::Buckets(buckets) => {
            around(buckets.buckets().iter().flat_map(|(_, interval)| bounds(interval)))
        }
        Technique::Calendar(_) | Technique::Shard(_) => moments(&ORDINARY_MOMENTS),
        Technique::Cells(_) => PLACES.map(|(north, east)| Value::Point(north, east)).into(),
        Technique::Value(_) => {
            vec![Value::text("plain"), Value::text("one|two"), Value::Int(42), Value::Bool(false)]
        }
        Technique::Ngrams(_)
        | Technique::Words(_)
        | Technique::Prefixes(_)
        | Technique::Suffixes(_)
        | Technique::Reversed(_)
        | Technique::Extension(_) => ORDINARY_TEXTS.map(Value::text).into(),
        Technique::Sequence(_) => Vec::new(),
    };
    for source in technique.sources() {
        by_path.entry(source).or_default().extend(values.iter().cloned());
    }
}

fn add_for_flag<'a>(by_path: &mut ValuesByPath<'a>, flag: &'a Flag, clocks: &[i64]) {
    for &now in clocks {
        let fixed = flag.when().at(now);
        for (test, fixed_test) in flag.when().tests().zip(fixed.tests()) {
            by_path.entry(&test.property).or_default().extend(around(named_by(fixed_test)));
        }
    }
}

/// A test's operands, the ends of what it accepts, and a text that its pattern matches.
fn named_by(test: &Test) -> Vec<Value> {
    let mut values: Vec<Value> =
        test.op.operands().flat_map(|operand| operand.values()).cloned().collect();
    if let Some(accepted) = ValueSet::of_op(&test.op) {
        values.extend(accepted.intervals().iter().flat_map(bounds));
    }
    if let Some(pattern) = Pattern::of(&test.op) {
        values.push(Value::Text(joined(pattern.texts(), "x")));
    }
    // `IS MISSING` names nothing, but needs a value that is there.
    if values.is_empty() {
        values.push(Value::Int(1));
    }
    values
}

fn bounds(interval: &Interval) -> Vec<Value> {
    narrowing_calls(interval).into_iter().map(|(_, bound)| bound).collect()
}

/// Each value with its nearest neighbours, since a wrong `<` or `<=` shows only there.
fn around(named: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let mut values = Vec::new();
    for value in named {
        match &value {
            Value::Int(number) => {
                values.extend([number.saturating_sub(1), number.saturating_add(1)].map(Value::Int));
            }
            Value::Timestamp(micros) => {
                let both = [micros.saturating_sub(1), micros.saturating_add(1)];
                values.extend(both.map(Value::Timestamp));
            }
            Value::Double(number) => {
                values.extend([number.next_down(), number.next_up()].map(Value::Double));
            }
            Value::Text(text) => values.push(Value::Text(format!("{text}!"))),
            Value::Bool(truth) => values.push(Value::Bool(!truth)),
            _ => {}
        }
        values.push(value);
    }
    values
}
