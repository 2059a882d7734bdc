//! SELECT and AGGREGATE, and every clause but WHERE.

use super::{Expected, Parser, Result};
use crate::model::{Direction, Value};
use crate::query::{Aggregate, Function, Ident, Keyword, Operand, Paging, Query, Select, Sort};

const AGGREGATE_CALLS: [&str; 4] = ["COUNT (", "COUNT_UP_TO (", "SUM (", "AVG ("];

/// App Engine's GQL takes these at the end. They have no effect on the rows.
const HINTS: [&str; 3] = ["HINT ORDER_FIRST", "HINT FILTER_FIRST", "HINT ANCESTOR_FIRST"];

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Result<Query> {
        let query = if self.sees("WHERE") || self.sees("ORDER") {
            self.bare_clauses()?
        } else if self.eat("SELECT") {
            if AGGREGATE_CALLS.iter().any(|call| self.sees(call)) {
                self.select_aggregates()?
            } else {
                self.select_rows()?
            }
        } else {
            self.expect("AGGREGATE")?;
            let aggregates = self.comma_separated(Self::aggregate)?;
            self.over(aggregates)?
        };
        self.end()?;
        Ok(Query { partition: self.partition.clone(), ..query })
    }

    /// Reads text that starts at WHERE or ORDER BY, which is about the default kind.
    fn bare_clauses(&mut self) -> Result<Query> {
        let first_word = self.here();
        let Some(kind) = self.kind.clone() else {
            // The word is taken so that the error's span covers it.
            self.bump();
            return self.fault(first_word, "no kind is chosen; start with SELECT * FROM Kind");
        };
        // A spelling's span ends at the last token taken, so the word is taken for a moment.
        self.position += 1;
        self.not_cloud(first_word, "SELECT * FROM Kind first");
        self.position -= 1;
        self.clauses(Query::of_kind(&kind))
    }

    /// Reads what follows SELECT in a query for entities, keys or a projection.
    fn select_rows(&mut self) -> Result<Query> {
        let query = self.selection()?;
        self.kind_and_clauses(query)
    }

    /// Reads what follows SELECT in `SELECT COUNT(*) FROM …` or `SELECT COUNT(*) OVER (…)`.
    fn select_aggregates(&mut self) -> Result<Query> {
        let aggregates = self.comma_separated(Self::aggregate)?;
        if self.sees("OVER") {
            return self.over(aggregates);
        }
        let query = self.kind_and_clauses(Query { aggregates, ..Query::default() })?;

        let sorts = query.order.iter().map(|sort| sort.span);
        let paging = [query.paging.limit_span, query.paging.offset_span];
        // A clause that was not written has an empty span.
        if let Some(span) = sorts.chain(paging).find(|span| !span.range().is_empty()) {
            self.not_cloud(span, "AGGREGATE … OVER (SELECT …) to sort or limit an aggregation");
        }
        Ok(query)
    }

    /// Reads `OVER (SELECT …)`, and gives the inner query these aggregates.
    fn over(&mut self, aggregates: Vec<Aggregate>) -> Result<Query> {
        self.expect("OVER")?;
        self.expect("(")?;
        self.expect("SELECT")?;
        let rows = self.select_rows()?;
        self.expect(")")?;
        Ok(Query { aggregates, ..rows })
    }

    /// Reads any DISTINCT and then the `*` or the properties, into a query that has nothing else
    /// yet.
    fn selection(&mut self) -> Result<Query> {
        let mut query = Query::default();
        let mut is_all_distinct = self.eat("DISTINCT");
        if is_all_distinct && self.eat("ON") {
            is_all_distinct = false;
            self.expect("(")?;
            query.distinct_on = self.comma_separated(Self::property)?;
            self.expect(")")?;
        }
        if !is_all_distinct && self.eat("*") {
            return Ok(query);
        }

        self.look_for(Expected::Text("COUNT(*)"));
        let properties = self.comma_separated(Self::property)?;
        if is_all_distinct {
            query.distinct_on.clone_from(&properties);
        }
        query.select = Select::of(properties);
        Ok(query)
    }

    fn aggregate(&mut self) -> Result<Aggregate> {
        let start = self.here();
        let function = if self.eat("COUNT") {
            self.in_parentheses(|parser| parser.expect("*"))?;
            Function::Count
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

        let mut alias = None;
        if self.eat("AS") {
            alias = Some(self.name(Expected::Text("an alias"))?.name);
        }
        Ok(Aggregate { function, alias, span: self.since(start) })
    }

    fn kind_and_clauses(&mut self, mut query: Query) -> Result<Query> {
        if self.eat("FROM") {
            query.kind = Some(self.name(Expected::Kind)?);
        }
        self.clauses(query)
    }

    /// Reads everything from WHERE on into `query`.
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
        self.offset(&mut query.paging)?;

        let start = self.here();
        if HINTS.iter().any(|hint| self.eat_quietly(hint)) {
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

    /// Reads `LIMIT 5`, `LIMIT FIRST(@cursor, 5)`, or App Engine's `LIMIT 10, 5` with its offset.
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
        } else if self.peek_ahead(1).is_some_and(|token| token.text == ",") {
            self.paging_term(Keyword::Offset, paging)?;
            self.bump();
            self.paging_term(Keyword::Limit, paging)?;
            paging.offset_span = self.since(start);
            self.not_cloud(start, "LIMIT count OFFSET offset");
            // The bindings are listed as Cloud GQL prints them, which is with the limit first.
            paging.unbound.reverse();
        } else {
            self.paging_term(Keyword::Limit, paging)?;
        }
        paging.limit_span = self.since(start);
        Ok(())
    }

    /// Reads `OFFSET 10` or `OFFSET @cursor + 10`, unless LIMIT gave the offset.
    fn offset(&mut self, paging: &mut Paging) -> Result<()> {
        let start = self.here();
        let is_given = !paging.terms(Keyword::Offset).is_empty();
        if is_given || !self.eat("OFFSET") {
            return Ok(());
        }
        self.paging_term(Keyword::Offset, paging)?;
        if self.eat_quietly("+") {
            self.paging_term(Keyword::Offset, paging)?;
        }
        paging.offset_span = self.since(start);
        Ok(())
    }

    /// Reads one count, cursor or binding of a LIMIT or an OFFSET into `paging`.
    fn paging_term(&mut self, keyword: Keyword, paging: &mut Paging) -> Result<()> {
        let start = self.here();
        // A value here is compared with no property, so completions must not offer the last one's.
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
