//! Google's own clients against `dslens serve`. Each saves, queries, pages and runs a transaction.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::fixture::{Folder, go, succeed};

fn program(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/toolchains/clients").join(name)
}

fn assert_works(client: &Command) {
    let folder = Folder::new();
    let mut serve = folder.dslens(&["serve", "--"]);
    serve.arg(client.get_program()).args(client.get_args());
    serve.envs(client.get_envs().filter_map(|(name, value)| Some((name, value?))));
    // No client may look for credentials on a metadata server.
    serve.env("METADATA_SERVER_DETECTION", "none").env("NO_GCE_CHECK", "true");
    assert_eq!(succeed(&mut serve), "saved 7\npages [[7,5],[3,1]]\nrank 8\n");
}

#[test]
#[ignore = "needs Node, with @google-cloud/datastore in NODE_PATH"]
fn node() {
    let paths = std::env::vars().filter(|(name, _)| ["PATH", "NODE_PATH"].contains(&&**name));
    assert_works(Command::new("node").envs(paths).arg(program("tasks.js")));
}

#[test]
#[ignore = "needs Go and its Datastore client"]
fn golang() {
    assert_works(go(&[]).arg("run").arg(program("tasks.go")));
}
