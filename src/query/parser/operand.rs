//! Literals, bindings, lists and times relative to now.

use super::{Expected, Parser, Result};
use crate::model::{Partition, Value};
use crate::query::lexer::{Token, TokenKind};
use crate::query::print::INTERVAL_UNITS;
use crate::query::{Operand, Span, dialect, literal};

const CONSTANTS: &str = "TRUE FALSE NULL";

impl Parser<'_> {
    pub(super) fn sees_operand(&self) -> bool {
        self.sees_operand_ahead(0)
    }

    /// Whether an operand starts `distance` tokens after the next one.
    pub(super) fn sees_operand_ahead(&self, distance: usize) -> bool {
        let Some(token) = self.peek_ahead(distance) else { return false };
        let is_called = self.peek_ahead(distance + 1).is_some_and(|next| next.text == "(");
        match token.kind {
            TokenKind::String | TokenKind::Number | TokenKind::Binding => true,
            TokenKind::Symbol => matches!(token.text, "(" | "[" | "+" | "-"),
            TokenKind::Word if is_called => {
                token.is_one_of("ARRAY NOW") || token.is_one_of(literal::CONSTRUCTORS)
            }
            TokenKind::Word => token.is_one_of(CONSTANTS),
            _ => false,
        }
    }

    pub(super) fn operand(&mut self) -> Result<Operand> {
        let token = match self.peek() {
            Some(token) if self.sees_operand() => token,
            _ => return self.missing_operand(),
        };
        self.bump();
        if let Some(what) = foreign_to_app_engine(token) {
            self.not_app_engine(token.span, what);
        }

        match token.kind {
            TokenKind::String => Ok(Operand::Value(Value::Text(self.unquote(token)))),
            TokenKind::Number => self.number(token.span, token.text),
            TokenKind::Binding => Ok(self.binding(token)),
            TokenKind::Symbol => self.operand_after_symbol(token),
            _ => self.operand_after_word(token),
        }
    }

    fn missing_operand(&mut self) -> Result<Operand> {
        self.look_for(Expected::Value);
        let mut error = self.unexpected();
        if self.peek().is_some_and(|token| token.kind == TokenKind::Word) {
            error.message += "; text goes in quotes";
        }
        Err(error)
    }

    fn binding(&mut self, token: Token<'_>) -> Operand {
        if token.text.starts_with(':') {
            self.not_cloud(token.span, "a binding with @");
        }
        // The name follows the `@` or the `:`.
        let name = &token.text[1..];
        let is_reserved = name.starts_with("__") && name.ends_with("__");
        if name.starts_with('0') || is_reserved {
            self.not_cloud(token.span, "a binding's number from 1, or a name that is not reserved");
        }
        Operand::Binding(name.to_owned())
    }

    /// Reads the rest of a signed number, or of a list in parentheses or square brackets.
    fn operand_after_symbol(&mut self, symbol: Token<'_>) -> Result<Operand> {
        let close = match symbol.text {
            "(" => ")",
            "[" => "]",
            sign => {
                let digits = self.expect_kind(TokenKind::Number, "a number")?.text;
                return self.number(symbol.span, &format!("{sign}{digits}"));
            }
        };
        let members = self.members(close)?;
        self.not_cloud(symbol.span, "ARRAY(…)");
        Ok(Operand::List(members))
    }

    /// Reads the rest of a constant or a call.
    fn operand_after_word(&mut self, word: Token<'_>) -> Result<Operand> {
        match word.text.to_ascii_uppercase().as_str() {
            "TRUE" => Ok(Operand::Value(Value::Bool(true))),
            "FALSE" => Ok(Operand::Value(Value::Bool(false))),
            "NULL" => Ok(Operand::Value(Value::Null)),
            "NOW" => self.now(),
            "ARRAY" => {
                self.expect("(")?;
                self.members(")").map(Operand::List)
            }
            constructor => self.constructor(word.span, constructor),
        }
    }

    fn number(&self, start: Span, text: &str) -> Result<Operand> {
        let value = if text.contains(['.', 'e', 'E']) {
            text.parse().ok().map(Value::Double)
        } else {
            text.parse().ok().map(Value::Int)
        };
        match value {
            Some(value) => Ok(Operand::Value(value)),
            None => self.fault(start, "this integer does not fit in 64 bits"),
        }
    }

    /// Reads operands with commas between, and then `close`. A last comma is allowed.
    fn members(&mut self, close: &'static str) -> Result<Vec<Operand>> {
        let mut members = Vec::new();
        while !self.eat(close) {
            members.push(self.nested(Self::operand)?);
            if !self.eat(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(members)
    }

    /// Reads the rest of `NOW() - INTERVAL 7 DAY`. Months and years have no fixed length, so they
    /// are calendar tests instead.
    fn now(&mut self) -> Result<Operand> {
        self.in_parentheses(|_| Ok(()))?;
        let mut offset = 0i64;
        loop {
            let start = self.here();
            let sign = if self.eat("-") {
                -1
            } else if self.eat("+") {
                1
            } else {
                return Ok(Operand::Now(offset));
            };
            // The keyword may be left out, as in `NOW() - 7 DAYS`.
            self.eat("INTERVAL");
            let count = self.expect_kind(TokenKind::Number, "a number")?.text;
            let unit_micros = self.interval_unit()?;

            let count = count.parse::<i64>().ok();
            let step = count.and_then(|count| count.checked_mul(sign * unit_micros));
            let Some(sum) = step.and_then(|step| offset.checked_add(step)) else {
                return self.fault(start, "an interval takes a whole number of a sane size");
            };
            offset = sum;
        }
    }

    /// Reads a unit such as DAY or DAYS, and gives its length in microseconds.
    fn interval_unit(&mut self) -> Result<i64> {
        for (unit, micros) in INTERVAL_UNITS {
            if self.eat_quietly(&format!("{unit}S")) || self.eat(unit) {
                return Ok(micros);
            }
        }
        Err(self.unexpected())
    }

    fn constructor(&mut self, start: Span, name: &str) -> Result<Operand> {
        self.expect("(")?;
        let arguments = if name == "KEY" { self.key_arguments()? } else { self.members(")")? };
        self.check_spelling_of_constructor(start, name, &arguments);
        Operand::call(name, arguments).or_else(|message| self.fault(start, message))
    }

    /// Notes each dialect that would refuse this call, with what it wants instead.
    fn check_spelling_of_constructor(&mut self, start: Span, name: &str, arguments: &[Operand]) {
        let text = match arguments {
            [Operand::Value(Value::Text(text))] => text.as_str(),
            _ => "",
        };
        if name == "DATETIME" && !text.is_empty() && !is_app_engine_datetime(text) {
            self.not_app_engine(start, "such time; write DATETIME('2018-02-01 09:30:00')");
        }

        let has_binding = arguments.iter().any(|argument| matches!(argument, Operand::Binding(_)));
        let cloud_wants = match name {
            "KEY" if has_binding => "the whole key as one binding, and none inside KEY(…)",
            "DATETIME" if is_cloud_datetime(text) => return,
            "DATETIME" | "DATE" | "TIME" => "DATETIME('2018-02-01T09:30:00Z')",
            "GEOPT" | "USER" | "CURSOR" | "DOUBLE" | "CONCAT" => {
                "a binding; it has no such literal"
            }
            _ => return,
        };
        self.not_cloud(start, cloud_wants);
    }

    /// Gives the partition's three names, and then kinds and ids in turn.
    fn key_arguments(&mut self) -> Result<Vec<Operand>> {
        let mut arguments = self.key_partition()?;
        let mut path_length = 0usize;
        loop {
            let argument = if path_length.is_multiple_of(2) {
                self.key_kind(path_length)?
            } else {
                self.nested(Self::operand)?
            };
            arguments.push(argument);
            path_length += 1;

            if !self.eat(",") {
                self.expect(")")?;
                return Ok(arguments);
            }
        }
    }

    /// Reads the `PROJECT('p'), NAMESPACE('n'),` that may start a key. A part that is left out is
    /// the query's.
    fn key_partition(&mut self) -> Result<Vec<Operand>> {
        let mut names = self.partition.names().map(str::to_owned);
        for (word, name) in Partition::WORDS.into_iter().zip(&mut names) {
            let start = self.here();
            if !self.eat_quietly(&format!("{word} (")) {
                continue;
            }
            *name = self.string()?;
            self.expect(")")?;
            if word == "DATABASE" {
                self.not_cloud(start, "a binding for a key in another database");
            }
            self.expect(",")?;
        }
        Ok(names.map(|name| Operand::Value(Value::Text(name))).into())
    }

    /// Cloud GQL writes a key's kind as a name, and App Engine's as a string. A string that is the
    /// whole path is a URL-safe key instead.
    fn key_kind(&mut self, position_in_path: usize) -> Result<Operand> {
        let start = self.here();
        // A bare name is Cloud GQL's form. Note that App Engine's GQL would refuse it.
        if !self.sees_operand() {
            let kind = self.name(Expected::Kind)?;
            self.not_app_engine(start, "bare kinds in a key; the kind goes in single quotes");
            return Ok(Operand::Value(Value::Text(kind.name)));
        }

        // Anything else is App Engine's form. Note what Cloud GQL would want in its place.
        let operand = self.nested(Self::operand)?;
        let is_whole_path = position_in_path == 0 && !self.sees(",");
        let cloud_wants = if is_whole_path { "the key's path" } else { "the kind without quotes" };
        self.not_cloud(start, cloud_wants);
        Ok(operand)
    }
}

/// Cloud GQL wants the `T`, the seconds and an offset, and a zero offset only as `Z`. It has no
/// leap seconds, and nothing finer than microseconds.
fn is_cloud_datetime(text: &str) -> bool {
    const DATE: usize = "2018-02-01".len();
    const BEFORE_SECONDS: usize = "2018-02-01T09:30:".len();
    const SHORTEST: usize = "2018-02-01T09:30:00Z".len();
    const SHORTEST_WITH_OFFSET: usize = "2018-02-01T09:30:00+09:00".len();

    let bytes = text.as_bytes();
    if bytes.len() < SHORTEST || !bytes[DATE].eq_ignore_ascii_case(&b'T') {
        return false;
    }
    let has_signed_offset = bytes.len() >= SHORTEST_WITH_OFFSET
        && matches!(bytes[bytes.len() - "+09:00".len()], b'+' | b'-');
    let has_offset = text.ends_with(['Z', 'z']) || (has_signed_offset && !text.ends_with("00:00"));
    // Only the leap second, 60, starts with a 6.
    let is_leap_second = bytes[BEFORE_SECONDS] == b'6';
    // A fraction's point is where the shortest form has its `Z`.
    let fraction_digits = bytes[SHORTEST..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    has_offset && !is_leap_second && fraction_digits <= 6
}

fn is_app_engine_datetime(text: &str) -> bool {
    jiff::civil::DateTime::strptime("%Y-%m-%d %H:%M:%S", text).is_ok()
}

/// What App Engine's GQL lacks, if an operand starts with this token.
fn foreign_to_app_engine(token: Token<'_>) -> Option<&str> {
    let text = token.text;
    match token.kind {
        TokenKind::Binding if text.starts_with('@') => Some("@; a binding starts with a colon"),
        TokenKind::String if text.starts_with('"') => Some("strings in double quotes"),
        TokenKind::Number if text.contains(['e', 'E']) => Some("exponents"),
        TokenKind::Symbol if text == "[" => Some("square brackets; a list goes in parentheses"),
        TokenKind::Word if token.is_one_of(CONSTANTS) => None,
        TokenKind::Word if !token.is_one_of(dialect::APP_ENGINE_CONSTRUCTORS) => Some(text),
        _ => None,
    }
}
