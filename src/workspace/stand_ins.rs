//! The stand-ins that a workspace's queries run on, for the kinds that have no data.
//!
//! Each stand-in is a store of its own, in memory, and never a part of the workspace's. So whatever
//! reads [`Workspace::snapshot`], as exporting, serving and saving do, cannot see one. Only
//! [`Workspace::data_of`] gives one out, as a snapshot that carries the stand-in's mark.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value as Json;

use super::Workspace;
use super::pins::PINS;
use crate::derive::Recipe;
use crate::error::{Error, Result};
use crate::model::{Partition, Progress, StandIn, WriteLimits};
use crate::query::Query;
use crate::stand_in::{Assumptions, KnownParts};
use crate::store::{Snapshot, Store};

#[derive(Default)]
pub(super) struct StandIns {
    kinds: Mutex<BTreeMap<String, Arc<AssumedKind>>>,
}

/// A kind that may be stood in for, and what has been built of that.
struct AssumedKind {
    assumptions: Assumptions,
    /// Whoever builds holds this, so that a second query waits and does not build it too.
    turn: Mutex<()>,
    built: Mutex<Option<Arc<BuiltStandIn>>>,
}

struct BuiltStandIn {
    partition: Partition,
    store: Arc<Store>,
    borrowed: BorrowedDefinitions,
    snapshot: Snapshot,
}

/// What a stand-in's store must hold of the workspace, for a query to take the same route on it.
#[derive(PartialEq)]
struct BorrowedDefinitions {
    recipes: Vec<Recipe>,
    pins: Vec<Json>,
}

impl AssumedKind {
    /// Builds the stand-in, or brings it up to date with the recipes and the designs of `real`.
    fn build(
        &self,
        partition: &Partition,
        real: &Snapshot,
        progress: &Progress,
    ) -> Result<Arc<BuiltStandIn>> {
        let mut recipes = real.recipes().to_vec();
        recipes.retain(|recipe| recipe.kind == self.assumptions.mark.kind);
        let borrowed = BorrowedDefinitions { recipes, pins: real.note(PINS)? };

        let _turn = self.turn.lock();
        let store = match self.built_in(partition) {
            Some(built) if built.borrowed == borrowed => return Ok(built),
            Some(outdated) => outdated.store.clone(),
            None => Arc::new(self.generate(partition, progress)?),
        };
        store.write(WriteLimits::TODAY, progress, |writer| {
            writer.define(Vec::new(), borrowed.recipes.clone())?;
            writer.set_note(PINS, &borrowed.pins)
        })?;

        let snapshot = store.snapshot()?;
        let partition = partition.clone();
        let built = Arc::new(BuiltStandIn { partition, store, borrowed, snapshot });
        *self.built.lock() = Some(built.clone());
        Ok(built)
    }

    fn generate(&self, partition: &Partition, progress: &Progress) -> Result<Store> {
        let StandIn { kind, generated, .. } = &self.assumptions.mark;
        progress.begin(format!("generating a stand-in for {kind}"), *generated);
        let store = Store::in_memory();
        store.write::<_, Error>(WriteLimits::TODAY, progress, |writer| {
            self.assumptions.generate(partition, |entity| {
                writer.put(entity)?;
                Ok(progress.advance(1)?)
            })
        })?;
        Ok(store)
    }

    fn built_in(&self, partition: &Partition) -> Option<Arc<BuiltStandIn>> {
        self.built.lock().clone().filter(|built| built.partition == *partition)
    }

    fn marked(&self, built: &BuiltStandIn, real: &Snapshot) -> Arc<Snapshot> {
        Arc::new(built.snapshot.standing_in(self.assumptions.mark.clone(), real.indexes()))
    }
}

impl Workspace {
    /// From now on, stands in for each kind that `parts` name while it has no data. A stand-in that
    /// has been built is kept if its assumptions are the same as before. Returns the other kinds.
    pub(crate) fn assume(&self, parts: KnownParts<'_>) -> Vec<String> {
        let all = Assumptions::of_every_kind(parts);
        let mut kinds = self.stand_ins.kinds.lock();
        let mut earlier = std::mem::take(&mut *kinds);
        let mut changed = Vec::new();
        for (name, assumptions) in all {
            let kind = match earlier.remove(&name) {
                Some(same) if same.assumptions == assumptions => same,
                _ => {
                    changed.push(name.clone());
                    let turn = Mutex::default();
                    Arc::new(AssumedKind { assumptions, turn, built: Mutex::default() })
                }
            };
            kinds.insert(name, kind);
        }
        changed.extend(earlier.into_keys());
        changed
    }

    /// The marks of the kinds that are stood in for now, whether or not they have been built.
    pub(crate) fn stand_ins(&self) -> Vec<StandIn> {
        let names: Vec<String> = self.stand_ins.kinds.lock().keys().cloned().collect();
        names.iter().filter_map(|name| self.stand_in_for(name)).collect()
    }

    pub(crate) fn stand_in_for(&self, kind: &str) -> Option<StandIn> {
        Some(self.assumed(kind, &self.snapshot())?.assumptions.mark.clone())
    }

    fn assumed(&self, name: &str, real: &Snapshot) -> Option<Arc<AssumedKind>> {
        let assumed = self.stand_ins.kinds.lock().get(name)?.clone();
        let has_data = real.kinds().any(|kind| kind.name == name);
        if has_data { None } else { Some(assumed) }
    }

    /// What a query of this kind runs on: the workspace, or the kind's stand-in, which is built now
    /// if need be.
    pub(crate) fn data_of(
        &self,
        partition: &Partition,
        kind: &str,
        progress: &Progress,
    ) -> Result<Arc<Snapshot>> {
        let real = self.snapshot();
        let Some(assumed) = self.assumed(kind, &real) else { return Ok(real) };
        let built = assumed.build(partition, &real, progress)?;
        Ok(assumed.marked(&built, &real))
    }

    pub(crate) fn data_for(&self, query: &Query, progress: &Progress) -> Result<Arc<Snapshot>> {
        self.data_of(&query.partition, query.kind_name().unwrap_or_default(), progress)
    }

    /// The same as [`Self::data_of`], for a caller that cannot wait. Until a stand-in has been
    /// built, this gives the workspace, in which its kind is empty.
    pub(crate) fn data_at_hand(&self, partition: &Partition, kind: &str) -> Arc<Snapshot> {
        let real = self.snapshot();
        if let Some(assumed) = self.assumed(kind, &real)
            && let Some(built) = assumed.built_in(partition)
        {
            return assumed.marked(&built, &real);
        }
        real
    }

    /// The same again, for a caller that has no namespace in mind.
    pub(super) fn any_data_at_hand(&self, kind: &str) -> Arc<Snapshot> {
        let built = self.assumed(kind, &self.snapshot()).and_then(|it| it.built.lock().clone());
        match built {
            Some(built) => self.data_at_hand(&built.partition, kind),
            None => self.snapshot(),
        }
    }
}
