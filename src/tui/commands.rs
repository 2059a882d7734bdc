//! The one table of commands. It drives the keys, the footer's hints, the help and the palette.

use super::app::{App, Effect, Focus, Overlay};
use super::picker::{Item, Picker};
use super::views::View;
use crate::explore::{Action, Line, Tone};
use crate::rules::Profile;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Anywhere,
    Filters,
    In(View),
    Inspector,
    Lesson,
}

pub struct Command {
    pub scope: Scope,
    /// Space-separated. The first is the one shown; none means the palette only.
    pub keys: &'static str,
    /// For the footer. Empty if it is not shown there.
    pub hint: &'static str,
    pub name: &'static str,
    pub run: fn(&mut App),
}

const fn command(
    scope: Scope,
    keys: &'static str,
    hint: &'static str,
    name: &'static str,
    run: fn(&mut App),
) -> Command {
    Command { scope, keys, hint, name, run }
}

use Scope::{Anywhere, Filters, In, Inspector, Lesson};
use View::{Advice, Indexes, Plan, Results, Schema, Trace};

/// Far enough to reach either end of any list.
const ALL_THE_WAY: isize = isize::MAX / 2;

/// The first match wins, so narrower scopes come first.
#[rustfmt::skip]
pub static COMMANDS: &[Command] = &[
    command(Inspector, "=", "set", "Set or remove a property", App::set_property),
    command(Inspector, "e", "edit", "Edit the entity in $EDITOR", App::edit_entity),
    command(Inspector, "d", "delete", "Delete the entity", App::delete_entity),

    command(Lesson, "H", "", "Show the hint", App::show_hint),
    command(Lesson, "T", "", "Read the lesson again", App::show_lesson),
    command(Lesson, "V", "", "Show the solution", App::show_solution),
    command(Lesson, "N", "", "Go to the next lesson", App::next_lesson),
    command(Lesson, "", "", "Leave the lessons", App::leave_course),

    command(Filters, "enter", "change", "Change the selected line", App::change_row),
    command(Filters, "d delete backspace", "remove", "Remove the selected line", App::remove_row),
    command(Filters, "space", "on/off", "Switch the selected filter off or on", App::toggle_row),
    command(Filters, "o", "or", "Add an OR to the selected filter", App::add_alternative),

    command(In(Results), "enter", "inspect", "Inspect the entity", App::inspect),
    command(In(Results), "f", "filter by", "Filter by this cell", |app| app.filter_by_cell(true)),
    command(In(Results), "!", "exclude", "Exclude this cell's value", |app| app.filter_by_cell(false)),
    command(In(Results), "> <", "sort", "Sort by this column, again to reverse", App::sort_by_cell),
    command(In(Results), "y", "copy", "Copy this cell", App::copy_cell),
    command(In(Results), "D", "discarded", "Show or hide the discarded false positives", App::toggle_discards),
    command(In(Results), "=", "", "Edit this cell", App::set_property),
    command(In(Results), "+", "", "Add an entity", App::add_entity),
    command(In(Results), "d delete", "", "Delete the entity", App::delete_entity),

    command(In(Plan), "space", "pin", "Pin this run, to compare with later ones", App::pin_run),
    command(In(Plan), "enter", "route", "Take another route", App::choose_route),

    command(In(Trace), "space enter", "play", "Play or pause the trace", App::play_trace),
    command(In(Trace), "right l", "step", "Step forward", |app| app.step(1, 0)),
    command(In(Trace), "left h", "back", "Step back", |app| app.step(-1, 0)),
    command(In(Trace), "m", "next match", "Run to the next match", App::next_match),

    command(In(Indexes), "enter", "build", "Build the selected index", App::build_selected),
    command(In(Indexes), "W", "index.yaml", "Save the indexes to index.yaml", App::save_indexes),
    command(In(Indexes), "space", "on/off", "Switch the index or recipe off or on", App::switch_selected),
    command(In(Indexes), "d delete", "drop", "Drop the index or recipe", App::drop_selected),
    command(In(Indexes), "+", "new index", "Preview and build an index", App::add_index),
    command(In(Indexes), "R", "new recipe", "Derive a property", App::add_recipe),

    command(In(Schema), "enter", "choose", "Open the kind, or filter by the bar", App::choose_in_schema),

    command(In(Advice), "enter", "goal", "Change the goal", App::cycle_goal),
    command(In(Advice), "W", "index.yaml", "Save the advised indexes to index.yaml", App::save_advice),

    command(Anywhere, "a", "add filter", "Add a filter", App::add_filter),
    command(Anywhere, "S", "sort", "Add a sort", App::add_sort),
    command(Anywhere, "e", "edit GQL", "Edit the GQL", |app| app.set_focus(Focus::Gql)),
    command(Anywhere, "p", "profile", "Switch to the next profile", App::next_profile),
    command(Anywhere, "X", "export", "Export the results", App::export_results),
    command(Anywhere, "/", "examples", "Open a saved query, an example or history", App::choose_query),
    command(Anywhere, "w", "", "Explain the verdict in full", App::explain_verdict),
    command(Anywhere, "K", "", "Choose the kind and namespace", App::choose_kind),
    command(Anywhere, "L", "", "Set the limit and offset", App::set_limit),
    command(Anywhere, "P", "", "Choose what to select: projection, keys or count", App::choose_selection),
    command(Anywhere, "A", "", "Set the ancestor", App::set_ancestor),
    command(Anywhere, "b", "", "Bind values to @names", App::bind_values),
    command(Anywhere, "n", "", "Why not: ask why an entity is absent", App::ask_why_not),
    command(Anywhere, "u ctrl-z", "", "Undo", |app| app.travel(true)),
    command(Anywhere, "U ctrl-r", "", "Redo", |app| app.travel(false)),
    command(Anywhere, "E", "", "Edit the GQL in $EDITOR", App::edit_gql_outside),
    command(Anywhere, "Y", "", "Copy the query as GQL for the Cloud console", App::copy_query),
    command(Anywhere, "ctrl-s", "", "Save the query under a name", App::save_query),
    command(Anywhere, "O ctrl-o", "", "Open a file: data, a workspace, indexes, recipes or queries", App::open_file),
    command(Anywhere, "r", "", "View the results", |app| app.open_view(Results)),
    command(Anywhere, "c", "", "View the plan and its cost", |app| app.open_view(Plan)),
    command(Anywhere, "t", "", "View the trace: watch the zig-zag", |app| app.open_view(Trace)),
    command(Anywhere, "i", "", "View the indexes and recipes", |app| app.open_view(Indexes)),
    command(Anywhere, "s", "", "View the schema", |app| app.open_view(Schema)),
    command(Anywhere, "v", "", "View advice: check, lint and advise", |app| app.open_view(Advice)),
    command(Anywhere, "z", "", "Zoom the view", |app| app.zoomed = !app.zoomed),
    command(Anywhere, "tab backtab", "other pane", "Move between the filters and the view", App::cycle_focus),
    command(Anywhere, "down j", "", "Move down", |app| app.step(1, 0)),
    command(Anywhere, "up k", "", "Move up", |app| app.step(-1, 0)),
    command(Anywhere, "right l", "", "Move right", |app| app.step(0, 1)),
    command(Anywhere, "left h", "", "Move left", |app| app.step(0, -1)),
    command(Anywhere, "pagedown ctrl-d", "", "Move down a page", |app| app.step(10, 0)),
    command(Anywhere, "pageup ctrl-u", "", "Move up a page", |app| app.step(-10, 0)),
    command(Anywhere, "g home", "", "Move to the start", |app| app.step(-ALL_THE_WAY, 0)),
    command(Anywhere, "G end", "", "Move to the end", |app| app.step(ALL_THE_WAY, 0)),
    command(Anywhere, "M", "", "Release or capture the mouse", App::toggle_mouse),
    command(Anywhere, "", "", "Learn: take the lessons", App::choose_lesson),
    command(Anywhere, "", "", "Live: run the plan on Datastore itself", App::run_live),
    command(Anywhere, "", "", "Edit the recipes in $EDITOR", App::edit_recipes),
    command(Anywhere, "", "", "Refresh the flags that use NOW()", |app| app.act(Action::Refresh)),
    command(Anywhere, ":", "commands", "Find a command", App::open_palette),
    command(Anywhere, "?", "help", "Show the keys", App::open_help),
    command(Anywhere, "esc", "", "Cancel, or back out", App::back_out),
    command(Anywhere, "q", "quit", "Quit", |app| app.quitting = true),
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

impl App {
    /// The commands that a key could reach now.
    pub fn available(&self) -> impl Iterator<Item = &'static Command> + use<> {
        let inspecting =
            matches!(&self.overlay, Some(Overlay::Sheet(sheet)) if sheet.entity.is_some());
        let pane = if self.focus == Focus::View { In(self.view) } else { Filters };
        let open = match self.overlay {
            Some(_) => vec![inspecting.then_some(Inspector)],
            None => vec![Some(pane), self.learning.as_ref().map(|_| Lesson), Some(Anywhere)],
        };
        COMMANDS.iter().filter(move |command| open.contains(&Some(command.scope)))
    }

    fn open_palette(&mut self) {
        let reachable = |command: &&Command| {
            command.scope != Inspector && (command.scope != Lesson || self.learning.is_some())
        };
        let mut commands: Vec<_> = COMMANDS
            .iter()
            .filter(reachable)
            .filter(|command| !command.name.starts_with("Move"))
            .collect();
        commands.sort_by_key(|command| command.scope != Anywhere);
        let item = |command: &&Command| {
            let place = if command.scope == Anywhere {
                String::new()
            } else {
                format!("{}  ", command.scope.title())
            };
            Item::new(command.name, format!("{place}{}", command.shown_key()))
        };
        self.pick(Picker::list("Commands", commands.iter().map(item).collect(), move |app, at| {
            match commands[at].scope {
                In(view) => app.open_view(view),
                Filters => app.set_focus(Focus::Filters),
                _ => {}
            }
            (commands[at].run)(app);
        }));
    }

    fn open_help(&mut self) {
        let here = if self.focus == Focus::View { In(self.view) } else { Filters };
        let mut scopes = vec![here, Anywhere];
        scopes.extend(
            [Filters]
                .into_iter()
                .chain(View::ALL.map(In))
                .chain([Inspector, Lesson])
                .filter(|scope| *scope != here),
        );
        let mut lines = vec![Tone::Plain.line("  1-9        Apply the numbered fix")];
        for scope in scopes {
            let keyed = COMMANDS
                .iter()
                .filter(|command| command.scope == scope && !command.keys.is_empty());
            lines.extend([Line::BLANK, Tone::Heading.line(scope.title())]);
            lines.extend(keyed.map(|command| {
                Tone::Plain.line(format!("  {:<10} {}", command.shown_key(), command.name))
            }));
        }
        self.open_sheet("Keys", lines);
    }

    fn next_profile(&mut self) {
        let at =
            Profile::ALL.iter().position(|profile| *profile == self.request.profile).unwrap_or(0);
        self.set_profile(Profile::ALL[(at + Profile::ALL.len() - 1) % Profile::ALL.len()]);
    }

    fn toggle_mouse(&mut self) {
        self.mouse = !self.mouse;
        self.effects.push(Effect::CaptureMouse);
        self.say(
            Tone::Dim,
            if self.mouse {
                "the mouse clicks and scrolls here"
            } else {
                "the mouse is released, so you can select text"
            },
        );
    }

    fn back_out(&mut self) {
        if self.jobs.cancel() {
            self.say(Tone::Warn, "cancelled");
        } else if self.zoomed || self.view != Results {
            (self.zoomed, self.view) = (false, Results);
        } else {
            self.set_focus(Focus::Filters);
        }
    }
}
