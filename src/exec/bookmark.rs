//! Cursors, and the positions that lie between them. They are dslens's own, and mean nothing to
//! Datastore.
//!
//! ```text
//! 4 bytes    a checksum of the kind and the names of the order's columns
//! 1 byte     the number of columns
//! n bytes    each column's direction: 1 if descending
//! the rest   the position of the last row that was returned; empty before the first row
//! ```
//!
//! Routes with the same order share cursors, so a merge needs only one for all its queries. Queries
//! that run in turn have no common order, so their positions start with the query's number.
//! Queries of shards differ only in the shard's number, so their positions are kept as shard 0's.

use crate::derive::Shard;
use crate::model::encoding::{self, Decoder};
use crate::model::{Column, Direction, KEY, Value};
use crate::plan::Route;
use crate::query::Cursor;

/// The positions between a query's cursors. The start is included, and the end is not.
#[derive(Clone, Debug, Default)]
pub struct Bounds {
    pub start: Vec<u8>,
    pub end: Option<Vec<u8>>,
}

impl Bounds {
    /// Reads the cursors of the route's query. `None` if one is not a place in this route's order.
    pub fn of(route: &Route) -> Option<Self> {
        let mut bounds = Self::default();
        if let Some(start) = &route.query.paging.start {
            bounds.start = first_position_past(start, route)?;
        }
        if let Some(end) = &route.query.paging.end {
            bounds.end = Some(first_position_past(end, route)?);
        }
        Some(bounds)
    }

    pub fn contains(&self, position: &[u8]) -> bool {
        position >= self.start.as_slice() && self.is_before_end(position)
    }

    #[inline]
    pub(super) fn is_before_end(&self, position: &[u8]) -> bool {
        self.end.as_deref().is_none_or(|end| position < end)
    }

    /// The part that the query numbered `sent` has to read. `None` if it need not be sent at all.
    pub(super) fn for_query(&self, route: &Route, sent: usize) -> Option<Self> {
        if route.sorts_in_client() {
            // The cursors are places in the client's order, which no index has.
            return Some(Self::default());
        }
        if !route.runs_in_turn() {
            let mut own = self.clone();
            if let Some(&shard) = route.shards().get(sent) {
                let prefix = shard_prefix(route, shard);
                for position in std::iter::once(&mut own.start).chain(&mut own.end) {
                    replace_start(position, &prefix);
                }
            }
            return Some(own);
        }

        // The first byte of each bound is the number of the query that it lies in.
        let number = sent as u8;
        let mut own = Self::default();
        match self.start.split_first() {
            Some((first, _)) if *first > number => return None,
            Some((first, position)) if *first == number => own.start = position.to_vec(),
            _ => {}
        }
        if let Some(end) = &self.end {
            let (last, position) = end.split_first()?;
            if *last < number {
                return None;
            }
            if *last == number {
                own.end = Some(position.to_vec());
            }
        }
        Some(own)
    }
}

/// Overwrites `place` with where a position of the query numbered `sent` lies in the route's order.
pub(super) fn write_place(route: &Route, sent: usize, position: &[u8], place: &mut Vec<u8>) {
    place.clear();
    if route.runs_in_turn() {
        place.push(sent as u8);
    }
    place.extend_from_slice(position);
    if !route.shards().is_empty() && !route.runs_in_turn() {
        replace_start(place, &shard_prefix(route, 0));
    }
}

/// The bytes that every position in one shard starts with. All shards have equally many.
pub(super) fn shard_prefix(route: &Route, shard: u8) -> Vec<u8> {
    let first_column = route.sent.first().and_then(|sent| sent.plan.order.first());
    let direction = first_column.map_or(Direction::Asc, |column| column.direction);

    // What two values of the shard have in common leaves out whatever ends a text.
    let prefix = Shard::prefix(shard);
    let first = encoding::encode(&Value::Text(format!("{prefix}0")), direction);
    let second = encoding::encode(&Value::Text(format!("{prefix}1")), direction);
    first
        .into_iter()
        .zip(second)
        .take_while(|(own, other)| own == other)
        .map(|(own, _)| own)
        .collect()
}

/// A position that is too short lies before or after every row, and is left as it is.
fn replace_start(position: &mut [u8], prefix: &[u8]) {
    if let Some(start) = position.get_mut(..prefix.len()) {
        start.copy_from_slice(prefix);
    }
}

/// The cursor just after a position. An empty position gives the cursor before every row.
pub(super) fn after(position: &[u8], route: &Route) -> Cursor {
    let order = route.order();
    let mut bytes = checksum(route).to_vec();
    bytes.push(order.len() as u8);
    for column in &order {
        bytes.push(match column.direction {
            Direction::Asc => 0,
            Direction::Desc => 1,
        });
    }
    bytes.extend_from_slice(position);
    Cursor(bytes)
}

/// Whether the rows come one query after another, and the client leaves them in that order.
fn is_ordered_by_query(route: &Route) -> bool {
    route.runs_in_turn() && !route.sorts_in_client()
}

/// Leaves out the key and the directions, so that a reversed query can share a cursor.
fn checksum(route: &Route) -> [u8; 4] {
    let mut names = Vec::new();
    names.extend(route.query.kind_name().map(str::to_owned));
    if is_ordered_by_query(route) {
        names.extend(route.sent.iter().map(|sent| format!("{:?}", sent.plan.order)));
    } else {
        let columns = route.order().into_iter().map(|column| column.name);
        names.extend(columns.filter(|name| name != KEY));
    }
    crc32c::crc32c(names.join("\0").as_bytes()).to_le_bytes()
}

/// Splits a cursor into its directions and its position. `None` if it is not of this route.
fn unpack<'a>(Cursor(bytes): &'a Cursor, route: &Route) -> Option<(Vec<Direction>, &'a [u8])> {
    let rest = bytes.strip_prefix(&checksum(route))?;
    let (column_count, rest) = rest.split_first()?;
    let (flags, position) = rest.split_at_checked(usize::from(*column_count))?;
    let directions =
        flags.iter().map(|flag| if *flag == 1 { Direction::Desc } else { Direction::Asc });
    Some((directions.collect(), position))
}

/// The first position past the cursor. With DISTINCT, it is past the rest of that row's group too.
fn first_position_past(cursor: &Cursor, route: &Route) -> Option<Vec<u8>> {
    let (written_directions, position) = unpack(cursor, route)?;
    let order = route.order();
    let directions: Vec<Direction> = order.iter().map(|column| column.direction).collect();
    let is_same_order = written_directions == directions;

    if position.is_empty() {
        // The place before every row is, in the reverse order, the place after them all.
        return Some(if is_same_order { Vec::new() } else { encoding::after(&[]) });
    }
    if is_ordered_by_query(route) {
        return Some(encoding::after(position));
    }

    let mut decoder = Decoder::new(position);
    let mut values = Vec::new();
    for direction in &written_directions {
        values.push(decoder.column(*direction)?);
    }
    let key = decoder.key(&route.query.partition)?;
    let path = encoding::encode_path(&key);

    if is_same_order {
        let group_columns =
            route.sent.first().and_then(|sent| sent.plan.group_columns(&sent.query));
        let passed = match group_columns {
            Some(count) => encode_columns(values.get(..count)?, &order),
            None => [encode_columns(&values, &order), path].concat(),
        };
        return Some(encoding::after(&passed));
    }

    // A query whose last sort is the key may use the cursor with every sort reversed. It then starts
    // with the cursor's own row.
    if !are_opposite(written_directions, directions) {
        return None;
    }
    values.push(Value::Key(key));
    Some([encode_columns(&values, &order), path].concat())
}

/// Whether two orders that end with the key are each other's reverse. Only the one with a
/// descending key has it as a column; in the other, the path stands for it.
fn are_opposite(mut first: Vec<Direction>, mut second: Vec<Direction>) -> bool {
    if first.len() < second.len() {
        first.push(Direction::Asc);
    } else {
        second.push(Direction::Asc);
    }
    first.iter().map(|direction| direction.reversed()).eq(second)
}

fn encode_columns(values: &[Value], order: &[Column]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (value, column) in values.iter().zip(order) {
        encoding::put_column(&mut bytes, value, column.direction);
    }
    bytes
}
