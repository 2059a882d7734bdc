//! The flags of the server, which runs alone or beside the explorer.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clap::Args;

use super::flags::ForceFlag;
use super::output::tell;
use crate::error::{ErrorKind, Result};
use crate::formats::output::{Fullness, Outputs};
use crate::formats::{Input, workload};
use crate::present::{self, Tone};
use crate::query::{Defaults, Statement};
use crate::rules::Profile;
use crate::serve::{HttpServer, Listening, Options, Service};
use crate::traffic::Traffic;
use crate::workspace::{Imported, Workspace};

const USUAL_ADDRESS: &str = "127.0.0.1:8081";

#[derive(Args)]
#[command(next_help_heading = "The server")]
#[group(id = "server", args = ["host_port", "indexes", "record", "allow_origin"])]
pub struct ServerFlags {
    /// Where to listen; port 0 picks a free one [default: 127.0.0.1:8081, or a free port for a COMMAND]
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
            ..Options::under(profile)
        }
    }

    /// Starts listening, at `usual` unless a flag says where. `/shutdown` sets `stop`.
    pub fn listen(
        &self,
        service: &Arc<Service>,
        usual: Option<&str>,
        stop: Arc<AtomicBool>,
    ) -> Result<Listening> {
        let wanted = self.host_port.as_deref().or(usual).unwrap_or(USUAL_ADDRESS);
        let cannot_listen =
            |cause: String| ErrorKind::Usage.because(format!("cannot listen on {wanted}: {cause}"));
        let address = resolve(wanted).map_err(cannot_listen)?;

        let server = HttpServer {
            service: service.clone(),
            origins: self.allow_origin.clone(),
            on_shutdown: Box::new(move || stop.store(true, Relaxed)),
        };
        let listening = server
            .listen(address)
            .map_err(|cause| cannot_listen(format!("{cause}; --host-port names another place")))?;
        if !address.ip().is_loopback() {
            let address = listening.address;
            let warning =
                format!("warning: anyone who can reach {address} can read and change the data");
            tell([Tone::Warn.line(warning)]);
        }
        Ok(listening)
    }

    /// Checks the file to record in. A refusal at the end of the run would lose the recording.
    pub fn recording(
        &self,
        workspace: &Workspace,
        imported: Option<&Imported>,
    ) -> Result<Option<Recording>> {
        let Some(path) = &self.record else { return Ok(None) };
        let inputs = workspace.path().map(Path::to_owned).into_iter().chain(self.indexes.clone());
        let imported_files = imported.map(|imported| imported.inputs.clone()).unwrap_or_default();
        let outputs = Outputs::new(self.force.overwrite(), inputs).also_reading(imported_files);
        outputs.check(path)?;
        Ok(Some(Recording { path: path.clone(), outputs }))
    }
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
