//! From an entity to its index rows and its share of the statistics.
//!
//! The same code adds an entity and removes it, so the two always cancel out exactly.

use std::borrow::Cow;

use super::kind::{Composite, Kind};
use super::open_properties::{OpenProperties, PropertyChanges, ValueCounts};
use super::record::{self, RecordEncoder};
use super::rows::SetId;
use super::sorter::{RowOp, Sorter};
use super::{Result, StoreError};
use crate::derive::{self, Recipe, Term};
use crate::model::{
    Entity, Footprint, Index, IndexLoad, LimitError, Stamp, Type, Value, WriteLimits, encoding,
};

/// Which of an entity's rows to write.
#[derive(Clone, Default)]
pub struct IndexScope {
    /// Whether to write the built-in rows of its own properties, and count it in the statistics.
    pub has_stored: bool,
    /// The recipes whose built-in rows to write.
    pub recipes: Vec<Recipe>,
    pub composites: Vec<Index>,
    /// The recipes that the composites' derived columns need.
    column_recipes: Vec<Recipe>,
}

impl IndexScope {
    /// Every row of an entity whose kind has these recipes and composite indexes.
    pub fn whole(recipes: &[Recipe], composites: Vec<Index>) -> Self {
        Self { has_stored: true, ..Self::only(recipes, composites, recipes) }
    }

    /// Only the rows of these recipes and composite indexes.
    pub fn only(recipes: &[Recipe], composites: Vec<Index>, all_recipes: &[Recipe]) -> Self {
        let mut column_recipes = all_recipes.to_vec();
        column_recipes.retain(|recipe| composites.iter().any(|index| index.mentions(&recipe.name)));
        // A sequence's numbers are stored in the entities, so they have rows as any property does.
        let recipes = recipes.iter().filter(|recipe| !recipe.is_sequence()).cloned().collect();
        Self { has_stored: false, recipes, composites, column_recipes }
    }

    pub fn is_empty(&self) -> bool {
        !self.has_stored && self.recipes.is_empty() && self.composites.is_empty()
    }

    /// [`Index::factors`] for each composite index.
    fn factors(&self, entity: &Entity) -> Vec<Vec<Vec<Value>>> {
        let mut with_derived = Cow::Borrowed(entity);
        if !self.column_recipes.is_empty() {
            derive::attach(with_derived.to_mut(), &self.column_recipes);
        }
        self.composites.iter().map(|index| index.factors(&with_derived)).collect()
    }
}

/// Where rows go, where new sets come from, and the limits that the rows must keep to.
pub struct IndexSink<'a> {
    pub sorter: &'a mut Sorter,
    pub last_set: &'a mut SetId,
    pub limits: &'a WriteLimits,
}

/// What has been found of one entity while its rows are written.
#[derive(Default)]
struct EntityMeasure {
    footprint: Footprint,
    overlong_value: Option<LimitError>,
}

/// A kind that is open for changes.
pub struct Indexer {
    /// Its table of properties stays as it was until [`Self::close`].
    pub kind: Kind,
    properties: OpenProperties,
    /// Room for the value or the row that is being encoded.
    buffer: Vec<u8>,
    /// The path of the last record added, for as long as each has come after the one before.
    last_path: Option<Vec<u8>>,
}

fn count_load(total: &mut IndexLoad, op: RowOp, load: IndexLoad) {
    op.count(&mut total.entries, load.entries);
    op.count(&mut total.bytes, load.bytes);
}

impl Indexer {
    pub fn open(kind: Kind) -> Self {
        let properties = OpenProperties::of(&kind);
        Self { kind, properties, buffer: Vec::new(), last_path: Some(Vec::new()) }
    }

    pub fn close(mut self) -> (Kind, PropertyChanges) {
        let changes = self.properties.close(&mut self.kind);
        (self.kind, changes)
    }

    /// Records that were added in key order are known to have different keys.
    pub fn may_have_duplicates(&self) -> bool {
        self.last_path.is_none()
    }

    /// How many different paths the kind's entities have now.
    pub fn live_paths(&self) -> usize {
        self.properties.live_paths()
    }

    /// Adds or removes the entity's rows within `scope`, and returns their footprint.
    /// Limits are checked on the way in, before an exploding index is expanded.
    pub fn apply(
        &mut self,
        entity: &Entity,
        op: RowOp,
        scope: &IndexScope,
        out: &mut IndexSink<'_>,
    ) -> Result<Footprint> {
        self.buffer.clear();
        encoding::put_path(&mut self.buffer, &entity.key);
        out.sorter.start_key(&self.buffer)?;

        let mut measure = EntityMeasure::default();
        measure.footprint.entity_bytes = entity.size();
        if scope.has_stored {
            op.count(&mut self.kind.stats.entities, 1);
            op.count(&mut self.kind.stats.bytes, measure.footprint.entity_bytes);
            self.stored_rows(entity, op, out, &mut measure);
            self.properties.count_columns(&entity.properties, op);
        }
        for recipe in &scope.recipes {
            self.derived_rows(entity, recipe, op, out, &mut measure);
        }
        self.properties.end_entity(op);

        let factors_by_index = scope.factors(entity);
        for factors in &factors_by_index {
            measure.footprint.composite += IndexLoad::composite(entity, factors);
        }
        // A removal is never refused, so an entity that is over a limit can still be deleted.
        if op == RowOp::Add {
            let over_total = out.limits.check_totals(&measure.footprint).err();
            if let Some(cause) = measure.overlong_value.or(over_total) {
                return Err(StoreError::Limit { key: entity.key.clone(), cause });
            }
        }
        for (index, factors) in scope.composites.iter().zip(&factors_by_index) {
            self.composite_rows(entity, index, factors, op, out);
        }
        Ok(measure.footprint)
    }

    fn stored_rows(
        &mut self,
        entity: &Entity,
        op: RowOp,
        out: &mut IndexSink<'_>,
        measure: &mut EntityMeasure,
    ) {
        // Only the name and the value differ from one entry to the next.
        let bare_entry = IndexLoad::built_in(entity, "", 0);
        entity.properties.visit_leaves(&mut |leaf| {
            let Some(number) = self.properties.path_of(&leaf, op, out.last_set) else { return };
            let property = self.properties.touch(number);
            property.current.values += 1;
            property.current.in_list |= leaf.in_list;
            op.count(property.stats.types.entry(leaf.value.type_of()).or_default(), 1);
            if !leaf.indexed {
                return;
            }

            property.current.indexed += 1;
            if let Err(fault) = out.limits.check_value(leaf.path, leaf.value) {
                measure.overlong_value = Some(fault);
            }
            self.buffer.clear();
            encoding::put_value(&mut self.buffer, leaf.value);
            let is_new_row = out.sorter.add(property.set(), op, &self.buffer);
            if is_new_row {
                let own_bytes = leaf.path.len() as u64 + leaf.value.size();
                // A built-in entry is charged once for each direction.
                let load = IndexLoad { entries: 1, bytes: bare_entry.bytes + 2 * own_bytes };
                count_load(&mut property.stats.load, op, load);
                measure.footprint.built_in += load;
            }
        });
    }

    fn derived_rows(
        &mut self,
        entity: &Entity,
        recipe: &Recipe,
        op: RowOp,
        out: &mut IndexSink<'_>,
        measure: &mut EntityMeasure,
    ) {
        let number = self.properties.load_path(&recipe.name, out.last_set);
        let set = self.properties.get_mut(number).set();
        let mut terms = TermTotals::default();
        recipe.technique.derive(entity, &mut |term| {
            self.buffer.clear();
            term.encode(&mut self.buffer);
            let is_new_row = out.sorter.add(set, op, &self.buffer);
            if is_new_row {
                terms.add(term);
            }
        });
        if terms.count == 0 {
            return;
        }

        if let Err(fault) = out.limits.check_length(&recipe.name, terms.longest_text) {
            measure.overlong_value = Some(fault);
        }
        // Only the values' own bytes differ from one entry to the next.
        let bare_entry = IndexLoad::built_in(entity, &recipe.name, 0);
        // A built-in entry is charged once for each direction, which `bare_entry` includes.
        let bytes = terms.count * bare_entry.bytes + 2 * terms.bytes;
        let load = IndexLoad { entries: terms.count, bytes };
        measure.footprint.built_in += load;
        // An application would store the derived property, so it counts towards the entity's size.
        measure.footprint.entity_bytes += recipe.name.len() as u64 + 1 + terms.bytes;

        let property = self.properties.touch(number);
        let term_type = terms.other_type.unwrap_or(Type::String);
        count_load(&mut property.stats.load, op, load);
        op.count(property.stats.types.entry(term_type).or_default(), terms.count);
        property.stats.derived = true;
        property.current = ValueCounts {
            values: terms.count,
            indexed: terms.count,
            in_list: recipe.technique.is_list(),
        };
    }

    fn composite_rows(
        &mut self,
        entity: &Entity,
        index: &Index,
        factors: &[Vec<Value>],
        op: RowOp,
        out: &mut IndexSink<'_>,
    ) {
        let composites = &mut self.kind.composites;
        let place = match composites.iter().position(|built| built.index == *index) {
            Some(place) => place,
            None => {
                let set = out.last_set.allocate();
                composites.push(Composite {
                    index: index.clone(),
                    set,
                    load: IndexLoad::default(),
                });
                composites.len() - 1
            }
        };
        let composite = &mut composites[place];
        count_load(&mut composite.load, op, IndexLoad::composite(entity, factors));

        for row in Index::rows(factors) {
            self.buffer.clear();
            for (value, direction) in row.zip(index.directions()) {
                encoding::put_column(&mut self.buffer, value, direction);
            }
            out.sorter.add(composite.set, op, &self.buffer);
        }
    }

    /// Adds the entity's own row: its path, then its record.
    pub fn add_record(&mut self, entity: &Entity, stamp: Stamp, sorter: &mut Sorter) {
        self.buffer.clear();
        encoding::put_path(&mut self.buffer, &entity.key);
        match &mut self.last_path {
            Some(last) if *last < self.buffer => last.clone_from(&self.buffer),
            _ => self.last_path = None,
        }

        let mut encoder = RecordEncoder { out: &mut self.buffer, names: &mut self.kind.names };
        encoder.put_properties(&entity.properties);
        record::put_stamp(&mut self.buffer, stamp);
        sorter.add_whole(self.kind.entities, RowOp::Add, &self.buffer);
    }
}

/// Totals over the different terms that one recipe derives from one entity.
#[derive(Default)]
struct TermTotals {
    count: u64,
    /// Their size by Google's storage formulas.
    bytes: u64,
    longest_text: usize,
    /// Their type, unless they are strings.
    other_type: Option<Type>,
}

impl TermTotals {
    #[inline]
    fn add(&mut self, term: Term<'_>) {
        self.count += 1;
        if let Term::Text(text) = term {
            self.longest_text = self.longest_text.max(text.len());
            self.bytes += text.len() as u64 + 1;
        } else {
            let value = term.to_value();
            self.other_type = Some(value.type_of());
            self.bytes += value.size();
        }
    }
}
