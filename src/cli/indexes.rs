//! `advise` and `indexes`, which print index files.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::Outcome;
use super::application::{StatementFlags, read_application, read_indexes, warn_of_flaws};
use super::flags::{Db, SettingFlags, one_of};
use super::output::{Painter, tell};
use super::progress::with_bar;
use crate::advise::{Advice, IndexGoal};
use crate::application::{ApplicationParts, Setup};
use crate::audit::{Audit, Strictness};
use crate::error::{ErrorKind, Result};
use crate::formats::index_file::{IndexFile, IndexFormat, NATIVE_MODE};
use crate::model::Index;
use crate::present::{self, Section, Tone, fix, source};
use crate::workspace::{Change, Explosion, Workspace};

const INDEX_FORMATS: &[(&str, IndexFormat)] = &[
    ("yaml", IndexFormat::Yaml),
    ("xml", IndexFormat::Xml),
    ("terraform", IndexFormat::Terraform),
    ("json", IndexFormat::Json),
];
const GOALS: &[(&str, IndexGoal)] = &[
    ("fewest", IndexGoal::Fewest),
    ("balanced", IndexGoal::Balanced),
    ("fastest", IndexGoal::Fastest),
];

#[derive(Args)]
pub struct AdviseArgs {
    #[command(flatten)]
    statements: StatementFlags,
    /// fewest leans on merge joins; fastest gives each query its own index; balanced measures on --db
    #[arg(long, default_value = "balanced", value_parser = one_of(GOALS))]
    goal: IndexGoal,
    /// The indexes that you have now, to compare with and to keep where they fit
    #[arg(long, value_name = "FILE")]
    indexes: Option<PathBuf>,
    /// A workspace to measure on
    #[arg(long, value_name = "FILE")]
    db: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingFlags,
    #[arg(long, short, default_value = "yaml", value_parser = one_of(INDEX_FORMATS))]
    format: IndexFormat,
}

pub fn advise(args: &AdviseArgs, out: &mut dyn Write) -> Result<Outcome> {
    let setup = args.settings.setup(&args.statements.files)?;
    let workspace = args.db.as_ref().map(Workspace::open).transpose()?;
    let parts = ApplicationParts {
        index_file: args.indexes.as_deref(),
        workspace: workspace.as_ref(),
        ..args.statements.parts()
    };
    // With several index files in the folders there is nothing to compare with, and the advice stands.
    let application = read_application(parts, setup)?;
    tell(source::notes(&application.codebase));
    if let Some(path) = application.indexes.path() {
        warn_of_flaws(path, &application.indexes.file);
    }

    let audit = Audit::of(application, Strictness::Lenient);
    let demands = with_bar(|progress| audit.demands(progress))?;
    let advice = with_bar(|progress| Advice::of(&audit, &demands, args.goal, progress))?;
    print_index_file(args.format, &advice.indexes, &audit.application.indexes.file, out)?;
    tell(present::advice::summary(&audit, &demands, &advice).lines());
    Ok(Outcome::of(demands.rejected.is_empty()))
}

/// Prints `indexes`, and with them those of `source` that serve no query here but must be kept.
fn print_index_file(
    format: IndexFormat,
    indexes: &[Index],
    source: &IndexFile,
    out: &mut dyn Write,
) -> Result<()> {
    write!(out, "{}", format.try_write(indexes, &source.special)?)?;
    out.flush()?;
    for entry in source.special.iter().filter(|entry| !format.holds(entry)) {
        let index = &entry.index;
        tell([Tone::Warn.line(format!("{index} is left out: this format has no such index"))]);
    }
    Ok(())
}

#[derive(Args)]
pub struct IndexesArgs {
    /// An index file or a pasted "recommended index is" error, or - [default: those of --db, or
    /// dslens.toml's]
    file: Option<PathBuf>,
    #[command(flatten)]
    db: Db,
    #[arg(long, short, default_value = "yaml", value_parser = one_of(INDEX_FORMATS))]
    format: IndexFormat,
    /// Show how many entries each would hold, without building it
    #[arg(long, conflicts_with = "build")]
    preview: bool,
    /// Declare and build the file's indexes in the workspace
    #[arg(long, requires_all = ["file", "path"])]
    build: bool,
    #[command(flatten)]
    settings: SettingFlags,
}

impl IndexesArgs {
    /// Takes the indexes from the named file, or else from `--db`, or else from the settings' index
    /// file. With none of those, it takes the samples' indexes.
    fn read(&self, setup: &Setup) -> Result<IndexFile> {
        match (&self.file, &self.db.path, &setup.config.indexes) {
            (Some(path), _, _) | (None, None, Some(path)) => read_indexes(path, setup),
            _ => {
                let indexes = self.db.open()?.snapshot().indexes().to_vec();
                Ok(IndexFile { indexes, ..IndexFile::default() })
            }
        }
    }
}

pub fn indexes(args: &IndexesArgs, out: &mut dyn Write) -> Result<Outcome> {
    let setup = args.settings.setup(args.file.as_slice())?;
    let file = args.read(&setup)?;
    if args.build {
        let workspace = args.db.open()?;
        let change = Change::Build(file.indexes);
        let applied =
            with_bar(|progress| workspace.apply(change, setup.settings.saving(), progress))?;
        Painter::stdout().write(
            out,
            0,
            [Tone::Good.line(present::workspace::applied(&applied))],
        )?;
        return Ok(Outcome::Passed);
    }
    if args.preview {
        return preview(&file.indexes, &args.db.open()?, &setup, out);
    }

    print_index_file(args.format, &file.indexes, &file, out)?;
    if file.is_from_error {
        for index in file.indexes.iter().filter(|index| index.is_built_in()) {
            tell([Tone::Warn.line(format!("{index} is a built-in index. {NATIVE_MODE}."))]);
        }
    }
    Ok(Outcome::Passed)
}

fn preview(
    indexes: &[Index],
    workspace: &Workspace,
    setup: &Setup,
    out: &mut dyn Write,
) -> Result<Outcome> {
    let limits = &setup.settings.profile.write_limits;
    let explosions =
        with_bar(|progress| Explosion::of(indexes, &workspace.snapshot(), limits, progress))?;
    if explosions.is_empty() {
        let cause = "the workspace has no entities of these indexes' kinds";
        return Err(ErrorKind::NotFound.because(cause));
    }
    for explosion in &explosions {
        let lines = fix::explosion(explosion).into_iter().map(|line| Tone::Plain.line(line));
        Painter::stdout()
            .sections(out, &[Section::new(explosion.index.to_string()).with(lines)])?;
    }
    Ok(Outcome::of(explosions.iter().all(|explosion| explosion.over_limit.is_none())))
}
