//! The WHERE clause. OR binds least tightly, then AND, then NOT.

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

/// What follows the property in a test.
enum ParsedPredicate {
    Plain(Op),
    /// As in `NOT LIKE` or `IS NOT MISSING`, which have no operator of their own.
    Negated(Op),
}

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
        match self.predicate(start)? {
            ParsedPredicate::Plain(op) => self.test(start, property, op),
            ParsedPredicate::Negated(op) => {
                let test = self.test(start, property, op)?;
                Ok(Filter::Not(Box::new(test), self.since(start)))
            }
        }
    }

    fn test(&self, start: Span, property: String, mut op: Op) -> Result<Filter> {
        match op.settle() {
            Ok(()) => Ok(Filter::Test(Test { property, op, span: self.since(start) })),
            Err(message) => self.fault(start, message),
        }
    }

    /// `"a" = 1` names a property in App Engine's dialect; `"a" = b` is a string in Cloud's.
    fn sees_name_in_double_quotes(&self) -> bool {
        let is_in_double_quotes = self.peek().is_some_and(|token| token.text.starts_with('"'));
        // The token two ahead is the one after the operator.
        is_in_double_quotes && self.sees_operand_ahead(2)
    }

    /// Reads a test that is written backwards, such as `3 < b`, and turns it round.
    fn value_first(&mut self, start: Span) -> Result<Filter> {
        let operand = self.operand()?;
        self.not_app_engine(start, "conditions that start with a value");
        let op = match self.comparison() {
            Some(Cmp::Lt) => Op::Compare(Cmp::Gt, operand),
            Some(Cmp::Le) => Op::Compare(Cmp::Ge, operand),
            Some(Cmp::Gt) => Op::Compare(Cmp::Lt, operand),
            Some(Cmp::Ge) => Op::Compare(Cmp::Le, operand),
            Some(symmetric) => Op::Compare(symmetric, operand),
            // `3 IN tags` asks whether the list has that element, which is what `tags = 3` means.
            None if self.eat("IN") => Op::Compare(Cmp::Eq, operand),
            None => {
                self.expect("HAS DESCENDANT")?;
                Op::HasAncestor(operand)
            }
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
        for (symbol, cmp) in COMPARISONS {
            if self.eat(symbol) {
                return Some(cmp);
            }
        }
        None
    }

    /// Reads an operator with its operands. `start` is the start of the test.
    fn predicate(&mut self, start: Span) -> Result<ParsedPredicate> {
        if let Some(cmp) = self.comparison() {
            return Ok(ParsedPredicate::Plain(Op::Compare(cmp, self.operand()?)));
        }
        if self.eat("CONTAINS") {
            let operand = self.operand()?;
            self.spellings.push((self.since(start), Spelling::Contains));
            return Ok(ParsedPredicate::Plain(Op::Compare(Cmp::Eq, operand)));
        }
        if self.eat("HAS ANCESTOR") {
            return Ok(ParsedPredicate::Plain(Op::HasAncestor(self.operand()?)));
        }
        if self.eat("IS") {
            return self.after_is(start);
        }

        let is_negated = self.eat("NOT");
        match self.negatable_op()? {
            Op::In(list) if is_negated => Ok(ParsedPredicate::Plain(Op::NotIn(list))),
            op if is_negated => Ok(ParsedPredicate::Negated(op)),
            op => Ok(ParsedPredicate::Plain(op)),
        }
    }

    /// Reads the rest of `IS [NOT] MISSING` or `IS [NOT] NULL`.
    fn after_is(&mut self, start: Span) -> Result<ParsedPredicate> {
        let is_negated = self.eat("NOT");
        if self.eat("MISSING") {
            let predicate =
                if is_negated { ParsedPredicate::Negated } else { ParsedPredicate::Plain };
            return Ok(predicate(Op::Missing));
        }

        self.expect("NULL")?;
        if is_negated {
            self.not_cloud(start, "!= NULL");
        }
        let cmp = if is_negated { Cmp::Ne } else { Cmp::Eq };
        Ok(ParsedPredicate::Plain(Op::Compare(cmp, Operand::Value(Value::Null))))
    }

    /// Reads one of the operators that NOT may come before.
    fn negatable_op(&mut self) -> Result<Op> {
        if self.eat("IN") {
            return match Unit::ALL.into_iter().find(|unit| self.eat(unit.keyword())) {
                Some(unit) => self.in_parentheses(|parser| parser.period(unit)),
                None => Ok(Op::In(self.list()?)),
            };
        }
        for (keyword, fold) in [("LIKE", false), ("ILIKE", true)] {
            if self.eat(keyword) {
                let pattern = self.operand()?;
                return Ok(Op::Like { pattern, escape: self.escape()?, fold });
            }
        }
        if self.eat("MATCH") {
            return Ok(Op::Match(self.operand()?));
        }
        if self.eat("WITHIN") {
            return self.area();
        }

        self.expect("BETWEEN")?;
        let low = self.operand()?;
        self.expect("AND")?;
        Ok(Op::Between(low, self.operand()?))
    }

    /// Reads `5000 OF centre` or `BOX(south_west, north_east)`.
    fn area(&mut self) -> Result<Op> {
        if self.eat("BOX") {
            return self.in_parentheses(|parser| {
                let south_west = parser.operand()?;
                parser.expect(",")?;
                Ok(Op::InBox { south_west, north_east: parser.operand()? })
            });
        }
        let metres = self.operand()?;
        self.expect("OF")?;
        Ok(Op::Near { metres, centre: self.operand()? })
    }

    /// Reads the operand of an IN. It offers `ARRAY(` in errors and completions.
    fn list(&mut self) -> Result<Operand> {
        self.look_for(Expected::Text("ARRAY("));
        self.operand()
    }

    /// Reads the `ESCAPE '!'` that may follow a pattern.
    fn escape(&mut self) -> Result<Option<char>> {
        let start = self.here();
        if !self.eat_quietly("ESCAPE") {
            return Ok(None);
        }
        match self.string()?.parse() {
            Ok(escape) => Ok(Some(escape)),
            Err(_) => self.fault(start, "ESCAPE takes one character"),
        }
    }

    /// Reads the arguments of `MONTH('2018-02', 'Asia/Tokyo')` and the like.
    fn period(&mut self, unit: Unit) -> Result<Op> {
        let moment = self.operand()?;
        let mut zone = Zone::default();
        if self.eat(",") {
            let start = self.here();
            let name = self.string()?;
            zone = Zone::try_from(name).or_else(|message| self.fault(start, message))?;
        }
        Ok(Op::InPeriod(Calendar { unit, zone }, moment))
    }

    pub(super) fn string(&mut self) -> Result<String> {
        let token = self.expect_kind(TokenKind::String, "a string")?;
        Ok(self.unquote(token))
    }
}
