//! Values for a statement's bindings, as its users might give them: the stated ones, or else drawn
//! from entities, so that common values come up often.

use fastrand::Rng;

use crate::formats::parse_as;
use crate::model::{Entity, Id, Key, KindStats, Type, Value, text};
use crate::query::pattern::{self, Pattern};
use crate::query::{Bindings, Location, Op, Operand, Parameter, Role, Statement, Test};

/// The page size that is drawn for a `LIMIT @n` whose values are not stated.
const USUAL_LIMIT: i64 = 20;
/// The most values that are drawn for the list of an `IN`.
const MOST_LISTED: usize = 3;
/// How far a search of an area reaches, if that is not stated. The degrees are about as far.
const USUAL_METRES: i64 = 5000;
const USUAL_DEGREES: f64 = 0.045;
const MICROS_IN_A_DAY: i64 = 86_400_000_000;
/// How often a draw is repeated in the hope of a usable one.
const TRIES: usize = 200;

/// The parameters of all of a statement's shapes together, each name once.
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

/// Draws values for one statement. The same seed and entities give the same draws.
pub struct BindingSampler<'a> {
    statement: &'a Statement,
    parameters: Vec<Parameter>,
    /// Each WITHIN of the statement, once.
    area_tests: Vec<&'a Test>,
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
        let parameters = parameters_of(statement);
        let mut area_tests = Vec::new();
        for query in statement.template.shapes.iter().flat_map(|shape| &shape.written.query) {
            for test in query.filter.tests() {
                if test.op.is_within() && !area_tests.contains(&test) {
                    area_tests.push(test);
                }
            }
        }
        Self { statement, parameters, area_tests, entities, stats, rng: Rng::with_seed(seed) }
    }

    /// The values that the statement states for a parameter, in index order.
    pub fn stated(&self, parameter: &Parameter) -> Vec<Value> {
        let Some(operands) = self.statement.stated.get(&parameter.name) else { return Vec::new() };
        let property_type = self.stats.main_type(&parameter.property);
        let values = operands.iter().flat_map(Operand::values);

        let mut values: Vec<_> = values.map(|value| in_type(value, property_type)).collect();
        values.sort_by(Value::index_cmp);
        values
    }

    pub fn has_nothing_to_draw(&self) -> bool {
        self.parameters.is_empty()
    }

    /// The values stated for any of these parameters.
    pub fn stated_for(&self, names: &[&str]) -> Vec<Value> {
        let named = self.parameters.iter().filter(|parameter| names.contains(&&*parameter.name));
        named.flat_map(|parameter| self.stated(parameter)).collect()
    }

    /// Draws a value for each parameter. An offset is left open, as a page is priced from its start.
    pub fn draw(&mut self) -> Bindings {
        let parameters = self.parameters.clone();
        let mut bindings = Bindings::new();
        for parameter in &parameters {
            let operand = match parameter.role {
                Role::Offset => continue,
                Role::List => self.list(parameter),
                _ => Operand::Value(self.value(parameter)),
            };
            bindings.insert(parameter.name.clone(), operand);
        }

        // The two ends of a range are drawn again together, or half of all ranges would be empty.
        for low in parameters.iter().filter(|parameter| parameter.role == Role::Low) {
            let mut highs = parameters.iter().filter(|parameter| parameter.role == Role::High);
            let Some(high) = highs.find(|high| high.property == low.property) else { continue };
            let (start, end) = self.range(low, high);
            bindings.insert(low.name.clone(), Operand::Value(start));
            bindings.insert(high.name.clone(), Operand::Value(end));
        }

        for test in self.area_tests.clone() {
            self.draw_area(test, &mut bindings);
        }
        bindings
    }

    /// Draws the points of a WITHIN together, around a stored one.
    fn draw_area(&mut self, test: &Test, bindings: &mut Bindings) {
        let stored = Location::of(&self.stored(&test.property));
        let middle = stored.unwrap_or(Location { latitude: 0.0, longitude: 0.0 });
        match &test.op {
            Op::Near { centre, .. } => self.bind_point(centre, middle, bindings),
            Op::InBox { south_west, north_east } => {
                self.bind_point(south_west, moved(middle, -USUAL_DEGREES), bindings);
                self.bind_point(north_east, moved(middle, USUAL_DEGREES), bindings);
            }
            _ => {}
        }
    }

    /// `operand` is a whole point, or a `GEOPT(…)` with bindings. Stated values are left as drawn.
    fn bind_point(&self, operand: &Operand, point: Location, bindings: &mut Bindings) {
        let Location { latitude, longitude } = point;
        let parts = match operand {
            Operand::Call(_, degrees) => {
                degrees.iter().zip([latitude, longitude].map(Value::Double)).collect()
            }
            whole => vec![(whole, Value::Point(latitude, longitude))],
        };
        for (part, value) in parts {
            if let Operand::Binding(name) = part
                && !self.statement.stated.contains_key(name)
            {
                bindings.insert(name.clone(), Operand::Value(value));
            }
        }
    }

    fn list(&mut self, parameter: &Parameter) -> Operand {
        let length = self.rng.usize(1..=MOST_LISTED);
        let mut values: Vec<_> = (0..length).map(|_| self.value(parameter)).collect();
        values.sort_by(Value::index_cmp);
        values.dedup();
        Operand::List(values.into_iter().map(Operand::Value).collect())
    }

    /// Draws a range that is not empty, if one can be found.
    fn range(&mut self, low: &Parameter, high: &Parameter) -> (Value, Value) {
        let stated_ends = self.stated(high);
        let mut start = Value::Null;
        let mut end = Value::Null;
        for _ in 0..TRIES {
            start = self.value(low);
            let above: Vec<_> =
                stated_ends.iter().filter(|end| end.index_cmp(&start).is_gt()).collect();
            // People mostly pick narrow ranges, so each step wider is half as likely. A random
            // number's count of leading zeros has just that distribution.
            let steps = self.rng.u32(..).leading_zeros() as usize;
            end = match above.get(steps).or(above.last()) {
                Some(&stated) => stated.clone(),
                None => self.value(high),
            };
            if start.index_cmp(&end).is_lt() {
                return (start, end);
            }
        }
        if !stated_ends.is_empty() || !self.stated(low).is_empty() {
            return (start, end);
        }

        // Values that lie close together, such as the times of one day, all round to the same one.
        let mut ends = [self.stored(&low.property), self.stored(&high.property)];
        ends.sort_by(Value::index_cmp);
        ends.into()
    }

    fn value(&mut self, parameter: &Parameter) -> Value {
        if let Some(value) = self.rng.choice(self.stated(parameter)) {
            return value;
        }
        if parameter.role == Role::Limit {
            return Value::Int(USUAL_LIMIT);
        }
        if parameter.role == Role::Metres {
            return Value::Int(USUAL_METRES);
        }

        let stored = self.stored(&parameter.property);
        let text = stored.as_text().unwrap_or("text");
        match (parameter.role, &stored) {
            (Role::Low | Role::High, _) => rounded(stored),
            (Role::Ancestor, Value::Key(key)) => root_of(key),
            (Role::KeyPart, Value::Key(key)) => root_id_of(key),
            (Role::Part, _) => Value::Text(self.part_of(text)),
            (Role::Pattern, _) => Value::Text(format!("%{}%", Pattern::quote(&self.part_of(text)))),
            (Role::Start, _) => Value::Text(text.chars().take(self.typed_length(text)).collect()),
            (Role::End, _) => {
                let skipped = text.chars().count().saturating_sub(self.typed_length(text));
                Value::Text(text.chars().skip(skipped).collect())
            }
            (Role::Words, _) => {
                Value::Text(self.rng.choice(pattern::words(text)).unwrap_or_default())
            }
            _ => stored,
        }
    }

    /// A value that some entity has, or null if none can be found.
    fn stored(&mut self, property: &str) -> Value {
        for _ in 0..TRIES {
            let Some(entity) = self.rng.choice(self.entities) else { break };
            if let Some(value) = self.rng.choice(searchable_values(entity, property)) {
                return value;
            }
        }
        Value::Null
    }

    /// How many characters someone might type. Wide scripts say as much in fewer of them.
    fn typed_length(&mut self, text: &str) -> usize {
        if is_wide(text) { self.rng.usize(2..=4) } else { self.rng.usize(3..=6) }
    }

    /// A few characters from the start of one of the text's words.
    fn part_of(&mut self, text: &str) -> String {
        let length = self.typed_length(text);
        let start = self.rng.choice(places_to_start(text)).unwrap_or(text);
        start.chars().take_while(|letter| !letter.is_whitespace()).take(length).collect()
    }
}

/// A stated value as the property would hold it, so that `3` is `3.0` among doubles.
fn in_type(value: &Value, property_type: Option<Type>) -> Value {
    match (value, property_type) {
        (Value::Int(integer), Some(Type::Double)) => Value::Double(*integer as f64),
        (Value::Text(text), Some(Type::Timestamp)) => {
            parse_as(text, Type::Timestamp).unwrap_or(value.clone())
        }
        _ => value.clone(),
    }
}

fn searchable_values(entity: &Entity, property: &str) -> Vec<Value> {
    let mut values = entity.indexed_values(property);
    // Texts and points are searched even if they are unindexed, through a recipe.
    entity.properties.visit_path(property, &mut |value, is_indexed| {
        if !is_indexed && let Some(text) = value.as_text() {
            values.push(Value::text(text));
        } else if !is_indexed && value.type_of() == Type::Point {
            values.push(value.clone());
        }
    });
    values.retain(|value| *value != Value::Null && value.as_text() != Some(""));
    values
}

/// The place so many degrees to the north and to the east, or the edge of the map if that is nearer.
fn moved(from: Location, degrees: f64) -> Location {
    Location {
        latitude: (from.latitude + degrees).clamp(-90.0, 90.0),
        longitude: (from.longitude + degrees).clamp(-180.0, 180.0),
    }
}

/// The parts of a text that someone might begin to type.
fn places_to_start(text: &str) -> Vec<&str> {
    let words = pattern::segments(text);
    if is_wide(text) {
        // Such words are short and have no spaces between them, so a search runs on into the next.
        let starts =
            words.into_iter().filter(|word| is_wide(word)).flat_map(|word| text.find(word));
        return starts.map(|start| &text[start..]).collect();
    }
    // Words of one or two letters are seldom searched for, so they are a last resort.
    let long: Vec<_> = words.iter().copied().filter(|word| word.chars().count() >= 3).collect();
    if long.is_empty() { words } else { long }
}

/// Whether any character takes two terminal columns, as in Chinese or Japanese.
fn is_wide(text: &str) -> bool {
    text::width(text) > text.chars().count()
}

fn root_of(key: &Key) -> Value {
    key.ancestors().min().map_or(Value::Null, Value::Key)
}

fn root_id_of(key: &Key) -> Value {
    match key.path.first().map(|root| &root.id) {
        Some(Id::Name(name)) => Value::text(name),
        Some(Id::Int(id)) => Value::Int(*id),
        Some(Id::Incomplete) | None => Value::Int(1),
    }
}

/// People ask for round numbers and whole days.
fn rounded(value: Value) -> Value {
    match value {
        Value::Int(integer) if integer.unsigned_abs() >= 10_000 => {
            Value::Int(to_two_digits(integer as f64) as i64)
        }
        Value::Double(double) => Value::Double(to_two_digits(double)),
        Value::Timestamp(micros) => Value::Timestamp(micros - micros.rem_euclid(MICROS_IN_A_DAY)),
        other => other,
    }
}

/// Rounds to two significant digits, so that 12,345 becomes 12,000.
fn to_two_digits(number: f64) -> f64 {
    format!("{number:.1e}").parse().unwrap_or(number)
}
