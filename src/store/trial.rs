//! Composite indexes that are not declared, built in memory so that a query can be tried on them.

use std::sync::Arc;

use super::apply::apply;
use super::indexer::{IndexScope, IndexSink, Indexer};
use super::memory::InMemory;
use super::rows::{BlockSource, RowSet, SetId};
use super::sorter::{RowOp, Sorter};
use super::{Kind, Result, Snapshot, StoreError};
use crate::model::{Index, IndexLoad, Progress, WriteLimits};

#[derive(Clone, Default)]
pub struct TrialIndex {
    pub rows: Option<RowSet>,
    pub load: IndexLoad,
}

impl TrialIndex {
    /// `index` must be normalized.
    pub fn build(
        snapshot: &Snapshot,
        kind: &Kind,
        index: &Index,
        progress: &Progress,
    ) -> Result<Self> {
        let scope = IndexScope::only(&[], vec![index.clone()], snapshot.recipes());
        let mut indexer = Indexer::open(Kind::default());
        let mut sorter = Sorter::new(&std::env::temp_dir());
        let mut sink = IndexSink {
            sorter: &mut sorter,
            last_set: &mut SetId::default(),
            limits: &WriteLimits::TODAY,
        };
        progress.begin(format!("trying index {index}"), kind.stats.entities);
        snapshot.each_entity::<StoreError>(kind, progress, |entity| {
            indexer.apply(&entity, RowOp::Add, &scope, &mut sink)?;
            Ok(())
        })?;

        let sorted = sorter.finish()?;
        let blocks = InMemory::default();
        progress.begin(format!("trying index {index}"), sorted.rows());
        apply(&blocks, sorted, progress)?;

        let Some(built) = indexer.kind.composite(index) else { return Ok(Self::default()) };
        let source = BlockSource::uncached(Arc::new(blocks));
        Ok(Self { rows: built.rows(&source), load: built.load })
    }
}
