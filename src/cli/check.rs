//! `check`: the part of the audit that says what will fail after a deploy.

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::{Value as Json, json};

use super::Outcome;
use super::application::{StatementFlags, read_application};
use super::flags::SettingFlags;
use super::output::{Painter, QueryOrigin, tell};
use crate::application::{Application, ApplicationParts, add_indexes, read_index_file};
use crate::audit::{
    Audit, AuditedShape, AuditedSite, ShapeFinding, Strictness, all_accepted, distinct_blind_spots,
};
use crate::engine::Verdict;
use crate::error::{ErrorKind, Result};
use crate::formats::output::Outputs;
use crate::model::text::counted;
use crate::model::{Progress, unique};
use crate::present::{self, Line, ReportDetail, Section, Tone, fix, github, json, source};
use crate::workspace::Workspace;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum CheckFormat {
    /// A report for the terminal
    Text,
    /// One object on a line for each shape and each blind spot
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// The report, for a pull request
    Markdown,
}

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    statements: StatementFlags,
    /// index.yaml, or another file of indexes [default: dslens.toml's, or each service's own in the folders]
    #[arg(long, value_name = "FILE")]
    indexes: Option<PathBuf>,
    /// Append the missing indexes to that file
    #[arg(long)]
    fix: bool,
    /// Record today's findings and blind spots in dslens-accepted.toml, so that only new ones fail
    #[arg(long)]
    accept: bool,
    /// Show every finding in full, every blind spot and all that is accepted, in text
    #[arg(long)]
    all: bool,
    /// Fail also on shapes that the code may never run, on sites that cannot be followed, and on warnings about the index file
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
    format: CheckFormat,
}

impl CheckArgs {
    fn strictness(&self) -> Strictness {
        if self.strict { Strictness::Strict } else { Strictness::Lenient }
    }

    fn application(&self) -> Result<Application> {
        let mut setup = self.settings.setup(&self.statements.files)?;
        setup.defaults.kind.clone_from(&self.kind);
        let workspace = self.db.as_ref().map(Workspace::open).transpose()?;
        let parts = ApplicationParts {
            index_file: self.indexes.as_deref(),
            index_file_may_be_new: self.fix,
            workspace: workspace.as_ref(),
            ..self.statements.parts()
        };
        read_application(parts, setup)
    }
}

pub fn check(args: &CheckArgs, out: &mut dyn Write) -> Result<Outcome> {
    let mut application = args.application()?;
    if args.fix {
        add_missing_indexes(&mut application, args.strictness())?;
    }
    if args.accept {
        accept_everything(&mut application)?;
    }
    // Files of queries that are named alone are short, and have each fault marked under its clause.
    let shows_everything = args.all || application.codebase.source_files.is_none();
    let audits = Audit::of_services(application, args.strictness())?;

    match args.format {
        CheckFormat::Text if shows_everything => write_everything(&audits, out)?,
        CheckFormat::Text => write_report(&audits, present::check::sections(&audits), out)?,
        CheckFormat::Json => write_json(&audits, out)?,
        CheckFormat::Github => write_annotations(&audits, out)?,
        CheckFormat::Markdown => {
            write!(
                out,
                "{}",
                present::check::markdown(&audits, Vec::new(), &command_to_reproduce())
            )?;
        }
    }
    Ok(Outcome::of(audits.iter().all(Audit::passes)))
}

/// Edits each service's index file, and gives the application its indexes as they are then.
fn add_missing_indexes(application: &mut Application, strictness: Strictness) -> Result<()> {
    let audits = Audit::of_services(application.clone(), strictness)?;
    if audits.iter().all(|audit| audit.application.indexes.path().is_none()) {
        return Err(ErrorKind::Usage.because("--fix needs an index file; name one with --indexes"));
    }

    let partition = &application.setup.defaults.partition;
    let mut outputs = Outputs::default();
    let mut lines = Vec::new();
    for audit in &audits {
        let Some(path) = audit.application.indexes.path() else { continue };
        for index in add_indexes(path, partition, &audit.indexes_to_add(), &mut outputs)? {
            lines.push(Tone::Good.line(format!("added {index} to {}", path.display())));
        }
    }
    outputs.commit()?;

    // The files of several services are read each time that the application is divided.
    if !lines.is_empty()
        && let Some(path) = application.indexes.path()
    {
        application.indexes.file = read_index_file(path, partition)?;
    }
    tell(lines);
    Ok(())
}

fn accept_everything(application: &mut Application) -> Result<()> {
    let audits = Audit::of_services(application.clone(), Strictness::Lenient)?;
    let counts = all_accepted(&audits);
    let accepted = &mut application.accepted;
    let added = counts.keys().filter(|key| !accepted.counts.contains_key(key)).count();
    let dropped = accepted.counts.keys().filter(|key| !counts.contains_key(key)).count();
    let entries = counted(counts.len() as u64, "entry");

    let mut outputs = Outputs::default();
    accepted.record(counts, &mut outputs)?;
    if outputs.commit()?.is_empty() {
        tell([Tone::Dim.line("there is nothing new to accept")]);
    } else {
        let path = accepted.path.display();
        tell([
            Tone::Good.line(format!("wrote {path}: {entries}, {added} new and {dropped} dropped"))
        ]);
    }
    Ok(())
}

/// This process's command line, without the flags that change files.
fn command_to_reproduce() -> String {
    let mut words = vec!["dslens".to_owned()];
    for argument in std::env::args_os().skip(1) {
        let argument = argument.to_string_lossy();
        if argument != "--fix" && argument != "--accept" {
            // Quoting fails only for a NUL, which no argument can hold.
            words.push(shlex::try_quote(&argument).unwrap_or_default().into_owned());
        }
    }
    words.join(" ")
}

/// Writes the sections, and then the totals as the last lines.
fn write_report(audits: &[Audit], sections: Vec<Section>, out: &mut dyn Write) -> Result<()> {
    let painter = Painter::stdout();
    painter.sections(out, &sections)?;
    if sections.iter().any(|section| !section.is_empty()) {
        painter.write(out, 0, [Line::BLANK])?;
    }
    Ok(painter.sections(out, &[present::check::totals(audits)])?)
}

/// Writes each fault in a compiler's style, with its code and its clauses marked.
fn write_everything(audits: &[Audit], out: &mut dyn Write) -> Result<()> {
    tell_index_findings(audits);
    for audit in audits {
        let mut findings: Vec<_> = audit.sites.iter().flat_map(|site| site.findings()).collect();
        // The order of a file of queries is kept. In source, the errors come first.
        findings.sort_by_key(|finding| finding.shape.reach.is_some() && !finding.shape.fails());
        if audits.len() > 1 && !findings.is_empty() {
            let heading = Tone::Heading.line(present::check::service_name(audit));
            Painter::stdout().write(out, 0, [heading, Line::BLANK])?;
        }
        for finding in &findings {
            write_finding(finding, audit, out)?;
        }
    }
    write_report(audits, present::check::after_every_finding(audits), out)
}

fn write_finding(finding: &ShapeFinding<'_>, audit: &Audit, out: &mut dyn Write) -> Result<()> {
    let ShapeFinding { shape, diagnostics } = finding;
    let statement = audit.statement_of(shape);
    let origin = match &statement.source {
        Some(source) => QueryOrigin::Source(&source.excerpt, source::reach_notes(shape, statement)),
        // Line 0 means that the statement has no line in a file to point at.
        None if statement.line > 0 => QueryOrigin::File(&statement.file, statement.line),
        None => QueryOrigin::Typed,
    };
    let painter = Painter::stdout();
    let gql = &shape.judged.request.written.text;
    for diagnostic in diagnostics {
        let severity = shape.severity_of(diagnostic);
        writeln!(out, "{}", painter.diagnostic(diagnostic, severity, gql, &origin))?;
    }
    painter.write(out, 0, shape.judged.missing().iter().flat_map(fix::missing_lines))?;
    Ok(writeln!(out)?)
}

fn tell_index_findings(audits: &[Audit]) {
    for audit in audits {
        tell(audit.findings_on_indexes().iter().map(present::audit::finding_line));
    }
}

/// Writes a line for every shape, whether or not it has a finding, and one for every blind spot.
fn write_json(audits: &[Audit], out: &mut dyn Write) -> Result<()> {
    tell_index_findings(audits);
    for audit in audits {
        for site in &audit.sites {
            for shape in site.surest_first() {
                writeln!(out, "{}", json::text(&shape_json(shape, site, audit)?))?;
            }
        }
    }
    for blind_spot in distinct_blind_spots(audits) {
        writeln!(out, "{}", json::text(&present::audit::blind_spot_json(blind_spot)))?;
    }
    Ok(())
}

fn shape_json(shape: &AuditedShape, site: &AuditedSite, audit: &Audit) -> Result<Json> {
    let judged = &shape.judged;
    let has_values = judged.query().is_some_and(|query| query.unbound().is_empty());
    let mut line = if judged.verdict() == Verdict::Rejected && has_values {
        let routing = judged.clone().route(&Progress::default())?;
        json::before_running(routing.judged(), routing.route(), &routing.fixes())
    } else {
        json::before_running(judged, None, &[])
    };

    // No query is run here, so the report has no rows.
    line["results"] = json!([]);
    let statement = audit.statement_of(shape);
    line["file"] = statement.file.as_str().into();
    line["line"] = statement.line.into();
    line["verdict"] = shape.verdict().map_or("unknown", Verdict::name).into();
    if let Some(reach) = &shape.reach {
        if site.label() != statement.label() {
            line["caller"] = json!({"file": site.file, "line": site.line});
        }
        line["standing"] = json!(reach.standing);
        line["fails"] = shape.fails().into();
    }
    if shape.is_accepted {
        line["accepted"] = true.into();
    }
    if audit.application.service.is_some() {
        line["index_file"] = json!(audit.application.indexes.path().map(|it| it.to_string_lossy()));
    }
    Ok(line)
}

fn write_annotations(audits: &[Audit], out: &mut dyn Write) -> Result<()> {
    let mut annotations = Vec::new();
    for audit in audits {
        annotations.extend(audit.findings_on_indexes().iter().map(github::of_finding));
        annotations.extend(audit.sites.iter().flat_map(|site| github::of_site(site, audit)));
    }
    let new = distinct_blind_spots(audits).into_iter().filter(|audited| !audited.is_accepted);
    annotations.extend(new.map(github::of_blind_spot));
    for annotation in unique(annotations) {
        writeln!(out, "{annotation}")?;
    }
    write_report(audits, vec![present::check::accepted_and_gone(audits, ReportDetail::Folded)], out)
}
