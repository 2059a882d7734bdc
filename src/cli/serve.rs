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
use crate::audit::{Audit, RunReview, Strictness};
use crate::error::Result;
use crate::formats::output::{Fullness, Outputs};
use crate::model::Partition;
use crate::present::run::RunVerdict;
use crate::present::{self, ReportDetail, Tone};
use crate::query::Defaults;
use crate::rules::Profile;
use crate::serve::{ImitatedEmulator, Options, Service};
use crate::traffic::{Call, Traffic};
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
    /// Write the whole report here, as JSON or Markdown by the extension
    #[arg(long, value_name = "FILE", value_parser = report_path)]
    report: Option<PathBuf>,
    /// Fail if the run is billed more reads than this
    #[arg(long, value_name = "N")]
    max_reads: Option<u64>,
    /// Add the run's refused queries to dslens-accepted.toml, so that they no longer fail it
    #[arg(long)]
    accept: bool,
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

fn report_path(text: &str) -> Result<PathBuf, &'static str> {
    if text.ends_with(".json") || text.ends_with(".md") {
        return Ok(text.into());
    }
    Err("expected a name that ends in .json or .md")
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
    let mut report_outputs = Outputs::default();
    if let Some(path) = &args.report {
        report_outputs = args.server.outputs_for(path, &workspace, imported.as_ref())?;
    }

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
    let folder = if needs_source(&traffic) { application_folder(&setup) } else { None };
    let index_file = args.required_indexes().map(PathBuf::as_path);
    let mut audit = audit_of_run(&traffic, folder.as_slice(), index_file, setup);
    if args.accept {
        audit = accept_faults(audit, &traffic)?;
    }
    let review = with_bar(|progress| audit.review_run(&traffic, progress))?;
    let verdict =
        RunVerdict { command_failure: ending.failure(), failures: review.failures(args.max_reads) };

    tell_report(&review, &verdict);
    if let Some(path) = &args.report {
        write_report(path, &review, &verdict, report_outputs)?;
    }
    tell(exported?.map(|done| Tone::Good.line(done)));

    if status != 0 {
        return Ok(Outcome::Status(status));
    }
    // A server that ran alone is often stopped by a script that expects it to succeed.
    let is_judged = !args.command.is_empty() || args.max_reads.is_some();
    Ok(Outcome::of(verdict.passes() || !is_judged))
}

pub fn tell_report(review: &RunReview<'_>, verdict: &RunVerdict) {
    let report = present::run::sections(review, verdict, ReportDetail::Folded);
    // The report has nowhere else to go, and a closed terminal must not change the exit status.
    let _ = Painter::stderr().sections(&mut std::io::stderr(), &report);
}

/// Adds the run's faults to the application's accepted file, and audits it again.
fn accept_faults(audit: Audit, traffic: &Traffic) -> Result<Audit> {
    let review = with_bar(|progress| audit.review_run(traffic, progress))?;
    let mut counts = audit.application.accepted.counts.clone();
    for fault in review.faults.iter().filter(|fault| fault.fails_run) {
        counts.insert(fault.accepted_key(), 1);
    }

    let mut application = audit.application;
    let mut outputs = Outputs::default();
    application.accepted.record(counts, &mut outputs)?;
    tell(present::written(&outputs.commit()?));
    Ok(Audit::of(application, Strictness::Lenient))
}

fn write_report(
    path: &Path,
    review: &RunReview<'_>,
    verdict: &RunVerdict,
    mut outputs: Outputs,
) -> Result<()> {
    let text = if path.extension().is_some_and(|extension| extension == "json") {
        format!("{:#}\n", present::run::json(review, verdict))
    } else {
        present::run::markdown(review, verdict)
    };
    outputs.generate(path, &text, Fullness::Full)?;
    outputs.commit()?;
    Ok(())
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

/// Reading the source is a waste of time with no query to find in it, and no habit to weigh by it.
fn needs_source(traffic: &Traffic) -> bool {
    let has_queries = traffic.shapes.iter().any(|shape| matches!(shape.call, Call::Query(_)));
    has_queries || !traffic.writes.habits(|_, _| false).is_empty()
}

/// Audits the application at `paths`, with this run's traffic as one more origin.
pub fn audit_of_run(
    traffic: &Traffic,
    paths: &[PathBuf],
    index_file: Option<&Path>,
    setup: Setup,
) -> Audit {
    let parts = ApplicationParts { paths, index_file, ..ApplicationParts::default() };
    let read = with_bar(|progress| Application::read(parts, setup.clone(), progress));
    let mut application = read.unwrap_or_else(|error| {
        tell([Tone::Warn.line(format!("the report is of the traffic alone: {error}"))]);
        Application::unknown(setup)
    });
    application.add_traffic(traffic);
    Audit::of(application, Strictness::Lenient)
}

/// The folder of the application that the server was started in, if it was started in one.
pub fn application_folder(setup: &Setup) -> Option<PathBuf> {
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
