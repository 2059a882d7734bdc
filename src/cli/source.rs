//! `scan` and `diagnose`.

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::Outcome;
use super::application::{read_application, warn_of_flaws};
use super::flags::{SettingFlags, find_config};
use super::output::{Painter, tell};
use super::progress::with_bar;
use crate::application::ApplicationParts;
use crate::audit::{Audit, Strictness};
use crate::error::Result;
use crate::formats::index_file::{IndexFile, is_bare_error, is_error};
use crate::formats::{Place, read_text};
use crate::model::text::{counted, thousands};
use crate::present::{Tone, diagnosis, json, source};
use crate::scan;

#[derive(Clone, Copy, ValueEnum)]
enum SiteFormat {
    /// A file of queries
    Gql,
    /// One object on a line for each place that starts a query
    Json,
}

#[derive(Args)]
pub struct ScanArgs {
    /// Source files and folders, taken as one application
    #[arg(default_value = ".")]
    paths: Vec<PathBuf>,
    #[arg(long, short, value_enum, default_value = "gql")]
    format: SiteFormat,
}

pub fn scan(args: &ScanArgs, out: &mut dyn Write) -> Result<Outcome> {
    let exclusions = find_config(&args.paths)?.exclusions();
    let scan = with_bar(|progress| scan::scan(&args.paths, &exclusions, progress))?;
    for site in &scan.sites {
        match args.format {
            SiteFormat::Gql => writeln!(out, "{}\n", source::site_gql(site))?,
            SiteFormat::Json => writeln!(out, "{}", json::text(&source::site_json(site)))?,
        }
    }
    out.flush()?;
    tell(source::skipped(&scan.skipped));

    let sites = counted(scan.sites.len() as u64, "query site");
    let files = counted(scan.files as u64, "file");
    let unresolved = scan.sites.iter().filter(|site| site.unresolved().is_some()).count();
    let unresolved = thousands(unresolved as u64);
    tell([Tone::Plain.line(format!("{sites} in {files}, {unresolved} unresolved"))]);
    Ok(Outcome::Passed)
}

#[derive(Args)]
pub struct DiagnoseArgs {
    /// A file that holds the error, - for standard input, or the error's own text
    error: String,
    /// Source files, folders and files of queries, to find those that need the index
    paths: Vec<PathBuf>,
    /// index.yaml or datastore-indexes.xml [default: dslens.toml's, or the one in the folders]
    #[arg(long, value_name = "FILE")]
    indexes: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingFlags,
}

pub fn diagnose(args: &DiagnoseArgs, out: &mut dyn Write) -> Result<Outcome> {
    let (origin, text) = if is_error(&args.error) {
        ("the text", args.error.clone())
    } else {
        (args.error.as_str(), read_text(args.error.as_ref())?)
    };
    if is_bare_error(&text) {
        Painter::stdout().write(out, 0, diagnosis::bare_error())?;
        return Ok(Outcome::Passed);
    }
    let recommended = IndexFile::parse(&text).unwrap_or_default().indexes;
    if recommended.is_empty() {
        let cause = "no recommended index can be read from it; give the whole error";
        return Err(Place::File.fault(cause).in_file(origin).into());
    }

    let parts = ApplicationParts {
        paths: &args.paths,
        index_file: args.indexes.as_deref(),
        ..ApplicationParts::default()
    };
    let application = read_application(parts, args.settings.setup(&args.paths)?)?;
    application.indexes.require_one_file()?;
    if let Some(path) = application.indexes.path() {
        warn_of_flaws(path, &application.indexes.file);
    }
    let audit = Audit::of(application, Strictness::Lenient);
    Painter::stdout().write(out, 0, diagnosis::lines(&audit, &recommended))?;
    Ok(Outcome::Passed)
}
