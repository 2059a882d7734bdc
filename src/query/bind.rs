//! Filling in what the text leaves open: bindings and the clock.

use std::collections::BTreeMap;

use super::pattern::Pattern;
use super::{Filter, Keyword, Op, Operand, Paging, Query, Span, SyntaxError, literal};
use crate::model::{Id, KEY, Key, Partition, Value, time, unique};

/// Values by name or position, without the `@` or `:`.
pub type Bindings = BTreeMap<String, Operand>;

impl Operand {
    fn bind(&mut self, bindings: &Bindings) -> Result<(), String> {
        if let Self::Binding(name) = self
            && let Some(bound) = bindings.get(name)
        {
            *self = bound.clone();
        }
        if let Self::List(inner) | Self::Call(_, inner) = self {
            inner.iter_mut().try_for_each(|member| member.bind(bindings))?;
        }
        if let Self::Call(name, arguments) = self {
            *self = Self::call(name, std::mem::take(arguments))?;
        }
        Ok(())
    }

    /// A constructor's value, or the call itself while an argument is still open.
    pub(super) fn call(name: &str, arguments: Vec<Self>) -> Result<Self, String> {
        let open = |argument: &Self| matches!(argument, Self::Binding(_));
        if arguments.iter().any(open) {
            return Ok(Self::Call(name.to_owned(), arguments));
        }
        let known = |argument: &Self| argument.value().cloned().unwrap_or(Value::Null);
        literal::construct(name, &arguments.iter().map(known).collect::<Vec<_>>()).map(Self::Value)
    }

    pub fn unbound(&self) -> Vec<&str> {
        match self {
            Self::Binding(name) => vec![name],
            Self::List(inner) | Self::Call(_, inner) => {
                inner.iter().flat_map(Self::unbound).collect()
            }
            Self::Value(_) | Self::Now(_) => Vec::new(),
        }
    }

    pub fn for_each_member(&mut self, change: &dyn Fn(&mut Self)) {
        match self {
            Self::List(members) => members.iter_mut().for_each(change),
            _ => change(self),
        }
    }
}

impl Filter {
    pub fn has_bindings(&self) -> bool {
        self.tests().flat_map(|test| test.op.operands()).any(|it| !it.unbound().is_empty())
    }

    /// With every `NOW()` replaced by a time.
    pub fn at(&self, now: i64) -> Self {
        let mut filter = self.clone();
        for operand in filter.tests_mut().into_iter().flat_map(|test| test.op.operands_mut()) {
            operand.for_each_member(&|member| {
                if let Operand::Now(offset) = member {
                    let moment =
                        now.saturating_add(*offset).clamp(*time::RANGE.start(), *time::RANGE.end());
                    *member = Operand::Value(Value::Timestamp(moment));
                }
            });
        }
        filter
    }
}

impl Query {
    /// Substitutes the bindings that are given.
    pub fn bind(&mut self, bindings: &Bindings) -> Result<(), SyntaxError> {
        for test in self.filter.tests_mut() {
            let fault = |message| SyntaxError { span: test.span, message };
            test.op.bind_literally(bindings);
            for operand in test.op.operands_mut() {
                operand.bind(bindings).map_err(fault)?;
            }
            test.op.settle().map_err(fault)?;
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
            uses.extend(
                test.op.operands().flat_map(Operand::unbound).map(|name| (name, test.span)),
            );
        }
        for (keyword, name) in &self.paging.unbound {
            uses.push((name, self.paging.span(*keyword)));
        }
        let first_use: foldhash::HashMap<_, _> = uses.iter().rev().copied().collect();
        unique(uses.iter().map(|(name, _)| *name)).into_iter().map(|n| (n, first_use[n])).collect()
    }

    /// With a binding in place of each value and of the offset, and with no cursor or partition.
    pub fn without_values(&self) -> Self {
        let mut shape = Self {
            partition: Partition::default(),
            paging: Paging::limited(self.paging.limit),
            ..self.clone()
        };
        let mut names = vec!["offset".to_owned()];
        for test in shape.filter.tests_mut() {
            let stem: String = match (&test.op, &*test.property) {
                (Op::HasAncestor(_), _) => "ancestor".into(),
                (_, KEY) => "key".into(),
                (_, name) if name.starts_with(|c: char| c.is_ascii_alphabetic()) => {
                    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
                }
                _ => "value".into(),
            };
            for operand in test.op.operands_mut() {
                let numbered = (2..).map(|number| format!("{stem}{number}"));
                let name =
                    [stem.clone()].into_iter().chain(numbered).find(|name| !names.contains(name));
                names.extend(name.clone());
                *operand = Operand::Binding(name.unwrap_or_default());
            }
        }
        if self.paging.offset.is_some_and(|offset| offset > 0) {
            shape.paging.unbound.push((Keyword::Offset, "offset".to_owned()));
        }
        shape
    }

    /// Gives each open operand a value of its own. Which indexes a query needs depends on its
    /// shape alone, so this lets it be planned with no values at all.
    pub fn with_placeholders(&self) -> Self {
        let mut query = self.clone();
        for test in query.filter.tests_mut() {
            if let Op::In(list) | Op::NotIn(list) = &mut test.op
                && let Operand::Binding(name) = list
            {
                let members = [0, 1].map(|n| Operand::Binding(format!("{name}[{n}]")));
                *list = Operand::List(members.into());
            }
            if let Op::Like { pattern, .. } = &mut test.op
                && let Operand::Call(..) = pattern
            {
                let texts = pattern
                    .unbound()
                    .into_iter()
                    .map(|name| (name.to_owned(), Operand::Value(Value::text("text"))));
                // A call that makes no text is replaced whole, below.
                let _ = pattern.bind(&texts.collect());
            }
            let is_key = test.property == KEY;
            for operand in test.op.operands_mut() {
                operand.for_each_member(&|member| {
                    if matches!(member, Operand::Binding(_) | Operand::Call(..)) {
                        let text = member.to_string();
                        *member = Operand::Value(if is_key {
                            let partition = self.partition.clone();
                            Value::Key(Key { partition, ..Key::root("Kind", Id::Name(text)) })
                        } else {
                            Value::Text(text)
                        });
                    }
                });
            }
        }
        query
    }
}

impl Op {
    /// The text that CONCAT puts in a pattern is the user's, so it holds no wildcards.
    fn bind_literally(&mut self, bindings: &Bindings) {
        let Self::Like { pattern: Operand::Call(_, parts), escape, .. } = self else { return };
        for part in parts {
            if let Operand::Binding(name) = part
                && let Some(text) =
                    bindings.get(name).and_then(Operand::value).and_then(literal::concatenable)
            {
                *part =
                    Operand::Value(Value::Text(Pattern::quote_by(escape.unwrap_or('\\'), &text)));
            }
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
            Self::Within(calendar, moment) => {
                let start = match &*moment {
                    Operand::Binding(_) | Operand::Now(_) | Operand::Call(..) => return Ok(()),
                    Operand::Value(Value::Timestamp(at)) => calendar.period(*at).map(|p| p.start),
                    Operand::Value(Value::Text(label)) => calendar.start_of(label),
                    Operand::Value(Value::Int(year)) => calendar.start_of(&year.to_string()),
                    _ => None,
                };
                let example = calendar.label(1_517_443_200_000_000).unwrap_or_default();
                let usage = || {
                    format!(
                        "{} takes a period such as '{example}', or NOW()",
                        calendar.unit.keyword()
                    )
                };
                *moment = Operand::Value(Value::Timestamp(start.ok_or_else(usage)?));
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
