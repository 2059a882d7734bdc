//! Entities and composite indexes from Datastore into a workspace, all or nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::Workspace;
use super::change::declare;
use crate::error::{Cause, Result};
use crate::model::{Index, IndexStats, Progress, WriteLimits, time};
use crate::query::{Paging, Query};
use crate::remote::{Allowance, Client, Pages, RemoteError};
use crate::store::{Snapshot, Writer};

/// How many entities one request asks for, which bounds the memory that a reply takes.
const PAGE: u64 = 500;

const INDEX_STATS: &str = "index stats";
const KIND_SIZES: &str = "kind sizes";

/// How many entities production has of each kind that a pull took only a sample of.
pub fn pulled_sizes(snapshot: &Snapshot) -> Result<BTreeMap<String, u64>> {
    Ok(snapshot.note(KIND_SIZES)?)
}

/// The statistics of production's indexes, from the last pull that brought any.
pub fn index_stats(snapshot: &Snapshot) -> Result<Vec<IndexStats>> {
    Ok(snapshot.note(INDEX_STATS)?)
}

/// What to copy: a query's results, else the named kinds, else every kind.
pub struct Pull {
    pub query: Option<Query>,
    pub kinds: BTreeSet<String>,
    /// The most entities to take of each kind.
    pub sample: Option<u64>,
    /// The most entities to take in all.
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
        let kinds = if self.kinds.is_empty() {
            client.kinds()
        } else {
            Ok(self.kinds.iter().cloned().collect())
        };
        let kinds = match kinds {
            Ok(kinds) => kinds,
            // The Firestore emulator lists no kinds, but a query without one reads them all.
            Err(error) if error.is_rejection() && self.sample.is_none() => {
                return Ok(vec![Query::default()]);
            }
            Err(error) if error.is_rejection() => return Err(Cause::KindsNotListed.into()),
            Err(error) => return Err(error.into()),
        };

        let mut queries = Vec::new();
        for kind in &kinds {
            queries.push(Query { paging: Paging::limited(self.sample), ..Query::of_kind(kind) });
        }
        Ok(queries)
    }
}

/// What a pull has brought.
#[derive(Default)]
pub struct Pulled {
    /// How many entities came of each kind.
    pub kinds: BTreeMap<String, u64>,
    /// How many Datastore's statistics count, for each kind that was only sampled.
    pub real_sizes: BTreeMap<String, u64>,
    pub replaced: u64,
    pub indexes: usize,
    /// How many of them came with statistics.
    pub index_stats: usize,
    /// The time at which every entity was read, if that was one time.
    pub read_time: Option<String>,
    pub indexes_missed: Option<IndexesMissed>,
    /// The cap, if it left entities behind.
    pub capped_at: Option<u64>,
}

/// Why a pull has no indexes.
pub enum IndexesMissed {
    NotListed,
    /// Reading entities and listing indexes are separate permissions.
    Refused(RemoteError),
}

/// Production's composite indexes, as far as the caller may list them.
#[derive(Default)]
struct RemoteIndexes {
    indexes: Vec<Index>,
    stats: Vec<IndexStats>,
    missed: Option<IndexesMissed>,
}

impl RemoteIndexes {
    fn missed(why: IndexesMissed) -> Self {
        Self { missed: Some(why), ..Self::default() }
    }

    fn fetch(client: &mut Client) -> Result<Self> {
        let listed = match client.indexes() {
            Ok(Some(listed)) if listed.is_empty() => return Ok(Self::default()),
            Ok(Some(listed)) => listed,
            Ok(None) => return Ok(Self::missed(IndexesMissed::NotListed)),
            Err(error @ RemoteError::Refused { .. }) => {
                return Ok(Self::missed(IndexesMissed::Refused(error)));
            }
            Err(error) => return Err(error.into()),
        };
        let stats = match client.index_stats(&listed) {
            // The indexes are worth having without their statistics.
            Err(RemoteError::Refused { .. }) => Vec::new(),
            other => other?,
        };
        let indexes = listed.into_iter().map(|(_, index)| index).collect();
        Ok(Self { indexes, stats, missed: None })
    }
}

impl Workspace {
    pub(crate) fn pull(
        &self,
        client: &mut Client,
        pull: &Pull,
        progress: &Progress,
    ) -> Result<Pulled> {
        let RemoteIndexes { indexes, stats, missed } = RemoteIndexes::fetch(client)?;
        let mut pulled = Pulled {
            indexes: indexes.len(),
            index_stats: stats.len(),
            indexes_missed: missed,
            ..Pulled::default()
        };
        let queries = pull.queries(client)?;

        client.begin_snapshot();
        self.write(WriteLimits::TODAY, progress, |writer| {
            declare(writer, &indexes, &[], time::now())?;
            if !stats.is_empty() {
                writer.set_note(INDEX_STATS, &stats)?;
            }

            let mut allowed = pull.cap;
            for query in &queries {
                let copied = copy_results(query, allowed, client, writer, &mut pulled, progress)?;
                allowed -= copied.read;
                if copied.was_cut_short {
                    pulled.capped_at = Some(pull.cap);
                }
            }
            if let Some(sample) = pull.sample
                && pulled.kinds.values().any(|count| *count == sample)
            {
                pulled.real_sizes = client.kind_sizes()?;
                pulled.real_sizes.retain(|kind, _| pulled.kinds.get(kind) == Some(&sample));
            }
            if pull.query.is_none() {
                note_sizes(&pulled, writer)?;
            }
            Ok(writer.flush()?)
        })?;

        pulled.read_time = client.read_time().map(str::to_owned);
        Ok(pulled)
    }
}

/// Replaces what earlier pulls learnt of the sizes of the kinds that this one read.
fn note_sizes(pulled: &Pulled, writer: &mut Writer<'_>) -> Result<()> {
    let earlier: BTreeMap<String, u64> = writer.note(KIND_SIZES)?;
    let mut sizes = earlier.clone();
    sizes.retain(|kind, _| !pulled.kinds.contains_key(kind));
    sizes.extend(pulled.real_sizes.clone());
    if sizes != earlier {
        writer.set_note(KIND_SIZES, &sizes)?;
    }
    Ok(())
}

struct CopiedResults {
    /// How many entities were read, counting any that came twice.
    read: u64,
    /// Whether the allowance ran out before the query's results did.
    was_cut_short: bool,
}

/// Saves a query's results, reading no more than `allowed` of them.
fn copy_results(
    query: &Query,
    allowed: u64,
    client: &mut Client,
    writer: &mut Writer<'_>,
    pulled: &mut Pulled,
    progress: &Progress,
) -> Result<CopiedResults> {
    progress.begin(format!("pulling {}", query.kind_name().unwrap_or("every kind")), 0);
    let home = client.databases();
    // A range or a sort on a list can give one entity in two batches.
    let may_repeat = !query.filter.is_empty() || !query.order.is_empty();
    let mut seen = foldhash::HashSet::default();

    let mut read = 0;
    let mut pages = Pages::new(query, Allowance { most: allowed, page: PAGE, explain: false });
    while let Some(batch) = pages.next_batch(client)? {
        read += batch.len() as u64;
        progress.advance(batch.len() as u64)?;
        for mut entity in batch {
            if may_repeat && !seen.insert(entity.key.clone()) {
                continue;
            }
            // The workspace's home may be another database, so the keys name the one they came
            // from.
            home.name_home(&mut entity);
            let has_replaced = writer.put(&entity)?;
            if has_replaced {
                pulled.replaced += 1;
            }
            *pulled.kinds.entry(entity.key.kind().to_owned()).or_default() += 1;
        }
    }

    let reached_its_limit = query.paging.limit == Some(read);
    Ok(CopiedResults { read, was_cut_short: !pages.exhausted && !reached_its_limit })
}
