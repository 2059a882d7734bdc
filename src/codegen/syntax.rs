//! Expressions, literals and names in either language.

use super::Language::{self, Go, Ndb, Python};
use crate::model::text::{joined, printable};
use crate::model::{Id, PathElement, Value, time};

const WIDTH: usize = 100;

/// Names of functions and fields are in snake case, which Go turns into camel case.
#[derive(Clone)]
pub enum Expr {
    Code(String),
    Value(Value),
    Call(&'static str, Vec<Expr>),
    /// With the code of its receiver.
    Method(String, &'static str, Vec<Expr>),
    /// A list, as the last arguments of a call.
    Spread(Box<Expr>),
    Tuple(Vec<Expr>),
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
        if self == Go { go } else { python }
    }

    /// A function's or a field's name.
    pub(super) fn member(self, snake: &str) -> String {
        self.pick(snake.to_owned(), snake.split('_').map(capitalised).collect())
    }

    /// One line, whatever the text holds.
    pub(super) fn comment(self, text: &str) -> String {
        let text = printable(text).replace('\u{feff}', "\\u{feff}");
        // gofmt turns two single quotes into one curly one.
        self.pick(
            format!("# {text}\n"),
            format!("// {}\n", text.replace("''", "\"\"").replace("``", "\"")),
        )
    }

    pub(super) fn indented(self, lines: &str) -> String {
        lines.lines().map(|line| format!("{}{line}\n", self.pick("    ", "\t"))).collect()
    }

    pub(super) fn render(self, expr: &Expr, depth: usize) -> String {
        let each = |items: &[Expr]| items.iter().map(|it| self.render(it, depth + 1)).collect();
        let (open, items, close): (_, Vec<String>, _) = match expr {
            Expr::Code(code) => return code.clone(),
            Expr::Value(value) => return self.literal(value),
            Expr::Call(name, arguments) => (self.member(name) + "(", each(arguments), ")"),
            Expr::Method(receiver, name, arguments) => {
                (format!("{receiver}.{}(", self.member(name)), each(arguments), ")")
            }
            Expr::Spread(list) => {
                let list = self.render(list, depth);
                return self.pick(format!("*{list}"), format!("{list}..."));
            }
            Expr::Tuple(items) => {
                (self.pick("(", "{").to_owned(), each(items), self.pick(")", "}"))
            }
            // On lines of their own, gofmt would line the fields' values up.
            Expr::Record(name, fields) if self == Go => {
                let field = |(name, value): &(&str, Expr)| {
                    format!("{}: {}", self.member(name), self.render(value, depth))
                };
                return format!("{name}{{{}}}", joined(fields.iter().map(field), ", "));
            }
            Expr::List(of, items) => {
                (self.pick("[".to_owned(), format!("[]{of}{{")), each(items), self.pick("]", "}"))
            }
            Expr::Record(name, fields) => {
                let field = |(name, value): &(&str, Expr)| {
                    format!("{name}={}", self.render(value, depth + 1))
                };
                (format!("{name}("), fields.iter().map(field).collect(), ")")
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
            (Value::Bool(truth), Python | Ndb) => capitalised(&truth.to_string()),
            (Value::Bool(truth), Go) => truth.to_string(),
            (Value::Int(n), Go) if i32::try_from(*n).is_err() => format!("int64({n})"),
            (Value::Int(n), _) => n.to_string(),
            (Value::Double(x), _) if x.is_finite() => format!("{x:?}"),
            (Value::Double(x), Python | Ndb) => format!("float(\"{x}\")"),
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
                    Id::Incomplete => format!("{}, 0", quoted(kind)),
                    Id::Int(n) => format!("{}, {}", quoted(kind), self.literal(&Value::Int(*n))),
                    Id::Name(name) => format!("{}, {}", quoted(kind), quoted(name)),
                };
                let path = joined(key.path.iter().map(element), ", ");
                let namespace = quoted(&key.partition.namespace);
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
    pub language: Language,
    taken: foldhash::HashSet<String>,
}

impl Names {
    /// What generated Python takes from its support file.
    pub const IMPORTED: &str = "Bitmask Bucket Buckets Calendar ClientSource Derived Extension Flag GeoPoint \
        Interval Key NdbSource Ngrams Now Page Pair Part Prefixes Properties Reversed Search Sequence \
        Suffixes Technique Tokens Value Words add_derived all_of any_of backfill compare derive \
        has_ancestor has_words ilike is_in is_missing like negation not_in quote same_period";
    const PYTHON: &str = "and as assert async await break class continue def del elif else except finally \
        for from global if import in is lambda nonlocal not or pass raise return try while with yield \
        bool bytes datastore datetime dict float int ndb str timezone type";

    /// For the top level of a file, which sees the `fixed` names too.
    pub fn beside<'a>(language: Language, fixed: impl IntoIterator<Item = &'a str>) -> Self {
        let reserved =
            Self::PYTHON.split(' ').chain(["RECIPES", "DERIVE", "Derive", "derive"]).chain(fixed);
        Self { language, taken: reserved.map(str::to_owned).collect() }
    }

    pub fn for_arguments(language: Language) -> Self {
        let locals = language.pick("client model search cursor", "Cursor Namespace");
        Self::beside(
            language,
            locals.split(' ').chain(language.pick(Self::IMPORTED, "").split(' ')),
        )
    }

    pub fn for_labels(language: Language) -> Self {
        Self { language, taken: foldhash::HashSet::default() }
    }

    /// Go shares a package with the techniques, so a suffix keeps clear of their names.
    pub fn constant(&mut self, parts: &[&str], go_suffix: &str) -> String {
        let snake = snake_case(parts);
        self.claim(self.language.pick(snake.to_uppercase(), Go.member(&snake) + go_suffix))
    }

    pub fn function(&mut self, parts: &[&str]) -> String {
        self.claim(self.language.member(&snake_case(parts)))
    }

    /// For a name that the user chose, which may be in camel case.
    pub fn chosen(&mut self, name: &str) -> String {
        let mut spaced = String::new();
        for c in name.chars() {
            if c.is_ascii_uppercase() && spaced.ends_with(|last: char| last.is_ascii_lowercase()) {
                spaced.push(' ');
            }
            spaced.push(c);
        }
        self.function(&[&spaced])
    }

    pub fn class(&mut self, parts: &[&str]) -> String {
        self.claim(Go.member(&snake_case(parts)))
    }

    pub fn claim(&mut self, wanted: String) -> String {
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
