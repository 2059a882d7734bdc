//! One shape's tactic, as the calls that set up its search.

use super::declare::{Scope, sign};
use super::module::Declared;
use super::syntax::Expr::{self, Code, List, Method};
use crate::derive::{Ask, Technique};
use crate::model::{Column, Direction, KEY};
use crate::plan::{Pick, Pin, Route};
use crate::query::pattern::{Pattern, Piece};
use crate::query::{Filter, Keyword, Op, Operand, Test};

pub struct Steps<'a> {
    pub scope: Scope<'a>,
    /// Those of the kind.
    pub recipes: &'a [Declared<'a>],
}

/// A property, an operator and a value, as the client libraries take them.
type Sent = [Expr; 3];

fn call(method: &'static str, arguments: impl Into<Vec<Expr>>) -> Expr {
    Method("search".to_owned(), method, arguments.into())
}

impl Steps<'_> {
    /// `None` if the shape has an operand that the language cannot spell.
    pub fn of(&self, Pin { shape, tactic }: &Pin, example: &Route) -> Option<Vec<Expr>> {
        let mut steps = Vec::new();
        for (clause, pick) in shape.filter.clauses().iter().zip(&tactic.picks) {
            steps.extend(match pick {
                Pick::Client => vec![self.keep(clause)?],
                Pick::Native => self.natively(clause, tactic.fans_out)?,
                Pick::Recipe(name) => {
                    self.by_recipe(clause, self.recipes.iter().find(|it| it.recipe.name == *name)?)?
                }
            });
        }
        let mut order = example.order();
        // Production breaks ties by ascending key, and the merge relies on that. Google's Firestore
        // emulator follows the last sort unless it is told.
        if order.last().is_some_and(|last| last.direction == Direction::Desc && last.name != KEY) {
            order.push(Column::asc(KEY));
        }
        let sorts = order.into_iter().map(|column| {
            let sign = if column.direction == Direction::Desc { "-" } else { "" };
            Expr::from(format!("{sign}{}", column.name).as_str())
        });
        let sorts: Vec<_> = sorts.collect();
        if !sorts.is_empty() {
            steps.push(call(if tactic.client_sort { "sort_in_client" } else { "order_by" }, sorts));
        }
        if let Some((_, binding)) =
            shape.paging.unbound.iter().find(|(keyword, _)| *keyword == Keyword::Limit)
        {
            steps.push(call("limit", [self.scope.operand(&Operand::Binding(binding.clone()))?]));
        } else if let Some(limit) = shape.paging.limit {
            steps.push(call("limit", [Code(limit.to_string())]));
        }
        for (method, is_wanted) in [("fan_out", tactic.fans_out), ("keys_first", tactic.keys_first)]
        {
            if is_wanted {
                steps.push(call(method, []));
            }
        }
        Some(steps)
    }

    fn keep(&self, clause: &Filter) -> Option<Expr> {
        Some(call("keep", [self.scope.condition(clause)?]))
    }

    /// Queries are built before they run, so the clock is read now.
    fn value(&self, operand: &Operand) -> Option<Expr> {
        match operand {
            Operand::Now(0) => Some(Code(format!("search.{}", self.scope.language.member("now")))),
            Operand::Now(offset) => Some(call("moment", [Code(offset.to_string())])),
            Operand::List(members) => {
                Some(List("any", members.iter().map(|it| self.value(it)).collect::<Option<_>>()?))
            }
            _ => self.scope.operand(operand),
        }
    }

    fn natively(&self, clause: &Filter, fans_out: bool) -> Option<Vec<Expr>> {
        let mut steps = Vec::new();
        for part in clause.conjuncts() {
            let Some(Test { property, op, .. }) = part.as_test() else {
                let each =
                    self.alternatives(part)?.into_iter().map(|filters| self.filter_list(filters));
                steps.push(call("either", each.collect::<Vec<_>>()));
                continue;
            };
            let name = || Expr::from(property.as_str());
            match op {
                Op::HasAncestor(key) => steps.push(call("under", [self.value(key)?])),
                Op::Like { pattern: Operand::Call(_, parts), .. } => {
                    steps.push(call("starts_with", [name(), self.value(parts.first()?)?]))
                }
                Op::Like { .. } => {
                    steps.extend(self.fixed_prefix(part, name(), &Pattern::of(op)?)?)
                }
                Op::NotIn(list) if fans_out => {
                    steps.push(call("outside", [name(), self.value(list)?]))
                }
                Op::Compare(_, value) if fans_out && op.is_negation() => {
                    steps.push(call("outside", [name(), List("any", vec![self.value(value)?])]))
                }
                _ => steps
                    .extend(self.sent(property, op)?.into_iter().map(|sent| call("where", sent))),
            }
        }
        Some(steps)
    }

    fn fixed_prefix(&self, clause: &Filter, name: Expr, pattern: &Pattern) -> Option<Vec<Expr>> {
        if let [Piece::Text(text)] = &pattern.pieces[..] {
            return Some(vec![call("where", [name, "=".into(), text.as_str().into()])]);
        }
        let range = call("starts_with", [name, pattern.prefix()?.into()]);
        Some(if pattern.is_one_ended() { vec![range] } else { vec![range, self.keep(clause)?] })
    }

    fn sent(&self, property: &str, op: &Op) -> Option<Vec<Sent>> {
        let one = |operator: &str, operand| {
            Some([property.into(), operator.into(), self.value(operand)?])
        };
        let language = self.scope.language;
        Some(match op {
            Op::Compare(cmp, operand) => vec![one(sign(*cmp), operand)?],
            Op::In(list) => vec![one(language.pick("IN", "in"), list)?],
            Op::NotIn(list) => vec![one(language.pick("NOT_IN", "not-in"), list)?],
            Op::Between(low, high) => vec![one(">=", low)?, one("<=", high)?],
            _ => return None,
        })
    }

    /// The filters of each query. An OR is always sent so, and then a `!=` is both its sides.
    fn alternatives(&self, filter: &Filter) -> Option<Vec<Vec<Sent>>> {
        let mut all = Vec::new();
        for tests in branches(filter) {
            let mut each = vec![Vec::new()];
            for Test { property, op, .. } in tests {
                let ways = match op {
                    Op::Compare(_, value) if op.is_negation() => {
                        let side = |sign: &str| {
                            Some(vec![[property.as_str().into(), sign.into(), self.value(value)?]])
                        };
                        vec![side("<")?, side(">")?]
                    }
                    Op::NotIn(_) => return None,
                    _ => vec![self.sent(property, op)?],
                };
                each = product(&each, &ways);
            }
            all.extend(each);
        }
        Some(all)
    }

    fn filter_list(&self, filters: Vec<Sent>) -> Expr {
        List("Filter", filters.into_iter().map(|sent| Expr::Tuple(sent.into())).collect())
    }

    fn by_recipe(&self, clause: &Filter, declared: &Declared<'_>) -> Option<Vec<Expr>> {
        let recipe = declared.recipe;
        if !clause.has_bindings() && !clause.moves_with_clock() {
            let lookup = recipe.technique.lookup(clause)?;
            let mut steps = self.natively(&lookup.to_filter(&recipe.name), false)?;
            if !lookup.exact {
                steps.push(self.keep(clause)?);
            }
            return Some(steps);
        }
        let (property, ask) = Ask::of(clause)?;
        let lookup = match &recipe.technique {
            Technique::Tokens(tokens) => {
                let mut parts = tokens.parts.iter().zip(&declared.parts);
                let (part, [own, labelled]) = parts.find(|(it, _)| {
                    it.technique.sources() == [property] && ask.suits(&it.technique)
                })?;
                Method(
                    labelled.clone(),
                    "tokens",
                    vec![self.lookup(own, &part.technique, clause, ask)?],
                )
            }
            technique => self.lookup(&declared.name, technique, clause, ask)?,
        };
        Some(vec![call(
            "look_up",
            [recipe.name.as_str().into(), lookup, self.scope.condition(clause)?],
        )])
    }

    fn lookup(
        &self,
        name: &str,
        technique: &Technique,
        clause: &Filter,
        ask: Ask<'_>,
    ) -> Option<Expr> {
        let language = self.scope.language;
        let (method, arguments) = match ask {
            Ask::OneOf(values) => {
                let is_list = matches!(clause.as_test(), Some(Test { op: Op::In(_), .. }));
                let list = if is_list {
                    self.value(values)?
                } else {
                    List("any", vec![self.value(values)?])
                };
                ("one_of", vec![language.pick(list.clone(), Expr::Spread(Box::new(list)))])
            }
            Ask::Range { low: Some(low), high: Some(high) }
                if matches!(technique, Technique::Calendar(_)) =>
            {
                ("between", vec![self.value(low.operand)?, self.value(high.operand)?])
            }
            Ask::Range { low, high } => {
                let ends = [low, high].map(|end| end.map(|end| (end.operand, end.is_included)));
                let mut interval = Code(language.pick("Interval()", "Everything()").to_owned());
                for (end, [open, closed]) in
                    ends.into_iter().zip([["above", "at_least"], ["below", "at_most"]])
                {
                    if let Some((value, is_included)) = end {
                        interval = Method(
                            language.render(&interval, 0),
                            if is_included { closed } else { open },
                            vec![self.value(value)?],
                        );
                    }
                }
                ("within", vec![interval])
            }
            Ask::Like { pattern, .. } => ("like", vec![self.scope.pattern(pattern, None)?]),
            Ask::Words(phrase) => ("match", vec![self.value(phrase)?]),
            Ask::Period(op) => ("containing", vec![self.value(op.operands().next()?)?]),
        };
        Some(Method(name.to_owned(), method, arguments))
    }
}

/// Unlike `Filter::disjuncts`, this leaves an IN whole, since its list may be a binding.
fn branches(filter: &Filter) -> Vec<Vec<&Test>> {
    match filter {
        Filter::Test(test) => vec![vec![test]],
        Filter::Or(parts) => parts.iter().flat_map(branches).collect(),
        _ => filter
            .children()
            .iter()
            .fold(vec![Vec::new()], |all, part| product(&all, &branches(part))),
    }
}

fn product<T: Clone>(firsts: &[Vec<T>], seconds: &[Vec<T>]) -> Vec<Vec<T>> {
    firsts
        .iter()
        .flat_map(|first| seconds.iter().map(move |second| [&first[..], second].concat()))
        .collect()
}
