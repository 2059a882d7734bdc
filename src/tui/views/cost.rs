//! The Cost view: the plan in full, other routes, and a pinned run to compare with.

use std::cmp::Ordering;

use ratatui::text::Line as Spans;

use super::plan::{Detail, advice_line, tree_lines};
use super::tab::Tab;
use crate::engine::{Answered, READ_CAP};
use crate::model::text::thousands;
use crate::present::{self, Line, Tone, cost, route};
use crate::remote::Target;
use crate::tui::action::{Action, Picker, Sheet};
use crate::tui::jobs::Lane;
use crate::tui::paint::{self, BOLD};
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

/// The prompt is also the confirmation, since the reads are billed.
pub fn run_live(session: &Session) -> Action {
    let Some(answered) = session.answered().filter(|_| !session.stale).cloned() else {
        return Action::say(Tone::Dim, "there is no plan to run");
    };
    let cap = thousands(READ_CAP);
    let help = format!(
        "Read-only, but billed: this reads up to {cap} entities. The token comes from DSLENS_ACCESS_TOKEN or gcloud."
    );
    let known = Target::from_env();
    let picker =
        Picker::prompt("Run on the project", &known.project.clone(), &help, move |_, project| {
            let (target, answered) =
                (Target { project: project.to_owned(), ..known.clone() }, answered.clone());
            Ok(Action::work(Lane::Detail, move |progress| {
                let live = answered.live(&target, READ_CAP, progress)?;
                Ok(Sheet::new("On Datastore", present::live::lines(&live, &answered)).into())
            }))
        });
    picker.into()
}

impl Tab for Cost {
    fn step(&mut self, _: &Session, down: isize, _: isize) -> Action {
        self.scroll = self.scroll.saturating_add_signed(down);
        Action::Nothing
    }

    fn draw(&mut self, session: &Session, mut surface: Surface<'_>) {
        let (Some(report), Some(answered)) = (&session.shown, session.answered()) else {
            return super::say_why_empty(&mut surface, session, &session.why_no_run());
        };
        let Surface { buffer, area, .. } = surface;
        let (theme, taken, run) = (session.theme, &answered.routed().route, &answered.run);
        let mut lines = vec![Spans::styled(
            format!("{}: {}", route::title(taken), cost::summary(answered)),
            BOLD,
        )];
        lines.extend(tree_lines(&run.tree, area.width, 200, Detail::Full, theme));
        let advice =
            run.tree.costliest().filter(|_| !run.tree.children.is_empty()).map(advice_line);
        lines.extend(theme.wrap(advice.as_slice(), area.width));
        let sections = [
            (None, self.pinned_lines(session)),
            (Some(cost::COMPARISON_TITLE), cost::comparison_lines(answered, report.alternatives())),
            (Some("Rewrite"), route::rewrite_lines(taken)),
            (Some("Indexes"), route::index_lines(taken)),
            (Some("Billing, from counts on a model of Datastore"), cost::billing_lines(run)),
            (Some("Storage, by Google's formulas"), cost::storage_lines(report.judged())),
        ];
        for (title, section) in sections.into_iter().filter(|(_, section)| !section.is_empty()) {
            lines.push(Spans::default());
            lines.extend(title.map(|title| Spans::styled(title, BOLD)));
            lines.extend(theme.wrap(&section, area.width));
        }
        paint::put_scrolled(buffer, area, lines, &mut self.scroll);
    }
}
