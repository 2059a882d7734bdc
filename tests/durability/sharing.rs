//! Readers and writers in several processes at once.

use dslens::{Request, Workspace};

use crate::{BUILD, COUNT, DB, DERIVE, IMPORT, Sandbox, text};

#[test]
fn queries_see_whole_imports_while_a_reader_keeps_its_view() {
    let sandbox = Sandbox::with_books(1000);
    let reader = Workspace::open(sandbox.path(DB)).unwrap();
    std::thread::scope(|scope| {
        let writer =
            scope.spawn(|| [IMPORT, DERIVE, IMPORT, BUILD, IMPORT].map(|args| sandbox.ok(args)));
        let mut last = 0;
        while !writer.is_finished() {
            let queries = [(); 3].map(|()| scope.spawn(|| sandbox.count()));
            let counts = queries.map(|query| query.join().unwrap());
            assert!(counts.iter().all(|count| count % 1000 == 0 && *count >= last), "{counts:?}");
            last = counts[0];
        }
    });
    assert_eq!(sandbox.count(), 4000);
    assert_eq!(reader.run(&Request::new(COUNT)).unwrap().to_json()["stats"]["rows"], 1000);
    sandbox.ok(&["verify"]);
}

#[test]
fn writers_take_turns() {
    let sandbox = Sandbox::with_books(300);
    for writer in [(); 4].map(|()| sandbox.command(IMPORT).spawn().unwrap()) {
        let output = writer.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", text(&output.stderr));
    }
    assert_eq!(sandbox.count(), 1500);
    sandbox.ok(&["verify"]);
}

#[test]
fn a_writer_that_never_finishes_stops_writers_with_a_message_and_readers_not_at_all() {
    let sandbox = Sandbox::with_books(10);
    let database = sandbox.database();
    let txn = database.begin_write().unwrap();
    assert_eq!(sandbox.count(), 10);
    let refused = sandbox.run(IMPORT);
    assert_eq!(refused.status.code(), Some(2));
    assert!(text(&refused.stderr).contains("another process is writing"), "{refused:?}");
    drop(txn);
    sandbox.ok(IMPORT);
    assert_eq!(sandbox.count(), 20);
}
