//! Cursors: a checksum of the kind and column names, each column's direction, and a position.
//! They are dslens's own, and mean nothing to Datastore.
//!
//! Routes with the same order share cursors, so a merge needs only one for all its queries. Queries
//! that run in turn have no common order, and their position starts with the query's number.

use crate::model::encoding::{self, Decoder};
use crate::model::{Direction, KEY, Value};
use crate::plan::Route;
use crate::query::Cursor;

/// The positions between a query's cursors.
#[derive(Clone, Debug, Default)]
pub struct Bounds {
    pub start: Vec<u8>,
    pub end: Option<Vec<u8>>,
}

impl Bounds {
    /// `None` if a cursor is not a place in this route's order.
    pub fn of(route: &Route) -> Option<Self> {
        let mut bounds = Self::default();
        if let Some(start) = &route.query.paging.start {
            bounds.start = first_past(start, route)?;
        }
        if let Some(end) = &route.query.paging.end {
            bounds.end = Some(first_past(end, route)?);
        }
        Some(bounds)
    }

    pub fn contains(&self, position: &[u8]) -> bool {
        *position >= *self.start && self.end.as_deref().is_none_or(|end| position < end)
    }

    /// The part that one of the route's queries has to read. `None` if it need not be sent.
    pub(super) fn for_query(&self, route: &Route, sent: usize) -> Option<Self> {
        if route.sorts_in_client() {
            return Some(Self::default());
        }
        if !route.runs_in_turn() {
            return Some(self.clone());
        }
        let number = [sent as u8];
        let within = |bound: &[u8]| bound.strip_prefix(&number).map(<[u8]>::to_vec);
        if self.start >= encoding::after(&number) && within(&self.start).is_none() {
            return None;
        }
        let end = match &self.end {
            Some(end) if end[..] < number[..] => return None,
            Some(end) => within(end),
            None => None,
        };
        Some(Self { start: within(&self.start).unwrap_or_default(), end })
    }
}

/// Overwrites `place` with where a position of the query numbered `sent` lies in the route's order.
pub(super) fn write_place(route: &Route, sent: usize, position: &[u8], place: &mut Vec<u8>) {
    place.clear();
    if route.runs_in_turn() {
        place.push(sent as u8);
    }
    place.extend_from_slice(position);
}

fn is_in_turn(route: &Route) -> bool {
    route.runs_in_turn() && !route.sorts_in_client()
}

fn stamp(route: &Route) -> [u8; 4] {
    let mut names: Vec<_> = route.query.kind_name().map(str::to_owned).into_iter().collect();
    if is_in_turn(route) {
        names.extend(route.sent.iter().map(|sent| format!("{:?}", sent.plan.order)));
    } else {
        names.extend(route.order().into_iter().map(|it| it.name).filter(|name| name != KEY));
    }
    crc32c::crc32c(names.join("\0").as_bytes()).to_le_bytes()
}

/// An empty position is the place before every row.
pub(super) fn after(position: &[u8], route: &Route) -> Cursor {
    let order = route.order();
    let mut bytes = stamp(route).to_vec();
    bytes.push(order.len() as u8);
    bytes.extend(order.iter().map(|column| u8::from(column.direction == Direction::Desc)));
    bytes.extend_from_slice(position);
    Cursor(bytes)
}

/// The first position past the cursor; with DISTINCT, past the rest of that row's group too.
fn first_past(Cursor(bytes): &Cursor, route: &Route) -> Option<Vec<u8>> {
    let (count, rest) = bytes.strip_prefix(&stamp(route))?.split_first()?;
    let (flags, position) = rest.split_at_checked(usize::from(*count))?;
    let direction = |flag: &u8| if *flag == 1 { Direction::Desc } else { Direction::Asc };
    let mut was: Vec<_> = flags.iter().map(direction).collect();
    let order = route.order();
    let mut is: Vec<_> = order.iter().map(|column| column.direction).collect();
    if position.is_empty() || is_in_turn(route) {
        return match position {
            [] if was == is => Some(Vec::new()),
            [] => Some(encoding::after(&[])),
            _ => Some(encoding::after(position)),
        };
    }

    let mut decoder = Decoder::new(position);
    let mut values =
        was.iter().map(|direction| decoder.column(*direction)).collect::<Option<Vec<_>>>()?;
    let key = decoder.key(&route.query.partition)?;
    let encoded = |values: &[Value]| {
        let mut bytes = Vec::new();
        values
            .iter()
            .zip(&order)
            .for_each(|(it, column)| encoding::put_column(&mut bytes, it, column.direction));
        bytes
    };
    if was == is {
        let group = route.sent.first().and_then(|sent| sent.plan.group_columns(&sent.query));
        return Some(match group {
            Some(columns) => encoding::after(&encoded(values.get(..columns)?)),
            None => encoding::after(&[encoded(&values), encoding::encode_path(&key)].concat()),
        });
    }
    // A query whose last sort is the key may use the cursor with every sort reversed, and then starts
    // with the cursor's own row. Exactly one of the two orders has the key as a column, descending.
    let shorter = if was.len() < is.len() { &mut was } else { &mut is };
    shorter.push(Direction::Asc);
    if !was.iter().map(|direction| direction.reversed()).eq(is) {
        return None;
    }
    values.push(Value::Key(key.clone()));
    Some([encoded(&values), encoding::encode_path(&key)].concat())
}
