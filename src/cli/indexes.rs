//! `check`, `lint`, `advise` and `indexes`.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde_json::json;

use super::Outcome;
use super::args::{Db, Settings, one_of, read_indexes};
use super::output::{Painter, tell};
use super::progress::with_bar;
use crate::advise::{Finding, Goal};
use crate::explore::{Action, Error, Report, Request, Result, Tone, Verdict, Workload, Workspace};
use crate::formats::index_file::{self, IndexFormat};
use crate::formats::workload::{self, Statement};
use crate::formats::{Input, Place};
use crate::model::text::{counted, printable};
use crate::model::{Index, Progress};
use crate::rules::Severity;

const INDEX_FORMATS: &[(&str, IndexFormat)] = &[
    ("yaml", IndexFormat::Yaml),
    ("xml", IndexFormat::Xml),
    ("terraform", IndexFormat::Terraform),
];
const GOALS: &[(&str, Goal)] =
    &[("fewest", Goal::Fewest), ("balanced", Goal::Balanced), ("fastest", Goal::Fastest)];

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// Compiler-style diagnostics
    Text,
    /// One object on each line
    Json,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(Args)]
#[group(required = true, multiple = true)]
struct Queries {
    /// Files of GQL statements ended by ;, or of runQuery bodies in JSON Lines
    files: Vec<PathBuf>,
    /// A query to take as well, or instead
    #[arg(long, short, value_name = "GQL")]
    query: Vec<String>,
}

fn statements(files: &[PathBuf], typed: &[String]) -> Result<Vec<Statement>> {
    let mut all: Vec<_> = typed.iter().map(|gql| Statement::typed("--query", gql)).collect();
    for file in files {
        all.extend(workload::read(&Input::at(file)?)?);
    }
    Ok(all)
}

/// From the file if one is named, else from the workspace, else none.
fn declared(file: Option<&Path>, workspace: Option<&Workspace>) -> Result<Vec<Index>> {
    let stored =
        || workspace.map(|workspace| workspace.snapshot().indexes().to_vec()).unwrap_or_default();
    Ok(file.map(read_indexes).transpose()?.map_or_else(stored, |file| file.indexes))
}

/// A workflow command. Its properties and its message each have their own escapes.
fn annotation(severity: Severity, file: &str, place: Place, rule: &str, message: &str) -> String {
    let data = |text: &str| {
        crate::model::text::joined(text.replace('%', "%25").lines().map(printable), "%0A")
    };
    let position = match place {
        Place::At(line, column) => format!(",line={line},col={column}"),
        Place::Line(line) => format!(",line={line}"),
        _ => String::new(),
    };
    let level = if severity == Severity::Note { "notice" } else { severity.name() };
    format!(
        "::{level} file={}{position},title={rule}::{}",
        data(file).replace(':', "%3A").replace(',', "%2C"),
        data(message)
    )
}

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    queries: Queries,
    /// index.yaml or datastore-indexes.xml [default: no composite indexes]
    #[arg(long, value_name = "FILE")]
    indexes: Option<PathBuf>,
    /// Append the missing indexes to that file
    #[arg(long, requires = "indexes")]
    fix: bool,
    /// A workspace, to warn also of wrong types and misspelt names
    #[arg(long, value_name = "FILE")]
    db: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    /// The kind, for queries that start at WHERE or ORDER BY
    #[arg(long)]
    kind: Option<String>,
    #[arg(long, short, value_enum, default_value = "text")]
    format: Format,
}

pub fn check(args: &CheckArgs, out: &mut dyn Write) -> Result<Outcome> {
    let statements = statements(&args.queries.files, &args.queries.query)?;
    let workspace = args.db.as_ref().map(Workspace::open).transpose()?;
    let file = args.indexes.as_deref().filter(|file| !args.fix || file.exists());
    let mut indexes = declared(file, workspace.as_ref().filter(|_| args.indexes.is_none()))?;
    let mut base = Request {
        default_kind: args.kind.clone(),
        indexes: Some(indexes[..].into()),
        ..args.settings.request("")
    };
    let judge = |base: &Request, statement| {
        Report::judge(&base.for_statement(statement), workspace.as_ref().map(Workspace::snapshot))
    };

    if let Some(file) = args.indexes.as_deref().filter(|_| args.fix) {
        let known = indexes.len();
        for statement in &statements {
            indexes
                .extend(judge(&base, statement).missing.into_iter().map(|missing| missing.index));
            base.indexes = Some(indexes[..].into());
        }
        let added = index_file::append(file, &indexes[known..])?;
        tell(
            added
                .iter()
                .map(|index| Tone::Good.line(format!("added {index} to {}", file.display()))),
        );
    }
    let mut verdicts = Vec::new();
    for statement in &statements {
        let report = judge(&base, statement);
        verdicts.push(report.verdict);
        write_check(report, statement, args.format, out)?;
    }
    let count = |wanted| verdicts.iter().filter(|verdict| **verdict == wanted).count();
    if args.format != Format::Json {
        let (total, profile) = (counted(verdicts.len() as u64, "query"), base.profile.name);
        writeln!(
            out,
            "{total} under {profile}: {} ok, {} needs-index, {} rejected",
            count(Verdict::Ok),
            count(Verdict::NeedsIndex),
            count(Verdict::Rejected)
        )?;
    }
    Ok(Outcome::of(count(Verdict::Ok) == verdicts.len()))
}

fn write_check(
    mut report: Report,
    statement: &Statement,
    format: Format,
    out: &mut dyn Write,
) -> Result<()> {
    let advice: Vec<_> = report.missing.iter().flat_map(|missing| missing.lines()).collect();
    match format {
        Format::Text => {
            Painter::stdout().diagnostics(
                out,
                &report,
                Some((&*statement.file, statement.line)).filter(|_| statement.line > 0),
            )?;
            Painter::stdout().write(out, 0, advice)?;
            if !report.diagnostics.is_empty() {
                writeln!(out)?;
            }
        }
        Format::Json => {
            if report.verdict == Verdict::Rejected
                && report.query.as_ref().is_some_and(|query| query.unbound().is_empty())
            {
                report.prepare(&Progress::default())?;
            }
            let mut json = report.to_json();
            (json["file"], json["line"]) = (statement.file.as_str().into(), statement.line.into());
            writeln!(out, "{json}")?;
        }
        Format::Github => {
            for diagnostic in &report.diagnostics {
                let place = match Place::in_text(
                    &statement.gql,
                    diagnostic.spans.first().map_or(0, |span| span.start),
                ) {
                    Place::At(line, column) if statement.line > 0 => {
                        Place::At(statement.line + line - 1, column)
                    }
                    _ => Place::File,
                };
                let details = advice
                    .iter()
                    .filter(|_| diagnostic.is_error())
                    .map(|line| format!("\n{}", line.text));
                let message: String =
                    [diagnostic.message.clone()].into_iter().chain(details).collect();
                writeln!(
                    out,
                    "{}",
                    annotation(
                        diagnostic.rule.severity,
                        &statement.file,
                        place,
                        diagnostic.rule.id,
                        &message
                    )
                )?;
            }
        }
    }
    Ok(())
}

#[derive(Args)]
pub struct LintArgs {
    /// index.yaml or datastore-indexes.xml
    index_file: PathBuf,
    /// A file of queries, to say which of them each index serves
    #[arg(long, short, value_name = "FILE", num_args = 1)]
    workload: Vec<PathBuf>,
    /// A workspace, to find the indexes that explode on its data
    #[arg(long, value_name = "FILE")]
    db: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    #[arg(long, short, value_enum, default_value = "text")]
    format: Format,
}

pub fn lint(args: &LintArgs, out: &mut dyn Write) -> Result<Outcome> {
    let (file, name) = (read_indexes(&args.index_file)?, args.index_file.display().to_string());
    let workspace = args.db.as_ref().map(Workspace::open).transpose()?;
    let workload = Workload::new(
        &statements(&args.workload, &[])?,
        &args.settings.request(""),
        workspace.as_ref().map(Workspace::snapshot),
    );
    let (findings, uses) = with_bar(|progress| workload.lint(&file.indexes, progress))?;
    let line_of = |finding: &Finding| finding.at.map(|at| file.lines[at]);
    match args.format {
        Format::Json => {
            let diagnostic = |it: &Finding| json!({"rule": it.rule, "severity": it.severity, "message": it.message, "line": line_of(it), "index": it.at.map(|at| &file.indexes[at])});
            writeln!(
                out,
                "{}",
                json!({"file": name, "indexes": file.indexes.len(), "diagnostics": findings.iter().map(diagnostic).collect::<Vec<_>>(), "usage": uses})
            )?;
        }
        Format::Github => {
            for finding in &findings {
                writeln!(
                    out,
                    "{}",
                    annotation(
                        finding.severity,
                        &name,
                        line_of(finding).map_or(Place::File, Place::Line),
                        finding.rule,
                        &finding.message
                    )
                )?;
            }
        }
        Format::Text => {
            let painter = Painter::stdout();
            for finding in &findings {
                let place = line_of(finding).map(|line| format!(":{line}")).unwrap_or_default();
                let text = format!(
                    "{name}{place}: {}[{}]: {}",
                    finding.severity.name(),
                    finding.rule,
                    finding.message
                );
                painter.write(out, 0, [Tone::of(finding.severity).0.line(text)])?;
            }
            painter.section(
                out,
                "Use by the workload",
                uses.iter().map(|used| used.line()).collect(),
            )?;
            painter.section(
                out,
                "Left out",
                workload
                    .rejected
                    .iter()
                    .map(|(label, why)| Tone::Bad.line(format!("{label}: {why}")))
                    .collect(),
            )?;
            writeln!(
                out,
                "{}, {}",
                counted(file.indexes.len() as u64, "index"),
                counted(findings.len() as u64, "finding")
            )?;
        }
    }
    Ok(Outcome::of(findings.iter().all(|finding| finding.severity != Severity::Error)))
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
    settings: Settings,
    #[arg(long, short, default_value = "yaml", value_parser = one_of(INDEX_FORMATS))]
    format: IndexFormat,
}

pub fn advise(args: &AdviseArgs, out: &mut dyn Write) -> Result<Outcome> {
    let workspace = args.db.as_ref().map(Workspace::open).transpose()?;
    let existing = declared(args.indexes.as_deref(), workspace.as_ref())?;
    let workload = Workload::new(
        &statements(&args.queries.files, &args.queries.query)?,
        &args.settings.request(""),
        workspace.as_ref().map(Workspace::snapshot),
    );
    let advice = with_bar(|progress| workload.advise(args.goal, &existing, progress))?;
    write!(out, "{}", args.format.write(&advice.indexes))?;
    out.flush()?;
    tell(advice.summary);
    Ok(Outcome::of(workload.rejected.is_empty()))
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
    settings: Settings,
}

pub fn indexes(args: &IndexesArgs, out: &mut dyn Write) -> Result<Outcome> {
    let workspace =
        (args.preview || args.build || args.file.is_none()).then(|| args.db.open()).transpose()?;
    let (indexes, request) =
        (declared(args.file.as_deref(), workspace.as_ref())?, args.settings.request(""));
    match workspace {
        Some(workspace) if args.build => {
            let done =
                with_bar(|progress| workspace.apply(&Action::Build(indexes), &request, progress))?;
            Painter::stdout().write(out, 0, [Tone::Good.line(done)])?;
        }
        Some(workspace) if args.preview => {
            let explosions = with_bar(|progress| {
                Workload::new(&[], &request, Some(workspace.snapshot()))
                    .explosions(&indexes, progress)
            })?;
            if explosions.is_empty() {
                return Err(Error::request(
                    "the workspace has no entities of these indexes' kinds",
                ));
            }
            for explosion in &explosions {
                Painter::stdout().section(
                    out,
                    &explosion.index.to_string(),
                    explosion.describe().iter().map(|line| Tone::Plain.line(line)).collect(),
                )?;
            }
            return Ok(Outcome::of(
                explosions.iter().all(|explosion| explosion.over_limit.is_none()),
            ));
        }
        _ => write!(out, "{}", args.format.write(&indexes))?,
    }
    Ok(Outcome::Passed)
}
