//! The operators that the builder offers, and typed text as their operands.

use std::sync::Arc;

use crate::formats::{cell_text, parse_as};
use crate::model::text::joined;
use crate::model::{Type, Value};
use crate::query::calendar::{Calendar, Unit, Zone};
use crate::query::pattern::Pattern;
use crate::query::{Cmp, Defaults, Filter, Literal, Op, Operand, Test, parse_value_in};
use crate::workspace::Workspace;

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Compare(Cmp),
    Between,
    In,
    NotIn,
    IsNull,
    IsMissing,
    /// Text, put between these wildcards.
    Contains {
        before: &'static str,
        after: &'static str,
        fold: bool,
    },
    Like,
    HasWords,
    Within(Unit),
}

use Operator::{Between, Compare, Contains, HasWords, In, IsMissing, IsNull, Like, NotIn, Within};

const EQUALITIES: [(&str, Operator); 2] = [("=", Compare(Cmp::Eq)), ("!=", Compare(Cmp::Ne))];
const COMPARISONS: [(&str, Operator); 9] = [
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
const SEARCHES: [(&str, Operator); 6] = [
    ("contains", Contains { before: "%", after: "%", fold: false }),
    ("contains, in any case", Contains { before: "%", after: "%", fold: true }),
    ("starts with", Contains { before: "", after: "%", fold: false }),
    ("ends with", Contains { before: "%", after: "", fold: false }),
    ("has the words", HasWords),
    ("like", Like),
];
const PERIODS: [(&str, Operator); 4] = [
    ("in the year", Within(Unit::Year)),
    ("in the month", Within(Unit::Month)),
    ("in the week", Within(Unit::Week)),
    ("on the day", Within(Unit::Day)),
];

/// How typed text is read for one property.
#[derive(Clone)]
pub struct ValueReader {
    pub of_type: Option<Type>,
    pub defaults: Defaults,
    pub workspace: Arc<Workspace>,
}

impl ValueReader {
    /// As the property's type. Quoted text, a call and `@name` are read as GQL.
    pub fn read(&self, text: &str) -> Result<Operand, String> {
        let (text, of_type) = (text.trim(), self.of_type.filter(|of| *of != Type::Null));
        let is_gql = text.starts_with(['\'', '@'])
            || text == "NULL"
            || text.contains('(')
            || of_type.is_none();
        if is_gql && let Ok(operand) = parse_value_in(text, &self.defaults.partition) {
            return Ok(operand);
        }
        let of_type = of_type.unwrap_or(Type::String);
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
}

impl Operator {
    /// Each with its name in the list.
    pub fn for_type(of_type: Option<Type>) -> Vec<(&'static str, Self)> {
        let special: &[_] = match of_type {
            Some(Type::Timestamp) => &PERIODS,
            Some(Type::String) | None => &SEARCHES,
            _ => &[],
        };
        [&EQUALITIES, special, &COMPARISONS].concat()
    }

    /// The one that would make this test, and the text that it would be given.
    pub fn of(test: &Test, reader: &ValueReader) -> Option<(Self, String)> {
        let typed = |operand: &Operand| {
            let plain = operand.value().map(|it| cell_text(it).replace("T00:00:00Z", ""));
            let reads_back =
                |text: &String| !text.contains(',') && reader.read(text).as_ref() == Ok(operand);
            plain.filter(reads_back).unwrap_or_else(|| {
                operand.value().map_or(operand.to_string(), |it| Literal(it).to_string())
            })
        };
        let listed = joined(test.op.operands().flat_map(Operand::members).map(typed), ", ");
        let mut texts = vec![listed];
        texts.extend(Pattern::of(&test.op).iter().flat_map(Pattern::texts).map(str::to_owned));
        texts.extend(test.op.operands().filter_map(|it| it.value()?.as_text()).map(str::to_owned));
        let makes_it = |(operator, text): &(Self, String)| {
            let made =
                operator.operands(text, reader).and_then(|it| operator.filter(&test.property, it));
            made.is_ok_and(|made| made.as_test() == Some(test))
        };
        let operators = Self::for_type(reader.of_type).into_iter().map(|(_, operator)| operator);
        operators
            .flat_map(|operator| texts.iter().map(move |text| (operator, text.clone())))
            .find(makes_it)
    }

    /// With the rest of its sign, where `>` was chosen and the value was typed as `=5`.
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
            Within(Unit::Year) => "For example: 2018",
            Within(Unit::Month) => "For example: 2018-02",
            Within(Unit::Day) => "For example: 2018-02-01",
            Within(_) => "For example: 2018-W05",
            Compare(_) | IsNull | IsMissing => "Type a value, or choose a stored one.",
        }
    }

    pub fn filter(self, property: &str, operands: Vec<Operand>) -> Result<Filter, String> {
        let nth = |at: usize| operands.get(at).cloned().ok_or("a value is missing");
        let mut op = match self {
            Compare(cmp) => Op::Compare(cmp, nth(0)?),
            Between => {
                let side =
                    |cmp, at| nth(at).map(|value| Filter::test(property, Op::Compare(cmp, value)));
                return Ok(Filter::all([side(Cmp::Ge, 0)?, side(Cmp::Le, 1)?]));
            }
            In => Op::In(Operand::List(operands)),
            NotIn => Op::NotIn(Operand::List(operands)),
            IsNull => Op::Compare(Cmp::Eq, Operand::Value(Value::Null)),
            IsMissing => Op::Missing,
            Contains { fold, .. } => Op::Like { pattern: nth(0)?, escape: None, fold },
            Like => Op::Like { pattern: nth(0)?, escape: None, fold: false },
            HasWords => Op::Match(nth(0)?),
            Within(unit) => Op::Within(Calendar { unit, zone: Zone::default() }, nth(0)?),
        };
        op.settle()?;
        Ok(Filter::test(property, op))
    }

    pub fn operands(self, text: &str, reader: &ValueReader) -> Result<Vec<Operand>, String> {
        let as_text = |text: &str| Ok(vec![Operand::Value(Value::text(text))]);
        match self {
            IsNull | IsMissing => Ok(Vec::new()),
            Compare(_) => Ok(vec![reader.read(text)?]),
            In | NotIn => text.split(',').map(|part| reader.read(part)).collect(),
            Between => {
                let (low, high) = text
                    .split_once(" and ")
                    .or(text.split_once(','))
                    .ok_or("type two values, as LOW, HIGH")?;
                Ok(vec![reader.read(low)?, reader.read(high)?])
            }
            Contains { before, after, .. } => {
                as_text(&format!("{before}{}{after}", Pattern::quote(text)))
            }
            Within(_) if text.trim().starts_with("NOW(") => Ok(vec![reader.read(text)?]),
            Like | HasWords | Within(_) => as_text(text.trim()),
        }
    }
}
