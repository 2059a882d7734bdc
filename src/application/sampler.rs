//! Values for a statement's bindings, as its users might give them: the stated ones, or else drawn
//! from entities, so that common values come up often.

use fastrand::Rng;

use crate::formats::parse_as;
use crate::model::{Entity, Id, KindStats, Type, Value};
use crate::query::pattern::{self, Pattern};
use crate::query::{Bindings, Operand, Parameter, Role, Statement};

const USUAL_LIMIT: i64 = 20;
const MOST_LISTED: usize = 3;
const DAY: i64 = 86_400_000_000;
/// Entities looked at for one that has the property.
const TRIES: usize = 200;

/// Of all its shapes together.
pub fn parameters_of(statement: &Statement) -> Vec<Parameter> {
    let mut all: Vec<Parameter> = Vec::new();
    for query in statement.template.shapes.iter().flat_map(|shape| &shape.written.query) {
        for parameter in query.parameters() {
            if all.iter().all(|known| known.name != parameter.name) {
                all.push(parameter);
            }
        }
    }
    all
}

pub struct BindingSampler<'a> {
    statement: &'a Statement,
    parameters: Vec<Parameter>,
    entities: &'a [Entity],
    stats: &'a KindStats,
    rng: Rng,
}

impl<'a> BindingSampler<'a> {
    pub fn new(
        statement: &'a Statement,
        entities: &'a [Entity],
        stats: &'a KindStats,
        seed: u64,
    ) -> Self {
        Self {
            statement,
            parameters: parameters_of(statement),
            entities,
            stats,
            rng: Rng::with_seed(seed),
        }
    }

    /// In index order and in the property's type, so that `3` is `3.0` among doubles.
    pub fn stated(&self, parameter: &Parameter) -> Vec<Value> {
        let typed = |value: &Value| match (value, self.stats.main_type(&parameter.property)) {
            (Value::Int(n), Some(Type::Double)) => Value::Double(*n as f64),
            (Value::Text(text), Some(Type::Timestamp)) => {
                parse_as(text, Type::Timestamp).unwrap_or(value.clone())
            }
            _ => value.clone(),
        };
        let operands = self.statement.stated.get(&parameter.name).into_iter().flatten();
        let mut values: Vec<_> = operands.flat_map(Operand::values).map(typed).collect();
        values.sort_by(Value::index_cmp);
        values
    }

    pub fn has_nothing_to_draw(&self) -> bool {
        self.parameters.is_empty()
    }

    /// The values stated for any of these bindings.
    pub fn stated_for(&self, names: &[&str]) -> Vec<Value> {
        self.parameters
            .iter()
            .filter(|it| names.contains(&&*it.name))
            .flat_map(|it| self.stated(it))
            .collect()
    }

    /// An offset is left open: a page is priced from its start.
    pub fn draw(&mut self) -> Bindings {
        let (mut bindings, parameters) = (Bindings::new(), self.parameters.clone());
        for parameter in &parameters {
            let operand = match parameter.role {
                Role::Offset => continue,
                Role::List => {
                    let mut values: Vec<_> = (0..self.rng.usize(1..=MOST_LISTED))
                        .map(|_| self.value(parameter))
                        .collect();
                    values.sort_by(Value::index_cmp);
                    values.dedup();
                    Operand::List(values.into_iter().map(Operand::Value).collect())
                }
                _ => Operand::Value(self.value(parameter)),
            };
            bindings.insert(parameter.name.clone(), operand);
        }
        for low in parameters.iter().filter(|it| it.role == Role::Low) {
            if let Some(high) =
                parameters.iter().find(|it| it.role == Role::High && it.property == low.property)
            {
                let ends = self.range(low, high).map(Operand::Value);
                bindings.extend([low.name.clone(), high.name.clone()].into_iter().zip(ends));
            }
        }
        bindings
    }

    /// Between stated values, each step wider is half as likely.
    fn range(&mut self, low: &Parameter, high: &Parameter) -> [Value; 2] {
        let highs = self.stated(high);
        let mut ends = [Value::Null, Value::Null];
        for _ in 0..TRIES {
            let start = self.value(low);
            let above: Vec<_> = highs.iter().filter(|it| it.index_cmp(&start).is_gt()).collect();
            let steps = self.rng.u32(..).leading_zeros() as usize;
            let end = match above.get(steps).or(above.last()) {
                Some(end) => (*end).clone(),
                None => self.value(high),
            };
            ends = [start, end];
            if ends[0].index_cmp(&ends[1]).is_lt() {
                break;
            }
        }
        ends
    }

    fn value(&mut self, parameter: &Parameter) -> Value {
        if let Some(value) = self.rng.choice(self.stated(parameter)) {
            return value;
        }
        if parameter.role == Role::Limit {
            return Value::Int(USUAL_LIMIT);
        }
        let stored = self.stored(&parameter.property);
        let text = stored.as_text().unwrap_or("text");
        match (parameter.role, &stored) {
            (Role::Low | Role::High, _) => rounded(stored),
            (Role::Ancestor, Value::Key(key)) => {
                key.ancestors().min().map_or(Value::Null, Value::Key)
            }
            (Role::KeyPart, Value::Key(key)) => match key.path.first().map(|root| &root.id) {
                Some(Id::Name(name)) => Value::text(name),
                Some(Id::Int(id)) => Value::Int(*id),
                Some(Id::Incomplete) | None => Value::Int(1),
            },
            (Role::Part, _) => Value::Text(self.part_of(text)),
            (Role::Pattern, _) => Value::Text(format!("%{}%", Pattern::quote(&self.part_of(text)))),
            (Role::Start, _) => Value::Text(text.chars().take(self.typed_length(text)).collect()),
            (Role::End, _) => Value::Text(
                text.chars()
                    .skip(text.chars().count().saturating_sub(self.typed_length(text)))
                    .collect(),
            ),
            (Role::Words, _) => {
                Value::Text(self.rng.choice(pattern::words(text)).unwrap_or_default())
            }
            _ => stored,
        }
    }

    fn stored(&mut self, property: &str) -> Value {
        for _ in 0..TRIES {
            let Some(entity) = self.rng.choice(self.entities) else { break };
            let mut values = entity.indexed_values(property);
            // Text is searched even if it is unindexed.
            entity.properties.visit_path(property, &mut |value, indexed| {
                values.extend(value.as_text().filter(|_| !indexed).map(Value::text))
            });
            values.retain(|value| *value != Value::Null && value.as_text() != Some(""));
            if let Some(value) = self.rng.choice(values) {
                return value;
            }
        }
        Value::Null
    }

    /// Scripts of wide characters say as much in fewer of them.
    fn typed_length(&mut self, text: &str) -> usize {
        if is_wide(text) { self.rng.usize(2..=4) } else { self.rng.usize(3..=6) }
    }

    /// From the start of one of its words.
    fn part_of(&mut self, text: &str) -> String {
        let length = self.typed_length(text);
        let mut words = pattern::segments(text);
        if is_wide(text) {
            words = words
                .into_iter()
                .filter(|word| is_wide(word))
                .filter_map(|word| text.find(word).map(|at| &text[at..]))
                .collect();
        } else if words.iter().any(|word| word.chars().count() >= 3) {
            words.retain(|word| word.chars().count() >= 3);
        }
        self.rng
            .choice(words)
            .unwrap_or(text)
            .chars()
            .take_while(|c| !c.is_whitespace())
            .take(length)
            .collect()
    }
}

fn is_wide(text: &str) -> bool {
    crate::model::text::width(text) > text.chars().count()
}

/// People ask for round numbers and whole days.
fn rounded(value: Value) -> Value {
    let two_digits = |x: f64| format!("{x:.1e}").parse().unwrap_or(x);
    match value {
        Value::Int(n) if n.unsigned_abs() >= 10_000 => Value::Int(two_digits(n as f64) as i64),
        Value::Double(x) => Value::Double(two_digits(x)),
        Value::Timestamp(at) => Value::Timestamp(at - at.rem_euclid(DAY)),
        other => other,
    }
}
