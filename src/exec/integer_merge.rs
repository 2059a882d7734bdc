//! The zig-zag on plain integers, for as long as every scan stays inside one block.
//!
//! Keys with numeric ids differ only in their last few bytes, so the *tail* of a position, its last
//! eight bytes, can be compared as one number:
//!
//! ```text
//! KEY(Book, 258)    B o o k 00 2b 01 02 00
//! KEY(Book, 300)    B o o k 00 2b 01 2c 00
//!                     └───── the tail ───┘
//! ```
//!
//! The moves are exactly those of [`super::zig_zag::ZigZag`], and so are the counts. They are only
//! tallied here, and each scan catches up with its lane afterwards.

use crate::store::Tails;

/// One scan's share of the merge.
pub struct IntegerLane<'a> {
    /// The tails of the block's rows, from the one that the scan is on.
    pub tails: Tails<'a>,
    pub moves: Moves,
}

/// What a lane has done.
#[derive(Clone, Copy, Default)]
pub struct Moves {
    /// How many rows it is past the one that the scan is on.
    pub distance: usize,
    pub steps: u64,
    pub seeks: u64,
}

/// Where a zig-zag is in its round of the scans.
#[derive(Clone, Copy, Default)]
pub struct Turn {
    /// The scan to visit next.
    pub next: usize,
    /// How many scans in a row were found on the target. When that is all of them, it is a match.
    pub agreeing: usize,
}

impl Turn {
    /// Goes on to the next scan. If this one did not agree, its position is the new target, and it
    /// is the first to be on that.
    #[inline]
    pub fn pass(&mut self, agreed: bool, scan_count: usize) {
        self.agreeing = if agreed { self.agreeing + 1 } else { 1 };
        self.next = if self.next + 1 == scan_count { 0 } else { self.next + 1 };
    }
}

/// What the merge does when every scan is on the target.
#[derive(Clone, Copy, PartialEq)]
pub enum OnMatch {
    Stop,
    /// Only the number of matches is wanted, so it counts this one and goes on.
    Count,
}

/// Goes on with a zig-zag from `target` and `turn`, and leaves them where it stops. That is before
/// any move that would leave a lane, or on a match. Returns how many matches it went past.
pub fn run(
    lanes: &mut [IntegerLane<'_>],
    target: &mut u64,
    turn: &mut Turn,
    on_match: OnMatch,
) -> u64 {
    let lane_count = lanes.len();
    let mut matches_passed = 0;
    loop {
        while turn.agreeing < lane_count {
            let IntegerLane { tails, moves } = &mut lanes[turn.next];
            let mut position = tails.get(moves.distance);
            if position < *target {
                let Some(found) = tails.seek(moves.distance + 1, *target) else {
                    return matches_passed;
                };
                moves.distance = found;
                moves.seeks += 1;
                position = tails.get(found);
            }
            turn.pass(position == *target, lane_count);
            *target = position;
        }

        if on_match == OnMatch::Stop || lanes.iter().any(IntegerLane::is_on_last_row) {
            return matches_passed;
        }
        for IntegerLane { tails, moves } in lanes.iter_mut() {
            moves.distance += 1;
            moves.steps += 1;
            *target = tails.get(moves.distance).max(*target);
        }
        matches_passed += 1;
        *turn = Turn::default();
    }
}

impl IntegerLane<'_> {
    #[inline]
    fn is_on_last_row(&self) -> bool {
        self.moves.distance + 1 == self.tails.len()
    }
}
