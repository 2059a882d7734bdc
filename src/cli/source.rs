//! `scan` and `diagnose`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::Outcome;
use super::flags::{SettingFlags, one_of, read_indexes};
use super::output::{Painter, tell};
use super::progress::with_bar;
use super::workload::{index_file_of, read_application};
use crate::advise::Diagnosis;
use crate::error::Result;
use crate::formats::index_file::{IndexFile, is_bare_error, is_error};
use crate::formats::{Place, read_text};
use crate::model::text::{counted, thousands};
use crate::present::{Line, Tone, source};
use crate::scan::{self, Site};

type Writer = fn(&Site) -> String;

const FORMATS: &[(&str, Writer)] = &[
    ("gql", |site| source::site_gql(site) + "\n"),
    ("json", |site| source::site_json(site).to_string()),
];

#[derive(Args)]
pub struct ScanArgs {
    /// Source files and folders, taken as one application
    #[arg(default_value = ".")]
    paths: Vec<PathBuf>,
    /// A query file, or one object on a line for each place that starts a query
    #[arg(long, short, default_value = "gql", value_parser = one_of(FORMATS))]
    format: Writer,
}

pub fn scan(args: &ScanArgs, out: &mut dyn Write) -> Result<Outcome> {
    let scan = with_bar(|progress| scan::scan(&args.paths, progress))?;
    for site in &scan.sites {
        writeln!(out, "{}", (args.format)(site))?;
    }
    out.flush()?;
    tell(source::skipped(&scan.skipped));
    let unresolved = thousands(scan.sites.iter().filter(|it| !it.doubts.is_empty()).count() as u64);
    let (sites, files) =
        (counted(scan.sites.len() as u64, "query site"), counted(scan.files as u64, "file"));
    tell([Tone::Plain.line(format!("{sites} in {files}, {unresolved} unresolved"))]);
    Ok(Outcome::Passed)
}

#[derive(Args)]
pub struct DiagnoseArgs {
    /// A file that holds the error, - for standard input, or the error's own text
    error: String,
    /// Source files, folders and files of queries, to find those that need the index
    paths: Vec<PathBuf>,
    /// index.yaml or datastore-indexes.xml [default: the one in the folders]
    #[arg(long, value_name = "FILE")]
    indexes: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingFlags,
}

pub fn diagnose(args: &DiagnoseArgs, out: &mut dyn Write) -> Result<Outcome> {
    let (origin, text) = match &args.error {
        text if is_error(text) => ("the text", text.clone()),
        path => (path.as_str(), read_text(path.as_ref())?),
    };
    if is_bare_error(&text) {
        Painter::stdout().write(out, 0, source::bare_error())?;
        return Ok(Outcome::Passed);
    }
    let wanted = IndexFile::parse(&text).ok().filter(|it| !it.indexes.is_empty());
    let wanted = wanted.ok_or_else(|| {
        Place::File
            .fault("no recommended index can be read from it; give the whole error")
            .in_file(origin)
    })?;
    let application = read_application(&args.paths, &[], &args.settings.defaults(None))?;
    let path = index_file_of(args.indexes.as_deref(), &application)?;
    let file = path.as_deref().map(read_indexes).transpose()?;
    let (name, workload) = (path.unwrap_or_default().display().to_string(), &application.workload);
    for (at, index) in wanted.indexes.iter().enumerate() {
        let declared = file.as_ref().map(|it| &it.indexes[..]);
        let diagnosis =
            Diagnosis::of(index, declared, &workload.statements, &args.settings.settings());
        let mut lines = source::diagnosis(
            &diagnosis,
            file.as_ref().map(|it| (&*name, it)),
            !args.paths.is_empty(),
        );
        if workload.unresolved.iter().any(|it| it.could_use(index)) {
            lines.push(Tone::Warn.line(source::could_use(index, &workload.unresolved)));
        }
        Painter::stdout().write(
            out,
            0,
            (at > 0).then_some(Line::BLANK).into_iter().chain(lines),
        )?;
    }
    Ok(Outcome::Passed)
}
