//! Turns a plan into streams.
//!
//! Each branch reads one or more ranges: `a != 1` has two, and a kindless query has one for each
//! kind. Each range is a merge join of the branch's scans, and the plan is the union of them all.

use std::ops::Range;
use std::sync::Arc;

use super::fill::Fill;
use super::scan::{Extent, IndexScan};
use super::sieve::{Sieve, allowed_in_suffix};
use super::stream::{Result, Stream};
use super::trace::Tracer;
use super::union::Union;
use super::zig_zag::ZigZag;
use super::{Context, ScanReach};
use crate::model::{Direction, KEY, Partition, Value, encoding};
use crate::plan::{Branch, Plan};
use crate::query::{Interval, ValueSet};
use crate::store::Kind;

/// One unbroken run of a branch's index.
struct BranchRange {
    /// The values of the first column after the prefix, or of the key if there is no such column.
    values: Interval,
    positions: Range<Vec<u8>>,
}

/// Opens every scan of the plan, and joins them into one stream in the plan's order.
pub fn stream_for<'a>(
    cx: Context<'a>,
    plan: &'a Plan,
    partition: &Partition,
    tracer: &mut Tracer<'a>,
) -> Result<Box<dyn Stream>> {
    let mut streams = Vec::new();
    for branch in &plan.branches {
        let kinds = kinds_read(cx, branch, partition);
        for range in ranges(branch) {
            for kind in &kinds {
                let extents = extents(branch, *kind, &range);
                let mut scans = Vec::new();
                for extent in &extents {
                    scans.push(IndexScan::open(cx, extent)?);
                }
                tracer.follow(branch, &extents, &mut scans);

                let joined = Box::new(ZigZag::new(scans));
                let sieved = Sieve::around(joined, branch, partition);
                streams.push(Fill::around(sieved, &plan.order, &branch.slots, partition));
            }
        }
    }
    Ok(Union::of(streams))
}

/// A kind with no entities is `None`. It is still scanned, so that the plan shows the scan.
fn kinds_read<'a>(
    cx: Context<'a>,
    branch: &Branch,
    partition: &Partition,
) -> Vec<Option<&'a Kind>> {
    match branch.need.kind.as_str() {
        // A kindless query has an empty kind, and reads every kind.
        "" => cx.snapshot.kinds_in(partition).map(Some).collect(),
        name => vec![cx.snapshot.kind(partition, name)],
    }
}

fn ranges(branch: &Branch) -> Vec<BranchRange> {
    let Some(first_column) = branch.need.suffix.first() else { return key_ranges(branch) };
    // Only the first column's values can narrow a scan. The sieve tests the later ones.
    let allowed = allowed_in_suffix(branch).next().flatten();
    let mut ranges = Vec::new();
    for values in intervals_or_all(allowed) {
        let positions = values.rows(first_column.direction);
        ranges.push(BranchRange { values, positions });
    }
    ranges
}

/// The ranges of a branch in key order, where an ancestor is just one more range of keys.
fn key_ranges(branch: &Branch) -> Vec<BranchRange> {
    let family_start =
        branch.need.ancestor.as_ref().map(encoding::ancestor_prefix).unwrap_or_default();
    let family_end = encoding::after(&family_start);

    let mut ranges = Vec::new();
    for values in intervals_or_all(branch.keys.as_ref()) {
        let paths = values.rows_by(Direction::Asc, |value| match value {
            Value::Key(key) => encoding::encode_path(key),
            _ => Vec::new(),
        });
        let positions = paths.start.max(family_start.clone())..paths.end.min(family_end.clone());
        ranges.push(BranchRange { values, positions });
    }
    ranges
}

fn intervals_or_all(allowed: Option<&ValueSet>) -> Vec<Interval> {
    match allowed {
        Some(values) => values.intervals().to_vec(),
        None => vec![Interval::ALL],
    }
}

/// What each of the branch's scans covers, for one range of one kind.
fn extents<'a>(branch: &Branch, kind: Option<&'a Kind>, range: &BranchRange) -> Vec<Extent<'a>> {
    // In key order an ancestor is read as a range of keys, and not as part of the prefix.
    let (column, under) = match branch.need.suffix.first() {
        Some(first) => (first.name.as_str(), None),
        None => (KEY, branch.need.ancestor.as_ref()),
    };
    let mut extents = Vec::new();
    for planned in &branch.scans {
        let mut scan = planned.clone();
        if let Some(kind) = kind {
            // The plan of a kindless query names no kind, so each scan is given its own.
            scan.index.kind.clone_from(&kind.name);
        }
        let reach = ScanReach {
            scan,
            column: column.to_owned(),
            interval: range.values.clone(),
            under: under.cloned(),
        };
        extents.push(Extent { kind, reach: Arc::new(reach), range: range.positions.clone() });
    }
    extents
}
