//! Telling which entities an earlier page has returned, with nothing but a cursor to go by.
//!
//! An entity can have several places in a route's order: one for each element of a list that is a
//! column, and one for each query that finds it. It belongs at the first of them. A run drops the
//! later ones by remembering keys, but the next page remembers nothing. So the client works out the
//! first place from the entity's own values, and drops the entity if that lies before the cursor.
//!
//! ```text
//! ORDER BY tags LIMIT 1        A has tags 1 and 3; B has tag 2
//!
//! index rows   (1, A) │ (2, B)  (3, A)
//!                     cursor
//! ```
//!
//! The second page meets A at (3, A). Its first place is (1, A), before the cursor, so it is dropped.

use super::bookmark;
use crate::model::{Column, Direction, Entity, Value, encoding};
use crate::plan::{Branch, Route, Slot};

/// Whether one of the route's queries has a row for `entity` before the position `start`.
/// The entity must have the derived properties that those queries name.
pub(super) fn came_before(start: &[u8], entity: &Entity, route: &Route) -> bool {
    let mut place = Vec::new();
    for (number, sent) in route.sent.iter().enumerate() {
        for branch in &sent.plan.branches {
            let Some(position) = first_position(entity, branch, &sent.plan.order) else { continue };
            bookmark::write_place(route, number, &position, &mut place);
            if place.as_slice() < start {
                return true;
            }
        }
    }
    false
}

/// The least position at which `branch` finds the entity, or `None` if it does not find it.
fn first_position(entity: &Entity, branch: &Branch, order: &[Column]) -> Option<Vec<u8>> {
    if !meets_equalities_and_key_filters(entity, branch) {
        return None;
    }
    let mut position = Vec::new();
    for (column, slot) in order.iter().zip(&branch.slots) {
        let value = first_value(entity, column, slot)?;
        encoding::put_column(&mut position, &value, column.direction);
    }
    encoding::put_path(&mut position, &entity.key);
    Some(position)
}

fn meets_equalities_and_key_filters(entity: &Entity, branch: &Branch) -> bool {
    if let Some(ancestor) = &branch.need.ancestor
        && !entity.key.has_ancestor(ancestor)
    {
        return false;
    }
    if let Some(keys) = &branch.keys
        && !keys.contains(&Value::Key(entity.key.clone()))
    {
        return false;
    }
    branch.need.equalities.iter().all(|(property, wanted)| {
        entity.indexed_values(property).iter().any(|value| value.index_eq(wanted))
    })
}

/// The entity's first value for a column, among those that the branch allows there.
fn first_value(entity: &Entity, column: &Column, slot: &Slot) -> Option<Value> {
    let allowed = match slot {
        Slot::Constant(value) => return Some(value.clone()),
        Slot::Key => return Some(Value::Key(entity.key.clone())),
        Slot::Stored(allowed) => allowed,
    };
    let mut values = entity.indexed_values(&column.name);
    if let Some(allowed) = allowed {
        values.retain(|value| allowed.contains(value));
    }
    match column.direction {
        Direction::Asc => values.into_iter().next(),
        Direction::Desc => values.pop(),
    }
}
