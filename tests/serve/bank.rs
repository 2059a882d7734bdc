//! Sixteen clients move money between a few accounts. `DSLENS_TRANSFERS` asks for more.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value as Json, json};
use tempfile::tempdir;

use crate::server::{self, Server};

const CLIENTS: u64 = 16;
const ACCOUNTS: u64 = 6;
const EACH: i64 = 1000;

fn transfers() -> u64 {
    std::env::var("DSLENS_TRANSFERS").map_or(100, |count| count.parse().unwrap())
}

/// In one entity group, which is all that 2009 allows a transaction.
fn key(id: u64) -> Json {
    json!({"path": [{"kind": "Bank", "id": 1}, {"kind": "Account", "id": id}]})
}

fn account(id: u64, money: i64, moves: i64) -> Json {
    json!({"upsert": {"key": key(id), "properties": {"money": {"integerValue": money}, "moves": {"integerValue": moves}}}})
}

fn number(result: &Json, name: &str) -> i64 {
    result["entity"]["properties"][name]["integerValue"].as_str().unwrap().parse().unwrap()
}

fn open_accounts(server: &Server) {
    let mutations: Json = (1..=ACCOUNTS).map(|id| account(id, EACH, 0)).collect();
    server.call("commit", &json!({"mode": "NON_TRANSACTIONAL", "mutations": mutations})).unwrap();
}

/// Whether it went through. `None` if the server has gone.
fn transfer(server: &Server, rng: &mut fastrand::Rng) -> Option<bool> {
    let transaction = server.call("beginTransaction", &json!({}))?["transaction"].take();
    let from = rng.u64(..ACCOUNTS);
    let (to, amount) = ((from + rng.u64(1..ACCOUNTS)) % ACCOUNTS, rng.i64(1..50));
    let mut mutations = Vec::new();
    for (id, change) in [(from + 1, -amount), (to + 1, amount)] {
        let reply = server.call(
            "lookup",
            &json!({"keys": [key(id)], "readOptions": {"transaction": transaction}}),
        )?;
        let old = &reply["found"][0];
        mutations.push(account(id, number(old, "money") + change, number(old, "moves") + 1));
    }
    let reply =
        server.call("commit", &json!({"transaction": transaction, "mutations": mutations}))?;
    assert!(reply["error"].is_null() || reply["error"]["status"] == "ABORTED", "{reply}");
    Some(reply["error"].is_null())
}

/// Asserts the total, and returns how many transfers the accounts have seen.
fn audit(server: &Server) -> u64 {
    let accounts = server.gql("SELECT * FROM Account")["batch"]["entityResults"].take();
    let sum = |name| accounts.as_array().unwrap().iter().map(|it| number(it, name)).sum::<i64>();
    assert_eq!(sum("money"), EACH * ACCOUNTS as i64);
    sum("moves") as u64 / 2
}

/// The clients work until `done` reaches `goal`, or the server goes. `meanwhile` runs again and again.
fn work(server: &Server, done: &AtomicU64, goal: u64, meanwhile: impl Fn()) {
    std::thread::scope(|scope| {
        let client = |seed| {
            let mut rng = fastrand::Rng::with_seed(seed + goal);
            while done.load(SeqCst) < goal
                && let Some(went_through) = transfer(server, &mut rng)
            {
                done.fetch_add(went_through.into(), SeqCst);
            }
        };
        let clients: Vec<_> = (0..CLIENTS).map(|seed| scope.spawn(move || client(seed))).collect();
        while !clients.iter().all(|it| it.is_finished()) {
            meanwhile();
            std::thread::sleep(Duration::from_millis(5));
        }
    });
}

#[test]
fn the_total_never_changes_in_any_profile() {
    for profile in ["firestore", "legacy", "gae2009"] {
        let (folder, done) = (tempdir().unwrap(), AtomicU64::new(0));
        let server = Server::start(folder.path(), &["--profile", profile]);
        open_accounts(&server);
        work(&server, &done, transfers(), || _ = audit(&server));
        assert_eq!(audit(&server), done.into_inner(), "{profile}");
    }
}

#[test]
fn an_acknowledged_transfer_survives_a_kill() {
    let (folder, done) = (tempdir().unwrap(), AtomicU64::new(0));
    for (round, profile) in ["firestore", "legacy", "gae2009"]
        .iter()
        .cycle()
        .take(transfers() as usize / 25)
        .enumerate()
    {
        let server = Server::start(folder.path(), &["--db", "bank.redb", "--profile", profile]);
        if round == 0 {
            open_accounts(&server);
        }
        let (kept, acknowledged) = (audit(&server), done.load(SeqCst));
        assert!(
            (acknowledged..=acknowledged + CLIENTS).contains(&kept),
            "{kept} of {acknowledged}"
        );
        done.store(kept, SeqCst);
        work(&server, &done, u64::MAX - CLIENTS, || {
            let sum = server::dslens(
                folder.path(),
                &["query", "--db", "bank.redb", "-f", "csv", "SELECT SUM(money) FROM Account"],
            )
            .output();
            assert!(
                String::from_utf8_lossy(&sum.unwrap().stdout)
                    .ends_with(&format!("{}\n", EACH * ACCOUNTS as i64))
            );
            if done.load(SeqCst) > kept + 10 {
                server.kill();
            }
        });
    }
    assert!(
        server::dslens(folder.path(), &["verify", "--db", "bank.redb"])
            .output()
            .unwrap()
            .status
            .success()
    );
}
