//! `check`, `lint` and `advise`, with the saved queries and the current one as the workload.

use super::tab::Tab;
use crate::advise::{Goal, Review};
use crate::engine::Request;
use crate::error::Result;
use crate::model::text::clipped;
use crate::model::{Index, Progress};
use crate::present::{Line, Tone, advice};
use crate::query::{Defaults, Statement, Written};
use crate::tui::action::Action;
use crate::tui::jobs::Lane;
use crate::tui::session::Session;
use crate::tui::surface::Surface;
use crate::tui::{files, paint};
use crate::workspace::Workspace;

const GOALS: [(Goal, &str); 3] =
    [(Goal::Balanced, "balanced"), (Goal::Fewest, "fewest"), (Goal::Fastest, "fastest")];

#[derive(Default)]
pub struct Advice {
    scroll: usize,
    goal: usize,
    /// The text, and the advised indexes.
    pub found: Option<(Vec<Line>, Vec<Index>)>,
}

fn review(
    workspace: &Workspace,
    request: Request,
    defaults: &Defaults,
    (goal, goal_name): (Goal, &str),
    progress: &Progress,
) -> Result<Action> {
    let (snapshot, Request { written, settings }) = (workspace.snapshot(), request);
    let mut statements = vec![Statement::new("this query", written.clone())];
    for saved in workspace.saved_queries()?.iter().filter(|saved| *saved.gql != *written.text) {
        statements
            .push(Statement::new(&clipped(&saved.name, 32), Written::parse(&saved.gql, defaults)));
    }
    let mut review = Review::new(&statements, &settings, Some(snapshot.clone()));
    // The check says why each of these is rejected, so the advice need not.
    review.rejected.clear();
    let advised = review.advise(goal, snapshot.indexes(), progress)?;

    let heading = format!(
        "Advise: {goal_name}, for this query and the saved ones (O adds a file of queries)"
    );
    let mut lines = vec![Tone::Heading.line(heading)];
    for index in &advised.indexes {
        lines.push(Tone::Accent.line(format!(
            "{} {index}",
            if snapshot.indexes().contains(index) { " " } else { "+" }
        )));
    }
    lines.extend(advice::summary(&review, &advised));
    lines.extend([
        Line::BLANK,
        Tone::Heading.line(format!("Check under {}", settings.profile.name)),
    ]);
    for statement in &statements {
        let judged = settings.request(statement.written.clone()).judge(Some(snapshot.clone()));
        let why = judged
            .diagnostics
            .first()
            .map(|first| format!(": {}", first.message))
            .unwrap_or_default();
        let verdict = judged.verdict();
        lines.push(Tone::of_verdict(verdict).line(format!(
            "{} {}{why}",
            verdict.mark(),
            statement.label()
        )));
    }
    lines.extend([Line::BLANK, Tone::Heading.line("Lint")]);
    let findings = review.lint(snapshot.indexes(), progress)?;
    if findings.is_empty() {
        lines.push(Tone::Good.line("✓ no findings"));
    }
    for finding in &findings {
        let (tone, mark) = Tone::of(finding.fault.rule().1);
        lines.push(tone.line(format!("{mark} {}", advice::fault(&finding.fault))));
    }
    lines.extend(review.usage(snapshot.indexes()).iter().map(advice::index_use));
    Ok(Action::Advised(lines, advised.indexes))
}

impl Advice {
    pub fn cycle_goal(&mut self, session: &Session) -> Action {
        *self = Self { goal: (self.goal + 1) % GOALS.len(), ..Self::default() };
        self.load(session)
    }

    pub fn save(&self) -> Action {
        self.found
            .as_ref()
            .map_or(Action::Nothing, |(_, indexes)| files::save_indexes(indexes.clone()))
    }
}

impl Tab for Advice {
    fn step(&mut self, _: &Session, down: isize, _: isize) -> Action {
        self.scroll = self.scroll.saturating_add_signed(down);
        Action::Nothing
    }

    fn load(&self, session: &Session) -> Action {
        if self.found.is_some() {
            return Action::Nothing;
        }
        let (workspace, request, goal) =
            (session.workspace.clone(), session.request(), GOALS[self.goal]);
        let defaults = session.draft.defaults().clone();
        Action::work(Lane::Advice, move |progress| {
            review(&workspace, request, &defaults, goal, progress)
        })
    }

    fn draw(&mut self, session: &Session, Surface { buffer, area, .. }: Surface<'_>) {
        let waiting = [Tone::Dim.line("measuring…")];
        let lines = self.found.as_ref().map_or(&waiting[..], |(lines, _)| lines);
        paint::put_scrolled(buffer, area, session.theme.wrap(lines, area.width), &mut self.scroll);
    }
}
