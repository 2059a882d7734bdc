//! The query tree as Cloud GQL.
//!
//! Parsing what is printed gives the same tree. Users' text stays text: a name or a string is
//! quoted whenever it could be read as anything else, and it never holds a raw line break, control
//! character or bidirectional override.

use std::fmt::{self, Display, Formatter};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::calendar::{Calendar, Zone};
use super::{
    Aggregate, Cmp, Filter, Function, Ident, Keyword, Op, Operand, Paging, Query, Select, Sort,
    Test, lexer,
};
use crate::model::text::{joined, printable};
use crate::model::{Direction, Id, KEY, Key, Partition, Value, time};

/// The units of `NOW() - INTERVAL 7 DAY` in microseconds, longest first.
pub(super) const INTERVAL_UNITS: [(&str, i64); 6] = [
    ("WEEK", 604_800_000_000),
    ("DAY", 86_400_000_000),
    ("HOUR", 3_600_000_000),
    ("MINUTE", 60_000_000),
    ("SECOND", 1_000_000),
    ("MICROSECOND", 1),
];

/// Whether a terminal would act on this character instead of showing it.
fn needs_escape(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_control();
    }
    let mut bytes = [0; 4];
    let text: &str = c.encode_utf8(&mut bytes);
    printable(text) != text
}

/// Cloud GQL has escapes for only a few control characters. The rest are written as `\u{1b}`,
/// which the lexer reads back.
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
            _ if needs_escape(c) => out.extend(c.escape_unicode()),
            _ => out.push(c),
        }
    }
    out.push(quote);
    out
}

/// A string literal.
pub fn quote_text(text: &str) -> String {
    quoted(text, '\'')
}

/// Whether Cloud GQL takes this name without backquotes.
fn is_bare(name: &str) -> bool {
    let can_be_bare = |c: char| lexer::is_name_char(c) && c <= '\u{ffff}' && !needs_escape(c);
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(can_be_bare)
        && !lexer::is_reserved(name)
}

/// A kind or an alias, in backquotes if it needs them.
pub fn quote_kind(name: &str) -> String {
    if is_bare(name) { name.to_owned() } else { quoted(name, '`') }
}

/// A property's path, in backquotes if it needs them.
pub fn quote_name(path: &str) -> String {
    if path.split('.').all(is_bare) { path.to_owned() } else { quoted(path, '`') }
}

/// Prints the parts of a statement. How a part is read back depends on the statement around it,
/// so the printer knows that statement's kinds and namespace. The default one prints a part that
/// stands alone.
#[derive(Default)]
pub(super) struct GqlPrinter<'a> {
    /// The kinds that the statement's shapes ask for.
    pub kinds: &'a [&'a str],
    /// Whether the statement is in a namespace other than the default one.
    pub is_in_namespace: bool,
}

impl GqlPrinter<'_> {
    /// GQL strips a leading `Kind.`, so a path that really starts that way is written with two.
    /// If the kind varies from shape to shape, backquotes keep the path whole.
    fn property(&self, path: &str) -> String {
        let name = quote_name(path);
        let Some((first_part, _)) = path.split_once('.') else { return name };
        // A path in backquotes is read whole, so only a bare one can lose its first part.
        if name != path || !self.kinds.contains(&first_part) {
            return name;
        }
        if self.kinds.len() == 1 { format!("{first_part}.{path}") } else { quoted(path, '`') }
    }

    fn properties(&self, properties: &[Ident]) -> String {
        joined(properties.iter().map(|property| self.property(&property.name)), ", ")
    }

    /// The `PROJECT('p'), NAMESPACE('n'), ` that a key's path follows.
    fn partition(&self, names: [&str; 3]) -> String {
        let mut text = String::new();
        for (word, name) in Partition::WORDS.into_iter().zip(names) {
            // A key that names no namespace is read as being in the statement's.
            let must_be_stated = word == "NAMESPACE" && self.is_in_namespace;
            if !name.is_empty() || must_be_stated {
                text += &format!("{word}({}), ", quote_text(name));
            }
        }
        text
    }

    fn key(&self, key: &Key) -> String {
        let mut path = Vec::new();
        for element in &key.path {
            path.push(quote_kind(&element.kind));
            path.push(match &element.id {
                Id::Name(name) => quote_text(name),
                id => id.to_string(),
            });
        }
        format!("KEY({}{})", self.partition(key.partition.names()), path.join(", "))
    }

    /// A `KEY(…)` with a binding in it. Its arguments are the partition's three names, and then
    /// kinds and ids in turn.
    fn open_key(&self, partition: &[Operand; 3], path: &[Operand]) -> String {
        let names = partition.each_ref().map(|name| text_of(name).unwrap_or_default());
        let mut parts = Vec::new();
        for (position, part) in path.iter().enumerate() {
            parts.push(match text_of(part) {
                Some(kind) if position.is_multiple_of(2) => quote_kind(kind),
                _ => self.operand(part),
            });
        }
        format!("KEY({}{})", self.partition(names), parts.join(", "))
    }

    fn value(&self, value: &Value) -> String {
        match value {
            Value::Null => "NULL".to_owned(),
            Value::Bool(true) => "TRUE".to_owned(),
            Value::Bool(false) => "FALSE".to_owned(),
            Value::Int(integer) => integer.to_string(),
            Value::Double(double) => double_literal(*double),
            Value::Timestamp(micros) => format!("DATETIME('{}')", time::format(*micros)),
            Value::Text(text) => quote_text(text),
            Value::Blob(bytes) => format!("BLOB('{}')", URL_SAFE_NO_PAD.encode(bytes)),
            Value::Point(latitude, longitude) => format!("GEOPT({latitude:?}, {longitude:?})"),
            Value::Key(key) => self.key(key),
            Value::List(elements) => {
                let elements = elements.iter().map(|element| self.value(&element.value));
                format!("ARRAY({})", joined(elements, ", "))
            }
            // GQL has no such literal; this form is for messages.
            Value::Entity(inner) => {
                let mut fields = Vec::new();
                for (name, field) in inner.properties.0.iter() {
                    fields.push(format!("{}: {}", printable(name), self.value(&field.value)));
                }
                format!("{{{}}}", fields.join(", "))
            }
        }
    }

    fn operand(&self, operand: &Operand) -> String {
        match operand {
            Operand::Value(value) => self.value(value),
            Operand::List(members) => format!("ARRAY({})", self.operands(members)),
            Operand::Binding(name) => binding(name),
            Operand::Now(offset) => time_from_now(*offset),
            Operand::Call(name, arguments) => match arguments.split_first_chunk() {
                Some((partition, path)) if name == "KEY" => self.open_key(partition, path),
                _ => format!("{name}({})", self.operands(arguments)),
            },
        }
    }

    fn operands(&self, operands: &[Operand]) -> String {
        joined(operands.iter().map(|operand| self.operand(operand)), ", ")
    }

    fn op(&self, op: &Op) -> String {
        let keyword = op.keyword();
        match op {
            Op::Missing => keyword.to_owned(),
            Op::Like { pattern, escape: Some(escape), .. } => {
                let escape = quote_text(&escape.to_string());
                format!("{keyword} {} ESCAPE {escape}", self.operand(pattern))
            }
            Op::InPeriod(calendar, moment) => {
                format!("{keyword} {}", self.period(calendar, moment))
            }
            Op::Near { metres, centre } => {
                format!("{keyword} {} OF {}", self.operand(metres), self.operand(centre))
            }
            Op::InBox { south_west, north_east } => {
                format!("{keyword} BOX({}, {})", self.operand(south_west), self.operand(north_east))
            }
            _ => {
                let operands = op.operands().map(|operand| self.operand(operand));
                format!("{keyword} {}", joined(operands, " AND "))
            }
        }
    }

    /// Such as `MONTH('2018-02', 'Asia/Tokyo')`.
    fn period(&self, calendar: &Calendar, moment: &Operand) -> String {
        let micros = moment.value().and_then(Value::as_int);
        let mut arguments = match micros.and_then(|micros| calendar.label(micros)) {
            Some(label) => quote_text(&label),
            None => self.operand(moment),
        };
        if calendar.zone != Zone::default() {
            arguments += &format!(", {}", quote_text(calendar.zone.name()));
        }
        format!("{}({arguments})", calendar.unit.keyword())
    }

    fn test(&self, test: &Test) -> String {
        format!("{} {}", self.property(&test.property), self.op(&test.op))
    }

    fn filter(&self, filter: &Filter) -> String {
        match filter {
            Filter::Test(test) => self.test(test),
            Filter::Or(sides) => joined(sides.iter().map(|side| self.filter(side)), " OR "),
            Filter::And(parts) => joined(parts.iter().map(|part| self.conjunct(part)), " AND "),
            Filter::Not(inner, _) => match inner.as_test() {
                Some(test) => format!("NOT {}", self.test(test)),
                None => format!("NOT ({})", self.filter(inner)),
            },
        }
    }

    /// A filter that may stand beside an AND, which binds more tightly than OR.
    pub fn conjunct(&self, filter: &Filter) -> String {
        match filter {
            Filter::Or(_) => format!("({})", self.filter(filter)),
            _ => self.filter(filter),
        }
    }

    pub fn sort(&self, sort: &Sort) -> String {
        let property = self.property(&sort.property);
        match sort.direction {
            Direction::Asc => property,
            Direction::Desc => format!("{property} DESC"),
        }
    }

    fn aggregate(&self, aggregate: &Aggregate) -> String {
        let call = match &aggregate.function {
            Function::Count => "COUNT(*)".to_owned(),
            Function::CountUpTo(most) => format!("COUNT_UP_TO({most})"),
            Function::Sum(property) => format!("SUM({})", self.property(property)),
            Function::Avg(property) => format!("AVG({})", self.property(property)),
        };
        match &aggregate.alias {
            Some(alias) => format!("{call} AS {}", quote_kind(alias)),
            None => call,
        }
    }

    pub fn aggregates(&self, aggregates: &[Aggregate]) -> String {
        joined(aggregates.iter().map(|aggregate| self.aggregate(aggregate)), ", ")
    }

    /// What follows SELECT, without aggregates.
    pub fn selection(&self, select: &Select, distinct_on: &[Ident]) -> String {
        let selected = match select {
            Select::Entities => "*".to_owned(),
            Select::Keys => KEY.to_owned(),
            Select::Properties(properties) => self.properties(properties),
        };
        if distinct_on.is_empty() {
            return selected;
        }
        format!("DISTINCT ON ({}) {selected}", self.properties(distinct_on))
    }

    /// Everything after the selection, with a space before it.
    fn clauses(&self, query: &Query) -> String {
        let mut text = String::new();
        if let Some(kind) = query.kind_name() {
            text += &format!(" FROM {}", quote_kind(kind));
        }
        if !query.filter.is_empty() {
            text += &format!(" WHERE {}", self.filter(&query.filter));
        }
        if !query.order.is_empty() {
            let sorts = query.order.iter().map(|sort| self.sort(sort));
            text += &format!(" ORDER BY {}", joined(sorts, ", "));
        }
        if !query.paging.is_empty() {
            text += &format!(" {}", query.paging);
        }
        text
    }
}

fn text_of(operand: &Operand) -> Option<&str> {
    operand.value()?.as_text()
}

/// GQL cannot quote a binding's name, so one with a control character in it is only spelt out.
pub(super) fn binding(name: &str) -> String {
    format!("@{}", printable(name))
}

/// GQL has no word for infinity, but a number that overflows is read as it.
fn double_literal(double: f64) -> String {
    if double.is_finite() {
        format!("{double:?}")
    } else if double.is_nan() {
        "DOUBLE('NaN')".to_owned()
    } else if double > 0.0 {
        "1e999".to_owned()
    } else {
        "-1e999".to_owned()
    }
}

/// Prints `NOW()` with its offset in the longest unit that divides it, up to days.
fn time_from_now(offset: i64) -> String {
    if offset == 0 {
        return "NOW()".to_owned();
    }
    let [_weeks, units @ .., smallest] = INTERVAL_UNITS;
    let (unit, length) =
        units.into_iter().find(|(_, length)| offset % length == 0).unwrap_or(smallest);
    let sign = if offset < 0 { '-' } else { '+' };
    format!("NOW() {sign} INTERVAL {} {unit}", (offset / length).unsigned_abs())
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
            Self::In(_) | Self::InPeriod(..) => "IN",
            Self::NotIn(_) => "NOT IN",
            Self::HasAncestor(_) => "HAS ANCESTOR",
            Self::Between(..) => "BETWEEN",
            Self::Like { fold: false, .. } => "LIKE",
            Self::Like { fold: true, .. } => "ILIKE",
            Self::Match(_) => "MATCH",
            Self::Near { .. } | Self::InBox { .. } => "WITHIN",
            Self::Missing => "IS MISSING",
        }
    }
}

/// Displays a value as GQL.
pub struct Literal<'a>(pub &'a Value);

impl Display for Literal<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&GqlPrinter::default().value(self.0))
    }
}

/// Displays each type through the printer's method for it, as a part that stands alone.
macro_rules! display_as_gql {
    ($($part:ty => $method:ident),*) => {$(
        impl Display for $part {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                f.write_str(&GqlPrinter::default().$method(self))
            }
        }
    )*};
}

display_as_gql!(
    Key => key, Operand => operand, Op => op, Test => test, Filter => filter, Sort => sort,
    Aggregate => aggregate
);

/// The LIMIT and the OFFSET, each only if it has a term.
impl Display for Paging {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut clauses = Vec::new();
        match &self.terms(Keyword::Limit)[..] {
            [] => {}
            [only] => clauses.push(format!("LIMIT {only}")),
            both => clauses.push(format!("LIMIT FIRST({})", both.join(", "))),
        }
        let offset = self.terms(Keyword::Offset);
        if !offset.is_empty() {
            clauses.push(format!("OFFSET {}", offset.join(" + ")));
        }
        f.write_str(&clauses.join(" "))
    }
}

impl Query {
    /// What follows SELECT, without aggregates.
    pub fn selection(&self) -> String {
        GqlPrinter::default().selection(&self.select, &self.distinct_on)
    }
}

impl Display for Query {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let kind = self.kind_name();
        let printer = GqlPrinter {
            kinds: kind.as_slice(),
            is_in_namespace: !self.partition.namespace.is_empty(),
        };
        let selection = printer.selection(&self.select, &self.distinct_on);
        let clauses = printer.clauses(self);
        if self.aggregates.is_empty() {
            return write!(f, "SELECT {selection}{clauses}");
        }

        // Cloud GQL's short form of an aggregation has no room for a projection, a sort or a limit.
        let aggregates = printer.aggregates(&self.aggregates);
        if selection == "*" && self.order.is_empty() && self.paging.is_empty() {
            write!(f, "SELECT {aggregates}{clauses}")
        } else {
            write!(f, "AGGREGATE {aggregates} OVER (SELECT {selection}{clauses})")
        }
    }
}
