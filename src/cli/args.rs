//! The table of subcommands.

use clap::{Parser, Subcommand};

use super::{
    check, codegen, data, design, facets, indexes, key, live, query, question, recipes, reference,
    serve, source,
};

const EXAMPLES: &str = "\
Examples:
  dslens                          explore the sample data
  dslens books.csv                explore a file
  dslens learn                    take the lessons
  dslens explain \"SELECT * FROM Book WHERE title LIKE '%apple%'\"
  dslens design --db shop.redb search-page.gql
  dslens check .                  check the queries in this folder's source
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
    /// Count a query's rows by the values of a property
    #[command(
        after_help = "Example:\n  dslens facets category \"SELECT * FROM Book WHERE tags = 'signed'\" --of price"
    )]
    Facets(facets::FacetsArgs),
    /// Say why an entity is not among a query's results
    #[command(
        after_help = "Example:\n  dslens why-not \"KEY(Quake, 1)\" \"SELECT * FROM Quake WHERE mag = 2\""
    )]
    WhyNot(query::WhyNotArgs),
    /// Show an entity's types, size, index rows and write cost
    Inspect(query::InspectArgs),
    /// Print a query in the GQL that the Cloud console accepts
    Gql(question::Question),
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
    #[command(after_help = "Example:\n  dslens lint index.yaml --workload queries.gql")]
    Lint(indexes::LintArgs),
    /// Choose indexes for a workload, and print them as index.yaml
    #[command(
        after_help = "Example:\n  dslens advise --goal balanced --db shop.redb queries.gql > index.yaml"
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
