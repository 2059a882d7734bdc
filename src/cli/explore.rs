//! Opening the explorer.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;

use super::Outcome;
use super::flags::SettingFlags;
use super::import_flags::ImportFlags;
use super::output::tell;
use super::progress::with_bar;
use super::serve::{application_folder, audit_of_run, tell_report};
use super::server_flags::{RunEnding, ServerFlags};
use crate::application::OpenedFiles;
use crate::error::{ErrorKind, Result};
use crate::model::text::nearest;
use crate::present;
use crate::present::run::RunVerdict;
use crate::serve::Service;
use crate::tui;
use crate::workspace::{Contents, Recovered, Workspace};

#[derive(Args)]
#[command(mut_group("server", |group| group.requires("serve")))]
pub struct ExploreArgs {
    /// What to open: CSV, TSV, JSON, a managed export, a workspace, an index file, source or a folder
    paths: Vec<PathBuf>,
    /// The workspace to open, or to keep PATHS in [default: a temporary one]
    #[arg(long, value_name = "FILE")]
    db: Option<PathBuf>,
    /// The query to start with
    #[arg(long, short, value_name = "GQL")]
    query: Option<String>,
    #[command(flatten)]
    settings: SettingFlags,
    /// Leave the mouse to the terminal, for selecting text
    #[arg(long)]
    no_mouse: bool,
    /// Also serve the Datastore API, and show its traffic as it comes
    #[arg(long)]
    serve: bool,
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    import_flags: ImportFlags,
}

pub fn explore(args: ExploreArgs, commands: &clap::Command) -> Result<Outcome> {
    refuse_mistyped_command(&args.paths, commands)?;
    tui::require_terminal()?;
    let mut setup = args.settings.setup(&args.paths)?;
    let options = args.import_flags.options(args.settings.place.partition());
    setup.defaults.kind.clone_from(&options.kind);

    let db = args.db.as_deref();
    let mut files = OpenedFiles::default();
    let (workspace, imported) = with_bar(|progress| {
        if !args.serve {
            return Workspace::for_paths(db, &args.paths, &options, &setup.config, progress);
        }
        // The application is shown beside the traffic, and only the other paths are served as data.
        let mut roots = Contents::to_explore(&args.paths, &setup.config, progress)?.source_roots;
        let mut data = args.paths.clone();
        data.retain(|path| !roots.contains(path));
        if roots.is_empty() {
            roots.extend(application_folder(&setup));
        }
        files = OpenedFiles::unread(roots, args.server.indexes.clone());
        Workspace::to_serve(db, &data, &options, progress)
    })?;
    let workspace = Arc::new(workspace);
    let recording = args.server.recording(&workspace, imported.as_ref())?;

    let mut server = None;
    if args.serve {
        let project = args.settings.place.project.as_ref();
        let options = args.server.options(setup.settings.profile, project);
        let service = Arc::new(Service::new(workspace.clone(), options)?);
        // It stops with the explorer, and not when a test suite asks.
        let listening = args.server.listen(&service, None, Arc::default())?;
        server = Some((listening, service));
    }

    let kept = tui::run(tui::Startup {
        workspace,
        files: files.clone(),
        server: server.as_ref().map(|(listening, service)| tui::Served {
            address: listening.address,
            service: service.clone(),
        }),
        is_samples: db.is_none() && args.paths.is_empty() && !args.serve,
        gql: args.query.unwrap_or_default(),
        setup: setup.clone(),
        imported,
        recovered: Recovered::all(),
        mouse: !args.no_mouse,
        course: None,
    })?;
    tell(kept.as_ref().map(present::workspace::kept));
    if let Some((_, service)) = &server {
        let traffic = service.traffic();
        if let Some(recording) = recording {
            recording.save(&traffic, RunEnding::Finished)?;
        }
        let audit = audit_of_run(&traffic, &files.roots, files.index_file(), setup);
        let review = with_bar(|progress| audit.review_run(&traffic, progress))?;
        let verdict = RunVerdict { command_failure: None, failures: review.failures(None) };
        tell_report(&review, &verdict);
    }
    Ok(Outcome::Passed)
}

/// The explorer takes any word for a path, so a mistyped subcommand arrives here.
fn refuse_mistyped_command(paths: &[PathBuf], commands: &clap::Command) -> Result<()> {
    if let Some(first) = paths.first()
        && !first.exists()
        && let Some(word) = first.to_str()
        && let Some(meant) = nearest(word, commands.get_subcommands().map(|it| it.get_name()))
    {
        let cause = format!("there is no such file or command; did you mean `dslens {meant}`?");
        return Err(ErrorKind::Usage.because(cause));
    }
    Ok(())
}
