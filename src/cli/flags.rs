//! The groups of flags that several subcommands share.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::output::tell;
use crate::application::Setup;
use crate::engine::{Request, Settings};
use crate::error::Result;
use crate::formats::config::Config;
use crate::formats::output::Overwrite;
use crate::model::{Partition, Value, time};
use crate::plan::tariff::{OwnPrices, PriceTier};
use crate::present::source;
use crate::query::{Bindings, Defaults, Dialect, Operand, parse_value, parse_value_in};
use crate::rules::Profile;
use crate::scan;
use crate::workspace::Workspace;

const DIALECTS: &[(&str, Dialect)] =
    &[("mixed", Dialect::Mixed), ("cloud", Dialect::Cloud), ("appengine", Dialect::AppEngine)];

/// The formats of a command that prints either for people or for scripts.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum TextOrJson {
    Text,
    Json,
}

#[derive(Args)]
pub struct Db {
    /// The workspace file [default: the samples]
    #[arg(long = "db", value_name = "FILE")]
    pub path: Option<PathBuf>,
}

impl Db {
    pub fn open(&self) -> Result<Workspace> {
        self.path.as_ref().map_or_else(Workspace::samples, Workspace::open)
    }
}

#[derive(Args)]
pub struct ForceFlag {
    /// Replace a file that dslens did not generate, or that has been edited since
    #[arg(long)]
    force: bool,
}

impl ForceFlag {
    pub fn overwrite(&self) -> Overwrite {
        if self.force { Overwrite::Replace } else { Overwrite::Refuse }
    }
}

/// A parser that takes any of these names, and gives its value.
pub fn one_of<T: Clone + Send + Sync + 'static>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    let names = choices.iter().map(|(name, _)| *name);
    PossibleValuesParser::new(names).try_map(|given| {
        match choices.iter().find(|(name, _)| *name == given) {
            Some((_, value)) => Ok(value.clone()),
            None => Err("unknown choice"),
        }
    })
}

fn profile_parser() -> impl TypedValueParser<Value = &'static Profile> {
    let names = Profile::ALL.map(|profile| PossibleValue::new(profile.name).help(profile.summary));
    PossibleValuesParser::new(names).try_map(|name| Profile::named(&name).ok_or("unknown profile"))
}

fn tier_parser() -> impl TypedValueParser<Value = PriceTier> {
    PossibleValuesParser::new(PriceTier::ALL.map(PriceTier::name)).try_map(|name| name.parse())
}

/// Reads the `dslens.toml` that is nearest to the first path, or else to the working folder.
pub fn find_config(paths: &[PathBuf]) -> Result<Config> {
    let start = paths.first().map_or(Path::new("."), PathBuf::as_path);
    Ok(Config::find(start)?)
}

#[derive(Args)]
pub struct EraFlags {
    /// Whose rules apply [default: dslens.toml's, or firestore]
    #[arg(long, short, value_parser = profile_parser())]
    profile: Option<&'static Profile>,
    /// Whose prices apply [default: dslens.toml's, or multi-region]
    #[arg(long, value_name = "TIER", value_parser = tier_parser())]
    pub prices: Option<PriceTier>,
}

impl EraFlags {
    pub fn settings(&self, config: &Config) -> Settings {
        let profile = self.profile.or(config.profile()).unwrap_or(&Profile::FIRESTORE);
        let prices = config.prices(self.prices, OwnPrices::default());
        Settings { prices, ..Settings::under(profile) }
    }
}

#[derive(Args)]
pub struct PlaceFlags {
    /// The namespace
    #[arg(long)]
    pub namespace: Option<String>,
    /// The project [default: the workspace's first; on Datastore itself, DATASTORE_PROJECT_ID or
    /// GOOGLE_CLOUD_PROJECT]
    #[arg(long, value_name = "ID")]
    pub project: Option<String>,
    /// The database [default: the workspace's first; on Datastore itself, DATASTORE_DATABASE_ID or
    /// the default one]
    #[arg(long, value_name = "ID")]
    pub database: Option<String>,
}

impl PlaceFlags {
    pub fn partition(&self) -> Partition {
        Partition::new(
            self.project.as_deref().unwrap_or_default(),
            self.database.as_deref().unwrap_or_default(),
            self.namespace.as_deref().unwrap_or_default(),
        )
    }

    pub fn defaults(&self) -> Defaults {
        Defaults::within(&self.partition())
    }
}

#[derive(Args)]
pub struct SettingFlags {
    #[command(flatten)]
    pub era: EraFlags,
    #[command(flatten)]
    pub place: PlaceFlags,
    /// Read GQL as strictly as this parser of Google's does
    #[arg(long, default_value = "mixed", value_parser = one_of(DIALECTS))]
    dialect: Dialect,
    /// A value for @NAME or :NAME, as a GQL literal or plain text
    #[arg(long, value_name = "NAME=VALUE", value_parser = binding)]
    bind: Vec<(String, String)>,
    /// What NOW() means, such as 2018-02-07T00:00:00Z
    #[arg(long, value_name = "TIME", value_parser = moment)]
    now: Option<i64>,
}

impl SettingFlags {
    /// These flags, over the `dslens.toml` that is nearest to `paths`.
    pub fn setup(&self, paths: &[PathBuf]) -> Result<Setup> {
        let config = find_config(paths)?;
        let settings =
            Settings { bindings: self.bindings(), now: self.now, ..self.era.settings(&config) };
        let defaults = Defaults { dialect: self.dialect, ..self.place.defaults() };
        Ok(Setup { config, settings, defaults })
    }

    fn bindings(&self) -> Bindings {
        let mut bindings = Bindings::new();
        for (name, text) in &self.bind {
            // Text that is no literal is a string. So is `@name`, which would be another binding.
            let operand = match parse_value_in(text, &self.place.partition()) {
                Ok(Operand::Binding(_)) | Err(_) => Operand::Value(Value::text(text)),
                Ok(operand) => operand,
            };
            bindings.insert(name.clone(), operand);
        }
        bindings
    }
}

/// Reads one query. `text` is GQL, or anything else that can be pasted in its place.
pub fn typed_request(text: &str, setup: &Setup) -> Result<Request> {
    let workload = scan::read_typed("the query", text, &setup.defaults)?;
    // `read_typed` always gives a statement. Of several shapes, only the first is taken.
    let written = workload.statements[0].template.shapes[0].written.clone();
    if *written.text != *text {
        tell(source::read_as(&workload));
    }
    Ok(setup.settings.request(written))
}

pub fn moment(text: &str) -> Result<i64, &'static str> {
    time::parse(text).ok_or("expected a time such as 2018-02-07T00:00:00Z")
}

/// Plain text is a value too, unless it looks like a literal gone wrong.
fn binding(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    if value.starts_with(['\'', '"']) || value.ends_with(')') {
        parse_value(value).map_err(|error| error.message)?;
    }
    Ok((name.trim_start_matches(['@', ':']).to_owned(), value.to_owned()))
}
