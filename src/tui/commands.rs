//! The one table of commands. It drives the keys, the footer's hints, the help and the palette.

use super::action::{Action, Picker, Sheet};
use super::draft::FilterPlace;
use super::learn::{self, Learning};
use super::panes::Panes;
use super::picker::Item;
use super::session::Session;
use super::surface::{Focus, View};
use super::trail::TrailDirection;
use super::views::{cost, indexes, schema};
use super::{
    clauses, compose, editor, entity, files, live, output, review, saved, saving, source, why,
};
use crate::model::unique;
use crate::present::{Line, Tone, glossary};
use crate::rules::Profile;
use crate::workspace::Change;

/// Where a command's keys work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Anywhere,
    Filters,
    In(View),
    Inspector,
    Lesson,
}

pub struct Command {
    pub scope: Scope,
    /// The keys, with spaces between. The first is the one shown. With none, only the palette has
    /// the command.
    pub keys: &'static str,
    /// What the footer calls the command. It is empty if the footer leaves the command out.
    pub hint: &'static str,
    pub name: &'static str,
    pub run: fn(&mut Panes, &Session) -> Action,
}

const fn command(
    scope: Scope,
    keys: &'static str,
    hint: &'static str,
    name: &'static str,
    run: fn(&mut Panes, &Session) -> Action,
) -> Command {
    Command { scope, keys, hint, name, run }
}

use Scope::{Anywhere, Filters, In, Inspector, Lesson};
use View::{Design, Indexes, Plan, Results, Schema, Trace, Traffic};

/// A step this long reaches either end of any list.
const ALL_THE_WAY: isize = isize::MAX / 2;

/// The first match wins, so narrower scopes come first. `p` is the panes, and `s` the session.
#[rustfmt::skip]
pub static COMMANDS: &[Command] = &[
    command(Inspector, "=", "set", "Set or remove a property", |p, s| p.with_entity(s, entity::set_property)),
    command(Inspector, "e", "edit", "Edit the entity in $EDITOR", |p, s| p.with_entity(s, |it| entity::edit_outside(s, it))),
    command(Inspector, "d", "delete", "Delete the entity", |p, s| p.with_entity(s, entity::delete)),
    command(Inspector, "u ctrl-z", "", "Undo", |_, _| Action::Undo),
    command(Inspector, ", backspace", "back", "Go back", |_, _| Action::Retrace(TrailDirection::Back)),
    command(Inspector, ".", "", "Go forward", |_, _| Action::Retrace(TrailDirection::Forward)),

    command(Lesson, "H", "", "Show the hint", |p, _| p.in_lesson(Learning::hint)),
    command(Lesson, "T", "", "Read the lesson again", |p, _| p.in_lesson(Learning::text)),
    command(Lesson, "V", "", "Show the solution", |p, s| p.in_lesson(|it| it.solution(s))),
    command(Lesson, "N", "", "Go to the next lesson", |p, _| p.in_lesson(Learning::next)),
    command(Lesson, "", "", "Leave the lessons", |_, _| Action::LeaveCourse),

    command(Filters, "enter", "change", "Change the selected line", |p, s| p.builder.change(s)),
    command(Filters, "d delete backspace", "remove", "Remove the selected line", |p, s| p.builder.remove(s)),
    command(Filters, "space", "on/off", "Switch the selected filter off or on", |p, s| p.builder.toggle(s)),
    command(Filters, "o", "or", "Add an OR to the selected filter", |p, s| p.builder.add_alternative(s)),
    command(Filters, "[", "optional", "Make the filter optional, or the sort one of several orders", |p, s| p.builder.toggle_optional(s)),
    command(Filters, "@", "parameter", "Make the filter's value a parameter", |p, s| p.builder.make_parameter(s)),

    command(In(Results), "enter", "open", "Inspect the entity, or the one that this cell refers to", |p, s| p.views.results.open_cell(s)),
    command(In(Results), "f", "filter by", "Filter by this cell", |p, s| p.views.results.filter_by_cell(s)),
    command(In(Results), "!", "exclude", "Exclude this cell's value", |p, s| p.views.results.exclude_cell(s)),
    command(In(Results), "> <", "sort", "Sort by this column, again to reverse", |p, s| p.views.results.sort_by_cell(s)),
    command(In(Results), "#", "count by", "Count the results by this column", |p, s| p.views.results.count_by_cell(s)),
    command(In(Results), "y", "copy", "Copy this cell", |p, s| p.views.results.copy_cell(s)),
    command(In(Results), "D", "discarded", "Show or hide the discarded false positives", |p, _| p.views.results.toggle_discards()),
    command(In(Results), "=", "", "Edit this cell", |p, s| p.with_entity(s, entity::set_property)),
    command(In(Results), "+", "", "Add an entity", |_, s| entity::add(s)),
    command(In(Results), "d delete", "", "Delete the entity", |p, s| p.with_entity(s, entity::delete)),

    command(In(Plan), "space", "pin", "Pin this run, to compare with later ones", |p, s| p.views.cost.pin(s)),
    command(In(Plan), "enter", "route", "Take another route", |_, s| cost::choose_route(s)),

    command(In(Trace), "space enter", "play", "Play or pause the trace", |p, s| p.views.trace.play_or_pause(s)),
    command(In(Trace), "right l", "step", "Step forward", |p, s| p.step(s, 1, 0)),
    command(In(Trace), "left h", "back", "Step back", |p, s| p.step(s, -1, 0)),
    command(In(Trace), "m", "next match", "Run to the next match", |p, s| p.views.trace.next_match(s)),

    command(In(Indexes), "enter", "build", "Build the selected index", |p, s| p.views.indexes.build(s)),
    command(In(Indexes), "W", "index.yaml", "Save the indexes to index.yaml", |_, s| indexes::save(s)),
    command(In(Indexes), "space", "on/off", "Switch the index or recipe off or on", |p, s| p.views.indexes.switch(s)),
    command(In(Indexes), "d delete", "drop", "Drop the index or recipe", |p, s| p.views.indexes.remove(s)),
    command(In(Indexes), "+", "new index", "Preview and build an index", |_, s| indexes::add_index(s)),
    command(In(Indexes), "R", "new recipe", "Derive a property", |_, s| indexes::add_recipe(s)),

    command(In(Schema), "enter", "choose", "Open the kind, or filter by the bar", |p, s| p.views.schema.choose(s)),
    command(In(Schema), "m", "sum of", "Sum up a number in each group", |_, s| schema::choose_measure(s)),
    command(In(Schema), "+ =", "finer", "Use finer ranges", |p, s| p.views.schema.zoom(s, 1)),
    command(In(Schema), "-", "coarser", "Use coarser ranges", |p, s| p.views.schema.zoom(s, -1)),

    command(In(Traffic), "enter", "open", "Open the shape with its last values", |p, s| p.views.traffic.open_shape(s)),

    command(In(Design), "right l", "next design", "Show the next design", |p, s| p.step(s, 0, 1)),
    command(In(Design), "enter", "open shape", "Open the shape as the current query", |p, s| p.views.design.open_shape(s)),
    command(In(Design), "=", "traffic", "Set the traffic, the real size and the parameters' values", |p, s| p.views.design.set_traffic(s)),
    command(In(Design), "B", "apply", "Apply the design to the workspace", |p, _| p.views.design.apply()),
    command(In(Design), "W", "write", "Write the design's indexes, recipes, report and code", |p, _| p.views.design.write_files()),
    command(In(Design), "m", "report", "Read the whole report", |p, _| p.views.design.read_report()),
    command(In(Design), "+", "", "Design for the saved queries and the traffic too, or for this one alone", |p, s| p.views.design.toggle_saved(s)),

    command(Anywhere, "a", "add filter", "Add a filter", |_, s| compose::choose_filter(s, FilterPlace::End)),
    command(Anywhere, "S", "sort", "Add a sort", |_, s| clauses::add_sort(s)),
    command(Anywhere, "#", "count by", "Count the results by a property", |_, s| schema::choose_facet(s)),
    command(Anywhere, "e", "edit GQL", "Edit the GQL", |_, _| Action::Focus(Focus::Gql)),
    command(Anywhere, "p", "profile", "Switch to the next profile", |_, s| next_profile(s)),
    command(Anywhere, "X", "export", "Export the results", |_, s| output::export_results(s)),
    command(Anywhere, "/", "examples", "Open a saved query, an example or history", |_, s| saved::choose(s).into()),
    command(Anywhere, "w", "", "Explain the verdict in full", |p, s| why::explain(s, why::Fixes::for_panes(p))),
    command(Anywhere, "K", "", "Choose the kind and namespace", |_, s| clauses::choose_kind(s)),
    command(Anywhere, "L", "", "Set the limit and offset", |_, s| clauses::set_limit(s)),
    command(Anywhere, "P", "", "Choose what to select: projection, keys or count", |_, s| clauses::choose_selection(s)),
    command(Anywhere, "A", "", "Set the ancestor", |_, s| clauses::set_ancestor(s)),
    command(Anywhere, "b", "", "Bind values to @names", |_, s| clauses::bind_values(s)),
    command(Anywhere, "n", "", "Why not: ask why an entity is absent", |_, _| why::ask_why_not()),
    command(Anywhere, "u ctrl-z", "", "Undo a change to the query or to the data", |_, _| Action::Undo),
    command(Anywhere, "U ctrl-r", "", "Redo", |_, _| Action::Redo),
    command(Anywhere, ", backspace", "", "Go back, after following a link", |_, _| Action::Retrace(TrailDirection::Back)),
    command(Anywhere, ".", "", "Go forward again", |_, _| Action::Retrace(TrailDirection::Forward)),
    command(Anywhere, "R", "", "Adopt the rewrite as the query", |_, s| why::adopt_rewrite(s)),
    command(Anywhere, "E", "", "Edit the GQL in $EDITOR", |_, s| editor::edit_outside(s)),
    command(Anywhere, "F", "", "Open the query's source file in $EDITOR", |_, s| source::open_in_editor(s)),
    command(Anywhere, "Y", "", "Copy the query, or its rewrite, as GQL for the Cloud console", |_, s| files::copy_query(s)),
    command(Anywhere, "ctrl-s", "", "Save the query under a name", |_, s| saved::save_current(s)),
    command(Anywhere, "Z", "", "Save the workspace under a name", |_, _| saving::save_as()),
    command(Anywhere, "J", "", "Open the unsaved work of an earlier run", offer_recovered),
    command(Anywhere, "O ctrl-o", "", "Open a file: data, a workspace, indexes, recipes, queries or source", |_, _| files::browse(".".into())),
    command(Anywhere, "r", "", "View the results", |_, _| Action::Open(Results)),
    command(Anywhere, "c", "", "View the plan and its cost", |_, _| Action::Open(Plan)),
    command(Anywhere, "t", "", "View the trace: watch the zig-zag", |_, _| Action::Open(Trace)),
    command(Anywhere, "i", "", "View the indexes and recipes", |_, _| Action::Open(Indexes)),
    command(Anywhere, "s", "", "View the schema, and the results counted by each property", |_, _| Action::Open(Schema)),
    command(Anywhere, "v", "", "View the design: recipes, indexes and the monthly bill", |_, _| Action::Open(Design)),
    command(Anywhere, "T", "", "View the traffic of the server", |_, _| Action::Open(Traffic)),
    command(Anywhere, "C", "", "Check and lint this query and the saved ones", |_, s| review::start(s).into()),
    command(Anywhere, "z", "", "Zoom the view", |p, _| p.toggle_zoom()),
    command(Anywhere, "tab backtab", "other pane", "Move between the filters and the view", |p, _| Action::Focus(p.other_pane())),
    command(Anywhere, "down j", "", "Move down", |p, s| p.step(s, 1, 0)),
    command(Anywhere, "up k", "", "Move up", |p, s| p.step(s, -1, 0)),
    command(Anywhere, "right l", "", "Move right", |p, s| p.step(s, 0, 1)),
    command(Anywhere, "left h", "", "Move left", |p, s| p.step(s, 0, -1)),
    command(Anywhere, "pagedown ctrl-d", "", "Move down a page", |p, s| p.step(s, 10, 0)),
    command(Anywhere, "pageup ctrl-u", "", "Move up a page", |p, s| p.step(s, -10, 0)),
    command(Anywhere, "g home", "", "Move to the start", |p, s| p.step(s, -ALL_THE_WAY, 0)),
    command(Anywhere, "G end", "", "Move to the end", |p, s| p.step(s, ALL_THE_WAY, 0)),
    command(Anywhere, "M", "", "Release or capture the mouse", |_, _| Action::ToggleMouse),
    command(Anywhere, "N", "", "Learn: take the lessons", |p, _| learn::choose_lesson(p.learning.as_ref())),
    command(Anywhere, "", "", "Live: run the plan on Datastore itself", |_, s| live::start(s).into()),
    command(Anywhere, "", "", "Edit the recipes in $EDITOR", |_, s| files::edit_recipes(s).into()),
    command(Anywhere, "", "", "Refresh the flags that use NOW()", |_, s| s.apply(Change::Refresh)),
    command(Anywhere, ":", "commands", "Find a command", |p, _| palette(p)),
    command(Anywhere, "?", "help", "Explain the words on the screen, and show the keys", |p, _| help(p)),
    command(Anywhere, "esc", "", "Cancel, or back out", |_, _| Action::Escape),
    command(Anywhere, "q", "quit", "Quit", |_, _| Action::Quit),
];

impl Command {
    pub fn shown_key(&self) -> &'static str {
        match self.keys.split(' ').next().unwrap_or_default() {
            "enter" => "⏎",
            "right" => "→",
            "left" => "←",
            "down" => "↓",
            "up" => "↑",
            other => other,
        }
    }
}

impl Scope {
    fn title(self) -> &'static str {
        match self {
            Anywhere => "Anywhere",
            Filters => "Filters",
            In(view) => view.title(),
            Inspector => "Inspector",
            Lesson => "Lessons",
        }
    }
}

fn focused_scope(panes: &Panes) -> Scope {
    if panes.focus == Focus::View { In(panes.views.open) } else { Filters }
}

/// Whether a key that is pressed now can reach the commands of a scope.
fn is_reachable(scope: Scope, panes: &Panes) -> bool {
    // An overlay and the GQL line take every key for themselves.
    let keys_are_taken = panes.overlay.is_some() || panes.focus == Focus::Gql;
    match scope {
        Inspector => panes.is_inspecting(),
        _ if keys_are_taken => false,
        Anywhere => true,
        Lesson => panes.learning.is_some(),
        Filters | In(_) => scope == focused_scope(panes),
    }
}

/// The commands that a key could reach now, each with its row in the table.
pub fn available(panes: &Panes) -> impl Iterator<Item = (usize, &'static Command)> {
    COMMANDS.iter().enumerate().filter(|(_, command)| is_reachable(command.scope, panes))
}

fn is_in_palette(command: &Command, panes: &Panes) -> bool {
    match command.scope {
        Inspector => false,
        Lesson => panes.learning.is_some(),
        // Nobody looks up how to move the selection by name.
        _ => !command.name.starts_with("Move"),
    }
}

fn palette(panes: &Panes) -> Action {
    let mut rows: Vec<usize> = (0..COMMANDS.len()).collect();
    rows.retain(|&row| is_in_palette(&COMMANDS[row], panes));
    rows.sort_by_key(|&row| COMMANDS[row].scope != Anywhere);

    let items = rows.iter().map(|&row| palette_item(&COMMANDS[row])).collect();
    let picker = Picker::list("Commands", items, move |_, chosen| {
        let row = rows[chosen];
        let go_to_its_pane = match COMMANDS[row].scope {
            In(view) => Action::Open(view),
            Filters => Action::Focus(Focus::Filters),
            _ => Action::Nothing,
        };
        go_to_its_pane.and(Action::Run(row))
    });
    picker.into()
}

fn palette_item(command: &Command) -> Item {
    match command.scope {
        Anywhere => Item::new(command.name, command.shown_key()),
        scope => Item::new(command.name, format!("{}  {}", scope.title(), command.shown_key())),
    }
}

fn help(panes: &Panes) -> Action {
    let mut lines = vec![Tone::Heading.line("The words on the screen (the keys are below)")];
    lines.extend(glossary::lines(&panes.terms));
    lines.push(Line::BLANK);
    lines.push(Tone::Heading.line("Why"));
    lines.push(key_line("1-9", "Apply the numbered fix"));

    // The keys of the pane that has the focus come first.
    let mut scopes = vec![focused_scope(panes), Anywhere, Filters];
    scopes.extend(View::ALL.map(In));
    scopes.extend([Inspector, Lesson]);
    for scope in unique(scopes) {
        lines.push(Line::BLANK);
        lines.push(Tone::Heading.line(scope.title()));
        for command in COMMANDS {
            if command.scope == scope && !command.keys.is_empty() {
                lines.push(key_line(command.shown_key(), command.name));
            }
        }
    }
    Sheet::new("Help", lines).into()
}

fn key_line(key: &str, meaning: &str) -> Line {
    Tone::Plain.line(format!("  {key:<10} {meaning}"))
}

fn offer_recovered(panes: &mut Panes, session: &Session) -> Action {
    if panes.learning.is_some() {
        return Action::say(Tone::Dim, "leave the lessons first");
    }
    panes.has_work_to_offer = false;
    saving::offer_recovered(session)
}

/// Goes back an era at a time, and from the oldest to today's.
fn next_profile(session: &Session) -> Action {
    let current = Profile::ALL.iter().position(|profile| *profile == session.settings.profile);
    let next = match current {
        Some(0) | None => Profile::ALL.len() - 1,
        Some(position) => position - 1,
    };
    why::switch_profile(session, Profile::ALL[next])
}
