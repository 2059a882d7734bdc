//! The subcommands, and the groups of flags that several share.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};

use super::{codegen, data, indexes, live, query, recipes, reference};
use crate::explore::{Request, Result, Workspace};
use crate::formats::index_file::IndexFile;
use crate::formats::{DateOrder, ImportOptions, Input};
use crate::model::{Type, Value, time};
use crate::query::{Operand, parse_value};
use crate::rules::Profile;

const EXAMPLES: &str = "\
Examples:
  dslens                          explore the sample data
  dslens books.csv                explore a file
  dslens learn                    take the lessons
  dslens explain \"SELECT * FROM Book WHERE title LIKE '%apple%'\"
  dslens check --indexes index.yaml queries.gql
  dslens advise --goal fewest queries.gql > index.yaml

Exit status: 0 answered or passed; 1 refused, or a check found errors; 2 bad usage or input.";

/// Explore Google Cloud Datastore queries: would it run, what would it run instead, and at what cost?
#[derive(Parser)]
#[command(name = "dslens", version, args_conflicts_with_subcommands = true, after_help = EXAMPLES, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub explorer: data::ExploreArgs,
}

#[derive(Subcommand)]
pub enum Command {
    /// Answer a query, by a rewrite if Datastore would refuse it
    #[command(
        after_help = "Example:\n  dslens query --format csv \"SELECT * FROM Quake WHERE mag >= 6.0\""
    )]
    Query(query::QueryArgs),
    /// Show a query's verdict, rewrite, plan and cost
    #[command(
        after_help = "Example:\n  dslens explain --profile legacy \"SELECT * FROM Book WHERE status != 'unpublished'\""
    )]
    Explain(query::QueryArgs),
    /// Say why an entity is not among a query's results
    #[command(
        after_help = "Example:\n  dslens why-not \"KEY(Quake, 1)\" \"SELECT * FROM Quake WHERE mag = 2\""
    )]
    WhyNot(query::WhyNotArgs),
    /// Show an entity's types, size, index rows and write cost
    Inspect(query::InspectArgs),
    /// Print a query in the GQL that the Cloud console accepts
    Gql(query::GqlArgs),
    /// Check queries against an index file; needs no data
    #[command(after_help = "Example:\n  dslens check --indexes index.yaml --fix queries.gql")]
    Check(indexes::CheckArgs),
    /// Find duplicate, needless and exploding indexes
    #[command(after_help = "Example:\n  dslens lint index.yaml --workload queries.gql")]
    Lint(indexes::LintArgs),
    /// Choose indexes for a workload, and print them as index.yaml
    #[command(
        after_help = "Example:\n  dslens advise --goal balanced --db shop.redb queries.gql > index.yaml"
    )]
    Advise(indexes::AdviseArgs),
    /// Print, convert, preview or build composite indexes
    #[command(after_help = "Example:\n  dslens indexes index.yaml --format terraform")]
    Indexes(indexes::IndexesArgs),
    /// Read CSV, JSON, managed exports, index files and recipes into a workspace
    #[command(
        after_help = "Example:\n  dslens import --db shop.redb books.csv --kind Book --key isbn --list 'tags=;'"
    )]
    Import(data::ImportArgs),
    /// Copy entities and indexes from Datastore into a workspace; never writes to Datastore
    #[command(after_help = "Example:\n  dslens pull --db shop.redb --project shop --sample 500")]
    Pull(live::PullArgs),
    /// Copy the sample data into a workspace
    Samples(data::SamplesArgs),
    /// Print entities, with their derived properties
    Export(data::ExportArgs),
    /// Declare and build the recipes that turn a query into equalities
    #[command(
        after_help = "Example:\n  dslens derive --db shop.redb --for \"SELECT * FROM Book WHERE title LIKE '%app%'\""
    )]
    Derive(recipes::DeriveArgs),
    /// Print, save or apply the workspace's recipes as TOML
    Recipes(recipes::RecipesArgs),
    /// Bring the flags that use NOW() up to date, as cron would
    Refresh(recipes::RefreshArgs),
    /// Write the recipes as Python or Go, with test vectors
    #[command(after_help = "Example:\n  dslens codegen --db shop.redb --language go --out recipes")]
    Codegen(codegen::CodegenArgs),
    /// Check a workspace's indexes against its entities
    Verify(data::VerifyArgs),
    /// Take a course in Datastore's limits, inside the explorer
    Learn(reference::LearnArgs),
    /// List the rules, or print one
    Rules(reference::RulesArgs),
    /// Print a shell completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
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
pub struct Settings {
    /// Whose rules apply
    #[arg(long, short, default_value = "firestore", value_parser = PossibleValuesParser::new(Profile::ALL.map(|it| PossibleValue::new(it.name).help(it.summary))).try_map(|name| Profile::named(&name).ok_or("unknown profile")))]
    pub profile: &'static Profile,
    /// The namespace to query
    #[arg(long, default_value = "", hide_default_value = true)]
    pub namespace: String,
    /// A value for @NAME or :NAME, as a GQL literal or plain text
    #[arg(long, value_name = "NAME=VALUE", value_parser = binding)]
    bind: Vec<(String, Operand)>,
    /// What NOW() means, such as 2018-02-07T00:00:00Z
    #[arg(long, value_name = "TIME", value_parser = moment)]
    now: Option<i64>,
}

impl Settings {
    pub fn request(&self, gql: &str) -> Request {
        let bindings = self.bind.iter().cloned().collect();
        Request {
            profile: self.profile,
            namespace: self.namespace.clone(),
            bindings,
            now: self.now,
            ..Request::new(gql)
        }
    }
}

pub fn moment(text: &str) -> Result<i64, &'static str> {
    time::parse(text).ok_or("expected a time such as 2018-02-07T00:00:00Z")
}

fn binding(text: &str) -> Result<(String, Operand), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    let operand = match parse_value(value) {
        Err(error) if value.starts_with(['\'', '"']) || value.ends_with(')') => {
            return Err(error.message);
        }
        Ok(Operand::Binding(_)) | Err(_) => Operand::Value(Value::text(value)),
        Ok(operand) => operand,
    };
    Ok((name.trim_start_matches(['@', ':']).to_owned(), operand))
}

pub fn read_indexes(path: &std::path::Path) -> Result<IndexFile> {
    Ok(IndexFile::read(&Input::at(path)?)?)
}

const TYPES: [Type; 8] = [
    Type::String,
    Type::Integer,
    Type::Double,
    Type::Boolean,
    Type::Timestamp,
    Type::Blob,
    Type::Point,
    Type::Key,
];

#[derive(Args)]
#[command(next_help_heading = "Reading CSV and plain JSON")]
pub struct ImportFlags {
    /// The kind [default: the file's name]
    #[arg(long)]
    pub kind: Option<String>,
    /// The column that holds the key: integers become ids, and text names [default: row numbers]
    #[arg(long, value_name = "COLUMN")]
    key: Option<String>,
    /// The column that holds the parent's id or name; without KIND=, whole KEY(…) values
    #[arg(long, value_name = "[KIND=]COLUMN")]
    parent: Option<String>,
    /// Override a type: string, integer, double, boolean, timestamp, blob, point or key
    #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = typed_column)]
    types: Vec<(String, Type)>,
    /// Split a column into a list [default separator: a comma]
    #[arg(long, value_name = "COLUMN[=SEPARATOR]")]
    list: Vec<String>,
    /// Exclude a column from indexes
    #[arg(long, value_name = "COLUMN")]
    unindexed: Vec<String>,
    /// One character, or "tab" [default: detected]
    #[arg(long, value_parser = delimiter)]
    delimiter: Option<u8>,
    /// Such as shift_jis or windows-1252 [default: UTF-8, or what a byte order mark says]
    #[arg(long, value_parser = |label: &str| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).ok_or("unknown encoding"))]
    encoding: Option<&'static encoding_rs::Encoding>,
    /// How to read 01/02/2024
    #[arg(long, value_parser = one_of(&[("dmy", DateOrder::DayFirst), ("mdy", DateOrder::MonthFirst)]))]
    dates: Option<DateOrder>,
    /// The decimal mark
    #[arg(long, value_parser = one_of(&[("point", '.'), ("comma", ',')]))]
    decimal: Option<char>,
}

fn typed_column(text: &str) -> Result<(String, Type), String> {
    let (column, name) = text.rsplit_once('=').ok_or("expected COLUMN=TYPE")?;
    let found = TYPES.into_iter().find(|of| name.len() >= 3 && of.to_string().starts_with(name));
    Ok((
        column.to_owned(),
        found.ok_or_else(|| {
            format!("the type is one of {}", crate::model::text::joined(TYPES, ", "))
        })?,
    ))
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        [only] => Ok(*only),
        _ => Err("expected one ASCII character, or tab"),
    }
}

impl ImportFlags {
    pub fn options(&self, namespace: &str) -> ImportOptions {
        let parent = |text: &String| {
            text.split_once('=').map_or((None, text.clone()), |(kind, column)| {
                (Some(kind.to_owned()), column.to_owned())
            })
        };
        let list = |text: &String| {
            let (column, separator) = text
                .split_once('=')
                .filter(|(_, separator)| !separator.is_empty())
                .unwrap_or((text, ","));
            (column.to_owned(), separator.to_owned())
        };
        ImportOptions {
            kind: self.kind.clone(),
            namespace: namespace.to_owned(),
            key: self.key.clone(),
            parent: self.parent.as_ref().map(parent),
            types: self.types.clone(),
            lists: self.list.iter().map(list).collect(),
            unindexed: self.unindexed.clone(),
            delimiter: self.delimiter,
            encoding: self.encoding,
            dates: self.dates,
            decimal: self.decimal,
        }
    }
}
