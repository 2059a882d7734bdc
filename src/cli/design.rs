//! `design`.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;

use super::Outcome;
use super::data_flags::DataFlags;
use super::flags::{ForceFlag, SettingFlags, TextOrJson, one_of};
use super::output::{Painter, tell};
use super::progress::with_bar;
use crate::application::{Application, ApplicationParts, OpenedFiles, Setup};
use crate::codegen::Language;
use crate::design::{Brief, Goal};
use crate::error::Result;
use crate::formats::ImportOptions;
use crate::formats::config::Dollars;
use crate::formats::output::Outputs;
use crate::plan::tariff::OwnPrices;
use crate::present::{self, Tone, design, json, source};
use crate::query::{Statement, Workload};
use crate::scan;
use crate::workspace::{Imported, Workspace};

const GOALS: &[(&str, Goal)] = &[
    ("balanced", Goal::Balanced),
    ("cheapest", Goal::Cheapest),
    ("fastest", Goal::Fastest),
    ("plain", Goal::Plain),
    ("current", Goal::Current),
];

#[derive(Args)]
pub struct DesignArgs {
    /// Files of GQL statements ended by ;, or source files and folders [default: the workspace's saved pages]
    files: Vec<PathBuf>,
    /// A query to take as well, or instead
    #[arg(long, short, value_name = "GQL")]
    query: Vec<String>,
    #[command(flatten)]
    data: DataFlags,
    #[command(flatten)]
    settings: SettingFlags,
    /// The design to show in full, apply and write. cheapest has the lowest bill, and fastest the
    /// fewest entries scanned; balanced prices 10,000 entries as a read; plain derives nothing
    #[arg(long, default_value = "balanced", value_parser = one_of(GOALS))]
    goal: Goal,
    /// Use at most this many composite indexes, and say what each further one would save
    #[arg(long, value_name = "N")]
    max_indexes: Option<usize>,
    /// Build the design in the workspace, so that `query` takes its routes
    #[arg(long, requires = "path")]
    apply: bool,
    /// Write recipes.toml, design.md and the code to this folder, and add the indexes to its index.yaml
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    force: ForceFlag,
    /// Of the code: python is for google-cloud-datastore
    #[arg(long, default_value = "python", value_parser = one_of(&Language::ALL), requires = "out")]
    language: Language,
    /// Dollars for 100,000 reads [default: the tier's]
    #[arg(long, value_name = "USD", value_parser = price)]
    read_price: Option<f64>,
    /// Dollars for 100,000 writes [default: the tier's]
    #[arg(long, value_name = "USD", value_parser = price)]
    write_price: Option<f64>,
    /// Dollars for a GiB for a month [default: the tier's]
    #[arg(long, value_name = "USD", value_parser = price)]
    storage_price: Option<f64>,
    #[arg(long, short, value_enum, default_value = "text")]
    format: TextOrJson,
}

fn price(text: &str) -> Result<f64, &'static str> {
    // Text that is no number becomes NaN, so that it is refused as any other bad amount is.
    let amount = text.trim_start_matches('$').parse().unwrap_or(f64::NAN);
    Ok(Dollars::try_from(amount)?.0)
}

impl DesignArgs {
    fn setup(&self) -> Result<Setup> {
        let mut setup = self.settings.setup(&[&self.files[..], &self.data.from[..]].concat())?;
        let own_prices = OwnPrices {
            read: self.read_price,
            write: self.write_price,
            delete: None,
            storage: self.storage_price,
        };
        setup.settings.prices = setup.config.prices(self.settings.era.prices, own_prices);
        Ok(setup)
    }

    /// Whether the files are an application that brings its own index file, and any data that it has.
    /// The samples would be the wrong data for it, even where their kinds have the same names.
    fn opens_its_files(&self) -> bool {
        !self.data.is_named() && self.files.iter().any(|path| scan::takes(path))
    }

    fn open(&self, setup: &Setup) -> Result<(Workspace, Imported)> {
        if !self.opens_its_files() {
            return self.data.open_and_import(setup);
        }
        let options =
            ImportOptions { partition: setup.defaults.partition.clone(), ..Default::default() };
        let (workspace, imported) = with_bar(|progress| {
            Workspace::for_paths(None, &self.files, &options, &setup.config, progress)
        })?;
        Ok((workspace, imported.unwrap_or_default()))
    }

    fn workload(
        &self,
        workspace: &Workspace,
        imported: &Imported,
        setup: &Setup,
    ) -> Result<Workload> {
        let mut workload = if self.files.is_empty() && self.query.is_empty() {
            self.saved_workload(workspace, setup)?
        } else if self.opens_its_files() && self.query.is_empty() {
            tell(source::notes(&imported.codebase));
            workspace.workload(&setup.defaults)?
        } else {
            let parts =
                ApplicationParts { paths: &self.files, typed: &self.query, ..Default::default() };
            let codebase = with_bar(|progress| Application::read_codebase(parts, setup, progress))?;
            tell(source::notes(&codebase));
            codebase.workload
        };
        setup.fill_in_sizes(&mut workload);
        workload.statements.retain(|statement| !setup.ignores(statement));
        Ok(workload)
    }

    /// The application around the workload: all that the workspace knows, and all that was read.
    fn application(
        &self,
        read: &Workload,
        workspace: &Workspace,
        imported: &Imported,
        setup: &Setup,
    ) -> Result<Application> {
        let mut opened = OpenedFiles::default();
        opened.note_import(imported, setup)?;
        let mut application = opened.application(workspace, setup.clone())?;
        if !self.opens_its_files() {
            application.codebase.workload.extend(read.clone());
        }
        Ok(application)
    }

    /// The workspace's pages. What `--from` has opened may have none, and then all its statements count.
    fn saved_workload(&self, workspace: &Workspace, setup: &Setup) -> Result<Workload> {
        let mut saved = workspace.workload(&setup.defaults)?;
        if self.data.from.is_empty() || saved.statements.iter().any(Statement::is_page) {
            saved.statements.retain(Statement::is_page);
        }
        Ok(saved)
    }
}

/// Beside a page, the source only says which indexes must stay. By itself, it is what is designed.
fn keep_what_to_design(workload: &mut Workload) {
    let has_page = workload.statements.iter().any(Statement::is_page);
    workload.statements.retain(|statement| {
        let mut queries = statement.template.shapes.iter().map(|shape| &shape.written.query);
        let has_kinds = queries.all(|query| query.as_ref().is_ok_and(|it| it.kind.is_some()));
        statement.source.is_none() || (has_kinds && !has_page)
    });
}

pub fn design(args: &DesignArgs, out: &mut dyn Write) -> Result<Outcome> {
    let setup = args.setup()?;
    let (mut workspace, imported) = args.open(&setup)?;
    let mut workload = args.workload(&workspace, &imported, &setup)?;

    // A page on its own is priced on data. An application's kinds get stand-ins where they lack it.
    let is_application = !imported.source_roots.is_empty()
        || workload.statements.iter().any(|it| it.source.is_some());
    let mut known = imported.codebase.workload.clone();
    known.extend(workload.clone());
    let is_stated = |statement: &Statement| setup.states_kind_of(statement);
    // A kind that the settings describe is the user's own, even if a sample has its name.
    let is_on_the_samples = !args.data.is_named() && !args.opens_its_files();
    if is_on_the_samples && !args.files.is_empty() && known.statements.iter().any(is_stated) {
        workspace = Workspace::temporary()?;
    }
    known.statements.retain(|statement| is_application || is_stated(statement));
    workspace.assume(setup.known_parts(&known, &[], None));

    let named_inputs = args.files.iter().cloned().chain(workspace.path().map(Path::to_owned));
    let mut outputs = Outputs::new(args.force.overwrite(), named_inputs)
        .also_reading(imported.inputs.clone())
        .also_reading(workload.statements.iter().map(|statement| (&statement.file).into()));

    let application = Some(args.application(&workload, &workspace, &imported, &setup)?);
    keep_what_to_design(&mut workload);
    let brief =
        Brief { workload, settings: setup.settings, max_indexes: args.max_indexes, application };
    let proposal = with_bar(|progress| brief.design(&workspace, progress))?;
    let chosen = proposal.best_at(args.goal);
    match args.format {
        TextOrJson::Json => writeln!(out, "{}", json::text(&design::json(&proposal, chosen)))?,
        TextOrJson::Text => {
            Painter::stdout().sections(out, &design::sections(&proposal, chosen))?
        }
    }
    out.flush()?;

    if let Some(folder) = &args.out {
        let code = proposal.code(chosen, args.language);
        design::add_files(&proposal, chosen, &code, folder, &mut outputs)?;
        tell(present::written(&outputs.commit()?));
        tell(design::code_notes(&code));
    }
    if args.apply {
        with_bar(|progress| proposal.apply(chosen, &workspace, progress))?;
        tell([Tone::Good.line(format!("applied the design: {}", design::name(chosen)))]);
    }
    Ok(Outcome::Passed)
}
