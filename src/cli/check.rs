//! `check`: the part of the audit that says what will fail after a deploy.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;

use super::Outcome;
use super::application::{FindingFormat, StatementFlags, read_application};
use super::flags::SettingFlags;
use super::output::{Painter, QueryOrigin, tell};
use crate::application::{ApplicationParts, add_indexes, read_index_file};
use crate::audit::{Audit, AuditedShape, ShapeFinding, Strictness};
use crate::engine::Verdict;
use crate::error::{ErrorKind, Result};
use crate::formats::output::Outputs;
use crate::model::Progress;
use crate::present::{self, Tone, fix, github, json, source};
use crate::query::Dialect;
use crate::workspace::Workspace;

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    statements: StatementFlags,
    /// index.yaml, or another file of indexes [default: dslens.toml's, or the one in the folders, or none]
    #[arg(long, value_name = "FILE")]
    indexes: Option<PathBuf>,
    /// Append the missing indexes to that file
    #[arg(long)]
    fix: bool,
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
    format: FindingFormat,
}

impl CheckArgs {
    fn strictness(&self) -> Strictness {
        if self.strict { Strictness::Strict } else { Strictness::Lenient }
    }

    fn audit(&self) -> Result<Audit> {
        let mut setup = self.settings.setup(&self.statements.files)?;
        setup.defaults.kind.clone_from(&self.kind);
        let workspace = self.db.as_ref().map(Workspace::open).transpose()?;
        let parts = ApplicationParts {
            index_file: self.indexes.as_deref(),
            index_file_may_be_new: self.fix,
            workspace: workspace.as_ref(),
            ..self.statements.parts()
        };
        let application = read_application(parts, setup)?;
        application.indexes.require_one_file()?;
        Ok(Audit::of(application, self.strictness()))
    }
}

pub fn check(args: &CheckArgs, out: &mut dyn Write) -> Result<Outcome> {
    let mut audit = args.audit()?;
    if args.fix {
        audit = add_missing_indexes(audit, args.strictness())?;
    }
    match args.format {
        FindingFormat::Text => write_text(&audit, out)?,
        FindingFormat::Json => write_json(&audit, out)?,
        FindingFormat::Github => write_annotations(&audit, args.strictness(), out)?,
    }
    out.flush()?;
    tell(source::notes(&audit.application.codebase));
    if args.format != FindingFormat::Json {
        writeln!(out, "{}", present::audit::summary(&audit))?;
    }
    Ok(Outcome::of(passes(&audit, args.strictness())))
}

/// A failing shape, or an index file that would stop a deploy, always fails the check. Blind spots
/// and doubts about the index file fail only a strict one.
fn passes(audit: &Audit, strictness: Strictness) -> bool {
    let blind_spots = &audit.application.workload().unresolved;
    let has_failing_shape = audit.shapes().any(AuditedShape::fails);
    // With a dialect named, GQL in the source that its parser would refuse is a failure.
    let has_refused_gql = audit.application.setup.defaults.dialect != Dialect::Mixed
        && blind_spots.iter().any(|blind_spot| blind_spot.is_refused);
    if has_failing_shape || audit.stops_deploy() || has_refused_gql {
        return false;
    }
    let is_index_file_in_doubt = audit.index_findings.iter().any(|it| it.fault.may_break_a_query());
    strictness == Strictness::Lenient || (blind_spots.is_empty() && !is_index_file_in_doubt)
}

/// Edits the index file, and audits the application again as it is then.
fn add_missing_indexes(audit: Audit, strictness: Strictness) -> Result<Audit> {
    let Some(path) = audit.application.indexes.path().map(Path::to_owned) else {
        return Err(ErrorKind::Usage.because("--fix needs an index file; name one with --indexes"));
    };
    let partition = &audit.application.setup.defaults.partition;
    let mut outputs = Outputs::default();
    let added = add_indexes(&path, partition, &audit.indexes_to_add(), &mut outputs)?;
    outputs.commit()?;
    if added.is_empty() {
        return Ok(audit);
    }
    for index in &added {
        tell([Tone::Good.line(format!("added {index} to {}", path.display()))]);
    }

    let edited = read_index_file(&path, partition)?;
    let mut application = audit.application;
    application.indexes.file = edited;
    Ok(Audit::of(application, strictness))
}

fn write_text(audit: &Audit, out: &mut dyn Write) -> Result<()> {
    tell(audit.findings_on_indexes().iter().map(present::audit::finding_line));
    let painter = Painter::stdout();
    for finding in audit.sites.iter().flat_map(|site| site.findings()) {
        let ShapeFinding { shape, diagnostics, .. } = &finding;
        let statement = audit.statement_of(shape);
        let origin = match &statement.source {
            Some(source) => QueryOrigin::Source(&source.excerpt, source::reach_notes(&finding)),
            // Line 0 means that the statement has no line in a file to point at.
            None if statement.line > 0 => QueryOrigin::File(&statement.file, statement.line),
            None => QueryOrigin::Typed,
        };
        let gql = &shape.judged.request.written.text;
        for diagnostic in diagnostics {
            let severity = shape.severity_of(diagnostic);
            writeln!(out, "{}", painter.diagnostic(diagnostic, severity, gql, &origin))?;
        }
        painter.write(out, 0, shape.judged.missing().iter().flat_map(fix::missing_lines))?;
        writeln!(out)?;
    }
    Ok(())
}

/// Writes a line for every shape, whether or not it has a finding.
fn write_json(audit: &Audit, out: &mut dyn Write) -> Result<()> {
    tell(audit.findings_on_indexes().iter().map(present::audit::finding_line));
    for shape in audit.sites.iter().flat_map(|site| site.surest_first()) {
        let judged = &shape.judged;
        let has_values = judged.query().is_some_and(|query| query.unbound().is_empty());
        let mut line = if judged.verdict() == Verdict::Rejected && has_values {
            let routing = judged.clone().route(&Progress::default())?;
            json::before_running(routing.judged(), routing.route(), &routing.fixes())
        } else {
            json::before_running(judged, None, &[])
        };

        let statement = audit.statement_of(shape);
        // No query is run here, so the report has no rows.
        line["results"] = serde_json::json!([]);
        line["file"] = statement.file.as_str().into();
        line["line"] = statement.line.into();
        if let Some(reach) = &shape.reach {
            line["standing"] = serde_json::json!(reach.standing);
            line["fails"] = shape.fails().into();
        }
        writeln!(out, "{}", json::text(&line))?;
    }
    Ok(())
}

fn write_annotations(audit: &Audit, strictness: Strictness, out: &mut dyn Write) -> Result<()> {
    for finding in audit.findings_on_indexes() {
        writeln!(out, "{}", github::of_finding(&finding))?;
    }
    for finding in audit.sites.iter().flat_map(|site| site.findings()) {
        for annotation in github::of_shape(&finding, audit.statement_of(finding.shape)) {
            writeln!(out, "{annotation}")?;
        }
    }
    for blind_spot in &audit.application.workload().unresolved {
        writeln!(out, "{}", github::of_blind_spot(blind_spot, strictness))?;
    }
    Ok(())
}
