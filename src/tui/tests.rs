//! The builder on a test backend: snapshots of each view, flows, and random input.

use crossterm::event::{Event, MouseButton, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::style::Color;

use super::action::{Exit, TerminalTask};
use super::commands::COMMANDS;
use super::harness::{Explorer, key, mouse};
use super::paint;
use super::panes::Overlay;
use crate::workspace::Workspace;

#[test]
fn each_view_at_both_sizes() {
    let mut explorer =
        Explorer::books("SELECT * FROM Book WHERE title LIKE '%apple%' AND category = 'cooking'");
    let views = [
        ("results", "r"),
        ("inspector", "enter"),
        ("cost", "esc c"),
        ("trace", "t"),
        ("indexes", "i"),
        ("schema", "s down"),
        ("design", "v"),
        ("operators", "r a \"price\" enter"),
        ("why", "esc w"),
        ("help", "esc ?"),
    ];
    for (name, keys) in views {
        explorer.press(keys);
        for (width, height) in [(120, 36), (80, 24)] {
            insta::assert_snapshot!(
                format!("{name}-{width}x{height}"),
                explorer.screen(width, height)
            );
        }
    }
}

#[test]
fn bad_gql_gets_a_caret_and_leaves_the_last_result_marked_stale() {
    let mut explorer = Explorer::books("SELECT * FROM Book WHERE price = 300");
    explorer.send(key("e"));
    explorer.send(Event::Paste(" AND".to_owned()));
    explorer.settle();
    explorer.shows("^ expected a property").shows(" stale ").shows("results 3");
    explorer.press("enter u");
    assert!(!explorer.screen(120, 36).contains("stale"));
}

#[test]
fn the_builder_and_the_gql_edit_one_tree() {
    let mut explorer = Explorer::books("");
    explorer
        .press("a \"cat\" enter enter \"poe\" enter o \"stat\" enter \"!=\" enter \"unpub\" enter");
    assert_eq!(
        explorer.gql(),
        "SELECT * FROM Book WHERE category = 'poetry' OR status != 'unpublished'"
    );
    explorer.press("d a \"tags\" enter \"in\" enter \"sign\" tab \"awa\" tab enter L \"5\" enter");
    assert_eq!(
        explorer.gql(),
        "SELECT * FROM Book WHERE category = 'poetry' AND tags IN ARRAY('signed', 'award') LIMIT 5"
    );
    explorer.press("space").shows("off    tags IN");
    assert_eq!(explorer.gql(), "SELECT * FROM Book WHERE category = 'poetry' LIMIT 5");
    assert!(explorer.press("u").gql().contains("tags IN"));
    assert!(!explorer.press("U").gql().contains("tags IN"));
}

#[test]
fn a_page_is_described_designed_applied_and_written_without_a_file() {
    let mut explorer = Explorer::books(
        "SELECT * FROM Book WHERE category = 'poetry' AND title LIKE '%apple%' ORDER BY price, title LIMIT 5",
    );
    explorer.press("down [ @ down @ [ down down [").shows("maybe  category = @category");
    let page = "SELECT * FROM Book WHERE [[category = @category]] [[AND title LIKE CONCAT('%', @title, '%')]] ORDER BY [[price | title]] LIMIT 5";
    assert_eq!(explorer.gql(), page);
    assert_eq!(explorer.app.session.settings.bindings["title"].to_string(), "'apple'");

    explorer.press("v").shows("8 shapes under firestore, 1,000 searches a day");
    explorer.press("= enter \"often\" enter").shows("not of the form shown");
    explorer.press("ctrl-u \"90k/day\" enter").shows("90,000 searches a day");
    let indexes = explorer.app.session.workspace.snapshot().indexes().len();
    explorer.press("B").shows("drops nothing").press("enter").shows("applied the design");
    assert!(explorer.app.session.workspace.snapshot().indexes().len() > indexes);

    explorer.press("down enter");
    assert!(explorer.gql().ends_with("@title, '%') ORDER BY title LIMIT 5"), "{}", explorer.gql());
    let folder = tempfile::tempdir().unwrap();
    explorer
        .press("v")
        .shows("8 shapes")
        .press(&format!("W \"go\" enter ctrl-u \"{}\" enter", folder.path().display()));
    assert!(
        std::fs::read_to_string(folder.path().join("searches.go"))
            .unwrap()
            .contains("func SearchBook[")
    );
    assert_eq!(explorer.press("esc u").gql(), page);
}

#[test]
fn pasted_code_and_errors_are_read() {
    let mut explorer = Explorer::library();
    explorer.paste("    Loan.query(Loan.due < today)\r        .order(Loan.due)\r");
    assert_eq!(explorer.gql(), "SELECT * FROM Loan WHERE due < @due_before ORDER BY due");
    explorer.paste("recommended index is:\r- kind: Loan\r  properties:\r  - name: reader\r  - name: due\r    direction: desc");
    explorer.shows("the other direction").shows("pages.py:26").press("enter enter");
    explorer
        .shows("built Loan(reader, due desc)")
        .paste("no matching index found.")
        .shows("Native mode");
}

#[test]
fn a_refusal_leads_at_every_size_and_the_rewrite_is_the_way_out() {
    let mut explorer = Explorer::books("SELECT * FROM Book WHERE title LIKE '%apple%'");
    explorer.shows("Why · ✗ rejected").shows("→ answered here").shows("title_grams = 'ap'");
    explorer.press("Y").shows("clipboard: SELECT * FROM Book WHERE title_grams");
    for view in ["r", "c", "t", "v"] {
        let screen = explorer.press(view).screen(80, 24);
        assert!(screen.contains("firestore ✗ rejected") && !screen.contains("✓ runs"), "{screen}");
    }
}

#[test]
fn a_query_is_shared_as_markdown_with_the_command_that_reproduces_it() {
    let mut explorer = Explorer::books("SELECT * FROM Book WHERE title LIKE '%apple%'");
    let markdown = explorer.press("x enter").copied();
    for part in ["rejected", "title_grams = 'ap'", "```sh\ndslens explain"] {
        assert!(markdown.contains(part), "{part} is not in:\n{markdown}");
    }
}

#[test]
fn results_are_searched_and_their_columns_hidden_and_jumped_to() {
    let mut explorer = Explorer::books("");
    explorer.press("r / \"pineapple\" enter y");
    assert!(explorer.copied().contains("pineapple"), "{}", explorer.copied());
    explorer.press("| \"status\" enter y");
    assert!(explorer.copied().contains("publ") || explorer.copied().contains("discontinued"));
    explorer.press("-").lacks("published");
}

#[test]
fn a_value_picker_counts_under_the_other_filters() {
    let mut explorer = Explorer::books("SELECT * FROM Book WHERE category = 'cooking'");
    explorer.press("a \"tags\" enter enter \"signed\"").shows("113");
    explorer.press("esc esc esc a \"price>\"").shows("least").shows("median").shows("greatest");
}

#[test]
fn a_change_of_index_shows_the_work_before_and_after() {
    let gql = "SELECT * FROM Book WHERE category = 'cooking' AND tags = 'signed'";
    let mut explorer = Explorer::books(gql);
    let before = explorer.app.session.work().unwrap();
    explorer.press("i + \"category,tags\" enter enter");

    let after = explorer.app.session.work().unwrap();
    assert!(after.entries < before.entries);
    explorer.shows(&format!("{} → {} entries", before.entries, after.entries));
    assert!(!explorer.paste("SELECT * FROM Book").screen(120, 36).contains(" → "));
}

#[test]
fn completion_follows_the_grammar_and_history_is_kept() {
    let mut explorer = Explorer::books("");
    explorer.press("e space \"wh\" tab \"categ\" tab = space \"'poe\" tab enter");
    assert_eq!(explorer.gql(), "SELECT * FROM Book WHERE category = 'poetry' ");
    assert!(explorer.press("e ctrl-u up").gql().contains("'poetry'"));
}

#[test]
fn a_binding_is_asked_for_and_takes_the_type_of_its_property() {
    Explorer::books("SELECT * FROM Book WHERE price = :1")
        .shows("@1 has no value")
        .press("b \"300\" enter")
        .shows("results 3");
}

#[test]
fn rows_are_fetched_on_scroll_and_cells_make_filters() {
    let mut explorer = Explorer::books("");
    explorer.press("r G G");
    assert_eq!(explorer.app.session.shown.as_ref().unwrap().results.len(), 800);
    explorer.press("g right right f left > >");
    let first = &explorer.app.session.shown.as_ref().unwrap().results[0];
    let category = first.indexed_values("category")[0].as_text().unwrap().to_owned();
    assert_eq!(
        explorer.gql(),
        format!("SELECT * FROM Book WHERE category = '{category}' ORDER BY price DESC")
    );
    explorer.press("y");
    assert!(
        matches!(&explorer.app.terminal_tasks[..], [TerminalTask::Copy(text)] if text.parse::<u32>().is_ok())
    );
}

#[test]
fn switching_an_index_off_changes_the_verdict_and_the_pin_shows_the_difference() {
    let mut explorer =
        Explorer::books("SELECT * FROM Book WHERE category = 'poetry' ORDER BY price DESC LIMIT 5");
    explorer
        .shows("✓ ok")
        .press("c space i space")
        .shows("△ needs-index")
        .shows("○ off")
        .press("c")
        .shows("entities fetched  5 → ");
}

#[test]
fn editing_an_entity_says_how_many_index_rows_change() {
    let mut explorer = Explorer::awkward();
    explorer
        .press("r enter = \"tags\" enter ctrl-u \"ARRAY('b','c','d')\" enter")
        .shows("1 index row removed, 2 added")
        .shows("[2]: 'd'");
    explorer.press("d down enter").shows("results 2").press("+ enter").shows("KEY(Odd, 4)");
}

#[test]
fn quitting_with_unsaved_work_asks_and_a_saved_workspace_keeps_later_work() {
    let mut explorer = Explorer::awkward();
    explorer.press("ctrl-s \"first\" enter").shows("temporary, unsaved");
    explorer.press("q").shows("has unsaved work").press("esc");
    assert_eq!(explorer.app.exit, None);

    explorer.press("Z enter").shows("· workspace.redb").press("ctrl-s \"second\" enter q");
    assert_eq!(explorer.app.exit, Some(Exit::Chosen));
    let saved = Workspace::open(explorer.folder.path().join("workspace.redb")).unwrap();
    let statements = saved.workload(&Default::default()).unwrap().statements;
    assert_eq!(statements.iter().map(|it| it.heading()).collect::<Vec<_>>(), ["first", "second"]);
}

#[test]
fn a_file_of_the_users_is_replaced_only_on_a_yes_and_never_by_no_rows() {
    let mut explorer = Explorer::awkward();
    let path = explorer.folder.path().join("results.csv");
    let content = || std::fs::read_to_string(&path).unwrap();
    std::fs::write(&path, "mine").unwrap();
    explorer.press("X enter").shows("Replace").press("enter");
    assert_eq!(content(), "mine");

    explorer.press("X enter down enter").shows("wrote 3 rows");
    let exported = content();
    explorer.paste("SELECT * FROM Odd WHERE n = 8").press("X enter down enter");
    explorer.shows("nothing was written").shows("empty");
    assert_eq!(content(), exported);
}

#[test]
fn a_run_on_datastore_asks_whether_its_recipes_are_deployed_until_that_is_noted() {
    let mut explorer = Explorer::books("SELECT * FROM Book WHERE title LIKE '%apple%'");
    explorer.press(": \"Live\" enter").shows("Has production saved title_grams");
    explorer.press("down down enter").shows("Run on the project").press("esc");
    let settings = std::fs::read_to_string(explorer.folder.path().join("dslens.toml")).unwrap();
    assert_eq!(settings, "[kinds.Book]\ndeployed = [\"title_grams\"]\n");
    explorer.press(": \"Live\" enter").shows("Run on the project");
}

#[test]
fn data_is_shown_as_text_and_stays_aligned() {
    let mut explorer = Explorer::awkward();
    explorer.shows(r"bell\u{7}\u{1b}[31m\nline").shows("null").shows("\"\"").shows("–");
    let screen = explorer.screen(120, 36);
    let column_of = |text: &str| {
        screen.lines().find_map(|line| Some(paint::width(&line[..line.find(text)?]))).unwrap()
    };
    assert_eq!(column_of("[a, b]"), column_of("tags"));
}

#[test]
fn no_color_leaves_no_colour() {
    let mut explorer = Explorer::books("SELECT * FROM Book WHERE title LIKE '%apple%'");
    let is_plain = |buffer: Buffer| {
        buffer.content.iter().all(|cell| cell.fg == Color::Reset && cell.bg == Color::Reset)
    };
    assert!(!is_plain(explorer.buffer(120, 36)));
    explorer.app.session.theme.colour = false;
    for view in ["r", "c", "t", "i", "s", "v", "a"] {
        assert!(is_plain(explorer.press(view).buffer(120, 36)), "{view}");
    }
}

#[test]
fn a_click_reaches_what_was_drawn_there() {
    let mut explorer = Explorer::books("");
    let header = explorer.press("p p").screen(120, 36).lines().next().unwrap().to_owned();
    let column = paint::width(&header[..header.find("legacy").unwrap()]) as u16;
    explorer.send(mouse(MouseEventKind::Down(MouseButton::Left), column, 0));
    assert_eq!(explorer.app.session.settings.profile.name, "legacy");
}

#[test]
fn the_manual_lists_every_key() {
    let manual = include_str!("../../docs/explorer.md").replace("\\|", "|");
    for command in COMMANDS
        .iter()
        .filter(|command| !command.keys.is_empty() && !command.name.starts_with("Move"))
    {
        assert!(manual.contains(&format!("`{}`", command.shown_key())), "{}", command.name);
    }
}

#[test]
fn random_input_at_random_sizes_never_panics() {
    // These reach outside the test's own folder: other files, and the network.
    let outside = ["O", "ctrl-o", ":"];
    let mut names: Vec<_> = COMMANDS
        .iter()
        .flat_map(|command| command.keys.split(' '))
        .filter(|name| !name.is_empty() && !outside.contains(name))
        .collect();
    names.extend(["enter"; 25].into_iter().chain([
        "esc", "esc", "down", "down", "1", "2", "0", "'", "(", "%", ".", "東", "😀", "\u{301}",
    ]));
    let pastes = [
        "SELECT * FROM Odd WHERE text LIKE '%東%' OR n > 1",
        "SELECT tags WHERE",
        "SELECT * FROM Odd WHERE tags = 'a' AND tags = 'b' ORDER BY n",
        "\u{1b}[2J\n",
    ];
    let steps = std::env::var("PROPTEST_CASES").map_or(2500, |cases| cases.parse().unwrap());
    let (mut random, mut explorer, mut overlays) =
        (fastrand::Rng::with_seed(2009), Explorer::awkward(), 0);
    for _ in 0..steps {
        let event = match random.u8(..20) {
            0 => Event::Paste(random.choice(pastes).unwrap().to_owned()),
            1 => mouse(MouseEventKind::ScrollDown, random.u16(..90), random.u16(..20)),
            // Short of the footer, whose hints can be clicked.
            2 => mouse(MouseEventKind::Down(MouseButton::Left), random.u16(..90), random.u16(..20)),
            _ => key(random.choice(&names).unwrap()),
        };
        let (width, height) =
            *random.choice(&[(1, 1), (2, 9), (9, 2), (20, 7), (45, 14), (100, 30)]).unwrap();
        explorer.buffer(width, height);
        explorer.buffer(90, 22);
        explorer.send(event);
        explorer.settle();
        overlays += u32::from(matches!(explorer.app.panes.overlay, Some(Overlay::Picker(_))));
    }
    assert!(overlays > 50, "the walk hardly left the main screen");
}
