//! Sixteen clients move money between a few accounts, whose total must never change.
//! `DSLENS_TRANSFERS` asks for more transfers.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value as Json, json};
use tempfile::tempdir;

use crate::server::{ServerProcess, dslens};

const PROFILES: [&str; 3] = ["firestore", "legacy", "gae2009"];
const CLIENTS: u64 = 16;
const ACCOUNTS: u64 = 6;
const OPENING_BALANCE: i64 = 1000;
const TOTAL: i64 = OPENING_BALANCE * ACCOUNTS as i64;

fn transfers() -> u64 {
    std::env::var("DSLENS_TRANSFERS").map_or(100, |count| count.parse().unwrap())
}

/// All the accounts are in one entity group, which is all that 2009 allows a transaction.
fn key(id: u64) -> Json {
    json!({"path": [{"kind": "Bank", "id": 1}, {"kind": "Account", "id": id}]})
}

/// `moves` counts the transfers that the account has been part of.
fn save_account(id: u64, money: i64, moves: i64) -> Json {
    let properties = json!({"money": {"integerValue": money}, "moves": {"integerValue": moves}});
    json!({"upsert": {"key": key(id), "properties": properties}})
}

fn number(result: &Json, name: &str) -> i64 {
    result["entity"]["properties"][name]["integerValue"].as_str().unwrap().parse().unwrap()
}

fn open_accounts(server: &ServerProcess) {
    let mutations: Json = (1..=ACCOUNTS).map(|id| save_account(id, OPENING_BALANCE, 0)).collect();
    server.call("commit", &json!({"mode": "NON_TRANSACTIONAL", "mutations": mutations})).unwrap();
}

/// Says whether the transfer went through. Gives `None` if the server has gone.
fn transfer(server: &ServerProcess, rng: &mut Rng) -> Option<bool> {
    let from = rng.u64(..ACCOUNTS);
    let to = (from + rng.u64(1..ACCOUNTS)) % ACCOUNTS;
    let amount = rng.i64(1..50);

    let transaction = server.call("beginTransaction", &json!({}))?["transaction"].take();
    let mut mutations = Vec::new();
    for (id, change) in [(from + 1, -amount), (to + 1, amount)] {
        let lookup = json!({"keys": [key(id)], "readOptions": {"transaction": transaction}});
        let old = server.call("lookup", &lookup)?["found"][0].take();
        mutations.push(save_account(id, number(&old, "money") + change, number(&old, "moves") + 1));
    }

    let commit = json!({"transaction": transaction, "mutations": mutations});
    let error = server.call("commit", &commit)?["error"].take();
    assert!(error.is_null() || error["status"] == "ABORTED", "{error}");
    Some(error.is_null())
}

/// Asserts the total, and returns how many transfers the accounts have seen.
fn audit(server: &ServerProcess) -> u64 {
    let reply = server.gql("SELECT * FROM Account");
    let mut money = 0;
    let mut moves = 0;
    for account in reply["batch"]["entityResults"].as_array().unwrap() {
        money += number(account, "money");
        moves += number(account, "moves");
    }
    assert_eq!(money, TOTAL);
    moves as u64 / 2
}

/// Asserts the total as another process reads it from the file.
fn audit_the_file(folder: &Path) {
    let query = ["query", "--db", "bank.redb", "-f", "csv", "SELECT SUM(money) FROM Account"];
    let output = dslens(folder, &query).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).ends_with(&format!("{TOTAL}\n")));
}

/// Has the clients, shared out among the servers, work until `done` reaches `goal` or their server
/// goes. `meanwhile` runs again and again.
fn work(servers: &[&ServerProcess], done: &AtomicU64, goal: u64, meanwhile: impl Fn()) {
    std::thread::scope(|scope| {
        let mut clients = Vec::new();
        for (seed, server) in (0..CLIENTS).zip(servers.iter().cycle()) {
            clients.push(scope.spawn(move || {
                let mut rng = Rng::with_seed(seed + goal);
                while done.load(SeqCst) < goal
                    && let Some(went_through) = transfer(server, &mut rng)
                {
                    if went_through {
                        done.fetch_add(1, SeqCst);
                    }
                }
            }));
        }
        while !clients.iter().all(|client| client.is_finished()) {
            meanwhile();
            std::thread::sleep(Duration::from_millis(5));
        }
    });
}

#[test]
fn the_total_never_changes_in_any_profile() {
    for profile in PROFILES {
        let folder = tempdir().unwrap();
        let server = ServerProcess::start(folder.path(), &["--profile", profile]);
        open_accounts(&server);

        let done = AtomicU64::new(0);
        work(&[&server], &done, transfers(), || _ = audit(&server));
        assert_eq!(audit(&server), done.into_inner(), "{profile}");
    }
}

#[test]
fn the_total_never_changes_with_two_servers_on_one_file() {
    let folder = tempdir().unwrap();
    let first = ServerProcess::start(folder.path(), &["--db", "bank.redb"]);
    let second = ServerProcess::start(folder.path(), &["--db", "bank.redb"]);
    open_accounts(&first);

    let done = AtomicU64::new(0);
    work(&[&first, &second], &done, transfers(), || _ = audit(&second));
    assert_eq!(audit(&first), done.into_inner());
}

#[test]
fn an_acknowledged_transfer_survives_a_kill() {
    let folder = tempdir().unwrap();
    let done = AtomicU64::new(0);
    for (round, profile) in (0..transfers() / 25).zip(PROFILES.iter().cycle()) {
        let server =
            ServerProcess::start(folder.path(), &["--db", "bank.redb", "--profile", profile]);
        if round == 0 {
            open_accounts(&server);
        }

        // Each client may have had one transfer saved whose reply the kill cut off.
        let acknowledged = done.load(SeqCst);
        let kept = audit(&server);
        assert!(
            (acknowledged..=acknowledged + CLIENTS).contains(&kept),
            "{kept} of {acknowledged}"
        );

        done.store(kept, SeqCst);
        work(&[&server], &done, u64::MAX - CLIENTS, || {
            audit_the_file(folder.path());
            if done.load(SeqCst) > kept + 10 {
                server.kill();
            }
        });
    }

    let verified = dslens(folder.path(), &["verify", "--db", "bank.redb"]).output().unwrap();
    assert!(verified.status.success());
}
