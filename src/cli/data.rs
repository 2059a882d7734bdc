//! Keeping a workspace: `import`, `samples`, `export`, `verify` and `compact`.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;

use super::Outcome;
use super::flags::{Db, PlaceFlags, one_of};
use super::import_flags::ImportFlags;
use super::output::Painter;
use super::progress::with_bar;
use super::server_flags::USUAL_PROJECT;
use crate::application::write_sample_application;
use crate::derive;
use crate::error::{ErrorKind, Result};
use crate::formats::EntityFormat;
use crate::model::text::{bytes, counted};
use crate::model::{Databases, Partition};
use crate::present::{self, Tone, did_you_mean};
use crate::workspace::{Contents, ImportMode, Workspace};

const EXPORT_FORMATS: &[(&str, EntityFormat)] = &[
    ("rest", EntityFormat::Rest),
    ("json", EntityFormat::Json),
    ("jsonl", EntityFormat::JsonLines),
    ("csv", EntityFormat::Csv),
];

#[derive(Args)]
pub struct ImportArgs {
    /// Files or folders, or - for standard input
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// The workspace, made if need be
    #[arg(long, value_name = "FILE")]
    db: PathBuf,
    /// Import a file that was imported before, even over entities that were edited since
    #[arg(long)]
    force: bool,
    #[command(flatten, next_help_heading = "Where plain rows go")]
    place: PlaceFlags,
    #[command(flatten)]
    import_flags: ImportFlags,
}

pub fn import(args: &ImportArgs, out: &mut dyn Write) -> Result<Outcome> {
    let options = args.import_flags.options(args.place.partition());
    let mut contents = with_bar(|progress| Contents::to_import(&args.paths, progress))?;
    if args.force {
        contents.mode = ImportMode::Force;
    }
    let (_, imported) = with_bar(|progress| {
        Workspace::fill(&args.db, |workspace| workspace.import(&contents, &options, progress))
    })?;
    Painter::stdout().write(out, 0, present::workspace::imported(&imported))?;
    Ok(Outcome::Passed)
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct SamplesArgs {
    /// Make this workspace, with the sample data
    #[arg(long, value_name = "FILE")]
    db: Option<PathBuf>,
    /// Make this folder, with the sample application's source, index file and settings
    #[arg(long, value_name = "FOLDER")]
    application: Option<PathBuf>,
}

pub fn samples(args: &SamplesArgs, out: &mut dyn Write) -> Result<Outcome> {
    if let Some(folder) = &args.application {
        let written = write_sample_application(folder)?;
        Painter::stdout().write(out, 0, present::written(&written))?;
    }
    if let Some(db) = &args.db {
        import_samples(db, out)?;
    }
    Ok(Outcome::Passed)
}

fn import_samples(db: &Path, out: &mut dyn Write) -> Result<()> {
    let (_, imported) = Workspace::fill(db, |workspace| {
        if workspace.snapshot().kinds().next().is_some() {
            let cause = format!("{} has entities already; name a new file", db.display());
            return Err(ErrorKind::AlreadyExists.because(cause));
        }
        with_bar(|progress| workspace.import_samples(progress))
    })?;
    Painter::stdout().write(out, 0, present::workspace::imported(&imported))?;
    Ok(())
}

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
    /// Write one database to this new folder as a managed export, which Google's emulators load
    #[arg(long, value_name = "FOLDER", conflicts_with = "format")]
    managed: Option<PathBuf>,
    /// Leave out derived properties
    #[arg(long)]
    no_derived: bool,
    #[command(flatten, next_help_heading = "Only what is in")]
    place: PlaceFlags,
}

impl ExportArgs {
    /// Whether the flags take in this kind. `named` is the partition that they name, as stored.
    fn takes(&self, named: &Partition, partition: &Partition, kind: &str) -> bool {
        let PlaceFlags { namespace, project, database } = &self.place;
        let is_other_kind = self.kind.as_ref().is_some_and(|wanted| wanted != kind);
        let is_other_namespace = namespace.is_some() && partition.namespace != named.namespace;
        let names_a_database = project.is_some() || database.is_some();
        let is_other_database = names_a_database && partition.database != named.database;
        !is_other_kind && !is_other_namespace && !is_other_database
    }
}

pub fn export(args: &ExportArgs, out: &mut dyn Write) -> Result<Outcome> {
    let workspace = args.db.open()?;
    let snapshot = workspace.snapshot();
    let kinds: Vec<_> = snapshot.kinds().map(|kind| kind.name.as_str()).collect();
    if let Some(kind) = args.kind.as_deref()
        && !kinds.contains(&kind)
    {
        let hint = did_you_mean(kind, kinds);
        return Err(ErrorKind::NotFound.because(format!("no entity has the kind {kind}{hint}")));
    }
    let mut named = args.place.partition();
    snapshot.databases().resolve(&mut named);
    if let Some(folder) = &args.managed {
        return export_managed(args, &workspace, &named, folder, out);
    }
    let is_wanted = |partition: &Partition, kind: &str| args.takes(&named, partition, kind);
    with_bar(|progress| workspace.export(is_wanted, args.format, args.no_derived, out, progress))?;
    Ok(Outcome::Passed)
}

/// An import puts a whole export into one database, so only one is written: `named`'s.
fn export_managed(
    args: &ExportArgs,
    workspace: &Workspace,
    named: &Partition,
    folder: &Path,
    out: &mut dyn Write,
) -> Result<Outcome> {
    let snapshot = workspace.snapshot();
    let recipes = if args.no_derived { &[] } else { snapshot.recipes() };
    // The format has no key without a project, and data from plain files is in none.
    let project = args.place.project.as_deref().unwrap_or(USUAL_PROJECT);
    let home = snapshot.databases().home.clone().or(Partition::new(project, "", "").database);
    let databases = Databases::at_home_in(home);

    let written = with_bar(|progress| {
        workspace.export_managed(
            |partition, kind| {
                partition.database == named.database && args.takes(named, partition, kind)
            },
            |entity| {
                derive::attach(entity, recipes);
                databases.name_home(entity);
            },
            folder,
            progress,
        )
    })?;
    let entities = counted(written.entities, "entity");
    let done = format!("exported {entities}; to import them, name {}", written.metadata.display());
    Painter::stdout().write(out, 0, [Tone::Good.line(done)])?;
    Ok(Outcome::Passed)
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
    let entities = workspace.snapshot().kinds().map(|kind| kind.stats.entities).sum();
    let entities = counted(entities, "entity");

    let mut lines: Vec<_> =
        differing.iter().map(|what| Tone::Warn.line(format!("differs: {what}"))).collect();
    lines.push(if differing.is_empty() {
        Tone::Good.line(format!("every index agrees with the {entities}"))
    } else if args.rebuild {
        Tone::Good.line(format!("rebuilt from the {entities}"))
    } else {
        Tone::Bad.line("run again with --rebuild to repair this")
    });
    Painter::stdout().write(out, 0, lines)?;
    Ok(Outcome::of(differing.is_empty() || args.rebuild))
}

#[derive(Args)]
pub struct CompactArgs {
    #[arg(long, value_name = "FILE")]
    db: PathBuf,
}

pub fn compact(args: &CompactArgs, out: &mut dyn Write) -> Result<Outcome> {
    let workspace = Workspace::open_checked(&args.db)?;
    let before = bytes(args.db.metadata()?.len());
    with_bar(|progress| workspace.compact(progress))?;
    let after = bytes(args.db.metadata()?.len());
    Painter::stdout().write(out, 0, [Tone::Good.line(format!("{after} now, from {before}"))])?;
    Ok(Outcome::Passed)
}
