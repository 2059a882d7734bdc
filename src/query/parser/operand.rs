//! Literals, bindings, lists and times relative to now.

use super::{Expected, Parser, Result};
use crate::model::Partition;
use crate::model::Value;
use crate::query::lexer::{self, Token, TokenKind};
use crate::query::print::INTERVAL_UNITS;
use crate::query::{Operand, Span, dialect, literal};

impl Parser<'_> {
    pub(super) fn sees_operand(&self) -> bool {
        let Some(token) = self.peek() else { return false };
        let called = self.tokens.get(self.at + 1).is_some_and(|next| next.text == "(");
        match token.kind {
            TokenKind::String | TokenKind::Number | TokenKind::Binding => true,
            TokenKind::Symbol => "([+-".contains(token.text),
            TokenKind::Word if called => {
                lexer::is_listed("ARRAY NOW", token.text)
                    || lexer::is_listed(literal::CONSTRUCTORS, token.text)
            }
            TokenKind::Word => lexer::is_listed("TRUE FALSE NULL", token.text),
            _ => false,
        }
    }

    pub(super) fn operand(&mut self) -> Result<Operand> {
        let Some(token) = self.peek().filter(|_| self.sees_operand()) else {
            self.look_for(Expected::Value);
            let mut error = self.unexpected();
            if self.peek().is_some_and(|token| token.kind == TokenKind::Word) {
                error.message += "; text goes in quotes";
            }
            return Err(error);
        };
        self.bump();
        let start = token.span;
        if let Some(what) = foreign_to_app_engine(token) {
            self.not_app_engine(start, what);
        }
        let value = match (token.kind, token.text.to_ascii_uppercase().as_str()) {
            (TokenKind::String, _) => Value::Text(self.unquote(token)),
            (TokenKind::Number, _) => self.number(start, token.text)?,
            (TokenKind::Binding, _) => {
                if token.text.starts_with(':') {
                    self.not_cloud(start, "a binding with @");
                }
                let name = &token.text[1..];
                if name.starts_with('0') || (name.starts_with("__") && name.ends_with("__")) {
                    self.not_cloud(
                        start,
                        "a binding's number from 1, or a name that is not reserved",
                    );
                }
                return Ok(Operand::Binding(name.to_owned()));
            }
            (_, sign @ ("+" | "-")) => {
                let digits = self.digits()?;
                self.number(start, &format!("{sign}{digits}"))?
            }
            (_, open @ ("(" | "[")) => {
                let members = self.members(if open == "(" { ")" } else { "]" })?;
                self.not_cloud(start, "ARRAY(…)");
                return Ok(Operand::List(members));
            }
            (_, "ARRAY") => {
                self.bump();
                return self.members(")").map(Operand::List);
            }
            (_, "TRUE") => Value::Bool(true),
            (_, "FALSE") => Value::Bool(false),
            (_, "NULL") => Value::Null,
            (_, "NOW") => return self.now(),
            (_, constructor) => return self.constructor(start, constructor),
        };
        Ok(Operand::Value(value))
    }

    fn digits(&mut self) -> Result<String> {
        let Some(Token { kind: TokenKind::Number, text, .. }) = self.peek() else {
            self.look_for(Expected::Text("a number"));
            return Err(self.unexpected());
        };
        self.bump();
        Ok(text.to_owned())
    }

    fn number(&self, start: Span, text: &str) -> Result<Value> {
        let value = if text.contains(['.', 'e', 'E']) {
            text.parse().ok().map(Value::Double)
        } else {
            text.parse().ok().map(Value::Int)
        };
        value.map_or_else(|| self.fault(start, "this integer does not fit in 64 bits"), Ok)
    }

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

    /// `NOW() - INTERVAL 7 DAY`. Months and years have no fixed length, so they are calendar tests.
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
                break;
            };
            self.eat("INTERVAL");
            let count = self.digits()?;
            let unit = INTERVAL_UNITS
                .iter()
                .find(|(unit, _)| self.eat_quietly(&format!("{unit}S")) || self.eat(unit));
            let Some((_, micros)) = unit else { return Err(self.unexpected()) };
            let step = count.parse::<i64>().ok().and_then(|count| count.checked_mul(sign * micros));
            match step.and_then(|step| offset.checked_add(step)) {
                Some(sum) => offset = sum,
                None => {
                    return self.fault(start, "an interval takes a whole number of a sane size");
                }
            }
        }
        Ok(Operand::Now(offset))
    }

    fn constructor(&mut self, start: Span, name: &str) -> Result<Operand> {
        self.bump();
        let arguments = if name == "KEY" { self.key_arguments()? } else { self.members(")")? };
        let text = match &arguments[..] {
            [Operand::Value(Value::Text(text))] => text.as_str(),
            _ => "",
        };
        if name == "DATETIME" && !text.is_empty() && !is_app_engine_datetime(text) {
            self.not_app_engine(start, "such time; write DATETIME('2018-02-01 09:30:00')");
        }
        if name == "KEY" && arguments.iter().any(|it| matches!(it, Operand::Binding(_))) {
            self.not_cloud(start, "the whole key as one binding, and none inside KEY(…)");
        }
        let instead = match name {
            "DATETIME" if is_cloud_datetime(text) => None,
            "DATETIME" | "DATE" | "TIME" => Some("DATETIME('2018-02-01T09:30:00Z')"),
            "GEOPT" | "USER" | "CURSOR" | "DOUBLE" | "CONCAT" => {
                Some("a binding; it has no such literal")
            }
            _ => None,
        };
        if let Some(instead) = instead {
            self.not_cloud(start, instead);
        }
        Operand::call(name, arguments).or_else(|message| self.fault(start, message))
    }

    /// The partition's three parts, then kinds and ids in turn.
    fn key_arguments(&mut self) -> Result<Vec<Operand>> {
        let mut arguments = Vec::new();
        for (word, mut name) in
            Partition::WORDS.into_iter().zip(self.partition.names().map(str::to_owned))
        {
            let start = self.here();
            if self.eat_quietly(&format!("{word} (")) {
                name = self.string()?;
                self.expect(")")?;
                if word == "DATABASE" {
                    self.not_cloud(start, "a binding for a key in another database");
                }
                self.expect(",")?;
            }
            arguments.push(Operand::Value(Value::Text(name)));
        }
        loop {
            let start = self.here();
            let is_kind = arguments.len() % 2 == 1;
            if is_kind && !self.sees_operand() {
                arguments.push(Operand::Value(Value::Text(self.name(Expected::Kind)?.name)));
                self.not_app_engine(start, "bare kinds in a key; the kind goes in single quotes");
            } else {
                arguments.push(self.nested(Self::operand)?);
                if is_kind {
                    let is_encoded = arguments.len() == 4 && !self.sees(",");
                    self.not_cloud(
                        start,
                        if is_encoded { "the key's path" } else { "the kind without quotes" },
                    );
                }
            }
            if !self.eat(",") {
                return self.expect(")").map(|()| arguments);
            }
        }
    }
}

/// Cloud GQL wants the `T`, the seconds and an offset, and a zero offset only as `Z`. It has no
/// leap seconds, and nothing finer than microseconds.
fn is_cloud_datetime(text: &str) -> bool {
    let bytes = text.as_bytes();
    let signed_offset = bytes.len() >= 25 && matches!(bytes[bytes.len() - 6], b'+' | b'-');
    let offset = text.ends_with(['Z', 'z']) || (signed_offset && !text.ends_with("00:00"));
    let fraction = bytes.iter().skip(20).take_while(|byte| byte.is_ascii_digit()).count();
    let is_precise = fraction <= 6 && bytes.get(17) != Some(&b'6');
    bytes.len() >= 20 && bytes[10].eq_ignore_ascii_case(&b'T') && offset && is_precise
}

fn is_app_engine_datetime(text: &str) -> bool {
    jiff::civil::DateTime::strptime("%Y-%m-%d %H:%M:%S", text).is_ok()
}

/// What App Engine's GQL lacks, if an operand starts with this token.
fn foreign_to_app_engine(token: Token<'_>) -> Option<&str> {
    let is_known = |word| {
        lexer::is_listed("TRUE FALSE NULL", word)
            || lexer::is_listed(dialect::APP_ENGINE_CONSTRUCTORS, word)
    };
    match (token.kind, token.text) {
        (TokenKind::Binding, text) if text.starts_with('@') => {
            Some("@; a binding starts with a colon")
        }
        (TokenKind::String, text) if text.starts_with('"') => Some("strings in double quotes"),
        (TokenKind::Number, text) if text.contains(['e', 'E']) => Some("exponents"),
        (TokenKind::Symbol, "[") => Some("square brackets; a list goes in parentheses"),
        (TokenKind::Word, word) if !is_known(word) => Some(word),
        _ => None,
    }
}
