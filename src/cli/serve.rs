//! `serve`: running the server, a command against it, and the report afterwards.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use clap::Args;

use super::Outcome;
use super::child::{self, CommandEnding, StopSignals};
use super::emulator_flags::EmulatorFlags;
use super::flags::{EraFlags, find_config};
use super::import_flags::ImportFlags;
use super::output::{Painter, tell, tell_diagnostics};
use super::progress::with_bar;
use super::server_flags::{RunEnding, ServerFlags, USUAL_PROJECT, emulator_variables, ready_lines};
use crate::application::{Application, ApplicationParts, Setup};
use crate::audit::{Audit, Strictness};
use crate::error::Result;
use crate::model::Partition;
use crate::present::{self, Tone};
use crate::query::Defaults;
use crate::rules::Profile;
use crate::serve::{ImitatedEmulator, Options, Service};
use crate::traffic::Traffic;
use crate::workspace::Workspace;

const ANY_FREE_PORT: &str = ":0";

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
    /// Put a stand-in for gcloud first on the command's PATH, for tests that start their own emulator
    #[arg(long, requires = "command")]
    as_gcloud: bool,
    /// Run this against the server, then report
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    import_flags: ImportFlags,
    #[command(flatten)]
    emulator: EmulatorFlags,
}

impl ServeArgs {
    /// The index file that queries are held to.
    fn required_indexes(&self) -> Option<&PathBuf> {
        self.server.indexes.as_ref().or(self.emulator.required_indexes())
    }

    fn options(&self, profile: &'static Profile) -> Options {
        let mut options = self.server.options(profile, self.project.as_ref());
        options.indexes = self.required_indexes().cloned();
        // Tests that start the Datastore emulator may still use the host that is set already.
        if self.as_gcloud && !self.server.chooses_ids() {
            options.ids = ImitatedEmulator::Datastore.ids();
        }
        // A command's own output is left alone until the report.
        if self.command.is_empty() {
            options.on_refusal = tell_diagnostics;
            options.on_refused_page = |origin| tell([present::traffic::refused_page(origin)]);
        }
        options
    }

    /// The project to give the command. One that is set already stays.
    fn project_for_command(&self) -> String {
        let variables = ["DATASTORE_PROJECT_ID", "DATASTORE_DATASET", "GOOGLE_CLOUD_PROJECT"];
        let mut values = variables.iter().filter_map(|name| std::env::var(name).ok());
        let already_set = values.find(|value| !value.is_empty());
        self.project.clone().or(already_set).unwrap_or_else(|| USUAL_PROJECT.to_owned())
    }
}

pub fn serve(args: &ServeArgs) -> Result<Outcome> {
    tell(args.emulator.not_modelled()?.iter().map(|warning| Tone::Warn.line(warning)));
    // The paths are data. The application is in the working folder, where its command runs.
    let config = find_config(&[])?;
    let setup =
        Setup { settings: args.era.settings(&config), config, defaults: Defaults::default() };
    let import = args.import_flags.options(Partition::default());
    let paths = [&args.paths, args.emulator.import_data.as_slice()].concat();
    let (workspace, imported) =
        with_bar(|progress| Workspace::to_serve(args.db.as_deref(), &paths, &import, progress))?;
    tell(imported.iter().flat_map(present::workspace::import_warnings));
    let recording = args.server.recording(&workspace, imported.as_ref())?;

    let options = args.options(setup.settings.profile);
    let service = Arc::new(Service::new(Arc::new(workspace), options)?);
    let signals = StopSignals::catch()?;
    let ending = match &args.command[..] {
        [] => serve_alone(args, &service, &signals)?,
        [program, arguments @ ..] => {
            serve_command(args, Command::new(program).args(arguments), &service, &signals)?
        }
    };
    signals.release();
    // A failed export is an error, but only after the report.
    let exported = args.emulator.export_on_exit(&service);

    let traffic = service.traffic();
    let status = ending.status();
    if let Some(recording) = recording {
        let ending = if status == 0 { RunEnding::Finished } else { RunEnding::Failed };
        recording.save(&traffic, ending)?;
    }
    let audit = audit_of_run(&traffic, args.required_indexes().map(PathBuf::as_path), setup);
    let report = present::traffic::report(&traffic, &audit);
    // The report has nowhere else to go, and a closed terminal must not change the exit status.
    let _ = Painter::stderr().sections(&mut std::io::stderr(), &report);
    tell(ending.failure().map(|how| Tone::Bad.line(how)));
    tell(exported?.map(|done| Tone::Good.line(done)));

    if status != 0 {
        return Ok(Outcome::Status(status));
    }
    let config = &audit.application.setup.config;
    let was_refused = traffic.refusals().any(|refused| !refused.is_ignored_by(config));
    // A refused query fails a command's run. A server that ran alone has nothing to fail.
    Ok(Outcome::of(!was_refused || args.command.is_empty()))
}

/// Serves until a signal or `/shutdown` comes.
fn serve_alone(
    args: &ServeArgs,
    service: &Arc<Service>,
    signals: &StopSignals,
) -> Result<CommandEnding> {
    let is_shut_down = Arc::new(AtomicBool::new(false));
    let listening = args.server.listen(service, None, is_shut_down.clone())?;
    let address = listening.address;
    if !args.emulator.is_silent() {
        let greeting = format!("serving Datastore on {address}; Ctrl+C stops it and reports");
        tell([Tone::Good.line(greeting)]);
        tell(ready_lines(address).map(|line| Tone::Plain.line(line)));
    }

    while !is_shut_down.load(Relaxed) && signals.take().is_none() {
        std::thread::sleep(Duration::from_millis(50));
    }
    // This gives the reply to `/shutdown` time to leave.
    std::thread::sleep(Duration::from_millis(20));
    Ok(CommandEnding::Exited(0))
}

/// Serves until the command ends.
fn serve_command(
    args: &ServeArgs,
    command: &mut Command,
    service: &Arc<Service>,
    signals: &StopSignals,
) -> Result<CommandEnding> {
    // A harness posts `/shutdown` when it has finished with the server, and may have more to do.
    let listening = args.server.listen(service, Some(ANY_FREE_PORT), Arc::default())?;
    let project = args.project_for_command();
    command.envs(emulator_variables(listening.address, &project));
    if args.as_gcloud {
        return run_with_gcloud(args, command, listening.address, service, signals);
    }
    // Some clients read only this one. It is not among `env-init`'s, which `--as-gcloud` keeps to.
    command.env("GOOGLE_CLOUD_PROJECT", project);
    child::run(command, signals)
}

/// Runs the command with the stand-in, and adds the traffic of its servers to `service`'s.
#[cfg(unix)]
fn run_with_gcloud(
    args: &ServeArgs,
    command: &mut Command,
    first_address: SocketAddr,
    service: &Service,
    signals: &StopSignals,
) -> Result<CommandEnding> {
    let profile = service.traffic().profile;
    let project = &args.project_for_command();
    let host = super::gcloud::GcloudHost { flags: &args.server, profile, first_address, project };
    let (ending, run) = host.during(|path| child::run(command.env("PATH", path), signals))?;

    tell(run.warnings.iter().map(|warning| Tone::Warn.line(format!("gcloud: {warning}"))));
    service.traffic().merge(&run.traffic);
    Ok(ending)
}

#[cfg(not(unix))]
fn run_with_gcloud(
    _: &ServeArgs,
    _: &mut Command,
    _: SocketAddr,
    _: &Service,
    _: &StopSignals,
) -> Result<CommandEnding> {
    Err(crate::error::ErrorKind::Usage.because("--as-gcloud needs Linux or macOS"))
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
