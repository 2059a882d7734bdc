//! The parsers that are ours, each as a function of any bytes that must not panic. No part of the
//! API: `tests/fuzz/run` drives these by coverage, and a test gives them seeded mutations.

#![allow(clippy::unwrap_used)]

use std::sync::Arc;

use serde_json::{Value as Json, json};

use crate::engine::Settings;
use crate::formats::config::Config;
use crate::formats::config_edit::{KindSetting, with_setting};
use crate::formats::index_file::{IndexFile, IndexFormat};
use crate::formats::{accepted, managed, rest, workload};
use crate::model::encoding::{self, Decoder};
use crate::model::{Direction, FullKey, Partition};
use crate::query::{Defaults, Dialect, Written, expectations, parse_full_key};
use crate::rules::Profile;
use crate::serve::{Options, Service};
use crate::store::Store;
use crate::wire::{self, Unknown};
use crate::workspace::Workspace;

pub struct FuzzTarget {
    pub name: &'static str,
    pub read: fn(&[u8]),
    /// Good inputs, and then those that once broke it.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub static TARGETS: [FuzzTarget; 7] = [
    FuzzTarget { name: "gql", read: gql, seeds: gql_seeds },
    FuzzTarget { name: "export", read: export, seeds: export_seeds },
    FuzzTarget { name: "keys", read: keys, seeds: key_seeds },
    FuzzTarget { name: "indexes", read: indexes, seeds: index_seeds },
    FuzzTarget { name: "wire", read: requests, seeds: request_seeds },
    FuzzTarget { name: "accepted", read: accepted_file, seeds: accepted_seeds },
    FuzzTarget { name: "settings", read: settings, seeds: settings_seeds },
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
        for statement in &file.statements {
            for shape in statement.template.shapes.iter().take(4) {
                judge_and_reprint(&shape.written);
            }
        }
    }
}

fn judge_and_reprint(written: &Written) {
    let request = Settings::under(&Profile::FIRESTORE).request(written.clone());
    request.judge(None).verdicts();

    let Ok(query) = &written.query else { return };
    let printed = query.to_string();
    let read_again = Written::parse(&printed, &Defaults::default()).query;
    assert_eq!(read_again.map(|query| query.to_string()), Ok(printed));
}

fn gql_seeds() -> Vec<Vec<u8>> {
    let examples = include_str!("../sample-data/examples.gql").split_inclusive(';');
    texts(examples.chain([
        include_str!("../sample-data/shop.gql"),
        "WHERE ANCESTOR IS KEY('K', :1) AND \"a\" IN (1, DATE(2018, 2, 1)) LIMIT 1, 2 HINT ORDER_FIRST",
        "AGGREGATE COUNT_UP_TO(3) AS n, AVG(K.a) OVER (SELECT * FROM K WHERE t IN MONTH(NOW(), 'Asia/Tokyo'))",
        "-- rising: K t\nSELECT * FROM K WHERE at WITHIN 5000 OF GEOPT(35.6, 139.7) [[OR at WITHIN BOX(@sw, GEOPT(1, -179))]]",
        "SELECT DISTINCT ON (a) a, `b c` FROM K WHERE NOT a BETWEEN 1e3 AND BLOB('AA') OR t > NOW() - 2 WEEKS",
    ]))
}

/// A file that is read can be written again, and then holds the same entries.
fn accepted_file(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let Ok(counts) = accepted::parse(&text) else { return };
    let Ok(written) = accepted::rewritten(&text, &counts) else { return };
    assert_eq!(accepted::parse(&written).unwrap(), counts);
}

fn accepted_seeds() -> Vec<Vec<u8>> {
    texts([
        "# Ours.\nversion = 1\n\n[files.\"a/b.py\".missing-index] # Old.\n\"SELECT * FROM K\" = 2 # Why.\n# End.",
        "version = 1\r\nfiles = { a = { unresolved = { 'q(\"x\")' = 1 } } }\r\nfiles2 = 1",
        "files.'.'.unread-library.JDO = 1\nversion = 1 # Last.",
    ])
}

/// Settings that are read can be edited, and are still read afterwards.
fn settings(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    if Config::parse(&text).is_err() {
        return;
    }
    let edits = [
        KindSetting::Entities(Some(7)),
        KindSetting::Deployed("grams".to_owned()),
        KindSetting::Share("a = 1".to_owned(), Some(0.5)),
    ];
    for edit in edits {
        if let Ok(edited) = with_setting(&text, "K", &edit) {
            assert!(Config::parse(&edited).unwrap().kinds.contains_key("K"));
        }
    }
}

fn settings_seeds() -> Vec<Vec<u8>> {
    texts([
        include_str!("../sample-data/helpdesk/dslens.toml"),
        "profile = 'legacy'\r\nexclude = ['./old', '*.gen.py']\r\nprices = { tier = 'us-central1', read = 0.03 }",
        "kinds.K = { entities = 5, deployed = ['x'], shares = { 'a = 1' = 0.1 } } # Last.",
        "[kinds.K.shares]\n\"a > 2\"\u{a0}= 0.5\n[kinds.L]\nignore = “true”",
    ])
}

fn export(bytes: &[u8]) {
    let _ = managed::read_shard(bytes, &mut |_, _| Ok(()));
    // A fuzzer cannot make a checksum hold, so the bytes are also taken for one record.
    if let Ok(entity) = managed::decode_entity(bytes) {
        let _ = rest::entity_to_json(&entity);
        let limits = Profile::FIRESTORE.write_limits;
        let _ = Store::in_memory().write(limits, &Default::default(), |writer| writer.put(&entity));
    }
}

fn export_seeds() -> Vec<Vec<u8>> {
    let mut shard =
        &include_bytes!("../tests/conformance/export/all_namespaces/all_kinds/output-0")[..];
    let mut seeds = vec![shard[..2000].to_vec()];
    // A record's header is a checksum of four bytes, a length of two and a type of one.
    while let [_, _, _, _, low, high, _, rest @ ..] = shard {
        let (record, after) = rest.split_at(u16::from_le_bytes([*low, *high]).into());
        seeds.push(record.to_vec());
        shard = after;
    }
    seeds
}

/// Reads keys as people spell them, and as an index row or a cursor holds them.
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
            .map(|format| format.write_with(&indexes, &[]))
            .to_vec();
    seeds.push(r#"[{"indexId": "x", "kind": "K", "state": "READY", "ancestor": "NONE", "properties": [{"name": "a"}, {"name": "b", "direction": "DESCENDING"}]}]"#.to_owned());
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
    // The low three bits of a request's first byte choose its method. The other bits of the very
    // first byte choose the profile.
    let first_byte = usize::from(*bytes.first().unwrap_or(&0));
    let profile = Profile::ALL[first_byte / METHODS.len() % Profile::ALL.len()];
    let workspace = Arc::new(Workspace::over(Store::in_memory()).unwrap());
    let service = Service::new(workspace, Options::under(profile)).unwrap();

    let requests = bytes.split(|byte| *byte == BETWEEN_REQUESTS);
    for (selector, body) in requests.filter_map(<[u8]>::split_first).take(4) {
        let method = METHODS[usize::from(*selector) % METHODS.len()];
        let from_json = serde_json::from_slice(body).ok().and_then(|json| encoded(method, &json));
        if let Ok(reply) = service.call(method, from_json.as_deref().unwrap_or(body)) {
            let _ = wire::bytes_to_json(&format!("{method}Response"), &reply);
        }
    }
}

fn encoded(method: &str, json: &Json) -> Option<Vec<u8>> {
    let _ = wire::from_request(json, &Defaults::default());
    wire::json_to_bytes(&format!("{method}Request"), json, Unknown::Refuse).ok()
}

#[derive(Clone, Copy)]
enum BodyFormat {
    Protobuf,
    Json,
}

/// A request as [`requests`] reads it, under today's profile.
fn framed(method: &str, mut request: Json, format: BodyFormat) -> Vec<u8> {
    request["projectId"] = "p".into();
    let method_bits = METHODS.iter().position(|name| *name == method).unwrap();
    let profile_bits = (Profile::ALL.len() - 1) * METHODS.len();

    let mut bytes = vec![(profile_bits + method_bits) as u8];
    bytes.extend(match format {
        BodyFormat::Protobuf => encoded(method, &request).unwrap(),
        BodyFormat::Json => request.to_string().into_bytes(),
    });
    bytes.push(BETWEEN_REQUESTS);
    bytes
}

fn commit(mutation: Json) -> Json {
    json!({"mode": "NON_TRANSACTIONAL", "mutations": [mutation]})
}

/// Each seed saves one entity, and then makes one other request.
fn request_seeds() -> Vec<Vec<u8>> {
    let key = json!({"path": [{"kind": "K", "id": "1"}]});
    let list = json!({"arrayValue": {"values": [{"integerValue": "1"}, {"stringValue": "x"}]}});
    let properties = json!({
        "a": list,
        "k": {"keyValue": key},
        "t": {"timestampValue": "2020-01-01T00:00:00Z"},
        "e": {"entityValue": {"properties": {"n": {"doubleValue": 1.5}}}},
    });
    let save = commit(json!({"upsert": {"key": key, "properties": properties}}));

    let transform = json!({
        "update": {"key": key},
        "propertyMask": {"paths": ["e.n"]},
        "baseVersion": "1",
        "propertyTransforms": [{"property": "e.n", "increment": {"integerValue": "2"}}],
    });
    let filter = json!({"propertyFilter": {"property": {"name": "a"}, "op": "IN", "value": list}});
    let query = json!({
        "kind": [{"name": "K"}],
        "filter": {"compositeFilter": {"op": "OR", "filters": [filter, filter]}},
        "order": [{"property": {"name": "t"}, "direction": 2}],
        "projection": [{"property": {"name": "t"}}],
        "limit": 1,
        "startCursor": "AA",
    });
    let gql = json!({
        "queryString": "SELECT * FROM K WHERE a > @1 LIMIT 1",
        "allowLiterals": true,
        "positionalBindings": [{"value": {"integerValue": "0"}}],
    });
    let sum = json!({
        "nestedQuery": {"kind": [{"name": "K"}]},
        "aggregations": [{"sum": {"property": {"name": "a"}}}],
    });
    let second_requests = [
        ("Commit", commit(transform)),
        ("RunQuery", json!({"query": query, "explainOptions": {"analyze": true}})),
        ("RunQuery", json!({"gqlQuery": gql})),
        ("RunAggregationQuery", json!({"aggregationQuery": sum})),
        ("Lookup", json!({"keys": [key], "readOptions": {"newTransaction": {}}})),
        ("AllocateIds", json!({"keys": [{"path": [{"kind": "K"}]}]})),
    ];

    let mut seeds = Vec::new();
    for (method, request) in second_requests {
        for format in [BodyFormat::Protobuf, BodyFormat::Json] {
            let mut seed = framed("Commit", save.clone(), BodyFormat::Protobuf);
            seed.extend(framed(method, request.clone(), format));
            seeds.push(seed);
        }
    }
    seeds
}

/// One seed with a few of its bytes replaced by a few from another.
#[cfg(test)]
fn mutation(seeds: &[Vec<u8>], rng: &mut fastrand::Rng) -> Vec<u8> {
    let mut input = rng.choice(seeds).unwrap().clone();
    let donor = rng.choice(seeds).unwrap();
    let start = rng.usize(..input.len());
    let donated_from = rng.usize(..donor.len());
    let end = (start + rng.usize(..4)).min(input.len());
    input.splice(start..end, donor[donated_from..].iter().copied().take(rng.usize(..8)));
    input
}

#[test]
fn no_parser_panics_on_its_seeds_or_on_mutations_of_them() {
    let mut rng = fastrand::Rng::with_seed(1);
    for target in &TARGETS {
        let seeds = (target.seeds)();
        for seed in &seeds {
            (target.read)(seed);
        }
        for _ in 0..300 {
            (target.read)(&mutation(&seeds, &mut rng));
        }
    }
}
