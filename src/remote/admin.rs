//! The calls that describe a database: its kinds, its composite indexes and their statistics.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Allowance, Client, Pages, RemoteError, Result};
use crate::formats::index_file;
use crate::model::{Entity, Id, Index, IndexStats, Value};
use crate::query::{Query, Select};

/// The most kinds, or entities of statistics, that are read.
const MAX_LISTED: u64 = 10_000;

impl Client {
    /// The namespace's kinds, without those that Datastore keeps for itself.
    pub fn kinds(&mut self) -> Result<Vec<String>> {
        let query = Query { select: Select::Keys, ..Query::of_kind("__kind__") };
        let mut kinds = Vec::new();
        for mut entity in self.read_all(&query)? {
            if let Some(last) = entity.key.path.pop()
                && let Id::Name(name) = last.id
                && !(name.starts_with("__") && name.ends_with("__"))
            {
                kinds.push(name);
            }
        }
        Ok(kinds)
    }

    /// The composite indexes that are ready to serve, each with its id. Gives `None` for an
    /// emulator that cannot list them.
    pub fn indexes(&mut self) -> Result<Option<Vec<(String, Index)>>> {
        let url = self.indexes_url();
        let mut indexes = Vec::new();
        let mut page_tokens: Vec<String> = Vec::new();
        loop {
            let page = page_tokens.last().map(|token| ("pageToken", token.as_str()));
            let reply = match self.transport.get(&url, page.as_slice()) {
                Err(RemoteError::Refused { .. } | RemoteError::Reply(_))
                    if self.is_emulator() && page_tokens.is_empty() =>
                {
                    return Ok(None);
                }
                reply => reply?,
            };
            indexes.extend(index_file::ready_with_ids(&reply));

            let next_token = reply["nextPageToken"].as_str().unwrap_or_default();
            if next_token.is_empty() {
                return Ok(Some(indexes));
            }
            if page_tokens.iter().any(|earlier| earlier == next_token) {
                return Err(RemoteError::reply("the list of indexes repeats"));
            }
            page_tokens.push(next_token.to_owned());
        }
    }

    /// Datastore's own path has no place for a database, so a named one is listed by Firestore's.
    fn indexes_url(&self) -> String {
        let endpoint = &self.transport.endpoint;
        let project = &self.target.project;
        match self.target.database_id() {
            "" => endpoint.url(&format!("v1/projects/{project}/indexes")),
            database => endpoint.firestore_url(&format!(
                "v1/projects/{project}/databases/{database}/collectionGroups/-/indexes"
            )),
        }
    }

    /// The newest statistics of each of these indexes that has any.
    pub fn index_stats(&mut self, indexes: &[(String, Index)]) -> Result<Vec<IndexStats>> {
        // Datastore keeps statistics in the default namespace, so the client switches to it.
        let namespace = std::mem::take(&mut self.target.namespace);
        let entities = self.read_all(&Query::of_kind("__Stat_Kind_CompositeIndex__"));
        self.target.namespace = namespace;

        let mut stats: Vec<IndexStats> =
            entities?.iter().filter_map(|entity| stats_in(entity, indexes)).collect();
        stats.sort_by_key(|stats| (stats.index.clone(), Reverse(stats.measured)));
        stats.dedup_by(|older, newest| older.index == newest.index);
        Ok(stats)
    }

    /// How many entities each kind of the namespace has, by its newest statistics. A server that
    /// keeps none, or may not show them, gives no kinds.
    pub fn kind_sizes(&mut self) -> Result<BTreeMap<String, u64>> {
        // `__Stat_Kind__` adds up every namespace. Only a database that uses none lacks the other.
        let mut entities = self.read_statistics("__Stat_Ns_Kind__")?;
        if entities.is_empty() && self.target.namespace.is_empty() {
            entities = self.read_statistics("__Stat_Kind__")?;
        }

        // Older statistics stay for a while, so the newest must be put in last.
        entities.sort_by_key(|entity| time_in(entity, "timestamp"));
        let mut sizes = BTreeMap::new();
        for entity in &entities {
            let kind = entity.properties.get("kind_name").and_then(|field| field.value.as_text());
            if let Some(kind) = kind
                && let Some(count) = count_in(entity, "count")
            {
                sizes.insert(kind.to_owned(), count);
            }
        }
        Ok(sizes)
    }

    fn read_statistics(&mut self, kind: &str) -> Result<Vec<Entity>> {
        match self.read_all(&Query::of_kind(kind)) {
            Err(RemoteError::Refused { .. }) => Ok(Vec::new()),
            outcome => outcome,
        }
    }

    fn read_all(&mut self, query: &Query) -> Result<Vec<Entity>> {
        let allowance = Allowance { most: MAX_LISTED, page: MAX_LISTED, explain: false };
        let mut pages = Pages::new(query, allowance);
        let mut entities = Vec::new();
        while let Some(batch) = pages.next_batch(self)? {
            entities.extend(batch);
        }
        Ok(entities)
    }
}

/// Gives `None` if the entity is about another index, or lacks a figure.
fn stats_in(entity: &Entity, indexes: &[(String, Index)]) -> Option<IndexStats> {
    let id = entity.properties.get("alphanumeric_id")?.value.as_text()?;
    let (_, index) = indexes.iter().find(|(own_id, _)| own_id == id)?;
    Some(IndexStats {
        index: index.clone(),
        entries: count_in(entity, "count")?,
        bytes: count_in(entity, "bytes")?,
        measured: time_in(entity, "timestamp")?,
        tracked_since: time_in(entity, "stat_tracked_since_time"),
        last_used: time_in(entity, "last_known_usage_timestamp"),
    })
}

fn count_in(entity: &Entity, name: &str) -> Option<u64> {
    match entity.properties.get(name)?.value {
        Value::Int(count) => count.try_into().ok(),
        _ => None,
    }
}

fn time_in(entity: &Entity, name: &str) -> Option<i64> {
    match entity.properties.get(name)?.value {
        Value::Timestamp(micros) => Some(micros),
        _ => None,
    }
}
