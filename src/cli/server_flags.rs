//! The flags of the server, which runs alone or beside the explorer.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clap::Args;

use super::flags::{ForceFlag, one_of};
use super::output::tell;
use crate::error::{ErrorKind, Result};
use crate::formats::output::{Fullness, Outputs};
use crate::formats::{Input, workload};
use crate::present::{self, Tone};
use crate::query::{Defaults, Statement};
use crate::rules::Profile;
use crate::serve::{Concurrency, HttpServer, ImitatedEmulator, Listening, Options, Service};
use crate::store::IdPolicy;
use crate::traffic::Traffic;
use crate::workspace::{Imported, Workspace};

pub const USUAL_PROJECT: &str = "dslens";
pub const USUAL_PORT: u16 = 8081;
const LOOPBACK: &str = "127.0.0.1";

const ID_POLICIES: &[(&str, IdPolicy)] =
    &[("scattered", IdPolicy::Scattered), ("sequential", IdPolicy::Sequential)];
const CONCURRENCY_MODES: &[(&str, Concurrency)] = &[
    ("pessimistic", Concurrency::Pessimistic),
    ("optimistic", Concurrency::Optimistic),
    ("entity-groups", Concurrency::EntityGroups),
];

#[derive(Args)]
#[command(next_help_heading = "The server")]
#[group(id = "server", args = ["host_port", "indexes", "record", "allow_origin", "ids", "concurrency"])]
pub struct ServerFlags {
    /// Where to listen; :PORT is on loopback, and port 0 picks a free one [default: 127.0.0.1:8081, or a free port for a COMMAND]
    #[arg(long, value_name = "H:P")]
    host_port: Option<String>,
    /// Refuse the queries that this index file does not serve [default: build indexes as needed]
    #[arg(long, value_name = "FILE")]
    pub indexes: Option<PathBuf>,
    /// At the end, write the queries' shapes and counts here, without their values
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    #[command(flatten)]
    force: ForceFlag,
    /// A web page that may call the server, such as http://localhost:3000; may be repeated
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// Which ids new entities get; sequential gives 1, 2, 3 [default: scattered, as in production]
    #[arg(long, value_name = "POLICY", value_parser = one_of(ID_POLICIES))]
    ids: Option<IdPolicy>,
    /// What happens when two transactions want the same data [default: the profile's]
    #[arg(long, value_name = "MODE", value_parser = one_of(CONCURRENCY_MODES))]
    concurrency: Option<Concurrency>,
}

/// The file that `--record` names, which is known to be safe to write.
pub struct Recording {
    path: PathBuf,
    outputs: Outputs,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RunEnding {
    Finished,
    /// The command failed, so it may have stopped before it had sent all its queries.
    Failed,
}

impl ServerFlags {
    pub fn options(&self, profile: &'static Profile, project: Option<&String>) -> Options {
        Options {
            project: project.cloned(),
            indexes: self.indexes.clone(),
            ids: self.ids.unwrap_or_default(),
            concurrency: self.concurrency.unwrap_or(Concurrency::of(profile)),
            ..Options::under(profile)
        }
    }

    /// Has a server behave as this emulator does, except where a flag says otherwise.
    pub fn imitate(&self, emulator: ImitatedEmulator, options: &mut Options) {
        options.imitates = Some(emulator);
        options.ids = self.ids.unwrap_or(emulator.ids());
        options.concurrency = self.concurrency.unwrap_or(emulator.concurrency());
    }

    /// Whether a flag says which ids to give.
    pub fn chooses_ids(&self) -> bool {
        self.ids.is_some()
    }

    /// Starts listening, at `usual` unless a flag says where. `/shutdown` sets `stop`.
    pub fn listen(
        &self,
        service: &Arc<Service>,
        usual: Option<&str>,
        stop: Arc<AtomicBool>,
    ) -> Result<Listening> {
        let wanted = self.host_port.as_deref().or(usual).unwrap_or_default();
        let listening = self.listen_at(wanted, USUAL_PORT, service, stop)?;
        tell(exposure_warning(listening.address).map(|warning| Tone::Warn.line(warning)));
        Ok(listening)
    }

    /// `host_port` may leave out its host, or its port, or both.
    pub fn listen_at(
        &self,
        host_port: &str,
        usual_port: u16,
        service: &Arc<Service>,
        stop: Arc<AtomicBool>,
    ) -> Result<Listening> {
        let wanted = completed(host_port, usual_port);
        let cannot_listen =
            |cause: String| ErrorKind::Usage.because(format!("cannot listen on {wanted}: {cause}"));
        let address = resolve(&wanted).map_err(cannot_listen)?;

        let server = HttpServer {
            service: service.clone(),
            origins: self.allow_origin.clone(),
            on_shutdown: Box::new(move || stop.store(true, Relaxed)),
        };
        server
            .listen(address)
            .map_err(|cause| cannot_listen(format!("{cause}; --host-port names another place")))
    }

    /// Checks the file to record in. A refusal at the end of the run would lose the recording.
    pub fn recording(
        &self,
        workspace: &Workspace,
        imported: Option<&Imported>,
    ) -> Result<Option<Recording>> {
        let Some(path) = &self.record else { return Ok(None) };
        let outputs = self.outputs_for(path, workspace, imported)?;
        Ok(Some(Recording { path: path.clone(), outputs }))
    }

    /// Checks now that a file can be written at the end of the run, and is none of its inputs.
    pub fn outputs_for(
        &self,
        path: &Path,
        workspace: &Workspace,
        imported: Option<&Imported>,
    ) -> Result<Outputs> {
        let inputs = workspace.path().map(Path::to_owned).into_iter().chain(self.indexes.clone());
        let imported_files = imported.map(|imported| imported.inputs.clone()).unwrap_or_default();
        let outputs = Outputs::new(self.force.overwrite(), inputs).also_reading(imported_files);
        outputs.check(path)?;
        Ok(outputs)
    }
}

pub fn exposure_warning(address: SocketAddr) -> Option<String> {
    if address.ip().is_loopback() {
        return None;
    }
    Some(format!("warning: anyone who can reach {address} can read and change the data"))
}

/// The variables that Google's `env-init` exports.
pub fn emulator_variables(address: SocketAddr, project: &str) -> Vec<(&'static str, String)> {
    vec![
        ("DATASTORE_DATASET", project.to_owned()),
        ("DATASTORE_EMULATOR_HOST", address.to_string()),
        ("DATASTORE_EMULATOR_HOST_PATH", format!("{address}/datastore")),
        ("DATASTORE_HOST", format!("http://{address}")),
        ("DATASTORE_PROJECT_ID", project.to_owned()),
    ]
}

/// What Google's emulators print once they listen. Harnesses wait for these very words.
pub fn ready_lines(address: SocketAddr) -> [String; 3] {
    [
        format!("API endpoint: http://{address}"),
        format!("export DATASTORE_EMULATOR_HOST={address}"),
        "Dev App Server is now running.".to_owned(),
    ]
}

/// Fills in what gcloud's `[HOST][:PORT]` leaves out.
fn completed(host_port: &str, usual_port: u16) -> String {
    // An IPv6 address has colons of its own, inside brackets.
    let has_port = host_port.contains(':') && !host_port.ends_with(']');
    let mut completed = host_port.to_owned();
    if !has_port {
        completed += &format!(":{usual_port}");
    }
    if completed.starts_with(':') {
        completed.insert_str(0, LOOPBACK);
    }
    completed
}

/// An IPv4 address is preferred, because that is what clients are usually given.
fn resolve(host_port: &str) -> Result<SocketAddr, String> {
    let found =
        host_port.to_socket_addrs().map_err(|cause| format!("{cause}; expected HOST:PORT"))?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "there is no such host".to_owned())
}

impl Recording {
    pub fn save(mut self, traffic: &Traffic, ending: RunEnding) -> Result<()> {
        let mut statements = traffic.workload().statements;
        if statements.is_empty() && self.path.exists() {
            let path = self.path.display();
            tell([Tone::Warn.line(format!("no query arrived, so {path} is left as it was"))]);
            return Ok(());
        }
        // A failed run may not have sent every query, so the file keeps those that it had.
        if ending == RunEnding::Failed {
            let mut unseen = self.earlier_statements();
            unseen.retain(|old| statements.iter().all(|new| new.text() != old.text()));
            statements.extend(unseen);
        }
        let fullness = Fullness::of_count(statements.len() as u64);
        self.outputs.generate(&self.path, &present::traffic::recording(&statements), fullness)?;
        self.outputs.commit()?;
        Ok(())
    }

    /// The statements that the file holds from an earlier run. There are none if it is missing, or
    /// is not a file of queries.
    fn earlier_statements(&self) -> Vec<Statement> {
        let earlier =
            Input::at(&self.path).and_then(|input| workload::read(&input, &Defaults::default()));
        let mut statements = earlier.unwrap_or_default().statements;
        statements.retain(|statement| statement.template.shapes[0].written.query.is_ok());
        statements
    }
}

#[test]
fn an_address_without_a_host_is_on_loopback() {
    let given = ["", ":15606", "localhost", "0.0.0.0:9", "[::1]", "[::1]:9"];
    let expected = [
        "127.0.0.1:8081",
        "127.0.0.1:15606",
        "localhost:8081",
        "0.0.0.0:9",
        "[::1]:8081",
        "[::1]:9",
    ];
    assert_eq!(given.map(|host_port| completed(host_port, USUAL_PORT)), expected);
}
