//! `check`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::Outcome;
use super::flags::SettingFlags;
use super::output::{Painter, tell};
use super::workload::{Format, Queries, annotation, declared, read_workload};
use crate::engine::{Judged, Settings, Verdict};
use crate::error::Result;
use crate::formats::{Place, index_file};
use crate::model::text::counted;
use crate::model::{Index, Progress};
use crate::present::{Tone, fix, json};
use crate::query::{Shape, Statement};
use crate::workspace::Workspace;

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
    settings: SettingFlags,
    /// The kind, for queries that start at WHERE or ORDER BY
    #[arg(long)]
    kind: Option<String>,
    #[arg(long, short, value_enum, default_value = "text")]
    format: Format,
}

pub fn check(args: &CheckArgs, out: &mut dyn Write) -> Result<Outcome> {
    let defaults = args.settings.defaults(args.kind.as_deref());
    let statements = read_workload(&args.queries.files, &args.queries.query, &defaults)?.statements;
    let workspace = args.db.as_ref().map(Workspace::open).transpose()?;
    let file = args.indexes.as_deref().filter(|file| !args.fix || file.exists());
    let mut indexes = declared(file, workspace.as_ref().filter(|_| args.indexes.is_none()))?;
    let with =
        |indexes: &[Index]| Settings { indexes: Some(indexes.into()), ..args.settings.settings() };
    let judge = |settings: &Settings, shape: &Shape| {
        settings.request(shape.written.clone()).judge(workspace.as_ref().map(Workspace::snapshot))
    };

    if let Some(file) = &args.indexes
        && args.fix
    {
        let known = indexes.len();
        for shape in statements.iter().flat_map(|it| &it.template.shapes) {
            indexes.extend(judge(&with(&indexes), shape).missing_indexes());
        }
        let added = index_file::append(file, &indexes[known..])?;
        tell(
            added
                .iter()
                .map(|index| Tone::Good.line(format!("added {index} to {}", file.display()))),
        );
    }
    let (settings, mut verdicts) = (with(&indexes), Vec::new());
    for statement in &statements {
        let mut said = foldhash::HashSet::default();
        for shape in &statement.template.shapes {
            let mut judged = judge(&settings, shape);
            verdicts.push(judged.verdict());
            // Shapes share their clauses, and so their faults.
            if args.format != Format::Json {
                judged.diagnostics.retain(|it| {
                    said.insert((it.message.clone(), it.spans.first().map(|span| span.start)))
                });
            }
            match args.format {
                Format::Text => write_text(&judged, statement, out)?,
                Format::Json => write_json(judged, statement, out)?,
                Format::Github => write_annotations(&judged, statement, out)?,
            }
        }
    }
    let count = |wanted| verdicts.iter().filter(|verdict| **verdict == wanted).count();
    let [ok, needs_index, rejected] =
        [Verdict::Ok, Verdict::NeedsIndex, Verdict::Rejected].map(count);
    if args.format != Format::Json {
        let (total, profile) = (counted(verdicts.len() as u64, "query"), settings.profile.name);
        writeln!(
            out,
            "{total} under {profile}: {ok} ok, {needs_index} needs-index, {rejected} rejected"
        )?;
    }
    Ok(Outcome::of(ok == verdicts.len()))
}

fn write_text(judged: &Judged, statement: &Statement, out: &mut dyn Write) -> Result<()> {
    if judged.diagnostics.is_empty() {
        return Ok(());
    }
    let origin = if statement.line > 0 { Some((&*statement.file, statement.line)) } else { None };
    Painter::stdout().diagnostics(out, &judged.diagnostics, statement.text(), origin)?;
    Painter::stdout().write(out, 0, judged.missing().iter().flat_map(fix::missing_lines))?;
    Ok(writeln!(out)?)
}

fn write_json(judged: Judged, statement: &Statement, out: &mut dyn Write) -> Result<()> {
    let has_values = judged.query().is_some_and(|query| query.unbound().is_empty());
    let mut json = if judged.verdict() == Verdict::Rejected && has_values {
        let routing = judged.route(&Progress::default())?;
        json::before_running(routing.judged(), routing.route(), &routing.fixes())
    } else {
        json::before_running(&judged, None, &[])
    };
    json["results"] = serde_json::json!([]);
    (json["file"], json["line"]) = (statement.file.as_str().into(), statement.line.into());
    Ok(writeln!(out, "{json}")?)
}

fn write_annotations(judged: &Judged, statement: &Statement, out: &mut dyn Write) -> Result<()> {
    for diagnostic in &judged.diagnostics {
        let offset = diagnostic.spans.first().map_or(0, |span| span.start);
        let place = match Place::in_text(statement.text(), offset) {
            Place::At(line, column) if statement.line > 0 => {
                Place::At(statement.line + line - 1, column)
            }
            _ => Place::File,
        };
        let mut message = vec![diagnostic.message.clone()];
        if diagnostic.is_error() {
            message
                .extend(judged.missing().iter().flat_map(fix::missing_lines).map(|line| line.text));
        }
        let rule = diagnostic.rule;
        writeln!(
            out,
            "{}",
            annotation(rule.severity, &statement.file, place, rule.id, &message.join("\n"))
        )?;
    }
    Ok(())
}
