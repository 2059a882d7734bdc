//! The current query as a page: its designs, and what one of them builds and how it answers each shape.

use std::path::PathBuf;
use std::sync::Arc;

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;
use ratatui::text::Line as Spans;

use super::tab::Tab;
use crate::codegen::Language;
use crate::design::{Design, Goal, Proposal};
use crate::model::text::counted;
use crate::present::{self, Line, Table, Tone, design, lines_of};
use crate::rules::Profile;
use crate::tui::action::{Action, Picker, Sheet};
use crate::tui::jobs::{Job, Lane};
use crate::tui::paint::{self, DIM, ListCursor, Theme};
use crate::tui::picker::Item;
use crate::tui::session::Session;
use crate::tui::surface::{ClickTarget, Surface, View};
use crate::tui::{output, page};

const TABLE_WIDTH: u16 = 50;
/// A narrower view puts the recipes and indexes under the table of designs, and not beside it.
const SIDE_BY_SIDE_WIDTH: u16 = 100;
/// From this height there are blank lines between the parts, and the selected shape is shown whole.
const ROOMY_HEIGHT: u16 = 24;
/// The column that a click on a design reports. A click on a shape reports column 0.
const DESIGN_COLUMN: usize = 1;

#[derive(Default)]
pub struct Designer {
    /// The GQL of the page. It stays while the current query is a shape that was opened from it.
    page: String,
    /// The GQL of the shape that was opened from the page.
    opened_shape: Option<String>,
    /// Whether to design for the saved queries and the traffic as well as for the page.
    with_saved: bool,
    /// The page with its traffic, and the profile, that `outcome` is for or will be for.
    designed_for: Option<(String, &'static Profile)>,
    outcome: Option<Result<Arc<Proposal>, String>>,
    /// The position of the design that is shown.
    chosen: usize,
    shapes: ListCursor,
}

impl Designer {
    /// Keeps the designs, unless what they were made for has changed.
    pub fn follow(&mut self, session: &Session) {
        if self.opened_shape.as_deref() != Some(session.draft.text()) {
            self.page = session.draft.text().to_owned();
            self.opened_shape = None;
        }
        let wanted = Some((page::with_traffic(session, &self.page), session.settings.profile));
        if self.designed_for != wanted {
            self.designed_for = wanted;
            self.forget();
        }
    }

    pub fn forget(&mut self) {
        self.outcome = None;
    }

    /// Takes a proposal, first with estimates and then with counts. It shows the balanced design,
    /// unless the user has chosen another among the estimates.
    pub fn receive(&mut self, outcome: Result<Arc<Proposal>, String>) {
        let shown = self.proposal().map(|proposal| &proposal.designs[self.chosen].goals);
        let goal = match shown {
            Some(goals) if !goals.contains(&Goal::Balanced) => goals[0],
            _ => Goal::Balanced,
        };
        self.chosen = 0;
        if let Ok(proposal) = &outcome {
            let mut designs = proposal.designs.iter();
            self.chosen = designs.position(|design| design.goals.contains(&goal)).unwrap_or(0);
        }
        self.outcome = Some(outcome);
    }

    pub fn toggle_saved(&mut self, session: &Session) -> Action {
        self.with_saved = !self.with_saved;
        self.forget();
        self.load(session)
    }

    pub fn set_traffic(&self, session: &Session) -> Action {
        page::choose_traffic(session, &self.page)
    }

    fn proposal(&self) -> Option<&Arc<Proposal>> {
        self.outcome.as_ref()?.as_ref().ok()
    }

    fn with_chosen(&self, act: impl FnOnce(ChosenDesign) -> Action) -> Action {
        match self.proposal() {
            Some(proposal) if !proposal.is_counted() => {
                Action::say(Tone::Dim, "these are estimates; wait until the designs are counted")
            }
            Some(proposal) => act(ChosenDesign { proposal: proposal.clone(), at: self.chosen }),
            None => Action::say(Tone::Dim, "there is no design yet"),
        }
    }

    /// Makes the selected shape the current query, with the values of one of its sampled searches.
    pub fn open_shape(&mut self, session: &Session) -> Action {
        let Some(proposal) = self.proposal() else { return Action::Nothing };
        let Some(case) = proposal.cases.get(self.shapes.at) else { return Action::Nothing };
        let gql = case.written.to_string();
        let bind = session.configure(|settings| settings.bindings.extend(case.example.clone()));

        self.opened_shape = Some(gql.clone());
        let note = "one shape, with sample values: b changes them, v goes back to the design";
        Action::All(vec![
            Action::OpenQuery(gql),
            bind,
            Action::Open(View::Results),
            Action::say(Tone::Dim, note),
        ])
    }

    pub fn read_report(&self) -> Action {
        self.with_chosen(|chosen| {
            let sections = design::sections(&chosen.proposal, chosen.design());
            Sheet::new("Design", lines_of(&sections)).into()
        })
    }

    pub fn apply(&self) -> Action {
        self.with_chosen(ChosenDesign::offer_to_apply)
    }

    pub fn write_files(&self) -> Action {
        self.with_chosen(ChosenDesign::ask_for_language)
    }

    /// Draws what the chosen design builds, and its warnings. If they do not fit, the last line says
    /// how to read the rest.
    fn draw_structures(&self, proposal: &Proposal, theme: Theme, surface: Surface<'_>) {
        let mut lines = self.structure_lines(proposal);
        let height = usize::from(surface.area.height);
        if lines.len() > height {
            let hidden = lines.split_off(height.saturating_sub(1)).len();
            lines.push(Tone::Dim.line(format!("and {hidden} more, which the report has")));
        }
        let width = surface.area.width.into();
        let fitted = lines
            .iter()
            .map(|it| Spans::styled(paint::fitted(&it.text, width), theme.tone(it.tone)));
        paint::put(surface.buffer, surface.area, fitted);
    }

    fn structure_lines(&self, proposal: &Proposal) -> Vec<Line> {
        let chosen = &proposal.designs[self.chosen];
        let mut lines = design::cautions(proposal, chosen);
        lines.retain(|line| line.tone != Tone::Dim);
        lines.extend(design::structures(chosen));
        lines
    }

    fn draw_list(&self, proposal: &Proposal, theme: Theme, surface: Surface<'_>) {
        let Surface { buffer, area, targets, .. } = surface;
        let mut table = Table::of_figures(["  design", "a month", "reads", "entries", "indexes"]);
        for (position, listed) in proposal.designs.iter().enumerate() {
            let [reads, entries] = design::reads_and_entries(proposal, &listed.effort);
            table.push([
                format!("{} {}", marker(position), design::short_name(listed)),
                format!("~{}", design::usd(listed.bill.usd())),
                reads,
                entries,
                listed.indexes.len().to_string(),
            ]);
        }

        let laid_out = table.lines_within(area.width.into());
        // The table's first line is its heading, and each later one is a design.
        let mut lines = vec![Spans::styled(&*laid_out[0].text, DIM)];
        for (position, row) in laid_out[1..].iter().enumerate() {
            let style = if position == self.chosen { theme.key() } else { theme.tone(Tone::Plain) };
            targets
                .push((paint::row(area, lines.len()), ClickTarget::Cell(position, DESIGN_COLUMN)));
            lines.push(Spans::styled(&*row.text, style));
        }
        let means = if !proposal.is_counted() {
            "still counting"
        } else if proposal.rests_on_stand_ins() {
            "on a stand-in"
        } else {
            "counted means"
        };
        let tier = proposal.brief.price_list().tier;
        lines.push(Spans::styled(format!("{means}; ~ estimates at {tier} prices"), DIM));
        paint::put(buffer, area, lines);
    }

    fn draw_shapes(&mut self, proposal: &Proposal, theme: Theme, surface: Surface<'_>) {
        let ways = &proposal.designs[self.chosen].ways;
        let heading =
            format!("{}'s shape {} of {}", marker(self.chosen), self.shapes.at + 1, ways.len());
        let mut table = Table::of_figures([&heading, "a month", "reads", "entries"]);
        for (position, way) in ways.iter().enumerate() {
            let [reads, entries] = design::reads_and_entries(proposal, &way.effort);
            let usd = format!("~{}", design::usd(way.usd_a_month));
            table.push([design::shape(proposal, position), usd, reads, entries]);
        }
        super::draw_table(&table, &mut self.shapes, theme, surface);
    }

    fn draw_proposal(&mut self, proposal: &Proposal, theme: Theme, mut surface: Surface<'_>) {
        let area = surface.area;
        let is_roomy = area.height >= ROOMY_HEIGHT;
        let (gap, detail_height) = if is_roomy { (1, 3) } else { (0, 1) };

        // The table has a heading and a note beside its designs.
        let list_height = proposal.designs.len() as u16 + 2;
        let structures_height = self.structure_lines(proposal).len().min(u16::MAX.into()) as u16;
        let is_side_by_side = area.width >= SIDE_BY_SIDE_WIDTH;
        let wanted = if is_side_by_side {
            structures_height
        } else {
            structures_height.saturating_add(list_height)
        };
        // The shapes keep about a third of the view.
        let designs_height = wanted.min(area.height * 3 / 5).max(list_height);

        let heights = [Length(1), Length(designs_height), Fill(1), Length(detail_height)];
        let [top, designs, shapes, bottom] = Layout::vertical(heights).spacing(gap).areas(area);
        let [list, structures] = if is_side_by_side {
            Layout::horizontal([Length(TABLE_WIDTH), Fill(1)]).spacing(2).areas(designs)
        } else {
            Layout::vertical([Length(list_height), Fill(1)]).areas(designs)
        };

        let summary = paint::fitted(&design::summary(proposal), area.width.into());
        paint::put(surface.buffer, top, [Spans::raw(summary)]);
        self.draw_list(proposal, theme, surface.part(list, false));
        self.draw_structures(proposal, theme, surface.part(structures, false));

        // A new proposal may have fewer shapes than the cursor's position.
        self.shapes.step(0, proposal.cases.len());
        self.draw_shapes(proposal, theme, surface.part(shapes, surface.focused));

        let mut detail = Vec::new();
        if is_roomy {
            detail.push(Tone::Plain.line(proposal.cases[self.shapes.at].written.to_string()));
        }
        let way = &proposal.designs[self.chosen].ways[self.shapes.at];
        detail.push(Tone::Accent.line(design::tactic(way)));
        paint::put(surface.buffer, bottom, theme.wrap(&detail, area.width));
    }
}

/// The letter that stands for a design.
fn marker(position: usize) -> char {
    ('A'..).nth(position).unwrap_or('*')
}

/// One design of a proposal, held so that a job can take it to another thread.
#[derive(Clone)]
struct ChosenDesign {
    proposal: Arc<Proposal>,
    at: usize,
}

impl ChosenDesign {
    fn design(&self) -> &Design {
        &self.proposal.designs[self.at]
    }

    fn offer_to_apply(self) -> Action {
        let migration = &self.design().migration;
        let recipes = counted(migration.new_recipes.len() as u64, "recipe");
        let indexes = counted(migration.new_indexes.len() as u64, "index");
        let summary =
            format!("This adds {recipes} and {indexes} to the workspace, and drops nothing.");
        let mut lines = vec![Tone::Plain.line(summary), Line::BLANK];
        lines.extend(design::parts(self.design()));

        let title = format!("Apply the design: {}", design::name(self.design()));
        let apply = Action::then(move |session| self.apply(session));
        Sheet::new(title, lines).leading_to("apply", apply).into()
    }

    fn apply(self, session: &Session) -> Action {
        let name = "applying the design".to_owned();
        session.change_undoably(name, Vec::new(), move |workspace, progress| {
            self.proposal.apply(self.design(), workspace, progress)?;
            let done = "applied the design, so its shapes take the priced routes; u undoes it";
            Ok(Action::say(Tone::Good, done))
        })
    }

    fn ask_for_language(self) -> Action {
        let items = Language::ALL.map(|(name, language)| Item::new(name, language.library()));
        let picker = Picker::list("Write the code for", items.into(), move |_, picked| {
            let (_, language) = Language::ALL[picked];
            self.clone().ask_for_folder(language)
        });
        picker.into()
    }

    fn ask_for_folder(self, language: Language) -> Action {
        let title = "Write the design to the folder";
        let help =
            "It gets recipes.toml, design.md and the code, and its index.yaml gains the indexes.";
        let picker = Picker::prompt(title, "design", help, move |session, name| {
            Ok(self.clone().write(session, language, output::typed_path(session, name)))
        });
        picker.into()
    }

    fn write(self, session: &Session, language: Language, folder: PathBuf) -> Action {
        output::write_files(session, move |outputs, _| {
            let code = self.proposal.code(self.design(), language);
            design::add_files(&self.proposal, self.design(), &code, &folder, outputs)?;
            let mut lines = present::written(&outputs.drafted());
            lines.extend(design::code_notes(&code));
            Ok(Sheet::new("Written", lines).into())
        })
    }
}

impl Tab for Designer {
    /// Up and down choose a shape, and left and right choose a design.
    fn step(&mut self, _: &Session, down: isize, across: isize) -> Action {
        if let Some(proposal) = self.proposal().cloned() {
            self.shapes.step(down, proposal.cases.len());
            self.chosen = self.chosen.saturating_add_signed(across).min(proposal.designs.len() - 1);
        }
        Action::Nothing
    }

    /// A first click selects a shape, and a second opens it.
    fn click(&mut self, session: &Session, row: usize, column: usize) -> Action {
        if column == DESIGN_COLUMN {
            return self.step(session, 0, row as isize - self.chosen as isize);
        }
        if row == self.shapes.at {
            return self.open_shape(session);
        }
        self.shapes.at = row;
        Action::Nothing
    }

    fn load(&self, session: &Session) -> Action {
        // Estimates with no counts are what a cancelled job leaves.
        if self.outcome.is_some() && self.proposal().is_none_or(|proposal| proposal.is_counted()) {
            return Action::Nothing;
        }
        let brief = page::brief(session, &self.page, self.with_saved);
        let workspace = session.workspace.clone();
        let work = move |job: &Job<Action>| {
            let show = |estimates| job.send(Action::Designed(Ok(Arc::new(estimates))));
            let outcome = brief.and_then(|it| it.design_showing(&workspace, &job.progress, &show));
            // Having been cancelled is not an outcome to show.
            job.progress.check()?;
            Ok(Action::Designed(outcome.map(Arc::new).map_err(|error| error.to_string())))
        };
        Action::Work(Lane::Design, Box::new(work))
    }

    fn draw(&mut self, session: &Session, surface: Surface<'_>) {
        let message = match self.outcome.clone() {
            Some(Ok(proposal)) => return self.draw_proposal(&proposal, session.theme, surface),
            Some(Err(why)) => Tone::Warn.line(why),
            None => Tone::Dim.line("designing… Esc cancels, and v begins again"),
        };
        let lines = session.theme.wrap(&[message], surface.area.width);
        paint::put(surface.buffer, surface.area, lines);
    }
}
