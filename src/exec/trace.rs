//! The executor's own moves, with the index rows around them, for watching a merge join.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use super::scan::{Extent, Scan};
use super::stream::{Result, Stream, UNREADABLE};
use super::{Context, Reach};
use crate::model::encoding::Decoder;
use crate::model::{Column, Entity, Key, Partition, Value};
use crate::plan::Branch;

const MAX_EVENTS: usize = 2000;
/// Rows kept on each side of one that a scan landed on.
const NEIGHBOURS: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Seek,
    Step,
    /// Every scan of the merge is on the same row.
    Match,
}

type Recorded = (Move, usize, Option<Vec<u8>>);

#[derive(Clone, Default)]
pub struct Recorder(Rc<RefCell<Vec<Recorded>>>);

impl Recorder {
    pub fn record(&self, how: Move, lane: usize, position: Option<&[u8]>) {
        let mut events = self.0.borrow_mut();
        if events.len() < MAX_EVENTS {
            events.push((how, lane, position.map(<[u8]>::to_vec)));
        }
    }
}

#[derive(Clone, Debug)]
pub struct Trace {
    pub lanes: Vec<Arc<Reach>>,
    /// The columns that the scans share, before the key.
    pub columns: Vec<Column>,
    /// False if the lanes are the branches of a union.
    pub is_merge: bool,
    /// In index order: the rows landed on and their neighbours.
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
    /// Into [`Trace::rows`]. `None` when the scan ran out.
    pub row: Option<usize>,
}

/// Chooses the scans that a trace follows: the first merge, or else scans that share an order.
pub struct Tracer<'a> {
    recorder: Option<Recorder>,
    lanes: Vec<Extent<'a>>,
    suffix: &'a [Column],
    is_merge: bool,
}

impl<'a> Tracer<'a> {
    const MAX_UNION_LANES: usize = 6;

    pub fn new(is_on: bool) -> Self {
        let recorder = if is_on { Some(Recorder::default()) } else { None };
        Self { recorder, lanes: Vec::new(), suffix: &[], is_merge: false }
    }

    pub fn follow(&mut self, branch: &'a Branch, extents: &[Extent<'a>], scans: &mut [Scan]) {
        let Some(recorder) = &self.recorder else { return };
        if self.lanes.is_empty() {
            (self.suffix, self.is_merge) = (&branch.need.suffix, scans.len() > 1);
        } else if self.is_merge
            || scans.len() > 1
            || self.suffix != branch.need.suffix
            || self.lanes.len() == Self::MAX_UNION_LANES
        {
            return;
        }
        for (extent, scan) in extents.iter().zip(scans) {
            scan.lane = Some((recorder.clone(), self.lanes.len()));
            self.lanes.push(extent.clone());
        }
    }

    /// Walks the lanes again to find the rows that the recorded moves passed. None of it is counted.
    pub fn finish(
        self,
        cx: Context<'_>,
        partition: &Partition,
        discards: &[Entity],
    ) -> Result<Option<Trace>> {
        let Some(recorder) = self.recorder.filter(|_| !self.lanes.is_empty()) else {
            return Ok(None);
        };
        let recorded = recorder.0.take();
        let mut shown = BTreeSet::new();
        for (lane, extent) in self.lanes.iter().enumerate() {
            let landings = recorded
                .iter()
                .filter(|event| event.1 == lane)
                .filter_map(|event| event.2.as_deref());
            collect_neighbours(cx, extent, landings, &mut shown)?;
        }
        let positions: Vec<_> = shown.into_iter().collect();
        let mut rows = Vec::new();
        for position in &positions {
            let mut decoder = Decoder::new(position);
            let values: Option<_> =
                self.suffix.iter().map(|column| decoder.column(column.direction)).collect();
            let (values, key) = values.zip(decoder.key(partition)).ok_or(UNREADABLE)?;
            rows.push(TraceRow {
                discarded: discards.iter().any(|entity| entity.key == key),
                values,
                key,
                places: Vec::new(),
            });
        }
        for extent in &self.lanes {
            let (mut scan, mut before) = (Scan::open(cx, extent)?, 0);
            scan.seek(&[])?;
            for (row, position) in rows.iter_mut().zip(&positions) {
                while scan.position().is_some_and(|own| own < position.as_slice()) {
                    before += 1;
                    scan.advance()?;
                }
                row.places.push((before, scan.position() == Some(position)));
            }
        }
        let event = |(how, lane, position): &Recorded| Event {
            how: *how,
            lane: *lane,
            row: position.as_ref().and_then(|position| positions.binary_search(position).ok()),
        };
        Ok(Some(Trace {
            lanes: self.lanes.into_iter().map(|extent| extent.reach).collect(),
            columns: self.suffix.to_vec(),
            is_merge: self.is_merge,
            rows,
            events: recorded.iter().map(event).collect(),
            truncated: recorded.len() == MAX_EVENTS,
        }))
    }
}

fn collect_neighbours<'a>(
    cx: Context<'_>,
    extent: &Extent<'_>,
    landings: impl Iterator<Item = &'a [u8]>,
    shown: &mut BTreeSet<Vec<u8>>,
) -> Result<()> {
    let mut scan = Scan::open(cx, extent)?;
    scan.seek(&[])?;
    let mut landings = landings.peekable();
    let mut behind = VecDeque::new();
    let mut owed = 0;
    while let Some(position) = scan.position().filter(|_| owed > 0 || landings.peek().is_some()) {
        while landings.next_if(|landing| *landing <= position).is_some() {
            shown.extend(behind.drain(..));
            owed = NEIGHBOURS + 1;
        }
        if owed > 0 {
            owed -= 1;
            shown.insert(position.to_vec());
        } else {
            behind.push_front(position.to_vec());
            behind.truncate(NEIGHBOURS);
        }
        scan.advance()?;
    }
    Ok(())
}
