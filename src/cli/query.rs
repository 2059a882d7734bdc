//! `query`, `explain`, `why-not`, `inspect` and `gql`.

use crate::model::text::printable;
use std::io::{IsTerminal, Write};

use clap::Args;

use super::Outcome;
use super::flags::{Db, PlaceFlags, one_of};
use super::live::LiveArgs;
use super::output::{IgnoreBrokenPipe, Painter, tell, tell_diagnostics};
use super::progress::with_bar;
use super::question::Question;
use super::report::{Format, Rows, tell_findings, write_aggregates, write_explanation};
use crate::engine::{Presence, Report, Routing, Verdict};
use crate::error::{ErrorKind, Result};
use crate::exec::Window;
use crate::formats::rest;
use crate::model::Progress;
use crate::plan::Strategy;
use crate::present::{self, Tone, cost, json, query_explain, route};
use crate::query::{Cursor, Defaults, Written, parse_key};
use crate::rules::BAD_CURSOR;

const STRATEGIES: &[(&str, Strategy)] = &[
    ("equalities", Strategy::Equalities),
    ("subqueries", Strategy::Subqueries),
    ("sequence-id", Strategy::SequenceId),
    ("scan", Strategy::Scan),
];

#[derive(Args)]
pub struct QueryArgs {
    #[command(flatten)]
    question: Question,
    /// Refuse whatever Datastore would
    #[arg(long)]
    no_rewrite: bool,
    /// Take this route, even if the query runs as written
    #[arg(long, value_parser = one_of(STRATEGIES), conflicts_with = "no_rewrite")]
    plan: Option<Strategy>,
    /// Continue from an earlier run's end cursor
    #[arg(long, allow_hyphen_values = true)]
    cursor: Option<String>,
    #[arg(long, short, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    pub live: LiveArgs,
}

impl QueryArgs {
    pub fn prepared(mut self) -> Self {
        self.live.take_target(&mut self.question.settings.place);
        self
    }

    fn route(&self) -> Result<Routing> {
        let mut request = self.question.request()?;
        (request.settings.rewrite, request.settings.strategy) = (!self.no_rewrite, self.plan);
        if let (Some(text), Ok(query)) = (&self.cursor, &mut request.written.query) {
            // Text that is no cursor at all is reported as one that does not fit.
            query.paging.start = Some(Cursor(rest::blob(text).unwrap_or_default()));
        }
        let workspace = self.question.db.open()?;
        if self.question.settings.place.project.is_some()
            && workspace.snapshot().databases().home.is_none()
        {
            return Err(ErrorKind::Usage.because(
                "no key in this workspace names a project; add --live to ask Datastore itself",
            ));
        }
        let routing = workspace.route(request, &Progress::default())?;
        if let (Some(wanted), Some(taken)) = (self.plan, routing.route())
            && taken.strategy() != wanted
        {
            let wanted = route::strategy(wanted);
            tell([Tone::Warn.line(format!(
                "note: there is no {wanted} plan for this query on these recipes and indexes"
            ))]);
        }
        Ok(routing)
    }
}

/// A cursor that does not fit is bad input, and not a refusal of the query.
fn outcome_of(report: &Report) -> Outcome {
    if report.judged().diagnostics.iter().any(|it| it.rule.id == BAD_CURSOR.id) {
        return Outcome::BadInput;
    }
    Outcome::of(report.answered().is_some())
}

pub fn query(args: &QueryArgs, out: &mut dyn Write) -> Result<Outcome> {
    let (routing, progress) = (args.route()?, Progress::default());
    if args.live.live && routing.route().is_some() {
        return args.live.answer(routing, args.format, false, out);
    }
    let out = if routing.route().is_some() { out } else { &mut IgnoreBrokenPipe(out) };
    let has_rows = routing.route().is_some_and(|route| route.query.aggregates.is_empty());
    let report;
    if args.format == Format::Json || (has_rows && args.format != Format::QueryExplain) {
        let mut rows = Rows::new(args.format, routing.judged().columns(), out)?;
        report = routing.stream(&Window::ALL, &progress, &mut |entity| rows.push(&entity))?;
        rows.finish(|| json::without_results(&report))?;
    } else {
        report = routing.collect(&Window::COUNT_ONLY, &progress)?;
        match report.answered() {
            Some(answered) if args.format == Format::QueryExplain => {
                writeln!(out, "{}", query_explain::metrics(answered))?
            }
            Some(answered) => write_aggregates(&answered.run.aggregates, args.format, out)?,
            None => {}
        }
    }
    out.flush()?;
    if args.format != Format::Json {
        tell_findings(&report);
    }
    if let Some(answered) = report.answered()
        && answered.routed().route.rewrite.is_some()
    {
        let (verdict, profile) = (report.judged().verdict().name(), report.judged().profile().name);
        let (how, cost) = (route::title(&answered.routed().route), cost::summary(answered));
        tell([Tone::Warn.line(format!("{verdict} as written under {profile}; {how}: {cost}"))]);
    }
    Ok(outcome_of(&report))
}

pub fn explain(args: &QueryArgs, out: &mut dyn Write) -> Result<Outcome> {
    if !matches!(args.format, Format::Text | Format::Json) {
        return query(args, out);
    }
    let routing = args.route()?;
    if args.live.live && routing.route().is_some() {
        return args.live.answer(routing, args.format, true, out);
    }
    let out = if routing.route().is_some() { out } else { &mut IgnoreBrokenPipe(out) };
    let report;
    if args.format == Format::Json {
        let (mut rows, progress) = (Rows::new(Format::Json, Vec::new(), out)?, Progress::default());
        report = routing
            .stream(&Window::ALL, &progress, &mut |it| rows.push(&it))?
            .studied(&progress)?;
        rows.finish(|| json::without_results(&report))?;
    } else {
        report =
            with_bar(|progress| routing.collect(&Window::COUNT_ONLY, progress)?.studied(progress))?;
        write_explanation(&report, out)?;
    }
    Ok(outcome_of(&report))
}

#[derive(Args)]
pub struct WhyNotArgs {
    /// KEY(Kind, id), Kind/id, or just the id or name
    key: String,
    #[command(flatten)]
    question: Question,
    #[arg(long, short, default_value = "text", value_parser = one_of(&[("text", Format::Text), ("json", Format::Json)]))]
    format: Format,
}

pub fn why_not(args: &WhyNotArgs, out: &mut dyn Write) -> Result<Outcome> {
    if Written::parse(&args.key, &Defaults::default()).query.is_ok() {
        return Err(ErrorKind::Usage.because("the key comes first: dslens why-not KEY GQL"));
    }
    let workspace = args.question.db.open()?;
    let routing = workspace.route(args.question.request()?, &Progress::default())?;
    let Routing::Routed(routed) = routing else {
        tell_diagnostics(routing.judged());
        return Ok(Outcome::Failed);
    };
    let key = workspace.read_key(&args.key, &routed.route.query.defaults())?;
    let presence = with_bar(|progress| routed.why_not(&key, progress))?;
    if args.format == Format::Json {
        let (present, reasons) =
            (matches!(presence, Presence::Row(_)), present::why_not::reasons(&key, &presence));
        writeln!(
            out,
            "{}",
            serde_json::json!({"key": rest::key_to_json(&key), "present": present, "reasons": reasons})
        )?;
    } else {
        Painter::stdout().write(out, 0, present::why_not::lines(&key, &presence))?;
    }
    Ok(Outcome::Passed)
}

#[derive(Args)]
pub struct InspectArgs {
    /// KEY(Kind, id) or Kind/id
    key: String,
    #[command(flatten)]
    db: Db,
    #[command(flatten)]
    place: PlaceFlags,
}

pub fn inspect(args: &InspectArgs, out: &mut dyn Write) -> Result<Outcome> {
    let key = parse_key(&args.key, &args.place.defaults(None))?;
    Painter::stdout().write(out, 0, present::entity::lines(&args.db.open()?.inspect(&key)?))?;
    Ok(Outcome::Passed)
}

/// A query that no spelling would get past Datastore is printed as its rewrite.
pub fn respell(question: &Question, out: &mut dyn Write) -> Result<Outcome> {
    let mut request = question.request()?;
    request.settings.auto_index |= request.settings.indexes.is_none();
    let judged = request.judge(question.db.open_if_named()?.map(|workspace| workspace.snapshot()));
    let mut statements = route::console_gql(&judged, None);
    let verdict = judged.verdict();
    if verdict == Verdict::NeedsIndex {
        tell_diagnostics(&judged);
    } else if verdict == Verdict::Rejected {
        let routing = judged.route(&Progress::default())?;
        tell_diagnostics(routing.judged());
        tell(routing.route().into_iter().flat_map(route::rewrite_lines));
        statements = route::console_gql(routing.judged(), routing.route());
    }
    // GQL has no escape for most control characters, so they cannot be both shown and kept.
    let is_unsafe =
        std::io::stdout().is_terminal() && statements.iter().any(|gql| printable(gql) != **gql);
    if is_unsafe {
        return Err(ErrorKind::Usage.because(
            "a literal has a character that a terminal would act on; send this to a file or a pipe",
        ));
    }
    statements.iter().try_for_each(|gql| writeln!(out, "{gql}"))?;
    Ok(Outcome::of(verdict == Verdict::Ok))
}
