//! `pull`, and `--live` for `query` and `explain`.

use std::io::Write;
use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::Outcome;
use super::flags::{PlaceFlags, find_config};
use super::output::{Painter, tell, tell_diagnostics};
use super::progress::with_bar;
use super::report::{ReportFormat, RowWriter, write_aggregates};
use crate::application::{recipes_among, undeployed_recipes};
use crate::engine::{Answered, Live, READ_CAP, Report, Request, Routing, Settings, Verdict};
use crate::error::{Cause, Error, ErrorKind, Result};
use crate::exec::Window;
use crate::formats::config::Config;
use crate::model::text::counted;
use crate::model::{Progress, unique};
use crate::plan::tariff::OwnPrices;
use crate::present::{self, Tone, explanation, json};
use crate::query::{Query, Select, Written};
use crate::remote::{Client, Target};
use crate::rules::Profile;
use crate::workspace::{Pull, Workspace};

#[derive(Args)]
#[command(next_help_heading = "Reaching Datastore (or DATASTORE_EMULATOR_HOST)")]
pub struct Connection {
    /// Prints an access token; run without a shell [default: DSLENS_ACCESS_TOKEN as the token, else
    /// DSLENS_TOKEN_COMMAND, else gcloud auth print-access-token]
    #[arg(long, value_name = "COMMAND")]
    token_command: Option<String>,
    /// Use this region's own endpoint, such as us-central1 or eu [default: DSLENS_REGION, else the
    /// global endpoint]
    #[arg(long)]
    region: Option<String>,
}

impl Connection {
    fn target(&self, place: &PlaceFlags) -> Target {
        let usual = Target::from_env();
        Target {
            project: place.project.clone().unwrap_or(usual.project),
            database: place.database.clone().unwrap_or(usual.database),
            namespace: place.namespace.clone().unwrap_or_default(),
            region: self.region.clone().or(usual.region),
            token_command: self.token_command.clone(),
        }
    }
}

#[derive(Args)]
pub struct PullArgs {
    /// The workspace, made if need be
    #[arg(long, value_name = "FILE")]
    db: PathBuf,
    #[command(flatten)]
    place: PlaceFlags,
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
fn refusal_as_outcome(error: Error) -> Result<Outcome> {
    let Some(lines) = present::live::refusal(&error) else { return Err(error) };
    tell(lines);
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
        let written = Written::parse(gql, &args.place.defaults());
        let judged = Settings::under(&Profile::FIRESTORE).request(written).judge(None);
        match judged.query() {
            Some(query) if judged.verdict() != Verdict::Rejected => {
                require_whole_entities(query)?;
                pull.query = Some(query.clone());
            }
            _ => {
                tell_diagnostics(&judged);
                return Ok(Outcome::Failed);
            }
        }
    }

    let prices = find_config(&[])?.prices(None, OwnPrices::default());
    let outcome = with_bar(|progress| {
        let mut client = Client::new(&args.connection.target(&args.place), progress)?;
        tell([Tone::Plain.line(present::pull::estimate(&pull, &client, &prices))]);
        Workspace::fill(&args.db, |workspace| workspace.pull(&mut client, &pull, progress))
    });
    let pulled = match outcome {
        Ok((_, pulled)) => pulled,
        Err(error) => return refusal_as_outcome(error),
    };
    tell(present::pull::left_behind(&pulled));
    Painter::stdout().write(out, 0, present::pull::pulled(&pulled))?;
    Ok(Outcome::Passed)
}

fn require_whole_entities(query: &Query) -> Result<()> {
    let is_whole = query.select == Select::Entities && query.aggregates.is_empty();
    if is_whole && query.unbound().is_empty() {
        return Ok(());
    }
    let cause = "pull copies whole entities, so give a SELECT * with every value written out";
    Err(ErrorKind::Usage.because(cause))
}

#[derive(Args)]
#[command(group = ArgGroup::new("reach").arg("token_command").requires("live"))]
pub struct LiveArgs {
    /// Run the plan's queries on Datastore itself, which bills the reads
    #[arg(long, conflicts_with = "cursor")]
    pub live: bool,
    /// With --live, read at most N entities [default: 10000]
    #[arg(long, value_name = "N", requires = "live")]
    live_limit: Option<u64>,
    /// With --live, a recipe that production has saved on every entity, and so may be used; may be repeated
    #[arg(long, value_name = "RECIPE", requires = "live")]
    deployed: Vec<String>,
    #[command(flatten)]
    connection: Connection,
    #[arg(skip)]
    target: Target,
}

impl LiveArgs {
    /// Takes the project and the database out of `place`, as where to ask.
    pub fn take_target(&mut self, place: &mut PlaceFlags) {
        if self.live {
            self.target = self.connection.target(place);
            place.project = None;
            place.database = None;
        }
    }

    /// Routes a request with only the deployed recipes, and names any other that would have served.
    pub fn route(
        &self,
        mut request: Request,
        workspace: &Workspace,
        config: &Config,
    ) -> Result<Routing> {
        let progress = Progress::default();
        let undeployed = undeployed_recipes(&workspace.snapshot(), config, &self.deployed)?;
        if let Some(local) = workspace.route(request.clone(), &progress)?.route() {
            tell(present::live::not_deployed(&recipes_among(local, &undeployed)));
        }
        request.settings.switched_off_recipes = undeployed;
        workspace.route(request, &progress)
    }

    /// Prints Datastore's rows. In JSON, `stats` and `plan` stay the workspace's.
    pub fn query(
        &self,
        routing: Routing,
        format: ReportFormat,
        out: &mut dyn Write,
    ) -> Result<Outcome> {
        if format == ReportFormat::QueryExplain {
            let cause = "with --live, Datastore's figures are in the live field of --format json";
            return Err(ErrorKind::Usage.because(cause));
        }
        let report = with_bar(|progress| routing.collect(&Window::COUNT_ONLY, progress))?;
        self.ask(&report, |live, answered| {
            write_rows(&report, live, format, out)?;
            if format != ReportFormat::Json {
                out.flush()?;
                tell(present::live::section(live, answered).untitled().lines());
            }
            Ok(())
        })
    }

    pub fn explain(
        &self,
        routing: Routing,
        format: ReportFormat,
        out: &mut dyn Write,
    ) -> Result<Outcome> {
        let report =
            with_bar(|progress| routing.collect(&Window::COUNT_ONLY, progress)?.studied(progress))?;
        self.ask(&report, |live, answered| {
            if format == ReportFormat::Json {
                return write_rows(&report, live, format, out);
            }
            let mut sections = explanation::sections(&report);
            sections.push(present::live::section(live, answered));
            Ok(Painter::stdout().sections(out, &sections)?)
        })
    }

    /// Runs the report's route on Datastore, and gives what came back to `show`.
    fn ask(
        &self,
        report: &Report,
        show: impl FnOnce(&Live, &Answered) -> Result<()>,
    ) -> Result<Outcome> {
        let cap = self.live_limit.unwrap_or(READ_CAP);
        let most = counted(cap, "entity");
        tell([Tone::Dim.line(format!(
            "reading at most {most} live; Datastore bills each, and any that it skips or counts"
        ))]);
        let answered = report.answered().ok_or(Cause::NoData)?;
        let live = match with_bar(|progress| answered.live(&self.target, cap, progress)) {
            Ok(live) => live,
            Err(error) => return refusal_as_outcome(error),
        };
        show(&live, answered)?;
        Ok(Outcome::of(live.capped_at.is_none()))
    }
}

fn write_rows(
    report: &Report,
    live: &Live,
    format: ReportFormat,
    out: &mut dyn Write,
) -> Result<()> {
    if format == ReportFormat::Json {
        tell(present::live::warnings(live));
    } else if !live.aggregates.is_empty() {
        return write_aggregates(&live.aggregates, format, out);
    }
    let properties = live.results.iter().flat_map(|entity| &entity.properties.0);
    let columns = unique(properties.map(|(name, _)| name.to_string()));
    let mut rows = RowWriter::new(format, columns, out)?;
    for entity in &live.results {
        rows.push(entity)?;
    }
    rows.finish(|| {
        let mut json = json::without_results(report);
        json["aggregates"] = json::aggregates(&live.aggregates);
        json["live"] = present::live::json(live);
        // These would describe the workspace's rows.
        json["end_cursor"] = serde_json::Value::Null;
        json["more_results"] = serde_json::Value::Null;
        json
    })
}
