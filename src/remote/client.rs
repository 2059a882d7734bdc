//! The calls: queries, aggregations, kinds and composite indexes.

use serde_json::{Value as Json, json};

use super::target::Endpoint;
use super::transport::Transport;
use super::{Allowance, Explain, Pages, RemoteError, Result, Target};
use crate::formats::rest::items;
use crate::model::{
    Column, Databases, Direction, Entity, Field, Id, Index, Key, Partition, Progress, Value,
};
use crate::query::{Query, Select};
use crate::wire::{self, Unknown, pb};

const MAX_KINDS: u64 = 10_000;

/// By alias.
type Aggregates = Vec<(String, Value)>;

pub struct Client {
    target: Target,
    transport: Transport,
}

impl Client {
    /// Gets a token if one is needed, but sends nothing yet.
    pub fn new(target: &Target, progress: &Progress) -> Result<Self> {
        Ok(Self { transport: Transport::new(target, progress)?, target: target.clone() })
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
        let unnamed = query.aggregates.iter_mut().filter(|it| it.alias.is_none());
        unnamed.zip(1..).for_each(|(it, n)| it.alias = Some(format!("property_{n}")));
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
        let aliases = query.aggregates.into_iter().filter_map(|it| it.alias);
        Ok((aliases.map(value).collect::<Result<_>>()?, Explain::in_reply(&reply)))
    }

    /// The namespace's kinds, without Datastore's own statistics.
    pub fn kinds(&mut self) -> Result<Vec<String>> {
        let query = Query { select: Select::Keys, ..Query::of_kind("__kind__") };
        let mut pages =
            Pages::new(&query, Allowance { most: MAX_KINDS, page: MAX_KINDS, explain: false });
        let mut kinds = Vec::new();
        while let Some(batch) = pages.next_batch(self)? {
            kinds.extend(batch.into_iter().filter_map(|mut it| match it.key.path.pop()?.id {
                Id::Name(name) if !(name.starts_with("__") && name.ends_with("__")) => Some(name),
                _ => None,
            }));
        }
        Ok(kinds)
    }

    /// The composite indexes that are ready to serve. `None` where the API does not list them: its
    /// path has no place for a database id, and the emulators lack it.
    pub fn indexes(&mut self) -> Result<Option<Vec<Index>>> {
        if !self.target.database_id().is_empty() {
            return Ok(None);
        }
        let path = format!("v1/projects/{}/indexes", self.target.project);
        let (mut indexes, mut tokens) = (Vec::new(), Vec::<String>::new());
        loop {
            let page = tokens.last().map(|token| ("pageToken", token.as_str()));
            let reply = match self.transport.get(&path, page.as_slice()) {
                Err(RemoteError::Refused { .. } | RemoteError::Reply(_))
                    if self.is_emulator() && tokens.is_empty() =>
                {
                    return Ok(None);
                }
                reply => reply?,
            };
            let ready = items(&reply["indexes"]).iter().filter(|it| it["state"] == "READY");
            indexes.extend(ready.filter_map(index_from_json));
            match reply["nextPageToken"].as_str().filter(|token| !token.is_empty()) {
                None => return Ok(Some(indexes)),
                Some(token) if tokens.iter().any(|earlier| earlier == token) => {
                    return Err(RemoteError::Reply("the list of indexes repeats".to_owned()));
                }
                Some(token) => tokens.push(token.to_owned()),
            }
        }
    }

    pub(super) fn run(&mut self, method: &str, mut body: Json, explain: bool) -> Result<Json> {
        self.place_keys(&mut body);
        body["partitionId"] = self.partition(&self.target.namespace);
        if explain {
            let mut explained = body.clone();
            explained["explainOptions"] = json!({"analyze": true});
            match self.post(method, explained) {
                // An emulator from before Query Explain refuses the field.
                Err(error @ RemoteError::Refused { .. })
                    if self.is_emulator() && error.is_rejection() => {}
                reply => return reply,
            }
        }
        self.post(method, body)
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

fn index_from_json(json: &Json) -> Option<Index> {
    let column = |json: &Json| {
        let direction =
            if json["direction"] == "DESCENDING" { Direction::Desc } else { Direction::Asc };
        Some(Column::new(json["name"].as_str()?, direction))
    };
    Some(Index {
        kind: json["kind"].as_str()?.to_owned(),
        ancestor: json["ancestor"] == "ALL_ANCESTORS",
        columns: items(&json["properties"]).iter().map(column).collect::<Option<_>>()?,
    })
}
