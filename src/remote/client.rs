//! The calls: queries, aggregations, kinds and composite indexes.

use serde_json::{Value as Json, json};

use super::target::Endpoint;
use super::transport::Transport;
use super::{Allowance, Explain, Pages, RemoteError, Result, Target};
use crate::formats::index_file;
use crate::formats::rest::items;
use crate::model::{
    Databases, Entity, Field, Id, Index, IndexStats, Key, Partition, Progress, Value, time,
};
use crate::query::{Query, Select};
use crate::wire::{self, Unknown, pb};

/// Of kinds, and of statistics.
const MAX_LISTED: u64 = 10_000;

/// By alias.
type Aggregates = Vec<(String, Value)>;

pub struct Client {
    target: Target,
    transport: Transport,
    moment: Moment,
}

/// When queries read.
#[derive(PartialEq)]
enum Moment {
    Now,
    OfNextReply,
    At(String),
}

impl Client {
    /// Gets a token if one is needed, but sends nothing yet.
    pub fn new(target: &Target, progress: &Progress) -> Result<Self> {
        Ok(Self {
            transport: Transport::new(target, progress)?,
            target: target.clone(),
            moment: Moment::Now,
        })
    }

    pub fn is_emulator(&self) -> bool {
        self.transport.endpoint != Endpoint::Google
    }

    /// For example `project shop at datastore.googleapis.com`.
    pub fn describe(&self) -> String {
        let Target { project, namespace, .. } = &self.target;
        let part =
            |what, id: &str| if id.is_empty() { String::new() } else { format!(", {what} {id}") };
        let (database, namespace) =
            (part("database", self.target.database_id()), part("namespace", namespace));
        format!("project {project}{database}{namespace} at {}", self.transport.endpoint.host())
    }

    /// With the database that it reads as the home.
    pub fn databases(&self) -> Databases {
        Databases::at_home_in(
            Partition::new(&self.target.project, self.target.database_id(), "").database,
        )
    }

    /// Only keys in other databases name theirs.
    pub(super) fn entity(&self, json: &Json) -> Result<Entity> {
        let mut entity = Entity::try_from(wire::from_json::<pb::Entity>(json, Unknown::Ignore)?)?;
        self.databases().admit(&mut entity);
        Ok(entity)
    }

    /// The entities that exist, in any order.
    pub fn look_up(&mut self, keys: &[Key]) -> Result<Vec<Entity>> {
        let wanted = keys.iter().map(|key| wire::to_json(&pb::Key::from(key.clone())));
        let mut wanted = wanted.collect::<Result<Vec<_>, _>>()?;
        wanted
            .iter_mut()
            .for_each(|key| key["partitionId"] = self.partition(&self.target.namespace));
        let mut found = Vec::new();
        while !wanted.is_empty() {
            let reply = self.post("lookup", json!({"keys": wanted}))?;
            for result in items(&reply["found"]) {
                found.push(self.entity(&result["entity"])?);
            }
            // The server puts off what does not fit in one reply.
            let deferred = items(&reply["deferred"]);
            if deferred.len() >= wanted.len() {
                return Err(RemoteError::Reply("it defers every key".to_owned()));
            }
            wanted = deferred.to_vec();
        }
        Ok(found)
    }

    /// Runs an aggregation with Query Explain. The values come in the query's order.
    pub fn aggregate(&mut self, query: &Query) -> Result<(Aggregates, Option<Explain>)> {
        // The reply is a map, so each aggregate is sent with the alias that Datastore would give it.
        let mut query = query.clone();
        let aliases = query.aliases();
        query
            .aggregates
            .iter_mut()
            .zip(&aliases)
            .for_each(|(it, alias)| it.alias = Some(alias.clone()));
        let body = json!({"aggregationQuery": wire::to_json(&pb::AggregationQuery::from(&query))?});
        let reply = self.run("runAggregationQuery", body, true)?;
        let found = &reply["batch"]["aggregationResults"][0]["aggregateProperties"];
        let value =
            |alias: String| match wire::from_json::<pb::Value>(&found[&alias], Unknown::Ignore)
                .and_then(Field::try_from)
            {
                Ok(field) => Ok((alias, field.value)),
                Err(_) => Err(RemoteError::Reply(format!("it has no value for {alias:?}"))),
            };
        Ok((aliases.into_iter().map(value).collect::<Result<_>>()?, Explain::in_reply(&reply)))
    }

    /// The namespace's kinds, without Datastore's own statistics.
    pub fn kinds(&mut self) -> Result<Vec<String>> {
        let query = Query { select: Select::Keys, ..Query::of_kind("__kind__") };
        let name = |mut entity: Entity| match entity.key.path.pop()?.id {
            Id::Name(name) if !(name.starts_with("__") && name.ends_with("__")) => Some(name),
            _ => None,
        };
        Ok(self.all(&query)?.into_iter().filter_map(name).collect())
    }

    /// The composite indexes that are ready to serve, by id. `None` if an emulator lists none.
    pub fn indexes(&mut self) -> Result<Option<Vec<(String, Index)>>> {
        // Datastore's own path has no place for a database.
        let url = match (&self.target.project, self.target.database_id()) {
            (project, "") => self.transport.endpoint.url(&format!("v1/projects/{project}/indexes")),
            (project, database) => self.transport.endpoint.firestore_url(&format!(
                "v1/projects/{project}/databases/{database}/collectionGroups/-/indexes"
            )),
        };
        let (mut indexes, mut tokens) = (Vec::new(), Vec::<String>::new());
        loop {
            let page = tokens.last().map(|token| ("pageToken", token.as_str()));
            let reply = match self.transport.get(&url, page.as_slice()) {
                Err(RemoteError::Refused { .. } | RemoteError::Reply(_))
                    if self.is_emulator() && tokens.is_empty() =>
                {
                    return Ok(None);
                }
                reply => reply?,
            };
            indexes.extend(index_file::ready_with_ids(&reply));
            match reply["nextPageToken"].as_str().filter(|token| !token.is_empty()) {
                None => return Ok(Some(indexes)),
                Some(token) if tokens.iter().any(|earlier| earlier == token) => {
                    return Err(RemoteError::Reply("the list of indexes repeats".to_owned()));
                }
                Some(token) => tokens.push(token.to_owned()),
            }
        }
    }

    /// The newest statistics of each of these that has any. They are in the default namespace.
    pub fn index_stats(&mut self, indexes: &[(String, Index)]) -> Result<Vec<IndexStats>> {
        let namespace = std::mem::take(&mut self.target.namespace);
        let entities = self.all(&Query::of_kind("__Stat_Kind_CompositeIndex__"));
        self.target.namespace = namespace;
        let mut all: Vec<_> = entities?.iter().filter_map(|it| stats_in(it, indexes)).collect();
        all.sort_by(|a, b| (&a.index, b.measured).cmp(&(&b.index, a.measured)));
        all.dedup_by(|later, first| later.index == first.index);
        Ok(all)
    }

    fn all(&mut self, query: &Query) -> Result<Vec<Entity>> {
        let allowance = Allowance { most: MAX_LISTED, page: MAX_LISTED, explain: false };
        let (mut pages, mut entities) = (Pages::new(query, allowance), Vec::new());
        while let Some(batch) = pages.next_batch(self)? {
            entities.extend(batch);
        }
        Ok(entities)
    }

    /// Has every later query read at the time of the next one, if the server tells that time.
    pub fn begin_snapshot(&mut self) {
        self.moment = Moment::OfNextReply;
    }

    /// The time that all the queries since then have read at.
    pub fn read_time(&self) -> Option<&str> {
        if let Moment::At(time) = &self.moment { Some(time) } else { None }
    }

    pub(super) fn run(&mut self, method: &str, mut body: Json, explain: bool) -> Result<Json> {
        self.place_keys(&mut body);
        body["partitionId"] = self.partition(&self.target.namespace);
        let extra = match self.read_time() {
            Some(time) => Some(("readOptions", json!({"readTime": time}))),
            None => explain.then(|| ("explainOptions", json!({"analyze": true}))),
        };
        if let Some((field, value)) = extra {
            let mut fuller = body.clone();
            fuller[field] = value;
            match self.post(method, fuller) {
                // An emulator from before Query Explain, or read times, refuses the field.
                Err(error @ RemoteError::Refused { .. })
                    if self.is_emulator() && error.is_rejection() =>
                {
                    self.moment = Moment::Now
                }
                reply => return reply,
            }
        }
        let reply = self.post(method, body)?;
        if self.moment == Moment::OfNextReply {
            let time = reply["batch"]["readTime"].as_str().and_then(time::parse);
            self.moment = time.map_or(Moment::Now, |micros| Moment::At(time::format(micros)));
        }
        Ok(reply)
    }

    fn post(&mut self, method: &str, mut body: Json) -> Result<Json> {
        if !self.target.database_id().is_empty() {
            body["databaseId"] = self.target.database_id().into();
        }
        self.transport.post(&format!("v1/projects/{}:{method}", self.target.project), &body)
    }

    fn partition(&self, namespace: &str) -> Json {
        let ids = [
            ("projectId", self.target.project.as_str()),
            ("databaseId", self.target.database_id()),
            ("namespaceId", namespace),
        ];
        ids.into_iter().filter(|(_, id)| !id.is_empty()).collect()
    }

    /// A key in a filter that names no database is in the request's.
    fn place_keys(&self, json: &mut Json) {
        if let Some(key) = json
            .get_mut("keyValue")
            .filter(|key| key.is_object() && key["partitionId"]["projectId"].is_null())
        {
            let namespace = key["partitionId"]["namespaceId"].as_str().unwrap_or_default();
            key["partitionId"] = self.partition(namespace);
        }
        match json {
            Json::Array(items) => items.iter_mut().for_each(|it| self.place_keys(it)),
            Json::Object(fields) => fields.values_mut().for_each(|it| self.place_keys(it)),
            _ => {}
        }
    }
}

fn stats_in(entity: &Entity, indexes: &[(String, Index)]) -> Option<IndexStats> {
    let value = |name: &str| entity.properties.get(name).map(|field| &field.value);
    let count = |name| if let Value::Int(n) = value(name)? { u64::try_from(*n).ok() } else { None };
    let time =
        |name| if let Value::Timestamp(micros) = value(name)? { Some(*micros) } else { None };
    let id = value("alphanumeric_id")?.as_text()?;
    Some(IndexStats {
        index: indexes.iter().find(|(own, _)| own == id)?.1.clone(),
        entries: count("count")?,
        bytes: count("bytes")?,
        measured: time("timestamp")?,
        tracked_since: time("stat_tracked_since_time"),
        last_used: time("last_known_usage_timestamp"),
    })
}
