//! A server whose disk fills up and is cleared again. A limit on file size stands in for the disk.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value as Json, json};

use crate::{DB, Sandbox};

struct RunningServer {
    process: Child,
    address: String,
    agent: ureq::Agent,
}

impl RunningServer {
    /// The server runs a command that prints its address, and ends when its input does.
    fn start(sandbox: &Sandbox) -> Self {
        // With this signal ignored, a write past the limit fails as it would on a full disk.
        let script = r#"trap '' XFSZ; exec "$0" serve --db "$1" -- sh -c "$2""#;
        let application = r#"echo "address $DATASTORE_EMULATOR_HOST"; cat"#;
        let mut process = Command::new("sh")
            .args(["-c", script, env!("CARGO_BIN_EXE_dslens"), DB, application])
            .current_dir(&sandbox.0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let address = BufReader::new(process.stdout.as_mut().unwrap())
            .lines()
            .find_map(|line| Some(line.unwrap().strip_prefix("address ")?.to_owned()))
            .unwrap();
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        Self { process, address, agent: config.build().into() }
    }

    fn limit_file_size(&self, bytes: &str) {
        let limit = [format!("--pid={}", self.process.id()), format!("--fsize={bytes}:")];
        assert!(Command::new("prlimit").args(limit).status().unwrap().success());
    }

    fn call(&self, method: &str, body: &Json) -> Json {
        let url = format!("http://{}/v1/projects/shop:{method}", self.address);
        let reply = self.agent.post(url).content_type("application/json").send(body.to_string());
        serde_json::from_reader(reply.unwrap().into_body().into_reader()).unwrap()
    }

    /// Saves an entity of 100 KB, and says whether the server acknowledged it.
    fn save(&self, id: u64) -> bool {
        let text = json!({"stringValue": "x".repeat(100_000), "excludeFromIndexes": true});
        let key = json!({"path": [{"kind": "Book", "id": id.to_string()}]});
        let mutation = json!({"upsert": {"key": key, "properties": {"text": text}}});
        let commit = json!({"mode": "NON_TRANSACTIONAL", "mutations": [mutation]});
        self.call("commit", &commit).get("error").is_none()
    }

    fn count(&self) -> u64 {
        let query = json!({"gqlQuery": {"queryString": "SELECT __key__ FROM Book"}});
        let reply = self.call("runQuery", &query);
        let results = reply["batch"]["entityResults"].as_array();
        results.unwrap_or_else(|| panic!("{reply}")).len() as u64
    }
}

impl Drop for RunningServer {
    fn drop(&mut self) {
        // Waiting closes the input first.
        _ = self.process.wait();
    }
}

#[test]
fn a_server_reads_while_the_disk_is_full_and_commits_again_once_it_is_not() {
    let sandbox = Sandbox::empty();
    let server = RunningServer::start(&sandbox);
    server.limit_file_size("2000000");
    let mut saved = 0;
    while server.save(saved + 1) {
        saved += 1;
        assert!(saved < 100, "the limit was never reached");
    }
    assert_eq!(server.count(), saved);
    assert_eq!(sandbox.count(), saved);

    // Now not even the file's header can be written.
    server.limit_file_size("0");
    for _ in 0..3 {
        assert!(!server.save(saved + 1));
        assert_eq!(server.count(), saved);
        assert_eq!(sandbox.count(), saved);
    }

    server.limit_file_size("unlimited");
    assert!(server.save(saved + 1));
    assert_eq!(server.count(), saved + 1);
    drop(server);
    assert_eq!(sandbox.count(), saved + 1);
    sandbox.ok(&["verify"]);
}
