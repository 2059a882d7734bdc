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

use super::integer_merge::{self, Turn};
use super::scan::Scan;
use super::stream::{Result, Stream};
use super::trace::Move;
use super::{Node, Operator};
use crate::store::{compare, tail};

/// Setting the integer merge up costs several moves, so it waits for this many as a sign that it will pay.
const PATIENCE: u32 = 12;

pub struct ZigZag {
    scans: Vec<Scan>,
    target: Vec<u8>,
    matched: bool,
    started: bool,
    matches: u64,
    /// Whether only the number of matches is wanted, so that the integer merge need not stop at each.
    counting: bool,
    /// Until the next attempt to merge as integers.
    turns_left: u32,
}

impl ZigZag {
    pub fn new(scans: Vec<Scan>) -> Self {
        Self {
            scans,
            target: Vec::new(),
            matched: false,
            started: false,
            matches: 0,
            counting: false,
            turns_left: PATIENCE,
        }
    }

    fn merge_as_integers(&mut self, turn: &mut Turn) -> Result<()> {
        self.turns_left = PATIENCE;
        let lanes = self.scans.iter().map(|scan| scan.integer_lane(&self.target));
        let Some(mut lanes) = lanes.collect::<Option<Vec<_>>>() else { return Ok(()) };
        let mut target = tail(&self.target);
        self.matches += integer_merge::run(&mut lanes, &mut target, turn, self.counting);
        self.target.iter_mut().rev().zip(target.to_le_bytes()).for_each(|(old, new)| *old = new);
        let moves: Vec<_> = lanes.iter().map(|lane| lane.moves).collect();
        if moves.iter().map(|it| it.seeks).sum::<u64>() > u64::from(PATIENCE) / 2 {
            // It has paid, so it goes on as soon as a scan has entered its next block.
            self.turns_left = 1;
        }
        self.scans.iter_mut().zip(moves).try_for_each(|(scan, moves)| scan.catch_up(moves))
    }

    fn converge(&mut self) -> Result<()> {
        self.matched = false;
        let (mut turn, scans) = (Turn::default(), self.scans.len());
        if !self.counting {
            self.turns_left = PATIENCE;
        }
        while turn.agreeing < scans {
            let scan = &mut self.scans[turn.next];
            let mut standing = scan.position().map(|position| compare(position, &self.target));
            if !scan.started || standing.is_some_and(|standing| standing.is_lt()) {
                scan.move_to(&self.target)?;
                standing = scan.position().map(|position| compare(position, &self.target));
            }
            let (Some(standing), Some(position)) = (standing, scan.position()) else {
                return Ok(());
            };
            debug_assert!(standing.is_ge(), "a seek never lands before its target");
            if standing.is_ne() {
                position.clone_into(&mut self.target);
            }
            turn.pass(standing.is_eq(), scans);
            self.turns_left -= 1;
            if self.turns_left == 0 {
                self.merge_as_integers(&mut turn)?;
            }
        }
        debug_assert!(self.scans.iter().all(|scan| scan.position() == Some(&self.target)));
        self.matched = !self.scans.is_empty();
        self.matches += 1;
        if let Some((recorder, lane)) = self.scans.first().and_then(|scan| scan.lane.as_ref()) {
            recorder.record(Move::Match, *lane, Some(&self.target));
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
        let earlier = self.matches - u64::from(self.matched);
        self.counting = true;
        while self.matched {
            self.advance()?;
        }
        Ok(self.matches - earlier)
    }

    fn node(&self) -> Node {
        let mut scans: Vec<_> = self.scans.iter().map(Scan::node).collect();
        if scans.len() == 1 {
            return scans.remove(0);
        }
        Node::over(Operator::ZigZag, self.matches, scans)
    }
}

#[allow(clippy::unwrap_used)]
#[cfg(test)]
mod tests {
    use crate::formats::{Found, ImportOptions, Input};
    use crate::model::Progress;
    use crate::store::Store;
    use crate::{Request, Workspace};

    /// On disk, a second run follows the links that the first left between cached blocks.
    #[test]
    fn a_merge_of_names_over_many_blocks_finds_every_match_each_time() {
        let mut rng = fastrand::Rng::with_seed(4);
        let rows: Vec<_> =
            (0..12_000).map(|_| [rng.u16(..2), rng.u16(..3), rng.u16(..900)]).collect();
        let mut csv = "__key__,a,b,c\n".to_owned();
        for [a, b, c] in &rows {
            let name: String = (0..rng.usize(12..40)).map(|_| rng.alphabetic()).collect();
            csv += &format!("{name},{a},{b},{c}\n");
        }
        let (workspace, mut found) =
            (Workspace::over(Store::temporary().unwrap()).unwrap(), Found::default());
        found.add(Input::embedded("T.csv", csv.leak().as_bytes()));
        workspace.import(&found.into(), &ImportOptions::default(), &Progress::default()).unwrap();

        for wanted in [&[1, 2][..], &[1, 2, 7], &[0, 2], &[1, 2], &[1, 2, 7]] {
            let tests: Vec<_> = wanted
                .iter()
                .zip(["a", "b", "c"])
                .map(|(n, name)| format!("{name} = {n}"))
                .collect();
            let gql = format!("SELECT __key__ FROM T WHERE {}", tests.join(" AND "));
            let expected = rows.iter().filter(|row| row.starts_with(wanted)).count();
            assert!(expected > 0, "{gql}");
            assert_eq!(
                workspace.run(&Request::new(&gql)).unwrap().results.len(),
                expected,
                "{gql}"
            );
        }
    }
}
