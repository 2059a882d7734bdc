//! The application's tables on a test backend.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::learn::Course;
use crate::model::Progress;
use crate::tui::Startup;
use crate::tui::action::TerminalTask;
use crate::tui::commands::COMMANDS;
use crate::tui::harness::{Explorer, key};
use crate::tui::jobs::Message;

/// A copy of the sample application, with stand-ins that are small enough for a test.
struct HelpDesk(TempDir);

impl HelpDesk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(desk.path("")).unwrap();
        for entry in std::fs::read_dir("sample-data/helpdesk").unwrap().flatten() {
            std::fs::copy(entry.path(), desk.path("").join(entry.file_name())).unwrap();
        }
        desk.edit("dslens.toml", "20_000", "2_000\n\n[kinds.Reply]\nentities = 200");
        desk
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().join("helpdesk").join(file)
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.path(file)).unwrap()
    }

    fn edit(&self, file: &str, old: &str, new: &str) {
        assert!(self.read(file).contains(old));
        std::fs::write(self.path(file), self.read(file).replacen(old, new, 1)).unwrap();
    }

    fn open(&self) -> Explorer {
        Explorer::application(&self.path(""))
    }
}

#[test]
fn each_table_at_both_sizes() {
    let desk = HelpDesk::new();
    let mut explorer = desk.open();
    let views = [("queries", "T"), ("kinds", "K down"), ("indexes", "i"), ("trial", "A enter T")];
    for (name, keys) in views {
        explorer.press(keys);
        for (width, height) in [(120, 36), (80, 24)] {
            let name = format!("{name}-{width}x{height}");
            insta::assert_snapshot!(name, explorer.screen(width, height));
        }
    }
}

#[test]
fn a_query_comes_with_its_code_and_its_finding() {
    let mut explorer = Explorer::library();
    explorer.press("/ \"blurb\" tab").shows("this finds nothing: Book.blurb").press("F");
    let [TerminalTask::Visit(file, 30)] = &explorer.app.terminal_tasks[..] else { panic!() };
    assert!(file.ends_with("shelf/pages.py"));
    explorer.press("enter").shows("✗ finds nothing").lacks("✓ ok").press("esc");
    explorer.press("esc i / \"stars\" tab").shows("? unknown").shows("1 blind spot could be");
}

#[test]
fn a_query_opens_with_values_runs_on_a_stand_in_and_esc_comes_back() {
    let desk = HelpDesk::new();
    let mut explorer = desk.open();
    explorer.press("/ \"views.py:17\" enter").shows("stand-in data").shows("Made up: 2,000");
    assert!(!explorer.app.session.shown.as_ref().unwrap().results.is_empty());
    explorer.press("X").shows("stand-in");
    assert_eq!(explorer.app.session.workspace.snapshot().kinds().count(), 0);
    explorer.press("esc esc").shows("served by");
}

#[test]
fn a_trial_shows_what_breaks_and_what_merges_and_is_written_with_the_comments_kept() {
    let desk = HelpDesk::new();
    let before = desk.read("index.yaml");
    let mut explorer = desk.open();
    explorer.press("i / \"Ticket(tags,\" tab space").shows("1 query breaks");
    explorer.press("space").lacks("What if");
    explorer.press("esc / \"replaceable\" tab space").shows("1 query falls back to a merge");
    explorer.shows("~1.0 → ~");
    assert_eq!(desk.read("index.yaml"), before);

    explorer.press("W").shows("Changes to").press("enter").shows("removed 1 index");
    let removed = "- kind: Ticket\n  properties:\n  - name: team\n  - name: assignee\n  \
                   - name: created\n    direction: desc\n\n";
    assert_eq!(desk.read("index.yaml"), before.replace(removed, ""));
    explorer.lacks("What if").shows("6 indexes");
}

#[test]
fn an_edit_to_the_source_or_the_index_file_shows() {
    let desk = HelpDesk::new();
    let mut explorer = desk.open();
    explorer.shows("1 will fail");
    desk.edit("views.py", ".order(-Ticket.priority)", "");
    explorer.app.receive(Message::FilesChanged);
    explorer.settle();
    explorer.shows("no query will fail");

    desk.edit("index.yaml", "name: tags", "name: labels");
    explorer.app.receive(Message::FilesChanged);
    explorer.settle();
    explorer.shows("1 will fail").shows("3 indexes unused");
}

#[test]
fn an_assumption_is_changed_on_the_screen_and_kept_in_the_settings() {
    let desk = HelpDesk::new();
    let mut explorer = desk.open();
    explorer.press("% \"entities\" enter ctrl-u \"3000\" enter K").shows("3,000");
    let settings = desk.read("dslens.toml");
    assert!(settings.contains("entities = 3000") && settings.contains("# Billing"), "{settings}");
}

#[test]
fn an_index_file_alone_lists_its_indexes_with_no_standing() {
    let desk = HelpDesk::new();
    let mut explorer = Explorer::application(&desk.path("index.yaml"));
    explorer.shows("Ticket(customer, tags, created)").shows("Reply(ancestor, written)");
    explorer.shows("no queries").lacks("unused");
}

#[test]
fn the_audit_is_shared_as_markdown() {
    let mut explorer = Explorer::application(Path::new("tests/applications/library"));
    let markdown = explorer.press("x enter").copied();
    for part in ["dslens check fails", "pages.py:30", "dslens check tests/applications/library"] {
        assert!(markdown.contains(part), "{part} is not in:\n{markdown}");
    }
}

#[test]
fn the_lesson_on_the_application_starts_unsolved_and_its_solution_meets_the_goal() {
    let course = Course::built_in().unwrap();
    let lesson = &course.lessons[course.find("clean-up").unwrap()];
    let mut explorer = Explorer::start(Startup::on(lesson.open(&Progress::default()).unwrap()));
    let passes = |explorer: &Explorer| {
        lesson.check_indexes(explorer.app.session.overview.as_ref().unwrap()).passed
    };
    assert!(!passes(explorer.press("C")));
    assert!(passes(explorer.press("A enter")));
}

#[test]
fn random_keys_at_random_sizes_never_panic() {
    // These reach outside the test's own folder, or leave the application.
    let outside = ["O", "ctrl-o", ":", "I", "N", "q", "J"];
    let mut names: Vec<_> = COMMANDS.iter().flat_map(|command| command.keys.split(' ')).collect();
    names.retain(|name| !name.is_empty() && !outside.contains(name));
    names.extend([["esc", "enter", "down", "space", "C", "i"]; 8].concat());

    let desk = HelpDesk::new();
    desk.edit("dslens.toml", "2_000", "500");
    let mut explorer = desk.open();
    let mut random = fastrand::Rng::with_seed(2016);
    let mut frames_of_tables = 0;
    for _ in 0..600 {
        let (width, height) = *random.choice(&[(1, 1), (9, 2), (20, 7), (45, 14)]).unwrap();
        explorer.buffer(width, height);
        frames_of_tables += u32::from(explorer.screen(90, 22).contains(" kinds "));
        explorer.send(key(random.choice(&names).unwrap()));
        explorer.settle();
    }
    assert!(frames_of_tables > 100, "the walk hardly saw the tables");
}
