//! A proposal: its designs side by side, and one of them in full.

use std::path::Path;

use serde_json::{Value as Json, json};

use super::{Line, Section, Table, Tone, markdown, route};
use crate::application::add_indexes;
use crate::codegen::{GeneratedCode, NoFunction};
use crate::design::{Case, Design, Goal, Headroom, Proposal, Way};
use crate::error::Result;
use crate::formats::output::{Fullness, Outputs, make_folder};
use crate::formats::recipe_file;
use crate::model::Partition;
use crate::model::text::{bytes, counted, joined, thousands};
use crate::plan::Pick;
use crate::plan::tariff::Consumption;
use crate::query::{Filter, Query};

/// Real entities for each sampled one.
const THIN_SAMPLE: u64 = 1000;
const MEASURES: [&str; 3] = ["index entries", "bytes of composite index entries", "bytes"];

pub fn goal(goal: Goal) -> &'static str {
    match goal {
        Goal::Current => "current",
        Goal::Cheapest => "cheapest",
        Goal::Balanced => "balanced",
        Goal::Fastest => "fastest",
        Goal::Plain => "plain",
    }
}

pub fn name(design: &Design) -> String {
    joined(design.goals.iter().copied().map(goal), " = ")
}

/// By the goal that a user is likeliest to look for.
pub fn short_name(design: &Design) -> &'static str {
    let first = [Goal::Current, Goal::Balanced, Goal::Cheapest, Goal::Fastest]
        .into_iter()
        .find(|it| design.goals.contains(it));
    goal(first.unwrap_or(Goal::Plain))
}

pub fn usd(amount: f64) -> String {
    let cents = (amount * 100.0).round() as u64;
    if cents >= 100_000 {
        format!("${}", thousands(cents / 100))
    } else {
        format!("${}.{:02}", cents / 100, cents % 100)
    }
}

pub fn figure(value: f64) -> String {
    if value < 100.0 { format!("{value:.1}") } else { thousands(value.round() as u64) }
}

fn is_scaled(proposal: &Proposal) -> bool {
    proposal.kinds.iter().any(|kind| kind.real != kind.sampled)
}

pub fn summary(proposal: &Proposal) -> String {
    let runs = proposal.cases.iter().map(|case| case.runs_a_day).sum::<f64>().round() as u64;
    let real = proposal.kinds.iter().map(|kind| kind.real).sum();
    let (shapes, profile) =
        (counted(proposal.cases.len() as u64, "shape"), proposal.brief.profile().name);
    format!(
        "{shapes} under {profile}, {} a day on {}, at {} prices",
        counted(runs, "search"),
        counted(real, "entity"),
        proposal.brief.price_list().tier
    )
}

fn traffic(proposal: &Proposal) -> Vec<Line> {
    let mut lines = vec![Tone::Plain.line(summary(proposal))];
    for kind in &proposal.kinds {
        let sampled = if kind.real == kind.sampled {
            String::new()
        } else {
            format!(", tried on {}", thousands(kind.sampled))
        };
        let (real, saves) =
            (counted(kind.real, "entity"), counted(kind.saves_a_day.round() as u64, "save"));
        lines.push(Tone::Plain.line(format!("{}: {real}{sampled}; {saves} a day", kind.name)));
        if kind.real / kind.sampled.max(1) > THIN_SAMPLE {
            lines.push(Tone::Warn.line(
                "So small a sample says little of rare searches; `dslens pull` can fetch more.",
            ));
        }
    }
    if proposal.brief.workload.statements.iter().any(|it| it.runs_a_day.is_none()) {
        lines.push(
            Tone::Warn
                .line("A statement with no `-- runs: N/day` is taken to run 1,000 times a day."),
        );
    }
    lines
}

/// A column for each design.
fn comparison(proposal: &Proposal, chosen: &Design) -> Section {
    let mark = |it: &Design| {
        if is_scaled(proposal) || it.effort.searches < proposal.searches() { "~" } else { "" }
    };
    let row = |title: &str, cell: &dyn Fn(&Design) -> String| {
        [title.to_owned()].into_iter().chain(proposal.designs.iter().map(cell)).collect::<Vec<_>>()
    };
    let heading = |it: &Design| {
        format!("{}{}", if std::ptr::eq(it, chosen) { "▸ " } else { "" }, short_name(it))
    };
    let mut rows = vec![
        row("a month", &|it| format!("~{}", usd(it.bill.usd()))),
        row("  for reads", &|it| format!("{}{}", mark(it), usd(it.bill.reads_usd))),
        row("  for writes", &|it| usd(it.bill.writes_usd)),
        row("  for storage", &|it| format!("~{}", usd(it.bill.storage_usd))),
        row("reads, mean", &|it| figure(it.effort.reads.mean)),
        row("  95th percentile", &|it| thousands(it.effort.reads.p95 as u64)),
        row("entries, mean", &|it| thousands(it.effort.entries.mean.round() as u64)),
        row("  95th percentile", &|it| thousands(it.effort.entries.p95 as u64)),
    ];
    if is_scaled(proposal) {
        rows.push(row("reads at full size", &|it| {
            format!("~{}", figure(it.effort.scaled_reads.mean))
        }));
        rows.push(row("entries at full size", &|it| {
            format!("~{}", thousands(it.effort.scaled_entries.mean as u64))
        }));
    }
    rows.extend([
        row("entries for each save", &|it| figure(it.bill.entries_a_save)),
        row("recipes + indexes", &|it| format!("{} + {}", it.recipes.len(), it.indexes.len())),
        row("dearest shape", &|it| format!("#{}", it.dearest() + 1)),
        row("searches counted", &|it| thousands(it.effort.searches as u64)),
    ]);
    let mut table = Table::of_figures(row("", &heading));
    for cells in rows {
        table.push(cells);
    }

    let mut lines = Section::new("Designs").with([table]);
    let shared = proposal.designs.iter().filter(|design| design.goals.len() > 1);
    lines.extend(shared.map(|design| {
        Tone::Dim.line(format!("One design meets several goals: {}.", name(design)))
    }));
    let rows = figure(chosen.effort.rows);
    lines.push(Tone::Dim.line(format!(
        "Counted on a model of Datastore; ~ marks an estimate. A search returns {rows} rows."
    )));
    lines
}

/// A case's GQL, without what all the shapes of its statement have.
pub fn shape(proposal: &Proposal, at: usize) -> String {
    let Case { statement, written, .. } = &proposal.cases[at];
    let siblings =
        || proposal.cases.iter().filter(|it| it.statement == *statement).map(|it| &it.written);
    let own = written
        .filter
        .conjuncts()
        .iter()
        .filter(|part| siblings().any(|it| !it.filter.conjuncts().contains(part)));
    let own: Vec<_> = own.cloned().collect();
    let mut parts = if own.is_empty() { Vec::new() } else { vec![Filter::all(own).to_string()] };
    if siblings().any(|it| it.order != written.order) && !written.order.is_empty() {
        parts.push(format!("ORDER BY {}", joined(&written.order, ", ")));
    }
    let is_alike = |other: &Query| {
        (&other.select, &other.paging.limit, &other.kind)
            == (&written.select, &written.paging.limit, &written.kind)
    };
    match parts.join(" ") {
        _ if siblings().count() == 1 || !siblings().all(is_alike) => written.to_string(),
        text if text.is_empty() => "(with nothing optional)".to_owned(),
        text => text,
    }
}

pub fn tactic(way: &Way) -> String {
    if way.example.rewrite.is_none() {
        return "as written".to_owned();
    }
    let (tactic, mut steps) = (&way.pin.tactic, Vec::new());
    let (mut indexed, mut tested) = (Vec::new(), Vec::new());
    for (clause, pick) in way.pin.shape.filter.clauses().iter().zip(&tactic.picks) {
        let properties = clause.tests().map(|test| test.property.clone());
        match pick {
            Pick::Client => tested.extend(properties),
            Pick::Native => indexed.extend(properties),
            Pick::Recipe(name) => indexed.push(name.clone()),
        }
    }
    let list = |names| joined(crate::model::unique(names), ", ");
    steps.push(if indexed.is_empty() {
        "scans".to_owned()
    } else {
        format!("by {}", list(indexed))
    });
    let flags = [
        (way.example.sent.len() > 1, "a query for each value".to_owned()),
        (tactic.keys_first, "keys first".to_owned()),
        (!tested.is_empty(), format!("the client tests {}", list(tested))),
        (tactic.client_sort, "the client sorts".to_owned()),
    ];
    steps.extend(flags.into_iter().filter(|(holds, _)| *holds).map(|(_, words)| words));
    steps.join("; ")
}

pub fn parts(design: &Design) -> Vec<Line> {
    let mut lines = Vec::new();
    for recipe in &design.recipes {
        let mark = if design.migration.new_recipes.contains(recipe) { "+" } else { " " };
        lines.push(Tone::Accent.line(format!(
            "{mark} {}.{}: {}",
            recipe.kind,
            recipe.name,
            recipe.technique.describe()
        )));
    }
    for index in &design.indexes {
        lines.push(Tone::Accent.line(format!(
            "{} {index}",
            if design.migration.new_indexes.contains(index) { "+" } else { " " }
        )));
    }
    if lines.is_empty() {
        lines.push(Tone::Plain.line("No recipe and no composite index."));
    }
    if let Some(Headroom { key, measure, count, limit }) = &design.bill.headroom {
        let text = format!(
            "Nearest to a limit is {key}, with {} of {} {}.",
            thousands(*count),
            thousands(*limit),
            MEASURES[*measure]
        );
        lines.push(if count > limit { Tone::Bad } else { Tone::Plain }.line(text));
    }
    lines
}

fn shapes(proposal: &Proposal, design: &Design) -> Vec<Line> {
    let mut lines = Vec::new();
    for (at, (case, way)) in proposal.cases.iter().zip(&design.ways).enumerate() {
        let (reads, entries) =
            (figure(way.effort.reads.mean), thousands(way.effort.entries.mean.round() as u64));
        let statement = &proposal.brief.workload.statements[case.statement];
        if statement.template.shapes.len() > 1
            && (at == 0 || proposal.cases[at - 1].statement != case.statement)
        {
            lines.push(Tone::Accent.line(format!(
                "{}, by what each shape chooses:",
                statement.name.clone().unwrap_or(statement.label())
            )));
        }
        lines.push(Tone::Plain.line(format!("#{:<3} {}", at + 1, shape(proposal, at))));
        lines.push(Tone::Dim.line(format!(
            "     {reads} reads, {entries} entries, ~{} a month: {}",
            usd(way.usd_a_month),
            tactic(way)
        )));
    }
    lines
}

pub fn migration(design: &Design) -> Vec<Line> {
    let (moves, mut steps) = (&design.migration, Vec::new());
    if !moves.new_indexes.is_empty() {
        steps.push(format!(
            "Deploy {}, and wait until they serve.",
            counted(moves.new_indexes.len() as u64, "new index")
        ));
    }
    if !moves.new_recipes.is_empty() {
        steps.push(format!(
            "Deploy the save code, which adds {}.",
            joined(moves.new_recipes.iter().map(|it| &it.name), ", ")
        ));
        steps.push(format!(
            "Save {} again with the backfill: ~{} once.",
            counted(moves.saves, "entity"),
            usd(moves.usd)
        ));
    }
    steps.push("Switch the searches over.".to_owned());
    let spare: Vec<_> = moves
        .spare_indexes
        .iter()
        .map(ToString::to_string)
        .chain(moves.spare_recipes.iter().map(|it| it.name.clone()))
        .collect();
    if !spare.is_empty() {
        steps.push(format!(
            "Drop what is left over, unless other queries need it: {}.",
            spare.join(", ")
        ));
    }
    steps
        .iter()
        .zip(1..)
        .map(|(step, number)| Tone::Plain.line(format!("{number}. {step}")))
        .collect()
}

pub fn savings(proposal: &Proposal, design: &Design) -> Vec<Line> {
    let mut lines = vec![Tone::Plain.line(format!(
        "The free quota takes off up to {} a month, if nothing else uses it.",
        usd(design.bill.free_usd)
    ))];
    for idle in
        proposal.kinds.iter().map(|kind| &kind.unqueried).filter(|it| !it.properties.is_empty())
    {
        let names = idle.properties.join(", ");
        let storage = Consumption::of_storage(idle.bytes as f64);
        let saved = usd(proposal.brief.price_list().usd(storage));
        lines.push(
            Tone::Plain.line(format!("No query here uses the indexes of {}: {names}.", idle.kind)),
        );
        lines.push(Tone::Plain.line(format!(
            "Excluding them would save ~{} and ~{saved} a month. dslens leaves them as they are.",
            bytes(idle.bytes)
        )));
    }
    lines
}

pub fn sections(proposal: &Proposal, chosen: &Design) -> Vec<Section> {
    vec![
        Section::new("Workload").with(traffic(proposal)),
        comparison(proposal, chosen),
        Section::new(format!("The design: {} (+ is new)", name(chosen))).with(parts(chosen)),
        Section::new("Its shapes").with(shapes(proposal, chosen)),
        Section::new("Migration").with(migration(chosen)),
        Section::new("Further savings").with(savings(proposal, chosen)),
    ]
}

pub fn code_notes(application: &GeneratedCode) -> Vec<Line> {
    let note = |(label, why): &(String, NoFunction)| {
        let why = match why {
            NoFunction::Unnamed => "it has no `-- name:`",
            NoFunction::NotAPage => "only a SELECT * of one kind with no fixed OFFSET gets one",
            NoFunction::Unspellable => {
                "it has a binding inside a call other than KEY or CONCAT, or a NOT IN inside an OR"
            }
        };
        Tone::Warn.line(format!("{label} gets no function: {why}"))
    };
    application.without_function.iter().map(note).collect()
}

pub fn json(proposal: &Proposal, chosen: &Design) -> Json {
    let kind = |it: &crate::design::KindFacts| {
        json!({
            "kind": it.name, "entities": it.real, "sampled": it.sampled, "saves_a_day": it.saves_a_day,
            "unqueried": it.unqueried.properties, "unqueried_bytes": it.unqueried.bytes,
        })
    };
    json!({
        "profile": proposal.brief.profile().name,
        "prices": proposal.brief.price_list(),
        "kinds": proposal.kinds.iter().map(kind).collect::<Json>(),
        "chosen": proposal.designs.iter().position(|design| std::ptr::eq(design, chosen)),
        "designs": proposal.designs.iter().map(|design| design_json(proposal, design)).collect::<Json>(),
    })
}

fn design_json(proposal: &Proposal, design: &Design) -> Json {
    let shape = |(case, way): (&Case, &Way)| {
        json!({
            "label": case.label, "gql": case.written.to_string(), "runs_a_day": case.runs_a_day,
            "tactic": way.pin.tactic, "route": route::title(&way.example), "effort": way.effort, "usd_a_month": way.usd_a_month,
            "example": way.example.sent.iter().map(|sent| sent.query.to_string()).collect::<Json>(),
        })
    };
    let moves = &design.migration;
    json!({
        "goals": design.goals,
        "usd_a_month": design.bill.usd(),
        "bill": design.bill,
        "effort": design.effort,
        "recipes": design.recipes,
        "indexes": design.indexes,
        "nearest_limit": design.bill.headroom.as_ref().map(|it| json!({"key": it.key.to_string(), "measure": MEASURES[it.measure], "count": it.count, "limit": it.limit})),
        "dearest_shape": design.dearest(),
        "shapes": proposal.cases.iter().zip(&design.ways).map(shape).collect::<Json>(),
        "migration": {
            "new_indexes": moves.new_indexes, "new_recipes": moves.new_recipes, "saves": moves.saves, "usd": moves.usd,
            "spare_indexes": moves.spare_indexes, "spare_recipes": moves.spare_recipes,
        },
    })
}

/// Adds a design's files to `outputs`. An index.yaml that is in the folder already is edited.
pub fn add_files(
    proposal: &Proposal,
    design: &Design,
    code: &GeneratedCode,
    folder: &Path,
    outputs: &mut Outputs,
) -> Result<()> {
    make_folder(folder)?;
    // Deploying a file without the old indexes would invite deleting them before the switch.
    let indexes = [&design.indexes[..], &design.migration.spare_indexes].concat();
    add_indexes(&folder.join("index.yaml"), &Partition::default(), &indexes, outputs)?;

    let recipes = recipe_file::write(&design.recipes, "");
    outputs.generate(&folder.join("recipes.toml"), &recipes, Fullness::Full)?;
    let report = markdown::document("Datastore design", &sections(proposal, design));
    outputs.generate(&folder.join("design.md"), &report, Fullness::Full)?;
    for (name, text) in &code.files {
        outputs.generate(&folder.join(name), text, Fullness::Full)?;
    }
    Ok(())
}
