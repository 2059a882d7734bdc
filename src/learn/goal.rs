//! Marking a learner's query against a lesson's goal.

use serde::Deserialize;

use super::Lesson;
use crate::engine::{Judged, Report, Request, Verdict};
use crate::error::Result;
use crate::exec::Window;
use crate::model::text::{counted, thousands};
use crate::model::{Key, Progress, Value};
use crate::overview::{Health, Overview};
use crate::present::{Line, Tone};
use crate::rules::Profile;
use crate::workspace::Workspace;

/// What a learner's query must achieve.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LessonGoal {
    /// A query that gives the wanted rows. By default it is the one that the lesson starts with.
    rows_of: Option<String>,
    #[serde(default)]
    same_order: bool,
    /// Whether a rewrite may do the work. Otherwise the query must be accepted as written.
    #[serde(default)]
    rewrite_allowed: bool,
    max_entries: Option<u64>,
    max_entities_read: Option<u64>,
    max_composites: Option<u64>,
}

pub struct Marks {
    pub passed: bool,
    /// A line for each part of the goal.
    pub parts: Vec<Line>,
}

impl Marks {
    fn add(&mut self, is_met: bool, text: &str) {
        self.passed &= is_met;
        let (tone, mark) = if is_met { (Tone::Good, "✓") } else { (Tone::Warn, "○") };
        self.parts.push(tone.line(format!("{mark} {text}")));
    }

    /// Marks a count against its limit, if the goal has one. A query that did not run has no count.
    fn add_limit(&mut self, limit: Option<u64>, count: Option<u64>, unit: &str) {
        let Some(limit) = limit else { return };
        let is_met = count.is_some_and(|count| count <= limit);
        let now = count.map_or("–".to_owned(), thousands);
        self.add(is_met, &format!("at most {} {unit} (now {now})", thousands(limit)));
    }
}

impl LessonGoal {
    /// What two reports must share to be the same answer: their keys, and their aggregates.
    fn answer<'a>(&self, report: &'a Report) -> Option<(Vec<&'a Key>, Vec<&'a Value>)> {
        let aggregates = report.answered()?.run.aggregates.iter().map(|(_, value)| value).collect();
        let mut keys: Vec<_> = report.results.iter().map(|entity| &entity.key).collect();
        if !self.same_order {
            keys.sort();
        }
        Some((keys, aggregates))
    }

    fn mark_rows(&self, report: &Report, wanted: &Report, marks: &mut Marks) {
        let is_right = report.answered().is_some() && self.answer(report) == self.answer(wanted);
        // An aggregation has no results, and its answer is one row.
        let rows = counted(wanted.results.len().max(1) as u64, "row");
        let order = if self.same_order { ", in order" } else { "" };
        marks.add(is_right, &format!("the right {rows}{order}"));
    }

    fn mark_verdict(&self, judged: &Judged, profile: &Profile, marks: &mut Marks) {
        let is_in_era = judged.profile() == profile;
        if self.rewrite_allowed {
            marks.add(is_in_era, &format!("under {}", profile.name));
        } else {
            let is_accepted = is_in_era && judged.verdict() == Verdict::Ok;
            marks.add(is_accepted, &format!("accepted by {} as written", profile.name));
        }
    }

    fn mark_costs(&self, report: &Report, marks: &mut Marks) {
        let answered = report.answered();
        let entries = answered.map(|answered| answered.run.tree.entries);
        let entities = answered.map(|answered| answered.run.entities_fetched());
        let composites = answered.map(|answered| answered.routed().route.composites().len() as u64);
        marks.add_limit(self.max_entries, entries, "entries scanned");
        marks.add_limit(self.max_entities_read, entities, "entities fetched");
        marks.add_limit(self.max_composites, composites, "composite indexes");
    }
}

impl Lesson {
    /// Marks a trial of the application's indexes.
    pub fn check_indexes(&self, overview: &Overview) -> Marks {
        let mut marks = Marks { passed: true, parts: Vec::new() };
        marks.add(overview.count(Health::Fails) == 0, "no query fails");
        let indexes = Some(overview.indexes.len() as u64);
        marks.add_limit(self.goal.max_composites, indexes, "composite indexes");
        marks
    }

    /// Runs the learner's query, and marks it against each part of the goal.
    pub fn check(
        &self,
        workspace: &Workspace,
        request: &Request,
        progress: &Progress,
    ) -> Result<Marks> {
        let reference = Request::new(self.goal.rows_of.as_ref().unwrap_or(&self.start));
        let wanted = workspace.route(reference, progress)?.collect(&Window::ALL, progress)?;
        let report = workspace.route(request.clone(), progress)?.collect(&Window::ALL, progress)?;

        let mut marks = Marks { passed: true, parts: Vec::new() };
        self.goal.mark_rows(&report, &wanted, &mut marks);
        self.goal.mark_verdict(report.judged(), self.profile(), &mut marks);
        self.goal.mark_costs(&report, &mut marks);
        Ok(marks)
    }
}
