//! Finds what a function may change, from its syntax alone.
//!
//! Most calls are not followed, and a module's functions are not run before its globals are read.
//! What those functions change must then become unknown, and everything else may stay as it is.
//!
//! ```text
//! def prepare(self, filters):
//!     wanted = self.columns           wanted is another name for self.columns
//!     wanted.append("title")          changes self.columns
//!     add_scope(filters)              changes filters, if add_scope changes its first parameter
//!     SORTS["new"] = "-year"          changes the global SORTS
//! ```

use foldhash::{HashMap, HashSet};

use super::libraries::is_one_of;
use super::syntax::{BinaryOp, CallSyntax, FunctionDef, Module, ReceiverDef, Syntax};

/// The methods by which the languages' own collections are changed.
const CHANGING_METHODS: &str = "add addAll addFirst addLast append clear compute computeIfAbsent \
    difference_update discard extend fill insert intersection_update merge offer poll pop popitem \
    push put putAll putIfAbsent remove removeAll removeIf replaceAll retainAll reverse set \
    setdefault shift sort splice unshift update";
/// The languages' own functions that change their first argument.
const CHANGING_FUNCTIONS: &str =
    "assign clear copy Copy delete reverse Reverse setattr shuffle sort Sort Strings";

/// A variable, or a part of what it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ChangedPlace<'s> {
    pub variable: &'s str,
    pub field: Option<&'s str>,
    /// Whether the change is further in, as one of `self.rows[0].name` is inside `self.rows`.
    pub is_nested: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PlaceChange<'s> {
    pub place: ChangedPlace<'s>,
    pub cause: ChangeCause<'s>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ChangeCause<'s> {
    /// It is assigned to, or is changed by a method of a collection.
    Direct,
    /// A method of this name is called on it, which may or may not change it.
    Method(&'s str),
    /// It is given to a function of this name, at this position or else by keyword.
    Argument(&'s str, Option<usize>),
}

/// Fills in the changes of each function that is not a closure.
pub fn find_in_module(module: &mut Module<'_>) {
    for index in 0..module.functions.len() {
        let function = &module.functions[index];
        if !function.is_closure {
            let mut finder = ChangeFinder::new(&module.functions, function);
            finder.is_top_level = index == Module::BODY;
            finder.visit(&function.body);
            module.functions[index].changes = crate::model::unique(finder.changes);
        }
    }
}

/// Whether a statement of a module's top level changes what one of its globals holds.
pub fn statement_changes(module: &Module<'_>, statement: &Syntax<'_>, global: &str) -> bool {
    let mut finder = ChangeFinder::new(&[], &module.functions[Module::BODY]);
    finder.is_top_level = true;
    finder.visit(statement);
    finder.changes.iter().any(|change| change.place.variable == global)
}

impl<'s> FunctionDef<'s> {
    pub fn receiver_name(&self) -> Option<&'s str> {
        match self.receiver {
            ReceiverDef::Instance(name) | ReceiverDef::Class(name) => Some(name),
            ReceiverDef::None => None,
        }
    }

    /// The position of the parameter that binds a name.
    pub fn parameter_position(&self, name: &str) -> Option<usize> {
        self.parameters.iter().position(|parameter| parameter.pattern.bound_names().contains(&name))
    }
}

struct ChangeFinder<'m, 's> {
    functions: &'m [FunctionDef<'s>],
    /// The parameters and the receiver.
    inputs: HashSet<&'s str>,
    /// The function's own variables, each with the place that it is another name for, if any.
    locals: HashMap<&'s str, Option<ChangedPlace<'s>>>,
    /// The names that `global` or `nonlocal` keep from being local.
    outer_names: HashSet<&'s str>,
    /// The variables of a module's top level are its globals, and none is local.
    is_top_level: bool,
    changes: Vec<PlaceChange<'s>>,
}

impl<'m, 's> ChangeFinder<'m, 's> {
    fn new(functions: &'m [FunctionDef<'s>], function: &FunctionDef<'s>) -> Self {
        let parameters = function.parameters.iter().flat_map(|it| it.pattern.bound_names());
        Self {
            functions,
            inputs: parameters.chain(function.receiver_name()).collect(),
            locals: HashMap::default(),
            outer_names: HashSet::default(),
            is_top_level: false,
            changes: Vec::new(),
        }
    }

    fn visit(&mut self, syntax: &Syntax<'s>) {
        match syntax {
            Syntax::OuterName(name) => drop(self.outer_names.insert(name)),
            Syntax::NamedResult(name) => self.add_locals(name, None),
            Syntax::Declare(declaration) => {
                self.add_locals(&declaration.target, self.place_of(&declaration.value));
                // At the top level, a declaration of a name is what makes the global.
                if !self.is_top_level
                    || !matches!(declaration.target, Syntax::Name(_) | Syntax::List(_))
                {
                    self.assign(&declaration.target);
                }
            }
            Syntax::Assign(assignment) => self.assign(&assignment.target),
            Syntax::Delete(target) => self.assign(target),
            // A list grows in place.
            Syntax::AddAssign(assignment) => {
                self.note(self.place_of(&assignment.target), ChangeCause::Direct);
            }
            Syntax::Loop(repetition) => {
                let element = self.place_of(&repetition.iterable).map(ChangedPlace::nested);
                self.add_locals(&repetition.pattern, element);
            }
            Syntax::Call(call) | Syntax::Defer(call) => self.visit_call(call),
            Syntax::Function(index) => self.visit_closure(*index),
            _ => {}
        }
        for part in syntax.parts() {
            self.visit(part);
        }
    }

    fn visit_closure(&mut self, index: usize) {
        let Some(closure) = self.functions.get(index).filter(|it| it.is_closure) else { return };
        for parameter in &closure.parameters {
            self.add_locals(&parameter.pattern, None);
        }
        self.visit(&closure.body);
    }

    fn visit_call(&mut self, call: &CallSyntax<'s>) {
        let Some(name) = call.callee.last_name() else { return };
        if let Syntax::Member(receiver, _) = &call.callee {
            let place = self.place_of(receiver);
            if is_one_of(name, CHANGING_METHODS) {
                self.note(place, ChangeCause::Direct);
            } else {
                self.note(place, ChangeCause::Method(name));
            }
        } else if self.inputs.contains("this") {
            // Java leaves out the `this.` of a call.
            self.note(Some(ChangedPlace::whole("this")), ChangeCause::Method(name));
        }

        for (position, argument) in call.arguments.iter().enumerate() {
            let place = self.place_of(&argument.value);
            if position == 0 && call.is_statement && is_one_of(name, CHANGING_FUNCTIONS) {
                self.note(place, ChangeCause::Direct);
            }
            let position = if argument.key.is_none() { Some(position) } else { None };
            self.note(place, ChangeCause::Argument(name, position));
        }
    }

    fn add_locals(&mut self, pattern: &Syntax<'s>, source: Option<ChangedPlace<'s>>) {
        if self.is_top_level {
            return;
        }
        let is_whole = matches!(pattern, Syntax::Name(_));
        for name in pattern.bound_names() {
            // A parameter may be rebound on only some paths, and so is still taken to be itself.
            if !self.inputs.contains(name) && !self.outer_names.contains(name) {
                let source = if is_whole { source } else { source.map(ChangedPlace::nested) };
                let known = self.locals.entry(name).or_default();
                *known = source.or(*known);
            }
        }
    }

    fn assign(&mut self, target: &Syntax<'s>) {
        let place = match target {
            Syntax::List(parts) => return parts.iter().for_each(|part| self.assign(part)),
            Syntax::Name(name) if self.inputs.contains(name) || self.locals.contains_key(name) => {
                return;
            }
            Syntax::Index(operands) => self.place_of(&operands[0]),
            Syntax::Slice(operands) => self.place_of(&operands[0]),
            _ => self.place_of(target),
        };
        self.note(place, ChangeCause::Direct);
    }

    /// The place outside the function that an expression refers to.
    fn place_of(&self, syntax: &Syntax<'s>) -> Option<ChangedPlace<'s>> {
        match syntax {
            Syntax::Name(name) => match self.locals.get(name) {
                Some(alias) => *alias,
                None => Some(ChangedPlace::whole(name)),
            },
            Syntax::Member(object, field) => {
                let place = self.place_of(object)?;
                if place.field.is_some() || place.is_nested {
                    return Some(place.nested());
                }
                Some(ChangedPlace { field: Some(field), ..place })
            }
            Syntax::Index(operands) => self.place_of(&operands[0]).map(ChangedPlace::nested),
            Syntax::Binary(BinaryOp::Or, operands) => self.place_of(&operands[0]),
            Syntax::AddressOf(inner) => self.place_of(inner),
            _ => None,
        }
    }

    /// Only a direct change is kept for a global, since nearly every call is of some global's method.
    fn note(&mut self, place: Option<ChangedPlace<'s>>, cause: ChangeCause<'s>) {
        let Some(place) = place else { return };
        if cause == ChangeCause::Direct || self.inputs.contains(place.variable) {
            self.changes.push(PlaceChange { place, cause });
        }
    }
}

impl<'s> ChangedPlace<'s> {
    fn whole(variable: &'s str) -> Self {
        Self { variable, field: None, is_nested: false }
    }

    fn nested(self) -> Self {
        Self { is_nested: true, ..self }
    }
}

/// The variables that a loop's body reads and later assigns, so that one iteration passes them on
/// to the next. In `if last: q = q.filter(Book.key > last); last = …`, that is `last`.
pub fn carried_by_loop<'s>(body: &Syntax<'s>) -> Vec<&'s str> {
    let mut carried = Vec::new();
    find_carried(body, &mut HashSet::default(), &mut carried);
    crate::model::unique(carried)
}

fn find_carried<'s>(syntax: &Syntax<'s>, read: &mut HashSet<&'s str>, carried: &mut Vec<&'s str>) {
    match syntax {
        Syntax::Name(name) => drop(read.insert(name)),
        Syntax::Declare(it) | Syntax::Assign(it) | Syntax::AddAssign(it) => {
            // A read in the variable's own assignment only builds it up, and does not count.
            let (read_before, unread): (Vec<_>, Vec<_>) =
                it.target.bound_names().into_iter().partition(|name| read.contains(name));
            carried.extend(read_before);
            find_carried(&it.value, read, carried);
            for name in unread {
                read.remove(name);
            }
        }
        _ => syntax.parts().into_iter().for_each(|part| find_carried(part, read, carried)),
    }
}
