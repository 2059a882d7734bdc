//! Each limit ends the work, and says so where a query may have been lost.

use super::{TestApplication, check, ndb};
use crate::query::MAX_SHAPES;
use crate::scan::{Doubt, Site};

/// Makes `count` lines of source from their numbers.
fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

fn only_site(source: &str) -> Site {
    let mut sites = TestApplication::new(source).scan().sites;
    assert_eq!(sites.len(), 1);
    sites.remove(0)
}

#[test]
fn a_site_with_too_many_shapes_keeps_the_simplest() {
    let branches = lines(20, |n| format!("  if given.p{n}: q = q.filter(Book.p{n} == 1)"));
    let site =
        only_site(&ndb(&format!("def find(given):\n  q = Book.query()\n{branches}  q.fetch()")));
    assert_eq!(site.doubts, [Doubt::TooManyShapes]);
    assert_eq!(site.shapes.len(), MAX_SHAPES);

    let with_one_filter = site.shapes.iter().filter(|it| it.query.filter.tests().count() == 1);
    assert_eq!(with_one_filter.count(), 20);
}

#[test]
fn branches_that_no_query_depends_on_add_no_paths() {
    let branches = lines(60, |n| format!("  if given.p{n}: total = {n}"));
    check(
        &ndb(&format!("def find(given):\n{branches}  Book.query(Book.year == total).fetch()")),
        "SELECT * FROM Book WHERE year = @year",
    );
}

#[test]
fn callers_are_followed_eight_levels_up_and_no_further() {
    for (levels, doubts) in [(8, vec![]), (9, vec![Doubt::TooDeep])] {
        let middle = lines(levels - 1, |n| format!("def level{}(): return level{n}()", n + 1));
        let top = format!("def top(): level{}().fetch()", levels - 1);
        let site = only_site(&ndb(&format!("def level0(): return Book.query()\n{middle}{top}")));
        assert_eq!(site.doubts, doubts, "with {levels} levels");
    }
}

#[test]
fn a_chain_of_helpers_is_followed_only_so_deep() {
    let helpers = lines(20, |n| format!("def step{n}(q): return step{}(q)", n + 1));
    check(
        &ndb(&format!("{helpers}def find(): step0(Book.query()).fetch()")),
        "
        SELECT * FROM Book
        unresolved: it passes through more calls than are followed
        ",
    );
}

#[test]
fn a_function_that_runs_out_of_steps_still_gives_its_site() {
    check(
        &ndb("
            def find():
                ten = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
                [e for a in ten for b in ten for c in ten for d in ten for e in ten]
                Book.query().fetch()
            "),
        "
        SELECT * FROM Book
        unresolved: its function is too long to follow to the end
        ",
    );
}

#[test]
fn a_list_that_keeps_doubling_becomes_unknown() {
    let doublings = lines(64, |_| "  sorts = sorts + sorts".to_owned());
    let code = format!(
        "def find():\n  sorts = [Book.year]\n{doublings}  Book.query().order(*sorts).fetch()"
    );
    assert!(only_site(&ndb(&code)).doubts.contains(&Doubt::Property));
}

#[test]
fn definitions_that_refer_to_themselves_are_unknown() {
    check(
        &ndb("
            FIRST = SECOND
            SECOND = FIRST
            class Loop(Loop):
                pass
            def find():
                Book.query().order(FIRST, Loop.sort()).fetch()
            "),
        "
        SELECT * FROM Book
        unresolved: a property's name is known only at run time
        ",
    );
}

#[test]
fn a_file_that_is_nested_too_deeply_is_skipped() {
    let nested = format!("{}Book.query(){}", "(\n".repeat(500), "\n)".repeat(500));
    check(&ndb(&nested), "skipped app.py: it is nested past the limit of 400 levels");
}

#[test]
fn a_minified_file_is_skipped() {
    check(&ndb(&"Book.query();".repeat(1000)), "skipped app.py: it is minified");
}

#[test]
fn lists_that_are_mixed_again_and_again_do_not_use_up_the_steps() {
    let mixing = lines(200, |n| format!("  rows = [1] + rows if given.p{n} else [2] + rows"));
    let start = "def find(given):\n  rows = []\n";
    let site = only_site(&ndb(&format!("{start}{mixing}  Book.query().fetch()")));
    assert_eq!(site.doubts, []);
}
