//! Entities and composite indexes from Datastore into a workspace, all or nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::change::declare;
use super::{Error, Line, Result, Tone, Workspace};
use crate::model::text::{counted, thousands};
use crate::model::{Progress, WriteLimits, time};
use crate::query::{Position, Query};
use crate::remote::{Allowance, Client, RemoteError};
use crate::rules::Profile;

/// Entities in one request, which bounds the memory that a reply takes.
const PAGE: u64 = 500;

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
    /// The most that it can cost, known before anything is sent.
    pub fn estimate(&self, client: &Client) -> String {
        let sampled = self.sample.filter(|_| !self.kinds.is_empty());
        let sampled = sampled.map(|each| each.saturating_mul(self.kinds.len() as u64));
        let limit = self.query.as_ref().and_then(|query| query.limit.count());
        let most = sampled.or(limit).unwrap_or(u64::MAX).min(self.cap);
        // Entities that an offset skips are billed too.
        let reads =
            most.saturating_add(self.query.as_ref().and_then(|it| it.offset.count()).unwrap_or(0));
        let usd = reads as f64 * Profile::FIRESTORE.billing.usd_per_100k_reads / 1e5;
        let price = if client.is_emulator() {
            "free on an emulator".to_owned()
        } else {
            format!("about ${usd:.4}")
        };
        format!(
            "reading at most {} from {}: up to {} ({price}), and one for each query that finds nothing or lists kinds",
            counted(most, "entity"),
            client.describe(),
            counted(reads, "billed read"),
        )
    }

    fn queries(&self, client: &mut Client) -> Result<Vec<Query>> {
        if let Some(query) = &self.query {
            return Ok(vec![query.clone()]);
        }
        let named: Vec<_> = self.kinds.iter().cloned().collect();
        let kinds = match if named.is_empty() { client.kinds() } else { Ok(named) } {
            // The Firestore emulator lists no kinds, but a query without one reads them all.
            Err(error) if error.is_rejection() && self.sample.is_none() => {
                return Ok(vec![Query::default()]);
            }
            Err(error) if error.is_rejection() => {
                return Err(Error::request(
                    "this server does not list its kinds; name those to sample with --kind",
                ));
            }
            kinds => kinds?,
        };
        Ok(kinds
            .iter()
            .map(|kind| Query { limit: Position::at(self.sample), ..Query::of_kind(kind) })
            .collect())
    }
}

#[derive(Default)]
pub struct Pulled {
    kinds: BTreeMap<String, u64>,
    replaced: u64,
    indexes: usize,
    /// What was left behind.
    pub warnings: Vec<String>,
}

impl Pulled {
    pub fn lines(&self) -> Vec<Line> {
        let each = self
            .kinds
            .iter()
            .map(|(kind, count)| Tone::Plain.line(format!("{kind}: {}", thousands(*count))));
        let (entities, indexes) = (
            counted(self.kinds.values().sum(), "entity"),
            counted(self.indexes as u64, "composite index"),
        );
        let replaced =
            (self.replaced > 0).then(|| format!("{} replaced", counted(self.replaced, "entity")));
        let total = Tone::Good.line(format!("pulled {entities} and {indexes}"));
        each.chain([total]).chain(replaced.map(|text| Tone::Plain.line(text))).collect()
    }
}

impl Workspace {
    pub(crate) fn pull(
        &self,
        client: &mut Client,
        pull: &Pull,
        progress: &Progress,
    ) -> Result<Pulled> {
        let mut pulled = Pulled::default();
        let mut without_indexes = |why: String| {
            pulled.warnings.push(format!(
                "no composite indexes were copied, so import your index.yaml: {why}"
            ));
            Vec::new()
        };
        let indexes = match client.indexes() {
            Ok(Some(indexes)) => indexes,
            Ok(None) => without_indexes("the API does not list them for this database".to_owned()),
            // Allowance entities and listing indexes are separate permissions.
            Err(error @ RemoteError::Refused { .. }) => without_indexes(error.to_string()),
            Err(error) => return Err(error.into()),
        };
        pulled.indexes = indexes.len();
        let queries = pull.queries(client)?;
        self.write(WriteLimits::TODAY, progress, |writer| {
            declare(writer, &indexes, &[], time::now())?;
            let (mut left, mut capped) = (pull.cap, false);
            // A range on a list can give one entity in two batches.
            let mut seen = foldhash::HashSet::default();
            for query in &queries {
                progress.begin(format!("pulling {}", query.kind_name().unwrap_or("every kind")), 0);
                let mut pages =
                    client.query(query, Allowance { most: left, page: PAGE, explain: false })?;
                let before = left;
                while let Some(batch) = pages.next_batch()? {
                    left -= batch.len() as u64;
                    progress.advance(batch.len() as u64)?;
                    for entity in batch.iter().filter(|it| {
                        query.filter.is_empty() && query.order.is_empty()
                            || seen.insert(it.key.clone())
                    }) {
                        pulled.replaced += u64::from(writer.put(entity)?);
                        *pulled.kinds.entry(entity.key.kind().to_owned()).or_default() += 1;
                    }
                }
                capped |= !pages.exhausted && query.limit.count() != Some(before - left);
            }
            let cap = counted(pull.cap, "entity");
            pulled.warnings.extend(capped.then(|| {
                format!("stopped at the cap of {cap}, and there may be more; --limit raises it")
            }));
            Ok(writer.flush()?)
        })?;
        Ok(pulled)
    }
}
