//! The ids and values in the last few results, to tell when a later call takes its own from them.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::model::{Entity, Id, Key, Value};

const RESULTS: usize = 8;
const MOST_MARKS: usize = 5000;

#[derive(Clone, Default)]
pub struct Recent(VecDeque<Results>);

#[derive(Clone)]
struct Results {
    shape: usize,
    /// Each with the last shape whose call took it.
    marks: HashMap<u64, Option<usize>>,
    /// By shape: the calls that each took another of them.
    calls: HashMap<usize, u64>,
}

/// An id and a property that holds it have the same mark.
pub fn of_value(value: &Value) -> Option<u64> {
    match value {
        Value::Int(n) => Some(FixedState::default().hash_one(n)),
        Value::Text(text) if text.len() <= 200 => Some(FixedState::default().hash_one(text)),
        Value::Key(key) => of_key(key),
        _ => None,
    }
}

pub fn of_key(key: &Key) -> Option<u64> {
    of_id(&key.path.last()?.id)
}

fn of_id(id: &Id) -> Option<u64> {
    match id {
        Id::Incomplete => None,
        Id::Int(n) => Some(FixedState::default().hash_one(n)),
        Id::Name(name) => Some(FixedState::default().hash_one(name)),
    }
}

impl Recent {
    pub fn remember(&mut self, shape: usize, rows: &[Entity]) {
        let mut marks = HashMap::default();
        for row in rows {
            marks.extend(
                row.key.path.iter().filter_map(|it| of_id(&it.id)).map(|mark| (mark, None)),
            );
            row.properties.visit_leaves(&mut |leaf| {
                marks.extend(of_value(leaf.value).map(|mark| (mark, None)))
            });
            if marks.len() > MOST_MARKS {
                break;
            }
        }
        // One for each shape, so that the calls for each row do not push their own source out.
        self.0.retain(|results| results.shape != shape);
        self.0.truncate(RESULTS - 1);
        self.0.push_front(Results { shape, marks, calls: HashMap::default() });
    }

    /// The shapes whose results have one of `marks`, each with how many calls `shape` has now made
    /// for single rows of them.
    pub fn follow(
        &mut self,
        shape: usize,
        marks: &[u64],
        is_for_one_row: bool,
    ) -> Vec<(usize, u64)> {
        let mut sources = Vec::new();
        for results in self.0.iter_mut().filter(|results| results.shape != shape) {
            let mut takers = marks
                .iter()
                .filter_map(|mark| results.marks.get_mut(mark).map(|it| it.replace(shape)));
            if let Some(first) = takers.next() {
                let is_new = takers
                    .fold(first != Some(shape), |is_new, taker| is_new | (taker != Some(shape)));
                let calls = results.calls.entry(shape).or_default();
                *calls += u64::from(is_new && is_for_one_row);
                sources.push((results.shape, *calls));
            }
        }
        sources
    }
}
