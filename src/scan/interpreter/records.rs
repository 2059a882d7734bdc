//! Changes records in place.
//!
//! All paths share a record's set of fields. On a path where an entry was removed or never set, its
//! field holds the *absent* value, which is one particular null. After a change that is not
//! modelled the record is *forgotten*: its values are unknown, and it has an unknown key.

use std::rc::Rc;

use super::calls::Invocation;
use super::collections::{is_unknown_key, unknown_key};
use super::{COPIES_PER_STEP, Interpreter};
use crate::scan::symbolic::{Symbolic, SymbolicObject, SymbolicValue};
use crate::scan::syntax::BinaryOp;

impl<'s> Interpreter<'_, 's> {
    /// Models a method that changes its record. Returns `None` for any other method. `record` and
    /// `object` are the same record, as a value and as what that value holds.
    pub(super) fn change_record(
        &mut self,
        record: &SymbolicValue<'s>,
        object: &SymbolicObject<'s>,
        call: &Invocation<'s>,
    ) -> Option<SymbolicValue<'s>> {
        let first = call.arguments.at(0);
        let second = call.arguments.at(1);
        let default = second.cloned().unwrap_or_else(Symbolic::null);
        match (call.name, first) {
            ("put", Some(key)) => self.set_entry(object, key, second?),
            ("setdefault", Some(key)) => return Some(self.set_default(object, key, &default)),
            ("putIfAbsent", Some(key)) => {
                self.set_default(object, key, &default);
            }
            // Java's `remove(key, value)` removes only a matching entry, which is not modelled.
            ("pop" | "remove", Some(key)) if call.name == "pop" || second.is_none() => {
                let value = self.look_up_key(record, key, Some(&default));
                self.remove_entry(object, key);
                return Some(value);
            }
            ("clear", None) => self.clear_record(object),
            ("update" | "putAll", _) => {
                for source in first.into_iter().chain(&call.arguments.unknown_keywords) {
                    self.copy_entries(object, source);
                }
                for (name, value) in &call.arguments.named {
                    self.copy_entry(object, name, value);
                }
            }
            ("popitem" | "remove" | "replace" | "replaceAll" | "merge", _)
            | ("compute" | "computeIfAbsent" | "computeIfPresent", _) => {
                self.forget_record(object);
                // The call stays opaque, so that a closure that it is given is run.
                return None;
            }
            _ => return None,
        }
        Some(Symbolic::unknown())
    }

    /// Runs `record[key] = value`. A key that is not known may be new, or that of any entry.
    pub(super) fn set_entry(
        &mut self,
        record: &SymbolicObject<'s>,
        key: &SymbolicValue<'s>,
        value: &SymbolicValue<'s>,
    ) {
        if key.as_text().is_none() {
            self.set_matching_entries(record, key, value);
        }
        self.add_entry(record, key, value);
    }

    /// Sets the entry of a known key, or else adds one under a made-up name.
    fn add_entry(
        &mut self,
        record: &SymbolicObject<'s>,
        key: &SymbolicValue<'s>,
        value: &SymbolicValue<'s>,
    ) {
        let name = match key.as_text() {
            Some(name) => name.to_owned(),
            // The number of cells only grows, so it serves as a serial number.
            None => unknown_key(self.initial_values.len()),
        };
        self.set_field(record, &name, value, self.absent.clone());
    }

    /// Gives each entry a new value on the paths where an unknown key equals its name.
    fn set_matching_entries(
        &mut self,
        record: &SymbolicObject<'s>,
        key: &SymbolicValue<'s>,
        value: &SymbolicValue<'s>,
    ) {
        for (name, old) in self.affordable_fields(record) {
            if is_unknown_key(&name) {
                continue;
            }
            // A loop may reach several entries, and one key could equal only one of their names.
            let is_match = if self.cells_before_repetition > 0 {
                Symbolic::unknown()
            } else {
                Symbolic::binary(BinaryOp::Equal, key, &Symbolic::text(&name))
            };
            let new = Symbolic::conditional(&is_match, value, &old);
            self.set_field(record, &name, &new, self.absent.clone());
        }
    }

    /// A record's fields, charged to the budget. Once that has run out, which is a doubt in itself,
    /// there are none.
    fn affordable_fields(
        &mut self,
        record: &SymbolicObject<'s>,
    ) -> Vec<(String, SymbolicValue<'s>)> {
        if !self.try_spend(1) {
            return Vec::new();
        }
        let fields = self.fields(record);
        self.spend(fields.len() / COPIES_PER_STEP);
        fields
    }

    /// Sets an entry on the paths that lack it, and returns what the entry then holds.
    fn set_default(
        &mut self,
        record: &SymbolicObject<'s>,
        key: &SymbolicValue<'s>,
        default: &SymbolicValue<'s>,
    ) -> SymbolicValue<'s> {
        self.for_each_alternative(key, &|this, key| {
            let known =
                key.as_text().and_then(|name| this.entry_named(record, name, Some(default)));
            let value = known.unwrap_or_else(|| Symbolic::perhaps_replaced(default));
            this.add_entry(record, key, &value);
            value
        })
    }

    /// Runs `del record[key]`. A key that is not known may be that of any entry.
    pub(super) fn remove_entry(&mut self, record: &SymbolicObject<'s>, key: &SymbolicValue<'s>) {
        let absent = self.absent.clone();
        match key.as_text() {
            Some(_) => self.add_entry(record, key, &absent),
            None => self.set_matching_entries(record, key, &absent),
        }
    }

    pub(super) fn clear_record(&mut self, record: &SymbolicObject<'s>) {
        for (_, cell) in record.fields.entries() {
            self.write(cell, self.absent.clone());
        }
    }

    /// Runs `record.update(source)`.
    pub(super) fn copy_entries(&mut self, record: &SymbolicObject<'s>, source: &SymbolicValue<'s>) {
        self.for_each_alternative(source, &|this, source| {
            match &**source {
                Symbolic::Object(source) => {
                    if this.may_have_other_keys(source) {
                        this.forget_record(record);
                    }
                    for (name, value) in this.fields(source) {
                        this.copy_entry(record, &name, &value);
                    }
                }
                other if other.is_null() => {}
                _ => this.forget_record(record),
            }
            Symbolic::null()
        });
    }

    /// Sets an entry, except on the paths where `value` is absent.
    fn copy_entry(&mut self, record: &SymbolicObject<'s>, name: &str, value: &SymbolicValue<'s>) {
        let old = match record.fields.own(name) {
            Some(cell) => self.read(cell),
            None => self.absent.clone(),
        };
        let new = self.or_if_absent(value, &old);
        self.set_field(record, name, &new, self.absent.clone());
    }

    /// Accounts for a change that is not modelled: each value may have been replaced, and an
    /// unknown entry may have been added.
    pub(super) fn forget_record(&mut self, record: &SymbolicObject<'s>) {
        for (name, value) in self.affordable_fields(record) {
            let changed = Symbolic::perhaps_replaced(&value);
            self.set_field(record, &name, &changed, self.absent.clone());
        }
        self.add_entry(record, &Symbolic::unknown(), &Symbolic::unknown());
    }

    /// Whether a record may have an entry under a name that none of its fields has.
    pub(super) fn may_have_other_keys(&mut self, record: &SymbolicObject<'s>) -> bool {
        if record.is_open {
            return true;
        }
        self.affordable_fields(record).iter().any(|(name, _)| is_unknown_key(name))
    }

    /// A field's value, with `default` in its place on the paths where the entry is absent.
    pub(super) fn or_if_absent(
        &mut self,
        value: &SymbolicValue<'s>,
        default: &SymbolicValue<'s>,
    ) -> SymbolicValue<'s> {
        if Rc::ptr_eq(value, &self.absent) {
            return default.clone();
        }
        let Symbolic::Conditional(condition, then, otherwise) = &**value else {
            return value.clone();
        };
        if !self.try_spend(1) {
            return Symbolic::unknown();
        }
        let then = self.or_if_absent(then, default);
        let otherwise = self.or_if_absent(otherwise, default);
        Symbolic::conditional(condition, &then, &otherwise)
    }
}
