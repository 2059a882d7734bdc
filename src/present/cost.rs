//! What a run cost. "Reads" always means billed reads; entities are "fetched".

use super::{Line, Table, Tone, route, stand_in};
use crate::engine::{Alternative, Answered, Judged};
use crate::model::text::{bytes, counted, joined, thousands};
use crate::plan::tariff::Prices;
use crate::rules::Profile;
use crate::workspace::Storage;

pub const NOTHING_COUNTED: &str = "There is no data to run this on, so its cost is not known.";

/// `2,120 entries · 96 seeks · 14 reads · 6 discarded · 8 rows`
pub fn summary(answered: &Answered) -> String {
    let run = &answered.run;
    let mut parts = vec![
        counted(run.tree.entries, "entry"),
        counted(run.tree.seeks, "seek"),
        counted(answered.reads(), "read"),
    ];
    if run.discarded > 0 {
        parts.push(format!("{} discarded", thousands(run.discarded)));
    }
    parts.push(counted(run.rows, "row"));
    let about = stand_in::about(answered.routed().judged.stand_in());
    for part in &mut parts {
        part.insert_str(0, about);
    }
    parts.join(" · ") + if run.complete { "" } else { " so far" }
}

/// What each era would bill for the same queries.
pub fn billing(answered: &Answered, prices: &Prices) -> Table {
    let run = &answered.run;
    let about = stand_in::about(answered.routed().judged.stand_in());
    let tier = format!("at {} prices", prices.tier_name());
    let mut table = Table::of_figures([&tier, "reads", "per million runs"]);
    for profile in Profile::ALL {
        let usd = format!("{about}${:.2}", run.usd_per_million(profile, prices));
        table.push([profile.name, &format!("{about}{}", thousands(run.reads(profile))), &usd]);
    }
    table
}

pub fn storage_lines(judged: &Judged) -> Vec<Line> {
    let Some(view) = judged.view() else { return Vec::new() };
    let Storage { entities, entity_bytes, built_in, composite } = view.storage();
    let each = (built_in.entries + composite.entries) as f64 / entities as f64;
    let stored = bytes(entity_bytes);
    let built_in = bytes(built_in.bytes);
    let composite = bytes(composite.bytes);
    let entities = counted(entities, "entity");
    vec![
        Tone::Plain.line(format!(
            "{entities} take {stored}; built-in indexes {built_in}, composite ones {composite}"
        )),
        Tone::Plain.line(format!("saving one writes {each:.1} index entries on average")),
    ]
}

/// Each route that was tried, with a mark beside the one that was taken.
pub fn comparison(answered: &Answered, alternatives: &[Alternative]) -> Table {
    let routed = answered.routed();
    let mut table = Table::of_figures(["", "entries", "reads", "discarded", "indexes", "+writes"]);
    for Alternative { strategy, outcome } in alternatives {
        let mark = if *strategy == routed.route.strategy() { "▸" } else { " " };
        let Ok(trial) = outcome else {
            table.push([&format!("{mark} {}", route::strategy(*strategy)), "✗"]);
            continue;
        };
        let composites = match trial.route.missing().len() {
            0 => trial.route.composites().len().to_string(),
            missing => format!("{missing} missing"),
        };
        table.push([
            format!("{mark} {}", route::title(&trial.route)),
            thousands(trial.run.tree.entries),
            thousands(trial.run.reads(routed.judged.profile())),
            thousands(trial.run.discarded),
            composites,
            format!("{:.1}", trial.added_entries),
        ]);
    }
    table
}

/// A line for each route that needs an index which is not declared.
pub fn lacking(alternatives: &[Alternative]) -> Vec<Line> {
    let mut lines = Vec::new();
    for tried in alternatives.iter().flat_map(|alternative| &alternative.outcome) {
        let missing = joined(tried.route.missing(), " and ");
        if !missing.is_empty() {
            lines.push(
                Tone::Warn.line(format!("△ {}: needs {missing}", route::title(&tried.route))),
            );
        }
    }
    lines
}
