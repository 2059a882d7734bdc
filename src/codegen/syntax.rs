//! Expressions and literals in either language. Go comes out as gofmt would leave it.

use super::Language::{self, Go, Ndb, Python};
use crate::model::text::{joined, printable};
use crate::model::{Id, Key, Type, Value, time};

/// An expression longer than this is broken into lines, which leaves room for what comes before it.
const WIDTH: usize = 80;
const INDENT_WIDTH: usize = 4;

/// An expression for either language. Its names are in snake case, which Go turns into camel case.
#[derive(Clone)]
pub enum Expression {
    /// Code that is written already.
    Code(String),
    Literal(Value),
    Call(&'static str, Vec<Expression>),
    Method {
        receiver: String,
        name: &'static str,
        arguments: Vec<Expression>,
    },
    /// A list, passed as the last arguments of a call.
    Spread(Box<Expression>),
    Tuple(Vec<Expression>),
    /// A class with keyword arguments, or a struct with named fields.
    Record(&'static str, Vec<(&'static str, Expression)>),
    List {
        go_item_type: &'static str,
        items: Vec<Expression>,
    },
}

impl Expression {
    pub fn text(text: &str) -> Self {
        Self::Literal(Value::text(text))
    }

    pub fn boolean(truth: bool) -> Self {
        Self::Literal(Value::Bool(truth))
    }

    pub fn number(number: impl ToString) -> Self {
        Self::Code(number.to_string())
    }

    pub fn method(receiver: &str, name: &'static str, arguments: Vec<Self>) -> Self {
        Self::Method { receiver: receiver.to_owned(), name, arguments }
    }

    pub fn list(go_item_type: &'static str, items: Vec<Self>) -> Self {
        Self::List { go_item_type, items }
    }
}

impl Language {
    /// Chooses between the two syntaxes. ndb's is Python's.
    pub(super) fn pick<T>(self, python: T, go: T) -> T {
        if self == Go { go } else { python }
    }

    /// Spells the name of a function or a field.
    pub(super) fn member(self, snake_case: &str) -> String {
        self.pick(snake_case.to_owned(), camel_case(snake_case))
    }

    /// Makes a comment of one line, whatever the text holds.
    pub(super) fn comment(self, text: &str) -> String {
        let text = on_one_line(text);
        match self {
            Python | Ndb => format!("# {text}\n"),
            // gofmt would turn two single quotes or two backticks into a curly quote.
            Go => format!("// {}\n", text.replace("''", "\"\"").replace("``", "\"")),
        }
    }

    fn indent(self) -> &'static str {
        self.pick("    ", "\t")
    }

    /// Indents each line that is not empty by one level.
    pub(super) fn indented(self, lines: &str) -> String {
        let mut text = String::new();
        for line in lines.lines() {
            if !line.is_empty() {
                text += self.indent();
            }
            text += line;
            text += "\n";
        }
        text
    }

    pub(super) fn render(self, expression: &Expression) -> String {
        self.render_at(expression, 0)
    }

    /// `depth` counts the brackets that are open around the expression.
    fn render_at(self, expression: &Expression, depth: usize) -> String {
        match expression {
            Expression::Code(code) => code.clone(),
            Expression::Literal(value) => self.literal(value),
            Expression::Call(name, arguments) => {
                self.bracketed(&format!("{}(", self.member(name)), arguments, ")", depth)
            }
            Expression::Method { receiver, name, arguments } => {
                self.bracketed(&format!("{receiver}.{}(", self.member(name)), arguments, ")", depth)
            }
            Expression::Spread(list) => {
                let list = self.render_at(list, depth);
                self.pick(format!("*{list}"), format!("{list}..."))
            }
            Expression::Tuple(items) => {
                self.bracketed(self.pick("(", "{"), items, self.pick(")", "}"), depth)
            }
            Expression::List { go_item_type, items } => match self {
                Python | Ndb => self.bracketed("[", items, "]", depth),
                Go => self.bracketed(&format!("[]{go_item_type}{{"), items, "}", depth),
            },
            Expression::Record(name, fields) => self.record(name, fields, depth),
        }
    }

    fn record(self, name: &str, fields: &[(&str, Expression)], depth: usize) -> String {
        if self == Go {
            // The fields share a line, because on lines of their own gofmt would line them up.
            let fields = fields.iter().map(|(field, value)| {
                format!("{}: {}", self.member(field), self.render_at(value, depth))
            });
            return format!("{name}{{{}}}", joined(fields, ", "));
        }

        let mut keywords = Vec::new();
        for (field, value) in fields {
            let value = self.render_at(value, depth + 1);
            keywords.push(Expression::Code(format!("{field}={value}")));
        }
        self.bracketed(&format!("{name}("), &keywords, ")", depth)
    }

    /// Puts the items on one line if they fit, and otherwise each on its own.
    fn bracketed(self, open: &str, items: &[Expression], close: &str, depth: usize) -> String {
        let items: Vec<String> = items.iter().map(|item| self.render_at(item, depth + 1)).collect();
        let line = format!("{open}{}{close}", items.join(", "));
        if line.len() + INDENT_WIDTH * depth <= WIDTH && !line.contains('\n') {
            return line;
        }

        let margin = self.indent().repeat(depth);
        let mut text = format!("{open}\n");
        for item in items {
            text += &format!("{margin}{}{item},\n", self.indent());
        }
        text + &margin + close
    }

    pub(super) fn literal(self, value: &Value) -> String {
        match value {
            Value::Bool(true) => self.pick("True", "true").to_owned(),
            Value::Bool(false) => self.pick("False", "false").to_owned(),
            Value::Int(number) => self.integer(*number),
            Value::Double(number) => self.double(*number),
            Value::Timestamp(micros) => self.timestamp(*micros),
            Value::Text(text) => quoted(text),
            Value::Blob(bytes) => {
                let bytes = joined(bytes, ", ");
                self.pick(format!("bytes([{bytes}])"), format!("[]byte{{{bytes}}}"))
            }
            Value::Point(latitude, longitude) => {
                let both = format!("{}, {}", self.double(*latitude), self.double(*longitude));
                self.pick(format!("GeoPoint({both})"), format!("GeoPoint{{{both}}}"))
            }
            Value::Key(key) => self.key(key),
            // GQL has no literal for an embedded entity, and lists arrive as their members.
            Value::Null | Value::Entity(_) | Value::List(_) => self.pick("None", "nil").to_owned(),
        }
    }

    fn integer(self, number: i64) -> String {
        // An untyped constant becomes Go's `int`, which may have only 32 bits.
        if self == Go && i32::try_from(number).is_err() {
            return format!("int64({number})");
        }
        number.to_string()
    }

    fn double(self, number: f64) -> String {
        match self {
            _ if number.is_finite() => format!("{number:?}"),
            Python | Ndb => format!("float(\"{number}\")"),
            Go if number.is_nan() => "notANumber".to_owned(),
            Go if number < 0.0 => "-infinity".to_owned(),
            Go => "infinity".to_owned(),
        }
    }

    fn timestamp(self, micros: i64) -> String {
        let Some(at) = time::to_civil(micros) else { return self.integer(micros) };
        let year = at.year();
        let month_to_second =
            joined([at.month(), at.day(), at.hour(), at.minute(), at.second()], ", ");
        let nanos = at.subsec_nanosecond();
        self.pick(
            format!("datetime({year}, {month_to_second}, {}, timezone.utc)", nanos / 1000),
            format!("time.Date({year}, {month_to_second}, {nanos}, time.UTC)"),
        )
    }

    fn key(self, key: &Key) -> String {
        let mut parts = Vec::new();
        for element in &key.path {
            parts.push(quoted(&element.kind));
            parts.push(match &element.id {
                Id::Incomplete => "0".to_owned(),
                Id::Int(id) => self.integer(*id),
                Id::Name(name) => quoted(name),
            });
        }

        let path = parts.join(", ");
        let namespace = quoted(&key.partition.namespace);
        self.pick(
            format!("Key(({path}), {namespace})"),
            format!("Key{{[]any{{{path}}}, {namespace}}}"),
        )
    }
}

/// The name by which the generated checks know a type. Only single values that can be searched for
/// have one.
pub fn checked_type_name(of_type: Type) -> Option<&'static str> {
    match of_type {
        Type::Integer => Some("integer"),
        Type::Timestamp => Some("timestamp"),
        Type::Boolean => Some("boolean"),
        Type::Blob => Some("blob"),
        Type::String => Some("string"),
        Type::Double => Some("double"),
        Type::Point => Some("point"),
        Type::Key => Some("key"),
        Type::Null | Type::Entity | Type::List => None,
    }
}

/// A string literal that both languages read alike. Only letters and digits go beyond ASCII.
pub fn quoted(text: &str) -> String {
    let mut literal = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => literal.extend(['\\', c]),
            ' '..='~' => literal.push(c),
            _ if c.is_alphanumeric() => literal.push(c),
            '\0'..='\u{ffff}' => literal += &format!("\\u{:04x}", u32::from(c)),
            _ => literal += &format!("\\U{:08x}", u32::from(c)),
        }
    }
    literal + "\""
}

/// Escapes whatever could end a comment. Go also refuses a byte order mark after the first byte.
pub fn on_one_line(text: &str) -> String {
    printable(text).replace('\u{feff}', "\\u{feff}")
}

pub fn camel_case(snake_case: &str) -> String {
    let mut name = String::new();
    for word in snake_case.split('_') {
        let mut chars = word.chars();
        name.extend(chars.next().map(|first| first.to_ascii_uppercase()));
        name.extend(chars);
    }
    name
}
