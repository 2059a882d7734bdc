//! `lint`: the part of the audit that is about the index file.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::Outcome;
use super::application::{FindingFormat, read_application};
use super::flags::SettingFlags;
use super::output::{Painter, tell};
use super::progress::with_bar;
use crate::application::{Application, ApplicationParts, IndexOrigin};
use crate::audit::{Audit, Strictness};
use crate::error::{ErrorKind, Result};
use crate::present::{self, Line, Tone, github, json, source};
use crate::rules::Severity;
use crate::workspace::Workspace;

#[derive(Args)]
pub struct LintArgs {
    /// index.yaml, datastore-indexes.xml, Terraform, firestore.indexes.json, or a listing from
    /// gcloud; or an application's folder, to take its index files and its queries
    #[arg(value_name = "INDEX_FILE")]
    path: PathBuf,
    /// A file of queries, a source file or a folder, to say which of them each index serves
    #[arg(long, short, value_name = "PATH", num_args = 1)]
    workload: Vec<PathBuf>,
    /// A workspace, to find the indexes that explode on its data, and for what a pull learnt of their use
    #[arg(long, value_name = "FILE")]
    db: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingFlags,
    #[arg(long, short, value_enum, default_value = "text")]
    format: FindingFormat,
}

impl LintArgs {
    fn application(&self) -> Result<Application> {
        let mut paths = self.workload.clone();
        let mut index_file = Some(self.path.as_path());
        if self.path.is_dir() {
            paths.insert(0, self.path.clone());
            index_file = None;
        }
        let setup = self.settings.setup(&[paths.first().unwrap_or(&self.path).clone()])?;
        let workspace = self.db.as_ref().map(Workspace::open).transpose()?;
        let parts = ApplicationParts {
            paths: &paths,
            index_file,
            workspace: workspace.as_ref(),
            ..ApplicationParts::default()
        };

        let application = read_application(parts, setup)?;
        if matches!(application.indexes.origin, IndexOrigin::Nowhere | IndexOrigin::Workspace) {
            let folder = self.path.display();
            return Err(ErrorKind::NotFound.because(format!("there is no index file in {folder}")));
        }
        Ok(application)
    }
}

pub fn lint(args: &LintArgs, out: &mut dyn Write) -> Result<Outcome> {
    let application = args.application()?;
    tell(source::notes(&application.codebase));
    let mut audits = Audit::of_services(application, Strictness::Lenient)?;
    // Shared code that no service takes has no index file to lint.
    audits.retain(|audit| audit.application.indexes.path().is_some());

    let mut passes = true;
    for (position, audit) in audits.iter().enumerate() {
        if audits.len() > 1 && args.format == FindingFormat::Text {
            let gap = (position > 0).then_some(Line::BLANK);
            let heading = Tone::Heading.line(audit.index_file_name());
            Painter::stdout().write(out, 0, gap.into_iter().chain([heading]))?;
        }
        passes &= lint_service(audit, args.format, out)?;
    }
    Ok(Outcome::of(passes))
}

/// Writes what is true of one index file. Returns whether it is free of errors.
fn lint_service(audit: &Audit, format: FindingFormat, out: &mut dyn Write) -> Result<bool> {
    let review = with_bar(|progress| audit.review_indexes(progress))?;
    match format {
        FindingFormat::Text => {
            Painter::stdout().sections(out, &present::audit::lint(audit, &review))?;
        }
        FindingFormat::Json => {
            writeln!(out, "{}", json::text(&present::audit::lint_json(audit, &review)))?;
        }
        FindingFormat::Github => {
            for finding in &review.findings {
                writeln!(out, "{}", github::of_finding(&audit.placed(finding)))?;
            }
        }
    }
    let has_errors = review.findings.iter().any(|it| it.fault.severity() == Severity::Error);
    Ok(!has_errors)
}
