//! Where a server that stands in for one of Google's emulators departs from production.
//!
//! These are only the differences that real test suites were seen to depend on. Both emulators
//! also empty the database at `POST /reset`, whatever they started with.

use super::Options;
use super::transactions::Concurrency;
use crate::model::{Field, Properties, Value};
use crate::store::IdPolicy;

/// App Engine's mark on a null that stands for an empty list.
const EMPTY_LIST_MEANING: i32 = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImitatedEmulator {
    /// `gcloud emulators datastore start`.
    Datastore,
    /// The same with `--use-firestore-in-datastore-mode`, which changes only its transactions.
    DatastoreInFirestoreMode,
    /// `gcloud emulators firestore start --database-mode=datastore-mode`.
    Firestore,
}

impl ImitatedEmulator {
    pub fn ids(self) -> IdPolicy {
        match self {
            Self::Datastore | Self::DatastoreInFirestoreMode => IdPolicy::Sequential,
            Self::Firestore => IdPolicy::Scattered,
        }
    }

    pub fn concurrency(self) -> Concurrency {
        match self {
            Self::Datastore => Concurrency::EntityGroups,
            Self::DatastoreInFirestoreMode => Concurrency::Optimistic,
            Self::Firestore => Concurrency::Pessimistic,
        }
    }
}

impl Options {
    pub(super) fn imitates_datastore_emulator(&self) -> bool {
        self.imitates.is_some_and(|emulator| emulator != ImitatedEmulator::Firestore)
    }

    /// The Datastore emulator counts up only for the keys that a commit completes.
    pub(super) fn ids_ahead_of_a_save(&self) -> IdPolicy {
        if self.imitates_datastore_emulator() { IdPolicy::Scattered } else { self.ids }
    }
}

/// The Datastore emulator keeps an empty list as a marked null, so a filter for null finds it.
pub fn mark_empty_lists(properties: &mut Properties) {
    for (_, field) in &mut properties.0 {
        if matches!(&field.value, Value::List(elements) if elements.is_empty()) {
            *field = Field { meaning: EMPTY_LIST_MEANING, ..Value::Null.into() };
        }
    }
}

pub fn restore_empty_lists(properties: &mut Properties) {
    for (_, field) in &mut properties.0 {
        if field.meaning == EMPTY_LIST_MEANING && field.value == Value::Null {
            *field = Value::List(Vec::new()).into();
        }
    }
}
