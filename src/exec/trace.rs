//! The executor's own moves, with the index rows around them, for watching a merge join.
//!
//! While the query runs, each scan that is followed records only where it lands. Such a scan is a
//! *lane*. Afterwards the lanes are walked again, uncounted, to find the rows beside the landings
//! and how many rows each seek skipped.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use super::scan::{Extent, IndexScan};
use super::stream::{Result, Stream, UNREADABLE};
use super::{Context, ScanReach};
use crate::model::encoding::Decoder;
use crate::model::{Column, Entity, Key, Partition, Value};
use crate::plan::Branch;

const MAX_EVENTS: usize = 2000;
const MAX_UNION_LANES: usize = 6;
/// How many rows are shown on each side of one that a scan landed on.
const NEIGHBOURS: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Seek,
    Step,
    /// Every scan of the merge is on the same row.
    Match,
}

#[derive(Clone, Debug)]
pub struct Trace {
    pub lanes: Vec<Arc<ScanReach>>,
    /// The columns that the scans share, before the key.
    pub columns: Vec<Column>,
    /// False if the lanes are the branches of a union.
    pub is_merge: bool,
    /// The rows landed on and their neighbours, in index order.
    pub rows: Vec<TraceRow>,
    pub events: Vec<Event>,
    /// Whether the query went on past the last event.
    pub truncated: bool,
}

#[derive(Clone, Debug)]
pub struct TraceRow {
    /// One for each of [`Trace::columns`].
    pub values: Vec<Value>,
    pub key: Key,
    /// For each lane: how many of its rows come before this one, and whether it has this one.
    pub places: Vec<(u64, bool)>,
    /// Whether the residual filter threw its entity away.
    pub discarded: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub how: Move,
    pub lane: usize,
    /// An index into [`Trace::rows`]. It is `None` when the scan ran out.
    pub row: Option<usize>,
}

struct RecordedMove {
    how: Move,
    lane: usize,
    /// `None` when the scan ran out.
    position: Option<Vec<u8>>,
}

/// The moves of all lanes, in the order that they were made.
type MoveLog = Rc<RefCell<Vec<RecordedMove>>>;

/// What one scan writes its moves with.
pub struct LaneRecorder {
    lane: usize,
    log: MoveLog,
}

impl LaneRecorder {
    pub fn record(&self, how: Move, position: Option<&[u8]>) {
        let mut log = self.log.borrow_mut();
        if log.len() < MAX_EVENTS {
            log.push(RecordedMove { how, lane: self.lane, position: position.map(<[u8]>::to_vec) });
        }
    }
}

/// Chooses the scans that a trace follows, and makes the trace from their moves.
pub struct Tracer<'a> {
    /// `None` if no trace is wanted.
    log: Option<MoveLog>,
    lanes: Vec<Extent<'a>>,
    /// The columns that the lanes share.
    suffix: &'a [Column],
    is_merge: bool,
}

impl<'a> Tracer<'a> {
    pub fn new(is_on: bool) -> Self {
        let log = if is_on { Some(MoveLog::default()) } else { None };
        Self { log, lanes: Vec::new(), suffix: &[], is_merge: false }
    }

    /// Offers it the scans of one range of a branch. It follows the first that it is offered. If
    /// that is a single scan, it also follows later single scans in the same order.
    pub fn follow(&mut self, branch: &'a Branch, extents: &[Extent<'a>], scans: &mut [IndexScan]) {
        let Some(log) = &self.log else { return };
        let is_merge = scans.len() > 1;
        if self.lanes.is_empty() {
            self.suffix = &branch.need.suffix;
            self.is_merge = is_merge;
        } else {
            let joins_union = !self.is_merge && !is_merge && self.suffix == branch.need.suffix;
            if !joins_union || self.lanes.len() == MAX_UNION_LANES {
                return;
            }
        }
        for (extent, scan) in extents.iter().zip(scans) {
            scan.recorder = Some(LaneRecorder { lane: self.lanes.len(), log: log.clone() });
            self.lanes.push(extent.clone());
        }
    }

    /// Makes the trace. `discards` are the entities that the residual filter threw away.
    pub fn finish(
        self,
        cx: Context<'_>,
        partition: &Partition,
        discards: &[Entity],
    ) -> Result<Option<Trace>> {
        let Some(log) = &self.log else { return Ok(None) };
        if self.lanes.is_empty() {
            return Ok(None);
        }
        let moves = log.take();
        let positions = self.positions_to_show(cx, &moves)?;

        let mut rows = Vec::new();
        for position in &positions {
            rows.push(self.decode_row(position, partition, discards).ok_or(UNREADABLE)?);
        }
        for extent in &self.lanes {
            add_places(IndexScan::open(cx, extent)?, &positions, &mut rows)?;
        }

        let mut events = Vec::new();
        for RecordedMove { how, lane, position } in &moves {
            let row = position.as_ref().and_then(|landing| positions.binary_search(landing).ok());
            events.push(Event { how: *how, lane: *lane, row });
        }
        Ok(Some(Trace {
            lanes: self.lanes.into_iter().map(|extent| extent.reach).collect(),
            columns: self.suffix.to_vec(),
            is_merge: self.is_merge,
            rows,
            events,
            truncated: moves.len() == MAX_EVENTS,
        }))
    }

    /// Every landing and its neighbours, in order.
    fn positions_to_show(&self, cx: Context<'_>, moves: &[RecordedMove]) -> Result<Vec<Vec<u8>>> {
        let mut shown = BTreeSet::new();
        for (lane, extent) in self.lanes.iter().enumerate() {
            let own_moves = moves.iter().filter(|recorded| recorded.lane == lane);
            let landings = own_moves.filter_map(|recorded| recorded.position.as_deref());
            collect_neighbours(IndexScan::open(cx, extent)?, landings, &mut shown)?;
        }
        Ok(shown.into_iter().collect())
    }

    /// The row has no places yet. `None` if the position is damaged.
    fn decode_row(
        &self,
        position: &[u8],
        partition: &Partition,
        discards: &[Entity],
    ) -> Option<TraceRow> {
        let mut decoder = Decoder::new(position);
        let mut values = Vec::new();
        for column in self.suffix {
            values.push(decoder.column(column.direction)?);
        }
        let key = decoder.key(partition)?;
        let discarded = discards.iter().any(|entity| entity.key == key);
        Some(TraceRow { values, key, places: Vec::new(), discarded })
    }
}

/// Walks one lane from its start, and adds to `shown` each landing with the rows beside it.
fn collect_neighbours<'a>(
    mut scan: IndexScan,
    landings: impl Iterator<Item = &'a [u8]>,
    shown: &mut BTreeSet<Vec<u8>>,
) -> Result<()> {
    let mut landings = landings.peekable();
    // The latest rows that were passed over, in case the next one is a landing.
    let mut behind = VecDeque::new();
    let mut still_to_show = 0;

    scan.seek(&[])?;
    while still_to_show > 0 || landings.peek().is_some() {
        let Some(position) = scan.position() else { break };
        while landings.next_if(|landing| *landing <= position).is_some() {
            shown.extend(behind.drain(..));
            // The landing itself is shown, and then the rows after it.
            still_to_show = NEIGHBOURS + 1;
        }
        if still_to_show > 0 {
            still_to_show -= 1;
            shown.insert(position.to_vec());
        } else {
            behind.push_front(position.to_vec());
            behind.truncate(NEIGHBOURS);
        }
        scan.advance()?;
    }
    Ok(())
}

/// Walks one lane from its start, and gives each row its place in that lane.
fn add_places(mut scan: IndexScan, positions: &[Vec<u8>], rows: &mut [TraceRow]) -> Result<()> {
    let mut rows_before = 0;
    scan.seek(&[])?;
    for (row, position) in rows.iter_mut().zip(positions) {
        while scan.position().is_some_and(|own| own < position.as_slice()) {
            rows_before += 1;
            scan.advance()?;
        }
        let is_in_lane = scan.position() == Some(position);
        row.places.push((rows_before, is_in_lane));
    }
    Ok(())
}
