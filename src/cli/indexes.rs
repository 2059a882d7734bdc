//! `lint`, `advise` and `indexes`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::Outcome;
use super::flags::{Db, SettingFlags, one_of};
use super::output::{Painter, tell};
use super::progress::with_bar;
use super::workload::{
    Format, Queries, annotation, declared, fault_line, index_file, index_file_of, read_application,
    read_workload,
};
use crate::advise::{Fault, Goal, IndexUse, Review};
use crate::error::{ErrorKind, Result};
use crate::formats::index_file::{Entry, IndexFile, IndexFormat, NATIVE_MODE};
use crate::formats::{Input, Place};
use crate::model::text::counted;
use crate::model::{Index, IndexStats};
use crate::present::{self, Tone, advice, fix, source};
use crate::query::{BlindSpot, Workload};
use crate::rules::Severity;
use crate::workspace::{Change, Explosion, Workspace};

const INDEX_FORMATS: &[(&str, IndexFormat)] = &[
    ("yaml", IndexFormat::Yaml),
    ("xml", IndexFormat::Xml),
    ("terraform", IndexFormat::Terraform),
    ("json", IndexFormat::Json),
];
const GOALS: &[(&str, Goal)] =
    &[("fewest", Goal::Fewest), ("balanced", Goal::Balanced), ("fastest", Goal::Fastest)];

#[derive(Args)]
pub struct LintArgs {
    /// index.yaml, datastore-indexes.xml, Terraform, firestore.indexes.json, or a listing from gcloud
    index_file: PathBuf,
    /// A file of queries, a source file or a folder, to say which of them each index serves
    #[arg(long, short, value_name = "PATH", num_args = 1)]
    workload: Vec<PathBuf>,
    /// A workspace, to find the indexes that explode on its data, and for what a pull learnt of their use
    #[arg(long, value_name = "FILE")]
    db: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingFlags,
    #[arg(long, short, value_enum, default_value = "text")]
    format: Format,
}

pub fn lint(args: &LintArgs, out: &mut dyn Write) -> Result<Outcome> {
    let (file, name) =
        (IndexFile::read(&Input::at(&args.index_file)?)?, args.index_file.display().to_string());
    let workspace = args.db.as_ref().map(Workspace::open).transpose()?;
    let Workload { statements, unresolved, .. } =
        read_workload(&args.workload, &[], &args.settings.defaults(None))?;
    let (settings, snapshot) =
        (args.settings.settings(), workspace.as_ref().map(Workspace::snapshot));
    let review = with_bar(|progress| {
        Review::new(&statements, &settings, &file.indexes, snapshot, progress)
    })?;
    let mut findings: Vec<_> = file
        .flaws
        .iter()
        .map(|(line, flaw)| (Some(*line), None, Fault::InFile(flaw.clone())))
        .collect();
    for finding in with_bar(|progress| review.lint(progress))? {
        let (line, index) = finding.at.map(|at| (file.lines[at], &file.indexes[at])).unzip();
        findings.push((line, index, finding.fault));
    }
    let has_source = !unresolved.is_empty() || statements.iter().any(|it| it.source.is_some());
    let (painter, uses) = (Painter::stdout(), review.usage());
    let mut diagnostics = Vec::new();
    for (line, index, fault) in &findings {
        let ((rule, severity), message) = (fault.rule(), advice::fault(fault));
        match args.format {
            Format::Json => {
                diagnostics.push(json!({"rule": rule, "severity": severity, "message": message, "line": line, "index": index}));
            }
            Format::Github => writeln!(
                out,
                "{}",
                annotation(severity, &name, line.map_or(Place::File, Place::Line), rule, &message)
            )?,
            Format::Text => {
                painter.write(out, 0, [fault_line(severity, &name, *line, rule, &message)])?
            }
        }
    }
    match args.format {
        Format::Json => writeln!(
            out,
            "{}",
            json!({"file": name, "indexes": file.indexes.len(), "diagnostics": diagnostics, "usage": usage_json(&uses, &unresolved)})
        )?,
        Format::Github => {}
        Format::Text => {
            painter.section(
                out,
                "Use by the workload",
                uses.iter()
                    .map(|it| advice::index_use(it, has_source.then_some(&unresolved)))
                    .collect(),
            )?;
            let production = review.production.iter().filter(|_| uses.is_empty());
            let line = |it: &IndexStats| {
                Tone::Plain.line(format!("{}: {}", it.index, advice::in_production(it)))
            };
            painter.section(out, "Use in production", production.map(line).collect())?;
            painter.section(out, "Rejected as written", advice::rejections(&review))?;
            writeln!(
                out,
                "{}, {}",
                counted((file.indexes.len() + file.special.len()) as u64, "index"),
                counted(findings.len() as u64, "finding")
            )?;
        }
    }
    Ok(Outcome::of(findings.iter().all(|(.., fault)| fault.rule().1 != Severity::Error)))
}

fn usage_json(uses: &[IndexUse], unresolved: &[BlindSpot]) -> Vec<serde_json::Value> {
    let with_doubts = |one: &IndexUse| {
        let sites = unresolved.iter().filter(|it| it.could_use(&one.index));
        let mut json = json!(one);
        json["unresolved"] = sites.map(BlindSpot::label).collect();
        json
    };
    uses.iter().map(with_doubts).collect()
}

#[derive(Args)]
pub struct AdviseArgs {
    #[command(flatten)]
    queries: Queries,
    /// fewest leans on merge joins; fastest gives each query its own index; balanced measures on --db
    #[arg(long, default_value = "balanced", value_parser = one_of(GOALS))]
    goal: Goal,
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
    let workspace = args.db.as_ref().map(Workspace::open).transpose()?;
    let Queries { files, query } = &args.queries;
    let application = read_application(files, query, &args.settings.defaults(None))?;
    tell(source::notes(&application));
    // With several in the folders, there is nothing to compare with, and the advice still stands.
    let file = index_file_of(args.indexes.as_deref(), &application).unwrap_or_default();
    let IndexFile { indexes: existing, special, .. } =
        index_file(file.as_deref(), workspace.as_ref())?;
    let statements = application.workload.statements;
    let (settings, snapshot) =
        (args.settings.settings(), workspace.as_ref().map(Workspace::snapshot));
    let review =
        with_bar(|progress| Review::new(&statements, &settings, &existing, snapshot, progress))?;
    let advised = with_bar(|progress| review.advise(args.goal, progress))?;
    write_file(args.format, &advised.indexes, &special, out)?;
    tell(advice::summary(&review, &advised));
    Ok(Outcome::of(review.rejected.is_empty()))
}

fn write_file(
    format: IndexFormat,
    indexes: &[Index],
    special: &[Entry],
    out: &mut dyn Write,
) -> Result<()> {
    write!(out, "{}", format.write_with(indexes, special))?;
    out.flush()?;
    let left_out = special.iter().filter(|entry| !format.holds(entry));
    tell(left_out.map(|it| {
        Tone::Warn.line(format!("{} is left out: this format has no such index", it.index))
    }));
    Ok(())
}

#[derive(Args)]
pub struct IndexesArgs {
    /// An index file or a pasted "recommended index is" error, or - [default: the workspace's indexes]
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

pub fn indexes(args: &IndexesArgs, out: &mut dyn Write) -> Result<Outcome> {
    if !args.preview && !args.build {
        let workspace = if args.file.is_none() { Some(args.db.open()?) } else { None };
        let file = index_file(args.file.as_deref(), workspace.as_ref())?;
        write_file(args.format, &file.indexes, &file.special, out)?;
        let built_in = file.indexes.iter().filter(|it| file.is_from_error && it.is_built_in());
        tell(
            built_in.map(|it| Tone::Warn.line(format!("{it} is a built-in index. {NATIVE_MODE}."))),
        );
        return Ok(Outcome::Passed);
    }
    let (workspace, saving) = (args.db.open()?, args.settings.settings().saving());
    let indexes = declared(args.file.as_deref(), Some(&workspace))?;
    if args.build {
        let done = with_bar(|progress| workspace.apply(Change::Build(indexes), saving, progress))?;
        Painter::stdout().write(out, 0, [Tone::Good.line(present::workspace::applied(&done))])?;
        return Ok(Outcome::Passed);
    }
    let explosions = with_bar(|progress| {
        Explosion::of(&indexes, &workspace.snapshot(), &saving.limits, progress)
    })?;
    if explosions.is_empty() {
        return Err(
            ErrorKind::NotFound.because("the workspace has no entities of these indexes' kinds")
        );
    }
    for explosion in &explosions {
        let lines = fix::explosion(explosion).iter().map(|line| Tone::Plain.line(line)).collect();
        Painter::stdout().section(out, &explosion.index.to_string(), lines)?;
    }
    Ok(Outcome::of(explosions.iter().all(|explosion| explosion.over_limit.is_none())))
}
