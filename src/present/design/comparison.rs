//! The designs of a proposal side by side, with a column for each.

use super::{figure, name, rounded, short_name, usd};
use crate::design::{Design, Proposal};
use crate::model::text::{counted, thousands};
use crate::present::{Section, Table, Tone};

pub fn section(proposal: &Proposal, chosen: &Design) -> Section {
    let mut section = Section::new("Designs").with([table(proposal, chosen)]);
    for design in &proposal.designs {
        if design.goals.len() > 1 {
            let note = format!("One design meets several goals: {}.", name(design));
            section.push(Tone::Dim.line(note));
        }
    }
    let rows = figure(chosen.effort.rows);
    section.push(Tone::Dim.line(format!(
        "Counted on a model of Datastore; ~ marks an estimate. A search returns {rows} rows."
    )));
    if proposal.rests_on_stand_ins() {
        section.push(Tone::Warn.line(share_on_stand_ins(proposal, chosen)));
    }
    section
}

fn share_on_stand_ins(proposal: &Proposal, design: &Design) -> String {
    let mut shapes = 0;
    let mut reads_usd = 0.0;
    for (case, way) in proposal.cases.iter().zip(&design.ways) {
        if proposal.kinds[case.kind].stand_in.is_some() {
            shapes += 1;
            reads_usd += way.usd_a_month;
        }
    }
    format!(
        "Stand-ins give the figures of {shapes} of {}, which are ~{} of the reads, and their kinds' storage.",
        counted(proposal.cases.len() as u64, "shape"),
        usd(reads_usd)
    )
}

fn table(proposal: &Proposal, chosen: &Design) -> Table {
    let mut heading = vec![String::new()];
    for design in &proposal.designs {
        let mark = if std::ptr::eq(design, chosen) { "▸ " } else { "" };
        heading.push(format!("{mark}{}", short_name(design)));
    }

    // Each design gives a column, and every column has the same titles.
    let columns: Vec<_> = proposal.designs.iter().map(|design| column(proposal, design)).collect();
    let mut table = Table::of_figures(heading);
    for (row, (title, _)) in column(proposal, chosen).into_iter().enumerate() {
        let mut cells = vec![title];
        cells.extend(columns.iter().map(|column| column[row].1.as_str()));
        table.push(cells);
    }
    table
}

/// A design's figures, each with its title.
fn column(proposal: &Proposal, design: &Design) -> Vec<(&'static str, String)> {
    let Design { bill, effort, .. } = design;
    let is_scaled = proposal.kinds.iter().any(|kind| kind.real != kind.sampled);
    // The reads are a count only if every search was run, on all of the real data.
    let is_cut_short = effort.searches < proposal.searches();
    let is_estimate = is_scaled || is_cut_short || proposal.rests_on_stand_ins();
    let reads_mark = if is_estimate { "~" } else { "" };

    let mut figures = vec![
        ("a month", format!("~{}", usd(bill.usd()))),
        ("  for reads", format!("{reads_mark}{}", usd(bill.reads_usd))),
        ("  for writes", usd(bill.writes_usd)),
        ("  for storage", format!("~{}", usd(bill.storage_usd))),
        ("reads, mean", figure(effort.reads.mean)),
        ("  95th percentile", thousands(effort.reads.p95 as u64)),
        ("entries, mean", rounded(effort.entries.mean)),
        ("  95th percentile", thousands(effort.entries.p95 as u64)),
    ];
    if is_scaled {
        let entries = thousands(effort.scaled_entries.mean as u64);
        figures.push(("reads at full size", format!("~{}", figure(effort.scaled_reads.mean))));
        figures.push(("entries at full size", format!("~{entries}")));
    }
    figures.extend([
        ("entries for each save", figure(bill.entries_a_save)),
        ("recipes + indexes", format!("{} + {}", design.recipes.len(), design.indexes.len())),
        ("dearest shape", format!("#{}", design.dearest() + 1)),
        ("searches counted", thousands(effort.searches as u64)),
    ]);
    if !design.hot_spots.is_empty() {
        figures.push(("hot spots", design.hot_spots_kept().to_string()));
    }
    figures
}
