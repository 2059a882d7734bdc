//! A query's results, batch by batch.
//!
//! Each request starts at the cursor that the last reply gave, with the offset and the limit
//! reduced by what has been skipped and read. A server whose cursor stops moving is an error, so
//! that no query goes on for ever.

use super::{Client, Explain, RemoteError, Result};
use crate::model::Entity;
use crate::query::{Cursor, Query};
use crate::wire::pb::{self, MoreResults};

/// How many empty batches in a row may leave the cursor where it was.
const MAX_STALLS: u32 = 5;

#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    /// The most results to read, whatever the query's own limit.
    pub most: u64,
    /// The results to ask for in one request.
    pub page: u64,
    /// Whether to ask for the figures of Query Explain.
    pub explain: bool,
}

pub struct Pages {
    /// Its start cursor is where the next request begins.
    query: Query,
    allowance: Allowance,
    to_skip: u64,
    wanted: u64,
    stalls: u32,
    /// Whether the server has shown that there is nothing more.
    pub exhausted: bool,
    /// The figures, summed over the requests so far.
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
            stalls: 0,
            exhausted: false,
            explain: None,
        }
    }

    /// Lets it read `rows` more, from where it stopped.
    pub fn allow(&mut self, rows: u64) {
        self.wanted = rows;
    }

    /// Gives `None` once there is no more to read. A batch may be empty without being the last.
    pub fn next_batch(&mut self, client: &mut Client) -> Result<Option<Vec<Entity>>> {
        if self.exhausted || self.wanted == 0 {
            return Ok(None);
        }
        let mut batch = self.request_batch(client)?;

        let mut entities = Vec::new();
        for result in std::mem::take(&mut batch.entity_results) {
            if entities.len() as u64 == self.wanted {
                break;
            }
            entities.push(client.entity_in(result)?);
        }
        self.wanted -= entities.len() as u64;

        // A batch has results only once the whole offset has been skipped.
        let skipped = u64::from(batch.skipped_results.unsigned_abs()).min(self.to_skip);
        self.to_skip = if entities.is_empty() { self.to_skip - skipped } else { 0 };

        let has_advanced = !entities.is_empty() || skipped > 0;
        self.exhausted = match batch.more_results() {
            MoreResults::NotFinished => false,
            MoreResults::NoMoreResults | MoreResults::AfterCursor => true,
            // The legacy emulator always says that there may be more, so an empty batch ends it.
            _ => !has_advanced,
        };
        // A stuck cursor after a batch that advanced would repeat rows, so that fails at once.
        // After an empty batch, the same request is tried a few more times.
        if !self.exhausted && !self.move_past(batch) && self.wanted > 0 {
            if has_advanced || self.stalls == MAX_STALLS {
                let fault = "it promises more results, but its cursor does not move";
                return Err(RemoteError::reply(fault));
            }
            self.stalls += 1;
        }
        Ok(Some(entities))
    }

    fn request_batch(&mut self, client: &mut Client) -> Result<pb::QueryResultBatch> {
        self.query.paging.limit = Some(self.wanted.min(self.allowance.page));
        self.query.paging.offset = Some(self.to_skip);
        let explain = pb::ExplainOptions { analyze: true };
        let explain = if self.allowance.explain { Some(explain) } else { None };
        let reply = client.run_query(&self.query, explain)?;

        if let Some(figures) = Explain::from_metrics(reply.explain_metrics) {
            self.explain = Some(self.explain.take().unwrap_or_default().plus(figures));
        }
        reply.batch.ok_or_else(|| RemoteError::reply("it has no batch of results"))
    }

    /// Has the next request start after the batch, and says whether that is any further on.
    fn move_past(&mut self, batch: pb::QueryResultBatch) -> bool {
        let bytes =
            if batch.end_cursor.is_empty() { batch.skipped_cursor } else { batch.end_cursor };
        let start = &mut self.query.paging.start;
        if bytes.is_empty() || start.as_ref().is_some_and(|start| start.0 == bytes) {
            return false;
        }
        *start = Some(Cursor(bytes));
        self.stalls = 0;
        true
    }
}
