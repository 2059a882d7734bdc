//! `serve`: running the server, a command against it, and the report afterwards.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use clap::Args;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::Outcome;
use super::flags::{EraFlags, find_config};
use super::import_flags::ImportFlags;
use super::output::{Painter, tell, tell_diagnostics};
use super::progress::with_bar;
use super::server_flags::{RunEnding, ServerFlags};
use crate::application::{Application, ApplicationParts, Setup};
use crate::audit::{Audit, Strictness};
use crate::error::{ErrorKind, Result};
use crate::model::Partition;
use crate::present::{self, Tone};
use crate::query::Defaults;
use crate::serve::Service;
use crate::traffic::Traffic;
use crate::workspace::Workspace;

const USUAL_PROJECT: &str = "dslens";
const ANY_FREE_PORT: &str = "127.0.0.1:0";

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
    era: EraFlags,
    /// Run this against the server, then report
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    import_flags: ImportFlags,
}

pub fn serve(args: &ServeArgs) -> Result<Outcome> {
    // The paths are data. The application is in the working folder, where its command runs.
    let config = find_config(&[])?;
    let setup =
        Setup { settings: args.era.settings(&config), config, defaults: Defaults::default() };
    let import = args.import_flags.options(Partition::default());
    let (workspace, imported) = with_bar(|progress| {
        Workspace::to_serve(args.db.as_deref(), &args.paths, &import, progress)
    })?;
    tell(imported.iter().flat_map(present::workspace::import_warnings));
    let recording = args.server.recording(&workspace, imported.as_ref())?;

    let mut options = args.server.options(setup.settings.profile, args.project.as_ref());
    // A command's own output is left alone until the report.
    if args.command.is_empty() {
        options.on_refusal = tell_diagnostics;
    }
    let service = Arc::new(Service::new(Arc::new(workspace), options)?);
    let status = serve_until_done(args, &service)?;

    let traffic = service.traffic();
    if let Some(recording) = recording {
        let ending = if status == 0 { RunEnding::Finished } else { RunEnding::Failed };
        recording.save(&traffic, ending)?;
    }
    let audit = audit_of_run(&traffic, args.server.indexes.as_deref(), setup);
    let report = present::traffic::report(&traffic, &audit);
    // The report has nowhere else to go, and a closed terminal must not change the exit status.
    let _ = Painter::stderr().sections(&mut std::io::stderr(), &report);

    if status != 0 {
        return Ok(Outcome::Status(status));
    }
    let config = &audit.application.setup.config;
    let was_refused = traffic.refusals().any(|refused| !refused.is_ignored_by(config));
    // A refused query fails a command's run. A server that ran alone has nothing to fail.
    Ok(Outcome::of(!was_refused || args.command.is_empty()))
}

/// Serves until the command ends or a signal comes. Returns the command's exit status.
fn serve_until_done(args: &ServeArgs, service: &Arc<Service>) -> Result<u8> {
    let stop = Arc::new(AtomicBool::new(false));
    let is_over = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // Once the server has stopped, a signal ends the process as usual, even during the report.
        signal_hook::flag::register_conditional_default(signal, is_over.clone())?;
        signal_hook::flag::register(signal, stop.clone())?;
    }

    let status = match &args.command[..] {
        [] => {
            let listening = args.server.listen(service, None, stop.clone())?;
            wait_for_stop(listening.address, &stop);
            0
        }
        [program, arguments @ ..] => {
            let listening = args.server.listen(service, Some(ANY_FREE_PORT), stop.clone())?;
            let mut command = Command::new(program);
            command.args(arguments).envs(variables(listening.address, args.project.as_deref()));
            run(&mut command, &stop)?
        }
    };
    is_over.store(true, Relaxed);
    Ok(status)
}

fn wait_for_stop(address: SocketAddr, stop: &AtomicBool) {
    tell([
        Tone::Good.line(format!("serving Datastore on {address}; Ctrl+C stops it and reports")),
        Tone::Plain.line(format!("export DATASTORE_EMULATOR_HOST={address}")),
    ]);
    while !stop.load(Relaxed) {
        std::thread::sleep(Duration::from_millis(50));
    }
    // This gives the reply to `/shutdown` time to leave.
    std::thread::sleep(Duration::from_millis(20));
}

/// The variables that Google's `env-init` exports. A project that is set already stays.
fn variables(address: SocketAddr, project: Option<&str>) -> Vec<(&'static str, String)> {
    const PROJECT_VARIABLES: [&str; 3] =
        ["DATASTORE_PROJECT_ID", "DATASTORE_DATASET", "GOOGLE_CLOUD_PROJECT"];
    let mut values = PROJECT_VARIABLES.iter().filter_map(|name| std::env::var(name).ok());
    let already_set = values.find(|value| !value.is_empty());
    let project = project.or(already_set.as_deref()).unwrap_or(USUAL_PROJECT);

    let mut variables = vec![
        ("DATASTORE_EMULATOR_HOST", address.to_string()),
        ("DATASTORE_EMULATOR_HOST_PATH", format!("{address}/datastore")),
        ("DATASTORE_HOST", format!("http://{address}")),
    ];
    variables.extend(PROJECT_VARIABLES.map(|name| (name, project.to_owned())));
    variables
}

/// Runs the command to its end. Ctrl+C reaches it too, and it gets a moment to end by itself.
fn run(command: &mut Command, stop: &AtomicBool) -> Result<u8> {
    const TICK: Duration = Duration::from_millis(10);
    const TICKS_OF_GRACE: u32 = 500;
    const INTERRUPTED: u8 = 130;

    let program = command.get_program().display().to_string();
    let mut child = command
        .spawn()
        .map_err(|cause| ErrorKind::Usage.because(format!("cannot run {program}: {cause}")))?;
    let mut ticks_since_stop = 0;
    loop {
        if let Some(status) = child.try_wait()? {
            // A command that a signal ended has no code, and gets the one that shells give for
            // Ctrl+C.
            return Ok(status.code().map_or(INTERRUPTED, |code| u8::try_from(code).unwrap_or(1)));
        }
        if stop.load(Relaxed) {
            ticks_since_stop += 1;
        }
        if ticks_since_stop == TICKS_OF_GRACE {
            child.kill()?;
        }
        std::thread::sleep(TICK);
    }
}

/// Audits the application in the working folder, with this run's traffic as one more origin.
fn audit_of_run(traffic: &Traffic, index_file: Option<&Path>, setup: Setup) -> Audit {
    let folders: Vec<_> = application_folder(traffic, &setup).into_iter().collect();
    let parts = ApplicationParts { paths: &folders, index_file, ..ApplicationParts::default() };
    let read = with_bar(|progress| Application::read(parts, setup.clone(), progress));
    let mut application = read.unwrap_or_else(|error| {
        tell([Tone::Warn.line(format!("the report is of the traffic alone: {error}"))]);
        Application::unknown(setup)
    });
    application.add_traffic(traffic);
    Audit::of(application, Strictness::Lenient)
}

/// The folder to read the application's source from, unless that would be a waste of time.
fn application_folder(traffic: &Traffic, setup: &Setup) -> Option<PathBuf> {
    if traffic.workload().statements.is_empty() {
        return None;
    }
    if let Some(folder) = setup.config.folder() {
        return Some(folder.to_owned());
    }
    // A server that was started in the home folder or at the root is not inside an application.
    let current = std::env::current_dir().ok()?;
    let is_home = etcetera::home_dir().is_ok_and(|home| home == current);
    if is_home || current.parent().is_none() {
        return None;
    }
    Some(".".into())
}
