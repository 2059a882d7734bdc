//! Accounts for the changes that code makes when it is not run.
//!
//! A list or an object is exact only while everything that changes it is interpreted. So a call
//! that would change one is followed if that can be afforded, and otherwise what it would change is
//! *forgotten*. `changes` says what each function of the source changes. Of a function outside the
//! source nothing is known, so it is judged by how it is called.

use std::rc::Rc;

use super::Interpreter;
use super::calls::{Invocation, MAX_NAMESAKES};
use crate::model::unique;
use crate::scan::changes::{ChangeCause, ChangedPlace};
use crate::scan::project::{ClassId, FileId, FunctionId};
use crate::scan::readers::SourceLanguage;
use crate::scan::symbolic::{Arguments, Callee, Symbolic, SymbolicObject, SymbolicValue};
use crate::scan::syntax::ParameterArity;

/// Changes are looked for through this many levels of calls. A call below that is taken to make one.
const MAX_CALL_DEPTH: usize = 8;
/// What is forgotten of a value goes this far into it.
const MAX_FORGOTTEN_DEPTH: usize = 3;
/// A function whose name has one of these in it, in any case, only reports or stores its arguments.
const READING_WORDS: [&str; 20] = [
    "assert",
    "check",
    "debug",
    "dump",
    "error",
    "exception",
    "fatal",
    "info",
    "log",
    "print",
    "put",
    "raise",
    "render",
    "save",
    "send",
    "trace",
    "valid",
    "warn",
    "write",
    "yield",
];
/// A function whose name has one of these in it fills in its argument, even if it also returns.
const FILLING_WORDS: [&str; 4] = ["Decode", "Unmarshal", "Bind", "Scan"];

/// One of a function's inputs that it may change.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ChangedInput {
    /// The position of the parameter, or `None` for the receiver.
    parameter: Option<usize>,
    /// The field that is changed, if the change keeps to one.
    field: Option<String>,
    is_nested: bool,
}

/// A list or an object of the caller's, and the change that a call may make to it.
pub struct ExposedValue<'s> {
    value: SymbolicValue<'s>,
    change: ChangedInput,
}

// What a function changes.
impl<'s> Interpreter<'_, 's> {
    /// The caller's values that a call of any of the candidates may change.
    pub(super) fn exposed_values(
        &mut self,
        candidates: &[FunctionId],
        callee: &Callee<'s>,
        arguments: &Arguments<'s>,
    ) -> Vec<ExposedValue<'s>> {
        let mut exposed = Vec::new();
        if !callee.receiver.iter().chain(arguments.values()).any(|it| can_change(it)) {
            return exposed;
        }
        for &id in candidates {
            for change in self.changed_inputs(id, 0).iter() {
                let value = match change.parameter {
                    Some(position) => self.argument_for(id, position, arguments),
                    None => callee.receiver.clone(),
                };
                if let Some(value) = value
                    && self.has_something_to_lose(&value, change)
                {
                    exposed.push(ExposedValue { value, change: change.clone() });
                }
            }
        }
        exposed
    }

    fn argument_for(
        &self,
        id: FunctionId,
        position: usize,
        arguments: &Arguments<'s>,
    ) -> Option<SymbolicValue<'s>> {
        let parameter = self.project.function(id).parameters.get(position)?;
        // The list of `*args` and the record of `**options` are the function's own.
        if parameter.arity != ParameterArity::One {
            return None;
        }
        let by_keyword = parameter.pattern.last_name().and_then(|name| arguments.get(name));
        by_keyword.or(arguments.at(position)).cloned()
    }

    /// The fields of an object that stands in for the caller's are unknown until they are set.
    fn has_something_to_lose(&self, value: &SymbolicValue<'s>, change: &ChangedInput) -> bool {
        match (&**value, &change.field) {
            (Symbolic::Object(object), Some(field)) if object.source.is_some() => {
                object.fields.own(field).is_some()
            }
            (Symbolic::Object(object), None) if object.source.is_some() => {
                !object.fields.is_empty()
            }
            // Only a conditional between lists or objects has anything that can be changed.
            (Symbolic::Conditional(_, then, otherwise), _) => {
                can_change(then) || can_change(otherwise)
            }
            _ => can_change(value),
        }
    }

    /// `depth` is how many calls lie between this function and the one that is asked about.
    fn changed_inputs(&mut self, id: FunctionId, depth: usize) -> Rc<Vec<ChangedInput>> {
        if let Some(known) = self.cache.changed_inputs.get(&id) {
            return known.clone();
        }
        // A function that calls itself finds this, which ends the recursion.
        self.cache.changed_inputs.insert(id, Rc::default());

        let function = self.project.function(id);
        let mut inputs = Vec::new();
        for change in &function.changes {
            let Some(input) = self.input_at(id, change.place) else { continue };
            let callee_changes = match change.cause {
                ChangeCause::Method(name) if depth < MAX_CALL_DEPTH => {
                    self.changes_by_name(id.file, name, depth, |parameter| parameter.is_none())
                }
                ChangeCause::Argument(name, position) if depth < MAX_CALL_DEPTH => self
                    .changes_by_name(id.file, name, depth, |parameter| {
                        parameter.is_some() && (position.is_none() || parameter == position)
                    }),
                _ => {
                    inputs.push(input);
                    continue;
                }
            };
            inputs.extend(callee_changes.iter().map(|inner| input.changed_within_by(inner)));
        }

        let inputs = Rc::new(unique(inputs));
        self.cache.changed_inputs.insert(id, inputs.clone());
        inputs
    }

    /// Returns `None` if the place is not in one of the function's inputs.
    fn input_at(&self, id: FunctionId, place: ChangedPlace<'s>) -> Option<ChangedInput> {
        let function = self.project.function(id);
        let parameter = function.parameter_position(place.variable);
        if parameter.is_some() || function.receiver_name() == Some(place.variable) {
            let field = place.field.map(str::to_owned);
            return Some(ChangedInput { parameter, field, is_nested: place.is_nested });
        }
        // In Java, any other name may be a field of `this`.
        if self.project.language(id.file) != SourceLanguage::Java {
            return None;
        }
        let is_nested = place.is_nested || place.field.is_some();
        Some(ChangedInput { parameter: None, field: Some(place.variable.to_owned()), is_nested })
    }

    /// What the functions that `file` may mean by a name change, of the inputs that are wanted.
    fn changes_by_name(
        &mut self,
        file: FileId,
        name: &str,
        depth: usize,
        is_wanted: impl Fn(Option<usize>) -> bool,
    ) -> Vec<ChangedInput> {
        let project = self.project;
        let namesakes = project.functions_named(name);
        let candidates = if namesakes.len() > MAX_NAMESAKES {
            project.functions_named_in(file, name)
        } else {
            namesakes
        };

        let mut changes = Vec::new();
        for &id in candidates {
            let inputs = self.changed_inputs(id, depth + 1);
            changes.extend(inputs.iter().filter(|input| is_wanted(input.parameter)).cloned());
        }
        changes
    }

    /// Whether a method of a class, of its bases or of its subclasses sets a field of an instance.
    pub(super) fn is_set_by_a_method(&mut self, class: ClassId, field: &str) -> bool {
        let project = self.project;
        for &method in project.setters_of(field) {
            let Some(owner) = project.owner(method) else { continue };
            if self.ancestry(class).classes.contains(&owner)
                || self.ancestry(owner).classes.contains(&class)
            {
                return true;
            }
        }
        false
    }
}

impl ChangedInput {
    /// This place is handed to a function, which makes the `inner` change to what it is handed.
    fn changed_within_by(&self, inner: &Self) -> Self {
        if self.field.is_none() && !self.is_nested {
            return Self { parameter: self.parameter, ..inner.clone() };
        }
        Self { is_nested: true, ..self.clone() }
    }
}

// Forgetting.
impl<'s> Interpreter<'_, 's> {
    pub(super) fn forget_exposed(&mut self, exposed: &[ExposedValue<'s>]) {
        for ExposedValue { value, change } in exposed {
            let depth = if change.is_nested { MAX_FORGOTTEN_DEPTH } else { 1 };
            match (&**value, &change.field) {
                (Symbolic::Object(object), Some(field)) => self.forget_field(object, field, depth),
                _ => self.forget(value, depth),
            }
        }
    }

    /// A call outside the source whose result is thrown away is there to change something. Unless
    /// its name says otherwise, that may be any list or record that it is given or is called on.
    pub(super) fn forget_what_outside_code_changes(
        &mut self,
        receiver: Option<&SymbolicValue<'s>>,
        call: &Invocation<'s>,
    ) {
        let is_filling = FILLING_WORDS.iter().any(|word| call.name.contains(word));
        if !call.is_statement && !is_filling {
            return;
        }
        let name = call.name.to_ascii_lowercase();
        if READING_WORDS.iter().any(|word| name.contains(word)) || call.name == "forEach" {
            return;
        }

        for value in call.arguments.values() {
            let is_instance = matches!(&**value, Symbolic::Object(it) if !it.is_record());
            if !is_instance || is_filling || call.name == "setattr" {
                self.forget(value, 1);
            }
        }
        if let Some(list) = receiver
            && self.is_list(list)
        {
            self.forget(list, 1);
        }
    }

    /// Makes unknown what a value holds. With a depth of 1, the lists and objects in it stay as they
    /// are for whoever else refers to them.
    pub(super) fn forget(&mut self, value: &SymbolicValue<'s>, depth: usize) {
        if depth == 0 || !can_change(value) || !self.try_spend(1) {
            return;
        }
        match &*self.dereference(value) {
            Symbolic::Conditional(_, then, otherwise) => {
                self.forget(then, depth);
                self.forget(otherwise, depth);
            }
            Symbolic::List(items) if !self.is_value_list(value) => {
                for item in items {
                    self.forget(&item.value, depth - 1);
                }
                self.forget_list(value, Vec::new());
            }
            Symbolic::Object(object) if object.is_record() => {
                for (_, field) in self.fields(object) {
                    self.forget(&field, depth - 1);
                }
                self.forget_record(object);
            }
            Symbolic::Object(object) => {
                for (name, _) in self.fields(object) {
                    self.forget_field(object, &name, depth - 1);
                }
            }
            _ => {}
        }
    }

    /// The field may have been given another value, or what it holds may have been changed.
    fn forget_field(&mut self, object: &SymbolicObject<'s>, name: &str, depth: usize) {
        let value = match object.fields.own(name) {
            Some(cell) => {
                let old = self.read(cell);
                self.forget(&old, depth);
                Symbolic::perhaps_replaced(&old)
            }
            None => Symbolic::unknown(),
        };
        self.set_field(object, name, &value, self.absent.clone());
    }
}

/// Whether a value is, or may be, one that other code can change in place.
fn can_change(value: &Symbolic<'_>) -> bool {
    matches!(value, Symbolic::Cell(_) | Symbolic::Object(_) | Symbolic::Conditional(..))
}
