//! The zig-zag on plain integers, for as long as every scan stays inside one block.
//!
//! Keys with numeric ids differ only in their last few bytes, so a position can be compared as one
//! number. The moves are exactly those of [`super::zig_zag::ZigZag`], and so are the counts.

use crate::store::Tails;

/// One scan's share of the merge.
pub struct Lane<'a> {
    pub tails: Tails<'a>,
    pub moves: Moves,
}

#[derive(Clone, Copy, Default)]
pub struct Moves {
    /// Rows between where the scan started and where it is.
    pub distance: usize,
    pub steps: u64,
    pub seeks: u64,
}

/// Where a zig-zag is in its round.
#[derive(Clone, Copy, Default)]
pub struct Turn {
    pub next: usize,
    /// Scans in a row that were found on the target.
    pub agreeing: usize,
}

impl Turn {
    #[inline]
    pub fn pass(&mut self, agreed: bool, scans: usize) {
        self.agreeing = if agreed { self.agreeing + 1 } else { 1 };
        self.next = if self.next + 1 == scans { 0 } else { self.next + 1 };
    }
}

/// Stops before a move that would leave a lane, or on a match unless `counting`.
/// Returns the matches that it went past.
pub fn run(lanes: &mut [Lane<'_>], target: &mut u64, turn: &mut Turn, counting: bool) -> u64 {
    let (scans, mut passed) = (lanes.len(), 0);
    loop {
        while turn.agreeing < scans {
            let Lane { tails, moves } = &mut lanes[turn.next];
            let mut position = tails.get(moves.distance);
            if position < *target {
                let Some(found) = tails.seek(moves.distance + 1, *target) else { return passed };
                (moves.distance, moves.seeks) = (found, moves.seeks + 1);
                position = tails.get(found);
            }
            turn.pass(position == *target, scans);
            *target = position;
        }
        if !counting || lanes.iter().any(|lane| lane.moves.distance + 1 == lane.tails.len()) {
            return passed;
        }
        for Lane { tails, moves } in lanes.iter_mut() {
            (moves.distance, moves.steps) = (moves.distance + 1, moves.steps + 1);
            *target = tails.get(moves.distance).max(*target);
        }
        (passed, *turn) = (passed + 1, Turn::default());
    }
}

#[allow(clippy::unwrap_used)]
#[cfg(test)]
mod tests {
    use crate::exec::Window;
    use crate::formats::{Found, ImportOptions, Input};
    use crate::model::Progress;
    use crate::store::Store;
    use crate::{Request, Workspace};

    /// A traced run never merges as integers, so it is the reference.
    #[test]
    fn merging_as_integers_changes_no_row_and_no_count() {
        let mut rng = fastrand::Rng::with_seed(3);
        let ids = (1..9000).chain(62_000..70_000).chain((1..4000).map(|n| n << 40 | n));
        let rows =
            ids.map(|id: u64| format!("{id},{},{},{}\n", rng.u8(..2), rng.u8(..3), rng.u8(..40)));
        let csv = format!("__key__,a,b,c\n{}", rows.collect::<String>()).leak();
        let (workspace, progress) =
            (Workspace::over(Store::in_memory()).unwrap(), Progress::default());
        let mut found = Found::default();
        ["T.csv", "Longer.csv"]
            .iter()
            .for_each(|name| found.add(Input::embedded(name, csv.as_bytes())));
        workspace.import(&found.into(), &ImportOptions::default(), &progress).unwrap();

        for kind in ["T", "Longer"] {
            let below = format!("a = 0 AND c = 1 AND __key__ < KEY({kind}, 65000)");
            for filter in [
                "a = 1",
                "a = 1 AND b = 2",
                "a = 0 AND b = 0 AND c = 7",
                "a = 1 AND c IN ARRAY(1, 2)",
                &below,
            ] {
                for (select, limit) in [("COUNT(*)", ""), ("__key__", ""), ("__key__", "LIMIT 33")]
                {
                    let gql = format!("SELECT {select} FROM {kind} WHERE {filter} {limit}");
                    let [quick, traced] = [false, true].map(|trace| {
                        let routing = workspace.route(Request::new(&gql), &progress).unwrap();
                        let report =
                            routing.collect(&Window { trace, ..Window::ALL }, &progress).unwrap();
                        let run = report.run();
                        (format!("{:?} {:?}", run.tree, run.usage), run.rows, report.results)
                    });
                    assert!(quick.1 > 0 && quick == traced, "{gql}\n{}\n{}", quick.0, traced.0);
                }
            }
        }
    }
}
