//! Changes to indexes and recipes, and the rows that have to follow them.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};

use super::catalog::{self, Kind, Numbering};
use super::indexer::{RowSink, Scope};
use super::rows::{self, SetId};
use super::sorter::Change;
use super::{Result, Snapshot, Staleness, StoreError, Writer};
use crate::derive::{self, Recipe, SequenceState, Technique};
use crate::model::encoding::Decoder;
use crate::model::text::{counted, thousands};
use crate::model::{Direction, Entity, Footprint, Index, KEY, KindStats, Value};

impl Writer<'_> {
    fn kind_names(&self) -> Vec<(String, String)> {
        self.catalog.kinds.iter().map(|kind| (kind.namespace.clone(), kind.name.clone())).collect()
    }

    /// Makes these the declared indexes and recipes, building and dropping only what differs.
    /// A flag that uses the clock must have it set.
    pub fn define(&mut self, indexes: Vec<Index>, recipes: Vec<Recipe>) -> Result<()> {
        self.flush()?;
        let old = std::mem::replace(&mut self.catalog.recipes, recipes);
        self.catalog.indexes = indexes;
        self.catalog.recipes.iter().try_for_each(|recipe| self.check_recipe(recipe))?;
        for (namespace, name) in self.kind_names() {
            let (recipes, composites) = (self.recipes_of(&name), self.composites_of(&name));
            let gone: Vec<_> =
                old.iter().filter(|it| it.kind == name && !recipes.contains(it)).collect();
            let new: Vec<_> = recipes.iter().filter(|it| !old.contains(it)).cloned().collect();
            let Some(kind) =
                self.catalog.kinds.iter_mut().find(|k| k.namespace == namespace && k.name == name)
            else {
                continue;
            };

            for recipe in &gone {
                if kind.sequences.remove(&recipe.name).is_none() && !recipe.is_sequence() {
                    kind.stats.properties.remove(&recipe.name);
                    kind.built_in
                        .remove(&recipe.name)
                        .map_or(Ok(()), |set| set.delete(self.txn))?;
                }
            }
            let changed = |index: &Index| {
                gone.iter().copied().chain(&new).any(|recipe| index.mentions(&recipe.name))
            };
            for outdated in kind
                .composites
                .extract_if(.., |built| !composites.contains(&built.index) || changed(&built.index))
            {
                outdated.set.delete(self.txn)?;
            }
            let unbuilt =
                composites.into_iter().filter(|index| kind.composite(index).is_none()).collect();
            self.build(&namespace, &name, &Scope::new(false, new.clone(), unbuilt, &recipes))?;
            for recipe in new.iter().filter(|recipe| recipe.is_sequence()) {
                self.number(&namespace, recipe)?;
            }
        }
        Ok(())
    }

    fn check_recipe(&self, recipe: &Recipe) -> Result<()> {
        let siblings = self.recipes_of(&recipe.kind);
        let is_derived =
            |name: &&str| siblings.iter().any(|other| other.name == *name && !other.is_sequence());
        let mut stored = self
            .catalog
            .kinds
            .iter()
            .filter(|kind| kind.name == recipe.kind)
            .flat_map(|kind| &kind.stats.properties);
        let cause = if let Err(cause) = recipe.validate() {
            cause
        } else if siblings.iter().filter(|other| other.name == recipe.name).count() > 1 {
            format!("{} has two recipes of this name", recipe.kind)
        } else if let Some(source) = recipe.technique.sources().into_iter().find(is_derived) {
            format!("its source {source} is itself derived; use a stored property")
        } else if !recipe.is_sequence()
            && stored
                .any(|(path, stats)| path.split('.').next() == Some(&recipe.name) && !stats.derived)
        {
            format!("{} already stores a property of this name", recipe.kind)
        } else {
            return Ok(());
        };
        Err(StoreError::Recipe { name: recipe.name.clone(), cause })
    }

    /// Adds the rows within `scope` for every entity of a kind.
    fn build(&mut self, namespace: &str, name: &str, scope: &Scope) -> Result<()> {
        if scope.is_empty() {
            return Ok(());
        }
        let at = self.open_kind(namespace, name);
        let open = &mut self.open[at];
        let (names, ceiling) =
            (open.indexer.encoder.names.clone(), open.indexer.kind.entries_ceiling);
        self.progress.begin(format!("indexing {name}"), open.indexer.kind.stats.entities);
        let mut out = RowSink {
            sorter: &mut self.sorter,
            last_set: &mut self.catalog.last_set,
            limits: &self.limits,
        };
        let mut most_added = 0;
        rows::for_each(&open.indexer.kind.entities.open(self.txn)?, |row| {
            let mut entity = catalog::decode_row(row, namespace, &names)?;
            let added = open.indexer.apply(&entity, Change::Add, scope, &mut out);
            // The entity's other rows are worked out only when the total could be near a limit.
            // New rows that pass one by themselves are reported with that total too.
            let near = added.as_ref().ok().is_none_or(|added| {
                ceiling + added.entries() > out.limits.entries
                    || added.composite.entries > 1
                    || added.entity_bytes > out.limits.entity_bytes / 2
            });
            if near && !scope.stored {
                derive::attach(&mut entity, &open.scope.recipes);
                let total = Footprint::of(&entity, &open.scope.composites);
                out.limits
                    .check_totals(&total)
                    .map_err(|cause| StoreError::Limit { key: entity.key, cause })?;
            }
            most_added = most_added.max(added?.entries());
            Ok(self.progress.advance(1)?)
        })?;
        open.indexer.kind.entries_ceiling += most_added;
        self.flush()
    }

    /// Builds every index row and statistic again from the entities, and returns what had differed.
    pub fn rebuild(&mut self) -> Result<Vec<String>> {
        self.flush()?;
        let before = self.fingerprints();
        for kind in &mut self.catalog.kinds {
            let composites = kind.composites.drain(..).map(|built| built.set);
            std::mem::take(&mut kind.built_in)
                .into_values()
                .chain(composites)
                .try_for_each(|set| set.delete(self.txn))?;
            (kind.stats, kind.entries_ceiling) = (KindStats::default(), 0);
        }
        for (namespace, name) in self.kind_names() {
            let recipes = self.recipes_of(&name);
            self.build(
                &namespace,
                &name,
                &Scope::new(true, recipes.clone(), self.composites_of(&name), &recipes),
            )?;
        }
        let after = self.fingerprints();
        let mut differing: Vec<_> = before
            .keys()
            .chain(after.keys())
            .filter(|it| before.get(*it) != after.get(*it))
            .cloned()
            .collect();
        differing.sort();
        differing.dedup();
        Ok(differing)
    }

    /// A hash of each index's rows and of each kind's statistics. `None` where rows are unreadable.
    fn fingerprints(&self) -> BTreeMap<String, Option<u64>> {
        let empty = Some(DefaultHasher::new().finish());
        let mut prints = BTreeMap::new();
        for kind in self.catalog.kinds.iter().filter(|kind| kind.stats.entities > 0) {
            let place = if kind.namespace.is_empty() {
                String::new()
            } else {
                format!(" in namespace {}", kind.namespace)
            };
            let built_in =
                kind.built_in.iter().map(|(path, set)| (format!("{}({path})", kind.name), *set));
            for (name, set) in built_in
                .chain(kind.composites.iter().map(|built| (built.index.to_string(), built.set)))
            {
                prints.insert(
                    format!("index {name}{place}"),
                    self.hash_rows(set, |row| Some(row)).ok(),
                );
            }
            let mut hasher = DefaultHasher::new();
            hasher.write(format!("{:?}", kind.stats).as_bytes());
            prints.insert(format!("statistics of {}{place}", kind.name), Some(hasher.finish()));
        }
        prints.retain(|_, print| *print != empty);
        prints
    }

    fn hash_rows(&self, set: SetId, mut part: impl FnMut(&[u8]) -> Option<&[u8]>) -> Result<u64> {
        let mut hasher = DefaultHasher::new();
        rows::for_each(&set.open(self.txn)?, |row| {
            hasher.write(part(row).ok_or(StoreError::Damaged("an index row is unreadable"))?);
            Ok(())
        })?;
        Ok(hasher.finish())
    }

    /// Gives the next numbers to the entities that have none: in the recipe's order, and then, for
    /// those that lack that property, in key order.
    fn number(&mut self, namespace: &str, recipe: &Recipe) -> Result<()> {
        let Technique::Sequence(sequence) = &recipe.technique else { return Ok(()) };
        self.open_kind(namespace, &recipe.kind);
        self.flush()?;
        for by in [sequence.by.as_deref(), None] {
            let Some(kind) = self
                .catalog
                .kinds
                .iter()
                .find(|k| k.namespace == namespace && k.name == recipe.kind)
            else {
                break;
            };
            if let Some(list) = by.filter(|by| kind.stats.is_list(by)) {
                return Err(StoreError::Recipe {
                    name: recipe.name.clone(),
                    cause: format!("{list} is a list, so it gives no single order"),
                });
            }
            let (entities, names) = (kind.entities.open(self.txn)?, kind.names.clone());
            let order = by
                .and_then(|by| kind.built_in.get(by))
                .map(|set| set.open(self.txn))
                .transpose()?;
            self.progress.begin(format!("numbering {}", recipe.kind), kind.stats.entities);
            let at = self.open_kind(namespace, &recipe.kind);
            let mut give_number = |entity: Entity| {
                if entity.properties.get(&recipe.name).is_none() {
                    self.change(at, &entity, Change::Remove)?;
                    self.add(&entity, None)?;
                }
                Ok(self.progress.advance(1)?)
            };
            match &order {
                None => rows::for_each(&entities, |row| {
                    give_number(catalog::decode_row(row, namespace, &names)?)
                }),
                Some(index) => rows::for_each(index, |row| {
                    let path = after_value(row).unwrap_or_default();
                    let record = rows::get(&entities, path)?.unwrap_or_default();
                    give_number(catalog::decode_row(&[path, &record].concat(), namespace, &names)?)
                }),
            }?;
            drop((entities, order));
            self.flush()?;
        }
        Ok(())
    }

    /// Works out whether each of the kind's sequences still runs from 1 without a gap.
    pub(super) fn check_sequences(&self, kind: &mut Kind) -> Result<()> {
        for recipe in self.recipes_of(&kind.name) {
            let Technique::Sequence(sequence) = &recipe.technique else { continue };
            let (mut expected, mut highest, mut fault) = (1, 0, None);
            let ids = kind.built_in.get(&recipe.name).map(|set| {
                self.hash_rows(*set, |row| {
                    let id = Decoder::new(row).column(Direction::Asc)?;
                    if fault.is_none() && id != Value::Int(expected) {
                        let repeated = id == Value::Int(expected - 1);
                        let (id, fate) = if repeated {
                            (expected - 1, "is used twice")
                        } else {
                            (expected, "is missing")
                        };
                        fault = Some(format!("id {} {fate}", thousands(id.unsigned_abs())));
                    }
                    (expected, highest) = (expected + 1, id.as_int().unwrap_or(0).max(highest));
                    after_value(row)
                })
            });
            let ids = ids.transpose()?;
            let stats = kind.stats.properties.get(&recipe.name);
            let unnumbered =
                kind.stats.entities.saturating_sub(stats.map_or(0, |stats| stats.indexed));
            let fault = match fault {
                None if unnumbered > 0 => {
                    Some(format!("{} without an id", counted(unnumbered, "entity")))
                }
                None if kind.stats.is_list(&recipe.name) => Some("it holds lists".to_owned()),
                other => other,
            };

            let mut orders =
                vec![(KEY, self.hash_rows(kind.entities, |row| Decoder::new(row).raw_path())?)];
            if let Some((by, set)) =
                sequence.by.as_ref().and_then(|by| kind.built_in.get_key_value(by))
            {
                orders.push((by, self.hash_rows(*set, after_value)?));
            }
            let agrees_with = orders
                .into_iter()
                .filter(|(_, order)| Some(*order) == ids)
                .map(|(name, _)| name.to_owned())
                .collect();
            let state = fault.map_or(SequenceState::Dense { agrees_with }, SequenceState::Broken);
            kind.sequences.insert(recipe.name, Numbering { highest, state: Some(state) });
        }
        Ok(())
    }

    /// Moves every flag that uses the clock on to `now`, saving only the entities that change.
    /// `current` must have been taken inside this transaction, before any change.
    pub fn refresh(&mut self, current: &Snapshot, now: i64) -> Result<Vec<(Recipe, Staleness)>> {
        let mut refreshed = Vec::new();
        for number in 0..self.catalog.recipes.len() {
            let old = self.catalog.recipes[number].clone();
            if !old.moves_with_clock() {
                continue;
            }
            let mut composites = self.composites_of(&old.kind);
            composites.retain(|index| index.mentions(&old.name));
            let scope = |writer: &Self| {
                Scope::new(
                    false,
                    vec![writer.catalog.recipes[number].clone()],
                    composites.clone(),
                    &writer.recipes_of(&old.kind),
                )
            };
            let before = scope(self);
            self.catalog.recipes[number] = old.as_of(Some(now));
            let after = scope(self);

            let mut total = Staleness::default();
            for kind in current.kinds().filter(|kind| kind.name == old.kind) {
                let at = self.open_kind(&kind.namespace, &kind.name);
                let mut out = RowSink {
                    sorter: &mut self.sorter,
                    last_set: &mut self.catalog.last_set,
                    limits: &self.limits,
                };
                let found =
                    current.stale_entities(kind, &old, now, self.progress, &mut |entity| {
                        self.open[at].indexer.apply(entity, Change::Remove, &before, &mut out)?;
                        self.open[at].indexer.apply(entity, Change::Add, &after, &mut out).map(drop)
                    })?;
                total = Staleness {
                    visited: total.visited + found.visited,
                    stale: total.stale + found.stale,
                };
            }
            self.flush()?;
            refreshed.push((old, total));
        }
        Ok(refreshed)
    }
}

/// The path in a row of a built-in index.
fn after_value(row: &[u8]) -> Option<&[u8]> {
    let mut decoder = Decoder::new(row);
    decoder.raw_column(Direction::Asc).map(|_| decoder.rest())
}
