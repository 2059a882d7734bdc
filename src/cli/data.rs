//! Opening the explorer, and `import`, `samples`, `export`, `verify` and `compact`.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;

use super::Outcome;
use super::flags::{Db, PlaceFlags, SettingFlags, one_of};
use super::import_flags::ImportFlags;
use super::output::Painter;
use super::progress::with_bar;
use super::serve::ServerFlags;
use crate::error::{ErrorKind, Result};
use crate::formats::EntityFormat;
use crate::model::Partition;
use crate::model::text::{bytes, counted, nearest};
use crate::present::{self, Tone};
use crate::serve::Service;
use crate::tui;
use crate::workspace::{Contents, Workspace};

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
    let mistyped =
        args.paths.first().filter(|first| !first.exists()).and_then(|first| first.to_str());
    if let Some(meant) =
        mistyped.and_then(|word| nearest(word, commands.get_subcommands().map(|it| it.get_name())))
    {
        return Err(ErrorKind::Usage
            .because(format!("there is no such file or command; did you mean `dslens {meant}`?")));
    }
    tui::require_terminal()?;
    let options = args.import_flags.options(args.settings.place.partition());
    let (db, paths) = (args.db.as_deref(), &args.paths);
    let (workspace, imported) = with_bar(|progress| match args.serve {
        true => Ok((Workspace::to_serve(db, paths, &options, progress)?, None)),
        false => Workspace::for_paths(db, paths, &options, progress),
    })?;
    let (workspace, mut server) = (Arc::new(workspace), None);
    if args.serve {
        let options =
            args.server.options(args.settings.rules.profile, args.settings.place.project.as_ref());
        let service = Arc::new(Service::new(workspace.clone(), options)?);
        // It stops with the explorer, and not when a test suite asks.
        server = Some((args.server.listen(&service, None, Arc::default())?, service));
    }
    tui::run(tui::Start {
        workspace,
        server: server.as_ref().map(|(listening, service)| tui::Served {
            address: listening.address,
            service: service.clone(),
        }),
        is_samples: db.is_none() && paths.is_empty() && !args.serve,
        gql: args.query.unwrap_or_default(),
        defaults: args.settings.defaults(options.kind.as_deref()),
        settings: args.settings.settings(),
        imported,
        mouse: !args.no_mouse,
        course: None,
    })?;
    server.iter().try_for_each(|(_, service)| args.server.save_recording(service))?;
    Ok(Outcome::Passed)
}

#[derive(Args)]
pub struct ImportArgs {
    /// Files or folders, or - for standard input
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// The workspace, made if need be
    #[arg(long, value_name = "FILE")]
    db: PathBuf,
    #[command(flatten, next_help_heading = "Where plain rows go")]
    place: PlaceFlags,
    #[command(flatten)]
    import_flags: ImportFlags,
}

pub fn import(args: &ImportArgs, out: &mut dyn Write) -> Result<Outcome> {
    let options = args.import_flags.options(args.place.partition());
    let (_, imported) = with_bar(|progress| {
        Workspace::fill(&args.db, |workspace| {
            workspace.import(&Contents::to_import(&args.paths, progress)?, &options, progress)
        })
    })?;
    Painter::stdout().write(out, 0, present::workspace::imported(&imported))?;
    Ok(Outcome::Passed)
}

#[derive(Args)]
pub struct SamplesArgs {
    /// The workspace to make
    #[arg(long, value_name = "FILE")]
    db: PathBuf,
}

pub fn samples(args: &SamplesArgs, out: &mut dyn Write) -> Result<Outcome> {
    let (_, imported) =
        Workspace::fill(&args.db, |workspace| match workspace.snapshot().kinds().next() {
            Some(_) => Err(ErrorKind::AlreadyExists
                .because(format!("{} has entities already; name a new file", args.db.display()))),
            None => with_bar(|progress| workspace.import_samples(progress)),
        })?;
    Painter::stdout().write(out, 0, present::workspace::imported(&imported))?;
    Ok(Outcome::Passed)
}

const EXPORT_FORMATS: &[(&str, EntityFormat)] = &[
    ("rest", EntityFormat::Rest),
    ("json", EntityFormat::Json),
    ("jsonl", EntityFormat::JsonLines),
    ("csv", EntityFormat::Csv),
];

#[derive(Args)]
pub struct ExportArgs {
    #[command(flatten)]
    db: Db,
    /// Only this kind
    #[arg(long)]
    kind: Option<String>,
    /// Only rest, which is REST JSON Lines, keeps every type and flag
    #[arg(long, short, default_value = "rest", value_parser = one_of(EXPORT_FORMATS))]
    format: EntityFormat,
    /// Leave out derived properties
    #[arg(long)]
    no_derived: bool,
    #[command(flatten, next_help_heading = "Only what is in")]
    place: PlaceFlags,
}

pub fn export(args: &ExportArgs, out: &mut dyn Write) -> Result<Outcome> {
    let workspace = args.db.open()?;
    let snapshot = workspace.snapshot();
    let names = || snapshot.kinds().map(|kind| kind.name.as_str());
    if let Some(unknown) = args.kind.as_deref().filter(|kind| names().all(|name| name != *kind)) {
        let hint = nearest(unknown, names())
            .map(|near| format!("; did you mean {near}?"))
            .unwrap_or_default();
        return Err(ErrorKind::NotFound.because(format!("no entity has the kind {unknown}{hint}")));
    }
    let mut place = args.place.partition();
    snapshot.databases().resolve(&mut place);
    let wanted = |partition: &Partition, kind: &str| {
        let PlaceFlags { namespace, project, database } = &args.place;
        args.kind.as_deref().is_none_or(|it| it == kind)
            && (namespace.is_none() || partition.namespace == place.namespace)
            && (project.is_none() && database.is_none() || partition.database == place.database)
    };
    with_bar(|progress| workspace.export(wanted, args.format, args.no_derived, out, progress))
        .map(|_| Outcome::Passed)
}

#[derive(Args)]
pub struct VerifyArgs {
    #[arg(long, value_name = "FILE")]
    db: PathBuf,
    /// Keep the indexes as they are built again from the entities
    #[arg(long)]
    rebuild: bool,
}

pub fn verify(args: &VerifyArgs, out: &mut dyn Write) -> Result<Outcome> {
    let workspace = Workspace::open_checked(&args.db)?;
    let differing = with_bar(|progress| workspace.verify(args.rebuild, progress))?;
    let entities =
        counted(workspace.snapshot().kinds().map(|kind| kind.stats.entities).sum(), "entity");
    let verdict = match (differing.is_empty(), args.rebuild) {
        (true, _) => Tone::Good.line(format!("every index agrees with the {entities}")),
        (false, true) => Tone::Good.line(format!("rebuilt from the {entities}")),
        (false, false) => Tone::Bad.line("run again with --rebuild to repair this"),
    };
    Painter::stdout().write(
        out,
        0,
        differing.iter().map(|what| Tone::Warn.line(format!("differs: {what}"))).chain([verdict]),
    )?;
    Ok(Outcome::of(differing.is_empty() || args.rebuild))
}

#[derive(Args)]
pub struct CompactArgs {
    #[arg(long, value_name = "FILE")]
    db: PathBuf,
}

pub fn compact(args: &CompactArgs, out: &mut dyn Write) -> Result<Outcome> {
    let workspace = Workspace::open_checked(&args.db)?;
    let before = args.db.metadata()?.len();
    with_bar(|progress| workspace.compact(progress))?;
    let said = format!("{} now, from {}", bytes(args.db.metadata()?.len()), bytes(before));
    Painter::stdout().write(out, 0, [Tone::Good.line(said)])?;
    Ok(Outcome::Passed)
}
