//! A route run on Datastore itself. The client's share is the same code that runs on a workspace.
//!
//! Every result is billed, so a run stops at a cap and says that it did.

use std::collections::VecDeque;
use std::ops::ControlFlow::Continue;

use super::{Answered, Routed, Routing};
use crate::error::{ErrorKind, Result};
use crate::exec::{ClientSide, FetchedRow, Server, Tail, Window};
use crate::model::encoding::{self, Decoder};
use crate::model::{Direction, Entity, Key, Progress, Value};
use crate::plan::{MAX_BATCH, Plan, Rewrite, Route};
use crate::remote::{Allowance, Client, Execution, Explain, Pages, RemoteError, Target};

/// How many entities one command reads from Datastore, unless it is told otherwise.
pub const READ_CAP: u64 = 10_000;

/// What came of a run on Datastore.
#[derive(Clone, Debug, Default)]
pub struct Live {
    pub server: String,
    /// One for each query that was sent.
    pub replies: Vec<LiveReply>,
    pub looked_up: u64,
    /// The derived properties that the server's entities must have.
    pub relies_on: Vec<String>,
    /// How many entities the residual filter threw away.
    pub discarded: u64,
    /// The cap, if it cut the answer short.
    pub capped_at: Option<u64>,
    pub results: Vec<Entity>,
    pub aggregates: Vec<(String, Value)>,
}

#[derive(Clone, Debug)]
pub struct LiveReply {
    pub gql: String,
    pub results: u64,
    pub explain: Option<Explain>,
}

impl Live {
    /// The server's figures summed over the queries, if it gave them for each.
    pub fn execution(&self) -> Option<Execution> {
        let mut explains = Vec::new();
        for reply in &self.replies {
            match &reply.explain {
                Some(explain) if explain.execution.is_some() => explains.push(explain.clone()),
                _ => return None,
            }
        }
        explains.into_iter().reduce(Explain::plus)?.execution
    }
}

impl Answered {
    /// Asks Datastore the same, in the query's namespace, reading at most `cap` results.
    pub fn live(&self, target: &Target, cap: u64, progress: &Progress) -> Result<Live> {
        let namespace = self.routed.route.query.partition.namespace.clone();
        let mut client = Client::new(&Target { namespace, ..target.clone() }, progress)?;
        let routed = self.route_for(&client, progress)?;
        let route = &routed.route;

        let mut live = Live {
            server: client.describe(),
            relies_on: route.recipes().into_iter().map(str::to_owned).collect(),
            ..Live::default()
        };
        progress.begin(format!("reading from {}", live.server), 0);
        // The server works out this aggregation itself, so there are no rows to page through.
        if route.client_work().is_none() && !route.query.aggregates.is_empty() {
            let sent = &route.sent[0].query;
            let (aggregates, explain) = client.aggregate(sent)?;
            live.aggregates = aggregates;
            live.replies.push(LiveReply { gql: sent.to_string(), results: 1, explain });
            return Ok(live);
        }

        let mut server = Datastore::new(client, route, cap, progress)?;
        match &route.rewrite {
            Some(rewrite) => run_rewrite(&routed, rewrite, &mut server, &mut live)?,
            None => live.results = server.read_as_written()?,
        }
        if server.is_capped {
            live.capped_at = Some(cap);
        }
        live.looked_up = server.looked_up;
        live.replies = server.into_replies();
        Ok(live)
    }

    /// Routes the query afresh, since a key that is at home in the workspace may be another
    /// project's to the server.
    fn route_for(&self, client: &Client, progress: &Progress) -> Result<Box<Routed>> {
        let judged = &self.routed.judged;
        let mut request = judged.request.clone();
        request.settings.databases = Some(client.databases());
        match request.judge(judged.snapshot.clone()).route(progress)? {
            Routing::Routed(routed) => Ok(routed),
            Routing::Refused(_) => {
                Err(ErrorKind::Usage.because("Datastore takes no key of another database there"))
            }
        }
    }
}

/// Does the client's work on the server's rows, and puts the answer in `live`.
fn run_rewrite(
    routed: &Routed,
    rewrite: &Rewrite,
    server: &mut Datastore<'_>,
    live: &mut Live,
) -> Result<(), RemoteError> {
    // The server's data may have lists where the workspace has none.
    let rewrite = Rewrite { may_repeat: true, ..rewrite.clone() };
    let mut keep = |entity| {
        live.results.push(entity);
        Continue(())
    };
    let mut tail = Tail::new(&routed.route, routed.judged.profile(), &Window::ALL, &mut keep);
    let work = ClientSide::new(&routed.route, &rewrite, server, &mut tail).run()?;
    live.aggregates = tail.aggregates();
    live.discarded = work.discarded;
    Ok(())
}

/// The real Datastore, as the server of one route.
struct Datastore<'a> {
    client: Client,
    route: &'a Route,
    /// One for each of the route's queries.
    queries: Vec<LiveQuery>,
    /// How many more results the queries may read. Each look-up follows one of them.
    results_left: u64,
    looked_up: u64,
    is_capped: bool,
    progress: &'a Progress,
}

struct LiveQuery {
    pages: Pages,
    /// How many results it has given. `None` until it has been sent.
    results: Option<u64>,
}

impl<'a> Datastore<'a> {
    fn new(
        client: Client,
        route: &'a Route,
        cap: u64,
        progress: &'a Progress,
    ) -> Result<Self, RemoteError> {
        if route.query.paging.has_cursor() {
            return Err(RemoteError::Cursor);
        }
        let allowance = Allowance { most: cap, page: u64::MAX, explain: true };
        let mut queries = Vec::new();
        for sent in &route.sent {
            queries.push(LiveQuery { pages: Pages::new(&sent.query, allowance), results: None });
        }
        Ok(Self {
            client,
            route,
            queries,
            results_left: cap,
            looked_up: 0,
            is_capped: false,
            progress,
        })
    }

    /// Reads the whole answer of a route that is one query, with nothing for the client to do.
    fn read_as_written(&mut self) -> Result<Vec<Entity>, RemoteError> {
        let limit = self.route.query.paging.limit;
        let mut rows = VecDeque::new();
        let has_more = self.read(0, limit.unwrap_or(u64::MAX), &mut rows)?;
        // Stopping at the query's own limit gives the whole answer, even if the server has more.
        self.is_capped = has_more && limit != Some(rows.len() as u64);
        Ok(rows.into_iter().filter_map(|row| row.entity).collect())
    }

    /// Reads up to `wanted` more results of the route's query at index `sent`, and says whether the
    /// server may have others.
    fn read(
        &mut self,
        sent: usize,
        wanted: u64,
        rows: &mut VecDeque<FetchedRow>,
    ) -> Result<bool, RemoteError> {
        let LiveQuery { pages, results } = &mut self.queries[sent];
        let plan = &self.route.sent[sent].plan;
        pages.allow(wanted.min(self.results_left));
        while let Some(batch) = pages.next_batch(&mut self.client)? {
            let count = batch.len() as u64;
            *results.get_or_insert(0) += count;
            self.results_left -= count;
            self.progress.advance(count)?;
            rows.extend(batch.into_iter().map(|entity| placed_row(plan, sent, entity)));
        }
        Ok(!pages.exhausted)
    }

    /// One reply for each query that was sent. A query that the client never read from has none.
    fn into_replies(self) -> Vec<LiveReply> {
        let mut replies = Vec::new();
        for (sent, query) in self.route.sent.iter().zip(self.queries) {
            if let Some(results) = query.results {
                let gql = sent.query.to_string();
                replies.push(LiveReply { gql, results, explain: query.pages.explain });
            }
        }
        replies
    }
}

/// Gives a result the position that it has in the index that was scanned. A rewrite never filters
/// a list that the user sorts by, so the list's first value in that direction is its place.
fn placed_row(plan: &Plan, sent: usize, entity: Entity) -> FetchedRow {
    let mut position = Vec::new();
    for column in &plan.order {
        let values = entity.indexed_values(&column.name);
        let first = match column.direction {
            Direction::Asc => values.first(),
            Direction::Desc => values.last(),
        };
        encoding::put_column(&mut position, first.unwrap_or(&Value::Null), column.direction);
    }
    let path_at = position.len();
    encoding::put_path(&mut position, &entity.key);
    FetchedRow { sent, position, path_at, entity: Some(entity) }
}

impl Server for Datastore<'_> {
    type Error = RemoteError;

    fn fetch(
        &mut self,
        sent: usize,
        batch: Option<u64>,
        rows: &mut VecDeque<FetchedRow>,
    ) -> Result<bool, RemoteError> {
        if self.results_left == 0 {
            self.is_capped = true;
            return Ok(false);
        }
        self.read(sent, batch.unwrap_or(MAX_BATCH), rows)
    }

    fn look_up(&mut self, rows: &mut [FetchedRow]) -> Result<(), RemoteError> {
        let mut keys = Vec::new();
        for row in rows.iter() {
            keys.push(self.key(row)?);
        }
        let found = self.client.look_up(&keys)?;
        self.looked_up += keys.len() as u64;
        for (row, key) in rows.iter_mut().zip(&keys) {
            row.entity = found.iter().find(|entity| entity.key == *key).cloned();
        }
        Ok(())
    }

    fn entity(&mut self, row: &FetchedRow) -> Result<Option<Entity>, RemoteError> {
        Ok(row.entity.clone())
    }

    fn key(&self, row: &FetchedRow) -> Result<Key, RemoteError> {
        let key = Decoder::new(row.path()).key(&self.route.query.partition);
        key.ok_or_else(|| RemoteError::Reply("a result has no key".to_owned()))
    }
}
