//! `RunQuery` and `RunAggregationQuery`.

use serde_json::Value as Json;

use super::batch::Batch;
use super::lookup::result;
use super::mutation::PROJECTED;
use super::paths::Mask;
use super::places::Places;
use super::service::{Reading, Service};
use super::status::{Result, invalid, require};
use crate::engine::Judged;
use crate::model::{Entity, Key, Partition, Value};
use crate::present::query_explain;
use crate::query::{Cursor, Op, Query, Select};
use crate::wire::pb::{Ending, ResultType};
use crate::wire::{self, Asked, Unknown, pb};

/// What the two requests have in common.
struct Question {
    asked: Option<Asked>,
    partition: Option<pb::PartitionId>,
    read_options: Option<pb::ReadOptions>,
    explain: Option<pb::ExplainOptions>,
    aggregates: bool,
}

struct Answer {
    /// `None` if only the plan was wanted.
    batch: Option<Batch>,
    /// If it was given as GQL.
    parsed: Option<Query>,
    metrics: Option<pb::ExplainMetrics>,
    reading: Reading,
}

fn metrics(json: &Json) -> Result<pb::ExplainMetrics> {
    Ok(wire::from_json(&json["explainMetrics"], Unknown::Refuse)?)
}

fn ancestors(query: &Query) -> Vec<Key> {
    let operands = query
        .filter
        .tests()
        .filter_map(|test| if let Op::HasAncestor(it) = &test.op { it.value() } else { None });
    operands
        .filter_map(|value| if let Value::Key(key) = value { Some(key.clone()) } else { None })
        .collect()
}

impl Service {
    fn answer(&self, question: Question, places: &Places) -> Result<Answer> {
        let asked = question.asked.ok_or_else(|| invalid("the request has no query"))?;
        let is_gql = matches!(asked, Asked::Gql(_));
        let mut written =
            asked.read(question.partition.as_ref().map(Partition::from).unwrap_or_default())?;
        if let Ok(query) = &mut written.query {
            places.query_in(query)?;
            require(
                question.aggregates || query.aggregates.is_empty(),
                "an aggregation needs RunAggregationQuery",
            )?;
            require(
                !question.aggregates || !query.aggregates.is_empty(),
                "RunAggregationQuery needs an aggregation",
            )?;
        }
        let by_group = self.options.profile.entity_groups.is_some();
        let groups = written.query.as_ref().ok().filter(|_| by_group).map(ancestors);
        let request = self.request(written)?;
        let reading = self.reading(question.read_options, groups.as_deref().unwrap_or_default())?;
        let is_unbounded =
            reading.transaction.is_some() && groups.is_some_and(|groups| groups.is_empty());
        let begun = reading.begun.clone();
        let answer = self.judge(request, &reading.snapshot).and_then(|judged| {
            if is_unbounded {
                let status = invalid("Only ancestor queries are allowed inside transactions.");
                return Err(self.refuse(&judged, status));
            }
            let parsed = judged.query().filter(|_| is_gql).map(|query| places.query_out(query));
            self.run(judged, parsed, question.explain, reading)
        });
        // The client never learns its id, and so cannot end it.
        if answer.is_err() && !begun.is_empty() {
            self.state()?.transactions.end(&begun)?;
        }
        answer
    }

    fn run(
        &self,
        judged: Judged,
        parsed: Option<Query>,
        explain: Option<pb::ExplainOptions>,
        reading: Reading,
    ) -> Result<Answer> {
        if explain.is_some_and(|options| !options.analyze) {
            let metrics = Some(metrics(&query_explain::plan(&self.route(judged)?.route))?);
            return Ok(Answer { batch: None, parsed, metrics, reading });
        }
        let batch = self.batch(judged)?;
        if let Some(id) = &reading.transaction {
            let transactions = &mut self.state()?.transactions;
            transactions.hold(id, batch.rows.iter().map(|row| &row.key))?;
            let request = batch.answered.routed().judged.request.clone();
            transactions.get(id)?.queries.push((request, batch.fingerprint()));
        }
        let run = &batch.answered.run;
        let next = run.end_cursor.as_ref().filter(|_| batch.more == Ending::NotFinished);
        self.traffic().answered(&batch.query, run, &batch.rows, next);
        let metrics =
            explain.map(|_| metrics(&query_explain::metrics(&batch.answered))).transpose()?;
        Ok(Answer { batch: Some(batch), parsed, metrics, reading })
    }

    pub(super) fn run_query(
        &self,
        request: pb::RunQueryRequest,
        places: &Places,
    ) -> Result<pb::RunQueryResponse> {
        let mask = Mask::read(request.property_mask)?;
        let question = Question {
            asked: request.asked.map(Asked::from),
            partition: request.partition_id,
            read_options: request.read_options,
            explain: request.explain_options,
            aggregates: false,
        };
        let Answer { batch, parsed, metrics, reading } = self.answer(question, places)?;
        let is_projected = batch.as_ref().is_some_and(|it| it.query.select != Select::Entities);
        require(mask.is_none() || !is_projected, "a projection query cannot have a property mask")?;
        let finished =
            pb::Batch { more_results: Ending::NoMoreResults.into(), ..Default::default() };
        let batch = pb::Batch {
            snapshot_version: reading.snapshot.commit().0.cast_signed(),
            read_time: Some(wire::timestamp(reading.time)),
            ..batch.map_or(finished, |batch| rows(batch, mask.as_ref(), places))
        };
        let query = parsed.as_ref().map(pb::Query::from);
        Ok(pb::RunQueryResponse {
            batch: Some(batch),
            query,
            transaction: reading.begun,
            explain_metrics: metrics,
        })
    }

    pub(super) fn run_aggregation_query(
        &self,
        request: pb::RunAggregationQueryRequest,
        places: &Places,
    ) -> Result<pb::RunAggregationQueryResponse> {
        let question = Question {
            asked: request.asked.map(Asked::from),
            partition: request.partition_id,
            read_options: request.read_options,
            explain: request.explain_options,
            aggregates: true,
        };
        let Answer { batch, parsed, metrics, reading } = self.answer(question, places)?;
        let result = |batch: Batch| {
            let values = batch
                .answered
                .run
                .aggregates
                .into_iter()
                .map(|(alias, value)| (alias, value.into()));
            pb::AggregationResult { aggregate_properties: values.collect() }
        };
        let batch = pb::AggregationBatch {
            aggregation_results: batch.map(result).into_iter().collect(),
            more_results: Ending::NoMoreResults.into(),
            read_time: Some(wire::timestamp(reading.time)),
        };
        let query = parsed.as_ref().map(pb::AggregationQuery::from);
        Ok(pb::RunAggregationQueryResponse {
            batch: Some(batch),
            query,
            transaction: reading.begun,
            explain_metrics: metrics,
        })
    }
}

fn rows(
    Batch { query, answered, rows, more }: Batch,
    mask: Option<&Mask>,
    places: &Places,
) -> pb::Batch {
    let of_type = match query.select {
        Select::Entities => ResultType::Full,
        Select::Keys => ResultType::KeyOnly,
        Select::Properties(_) => ResultType::Projection,
    };
    let bytes = |cursor: Option<Cursor>| cursor.map(|it| it.0).unwrap_or_default();
    let (mut stamps, mut cursors) =
        (answered.run.stamps.into_iter(), answered.run.cursors.into_iter());
    let results = rows.into_iter().map(|row| {
        let row = if of_type == ResultType::Projection { as_projected(row) } else { row };
        pb::EntityResult {
            cursor: bytes(cursors.next()),
            ..result(row, stamps.next().unwrap_or_default(), mask, places)
        }
    });
    pb::Batch {
        entity_result_type: of_type.into(),
        entity_results: results.collect(),
        skipped_cursor: bytes(answered.run.skipped_cursor),
        end_cursor: bytes(answered.run.end_cursor),
        more_results: more.into(),
        skipped_results: answered.run.skipped.try_into().unwrap_or(i32::MAX),
        ..Default::default()
    }
}

/// Its values are marked as read from an index, so that a client cannot save them back.
fn as_projected(mut row: Entity) -> Entity {
    row.properties.0.iter_mut().for_each(|(_, field)| field.meaning = PROJECTED);
    row
}
