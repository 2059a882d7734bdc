//! A Datastore on loopback that answers from a script and remembers what it was asked.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value as Json, json};

pub enum Reply {
    Json(u16, Json),
    /// Sent as it is, and then the connection is closed.
    Raw(String),
}

#[derive(Clone)]
pub struct Request {
    /// The request line and the headers, in lower case.
    pub head: String,
    pub body: Json,
}

pub struct Mock {
    pub address: String,
    pub folder: tempfile::TempDir,
    requests: Arc<Mutex<Vec<Request>>>,
}

pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn book(id: u32, title: &str) -> Json {
    json!({"key": {"path": [{"kind": "Book", "id": id.to_string()}]}, "properties": {"title": {"stringValue": title}}})
}

pub fn batch_of(entities: impl IntoIterator<Item = Json>, cursor: &str, more: &str) -> Json {
    let results: Json = entities.into_iter().map(|entity| json!({"entity": entity})).collect();
    json!({"batch": {"entityResults": results, "endCursor": cursor, "moreResults": more}})
}

pub fn batch(ids: &[u32], cursor: &str, more: &str) -> Reply {
    Reply::Json(200, batch_of(ids.iter().map(|id| book(*id, "t")), cursor, more))
}

pub fn last(ids: &[u32]) -> Reply {
    batch(ids, "ZW5k", "NO_MORE_RESULTS")
}

pub fn error(code: u16, status: &str, message: &str) -> Reply {
    Reply::Json(code, json!({"error": {"code": code, "status": status, "message": message}}))
}

impl Mock {
    pub fn new(queries: Vec<Reply>) -> Self {
        Self::with_indexes(queries, Vec::new())
    }

    /// Each script answers its requests in turn, and then with 404.
    pub fn with_indexes(queries: Vec<Reply>, indexes: Vec<Reply>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let log = requests.clone();
        let (mut queries, mut indexes) = (queries.into_iter(), indexes.into_iter());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let request = read(&stream);
                let script =
                    if request.head.starts_with("get ") { &mut indexes } else { &mut queries };
                log.lock().unwrap().push(request);
                let text = match script.next().unwrap_or_else(|| error(404, "NOT_FOUND", "no more"))
                {
                    Reply::Raw(text) => text,
                    Reply::Json(code, body) => {
                        let length = body.to_string().len();
                        format!(
                            "HTTP/1.1 {code} X\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}"
                        )
                    }
                };
                _ = stream.write_all(text.as_bytes());
            }
        });
        Self { address, folder: tempfile::tempdir().unwrap(), requests }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn queries(&self) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.head.starts_with("post ")).collect()
    }

    /// With no PATH, so that no real token command can be found.
    pub fn run(&self, arguments: &[&str], environment: &[(&str, &str)]) -> Outcome {
        let output = Command::new(env!("CARGO_BIN_EXE_dslens"))
            .args(arguments)
            .current_dir(self.folder.path())
            .env_clear()
            .envs([("PATH", self.folder.path()), ("HOME", self.folder.path())])
            .envs([
                ("DATASTORE_EMULATOR_HOST", self.address.as_str()),
                ("GOOGLE_CLOUD_PROJECT", "shop"),
            ])
            .envs(environment.iter().copied())
            .output()
            .unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Outcome { code: output.status.code().unwrap(), stdout, stderr }
    }

    pub fn pull(&self, arguments: &[&str]) -> Outcome {
        self.run(&[&["pull", "--db", "w.db"], arguments].concat(), &[])
    }

    /// The ids in the workspace.
    pub fn pulled(&self) -> Vec<u32> {
        let id = |line: &str| {
            let entity: Json = serde_json::from_str(line).unwrap();
            entity["key"]["path"][0]["id"].as_str().unwrap().parse().unwrap()
        };
        self.run(&["export", "--db", "w.db"], &[]).stdout.lines().map(id).collect()
    }
}

impl Outcome {
    #[track_caller]
    pub fn expect(&self, code: i32, words: &str) -> &Self {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert!(self.code == code && said.contains(words), "exit {}: {said}", self.code);
        self
    }
}

fn read(stream: &TcpStream) -> Request {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while reader.read_line(&mut head).unwrap() > 2 {}
    let head = head.to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).unwrap();
    Request { head, body: serde_json::from_slice(&body).unwrap_or_default() }
}
