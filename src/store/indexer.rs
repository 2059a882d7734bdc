//! From an entity to its index rows and its share of the statistics, in either direction.

use foldhash::HashMap;

use super::kind::{Composite, Kind};
use super::record::{self, Encoder, USUAL_NAMES};
use super::rows::SetId;
use super::sorter::{Change, Sorter};
use super::{Result, StoreError};
use crate::derive::{self, Recipe, Term};
use crate::model::{
    Entity, Footprint, Index, IndexLoad, LimitError, PropertyStats, Stamp, Type, WriteLimits,
    encoding,
};

/// Every change to a kind writes its list of paths again, so data that uses indexed names as values
/// has to be reshaped first.
const MAX_PATHS: usize = 50_000;

/// Which of an entity's rows to write.
#[derive(Clone, Default)]
pub struct Scope {
    /// The built-in rows of its own properties.
    pub stored: bool,
    pub recipes: Vec<Recipe>,
    pub composites: Vec<Index>,
    /// What the composites' derived columns need.
    pub attached: Vec<Recipe>,
}

impl Scope {
    pub fn new(
        stored: bool,
        recipes: Vec<Recipe>,
        composites: Vec<Index>,
        all_recipes: &[Recipe],
    ) -> Self {
        let needed = |recipe: &&Recipe| composites.iter().any(|index| index.mentions(&recipe.name));
        let attached = all_recipes.iter().filter(needed).cloned().collect();
        Self {
            stored,
            recipes: recipes.into_iter().filter(|recipe| !recipe.is_sequence()).collect(),
            composites,
            attached,
        }
    }

    pub fn is_empty(&self) -> bool {
        !self.stored && self.recipes.is_empty() && self.composites.is_empty()
    }
}

/// Where rows go.
pub struct RowSink<'a> {
    pub sorter: &'a mut Sorter,
    pub last_set: &'a mut SetId,
    pub limits: &'a WriteLimits,
}

/// One path's index and statistics, with what the current entity has for it so far.
struct PathState {
    name: String,
    set: SetId,
    stats: PropertyStats,
    values: u64,
    indexed: u64,
    in_list: bool,
}

/// A kind, opened for changes.
pub struct Indexer {
    /// Its paths, their statistics and its names are held apart until [`Self::close`].
    pub kind: Kind,
    pub encoder: Encoder,
    paths: Vec<PathState>,
    numbers: HashMap<String, usize>,
    touched: Vec<usize>,
    value: Vec<u8>,
    /// The path of the last record added. `None` once one has not come after the one before.
    last_path: Option<Vec<u8>>,
}

/// Saturating, so that a damaged count cannot panic.
fn shift(count: &mut u64, change: Change, by: u64) {
    *count =
        if change == Change::Add { count.saturating_add(by) } else { count.saturating_sub(by) };
}

fn shift_load(load: &mut IndexLoad, change: Change, by: IndexLoad) {
    shift(&mut load.entries, change, by.entries);
    shift(&mut load.bytes, change, by.bytes);
}

impl Indexer {
    pub fn open(mut kind: Kind) -> Self {
        let mut stats = std::mem::take(&mut kind.stats.properties);
        let state = |(name, set): (String, SetId)| {
            PathState::new(stats.remove(&name).unwrap_or_default(), name, set)
        };
        let paths: Vec<_> = std::mem::take(&mut kind.built_in).into_iter().map(state).collect();
        Self {
            encoder: Encoder::new(
                std::mem::take(&mut kind.names),
                std::mem::take(&mut kind.columns),
            ),
            numbers: paths.iter().map(|path| path.name.clone()).zip(0..).collect(),
            kind,
            paths,
            touched: Vec::new(),
            value: Vec::new(),
            last_path: Some(Vec::new()),
        }
    }

    pub fn may_have_duplicates(&self) -> bool {
        self.last_path.is_none()
    }

    pub fn close(self) -> Kind {
        let mut kind =
            Kind { names: self.encoder.names, columns: self.encoder.columns, ..self.kind };
        for PathState { name, set, mut stats, .. } in self.paths {
            stats.types.retain(|_, count| *count > 0);
            if stats.entities > 0 || stats.indexed > 0 {
                kind.stats.properties.insert(name.clone(), stats);
            }
            kind.built_in.insert(name, set);
        }
        kind
    }

    fn path(&mut self, name: &str, last_set: &mut SetId) -> usize {
        self.numbers.get(name).copied().unwrap_or_else(|| {
            self.numbers.insert(name.to_owned(), self.paths.len());
            self.paths.push(PathState::new(
                PropertyStats::default(),
                name.to_owned(),
                last_set.allocate(),
            ));
            self.paths.len() - 1
        })
    }

    /// Adds or removes the entity's rows within `scope`, and returns their footprint.
    /// Limits are checked on the way in, before an exploding index is expanded.
    pub fn apply(
        &mut self,
        entity: &Entity,
        change: Change,
        scope: &Scope,
        out: &mut RowSink<'_>,
    ) -> Result<Footprint> {
        let over = |cause| StoreError::Limit { key: entity.key.clone(), cause };
        self.value.clear();
        encoding::put_path(&mut self.value, &entity.key);
        out.sorter.start_key(&self.value)?;

        let mut footprint = Footprint { entity_bytes: entity.size(), ..Footprint::default() };
        let mut too_long = Ok(());
        if scope.stored {
            shift(&mut self.kind.stats.entities, change, 1);
            shift(&mut self.kind.stats.bytes, change, footprint.entity_bytes);
            self.stored_rows(entity, change, out, &mut footprint, &mut too_long);
        }
        for recipe in &scope.recipes {
            self.derived_rows(entity, recipe, change, out, &mut footprint, &mut too_long);
        }
        for number in self.touched.drain(..) {
            self.paths[number].end_entity(change);
        }
        if self.paths.len() > MAX_PATHS {
            let cause = format!("its kind would have over {MAX_PATHS} different properties");
            return Err(StoreError::Entity { key: entity.key.clone(), cause });
        }

        let factors = factors(entity, &scope.composites, &scope.attached);
        factors
            .iter()
            .for_each(|factors| footprint.composite += IndexLoad::composite(entity, factors));
        if change == Change::Add {
            too_long.and_then(|()| out.limits.check_totals(&footprint)).map_err(over)?;
        }
        for (index, factors) in scope.composites.iter().zip(&factors) {
            let composites = &mut self.kind.composites;
            let at =
                composites.iter().position(|built| built.index == *index).unwrap_or_else(|| {
                    composites.push(Composite {
                        index: index.clone(),
                        set: out.last_set.allocate(),
                        load: IndexLoad::default(),
                    });
                    composites.len() - 1
                });
            shift_load(&mut composites[at].load, change, IndexLoad::composite(entity, factors));
            for row in Index::rows(factors) {
                self.value.clear();
                row.zip(index.directions())
                    .for_each(|(value, way)| encoding::put_column(&mut self.value, value, way));
                out.sorter.add(composites[at].set, change, &self.value);
            }
        }
        Ok(footprint)
    }

    fn stored_rows(
        &mut self,
        entity: &Entity,
        change: Change,
        out: &mut RowSink<'_>,
        footprint: &mut Footprint,
        too_long: &mut Result<(), LimitError>,
    ) {
        let (mut expected, bare) = (0, IndexLoad::built_in(entity, "", 0));
        entity.properties.visit_leaves(&mut |leaf| {
            // Entities of one kind tend to list their properties in the same order.
            let is_expected = self.paths.get(expected).is_some_and(|path| path.name == leaf.path);
            let is_data = || {
                !leaf.indexed
                    && self.paths.len() >= USUAL_NAMES
                    && leaf.path.contains('.')
                    && !self.numbers.contains_key(leaf.path)
            };
            if !is_expected && is_data() {
                return;
            }
            let number = if is_expected { expected } else { self.path(leaf.path, out.last_set) };
            expected = number + 1;
            let path = &mut self.paths[number];
            if path.values == 0 {
                self.touched.push(number);
            }
            path.values += 1;
            path.in_list |= leaf.in_list;
            shift(path.stats.types.entry(leaf.value.type_of()).or_default(), change, 1);
            if !leaf.indexed {
                return;
            }
            path.indexed += 1;
            if let Err(fault) = out.limits.check_value(leaf.path, leaf.value) {
                *too_long = Err(fault);
            }
            self.value.clear();
            encoding::put_value(&mut self.value, leaf.value);
            if out.sorter.add(path.set, change, &self.value) {
                let own_bytes = leaf.path.len() as u64 + leaf.value.size();
                let load = IndexLoad { bytes: bare.bytes + 2 * own_bytes, ..bare };
                shift_load(&mut path.stats.load, change, load);
                footprint.built_in += load;
            }
        });
    }

    fn derived_rows(
        &mut self,
        entity: &Entity,
        recipe: &Recipe,
        change: Change,
        out: &mut RowSink<'_>,
        footprint: &mut Footprint,
        too_long: &mut Result<(), LimitError>,
    ) {
        let number = self.path(&recipe.name, out.last_set);
        let path = &mut self.paths[number];
        let (mut count, mut bytes, mut longest, mut of_type) = (0, 0, 0, Type::String);
        recipe.technique.derive(entity, &mut |term| {
            self.value.clear();
            term.encode(&mut self.value);
            if out.sorter.add(path.set, change, &self.value) {
                count += 1;
                bytes += if let Term::Text(text) = term {
                    longest = longest.max(text.len());
                    text.len() as u64 + 1
                } else {
                    of_type = term.to_value().type_of();
                    term.to_value().size()
                };
            }
        });
        if count == 0 {
            return;
        }
        if let Err(fault) = out.limits.check_length(&recipe.name, longest) {
            *too_long = Err(fault);
        }
        // Only the values' own bytes differ from one entry to the next.
        let load = IndexLoad {
            entries: count,
            bytes: count * IndexLoad::built_in(entity, &recipe.name, 0).bytes + 2 * bytes,
        };
        footprint.built_in += load;
        footprint.entity_bytes += recipe.name.len() as u64 + 1 + bytes;
        shift_load(&mut path.stats.load, change, load);
        shift(path.stats.types.entry(of_type).or_default(), change, count);
        path.stats.derived = true;
        (path.values, path.indexed, path.in_list) = (count, count, recipe.technique.is_list());
        self.touched.push(number);
    }

    /// Adds the entity's own row: its path, then its record.
    pub fn add_record(&mut self, entity: &Entity, stamp: Stamp, sorter: &mut Sorter) {
        self.value.clear();
        encoding::put_path(&mut self.value, &entity.key);
        self.last_path.take_if(|last| *last >= self.value);
        self.last_path.iter_mut().for_each(|last| last.clone_from(&self.value));
        self.encoder.put_record(&mut self.value, &entity.properties);
        record::put_stamp(&mut self.value, stamp);
        sorter.add_whole(self.kind.entities, Change::Add, &self.value);
    }
}

/// [`Index::factors`] for each index, with the derived properties that they need.
fn factors(
    entity: &Entity,
    indexes: &[Index],
    attached: &[Recipe],
) -> Vec<Vec<Vec<crate::model::Value>>> {
    let mut saved = std::borrow::Cow::Borrowed(entity);
    if !attached.is_empty() {
        derive::attach(saved.to_mut(), attached);
    }
    indexes.iter().map(|index| index.factors(&saved)).collect()
}

impl PathState {
    fn new(stats: PropertyStats, name: String, set: SetId) -> Self {
        Self { name, set, stats, values: 0, indexed: 0, in_list: false }
    }

    fn end_entity(&mut self, change: Change) {
        let stats = &mut self.stats;
        shift(&mut stats.entities, change, 1);
        shift(&mut stats.indexed, change, (self.indexed > 0).into());
        shift(&mut stats.unindexed, change, (self.indexed < self.values).into());
        shift(&mut stats.lists, change, (self.in_list || self.values > 1).into());
        (self.values, self.indexed, self.in_list) = (0, 0, false);
    }
}
