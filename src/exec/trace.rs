//! The executor's own moves, with the index rows around them, for watching a merge join.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use super::Context;
use super::scan::{Extent, Scan};
use super::source::Tracer;
use super::stream::{Result, Stream, UNREADABLE};
use crate::model::encoding::Decoder;
use crate::model::{Column, Entity, Key, Value};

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
    /// Each scan's label.
    pub lanes: Vec<String>,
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

impl Trace {
    /// Walks the lanes again to find the rows that the recorded moves passed. None of it is counted.
    pub(super) fn of(
        cx: Context<'_>,
        tracer: Tracer<'_>,
        discards: &[Entity],
    ) -> Result<Option<Self>> {
        let Some(recorder) = tracer.recorder.filter(|_| !tracer.lanes.is_empty()) else {
            return Ok(None);
        };
        let recorded = recorder.0.take();
        let mut shown = BTreeSet::new();
        for (lane, extent) in tracer.lanes.iter().enumerate() {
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
                tracer.suffix.iter().map(|column| decoder.column(column.direction)).collect();
            let (values, key) = values.zip(decoder.key(cx.namespace)).ok_or(UNREADABLE)?;
            rows.push(TraceRow {
                discarded: discards.iter().any(|entity| entity.key == key),
                values,
                key,
                places: Vec::new(),
            });
        }
        for extent in &tracer.lanes {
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
        Ok(Some(Self {
            lanes: tracer.lanes.into_iter().map(|extent| extent.label).collect(),
            columns: tracer.suffix.to_vec(),
            is_merge: tracer.is_merge,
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
