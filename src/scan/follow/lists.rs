//! Lists and records: going over them, looking into them and changing them.

use std::rc::Rc;

use super::{Follower, How};
use crate::model::Value;
use crate::scan::form::{Expr, Operator};
use crate::scan::term::{Applied, Arguments, Item, Known, Term};

/// Adding a list to itself doubles it, so lists are cut here.
const MAX_ITEMS: usize = 1000;

impl<'s> Follower<'_, 's> {
    pub(super) fn new_list(&mut self, mut items: Vec<Item<'s>>) -> Known<'s> {
        self.spend(items.len() / 8);
        if items.len() > MAX_ITEMS {
            items = self.items(&Term::unknown(""));
        }
        self.in_cell(Rc::new(Term::List(items)))
    }

    /// What is unknown has one item, which may not be there.
    pub(super) fn items(&mut self, value: &Known<'s>) -> Vec<Item<'s>> {
        let value = self.current(value);
        match &*value {
            Term::List(items) => items.clone(),
            Term::Literal(Value::Null) => Vec::new(),
            Term::Object(object) if object.class.is_none() => self.keys(&value),
            Term::Either(condition, yes, no) if self.spend(1) => {
                let [yes, no] = [yes, no].map(|side| Rc::new(Term::List(self.items(side))));
                self.items(&Term::either(condition, &yes, &no))
            }
            _ => {
                self.escape(&value, &How::Run);
                let element = Rc::new(Term::Member(value, ""));
                vec![Item { when: Some(Term::unknown("")), value: element }]
            }
        }
    }

    /// A record's keys with their values, or a list's places with its items.
    pub(super) fn pairs(&mut self, value: &Known<'s>) -> Vec<(Known<'s>, Item<'s>)> {
        let Term::Object(object) = &**value else {
            return self.items(value).into_iter().map(|it| (Term::unknown(""), it)).collect();
        };
        let mut pairs = Vec::new();
        for (name, field) in self.fields(object) {
            let key = if name.starts_with('#') { Term::unknown("") } else { Term::text(&name) };
            // A field that only some paths set is null on the others.
            let when = matches!(*field, Term::Either(..))
                .then(|| Term::binary(Operator::NotEqual, &field, &Term::null()));
            pairs.push((key, Item { when, value: field }));
        }
        if object.is_open {
            let unknown = self.items(&Term::unknown(object.name));
            pairs.extend(unknown.into_iter().map(|it| (it.value.clone(), it)));
        }
        pairs
    }

    pub(super) fn keys(&mut self, record: &Known<'s>) -> Vec<Item<'s>> {
        let pairs = self.pairs(record).into_iter();
        pairs.map(|(key, item)| Item { when: item.when, value: key }).collect()
    }

    pub(super) fn index(&mut self, object: &Known<'s>, key: &Known<'s>) -> Known<'s> {
        self.with_each_side(object, &|it, object| it.look_up(object, key, None))
    }

    pub(super) fn look_up(
        &mut self,
        object: &Known<'s>,
        key: &Known<'s>,
        default: Option<&Known<'s>>,
    ) -> Known<'s> {
        let current = self.current(object);
        let found = match (&*current, &**key) {
            (Term::List(items), Term::Literal(Value::Int(at)))
                if items.iter().all(|item| item.when.is_none()) =>
            {
                usize::try_from(*at).ok().and_then(|at| items.get(at)).map(|it| it.value.clone())
            }
            (Term::List(items), _) => Term::any(items.iter().map(|it| it.value.clone())),
            (Term::Object(record), Term::Literal(Value::Text(name))) => {
                let own = record.fields.own(name).map(|cell| self.read(cell));
                own.or_else(|| default.filter(|_| !record.is_open).cloned())
            }
            (Term::Object(_), _) => {
                let mut value = default.cloned();
                for (own, item) in self.pairs(&current) {
                    let is_key = Term::binary(Operator::Equal, key, &own);
                    let other = value.unwrap_or_else(|| item.value.clone());
                    value = Some(Term::either(&is_key, &item.value, &other));
                }
                value
            }
            (Term::Class(_) | Term::Model(..), _) => return self.attribute(&current, key),
            (Term::Query(_), _) => {
                self.escape(&current, &How::Run);
                None
            }
            _ => None,
        };
        found.unwrap_or_else(|| {
            let arguments = Arguments::of([key.clone()]);
            Rc::new(Term::Applied(Applied { name: "", receiver: Some(current), arguments }))
        })
    }

    /// `+=`.
    pub(super) fn extend(&mut self, target: &'s Expr<'s>, added: &'s Expr<'s>) -> Known<'s> {
        let (old, added) = (self.run(target), self.run(added));
        let new = self.binary(Operator::Add, &old, &added);
        match (&*old, &*self.current(&old)) {
            (Term::Cell(cell), Term::List(_)) => self.write(*cell, self.current(&new)),
            _ => self.bind(target, &new, false),
        }
        new
    }

    /// Says whether it is a list that can be added to.
    pub(super) fn append(
        &mut self,
        list: &Known<'s>,
        added: Vec<Item<'s>>,
        is_first: bool,
    ) -> bool {
        let (Term::Cell(cell), Term::List(items)) = (&**list, &*self.current(list)) else {
            return false;
        };
        let parts = if is_first { [added, items.clone()] } else { [items.clone(), added] };
        let longer = self.new_list(parts.concat());
        self.write(*cell, self.current(&longer));
        true
    }
}
