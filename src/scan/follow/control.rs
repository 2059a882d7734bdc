//! Branches, loops, and the ways out of them.

use std::rc::Rc;

use super::{Follower, State};
use crate::model::Value;
use crate::scan::form::{Case, Expr, Operator};
use crate::scan::term::{Known, Scope, Term};

/// A longer list is gone over as if its items were unknown.
const MAX_TURNS: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Return,
    Break,
    Continue,
}

/// A path that has left, and waits for the place where it comes back in.
pub struct Exit<'s> {
    way: Way,
    guard: Vec<Known<'s>>,
    state: State<'s>,
    value: Known<'s>,
}

impl<'s> Follower<'_, 's> {
    pub(super) fn in_turn(&mut self, parts: &'s [Expr<'s>]) -> Option<Known<'s>> {
        let mut last = None;
        for part in parts {
            if self.state.is_none() {
                break;
            }
            last = Some(self.run(part));
        }
        last
    }

    pub(super) fn block(&mut self, parts: &'s [Expr<'s>]) -> Known<'s> {
        let inner = Scope::inside(Some(self.frame.scope.clone()));
        let outer = std::mem::replace(&mut self.frame.scope, inner);
        let last = self.in_turn(parts);
        self.frame.scope = outer;
        last.unwrap_or_else(|| Term::unknown(""))
    }

    /// Both sides run even if the condition is a constant, so that no site goes unseen.
    pub(super) fn branch(
        &mut self,
        condition: &Known<'s>,
        then: impl FnOnce(&mut Self) -> Known<'s>,
        otherwise: impl FnOnce(&mut Self) -> Known<'s>,
    ) -> Known<'s> {
        let (before, depth) = (self.state.clone(), self.guard.len());
        self.spend(before.as_ref().map_or(0, |state| state.len() / 8));
        self.guard.push(condition.clone());
        let yes = then(self);
        let (then_state, then_guard) =
            (std::mem::replace(&mut self.state, before), self.guard.split_off(depth));
        self.guard.push(Term::not(condition));
        let no = otherwise(self);
        // If one side has left, what follows has the other's conditions.
        let Some(then_state) = then_state else { return no };
        self.guard.truncate(depth);
        if self.state.is_none() {
            self.guard.extend(then_guard);
            self.state = Some(then_state);
            return yes;
        }
        self.merge(condition, then_state);
        self.either(condition, &yes, &no)
    }

    pub(super) fn when(&mut self, condition: &Known<'s>, then: impl FnOnce(&mut Self)) {
        let then = |it: &mut Self| {
            then(it);
            Term::null()
        };
        self.branch(condition, then, |_| Term::null());
    }

    pub(super) fn any_of<T>(
        &mut self,
        ways: &'s [T],
        run: &dyn Fn(&mut Self, &'s T) -> Known<'s>,
    ) -> Known<'s> {
        self.one_of(0..ways.len(), &|it, at| run(it, &ways[at]))
    }

    /// Halving keeps the recursion shallow.
    pub(super) fn one_of(
        &mut self,
        ways: std::ops::Range<usize>,
        run: &dyn Fn(&mut Self, usize) -> Known<'s>,
    ) -> Known<'s> {
        let middle = ways.start + ways.len() / 2;
        match ways.len() {
            0 => Term::unknown(""),
            1 => run(self, ways.start),
            _ => self.branch(
                &Term::unknown(""),
                |it| it.one_of(ways.start..middle, run),
                |it| it.one_of(middle..ways.end, run),
            ),
        }
    }

    /// Does something with each of the things that a value may be.
    pub(super) fn with_each_side(
        &mut self,
        value: &Known<'s>,
        act: &dyn Fn(&mut Self, &Known<'s>) -> Known<'s>,
    ) -> Known<'s> {
        match &**value {
            Term::Either(..) if !self.spend(1) => Term::unknown(""),
            Term::Either(_, yes, no) if no.is_null() => self.with_each_side(yes, act),
            Term::Either(_, yes, no) if yes.is_null() => self.with_each_side(no, act),
            Term::Either(condition, yes, no) => self.branch(
                condition,
                |it| it.with_each_side(yes, act),
                |it| it.with_each_side(no, act),
            ),
            _ => act(self, value),
        }
    }

    fn either(&mut self, condition: &Known<'s>, yes: &Known<'s>, no: &Known<'s>) -> Known<'s> {
        let value = Term::either(condition, yes, no);
        match &*value {
            Term::Query(_) if !Rc::ptr_eq(&value, yes) => self.outcome.made.push(value.clone()),
            Term::List(items) => drop(self.spend(items.len() / 8)),
            _ => {}
        }
        value
    }

    /// The state becomes `other` where the condition holds.
    fn merge(&mut self, condition: &Known<'s>, mut other: State<'s>) {
        let Some(mut state) = self.state.take() else {
            self.state = Some(other);
            return;
        };
        for cell in state.keys() {
            other.entry(*cell).or_insert_with(|| self.cells[*cell].clone());
        }
        for (cell, yes) in other {
            let no = state.get(&cell).unwrap_or(&self.cells[cell]).clone();
            state.insert(cell, self.either(condition, &yes, &no));
        }
        self.state = Some(state);
    }

    pub(super) fn leave(&mut self, expr: &'s Expr<'s>) -> Known<'s> {
        let exit = match expr {
            Expr::Return(value) => Some((Way::Return, self.returned(value))),
            Expr::Break => Some((Way::Break, Term::null())),
            Expr::Continue => Some((Way::Continue, Term::null())),
            _ => None,
        };
        if let (Some(state), Some((way, value))) = (self.state.take(), exit) {
            self.exits.push(Exit { way, guard: self.guard.clone(), state, value });
        }
        Term::unknown("")
    }

    fn returned(&mut self, value: &'s Expr<'s>) -> Known<'s> {
        match (value, &self.frame.results.clone()[..]) {
            (Expr::Unknown, [only]) => self.run(only),
            (Expr::Unknown, several @ [_, ..]) => Term::list(several.iter().map(|it| self.run(it))),
            _ => self.run(value),
        }
    }

    /// Runs `body`, and then takes back the paths that left it by `way`. Gives what they carry.
    pub(super) fn until(&mut self, way: Way, body: impl FnOnce(&mut Self)) -> Known<'s> {
        let (first_exit, depth) = (self.exits.len(), self.guard.len());
        body(self);
        let own: Vec<_> = self.exits.extract_if(first_exit.., |exit| exit.way == way).collect();
        if way == Way::Return {
            self.exits.truncate(first_exit);
        }
        let mut value = self.state.as_ref().map(|_| Term::null());
        if !own.is_empty() {
            self.guard.truncate(depth);
        }
        for exit in own.into_iter().rev() {
            let conditions = exit.guard.get(depth..).unwrap_or_default().iter().cloned();
            let taken = conditions.reduce(|a, b| Term::binary(Operator::And, &a, &b));
            let taken = taken.unwrap_or_else(|| Term::literal(Value::Bool(true)));
            self.spend(exit.guard.len() / 4 + exit.state.len() / 8);
            self.merge(&taken, exit.state);
            value = Some(match value {
                Some(later) => self.either(&taken, &exit.value, &later),
                None => exit.value,
            });
        }
        value.unwrap_or_else(Term::null)
    }

    pub(super) fn switch(&mut self, subject: &'s Expr<'s>, cases: &'s [Case<'s>]) -> Known<'s> {
        let subject = self.condition(subject);
        let (defaults, labelled): (Vec<_>, Vec<_>) =
            cases.iter().partition(|it| it.labels.is_empty());
        self.until(Way::Break, |it| {
            // Only the paths that have not broken out see an earlier case's condition.
            let mut is_reached = Term::literal(Value::Bool(false));
            for case in labelled {
                for label in &case.labels {
                    let label = it.condition(label);
                    let matches = match *subject {
                        Term::Literal(Value::Bool(true)) => label,
                        _ => Term::binary(Operator::Equal, &subject, &label),
                    };
                    is_reached = Term::binary(Operator::Or, &is_reached, &matches);
                }
                let mut runs_on = false;
                it.when(&is_reached, |it| {
                    it.run(&case.body);
                    runs_on = it.state.is_some();
                });
                if !runs_on {
                    is_reached = Term::literal(Value::Bool(false));
                }
            }
            defaults.iter().for_each(|case| drop(it.run(&case.body)));
        });
        Term::unknown("")
    }

    pub(super) fn each(&mut self, over: &Known<'s>, body: &mut dyn FnMut(&mut Self, &Known<'s>)) {
        let mut items = self.items(over);
        if items.is_empty() || items.len() > MAX_TURNS {
            items = self.items(&Term::unknown(""));
        }
        self.until(Way::Break, |it| {
            for (turn, item) in items.iter().enumerate() {
                if it.state.is_none() || (turn > 0 && !it.spend(1)) {
                    break;
                }
                let mut one_turn = |it: &mut Self| {
                    it.until(Way::Continue, |it| body(it, &item.value));
                };
                match &item.when {
                    Some(condition) => it.when(condition, one_turn),
                    None => one_turn(it),
                }
            }
        });
    }
}
