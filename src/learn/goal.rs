//! Marking a learner's query against a lesson's goal.

use serde::Deserialize;

use super::Lesson;
use crate::engine::{Report, Request, Verdict};
use crate::error::Result;
use crate::exec::Window;
use crate::model::text::{counted, thousands};
use crate::model::{Key, Progress, Value};
use crate::present::{Line, Tone};
use crate::workspace::Workspace;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Goal {
    /// A query that gives the wanted rows; by default, the starting one.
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
}

impl Goal {
    /// What two reports must share to be the same answer.
    fn answer<'a>(&self, report: &'a Report) -> Option<(Vec<&'a Key>, Vec<&'a Value>)> {
        let mut keys: Vec<_> = report.results.iter().map(|entity| &entity.key).collect();
        if !self.same_order {
            keys.sort();
        }
        Some((keys, report.answered()?.run.aggregates.iter().map(|(_, value)| value).collect()))
    }
}

impl Lesson {
    pub fn check(
        &self,
        workspace: &Workspace,
        request: &Request,
        progress: &Progress,
    ) -> Result<Marks> {
        let (goal, profile) = (&self.goal, self.profile());
        let run = |request| workspace.route(request, progress)?.collect(&Window::ALL, progress);
        let wanted = run(Request::new(goal.rows_of.as_ref().unwrap_or(&self.start)))?;
        let report = run(request.clone())?;
        let (judged, answered) = (report.judged(), report.answered());

        let mut marks = Marks { passed: true, parts: Vec::new() };
        let rows = counted(wanted.results.len().max(1) as u64, "row");
        let order = if goal.same_order { ", in order" } else { "" };
        marks.add(
            answered.is_some() && goal.answer(&report) == goal.answer(&wanted),
            &format!("the right {rows}{order}"),
        );
        let in_era = judged.profile() == profile;
        if goal.rewrite_allowed {
            marks.add(in_era, &format!("under {}", profile.name));
        } else {
            marks.add(
                in_era && judged.verdict() == Verdict::Ok,
                &format!("accepted by {} as written", profile.name),
            );
        }
        let limits = [
            (goal.max_entries, answered.map(|it| it.run.tree.entries), "entries scanned"),
            (
                goal.max_entities_read,
                answered.map(|it| it.run.entities_fetched()),
                "entities fetched",
            ),
            (
                goal.max_composites,
                answered.map(|it| it.routed().route.composites().len() as u64),
                "composite indexes",
            ),
        ];
        for (most, count, what) in limits {
            let Some(most) = most else { continue };
            let now = count.map_or("–".to_owned(), thousands);
            marks.add(
                count.is_some_and(|count| count <= most),
                &format!("at most {} {what} (now {now})", thousands(most)),
            );
        }
        Ok(marks)
    }
}
