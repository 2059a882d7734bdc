//! `query`, `explain`, `why-not`, `inspect` and `gql`.

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::Outcome;
use super::args::{Db, Settings, one_of, read_indexes};
use super::live::LiveArgs;
use super::output::{Painter, Table, plan_lines, tell};
use super::progress::with_bar;
use crate::exec::Window;
use crate::explore::{Line, Report, Request, Result, Tone, Verdict, parse_key};
use crate::formats::{EntityFormat, cell_text, plain_json, read_text, rest};
use crate::model::text::joined;
use crate::model::{Progress, Value};
use crate::plan::Strategy;

const STRATEGIES: &[(&str, Strategy)] = &[
    ("equalities", Strategy::Equalities),
    ("subqueries", Strategy::Subqueries),
    ("sequence-id", Strategy::SequenceId),
    ("scan", Strategy::Scan),
];

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For people
    #[value(alias = "table")]
    Text,
    /// The whole report, as one object on one line
    Json,
    /// The rows as plain JSON Lines
    Jsonl,
    /// The rows as REST JSON Lines
    Rest,
    /// The rows as CSV
    Csv,
    /// The counts, in the shape of Datastore's Query Explain
    QueryExplain,
}

#[derive(Args)]
pub struct Question {
    /// The query, or - to read it from standard input
    gql: String,
    #[command(flatten)]
    db: Db,
    #[command(flatten)]
    settings: Settings,
    /// The kind, for a query that starts at WHERE or ORDER BY
    #[arg(long)]
    kind: Option<String>,
    /// Take the composite indexes from this file, not from the workspace
    #[arg(long, value_name = "FILE")]
    indexes: Option<PathBuf>,
    /// Treat every index that the query needs as declared
    #[arg(long)]
    auto_index: bool,
}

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
    #[arg(long, allow_hyphen_values = true, value_parser = |text: &str| rest::blob(text).map(Cursor).ok_or("this is not a cursor"))]
    cursor: Option<Cursor>,
    #[arg(long, short, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    live: LiveArgs,
}

#[derive(Clone)]
struct Cursor(Vec<u8>);

fn text_of(argument: &str) -> Result<String> {
    Ok(if argument == "-" { read_text(argument.as_ref())? } else { argument.to_owned() })
}

impl Question {
    fn request(&self) -> Result<Request> {
        let indexes =
            self.indexes.as_deref().map(read_indexes).transpose()?.map(|file| file.indexes.into());
        Ok(Request {
            default_kind: self.kind.clone(),
            indexes,
            auto_index: self.auto_index,
            ..self.settings.request(&text_of(&self.gql)?)
        })
    }
}

impl QueryArgs {
    /// The workspace is returned too, because it must outlive the report's run.
    fn prepare(&self) -> Result<(crate::explore::Workspace, Report)> {
        let cursor = self.cursor.clone().map(|Cursor(bytes)| bytes);
        let request = Request {
            rewrite: !self.no_rewrite,
            strategy: self.plan,
            cursor,
            ..self.question.request()?
        };
        let workspace = self.question.db.open()?;
        let report = workspace.prepare(&request, &Progress::default())?;
        if let Some(wanted) =
            self.plan.filter(|wanted| report.strategy().is_some_and(|taken| taken != *wanted))
        {
            tell([Tone::Warn.line(format!(
                "note: there is no {} plan for this query on these recipes and indexes",
                wanted.name()
            ))]);
        }
        Ok((workspace, report))
    }
}

pub fn query(args: &QueryArgs, out: &mut dyn Write) -> Result<Outcome> {
    let (workspace, mut report) = args.prepare()?;
    if args.live.live && report.route.is_some() {
        return args.live.answer(&workspace, report, args.format, false, out);
    }
    let progress = Progress::default();
    let is_aggregate = report.query.as_ref().is_some_and(|query| !query.aggregates.is_empty());
    match args.format {
        Format::Json => stream_json(&mut report, &progress, out)?,
        _ if report.route.is_none() => {}
        Format::QueryExplain => {
            report.execute(&Window::COUNT_ONLY, &progress)?;
            report.explain_metrics().map_or(Ok(()), |metrics| writeln!(out, "{metrics}"))?;
        }
        format if is_aggregate => {
            report.execute(&Window::COUNT_ONLY, &progress)?;
            write_aggregates(report.run.as_ref().map_or(&[], |run| &run.aggregates), format, out)?;
        }
        Format::Jsonl => drop(report.export(EntityFormat::JsonLines, &mut *out, &progress)?),
        Format::Rest => drop(report.export(EntityFormat::Rest, &mut *out, &progress)?),
        Format::Csv => drop(report.export(EntityFormat::Csv, &mut *out, &progress)?),
        Format::Text => {
            let mut table = Table::new(out, report.columns());
            report.stream(&Window::ALL, &progress, &mut |entity| Ok(table.push(&entity)?))?;
            table.flush()?;
        }
    }
    out.flush()?;
    if args.format != Format::Json {
        // Where a rewrite has answered, Datastore's objections are context and not a failure.
        let answered = report.run.is_some();
        let objections: Vec<_> =
            report.diagnostics.extract_if(.., |it| answered && it.is_error()).collect();
        tell(
            objections
                .iter()
                .map(|it| Tone::Dim.line(format!("note[{}]: {}", it.rule.id, it.message))),
        );
        let _ = Painter::stderr().diagnostics(&mut std::io::stderr(), &report, None);
        tell(report.missing.iter().filter(|_| !answered).flat_map(|missing| missing.lines()));
        let resumable =
            report.end_cursor().filter(|_| report.run.as_ref().is_some_and(|run| run.more));
        tell(resumable.map(|cursor| Tone::Dim.line(format!("more rows: --cursor {cursor}"))));
    }
    if report.strategy().is_some_and(|strategy| strategy != Strategy::AsWritten) {
        let summary = report.cost_summary().unwrap_or_default();
        tell([Tone::Warn.line(format!(
            "{} as written under {}; {}: {summary}",
            report.verdict.name(),
            report.profile().name,
            report.route_title()
        ))]);
    }
    Ok(Outcome::of(report.run.is_some()))
}

/// Rows first, because they are written as they are found and the counts come after.
fn stream_json(report: &mut Report, progress: &Progress, out: &mut dyn Write) -> Result<()> {
    let mut lead = "{\"results\":[";
    report.stream(&Window::ALL, progress, &mut |entity| {
        Ok(write!(out, "{}{}", std::mem::replace(&mut lead, ","), rest::entity_to_json(&entity))?)
    })?;
    let rest = report.json_without_results().to_string();
    Ok(writeln!(out, "{}],{}", lead.trim_start_matches(','), &rest[1..])?)
}

pub fn write_aggregates(
    values: &[(String, Value)],
    format: Format,
    out: &mut dyn Write,
) -> Result<()> {
    let aggregates = values.iter();
    let object = |to_json: fn(&_) -> _| {
        aggregates
            .clone()
            .map(|(alias, value)| (alias.clone(), to_json(value)))
            .collect::<serde_json::Value>()
    };
    Ok(match format {
        Format::Jsonl => writeln!(out, "{}", object(plain_json)),
        Format::Rest => writeln!(out, "{}", object(rest::value_to_json)),
        Format::Csv => crate::formats::write_csv(out, aggregates),
        _ => Painter::stdout().write(
            out,
            0,
            aggregates
                .map(|(alias, value)| Tone::Plain.line(format!("{alias}  {}", cell_text(value)))),
        ),
    }?)
}

pub fn explain(args: &QueryArgs, out: &mut dyn Write) -> Result<Outcome> {
    if !matches!(args.format, Format::Text | Format::Json) {
        return query(args, out);
    }
    let (workspace, mut report) = args.prepare()?;
    if args.live.live && report.route.is_some() {
        return args.live.answer(&workspace, report, args.format, true, out);
    }
    let window = if args.format == Format::Json { Window::ALL } else { Window::COUNT_ONLY };
    with_bar(|progress| {
        report
            .execute(&window, progress)
            .and_then(|()| report.compare(progress))
            .and_then(|()| report.price_fixes(progress))
    })?;
    if args.format == Format::Json {
        writeln!(out, "{}", report.to_json())?;
    } else {
        write_explanation(&report, out)?;
    }
    Ok(Outcome::of(report.run.is_some()))
}

pub fn write_explanation(report: &Report, out: &mut dyn Write) -> Result<()> {
    let painter = Painter::stdout();
    let eras = joined(
        report.verdicts().map(|(profile, verdict)| format!("{} {}", profile.name, verdict.mark())),
        "  ",
    );
    painter.write(
        out,
        0,
        [Tone::of_verdict(report.verdict).line(format!(
            "{} under {}  ({eras})",
            report.verdict.name(),
            report.profile().name
        ))],
    )?;
    painter.diagnostics(out, report, None)?;
    painter.section(
        out,
        "Add to index.yaml",
        report.missing.iter().flat_map(|missing| missing.lines()).collect(),
    )?;
    let fix_lines = |fix: &crate::explore::Fix| {
        [Tone::Plain.line(&fix.title)]
            .into_iter()
            .chain(fix.price.iter().map(|line| Tone::Dim.line(format!("    {line}"))))
            .collect::<Vec<_>>()
    };
    painter.section(out, "Fixes", report.fixes.iter().flat_map(fix_lines).collect())?;
    painter.section(out, "Rewrite", report.rewrite_lines())?;
    let Some(run) = &report.run else { return Ok(()) };
    painter.section(out, &format!("Plan: {}", report.route_title()), plan_lines(&run.tree))?;
    painter.section(out, "Indexes", report.index_lines())?;
    let summary = report.cost_summary().map(|summary| Tone::Plain.line(summary));
    painter.section(
        out,
        "Cost, counted by running it on a model of Datastore",
        summary.into_iter().chain(report.billing_lines()).collect(),
    )?;
    painter.section(out, "Storage, by Google's formulas", report.storage_lines())?;
    if report.alternatives.len() > 1 {
        painter.section(out, Report::COMPARISON_TITLE, report.comparison_lines())?;
    }
    Ok(())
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
    if crate::query::parse(&args.key, None).is_ok() {
        return Err(crate::explore::Error::request("the key comes first: dslens why-not KEY GQL"));
    }
    let (workspace, request) = (args.question.db.open()?, args.question.request()?);
    let report = workspace.prepare(&request, &Progress::default())?;
    if report.route.is_none() {
        Painter::stderr().diagnostics(&mut std::io::stderr(), &report, None)?;
        return Ok(Outcome::Failed);
    }
    let key = parse_key(
        &args.key,
        report.query.as_ref().and_then(|query| query.kind_name()),
        &request.namespace,
    )?;
    let (is_present, reasons) = with_bar(|progress| report.why_not(&key, progress))?;
    if args.format == Format::Json {
        writeln!(
            out,
            "{}",
            serde_json::json!({"key": rest::key_to_json(&key), "present": is_present, "reasons": reasons})
        )?;
    } else {
        Painter::stdout().write(out, 0, Line::why_not(&key, is_present, &reasons))?;
    }
    Ok(Outcome::Passed)
}

#[derive(Args)]
pub struct InspectArgs {
    /// KEY(Kind, id) or Kind/id
    key: String,
    #[command(flatten)]
    db: Db,
    #[arg(long, default_value = "", hide_default_value = true)]
    namespace: String,
}

pub fn inspect(args: &InspectArgs, out: &mut dyn Write) -> Result<Outcome> {
    Painter::stdout().write(
        out,
        0,
        args.db.open()?.inspect(&parse_key(&args.key, None, &args.namespace)?)?,
    )?;
    Ok(Outcome::Passed)
}

#[derive(Args)]
pub struct GqlArgs {
    /// The query in either dialect, or - to read it from standard input
    gql: String,
    #[command(flatten)]
    db: Db,
    #[command(flatten)]
    settings: Settings,
    /// The kind, for a query that starts at WHERE or ORDER BY
    #[arg(long)]
    kind: Option<String>,
}

/// A query that no spelling would get past Datastore is printed as its rewrite.
pub fn respell(args: &GqlArgs, out: &mut dyn Write) -> Result<Outcome> {
    let workspace = args.db.open_if_named()?;
    let request = Request {
        default_kind: args.kind.clone(),
        auto_index: true,
        ..args.settings.request(&text_of(&args.gql)?)
    };
    let mut report =
        Report::judge(&request, workspace.as_ref().map(|workspace| workspace.snapshot()));
    if report.verdict == Verdict::Rejected {
        report.prepare(&Progress::default())?;
        let _ = Painter::stderr().diagnostics(&mut std::io::stderr(), &report, None);
        tell(report.rewrite_lines());
    }
    let statements = report.console_gql();
    Painter::stdout().write(out, 0, statements.iter().map(|gql| Tone::Plain.line(gql)))?;
    Ok(Outcome::of(!statements.is_empty()))
}
