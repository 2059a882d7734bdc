//! One shape's tactic, as the calls that set up its search.
//!
//! A method gives `None` if the shape has an operand that the language cannot spell.

use super::branches::Concern;
use super::conditions::ConditionWriter;
use super::declare::whole_interval;
use super::ranges::OptionalRange;
use super::recipe_writer::DeclaredRecipe;
use super::syntax::Expression::{self, Code};
use super::{DesignedShape, Language};
use crate::derive::{Ask, RangeEnd, Technique};
use crate::model::text::joined;
use crate::model::{Column, Direction, KEY};
use crate::plan::{Pick, Pin, rows_needed};
use crate::query::pattern::{Pattern, Piece};
use crate::query::{Filter, Keyword, Op, Operand, Query, Test};

const TESTED_HERE: &str =
    "This is not sent to Datastore. Each entity that comes back is tested here.";
const SORTED_HERE: &str = "Datastore does not sort these, so every match is read for each page.";
const SHARDED: &str =
    "One index could not keep up with the saves, so each shard of a copy is read.";
const FANNED_OUT: &str = "Each value of an IN is a query of its own, and the results are merged.";
const KEYS_FIRST: &str = "Keys cost almost nothing, so whole entities are fetched only as needed.";
const COUNTED_HERE: &str = "Datastore cannot count these, so they are fetched and counted here.";
const COUNTED_BY_ID: &str = "The highest id is the count, for as long as nothing is deleted.";

pub struct StepWriter<'a> {
    pub conditions: ConditionWriter<'a>,
    /// The recipes of the shape's kind.
    pub recipes: &'a [DeclaredRecipe<'a>],
    /// The properties of which some shape leaves a clause to a recipe or to the client.
    pub rewritten_properties: Vec<String>,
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

    /// The code for each concern of one shape.
    pub fn concerns(&self, designed: &DesignedShape) -> Option<Vec<Concern>> {
        let Pin { shape, tactic } = &designed.pin;
        let negations = if tactic.fans_out { Negations::AsRanges } else { Negations::AsWritten };

        let mut concerns = Vec::new();
        for (clause, pick) in shape.filter.clauses().iter().zip(&tactic.picks) {
            // Two ranges on a property are one clause only in the shapes that have both. If every
            // shape sends them as they are, each is written once, by itself.
            let is_plain =
                clause.tests().all(|it| !self.rewritten_properties.contains(&it.property));
            let is_split = is_plain && self.optional_range(clause).is_none();
            for part in if is_split { clause.conjuncts() } else { std::slice::from_ref(clause) } {
                concerns.push(self.for_clause(part, pick, negations)?);
            }
        }

        concerns.extend(self.order(designed));
        concerns.extend(self.limit(shape)?.map(|limit| self.concern("limit", "", &[limit])));
        concerns.extend(self.way_of_sending(designed)?);
        Some(concerns)
    }

    /// `remark` is a comment for above the steps, unless it is empty.
    fn concern(&self, name: &str, remark: &str, steps: &[Expression]) -> Concern {
        let mut code =
            if remark.is_empty() { String::new() } else { self.language().comment(remark) };
        code += &joined(steps.iter().map(|step| self.language().render(step)), "\n");
        Concern { name: name.to_owned(), preamble: String::new(), code }
    }

    fn for_clause(&self, clause: &Filter, pick: &Pick, negations: Negations) -> Option<Concern> {
        let (remark, steps) = match pick {
            Pick::Client => (TESTED_HERE.to_owned(), vec![self.keep(clause)?]),
            Pick::Native => (String::new(), self.natively(clause, negations)?),
            // A lookup shows its clause, but the literal terms of a fixed clause do not.
            Pick::Recipe(name) if clause.is_fixed() => {
                (format!("This stands for {clause}."), self.by_recipe(clause, name)?)
            }
            Pick::Recipe(name) => (String::new(), self.by_recipe(clause, name)?),
        };
        let preamble = self.conditions.area_declaration(clause)?;
        Some(Concern { preamble, ..self.concern(&format!("WHERE {clause}"), &remark, &steps) })
    }

    fn order(&self, designed: &DesignedShape) -> Option<Concern> {
        let DesignedShape { pin, example, .. } = designed;
        let mut order = example.order();
        let through = self.declared(pin.tactic.through.as_deref().unwrap_or_default());
        // A count that reads no rows has no use for an order.
        if !pin.shape.aggregates.is_empty() && !designed.counts_rows_in_client() {
            order = pin.shape.effective_order();
        } else if let Some(shard) = through.and_then(|declared| declared.recipe.shard())
            && !pin.tactic.client_sort
            && let Some(first) = order.first_mut()
        {
            first.name.clone_from(&shard.source);
        }
        if order.is_empty() {
            return None;
        }

        let (method, remark) =
            if pin.tactic.client_sort { ("sort_in_client", SORTED_HERE) } else { ("order_by", "") };
        Some(self.concern("order", remark, &[step(method, sorts_of(order))]))
    }

    /// The step for the shape's limit or its count's cap, if it has either.
    fn limit(&self, shape: &Query) -> Option<Option<Expression>> {
        let bound = shape.paging.unbound.iter().find(|(keyword, _)| *keyword == Keyword::Limit);
        let size = match bound {
            Some((_, binding)) => Some(self.value(&Operand::Binding(binding.clone()))?),
            None => rows_needed(shape).map(Expression::number),
        };
        Some(size.map(|size| step("limit", [size])))
    }

    /// How the queries are sent, where that is not as one query for whole entities.
    fn way_of_sending(&self, designed: &DesignedShape) -> Option<Vec<Concern>> {
        let tactic = &designed.pin.tactic;
        let mut steps = Vec::new();
        if let Some(name) = &tactic.through {
            let declared = self.declared(name)?;
            steps.push(if declared.recipe.is_sequence() {
                (COUNTED_BY_ID, step("count_by_id", [Expression::text(name)]))
            } else {
                let recipe = Code(declared.name.clone());
                (SHARDED, step("through_shards", [Expression::text(name), recipe]))
            });
        }
        if tactic.fans_out {
            steps.push((FANNED_OUT, step("fan_out", [])));
        }
        if designed.counts_rows_in_client() {
            steps.push((COUNTED_HERE, step("count_here", [])));
        }
        if tactic.keys_first {
            steps.push((KEYS_FIRST, step("keys_first", [])));
        }
        Some(
            steps.into_iter().map(|(remark, step)| self.concern(remark, remark, &[step])).collect(),
        )
    }

    fn declared(&self, name: &str) -> Option<&DeclaredRecipe<'_>> {
        self.recipes.iter().find(|declared| declared.recipe.name == name)
    }

    fn optional_range(&self, clause: &Filter) -> Option<&OptionalRange> {
        self.conditions.signature?.range_for(clause)
    }

    fn condition(&self, clause: &Filter) -> Option<Expression> {
        match self.optional_range(clause) {
            Some(range) => Some(range.method("condition")),
            None => self.conditions.condition(clause),
        }
    }

    /// The step that has the client test each result against the clause.
    fn keep(&self, clause: &Filter) -> Option<Expression> {
        Some(step("keep", [self.condition(clause)?]))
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
        if let Some(range) = self.optional_range(clause) {
            let filters = format!("{}.{}", range.variable, self.language().member("filters"));
            return Some(vec![step("where_all", [Code(filters)])]);
        }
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
        let declared = self.declared(name)?;

        // The lookup for a fixed clause is worked out here, and its terms are written as literals.
        if clause.is_fixed() {
            let lookup = declared.recipe.technique.lookup(clause)?;
            let mut steps = self.natively(&lookup.to_filter(name), Negations::AsWritten)?;
            if !lookup.exact {
                steps.push(self.keep(clause)?);
            }
            return Some(steps);
        }

        let lookup = self.recipe_lookup(clause, declared)?;
        let condition = self.condition(clause)?;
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
            Ask::Range { low, high } => match self.optional_range(clause) {
                Some(range) => ("touching", vec![range.method("interval")]),
                None => ("touching", vec![self.interval(low, high)?]),
            },
            Ask::Area(op) => ("covering", vec![self.conditions.area(op)?]),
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
fn sorts_of(mut order: Vec<Column>) -> Vec<Expression> {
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
