//! `--as-gcloud`, with these tests in the place of a harness.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use serde_json::{Value as Json, json};
use tempfile::tempdir;

use crate::server::{ServerProcess, dslens};

/// A run of `serve --as-gcloud`, whose command says where the stand-in is and then only waits.
struct HarnessRun {
    process: Child,
    stand_in: PathBuf,
    folder: PathBuf,
}

impl HarnessRun {
    fn start(folder: &Path) -> Self {
        let script = "command -v gcloud; read -r line; true";
        let mut command = dslens(folder, &["serve", "--as-gcloud", "--", "sh", "-c", script]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = command.spawn().unwrap();

        let mut path = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut path).unwrap();
        let stand_in = PathBuf::from(path.trim_end());
        // If the stand-in were not first on the path, this could be the real gcloud.
        assert!(stand_in.with_file_name("socket").exists(), "{path}");
        Self { process, stand_in, folder: folder.to_owned() }
    }

    /// The stand-in must work with no variable set.
    fn gcloud(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.stand_in);
        command.args(arguments.split(' ')).current_dir(&self.folder).env_clear();
        command
    }

    fn output(&self, arguments: &str) -> String {
        let Output { stdout, stderr, .. } = self.gcloud(arguments).output().unwrap();
        String::from_utf8([stdout, stderr].concat()).unwrap()
    }

    fn report(self) -> String {
        String::from_utf8(self.process.wait_with_output().unwrap().stderr).unwrap()
    }
}

fn insert_new(server: &ServerProcess) -> Json {
    let mutations = json!([{"insert": {"key": {"path": [{"kind": "Pet"}]}}}]);
    let reply =
        server.call("commit", &json!({"mode": "NON_TRANSACTIONAL", "mutations": mutations}));
    reply.unwrap()["mutationResults"][0]["key"]["path"][0]["id"].take()
}

#[test]
fn each_server_has_its_own_data_and_all_are_in_one_report_however_they_end() {
    let folder = tempdir().unwrap();
    let run = HarnessRun::start(folder.path());
    let datastore = "beta emulators datastore start --host-port=:0 --no-store-on-disk";
    let firestore = "emulators firestore start --database-mode=datastore-mode --host-port :0";
    let killed = ServerProcess::of(&mut run.gcloud(datastore));
    let shut_down = ServerProcess::of(&mut run.gcloud(datastore));
    let left_running = ServerProcess::of(&mut run.gcloud(firestore));

    assert_eq!([insert_new(&killed), insert_new(&shut_down)], ["1", "1"]);
    assert_ne!(insert_new(&left_running), "1");
    let address = killed.address.clone();
    killed.end_with("KILL");
    shut_down.shut_down();

    let same_port = format!("emulators datastore start --host-port={address}");
    let restarted = ServerProcess::of(&mut run.gcloud(&same_port));
    assert_eq!(insert_new(&restarted), "1");

    let report = run.report();
    assert!(report.contains("4 calls of 1 shape"), "{report}");
}

#[test]
fn env_init_names_the_server_of_its_folder_and_an_export_is_there_when_it_has_ended() {
    let folder = tempdir().unwrap();
    let run = HarnessRun::start(folder.path());
    let start = "beta emulators datastore start --host-port=localhost:0 --no-store-on-disk";
    let first = format!("{start} --data-dir=a --project=shop --export-on-exit=out");
    let server = ServerProcess::of(&mut run.gcloud(&first));
    let _other = ServerProcess::of(&mut run.gcloud(&format!("{start} --data-dir=b")));

    let exports = run.output("beta emulators datastore env-init --data-dir a");
    assert!(exports.contains(&format!("export DATASTORE_EMULATOR_HOST={}\n", server.address)));
    assert!(exports.ends_with("export DATASTORE_PROJECT_ID=shop\n"), "{exports}");

    insert_new(&server);
    assert!(server.end_with("TERM").contains("exported 1 entity"));
    assert_eq!(folder.path().join("out").read_dir().unwrap().count(), 1);
    run.report();
}

#[test]
fn what_is_not_modelled_is_named_to_the_caller_and_in_the_report() {
    let folder = tempdir().unwrap();
    let run = HarnessRun::start(folder.path());
    let ids = run.output("--quiet components list --format=value(id)");
    assert_eq!(ids, "beta\ncloud-datastore-emulator\ncloud-firestore-emulator\n");

    for refused in ["app deploy", "emulators firestore start", "beta emulators pubsub start"] {
        assert_eq!(run.gcloud(refused).output().unwrap().status.code(), Some(2));
        assert!(run.output(refused).contains(&format!("refuses `gcloud {refused}`")));
    }
    let eventual = "beta emulators datastore start --host-port=:0 --consistency=0.5";
    drop(ServerProcess::of(&mut run.gcloud(eventual)));

    let report = run.report();
    assert!(report.contains("refuses `gcloud app deploy`"), "{report}");
    assert!(report.contains("--consistency=0.5 is not modelled"), "{report}");
}
