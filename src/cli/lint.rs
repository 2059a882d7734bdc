//! `lint`: the part of the audit that is about the index file.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::Outcome;
use super::application::{FindingFormat, read_application};
use super::flags::SettingFlags;
use super::output::{Painter, tell};
use super::progress::with_bar;
use crate::application::ApplicationParts;
use crate::audit::{Audit, Strictness};
use crate::error::{ErrorKind, Result};
use crate::present::{self, github, json, source};
use crate::rules::Severity;
use crate::workspace::Workspace;

#[derive(Args)]
pub struct LintArgs {
    /// index.yaml, datastore-indexes.xml, Terraform, firestore.indexes.json, or a listing from
    /// gcloud; or an application's folder, to take its index file and its queries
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
    fn audit(&self) -> Result<Audit> {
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
        application.indexes.require_one_file()?;
        if application.indexes.path().is_none() {
            let folder = self.path.display();
            return Err(ErrorKind::NotFound.because(format!("there is no index file in {folder}")));
        }
        Ok(Audit::of(application, Strictness::Lenient))
    }
}

pub fn lint(args: &LintArgs, out: &mut dyn Write) -> Result<Outcome> {
    let audit = args.audit()?;
    tell(source::notes(&audit.application.codebase));
    let review = with_bar(|progress| audit.review_indexes(progress))?;
    match args.format {
        FindingFormat::Text => {
            Painter::stdout().sections(out, &present::audit::lint(&audit, &review))?;
        }
        FindingFormat::Json => {
            writeln!(out, "{}", json::text(&present::audit::lint_json(&audit, &review)))?;
        }
        FindingFormat::Github => {
            for finding in &review.findings {
                writeln!(out, "{}", github::of_finding(&audit.placed(finding)))?;
            }
        }
    }
    let has_errors = review.findings.iter().any(|it| it.fault.severity() == Severity::Error);
    Ok(Outcome::of(!has_errors))
}
