//! Giving entities their sequence numbers, and knowing whether those still run from 1 without a gap.
//!
//! Each claim about a sequence is known to hold up to some number. A change puts only its own
//! numbers in doubt, so checking again does not grow with the kind.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::rows::Source;
use super::writer::Stored;
use super::{Cursor, Kind, Result, RowCursor, StoreError, Writer};
use crate::derive::{Recipe, SequenceState, Technique};
use crate::model::encoding::{self, Decoder};
use crate::model::text::{counted, thousands};
use crate::model::{Direction, Entity, KEY, Partition, Value};

/// With more in doubt, it is all checked from the start.
const MOST_DOUBTS: usize = 1000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Numbering {
    highest: i64,
    pub state: Option<SequenceState>,
    #[serde(default)]
    known: Known,
    #[serde(skip)]
    doubts: Vec<i64>,
}

/// How far each claim holds.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Known {
    used_once: i64,
    in_key_order: i64,
    in_recipe_order: i64,
}

impl Numbering {
    /// An entity without a number keeps that of the one it replaces, or else takes the next.
    pub fn number(&mut self, name: &str, entity: &mut Cow<'_, Entity>, old: Option<&Entity>) {
        if let Some(field) = entity.properties.get(name) {
            self.highest = field.value.as_int().unwrap_or(0).max(self.highest);
        } else if let Some(kept) = old.and_then(|old| old.properties.get(name)) {
            entity.to_mut().properties.set(name, kept.clone());
        } else {
            self.highest = self.highest.saturating_add(1);
            entity.to_mut().properties.set(name, Value::Int(self.highest));
        }
    }

    /// For an entity that comes or goes.
    pub fn doubt(&mut self, name: &str, entity: &Entity) {
        let Known { used_once, in_key_order, in_recipe_order } = self.known;
        let claimed = 1..=used_once.max(in_key_order).max(in_recipe_order);
        let numbers = entity.indexed_values(name);
        self.doubts
            .extend(numbers.iter().filter_map(Value::as_int).filter(|it| claimed.contains(it)));
        if self.doubts.len() > MOST_DOUBTS {
            self.forget();
        }
    }

    pub fn forget(&mut self) {
        (self.known, self.doubts) = Default::default();
    }
}

/// Brings the states of the kind's sequences up to date with its rows.
pub fn check(kind: &mut Kind, recipes: &[Recipe], source: &Arc<Source>) -> Result<()> {
    for recipe in recipes {
        if let Technique::Sequence(sequence) = &recipe.technique
            && recipe.kind == kind.name
        {
            let numbering = kind.sequences.remove(&recipe.name).unwrap_or_default();
            let numbers = Cursor::new(kind.property_rows(source, &recipe.name));
            let mut check = Check { kind, numbers, entities: kind.entity_rows(source) };
            let numbering = check.run(&recipe.name, sequence.by.as_deref(), numbering)?;
            kind.sequences.insert(recipe.name.clone(), numbering);
        }
    }
    Ok(())
}

struct Check<'a> {
    kind: &'a Kind,
    numbers: Cursor,
    entities: Cursor,
}

/// How far a claim holds now. One about a number may involve the number before it.
fn extent(
    mut known: i64,
    doubts: &[i64],
    mut holds: impl FnMut(i64) -> Result<bool>,
) -> Result<i64> {
    for number in doubts.iter().flat_map(|doubt| [*doubt, doubt + 1]) {
        if number <= known && !holds(number)? {
            known = number - 1;
        }
    }
    while holds(known + 1)? {
        known += 1;
    }
    Ok(known)
}

impl Check<'_> {
    fn run(&mut self, name: &str, by: Option<&str>, old: Numbering) -> Result<Numbering> {
        let Numbering { mut known, doubts, .. } = old;
        known.used_once = extent(known.used_once, &doubts, |it| Ok(self.owners(it)?.len() == 1))?;
        known.in_key_order = extent(known.in_key_order, &doubts, |it| self.follows(it, None))?;
        if by.is_some() {
            known.in_recipe_order =
                extent(known.in_recipe_order, &doubts, |it| self.follows(it, by))?;
        }
        let state = match self.fault(name, known.used_once)? {
            Some(fault) => SequenceState::Broken(fault),
            None => {
                let orders = [(Some(KEY), known.in_key_order), (by, known.in_recipe_order)];
                let whole = orders.into_iter().filter(|(_, extent)| *extent == known.used_once);
                let agrees_with = whole.filter_map(|(name, _)| name).map(str::to_owned).collect();
                SequenceState::Dense { agrees_with }
            }
        };
        Ok(Numbering { highest: self.highest()?, state: Some(state), known, doubts: Vec::new() })
    }

    fn fault(&mut self, name: &str, used_once: i64) -> Result<Option<String>> {
        let stats = self.kind.stats.properties.get(name).cloned().unwrap_or_default();
        let unnumbered = self.kind.stats.entities.saturating_sub(stats.indexed);
        Ok(if stats.load.entries > used_once.unsigned_abs() {
            let is_missing = self.owners(used_once + 1)?.is_empty();
            let fate = if is_missing { "is missing" } else { "is used twice" };
            Some(format!("id {} {fate}", thousands(used_once.unsigned_abs() + 1)))
        } else if unnumbered > 0 {
            Some(format!("{} without an id", counted(unnumbered, "entity")))
        } else {
            (stats.lists > 0).then(|| "it holds lists".to_owned())
        })
    }

    fn highest(&mut self) -> Result<i64> {
        let past_integers =
            encoding::after(&encoding::encode(&Value::Int(i64::MAX), Direction::Asc));
        let last =
            if self.numbers.jump_before(&past_integers)? { self.numbers.row() } else { None };
        let last = last.and_then(|row| Decoder::new(row).column(Direction::Asc)?.as_int());
        Ok(last.unwrap_or(0).max(0))
    }

    /// The paths of the first two entities that have the number.
    fn owners(&mut self, number: i64) -> Result<Vec<Vec<u8>>> {
        let (value, mut paths) =
            (encoding::encode(&Value::Int(number), Direction::Asc), Vec::new());
        self.numbers.jump(&value)?;
        while let Some(path) = self.numbers.row().and_then(|row| row.strip_prefix(&value[..]))
            && paths.len() < 2
        {
            paths.push(path.to_vec());
            self.numbers.advance()?;
        }
        Ok(paths)
    }

    /// Whether the entity with this number sorts after the one with the last.
    fn follows(&mut self, number: i64, by: Option<&str>) -> Result<bool> {
        let earlier = if number == 1 { Some(Vec::new()) } else { self.position(number - 1, by)? };
        Ok(earlier.zip(self.position(number, by)?).is_some_and(|(earlier, own)| earlier < own))
    }

    /// `None` unless one entity has the number, and it has one place in that order.
    fn position(&mut self, number: i64, by: Option<&str>) -> Result<Option<Vec<u8>>> {
        let Ok([path]) = <[_; 1]>::try_from(self.owners(number)?) else { return Ok(None) };
        let Some(by) = by else { return Ok(Some(path)) };
        let record = self.entities.record(&path)?.unwrap_or_default();
        let (entity, _) = self.kind.decode_row(&[&path, &*record].concat())?;
        Ok(match &entity.indexed_values(by)[..] {
            [only] => Some([encoding::encode(only, Direction::Asc), path].concat()),
            _ => None,
        })
    }
}

impl Writer<'_> {
    /// Takes a property out of every entity of the kind, as when its numbering is undone.
    pub fn strip(&mut self, kind: &str, property: &str) -> Result<()> {
        self.flush()?;
        for kind in self.catalog.clone().kinds().filter(|it| it.name == kind) {
            self.progress.begin(format!("removing {property}"), kind.stats.entities);
            kind.entity_rows(&self.source).each::<StoreError>(|row| {
                let (entity, stamp) = kind.decode_row(row)?;
                let mut bare = entity.clone();
                bare.properties.0.retain(|(name, _)| **name != *property);
                self.save(&bare, Some(&Stored { entity, stamp, row: row.to_vec() }))?;
                Ok(self.progress.advance(1)?)
            })?;
        }
        self.flush()
    }

    /// Gives the next numbers to the entities that have none: in the recipe's order, and then, for
    /// those that lack that property, in key order.
    pub(super) fn number(&mut self, partition: &Partition, recipe: &Recipe) -> Result<()> {
        let Technique::Sequence(sequence) = &recipe.technique else { return Ok(()) };
        self.open_kind(partition, &recipe.kind);
        for by in sequence.by.as_deref().map(Some).into_iter().chain([None]) {
            self.flush()?;
            let Some(kind) = self.catalog.kind(partition, &recipe.kind).cloned() else { break };
            if let Some(list) = by.filter(|by| kind.stats.is_list(by)) {
                let cause = format!("{list} is a list, so it gives no single order");
                return Err(StoreError::Recipe { name: recipe.name.clone(), cause });
            }
            self.progress.begin(format!("numbering {}", recipe.kind), kind.stats.entities);
            let mut entities = kind.entity_rows(&self.source);
            let order = by.map(|by| Cursor::new(kind.property_rows(&self.source, by)));
            let mut give_number = |row: Vec<u8>| -> Result<()> {
                let (entity, stamp) = kind.decode_row(&row)?;
                if entity.properties.get(&recipe.name).is_none() {
                    let old = Stored { entity, stamp, row };
                    self.save(&old.entity, Some(&old))?;
                }
                Ok(self.progress.advance(1)?)
            };
            match order {
                None => entities.each(|row| give_number(row.to_vec())),
                Some(order) => order.each(|row| {
                    let mut decoder = Decoder::new(row);
                    decoder.raw_column(Direction::Asc);
                    let record = entities.record(decoder.rest())?.unwrap_or_default();
                    give_number([decoder.rest(), &record].concat())
                }),
            }?;
        }
        self.flush()
    }
}
