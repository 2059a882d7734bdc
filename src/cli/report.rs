//! A report and its rows, in each format that `query` and `explain` print.

use std::io::Write;

use clap::ValueEnum;

use super::output::{Painter, Table, plan_lines, tell};
use crate::engine::Report;
use crate::error::Result;
use crate::formats::{EntityFormat, EntityWriter, cell_text, plain_json, rest, write_csv};
use crate::model::text::joined;
use crate::model::{Entity, Value};
use crate::present::{Tone, cost, fix, json, route};
use crate::rules::Diagnostic;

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

/// Rows, written as they are found.
pub enum Rows<'a> {
    Table(Table<'a>),
    File(Box<EntityWriter<&'a mut dyn Write>>),
    /// The start of the report, whose other fields are known only afterwards.
    Json {
        out: &'a mut dyn Write,
        is_first: bool,
    },
}

impl<'a> Rows<'a> {
    pub fn new(format: Format, columns: Vec<String>, out: &'a mut dyn Write) -> Result<Self> {
        let format = match format {
            Format::Text | Format::QueryExplain => {
                return Ok(Self::Table(Table::new(out, columns)));
            }
            Format::Json => return Ok(Self::Json { out, is_first: true }),
            Format::Jsonl => EntityFormat::JsonLines,
            Format::Rest => EntityFormat::Rest,
            Format::Csv => EntityFormat::Csv,
        };
        Ok(Self::File(Box::new(EntityWriter::new(out, format, columns)?)))
    }

    pub fn push(&mut self, entity: &Entity) -> Result<()> {
        match self {
            Self::Table(table) => table.push(entity)?,
            Self::File(writer) => writer.write(entity)?,
            Self::Json { out, is_first } => {
                let lead = if std::mem::take(is_first) { "{\"results\":[" } else { "," };
                write!(out, "{lead}{}", rest::entity_to_json(entity))?;
            }
        }
        Ok(())
    }

    /// `report` is asked for only in JSON.
    pub fn finish(self, report: impl FnOnce() -> serde_json::Value) -> Result<()> {
        match self {
            Self::Table(mut table) => table.flush()?,
            Self::File(writer) => drop(writer.finish()?),
            Self::Json { out, is_first } => {
                let lead = if is_first { "{\"results\":[" } else { "" };
                writeln!(out, "{lead}],{}", report().to_string().trim_start_matches('{'))?;
            }
        }
        Ok(())
    }
}

pub fn write_aggregates(
    values: &[(String, Value)],
    format: Format,
    out: &mut dyn Write,
) -> Result<()> {
    match format {
        Format::Jsonl => {
            let object: serde_json::Value =
                values.iter().map(|(alias, it)| (alias, plain_json(it))).collect();
            writeln!(out, "{object}")?;
        }
        Format::Rest => writeln!(out, "{}", json::aggregates(values))?,
        Format::Csv => write_csv(out, values.iter())?,
        _ => {
            let lines = values
                .iter()
                .map(|(alias, it)| Tone::Plain.line(format!("{alias}  {}", cell_text(it))));
            Painter::stdout().write(out, 0, lines)?;
        }
    }
    Ok(())
}

/// What goes to standard error after the rows.
pub fn tell_findings(report: &Report) {
    let judged = report.judged();
    let Some(answered) = report.answered() else {
        super::output::tell_diagnostics(judged);
        return tell(judged.missing().iter().flat_map(fix::missing_lines));
    };
    // Where a rewrite has answered, Datastore's objections are context and not a failure.
    let (objections, others): (Vec<_>, Vec<_>) =
        judged.diagnostics.iter().cloned().partition(Diagnostic::is_error);
    tell(
        objections.iter().map(|it| Tone::Dim.line(format!("note[{}]: {}", it.rule.id, it.message))),
    );
    let _ = Painter::stderr().diagnostics(
        &mut std::io::stderr(),
        &others,
        &judged.request.written.text,
    );
    if let Some(cursor) = &answered.run.end_cursor
        && answered.run.more
    {
        tell([Tone::Dim.line(format!("more rows: --cursor {cursor}"))]);
    }
}

pub fn write_explanation(report: &Report, out: &mut dyn Write) -> Result<()> {
    let (painter, judged) = (Painter::stdout(), report.judged());
    let eras = joined(
        judged.verdicts().map(|(profile, it)| format!("{} {}", profile.name, it.mark())),
        "  ",
    );
    let heading = format!("{} under {}  ({eras})", judged.verdict().name(), judged.profile().name);
    painter.write(out, 0, [Tone::of_verdict(judged.verdict()).line(heading)])?;
    painter.diagnostics(out, &judged.diagnostics, &judged.request.written.text)?;
    painter.section(
        out,
        "Add to index.yaml",
        judged.missing().iter().flat_map(fix::missing_lines).collect(),
    )?;
    let mut fixes = Vec::new();
    for offer in report.fixes().iter() {
        fixes.push(Tone::Plain.line(fix::title(offer)));
        fixes.extend(fix::price(offer).iter().map(|line| Tone::Dim.line(line).indented(4)));
    }
    painter.section(out, "Fixes", fixes)?;

    let Some(answered) = report.answered() else { return Ok(()) };
    let taken = &answered.routed().route;
    painter.section(out, "Rewrite", route::rewrite_lines(taken))?;
    painter.section(
        out,
        &format!("Plan: {}", route::title(taken)),
        plan_lines(&answered.run.tree),
    )?;
    painter.section(out, "Indexes", route::index_lines(taken))?;
    let mut counted = vec![Tone::Plain.line(cost::summary(answered))];
    counted.extend(cost::billing_lines(&answered.run));
    painter.section(out, "Cost, counted by running it on a model of Datastore", counted)?;
    painter.section(out, "Storage, by Google's formulas", cost::storage_lines(judged))?;
    if report.alternatives().len() > 1 {
        painter.section(
            out,
            cost::COMPARISON_TITLE,
            cost::comparison_lines(answered, report.alternatives()),
        )?;
    }
    Ok(())
}
