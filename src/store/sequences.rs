//! Giving entities their sequence numbers, and knowing whether those still run from 1 without a gap.
//!
//! There are three claims about a sequence: each number is used once, the numbers follow key order,
//! and they follow the recipe's order. Each is known to hold up to some number. A change puts only
//! its own numbers in doubt, so checking again does not grow with the kind.
//!
//! For example, with 1 to 900 known to be used once, deleting the entity with 40 puts 40 in doubt.
//! Checking it finds a gap, so the claim now holds up to 39. Saving an entity with 40 again lets
//! the check go on from there to 900.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::rows::BlockSource;
use super::writer::StoredEntity;
use super::{Kind, Result, RowCursor, SetCursor, StoreError, Writer};
use crate::derive::{Recipe, SequenceState, Technique};
use crate::model::encoding::{self, Decoder};
use crate::model::text::{counted, thousands};
use crate::model::{Direction, Entity, KEY, Partition, Value};

/// With more numbers than this in doubt, the whole sequence is checked from the start.
const MOST_DOUBTS: usize = 1000;

/// One sequence of one kind. It is stored by position, so a change to its fields is a change of
/// format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Numbering {
    highest: i64,
    pub state: Option<SequenceState>,
    #[serde(default)]
    known: ClaimExtents,
    /// The numbers that have come or gone since the last check.
    #[serde(skip)]
    doubts: Vec<i64>,
}

/// The number up to which each claim holds.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct ClaimExtents {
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

    /// Puts the numbers of an entity that comes or goes in doubt.
    pub fn doubt(&mut self, name: &str, entity: &Entity) {
        let ClaimExtents { used_once, in_key_order, in_recipe_order } = self.known;
        let claimed = 1..=used_once.max(in_key_order).max(in_recipe_order);
        for value in entity.indexed_values(name) {
            if let Some(number) = value.as_int()
                && claimed.contains(&number)
            {
                self.doubts.push(number);
            }
        }
        if self.doubts.len() > MOST_DOUBTS {
            self.forget();
        }
    }

    /// Makes the next check start from 1.
    pub fn forget(&mut self) {
        self.known = ClaimExtents::default();
        self.doubts.clear();
    }
}

/// Brings the states of the kind's sequences up to date with its rows.
pub fn check(kind: &mut Kind, recipes: &[Recipe], source: &Arc<BlockSource>) -> Result<()> {
    for recipe in recipes {
        if let Technique::Sequence(sequence) = &recipe.technique
            && recipe.kind == kind.name
        {
            let old = kind.sequences.remove(&recipe.name).unwrap_or_default();
            let mut check = SequenceCheck {
                kind,
                name: &recipe.name,
                numbers: SetCursor::new(kind.property_rows(source, &recipe.name)),
                entities: kind.entity_rows(source),
            };
            let checked = check.run(old, sequence.by.as_deref())?;
            kind.sequences.insert(recipe.name.clone(), checked);
        }
    }
    Ok(())
}

/// The number up to which a claim holds now, given how far it was `known` to hold before.
fn extent(
    mut known: i64,
    doubts: &[i64],
    mut holds: impl FnMut(i64) -> Result<bool>,
) -> Result<i64> {
    for doubt in doubts {
        // A claim about order compares a number with the one before, so the next is in doubt too.
        for number in [*doubt, doubt + 1] {
            if number <= known && !holds(number)? {
                known = number - 1;
            }
        }
    }
    while holds(known + 1)? {
        known += 1;
    }
    Ok(known)
}

struct SequenceCheck<'a> {
    kind: &'a Kind,
    /// The property that holds the numbers.
    name: &'a str,
    numbers: SetCursor,
    entities: SetCursor,
}

impl SequenceCheck<'_> {
    /// `by` is the property that the recipe orders by, if it has one.
    fn run(&mut self, old: Numbering, by: Option<&str>) -> Result<Numbering> {
        let Numbering { mut known, doubts, .. } = old;
        known.used_once = extent(known.used_once, &doubts, |number| self.is_used_once(number))?;
        known.in_key_order =
            extent(known.in_key_order, &doubts, |number| self.follows(number, None))?;
        if by.is_some() {
            known.in_recipe_order =
                extent(known.in_recipe_order, &doubts, |number| self.follows(number, by))?;
        }
        let state = self.state(known, by)?;
        Ok(Numbering { highest: self.highest()?, state: Some(state), known, doubts: Vec::new() })
    }

    fn state(&mut self, known: ClaimExtents, by: Option<&str>) -> Result<SequenceState> {
        if let Some(fault) = self.fault(known.used_once)? {
            return Ok(SequenceState::Broken(fault));
        }
        let mut agrees_with = Vec::new();
        if known.in_key_order == known.used_once {
            agrees_with.push(KEY.to_owned());
        }
        if let Some(by) = by
            && known.in_recipe_order == known.used_once
        {
            agrees_with.push(by.to_owned());
        }
        Ok(SequenceState::Dense { agrees_with })
    }

    /// Why the numbers up to `used_once` are not the whole sequence, if they are not.
    fn fault(&mut self, used_once: i64) -> Result<Option<String>> {
        let stats = self.kind.stats.properties.get(self.name).cloned().unwrap_or_default();
        // Each number up to `used_once` has one index row, so any more rows lie outside that run.
        if stats.load.entries > used_once.unsigned_abs() {
            let first_bad = used_once + 1;
            let is_missing = self.owners(first_bad)?.is_empty();
            let fate = if is_missing { "is missing" } else { "is used twice" };
            return Ok(Some(format!("id {} {fate}", thousands(first_bad.unsigned_abs()))));
        }
        let unnumbered = self.kind.stats.entities.saturating_sub(stats.indexed);
        if unnumbered > 0 {
            return Ok(Some(format!("{} without an id", counted(unnumbered, "entity"))));
        }
        if stats.lists > 0 {
            return Ok(Some("it holds lists".to_owned()));
        }
        Ok(None)
    }

    /// The highest number in use, or zero.
    fn highest(&mut self) -> Result<i64> {
        let last_integer = encoding::encode(&Value::Int(i64::MAX), Direction::Asc);
        if !self.numbers.jump_before(&encoding::after(&last_integer))? {
            return Ok(0);
        }
        match self.numbers.row().and_then(|row| Decoder::new(row).column(Direction::Asc)) {
            Some(Value::Int(number)) => Ok(number.max(0)),
            _ => Ok(0),
        }
    }

    /// The paths of the entities that have the number. It stops at two, which shows a repeat.
    fn owners(&mut self, number: i64) -> Result<Vec<Vec<u8>>> {
        let value = encoding::encode(&Value::Int(number), Direction::Asc);
        self.numbers.jump(&value)?;
        let mut paths = Vec::new();
        while let Some(row) = self.numbers.row()
            && let Some(path) = row.strip_prefix(&value[..])
            && paths.len() < 2
        {
            paths.push(path.to_vec());
            self.numbers.advance()?;
        }
        Ok(paths)
    }

    fn is_used_once(&mut self, number: i64) -> Result<bool> {
        Ok(self.owners(number)?.len() == 1)
    }

    /// Whether the entity with this number sorts after the one with the number before.
    /// The order is by the property `by`, or else by key. It is false if either number does not
    /// belong to exactly one entity, with one place in that order.
    fn follows(&mut self, number: i64, by: Option<&str>) -> Result<bool> {
        let Some(own) = self.position(number, by)? else { return Ok(false) };
        // The first number has none before it to follow.
        if number == 1 {
            return Ok(true);
        }
        Ok(self.position(number - 1, by)?.is_some_and(|earlier| earlier < own))
    }

    /// Where the entity with this number sorts, by a property or else by key. Gives `None` unless
    /// one entity has the number, and it has one place in that order.
    fn position(&mut self, number: i64, by: Option<&str>) -> Result<Option<Vec<u8>>> {
        let Ok([path]) = <[_; 1]>::try_from(self.owners(number)?) else { return Ok(None) };
        let Some(by) = by else { return Ok(Some(path)) };
        let (entity, _) = self.kind.decode_row(&self.entities.entity_row(&path)?)?;
        match &entity.indexed_values(by)[..] {
            [only] => Ok(Some([encoding::encode(only, Direction::Asc), path].concat())),
            _ => Ok(None),
        }
    }
}

impl Writer<'_> {
    /// Takes a property out of every entity of the kind, as when its numbering is undone.
    pub fn strip(&mut self, kind_name: &str, property: &str) -> Result<()> {
        self.flush()?;
        for kind in self.catalog.clone().kinds().filter(|kind| kind.name == kind_name) {
            self.progress.begin(format!("removing {property}"), kind.stats.entities);
            kind.entity_rows(&self.source).each::<StoreError>(|row| {
                let old = StoredEntity::from_row(kind, row.to_vec())?;
                let mut stripped = old.entity.clone();
                stripped.properties.0.retain(|(name, _)| **name != *property);
                self.save(&stripped, Some(&old))?;
                Ok(self.progress.advance(1)?)
            })?;
        }
        self.flush()
    }

    /// If the recipe is a sequence, gives the next numbers to the entities that have none. They go
    /// in the recipe's order, and then, for those that lack that property, in key order.
    pub(super) fn number(&mut self, partition: &Partition, recipe: &Recipe) -> Result<()> {
        let Technique::Sequence(sequence) = &recipe.technique else { return Ok(()) };
        // Opening and flushing the kind finds the numbers that its entities have already.
        self.open_kind(partition, &recipe.kind);
        self.flush()?;

        if let Some(by) = &sequence.by {
            self.number_in_order(partition, recipe, Some(by))?;
        }
        self.number_in_order(partition, recipe, None)
    }

    fn number_in_order(
        &mut self,
        partition: &Partition,
        recipe: &Recipe,
        by: Option<&str>,
    ) -> Result<()> {
        let Some(kind) = self.catalog.kind(partition, &recipe.kind).cloned() else { return Ok(()) };
        self.progress.begin(format!("numbering {}", recipe.kind), kind.stats.entities);
        let mut entities = kind.entity_rows(&self.source);
        match by {
            None => entities.each(|row| self.give_number(&kind, recipe, row.to_vec()))?,
            Some(list) if kind.stats.is_list(list) => {
                let cause = format!("{list} is a list, so it gives no single order");
                return Err(StoreError::Recipe { name: recipe.name.clone(), cause });
            }
            Some(by) => SetCursor::new(kind.property_rows(&self.source, by)).each(|index_row| {
                let mut decoder = Decoder::new(index_row);
                // This skips the value, which leaves the entity's path.
                decoder.raw_column(Direction::Asc);
                self.give_number(&kind, recipe, entities.entity_row(decoder.rest())?)
            })?,
        }
        self.flush()
    }

    fn give_number(&mut self, kind: &Kind, recipe: &Recipe, row: Vec<u8>) -> Result<()> {
        let old = StoredEntity::from_row(kind, row)?;
        if old.entity.properties.get(&recipe.name).is_none() {
            // Saving an entity numbers it.
            self.save(&old.entity, Some(&old))?;
        }
        Ok(self.progress.advance(1)?)
    }
}
