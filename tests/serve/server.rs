//! A server process on a free loopback port, and a JSON client for it.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};

use serde_json::{Value as Json, json};

/// Dropping it kills the process.
pub struct ServerProcess {
    pub address: String,
    process: Child,
    stderr: BufReader<ChildStderr>,
    agent: ureq::Agent,
}

#[derive(Debug)]
pub struct HttpAnswer {
    pub status: u16,
    pub text: String,
}

pub fn dslens(folder: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dslens"));
    command.current_dir(folder).args(args).env_remove("DATASTORE_EMULATOR_HOST");
    command
}

pub fn signal(process: &Child, name: &str) {
    let script = format!("kill -s {name} {}", process.id());
    assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
}

impl ServerProcess {
    /// Returns once the server is listening.
    pub fn start(folder: &Path, args: &[&str]) -> Self {
        let mut command = dslens(folder, &["serve", "--host-port", "127.0.0.1:0"]);
        Self::of(command.args(args))
    }

    /// Runs any command that prints an emulator's ready lines.
    pub fn of(command: &mut Command) -> Self {
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut stderr = BufReader::new(process.stderr.take().unwrap());
        let address = read_address(&mut stderr);

        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        Self { address, process, stderr, agent: config.build().into() }
    }

    /// Gives `None` if the server has gone.
    pub fn post(
        &self,
        path: &str,
        headers: &[(&str, &str)],
        body: impl AsRef<[u8]>,
    ) -> Option<HttpAnswer> {
        let mut request = self.agent.post(format!("http://{}/{path}", self.address));
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let mut reply = request.send(body.as_ref()).ok()?;
        let bytes = reply.body_mut().read_to_vec().ok()?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Some(HttpAnswer { status: reply.status().as_u16(), text })
    }

    /// Calls a method of the API. Gives `None` if the server has gone.
    pub fn call(&self, method: &str, body: &Json) -> Option<Json> {
        let answer = self.post(&format!("v1/projects/shop:{method}"), &[], body.to_string())?;
        Some(serde_json::from_str(&answer.text).unwrap())
    }

    pub fn gql(&self, text: &str) -> Json {
        let request = json!({"gqlQuery": {"queryString": text, "allowLiterals": true}});
        self.call("runQuery", &request).unwrap()
    }

    /// Unlike `Child::kill`, this can be called while other threads are using the server.
    pub fn kill(&self) {
        signal(&self.process, "KILL");
    }

    /// Sends a signal, and returns what the server prints from then on.
    pub fn end_with(mut self, name: &str) -> String {
        signal(&self.process, name);
        let mut report = String::new();
        self.stderr.read_to_string(&mut report).unwrap();
        report
    }

    /// Returns the server's report.
    pub fn shut_down(mut self) -> String {
        self.post("shutdown", &[], "").unwrap();
        let mut report = String::new();
        self.stderr.read_to_string(&mut report).unwrap();
        assert!(self.process.wait().unwrap().success());
        report
    }
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Reads as far as the line `export DATASTORE_EMULATOR_HOST=…`.
fn read_address(stderr: &mut impl BufRead) -> String {
    for line in stderr.lines() {
        if let Some((_, address)) = line.unwrap().split_once("_HOST=") {
            return address.to_owned();
        }
    }
    panic!("the server ended before it gave its address");
}
