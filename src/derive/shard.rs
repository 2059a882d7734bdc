//! A rising value, copied behind a shard number so that its index grows in several places at once.
//!
//! Datastore mode puts an unindexed property in no index at all, composite ones included. So a shard
//! number in a column of its own would not help: the value would have to stay indexed, and its
//! built-in index would still be the hot spot. The number and the value go into one text instead:
//!
//! ```text
//! 03|80060dd71021e000     shard 3, and a time whose hexadecimal digits sort as it does
//! 03|                     shard 3, and null
//! ```
//!
//! A search reads one range of each shard, and merges them by what follows the number.

use std::ops::Bound::{Excluded, Included, Unbounded};

use serde::{Deserialize, Serialize};

use super::{Derivation, Lookup, Technique, Term};
use crate::model::{Entity, Id, Key, PropertyStats, Type, Value};
use crate::query::{Filter, Interval};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shard {
    pub source: String,
    pub shards: u8,
}

impl Shard {
    /// Each shard is a query of its own, and no rewrite sends more than this many.
    pub const MAX_SHARDS: u8 = Lookup::MAX_ALTERNATIVES as u8;

    pub fn technique(source: &str, shards: u8) -> Technique {
        Technique::Shard(Self { source: source.to_owned(), shards })
    }

    /// Whether the copy has a row for just those values that the source's own index has.
    pub fn can_stand_for(source: &PropertyStats) -> bool {
        let mut types = source.types.iter().filter(|(_, count)| **count > 0);
        let has_only_copied_types = types
            .all(|(of_type, _)| matches!(of_type, Type::Null | Type::Integer | Type::Timestamp));
        has_only_copied_types && source.lists == 0 && source.unindexed == 0
    }

    /// What every value of a shard starts with.
    pub fn prefix(shard: u8) -> String {
        format!("{shard:02}|")
    }

    /// The values of one shard that stand for an interval of the source. It is `None` if an end is
    /// of a type that is not copied.
    pub fn interval_in(shard: u8, wanted: &Interval) -> Option<Interval> {
        let start = match &wanted.low {
            Included(value) => copy(shard, value)?,
            Excluded(value) => just_after(shard, value)?,
            Unbounded => Self::prefix(shard),
        };
        let end = match &wanted.high {
            Included(value) => just_after(shard, value)?,
            Excluded(value) => copy(shard, value)?,
            // A `}` is the character after `|`.
            Unbounded => format!("{shard:02}}}"),
        };
        Some(Interval::half_open(Value::Text(start), Value::Text(end)))
    }

    /// Any shard would give the right answers. This one follows from the key's last id or name, so
    /// that an entity stays in its shard and those saved at the same moment are spread out.
    fn shard_of(&self, key: &Key) -> u8 {
        let mut checksum = flate2::Crc::new();
        match key.path.last().map(|element| &element.id) {
            Some(Id::Name(name)) => checksum.update(name.as_bytes()),
            Some(Id::Int(id)) => checksum.update(id.to_string().as_bytes()),
            Some(Id::Incomplete) | None => {}
        }
        (checksum.sum() % u32::from(self.shards.max(1))) as u8
    }
}

fn copy(shard: u8, value: &Value) -> Option<String> {
    let prefix = Shard::prefix(shard);
    if *value == Value::Null {
        return Some(prefix);
    }
    // Counting from the least integer puts the negative ones first.
    let from_least = value.as_int()?.abs_diff(i64::MIN);
    Some(format!("{prefix}{from_least:016x}"))
}

/// A `!` sorts before every digit, so this comes before the copy of the next value.
fn just_after(shard: u8, value: &Value) -> Option<String> {
    Some(copy(shard, value)? + "!")
}

impl Derivation for Shard {
    fn describe(&self) -> String {
        format!("copy of {} in {} shards", self.source, self.shards)
    }

    fn sources(&self) -> Vec<&str> {
        vec![&self.source]
    }

    /// This sees unindexed values too, since the source is meant to be left out of the indexes.
    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        let shard = self.shard_of(&entity.key);
        entity.properties.visit_path(&self.source, &mut |value, _| {
            if let Some(text) = copy(shard, value) {
                emit(Term::Text(&text));
            }
        });
    }

    /// Shards serve a whole query and not one clause, so the rewriter asks for them by itself.
    fn lookup(&self, _: &Filter) -> Option<Lookup> {
        None
    }

    fn is_list(&self) -> bool {
        false
    }

    fn validate(&self) -> Result<(), String> {
        if (2..=Self::MAX_SHARDS).contains(&self.shards) {
            Ok(())
        } else {
            Err(format!("shards must be from 2 to {}", Self::MAX_SHARDS))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_sort_as_their_values_do() {
        let mut values = vec![Value::Null];
        values.extend([i64::MIN, -1, 0, 15, 16, i64::MAX].map(Value::Int));
        let copies: Vec<_> = values.iter().map(|value| copy(3, value).unwrap()).collect();
        assert!(copies.is_sorted_by(|earlier, later| earlier < later), "{copies:?}");
    }

    #[test]
    fn ids_that_count_up_are_spread_evenly() {
        let recipe = Shard { source: "at".to_owned(), shards: 4 };
        let mut counts = [0; 4];
        for id in 1..=4000 {
            counts[usize::from(recipe.shard_of(&Key::root("K", Id::Int(id))))] += 1;
        }
        assert!(counts.iter().all(|count| (900..1100).contains(count)), "{counts:?}");
    }
}
