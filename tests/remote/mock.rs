//! A Datastore on loopback that answers from a script and remembers what it was asked.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value as Json, json};

/// One answer of a script.
pub enum Scripted {
    /// An HTTP status and a body.
    Json(u16, Json),
    /// These bytes are sent as they are, and then the connection is closed.
    Raw(String),
}

impl Scripted {
    fn into_http(self) -> String {
        match self {
            Self::Raw(text) => text,
            Self::Json(code, body) => {
                let body = body.to_string();
                let headers = format!("connection: close\r\ncontent-length: {}", body.len());
                format!("HTTP/1.1 {code} X\r\n{headers}\r\n\r\n{body}")
            }
        }
    }
}

/// A request that the mock has been sent.
#[derive(Clone)]
pub struct Received {
    /// The request line and the headers, in lower case.
    pub head: String,
    pub body: Json,
}

pub struct Mock {
    pub address: String,
    pub folder: tempfile::TempDir,
    requests: Arc<Mutex<Vec<Received>>>,
}

pub struct CommandOutput {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn book(id: u32, title: &str) -> Json {
    json!({
        "key": {"path": [{"kind": "Book", "id": id.to_string()}]},
        "properties": {"title": {"stringValue": title}},
    })
}

pub fn batch_of(entities: impl IntoIterator<Item = Json>, cursor: &str, more: &str) -> Json {
    let results: Json = entities.into_iter().map(|entity| json!({"entity": entity})).collect();
    json!({"batch": {"entityResults": results, "endCursor": cursor, "moreResults": more}})
}

pub fn batch(ids: &[u32], cursor: &str, more: &str) -> Scripted {
    Scripted::Json(200, batch_of(ids.iter().map(|id| book(*id, "t")), cursor, more))
}

/// The batch that ends a query.
pub fn last(ids: &[u32]) -> Scripted {
    batch(ids, "ZW5k", "NO_MORE_RESULTS")
}

pub fn error(code: u16, status: &str, message: &str) -> Scripted {
    Scripted::Json(code, json!({"error": {"code": code, "status": status, "message": message}}))
}

impl Mock {
    pub fn new(queries: Vec<Scripted>) -> Self {
        Self::with_indexes(queries, Vec::new())
    }

    /// Each script answers its requests in turn, and then with 404.
    pub fn with_indexes(queries: Vec<Scripted>, indexes: Vec<Scripted>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let requests = Arc::<Mutex<Vec<Received>>>::default();

        let log = requests.clone();
        let mut queries = queries.into_iter();
        let mut indexes = indexes.into_iter();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let request = read_request(&stream);
                let lists_indexes = request.head.starts_with("get ");
                log.lock().push(request);

                let next = if lists_indexes { indexes.next() } else { queries.next() };
                let answer = next.unwrap_or_else(|| error(404, "NOT_FOUND", "no more"));
                _ = stream.write_all(answer.into_http().as_bytes());
            }
        });
        Self { address, folder: tempfile::tempdir().unwrap(), requests }
    }

    pub fn requests(&self) -> Vec<Received> {
        self.requests.lock().clone()
    }

    pub fn queries(&self) -> Vec<Received> {
        self.requests().into_iter().filter(|request| request.head.starts_with("post ")).collect()
    }

    /// One field of each query that has been sent, as an array.
    pub fn sent(&self, field: &str) -> Json {
        self.queries().iter().map(|request| request.body["query"][field].clone()).collect()
    }

    /// Runs dslens with an empty folder as its PATH, so that no real token command can be found.
    pub fn run(&self, arguments: &[&str], environment: &[(&str, &str)]) -> CommandOutput {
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
        CommandOutput {
            code: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    pub fn pull(&self, arguments: &[&str]) -> CommandOutput {
        self.run(&[&["pull", "--db", "w.db"], arguments].concat(), &[])
    }

    /// The ids in the workspace.
    pub fn pulled(&self) -> Vec<u32> {
        let mut ids = Vec::new();
        for line in self.run(&["export", "--db", "w.db"], &[]).stdout.lines() {
            let entity: Json = serde_json::from_str(line).unwrap();
            ids.push(entity["key"]["path"][0]["id"].as_str().unwrap().parse().unwrap());
        }
        ids
    }
}

impl CommandOutput {
    /// Asserts the exit status, and that these words were printed.
    #[track_caller]
    pub fn expect(&self, code: i32, words: &str) -> &Self {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert!(self.code == code && said.contains(words), "exit {}: {said}", self.code);
        self
    }
}

fn read_request(stream: &TcpStream) -> Received {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    // The head ends at a line that has nothing but its line break.
    while reader.read_line(&mut head).unwrap() > 2 {}
    let head = head.to_lowercase();

    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).unwrap();
    Received { head, body: serde_json::from_slice(&body).unwrap_or_default() }
}
