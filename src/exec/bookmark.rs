//! Cursors: a checksum of the kind and column names, each column's direction, and a position.
//! They are dslens's own, and mean nothing to Datastore.

use crate::model::encoding::{self, Decoder};
use crate::model::{Column, Direction, KEY, Value};
use crate::query::Query;

fn stamp(query: &Query, order: &[Column]) -> [u8; 4] {
    let names = order.iter().map(|column| column.name.as_str()).filter(|name| *name != KEY);
    let text: Vec<_> = query.kind_name().into_iter().chain(names).collect();
    crc32c::crc32c(text.join("\0").as_bytes()).to_le_bytes()
}

pub fn after(position: &[u8], query: &Query, order: &[Column]) -> Vec<u8> {
    let directions = order.iter().map(|column| u8::from(column.direction == Direction::Desc));
    stamp(query, order)
        .into_iter()
        .chain([order.len() as u8])
        .chain(directions)
        .chain(position.iter().copied())
        .collect()
}

/// The first position past the cursor. A query whose last sort is the key may use the cursor with
/// every sort reversed; it then starts with the row that the cursor was taken after.
/// With DISTINCT over `group_columns`, it is past the rest of that row's group too.
pub fn resume_at(
    cursor: &[u8],
    query: &Query,
    order: &[Column],
    group_columns: Option<usize>,
    namespace: &str,
) -> Option<Vec<u8>> {
    let (count, rest) = cursor.strip_prefix(&stamp(query, order))?.split_first()?;
    let (directions, position) = rest.split_at_checked(usize::from(*count))?;
    let mut was: Vec<_> = directions
        .iter()
        .map(|flag| if *flag == 1 { Direction::Desc } else { Direction::Asc })
        .collect();
    let mut decoder = Decoder::new(position);
    let mut values =
        was.iter().map(|direction| decoder.column(*direction)).collect::<Option<Vec<_>>>()?;
    let key = decoder.key(namespace)?;
    let mut is: Vec<_> = order.iter().map(|column| column.direction).collect();
    if was == is {
        let Some(columns) = group_columns else { return Some(encoding::after(position)) };
        let mut group = Decoder::new(position);
        is.iter().take(columns).try_for_each(|direction| group.raw_column(*direction).map(drop))?;
        return Some(encoding::after(&position[..position.len() - group.rest().len()]));
    }
    // Exactly one of the two orders spells out its final key, as a descending column.
    let shorter = if was.len() < is.len() { &mut was } else { &mut is };
    shorter.push(Direction::Asc);
    if !was.iter().map(|direction| direction.reversed()).eq(is) {
        return None;
    }
    values.push(Value::Key(key.clone()));
    let mut start = Vec::new();
    values
        .iter()
        .zip(order)
        .for_each(|(value, column)| encoding::put_column(&mut start, value, column.direction));
    encoding::put_path(&mut start, &key);
    Some(start)
}
