//! The ids and values in the last few results, to tell when a later call takes its own from them.
//!
//! Suppose that a query returns ten books whose `author` values are the ids 1 to 10, and that the
//! application then looks up `Author/1`, `Author/2` and so on. Each id and value is kept as a hash,
//! called a *mark*. Each lookup finds its id among the marks of that result, so the lookups are
//! counted as calls for its rows.
//!
//! A key matches a plain value that equals its id, but not another kind's key with the same id.
//! Where ids count up from 1, every kind has those.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::model::{Entity, Id, Key, PathElement, Value};
use crate::query::Query;

const KEPT_RESULTS: usize = 8;
const MAX_MARKS_IN_A_RESULT: usize = 5000;
/// Longer text is prose, and not the name of anything.
const MAX_NAME_BYTES: usize = 200;

/// The newest result comes first.
#[derive(Clone, Default)]
pub struct RecentResults(VecDeque<MarkedResult>);

/// Every shape here is a position among the traffic's shapes.
#[derive(Clone)]
struct MarkedResult {
    shape: usize,
    kind: Option<String>,
    /// Each mark, with the last shape whose call took it.
    marks: HashMap<u64, Option<usize>>,
    /// For each shape, how many of its calls have each taken another row of this result.
    calls: HashMap<usize, u64>,
}

/// A shape whose result a call took something from.
#[derive(Clone, Copy, Debug)]
pub struct Followed {
    pub shape: usize,
    /// How many calls for single rows of that result the caller's shape has now made.
    pub calls: u64,
}

/// Whether a call is for a single row. Only such calls count towards a loop over a result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallWidth {
    OneRow,
    ManyRows,
}

/// How a result has an id or a value.
#[derive(Hash)]
enum MarkRole<'a> {
    /// As the id in a key of this kind.
    KeyOf(&'a str),
    /// As the id in a key of any kind.
    AnyKey,
    PlainValue,
}

/// The marks that a result would have, if a call had taken these keys from it.
pub fn marks_of_keys(keys: &[Key]) -> Vec<u64> {
    let elements = keys.iter().filter_map(|key| key.path.last());
    elements.flat_map(|element| marks_of_element(element, MarkRole::PlainValue)).flatten().collect()
}

/// The marks that a result would have, if this query had taken its values from it.
pub fn marks_of_query(query: &Query) -> Vec<u64> {
    let mut marks = Vec::new();
    let operands = query.filter.tests().flat_map(|test| test.op.operands());
    for value in operands.filter_map(|operand| operand.value()) {
        if let Value::Key(key) = value {
            marks.extend(marks_of_keys(std::slice::from_ref(key)));
        } else if let Some(plain) = hash_of_plain(value) {
            marks.extend([hash((MarkRole::PlainValue, plain)), hash((MarkRole::AnyKey, plain))]);
        }
    }
    marks
}

/// The element's mark as a key of its kind, and its id's mark in one other role.
fn marks_of_element(element: &PathElement, other_role: MarkRole<'_>) -> Option<[u64; 2]> {
    let id = match &element.id {
        Id::Incomplete => return None,
        Id::Int(number) => hash(number),
        Id::Name(name) => hash(name),
    };
    Some([hash((MarkRole::KeyOf(&element.kind), id)), hash((other_role, id))])
}

/// An id, and a property that holds the same number or name, have the same hash.
fn hash_of_plain(value: &Value) -> Option<u64> {
    match value {
        Value::Int(number) => Some(hash(number)),
        Value::Text(text) if text.len() <= MAX_NAME_BYTES => Some(hash(text)),
        _ => None,
    }
}

/// Adds the marks of a key that a result has.
fn add_marks(path: &[PathElement], marks: &mut HashMap<u64, Option<usize>>) {
    for element in path {
        for mark in marks_of_element(element, MarkRole::AnyKey).into_iter().flatten() {
            marks.insert(mark, None);
        }
    }
}

fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

impl RecentResults {
    pub fn remember(&mut self, shape: usize, kind: Option<&str>, rows: &[Entity]) {
        let mut marks = HashMap::default();
        for row in rows {
            add_marks(&row.key.path, &mut marks);
            row.properties.visit_leaves(&mut |leaf| {
                if let Value::Key(key) = leaf.value {
                    add_marks(&key.path, &mut marks);
                } else if let Some(plain) = hash_of_plain(leaf.value) {
                    marks.insert(hash((MarkRole::PlainValue, plain)), None);
                }
            });
            if marks.len() > MAX_MARKS_IN_A_RESULT {
                break;
            }
        }
        // Each shape keeps one result, so that the calls for each row do not push their source out.
        self.0.retain(|result| result.shape != shape);
        self.0.truncate(KEPT_RESULTS - 1);
        self.0.push_front(MarkedResult {
            shape,
            kind: kind.map(str::to_owned),
            marks,
            calls: HashMap::default(),
        });
    }

    pub fn forget_kind(&mut self, kind: &str) {
        self.0.retain(|result| result.kind.as_deref() != Some(kind));
    }

    /// Finds the results of other shapes that have any of a call's marks.
    pub fn follow(&mut self, caller: usize, marks: &[u64], width: CallWidth) -> Vec<Followed> {
        let others = self.0.iter_mut().filter(|result| result.shape != caller);
        others.filter_map(|result| result.take(caller, marks, width)).collect()
    }
}

impl MarkedResult {
    /// Notes that a call of the shape `caller` used these marks. Gives `None` if this result has
    /// none of them.
    fn take(&mut self, caller: usize, marks: &[u64], width: CallWidth) -> Option<Followed> {
        let mut has_any = false;
        let mut takes_another_row = false;
        for mark in marks {
            let Some(last_taker) = self.marks.get_mut(mark) else { continue };
            has_any = true;
            // Asking for the same row again is not a step of a loop over the result.
            if last_taker.replace(caller) != Some(caller) {
                takes_another_row = true;
            }
        }
        if !has_any {
            return None;
        }
        let calls = self.calls.entry(caller).or_default();
        if takes_another_row && width == CallWidth::OneRow {
            *calls += 1;
        }
        Some(Followed { shape: self.shape, calls: *calls })
    }
}
