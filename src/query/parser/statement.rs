//! SELECT and AGGREGATE, and every clause but WHERE.

use super::{Expected, Parser, Result};
use crate::model::{Direction, Value};
use crate::query::{Aggregate, Function, Ident, Keyword, Operand, Paging, Query, Select, Sort};

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Result<Query> {
        let query = if self.sees("WHERE") || self.sees("ORDER") {
            self.bare_clauses()?
        } else {
            self.select(true)?
        };
        self.end()?;
        Ok(Query { partition: self.partition.clone(), ..query })
    }

    fn bare_clauses(&mut self) -> Result<Query> {
        let start = self.here();
        let Some(kind) = self.kind.clone() else {
            self.bump();
            return self.fault(start, "no kind is chosen; start with SELECT * FROM Kind");
        };
        // Its span is the first word alone.
        self.at += 1;
        self.not_cloud(start, "SELECT * FROM Kind first");
        self.at -= 1;
        self.clauses(Query::of_kind(&kind))
    }

    fn select(&mut self, outermost: bool) -> Result<Query> {
        let mut query = Query::default();
        if !self.eat("SELECT") {
            if !(outermost && self.eat("AGGREGATE")) {
                return Err(self.unexpected());
            }
            let aggregates = self.comma_separated(Self::aggregate)?;
            return self.over(aggregates);
        }
        let calls = ["COUNT (", "COUNT_UP_TO (", "SUM (", "AVG ("];
        if outermost && calls.iter().any(|call| self.sees(call)) {
            query.aggregates = self.comma_separated(Self::aggregate)?;
            if self.sees("OVER") {
                return self.over(query.aggregates);
            }
        } else {
            self.selection(&mut query)?;
        }
        if self.eat("FROM") {
            query.kind = Some(self.name(Expected::Kind)?);
        }
        let query = self.clauses(query)?;
        let sorts = query.order.iter().map(|sort| sort.span);
        let paging = [query.paging.limit_span, query.paging.offset_span];
        if let Some(span) = sorts.chain(paging).find(|span| span.end > 0)
            && !query.aggregates.is_empty()
        {
            self.not_cloud(span, "AGGREGATE … OVER (SELECT …) to sort or limit an aggregation");
        }
        Ok(query)
    }

    fn over(&mut self, aggregates: Vec<Aggregate>) -> Result<Query> {
        self.expect("OVER")?;
        self.expect("(")?;
        let inner = self.select(false)?;
        self.expect(")").map(|()| Query { aggregates, ..inner })
    }

    fn selection(&mut self, query: &mut Query) -> Result<()> {
        let distinct = self.eat("DISTINCT");
        if distinct && self.eat("ON") {
            self.expect("(")?;
            query.distinct_on = self.comma_separated(Self::property)?;
            self.expect(")")?;
        }
        let all_distinct = distinct && query.distinct_on.is_empty();
        if !all_distinct && self.eat("*") {
            return Ok(());
        }
        self.look_for(Expected::Text("COUNT(*)"));
        let properties = self.comma_separated(Self::property)?;
        if all_distinct {
            query.distinct_on.clone_from(&properties);
        }
        query.select = Select::of(properties);
        Ok(())
    }

    fn aggregate(&mut self) -> Result<Aggregate> {
        let start = self.here();
        let function = if self.eat("COUNT") {
            self.in_parentheses(|parser| parser.expect("*")).map(|()| Function::Count)?
        } else if self.eat("COUNT_UP_TO") {
            match self.in_parentheses(Self::operand)? {
                Operand::Value(Value::Int(most @ 0..)) => Function::CountUpTo(most.unsigned_abs()),
                _ => return self.fault(start, "COUNT_UP_TO takes a count of 0 or more"),
            }
        } else if self.eat("SUM") {
            Function::Sum(self.in_parentheses(Self::property)?.name)
        } else {
            self.expect("AVG")?;
            Function::Avg(self.in_parentheses(Self::property)?.name)
        };
        let alias =
            if self.eat("AS") { Some(self.name(Expected::Text("an alias"))?.name) } else { None };
        Ok(Aggregate { function, alias, span: self.since(start) })
    }

    pub(super) fn in_parentheses<T>(
        &mut self,
        inner: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.expect("(")?;
        let value = self.nested(inner)?;
        self.expect(")").map(|()| value)
    }

    fn clauses(&mut self, mut query: Query) -> Result<Query> {
        if self.eat("WHERE") {
            query.filter = self.disjunction()?;
        }
        if self.eat_quietly("ORDER") {
            self.expect("BY")?;
            query.order = self.comma_separated(Self::sort)?;
        } else {
            self.look_for(Expected::Text("ORDER BY"));
        }
        self.limit(&mut query.paging)?;
        let start = self.here();
        if query.paging.terms(Keyword::Offset).is_empty() && self.eat("OFFSET") {
            self.paging_term(Keyword::Offset, &mut query.paging)?;
            if self.eat_quietly("+") {
                self.paging_term(Keyword::Offset, &mut query.paging)?;
            }
            query.paging.offset_span = self.since(start);
        }
        let start = self.here();
        let hints = ["HINT ORDER_FIRST", "HINT FILTER_FIRST", "HINT ANCESTOR_FIRST"];
        if hints.iter().any(|hint| self.eat_quietly(hint)) {
            self.not_cloud(start, "no hint");
        }
        Ok(query)
    }

    fn sort(&mut self) -> Result<Sort> {
        let Ident { name, span } = self.property()?;
        let direction =
            if !self.eat("ASC") && self.eat("DESC") { Direction::Desc } else { Direction::Asc };
        Ok(Sort { property: name, direction, span: self.since(span) })
    }

    fn limit(&mut self, paging: &mut Paging) -> Result<()> {
        let start = self.here();
        if !self.eat("LIMIT") {
            return Ok(());
        }
        if self.eat_quietly("FIRST (") {
            self.paging_term(Keyword::Limit, paging)?;
            self.expect(",")?;
            self.paging_term(Keyword::Limit, paging)?;
            self.expect(")")?;
        } else if self.tokens.get(self.at + 1).is_some_and(|token| token.text == ",") {
            self.paging_term(Keyword::Offset, paging)?;
            self.bump();
            self.paging_term(Keyword::Limit, paging)?;
            paging.offset_span = self.since(start);
            self.not_cloud(start, "LIMIT count OFFSET offset");
            // Cloud's GQL prints them the other way round.
            paging.unbound.reverse();
        } else {
            self.paging_term(Keyword::Limit, paging)?;
        }
        paging.limit_span = self.since(start);
        Ok(())
    }

    fn paging_term(&mut self, keyword: Keyword, paging: &mut Paging) -> Result<()> {
        let start = self.here();
        self.last_property = None;
        let term = self.operand()?;
        match term {
            Operand::Value(Value::Int(0)) if keyword == Keyword::Limit => {
                self.not_app_engine(start, "LIMIT 0")
            }
            Operand::Value(Value::Int(_)) => {}
            _ => self.not_app_engine(start, "bindings or cursors in LIMIT and OFFSET"),
        }
        paging.add(keyword, term).or_else(|message| self.fault(start, message))
    }
}
