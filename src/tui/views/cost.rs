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

const FIGURES: [&str; 4] = ["entries", "seeks", "entities fetched", "reads"];

#[derive(Default)]
pub struct Cost {
    scroll: usize,
    /// A run to compare later ones with, and its figures.
    pinned: Option<(String, [u64; 4])>,
}

fn figures(answered: &Answered) -> [u64; 4] {
    let run = &answered.run;
    [run.tree.entries, run.tree.seeks, run.entities_fetched(), answered.reads()]
}

impl Cost {
    pub fn pinned_lines(&self, session: &Session) -> Vec<Line> {
        let (Some((name, before)), Some(answered)) = (&self.pinned, session.answered()) else {
            return Vec::new();
        };
        let mut lines = vec![Tone::Heading.line(format!("Against the pinned run ({name})"))];
        for ((what, before), after) in FIGURES.into_iter().zip(before).zip(figures(answered)) {
            let text = format!("  {what:<17} {} → {}", thousands(*before), thousands(after));
            lines.push(match after.cmp(before) {
                Ordering::Less => {
                    Tone::Good.line(format!("{text}  ▼ {}", thousands(before - after)))
                }
                Ordering::Equal => Tone::Dim.line(text),
                Ordering::Greater => {
                    Tone::Bad.line(format!("{text}  ▲ {}", thousands(after - before)))
                }
            });
        }
        lines
    }

    pub fn pin(&mut self, session: &Session) -> Action {
        let now = session.answered().map(|it| (route::title(&it.routed().route), figures(it)));
        self.pinned = if self.pinned == now { None } else { now };
        Action::say(
            Tone::Dim,
            if self.pinned.is_some() {
                "pinned; now change the query or the indexes"
            } else {
                "unpinned"
            },
        )
    }
}

pub fn choose_route(session: &Session) -> Action {
    let (mut strategies, mut items) = (vec![None], vec![Item::new("automatic", "")]);
    for alternative in session.shown.iter().flat_map(|report| report.alternatives()) {
        if let Ok(trial) = &alternative.outcome
            && trial.route.missing().is_empty()
        {
            strategies.push(Some(alternative.strategy));
            items.push(Item::new(route::name(&trial.route), ""));
        }
    }
    Picker::list("Answer by", items, move |session, at| {
        session.configure(|it| it.strategy = strategies[at])
    })
    .into()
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
        sections.insert(1, Section::default().with(self.pinned_lines(session)));
        let lines = sections::lines(&sections, surface.area.width, session.theme);
        paint::put_scrolled(surface.buffer, surface.area, lines, &mut self.scroll);
    }
}
