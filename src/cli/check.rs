//! `check`.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;

use super::Outcome;
use super::flags::SettingFlags;
use super::output::{Origin, Painter, tell};
use super::workload::{
    Format, Queries, annotation, fault_line, index_file, index_file_of, read_application,
};
use crate::advise::{Checked, Checker, Fault, deploy_errors};
use crate::engine::{Judged, Settings, Verdict};
use crate::error::{ErrorKind, Result};
use crate::formats::index_file::{IndexFile, append};
use crate::formats::{Input, Place};
use crate::model::Progress;
use crate::model::text::counted;
use crate::present::{Tone, advice, fix, json, source};
use crate::query::{BlindSpot, Dialect, Statement};
use crate::rules::{Diagnostic, Severity};
use crate::workspace::Workspace;

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    queries: Queries,
    /// index.yaml, or another file of indexes [default: the one in the folders, or else none]
    #[arg(long, value_name = "FILE")]
    indexes: Option<PathBuf>,
    /// Append the missing indexes to that file
    #[arg(long)]
    fix: bool,
    /// Fail also on shapes that the code may never run, on sites that cannot be followed, and on an index file that would not deploy
    #[arg(long)]
    strict: bool,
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

#[derive(Default)]
struct Tally {
    verdicts: Vec<Verdict>,
    failing: usize,
    excused: usize,
}

pub fn check(args: &CheckArgs, out: &mut dyn Write) -> Result<Outcome> {
    let defaults = args.settings.defaults(args.kind.as_deref());
    let application = read_application(&args.queries.files, &args.queries.query, &defaults)?;
    let (workload, file) =
        (&application.workload, index_file_of(args.indexes.as_deref(), &application)?);
    let (mut checker, faults) = checker(args, file.as_deref())?;
    let file_name = file.as_deref().unwrap_or(Path::new("the workspace")).display().to_string();
    write_file_faults(&faults, &file_name, args, out)?;
    if args.fix {
        let file = file.ok_or_else(|| {
            ErrorKind::Usage.because("--fix needs an index file; name one with --indexes")
        })?;
        let added = append(&file, &checker.declare_missing(workload))?;
        tell(added.iter().map(|it| Tone::Good.line(format!("added {it} to {}", file.display()))));
    }
    let mut tally = Tally::default();
    for site in workload.by_site() {
        let (shapes, statement) = (checker.check(site), &site[0]);
        tally.add(&shapes);
        match args.format {
            Format::Text => write_text(&worth_saying(shapes), statement, out)?,
            Format::Json => shapes.into_iter().try_for_each(|it| write_json(it, statement, out))?,
            Format::Github => write_annotations(&worth_saying(shapes), statement, out)?,
        }
    }
    if args.format == Format::Github {
        workload
            .unresolved
            .iter()
            .try_for_each(|it| writeln!(out, "{}", unresolved_annotation(it, args.strict)))?;
    }
    out.flush()?;
    tell(source::notes(&application));
    if args.format != Format::Json {
        writeln!(out, "{}", tally.summary(&checker.settings, workload.unresolved.len()))?;
    }
    let has_doubts = !workload.unresolved.is_empty() || !faults.is_empty();
    let is_misspelt =
        defaults.dialect != Dialect::Mixed && workload.unresolved.iter().any(|it| it.is_refused);
    Ok(Outcome::of(tally.failing == 0 && !is_misspelt && !(has_doubts && args.strict)))
}

/// What could keep the index file from deploying, or from serving as it seems to, each with its line.
type FileFaults = Vec<(Option<u64>, Fault)>;

fn write_file_faults(
    faults: &FileFaults,
    file: &str,
    args: &CheckArgs,
    out: &mut dyn Write,
) -> Result<()> {
    let severity = if args.strict { Severity::Error } else { Severity::Warning };
    for (line, fault) in faults {
        let ((rule, _), message) = (fault.rule(), advice::fault(fault));
        if args.format == Format::Github {
            let place = line.map_or(Place::File, Place::Line);
            writeln!(out, "{}", annotation(severity, file, place, rule, &message))?;
        } else {
            tell([fault_line(severity, file, *line, rule, &message)]);
        }
    }
    Ok(())
}

fn checker(args: &CheckArgs, path: Option<&Path>) -> Result<(Checker, FileFaults)> {
    let (workspace, settings) =
        (args.db.as_ref().map(Workspace::open).transpose()?, args.settings.settings());
    let file = match path.filter(|path| !args.fix || path.metadata().is_ok_and(|it| it.len() > 0)) {
        Some(path) => IndexFile::read(&Input::at(path)?)?,
        None => index_file(None, workspace.as_ref().filter(|_| path.is_none()))?,
    };
    let flaws = file.flaws.iter().map(|(line, flaw)| (Some(*line), Fault::InFile(flaw.clone())));
    let errors = deploy_errors(&file.indexes, settings.profile).into_iter();
    let faults = flaws
        .chain(errors.map(|it| (it.at.and_then(|at| file.lines.get(at).copied()), it.fault)))
        .collect();
    let checker = Checker {
        settings: Settings { indexes: Some(file.indexes.into()), ..settings },
        snapshot: workspace.as_ref().map(Workspace::snapshot),
        is_strict: args.strict,
    };
    Ok((checker, faults))
}

impl Tally {
    fn add(&mut self, shapes: &[Checked]) {
        self.verdicts.extend(shapes.iter().map(|it| it.judged.verdict()));
        self.failing += shapes.iter().filter(|it| it.fails()).count();
        self.excused += shapes.iter().filter(|it| it.has_errors() && it.is_excused).count();
    }

    fn summary(&self, settings: &Settings, unresolved: usize) -> String {
        let count = |wanted| self.verdicts.iter().filter(|verdict| **verdict == wanted).count();
        let [ok, needs_index, rejected] =
            [Verdict::Ok, Verdict::NeedsIndex, Verdict::Rejected].map(count);
        let (total, profile) =
            (counted(self.verdicts.len() as u64, "query"), settings.profile.name);
        let mut text = format!(
            "{total} under {profile}: {ok} ok, {needs_index} needs-index, {rejected} rejected"
        );
        if self.failing != needs_index + rejected || self.excused > 0 {
            text += &format!("; {} will fail, and {} may", self.failing, self.excused);
        }
        if unresolved > 0 {
            text += &format!("; {} unresolved", counted(unresolved as u64, "site"));
        }
        text
    }
}

/// A statement's shapes share their clauses, and so their faults. Of those that may never run, the
/// first stands for the rest, and has their number beside it.
fn worth_saying(mut shapes: Vec<Checked>) -> Vec<(Checked, usize)> {
    let mut said = foldhash::HashSet::default();
    let mut excused: Vec<_> =
        shapes.extract_if(.., |it| it.is_excused && it.has_errors()).collect();
    for shape in shapes.iter_mut().chain(&mut excused) {
        let place = |it: &Diagnostic| {
            it.spans.first().filter(|_| shape.reach.is_none()).map(|span| span.start)
        };
        shape.judged.diagnostics.retain(|it| said.insert((it.message.clone(), place(it))));
    }
    excused.retain(Checked::has_errors);
    let others = excused.len().saturating_sub(1);
    let shapes = shapes
        .into_iter()
        .map(|it| (it, 0))
        .chain(excused.into_iter().take(1).map(|it| (it, others)));
    shapes.filter(|(it, _)| !it.judged.diagnostics.is_empty()).collect()
}

fn write_text(
    shapes: &[(Checked, usize)],
    statement: &Statement,
    out: &mut dyn Write,
) -> Result<()> {
    let painter = Painter::stdout();
    for (shape, others) in shapes {
        let (judged, text) = (&shape.judged, &shape.judged.request.written.text);
        for diagnostic in &judged.diagnostics {
            let origin = match &statement.source {
                Some(source) => {
                    Origin::Source(&source.excerpt, source::reach_notes(shape, *others))
                }
                None if statement.line > 0 => Origin::File(&statement.file, statement.line),
                None => Origin::Typed,
            };
            writeln!(
                out,
                "{}",
                painter.diagnostic(diagnostic, shape.severity_of(diagnostic), text, &origin)
            )?;
        }
        painter.write(out, 0, judged.missing().iter().flat_map(fix::missing_lines))?;
        writeln!(out)?;
    }
    Ok(())
}

fn write_json(shape: Checked, statement: &Statement, out: &mut dyn Write) -> Result<()> {
    let (fails, Checked { judged, reach, .. }) = (shape.fails(), shape);
    let has_values = judged.query().is_some_and(|query| query.unbound().is_empty());
    let mut json = if judged.verdict() == Verdict::Rejected && has_values {
        let routing = judged.route(&Progress::default())?;
        json::before_running(routing.judged(), routing.route(), &routing.fixes())
    } else {
        json::before_running(&judged, None, &[])
    };
    json["results"] = serde_json::json!([]);
    (json["file"], json["line"]) = (statement.file.as_str().into(), statement.line.into());
    if let Some(reach) = reach {
        (json["standing"], json["fails"]) = (serde_json::json!(reach.standing), fails.into());
    }
    Ok(writeln!(out, "{json}")?)
}

fn write_annotations(
    shapes: &[(Checked, usize)],
    statement: &Statement,
    out: &mut dyn Write,
) -> Result<()> {
    for (shape, others) in shapes {
        for diagnostic in &shape.judged.diagnostics {
            let mut message = vec![diagnostic.message.clone()];
            if shape.reach.is_some() {
                message.push(shape.judged.request.written.text.to_string());
                message.extend(source::reach_notes(shape, *others));
            }
            if diagnostic.is_error() {
                message.extend(
                    shape
                        .judged
                        .missing()
                        .iter()
                        .flat_map(fix::missing_lines)
                        .map(|line| line.text),
                );
            }
            let (severity, place) =
                (shape.severity_of(diagnostic), place_of(diagnostic, &shape.judged, statement));
            writeln!(
                out,
                "{}",
                annotation(
                    severity,
                    &statement.file,
                    place,
                    diagnostic.rule.id,
                    &message.join("\n")
                )
            )?;
        }
    }
    Ok(())
}

fn place_of(diagnostic: &Diagnostic, judged: &Judged, statement: &Statement) -> Place {
    if statement.source.is_some() {
        return Place::Line(statement.line);
    }
    let offset = diagnostic.spans.first().map_or(0, |span| span.start);
    match Place::in_text(&judged.request.written.text, offset) {
        Place::At(line, column) if statement.line > 0 => {
            Place::At(statement.line + line - 1, column)
        }
        _ => Place::File,
    }
}

fn unresolved_annotation(site: &BlindSpot, is_strict: bool) -> String {
    let severity = if is_strict { Severity::Error } else { Severity::Note };
    let place = if site.line == 0 { Place::File } else { Place::Line(site.line.into()) };
    annotation(severity, &site.file, place, "unresolved", &site.reason)
}
