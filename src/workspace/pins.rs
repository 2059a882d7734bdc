//! An applied design: its recipes and indexes, and the tactic that it fixes for each shape.

use serde::{Deserialize, Serialize};

use super::change::declare;
use super::{Saving, Workspace};
use crate::derive::Recipe;
use crate::error::Result;
use crate::model::{Index, Progress};
use crate::plan::{Pin, Tactic};
use crate::query::{Defaults, Query, Written};
use crate::store::Snapshot;

pub(super) const PINS: &str = "pins";

#[derive(Serialize, Deserialize)]
struct SavedPin {
    kind: String,
    gql: String,
    tactic: Tactic,
}

/// Those for the query's kind.
pub fn pins_for(query: &Query, snapshot: &Snapshot) -> Result<Vec<Pin>> {
    let saved: Vec<SavedPin> = snapshot.note(PINS)?;
    let defaults = Defaults::within(&query.partition);
    let read = |pin: SavedPin| {
        Some(Pin { shape: Written::parse(&pin.gql, &defaults).query.ok()?, tactic: pin.tactic })
    };
    Ok(saved
        .into_iter()
        .filter(|pin| Some(&*pin.kind) == query.kind_name())
        .filter_map(read)
        .collect())
}

impl Workspace {
    /// It drops nothing, since other queries may need what this design does not. A shape that
    /// was pinned before takes its new tactic.
    pub(crate) fn adopt(
        &self,
        indexes: &[Index],
        recipes: &[Recipe],
        pins: &[Pin],
        saving: Saving,
        progress: &Progress,
    ) -> Result<()> {
        let save = |Pin { shape, tactic }: &Pin| SavedPin {
            kind: shape.kind_name().unwrap_or_default().to_owned(),
            gql: shape.to_string(),
            tactic: tactic.clone(),
        };
        self.write(saving.limits, progress, |writer| {
            declare(writer, indexes, recipes, saving.now)?;
            let mut all: Vec<_> = pins.iter().map(save).collect();
            let mut older: Vec<SavedPin> = writer.note(PINS)?;
            older.retain(|old| all.iter().all(|new| new.gql != old.gql));
            all.extend(older);
            Ok(writer.set_note(PINS, &all)?)
        })
    }
}
