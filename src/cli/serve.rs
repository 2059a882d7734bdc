//! `serve`, and the server beside the explorer.

use std::ffi::OsString;
use std::io::Write;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use clap::Args;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::Outcome;
use super::flags::ProfileFlag;
use super::import_flags::ImportFlags;
use super::output::{Painter, tell, tell_diagnostics};
use super::progress::with_bar;
use crate::error::{Error, ErrorKind, Result};
use crate::formats::replace_file;
use crate::model::Partition;
use crate::present::{self, Tone};
use crate::rules::Profile;
use crate::serve::{Listening, Options, Server, Service};
use crate::workspace::Workspace;

const USUAL_ADDRESS: &str = "127.0.0.1:8081";
const USUAL_PROJECT: &str = "dslens";

#[derive(Args)]
#[command(next_help_heading = "The server")]
#[group(id = "server")]
pub struct ServerFlags {
    /// Where to listen; port 0 picks a free one [default: 127.0.0.1:8081, or a free port for a COMMAND]
    #[arg(long, value_name = "H:P")]
    host_port: Option<String>,
    /// Refuse the queries that this index file does not serve [default: build indexes as needed]
    #[arg(long, value_name = "FILE")]
    indexes: Option<PathBuf>,
    /// At the end, write the queries' shapes and counts here, without their values
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// A web page that may call the server, such as http://localhost:3000; may be repeated
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
}

impl ServerFlags {
    pub fn options(&self, profile: &'static Profile, project: Option<&String>) -> Options {
        Options {
            project: project.cloned(),
            indexes: self.indexes.clone(),
            ..Options::under(profile)
        }
    }

    /// `/shutdown` sets `stop`.
    pub fn listen(
        &self,
        service: &Arc<Service>,
        usual: Option<&str>,
        stop: Arc<AtomicBool>,
    ) -> Result<Listening> {
        // Found out at the end, this would lose the recording.
        if let Some(folder) = self.record.as_ref().and_then(|path| path.parent())
            && !Path::new(".").join(folder).is_dir()
        {
            return Err(ErrorKind::Usage
                .because(format!("--record: there is no folder {}", folder.display())));
        }
        let wanted = self.host_port.as_deref().or(usual).unwrap_or(USUAL_ADDRESS);
        let fault =
            |cause: String| ErrorKind::Usage.because(format!("cannot listen on {wanted}: {cause}"));
        let found = wanted
            .to_socket_addrs()
            .map_err(|cause| fault(format!("{cause}; expected HOST:PORT")))?;
        let address = found
            .min_by_key(SocketAddr::is_ipv6)
            .ok_or_else(|| fault("there is no such host".into()))?;
        let on_shutdown = Box::new(move || stop.store(true, Relaxed));
        let server =
            Server { service: service.clone(), origins: self.allow_origin.clone(), on_shutdown };
        let listening = server
            .listen(address)
            .map_err(|cause| fault(format!("{cause}; --host-port names another place")))?;
        if !address.ip().is_loopback() {
            tell([Tone::Warn.line(format!(
                "warning: anyone who can reach {} can read and change the data",
                listening.address
            ))]);
        }
        Ok(listening)
    }

    pub fn save_recording(&self, service: &Service) -> Result<()> {
        let Some(path) = &self.record else { return Ok(()) };
        let text = present::traffic::recording(&service.traffic());
        replace_file(path, |out| out.write_all(text.as_bytes()).map_err(Error::from))
    }
}

#[derive(Args)]
pub struct ServeArgs {
    /// Data to import first
    paths: Vec<PathBuf>,
    /// The workspace to keep the data in, made if need be [default: in memory]
    #[arg(long, value_name = "FILE")]
    db: Option<PathBuf>,
    /// The project that sees the imported data [default: the first that a request names]
    #[arg(long, value_name = "ID")]
    project: Option<String>,
    #[command(flatten)]
    profile: ProfileFlag,
    /// Run this against the server, then report
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    import_flags: ImportFlags,
}

pub fn serve(args: &ServeArgs) -> Result<Outcome> {
    let import = args.import_flags.options(Partition::default());
    let workspace = with_bar(|progress| {
        Workspace::to_serve(args.db.as_deref(), &args.paths, &import, progress)
    })?;
    let mut options = args.server.options(args.profile.profile, args.project.as_ref());
    // A command's own output is left alone until the report.
    if args.command.is_empty() {
        options.on_refusal = tell_diagnostics;
    }
    let (service, stop) =
        (Arc::new(Service::new(Arc::new(workspace), options)?), Arc::new(AtomicBool::new(false)));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, stop.clone())?;
    }
    let free_port = (!args.command.is_empty()).then_some("127.0.0.1:0");
    let listening = args.server.listen(&service, free_port, stop.clone())?;
    let status = match &args.command[..] {
        [] => wait(listening.address, &stop),
        [program, arguments @ ..] => {
            let mut command = Command::new(program);
            run(
                command.args(arguments).envs(variables(listening.address, args.project.as_deref())),
                &stop,
            )?
        }
    };
    drop(listening);
    let was_refused = report(&service)?;
    args.server.save_recording(&service)?;
    Ok(match status {
        0 => Outcome::of(!was_refused || args.command.is_empty()),
        status => Outcome::Status(status),
    })
}

fn wait(address: SocketAddr, stop: &AtomicBool) -> u8 {
    tell([
        Tone::Good.line(format!("serving Datastore on {address}; Ctrl+C stops it and reports")),
        Tone::Plain.line(format!("export DATASTORE_EMULATOR_HOST={address}")),
    ]);
    while !stop.load(Relaxed) {
        std::thread::sleep(Duration::from_millis(50));
    }
    // For the reply to `/shutdown` to leave.
    std::thread::sleep(Duration::from_millis(20));
    0
}

/// Those that Google's `env-init` exports. A project that is set already stays.
fn variables(address: SocketAddr, project: Option<&str>) -> Vec<(&'static str, String)> {
    let names = ["DATASTORE_PROJECT_ID", "DATASTORE_DATASET", "GOOGLE_CLOUD_PROJECT"];
    let set = names.iter().find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty()));
    let project = project.or(set.as_deref()).unwrap_or(USUAL_PROJECT);
    let places = [
        ("DATASTORE_EMULATOR_HOST", address.to_string()),
        ("DATASTORE_EMULATOR_HOST_PATH", format!("{address}/datastore")),
        ("DATASTORE_HOST", format!("http://{address}")),
    ];
    places.into_iter().chain(names.map(|name| (name, project.to_owned()))).collect()
}

/// Ctrl+C reaches the command too, which gets a moment to end by itself.
fn run(command: &mut Command, stop: &AtomicBool) -> Result<u8> {
    const TICK: Duration = Duration::from_millis(10);
    const TICKS_OF_GRACE: u32 = 500;
    let program = command.get_program().display().to_string();
    let mut child = command
        .spawn()
        .map_err(|cause| ErrorKind::Usage.because(format!("cannot run {program}: {cause}")))?;
    let mut ticks_since_stop = 0;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status.code().map_or(130, |code| u8::try_from(code).unwrap_or(1)));
        }
        ticks_since_stop += u32::from(stop.load(Relaxed));
        if ticks_since_stop == TICKS_OF_GRACE {
            child.kill()?;
        }
        std::thread::sleep(TICK);
    }
}

/// On standard error, apart from the command's output. Says whether a query was refused.
fn report(service: &Service) -> Result<bool> {
    let (traffic, out) = (service.traffic(), &mut std::io::stderr());
    writeln!(out)?;
    tell([Tone::Heading.line(format!("dslens: {}", present::traffic::summary(&traffic)))]);
    for (title, lines) in present::traffic::report(&traffic) {
        Painter::stderr().section(out, title, lines)?;
    }
    Ok(traffic.refusals().next().is_some())
}
