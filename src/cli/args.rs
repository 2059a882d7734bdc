//! The table of subcommands.

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use super::{
    check, codegen, data, design, entity, explore, facets, indexes, key, lint, live, query,
    query_flags, recipes, reference, serve, source,
};

/// `--help` lists the subcommands by what people come to do, each job with a command to start from.
const JOBS: [(&str, &str, &str); 7] = [
    ("Explore data", "dslens books.csv", "query explain facets why-not inspect gql key"),
    ("Check a repository", "dslens check .", "check scan diagnose lint advise indexes"),
    ("Design a search page", "dslens design", "design derive recipes refresh codegen"),
    ("Run an application", "dslens serve -- pytest", "serve"),
    ("Learn", "dslens learn", "learn rules"),
    (
        "Keep a workspace",
        "dslens import --db shop.redb books.csv",
        "import pull samples export verify compact",
    ),
    ("Set up a shell", "dslens completions bash", "completions man"),
];

const STATUSES: &str =
    "Exit status: 0 answered or passed; 1 refused, or a check found errors; 2 bad usage or input.";

/// Explore Google Cloud Datastore queries: would it run, what would it run instead, and at what cost?
#[derive(Parser)]
#[command(name = "dslens", version, args_conflicts_with_subcommands = true, after_help = STATUSES, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<CliCommand>,
    #[command(flatten)]
    pub explorer: explore::ExploreArgs,
}

impl Cli {
    /// Clap has no headings for subcommands, so its list is hidden and ours stands in the template.
    pub fn from_arguments() -> Self {
        let command = Self::command();
        let jobs = list_of_jobs(&command);
        let usage = "dslens [PATH]...       the explorer, on the samples if no path is given\n       dslens COMMAND ...     see dslens help COMMAND";
        let template = format!(
            "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{jobs}{{all-args}}{{after-help}}"
        );
        let mut command = command
            .mut_subcommands(|subcommand| subcommand.hide(true))
            .override_usage(usage)
            .help_template(template);
        Self::from_arg_matches(&command.get_matches_mut())
            .unwrap_or_else(|error| error.format(&mut command).exit())
    }
}

fn list_of_jobs(command: &clap::Command) -> String {
    let style = *command.get_styles().get_header();
    let mut list = String::new();
    for (job, example, names) in JOBS {
        list += &format!("{style}{job}:{style:#}  {example}\n");
        for subcommand in names.split(' ').filter_map(|name| command.find_subcommand(name)) {
            let about = subcommand.get_about().cloned().unwrap_or_default();
            list += &format!("  {:<12} {about}\n", subcommand.get_name());
        }
        list.push('\n');
    }
    list
}

#[derive(Subcommand)]
pub enum CliCommand {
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
    /// Count a query's rows by the values of a property
    #[command(
        after_help = "Example:\n  dslens facets category \"SELECT * FROM Book WHERE tags = 'signed'\" --of price"
    )]
    Facets(facets::FacetsArgs),
    /// Say why an entity is not among a query's results
    #[command(
        after_help = "Example:\n  dslens why-not \"KEY(Quake, 1)\" \"SELECT * FROM Quake WHERE mag = 2\""
    )]
    WhyNot(entity::WhyNotArgs),
    /// Show an entity's types, size, index rows and write cost
    Inspect(entity::InspectArgs),
    /// Print a query in the GQL that the Cloud console accepts
    Gql(query_flags::QueryFlags),
    /// Convert a key between its spellings: GQL, URL-safe, Python, JSON and others
    #[command(
        after_help = "Example:\n  dslens key \"Key('Book', 12)\" --project shop --to urlsafe"
    )]
    Key(key::KeyArgs),
    /// Run an application on dslens, and see what its queries will cost
    #[command(after_help = "Example:\n  dslens serve --indexes index.yaml -- pytest")]
    Serve(serve::ServeArgs),
    /// List the queries in Python, Go, Java, JavaScript or TypeScript source
    #[command(after_help = "Example:\n  dslens scan src > queries.gql")]
    Scan(source::ScanArgs),
    /// Check an application's queries against its index file; needs no data
    #[command(
        after_help = "Examples:\n  dslens check .\n  dslens check --indexes index.yaml --fix queries.gql"
    )]
    Check(check::CheckArgs),
    /// Say why production gave a "no matching index" error, and which queries need the index
    #[command(after_help = "Example:\n  dslens diagnose error.txt .")]
    Diagnose(source::DiagnoseArgs),
    /// Find duplicate, needless and exploding indexes
    #[command(
        after_help = "Examples:\n  dslens lint index.yaml --workload queries.gql\n  dslens lint ."
    )]
    Lint(lint::LintArgs),
    /// Choose indexes for a workload, and print them as index.yaml
    #[command(
        after_help = "Example:\n  dslens advise --goal balanced --db shop.redb queries.gql > advised.yaml"
    )]
    Advise(indexes::AdviseArgs),
    /// Design a search page: recipes, indexes, the monthly bill and the code
    #[command(
        after_help = "Example:\n  dslens design --db shop.redb --out search --language go shop.gql"
    )]
    Design(design::DesignArgs),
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
    /// Copy the sample data into a workspace, or the sample application into a folder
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
    /// Return a workspace's free space to the disk
    Compact(data::CompactArgs),
    /// Take a course in Datastore's limits, inside the explorer
    Learn(reference::LearnArgs),
    /// List the rules, or print one
    Rules(reference::RulesArgs),
    /// Print a shell completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

impl CliCommand {
    /// Whether the command may print rows as it finds them, so that a closed pipe should end it.
    pub fn streams_rows(&self) -> bool {
        match self {
            Self::Query(args) | Self::Explain(args) => !args.live.live,
            other => matches!(other, Self::Export(_)),
        }
    }
}

#[test]
fn every_subcommand_is_under_one_job() {
    let command = Cli::command();
    command.clone().debug_assert();
    let mut all: Vec<_> = command.get_subcommands().map(clap::Command::get_name).collect();
    let mut listed: Vec<_> = JOBS.iter().flat_map(|(.., names)| names.split(' ')).collect();
    all.sort_unstable();
    listed.sort_unstable();
    assert_eq!(listed, all);
}
