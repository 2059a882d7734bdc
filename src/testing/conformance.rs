//! The recorded answers of Google's emulators, in `tests/conformance`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value as Json, json};

use super::assert_no_faults;
use super::fixture::{request, stored};
use crate::formats::index_file::IndexFile;
use crate::formats::rest::items;
use crate::model::Progress;
use crate::present::json;
use crate::rules::Profile;
use crate::serve::{Options, Server, Service};
use crate::store::Store;
use crate::wire::{self, pb};
use crate::workspace::Workspace;

fn recorded(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", "conformance", name].iter().collect()
}

fn load(source: &str) -> Workspace {
    let workspace = Workspace::over(Store::in_memory()).unwrap();
    let found = crate::formats::Found::at(&[recorded(source)]).unwrap();
    workspace.import(&found.into(), &Default::default(), &Progress::default()).unwrap();
    workspace
}

/// `check` is given each case with its GQL, and returns what it got and what was recorded.
fn replay(suite: &str, count: usize, check: impl Fn(&Json, &str) -> [Json; 2]) {
    let text = std::fs::read_to_string(recorded(&format!("{suite}.jsonl"))).unwrap();
    assert_eq!(text.lines().count(), count);
    let fault = |line: &str| {
        let case: Json = serde_json::from_str(line).unwrap();
        let gql = case["gql"].as_str().unwrap();
        let [got, wanted] = check(&case, gql);
        (got != wanted).then(|| format!("{gql}\ngot    {got}\nwanted {wanted}"))
    };
    assert_no_faults(text.lines().filter_map(fault).collect());
}

/// A REST value without its metadata.
fn scalar(value: &Json) -> Json {
    let (_, inner) =
        value.as_object().unwrap().iter().find(|(name, _)| name.ends_with("Value")).unwrap();
    if value.get("nullValue").is_some() { Json::Null } else { inner.clone() }
}

/// To nine significant digits, since the order of additions is open.
fn rounded(value: &Json) -> Json {
    let value = scalar(value);
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok());
    number.map(|number| format!("{number:.8e}")).into()
}

/// The key's last id or name, followed by the projected values if there are any.
fn row(entity: &Json, projected: &[Json]) -> Json {
    let last = items(&entity["key"]["path"]).last().unwrap();
    let id = || json!(last["id"].as_str().unwrap().parse::<i64>().unwrap());
    let label = last.get("name").cloned().unwrap_or_else(id);
    let values = projected.iter().map(|name| scalar(&entity["properties"][name.as_str().unwrap()]));
    if projected.is_empty() { label } else { [label].into_iter().chain(values).collect() }
}

fn replay_queries(source: &str, profile: &'static Profile, count: usize) {
    let workspace = load(source);
    replay_answers(profile, count, |gql| {
        let request = request(gql, profile).with(|it| (it.auto_index, it.rewrite) = (true, false));
        workspace.run(&request).unwrap().to_json()
    });
}

/// `answer` gives the verdict, the results and the aggregates, as a report's JSON has them.
fn replay_answers(profile: &Profile, count: usize, answer: impl Fn(&str) -> Json) {
    replay(profile.name, count, |case, gql| {
        let got = answer(gql);
        if got["verdict"] != case["verdict"] {
            return [got["verdict"].clone(), case["verdict"].clone()];
        }
        if let Some(wanted) = case.get("aggregate") {
            let values = got["aggregates"].as_object().unwrap().values();
            return [values.map(rounded).collect(), json!([rounded(wanted)])];
        }
        let rows = items(&got["results"]).iter().map(|it| row(it, items(&case["projected"])));
        [rows.collect(), items(&case["rows"]).to_vec()].map(|mut rows| {
            if case["ordered"] == false {
                rows.sort_by_cached_key(Json::to_string);
            }
            rows.into()
        })
    });
}

#[test]
fn legacy_agrees_with_the_datastore_emulator() {
    replay_queries("entities.jsonl", &Profile::LEGACY, 627);
}

#[test]
fn firestore_agrees_with_the_firestore_emulator() {
    replay_queries("entities.jsonl", &Profile::FIRESTORE, 639);
}

#[test]
fn the_managed_export_gives_the_same_answers() {
    assert_eq!(stored(&load("export").snapshot()).len(), 120);
    replay_queries("export", &Profile::LEGACY, 627);
    replay_queries("export", &Profile::FIRESTORE, 639);
}

#[test]
fn the_server_gives_the_same_answers() {
    for (profile, count) in [(&Profile::LEGACY, 627), (&Profile::FIRESTORE, 639)] {
        let workspace = std::sync::Arc::new(load("entities.jsonl"));
        let service = Service::new(workspace.clone(), Options::under(profile)).unwrap();
        let server =
            Server { service: service.into(), origins: Vec::new(), on_shutdown: Box::new(|| {}) };
        let listening = server.listen(([127, 0, 0, 1], 0).into()).unwrap();
        let agent: ureq::Agent =
            ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        replay_answers(profile, count, |gql| {
            // With no sort, a range comes in the direction of an index that an earlier case built.
            workspace.undeclare(&Default::default(), |indexes, _| indexes.clear()).unwrap();
            let parsed = request(gql, profile).written.query;
            let query = parsed.clone().unwrap_or_default();
            let (method, body) = if parsed.is_err() {
                ("runQuery", json!({"gqlQuery": {"queryString": gql, "allowLiterals": true}}))
            } else if query.aggregates.is_empty() {
                ("runQuery", json!({"query": wire::to_json(&pb::Query::from(&query)).unwrap()}))
            } else {
                (
                    "runAggregationQuery",
                    json!({"aggregationQuery": wire::to_json(&pb::AggregationQuery::from(&query)).unwrap()}),
                )
            };
            let reply = agent
                .post(format!("http://{}/v1/projects/p:{method}", listening.address))
                .send(body.to_string());
            let reply: Json =
                serde_json::from_reader(reply.unwrap().into_body().into_reader()).unwrap();
            json!({
                "verdict": if reply["error"]["status"] == "INVALID_ARGUMENT" { "rejected" } else { "ok" },
                "results": items(&reply["batch"]["entityResults"]).iter().map(|it| &it["entity"]).collect::<Vec<_>>(),
                "aggregates": reply["batch"]["aggregationResults"][0]["aggregateProperties"],
            })
        });
    }
}

/// Leading equality columns may come in any order and direction.
fn shape(index: &Json, gql: &str) -> Json {
    let name = |column: &Json| column["name"].as_str().unwrap().to_owned();
    let columns = items(&index["properties"]);
    let mut equal = BTreeSet::new();
    for leading in columns.iter().map(name) {
        if !gql.contains(&format!(" {leading} = ")) || !equal.insert(leading) {
            break;
        }
    }
    let rest: Vec<_> = columns.iter().filter(|column| !equal.contains(&name(column))).collect();
    json!([index["ancestor"], equal, rest])
}

#[test]
fn index_verdicts_agree_with_the_datastore_emulator() {
    replay("indexes", 490, |case, gql| {
        let file = IndexFile::parse(case["index_yaml"].as_str().unwrap()).unwrap();
        let judged = request(gql, &Profile::LEGACY)
            .with(|it| it.indexes = Some(file.indexes.into()))
            .judge(None);
        let got = json::before_running(&judged, None, &[]);
        match case.get("missing") {
            Some(wanted) if got["verdict"] == case["verdict"] => {
                let shapes = items(&got["missing_indexes"]).iter().map(|it| shape(it, gql));
                [shapes.collect(), json!([shape(wanted, gql)])]
            }
            _ => [got["verdict"].clone(), case["verdict"].clone()],
        }
    });
}
