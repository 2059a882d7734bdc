//! The Cost view: the plan in full, other routes, and a pinned run to compare with.

use std::cmp::Ordering;

use super::sections;
use super::tab::Tab;
use crate::engine::Answered;
use crate::model::text::thousands;
use crate::present::{Line, Section, Tone, explanation, route};
use crate::tui::action::{Action, Picker};
use crate::tui::paint;
use crate::tui::picker::Item;
use crate::tui::session::Session;
use crate::tui::surface::Surface;

#[derive(Default)]
pub struct Cost {
    scroll: usize,
    pinned: Option<PinnedRun>,
}

/// A run to compare later ones with.
#[derive(PartialEq)]
struct PinnedRun {
    route: String,
    /// Each figure, with its name.
    figures: [(&'static str, u64); 4],
}

impl PinnedRun {
    fn of(answered: &Answered) -> Self {
        let run = &answered.run;
        let figures = [
            ("entries", run.tree.entries),
            ("seeks", run.tree.seeks),
            ("entities fetched", run.entities_fetched()),
            ("reads", answered.reads()),
        ];
        Self { route: route::title(&answered.routed().route), figures }
    }
}

fn comparison(name: &str, before: u64, after: u64) -> Line {
    let text = format!("  {name:<17} {} → {}", thousands(before), thousands(after));
    match after.cmp(&before) {
        Ordering::Less => Tone::Good.line(format!("{text}  ▼ {}", thousands(before - after))),
        Ordering::Equal => Tone::Dim.line(text),
        Ordering::Greater => Tone::Bad.line(format!("{text}  ▲ {}", thousands(after - before))),
    }
}

impl Cost {
    /// Compares the shown run with the pinned one. There are no lines unless there are both.
    pub fn pinned_lines(&self, session: &Session) -> Vec<Line> {
        let (Some(pinned), Some(answered)) = (&self.pinned, session.answered()) else {
            return Vec::new();
        };
        let current = PinnedRun::of(answered);
        let heading = format!("Against the pinned run ({})", pinned.route);
        let mut lines = vec![Tone::Heading.line(heading)];
        for ((name, before), (_, after)) in pinned.figures.into_iter().zip(current.figures) {
            lines.push(comparison(name, before, after));
        }
        lines
    }

    /// Pins the shown run, or unpins it if it is the one that is pinned.
    pub fn pin(&mut self, session: &Session) -> Action {
        let current = session.answered().map(PinnedRun::of);
        if current.is_none() || current == self.pinned {
            self.pinned = None;
            return Action::say(Tone::Dim, "unpinned");
        }
        self.pinned = current;
        Action::say(Tone::Dim, "pinned; now change the query or the indexes")
    }
}

/// Offers the routes that could answer the query with the indexes that there are.
pub fn choose_route(session: &Session) -> Action {
    // `None` stands for the first item, which leaves the choice to the router.
    let mut strategies = vec![None];
    let mut items = vec![Item::new("automatic", "")];
    for alternative in session.shown.iter().flat_map(|report| report.alternatives()) {
        if let Ok(trial) = &alternative.outcome
            && trial.route.missing().is_empty()
        {
            strategies.push(Some(alternative.strategy));
            items.push(Item::new(&route::title(&trial.route), ""));
        }
    }
    let picker = Picker::list("Answer by", items, move |session, chosen| {
        session.configure(|settings| settings.strategy = strategies[chosen])
    });
    picker.into()
}

impl Tab for Cost {
    fn step(&mut self, _: &Session, down: isize, _: isize) -> Action {
        self.scroll = self.scroll.saturating_add_signed(down);
        Action::Nothing
    }

    fn draw(&mut self, session: &Session, mut surface: Surface<'_>) {
        let Some(report) = session.shown.as_ref().filter(|report| report.answered().is_some())
        else {
            return super::say_why_empty(&mut surface, session, &session.why_no_run());
        };
        let mut sections = explanation::of_run(report);
        // The comparison goes straight after the plan, which is the first section.
        sections.insert(1, Section::default().with(self.pinned_lines(session)));
        let lines = sections::lines(&sections, surface.area.width, session.theme);
        paint::put_scrolled(surface.buffer, surface.area, lines, &mut self.scroll);
    }
}
