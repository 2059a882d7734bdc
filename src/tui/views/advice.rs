//! `check`, `lint` and `advise`, with the saved queries and the current one as the workload.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::advise::Goal;
use crate::explore::{Line, Report, Request, Result, Tone, Workload, Workspace};
use crate::formats::workload::Statement;
use crate::model::text::clipped;
use crate::model::{Index, Progress};
use crate::tui::app::App;
use crate::tui::jobs::Lane;
use crate::tui::paint;

const GOALS: [(Goal, &str); 3] =
    [(Goal::Balanced, "balanced"), (Goal::Fewest, "fewest"), (Goal::Fastest, "fastest")];

#[derive(Default)]
pub struct State {
    pub scroll: usize,
    goal: usize,
    /// The text, and the advised indexes.
    found: Option<(Vec<Line>, Vec<Index>)>,
}

impl State {
    pub fn forget(&mut self) {
        self.found = None;
    }
}

fn review(
    workspace: &Workspace,
    request: &Request,
    (goal, goal_name): (Goal, &str),
    progress: &Progress,
) -> Result<(Vec<Line>, Vec<Index>)> {
    let snapshot = workspace.snapshot();
    let saved = workspace.saved_queries()?.into_iter().filter(|saved| saved.gql != request.gql);
    let saved = saved.map(|saved| Statement::typed(&clipped(&saved.name, 32), &saved.gql));
    let statements: Vec<_> =
        [Statement::typed("this query", &request.gql)].into_iter().chain(saved).collect();
    let mut workload = Workload::new(&statements, request, Some(snapshot.clone()));
    // The check says why each of these is rejected, so the advice need not.
    workload.rejected.clear();
    let advice = workload.advise(goal, snapshot.indexes(), progress)?;
    let (findings, uses) = workload.lint(snapshot.indexes(), progress)?;

    let mut lines = vec![Tone::Heading.line(format!(
        "Advise: {goal_name}, for this query and the saved ones (O adds a file of queries)"
    ))];
    lines.extend(advice.indexes.iter().map(|index| {
        Tone::Accent
            .line(format!("{} {index}", if snapshot.indexes().contains(index) { " " } else { "+" }))
    }));
    lines.extend(advice.summary);
    lines
        .extend([Line::BLANK, Tone::Heading.line(format!("Check under {}", request.profile.name))]);
    for statement in &statements {
        let report = Report::judge(&request.for_statement(statement), Some(snapshot.clone()));
        let why = report
            .diagnostics
            .first()
            .map(|first| format!(": {}", first.message))
            .unwrap_or_default();
        lines.push(Tone::of_verdict(report.verdict).line(format!(
            "{} {}{why}",
            report.verdict.mark(),
            statement.label()
        )));
    }
    lines.extend([Line::BLANK, Tone::Heading.line("Lint")]);
    lines.extend(findings.is_empty().then(|| Tone::Good.line("✓ no findings")));
    lines.extend(
        findings
            .iter()
            .map(|finding| (Tone::of(finding.severity), &finding.message))
            .map(|((tone, mark), message)| tone.line(format!("{mark} {message}"))),
    );
    lines.extend(uses.iter().map(|used| used.line()));
    Ok((lines, advice.indexes))
}

impl App {
    pub fn load_advice(&mut self) {
        if self.views.advice.found.is_none() {
            let (workspace, request, goal) =
                (self.workspace.clone(), self.request.clone(), GOALS[self.views.advice.goal]);
            self.jobs.start(Lane::Advice, move |job| {
                let found = review(&workspace, &request, goal, &job.progress)?;
                job.send(move |app| app.views.advice.found = Some(found));
                Ok(())
            });
        }
    }

    pub fn cycle_goal(&mut self) {
        self.views.advice =
            State { goal: (self.views.advice.goal + 1) % GOALS.len(), ..State::default() };
        self.load_advice();
    }

    pub fn save_advice(&mut self) {
        self.views
            .advice
            .found
            .clone()
            .into_iter()
            .for_each(|(_, indexes)| self.save_index_file(indexes));
    }

    pub fn draw_advice(&mut self, buffer: &mut Buffer, area: Rect) {
        let waiting = [Tone::Dim.line("measuring…")];
        let lines = self.theme.wrap(
            self.views.advice.found.as_ref().map_or(&waiting[..], |(lines, _)| lines),
            area.width,
        );
        paint::put_scrolled(buffer, area, lines, &mut self.views.advice.scroll);
    }
}
