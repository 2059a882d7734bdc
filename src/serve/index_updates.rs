//! How many index rows a change to an entity adds or removes, for a commit's `indexUpdates`.
//!
//! An entity has one row in the index by kind, two for each indexed value (one in each direction),
//! and its rows in the declared composite indexes. A row that is there both before and after is not
//! touched. With the index (a, b):
//!
//! ```text
//! insert a = 1, b = 2      1 by kind + 4 built-in + 1 composite         = 6
//! change b to 3            2 + 2 built-in, and 1 + 1 composite          = 6
//! delete it                as for the insert                            = 6
//! ```

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::model::{Entity, Index, encoding};

/// `None` stands for no entity. Both must be within the limits, since their rows are listed.
pub fn count(old: Option<&Entity>, new: Option<&Entity>, declared: &[Index]) -> u64 {
    // The row in the index by kind changes only when the entity is created or deleted.
    let by_kind = if old.is_some() == new.is_some() { 0 } else { 1 };
    let old = old.map(|entity| RowHashes::of(entity, declared)).unwrap_or_default();
    let new = new.map(|entity| RowHashes::of(entity, declared)).unwrap_or_default();

    let built_in = count_differences(&old.built_in, &new.built_in);
    let composite = count_differences(&old.composite, &new.composite);
    by_kind + 2 * built_in + composite
}

/// An entity's index rows, as hashes that are sorted and distinct.
#[derive(Default)]
struct RowHashes {
    built_in: Vec<u64>,
    composite: Vec<u64>,
}

impl RowHashes {
    fn of(entity: &Entity, declared: &[Index]) -> Self {
        let hasher = FixedState::default();
        let mut hashes = Self::default();
        let mut row = Vec::with_capacity(256);

        entity.properties.visit_leaves(&mut |leaf| {
            if leaf.indexed {
                row.clear();
                encoding::put_value(&mut row, leaf.value);
                hashes.built_in.push(hasher.hash_one((leaf.path, &row)));
            }
        });

        for index in declared {
            if index.kind != entity.key.kind() || index.is_built_in() {
                continue;
            }
            let index_hash = hasher.hash_one((index.ancestor, index.significant_columns()));
            for values in Index::rows(&index.factors(entity)) {
                row.clear();
                for value in values {
                    encoding::put_value(&mut row, value);
                }
                hashes.composite.push(hasher.hash_one((index_hash, &row)));
            }
        }

        for list in [&mut hashes.built_in, &mut hashes.composite] {
            list.sort_unstable();
            list.dedup();
        }
        hashes
    }
}

/// Counts what is in only one of two sorted lists.
fn count_differences(old: &[u64], new: &[u64]) -> u64 {
    let shared = old.iter().filter(|hash| new.binary_search(hash).is_ok()).count();
    (old.len() + new.len() - 2 * shared) as u64
}
