//! `design`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::Outcome;
use super::flags::{Db, SettingFlags, one_of};
use super::output::{Painter, tell};
use super::progress::with_bar;
use super::workload::read_workload;
use crate::codegen::Language;
use crate::design::{Brief, Goal, Prices};
use crate::error::Result;
use crate::formats::{workload, write_folder};
use crate::present::{Tone, design};
use crate::query::Workload;
use crate::workspace::Workspace;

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
    db: Db,
    #[command(flatten)]
    settings: SettingFlags,
    /// The design to show in full, apply and write. cheapest has the lowest bill, and fastest the
    /// fewest entries scanned; balanced prices 10,000 entries as a read; plain derives nothing
    #[arg(long, default_value = "balanced", value_parser = one_of(GOALS))]
    goal: Goal,
    /// Build the design in the workspace, so that `query` takes its routes
    #[arg(long, requires = "path")]
    apply: bool,
    /// Write index.yaml, recipes.toml, design.md and the code to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Of the code: python is for google-cloud-datastore
    #[arg(long, default_value = "python", value_parser = one_of(&Language::ALL), requires = "out")]
    language: Language,
    /// Dollars for 100,000 reads [default: 0.06]
    #[arg(long, value_name = "USD", value_parser = price)]
    read_price: Option<f64>,
    /// Dollars for 100,000 writes [default: 0.18]
    #[arg(long, value_name = "USD", value_parser = price)]
    write_price: Option<f64>,
    /// Dollars for a GiB for a month [default: 0.18]
    #[arg(long, value_name = "USD", value_parser = price)]
    storage_price: Option<f64>,
    #[arg(long, short, default_value = "text", value_parser = one_of(&[("text", Format::Text), ("json", Format::Json)]))]
    format: Format,
}

#[derive(Clone, Copy)]
enum Format {
    Text,
    Json,
}

fn price(text: &str) -> Result<f64, &'static str> {
    text.trim_start_matches('$')
        .parse()
        .ok()
        .filter(|usd| (0.0..1e6).contains(usd))
        .ok_or("expected dollars, such as 0.03")
}

impl DesignArgs {
    fn workload(&self, workspace: &Workspace) -> Result<Workload> {
        let defaults = self.settings.defaults(None);
        let mut all = read_workload(&self.files, &self.query, &defaults)?;
        if self.files.is_empty() && self.query.is_empty() {
            for saved in workspace.saved_queries()? {
                all.extend(workload::parse(
                    "saved page",
                    &saved.page.unwrap_or_default(),
                    &defaults,
                )?);
            }
        }
        Ok(all)
    }

    fn brief(&self, workspace: &Workspace) -> Result<Brief> {
        let usual = Prices::of(self.settings.rules.profile);
        Ok(Brief {
            workload: self.workload(workspace)?,
            settings: self.settings.settings(),
            prices: Prices {
                usd_per_100k_reads: self.read_price.unwrap_or(usual.usd_per_100k_reads),
                usd_per_100k_writes: self.write_price.unwrap_or(usual.usd_per_100k_writes),
                usd_per_gib_month: self.storage_price.unwrap_or(usual.usd_per_gib_month),
            },
        })
    }
}

pub fn design(args: &DesignArgs, out: &mut dyn Write) -> Result<Outcome> {
    let workspace = args.db.open()?;
    let brief = args.brief(&workspace)?;
    let proposal = with_bar(|progress| brief.design(&workspace.snapshot(), progress))?;
    let chosen = proposal.best_at(args.goal);
    match args.format {
        Format::Json => writeln!(out, "{}", design::json(&proposal, chosen))?,
        Format::Text => {
            for (title, lines) in design::sections(&proposal, chosen) {
                Painter::stdout().section(out, &title, lines)?;
            }
        }
    }
    out.flush()?;
    if let Some(folder) = &args.out {
        let code = proposal.code(chosen, args.language);
        let written = write_folder(folder, &design::files(&proposal, chosen, &code))?;
        tell(written.iter().map(|path| Tone::Good.line(format!("wrote {}", path.display()))));
        tell(design::code_notes(&code));
    }
    if args.apply {
        with_bar(|progress| proposal.apply(chosen, &workspace, progress))?;
        tell([Tone::Good.line(format!("applied the design: {}", design::name(chosen)))]);
    }
    Ok(Outcome::Passed)
}
