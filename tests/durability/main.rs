//! Nothing is lost: real `dslens` processes are killed, share a workspace and meet bad files.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod damage;
mod formats;
#[cfg(unix)]
mod kills;
#[cfg(target_os = "linux")]
mod serving;
mod sharing;
mod space;

use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

const DB: &str = "books.redb";
const INDEX: &str = "indexes:\n- kind: Book\n  properties:\n  - name: shelf\n  - name: title\n";
const COUNT: &str = "SELECT COUNT(*) FROM Book";
/// This adds the same rows each time that it is run.
const IMPORT: &[&str] = &["import", "more.csv", "--kind", "Book", "--force"];
const DERIVE: &[&str] = &["derive", "--for", "SELECT * FROM Book WHERE title LIKE '%ab%'"];
const BUILD: &[&str] = &["indexes", "index.yaml", "--build"];

/// A folder in which commands run on the workspace [`DB`].
struct Sandbox(tempfile::TempDir);

impl Sandbox {
    fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Makes one with `count` books imported, and with the files that [`IMPORT`] and [`BUILD`] name.
    fn with_books(count: u64) -> Self {
        let sandbox = Self::empty();
        let mut rng = fastrand::Rng::with_seed(8);
        for name in ["Book.csv", "more.csv"] {
            let mut csv = String::from("title,shelf\n");
            for _ in 0..count {
                let title: String = (0..12).map(|_| rng.lowercase()).collect();
                csv += &format!("{title},{}\n", rng.u8(1..50));
            }
            std::fs::write(sandbox.path(name), csv).unwrap();
        }
        std::fs::write(sandbox.path("index.yaml"), INDEX).unwrap();
        sandbox.ok(&["import", "Book.csv"]);
        sandbox
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn bytes(&self) -> Vec<u8> {
        std::fs::read(self.path(DB)).unwrap()
    }

    fn set_bytes(&self, bytes: &[u8]) {
        std::fs::write(self.path(DB), bytes).unwrap();
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dslens"));
        command.current_dir(&self.0).args(args).args(["--db", DB]);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, args: &[&str]) -> Output {
        self.command(args).output().unwrap()
    }

    #[track_caller]
    fn ok(&self, args: &[&str]) -> String {
        let Output { status, stdout, stderr } = self.run(args);
        assert!(status.success(), "{args:?}: {}{}", text(&stdout), text(&stderr));
        text(&stdout)
    }

    fn report(&self, gql: &str) -> serde_json::Value {
        serde_json::from_str(&self.ok(&["query", "--format", "json", gql])).unwrap()
    }

    fn count(&self) -> u64 {
        self.report(COUNT)["stats"]["rows"].as_u64().unwrap()
    }

    /// The workspace as another dslens process would open it for writing.
    fn database(&self) -> redb::Database {
        let mut builder = redb::Database::builder();
        builder
            .set_concurrency_mode(redb::ConcurrencyMode::MultiWriter)
            .create(self.path(DB))
            .unwrap()
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// A number that an environment variable may set.
fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |number| number.parse().unwrap())
}
