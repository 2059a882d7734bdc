//! What a name or a member stands for, and binding one.

use std::rc::Rc;

use super::{Follower, Frame, How};
use crate::model::Value;
use crate::scan::Doubt;
use crate::scan::form::Expr;
use crate::scan::libraries::Library;
use crate::scan::project::{ClassId, FunctionId};
use crate::scan::readers::Language;
use crate::scan::term::{Arguments, Callee, Known, Object, Scope, Term};

/// Of constants defined by other constants, and of modules that import all of another.
const MAX_DEPTH: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Constant<'s> {
    Global(usize, &'s str),
    Field(ClassId, &'s str),
}

impl<'s> Follower<'_, 's> {
    pub(super) fn name(&mut self, name: &'s str) -> Known<'s> {
        if let Some(cell) = self.frame.scope.find(name) {
            return self.read(cell);
        }
        let (file, language) = (self.file(), self.project.language(self.file()));
        if name == "super"
            && let Some(class) = self.frame.class
            && let Some(receiver) = self.frame.receiver.clone()
        {
            return Rc::new(Term::Super(class, receiver));
        }
        let found = match language {
            Language::Java => self.implicit_member(name),
            Language::Python if self.frame.function.1 == 0 => self.beside_in_class(name),
            _ => None,
        };
        let found = found.or_else(|| self.global(file, name, &mut Vec::new())).or_else(|| {
            // A file's own imports are not its neighbours'.
            let mut siblings = self.project.siblings(file).into_iter();
            let sibling = siblings.find(|it| self.project.units[*it].declares(name))?;
            self.global(sibling, name, &mut Vec::new())
        });
        let found = found
            .or_else(|| Some(Rc::new(Term::Class(self.project.in_same_java_package(file, name)?))));
        found.unwrap_or_else(|| Rc::new(Term::Symbol(name.to_owned(), file)))
    }

    /// The body of a Python class sees its own names, and the classes of a function around it.
    fn beside_in_class(&mut self, name: &'s str) -> Option<Known<'s>> {
        let class = self.frame.class?;
        if self.project.units[class.0].globals.contains_key(name) {
            return None;
        }
        self.own_member(class, name, &Rc::new(Term::Class(class))).or_else(|| {
            let mut alike = self.project.classes_named(name).iter();
            alike.rfind(|it| it.0 == class.0 && it.1 < class.1).map(|it| Rc::new(Term::Class(*it)))
        })
    }

    /// Java needs no `this.`, nor the name of a class around this one.
    fn implicit_member(&mut self, name: &'s str) -> Option<Known<'s>> {
        let receiver = self.frame.receiver.clone();
        if let Some(Term::Object(object)) = receiver.as_deref()
            && let Some(cell) = object.fields.own(name)
        {
            return Some(self.read(cell));
        }
        let mut class = self.frame.class?;
        let mut receiver = receiver.unwrap_or_else(|| Rc::new(Term::Class(class)));
        if let Some(own) = class_of(&receiver)
            && let Some(found) = self.class_member(own, name, &receiver)
        {
            return Some(found);
        }
        loop {
            if let Some(found) = self.class_member(class, name, &receiver) {
                return Some(found);
            }
            class = ClassId(class.0, self.project.class(class).outer?);
            receiver = Rc::new(Term::Class(class));
        }
    }

    /// `seen` holds the modules already searched, since they may import each other.
    fn global(&mut self, file: usize, name: &'s str, seen: &mut Vec<usize>) -> Option<Known<'s>> {
        let (unit, body) = (&self.project.units[file], FunctionId(file, 0));
        if seen.contains(&file) {
            return None;
        }
        seen.push(file);
        if let Some(declarations) = unit.globals.get(name) {
            return Some(self.constant(Constant::Global(file, name), body, |it| {
                let mut values = Vec::new();
                for [pattern, value] in declarations.iter().copied().take(8) {
                    it.frame.scope = Scope::inside(None);
                    let value = it.run(value);
                    it.bind(pattern, &value, true);
                    values.push(it.name(name));
                }
                // Where an import may fail, the first is the one meant.
                if matches!(values.first().map(|it| &**it), Some(Term::Symbol(..) | Term::Class(_)))
                {
                    values.truncate(1);
                }
                Term::any(values).unwrap_or_else(Term::null)
            }));
        }
        for wildcard in &unit.module.wildcards {
            let found = match wildcard {
                Expr::Import(path) => self.in_module(path, file, name, seen),
                class => match *self.in_module_scope(body, |it| it.run(class)) {
                    Term::Class(class) => {
                        self.class_member(class, name, &Rc::new(Term::Class(class)))
                    }
                    _ => None,
                },
            };
            if found.is_some() {
                return found;
            }
        }
        None
    }

    /// A Python package's name for one of its modules may be found while that module is being read.
    fn in_package(&mut self, path: &str, from: usize, name: &'s str) -> Known<'s> {
        let (inner, project) = (format!("{path}/{name}"), self.project);
        let is_module = project.language(from) == Language::Python
            && !project.imported(from, &inner).is_empty();
        let is_declared = || {
            project
                .imported(from, path)
                .iter()
                .any(|it| project.units[*it].globals.contains_key(name))
        };
        let found = if is_module && !is_declared() {
            None
        } else {
            self.in_module(path, from, name, &mut Vec::new())
        };
        let found = found.filter(|it| !(is_module && matches!(**it, Term::Unknown(_))));
        found.unwrap_or_else(|| Rc::new(Term::Symbol(inner, from)))
    }

    fn in_module(
        &mut self,
        path: &str,
        from: usize,
        name: &'s str,
        seen: &mut Vec<usize>,
    ) -> Option<Known<'s>> {
        if self.is_library(path, from) {
            return None;
        }
        let files = self.project.imported(from, path);
        self.spend(files.len() / 8);
        let declares = |file: &usize| {
            let declarations = self.project.units[*file].globals.get(name);
            // Java and Go do not pass their imports on.
            declarations.is_some_and(|all| {
                matches!(all[0][1], Expr::Class(_)) || self.project.language(from) != Language::Java
            })
        };
        let file = files.iter().copied().find(declares).or(match files[..] {
            [only] if self.project.language(from) != Language::Java => Some(only),
            _ => None,
        })?;
        if let Some(found) = self.global(file, name, seen) {
            return Some(found);
        }
        // `module.exports = {…}`.
        self.project.units[file].globals.get("default")?;
        let exports = self.global(file, "default", &mut Vec::new())?;
        Some(self.member(&exports, name))
    }

    /// An application's own package may be called `datastore` too.
    pub(super) fn is_library(&self, path: &str, from: usize) -> bool {
        let is_googles = ["google", "cloud.google", "@google", "com/google", "appengine"];
        is_googles.iter().any(|start| path.starts_with(start))
            && Library::of(self.project.language(from)).any(|it| it.is_imported_by(path))
    }

    /// Worked out once. What is false, null or empty at first is there to be changed, so it is unknown.
    pub(super) fn constant(
        &mut self,
        constant: Constant<'s>,
        within: FunctionId,
        work_out: impl FnOnce(&mut Self) -> Known<'s>,
    ) -> Known<'s> {
        let (Constant::Global(_, name) | Constant::Field(_, name)) = constant;
        if let Some(known) = self.constants.get(&constant) {
            return known.clone();
        }
        let unknown = Term::unknown(name);
        self.constants.insert(constant, unknown.clone());
        let value = self.in_module_scope(within, work_out);
        let value = match &*self.current(&value) {
            Term::Literal(Value::Null | Value::Bool(_)) => unknown,
            Term::List(items) if items.is_empty() => unknown,
            Term::Object(object)
                if object.class.is_none() && object.fields.entries().is_empty() =>
            {
                unknown
            }
            _ => value,
        };
        self.constants.insert(constant, value.clone());
        value
    }

    pub(super) fn in_module_scope(
        &mut self,
        function: FunctionId,
        run: impl FnOnce(&mut Self) -> Known<'s>,
    ) -> Known<'s> {
        if self.stack.len() > MAX_DEPTH {
            return Term::unknown("");
        }
        let frame = Frame::new(function);
        let (outer, guard) =
            (std::mem::replace(&mut self.frame, frame), std::mem::take(&mut self.guard));
        self.stack.push(function);
        let value = run(self);
        self.stack.pop();
        (self.frame, self.guard) = (outer, guard);
        value
    }

    pub(super) fn function(&mut self, id: FunctionId) -> Known<'s> {
        let mut callee = Callee { candidates: vec![id], scope: None, receiver: None };
        if self.project.function(id).is_closure {
            callee.scope = Some(self.frame.scope.clone());
            callee.receiver = self.frame.receiver.clone();
            self.closures.push(callee.clone());
        }
        Rc::new(Term::Function(callee))
    }

    pub(super) fn member(&mut self, object: &Known<'s>, name: &'s str) -> Known<'s> {
        let found = match &*self.current(object) {
            Term::Either(..) => {
                return self.with_each_side(object, &|it, side| it.member(side, name));
            }
            Term::Symbol(path, from) => Some(self.in_package(path, *from, name)),
            Term::Object(inner) => match (inner.fields.own(name), inner.class) {
                (Some(cell), _) => Some(self.read(cell)),
                (None, Some(class)) => self.class_member(class, name, object),
                (None, None)
                    if !inner.is_open
                        && self.project.language(self.file()) == Language::JavaScript =>
                {
                    Some(Term::null())
                }
                (None, None) => None,
            },
            Term::Class(class) => self.class_attribute(*class, name, object),
            Term::Super(class, receiver) => self.inherited(*class, name, receiver),
            Term::Model(model, path) => {
                Some(Rc::new(Term::Model(model.clone(), format!("{path}.{name}"))))
            }
            Term::List(_) if name == "length" => Some(Rc::new(Term::Length(self.current(object)))),
            Term::Applied(made) if made.name.starts_with(char::is_uppercase) => {
                made.arguments.get(name).cloned()
            }
            _ => None,
        };
        found.unwrap_or_else(|| Rc::new(Term::Member(object.clone(), name)))
    }

    /// A member whose name is worked out, as by `getattr`.
    pub(super) fn attribute(&mut self, object: &Known<'s>, name: &Known<'s>) -> Known<'s> {
        self.with_each_side(name, &|it, name| match (&**object, name.as_text()) {
            (Term::Class(class), Some(text)) if let Some(model) = it.model(*class) => {
                Rc::new(Term::Model(model, text.to_owned()))
            }
            (Term::Object(inner), Some(text)) if let Some(cell) = inner.fields.own(text) => {
                it.read(cell)
            }
            (Term::Class(_) | Term::Symbol(..) | Term::Parameter(_), _) => it.property_named(name),
            _ => Term::unknown(""),
        })
    }

    fn property_named(&self, name: &Known<'s>) -> Known<'s> {
        let arguments = Arguments::of([name.clone()]);
        Rc::new(Term::Applied(crate::scan::term::Applied {
            name: "GenericProperty",
            receiver: None,
            arguments,
        }))
    }

    pub(super) fn bind(&mut self, pattern: &'s Expr<'s>, value: &Known<'s>, declares: bool) {
        match pattern {
            Expr::Name(name) => self.bind_name(name, value, declares),
            Expr::List(parts) => {
                for (at, part) in (0..).zip(parts) {
                    let item = self.index(value, &Term::literal(Value::Int(at)));
                    self.bind(part, &item, declares);
                }
            }
            Expr::Record(parts) => {
                for part in parts {
                    let field = match &part.key {
                        Some(Expr::Literal(Value::Text(name))) => self.member(value, name),
                        _ => Rc::new(Term::Member(value.clone(), "")),
                    };
                    self.bind(&part.value, &field, declares);
                }
            }
            Expr::Member(object, name) => {
                let object = self.run(object);
                self.with_each_side(&object, &|it, object| it.set(object, name, value));
            }
            Expr::Index(parts) => {
                let [object, key] = parts.each_ref().map(|part| self.run(part));
                let name =
                    key.as_text().map_or_else(|| format!("#{}", self.cells.len()), str::to_owned);
                match &*object {
                    Term::Object(record) => self.set_field(record, &name, value, Term::null()),
                    _ if self.append(
                        &object,
                        vec![crate::scan::term::Item::from(value.clone()).only_if(&key)],
                        false,
                    ) => {}
                    _ => self.escape(value, &How::Run),
                }
            }
            _ => {}
        }
    }

    fn bind_name(&mut self, name: &'s str, value: &Known<'s>, declares: bool) {
        // An unknown value goes by the name of its variable, which its binding then takes.
        let value = match **value {
            Term::Unknown("") => Term::unknown(name),
            _ => value.clone(),
        };
        let scope = self.frame.scope.clone();
        let known = if declares { scope.own(name) } else { scope.find(name) };
        match (known, self.frame.receiver.clone()) {
            (Some(cell), _) => self.write(cell, value),
            (None, Some(this))
                if !declares && self.project.language(self.file()) == Language::Java =>
            {
                self.set(&this, name, &value);
            }
            (None, _) => drop(scope.cells.borrow_mut().insert(name.into(), self.allocate(value))),
        }
    }

    fn set(&mut self, object: &Known<'s>, name: &'s str, value: &Known<'s>) -> Known<'s> {
        match &*self.current(object) {
            Term::Query(_) => self.set_on_query(object, name, value),
            Term::Object(inner) => {
                let before = if inner.is_open {
                    Rc::new(Term::Member(Term::unknown(""), name))
                } else {
                    Term::null()
                };
                self.set_field(inner, name, value, before);
            }
            _ => self.escape(value, &How::Lost(Doubt::Kept(name.to_owned()))),
        }
        Term::null()
    }

    /// `before` is what the paths that do not set a new field see.
    pub(super) fn set_field(
        &mut self,
        object: &Object<'s>,
        name: &str,
        value: &Known<'s>,
        before: Known<'s>,
    ) {
        let cell = object.fields.own(name).unwrap_or_else(|| self.allocate(before));
        object.fields.cells.borrow_mut().insert(name.to_owned().into(), cell);
        self.write(cell, value.clone());
    }
}

pub fn class_of(value: &Term<'_>) -> Option<ClassId> {
    match value {
        Term::Class(class) => Some(*class),
        Term::Object(object) => object.class,
        _ => None,
    }
}
