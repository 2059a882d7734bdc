//! Answering the stand-in's calls, and running the servers that they start.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read};
use std::net::SocketAddr;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tempfile::TempDir;

use super::arguments::{GcloudArguments, GcloudCommand};
use super::components;
use super::relay::{GcloudCall, GcloudReply, SOCKET_VARIABLE, send};
use crate::cli::server_flags::{
    ServerFlags, USUAL_PORT, emulator_variables, exposure_warning, ready_lines,
};
use crate::error::{ErrorKind, Result};
use crate::formats::ImportOptions;
use crate::model::Progress;
use crate::model::text::printable;
use crate::rules::Profile;
use crate::serve::{ImitatedEmulator, Listening, Service};
use crate::traffic::Traffic;
use crate::workspace::Workspace;

const FIRESTORE_PORT: u16 = 8080;
const TICK: Duration = Duration::from_millis(20);
/// A harness that kills one stand-in may start the next before the first one's port is free.
const PORT_PATIENCE: Duration = Duration::from_secs(1);
/// A stand-in sends its call as soon as it has connected.
const CALL_PATIENCE: Duration = Duration::from_secs(10);

/// What the servers that the stand-in started have in common.
pub struct GcloudHost<'a> {
    pub flags: &'a ServerFlags,
    pub profile: &'static Profile,
    /// The server that `dslens serve` started itself, which `env-init` names until there is another.
    pub first_address: SocketAddr,
    pub project: &'a str,
}

/// What came of the stand-in's calls.
pub struct GcloudRun {
    pub traffic: Traffic,
    /// Harnesses hide gcloud's output, so its warnings and refusals are kept for the report.
    pub warnings: Vec<String>,
}

/// A server that has been started, for `env-init` to name.
struct StartedServer {
    data_dir: Option<PathBuf>,
    address: SocketAddr,
    project: String,
}

/// The state that the threads of all calls share.
struct GcloudCalls<'a> {
    host: &'a GcloudHost<'a>,
    started: Mutex<Vec<StartedServer>>,
    run: Mutex<GcloudRun>,
    is_over: AtomicBool,
}

impl GcloudHost<'_> {
    /// Answers calls while `run` runs. It is given the `PATH` that has the stand-in first.
    pub fn during<T>(&self, run: impl FnOnce(OsString) -> Result<T>) -> Result<(T, GcloudRun)> {
        // Only this user can enter the folder, and so call the socket.
        let private = std::fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("dslens").permissions(private).tempdir()?;
        let socket = folder.path().join("socket");
        let listener = UnixListener::bind(&socket)?;
        let script = write_script(&folder, &socket)?;
        let path = path_starting_with(folder.path())?;

        let calls = GcloudCalls {
            host: self,
            started: Mutex::default(),
            run: Mutex::new(GcloudRun {
                traffic: Traffic::new(self.profile),
                warnings: Vec::new(),
            }),
            is_over: AtomicBool::new(false),
        };
        // The listener does not block, so that it sees the end even if the folder has been deleted.
        listener.set_nonblocking(true)?;
        let outcome = std::thread::scope(|scope| {
            scope.spawn(|| calls.accept(&listener));
            let outcome = require_runnable(&script).and_then(|()| run(path));
            calls.is_over.store(true, Relaxed);
            outcome
        })?;
        Ok((outcome, calls.run.into_inner()))
    }
}

fn write_script(folder: &TempDir, socket: &Path) -> Result<PathBuf> {
    let socket = shell_word(socket)?;
    let program = shell_word(&std::env::current_exe()?)?;
    let text = format!("#!/bin/sh\nexport {SOCKET_VARIABLE}={socket}\nexec {program} \"$@\"\n");

    let script = folder.path().join("gcloud");
    std::fs::write(&script, text)?;
    std::fs::set_permissions(&script, std::fs::Permissions::from_mode(0o700))?;
    Ok(script)
}

fn shell_word(path: &Path) -> Result<String> {
    let quoted = path.to_str().and_then(|text| shlex::try_quote(text).ok());
    let cause = format!("--as-gcloud cannot name {} in a script", path.display());
    Ok(quoted.ok_or_else(|| ErrorKind::Usage.because(cause))?.into_owned())
}

fn path_starting_with(folder: &Path) -> Result<OsString> {
    let usual = std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    let folders = [folder.to_owned()].into_iter().chain(std::env::split_paths(&usual));
    Ok(std::env::join_paths(folders).map_err(io::Error::other)?)
}

/// A search of `PATH` passes over a script that cannot be run, and would find the real gcloud.
fn require_runnable(script: &Path) -> Result<()> {
    let status = Command::new(script).args(["components", "list"]).stdout(Stdio::null()).status();
    if status.is_ok_and(|status| status.success()) {
        return Ok(());
    }
    Err(ErrorKind::Io.because(format!(
        "{} cannot be run; set TMPDIR to a folder that allows programs",
        script.display()
    )))
}

impl GcloudCalls<'_> {
    /// Returns once the run is over and every server has stopped.
    fn accept(&self, listener: &UnixListener) {
        std::thread::scope(|scope| {
            while !self.is_over.load(Relaxed) {
                match listener.accept() {
                    Ok((socket, _)) => drop(scope.spawn(move || self.answer(&socket))),
                    Err(_) => std::thread::sleep(TICK),
                }
            }
        });
    }

    fn answer(&self, socket: &UnixStream) {
        let status = match self.carry_out(socket) {
            Ok(()) => 0,
            Err(error) => {
                self.warn(socket, error.to_string());
                2
            }
        };
        reply(socket, &GcloudReply::Exit(status));
    }

    fn warn(&self, socket: &UnixStream, warning: String) {
        reply(socket, &GcloudReply::Stderr(printable(&warning).into_owned()));
        let warnings = &mut self.run.lock().warnings;
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    fn carry_out(&self, socket: &UnixStream) -> Result<()> {
        socket.set_nonblocking(false)?;
        socket.set_read_timeout(Some(CALL_PATIENCE))?;
        let mut line = String::new();
        BufReader::new(socket).read_line(&mut line)?;
        let call: GcloudCall = serde_json::from_str(&line).map_err(io::Error::from)?;

        let (command, arguments) = GcloudArguments::read(&call)?;
        let output = match command {
            GcloudCommand::Start(emulator) => return self.serve(emulator, &arguments, socket),
            GcloudCommand::EnvInit => self.exports(arguments.emulator.data_dir.as_deref())?,
            GcloudCommand::ListComponents => {
                components::listing(arguments.format.as_deref(), arguments.filter.as_deref())?
            }
        };
        reply(socket, &GcloudReply::Stdout(output));
        Ok(())
    }

    /// What `env-init` prints. As in gcloud, the data folder says which server is meant.
    fn exports(&self, data_dir: Option<&Path>) -> Result<String> {
        let started = self.started.lock();
        let server = started.iter().rfind(|server| server.data_dir.as_deref() == data_dir);
        let variables = match (server, data_dir) {
            (Some(server), _) => emulator_variables(server.address, &server.project),
            (None, None) => emulator_variables(self.host.first_address, self.host.project),
            (None, Some(folder)) => {
                let cause = format!("no emulator was started with --data-dir={}", folder.display());
                return Err(ErrorKind::NotFound.because(cause));
            }
        };

        let mut lines = Vec::new();
        for (name, value) in variables {
            // A shell runs these lines, and the project is the caller's text.
            let is_plain = value.chars().all(|c| c.is_alphanumeric() || "-_.:/[]".contains(c));
            let value = if is_plain { value } else { shell_word(Path::new(&value))? };
            lines.push(format!("export {name}={value}"));
        }
        Ok(lines.join("\n"))
    }

    /// Runs one server, with data of its own, until its stand-in ends or it is told to shut down.
    fn serve(
        &self,
        emulator: ImitatedEmulator,
        arguments: &GcloudArguments,
        socket: &UnixStream,
    ) -> Result<()> {
        let flags = &arguments.emulator;
        for warning in flags.not_modelled()? {
            self.warn(socket, warning);
        }
        let service = Arc::new(self.new_service(emulator, arguments)?);
        let is_shut_down = Arc::new(AtomicBool::new(false));
        let listening = self.listen(emulator, arguments, &service, &is_shut_down)?;

        let address = listening.address;
        if let Some(warning) = exposure_warning(address) {
            self.warn(socket, warning);
        }
        self.started.lock().push(StartedServer {
            data_dir: flags.data_dir.clone(),
            address,
            project: arguments.project.as_deref().unwrap_or(self.host.project).to_owned(),
        });
        if !flags.is_silent() {
            let name =
                if emulator == ImitatedEmulator::Firestore { "firestore" } else { "datastore" };
            for line in ready_lines(address) {
                reply(socket, &GcloudReply::Stderr(format!("[{name}] {line}")));
            }
        }

        socket.set_read_timeout(Some(TICK))?;
        while !self.is_over.load(Relaxed) && is_still_open(socket) {
            if is_shut_down.load(Relaxed) {
                // This gives the reply to `/shutdown` time to leave.
                std::thread::sleep(TICK);
                break;
            }
        }
        drop(listening);
        self.run.lock().traffic.merge(&service.traffic());

        if let Some(done) = flags.export_on_exit(&service)? {
            reply(socket, &GcloudReply::Stderr(printable(&done).into_owned()));
        }
        Ok(())
    }

    fn new_service(
        &self,
        emulator: ImitatedEmulator,
        arguments: &GcloudArguments,
    ) -> Result<Service> {
        let flags = &arguments.emulator;
        let (workspace, _) = Workspace::to_serve(
            None,
            flags.import_data.as_slice(),
            &ImportOptions::default(),
            &Progress::default(),
        )?;
        // An emulator answers any project, so the seed data goes to whichever asks first.
        let mut options = self.host.flags.options(self.host.profile, None);
        self.host.flags.imitate(emulator, &mut options);
        if let Some(file) = flags.required_indexes() {
            options.indexes = Some(file.clone());
        }
        Service::new(Arc::new(workspace), options)
    }

    fn listen(
        &self,
        emulator: ImitatedEmulator,
        arguments: &GcloudArguments,
        service: &Arc<Service>,
        is_shut_down: &Arc<AtomicBool>,
    ) -> Result<Listening> {
        let host_port = arguments.host_port.as_deref().unwrap_or_default();
        let usual_port =
            if emulator == ImitatedEmulator::Firestore { FIRESTORE_PORT } else { USUAL_PORT };
        let started = Instant::now();
        loop {
            let outcome =
                self.host.flags.listen_at(host_port, usual_port, service, is_shut_down.clone());
            if outcome.is_ok() || started.elapsed() > PORT_PATIENCE {
                return outcome;
            }
            std::thread::sleep(TICK);
        }
    }
}

/// A stand-in that has been killed cannot be told anything, and that is no fault.
fn reply(socket: &UnixStream, reply: &GcloudReply) {
    let _ = send(socket, reply);
}

/// Waits for the socket's timeout, unless the stand-in closes its end first.
fn is_still_open(mut socket: &UnixStream) -> bool {
    use io::ErrorKind::{Interrupted, TimedOut, WouldBlock};

    match socket.read(&mut [0]) {
        Ok(bytes) => bytes > 0,
        Err(cause) => matches!(cause.kind(), WouldBlock | TimedOut | Interrupted),
    }
}
