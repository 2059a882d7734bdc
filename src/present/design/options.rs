//! The choices that a design leaves to its user: how to show a total, and whether to raise the budget.

use super::usd;
use crate::design::{Design, Proposal, TOTAL_CAP};
use crate::model::text::{joined, thousands};
use crate::present::{Alignment, Section, Table, Tone};

pub fn totals(proposal: &Proposal, design: &Design) -> Section {
    let mut section = Section::new("Totals");
    let cap = thousands(TOTAL_CAP);
    for total in &design.totals {
        let statement = &proposal.brief.workload.statements[total.statement];
        let name = statement.name.clone().unwrap_or(statement.label());
        let mut table = Table::new([
            (name.as_str(), Alignment::Left),
            ("a month", Alignment::Right),
            ("", Alignment::Left),
        ]);

        let mut push = |way: &str, amount: f64, remark: &str| {
            table.push([way, &format!("~{}", usd(amount)), remark]);
        };
        push("the exact count", total.exact_usd, "this is in the bill");
        let how = format!("give its function a cap, or write COUNT_UP_TO({TOTAL_CAP})");
        push(&format!("capped, as \"{cap}+\""), total.capped_usd, &how);
        if let Some(amount) = total.by_sequence_usd {
            push("a sequence id", amount, "needs a sequence recipe, and no deletes");
        }
        section.push(table);
    }
    section
}

pub fn further_indexes(design: &Design) -> Section {
    let mut section = Section::new("With more indexes");
    if design.further_indexes.is_empty() {
        return section;
    }

    let mut table = Table::new([
        ("budget", Alignment::Right),
        ("saves a month", Alignment::Right),
        ("by adding", Alignment::Left),
    ]);
    for further in &design.further_indexes {
        let saved = further.usd_saved_a_month;
        let saving = if saved >= 0.005 {
            format!("~{}", usd(saved))
        } else if further.added.is_empty() {
            "nothing".to_owned()
        } else {
            "only time".to_owned()
        };
        table.push([further.max_indexes.to_string(), saving, joined(&further.added, ", ")]);
    }
    section.push(table);
    section.push(Tone::Dim.line("Each saving is beside the budget above it."));
    section
}
