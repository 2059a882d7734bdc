//! The tree as Cloud GQL. Parsing what is printed gives the same tree.

use std::fmt::{self, Display, Formatter, Write};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::calendar::Zone;
use super::{
    Aggregate, Cmp, Filter, Function, Keyword, Op, Operand, Query, Select, Sort, Test, lexer,
};
use crate::model::text::joined;
use crate::model::{Direction, Id, KEY, Key, Partition, Value, time};

pub(super) const INTERVAL_UNITS: [(&str, i64); 6] = [
    ("WEEK", 604_800_000_000),
    ("DAY", 86_400_000_000),
    ("HOUR", 3_600_000_000),
    ("MINUTE", 60_000_000),
    ("SECOND", 1_000_000),
    ("MICROSECOND", 1),
];

fn quoted(text: &str, quote: char) -> String {
    let mut out = String::from(quote);
    for c in text.chars() {
        match c {
            '\\' => out.push_str("\\\\"),
            '\0' => out.push_str("\\0"),
            '\u{8}' => out.push_str("\\b"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '\u{1a}' => out.push_str("\\Z"),
            _ if c == quote => out.extend([quote, quote]),
            _ => out.push(c),
        }
    }
    out.push(quote);
    out
}

fn is_bare(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| lexer::is_name_char(c) && c <= '\u{ffff}')
        && !lexer::is_reserved(name)
}

fn quote_kind(name: &str) -> String {
    if is_bare(name) { name.to_owned() } else { quoted(name, '`') }
}

/// A property's path, in backquotes if it needs them.
pub fn quote_name(path: &str) -> String {
    if path.split('.').all(is_bare) { path.to_owned() } else { quoted(path, '`') }
}

/// Displays a value as GQL.
pub struct Literal<'a>(pub &'a Value);

impl Display for Literal<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Value::Null => f.write_str("NULL"),
            Value::Bool(truth) => f.write_str(if *truth { "TRUE" } else { "FALSE" }),
            Value::Int(n) => write!(f, "{n}"),
            Value::Double(x) if x.is_finite() => write!(f, "{x:?}"),
            Value::Double(x) if x.is_nan() => f.write_str("DOUBLE('NaN')"),
            Value::Double(x) => f.write_str(if *x > 0.0 { "1e999" } else { "-1e999" }),
            Value::Timestamp(micros) => write!(f, "DATETIME('{}')", time::format(*micros)),
            Value::Text(text) => f.write_str(&quoted(text, '\'')),
            Value::Blob(bytes) => write!(f, "BLOB('{}')", URL_SAFE_NO_PAD.encode(bytes)),
            Value::Point(latitude, longitude) => write!(f, "GEOPT({latitude:?}, {longitude:?})"),
            Value::Key(key) => key.fmt(f),
            Value::List(elements) => {
                write!(f, "ARRAY({})", joined(elements.iter().map(|e| Literal(&e.value)), ", "))
            }
            // GQL has no such literal; this form is for messages.
            Value::Entity(inner) => {
                let fields = inner.properties.0.iter();
                let fields =
                    fields.map(|(name, field)| format!("{name}: {}", Literal(&field.value)));
                write!(f, "{{{}}}", joined(fields, ", "))
            }
        }
    }
}

impl Display for Key {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("KEY(")?;
        for (word, name) in self.partition.parts() {
            write!(f, "{word}({}), ", quoted(name, '\''))?;
        }
        let elements = self.path.iter().map(|element| match &element.id {
            Id::Name(name) => format!("{}, {}", quote_kind(&element.kind), quoted(name, '\'')),
            id => format!("{}, {id}", quote_kind(&element.kind)),
        });
        write!(f, "{})", joined(elements, ", "))
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(value) => Literal(value).fmt(f),
            Self::List(members) => write!(f, "ARRAY({})", joined(members, ", ")),
            Self::Binding(name) => write!(f, "@{name}"),
            Self::Now(0) => f.write_str("NOW()"),
            Self::Now(offset) => {
                let mut units = INTERVAL_UNITS.iter().skip(1);
                let (unit, micros) =
                    units.find(|(_, micros)| offset % micros == 0).ok_or(fmt::Error)?;
                let sign = if *offset < 0 { '-' } else { '+' };
                write!(f, "NOW() {sign} INTERVAL {} {unit}", (offset / micros).unsigned_abs())
            }
            Self::Call(name, arguments) if name == "KEY" => {
                let parts = arguments.iter().enumerate().filter_map(|(at, argument)| {
                    match (at, argument.value().and_then(Value::as_text)) {
                        (0..3, Some("")) => None,
                        (0..3, _) => Some(format!("{}({argument})", Partition::WORDS[at])),
                        (_, Some(kind)) if at % 2 == 1 => Some(quote_kind(kind)),
                        _ => Some(argument.to_string()),
                    }
                });
                write!(f, "KEY({})", joined(parts, ", "))
            }
            Self::Call(name, arguments) => write!(f, "{name}({})", joined(arguments, ", ")),
        }
    }
}

impl Cmp {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Eq => "=",
            Self::Ne => "!=",
            Self::Lt => "<",
            Self::Le => "<=",
            Self::Gt => ">",
            Self::Ge => ">=",
        }
    }
}

impl Op {
    pub fn keyword(&self) -> &'static str {
        match self {
            Self::Compare(cmp, _) => cmp.symbol(),
            Self::In(_) | Self::Within(..) => "IN",
            Self::NotIn(_) => "NOT IN",
            Self::HasAncestor(_) => "HAS ANCESTOR",
            Self::Between(..) => "BETWEEN",
            Self::Like { fold: false, .. } => "LIKE",
            Self::Like { fold: true, .. } => "ILIKE",
            Self::Match(_) => "MATCH",
            Self::Missing => "IS MISSING",
        }
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(self.keyword())?;
        match self {
            Self::Missing => Ok(()),
            Self::Like { pattern, escape: Some(escape), .. } => {
                write!(f, " {pattern} ESCAPE {}", quoted(&escape.to_string(), '\''))
            }
            Self::Within(calendar, moment) => {
                let label =
                    moment.value().and_then(Value::as_int).and_then(|at| calendar.label(at));
                let moment = label.map_or_else(|| moment.to_string(), |label| format!("'{label}'"));
                write!(f, " {}({moment}", calendar.unit.keyword())?;
                if calendar.zone != Zone::default() {
                    write!(f, ", '{}'", calendar.zone.name())?;
                }
                f.write_char(')')
            }
            _ => write!(f, " {}", joined(self.operands(), " AND ")),
        }
    }
}

impl Display for Test {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", quote_name(&self.property), self.op)
    }
}

impl Display for Filter {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Test(test) => test.fmt(f),
            Self::Or(parts) => f.write_str(&joined(parts, " OR ")),
            Self::And(parts) => {
                let grouped = |part: &Self| match part {
                    Self::Or(_) => format!("({part})"),
                    _ => part.to_string(),
                };
                f.write_str(&joined(parts.iter().map(grouped), " AND "))
            }
            Self::Not(inner, _) if inner.as_test().is_some() => write!(f, "NOT {inner}"),
            Self::Not(inner, _) => write!(f, "NOT ({inner})"),
        }
    }
}

impl Display for Sort {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let direction = if self.direction == Direction::Desc { " DESC" } else { "" };
        write!(f, "{}{direction}", quote_name(&self.property))
    }
}

impl Display for Aggregate {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.function {
            Function::Count => f.write_str("COUNT(*)"),
            Function::CountUpTo(most) => write!(f, "COUNT_UP_TO({most})"),
            Function::Sum(property) => write!(f, "SUM({})", quote_name(property)),
            Function::Avg(property) => write!(f, "AVG({})", quote_name(property)),
        }?;
        self.alias.as_ref().map_or(Ok(()), |alias| write!(f, " AS {}", quote_kind(alias)))
    }
}

impl Query {
    /// The SELECT list, without aggregates.
    pub fn selection(&self) -> String {
        let names =
            |names: &[super::Ident]| joined(names.iter().map(|p| quote_name(&p.name)), ", ");
        let selected = match &self.select {
            Select::Entities => "*".to_owned(),
            Select::Keys => KEY.to_owned(),
            Select::Properties(properties) => names(properties),
        };
        if self.distinct_on.is_empty() {
            return selected;
        }
        format!("DISTINCT ON ({}) {selected}", names(&self.distinct_on))
    }

    /// GQL strips a leading `Kind.`, so a path that really starts that way is written with two.
    fn qualified(&self) -> Option<Self> {
        let lead = format!("{}.", self.kind_name()?);
        let clashes = |name: &str| name.starts_with(&lead) && quote_name(name) == name;
        self.mentions().find(|(name, _)| clashes(name))?;
        let mut query = self.clone();
        let names = query.names_mut().into_iter();
        names.filter(|name| clashes(name)).for_each(|name| name.insert_str(0, &lead));
        Some(query)
    }

    /// A key that names no namespace is read as being in the query's, so where that is not the
    /// default one, a key in the default one has to say so.
    fn filter_in_namespace(&self) -> String {
        let mut text = self.filter.to_string();
        if !self.partition.namespace.is_empty() {
            let tokens: Vec<_> = lexer::tokens(&text).collect();
            let is_bare_key = |run: &&[lexer::Token<'_>]| {
                (run[0].text, run[1].text) == ("KEY", "(") && run[3].text != "("
            };
            let places: Vec<_> =
                tokens.windows(4).filter(is_bare_key).map(|run| run[1].span.end).collect();
            places.into_iter().rev().for_each(|at| text.insert_str(at, "NAMESPACE(''), "));
        }
        text
    }

    fn write_select(&self, f: &mut Formatter<'_>, selection: &str) -> fmt::Result {
        write!(f, "SELECT {selection}")?;
        if let Some(kind) = self.kind_name() {
            write!(f, " FROM {}", quote_kind(kind))?;
        }
        if !self.filter.is_empty() {
            write!(f, " WHERE {}", self.filter_in_namespace())?;
        }
        if !self.order.is_empty() {
            write!(f, " ORDER BY {}", joined(&self.order, ", "))?;
        }
        match &self.paging.terms(Keyword::Limit)[..] {
            [] => {}
            [only] => write!(f, " LIMIT {only}")?,
            both => write!(f, " LIMIT FIRST({})", both.join(", "))?,
        }
        let offset = self.paging.terms(Keyword::Offset);
        if !offset.is_empty() {
            write!(f, " OFFSET {}", offset.join(" + "))?;
        }
        Ok(())
    }
}

impl Display for Query {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let qualified = self.qualified();
        let query = qualified.as_ref().unwrap_or(self);
        let selection = query.selection();
        if query.aggregates.is_empty() {
            return query.write_select(f, &selection);
        }
        let aggregates = joined(&query.aggregates, ", ");
        if selection == "*" && query.order.is_empty() && query.paging.is_empty() {
            return query.write_select(f, &aggregates);
        }
        write!(f, "AGGREGATE {aggregates} OVER (")?;
        query.write_select(f, &selection)?;
        f.write_char(')')
    }
}
