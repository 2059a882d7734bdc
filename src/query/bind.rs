//! Filling in what the text leaves open: bindings and the clock.
//!
//! It also goes the other way, from a query with values to its shape.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::calendar::Calendar;
use super::pattern::Pattern;
use super::{Filter, Keyword, Op, Operand, Paging, Query, Span, SyntaxError, Test, area, literal};
use crate::model::{Id, KEY, Key, Partition, Value, time};

/// Values by name or position, without the `@` or `:`.
pub type Bindings = BTreeMap<String, Operand>;

/// The name that [`Query::without_values`] gives the offset.
const OFFSET_BINDING: &str = "offset";

/// 2018-02-01T00:00:00Z, whose periods are the examples in messages.
const EXAMPLE_MOMENT: i64 = 1_517_443_200_000_000;

impl Operand {
    fn bind(&mut self, bindings: &Bindings) -> Result<(), String> {
        if let Self::Binding(name) = self
            && let Some(bound) = bindings.get(name)
        {
            *self = bound.clone();
        }
        if let Self::List(inner) | Self::Call(_, inner) = self {
            for operand in inner {
                operand.bind(bindings)?;
            }
        }
        // A constructor becomes its value as soon as its last argument is bound.
        if let Self::Call(name, arguments) = self {
            *self = Self::call(name, std::mem::take(arguments))?;
        }
        Ok(())
    }

    /// A constructor's value, or the call itself while an argument is still open.
    pub(super) fn call(name: &str, arguments: Vec<Self>) -> Result<Self, String> {
        if arguments.iter().any(|argument| matches!(argument, Self::Binding(_))) {
            return Ok(Self::Call(name.to_owned(), arguments));
        }
        // No constructor takes a null, so an argument that is not a plain value is refused as one.
        let values: Vec<_> =
            arguments.iter().map(|it| it.value().cloned().unwrap_or(Value::Null)).collect();
        literal::construct(name, &values).map(Self::Value)
    }

    /// The names of the bindings in it.
    pub fn unbound(&self) -> Vec<&str> {
        match self {
            Self::Binding(name) => vec![name],
            Self::List(inner) | Self::Call(_, inner) => {
                inner.iter().flat_map(Self::unbound).collect()
            }
            Self::Value(_) | Self::Now(_) => Vec::new(),
        }
    }

    /// Changes a list's members, or else the operand itself.
    pub fn for_each_member(&mut self, change: &dyn Fn(&mut Self)) {
        match self {
            Self::List(members) => members.iter_mut().for_each(change),
            _ => change(self),
        }
    }
}

impl Filter {
    pub fn has_bindings(&self) -> bool {
        let mut operands = self.tests().flat_map(|test| test.op.operands());
        operands.any(|operand| !operand.unbound().is_empty())
    }

    /// Whether it means the same on every run, and so may become a flag.
    pub fn is_fixed(&self) -> bool {
        !self.has_bindings() && !self.moves_with_clock()
    }

    /// A copy of the filter with every `NOW()` replaced by a time. `now` is in microseconds.
    pub fn at(&self, now: i64) -> Self {
        let mut filter = self.clone();
        for test in filter.tests_mut() {
            for operand in test.op.operands_mut() {
                operand.for_each_member(&|member| fix_clock(member, now));
            }
        }
        filter
    }
}

fn fix_clock(operand: &mut Operand, now: i64) {
    if let Operand::Now(offset) = operand {
        let moment = now.saturating_add(*offset).clamp(*time::RANGE.start(), *time::RANGE.end());
        *operand = Operand::Value(Value::Timestamp(moment));
    }
}

impl Query {
    /// Substitutes the bindings that are given, and leaves the others open.
    pub fn bind(&mut self, bindings: &Bindings) -> Result<(), SyntaxError> {
        for test in self.filter.tests_mut() {
            test.op.bind(bindings).map_err(|message| SyntaxError { span: test.span, message })?;
        }
        for (keyword, name) in std::mem::take(&mut self.paging.unbound) {
            let term = bindings.get(&name).cloned().unwrap_or(Operand::Binding(name));
            let span = self.paging.span(keyword);
            self.paging.add(keyword, term).map_err(|message| SyntaxError { span, message })?;
        }
        Ok(())
    }

    /// The bindings that still have no value, each with the place that first uses it.
    pub fn unbound(&self) -> Vec<(&str, Span)> {
        let mut uses = Vec::new();
        for test in self.filter.tests() {
            for name in test.op.operands().flat_map(Operand::unbound) {
                uses.push((name, test.span));
            }
        }
        for (keyword, name) in &self.paging.unbound {
            uses.push((name, self.paging.span(*keyword)));
        }

        let mut seen = HashSet::default();
        uses.retain(|(name, _)| seen.insert(*name));
        uses
    }

    /// The query's shape. It has a binding in place of each value and of the offset, and no cursor
    /// or partition.
    pub fn without_values(&self) -> Self {
        let mut shape = Self {
            partition: Partition::default(),
            paging: Paging::limited(self.paging.limit),
            ..self.clone()
        };

        let mut taken_names = vec![OFFSET_BINDING.to_owned()];
        for test in shape.filter.tests_mut() {
            let stem = binding_stem(test);
            for operand in test.op.operands_mut() {
                let name = free_name(&stem, &taken_names);
                taken_names.push(name.clone());
                *operand = Operand::Binding(name);
            }
        }

        if self.paging.offset.is_some_and(|offset| offset > 0) {
            shape.paging.unbound.push((Keyword::Offset, OFFSET_BINDING.to_owned()));
        }
        shape
    }

    /// Gives each open operand a value of its own. Which indexes a query needs depends on its
    /// shape alone, so this lets it be planned with no values at all.
    pub fn with_placeholders(&self) -> Self {
        let mut query = self.clone();
        for test in query.filter.tests_mut() {
            test.op.spell_out_open_operand();
            let key_partition = if test.property == KEY { Some(&self.partition) } else { None };
            for operand in test.op.operands_mut() {
                operand.for_each_member(&|member| fill_with_placeholder(member, key_partition));
            }
        }
        query
    }
}

/// What a binding for this test's operand is called, before any number is added.
fn binding_stem(test: &Test) -> String {
    if matches!(test.op, Op::HasAncestor(_)) {
        "ancestor".to_owned()
    } else if test.property == KEY {
        "key".to_owned()
    } else if test.property.starts_with(|c: char| c.is_ascii_alphabetic()) {
        test.property.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
    } else {
        "value".to_owned()
    }
}

/// The first of `stem`, `stem2`, `stem3` and so on that is not taken.
fn free_name(stem: &str, taken: &[String]) -> String {
    let mut name = stem.to_owned();
    let mut number = 1;
    while taken.contains(&name) {
        number += 1;
        name = format!("{stem}{number}");
    }
    name
}

/// The placeholder is the operand's own GQL, so different bindings get different values. It is a
/// key in `key_partition` if there is one, and else a string.
fn fill_with_placeholder(operand: &mut Operand, key_partition: Option<&Partition>) {
    if !matches!(operand, Operand::Binding(_) | Operand::Call(..)) {
        return;
    }
    let text = operand.to_string();
    let value = match key_partition {
        Some(partition) => {
            Value::Key(Key { partition: partition.clone(), ..Key::root("Kind", Id::Name(text)) })
        }
        None => Value::Text(text),
    };
    *operand = Operand::Value(value);
}

fn fill_if_open(operand: &mut Operand, placeholder: Value) {
    if operand.value().is_none() {
        *operand = Operand::Value(placeholder);
    }
}

impl Op {
    fn bind(&mut self, bindings: &Bindings) -> Result<(), String> {
        self.bind_pattern_literally(bindings);
        for operand in self.operands_mut() {
            operand.bind(bindings)?;
        }
        self.settle()
    }

    /// The text that CONCAT puts in a pattern is the user's, so it holds no wildcards.
    fn bind_pattern_literally(&mut self, bindings: &Bindings) {
        let Self::Like { pattern: Operand::Call(_, parts), escape, .. } = self else { return };
        let escape = escape.unwrap_or('\\');
        for part in parts {
            if let Operand::Binding(name) = part
                && let Some(value) = bindings.get(name).and_then(Operand::value)
                && let Some(text) = literal::concatenable(value)
            {
                *part = Operand::Value(Value::Text(Pattern::quote_by(escape, &text)));
            }
        }
    }

    /// Gives an open list two members, an open pattern its wildcards, and an open area its points.
    /// One placeholder for the whole operand would hide those from the planner.
    fn spell_out_open_operand(&mut self) {
        match self {
            Self::In(list) | Self::NotIn(list) => {
                if let Operand::Binding(name) = list {
                    let members = [0, 1].map(|index| Operand::Binding(format!("{name}[{index}]")));
                    *list = Operand::List(members.into());
                }
            }
            Self::Like { pattern: call @ Operand::Call(..), .. } => {
                let mut texts = Bindings::new();
                for name in call.unbound() {
                    texts.insert(name.to_owned(), Operand::Value(Value::text("text")));
                }
                // A call that makes no text stays a call, and gets one placeholder as a whole.
                let _ = call.bind(&texts);
            }
            // Text would make no area, and so no recipe would serve it.
            Self::Near { metres, centre } => {
                fill_if_open(metres, Value::Int(0));
                fill_if_open(centre, Value::Point(0.0, 0.0));
            }
            Self::InBox { south_west, north_east } => {
                let given = south_west.value().or(north_east.value()).cloned();
                let corner = given.unwrap_or(Value::Point(0.0, 0.0));
                fill_if_open(south_west, corner.clone());
                fill_if_open(north_east, corner);
            }
            _ => {}
        }
    }

    /// Checks the operands that are known, and turns a calendar label into its first moment.
    pub fn settle(&mut self) -> Result<(), String> {
        match self {
            Self::Like { pattern: text, .. } | Self::Match(text) => match text {
                Operand::Value(Value::Text(_)) | Operand::Binding(_) | Operand::Call(..) => Ok(()),
                _ => Err("expected a string to search for".to_owned()),
            },
            Self::In(list) | Self::NotIn(list) => match list {
                Operand::List(_) | Operand::Binding(_) => Ok(()),
                _ => Err("expected a list such as ARRAY(1, 2)".to_owned()),
            },
            Self::InPeriod(calendar, moment) => settle_period(calendar, moment),
            Self::Near { .. } | Self::InBox { .. } => area::check_operands(self),
            _ => Ok(()),
        }
    }
}

/// Replaces a known time, label or year by the start of its period. An open operand is left alone.
fn settle_period(calendar: &Calendar, moment: &mut Operand) -> Result<(), String> {
    let start = match &*moment {
        Operand::Binding(_) | Operand::Now(_) | Operand::Call(..) => return Ok(()),
        Operand::Value(Value::Timestamp(micros)) => calendar.period(*micros).map(|it| it.start),
        Operand::Value(Value::Text(label)) => calendar.start_of(label),
        Operand::Value(Value::Int(year)) => calendar.start_of(&year.to_string()),
        _ => None,
    };
    let Some(start) = start else {
        let keyword = calendar.unit.keyword();
        let example = calendar.label(EXAMPLE_MOMENT).unwrap_or_default();
        return Err(format!("{keyword} takes a period such as '{example}', or NOW()"));
    };
    *moment = Operand::Value(Value::Timestamp(start));
    Ok(())
}
