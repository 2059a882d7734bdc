//! Readers and writers in several processes at once.

use dslens::{Request, Workspace};

use crate::{BUILD, COUNT, DB, DERIVE, Desk, IMPORT, text};

#[test]
fn queries_see_whole_imports_while_a_reader_keeps_its_view() {
    let desk = Desk::with_books(1000);
    let reader = Workspace::open(desk.path(DB)).unwrap();
    std::thread::scope(|scope| {
        let writer =
            scope.spawn(|| [IMPORT, DERIVE, IMPORT, BUILD, IMPORT].map(|args| desk.ok(args)));
        let mut last = 0;
        while !writer.is_finished() {
            let counts =
                [(); 3].map(|()| scope.spawn(|| desk.count())).map(|it| it.join().unwrap());
            assert!(counts.iter().all(|count| count % 1000 == 0 && *count >= last), "{counts:?}");
            last = counts[0];
        }
    });
    assert_eq!(desk.count(), 4000);
    assert_eq!(reader.run(&Request::new(COUNT)).unwrap().to_json()["stats"]["rows"], 1000);
    desk.ok(&["verify"]);
}

#[test]
fn writers_take_turns() {
    let desk = Desk::with_books(300);
    for writer in [(); 4].map(|()| desk.command(IMPORT).spawn().unwrap()) {
        let output = writer.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", text(&output.stderr));
    }
    assert_eq!(desk.count(), 1500);
    desk.ok(&["verify"]);
}

#[test]
fn a_writer_that_never_finishes_stops_writers_with_a_message_and_readers_not_at_all() {
    let desk = Desk::with_books(10);
    let database = desk.database();
    let txn = database.begin_write().unwrap();
    assert_eq!(desk.count(), 10);
    let refused = desk.run(IMPORT);
    assert_eq!(refused.status.code(), Some(2));
    assert!(text(&refused.stderr).contains("another process is writing"), "{refused:?}");
    drop(txn);
    desk.ok(IMPORT);
    assert_eq!(desk.count(), 20);
}
