//! The merge join: the positions that all of several scans have.
//!
//! The scans are visited in turn. One that is behind the target seeks to it, and if it overshoots,
//! its position is the new target. The target only rises, so the walk ends.
//!
//! ```text
//! color = 'red'   1  2  3     7     9
//! size = 'L'            3  5     8  9
//!
//! red starts at 1.  L seeks 1, lands on 3.  red seeks 3, skipping 2, and has it: a match.
//! Both step: 7 and 5.  L seeks 7, lands on 8.  red seeks 8, lands on 9.  L seeks 9: a match.
//! ```
//!
//! Each landing is one entry, so the work follows how the scans interleave, and not their lengths.

use std::cmp::Ordering;

use super::integer_merge::{self, Moves, OnMatch, Turn};
use super::scan::IndexScan;
use super::stream::{Result, Stream};
use super::trace::Move;
use super::{Node, Operator};
use crate::store::{compare, tail};

/// Setting up the integer merge costs several moves. So it waits for this many turns, as a sign
/// that it will pay.
const TURNS_BEFORE_INTEGER_MERGE: u32 = 12;

pub struct ZigZag {
    scans: Vec<IndexScan>,
    /// No position before this one is in all the scans, but for the matches already given.
    target: Vec<u8>,
    /// Whether every scan is on the target.
    matched: bool,
    started: bool,
    matches: u64,
    /// What the integer merge is to do on a match.
    on_match: OnMatch,
    turns_until_integer_merge: u32,
}

impl ZigZag {
    pub fn new(scans: Vec<IndexScan>) -> Self {
        Self {
            scans,
            target: Vec::new(),
            matched: false,
            started: false,
            matches: 0,
            on_match: OnMatch::Stop,
            turns_until_integer_merge: TURNS_BEFORE_INTEGER_MERGE,
        }
    }

    /// Raises the target until every scan is on it, or until one runs out.
    fn converge(&mut self) -> Result<()> {
        self.matched = false;
        if self.on_match == OnMatch::Stop {
            // The integer merge would stop at the next match, so earlier turns say nothing for it.
            self.turns_until_integer_merge = TURNS_BEFORE_INTEGER_MERGE;
        }

        let scan_count = self.scans.len();
        let mut turn = Turn::default();
        while turn.agreeing < scan_count {
            let scan = &mut self.scans[turn.next];
            let mut ordering = scan.position().map(|position| compare(position, &self.target));
            if !scan.started || ordering == Some(Ordering::Less) {
                scan.move_to(&self.target)?;
                ordering = scan.position().map(|position| compare(position, &self.target));
            }
            // A scan that has run out ends the join, since no later position can be in them all.
            let (Some(ordering), Some(position)) = (ordering, scan.position()) else {
                return Ok(());
            };
            debug_assert!(ordering.is_ge(), "a seek never lands before its target");
            if ordering.is_ne() {
                position.clone_into(&mut self.target);
            }
            turn.pass(ordering.is_eq(), scan_count);

            self.turns_until_integer_merge -= 1;
            if self.turns_until_integer_merge == 0 {
                self.merge_as_integers(&mut turn)?;
            }
        }

        debug_assert!(self.scans.iter().all(|scan| scan.position() == Some(&self.target)));
        self.matched = !self.scans.is_empty();
        self.matches += 1;
        if let Some(recorder) = self.scans.first().and_then(|scan| scan.recorder.as_ref()) {
            recorder.record(Move::Match, Some(&self.target));
        }
        Ok(())
    }

    /// Hands the walk to the integer merge, if every scan's block suits it, and takes it back.
    fn merge_as_integers(&mut self, turn: &mut Turn) -> Result<()> {
        self.turns_until_integer_merge = TURNS_BEFORE_INTEGER_MERGE;
        let lanes = self.scans.iter().map(|scan| scan.integer_lane(&self.target));
        let Some(mut lanes) = lanes.collect::<Option<Vec<_>>>() else { return Ok(()) };

        let mut target_tail = tail(&self.target);
        self.matches += integer_merge::run(&mut lanes, &mut target_tail, turn, self.on_match);
        // From the end, since a position may be shorter than a tail.
        for (byte, new_byte) in self.target.iter_mut().rev().zip(target_tail.to_le_bytes()) {
            *byte = new_byte;
        }

        let moves: Vec<Moves> = lanes.iter().map(|lane| lane.moves).collect();
        let seeks: u64 = moves.iter().map(|moves| moves.seeks).sum();
        if seeks > u64::from(TURNS_BEFORE_INTEGER_MERGE) / 2 {
            // It has paid, so it goes on as soon as a scan has entered its next block.
            self.turns_until_integer_merge = 1;
        }
        for (scan, moves) in self.scans.iter_mut().zip(moves) {
            scan.catch_up(moves)?;
        }
        Ok(())
    }
}

impl Stream for ZigZag {
    fn position(&self) -> Option<&[u8]> {
        if self.matched { Some(&self.target) } else { None }
    }

    fn advance(&mut self) -> Result<()> {
        self.matched = false;
        for scan in &mut self.scans {
            scan.advance()?;
            let Some(position) = scan.position() else { return Ok(()) };
            if compare(position, &self.target).is_gt() {
                position.clone_into(&mut self.target);
            }
        }
        self.converge()
    }

    fn seek(&mut self, target: &[u8]) -> Result<()> {
        if self.started && self.position().is_none_or(|position| position >= target) {
            return Ok(());
        }
        self.started = true;
        target.clone_into(&mut self.target);
        self.converge()
    }

    fn count(&mut self) -> Result<u64> {
        // The current match is in `matches` already, and belongs to this count.
        let earlier_matches = if self.matched { self.matches - 1 } else { self.matches };
        self.on_match = OnMatch::Count;
        while self.matched {
            self.advance()?;
        }
        Ok(self.matches - earlier_matches)
    }

    fn node(&self) -> Node {
        let mut scans: Vec<Node> = self.scans.iter().map(IndexScan::node).collect();
        // A join of one scan is only that scan, and is shown as such.
        if scans.len() == 1 {
            return scans.remove(0);
        }
        Node::over(Operator::ZigZag, self.matches, scans)
    }
}

#[cfg(test)]
mod tests {
    use crate::exec::Window;
    use crate::formats::{Found, ImportOptions, Input};
    use crate::model::text::joined;
    use crate::model::{Entity, Progress};
    use crate::store::Store;
    use crate::{Request, Workspace};

    /// Imports the same CSV once under each of the file names, which give the kinds.
    fn import(store: Store, file_names: &[&'static str], csv: String) -> Workspace {
        let csv = csv.leak().as_bytes();
        let mut found = Found::default();
        for name in file_names {
            found.add(Input::embedded(name, csv));
        }
        let workspace = Workspace::over(store).unwrap();
        workspace.import(&found.into(), &ImportOptions::default(), &Progress::default()).unwrap();
        workspace
    }

    /// On disk, a second run follows the links that the first left between cached blocks.
    #[test]
    fn a_merge_of_names_over_many_blocks_finds_every_match_each_time() {
        let mut rng = fastrand::Rng::with_seed(4);
        let rows: Vec<[u16; 3]> =
            (0..12_000).map(|_| [rng.u16(..2), rng.u16(..3), rng.u16(..900)]).collect();
        let mut csv = "__key__,a,b,c\n".to_owned();
        for [a, b, c] in &rows {
            let name: String = (0..rng.usize(12..40)).map(|_| rng.alphabetic()).collect();
            csv += &format!("{name},{a},{b},{c}\n");
        }
        let workspace = import(Store::temporary().unwrap(), &["T.csv"], csv);

        for wanted in [&[1, 2][..], &[1, 2, 7], &[0, 2], &[1, 2], &[1, 2, 7]] {
            let pairs = ["a", "b", "c"].iter().zip(wanted);
            let filter = joined(pairs.map(|(name, value)| format!("{name} = {value}")), " AND ");
            let gql = format!("SELECT __key__ FROM T WHERE {filter}");
            let expected = rows.iter().filter(|row| row.starts_with(wanted)).count();
            assert!(expected > 0, "{gql}");

            let report = workspace.run(&Request::new(&gql)).unwrap();
            assert_eq!(report.results.len(), expected, "{gql}");
        }
    }

    /// The counts of every operator and request, and the rows, of which there must be some.
    fn counts_and_rows(workspace: &Workspace, gql: &str, window: &Window) -> (String, Vec<Entity>) {
        let progress = Progress::default();
        let routing = workspace.route(Request::new(gql), &progress).unwrap();
        let report = routing.collect(window, &progress).unwrap();
        let run = report.run();
        assert!(run.rows > 0, "{gql}");
        (format!("{} {:?} {:?}", run.rows, run.tree, run.usage), report.results)
    }

    /// A traced run never merges as integers, so it is the reference.
    #[test]
    fn merging_as_integers_changes_no_row_and_no_count() {
        let mut rng = fastrand::Rng::with_seed(3);
        // The ids cross from one length of encoding to the next.
        let large_ids = (1..4000u64).map(|number| number << 40 | number);
        let mut csv = "__key__,a,b,c\n".to_owned();
        for id in (1..9000).chain(62_000..70_000).chain(large_ids) {
            csv += &format!("{id},{},{},{}\n", rng.u8(..2), rng.u8(..3), rng.u8(..40));
        }
        // With the shorter kind, a whole position is shorter than a tail.
        let workspace = import(Store::in_memory(), &["T.csv", "Longer.csv"], csv);
        let traced = Window { trace: true, ..Window::ALL };

        for kind in ["T", "Longer"] {
            for filter in [
                "a = 1",
                "a = 1 AND b = 2",
                "a = 0 AND b = 0 AND c = 7",
                "a = 1 AND c IN ARRAY(1, 2)",
                &format!("a = 0 AND c = 1 AND __key__ < KEY({kind}, 65000)"),
            ] {
                for gql in [
                    format!("SELECT COUNT(*) FROM {kind} WHERE {filter}"),
                    format!("SELECT __key__ FROM {kind} WHERE {filter}"),
                    format!("SELECT __key__ FROM {kind} WHERE {filter} LIMIT 33"),
                ] {
                    let quick = counts_and_rows(&workspace, &gql, &Window::ALL);
                    let reference = counts_and_rows(&workspace, &gql, &traced);
                    assert!(quick == reference, "{gql}\n{}\n{}", quick.0, reference.0);
                }
            }
        }
    }
}
