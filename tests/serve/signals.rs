//! Signals, and what still happens after one.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use tempfile::tempdir;

use crate::server::{ServerProcess, dslens, signal};

#[test]
fn a_signal_reaches_the_commands_own_child() {
    let folder = tempdir().unwrap();
    // The outer shell waits for the inner one, and passes nothing on itself.
    let inner = "trap 'touch told; exit' TERM; echo ready; sleep 60 & wait";
    let outer = r#"trap : TERM; sh -c "$0"; exit 3"#;
    let mut command = dslens(folder.path(), &["serve", "--", "sh", "-c", outer, inner]);
    let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(process.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();

    signal(&process, "TERM");
    assert_eq!(process.wait().unwrap().code(), Some(3));
    assert!(folder.path().join("told").exists());
}

#[test]
fn a_commands_death_by_a_signal_is_reported_as_that() {
    let folder = tempdir().unwrap();
    let arguments = ["serve", "--", "sh", "-c", "kill -s KILL $$"];
    let output = dslens(folder.path(), &arguments).output().unwrap();
    assert_eq!(output.status.code(), Some(137));
    assert!(String::from_utf8_lossy(&output.stderr).contains("ended by SIGKILL"));
}

#[test]
fn the_report_survives_a_hangup() {
    // Under `nohup` the server would inherit an ignored signal, and rightly go on ignoring it. A
    // signal that is caught here has its usual effect in a child.
    signal_hook::flag::register(signal_hook::consts::SIGHUP, Default::default()).unwrap();
    let folder = tempdir().unwrap();
    let server = ServerProcess::start(folder.path(), &[]);
    server.gql("SELECT * FROM Book");
    let report = server.end_with("HUP");
    assert!(report.contains("1 call of 1 shape"), "{report}");
}
