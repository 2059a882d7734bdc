//! `dslens serve` against the other local servers: native gRPC clients, each making one call at
//! a time.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use dslens::bench::{decode, encode};
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::client::conn::http2::{SendRequest, handshake};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::{Value as Json, json};

use crate::emulator::{Emulator, Product};
use crate::table::Figure::{self, CallsPerSecond, Time};
use crate::table::{Table, median, timed};

const ENTITIES: u64 = 10_000;
/// For the warm-up, and again for the measure.
const TURN: Duration = Duration::from_millis(1500);
const CLIENTS: u64 = 8;
/// Each with its target against the better of Google's emulators, if it has one, and against the crate.
const ROWS: [(&str, Option<f64>, f64); 8] = [
    ("start-up", Some(1.0 / 20.0), 1.0),
    ("memory once loaded", Some(1.0 / 8.0), 1.0),
    ("loading 10,000 entities", None, 1.0),
    ("lookup", None, 1.0),
    ("equality query", Some(1.0 / 30.0), 1.0),
    ("range query", Some(1.0 / 30.0), 0.1),
    ("commit", None, 1.0),
    ("eight clients", Some(1.0), 1.0),
];

struct Client {
    runtime: tokio::runtime::Runtime,
    sender: SendRequest<Full<Bytes>>,
    port: u16,
}

impl Client {
    fn connect(port: u16) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let sender = runtime.block_on(async {
            let stream = tokio::net::TcpStream::connect(("127.0.0.1", port)).await.unwrap();
            stream.set_nodelay(true).unwrap();
            let (sender, connection) =
                handshake(TokioExecutor::new(), TokioIo::new(stream)).await.unwrap();
            tokio::spawn(connection);
            sender
        });
        Self { runtime, sender, port }
    }

    fn call(&mut self, method: &str, message: &[u8]) -> Bytes {
        let url = format!("http://127.0.0.1:{}/google.datastore.v1.Datastore/{method}", self.port);
        let body = Full::from([&[0][..], &(message.len() as u32).to_be_bytes(), message].concat());
        let request = hyper::Request::post(url)
            .header("content-type", "application/grpc")
            .header("te", "trailers");
        self.runtime.block_on(async {
            let reply = self
                .sender
                .send_request(request.body(body).unwrap())
                .await
                .unwrap()
                .collect()
                .await
                .unwrap();
            assert_eq!(reply.trailers().unwrap()["grpc-status"], "0", "{method}");
            reply.to_bytes().slice(5..)
        })
    }

    /// The median. Requests are encoded outside the timing.
    fn time(&mut self, method: &str, request: impl Fn(u64) -> Json) -> Figure {
        let (mut times, mut number) = (Vec::new(), 0);
        for _ in ["warm-up", "measure"] {
            times.clear();
            let started = Instant::now();
            while started.elapsed() < TURN {
                let message = encode(method, &request(number)).unwrap();
                times.push(timed(|| self.call(method, &message)).0);
                number += 1;
            }
        }
        median(times)
    }

    fn load(&mut self, count: u64) -> Duration {
        let batch = |start| encode("Commit", &commit("Item", start..start + 500)).unwrap();
        (0..count)
            .step_by(500)
            .map(batch)
            .map(|message| timed(|| self.call("Commit", &message)).0)
            .sum()
    }

    fn time_query(&mut self, name: &str, op: &str, value: impl Fn(u64) -> u64) -> Figure {
        let request = |number| query(name, op, value(number));
        let reply =
            decode("RunQuery", &self.call("RunQuery", &encode("RunQuery", &request(1)).unwrap()))
                .unwrap();
        assert_eq!(reply["batch"]["entityResults"].as_array().unwrap().len(), 10);
        self.time("RunQuery", request)
    }
}

fn key(kind: &str, n: u64) -> Json {
    json!({"path": [{"kind": kind, "id": n + 1}]})
}

fn lookup(n: u64) -> Json {
    json!({"projectId": "load", "keys": [key("Item", n)]})
}

fn query(name: &str, op: &str, value: u64) -> Json {
    let test = json!({"property": {"name": name}, "op": op, "value": {"integerValue": value}});
    json!({"projectId": "load", "query": {"kind": [{"name": "Item"}], "filter": {"propertyFilter": test}, "limit": 10}})
}

fn commit(kind: &str, numbers: std::ops::Range<u64>) -> Json {
    let upsert = |n: u64| {
        let properties = json!({"n": {"integerValue": n}, "group": {"integerValue": n % 1000}, "text": {"stringValue": format!("{n:100}")}});
        json!({"upsert": {"key": key(kind, n), "properties": properties}})
    };
    json!({"projectId": "load", "mode": "NON_TRANSACTIONAL", "mutations": numbers.map(upsert).collect::<Json>()})
}

fn spread(count: u64) -> impl Fn(u64) -> u64 {
    move |number| number * 7919 % (count - 10)
}

/// Of a process and all that it has started.
fn resident_bytes(process: &str) -> u64 {
    let read = |path: &Path| std::fs::read_to_string(path).unwrap_or_default();
    let status = read(Path::new(&format!("/proc/{process}/status")));
    let own = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse().ok());
    let tasks = std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let children: String = tasks.map(|task| read(&task.path().join("children"))).collect();
    own.unwrap_or(0u64) * 1024 + children.split_whitespace().map(resident_bytes).sum::<u64>()
}

/// The calls of one of many clients: a lookup, an equality query and a commit, in turn.
fn mixed_calls(client_number: u64) -> Vec<(&'static str, Vec<u8>)> {
    const ROUNDS: u64 = 1000;
    let mut calls = Vec::new();
    for round in 0..ROUNDS {
        let n = client_number * ROUNDS + round;
        // Each entity is saved twice, with two values, so that no commit leaves it as it was even
        // when the calls are sent again.
        let mut save = commit("Mixed", n..n + 1);
        save["mutations"][0]["upsert"]["key"] = key("Mixed", n / 2);
        for (method, request) in [
            ("Lookup", lookup(spread(ENTITIES)(n))),
            ("RunQuery", query("group", "EQUAL", n * 7919 % 1000)),
            ("Commit", save),
        ] {
            calls.push((method, encode(method, &request).unwrap()));
        }
    }
    calls
}

/// Each client has a thread and a connection of its own.
fn rate_of_many_clients(port: u16) -> Figure {
    let clients: Vec<_> = (0..CLIENTS).map(|it| (Client::connect(port), mixed_calls(it))).collect();
    let measure = Instant::now() + TURN..Instant::now() + 2 * TURN;
    let mut threads = Vec::new();
    for (mut client, calls) in clients {
        let measure = measure.clone();
        threads.push(thread::spawn(move || {
            let mut answered = 0;
            for (method, message) in calls.iter().cycle() {
                client.call(method, message);
                let now = Instant::now();
                if now >= measure.end {
                    break;
                }
                answered += u32::from(now >= measure.start);
            }
            answered
        }));
    }
    let answered: u32 = threads.into_iter().map(|thread| thread.join().unwrap()).sum();
    CallsPerSecond(f64::from(answered) / TURN.as_secs_f64())
}

/// One client adds up a property of every entity, while another makes lookups. Gives the slowest
/// lookup's time and the query's, each as the median of several rounds.
fn lookup_beside_long_query(port: u16) -> (Figure, Figure) {
    const ROUNDS: usize = 9;
    let sum = json!({"queryString": "SELECT SUM(n) FROM Item", "allowLiterals": true});
    let sum =
        encode("RunAggregationQuery", &json!({"projectId": "load", "gqlQuery": sum})).unwrap();
    let small = encode("Lookup", &lookup(1)).unwrap();
    let mut long_client = Client::connect(port);
    let mut small_client = Client::connect(port);

    let mut lookups = Vec::new();
    let mut queries = Vec::new();
    for _ in 0..ROUNDS {
        thread::scope(|scope| {
            let long = scope.spawn(|| timed(|| long_client.call("RunAggregationQuery", &sum)).0);
            let mut slowest = timed(|| small_client.call("Lookup", &small)).0;
            while !long.is_finished() {
                slowest = slowest.max(timed(|| small_client.call("Lookup", &small)).0);
            }
            lookups.push(slowest);
            queries.push(long.join().unwrap());
        });
    }
    (median(lookups), median(queries))
}

/// In the order of [`ROWS`]. `None` if it is not installed.
fn measure(product: Product, folder: &Path) -> Option<[Figure; 8]> {
    let launcher = product.launcher()?;
    let (start, server) = timed(|| Emulator::start(product, &launcher, folder));
    let mut client = Client::connect(server.port);
    let loading = client.load(ENTITIES);
    Some([
        Time(start),
        Figure::Bytes(resident_bytes(&server.launcher.id().to_string())),
        Time(loading),
        client.time("Lookup", |n| lookup(spread(ENTITIES)(n))),
        client.time_query("group", "EQUAL", |n| n * 7919 % 1000),
        client.time_query("n", "GREATER_THAN", spread(ENTITIES)),
        client.time("Commit", |n| commit("New", n..n + 1)),
        rate_of_many_clients(server.port),
    ])
}

pub fn compare(table: &mut Table, folder: &Path, large: u64) {
    let Some(ours) = measure(Product::Dslens, folder) else {
        return table.skip("Serve", "it needs Unix");
    };
    let emulators: Vec<_> = [Product::Datastore, Product::Firestore]
        .into_iter()
        .filter_map(|it| Some((it.name(), measure(it, folder)?)))
        .collect();
    let peer = measure(Product::Peer, folder);
    for (at, (work, against_google, against_peer)) in ROWS.into_iter().enumerate() {
        let work = format!("Serve: {work}");
        let better = emulators
            .iter()
            .map(|(name, all)| (*name, all[at]))
            .min_by(|a, b| a.1.amount().total_cmp(&b.1.amount()));
        match (against_google, better) {
            (Some(most), Some(better)) => table.row(&work, ours[at], better, most),
            (Some(_), None) => table.skip(&work, "no emulator was found beside `gcloud` on PATH"),
            (None, _) => {}
        }
        match peer {
            Some(peer) => {
                table.row(&work, ours[at], (Product::Peer.name(), peer[at]), against_peer)
            }
            None => table.skip(&work, "`datastore-emulator` is not on PATH"),
        }
    }
    let server = Emulator::start(Product::Dslens, &Product::Dslens.launcher().unwrap(), folder);
    let mut client = Client::connect(server.port);
    client.load(large);
    let page = client.time_query("n", "GREATER_THAN", spread(large));
    table.row(
        &format!("Serve: range query on {large} entities"),
        page,
        ("on 10,000", ours[5]),
        2.0,
    );
    let (small, long) = lookup_beside_long_query(server.port);
    table.row("Serve: slowest lookup beside a long query", small, ("the query", long), 0.25);
}
