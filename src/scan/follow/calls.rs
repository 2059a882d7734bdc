//! Which calls are followed, and following them.

use std::rc::Rc;

use super::control::Way;
use super::names::class_of;
use super::{Follower, Frame, How, Outcome, STEPS};
use crate::model::Value;
use crate::scan::Doubt;
use crate::scan::form::{Call, Expr, Function, Parameter, Receiver, Takes};
use crate::scan::project::{ClassId, FunctionId};
use crate::scan::readers::Language;
use crate::scan::term::{Applied, Arguments, Callee, Known, Scope, Spot, Term};

pub const MAX_CLOSURE_DEPTH: usize = 40;
const MAX_CALL_DEPTH: usize = 12;
/// A call that takes no query is still followed this deep, if it is this short, in case it
/// returns a name or some filters.
const MAX_IDLE_CALLS: usize = 2;
const MAX_IDLE_BYTES: usize = 2500;
/// A method of an unknown object is guessed by its name, if no more than this many have it.
const MAX_NAMESAKES: usize = 4;
/// How the names of clients' methods that take a query start.
const RUNNERS: [&str; 4] = ["run", "getall", "count", "prepare"];

/// A call, with its parts worked out.
pub struct Made<'s> {
    pub name: &'s str,
    pub arguments: Arguments<'s>,
    pub spot: Spot,
}

impl<'s> Follower<'_, 's> {
    /// Runs the function that the follower was made for.
    pub fn follow(mut self) -> Outcome<'s> {
        let id = self.frame.function;
        let class = self.project.owner(id);
        let receiver = class.map(|class| match self.project.function(id).receiver {
            Receiver::Instance(name) => self.object(Some(class), name, Arguments::default()),
            Receiver::Class(_) | Receiver::None => Rc::new(Term::Class(class)),
        });
        self.outcome.open_class = class.filter(|it| !self.heirs(*it).is_empty());
        self.open_receiver.clone_from(&receiver);
        let value = self.enter(id, &Callee { candidates: Vec::new(), scope: None, receiver }, None);
        self.state.get_or_insert_default();
        self.escape(&value, &How::Returned);
        while let Some(closure) = self.closures.pop() {
            self.run_unseen(&closure);
        }
        if let Some(Term::Object(this)) = self.open_receiver.clone().as_deref() {
            for (name, value) in self.fields(this) {
                self.escape(&value, &How::Lost(Doubt::Kept(name)));
            }
        }
        self.outcome
    }

    /// Runs a closure that something outside the source may call.
    fn run_unseen(&mut self, closure: &Callee<'s>) {
        for id in &closure.candidates {
            if self.stack.contains(id) || self.stack.len() >= MAX_CLOSURE_DEPTH {
                continue;
            }
            self.when(&Term::unknown(""), |it| {
                let value = it.enter(*id, closure, None);
                it.state.get_or_insert_default();
                it.escape(&value, &How::Run);
            });
        }
    }

    pub(super) fn call(&mut self, call: &'s Call<'s>) -> Known<'s> {
        let (target, name) = match &call.callee {
            Expr::Member(receiver, name) => (self.run(receiver), *name),
            other => (self.run(other), other.last_name().unwrap_or_default()),
        };
        let Call { line, column, first_line, .. } = *call;
        let spot = Spot { file: self.file(), line, column, first_line };
        let made = Made { name, arguments: self.arguments(&call.arguments), spot };
        if self.stack.len() == 1 {
            self.spot = Some(spot);
        }
        if matches!(call.callee, Expr::Member(..)) {
            self.with_each_side(&target, &|it, receiver| it.call_method(receiver, &made))
        } else {
            self.with_each_side(&target, &|it, callee| it.call_value(callee, None, &made))
        }
    }

    fn call_method(&mut self, receiver: &Known<'s>, made: &Made<'s>) -> Known<'s> {
        if let Term::Query(_) = *self.current(receiver) {
            return self.call_on_query(receiver, made);
        }
        let callee = self.member(receiver, made.name);
        let value =
            self.with_each_side(&callee, &|it, callee| it.call_value(callee, Some(receiver), made));
        if let Term::Class(_) = **receiver { self.restarted(value, made) } else { value }
    }

    fn call_value(
        &mut self,
        callee: &Known<'s>,
        receiver: Option<&Known<'s>>,
        made: &Made<'s>,
    ) -> Known<'s> {
        let followed = match &**callee {
            Term::Function(callee) => self.call_function(callee, &made.arguments),
            Term::Class(class) => Some(self.construct(*class, made)),
            Term::Super(..) if self.project.language(self.file()) == Language::Python => {
                Some(callee.clone())
            }
            Term::Super(class, this) => {
                let base = self.lineage(*class).classes.get(1).copied();
                base.map(|base| self.initialise(base, this, &made.arguments))
            }
            _ => self
                .start(callee, receiver, made)
                .or_else(|| self.wrap(receiver, made))
                .or_else(|| self.builtin(receiver, made))
                .or_else(|| self.call_by_name(callee, receiver, made)),
        };
        followed.unwrap_or_else(|| self.call_unseen(callee, receiver, made))
    }

    /// A query that is handed to it is taken to be run.
    fn call_unseen(
        &mut self,
        callee: &Known<'s>,
        receiver: Option<&Known<'s>>,
        made: &Made<'s>,
    ) -> Known<'s> {
        let how = match &**callee {
            Term::Parameter(name) => How::Lost(Doubt::Parameter((*name).to_owned())),
            Term::Function(_) => How::Lost(Doubt::TooDeep),
            Term::Literal(Value::Null) => return Term::null(),
            Term::Unknown(_) | Term::Member(..) | Term::Applied(_) if receiver.is_none() => {
                How::Lost(Doubt::HandedTo(made.name.to_owned()))
            }
            _ => How::Run,
        };
        for value in made.arguments.values() {
            match &**value {
                Term::Function(closure) if closure.scope.is_some() => self.run_unseen(closure),
                _ => self.escape(value, &how),
            }
        }
        // The list may be all that is left of some queries.
        if let Some(list) = receiver.filter(|it| matches!(***it, Term::Cell(_))) {
            self.escape(list, &How::Run);
        }
        let arguments = self.frozen_arguments(&made.arguments);
        Rc::new(Term::Applied(Applied { name: made.name, receiver: receiver.cloned(), arguments }))
    }

    /// An unknown object's method, where that matters and few methods have its name.
    fn call_by_name(
        &mut self,
        callee: &Known<'s>,
        receiver: Option<&Known<'s>>,
        made: &Made<'s>,
    ) -> Option<Known<'s>> {
        let receiver = receiver?;
        if matches!(&**callee, Term::Symbol(path, from) if self.is_library(path, *from)) {
            return None;
        }
        let (file, project) = (self.file(), self.project);
        let mut candidates = project.functions_named(made.name).to_vec();
        candidates.retain(|id| project.language(id.0) == project.language(file));
        let is_rare = candidates.len() <= MAX_NAMESAKES;
        let takes_query = made.arguments.values().any(|it| self.holds_query(it));
        candidates.retain(|id| {
            let function = project.function(*id);
            let is_method =
                function.owner.is_some() || project.language(file) == Language::JavaScript;
            let is_near = is_rare || id.0 == file;
            is_method
                && is_near
                && fits(function, &made.arguments)
                && !self.stack.contains(id)
                && (self.memory.wanted.contains(id) || (takes_query && function.returns_a_value))
        });
        if candidates.is_empty() {
            return None;
        }
        // The guess may be wrong, and the call may be the client library's own.
        let lower = made.name.to_ascii_lowercase();
        if !is_rare || RUNNERS.iter().any(|it| lower.starts_with(it)) {
            made.arguments.values().for_each(|value| self.escape(value, &How::Run));
        }
        let callee = Callee { candidates, scope: None, receiver: Some(receiver.clone()) };
        self.call_function(&callee, &made.arguments)
    }

    pub(super) fn call_function(
        &mut self,
        callee: &Callee<'s>,
        given: &Arguments<'s>,
    ) -> Option<Known<'s>> {
        let project = self.project;
        let mut candidates = callee.candidates.clone();
        if candidates.len() > 1 {
            candidates.retain(|id| fits(project.function(*id), given));
        }
        candidates.retain(|id| !self.stack.contains(id));
        if candidates.is_empty() || self.stack.len() >= MAX_CALL_DEPTH || !self.spend(10) {
            return None;
        }
        let is_wanted = callee.scope.is_some()
            || candidates.iter().any(|id| self.memory.wanted.contains(id))
            || given.values().any(|value| self.holds_query(value));
        let is_promising = |id: &FunctionId| {
            let function = project.function(*id);
            let has_effect = function.returns_a_value
                || is_constructor(function)
                || given.values().any(|it| matches!(**it, Term::Cell(_)));
            has_effect && function.source.len() <= MAX_IDLE_BYTES && !self.memory.seeds.contains(id)
        };
        // Half of the steps are kept for what matters.
        let is_spent = self.idle_calls == MAX_IDLE_CALLS || self.steps_left < STEPS / 2;
        if !is_wanted && (is_spent || !candidates.iter().any(is_promising)) {
            return None;
        }
        self.idle_calls += usize::from(!is_wanted);
        let (before, depth) = (self.state.clone(), self.guard.len());
        let value = self
            .one_of(0..candidates.len(), &|it, at| it.enter(candidates[at], callee, Some(given)));
        self.idle_calls -= usize::from(!is_wanted);
        // What always raises is more likely abstract than the end of its caller.
        if self.state.is_none() {
            self.state = before;
            self.guard.truncate(depth);
            return None;
        }
        Some(value).filter(|it| is_wanted || says_something(it, 6))
    }

    /// With no arguments given, each parameter is unknown.
    fn enter(
        &mut self,
        id: FunctionId,
        callee: &Callee<'s>,
        given: Option<&Arguments<'s>>,
    ) -> Known<'s> {
        let function = self.project.function(id);
        self.outcome.entered.insert(id);
        self.closures.retain(|it| it.candidates != [id]);
        let frame = Frame {
            class: self.project.owner(id),
            scope: Scope::inside(callee.scope.clone()),
            receiver: callee.receiver.clone(),
            ..Frame::new(id)
        };
        let outer = std::mem::replace(&mut self.frame, frame);
        self.stack.push(id);
        let depth = self.guard.len();
        self.bind_receiver(function);
        self.bind_parameters(function, given);
        let value = self.until(Way::Return, |it| drop(it.run(&function.body)));
        self.guard.truncate(depth);
        if id.1 == 0 {
            self.note_globals();
        }
        self.stack.pop();
        self.frame = outer;
        value
    }

    fn note_globals(&mut self) {
        for (name, cell) in self.frame.scope.entries() {
            if self.holds_query(&self.read(cell)) {
                self.outcome.globals.push(name);
            }
        }
    }

    fn bind_receiver(&mut self, function: &'s Function<'s>) {
        let known = self.frame.receiver.as_deref().and_then(class_of);
        let (name, value) = match (function.receiver, known.or(self.frame.class)) {
            (Receiver::Class(name), Some(class)) => (name, Rc::new(Term::Class(class))),
            (Receiver::Instance(name), _)
                if let Some(this) = &self.frame.receiver
                    && known.is_some() =>
            {
                (name, this.clone())
            }
            (Receiver::Instance(name), class) => {
                (name, self.object(class, name, Arguments::default()))
            }
            _ => return,
        };
        self.frame.receiver = Some(value.clone());
        let cell = self.allocate(value);
        self.frame.scope.cells.borrow_mut().insert(name.into(), cell);
    }

    fn bind_parameters(&mut self, function: &'s Function<'s>, given: Option<&Arguments<'s>>) {
        let mut left = given.cloned().unwrap_or_default();
        for parameter in &function.parameters {
            let name = parameter.pattern.last_name().unwrap_or("options");
            let keyword = left.named.iter().position(|(own, _)| own == name);
            let value = match (parameter.takes, keyword) {
                _ if given.is_none() && function.is_closure => Term::unknown(name),
                _ if given.is_none() => Rc::new(Term::Parameter(name)),
                (Takes::TheRest, _) => self.new_list(std::mem::take(&mut left.positional)),
                (Takes::TheKeywords, _) => self.object(None, name, left.clone()),
                (Takes::One, Some(at)) => left.named.remove(at).1,
                (Takes::One, None) if !left.positional.is_empty() => {
                    left.positional.remove(0).value
                }
                (Takes::One, None) if left.unknown.is_some() => Term::unknown(name),
                (Takes::One, None) => {
                    parameter.default.as_ref().map_or_else(Term::null, |it| self.run(it))
                }
            };
            self.bind(&parameter.pattern, &value, true);
        }
    }

    fn construct(&mut self, class: ClassId, made: &Made<'s>) -> Known<'s> {
        let (declared, mut fields) = (self.project.class(class), made.arguments.clone());
        if self.project.language(class.0) == Language::Go {
            let values = fields.positional.iter().map(|item| item.value.clone());
            fields.named.extend(declared.fields.iter().map(|it| it.name.to_owned()).zip(values));
        }
        // A property is known by its arguments.
        if self.lineage(class).outside.iter().any(|base| base.ends_with("Property")) {
            let receiver = Some(Rc::new(Term::Class(class)));
            return Rc::new(Term::Applied(Applied {
                name: "Property",
                receiver,
                arguments: fields,
            }));
        }
        let object = self.object(Some(class), declared.name, fields);
        self.initialise(class, &object, &made.arguments)
    }

    fn initialise(
        &mut self,
        class: ClassId,
        object: &Known<'s>,
        given: &Arguments<'s>,
    ) -> Known<'s> {
        let lineage = self.lineage(class);
        let constructors = lineage.classes.iter().flat_map(|class| {
            let names = ["__init__", "constructor", self.project.class(*class).name];
            names.map(|name| self.project.methods(*class, name))
        });
        match constructors.into_iter().find(|it| !it.is_empty()) {
            Some(candidates) => {
                let receiver = Some(object.clone());
                self.call_function(&Callee { candidates, scope: None, receiver }, given);
            }
            None => given.values().for_each(|value| self.escape(value, &How::Run)),
        }
        object.clone()
    }
}

pub fn is_constructor(function: &Function<'_>) -> bool {
    matches!(function.name, "__init__" | "constructor") || function.owner == Some(function.name)
}

fn fits(function: &Function<'_>, given: &Arguments<'_>) -> bool {
    let (parameters, count) = (&function.parameters, given.positional.len() + given.named.len());
    if parameters.iter().any(|it| it.takes != Takes::One) {
        return true;
    }
    let needed = parameters.iter().filter(|it| it.default.is_none()).count();
    let suits = |(parameter, value): (&Parameter<'_>, &Known<'_>)| {
        value.as_text().is_none()
            || parameter.type_name.len() < 2
            || matches!(parameter.type_name, "String" | "Object" | "CharSequence")
    };
    (needed..=parameters.len()).contains(&count) && parameters.iter().zip(given.values()).all(suits)
}

/// A result that could name nothing in a query is better left as one unknown, since each of its
/// branches would be tried wherever it is tested.
fn says_something(value: &Term<'_>, depth: usize) -> bool {
    match value {
        Term::Either(_, yes, no) => {
            depth > 0 && (says_something(yes, depth - 1) || says_something(no, depth - 1))
        }
        Term::Literal(value) => value.as_text().is_some(),
        Term::Unknown(_) | Term::Not(_) | Term::Length(_) => false,
        _ => true,
    }
}
