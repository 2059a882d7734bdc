//! Classes: what they derive from, what derives from them, and their members.

use std::rc::Rc;

use super::Follower;
use super::names::{Constant, class_of};
use crate::model::unique;
use crate::scan::Lineage;
use crate::scan::form::{Expr, Field};
use crate::scan::project::{ClassId, FunctionId};
use crate::scan::readers::Language;
use crate::scan::term::{Callee, Known, Term};

const MAX_HEIRS: usize = 64;

impl<'s> Follower<'_, 's> {
    pub(super) fn lineage(&mut self, class: ClassId) -> Rc<Lineage> {
        if let Some(known) = self.memory.lineages.get(&class) {
            return known.clone();
        }
        let mut lineage = Lineage { classes: vec![class], outside: Vec::new() };
        // A class that derives from itself sees this.
        self.memory.lineages.insert(class, Rc::new(lineage.clone()));
        for base in &self.project.class(class).bases {
            match &*self.in_class(class, base) {
                Term::Class(base) => {
                    let inherited = self.lineage(*base);
                    lineage.classes.extend(&inherited.classes);
                    lineage.outside.extend(inherited.outside.iter().cloned());
                }
                Term::Symbol(path, _) => lineage.outside.push(path.clone()),
                _ => {}
            }
        }
        let lineage =
            Lineage { classes: unique(lineage.classes), outside: unique(lineage.outside) };
        self.memory.lineages.entry(class).insert_entry(Rc::new(lineage)).get().clone()
    }

    /// Runs an expression that is written in the head or the body of a class.
    pub(super) fn in_class(&mut self, class: ClassId, expr: &'s Expr<'s>) -> Known<'s> {
        self.in_module_scope(FunctionId(class.0, 0), |it| {
            it.frame.class = Some(class);
            it.run(expr)
        })
    }

    /// All that derive from it, near or far.
    pub(super) fn heirs(&mut self, class: ClassId) -> Vec<ClassId> {
        let (mut heirs, mut next) = (vec![class], 0);
        while let Some(&base) = heirs.get(next) {
            for &heir in self.project.heirs_of(base) {
                if heirs.len() <= MAX_HEIRS
                    && !heirs.contains(&heir)
                    && self.lineage(heir).classes.contains(&base)
                {
                    heirs.push(heir);
                }
            }
            next += 1;
        }
        heirs.split_off(1)
    }

    pub(super) fn class_attribute(
        &mut self,
        class: ClassId,
        name: &'s str,
        itself: &Known<'s>,
    ) -> Option<Known<'s>> {
        if name == "__name__" {
            return Some(Term::text(self.project.class(class).name));
        }
        if self.project.language(class.0) == Language::Python
            && let Some(model) = self.model(class)
        {
            if name == "_properties" {
                return Some(itself.clone());
            }
            if matches!(name, "key" | "_key") || model.has_attribute(name) {
                return Some(Rc::new(Term::Model(model, name.to_owned())));
            }
        }
        self.class_member(class, name, itself)
    }

    /// Where the receiver may be of an heir, the heirs' own members count too.
    pub(super) fn class_member(
        &mut self,
        class: ClassId,
        name: &'s str,
        receiver: &Known<'s>,
    ) -> Option<Known<'s>> {
        if name == "__class__" {
            return Some(Rc::new(Term::Class(class)));
        }
        let lineage = self.lineage(class);
        let own = lineage.classes.iter().find_map(|it| self.own_member(*it, name, receiver));
        if !self.open_receiver.as_ref().is_some_and(|it| Rc::ptr_eq(it, receiver)) {
            return own;
        }
        let heirs = self.heirs(class).into_iter();
        let others: Vec<_> =
            heirs.filter_map(|heir| self.own_member(heir, name, receiver)).collect();
        // A base that leaves a member to its heirs gives it no value of its own.
        let own = own.filter(|it| others.is_empty() || !matches!(**it, Term::Unknown(_)));
        Term::any(own.into_iter().chain(others))
    }

    pub(super) fn inherited(
        &mut self,
        class: ClassId,
        name: &'s str,
        receiver: &Known<'s>,
    ) -> Option<Known<'s>> {
        let lineage = self.lineage(class_of(receiver).unwrap_or(class));
        let mut later = lineage.classes.iter().skip_while(|it| **it != class).skip(1);
        later.find_map(|it| self.own_member(*it, name, receiver))
    }

    pub(super) fn own_member(
        &mut self,
        class: ClassId,
        name: &'s str,
        receiver: &Known<'s>,
    ) -> Option<Known<'s>> {
        let candidates = self.project.methods(class, name);
        if !candidates.is_empty() {
            let receiver = Some(receiver.clone());
            return Some(Rc::new(Term::Function(Callee { candidates, scope: None, receiver })));
        }
        let mut inner = self.project.classes_named(name).iter();
        if let Some(inner) =
            inner.find(|it| it.0 == class.0 && self.project.class(**it).outer == Some(class.1))
        {
            return Some(Rc::new(Term::Class(*inner)));
        }
        let field =
            self.project.class(class).fields.iter().rev().find(|field| field.name == name)?;
        Some(self.field_value(class, field))
    }

    pub(super) fn field_value(&mut self, class: ClassId, field: &'s Field<'s>) -> Known<'s> {
        let constant = Constant::Field(class, field.name);
        self.constant(constant, FunctionId(class.0, 0), |it| match &field.value {
            Some(value) => it.in_class(class, value),
            None => Term::unknown(field.name),
        })
    }
}
