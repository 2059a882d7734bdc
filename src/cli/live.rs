//! `pull`, and `--live` for `query` and `explain`.

use std::io::Write;
use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::Outcome;
use super::output::{Painter, Table, tell};
use super::progress::with_bar;
use super::query::{Format, write_aggregates, write_explanation};
use crate::exec::Window;
use crate::explore::{
    Error, Live, Pull, READ_CAP, Report, Request, Result, Tone, Verdict, Workspace,
};
use crate::formats::{EntityFormat, EntityWriter, rest};
use crate::model::text::counted;
use crate::query::Select;
use crate::remote::{Client, Target};

#[derive(Args)]
#[command(next_help_heading = "Reaching Datastore (or DATASTORE_EMULATOR_HOST)")]
pub struct Connection {
    /// The project id [default: DATASTORE_PROJECT_ID or GOOGLE_CLOUD_PROJECT]
    #[arg(long, value_name = "ID")]
    project: Option<String>,
    /// The database id [default: DATASTORE_DATABASE_ID, or the default database]
    #[arg(long, value_name = "ID")]
    database: Option<String>,
    /// Prints an access token; run without a shell [default: DSLENS_ACCESS_TOKEN as the token, else
    /// DSLENS_TOKEN_COMMAND, else gcloud auth print-access-token]
    #[arg(long, value_name = "COMMAND")]
    token_command: Option<String>,
}

impl Connection {
    fn target(&self, namespace: &str) -> Target {
        let usual = Target::from_env();
        Target {
            project: self.project.clone().unwrap_or(usual.project),
            database: self.database.clone().unwrap_or(usual.database),
            namespace: namespace.to_owned(),
            token_command: self.token_command.clone(),
        }
    }
}

#[derive(Args)]
pub struct PullArgs {
    /// The workspace, made if need be
    #[arg(long, value_name = "FILE")]
    db: PathBuf,
    /// The namespace to read
    #[arg(long, default_value = "", hide_default_value = true)]
    namespace: String,
    /// A kind to copy; may be repeated [default: every kind]
    #[arg(long)]
    kind: Vec<String>,
    /// Copy the results of this query, which Datastore must accept as written
    #[arg(long, short, value_name = "GQL", conflicts_with_all = ["kind", "sample"])]
    query: Option<String>,
    /// Copy only the first N entities of each kind, in key order
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    sample: Option<u64>,
    /// Read at most N entities in all; each is a billed read
    #[arg(long, value_name = "N", default_value_t = READ_CAP)]
    limit: u64,
    #[command(flatten)]
    connection: Connection,
}

/// Datastore's refusal of a query is an outcome, as dslens's own is, and not an error.
fn or_refused(outcome: Result<Outcome>) -> Result<Outcome> {
    let Some(lines) = outcome.as_ref().err().and_then(Error::remote_refusal) else {
        return outcome;
    };
    tell(lines.iter().map(|line| Tone::Bad.line(line)));
    Ok(Outcome::Failed)
}

pub fn pull(args: &PullArgs, out: &mut dyn Write) -> Result<Outcome> {
    let mut pull = Pull {
        query: None,
        kinds: args.kind.iter().cloned().collect(),
        sample: args.sample,
        cap: args.limit,
    };
    if let Some(gql) = &args.query {
        let report = Report::judge(
            &Request { namespace: args.namespace.clone(), ..Request::new(gql) },
            None,
        );
        let Some(query) = report.query.clone().filter(|_| report.verdict != Verdict::Rejected)
        else {
            Painter::stderr().diagnostics(&mut std::io::stderr(), &report, None)?;
            return Ok(Outcome::Failed);
        };
        if query.select != Select::Entities
            || !query.aggregates.is_empty()
            || !query.unbound().is_empty()
        {
            return Err(Error::request(
                "pull copies whole entities, so give a SELECT * with every value written out",
            ));
        }
        pull.query = Some(query);
    }
    let pulled = with_bar(|progress| {
        let mut client = Client::new(&args.connection.target(&args.namespace), progress)?;
        tell([Tone::Plain.line(pull.estimate(&client))]);
        Workspace::fill(&args.db, |workspace| workspace.pull(&mut client, &pull, progress))
    });
    or_refused(pulled.and_then(|(_, pulled)| {
        tell(pulled.warnings.iter().map(|warning| Tone::Warn.line(warning)));
        Painter::stdout().write(out, 0, pulled.lines())?;
        Ok(Outcome::Passed)
    }))
}

#[derive(Args)]
#[command(group = ArgGroup::new("reach").args(["project", "database", "token_command"]).multiple(true).requires("live"))]
pub struct LiveArgs {
    /// Run the plan's queries on Datastore itself, which bills the reads
    #[arg(long, conflicts_with = "cursor")]
    pub live: bool,
    /// With --live, read at most N entities [default: 10000]
    #[arg(long, value_name = "N", requires = "live")]
    live_limit: Option<u64>,
    #[command(flatten)]
    connection: Connection,
}

impl LiveArgs {
    /// Runs the report on the workspace for its figures, and then on Datastore.
    fn run(&self, workspace: &Workspace, report: &mut Report, explain: bool) -> Result<Live> {
        let target = self.connection.target(&report.request.namespace);
        let cap = counted(self.live_limit.unwrap_or(READ_CAP), "entity");
        tell([Tone::Dim.line(format!(
            "reading at most {cap} live; Datastore bills each, and any that it skips or counts"
        ))]);
        with_bar(|progress| {
            report.execute(&Window::COUNT_ONLY, progress)?;
            if explain {
                report.compare(progress)?;
                report.price_fixes(progress)?;
            }
            match self.live_limit {
                Some(cap) => workspace.live_within(cap, report, &target, progress),
                None => workspace.live(report, &target, progress),
            }
        })
    }

    /// The report must have a route. The rows are Datastore's; `stats` and `plan` stay the workspace's.
    pub fn answer(
        &self,
        workspace: &Workspace,
        mut report: Report,
        format: Format,
        explain: bool,
        out: &mut dyn Write,
    ) -> Result<Outcome> {
        if format == Format::QueryExplain {
            return Err(Error::request(
                "with --live, Datastore's figures are in the live field of --format json",
            ));
        }
        or_refused(self.run(workspace, &mut report, explain).and_then(|live| {
            let lines =
                || live.lines().iter().map(|line| Tone::Plain.line(line)).collect::<Vec<_>>();
            if format == Format::Json {
                write_json(&report, &live, out)?;
                tell(live.warnings().iter().map(|warning| Tone::Warn.line(warning)));
            } else if explain {
                write_explanation(&report, out)?;
                Painter::stdout().section(out, "Live", lines())?;
            } else {
                write_rows(&live, format, out)?;
                out.flush()?;
                tell(lines());
            }
            Ok(Outcome::of(live.capped_at.is_none()))
        }))
    }
}

fn write_json(report: &Report, live: &Live, out: &mut dyn Write) -> Result<()> {
    let mut json = report.json_without_results();
    let aggregates =
        live.aggregates.iter().map(|(alias, value)| (alias.clone(), rest::value_to_json(value)));
    json["aggregates"] = aggregates.collect();
    json["results"] = live.results.iter().map(rest::entity_to_json).collect();
    json["live"] = live.to_json();
    // These would describe the workspace's rows.
    for field in ["end_cursor", "more_results"] {
        json[field].take();
    }
    Ok(writeln!(out, "{json}")?)
}

fn write_rows(live: &Live, format: Format, out: &mut dyn Write) -> Result<()> {
    if !live.aggregates.is_empty() {
        return write_aggregates(&live.aggregates, format, out);
    }
    let mut seen = foldhash::HashSet::default();
    let names = live.results.iter().flat_map(|entity| &entity.properties.0).map(|(name, _)| name);
    let columns = names.filter(|name| seen.insert(*name)).map(ToString::to_string).collect();
    let format = match format {
        Format::Jsonl => EntityFormat::JsonLines,
        Format::Rest => EntityFormat::Rest,
        Format::Csv => EntityFormat::Csv,
        _ => {
            let mut table = Table::new(out, columns);
            live.results.iter().try_for_each(|entity| table.push(entity))?;
            return Ok(table.flush()?);
        }
    };
    let mut writer = EntityWriter::new(out, format, columns)?;
    live.results.iter().try_for_each(|entity| writer.write(entity))?;
    Ok(writer.finish().map(drop)?)
}
