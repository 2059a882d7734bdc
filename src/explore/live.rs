//! A report's route run on Datastore itself, with the server's figures beside the local ones.

use serde_json::{Value as Json, json};

use super::{Cause, Error, Report, Result, Workspace};
use crate::exec::{Route, Run, Tally};
use crate::formats::index_file::yaml_item;
use crate::model::text::{counted, joined, printable, thousands};
use crate::model::{Direction, Entity, Progress, Properties, Value, encoding};
use crate::plan::{Answer, Plan, Rewrite};
use crate::query::{Evaluator, Matcher, Query, Select, Sort};
use crate::remote::{Allowance, Client, Execution, Explain, RemoteError, Target};

/// Entities that one command reads from Datastore unless it is told otherwise. Each is billed.
pub const READ_CAP: u64 = 10_000;
/// The fewest results worth a request, when a residual filter decides how many are needed.
const SMALLEST_PAGE: u64 = 50;

#[derive(Clone, Debug, Default)]
pub struct Live {
    server: String,
    sent: Vec<Sent>,
    /// The derived properties that the server's entities must have.
    relies_on: Vec<String>,
    /// Index entries, entities and billed reads of the workspace's run.
    local: Option<[u64; 3]>,
    discarded: u64,
    /// The cap, if it cut the answer short.
    pub capped_at: Option<u64>,
    pub results: Vec<Entity>,
    pub aggregates: Vec<(String, Value)>,
}

#[derive(Clone, Debug)]
struct Sent {
    gql: String,
    results: u64,
    explain: Option<Explain>,
}

impl Workspace {
    /// Runs the report's queries on Datastore, in the report's namespace, and does the client's
    /// share. Execute the report first to have its figures alongside.
    pub(crate) fn live(
        &self,
        report: &Report,
        target: &Target,
        progress: &Progress,
    ) -> Result<Live> {
        self.live_within(READ_CAP, report, target, progress)
    }

    pub(crate) fn live_within(
        &self,
        cap: u64,
        report: &Report,
        target: &Target,
        progress: &Progress,
    ) -> Result<Live> {
        let route =
            report.route.as_ref().ok_or_else(|| Error::request("this query has no plan to run"))?;
        let target = Target { namespace: report.request.namespace.clone(), ..target.clone() };
        let client = Client::new(&target, progress)?;
        let figures =
            |run: &Run| [run.tree.entries, run.entities_read(), run.reads(report.profile())];
        let live = Live {
            server: client.describe(),
            relies_on: route.rewrite.iter().flat_map(Rewrite::recipes).map(str::to_owned).collect(),
            local: report.run.as_ref().filter(|run| run.complete).map(figures),
            ..Live::default()
        };
        progress.begin(format!("reading from {}", live.server), 0);
        let mut runner = Runner { client, live, cap, progress };
        match &route.rewrite {
            Some(rewrite) => runner.rewritten(route, rewrite)?,
            None => runner.as_written(&route.query)?,
        }
        Ok(runner.live)
    }
}

struct Runner<'a> {
    client: Client,
    live: Live,
    cap: u64,
    progress: &'a Progress,
}

impl Runner<'_> {
    /// Reads for as long as `take` asks for more and the cap allows.
    fn read(
        &mut self,
        query: &Query,
        page: u64,
        mut take: impl FnMut(Vec<Entity>) -> bool,
    ) -> Result<()> {
        let most = self.cap.saturating_sub(self.live.sent.iter().map(|sent| sent.results).sum());
        let mut pages = self.client.query(query, Allowance { most, page, explain: true })?;
        let (mut results, mut wants_more) = (0, true);
        while wants_more && let Some(batch) = pages.next_batch()? {
            results += batch.len() as u64;
            self.progress.advance(batch.len() as u64)?;
            wants_more = take(batch);
        }
        if wants_more && !pages.exhausted && query.limit.count() != Some(results) {
            self.live.capped_at = Some(self.cap);
        }
        self.live.sent.push(Sent { gql: query.to_string(), results, explain: pages.explain });
        Ok(())
    }

    fn as_written(&mut self, query: &Query) -> Result<()> {
        if !query.aggregates.is_empty() {
            let (aggregates, explain) = self.client.aggregate(query)?;
            self.live.sent.push(Sent { gql: query.to_string(), results: 1, explain });
            self.live.aggregates = aggregates;
            return Ok(());
        }
        let mut results = Vec::new();
        self.read(query, u64::MAX, |batch| {
            results.extend(batch);
            true
        })?;
        self.live.results = results;
        Ok(())
    }

    fn rewritten(&mut self, route: &Route, rewrite: &Rewrite) -> Result<()> {
        let query = &route.query;
        let skip = query.offset.count().filter(|_| rewrite.answer == Answer::Rows).unwrap_or(0);
        let limit = query.limit.count().into_iter().chain(Tally::new(query).enough()).min();
        // In the server's order, each query need give only as many rows as the whole answer has.
        let needed = limit.filter(|_| !rewrite.client_sort && query.distinct_on.is_empty());
        let needed = needed.map_or(u64::MAX, |limit| limit.saturating_add(skip));
        let residual = rewrite.residual.as_ref().map(Matcher::new);
        let makes_rows = rewrite.client_sort || !query.output_properties().is_empty();
        let evaluator = makes_rows.then(|| Evaluator::new(query));
        let passes = |entity: &Entity| {
            residual.as_ref().is_none_or(|it| it.matches(entity))
                && evaluator.as_ref().is_none_or(|it| !it.rows(entity).is_empty())
        };

        let merges =
            route.sent.len() > 1 && route.sent.windows(2).all(|it| it[0].1.order == it[1].1.order);
        let (mut passed, mut discarded) = (Vec::new(), foldhash::HashSet::default());
        for (sent, plan) in &route.sent {
            let order = merges.then(|| in_index_order(sent, plan));
            let mut own = foldhash::HashSet::default();
            self.read(sent, needed.saturating_mul(2).max(SMALLEST_PAGE), |batch| {
                for entity in batch {
                    if !passes(&entity) {
                        discarded.insert(entity.key);
                    } else if own.insert(entity.key.clone()) {
                        let row = order.as_ref().and_then(|it| it.rows(&entity).into_iter().next());
                        passed.push((row.map(|row| row.position), entity));
                    }
                }
                (own.len() as u64) < needed
            })?;
        }
        self.live.discarded = discarded.len() as u64;
        passed.sort_by(|a, b| a.0.cmp(&b.0));
        let mut seen = foldhash::HashSet::default();
        let entities = passed.iter().map(|(_, entity)| entity).filter(|it| seen.insert(&it.key));

        if let Answer::HighestId(id) = &rewrite.answer {
            let highest = entities.filter_map(|it| it.properties.get(id)?.value.as_int()).max();
            self.live.aggregates = Tally::new(query).finish(highest.map_or(0, i64::unsigned_abs));
            return Ok(());
        }
        let mut rows = Vec::new();
        for entity in entities {
            match &evaluator {
                Some(it) => rows.extend(
                    it.rows(entity).into_iter().map(|row| (row.position, row.outputs, entity)),
                ),
                None => rows.push((Vec::new(), Vec::new(), entity)),
            }
        }
        if rewrite.client_sort {
            rows.sort_by(|a, b| a.0.cmp(&b.0));
        }
        let rows = rows.into_iter().map(|(_, outputs, entity)| (outputs, entity));
        self.live.answer(query, rows, skip, limit);
        Ok(())
    }
}

/// Gives each of a query's results its place in the index that was scanned.
fn in_index_order(query: &Query, plan: &Plan) -> Evaluator {
    let order = plan.order.iter().map(|column| Sort::new(&column.name, column.direction)).collect();
    match query.select {
        // Keys alone are asked for only when no sort is, and they can be merged only by key.
        Select::Keys => Evaluator::new(&Query::default()),
        _ => Evaluator::new(&Query { order, ..query.clone() }),
    }
}

impl Live {
    /// DISTINCT, offset and limit, then the aggregates or the projection.
    fn answer<'a>(
        &mut self,
        query: &Query,
        rows: impl Iterator<Item = (Vec<Value>, &'a Entity)>,
        skip: u64,
        limit: Option<u64>,
    ) {
        let names = query.output_properties();
        let mut groups = foldhash::HashSet::default();
        let distinct = rows.filter(|(outputs, _)| {
            let on = names
                .iter()
                .zip(outputs)
                .filter(|(name, _)| query.distinct_on.iter().any(|it| it.name == **name));
            let group: Vec<_> =
                on.flat_map(|(_, value)| encoding::encode(value, Direction::Asc)).collect();
            query.distinct_on.is_empty() || groups.insert(group)
        });
        let size = |count: u64| usize::try_from(count).unwrap_or(usize::MAX);
        let (mut tally, mut count) = (Tally::new(query), 0);
        for (outputs, entity) in distinct.skip(size(skip)).take(limit.map_or(usize::MAX, size)) {
            count += 1;
            if !query.aggregates.is_empty() {
                tally.add(&outputs);
            } else if query.select == Select::Entities {
                self.results.push(entity.clone());
            } else {
                let projected = names
                    .iter()
                    .zip(outputs)
                    .filter(|(name, _)| query.projection().any(|it| it.name == **name));
                let properties = Properties(
                    projected.map(|(name, value)| ((*name).into(), value.into())).collect(),
                );
                self.results.push(Entity { key: entity.key.clone(), properties });
            }
        }
        self.aggregates = tally.finish(count);
    }

    /// Summed over the queries, if the server gave figures for each.
    fn execution(&self) -> Option<Execution> {
        let each =
            self.sent.iter().map(|sent| sent.explain.clone().filter(|it| it.execution.is_some()));
        each.collect::<Option<Vec<_>>>()?.into_iter().reduce(Explain::plus)?.execution
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines =
            vec![format!("ran {} on {}", counted(self.sent.len() as u64, "query"), self.server)];
        for Sent { gql, results, explain } in &self.sent {
            let used =
                explain.iter().flat_map(|it| &it.indexes_used).map(|it| format!(", by {it}"));
            lines.push(format!("  {gql}"));
            lines.push(format!("    {}{}", counted(*results, "result"), joined(used, "")));
        }
        if self.discarded > 0 {
            lines.push(format!("the client discarded {}", counted(self.discarded, "entity")));
        }
        match self.execution() {
            None => lines.push("the server gave no Query Explain figures".to_owned()),
            Some(it) => {
                let theirs =
                    [it.index_entries_scanned, it.documents_scanned, Some(it.read_operations)];
                let shown = |count: Option<u64>| count.map_or("-".to_owned(), thousands);
                lines.push(format!("{:22}{:>12}{:>12}", "", "Datastore", "workspace"));
                for (at, name) in
                    ["index entries scanned", "entities read", "billed reads"].iter().enumerate()
                {
                    let ours = self.local.map(|figures| figures[at]);
                    lines.push(format!("{name:22}{:>12}{:>12}", shown(theirs[at]), shown(ours)));
                }
                lines.push(format!("{:22}{:>12.1}", "milliseconds", it.elapsed_us as f64 / 1000.0));
            }
        }
        lines.extend(self.warnings());
        lines.iter().map(|line| printable(line).into_owned()).collect()
    }

    /// Why the answer may lack rows.
    pub fn warnings(&self) -> Vec<String> {
        let derived = (!self.relies_on.is_empty()).then(|| {
            format!(
                "this finds only entities that were saved in Datastore with {}",
                self.relies_on.join(", ")
            )
        });
        let capped = self.capped_at.map(|cap| {
            format!(
                "stopped at the cap of {} read, so the answer may be incomplete",
                counted(cap, "entity")
            )
        });
        derived.into_iter().chain(capped).collect()
    }

    /// The report's `live` field.
    pub fn to_json(&self) -> Json {
        let sent = |it: &Sent| json!({"gql": it.gql, "results": it.results, "explain": it.explain});
        json!({
            "server": self.server,
            "queries": self.sent.iter().map(sent).collect::<Json>(),
            "execution": self.execution(),
            "discarded": self.discarded,
            "relies_on": self.relies_on,
            "capped": self.capped_at.is_some(),
        })
    }
}

impl Error {
    /// What to tell the user, if Datastore refused the query itself.
    pub(crate) fn remote_refusal(&self) -> Option<Vec<String>> {
        let Cause::Remote(error) = &*self.0 else { return None };
        let mut lines = vec![error.to_string()];
        if let RemoteError::MissingIndex { recommended: Some(index) } = error {
            lines.extend(yaml_item(index).lines().map(str::to_owned));
        }
        error.is_rejection().then_some(lines)
    }
}
