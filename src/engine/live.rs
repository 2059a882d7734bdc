//! A route run on Datastore itself. The client's share is the same code that runs on a workspace.

use std::collections::VecDeque;
use std::ops::ControlFlow::Continue;

use super::{Answered, Routing};
use crate::error::{ErrorKind, Result};
use crate::exec::{ClientSide, Row, Server, Tail, Window};
use crate::model::encoding::{self, Decoder};
use crate::model::{Direction, Entity, Key, Progress, Value};
use crate::plan::{MAX_BATCH, Rewrite, Route, Sent};
use crate::remote::{Allowance, Client, Execution, Explain, Pages, RemoteError, Target};

/// Entities that one command reads from Datastore unless it is told otherwise. Each is billed.
pub const READ_CAP: u64 = 10_000;

#[derive(Clone, Debug, Default)]
pub struct Live {
    pub server: String,
    /// One for each query that was sent.
    pub replies: Vec<Reply>,
    pub looked_up: u64,
    /// The derived properties that the server's entities must have.
    pub relies_on: Vec<String>,
    pub discarded: u64,
    /// The cap, if it cut the answer short.
    pub capped_at: Option<u64>,
    pub results: Vec<Entity>,
    pub aggregates: Vec<(String, Value)>,
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub gql: String,
    pub results: u64,
    pub explain: Option<Explain>,
}

impl Live {
    /// Summed over the queries, if the server gave figures for each.
    pub fn execution(&self) -> Option<Execution> {
        let each =
            self.replies.iter().map(|it| it.explain.clone().filter(|it| it.execution.is_some()));
        each.collect::<Option<Vec<_>>>()?.into_iter().reduce(Explain::plus)?.execution
    }
}

impl Answered {
    /// In the query's namespace, reading at most `cap` results.
    pub fn live(&self, target: &Target, cap: u64, progress: &Progress) -> Result<Live> {
        let namespace = self.routed.route.query.partition.namespace.clone();
        let mut client = Client::new(&Target { namespace, ..target.clone() }, progress)?;
        // Here a key may be at home that there is another project's, so it is routed afresh.
        let (mut request, snapshot) =
            (self.routed.judged.request.clone(), self.routed.judged.snapshot.clone());
        request.settings.databases = Some(client.databases());
        let Routing::Routed(routed) = request.judge(snapshot).route(progress)? else {
            return Err(
                ErrorKind::Usage.because("Datastore takes no key of another database there")
            );
        };
        let route = &routed.route;
        let relies_on = route.recipes().into_iter().map(str::to_owned).collect();
        let mut live = Live { server: client.describe(), relies_on, ..Live::default() };
        progress.begin(format!("reading from {}", live.server), 0);
        if route.rewrite.is_none() && !route.query.aggregates.is_empty() {
            let (aggregates, explain) = client.aggregate(&route.query)?;
            live.replies.push(Reply { gql: route.query.to_string(), results: 1, explain });
            return Ok(Live { aggregates, ..live });
        }

        let mut server = Datastore::new(client, route, cap, progress)?;
        if let Some(rewrite) = &route.rewrite {
            // The server's data may have lists where the workspace has none.
            let rewrite = Rewrite { may_repeat: true, ..rewrite.clone() };
            let mut keep = |entity| {
                live.results.push(entity);
                Continue(())
            };
            let mut tail = Tail::new(route, self.routed.judged.profile(), &Window::ALL, &mut keep);
            live.discarded =
                ClientSide::new(route, &rewrite, &mut server, &mut tail).run()?.discarded;
            live.aggregates = tail.aggregates();
        } else {
            let (mut rows, limit) = (VecDeque::new(), route.query.paging.limit);
            let has_more = server.read(0, limit.unwrap_or(u64::MAX), &mut rows)?;
            server.is_capped = has_more && limit != Some(rows.len() as u64);
            live.results = rows.into_iter().filter_map(|row| row.entity).collect();
        }
        if server.is_capped {
            live.capped_at = Some(cap);
        }
        Ok(Live { looked_up: server.looked_up, replies: server.replies(), ..live })
    }
}

struct Datastore<'a> {
    client: Client,
    route: &'a Route,
    /// For each query: its pages, and its results so far if it has been sent.
    feeds: Vec<(Pages, Option<u64>)>,
    /// Results that the queries may still read. Each look-up follows one of them.
    left: u64,
    looked_up: u64,
    is_capped: bool,
    progress: &'a Progress,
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
        let feed = |sent: &Sent| (Pages::new(&sent.query, allowance), None);
        let feeds = route.sent.iter().map(feed).collect();
        Ok(Self { client, route, feeds, left: cap, looked_up: 0, is_capped: false, progress })
    }

    /// Up to `wanted` more results. Says whether the server may have others.
    fn read(
        &mut self,
        sent: usize,
        wanted: u64,
        rows: &mut VecDeque<Row>,
    ) -> Result<bool, RemoteError> {
        let (pages, results) = &mut self.feeds[sent];
        pages.allow(wanted.min(self.left));
        while let Some(batch) = pages.next_batch(&mut self.client)? {
            let count = batch.len() as u64;
            *results.get_or_insert(0) += count;
            self.left -= count;
            self.progress.advance(count)?;
            rows.extend(batch.into_iter().map(|entity| row(self.route, sent, entity)));
        }
        Ok(!pages.exhausted)
    }

    fn replies(self) -> Vec<Reply> {
        let reply = |(sent, (pages, results)): (&Sent, (Pages, Option<u64>))| {
            Some(Reply { gql: sent.query.to_string(), results: results?, explain: pages.explain })
        };
        self.route.sent.iter().zip(self.feeds).filter_map(reply).collect()
    }
}

/// Placed as in the index that was scanned. A list that the user sorts by has no filter on it, so
/// its first value in that direction is its place.
fn row(route: &Route, sent: usize, entity: Entity) -> Row {
    let mut position = Vec::new();
    for column in &route.sent[sent].plan.order {
        let values = entity.indexed_values(&column.name).into_iter();
        let first = match column.direction {
            Direction::Asc => values.min_by(Value::index_cmp),
            Direction::Desc => values.max_by(Value::index_cmp),
        };
        encoding::put_column(&mut position, &first.unwrap_or(Value::Null), column.direction);
    }
    let path_at = position.len();
    position.extend(encoding::encode_path(&entity.key));
    Row { sent, position, path_at, entity: Some(entity) }
}

impl Server for Datastore<'_> {
    type Error = RemoteError;

    fn fetch(
        &mut self,
        sent: usize,
        batch: Option<u64>,
        rows: &mut VecDeque<Row>,
    ) -> Result<bool, RemoteError> {
        if self.left == 0 {
            self.is_capped = true;
            return Ok(false);
        }
        self.read(sent, batch.unwrap_or(MAX_BATCH), rows)
    }

    fn look_up(&mut self, rows: &mut [Row]) -> Result<(), RemoteError> {
        let keys = rows.iter().map(|row| self.key(row)).collect::<Result<Vec<_>, _>>()?;
        let found = self.client.look_up(&keys)?;
        self.looked_up += keys.len() as u64;
        for (row, key) in rows.iter_mut().zip(&keys) {
            row.entity = found.iter().find(|entity| entity.key == *key).cloned();
        }
        Ok(())
    }

    fn entity(&mut self, row: &Row) -> Result<Option<Entity>, RemoteError> {
        Ok(row.entity.clone())
    }

    fn key(&self, row: &Row) -> Result<Key, RemoteError> {
        let key = Decoder::new(row.path()).key(&self.route.query.partition);
        key.ok_or_else(|| RemoteError::Reply("a result has no key".to_owned()))
    }
}
