//! `RunQuery` and `RunAggregationQuery`, which differ only in the form of their replies.

use prost::Message;
use serde_json::Value as Json;

use super::batch::{BatchOptions, QueryBatch};
use super::continuation::Continuation;
use super::lookup::entity_result;
use super::mutation::PROJECTED_MEANING;
use super::partitions::PartitionMap;
use super::paths::Mask;
use super::reading::Reading;
use super::reply_size::{MOST_RESULT_BYTES, WireSizer};
use super::service::Service;
use super::status::{Result, invalid, require};
use super::transactions::{Concurrency, ReadBatch};
use super::version::{PublicStamp, version_after};
use crate::engine::Judged;
use crate::model::{Key, Partition, Value};
use crate::present::query_explain;
use crate::query::{Cursor, Op, Query, Select, Written};
use crate::wire::pb::{MoreResults, ResultType};
use crate::wire::{self, Asked, Unknown, pb};

/// Kept free in a reply for the indexes that Query Explain lists.
const EXPLAIN_BYTES: usize = 1 << 20;

/// What the two requests have in common, with the query read and its keys in their stored form.
struct QueryCall {
    written: Written,
    /// The reply to GQL repeats the query as it was parsed, so that the client can page it.
    echo: Option<Query>,
    continuation: Option<Continuation>,
    explain: Option<pb::ExplainOptions>,
}

/// What the two replies have in common.
struct QueryOutcome {
    /// `None` if only the plan was wanted.
    batch: Option<QueryBatch>,
    metrics: Option<pb::ExplainMetrics>,
    echo: Option<Query>,
}

impl QueryCall {
    fn read(
        asked: Option<Asked>,
        partition: Option<pb::PartitionId>,
        explain: Option<pb::ExplainOptions>,
        partitions: &PartitionMap,
    ) -> Result<Self> {
        let asked = asked.ok_or_else(|| invalid("the request has no query"))?;
        let is_gql = matches!(asked, Asked::Gql(_));
        let partition = partition.as_ref().map(Partition::from).unwrap_or_default();
        let mut call =
            Self { written: asked.read(partition)?, echo: None, continuation: None, explain };

        // GQL that does not parse is refused when it is judged, so that the report has it.
        if let Ok(query) = &mut call.written.query {
            partitions.query_in(query)?;
            if is_gql {
                call.echo = Some(partitions.query_out(query));
            }
            call.continuation = Continuation::take_from(query);
        }
        Ok(call)
    }

    fn query(&self) -> Option<&Query> {
        self.written.query.as_ref().ok()
    }

    /// The bytes of a reply that are left for its rows and cursors.
    fn room_for_rows(&self) -> usize {
        let mut room = MOST_RESULT_BYTES;
        if self.explain.is_some() {
            room -= EXPLAIN_BYTES;
        }
        if let Some(echo) = &self.echo {
            room = room.saturating_sub(pb::Query::from(echo).encoded_len());
        }
        room
    }
}

impl Service {
    pub(super) fn run_query(
        &self,
        request: pb::RunQueryRequest,
        partitions: &PartitionMap,
    ) -> Result<pb::RunQueryResponse> {
        let mask = Mask::read(request.property_mask)?;
        let asked = request.asked.map(Asked::from);
        let call =
            QueryCall::read(asked, request.partition_id, request.explain_options, partitions)?;
        if let Some(query) = call.query() {
            require(query.aggregates.is_empty(), "an aggregation needs RunAggregationQuery")?;
            require(
                mask.is_none() || query.select == Select::Entities,
                "a projection query cannot have a property mask",
            )?;
        }

        self.read(request.read_options, &self.groups_to_hold(&call), |reading| {
            let outcome = self.answer(call, reading, partitions)?;
            let batch = outcome.batch.map(|batch| pb::QueryResultBatch {
                snapshot_version: version_after(reading.data.snapshot.commit_number()),
                read_time: Some(wire::timestamp(reading.data.time)),
                ..result_batch(batch, mask.as_ref(), partitions)
            });

            Ok(pb::RunQueryResponse {
                batch,
                query: outcome.echo.as_ref().map(pb::Query::from),
                transaction: reading.new_transaction(),
                explain_metrics: outcome.metrics,
            })
        })
    }

    pub(super) fn run_aggregation_query(
        &self,
        request: pb::RunAggregationQueryRequest,
        partitions: &PartitionMap,
    ) -> Result<pb::RunAggregationQueryResponse> {
        let asked = request.asked.map(Asked::from);
        let call =
            QueryCall::read(asked, request.partition_id, request.explain_options, partitions)?;
        if let Some(query) = call.query() {
            require(!query.aggregates.is_empty(), "RunAggregationQuery needs an aggregation")?;
        }

        self.read(request.read_options, &self.groups_to_hold(&call), |reading| {
            let outcome = self.answer(call, reading, partitions)?;
            let batch = pb::AggregationResultBatch {
                aggregation_results: outcome.batch.into_iter().map(aggregation_result).collect(),
                more_results: MoreResults::NoMoreResults.into(),
                read_time: Some(wire::timestamp(reading.data.time)),
            };

            Ok(pb::RunAggregationQueryResponse {
                batch: Some(batch),
                query: outcome.echo.as_ref().map(pb::AggregationQuery::from),
                transaction: reading.new_transaction(),
                explain_metrics: outcome.metrics,
            })
        })
    }

    fn holds_groups(&self) -> bool {
        self.options.concurrency == Concurrency::EntityGroups
    }

    /// Where transactions hold entity groups, a query holds its ancestor's before it runs.
    fn groups_to_hold(&self, call: &QueryCall) -> Vec<Key> {
        match call.query() {
            Some(query) if self.holds_groups() => ancestors_in(query),
            _ => Vec::new(),
        }
    }

    fn answer(
        &self,
        call: QueryCall,
        reading: &Reading,
        partitions: &PartitionMap,
    ) -> Result<QueryOutcome> {
        let most_bytes = call.room_for_rows();
        let QueryCall { written, echo, continuation, explain } = call;
        let judged = self.judge(written, &reading.data.snapshot)?;
        if reading.transaction.is_some() {
            self.require_ancestor_if_grouped(&judged)?;
        }

        // Query Explain without `analyze` asks for the plan alone, so the query is not run.
        if explain.is_some_and(|options| !options.analyze) {
            let plan = query_explain::plan(&self.route(judged)?.route);
            return Ok(QueryOutcome { batch: None, metrics: Some(explain_metrics(&plan)?), echo });
        }

        let sizer = WireSizer { added_name_bytes: partitions.added_name_bytes() };
        let options = BatchOptions { continuation, sizer, most_bytes };
        let batch = self.run_and_record(judged, options, reading)?;
        let metrics = match explain {
            Some(_) => Some(explain_metrics(&query_explain::metrics(&batch.answered))?),
            None => None,
        };
        Ok(QueryOutcome { batch: Some(batch), metrics, echo })
    }

    /// A transaction that holds entity groups can query only within one.
    fn require_ancestor_if_grouped(&self, judged: &Judged) -> Result<()> {
        if self.holds_groups()
            && let Some(query) = judged.query()
            && ancestors_in(query).is_empty()
        {
            let status = invalid("Only ancestor queries are allowed inside transactions.");
            return Err(self.refuse(judged, status));
        }
        Ok(())
    }

    /// Runs a batch, and records it in the traffic and in the transaction that reads it.
    fn run_and_record(
        &self,
        judged: Judged,
        options: BatchOptions,
        reading: &Reading,
    ) -> Result<QueryBatch> {
        let snapshot = &reading.data.snapshot;
        let batch = match &reading.transaction {
            None => self.run_batch(judged, snapshot, &options)?,
            Some(id) => {
                let request = judged.request.clone();
                let batch = self.run_batch(judged, snapshot, &options)?;
                let read = ReadBatch { request, options, fingerprint: batch.fingerprint() };

                let transactions = &mut self.state()?.transactions;
                transactions.hold(id, batch.rows.iter().map(|row| &row.key))?;
                transactions.get(id)?.reads.batches.push(read);
                batch
            }
        };

        let run = &batch.answered.run;
        let next_start = match batch.more {
            MoreResults::NotFinished => run.end_cursor.as_ref(),
            _ => None,
        };
        self.traffic().answered(&batch.query, run, &batch.rows, next_start);
        Ok(batch)
    }
}

fn ancestors_in(query: &Query) -> Vec<Key> {
    let mut ancestors = Vec::new();
    for test in query.filter.tests() {
        if let Op::HasAncestor(operand) = &test.op
            && let Some(Value::Key(key)) = operand.value()
        {
            ancestors.push(key.clone());
        }
    }
    ancestors
}

fn explain_metrics(json: &Json) -> Result<pb::ExplainMetrics> {
    Ok(wire::from_json(&json["explainMetrics"], Unknown::Refuse)?)
}

fn aggregation_result(batch: QueryBatch) -> pb::AggregationResult {
    let mut result = pb::AggregationResult::default();
    for (alias, value) in batch.answered.run.aggregates {
        result.aggregate_properties.insert(alias, value.into());
    }
    result
}

fn result_batch(
    batch: QueryBatch,
    mask: Option<&Mask>,
    partitions: &PartitionMap,
) -> pb::QueryResultBatch {
    let result_type = match batch.query.select {
        Select::Entities => ResultType::Full,
        Select::Keys => ResultType::KeyOnly,
        Select::Properties(_) => ResultType::Projection,
    };
    let run = batch.answered.run;

    // Only whole entities have stamps, and a profile may have no cursors.
    let mut stamps = run.stamps.into_iter();
    let mut cursors = run.cursors.into_iter();
    let mut results = Vec::with_capacity(batch.rows.len());
    for mut row in batch.rows {
        if result_type == ResultType::Projection {
            for (_, field) in &mut row.properties.0 {
                field.meaning = PROJECTED_MEANING;
            }
        }
        let stamp = PublicStamp::of(stamps.next().unwrap_or_default());
        let mut result = entity_result(row, stamp, mask, partitions);
        result.cursor = cursor_bytes(cursors.next());
        results.push(result);
    }

    pb::QueryResultBatch {
        entity_result_type: result_type.into(),
        entity_results: results,
        skipped_cursor: cursor_bytes(run.skipped_cursor),
        end_cursor: cursor_bytes(run.end_cursor),
        more_results: batch.more.into(),
        skipped_results: run.skipped.try_into().unwrap_or(i32::MAX),
        ..Default::default()
    }
}

fn cursor_bytes(cursor: Option<Cursor>) -> Vec<u8> {
    cursor.map(|cursor| cursor.0).unwrap_or_default()
}
