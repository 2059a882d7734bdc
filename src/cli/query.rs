//! `query` and `explain`.

use std::io::Write;

use clap::Args;

use super::Outcome;
use super::flags::one_of;
use super::live::LiveArgs;
use super::output::{IgnoreBrokenPipe, Painter, tell};
use super::progress::with_bar;
use super::query_flags::QueryFlags;
use super::report::{ReportFormat, RowWriter, tell_findings, write_aggregates};
use crate::engine::{Report, Routing};
use crate::error::{ErrorKind, Result};
use crate::exec::Window;
use crate::formats::rest;
use crate::model::Progress;
use crate::plan::Strategy;
use crate::present::{Tone, explanation, json, query_explain, route, sharing};
use crate::query::Cursor;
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
    query: QueryFlags,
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
    format: ReportFormat,
    #[command(flatten)]
    pub live: LiveArgs,
}

impl QueryArgs {
    /// With `--live`, the project and the database say where to ask, and not where in the workspace.
    pub fn prepared(mut self) -> Self {
        self.live.take_target(&mut self.query.settings.place);
        self
    }

    fn route(&self) -> Result<Routing> {
        let setup = self.query.setup()?;
        let mut request = self.query.request(&setup)?;
        request.settings.rewrite = !self.no_rewrite;
        request.settings.strategy = self.plan;
        if let (Some(text), Ok(query)) = (&self.cursor, &mut request.written.query) {
            // Text that is no cursor at all is reported as one that does not fit.
            query.paging.start = Some(Cursor(rest::blob(text).unwrap_or_default()));
        }

        // On Datastore itself the rows are real, and nothing needs standing in for.
        let workspace = if self.live.live {
            self.query.data.open(&setup)?
        } else {
            self.query.data.open_for(Some(&request), &setup)?
        };
        let names_a_project = self.query.settings.place.project.is_some();
        if names_a_project && workspace.snapshot().databases().home.is_none() {
            return Err(ErrorKind::Usage.because(
                "no key in this workspace names a project; add --live to ask Datastore itself",
            ));
        }
        let routing = if self.live.live {
            self.live.route(request, &workspace, &setup.config)?
        } else {
            with_bar(|progress| workspace.judge(request, progress))?.route(&Progress::default())?
        };

        if let (Some(wanted), Some(taken)) = (self.plan, routing.route())
            && taken.strategy() != wanted
        {
            let wanted = route::strategy(wanted);
            tell([Tone::Warn.line(format!(
                "note: on these recipes and indexes, this query has no route \"{wanted}\""
            ))]);
        }
        Ok(routing)
    }
}

/// A cursor that does not fit is bad input, and not a refusal of the query.
fn outcome_of(report: &Report) -> Outcome {
    let mut diagnostics = report.judged().diagnostics.iter();
    if diagnostics.any(|diagnostic| diagnostic.rule.id == BAD_CURSOR.id) {
        return Outcome::BadInput;
    }
    Outcome::of(report.answered().is_some())
}

pub fn query(args: &QueryArgs, out: &mut dyn Write) -> Result<Outcome> {
    if args.format == ReportFormat::Markdown {
        return explain(args, out);
    }
    let routing = args.route()?;
    // The other formats are files of rows or figures, with no place to say that they are made up.
    if !matches!(args.format, ReportFormat::Text | ReportFormat::Json) {
        routing.judged().require_real_data()?;
    }
    let Some(taken) = routing.route() else {
        // A refusal keeps its exit status even if nobody is reading.
        return write_rows(routing, args.format, &mut IgnoreBrokenPipe(out));
    };
    if args.live.live {
        return args.live.query(routing, args.format, out);
    }
    let is_aggregation = !taken.query.aggregates.is_empty();
    match args.format {
        ReportFormat::Json => write_rows(routing, args.format, out),
        ReportFormat::QueryExplain => write_figures(routing, args.format, out),
        _ if is_aggregation => write_figures(routing, args.format, out),
        _ => write_rows(routing, args.format, out),
    }
}

/// Streams the rows. A refused query has none, and is written only as JSON.
fn write_rows(routing: Routing, format: ReportFormat, out: &mut dyn Write) -> Result<Outcome> {
    if routing.route().is_none() && format != ReportFormat::Json {
        return write_figures(routing, format, out);
    }
    let mut rows = RowWriter::new(format, routing.judged().columns(), out)?;
    let report = routing.stream(&Window::ALL, &Progress::default(), &mut |row| rows.push(&row))?;
    rows.finish(|| json::without_results(&report))?;
    out.flush()?;
    tell_findings(&report, format);
    Ok(outcome_of(&report))
}

/// Runs the query without keeping its rows, and writes its aggregates or its counts.
fn write_figures(routing: Routing, format: ReportFormat, out: &mut dyn Write) -> Result<Outcome> {
    let report = routing.collect(&Window::COUNT_ONLY, &Progress::default())?;
    if let Some(answered) = report.answered() {
        if format == ReportFormat::QueryExplain {
            writeln!(out, "{}", json::text(&query_explain::metrics(answered)))?;
        } else {
            write_aggregates(&answered.run.aggregates, format, out)?;
        }
    }
    out.flush()?;
    tell_findings(&report, format);
    Ok(outcome_of(&report))
}

pub fn explain(args: &QueryArgs, out: &mut dyn Write) -> Result<Outcome> {
    // The other formats have no place for an explanation, so they print what `query` does.
    if !matches!(args.format, ReportFormat::Text | ReportFormat::Json | ReportFormat::Markdown) {
        return query(args, out);
    }
    if args.format == ReportFormat::Markdown && args.live.live {
        return Err(ErrorKind::Usage.because("a run with --live has no Markdown form"));
    }
    let routing = args.route()?;
    if routing.route().is_none() {
        return write_explanation(routing, args.format, &mut IgnoreBrokenPipe(out));
    }
    if args.live.live {
        return args.live.explain(routing, args.format, out);
    }
    write_explanation(routing, args.format, out)
}

fn write_explanation(
    routing: Routing,
    format: ReportFormat,
    out: &mut dyn Write,
) -> Result<Outcome> {
    if format == ReportFormat::Json {
        let progress = Progress::default();
        let mut rows = RowWriter::new(format, Vec::new(), out)?;
        let report = routing.stream(&Window::ALL, &progress, &mut |row| rows.push(&row))?;
        let report = report.studied(&progress)?;
        rows.finish(|| json::without_results(&report))?;
        return Ok(outcome_of(&report));
    }
    let report =
        with_bar(|progress| routing.collect(&Window::COUNT_ONLY, progress)?.studied(progress))?;
    if format == ReportFormat::Markdown {
        let mut command = vec!["dslens".to_owned()];
        command.extend(std::env::args_os().skip(1).map(|word| word.display().to_string()));
        write!(out, "{}", sharing::query_markdown(&report, Vec::new(), &command))?;
    } else {
        Painter::stdout().sections(out, &explanation::sections(&report))?;
    }
    Ok(outcome_of(&report))
}
