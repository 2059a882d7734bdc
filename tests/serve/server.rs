//! A server process on a free loopback port, and a JSON client for it.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};

use serde_json::{Value as Json, json};

pub struct Server {
    pub address: String,
    process: Child,
    said: BufReader<ChildStderr>,
    agent: ureq::Agent,
}

pub fn dslens(folder: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dslens"));
    command.current_dir(folder).args(args).env_remove("DATASTORE_EMULATOR_HOST");
    command
}

impl Server {
    pub fn start(folder: &Path, args: &[&str]) -> Self {
        let mut command = dslens(folder, &["serve", "--host-port", "127.0.0.1:0"]);
        let mut process = command.args(args).stderr(Stdio::piped()).spawn().unwrap();
        let mut said = BufReader::new(process.stderr.take().unwrap());
        let export = (&mut said)
            .lines()
            .find_map(|line| Some(line.ok()?.split_once("_HOST=")?.1.to_owned()));
        let agent =
            ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        Self { address: export.unwrap(), process, said, agent }
    }

    /// `None` if the server has gone.
    pub fn post(&self, path: &str, headers: &[(&str, &str)], body: &str) -> Option<(u16, String)> {
        let request = self.agent.post(format!("http://{}/{path}", self.address));
        let mut reply = headers
            .iter()
            .fold(request, |it, (name, value)| it.header(*name, *value))
            .send(body)
            .ok()?;
        let bytes = reply.body_mut().read_to_vec().ok()?;
        Some((reply.status().as_u16(), String::from_utf8_lossy(&bytes).into_owned()))
    }

    pub fn call(&self, method: &str, body: &Json) -> Option<Json> {
        let (_, text) = self.post(&format!("v1/projects/shop:{method}"), &[], &body.to_string())?;
        Some(serde_json::from_str(&text).unwrap())
    }

    pub fn gql(&self, text: &str) -> Json {
        self.call("runQuery", &json!({"gqlQuery": {"queryString": text, "allowLiterals": true}}))
            .unwrap()
    }

    pub fn kill(&self) {
        let killed =
            Command::new("sh").args(["-c", &format!("kill -9 {}", self.process.id())]).status();
        assert!(killed.unwrap().success());
    }

    /// Returns its report.
    pub fn shut_down(mut self) -> String {
        self.post("shutdown", &[], "").unwrap();
        let mut report = String::new();
        self.said.read_to_string(&mut report).unwrap();
        assert!(self.process.wait().unwrap().success());
        report
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
