//! One way that a function's conditions could all turn out.
//!
//! A condition is decided only when a query depends on it, and then stays decided. So two tests of
//! one variable agree, and the conditions that no query depends on cost nothing.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::form::Operator;
use super::term::{Item, Known, Term};
use crate::model::Value;

/// Terms looked at in one world. Terms are shared, so their trees can be far larger than they are.
const STEPS: usize = 20_000;
const MAX_TEXT_BYTES: usize = 1 << 16;

#[derive(Default)]
pub struct World {
    /// For the first decisions, whether each goes the unusual way. Any after them do not.
    script: Vec<bool>,
    decided: Vec<(Question, bool)>,
    truths: HashMap<usize, bool>,
    steps: usize,
    /// While it is set, what has not been decided is unknown.
    is_settled: bool,
}

/// Whether an unknown value is true, or else whether it is this one.
#[derive(PartialEq)]
struct Question(u64, Option<Constant>);

#[derive(Clone, PartialEq)]
enum Constant {
    Value(Value),
    /// Such as a member of an enum.
    Named(String),
}

/// Visits up to `most` worlds, those with the fewest values given first, until `visit` says to
/// stop. Says whether those were all.
pub fn explore(most: usize, mut visit: impl FnMut(&mut World) -> bool) -> bool {
    let mut scripts = VecDeque::from([Vec::new()]);
    for _ in 0..most {
        let Some(script) = scripts.pop_front() else { break };
        let mut world = World { script, ..World::default() };
        if !visit(&mut world) || world.steps > STEPS {
            return false;
        }
        let mut taken = world.script.clone();
        taken.resize(world.decided.len(), false);
        for at in (world.script.len()..taken.len()).take((most + 1).saturating_sub(scripts.len())) {
            scripts.push_back([&taken[..at], &[true]].concat());
        }
    }
    scripts.is_empty()
}

impl World {
    pub fn holds(&mut self, condition: &Known<'_>) -> bool {
        self.truth(condition).unwrap_or(false)
    }

    /// Whether the decisions made so far leave it possible that all of these hold.
    pub fn allows(&mut self, conditions: &[Known<'_>]) -> bool {
        self.is_settled = true;
        let is_possible = conditions.iter().all(|it| self.truth(it) != Some(false));
        self.is_settled = false;
        is_possible
    }

    pub fn has_steps_left(&mut self) -> bool {
        self.steps += 1;
        self.steps <= STEPS
    }

    /// The side of each branch that this world takes.
    pub fn pick<'s>(&mut self, value: &Known<'s>) -> Known<'s> {
        let mut value = value.clone();
        loop {
            let side = match &*value {
                Term::Either(condition, yes, no) => {
                    self.truth(condition).map(|it| if it { yes } else { no })
                }
                Term::Binary(Operator::Or, left, right) => {
                    self.truth(left).map(|it| if it { left } else { right })
                }
                _ => None,
            };
            let Some(side) = side.cloned() else { break };
            value = side;
        }
        // A test may have shown what an unknown value is.
        match self.constant_of(&value) {
            Some(Constant::Value(known)) if !matches!(*value, Term::Literal(_)) => {
                Term::literal(known)
            }
            _ => value,
        }
    }

    pub fn present<'s>(&mut self, items: &[Item<'s>]) -> Vec<Known<'s>> {
        let is_there = |item: &&Item<'s>| item.when.as_ref().is_none_or(|it| self.holds(it));
        items.iter().filter(is_there).map(|item| item.value.clone()).collect()
    }

    pub fn text(&mut self, value: &Known<'_>) -> Option<String> {
        let mut is_whole = true;
        let text = self.text_with(value, &mut |_| {
            is_whole = false;
            String::new()
        });
        is_whole.then_some(text)
    }

    /// `hole` gives the text for each part that is unknown.
    pub fn text_with<'s>(
        &mut self,
        value: &Known<'s>,
        hole: &mut dyn FnMut(&Known<'s>) -> String,
    ) -> String {
        self.steps += 1;
        let value = self.pick(value);
        match &*value {
            Term::Literal(Value::Text(text)) => text.clone(),
            Term::Literal(Value::Int(n)) => n.to_string(),
            Term::Joined(parts) if self.steps <= STEPS => {
                let text: String = parts.iter().map(|part| self.text_with(part, hole)).collect();
                if text.len() > MAX_TEXT_BYTES { hole(&value) } else { text }
            }
            _ => hole(&value),
        }
    }

    fn truth(&mut self, condition: &Known<'_>) -> Option<bool> {
        self.steps += 1;
        let address = Rc::as_ptr(condition).addr();
        if let Some(known) = self.truths.get(&address) {
            return Some(*known);
        }
        if self.steps > STEPS {
            return None;
        }
        let truth = match &**condition {
            Term::Literal(value) => return Some(is_true(value)),
            Term::Not(inner) => self.truth(inner).map(|it| !it),
            Term::Binary(operator @ (Operator::And | Operator::Or), left, right) => {
                self.any_is(*operator == Operator::Or, &[left.clone(), right.clone()])
            }
            Term::Binary(operator, left, right) => self.compare(condition, *operator, left, right),
            Term::Either(test, yes, no) => {
                self.truth(test).and_then(|it| self.truth(if it { yes } else { no }))
            }
            Term::Length(list) => self.truth(list),
            Term::List(items) => {
                let always = Term::literal(Value::Bool(true));
                let whens: Vec<_> =
                    items.iter().map(|it| it.when.as_ref().unwrap_or(&always).clone()).collect();
                self.any_is(true, &whens)
            }
            Term::Applied(call) if matches!(call.name, "IsZero" | "isEmpty") => {
                self.ask(Question(identity(condition), None)).map(|it| !it)
            }
            _ if is_something(condition) => Some(true),
            _ => self.ask(Question(identity(condition), None)),
        };
        self.truths.extend(truth.map(|truth| (address, truth)));
        truth
    }

    /// `wanted` if any of them is, as `or` is for true and `and` for false.
    fn any_is(&mut self, wanted: bool, conditions: &[Known<'_>]) -> Option<bool> {
        let mut result = Some(!wanted);
        for condition in conditions {
            match self.truth(condition) {
                Some(truth) if truth == wanted => return Some(wanted),
                Some(_) => {}
                None => result = None,
            }
        }
        result
    }

    fn compare<'s>(
        &mut self,
        whole: &Known<'s>,
        operator: Operator,
        left: &Known<'s>,
        right: &Known<'s>,
    ) -> Option<bool> {
        let (left, right) = (self.pick(left), self.pick(right));
        match (operator, &*left, &*right) {
            (_, Term::Either(..), _) | (_, _, Term::Either(..)) => None,
            (_, Term::Length(list), Term::Literal(Value::Int(n))) => match &*self.pick(list) {
                Term::List(items) if !self.is_settled => {
                    Some(is_ordered(operator, self.present(items).len() as i64, *n))
                }
                _ if *n == 0 => self.truth(list).map(|it| is_ordered(operator, it.into(), 0)),
                _ => self.ask(Question(identity(whole), None)),
            },
            (Operator::Equal, ..) => self.equal(&left, &right),
            (Operator::NotEqual, ..) => self.equal(&left, &right).map(|it| !it),
            (Operator::In, _, Term::List(items)) if !self.is_settled => {
                Some(self.present(items).iter().any(|item| self.equal(&left, item) == Some(true)))
            }
            (_, Term::Literal(Value::Int(a)), Term::Literal(Value::Int(b))) => {
                Some(is_ordered(operator, *a, *b))
            }
            _ => self.ask(Question(identity(whole), None)),
        }
    }

    fn equal<'s>(&mut self, left: &Known<'s>, right: &Known<'s>) -> Option<bool> {
        match (self.constant_of(left), self.constant_of(right)) {
            (Some(Constant::Value(a)), Some(Constant::Value(b))) => Some(a == b),
            (Some(Constant::Named(a)), Some(Constant::Named(b))) => Some(a == b),
            (Some(Constant::Value(Value::Null)), None) if is_something(right) => Some(false),
            (None, Some(Constant::Value(Value::Null))) if is_something(left) => Some(false),
            (Some(constant), None) => self.ask(Question(identity(right), Some(constant))),
            (None, Some(constant)) => self.ask(Question(identity(left), Some(constant))),
            _ => self.ask(Question(identity(&Term::binary(Operator::Equal, left, right)), None)),
        }
    }

    fn constant_of(&self, value: &Known<'_>) -> Option<Constant> {
        let name = value.name();
        match &**value {
            Term::Literal(value) => Some(Constant::Value(value.clone())),
            Term::Symbol(..) | Term::Member(..)
                if name.len() > 1 && name.chars().all(|c| c.is_ascii_uppercase() || c == '_') =>
            {
                Some(Constant::Named(name.to_owned()))
            }
            _ => self.known_as(identity(value)).cloned(),
        }
    }

    fn known_as(&self, identity: u64) -> Option<&Constant> {
        let mut equalities = self.decided.iter().filter(|(it, answer)| *answer && it.0 == identity);
        equalities.find_map(|(question, _)| question.1.as_ref())
    }

    fn ask(&mut self, question: Question) -> Option<bool> {
        self.steps += self.decided.len() / 8;
        let answer_to =
            |wanted: &Question| self.decided.iter().find(|(it, _)| it == wanted).map(|it| it.1);
        let implied = match (&question.1, self.known_as(question.0)) {
            (None, Some(Constant::Value(value))) => Some(is_true(value)),
            (Some(Constant::Value(value)), None) => answer_to(&Question(question.0, None))
                .filter(|it| *it != is_true(value))
                .map(|_| false),
            _ => None,
        };
        if let Some(answer) = answer_to(&question).or(implied) {
            return Some(answer);
        }
        if self.is_settled {
            return None;
        }
        // Usually a value is false or empty, so that the first worlds have the fewest filters.
        let usual = matches!(&question.1, Some(Constant::Value(value)) if !is_true(value));
        let answer = usual != self.script.get(self.decided.len()).copied().unwrap_or(false);
        self.decided.push((question, answer));
        Some(answer)
    }
}

fn is_true(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false) | Value::Int(0))
        && value.as_text() != Some("")
}

/// What cannot be null.
fn is_something(value: &Term<'_>) -> bool {
    match value {
        Term::Query(_) | Term::Function(_) | Term::Class(_) | Term::Model(..) | Term::List(_) => {
            true
        }
        Term::Binary(operator, ..) => !matches!(operator, Operator::And | Operator::Or),
        _ => false,
    }
}

fn is_ordered(operator: Operator, a: i64, b: i64) -> bool {
    match operator {
        Operator::Less => a < b,
        Operator::AtMost => a <= b,
        Operator::Greater => a > b,
        Operator::AtLeast => a >= b,
        Operator::NotEqual => a != b,
        _ => a == b,
    }
}

/// The same for two terms that are written alike over the same unknowns.
pub fn identity(value: &Known<'_>) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    hash(value, 5, &mut hasher);
    hasher.finish()
}

fn hash(value: &Known<'_>, depth: usize, hasher: &mut impl Hasher) {
    let parts: Vec<_> = match &**value {
        Term::Literal(literal) => return format!("{literal:?}").hash(hasher),
        Term::Symbol(path, _) => return path.hash(hasher),
        Term::Class(class) => return class.hash(hasher),
        _ if depth == 0 => return Rc::as_ptr(value).hash(hasher),
        Term::Member(object, name) if !name.is_empty() => vec![object],
        Term::Length(list) => vec![list],
        Term::Applied(call) if call.arguments.values().count() <= 2 => {
            call.receiver.iter().chain(call.arguments.values()).collect()
        }
        Term::Binary(operator, left, right) => {
            operator.hash(hasher);
            vec![left, right]
        }
        _ => return Rc::as_ptr(value).hash(hasher),
    };
    (value.name(), parts.len()).hash(hasher);
    parts.into_iter().for_each(|part| hash(part, depth - 1, hasher));
}
