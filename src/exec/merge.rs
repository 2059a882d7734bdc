//! Several Datastore queries read as one, with each entity once.
//!
//! Queries that share an order are merged by position, and others are read in turn. Either way, a
//! query's next batch is fetched only once the merge cannot go on without it.

use std::collections::VecDeque;

use foldhash::HashSet;

use super::bookmark::shard_prefix;
use super::{FetchedRow, Server};
use crate::plan::{Merge, Rewrite, Route, next_batch};

/// The rows of one query that the server has given and the merge has not yet taken.
struct Feed {
    /// The query's place in the route.
    sent: usize,
    /// The limit of its first request. `None` if it is sent with no limit.
    first_batch: Option<u64>,
    fetched: u64,
    waiting: VecDeque<FetchedRow>,
    server_has_more: bool,
}

impl Feed {
    /// Fetches until a row is waiting or the query has ended.
    fn refill<S: Server>(&mut self, server: &mut S) -> Result<(), S::Error> {
        while self.waiting.is_empty() && self.server_has_more {
            let batch = self.first_batch.map(|first| next_batch(first, self.fetched));
            self.server_has_more = server.fetch(self.sent, batch, &mut self.waiting)?;
            self.fetched += self.waiting.len() as u64;
        }
        Ok(())
    }
}

pub struct Merger {
    feeds: Vec<Feed>,
    merge: Merge,
    /// How many bytes at the start of a position only name its shard, and so are not compared.
    shard_bytes: usize,
    /// The paths of the rows so far. They are kept only if an entity's rows may not be neighbours.
    seen: Option<HashSet<Vec<u8>>>,
    /// How many rows it has given.
    pub rows: u64,
}

impl Merger {
    pub fn new(route: &Route, rewrite: &Rewrite) -> Self {
        let mut feeds = Vec::new();
        for (number, sent) in route.sent.iter().enumerate() {
            feeds.push(Feed {
                sent: number,
                first_batch: sent.query.paging.limit,
                fetched: 0,
                waiting: VecDeque::new(),
                server_has_more: true,
            });
        }
        let seen = if rewrite.may_repeat { Some(HashSet::default()) } else { None };
        let shard_bytes =
            route.shards().first().map_or(0, |first| shard_prefix(route, *first).len());
        Self { feeds, merge: rewrite.merge, shard_bytes, seen, rows: 0 }
    }

    pub fn next<S: Server>(&mut self, server: &mut S) -> Result<Option<FetchedRow>, S::Error> {
        while let Some(first) = self.first_in_line(server)? {
            let Some(row) = self.feeds[first].waiting.pop_front() else { break };
            if self.merge == Merge::InOrder {
                // Any later query that has the same row has it at its front.
                for feed in &mut self.feeds[first + 1..] {
                    feed.waiting.pop_front_if(|twin| twin.position == row.position);
                }
            }
            if let Some(seen) = &mut self.seen
                && !seen.insert(row.path().to_vec())
            {
                continue;
            }
            self.rows += 1;
            return Ok(Some(row));
        }
        Ok(None)
    }

    /// The number of the feed whose row comes next. Of several with the least row, the earliest.
    fn first_in_line<S: Server>(&mut self, server: &mut S) -> Result<Option<usize>, S::Error> {
        let mut least: Option<&FetchedRow> = None;
        for feed in &mut self.feeds {
            feed.refill(server)?;
            let Some(head) = feed.waiting.front() else { continue };
            if self.merge == Merge::InTurn {
                return Ok(Some(feed.sent));
            }
            if least.is_none_or(|least| {
                head.position.get(self.shard_bytes..) < least.position.get(self.shard_bytes..)
            }) {
                least = Some(head);
            }
        }
        Ok(least.map(|row| row.sent))
    }

    /// Answers without asking the server, so the next page may yet be empty.
    pub fn may_have_more(&self) -> bool {
        self.feeds.iter().any(|feed| feed.server_has_more || !feed.waiting.is_empty())
    }
}
