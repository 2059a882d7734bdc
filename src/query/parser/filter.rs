//! The WHERE clause.

use super::{Expected, Parser, Result, Spelling};
use crate::model::{KEY, Value};
use crate::query::calendar::{Calendar, Unit, Zone};
use crate::query::lexer::TokenKind;
use crate::query::{Cmp, Filter, Op, Operand, Span, Test};

const COMPARISONS: [(&str, Cmp); 6] = [
    ("=", Cmp::Eq),
    ("!=", Cmp::Ne),
    ("<", Cmp::Lt),
    ("<=", Cmp::Le),
    (">", Cmp::Gt),
    (">=", Cmp::Ge),
];

impl Parser<'_> {
    pub(super) fn disjunction(&mut self) -> Result<Filter> {
        let mut parts = vec![self.conjunction()?];
        while self.eat("OR") {
            parts.push(self.conjunction()?);
        }
        Ok(Filter::any(parts))
    }

    fn conjunction(&mut self) -> Result<Filter> {
        let mut parts = vec![self.condition()?];
        while self.eat("AND") {
            parts.push(self.condition()?);
        }
        Ok(Filter::all(parts))
    }

    fn condition(&mut self) -> Result<Filter> {
        let start = self.here();
        if self.eat_quietly("NOT") {
            let inner = self.nested(Self::condition)?;
            return Ok(Filter::Not(Box::new(inner), self.since(start)));
        }
        if self.sees("(") {
            self.not_app_engine(start, "parentheses around conditions");
            return self.in_parentheses(Self::disjunction);
        }
        if self.eat_quietly("ANCESTOR IS") {
            let op = Op::HasAncestor(self.operand()?);
            self.not_cloud(start, "__key__ HAS ANCESTOR key");
            return self.test(start, KEY.to_owned(), op);
        }
        if self.sees_operand() && !self.sees_name_in_double_quotes() {
            return self.value_first(start);
        }
        let property = self.property()?.name;
        self.last_property = Some(property.clone());
        let (op, negated) = self.operator(start)?;
        let test = self.test(start, property, op)?;
        Ok(if negated { Filter::Not(Box::new(test), self.since(start)) } else { test })
    }

    fn test(&self, start: Span, property: String, mut op: Op) -> Result<Filter> {
        match op.settle() {
            Ok(()) => Ok(Filter::Test(Test { property, op, span: self.since(start) })),
            Err(message) => self.fault(start, message),
        }
    }

    /// `"a" = 1` names a property in App Engine's dialect; `"a" = b` is a string in Cloud's.
    fn sees_name_in_double_quotes(&mut self) -> bool {
        if !self.peek().is_some_and(|token| token.text.starts_with('"')) {
            return false;
        }
        self.at += 2;
        let value_follows = self.sees_operand();
        self.at -= 2;
        value_follows
    }

    fn value_first(&mut self, start: Span) -> Result<Filter> {
        let operand = self.operand()?;
        self.not_app_engine(start, "conditions that start with a value");
        let op = match self.comparison() {
            Some(Cmp::Lt) => Op::Compare(Cmp::Gt, operand),
            Some(Cmp::Le) => Op::Compare(Cmp::Ge, operand),
            Some(Cmp::Gt) => Op::Compare(Cmp::Lt, operand),
            Some(Cmp::Ge) => Op::Compare(Cmp::Le, operand),
            Some(symmetric) => Op::Compare(symmetric, operand),
            None if self.eat("IN") => Op::Compare(Cmp::Eq, operand),
            None => self.expect("HAS DESCENDANT").map(|()| Op::HasAncestor(operand))?,
        };
        let property = self.property()?.name;
        self.test(start, property, op)
    }

    fn comparison(&mut self) -> Option<Cmp> {
        let start = self.here();
        for (symbol, cmp, instead) in [("<>", Cmp::Ne, "!="), ("==", Cmp::Eq, "=")] {
            if self.eat_quietly(symbol) {
                self.not_cloud(start, instead);
                return Some(cmp);
            }
        }
        COMPARISONS.into_iter().find(|(symbol, _)| self.eat(symbol)).map(|(_, cmp)| cmp)
    }

    /// The operator with its operands, and whether a NOT belongs around the test.
    fn operator(&mut self, start: Span) -> Result<(Op, bool)> {
        if let Some(cmp) = self.comparison() {
            return Ok((Op::Compare(cmp, self.operand()?), false));
        }
        if self.eat("CONTAINS") {
            let operand = self.operand()?;
            self.spellings.push((self.since(start), Spelling::Contains));
            return Ok((Op::Compare(Cmp::Eq, operand), false));
        }
        if self.eat("HAS ANCESTOR") {
            return Ok((Op::HasAncestor(self.operand()?), false));
        }
        if self.eat("IS") {
            let negated = self.eat("NOT");
            if self.eat("MISSING") {
                return Ok((Op::Missing, negated));
            }
            self.expect("NULL")?;
            if negated {
                self.not_cloud(start, "!= NULL");
            }
            let cmp = if negated { Cmp::Ne } else { Cmp::Eq };
            return Ok((Op::Compare(cmp, Operand::Value(Value::Null)), false));
        }
        let negated = self.eat("NOT");
        let op = if self.eat("IN") {
            match self.period()? {
                Some(within) => within,
                None if negated => return Ok((Op::NotIn(self.list()?), false)),
                None => Op::In(self.list()?),
            }
        } else if self.eat("LIKE") {
            self.like(false)?
        } else if self.eat("ILIKE") {
            self.like(true)?
        } else if self.eat("MATCH") {
            Op::Match(self.operand()?)
        } else {
            self.expect("BETWEEN")?;
            let low = self.operand()?;
            self.expect("AND")?;
            Op::Between(low, self.operand()?)
        };
        Ok((op, negated))
    }

    fn list(&mut self) -> Result<Operand> {
        self.look_for(Expected::Text("ARRAY("));
        self.operand()
    }

    fn like(&mut self, fold: bool) -> Result<Op> {
        let pattern = self.operand()?;
        let start = self.here();
        let mut escape = None;
        if self.eat_quietly("ESCAPE") {
            let text = self.string()?;
            let Ok(only) = text.parse() else {
                return self.fault(start, "ESCAPE takes one character");
            };
            escape = Some(only);
        }
        Ok(Op::Like { pattern, escape, fold })
    }

    /// `MONTH('2018-02', 'Asia/Tokyo')` and the like.
    fn period(&mut self) -> Result<Option<Op>> {
        let Some(unit) = Unit::ALL.into_iter().find(|unit| self.eat(unit.keyword())) else {
            return Ok(None);
        };
        self.in_parentheses(|parser| {
            let moment = parser.operand()?;
            let mut zone = Zone::default();
            if parser.eat(",") {
                let start = parser.here();
                zone =
                    Zone::try_from(parser.string()?).or_else(|fault| parser.fault(start, fault))?;
            }
            Ok(Some(Op::Within(Calendar { unit, zone }, moment)))
        })
    }

    pub(super) fn string(&mut self) -> Result<String> {
        let Some(token) = self.peek().filter(|token| token.kind == TokenKind::String) else {
            self.look_for(Expected::Text("a string"));
            return Err(self.unexpected());
        };
        self.bump();
        Ok(self.unquote(token))
    }
}
