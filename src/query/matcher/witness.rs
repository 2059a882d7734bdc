//! Whether a choice of values that meets a filter is also a row of Datastore's index.
//!
//! An equality holds whichever value is chosen, but an index places the entity only at the value
//! that the equality names, unless a range is on that column too.
//!
//! ```text
//! tags = [1, 2, 3], ORDER BY tags
//!
//! tags = 2                 has a row at 2
//! tags = 2 OR other = 1    has a row at 2, and at 1 and 3 too if the other side holds
//! tags = 2 AND tags > 0    has rows at 1, 2 and 3
//! ```
//!
//! So it matters which side of each OR holds. A [`Witness`] is one way through the ORs, reduced to
//! what it asks of each column, and the choice is a row if some witness allows it.

use super::predicate::{ColumnSlot, Predicate};
use super::{Chosen, Sought};
use crate::model::{Direction, Entity, Value};
use crate::query::ValueSet;

/// One way of meeting the filter. Each field is a set of slots, with a bit for each.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Witness {
    /// An equality is on the slot.
    has_equality: u64,
    /// An equality names the chosen value.
    names_chosen: u64,
    /// An equality is met only by values that come before the chosen one.
    names_only_earlier: u64,
    /// A range accepts the chosen value.
    has_range: u64,
}

impl Witness {
    fn and(self, other: Self) -> Self {
        Self {
            has_equality: self.has_equality | other.has_equality,
            names_chosen: self.names_chosen | other.names_chosen,
            names_only_earlier: self.names_only_earlier | other.names_only_earlier,
            has_range: self.has_range | other.has_range,
        }
    }

    /// Whether this way of meeting the filter puts a row at the chosen values. A slot that has an
    /// equality and no range must be at a value that the equality names.
    fn allows(self, sought: Sought) -> bool {
        let fixed_by_equality = self.has_equality & !self.has_range;
        let mut misplaced = !self.names_chosen;
        // An aggregation sees the entity once, at the first of the values that are named.
        if sought == Sought::AggregatedRow {
            misplaced |= self.names_only_earlier;
        }
        fixed_by_equality & misplaced == 0
    }
}

/// Whether the chosen values are a row of Datastore's index. Every slot must have been chosen.
pub(super) fn is_row(
    predicate: &Predicate,
    entity: &Entity,
    chosen: &Chosen<'_>,
    sought: Sought,
) -> bool {
    witnesses(predicate, entity, chosen).iter().any(|witness| witness.allows(sought))
}

/// The distinct ways in which the predicate holds. Dropping the duplicates at each level keeps an
/// AND of many ORs from multiplying out.
fn witnesses(predicate: &Predicate, entity: &Entity, chosen: &Chosen<'_>) -> Vec<Witness> {
    match predicate {
        Predicate::Any(parts) => {
            distinct(parts.iter().flat_map(|part| witnesses(part, entity, chosen)).collect())
        }
        Predicate::All(parts) => {
            let mut so_far = vec![Witness::default()];
            for part in parts {
                so_far = every_pair(&so_far, &witnesses(part, entity, chosen));
            }
            so_far
        }
        _ if !predicate.may_hold(entity, chosen) => Vec::new(),
        Predicate::Range { slot, .. } => {
            vec![Witness { has_range: bit(*slot), ..Witness::default() }]
        }
        Predicate::Equal { property, set, column: Some(column) } => {
            vec![of_equality(entity, property, set, *column, chosen[column.slot])]
        }
        // Any other test that holds asks nothing of the columns.
        _ => vec![Witness::default()],
    }
}

/// The witness of an equality that holds, on a property that is a column.
fn of_equality(
    entity: &Entity,
    property: &str,
    set: &ValueSet,
    column: ColumnSlot,
    chosen: Option<&Value>,
) -> Witness {
    let slot = bit(column.slot);
    let mut witness = Witness { has_equality: slot, ..Witness::default() };
    let Some(chosen) = chosen else { return witness };
    if set.contains(chosen) {
        witness.names_chosen = slot;
        return witness;
    }
    let names_a_later_value = entity.indexed_values(property).iter().any(|value| {
        let is_later = match column.direction {
            Direction::Asc => value.index_cmp(chosen).is_gt(),
            Direction::Desc => value.index_cmp(chosen).is_lt(),
        };
        is_later && set.contains(value)
    });
    if !names_a_later_value {
        witness.names_only_earlier = slot;
    }
    witness
}

fn every_pair(lefts: &[Witness], rights: &[Witness]) -> Vec<Witness> {
    let mut pairs = Vec::with_capacity(lefts.len() * rights.len());
    for left in lefts {
        pairs.extend(rights.iter().map(|right| left.and(*right)));
    }
    distinct(pairs)
}

fn distinct(mut witnesses: Vec<Witness>) -> Vec<Witness> {
    witnesses.sort_unstable();
    witnesses.dedup();
    witnesses
}

/// Slots past the 64th have no bit, so an equality does not fix them.
fn bit(slot: usize) -> u64 {
    1u64.checked_shl(slot as u32).unwrap_or(0)
}
