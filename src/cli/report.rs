//! A report's rows, in each format that `query` and `explain` print.

use std::io::Write;

use clap::ValueEnum;

use super::output::{Painter, tell, tell_diagnostics};
use super::row_table::RowTable;
use crate::engine::Report;
use crate::error::Result;
use crate::formats::{EntityFormat, EntityWriter, cell_text, plain_json, rest, write_csv};
use crate::model::{Entity, Value};
use crate::present::{Tone, cost, fix, json, route, stand_in};
use crate::rules::Diagnostic;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ReportFormat {
    /// For people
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
    /// The explanation, for a pull request
    Markdown,
}

/// Writes rows as they are found.
pub enum RowWriter<'a> {
    Table(RowTable<'a>),
    File(Box<EntityWriter<&'a mut dyn Write>>),
    /// The rows open the report's object, because its other fields are known only afterwards.
    Json {
        out: &'a mut dyn Write,
        has_rows: bool,
    },
}

const JSON_OPENING: &str = "{\"results\":[";

impl<'a> RowWriter<'a> {
    pub fn new(format: ReportFormat, columns: Vec<String>, out: &'a mut dyn Write) -> Result<Self> {
        let format = match format {
            ReportFormat::Text | ReportFormat::QueryExplain | ReportFormat::Markdown => {
                return Ok(Self::Table(RowTable::new(out, columns)));
            }
            ReportFormat::Json => return Ok(Self::Json { out, has_rows: false }),
            ReportFormat::Jsonl => EntityFormat::JsonLines,
            ReportFormat::Rest => EntityFormat::Rest,
            ReportFormat::Csv => EntityFormat::Csv,
        };
        // A query's rows are for reading, and only an export has to come back as it was.
        let writer = EntityWriter::new(out, format, columns)?.without_type_marks();
        Ok(Self::File(Box::new(writer)))
    }

    pub fn push(&mut self, entity: &Entity) -> Result<()> {
        match self {
            Self::Table(table) => table.push(entity)?,
            Self::File(writer) => writer.write(entity)?,
            Self::Json { out, has_rows } => {
                let lead = if *has_rows { "," } else { JSON_OPENING };
                write!(out, "{lead}{}", json::text(&rest::entity_to_json(entity)))?;
                *has_rows = true;
            }
        }
        Ok(())
    }

    /// `report` gives the report's other fields, and is called only for JSON.
    pub fn finish(self, report: impl FnOnce() -> serde_json::Value) -> Result<()> {
        match self {
            Self::Table(mut table) => table.flush()?,
            Self::File(writer) => _ = writer.finish()?,
            Self::Json { out, has_rows } => {
                let lead = if has_rows { "" } else { JSON_OPENING };
                // The object is open already, so the report's own opening brace is dropped.
                writeln!(out, "{lead}],{}", json::text(&report()).trim_start_matches('{'))?;
            }
        }
        Ok(())
    }
}

pub fn write_aggregates(
    values: &[(String, Value)],
    format: ReportFormat,
    out: &mut dyn Write,
) -> Result<()> {
    match format {
        ReportFormat::Jsonl => {
            let object = values.iter().map(|(alias, value)| (alias, plain_json(value))).collect();
            writeln!(out, "{}", json::text(&object))?;
        }
        ReportFormat::Rest => writeln!(out, "{}", json::text(&json::aggregates(values)))?,
        ReportFormat::Csv => {
            let aliases: Vec<_> = values.iter().map(|(alias, _)| alias.as_str()).collect();
            write_csv(out, &aliases, &[values.iter().map(|(_, value)| value.clone()).collect()])?;
        }
        ReportFormat::Text
        | ReportFormat::Json
        | ReportFormat::QueryExplain
        | ReportFormat::Markdown => {
            for (alias, value) in values {
                let line = Tone::Plain.line(format!("{alias}  {}", cell_text(value)));
                Painter::stdout().write(out, 0, [line])?;
            }
        }
    }
    Ok(())
}

/// Says on standard error, after the rows, what was found and how the query was answered.
pub fn tell_findings(report: &Report, format: ReportFormat) {
    // JSON has the diagnostics in it.
    if format != ReportFormat::Json {
        tell_what_was_diagnosed(report);
        let made_up = report.judged().stand_in();
        tell(made_up.iter().flat_map(|it| [stand_in::warning(it), stand_in::assumed(it)]));
    }
    if let Some(answered) = report.answered()
        && answered.routed().route.rewrite.is_some()
    {
        let judged = report.judged();
        tell([Tone::Warn.line(format!(
            "{} as written under {}; {}: {}",
            judged.verdict().name(),
            judged.profile().name,
            route::title(&answered.routed().route),
            cost::summary(answered)
        ))]);
    }
}

fn tell_what_was_diagnosed(report: &Report) {
    let judged = report.judged();
    let Some(answered) = report.answered() else {
        tell_diagnostics(judged);
        tell(judged.missing().iter().flat_map(fix::missing_lines));
        return;
    };

    // Where a rewrite has answered, Datastore's objections are context and not a failure.
    let (objections, others): (Vec<_>, Vec<_>) =
        judged.diagnostics.iter().cloned().partition(Diagnostic::is_error);
    for objection in objections {
        tell([Tone::Dim.line(format!("note[{}]: {}", objection.rule.id, objection.message))]);
    }
    let gql = &judged.request.written.text;
    let _ = Painter::stderr().diagnostics(&mut std::io::stderr(), &others, gql);
    if answered.run.more
        && let Some(cursor) = &answered.run.end_cursor
    {
        tell([Tone::Dim.line(format!("more rows: --cursor {cursor}"))]);
    }
}
