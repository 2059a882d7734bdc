//! Entities and composite indexes from Datastore into a workspace, all or nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::Workspace;
use super::change::declare;
use crate::error::{Cause, Result};
use crate::model::{IndexStats, Progress, WriteLimits, time};
use crate::query::{Paging, Query};
use crate::remote::{Allowance, Client, Pages, RemoteError};
use crate::store::Snapshot;

/// Entities in one request, which bounds the memory that a reply takes.
const PAGE: u64 = 500;

const INDEX_STATS: &str = "index stats";

/// From the last pull that brought any.
pub fn index_stats(snapshot: &Snapshot) -> Result<Vec<IndexStats>> {
    Ok(snapshot.note(INDEX_STATS)?)
}

/// What to copy: a query's results, else the named kinds, else every kind.
pub struct Pull {
    pub query: Option<Query>,
    pub kinds: BTreeSet<String>,
    /// Of each kind.
    pub sample: Option<u64>,
    /// In all.
    pub cap: u64,
}

impl Pull {
    /// The most entities and billed reads that it can take, known before anything is sent.
    pub fn at_most(&self) -> (u64, u64) {
        let paging = self.query.as_ref().map(|query| query.paging.clone()).unwrap_or_default();
        let entities = match self.sample {
            Some(each) if !self.kinds.is_empty() => each.saturating_mul(self.kinds.len() as u64),
            _ => paging.limit.unwrap_or(u64::MAX),
        };
        let entities = entities.min(self.cap);
        // Entities that an offset skips are billed too.
        (entities, entities.saturating_add(paging.offset.unwrap_or(0)))
    }

    fn queries(&self, client: &mut Client) -> Result<Vec<Query>> {
        if let Some(query) = &self.query {
            if query.paging.has_cursor() {
                return Err(RemoteError::Cursor.into());
            }
            return Ok(vec![query.clone()]);
        }
        let named: Vec<_> = self.kinds.iter().cloned().collect();
        let kinds = match if named.is_empty() { client.kinds() } else { Ok(named) } {
            // The Firestore emulator lists no kinds, but a query without one reads them all.
            Err(error) if error.is_rejection() && self.sample.is_none() => {
                return Ok(vec![Query::default()]);
            }
            Err(error) if error.is_rejection() => return Err(Cause::KindsNotListed.into()),
            kinds => kinds?,
        };
        Ok(kinds
            .iter()
            .map(|kind| Query { paging: Paging::limited(self.sample), ..Query::of_kind(kind) })
            .collect())
    }
}

#[derive(Default)]
pub struct Pulled {
    pub kinds: BTreeMap<String, u64>,
    pub replaced: u64,
    pub indexes: usize,
    /// How many of them came with statistics.
    pub index_stats: usize,
    /// If every entity was read at one time.
    pub read_time: Option<String>,
    pub indexes_missed: Option<IndexesMissed>,
    /// The cap, if it left entities behind.
    pub capped_at: Option<u64>,
}

pub enum IndexesMissed {
    NotListed,
    /// Reading entities and listing indexes are separate permissions.
    Refused(RemoteError),
}

impl Workspace {
    pub(crate) fn pull(
        &self,
        client: &mut Client,
        pull: &Pull,
        progress: &Progress,
    ) -> Result<Pulled> {
        let (indexes, indexes_missed) = match client.indexes() {
            Ok(Some(indexes)) => (indexes, None),
            Ok(None) => (Vec::new(), Some(IndexesMissed::NotListed)),
            Err(error @ RemoteError::Refused { .. }) => {
                (Vec::new(), Some(IndexesMissed::Refused(error)))
            }
            Err(error) => return Err(error.into()),
        };
        let stats =
            match if indexes.is_empty() { Ok(Vec::new()) } else { client.index_stats(&indexes) } {
                Err(RemoteError::Refused { .. }) => Vec::new(),
                stats => stats?,
            };
        let indexes: Vec<_> = indexes.into_iter().map(|(_, index)| index).collect();
        let mut pulled = Pulled {
            indexes: indexes.len(),
            index_stats: stats.len(),
            indexes_missed,
            ..Pulled::default()
        };
        let (queries, home) = (pull.queries(client)?, client.databases());
        client.begin_snapshot();
        self.write(WriteLimits::TODAY, progress, |writer| {
            declare(writer, &indexes, &[], time::now())?;
            if !stats.is_empty() {
                writer.set_note(INDEX_STATS, &stats)?;
            }
            let mut left = pull.cap;
            let mut seen = foldhash::HashSet::default();
            for query in &queries {
                progress.begin(format!("pulling {}", query.kind_name().unwrap_or("every kind")), 0);
                // A range or a sort on a list can give one entity in two batches.
                let may_repeat = !query.filter.is_empty() || !query.order.is_empty();
                let mut pages =
                    Pages::new(query, Allowance { most: left, page: PAGE, explain: false });
                let before = left;
                while let Some(mut batch) = pages.next_batch(client)? {
                    left -= batch.len() as u64;
                    progress.advance(batch.len() as u64)?;
                    batch.retain(|entity| !may_repeat || seen.insert(entity.key.clone()));
                    for entity in &mut batch {
                        home.name_home(entity);
                        pulled.replaced += u64::from(writer.put(entity)?);
                        *pulled.kinds.entry(entity.key.kind().to_owned()).or_default() += 1;
                    }
                }
                if !pages.exhausted && query.paging.limit != Some(before - left) {
                    pulled.capped_at = Some(pull.cap);
                }
            }
            Ok(writer.flush()?)
        })?;
        Ok(Pulled { read_time: client.read_time().map(str::to_owned), ..pulled })
    }
}
