//! The one table of commands. It drives the keys, the footer's hints, the help and the palette.

use super::action::{Action, Picker, Sheet};
use super::draft::FilterPlace;
use super::learn::{self, Learning};
use super::panes::Panes;
use super::picker::Item;
use super::session::Session;
use super::surface::{Focus, Screen, View};
use super::tables::rows;
use super::trail::TrailDirection;
use super::views::{cost, indexes, results, schema};
use super::{
    assumptions, clauses, compose, editor, entity, files, live, output, saved, saving, sharing,
    source, trial, why,
};
use crate::model::unique;
use crate::present::overview::Topic;
use crate::present::{Line, Tone, glossary};
use crate::rules::Profile;
use crate::workspace::Change;

/// Where a command's keys work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Anywhere,
    /// Wherever the focus is in the builder.
    Builder,
    /// In any of the application's tables.
    Application,
    Table(Topic),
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

use Scope::{Anywhere, Application, Builder, Filters, In, Inspector, Lesson, Table};
use View::{Design, Indexes, Plan, Results, Schema, Trace};

/// A step this long reaches either end of any list.
const ALL_THE_WAY: isize = isize::MAX / 2;

/// The first match wins, so narrower scopes come first. `p` is the panes, and `s` the session.
#[rustfmt::skip]
pub static COMMANDS: &[Command] = &[
    command(Inspector, "=", "set", "Set or remove a property", |p, s| p.with_entity(s, entity::choose_property)),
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

    command(Table(Topic::Queries), "enter", "open", "Open the query in the builder, with values to run on", |p, s| rows::open(&mut p.tables, s)),
    command(Table(Topic::Queries), "1", "", "Try adding the index that the query lacks", |p, s| rows::add_missing_index(&mut p.tables, s)),
    command(Table(Topic::Queries), "i", "indexes", "View the application's indexes", |p, _| p.tables.show(Topic::Indexes)),
    command(Table(Topic::Indexes), "enter", "its queries", "List the queries of the index", |p, s| rows::open(&mut p.tables, s)),
    command(Table(Topic::Indexes), "space d delete", "on/off", "Try doing without the index, or with it", |p, s| rows::switch_index(&mut p.tables, s)),
    command(Table(Topic::Indexes), "A", "advice", "Try the advised set of indexes", |_, _| trial::choose_advice()),
    command(Table(Topic::Kinds), "enter", "its queries", "List the queries of the kind", |p, s| rows::open(&mut p.tables, s)),
    command(Table(Topic::Kinds), "r", "its rows", "Open the kind's entities in the builder", |p, s| rows::browse_kind(&mut p.tables, s)),
    command(Table(Topic::Kinds), "%", "assumptions", "Change what is assumed of the kind", |p, s| rows::change_assumptions(&mut p.tables, s)),

    command(Application, "W", "write", "Review the trial, and write it to the index file", |_, s| trial::review_and_write(s, Vec::new()).into()),
    command(Application, "/", "search", "Search the table", |p, _| p.tables.begin_search()),
    command(Application, "tab", "next table", "View the next table", |p, _| p.tables.turn(1)),
    command(Application, "S >", "sort", "Sort the table by a column", |p, s| p.tables.choose_order(s)),
    command(Application, "F", "edit the file", "Open the row's file in $EDITOR", |p, s| rows::edit_outside(&mut p.tables, s)),
    command(Application, "backtab", "", "View the table before", |p, _| p.tables.turn(-1)),
    command(Application, "T", "", "View the queries", |p, _| p.tables.show(Topic::Queries)),
    command(Application, "i", "", "View the indexes", |p, _| p.tables.show(Topic::Indexes)),
    command(Application, "K", "", "View the kinds", |p, _| p.tables.show(Topic::Kinds)),
    command(Application, "w", "", "Read all that is said of the row", |p, s| rows::read_in_full(&mut p.tables, s)),
    command(Application, "r", "", "Open the row's kind in the builder", |p, s| rows::browse_kind(&mut p.tables, s)),
    command(Application, "+", "", "Try another index on the row's kind", |p, s| rows::add_index(&mut p.tables, s)),
    command(Application, "A", "", "Try the advised indexes", |_, _| trial::choose_advice()),
    command(Application, "R", "", "Clear the trial", |_, s| trial::clear(s)),
    command(Application, "%", "", "Change what is assumed of the row's kind", |p, s| rows::change_assumptions(&mut p.tables, s)),
    command(Application, "x", "", "Copy or save the audit as Markdown", |_, s| sharing::share_application(s)),
    command(Application, "V", "", "View another service of the repository", |_, s| trial::choose_service(s)),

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
    command(In(Results), "/", "search", "Search the rows for some text", |_, s| results::search(s)),
    command(In(Results), "|", "column", "Go to a column, or show a hidden one", |p, _| p.views.results.choose_column()),
    command(In(Results), "-", "hide", "Hide this column", |p, _| p.views.results.hide_column()),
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
    command(In(Indexes), "W", "index.yaml", "Review the indexes, and write them to the index file", |_, s| trial::review_and_write(s, s.judged().missing_indexes()).into()),
    command(In(Indexes), "space", "on/off", "Switch the index or recipe off or on", |p, s| p.views.indexes.switch(s)),
    command(In(Indexes), "d delete", "drop", "Drop the index or recipe", |p, s| p.views.indexes.remove(s)),
    command(In(Indexes), "+", "new index", "Preview and build an index", |_, s| indexes::add_index(s.kind().to_owned())),
    command(In(Indexes), "R", "new recipe", "Derive a property", |_, s| indexes::add_recipe(s)),

    command(In(Schema), "enter", "choose", "Open the kind, or filter by the bar", |p, s| p.views.schema.choose(s)),
    command(In(Schema), "m", "sum of", "Sum up a number in each group", |_, s| schema::choose_measure(s)),
    command(In(Schema), "> <", "sort", "Sort the groups by a column", |p, s| p.views.schema.choose_order(s)),
    command(In(Schema), "X", "export", "Export the groups", |p, s| p.views.schema.export(s)),
    command(In(Schema), "+ =", "finer", "Use finer ranges", |p, s| p.views.schema.zoom(s, 1)),
    command(In(Schema), "-", "coarser", "Use coarser ranges", |p, s| p.views.schema.zoom(s, -1)),

    command(In(Design), "right l", "next design", "Show the next design", |p, s| p.step(s, 0, 1)),
    command(In(Design), "enter", "open shape", "Open the shape as the current query", |p, s| p.views.design.open_shape(s)),
    command(In(Design), "=", "traffic", "Set the traffic, the real size and the parameters' values", |p, s| p.views.design.set_traffic(s)),
    command(In(Design), "B", "apply", "Apply the design to the workspace", |p, _| p.views.design.apply()),
    command(In(Design), "W", "write", "Write the design's indexes, recipes, report and code", |p, _| p.views.design.write_files()),
    command(In(Design), "m", "report", "Read the whole report", |p, _| p.views.design.read_report()),
    command(In(Design), "+", "", "Design for the saved queries and the traffic too, or for this one alone", |p, s| p.views.design.toggle_saved(s)),

    command(Builder, "a", "add filter", "Add a filter", |_, s| compose::choose_filter(s, FilterPlace::End)),
    command(Builder, "S", "sort", "Add a sort", |_, s| clauses::add_sort(s)),
    command(Builder, "#", "count by", "Count the results by a property", |_, s| schema::choose_facet(s)),
    command(Builder, "e", "edit GQL", "Edit the GQL", |_, _| Action::Focus(Focus::Gql)),
    command(Builder, "X", "export", "Export the results", |_, s| output::export_results(s)),
    command(Builder, "/", "queries", "Search the saved queries, the examples and those of the source", |p, _| show_queries(p).and(p.tables.begin_search())),
    command(Builder, "w", "", "Explain the verdict in full", |p, s| why::explain(s, why::Fixes::for_panes(p))),
    command(Builder, "K", "", "Choose the kind and namespace", |_, s| clauses::choose_kind(s)),
    command(Builder, "L", "", "Set the limit and offset", |_, s| clauses::set_limit(s)),
    command(Builder, "P", "", "Choose what to select: projection, keys or count", |_, s| clauses::choose_selection(s)),
    command(Builder, "A", "", "Set the ancestor", |_, s| clauses::set_ancestor(s)),
    command(Builder, "b", "", "Bind values to @names", |_, s| clauses::bind_values(s)),
    command(Builder, "n", "", "Why not: ask why an entity is absent", |_, _| why::ask_why_not()),
    command(Builder, ", backspace", "", "Go back, after following a link", |_, _| Action::Retrace(TrailDirection::Back)),
    command(Builder, ".", "", "Go forward again", |_, _| Action::Retrace(TrailDirection::Forward)),
    command(Builder, "R", "", "Adopt the rewrite as the query", |_, s| why::adopt_rewrite(s)),
    command(Builder, "E", "", "Edit the GQL in $EDITOR", |_, s| editor::edit_outside(s)),
    command(Builder, "F", "", "Open the query's source file in $EDITOR", |_, s| source::open_in_editor(s)),
    command(Builder, "Y", "", "Copy the query, or its rewrite, as GQL for the Cloud console", |_, s| files::copy_query(s)),
    command(Builder, "ctrl-s", "", "Save the query under a name", |_, s| saved::save_current(s)),
    command(Builder, "r", "", "View the results", |_, _| Action::Open(Results)),
    command(Builder, "c", "", "View the plan and its cost", |_, _| Action::Open(Plan)),
    command(Builder, "t", "", "View the trace: watch the zig-zag", |_, _| Action::Open(Trace)),
    command(Builder, "i", "", "View the indexes and recipes", |_, _| Action::Open(Indexes)),
    command(Builder, "s", "", "View the schema, and the results counted by each property", |_, _| Action::Open(Schema)),
    command(Builder, "v", "", "View the design: recipes, indexes and the monthly bill", |_, _| Action::Open(Design)),
    command(Builder, "C", "application", "View the application: its queries, indexes and kinds", |_, _| Action::Show(Screen::Application)),
    command(Builder, "T", "", "View the application's queries, with the server's traffic", |p, _| show_queries(p)),
    command(Builder, "x", "", "Copy or save the query's report as Markdown", |_, s| sharing::share_query(s)),
    command(Builder, "%", "", "Change what is assumed of the stand-in data", |_, s| assumptions::choose(s, s.kind(), s.judged().query())),
    command(Builder, "", "", "Open a query from the history", |_, s| saved::choose_from_history(s).into()),
    command(Builder, "z", "", "Zoom the view", |p, _| p.toggle_zoom()),
    command(Builder, "tab backtab", "other pane", "Move between the filters and the view", |p, _| Action::Focus(p.other_pane())),
    command(Builder, "", "", "Live: run the plan on Datastore itself", |_, s| live::start(s).into()),
    command(Builder, "", "", "Edit the recipes in $EDITOR", |_, s| files::edit_recipes(s).into()),
    command(Builder, "", "", "Refresh the flags that use NOW()", |_, s| s.apply(Change::Refresh)),

    command(Anywhere, "p", "profile", "Switch to the next profile", |_, s| next_profile(s)),
    command(Anywhere, "u ctrl-z", "", "Undo a change to the query or to the data", |_, _| Action::Undo),
    command(Anywhere, "U ctrl-r", "", "Redo", |_, _| Action::Redo),
    command(Anywhere, "Z", "", "Save the workspace under a name", |_, _| saving::save_as()),
    command(Anywhere, "J", "", "Open the unsaved work of an earlier run", offer_recovered),
    command(Anywhere, "O ctrl-o", "", "Open a file: data, a workspace, indexes, recipes, queries or source", |_, _| files::browse(".".into())),
    command(Anywhere, "down j", "", "Move down", |p, s| p.step(s, 1, 0)),
    command(Anywhere, "up k", "", "Move up", |p, s| p.step(s, -1, 0)),
    command(Anywhere, "right l", "", "Move right", |p, s| p.step(s, 0, 1)),
    command(Anywhere, "left h", "", "Move left", |p, s| p.step(s, 0, -1)),
    command(Anywhere, "pagedown ctrl-d", "", "Move down a page", |p, s| p.step(s, 10, 0)),
    command(Anywhere, "pageup ctrl-u", "", "Move up a page", |p, s| p.step(s, -10, 0)),
    command(Anywhere, "g home", "", "Move to the start", |p, s| p.step(s, -ALL_THE_WAY, 0)),
    command(Anywhere, "G end", "", "Move to the end", |p, s| p.step(s, ALL_THE_WAY, 0)),
    command(Anywhere, "M", "", "Release or capture the mouse", |_, _| Action::ToggleMouse),
    command(Anywhere, "I", "", "Open the sample application", |p, s| files::open_sample_application(s, p.learning.is_some())),
    command(Anywhere, "", "", "Add the indexes to another file", |_, s| output::save_indexes(s, s.indexes_in_force())),
    command(Anywhere, "N", "", "Learn: take the lessons", |p, _| learn::choose_lesson(p.learning.as_ref())),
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
            Builder => "One query",
            Application => "The application",
            Table(topic) => topic.title(),
            Filters => "Filters",
            In(view) => view.title(),
            Inspector => "Inspector",
            Lesson => "Lessons",
        }
    }
}

fn focused_scope(panes: &Panes) -> Scope {
    match (panes.screen, panes.focus) {
        (Screen::Application, _) => Table(panes.tables.topic()),
        (Screen::Query, Focus::View) => In(panes.views.open),
        (Screen::Query, _) => Filters,
    }
}

fn screen_scope(panes: &Panes) -> Scope {
    if panes.screen == Screen::Application { Application } else { Builder }
}

fn show_queries(panes: &mut Panes) -> Action {
    panes.tables.show(Topic::Queries);
    Action::Show(Screen::Application)
}

/// Whether a key that is pressed now can reach the commands of a scope.
fn is_reachable(scope: Scope, panes: &Panes) -> bool {
    // An overlay, the GQL line and a table's search take every key for themselves.
    let keys_are_taken =
        panes.overlay.is_some() || panes.focus == Focus::Gql || panes.tables.is_typing;
    match scope {
        Inspector => panes.is_inspecting(),
        _ if keys_are_taken => false,
        Anywhere => true,
        Lesson => panes.learning.is_some(),
        Builder | Application => scope == screen_scope(panes),
        Filters | In(_) | Table(_) => scope == focused_scope(panes),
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
        // A command for the selected row means nothing on another screen, or in another table.
        Application => panes.screen == Screen::Application,
        Table(_) => command.scope == focused_scope(panes),
        Builder | Filters | In(_) if panes.screen == Screen::Application => false,
        // Nobody looks up how to move the selection by name.
        _ => !command.name.starts_with("Move"),
    }
}

fn palette(panes: &Panes) -> Action {
    let mut rows: Vec<usize> = (0..COMMANDS.len()).collect();
    rows.retain(|&row| is_in_palette(&COMMANDS[row], panes));
    rows.sort_by_key(|&row| matches!(COMMANDS[row].scope, Filters | In(_) | Lesson));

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
        Anywhere | Builder | Application => Item::new(command.name, command.shown_key()),
        scope => Item::new(command.name, format!("{}  {}", scope.title(), command.shown_key())),
    }
}

fn help(panes: &Panes) -> Action {
    let mut lines = vec![Tone::Heading.line("The words on the screen (the keys are below)")];
    lines.extend(glossary::lines(&panes.terms));

    // The keys of the pane that has the focus come first.
    let mut scopes = vec![focused_scope(panes), screen_scope(panes), Anywhere, Builder, Filters];
    scopes.extend(View::ALL.map(In));
    scopes.push(Application);
    scopes.extend(Topic::ALL.map(Table));
    scopes.extend([Inspector, Lesson]);
    for scope in unique(scopes) {
        lines.push(Line::BLANK);
        lines.push(Tone::Heading.line(scope.title()));
        if scope == Builder {
            lines.push(key_line("1-9", "Apply the numbered fix"));
        }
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
