//! The calls that read data: lookups, queries and aggregations.

use std::sync::Arc;

use prost::Name;

use super::transport::Transport;
use super::{Explain, RemoteError, Result, Target};
use crate::model::{Database, Databases, Entity, Field, Key, Partition, Progress, Value, time};
use crate::query::Query;
use crate::wire::{self, Unknown, pb};

/// Each aggregate's alias and value.
type Aggregates = Vec<(String, Value)>;

pub struct Client {
    pub(super) target: Target,
    pub(super) transport: Transport,
    read_time: ReadTime,
}

/// The time at which queries read.
#[derive(PartialEq)]
enum ReadTime {
    Latest,
    /// The next query reads the latest data, and those after it read at the same time.
    FromNextReply,
    Fixed {
        micros: i64,
        text: String,
    },
}

impl Client {
    /// Gets a token if one is needed, but sends nothing yet.
    pub fn new(target: &Target, progress: &Progress) -> Result<Self> {
        Ok(Self {
            transport: Transport::new(target, progress)?,
            target: target.clone(),
            read_time: ReadTime::Latest,
        })
    }

    pub fn is_emulator(&self) -> bool {
        !self.transport.endpoint.is_google()
    }

    /// Says what it reads, for example `project shop at datastore.googleapis.com`.
    pub fn describe(&self) -> String {
        let target = &self.target;
        let mut text = format!("project {}", target.project);
        for (what, id) in [("database", target.database_id()), ("namespace", &target.namespace)] {
            if !id.is_empty() {
                text += &format!(", {what} {id}");
            }
        }
        format!("{text} at {}", self.transport.endpoint.host())
    }

    /// The databases of a workspace whose home is the one that this reads.
    pub fn databases(&self) -> Databases {
        let home = Partition::new(&self.target.project, self.target.database_id(), "");
        Databases::at_home_in(home.database)
    }

    /// Has every later query read at the time of the next one, if the server tells that time.
    pub fn begin_snapshot(&mut self) {
        self.read_time = ReadTime::FromNextReply;
    }

    /// The time that all the queries since [`Self::begin_snapshot`] have read at.
    pub fn read_time(&self) -> Option<&str> {
        match &self.read_time {
            ReadTime::Fixed { text, .. } => Some(text),
            ReadTime::Latest | ReadTime::FromNextReply => None,
        }
    }

    /// Gives the entities that exist, in any order.
    pub fn look_up(&mut self, keys: &[Key]) -> Result<Vec<Entity>> {
        let mut request = pb::LookupRequest {
            database_id: self.target.database_id().to_owned(),
            ..Default::default()
        };
        for key in keys {
            let mut key = pb::Key::from(key.clone());
            key.partition_id = Some(self.partition_id());
            request.keys.push(key);
        }

        let mut found = Vec::new();
        while !request.keys.is_empty() {
            let reply: pb::LookupResponse = self.post("lookup", &request)?;
            for result in reply.found {
                found.push(self.entity_in(result)?);
            }
            // The server puts off the keys whose entities do not fit in one reply.
            if reply.deferred.len() >= request.keys.len() {
                return Err(RemoteError::reply("it defers every key"));
            }
            request.keys = reply.deferred;
        }
        Ok(found)
    }

    /// Runs an aggregation with Query Explain. The values come in the query's order.
    pub fn aggregate(&mut self, query: &Query) -> Result<(Aggregates, Option<Explain>)> {
        use pb::run_aggregation_query_request::Asked;

        // The reply is a map, so each aggregate is sent with the alias that Datastore would give it.
        let mut query = self.with_keys_placed(query);
        let aliases = query.aliases();
        for (aggregate, alias) in query.aggregates.iter_mut().zip(&aliases) {
            aggregate.alias = Some(alias.clone());
        }

        let plain = pb::RunAggregationQueryRequest {
            asked: Some(Asked::AggregationQuery((&query).into())),
            partition_id: Some(self.partition_id()),
            database_id: self.target.database_id().to_owned(),
            ..Default::default()
        };
        let full = pb::RunAggregationQueryRequest {
            read_options: self.read_options(),
            explain_options: Some(pb::ExplainOptions { analyze: true }),
            ..plain.clone()
        };
        let reply: pb::RunAggregationQueryResponse =
            self.post_with_fallback("runAggregationQuery", &full, &plain)?;

        let results = reply.batch.unwrap_or_default().aggregation_results;
        let mut values = results.into_iter().next().unwrap_or_default().aggregate_properties;
        let mut aggregates = Vec::new();
        for alias in aliases {
            let Some(Ok(field)) = values.remove(&alias).map(Field::try_from) else {
                return Err(RemoteError::reply(&format!("it has no value for {alias:?}")));
            };
            aggregates.push((alias, field.value));
        }
        Ok((aggregates, Explain::from_metrics(reply.explain_metrics)))
    }

    /// Asks for one batch of a query's results.
    pub(super) fn run_query(
        &mut self,
        query: &Query,
        explain_options: Option<pb::ExplainOptions>,
    ) -> Result<pb::RunQueryResponse> {
        use pb::run_query_request::Asked;

        let plain = pb::RunQueryRequest {
            asked: Some(Asked::Query((&self.with_keys_placed(query)).into())),
            partition_id: Some(self.partition_id()),
            database_id: self.target.database_id().to_owned(),
            ..Default::default()
        };
        let full = pb::RunQueryRequest {
            read_options: self.read_options(),
            explain_options,
            ..plain.clone()
        };
        let reply: pb::RunQueryResponse = self.post_with_fallback("runQuery", &full, &plain)?;

        if self.read_time == ReadTime::FromNextReply {
            let told = reply.batch.as_ref().and_then(|batch| batch.read_time);
            self.read_time = match told.map(wire::micros) {
                Some(Ok(micros)) => ReadTime::Fixed { micros, text: time::format(micros) },
                _ => ReadTime::Latest,
            };
        }
        Ok(reply)
    }

    /// Takes the entity out of a result. Its keys in the client's own database lose that database's
    /// name, as stored keys do, and keys in other databases keep theirs.
    pub(super) fn entity_in(&self, result: pb::EntityResult) -> Result<Entity> {
        let mut entity = Entity::try_from(result.entity.unwrap_or_default())?;
        self.databases().admit(&mut entity);
        Ok(entity)
    }

    /// Sends `full`. An emulator from before Query Explain or read times refuses those options, and
    /// is then sent `plain`, which lacks them.
    fn post_with_fallback<Request: Name + PartialEq, Reply: Name + Default>(
        &mut self,
        method: &str,
        full: &Request,
        plain: &Request,
    ) -> Result<Reply> {
        match self.post(method, full) {
            Err(error @ RemoteError::Refused { .. })
                if self.is_emulator() && error.is_rejection() && full != plain =>
            {
                self.read_time = ReadTime::Latest;
                self.post(method, plain)
            }
            reply => reply,
        }
    }

    fn post<Reply: Name + Default>(&mut self, method: &str, request: &impl Name) -> Result<Reply> {
        let path = format!("v1/projects/{}:{method}", self.target.project);
        let reply = self.transport.post(&path, &wire::to_json(request)?)?;
        // The fault may quote the reply, and the reply may quote the token.
        wire::from_json(&reply, Unknown::Ignore)
            .map_err(|fault| RemoteError::Reply(self.transport.fit_to_show(&fault.0)))
    }

    fn read_options(&self) -> Option<pb::ReadOptions> {
        let ReadTime::Fixed { micros, .. } = self.read_time else { return None };
        let moment = pb::read_options::Moment::ReadTime(wire::timestamp(micros));
        Some(pb::ReadOptions { moment: Some(moment) })
    }

    fn partition_id(&self) -> pb::PartitionId {
        pb::PartitionId {
            project_id: self.target.project.clone(),
            database_id: self.target.database_id().to_owned(),
            namespace_id: self.target.namespace.clone(),
        }
    }

    /// Names the request's database in each key of the filter that names no project.
    fn with_keys_placed(&self, query: &Query) -> Query {
        let database = Arc::new(Database {
            project: self.target.project.clone(),
            name: self.target.database_id().to_owned(),
        });
        let mut query = query.clone();
        for test in query.filter.tests_mut() {
            test.op.each_key_mut(&|key| {
                if key.partition.project().is_empty() {
                    key.partition.database = Some(database.clone());
                }
            });
        }
        query
    }
}
