//! A query's results, batch by batch.

use serde_json::json;

use super::{Client, Explain, RemoteError, Result};
use crate::formats::rest::{integer, items};
use crate::model::Entity;
use crate::model::text::printable;
use crate::query::Query;
use crate::wire::{self, pb};

/// Empty batches in a row that may leave the cursor where it was.
const MAX_STALLS: u32 = 5;

#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    /// Results to read at most, whatever the query's own limit.
    pub most: u64,
    /// Results to ask for in one request.
    pub page: u64,
    pub explain: bool,
}

pub struct Pages {
    query: Query,
    allowance: Allowance,
    cursor: Option<String>,
    to_skip: u64,
    wanted: u64,
    stalls: u32,
    /// Whether the server has shown that there is nothing more.
    pub exhausted: bool,
    /// Summed over the requests so far.
    pub explain: Option<Explain>,
}

impl Pages {
    /// `query` must be one that some profile accepts, with a value for every operand and no cursor.
    pub fn new(query: &Query, allowance: Allowance) -> Self {
        Self {
            to_skip: query.paging.offset.unwrap_or(0),
            wanted: query.paging.limit.unwrap_or(u64::MAX).min(allowance.most),
            query: query.clone(),
            allowance,
            cursor: None,
            stalls: 0,
            exhausted: false,
            explain: None,
        }
    }

    /// Lets it read `rows` more, from where it stopped.
    pub fn allow(&mut self, rows: u64) {
        self.wanted = rows;
    }

    /// A batch may be empty without being the last.
    pub fn next_batch(&mut self, client: &mut Client) -> Result<Option<Vec<Entity>>> {
        if self.exhausted || self.wanted == 0 {
            return Ok(None);
        }
        self.query.paging.limit = Some(self.wanted.min(self.allowance.page));
        self.query.paging.offset = Some(self.to_skip).filter(|count| *count > 0);
        let mut query = wire::to_json(&pb::Query::from(&self.query))?;
        if let Some(cursor) = &self.cursor {
            query["startCursor"] = cursor.as_str().into();
        }
        let reply = client.run("runQuery", json!({"query": query}), self.allowance.explain)?;
        self.explain =
            self.explain.take().into_iter().chain(Explain::in_reply(&reply)).reduce(Explain::plus);

        let fault = |why: &str| RemoteError::Reply(printable(why).into_owned());
        let batch = reply.get("batch").ok_or_else(|| fault("it has no batch of results"))?;
        let results = items(&batch["entityResults"]).iter();
        let entities: Vec<_> = results
            .take(usize::try_from(self.wanted).unwrap_or(usize::MAX))
            .map(|result| client.entity(&result["entity"]))
            .collect::<Result<_>>()?;
        let skipped =
            integer(&batch["skippedResults"]).unwrap_or(0).unsigned_abs().min(self.to_skip);
        self.to_skip = if entities.is_empty() { self.to_skip - skipped } else { 0 };
        self.wanted -= entities.len() as u64;

        let advanced = !entities.is_empty() || skipped > 0;
        self.exhausted = match batch["moreResults"].as_str() {
            Some("NOT_FINISHED") => false,
            Some("NO_MORE_RESULTS" | "MORE_RESULTS_AFTER_CURSOR") => true,
            // The legacy emulator always says MORE_RESULTS_AFTER_LIMIT; only an empty batch ends it.
            _ => !advanced,
        };
        let cursors = [&batch["endCursor"], &batch["skippedCursor"]];
        match cursors.into_iter().find_map(|it| it.as_str().filter(|it| !it.is_empty())) {
            _ if self.exhausted => {}
            Some(cursor) if self.cursor.as_deref() != Some(cursor) => {
                (self.cursor, self.stalls) = (Some(cursor.to_owned()), 0);
            }
            _ if self.wanted == 0 => {}
            _ if advanced || self.stalls == MAX_STALLS => {
                return Err(fault("it promises more results, but its cursor does not move"));
            }
            _ => self.stalls += 1,
        }
        Ok(Some(entities))
    }
}
