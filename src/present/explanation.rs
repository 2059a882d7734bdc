//! The explanation of one query. `explain` prints all of it, and the explorer shows its two halves
//! under `w` and in the Cost view.

use super::{Element, Line, Section, Tone, cost, fix, plan, route, stand_in};
use crate::engine::{Answered, Fix, Judged, Report, Verdict};
use crate::model::text::joined;
use crate::rules::UNINDEXED_IN_MODEL;

/// What stands before each fix's title.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FixMarks {
    /// The digit that applies it in the explorer.
    Numbers,
    Bullets,
}

pub fn sections(report: &Report) -> Vec<Section> {
    let mut sections = of_verdict(report.judged(), &report.fixes(), FixMarks::Bullets);
    sections.extend(of_run(report));
    sections
}

/// What Datastore says to the query as written, and what can be done about it.
pub fn of_verdict(judged: &Judged, fixes: &[Fix], marks: FixMarks) -> Vec<Section> {
    let missing = judged.missing().iter().flat_map(fix::missing_index);
    vec![verdict(judged), Section::new("Add to index.yaml").with(missing), offers(fixes, marks)]
}

/// The verdict in a word or two, for a title. Datastore accepts a query on an unindexed property,
/// but a tick would say that all is well.
pub fn short_verdict(judged: &Judged) -> Line {
    let verdict = judged.verdict();
    let is_unindexed = judged.diagnostics.iter().any(|it| it.rule.id == UNINDEXED_IN_MODEL.id);
    if verdict == Verdict::Ok && is_unindexed {
        return Tone::Bad.line("✗ finds nothing");
    }
    Tone::of_verdict(verdict).line(format!("{} {}", verdict.mark(), verdict.name()))
}

fn verdict(judged: &Judged) -> Section {
    let eras = judged.verdicts().map(|(era, verdict)| format!("{} {}", era.name, verdict.mark()));
    let verdict = judged.verdict();
    let profile = judged.profile().name;
    let heading = format!("{} under {profile}  ({})", verdict.name(), joined(eras, "  "));

    let mut section = Section::default();
    section.push(Tone::of_verdict(verdict).line(heading));
    section.push(Element::Diagnostics {
        all: judged.diagnostics.clone(),
        gql: judged.request.written.text.to_string(),
    });
    section
}

fn offers(fixes: &[Fix], marks: FixMarks) -> Section {
    let mut section = Section::new("Fixes");
    for (offer, number) in fixes.iter().zip(1..) {
        let mark = match marks {
            FixMarks::Numbers => format!("{number}"),
            FixMarks::Bullets => "·".to_owned(),
        };
        section.push(Tone::Plain.line(format!("{mark} {}", fix::title(offer))));
        section.extend(fix::price(offer).iter().map(|line| Tone::Dim.line(line).indented(2)));
    }
    section
}

/// How the query was answered, and what that cost. A refused query has none of these.
pub fn of_run(report: &Report) -> Vec<Section> {
    let Some(answered) = report.answered() else { return Vec::new() };
    let judged = report.judged();
    let taken = &answered.routed().route;
    let mut sections = vec![plan_of(answered)];
    sections.extend(judged.stand_in().map(stand_in::section));
    if report.alternatives().len() > 1 && judged.has_data() {
        let title = "Alternatives (composite indexes needed; index entries added to each write)";
        let table = cost::comparison(answered, report.alternatives());
        sections.push(Section::new(title).with([table]).with(cost::lacking(report.alternatives())));
    }
    sections.push(Section::new("Rewrite").with(route::rewrite_lines(taken)));
    sections.push(Section::new("Indexes").with(route::index_lines(taken)));
    if !judged.has_data() {
        return sections;
    }

    let (cost_title, storage_title) = match judged.stand_in() {
        Some(_) => ("Cost, estimated on the stand-in", "Storage, estimated on the stand-in"),
        None => {
            ("Cost, counted by running it on a model of Datastore", "Storage, by Google's formulas")
        }
    };
    let billing = cost::billing(answered, &judged.settings().prices);
    sections.push(Section::new(cost_title).with([billing]));
    sections.push(Section::new(storage_title).with(cost::storage_lines(judged)));
    sections
}

fn plan_of(answered: &Answered) -> Section {
    let tree = &answered.run.tree;
    let mut section = Section::new(format!("Plan: {}", route::title(&answered.routed().route)));
    section.push(Element::Plan(tree.clone()));
    if !answered.routed().judged.has_data() {
        return section.with([Tone::Dim.line(cost::NOTHING_COUNTED)]);
    }
    section.push(Tone::Plain.line(cost::summary(answered)));
    if let Some(costliest) = plan::costliest_of_several(tree) {
        section.push(Tone::Warn.line(format!("◂ {}", plan::advice(costliest))));
    }
    section
}
