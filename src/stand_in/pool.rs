//! The values that one property can have, and how common each is before any share is stated.
//!
//! Each value that a query names is held by a tenth of the entities, and made-up values fill the
//! rest. For `state = 2 OR state = 5` the pool is 2, 5 and eight other integers. A property that is
//! only sorted or ranged over gets many values instead, spread on both sides of each bound.

use std::iter::repeat_with;

use fastrand::Rng;

use super::USUAL_VALUES;
use super::assumptions::PropertySketch;
use crate::model::text::joined;
use crate::model::{Id, Key, Partition, Type, Value, time};

/// How many values a property has if no query looks one of them up.
const MANY_VALUES: usize = 1000;
/// A list has two values on average, so its pool is twice as large for each to be as common.
pub const MEAN_LIST_LENGTH: usize = 2;
/// Made-up times lie in the two years before today.
const TIME_SPAN: f64 = 2.0 * 365.0 * 86_400e6;

const SYLLABLES: [&str; 20] = [
    "ba", "cor", "de", "fin", "ga", "hol", "ji", "ker", "lo", "man", "ne", "pra", "qui", "ros",
    "su", "tel", "ul", "ver", "wi", "zon",
];

/// Values with their weights. `None` stands for having no value.
#[derive(Clone, Debug, Default)]
pub struct Pool {
    values: Vec<Option<Value>>,
    /// The sum of the weights up to and including each value.
    running_totals: Vec<f64>,
}

impl Pool {
    pub fn add(&mut self, value: Option<Value>, weight: f64) {
        self.running_totals.push(self.weight() + weight);
        self.values.push(value);
    }

    pub fn weight(&self) -> f64 {
        self.running_totals.last().copied().unwrap_or(0.0)
    }

    /// Each value with its own weight.
    pub fn members(&self) -> impl Iterator<Item = (&Option<Value>, f64)> {
        let before = [0.0].into_iter().chain(self.running_totals.iter().copied());
        let weights = self.running_totals.iter().zip(before).map(|(total, before)| total - before);
        self.values.iter().zip(weights)
    }

    pub fn first(&self) -> Option<&Value> {
        self.values.first()?.as_ref()
    }

    pub fn draw(&self, rng: &mut Rng) -> Option<&Value> {
        let position = position_at(&self.running_totals, rng.f64());
        self.values.get(position)?.as_ref()
    }
}

/// Lays weights end to end, and finds the one that lies at `fraction` of the way along them.
pub fn position_at(running_totals: &[f64], fraction: f64) -> usize {
    let Some(whole) = running_totals.last() else { return 0 };
    let passed = running_totals.partition_point(|total| *total <= fraction * whole);
    passed.min(running_totals.len() - 1)
}

/// What is needed to make up a property's values.
pub struct PoolMaker<'a> {
    pub sketch: &'a PropertySketch,
    pub partition: &'a Partition,
    pub today: i64,
    /// How many equally common values it has, if that is stated.
    pub stated_values: Option<usize>,
}

impl PoolMaker<'_> {
    pub fn make(&self) -> Pool {
        let named = self.named_values();
        let mut pool = Pool::default();
        let share_of_each = 1.0 / self.equally_common_values().max(named.len() + 1) as f64;
        for value in &named {
            pool.add(value.clone(), share_of_each);
        }

        let rest = 1.0 - pool.weight();
        let few = (rest / share_of_each).round() as usize;
        let made_up = self.made_up(if self.has_few_values() { few } else { MANY_VALUES });
        for value in &made_up {
            pool.add(Some(value.clone()), rest / made_up.len() as f64);
        }
        pool
    }

    /// The values that must occur because some condition asks for them.
    fn named_values(&self) -> Vec<Option<Value>> {
        let sketch = self.sketch;
        // The made-up values of a boolean are both that it can have, so they need no help.
        let literals = sketch.literals.iter().filter(|value| {
            !(self.value_type() == Type::Boolean && value.type_of() == Type::Boolean)
        });
        let mut named: Vec<_> = literals.cloned().map(Some).collect();

        // Numbers are spread around their bounds. Text is not, so it gets one value on each side.
        for bound in sketch.bounds.iter().filter_map(Value::as_text) {
            let texts = [String::new(), bound.to_owned(), format!("{bound}a")];
            named.extend(texts.map(|text| Some(Value::Text(text))));
        }
        if sketch.may_be_missing {
            named.push(None);
        }
        named
    }

    fn equally_common_values(&self) -> usize {
        let values = self.stated_values.unwrap_or(USUAL_VALUES);
        if self.sketch.is_list { values * MEAN_LIST_LENGTH } else { values }
    }

    fn has_few_values(&self) -> bool {
        let sketch = self.sketch;
        let names_a_value = sketch.literals.iter().any(|value| *value != Value::Null);
        let is_an_enumeration = names_a_value && !sketch.is_ordered && !sketch.is_searched;
        self.stated_values.is_some() || sketch.is_looked_up || is_an_enumeration
    }

    /// The model's type, or else that of a value in a query, or else a guess from the name.
    fn value_type(&self) -> Type {
        let sketch = self.sketch;
        let mut in_queries = sketch.literals.iter().chain(&sketch.bounds).map(Value::type_of);
        let shown = in_queries.find(|value_type| *value_type != Type::Null);
        sketch.declared_type.or(shown).unwrap_or_else(|| guess_type(sketch))
    }

    /// About `count` values that no condition names.
    fn made_up(&self, count: usize) -> Vec<Value> {
        let value_type = self.value_type();
        if value_type == Type::Boolean {
            return vec![Value::Bool(false), Value::Bool(true)];
        }
        let is_numeric = matches!(value_type, Type::Integer | Type::Double | Type::Timestamp);
        let bounds: Vec<f64> = self.sketch.bounds.iter().filter_map(as_number).collect();
        if is_numeric && !bounds.is_empty() {
            return spread_around(bounds, count, value_type);
        }

        let numbered = (1..).map(|number| self.numbered(number, count, value_type));
        numbered.filter(|value| !self.sketch.literals.contains(value)).take(count).collect()
    }

    /// The made-up value with this number, out of about `count`.
    fn numbered(&self, number: usize, count: usize, value_type: Type) -> Value {
        let name = &self.sketch.name;
        match value_type {
            Type::Integer => Value::Int(number as i64),
            Type::Double => Value::Double(number as f64 + 0.5),
            Type::Timestamp => {
                let age = TIME_SPAN * number as f64 / count as f64;
                number_as(self.today as f64 - age, Type::Timestamp)
            }
            Type::Point => Value::Point((number % 90) as f64, (number / 90 % 180) as f64),
            Type::Blob => Value::Blob(format!("{name} {number}").into_bytes()),
            Type::Key => {
                let kind = self.sketch.referenced_kind.as_ref().unwrap_or(name);
                let key = Key::root(kind.as_str(), Id::Int(number as i64));
                Value::Key(Key { partition: self.partition.clone(), ..key })
            }
            _ if self.sketch.is_searched => Value::Text(phrase(number)),
            _ => Value::Text(format!("{name} {number}")),
        }
    }
}

/// The type changes no count. This guess only makes the rows look as their reader expects.
fn guess_type(sketch: &PropertySketch) -> Type {
    let name = sketch.name.to_lowercase();
    let time_endings = ["_at", "_on", "time", "date", "created", "updated", "modified"];
    if sketch.is_searched {
        Type::String
    } else if name.starts_with("is_") || name.starts_with("has_") {
        Type::Boolean
    } else if time_endings.iter().any(|ending| name.ends_with(ending)) {
        Type::Timestamp
    } else if sketch.is_ordered || name.ends_with("_id") {
        Type::Integer
    } else {
        Type::String
    }
}

/// Three words of nonsense, so that a search inside the text finds some values and not others.
fn phrase(seed: usize) -> String {
    let mut rng = Rng::with_seed(seed as u64);
    let mut words = Vec::new();
    for _ in 0..3 {
        let syllables = repeat_with(|| SYLLABLES[rng.usize(..SYLLABLES.len())]).take(2);
        words.push(syllables.collect::<String>());
    }
    joined(words, " ")
}

/// The bounds cut the numbers into stretches, and each stretch gets as many values as the others.
///
/// The bounds 10 and 50 give the stretches from 0 to 10, from 10 to 50, and from 50 to 100.
fn spread_around(mut edges: Vec<f64>, count: usize, value_type: Type) -> Vec<Value> {
    edges.sort_by(f64::total_cmp);
    let lowest = edges[0];
    let highest = edges[edges.len() - 1];
    if value_type == Type::Timestamp {
        edges.insert(0, lowest - TIME_SPAN);
        edges.push(highest + TIME_SPAN / 4.0);
    } else {
        edges.insert(0, if lowest > 0.0 { 0.0 } else { lowest - 1.0 });
        edges.push(highest + highest.abs().max(10.0));
    }

    // Each stretch has at least its lower edge and one value inside it.
    let steps = (count / (edges.len() - 1)).max(2);
    let mut values = Vec::new();
    for stretch in edges.windows(2) {
        let step = (stretch[1] - stretch[0]) / steps as f64;
        values.extend((0..steps).map(|at| number_as(stretch[0] + step * at as f64, value_type)));
    }
    values
}

fn as_number(value: &Value) -> Option<f64> {
    match value {
        Value::Double(double) if double.is_finite() => Some(*double),
        other => other.as_int().map(|integer| integer as f64),
    }
}

fn number_as(number: f64, value_type: Type) -> Value {
    match value_type {
        Type::Double => Value::Double(number),
        Type::Timestamp => {
            Value::Timestamp((number as i64).clamp(*time::RANGE.start(), *time::RANGE.end()))
        }
        _ => Value::Int(number.floor() as i64),
    }
}
