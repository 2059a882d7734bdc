//! One shape's tactic, as the calls that set up its search.
//!
//! A method gives `None` if the shape has an operand that the language cannot spell.

use super::Language;
use super::conditions::ConditionWriter;
use super::declare::whole_interval;
use super::recipe_writer::DeclaredRecipe;
use super::syntax::Expression::{self, Code};
use crate::derive::{Ask, RangeEnd, Technique};
use crate::model::{Column, Direction, KEY};
use crate::plan::{Pick, Pin, Route};
use crate::query::pattern::{Pattern, Piece};
use crate::query::{Filter, Keyword, Op, Operand, Query, Test};

pub struct StepWriter<'a> {
    pub conditions: ConditionWriter<'a>,
    /// The recipes of the shape's kind.
    pub recipes: &'a [DeclaredRecipe<'a>],
}

/// A property, an operator and a value, as the client libraries take them.
type SentFilter = [Expression; 3];

/// How `!=` and NOT IN reach Datastore.
#[derive(Clone, Copy, PartialEq)]
enum Negations {
    AsWritten,
    /// As a query for each gap between the values.
    AsRanges,
}

/// A call of one of the search's methods.
fn step(method: &'static str, arguments: impl Into<Vec<Expression>>) -> Expression {
    Expression::method("search", method, arguments.into())
}

impl StepWriter<'_> {
    fn language(&self) -> Language {
        self.conditions.language
    }

    /// The calls for one shape. `example` is its route for one search, and gives only the order.
    pub fn steps(&self, pin: &Pin, example: &Route) -> Option<Vec<Expression>> {
        let Pin { shape, tactic } = pin;
        let negations = if tactic.fans_out { Negations::AsRanges } else { Negations::AsWritten };

        let mut steps = Vec::new();
        for (clause, pick) in shape.filter.clauses().iter().zip(&tactic.picks) {
            match pick {
                Pick::Client => steps.push(self.keep(clause)?),
                Pick::Native => steps.extend(self.natively(clause, negations)?),
                Pick::Recipe(name) => steps.extend(self.by_recipe(clause, name)?),
            }
        }

        let sorts = sorts_of(example);
        if !sorts.is_empty() {
            steps.push(step(if tactic.client_sort { "sort_in_client" } else { "order_by" }, sorts));
        }
        steps.extend(self.limit(shape)?);
        if tactic.fans_out {
            steps.push(step("fan_out", []));
        }
        if tactic.keys_first {
            steps.push(step("keys_first", []));
        }
        Some(steps)
    }

    /// One step, or none if the shape has no limit.
    fn limit(&self, shape: &Query) -> Option<Vec<Expression>> {
        let bound = shape.paging.unbound.iter().find(|(keyword, _)| *keyword == Keyword::Limit);
        let size = match (bound, shape.paging.limit) {
            (Some((_, binding)), _) => self.value(&Operand::Binding(binding.clone()))?,
            (None, Some(limit)) => Expression::number(limit),
            (None, None) => return Some(Vec::new()),
        };
        Some(vec![step("limit", [size])])
    }

    /// The step that has the client test each result against the clause.
    fn keep(&self, clause: &Filter) -> Option<Expression> {
        Some(step("keep", [self.conditions.condition(clause)?]))
    }

    /// An operand for a query. Queries are built before they run, so the clock is read now.
    fn value(&self, operand: &Operand) -> Option<Expression> {
        match operand {
            Operand::Now(0) => Some(Code(format!("search.{}", self.language().member("now")))),
            Operand::Now(offset) => Some(step("moment", [Expression::number(offset)])),
            Operand::List(members) => {
                let members = members.iter().map(|member| self.value(member));
                Some(Expression::list("any", members.collect::<Option<_>>()?))
            }
            _ => self.conditions.operand(operand),
        }
    }

    fn list_of_one(&self, operand: &Operand) -> Option<Expression> {
        Some(Expression::list("any", vec![self.value(operand)?]))
    }

    /// The steps that send a clause in Datastore's own operators.
    fn natively(&self, clause: &Filter, negations: Negations) -> Option<Vec<Expression>> {
        let mut steps = Vec::new();
        for part in clause.conjuncts() {
            match part.as_test() {
                Some(test) => steps.extend(self.native_test(part, test, negations)?),
                None => steps.push(self.either(part)?),
            }
        }
        Some(steps)
    }

    fn native_test(
        &self,
        clause: &Filter,
        test: &Test,
        negations: Negations,
    ) -> Option<Vec<Expression>> {
        let property = Expression::text(&test.property);
        let as_ranges = negations == Negations::AsRanges && test.op.is_negation();
        let steps = match &test.op {
            Op::HasAncestor(key) => vec![step("under", [self.value(key)?])],
            // The only pattern with a binding that is sent natively is `CONCAT(@start, '%')`.
            Op::Like { pattern: Operand::Call(_, parts), .. } => {
                vec![step("starts_with", [property, self.value(parts.first()?)?])]
            }
            Op::Like { .. } => self.fixed_prefix(clause, property, &Pattern::of(&test.op)?)?,
            Op::NotIn(list) if as_ranges => vec![step("outside", [property, self.value(list)?])],
            Op::Compare(_, value) if as_ranges => {
                vec![step("outside", [property, self.list_of_one(value)?])]
            }
            _ => self.filters(test)?.into_iter().map(|filter| step("where", filter)).collect(),
        };
        Some(steps)
    }

    /// The steps for a LIKE with no binding. Without wildcards it is an equality. Otherwise its
    /// prefix is sent, and the client tests whatever else the pattern asks.
    fn fixed_prefix(
        &self,
        clause: &Filter,
        property: Expression,
        pattern: &Pattern,
    ) -> Option<Vec<Expression>> {
        if let [Piece::Text(text)] = &pattern.pieces[..] {
            let equality = [property, Expression::text("="), Expression::text(text)];
            return Some(vec![step("where", equality)]);
        }

        let mut steps = vec![step("starts_with", [property, Expression::text(pattern.prefix()?)])];
        if !pattern.is_one_ended() {
            steps.push(self.keep(clause)?);
        }
        Some(steps)
    }

    fn filter(&self, property: &str, operator: &str, operand: &Operand) -> Option<SentFilter> {
        Some([Expression::text(property), Expression::text(operator), self.value(operand)?])
    }

    /// The filters that say the same as a test, in one query.
    fn filters(&self, test: &Test) -> Option<Vec<SentFilter>> {
        let property = &test.property;
        let language = self.language();
        let filters = match &test.op {
            Op::Compare(cmp, operand) => vec![self.filter(property, cmp.symbol(), operand)?],
            Op::In(list) => vec![self.filter(property, language.pick("IN", "in"), list)?],
            Op::NotIn(list) => {
                vec![self.filter(property, language.pick("NOT_IN", "not-in"), list)?]
            }
            Op::Between(low, high) => {
                vec![self.filter(property, ">=", low)?, self.filter(property, "<=", high)?]
            }
            _ => return None,
        };
        Some(filters)
    }

    /// An OR is always sent as a query for each of its branches.
    fn either(&self, filter: &Filter) -> Option<Expression> {
        let mut alternatives = Vec::new();
        for tests in branches(filter) {
            let mut queries = vec![Vec::new()];
            for test in tests {
                queries = product(&queries, &self.queries_within_or(test)?);
            }
            for filters in queries {
                let tuples = filters.into_iter().map(|filter| Expression::Tuple(filter.into()));
                alternatives.push(Expression::list("Filter", tuples.collect()));
            }
        }
        Some(step("either", alternatives))
    }

    /// The filters of each query for a test inside an OR, where a `!=` is both its sides.
    fn queries_within_or(&self, test: &Test) -> Option<Vec<Vec<SentFilter>>> {
        match &test.op {
            Op::Compare(_, value) if test.op.is_negation() => {
                let below = self.filter(&test.property, "<", value)?;
                let above = self.filter(&test.property, ">", value)?;
                Some(vec![vec![below], vec![above]])
            }
            Op::NotIn(_) => None,
            _ => Some(vec![self.filters(test)?]),
        }
    }

    fn by_recipe(&self, clause: &Filter, name: &str) -> Option<Vec<Expression>> {
        let declared = self.recipes.iter().find(|declared| declared.recipe.name == name)?;

        // The lookup for a fixed clause is worked out here, and its terms are written as literals.
        if !clause.has_bindings() && !clause.moves_with_clock() {
            let lookup = declared.recipe.technique.lookup(clause)?;
            let mut steps = self.natively(&lookup.to_filter(name), Negations::AsWritten)?;
            if !lookup.exact {
                steps.push(self.keep(clause)?);
            }
            return Some(steps);
        }

        let lookup = self.recipe_lookup(clause, declared)?;
        let condition = self.conditions.condition(clause)?;
        Some(vec![step("look_up", [Expression::text(name), lookup, condition])])
    }

    /// The code that asks the recipe for its lookup when the search runs.
    fn recipe_lookup(&self, clause: &Filter, declared: &DeclaredRecipe<'_>) -> Option<Expression> {
        let (property, ask) = Ask::of(clause)?;
        let technique = &declared.recipe.technique;
        let Technique::Tokens(tokens) = technique else {
            return self.technique_lookup(&declared.name, technique, clause, ask);
        };

        let (part, names) = tokens.parts.iter().zip(&declared.parts).find(|(part, _)| {
            part.technique.sources() == [property] && ask.suits(&part.technique)
        })?;
        let lookup = self.technique_lookup(&names.technique, &part.technique, clause, ask)?;
        Some(Expression::method(&names.labelled, "tokens", vec![lookup]))
    }

    fn technique_lookup(
        &self,
        constant: &str,
        technique: &Technique,
        clause: &Filter,
        ask: Ask<'_>,
    ) -> Option<Expression> {
        let is_calendar = matches!(technique, Technique::Calendar(_));
        let (method, arguments) = match ask {
            Ask::OneOf(values) => ("one_of", vec![self.wanted_values(clause, values)?]),
            Ask::Range { low: Some(low), high: Some(high) } if is_calendar => {
                ("between", vec![self.value(low.operand)?, self.value(high.operand)?])
            }
            Ask::Range { low, high } => ("within", vec![self.interval(low, high)?]),
            Ask::Like { pattern, .. } => ("like", vec![self.conditions.pattern(pattern, None)?]),
            Ask::Words(phrase) => ("match", vec![self.value(phrase)?]),
            Ask::Period(op) => ("containing", vec![self.value(op.operands().next()?)?]),
        };
        Some(Expression::method(constant, method, arguments))
    }

    /// What `one_of` takes: a list in Python, and in Go its members.
    fn wanted_values(&self, clause: &Filter, values: &Operand) -> Option<Expression> {
        let is_in = matches!(clause.as_test(), Some(Test { op: Op::In(_), .. }));
        let list = if is_in { self.value(values)? } else { self.list_of_one(values)? };
        Some(if self.language() == Language::Go {
            Expression::Spread(Box::new(list))
        } else {
            list
        })
    }

    fn interval(
        &self,
        low: Option<RangeEnd<'_>>,
        high: Option<RangeEnd<'_>>,
    ) -> Option<Expression> {
        let mut calls = Vec::new();
        if let Some(low) = low {
            calls.push((if low.is_included { "at_least" } else { "above" }, low.operand));
        }
        if let Some(high) = high {
            calls.push((if high.is_included { "at_most" } else { "below" }, high.operand));
        }

        let mut interval = Code(whole_interval(self.language()).to_owned());
        for (method, bound) in calls {
            let receiver = self.language().render(&interval);
            interval = Expression::method(&receiver, method, vec![self.value(bound)?]);
        }
        Some(interval)
    }
}

/// The names to sort by, each after a minus sign if it descends.
fn sorts_of(route: &Route) -> Vec<Expression> {
    let mut order = route.order();
    // Production breaks ties by ascending key, and the merge relies on that. Google's Firestore
    // emulator follows the last sort unless it is told.
    if order.last().is_some_and(|last| last.direction == Direction::Desc && last.name != KEY) {
        order.push(Column::asc(KEY));
    }

    let mut sorts = Vec::new();
    for column in order {
        let sign = if column.direction == Direction::Desc { "-" } else { "" };
        sorts.push(Expression::text(&format!("{sign}{}", column.name)));
    }
    sorts
}

/// The tests of each branch of an OR. Unlike `Filter::disjuncts`, this leaves an IN whole, since its
/// list may be a binding.
fn branches(filter: &Filter) -> Vec<Vec<&Test>> {
    match filter {
        Filter::Test(test) => vec![vec![test]],
        Filter::Or(parts) => parts.iter().flat_map(branches).collect(),
        _ => {
            let mut all = vec![Vec::new()];
            for part in filter.children() {
                all = product(&all, &branches(part));
            }
            all
        }
    }
}

/// Joins each of the first lists with each of the second.
fn product<T: Clone>(firsts: &[Vec<T>], seconds: &[Vec<T>]) -> Vec<Vec<T>> {
    let mut all = Vec::new();
    for first in firsts {
        for second in seconds {
            all.push([first.as_slice(), second].concat());
        }
    }
    all
}
