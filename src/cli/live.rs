//! `pull`, and `--live` for `query` and `explain`.

use std::io::Write;
use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::Outcome;
use super::flags::PlaceFlags;
use super::output::{Painter, tell, tell_diagnostics};
use super::progress::with_bar;
use super::report::{Format, Rows, write_aggregates, write_explanation};
use crate::engine::{Live, READ_CAP, Report, Routing, Settings, Verdict};
use crate::error::{Cause, ErrorKind, Result};
use crate::exec::Window;
use crate::model::text::counted;
use crate::model::unique;
use crate::present::{self, Tone, json};
use crate::query::{Select, Written};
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
}

impl Connection {
    fn target(&self, place: &PlaceFlags) -> Target {
        let usual = Target::from_env();
        Target {
            project: place.project.clone().unwrap_or(usual.project),
            database: place.database.clone().unwrap_or(usual.database),
            namespace: place.namespace.clone().unwrap_or_default(),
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
fn or_refused(outcome: Result<Outcome>) -> Result<Outcome> {
    let Some(lines) = outcome.as_ref().err().and_then(present::live::refusal) else {
        return outcome;
    };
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
        let written = Written::parse(gql, &args.place.defaults(None));
        let judged = Settings::under(&Profile::FIRESTORE).request(written).judge(None);
        let Some(query) = judged.query().filter(|_| judged.verdict() != Verdict::Rejected) else {
            tell_diagnostics(&judged);
            return Ok(Outcome::Failed);
        };
        if query.select != Select::Entities
            || !query.aggregates.is_empty()
            || !query.unbound().is_empty()
        {
            return Err(ErrorKind::Usage.because(
                "pull copies whole entities, so give a SELECT * with every value written out",
            ));
        }
        pull.query = Some(query.clone());
    }
    let pulled = with_bar(|progress| {
        let mut client = Client::new(&args.connection.target(&args.place), progress)?;
        tell([Tone::Plain.line(present::workspace::pull_estimate(&pull, &client))]);
        Workspace::fill(&args.db, |workspace| workspace.pull(&mut client, &pull, progress))
    });
    or_refused(pulled.and_then(|(_, pulled)| {
        tell(present::workspace::left_behind(&pulled));
        Painter::stdout().write(out, 0, present::workspace::pulled(&pulled))?;
        Ok(Outcome::Passed)
    }))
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
    #[command(flatten)]
    connection: Connection,
    #[arg(skip)]
    target: Target,
}

impl LiveArgs {
    /// With `--live`, the project and database are where to ask, and not where in the workspace.
    pub fn take_target(&mut self, place: &mut PlaceFlags) {
        if self.live {
            self.target = self.connection.target(place);
            (place.project, place.database) = (None, None);
        }
    }

    /// The rows are Datastore's; `stats` and `plan` stay the workspace's.
    pub fn answer(
        &self,
        routing: Routing,
        format: Format,
        explain: bool,
        out: &mut dyn Write,
    ) -> Result<Outcome> {
        if format == Format::QueryExplain {
            return Err(ErrorKind::Usage.because(
                "with --live, Datastore's figures are in the live field of --format json",
            ));
        }
        let cap = self.live_limit.unwrap_or(READ_CAP);
        let most = counted(cap, "entity");
        tell([Tone::Dim.line(format!(
            "reading at most {most} live; Datastore bills each, and any that it skips or counts"
        ))]);
        let mut report = with_bar(|progress| routing.collect(&Window::COUNT_ONLY, progress))?;
        if explain {
            report = with_bar(|progress| report.studied(progress))?;
        }
        let answered = report.answered().ok_or(Cause::NoData)?;
        let live = with_bar(|progress| answered.live(&self.target, cap, progress));
        or_refused(live.and_then(|live| {
            if format == Format::Json {
                write_rows(&report, &live, format, out)?;
                tell(present::live::warnings(&live));
            } else if explain {
                write_explanation(&report, out)?;
                Painter::stdout().section(out, "Live", present::live::lines(&live, answered))?;
            } else {
                write_rows(&report, &live, format, out)?;
                out.flush()?;
                tell(present::live::lines(&live, answered));
            }
            Ok(Outcome::of(live.capped_at.is_none()))
        }))
    }
}

fn write_rows(report: &Report, live: &Live, format: Format, out: &mut dyn Write) -> Result<()> {
    if !live.aggregates.is_empty() && format != Format::Json {
        return write_aggregates(&live.aggregates, format, out);
    }
    let names = live.results.iter().flat_map(|entity| &entity.properties.0).map(|(name, _)| name);
    let mut rows = Rows::new(format, unique(names).iter().map(ToString::to_string).collect(), out)?;
    live.results.iter().try_for_each(|entity| rows.push(entity))?;
    rows.finish(|| {
        let mut json = json::without_results(report);
        json["aggregates"] = json::aggregates(&live.aggregates);
        json["live"] = present::live::json(live);
        // These would describe the workspace's rows.
        for field in ["end_cursor", "more_results"] {
            json[field].take();
        }
        json
    })
}
