//! The container image's commands, run on its files without a container.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::server::ServerProcess;

/// A folder with what the Dockerfile puts in `/usr/local/bin`.
fn image() -> TempDir {
    let folder = tempdir().unwrap();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("container/gcloud");
    symlink(script, folder.path().join("gcloud")).unwrap();
    symlink(env!("CARGO_BIN_EXE_dslens"), folder.path().join("dslens")).unwrap();
    folder
}

/// Only the image's folder is on the path, so that the real gcloud cannot be found. The server
/// listens on a free loopback port in place of the container's.
fn start(image: &TempDir, command_line: &str) -> ServerProcess {
    let script = command_line.replace("0.0.0.0:8081", "127.0.0.1:0");
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &script]).current_dir("/").env_clear().env("PATH", image.path());
    ServerProcess::of(&mut command)
}

fn dockerfile_command() -> String {
    let line = include_str!("../../Dockerfile").lines().find_map(|line| line.strip_prefix("CMD "));
    serde_json::from_str::<Vec<String>>(line.unwrap()).unwrap().join(" ")
}

#[test]
fn it_serves_under_the_commands_that_harnesses_give_and_reports_when_it_is_stopped() {
    let image = image();
    let command_lines = [
        format!("exec {}", dockerfile_command()),
        // These two are from Testcontainers for Java and for Node.
        "exec gcloud beta emulators datastore start --project test-project --host-port 0.0.0.0:8081"
            .to_owned(),
        "exec gcloud beta emulators firestore start --host-port=0.0.0.0:8081 \
         --database-mode=datastore-mode"
            .to_owned(),
        "gcloud config set project shop && exec gcloud beta emulators datastore start \
         --no-legacy --no-store-on-disk --consistency=1.0 --host-port=0.0.0.0:8081"
            .to_owned(),
    ];
    for command_line in command_lines {
        let server = start(&image, &command_line);
        let mutations = json!([{"insert": {"key": {"path": [{"kind": "Pet", "name": "rex"}]}}}]);
        server.call("commit", &json!({"mode": "NON_TRANSACTIONAL", "mutations": mutations}));
        let found = &server.gql("SELECT * FROM Pet")["batch"]["entityResults"][0]["entity"];
        assert_eq!(found["key"]["path"][0]["name"], "rex", "{command_line}");

        let report = server.end_with("TERM");
        assert!(report.contains("2 calls"), "{command_line}: {report}");
    }
}
