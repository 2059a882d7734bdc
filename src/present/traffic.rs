//! A server's traffic: its shapes, their figures, and what shows each habit.

use super::Alignment::{Left, Right};
use super::{Line, Table, Tone};
use crate::model::text::{counted, joined, thousands};
use crate::plan::tariff::PriceList;
use crate::query::Statement;
use crate::traffic::{Call, CallShape, Counts, Habit, Traffic};

pub fn call(call: &Call) -> String {
    match call {
        Call::Query(gql) => gql.clone(),
        Call::Lookup(kinds) => format!("lookup of {}", joined(kinds, ", ")),
        Call::Commit(kinds) => format!("commit of {}", joined(kinds, ", ")),
    }
}

pub fn summary(traffic: &Traffic, prices: &PriceList) -> String {
    let total = traffic.total();
    format!(
        "{} of {}: {}, {}, {}; ${:.4} under {}, at {} prices",
        counted(total.runs, "call"),
        counted(traffic.shapes.len() as u64, "shape"),
        counted(total.reads, "read"),
        counted(total.writes, "write"),
        counted(total.deletes, "delete"),
        prices.usd(total.consumption()),
        traffic.profile.name,
        prices.tier
    )
}

pub fn refused_page(origin: &str) -> Line {
    let flag = format!("--allow-origin {}", shlex::try_quote(origin).unwrap_or_default());
    Tone::Warn
        .line(format!("refused a call from the web page {origin}; if it is yours, pass {flag}"))
}

/// What in a shape's counts shows the habit.
pub fn evidence(habit: &Habit<'_>, shape: &CallShape) -> String {
    let Counts { runs, rows, skipped, entries, .. } = shape.counts;
    let each_run = |count: u64, noun| counted(count / runs.max(1), noun);
    match habit {
        Habit::CallPerRow { of, calls } => {
            format!("{calls} calls, one for each row of {}", call(&of.call))
        }
        Habit::OffsetPaging { deepest } => {
            format!("offsets up to {} skipped {}", thousands(*deepest), counted(skipped, "row"))
        }
        Habit::FetchToCount => {
            format!("{} a run, and no later call used them", each_run(rows + skipped, "row"))
        }
        Habit::KeysWouldDo => format!("{}, and none had a property", counted(rows, "entity")),
        Habit::NoLimit { most_rows } => format!("up to {} in one run", counted(*most_rows, "row")),
        Habit::WastefulMerge => {
            format!("{} for {} a run", each_run(entries, "entry"), each_run(rows, "row"))
        }
    }
}

/// An empty table, for the rows that [`shape_cells`] gives.
pub fn shape_table() -> Table {
    let figures = ["runs", "reads", "entries", "writes", "$/million"].map(|name| (name, Right));
    Table::new(figures.into_iter().chain([("shape", Left)]))
}

pub fn shape_cells(shape: &CallShape, prices: &PriceList) -> Vec<String> {
    let Counts { runs, reads, entries, writes, deletes, .. } = shape.counts;
    let usd_per_million = prices.usd(shape.counts.consumption()) * 1e6 / runs.max(1) as f64;
    let mut cells = [runs, reads, entries, writes + deletes].map(thousands).to_vec();
    cells.extend([format!("${usd_per_million:.2}"), call(&shape.call)]);
    cells
}

/// A file of queries, with how often each ran. It has no values, so it can be shared.
pub fn recording(statements: &[Statement]) -> String {
    let with_weight = |it: &Statement| format!("-- weight: {}\n{};\n", it.weight, it.text());
    joined(statements.iter().map(with_weight), "\n")
}
