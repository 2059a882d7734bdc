//! Several Datastore queries read as one. A query's next batch is fetched only once the merge
//! cannot go on without it.

use std::collections::VecDeque;

use foldhash::HashSet;

use super::{Row, Server};
use crate::plan::{Merge, Rewrite, Route, next_batch};

struct Feed {
    first_batch: Option<u64>,
    fetched: u64,
    waiting: VecDeque<Row>,
    server_has_more: bool,
}

/// The rows of all of a route's queries, each entity once.
pub struct Merger {
    feeds: Vec<Feed>,
    how: Merge,
    /// Kept only if an entity's rows may not be neighbours.
    seen: Option<HashSet<Vec<u8>>>,
    pub rows: u64,
}

impl Merger {
    pub fn new(route: &Route, rewrite: &Rewrite) -> Self {
        let feeds = route.sent.iter().map(|sent| Feed {
            first_batch: sent.query.paging.limit,
            fetched: 0,
            waiting: VecDeque::new(),
            server_has_more: true,
        });
        let seen = if rewrite.may_repeat { Some(HashSet::default()) } else { None };
        Self { feeds: feeds.collect(), how: rewrite.merge, seen, rows: 0 }
    }

    pub fn next<S: Server>(&mut self, server: &mut S) -> Result<Option<Row>, S::Error> {
        while let Some(at) = self.first_in_line(server)? {
            let Some(row) = self.feeds[at].waiting.pop_front() else { break };
            if self.how == Merge::InOrder {
                for feed in &mut self.feeds[at + 1..] {
                    feed.waiting.pop_front_if(|twin| twin.position == row.position);
                }
            }
            if self.seen.as_mut().is_none_or(|seen| seen.insert(row.path().to_vec())) {
                self.rows += 1;
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    /// The earliest feed with the least row.
    fn first_in_line<S: Server>(&mut self, server: &mut S) -> Result<Option<usize>, S::Error> {
        let mut first: Option<(usize, &[u8])> = None;
        for (at, feed) in self.feeds.iter_mut().enumerate() {
            while feed.waiting.is_empty() && feed.server_has_more {
                let batch = feed.first_batch.map(|first| next_batch(first, feed.fetched));
                feed.server_has_more = server.fetch(at, batch, &mut feed.waiting)?;
                feed.fetched += feed.waiting.len() as u64;
            }
            let Some(head) = feed.waiting.front() else { continue };
            if self.how == Merge::InTurn {
                return Ok(Some(at));
            }
            if first.is_none_or(|(_, least)| head.position[..] < *least) {
                first = Some((at, &head.position));
            }
        }
        Ok(first.map(|(at, _)| at))
    }

    /// Without asking the server, so the next page may yet be empty.
    pub fn may_have_more(&self) -> bool {
        self.feeds.iter().any(|feed| feed.server_has_more || !feed.waiting.is_empty())
    }
}
