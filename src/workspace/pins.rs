//! Applying a design: building its recipes and indexes, and storing the tactic for each shape.
//!
//! The pins are one note of the workspace. A shape is stored as GQL, so that it stays readable
//! whatever becomes of the query tree, and holds in every namespace.

use serde::{Deserialize, Serialize};

use super::change::declare;
use super::{Saving, Workspace};
use crate::derive::Recipe;
use crate::error::Result;
use crate::model::{Index, Progress};
use crate::plan::{Pin, Tactic};
use crate::query::{Defaults, Query, Written};
use crate::store::Snapshot;

/// The name of the note that holds the pins.
pub(super) const PINS: &str = "pins";

/// A pin as it is stored. Released workspaces have this form, so it must stay readable.
#[derive(Serialize, Deserialize)]
struct SavedPin {
    kind: String,
    gql: String,
    tactic: Tactic,
}

impl SavedPin {
    fn of(Pin { shape, tactic }: &Pin) -> Self {
        Self {
            kind: shape.kind_name().unwrap_or_default().to_owned(),
            gql: shape.to_string(),
            tactic: tactic.clone(),
        }
    }
}

/// The pins for the query's kind, those of the latest design first.
pub fn pins_for(query: &Query, snapshot: &Snapshot) -> Result<Vec<Pin>> {
    let saved: Vec<SavedPin> = snapshot.note(PINS)?;
    let defaults = Defaults::within(&query.partition);

    let mut pins = Vec::new();
    for SavedPin { kind, gql, tactic } in saved {
        if query.kind_name() != Some(kind.as_str()) {
            continue;
        }
        // A pin only chooses among routes with the same rows, so one that is unreadable can be skipped.
        if let Ok(shape) = Written::parse(&gql, &defaults).query {
            pins.push(Pin { shape, tactic });
        }
    }
    Ok(pins)
}

impl Workspace {
    /// Builds the indexes and recipes and stores the pins, in one transaction. It drops nothing,
    /// since other queries may need what this design does not. A shape that was pinned before takes
    /// its new tactic.
    pub(crate) fn adopt(
        &self,
        indexes: &[Index],
        recipes: &[Recipe],
        pins: &[Pin],
        saving: Saving,
        progress: &Progress,
    ) -> Result<()> {
        self.write(saving.limits, progress, |writer| {
            declare(writer, indexes, recipes, saving.now)?;

            let mut saved: Vec<_> = pins.iter().map(SavedPin::of).collect();
            let mut older: Vec<SavedPin> = writer.note(PINS)?;
            older.retain(|old| saved.iter().all(|new| new.gql != old.gql));
            saved.extend(older);
            Ok(writer.set_note(PINS, &saved)?)
        })
    }
}
