//! Copies lists and changes them in place.
//!
//! Most changes are a *splice*, which replaces a range of items by others. A splice is exact only
//! if its range is the same on every path. So of `[a, b if cheap]`, the first item can be removed,
//! but not the last. After any change that is not exact the list is *forgotten*: it holds an
//! unknown item, so a query that is made from it has a doubt.

use std::ops::Range;

use super::Interpreter;
use super::calls::Invocation;
use crate::model::Value;
use crate::scan::readers::SourceLanguage;
use crate::scan::symbolic::{Arguments, ListItem, Symbolic, SymbolicValue};

/// The methods that change a list in a way that is not modelled, or give a view that can.
#[rustfmt::skip]
const UNMODELLED_CHANGES: [&str; 15] = [
    "copyWithin", "difference_update", "fill", "intersection_update", "iterator", "listIterator",
    "removeAll", "removeFirstOccurrence", "removeIf", "removeLastOccurrence", "replaceAll",
    "retainAll", "rotate", "subList", "symmetric_difference_update",
];

impl<'s> Interpreter<'_, 's> {
    /// Models a method that changes its list. Returns `None` for any other method.
    pub(super) fn change_list(
        &mut self,
        list: &SymbolicValue<'s>,
        call: &Invocation<'s>,
    ) -> Option<SymbolicValue<'s>> {
        let items = self.items(list);
        let given = &call.arguments.positional[..];
        let is_java = self.language() == SourceLanguage::Java;
        let front = Symbolic::Literal(Value::Int(0));
        let back = Symbolic::Literal(Value::Int(-1));

        match (call.name, given) {
            ("add" | "insert", [index, item]) => {
                self.splice(list, gap_before(&items, &index.value), vec![item.clone()]);
            }
            ("addAll", [index, others]) => {
                let added = self.items(&others.value);
                self.splice(list, gap_before(&items, &index.value), added);
            }
            // Java's `push` adds to the front, so it is left to the next arm.
            ("append" | "push" | "add" | "addLast" | "offer" | "offerLast", _)
                if !(is_java && call.name == "push") =>
            {
                self.add_to_list(list, given.to_vec());
            }
            // Java's `push` and `pop` work on the front of a list.
            ("unshift" | "addFirst" | "offerFirst" | "push", _) => {
                self.splice(list, Some(0..0), given.to_vec());
            }
            ("extend" | "addAll" | "update", _) => {
                for others in given {
                    let added = self.items(&others.value);
                    self.add_to_list(list, added);
                }
            }

            ("pop", []) if is_java => return Some(self.remove_item(list, &front)),
            ("shift" | "removeFirst" | "poll" | "pollFirst" | "remove", []) => {
                return Some(self.remove_item(list, &front));
            }
            ("pop" | "removeLast" | "pollLast", []) => return Some(self.remove_item(list, &back)),
            ("pop", [index]) => return Some(self.remove_item(list, &index.value)),
            // Java's `remove` takes an integer as an index, and anything else as an item.
            ("remove", [index]) if is_java && integer(&index.value).is_some() => {
                return Some(self.remove_item(list, &index.value));
            }
            ("remove" | "discard", [item]) => {
                self.splice(list, range_holding(&items, &item.value), Vec::new());
            }
            ("clear", []) => self.replace_items(list, Vec::new()),

            ("set", [index, item]) => {
                let range = range_at(&items, &index.value);
                let removed = self.splice(list, range, vec![item.clone()]);
                return Some(self.removed_value(list, removed));
            }
            ("splice", [start, rest @ ..]) => {
                let range = counted_range(&items, &start.value, rest.first());
                let added = rest.get(1..).unwrap_or_default().to_vec();
                let removed = self.splice(list, range, added);
                return Some(self.list_or_unknown(removed));
            }
            ("reverse", []) => {
                self.reverse_list(list);
                return Some(list.clone());
            }
            ("sort", _) => {
                self.sort_list(list, given, &call.arguments);
                return Some(list.clone());
            }

            ("insert" | "pop" | "remove" | "set", _) => self.forget_list(list, Vec::new()),
            (name, _) if UNMODELLED_CHANGES.contains(&name) => self.forget_list(list, Vec::new()),
            _ => return None,
        }
        Some(Symbolic::unknown())
    }

    /// Whether a value is a list, or a reference to one.
    pub(super) fn is_list(&self, value: &SymbolicValue<'s>) -> bool {
        matches!(*self.dereference(value), Symbolic::List(_))
    }

    /// Evaluates `list[start:end]`, which is a new list. A bound that is left out is null.
    pub(super) fn copy_slice(
        &mut self,
        list: &SymbolicValue<'s>,
        start: &Symbolic<'s>,
        end: &Symbolic<'s>,
    ) -> SymbolicValue<'s> {
        let items = self.items(list);
        let copied = match range_between(&items, start, end) {
            Some(range) => items[range].to_vec(),
            None => self.forgotten(items),
        };
        self.new_list(copied)
    }

    /// Adds items to the end of a list.
    pub(super) fn add_to_list(&mut self, list: &SymbolicValue<'s>, added: Vec<ListItem<'s>>) {
        let mut items = self.items(list);
        items.extend(added);
        self.replace_items(list, items);
    }

    /// Removes the item at an index, and returns it.
    pub(super) fn remove_item(
        &mut self,
        list: &SymbolicValue<'s>,
        index: &Symbolic<'s>,
    ) -> SymbolicValue<'s> {
        let range = range_at(&self.items(list), index);
        let removed = self.splice(list, range, Vec::new());
        self.removed_value(list, removed)
    }

    /// The one item that a splice removed. If the list was forgotten instead, it may be any item.
    fn removed_value(
        &mut self,
        list: &SymbolicValue<'s>,
        removed: Option<Vec<ListItem<'s>>>,
    ) -> SymbolicValue<'s> {
        match removed.as_deref() {
            Some([item]) => item.value.clone(),
            _ => self.subscript(list, &Symbolic::unknown()),
        }
    }

    /// Runs `list[index] = value`.
    pub(super) fn set_item(
        &mut self,
        list: &SymbolicValue<'s>,
        index: &Symbolic<'s>,
        value: &SymbolicValue<'s>,
    ) {
        let range = range_at(&self.items(list), index);
        self.splice(list, range, vec![ListItem::always(value.clone())]);
    }

    /// Runs `list[start:end] = added`.
    pub(super) fn set_slice(
        &mut self,
        list: &SymbolicValue<'s>,
        start: &Symbolic<'s>,
        end: &Symbolic<'s>,
        added: Vec<ListItem<'s>>,
    ) {
        let range = range_between(&self.items(list), start, end);
        self.splice(list, range, added);
    }

    /// Replaces a range of items, and returns those that were there. If the range is not known, the
    /// list is forgotten and the result is `None`.
    fn splice(
        &mut self,
        list: &SymbolicValue<'s>,
        range: Option<Range<usize>>,
        added: Vec<ListItem<'s>>,
    ) -> Option<Vec<ListItem<'s>>> {
        // A loop that may repeat, such as `while sorts: sorts.pop()`, removes an unknown number of
        // items. So a splice that shortens the list there is not exact.
        let range = match range {
            Some(range) if range.len() <= added.len() || !self.may_change_again(list) => range,
            _ => {
                self.forget_list(list, added);
                return None;
            }
        };

        let mut items = self.items(list);
        let removed = items.splice(range, added).collect();
        self.replace_items(list, items);
        Some(removed)
    }

    pub(super) fn reverse_list(&mut self, list: &SymbolicValue<'s>) {
        // In a loop that may repeat, it is not known how many times the list is reversed.
        if self.may_change_again(list) {
            self.forget_list(list, Vec::new());
            return;
        }
        let mut items = self.items(list);
        items.reverse();
        self.replace_items(list, items);
    }

    /// Only known strings in their natural order are sorted. `comparators` are the positional
    /// arguments other than the list, and `arguments` are all of the call's.
    pub(super) fn sort_list(
        &mut self,
        list: &SymbolicValue<'s>,
        comparators: &[ListItem<'s>],
        arguments: &Arguments<'s>,
    ) {
        let mut items = self.items(list);
        if items.len() < 2 {
            return;
        }
        let is_natural_order = comparators.is_empty()
            && arguments.named.is_empty()
            && arguments.unknown_keywords.is_none();
        if is_natural_order && items.iter().all(|item| self.sort_key(item).is_some()) {
            items.sort_by_cached_key(|item| self.sort_key(item));
            self.replace_items(list, items);
        } else {
            self.forget_list(list, Vec::new());
        }
    }

    /// A string sorts by itself, and a pair such as a record's entry by its first part.
    fn sort_key(&self, item: &ListItem<'s>) -> Option<String> {
        match &*self.dereference(&item.value) {
            Symbolic::List(parts) => Some(parts.first()?.value.as_text()?.to_owned()),
            other => Some(other.as_text()?.to_owned()),
        }
    }

    /// Makes a list unknown. `added` are the items that the change may have put in it.
    pub(super) fn forget_list(&mut self, list: &SymbolicValue<'s>, added: Vec<ListItem<'s>>) {
        let mut items = self.items(list);
        items.extend(added);
        let items = self.forgotten(items);
        self.replace_items(list, items);
    }

    /// An unknown item in place of these. Queries stay as optional items, so that whatever is done
    /// with them later is still seen.
    fn forgotten(&mut self, items: Vec<ListItem<'s>>) -> Vec<ListItem<'s>> {
        let mut kept = self.items(&Symbolic::unknown());
        for item in items {
            if self.holds_query(&item.value) {
                kept.push(item.only_if(&Symbolic::unknown()));
            }
        }
        kept
    }

    /// Gives a list new items. Only a list that lives in a cell can change, and any other stays.
    pub(super) fn replace_items(&mut self, list: &SymbolicValue<'s>, items: Vec<ListItem<'s>>) {
        if let Symbolic::Cell(cell) = **list {
            // Going through `new_list` charges the budget and applies the limit on length.
            let changed = self.new_list(items);
            self.write(cell, self.dereference(&changed));
        }
    }

    /// Whether the code is in a loop that may repeat, and the list was made before that loop.
    fn may_change_again(&self, list: &Symbolic<'s>) -> bool {
        // Cells are numbered in the order that they are made.
        matches!(list, Symbolic::Cell(cell) if *cell < self.cells_before_repetition)
    }

    fn list_or_unknown(&mut self, items: Option<Vec<ListItem<'s>>>) -> SymbolicValue<'s> {
        match items {
            Some(items) => self.new_list(items),
            None => Symbolic::unknown(),
        }
    }
}

pub(super) fn integer(value: &Symbolic<'_>) -> Option<i64> {
    match value {
        Symbolic::Literal(Value::Int(integer)) => Some(*integer),
        _ => None,
    }
}

fn are_always_there(items: &[ListItem<'_>]) -> bool {
    items.iter().all(|item| item.guard.is_none())
}

/// Where an index falls in a list or a string of this length. A negative index counts from the end,
/// and one that is too large stops at the other end.
pub(super) fn position_within(length: usize, index: i64) -> Option<usize> {
    let distance = usize::try_from(index.unsigned_abs()).ok()?.min(length);
    Some(if index < 0 { length - distance } else { distance })
}

/// Where an index falls among the items, if every item that it counts past is sure to be there.
fn position(items: &[ListItem<'_>], index: i64) -> Option<usize> {
    let position = position_within(items.len(), index)?;
    let passed = if index < 0 { &items[position..] } else { &items[..position] };
    if are_always_there(passed) { Some(position) } else { None }
}

/// The empty range where an item that is inserted at an index goes.
fn gap_before(items: &[ListItem<'_>], index: &Symbolic<'_>) -> Option<Range<usize>> {
    let start = position(items, integer(index)?)?;
    Some(start..start)
}

/// The range of the one item at an index.
fn range_at(items: &[ListItem<'_>], index: &Symbolic<'_>) -> Option<Range<usize>> {
    let start = position(items, integer(index)?)?;
    if items.get(start)?.guard.is_some() {
        return None;
    }
    Some(start..start + 1)
}

/// The range of `[start:end]`, where a bound that is left out is null.
fn range_between(
    items: &[ListItem<'_>],
    start: &Symbolic<'_>,
    end: &Symbolic<'_>,
) -> Option<Range<usize>> {
    let start = if start.is_null() { 0 } else { position(items, integer(start)?)? };
    let end = if end.is_null() { items.len() } else { position(items, integer(end)?)? };
    Some(start..end.max(start))
}

/// The range of JavaScript's `splice(start, count)`. With no count it runs to the end.
fn counted_range(
    items: &[ListItem<'_>],
    start: &Symbolic<'_>,
    count: Option<&ListItem<'_>>,
) -> Option<Range<usize>> {
    let start = position(items, integer(start)?)?;
    let Some(count) = count else { return Some(start..items.len()) };
    let length = position(&items[start..], integer(&count.value)?.max(0))?;
    Some(start..start + length)
}

/// The range of the only item that equals a value, which is empty if none does. Only literals can
/// be compared. Of two equal items a list would lose one and a set both, so that is not known.
fn range_holding(items: &[ListItem<'_>], value: &Symbolic<'_>) -> Option<Range<usize>> {
    let Symbolic::Literal(wanted) = value else { return None };
    let mut found = 0..0;
    for (index, item) in items.iter().enumerate() {
        let Symbolic::Literal(literal) = &*item.value else { return None };
        if literal != wanted {
            continue;
        }
        if !found.is_empty() {
            return None;
        }
        found = index..index + 1;
    }
    Some(found)
}
