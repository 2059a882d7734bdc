//! Optional ranges, of which a caller may give either end alone.
//!
//! `[[AND price >= @low AND price < @high]]` is turned on by `low`, by `high` or by both. The design's
//! indexes serve a range with one end as they do one with two, unless a `calendar` recipe looks it up.
//! That would take endless periods, so there the search runs as if the clause were left out, and the
//! client tests the one end.

use super::names::Names;
use super::syntax::Expression::{self, Call, Code};
use super::{Language, Page};
use crate::derive::{Ask, RangeEnd};
use crate::model::Type;
use crate::plan::Pick;
use crate::query::{Filter, Operand};

pub struct OptionalRange {
    pub clause: Filter,
    /// The name of the variable that holds its ends.
    pub variable: String,
    /// Whether every shape's route can send one end alone.
    pub sends_one_end: bool,
}

impl OptionalRange {
    /// The range that the choice at this position adds, if it adds just that, and if `bindings` are
    /// its two ends.
    pub fn of(page: &Page, choice: usize, bindings: &[&str], locals: &mut Names) -> Option<Self> {
        let template = &page.statement.template;
        let mut outer_choices = template.choices.iter().filter_map(|other| other.inside);
        if template.choices[choice].inside.is_some() || outer_choices.any(|(it, _)| it == choice) {
            return None;
        }

        let mut found = None;
        let mut is_by_recipe = false;
        for (position, (shape, designed)) in template.shapes.iter().zip(&page.shapes).enumerate() {
            if shape.picks[choice].is_none() {
                continue;
            }
            let clauses = designed.pin.shape.filter.clauses();
            let at = clauses
                .iter()
                .position(|clause| ends_of(clause).is_some_and(|it| it == bindings))?;
            if clauses.len() != clauses_without(page, position, choice)? + 1 {
                return None;
            }
            is_by_recipe |= matches!(designed.pin.tactic.picks[at], Pick::Recipe(_));
            found = Some(clauses[at].clone());
        }

        let clause = found?;
        let (property, _) = Ask::of(&clause)?;
        // The only recipe for a range of times is a calendar.
        let is_by_calendar =
            is_by_recipe && page.stats.main_type(property) == Some(Type::Timestamp);
        let variable = locals.local(&[property, "range"]);
        Some(Self { variable, sends_one_end: !is_by_calendar, clause })
    }

    /// The statement that sets the variable. `variable_of` gives the code for a binding's argument.
    pub fn declaration(&self, language: Language, variable_of: impl Fn(&str) -> String) -> String {
        let mut arguments = Vec::new();
        if let Some((property, Ask::Range { low: Some(low), high: Some(high) })) =
            Ask::of(&self.clause)
        {
            arguments.push(Expression::text(property));
            for (end, sign) in [(low, ">"), (high, "<")] {
                let operator = if end.is_included { format!("{sign}=") } else { sign.to_owned() };
                arguments.push(Expression::text(&operator));
                arguments.extend(binding_of(end).map(|binding| Code(variable_of(binding))));
            }
        }
        let value = language.render(&Call("given_range", arguments));
        format!("{} {} {value}\n", self.variable, language.pick("=", ":="))
    }

    /// A call of one of the variable's methods.
    pub fn method(&self, name: &'static str) -> Expression {
        Expression::method(&self.variable, name, Vec::new())
    }
}

/// The names of the bindings at the two ends of a range, in the order that they are written.
fn ends_of(clause: &Filter) -> Option<Vec<&str>> {
    let (_, Ask::Range { low: Some(low), high: Some(high) }) = Ask::of(clause)? else {
        return None;
    };
    binding_of(low).and(binding_of(high))?;
    Some(clause.tests().flat_map(|test| test.op.operands()).flat_map(Operand::unbound).collect())
}

fn binding_of(end: RangeEnd<'_>) -> Option<&str> {
    match end.operand {
        Operand::Binding(name) => Some(name),
        _ => None,
    }
}

/// How many clauses the shape at `position` would have if this choice were left out.
fn clauses_without(page: &Page, position: usize, choice: usize) -> Option<usize> {
    let shapes = &page.statement.template.shapes;
    let mut picks = shapes[position].picks.clone();
    picks[choice] = None;
    let other = shapes.iter().position(|shape| shape.picks == picks)?;
    Some(page.shapes[other].pin.shape.filter.clauses().len())
}
