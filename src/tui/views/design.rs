//! The current query as a page: its designs on a plot, and one design's shapes.

use std::sync::Arc;

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line as Spans, Span};

use super::plot;
use super::tab::Tab;
use crate::codegen::Language;
use crate::design::{Design, Goal, Proposal};
use crate::model::text::{counted, thousands};
use crate::present::{self, Line, Table, Tone, design, lines_of};
use crate::rules::Profile;
use crate::tui::action::{Action, Picker, Sheet};
use crate::tui::jobs::Lane;
use crate::tui::paint::{self, Cursor, DIM, SELECTED};
use crate::tui::picker::Item;
use crate::tui::session::Session;
use crate::tui::surface::{Surface, Target};
use crate::tui::{output, page};

const TABLE_WIDTH: u16 = 50;
/// The column of a click on a design, beside 0 for a shape.
const DESIGN: usize = 1;

#[derive(Default)]
pub struct Designer {
    /// The GQL of the page. It stays while the current query is a shape that was opened from it.
    page: String,
    opened: Option<String>,
    with_saved: bool,
    /// What `outcome` is of, or will be.
    subject: Option<(String, &'static Profile)>,
    outcome: Option<Result<Arc<Proposal>, String>>,
    chosen: usize,
    shapes: Cursor,
}

impl Designer {
    /// Keeps the designs unless what they are of has changed.
    pub fn follow(&mut self, session: &Session) {
        if self.opened.as_deref() != Some(session.draft.text()) {
            (self.page, self.opened) = (session.draft.text().to_owned(), None);
        }
        let subject = Some((page::with_traffic(session, &self.page), session.settings.profile));
        if self.subject != subject {
            (self.subject, self.outcome) = (subject, None);
        }
    }

    pub fn forget(&mut self) {
        self.outcome = None;
    }

    pub fn receive(&mut self, outcome: Result<Arc<Proposal>, String>) {
        let balanced = |it: &Arc<Proposal>| {
            it.designs.iter().position(|design| design.goals.contains(&Goal::Balanced))
        };
        self.chosen = outcome.as_ref().ok().and_then(balanced).unwrap_or(0);
        self.outcome = Some(outcome);
    }

    pub fn toggle_saved(&mut self, session: &Session) -> Action {
        (self.with_saved, self.outcome) = (!self.with_saved, None);
        self.load(session)
    }

    pub fn set_traffic(&self, session: &Session) -> Action {
        page::choose_traffic(session, &self.page)
    }

    fn proposal(&self) -> Option<&Arc<Proposal>> {
        self.outcome.as_ref()?.as_ref().ok()
    }

    fn with_chosen(&self, act: impl FnOnce(Arc<Proposal>, usize) -> Action) -> Action {
        self.proposal().map_or(Action::say(Tone::Dim, "there is no design yet"), |it| {
            act(it.clone(), self.chosen)
        })
    }

    pub fn open_shape(&mut self, session: &Session) -> Action {
        let Some(case) = self.proposal().and_then(|it| it.cases.get(self.shapes.at)) else {
            return Action::Nothing;
        };
        let (gql, values) = (case.written.to_string(), case.example.clone());
        self.opened = Some(gql.clone());
        let bind = session.configure(|it| it.bindings.extend(values));
        let note = Action::say(
            Tone::Dim,
            "one shape, with sample values: b changes them, v goes back to the design",
        );
        Action::OpenQuery(gql)
            .and(bind)
            .and(Action::Open(crate::tui::surface::View::Results))
            .and(note)
    }

    pub fn read_report(&self) -> Action {
        self.with_chosen(|proposal, at| {
            let sections = design::sections(&proposal, &proposal.designs[at]);
            Sheet::new("Design", lines_of(&sections)).into()
        })
    }

    pub fn apply(&self) -> Action {
        self.with_chosen(|proposal, at| {
            let chosen = &proposal.designs[at];
            let (name, moves) = (design::name(chosen), &chosen.migration);
            let (recipes, indexes) = (
                counted(moves.new_recipes.len() as u64, "recipe"),
                counted(moves.new_indexes.len() as u64, "index"),
            );
            let mut lines = vec![
                Tone::Plain.line(format!(
                    "This adds {recipes} and {indexes} to the workspace, and drops nothing."
                )),
                Line::BLANK,
            ];
            lines.extend(design::parts(chosen));
            let build = Action::then(move |session| {
                session.change_undoably(
                    "applying the design".to_owned(),
                    Vec::new(),
                    move |workspace, progress| {
                        proposal.apply(&proposal.designs[at], workspace, progress)?;
                        Ok(Action::say(
                            Tone::Good,
                            "applied the design, so its shapes take the priced routes; u undoes it",
                        ))
                    },
                )
            });
            Sheet::new(format!("Apply the design: {name}"), lines).leading_to("apply", build).into()
        })
    }

    pub fn write_files(&self) -> Action {
        self.with_chosen(|proposal, at| {
            let items =
                Language::ALL.map(|(name, language)| Item::new(name, language.library())).into();
            Picker::list("Write the code for", items, move |_, picked| {
                ask_for_folder(proposal.clone(), at, Language::ALL[picked].1)
            })
            .into()
        })
    }

    fn draw_designs(
        &self,
        proposal: &Proposal,
        session: &Session,
        surface: &mut Surface<'_>,
        area: Rect,
    ) {
        let [table, _, chart] = Layout::horizontal([
            Constraint::Length(TABLE_WIDTH),
            Constraint::Length(1),
            Constraint::Max(60),
        ])
        .areas(area);
        let mut figures = Table::of_figures(["  design", "a month", "reads", "entries", "indexes"]);
        for (position, listed) in proposal.designs.iter().enumerate() {
            figures.push([
                format!("{} {}", marker(position), design::short_name(listed)),
                format!("~{}", design::usd(listed.bill.usd())),
                design::figure(listed.effort.reads.mean),
                thousands(listed.effort.entries.mean.round() as u64),
                listed.indexes.len().to_string(),
            ]);
        }
        let lines = figures.lines_within(table.width.into());
        paint::put(surface.buffer, table, [Spans::styled(&*lines[0].text, DIM)]);
        for (position, line) in lines[1..].iter().enumerate() {
            let theme = session.theme;
            let style = if position == self.chosen { theme.key() } else { theme.tone(Tone::Plain) };
            let place = paint::row(table, position + 1);
            paint::put(surface.buffer, place, [Spans::styled(&*line.text, style)]);
            surface.targets.push((place, Target::Cell(position, DESIGN)));
        }
        let note = Spans::styled("reads and entries: counted means; ~ an estimate", DIM);
        paint::put(surface.buffer, paint::row(table, proposal.designs.len() + 1), [note]);
        let point = |(at, it): (usize, &Design)| plot::Point {
            entries: it.effort.entries.mean,
            usd: it.bill.usd(),
            marker: Span::styled(
                marker(at).to_string(),
                if at == self.chosen { session.theme.key().patch(SELECTED) } else { paint::BOLD },
            ),
        };
        plot::draw(surface.buffer, chart, proposal.designs.iter().enumerate().map(point).collect());
    }

    fn draw_shapes(&mut self, proposal: &Proposal, surface: &mut Surface<'_>, area: Rect) {
        let ways = &proposal.designs[self.chosen].ways;
        let heading =
            format!("{}'s shape {} of {}", marker(self.chosen), self.shapes.at + 1, ways.len());
        let mut table = Table::of_figures([&heading, "a month", "reads", "entries"]);
        for (position, way) in ways.iter().enumerate() {
            table.push([
                design::shape(proposal, position),
                format!("~{}", design::usd(way.usd_a_month)),
                design::figure(way.effort.reads.mean),
                thousands(way.effort.entries.mean.round() as u64),
            ]);
        }
        let lines = table.lines_within(area.width.into());
        paint::put(surface.buffer, area, [Spans::styled(&*lines[0].text, DIM)]);

        let visible = self.shapes.window(ways.len(), area.height.saturating_sub(1));
        for (offset, position) in visible.enumerate() {
            let mut line = Spans::raw(&*lines[position + 1].text);
            if position == self.shapes.at && surface.focused {
                line = line.style(SELECTED);
            }
            let place = paint::row(area, offset + 1);
            paint::put(surface.buffer, place, [line]);
            surface.targets.push((place, Target::Cell(position, 0)));
        }
    }
}

fn marker(at: usize) -> char {
    ('A'..).nth(at).unwrap_or('*')
}

fn ask_for_folder(proposal: Arc<Proposal>, at: usize, language: Language) -> Action {
    let help =
        "It gets recipes.toml, design.md and the code, and its index.yaml gains the indexes.";
    let picker =
        Picker::prompt("Write the design to the folder", "design", help, move |session, name| {
            let proposal = proposal.clone();
            let folder = output::typed_path(session, name);
            Ok(output::write_files(session, move |outputs, _| {
                let chosen = &proposal.designs[at];
                let code = proposal.code(chosen, language);
                design::add_files(&proposal, chosen, &code, &folder, outputs)?;
                let mut lines = present::written(&outputs.drafted());
                lines.extend(design::code_notes(&code));
                Ok(Sheet::new("Written", lines).into())
            }))
        });
    picker.into()
}

impl Tab for Designer {
    fn step(&mut self, _: &Session, down: isize, across: isize) -> Action {
        if let Some(proposal) = self.proposal().cloned() {
            self.shapes.step(down, proposal.cases.len());
            self.chosen = self.chosen.saturating_add_signed(across).min(proposal.designs.len() - 1);
        }
        Action::Nothing
    }

    fn click(&mut self, session: &Session, row: usize, column: usize) -> Action {
        if column == DESIGN {
            return self.step(session, 0, row as isize - self.chosen as isize);
        }
        if std::mem::replace(&mut self.shapes.at, row) == row {
            self.open_shape(session)
        } else {
            Action::Nothing
        }
    }

    fn load(&self, session: &Session) -> Action {
        if self.outcome.is_some() {
            return Action::Nothing;
        }
        let (brief, snapshot) =
            (page::brief(session, &self.page, self.with_saved), session.workspace.snapshot());
        Action::work(Lane::Design, move |progress| {
            let outcome = brief.and_then(|brief| brief.design(&snapshot, progress));
            progress.check()?;
            Ok(Action::Designed(outcome.map(Arc::new).map_err(|error| error.to_string())))
        })
    }

    fn draw(&mut self, session: &Session, mut surface: Surface<'_>) {
        let (area, theme) = (surface.area, session.theme);
        let proposal = match self.outcome.clone() {
            Some(Ok(proposal)) => proposal,
            Some(Err(why)) => {
                return paint::put(
                    surface.buffer,
                    area,
                    theme.wrap(&[Tone::Warn.line(why)], area.width),
                );
            }
            None => {
                return paint::put(
                    surface.buffer,
                    area,
                    [Spans::styled("designing… Esc cancels, and v begins again", DIM)],
                );
            }
        };
        self.shapes.step(0, proposal.cases.len());
        let way = &proposal.designs[self.chosen].ways[self.shapes.at];
        let detail = [
            Tone::Plain.line(proposal.cases[self.shapes.at].written.to_string()),
            Tone::Accent.line(design::tactic(way)),
        ];
        let is_roomy = area.height >= 24;
        let heights = [1, u16::from(is_roomy), if is_roomy { 9 } else { 7 }, u16::from(is_roomy)]
            .map(Constraint::Length);
        let [summary, _, designs, _, rest] =
            Layout::vertical([heights[0], heights[1], heights[2], heights[3], Constraint::Fill(1)])
                .areas(area);
        let below = [
            Constraint::Fill(1),
            Constraint::Length(u16::from(is_roomy)),
            Constraint::Length(if is_roomy { 3 } else { 1 }),
        ];
        let [shapes, _, foot] = Layout::vertical(below).areas(rest);
        paint::put(
            surface.buffer,
            summary,
            [Spans::raw(paint::fitted(&design::summary(&proposal), area.width.into()))],
        );
        self.draw_designs(&proposal, session, &mut surface, designs);
        self.draw_shapes(&proposal, &mut surface, shapes);
        paint::put(surface.buffer, foot, theme.wrap(&detail[usize::from(!is_roomy)..], area.width));
    }
}
