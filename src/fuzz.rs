//! The parsers that are ours, each as a function of any bytes that must not panic. No part of the
//! API: `tests/fuzz/run` drives these by coverage, and a test gives them seeded mutations.

#![allow(clippy::unwrap_used)]

use std::sync::Arc;

use crate::engine::Settings;
use crate::formats::index_file::{IndexFile, IndexFormat};
use crate::formats::{managed, rest, workload};
use crate::model::encoding::{self, Decoder};
use crate::model::{Direction, FullKey, Partition};
use crate::query::{Defaults, Dialect, Written, expectations, parse_full_key};
use crate::rules::Profile;
use crate::serve::{Options, Service};
use crate::store::Store;
use crate::wire::{self, Unknown};
use crate::workspace::Workspace;

pub struct Target {
    pub name: &'static str,
    pub read: fn(&[u8]),
    /// Good inputs, and then those that once broke it.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub static TARGETS: [Target; 5] = [
    Target { name: "gql", read: gql, seeds: gql_seeds },
    Target { name: "export", read: export, seeds: export_seeds },
    Target { name: "keys", read: keys, seeds: key_seeds },
    Target { name: "indexes", read: indexes, seeds: index_seeds },
    Target { name: "wire", read: requests, seeds: request_seeds },
];

fn texts<'a>(all: impl IntoIterator<Item = &'a str>) -> Vec<Vec<u8>> {
    all.into_iter().map(|text| text.as_bytes().to_vec()).collect()
}

/// What is read is judged, and reads the same once printed.
fn gql(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    expectations(&text, &Defaults::default());
    for dialect in [Dialect::Mixed, Dialect::AppEngine] {
        let defaults = Defaults { kind: Some("K".to_owned()), dialect, ..Defaults::default() };
        let Ok(file) = workload::parse("", &text, &defaults) else { continue };
        for shape in file.statements.iter().flat_map(|it| it.template.shapes.iter().take(4)) {
            Settings::under(&Profile::FIRESTORE)
                .request(shape.written.clone())
                .judge(None)
                .verdicts();
            let Ok(printed) = shape.written.query.as_ref().map(ToString::to_string) else {
                continue;
            };
            let again = Written::parse(&printed, &Defaults::default()).query;
            assert_eq!(again.map(|query| query.to_string()).as_ref(), Ok(&printed));
        }
    }
}

fn gql_seeds() -> Vec<Vec<u8>> {
    let examples = include_str!("../sample-data/examples.gql").split_inclusive(';');
    texts(examples.chain([
        include_str!("../sample-data/shop.gql"),
        "WHERE ANCESTOR IS KEY('K', :1) AND \"a\" IN (1, DATE(2018, 2, 1)) LIMIT 1, 2 HINT ORDER_FIRST",
        "AGGREGATE COUNT_UP_TO(3) AS n, AVG(K.a) OVER (SELECT * FROM K WHERE t IN MONTH(NOW(), 'Asia/Tokyo'))",
        "SELECT DISTINCT ON (a) a, `b c` FROM K WHERE NOT a BETWEEN 1e3 AND BLOB('AA') OR t > NOW() - 2 WEEKS",
    ]))
}

fn export(bytes: &[u8]) {
    let _ = managed::read_shard(bytes, &mut |_, _| Ok(()));
    // A fuzzer cannot make a checksum hold, so the bytes are also taken for one record.
    if let Ok(entity) = managed::decode_entity(bytes) {
        let _ = rest::entity_to_json(&entity);
        let _ =
            Store::in_memory()
                .write(Profile::FIRESTORE.write_limits, &Default::default(), |it| it.put(&entity));
    }
}

fn export_seeds() -> Vec<Vec<u8>> {
    let mut shard =
        &include_bytes!("../tests/conformance/export/all_namespaces/all_kinds/output-0")[..];
    let mut seeds = vec![shard[..2000].to_vec()];
    while let [_, _, _, _, low, high, _, rest @ ..] = shard {
        let (record, after) = rest.split_at(u16::from_le_bytes([*low, *high]).into());
        seeds.push(record.to_vec());
        shard = after;
    }
    seeds
}

/// As people spell them, and as an index row or a cursor holds them.
fn keys(bytes: &[u8]) {
    if let Ok(full) = parse_full_key(&String::from_utf8_lossy(bytes), &Defaults::default()) {
        assert_eq!(
            FullKey::decode(&full.for_app_engine()).map(|it| it.key.path),
            Some(full.key.path.clone())
        );
        let _ = (full.for_go(), full.for_java(), full.key.label());
    }
    if let Some(key) = Decoder::new(bytes).key(&Partition::default()) {
        assert_eq!(
            Decoder::new(&encoding::encode_path(&key)).key(&Partition::default()),
            Some(key)
        );
    }
    for direction in [Direction::Asc, Direction::Desc] {
        let _ = (Decoder::new(bytes).column(direction), Decoder::new(bytes).raw_column(direction));
    }
}

fn key_seeds() -> Vec<Vec<u8>> {
    let gql = "KEY(PROJECT('p'), NAMESPACE('n'), Shop, 'north', Item, 12)";
    let full = parse_full_key(gql, &Defaults::default()).unwrap();
    let json = r#"{"partitionId": {"projectId": "p"}, "path": [{"kind": "K", "id": "1"}]}"#;
    let spelt = [full.for_app_engine(), full.for_go(), full.for_java()];
    let mut seeds = texts(
        [
            gql,
            json,
            "Key('K', 1, namespace='n')",
            "Shop/north/Item/12",
            "Shop/north//2",
            "Item/0",
            ") KEY(",
            "   Key()",
            "K\0*\0\0",
        ]
        .into_iter()
        .chain(spelt.iter().map(String::as_str)),
    );
    seeds.push(encoding::encode_path(&full.key));
    seeds.push(encoding::encode(&crate::model::Value::Key(full.key), Direction::Desc));
    seeds
}

/// Pasted errors and index files. What is read can be written, and read again.
fn indexes(bytes: &[u8]) {
    let Ok(file) = IndexFile::parse(&String::from_utf8_lossy(bytes)) else { return };
    let again = IndexFile::parse(&IndexFormat::Yaml.write_with(&file.indexes, &file.special));
    assert_eq!(again.unwrap().indexes, file.indexes);
}

fn index_seeds() -> Vec<Vec<u8>> {
    let yaml = "- kind: Task\n  ancestor: yes\n  properties:\n  - name: done\n  - name: due\n    direction: desc\n";
    let indexes = IndexFile::parse(yaml).unwrap().indexes;
    let mut seeds =
        [IndexFormat::Yaml, IndexFormat::Xml, IndexFormat::Terraform, IndexFormat::Json]
            .map(|it| it.write(&indexes))
            .to_vec();
    seeds.push(format!("no matching index found. recommended index is:\n{yaml}"));
    seeds.push(format!(
        "{{\"message\": \"NEED_INDEX recommended index is:\\n{}\"}}",
        yaml.replace('\n', "\\n")
    ));
    seeds.push(format!(
        "The suggested index for this query is:<br>{}",
        seeds[1].lines().skip(2).collect::<String>()
    ));
    texts(seeds.iter().map(String::as_str))
}

const METHODS: [&str; 8] = [
    "Commit",
    "RunQuery",
    "RunAggregationQuery",
    "Lookup",
    "BeginTransaction",
    "Rollback",
    "AllocateIds",
    "ReserveIds",
];
const BETWEEN_REQUESTS: u8 = 0xfe;

/// Each request is a byte for the method and the profile, and then its JSON or its protobuf.
fn requests(bytes: &[u8]) {
    let profile = Profile::ALL[usize::from(bytes.first().unwrap_or(&0) / 8) % Profile::ALL.len()];
    let workspace = Arc::new(Workspace::over(Store::in_memory()).unwrap());
    let service = Service::new(workspace, Options::under(profile)).unwrap();
    for (method, body) in
        bytes.split(|byte| *byte == BETWEEN_REQUESTS).filter_map(<[u8]>::split_first).take(4)
    {
        let method = METHODS[usize::from(method % 8)];
        let body = serde_json::from_slice(body)
            .ok()
            .and_then(|json| encoded(method, &json))
            .unwrap_or(body.to_vec());
        if let Ok(reply) = service.call(method, &body) {
            let _ = wire::bytes_to_json(&format!("{method}Response"), &reply);
        }
    }
}

fn encoded(method: &str, json: &serde_json::Value) -> Option<Vec<u8>> {
    let _ = wire::from_request(json, &Defaults::default());
    wire::json_to_bytes(&format!("{method}Request"), json, Unknown::Refuse).ok()
}

fn request_seeds() -> Vec<Vec<u8>> {
    use serde_json::json;
    let key = json!({"path": [{"kind": "K", "id": "1"}]});
    let list = json!({"arrayValue": {"values": [{"integerValue": "1"}, {"stringValue": "x"}]}});
    let properties = json!({"a": list, "k": {"keyValue": key}, "t": {"timestampValue": "2020-01-01T00:00:00Z"},
        "e": {"entityValue": {"properties": {"n": {"doubleValue": 1.5}}}}});
    let upsert = json!({"upsert": {"key": key, "properties": properties}});
    let transform = json!({"update": {"key": key}, "propertyMask": {"paths": ["e.n"]}, "baseVersion": "1",
        "propertyTransforms": [{"property": "e.n", "increment": {"integerValue": "2"}}]});
    let filter = json!({"propertyFilter": {"property": {"name": "a"}, "op": "IN", "value": list}});
    let query = json!({"kind": [{"name": "K"}], "filter": {"compositeFilter": {"op": "OR", "filters": [filter, filter]}},
        "order": [{"property": {"name": "t"}, "direction": 2}], "projection": [{"property": {"name": "t"}}], "limit": 1, "startCursor": "AA"});
    let gql = json!({"queryString": "SELECT * FROM K WHERE a > @1 LIMIT 1", "allowLiterals": true, "positionalBindings": [{"value": {"integerValue": "0"}}]});
    let sum = json!({"nestedQuery": {"kind": [{"name": "K"}]}, "aggregations": [{"sum": {"property": {"name": "a"}}}]});
    let framed = |method: u8, mut json: serde_json::Value, as_json: bool| {
        json["projectId"] = "p".into();
        let body = if as_json {
            json.to_string().into_bytes()
        } else {
            encoded(METHODS[usize::from(method)], &json).unwrap()
        };
        [vec![16 + method], body, vec![BETWEEN_REQUESTS]].concat()
    };
    let commit = |mutation| json!({"mode": "NON_TRANSACTIONAL", "mutations": [mutation]});
    let later = [
        (0, commit(&transform)),
        (1, json!({"query": query, "explainOptions": {"analyze": true}})),
        (1, json!({"gqlQuery": gql})),
        (2, json!({"aggregationQuery": sum})),
        (3, json!({"keys": [key], "readOptions": {"newTransaction": {}}})),
        (6, json!({"keys": [{"path": [{"kind": "K"}]}]})),
    ];
    let after_a_commit = |(method, json): &(u8, serde_json::Value)| {
        [false, true].map(|as_json| {
            [framed(0, commit(&upsert), false), framed(*method, json.clone(), as_json)].concat()
        })
    };
    later.iter().flat_map(after_a_commit).collect()
}

#[test]
fn no_parser_panics_on_its_seeds_or_on_mutations_of_them() {
    let mut rng = fastrand::Rng::with_seed(1);
    for target in &TARGETS {
        let seeds = (target.seeds)();
        seeds.iter().for_each(|seed| (target.read)(seed));
        for _ in 0..300 {
            let [mut input, other] = [(); 2].map(|()| rng.choice(&seeds).unwrap().clone());
            let (at, from) = (rng.usize(..input.len()), rng.usize(..other.len()));
            input.splice(
                at..(at + rng.usize(..4)).min(input.len()),
                other[from..].iter().copied().take(rng.usize(..8)),
            );
            (target.read)(&input);
        }
    }
}
