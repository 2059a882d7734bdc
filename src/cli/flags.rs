//! The groups of flags that several subcommands share.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::output::tell;
use crate::engine::{Request, Settings};
use crate::error::Result;
use crate::formats::Input;
use crate::formats::index_file::IndexFile;
use crate::model::{Partition, Value, time};
use crate::present::{Tone, advice, source};
use crate::query::{Defaults, Dialect, Operand, parse_value, parse_value_in};
use crate::rules::Profile;
use crate::scan;
use crate::workspace::Workspace;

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

    /// For commands that need no data, and so do not fall back on the samples.
    pub fn open_if_named(&self) -> Result<Option<Workspace>> {
        self.path.as_ref().map(Workspace::open).transpose()
    }
}

/// Maps each name to its value.
pub fn one_of<T: Clone + Send + Sync + 'static>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|(name, _)| *name)).try_map(|name| {
        choices
            .iter()
            .find(|(own, _)| *own == name)
            .map(|(_, value)| value.clone())
            .ok_or("unknown choice")
    })
}

#[derive(Args)]
pub struct ProfileFlag {
    /// Whose rules apply
    #[arg(long, short, default_value = "firestore", value_parser = PossibleValuesParser::new(Profile::ALL.map(|it| PossibleValue::new(it.name).help(it.summary))).try_map(|name| Profile::named(&name).ok_or("unknown profile")))]
    pub profile: &'static Profile,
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
        let [project, database, namespace] = [&self.project, &self.database, &self.namespace]
            .map(|it| it.as_deref().unwrap_or_default());
        Partition::new(project, database, namespace)
    }

    pub fn defaults(&self, kind: Option<&str>) -> Defaults {
        Defaults { kind: kind.map(str::to_owned), ..Defaults::within(&self.partition()) }
    }
}

#[derive(Args)]
pub struct SettingFlags {
    #[command(flatten)]
    pub rules: ProfileFlag,
    #[command(flatten)]
    pub place: PlaceFlags,
    /// Read GQL as strictly as this parser of Google's does
    #[arg(long, default_value = "mixed", value_parser = one_of(&[("mixed", Dialect::Mixed), ("cloud", Dialect::Cloud), ("appengine", Dialect::AppEngine)]))]
    dialect: Dialect,
    /// A value for @NAME or :NAME, as a GQL literal or plain text
    #[arg(long, value_name = "NAME=VALUE", value_parser = binding)]
    bind: Vec<(String, String)>,
    /// What NOW() means, such as 2018-02-07T00:00:00Z
    #[arg(long, value_name = "TIME", value_parser = moment)]
    now: Option<i64>,
}

impl SettingFlags {
    pub fn settings(&self) -> Settings {
        let bind = |(name, text): &(String, String)| {
            let operand = match parse_value_in(text, &self.place.partition()) {
                Ok(Operand::Binding(_)) | Err(_) => Operand::Value(Value::text(text)),
                Ok(operand) => operand,
            };
            (name.clone(), operand)
        };
        Settings {
            bindings: self.bind.iter().map(bind).collect(),
            now: self.now,
            ..Settings::under(self.rules.profile)
        }
    }

    pub fn defaults(&self, kind: Option<&str>) -> Defaults {
        Defaults { dialect: self.dialect, ..self.place.defaults(kind) }
    }

    /// `text` is GQL, or anything else that can be pasted in its place.
    pub fn request(&self, text: &str, kind: Option<&str>) -> Result<Request> {
        let workload = scan::read_typed("the query", text, &self.defaults(kind))?;
        let written = workload.statements[0].template.shapes[0].written.clone();
        if *written.text != *text {
            tell(source::read_as(&workload));
        }
        Ok(self.settings().request(written))
    }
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

const SHOWN_FLAWS: usize = 5;

/// Warns of what a deploy would not read past.
pub fn read_indexes(path: &std::path::Path) -> Result<IndexFile> {
    let file = IndexFile::read(&Input::at(path)?)?;
    let warning = |(line, flaw): &(u64, _)| {
        Tone::Warn.line(format!("{}:{line}: {}", path.display(), advice::flaw(flaw)))
    };
    tell(file.flaws.iter().take(SHOWN_FLAWS).map(warning));
    Ok(file)
}
