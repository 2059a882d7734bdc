//! The operators that the builder offers, and typed text as their operands.
//!
//! These are the user's choices, such as "starts with", and several may make the same GQL operator.

use std::sync::Arc;

use crate::formats::{cell_text, parse_as};
use crate::model::text::joined;
use crate::model::{Type, Value};
use crate::query::calendar::{Calendar, Unit, Zone};
use crate::query::pattern::Pattern;
use crate::query::{Cmp, Defaults, Filter, Op, Operand, Test, parse_value, parse_value_in};
use crate::workspace::Workspace;

#[derive(Clone, Copy, PartialEq)]
pub enum OperatorChoice {
    Compare(Cmp),
    Between,
    In,
    NotIn,
    IsNull,
    IsMissing,
    /// A LIKE whose pattern is the typed text between these wildcards.
    Contains {
        before: &'static str,
        after: &'static str,
        fold: bool,
    },
    Like,
    HasWords,
    InPeriod(Unit),
    Near,
    InBox,
}

/// An operator, after its name in the list.
pub type NamedOperator = (&'static str, OperatorChoice);

use OperatorChoice::{
    Between, Compare, Contains, HasWords, In, InBox, InPeriod, IsMissing, IsNull, Like, Near, NotIn,
};

const EQUALITIES: [NamedOperator; 2] = [("=", Compare(Cmp::Eq)), ("!=", Compare(Cmp::Ne))];
const COMPARISONS: [NamedOperator; 9] = [
    ("<", Compare(Cmp::Lt)),
    ("<=", Compare(Cmp::Le)),
    (">", Compare(Cmp::Gt)),
    (">=", Compare(Cmp::Ge)),
    ("between", Between),
    ("in", In),
    ("not in", NotIn),
    ("is null", IsNull),
    ("is missing", IsMissing),
];
const SEARCHES: [NamedOperator; 6] = [
    ("contains", Contains { before: "%", after: "%", fold: false }),
    ("contains, in any case", Contains { before: "%", after: "%", fold: true }),
    ("starts with", Contains { before: "", after: "%", fold: false }),
    ("ends with", Contains { before: "%", after: "", fold: false }),
    ("has the words", HasWords),
    ("like", Like),
];
const PERIODS: [NamedOperator; 4] = [
    ("in the year", InPeriod(Unit::Year)),
    ("in the month", InPeriod(Unit::Month)),
    ("in the week", InPeriod(Unit::Week)),
    ("on the day", InPeriod(Unit::Day)),
];
const AREAS: [NamedOperator; 2] = [("within a distance of", Near), ("within a box", InBox)];

/// How typed text is read for one property.
#[derive(Clone)]
pub struct ValueReader {
    pub of_type: Option<Type>,
    pub defaults: Defaults,
    pub workspace: Arc<Workspace>,
}

impl ValueReader {
    /// Reads text as the property's type. Quoted text, a call and `@name` are read as GQL, and so is
    /// any text for a property of no known type.
    pub fn read(&self, text: &str) -> Result<Operand, String> {
        let text = text.trim();
        let known_type = self.of_type.filter(|of_type| *of_type != Type::Null);
        let looks_like_gql = text.starts_with(['\'', '@']) || text == "NULL" || text.contains('(');
        if (looks_like_gql || known_type.is_none())
            && let Ok(operand) = parse_value_in(text, &self.defaults.partition)
        {
            return Ok(operand);
        }

        let of_type = known_type.unwrap_or(Type::String);
        if of_type == Type::Key {
            let key =
                self.workspace.read_key(text, &self.defaults).map_err(|error| error.message)?;
            return Ok(Operand::Value(Value::Key(key)));
        }
        match parse_as(text, of_type) {
            Some(value) => Ok(Operand::Value(value)),
            None if of_type == Type::Timestamp => {
                Err("expected a time such as 2018, 2018-02-01 or NOW() - INTERVAL 7 DAY".to_owned())
            }
            None => Err(format!("this property holds {of_type}s")),
        }
    }

    /// What to type for an operand in a list: its plain text if that reads back, and else its GQL.
    fn text_for(&self, operand: &Operand) -> String {
        if let Some(value) = operand.value() {
            let plain = cell_text(value).replace("T00:00:00Z", "");
            if !plain.contains(',') && self.read(&plain).as_ref() == Ok(operand) {
                return plain;
            }
        }
        operand.to_string()
    }
}

impl OperatorChoice {
    /// The operators to offer for a property of this type.
    pub fn for_type(of_type: Option<Type>) -> Vec<NamedOperator> {
        let special: &[_] = match of_type {
            Some(Type::Timestamp) => &PERIODS,
            Some(Type::Point) => &AREAS,
            Some(Type::String) | None => &SEARCHES,
            _ => &[],
        };
        [&EQUALITIES, special, &COMPARISONS].concat()
    }

    /// The operator and the typed text that would make this test, found by trying each operator
    /// with each way to write the test's operands.
    pub fn of(test: &Test, reader: &ValueReader) -> Option<(Self, String)> {
        let members = test.op.operands().flat_map(Operand::members);
        let mut texts = vec![joined(members.map(|member| reader.text_for(member)), ", ")];
        if test.op.is_within() {
            let parts = test.op.operands().map(|operand| operand.to_string());
            texts.push(joined(parts.map(|part| without_constructor(&part).to_owned()), ", "));
        }
        if let Some(pattern) = Pattern::of(&test.op) {
            texts.extend(pattern.texts().map(str::to_owned));
        }
        let strings = test.op.operands().filter_map(|operand| operand.value()?.as_text());
        texts.extend(strings.map(str::to_owned));

        for (_, operator) in Self::for_type(reader.of_type) {
            for text in &texts {
                let made = operator.filter_from_text(&test.property, text, reader);
                if made.is_ok_and(|made| made.as_test() == Some(test)) {
                    return Some((operator, text.clone()));
                }
            }
        }
        None
    }

    /// If `>` was chosen and the value was typed as `=5`, the user meant `>=` and `5`.
    pub fn completed_by(self, text: &str) -> (Self, &str) {
        match (self, text.strip_prefix('=')) {
            (Compare(Cmp::Gt), Some(rest)) => (Compare(Cmp::Ge), rest),
            (Compare(Cmp::Lt), Some(rest)) => (Compare(Cmp::Le), rest),
            (Compare(Cmp::Ne), Some(rest)) => (self, rest),
            _ => (self, text),
        }
    }

    pub fn help(self) -> &'static str {
        match self {
            In | NotIn => "Mark values with Tab, or type them with commas between.",
            Between => "Type two values, as LOW, HIGH.",
            Contains { .. } => "Type the text to look for.",
            HasWords => "For example: apple pie",
            Like => "For example: a_c%",
            InPeriod(Unit::Year) => "For example: 2018",
            InPeriod(Unit::Month) => "For example: 2018-02",
            InPeriod(Unit::Day) => "For example: 2018-02-01",
            InPeriod(_) => "For example: 2018-W05",
            Near => "Type METRES, LATITUDE, LONGITUDE. For example: 5000, 35.68, 139.76",
            InBox => "Type SOUTH, WEST, NORTH, EAST. For example: 35, 139, 36, 140",
            Compare(_) | IsNull | IsMissing => "Type a value, or choose a stored one.",
        }
    }

    pub fn filter(self, property: &str, operands: Vec<Operand>) -> Result<Filter, String> {
        let mut op = match self {
            Compare(cmp) => Op::Compare(cmp, nth(&operands, 0)?),
            // Datastore has no BETWEEN, but it runs the two comparisons as they are.
            Between => {
                let low = Filter::test(property, Op::Compare(Cmp::Ge, nth(&operands, 0)?));
                let high = Filter::test(property, Op::Compare(Cmp::Le, nth(&operands, 1)?));
                return Ok(Filter::all([low, high]));
            }
            In => Op::In(Operand::List(operands)),
            NotIn => Op::NotIn(Operand::List(operands)),
            IsNull => Op::Compare(Cmp::Eq, Operand::Value(Value::Null)),
            IsMissing => Op::Missing,
            Contains { fold, .. } => Op::Like { pattern: nth(&operands, 0)?, escape: None, fold },
            Like => Op::Like { pattern: nth(&operands, 0)?, escape: None, fold: false },
            HasWords => Op::Match(nth(&operands, 0)?),
            Near => Op::Near { metres: nth(&operands, 0)?, centre: nth(&operands, 1)? },
            InBox => Op::InBox { south_west: nth(&operands, 0)?, north_east: nth(&operands, 1)? },
            InPeriod(unit) => {
                Op::InPeriod(Calendar { unit, zone: Zone::default() }, nth(&operands, 0)?)
            }
        };
        op.settle()?;
        Ok(Filter::test(property, op))
    }

    pub fn filter_from_text(
        self,
        property: &str,
        text: &str,
        reader: &ValueReader,
    ) -> Result<Filter, String> {
        self.filter(property, self.operands(text, reader)?)
    }

    fn operands(self, text: &str, reader: &ValueReader) -> Result<Vec<Operand>, String> {
        match self {
            IsNull | IsMissing => Ok(Vec::new()),
            Compare(_) => Ok(vec![reader.read(text)?]),
            In | NotIn => text.split(',').map(|part| reader.read(part)).collect(),
            Between => {
                let ends = text.split_once(" and ").or(text.split_once(','));
                let (low, high) = ends.ok_or("type two values, as LOW, HIGH")?;
                Ok(vec![reader.read(low)?, reader.read(high)?])
            }
            Near | InBox => self.area_operands(text),
            Contains { before, after, .. } => {
                let pattern = format!("{before}{}{after}", Pattern::quote(text));
                Ok(vec![Operand::Value(Value::Text(pattern))])
            }
            InPeriod(_) if text.trim().starts_with("NOW(") => Ok(vec![reader.read(text)?]),
            Like | HasWords | InPeriod(_) => Ok(vec![Operand::Value(Value::text(text.trim()))]),
        }
    }

    /// Reads an area's numbers. One binding may stand for a whole point.
    fn area_operands(self, text: &str) -> Result<Vec<Operand>, String> {
        let parts: Vec<_> = text.split(',').map(str::trim).collect();
        let both = match (self, &parts[..]) {
            (_, [first, second]) => format!("{first}, {second}"),
            (Near, [metres, latitude, longitude]) => {
                format!("{metres}, GEOPT({latitude}, {longitude})")
            }
            (InBox, [south, west, north, east]) => {
                format!("GEOPT({south}, {west}), GEOPT({north}, {east})")
            }
            (Near, _) => return Err("type three numbers, with commas between".to_owned()),
            _ => return Err("type four numbers, with commas between".to_owned()),
        };
        let list = parse_value(&format!("ARRAY({both})")).map_err(|error| error.message)?;
        Ok(list.members().to_vec())
    }
}

/// `GEOPT(1, 2)` gives `1, 2`, and any other GQL is left as it is.
fn without_constructor(gql: &str) -> &str {
    gql.strip_prefix("GEOPT(").and_then(|rest| rest.strip_suffix(')')).unwrap_or(gql)
}

fn nth(operands: &[Operand], position: usize) -> Result<Operand, String> {
    operands.get(position).cloned().ok_or_else(|| "a value is missing".to_owned())
}
