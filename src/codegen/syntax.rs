//! Expressions, literals and names in either language.

use super::Language::{self, Go, Python};
use crate::model::text::{joined, printable};
use crate::model::{Id, PathElement, Value, time};

const WIDTH: usize = 100;

/// Names of functions and fields are in snake case, which Go turns into camel case.
pub enum Expr {
    Code(String),
    Value(Value),
    Call(&'static str, Vec<Expr>),
    Record(&'static str, Vec<(&'static str, Expr)>),
    /// With the type of its items in Go.
    List(&'static str, Vec<Expr>),
}

impl From<&str> for Expr {
    fn from(text: &str) -> Self {
        Self::Value(Value::text(text))
    }
}

impl Language {
    pub(super) fn pick<T>(self, python: T, go: T) -> T {
        if self == Python { python } else { go }
    }

    /// A function's or a field's name.
    pub(super) fn member(self, snake: &str) -> String {
        self.pick(snake.to_owned(), snake.split('_').map(capitalised).collect())
    }

    /// One line, whatever the text holds.
    pub(super) fn comment(self, text: &str) -> String {
        format!("{} {}\n", self.pick("#", "//"), printable(text).replace('\u{feff}', "\\u{feff}"))
    }

    pub(super) fn render(self, expr: &Expr, depth: usize) -> String {
        let each = |items: &[Expr]| items.iter().map(|it| self.render(it, depth + 1)).collect();
        let (open, items, close): (_, Vec<String>, _) = match expr {
            Expr::Code(code) => return code.clone(),
            Expr::Value(value) => return self.literal(value),
            Expr::Call(name, arguments) => (self.member(name) + "(", each(arguments), ")"),
            Expr::List(of, items) => {
                (self.pick("[".to_owned(), format!("[]{of}{{")), each(items), self.pick("]", "}"))
            }
            Expr::Record(name, fields) => {
                let field = |(name, value): &(&str, Expr)| {
                    self.member(name) + self.pick("=", ": ") + &self.render(value, depth + 1)
                };
                let open = format!("{name}{}", self.pick("(", "{"));
                (open, fields.iter().map(field).collect(), self.pick(")", "}"))
            }
        };
        let line = format!("{open}{}{close}", items.join(", "));
        if line.len() + 4 * depth <= WIDTH - 20 && !line.contains('\n') {
            return line;
        }
        let indent = |depth| self.pick("    ", "\t").repeat(depth);
        let lines = items.iter().map(|item| format!("{}{item},\n", indent(depth + 1)));
        format!("{open}\n{}{}{close}", joined(lines, ""), indent(depth))
    }

    pub(super) fn literal(self, value: &Value) -> String {
        let double = |x: f64| self.literal(&Value::Double(x));
        match (value, self) {
            (Value::Bool(truth), Python) => capitalised(&truth.to_string()),
            (Value::Bool(truth), Go) => truth.to_string(),
            (Value::Int(n), Go) if i32::try_from(*n).is_err() => format!("int64({n})"),
            (Value::Int(n), _) => n.to_string(),
            (Value::Double(x), _) if x.is_finite() => format!("{x:?}"),
            (Value::Double(x), Python) => format!("float(\"{x}\")"),
            (Value::Double(x), Go) if x.is_nan() => "notANumber".to_owned(),
            (Value::Double(x), Go) => format!("{}infinity", if *x < 0.0 { "-" } else { "" }),
            (Value::Timestamp(micros), _) => self.timestamp(*micros),
            (Value::Text(text), _) => quoted(text),
            (Value::Blob(bytes), _) => {
                let bytes = joined(bytes, ", ");
                self.pick(format!("bytes([{bytes}])"), format!("[]byte{{{bytes}}}"))
            }
            (Value::Point(latitude, longitude), _) => {
                let both = format!("{}, {}", double(*latitude), double(*longitude));
                self.pick(format!("GeoPoint({both})"), format!("GeoPoint{{{both}}}"))
            }
            (Value::Key(key), _) => {
                let element = |PathElement { kind, id }: &PathElement| match id {
                    Id::Int(n) => format!("{}, {}", quoted(kind), self.literal(&Value::Int(*n))),
                    Id::Name(name) => format!("{}, {}", quoted(kind), quoted(name)),
                };
                let path = joined(key.path.iter().map(element), ", ");
                let namespace = quoted(&key.namespace);
                self.pick(
                    format!("Key(({path}), {namespace})"),
                    format!("Key{{[]any{{{path}}}, {namespace}}}"),
                )
            }
            // GQL has no literal for an embedded entity, and lists arrive as their members.
            (Value::Null | Value::Entity(_) | Value::List(_), _) => {
                self.pick("None", "nil").to_owned()
            }
        }
    }

    fn timestamp(self, micros: i64) -> String {
        let Some(at) = time::to_civil(micros) else { return self.literal(&Value::Int(micros)) };
        let clock = joined([at.month(), at.day(), at.hour(), at.minute(), at.second()], ", ");
        let (year, nanos) = (at.year(), at.subsec_nanosecond());
        self.pick(
            format!("datetime({year}, {clock}, {}, timezone.utc)", nanos / 1000),
            format!("time.Date({year}, {clock}, {nanos}, time.UTC)"),
        )
    }
}

/// A string literal that both languages read alike. Only letters and digits go beyond ASCII.
pub fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        ' '..='~' => c.to_string(),
        _ if c.is_alphanumeric() => c.to_string(),
        '\0'..='\u{ffff}' => format!("\\u{:04x}", u32::from(c)),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    format!("\"{}\"", joined(text.chars().map(escape), ""))
}

fn capitalised(word: &str) -> String {
    let mut chars = word.chars();
    chars.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(chars).collect()
}

/// Makes identifiers that are ASCII and distinct, whatever the names that they stand for.
pub struct Names {
    language: Language,
    taken: foldhash::HashSet<String>,
}

impl Names {
    pub fn new(language: Language) -> Self {
        let fixed = ["RECIPES", "DERIVE", "Derive", "derive"];
        Self { language, taken: fixed.into_iter().map(str::to_owned).collect() }
    }

    /// Go shares a package with the techniques, so a suffix keeps clear of their names.
    pub fn constant(&mut self, parts: &[&str], go_suffix: &str) -> String {
        let snake = snake_case(parts);
        self.claim(self.language.pick(snake.to_uppercase(), Go.member(&snake) + go_suffix))
    }

    pub fn function(&mut self, parts: &[&str]) -> String {
        self.claim(self.language.member(&snake_case(parts)))
    }

    fn claim(&mut self, wanted: String) -> String {
        let mut name = wanted.clone();
        let mut tries = 1;
        while !self.taken.insert(name.clone()) {
            tries += 1;
            name = format!("{wanted}_{tries}");
        }
        name
    }
}

fn snake_case(parts: &[&str]) -> String {
    let words = parts.iter().flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric()));
    let name = joined(words.filter(|word| !word.is_empty()), "_").to_ascii_lowercase();
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("x{name}") }
}
