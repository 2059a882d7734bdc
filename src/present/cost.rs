//! What a run cost. "Reads" always means billed reads; entities are "fetched".

use super::{Line, Tone, route, table};
use crate::engine::{Alternative, Answered, Judged};
use crate::exec::Run;
use crate::model::text::{bytes, counted, thousands};
use crate::plan::tariff::Prices;
use crate::rules::Profile;
use crate::workspace::Storage;

pub const COMPARISON_TITLE: &str =
    "Alternatives (composite indexes needed; index entries added to each write)";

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
    parts.join(" · ") + if run.complete { "" } else { " so far" }
}

/// [`billing_lines_at`] the default prices.
pub fn billing_lines(run: &Run) -> Vec<Line> {
    billing_lines_at(run, &Prices::default())
}

/// What each era would bill for the same queries.
pub fn billing_lines_at(run: &Run, prices: &Prices) -> Vec<Line> {
    let first_heading = format!("at {} prices", prices.tier_name());
    let mut rows = vec![vec![first_heading, "reads".to_owned(), "per million runs".to_owned()]];
    for profile in Profile::ALL {
        rows.push(vec![
            profile.name.to_owned(),
            thousands(run.reads(profile)),
            format!("${:.2}", run.usd_per_million(profile, prices)),
        ]);
    }
    table(&rows)
}

pub fn storage_lines(judged: &Judged) -> Vec<Line> {
    let Some(view) = judged.view() else { return Vec::new() };
    let Storage { entities, entity_bytes, built_in, composite } = view.storage();
    let each = (built_in.entries + composite.entries) as f64 / entities as f64;
    let (stored, built_in, composite) =
        (bytes(entity_bytes), bytes(built_in.bytes), bytes(composite.bytes));
    let entities = counted(entities, "entity");
    vec![
        Tone::Plain.line(format!(
            "{entities} take {stored}; built-in indexes {built_in}, composite ones {composite}"
        )),
        Tone::Plain.line(format!("saving one writes {each:.1} index entries on average")),
    ]
}

pub fn comparison_lines(answered: &Answered, alternatives: &[Alternative]) -> Vec<Line> {
    if alternatives.is_empty() {
        return Vec::new();
    }
    let routed = answered.routed();
    let mut rows = vec![
        ["", "entries", "reads", "discarded", "indexes", "+writes"].map(str::to_owned).to_vec(),
    ];
    for Alternative { strategy, outcome } in alternatives {
        let mark = if *strategy == routed.route.strategy() { "▸" } else { " " };
        let Ok(trial) = outcome else {
            rows.push(vec![format!("{mark} {}", route::strategy(*strategy)), "✗".to_owned()]);
            continue;
        };
        let composites = match trial.route.missing().len() {
            0 => trial.route.composites().len().to_string(),
            missing => format!("{missing} missing"),
        };
        rows.push(vec![
            format!("{mark} {}", route::name(&trial.route)),
            thousands(trial.run.tree.entries),
            thousands(trial.run.reads(routed.judged.profile())),
            thousands(trial.run.discarded),
            composites,
            format!("{:.1}", trial.added_entries),
        ]);
    }
    table(&rows)
}
