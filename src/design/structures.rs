//! The recipes and composite indexes that designs are made of, and what each one weighs.
//!
//! Each structure is listed once, however many offers need it, and is known by its number from then
//! on. It is weighed by itself, so a design weighs the sum of its structures.

use foldhash::HashMap;
use rayon::prelude::*;

use super::DesignInputs;
use super::limits::LimitedTotals;
use super::sample::Sample;
use crate::derive::{self, Recipe};
use crate::model::{ColumnLoad, Entity, Footprint, Index, IndexLoad, Value};

/// What a structure is.
#[derive(Clone, PartialEq)]
pub enum Definition {
    Recipe(Recipe),
    Index(Index),
}

/// Something that a design may build.
pub struct Structure {
    pub definition: Definition,
    /// The position of its kind among the samples.
    pub kind: usize,
    /// Whether the workspace has it now.
    pub exists: bool,
    /// Whether the application's other queries keep it, whatever the design.
    pub is_kept: bool,
    /// The bytes that it adds to the average entity, those of index entries included.
    pub bytes: f64,
    /// The index rows that it adds to the average entity.
    pub rows: f64,
    /// The most that it adds to any one entity.
    pub worst: LimitedTotals,
}

/// Every structure that some offer needs, or that exists. A structure's number is its position.
#[derive(Default)]
pub struct Structures {
    all: Vec<Structure>,
    /// There are thousands of indexes, and only a few recipes.
    numbers_of_indexes: HashMap<Index, usize>,
}

impl Structures {
    /// What exists is part of the current design, even if no offer needs it.
    pub fn existing(inputs: DesignInputs<'_>) -> Self {
        let mut structures = Self::default();
        for (kind, sample) in inputs.samples.iter().enumerate() {
            let recipes = sample.recipes.iter().cloned().map(Definition::Recipe);
            let indexes = sample.indexes.iter().cloned().map(Definition::Index);
            structures.numbers_of(recipes.chain(indexes).collect(), kind);
        }
        for structure in &mut structures.all {
            structure.exists = true;
            if let Definition::Index(index) = &structure.definition {
                structure.is_kept = inputs.others.kept.contains(index);
            }
        }
        structures
    }

    pub fn all(&self) -> &[Structure] {
        &self.all
    }

    pub fn number_of(&self, definition: &Definition) -> Option<usize> {
        match definition {
            Definition::Index(index) => self.numbers_of_indexes.get(index).copied(),
            Definition::Recipe(_) => self.all.iter().position(|it| it.definition == *definition),
        }
    }

    /// The numbers of some structures of one kind. Those that are new are added.
    pub fn numbers_of(&mut self, definitions: Vec<Definition>, kind: usize) -> Vec<usize> {
        let mut numbers = Vec::new();
        for definition in definitions {
            let known = self.number_of(&definition);
            numbers.push(known.unwrap_or_else(|| self.add(definition, kind)));
        }
        numbers
    }

    fn add(&mut self, definition: Definition, kind: usize) -> usize {
        let number = self.all.len();
        if let Definition::Index(index) = &definition {
            self.numbers_of_indexes.insert(index.clone(), number);
        }
        self.all.push(Structure {
            definition,
            kind,
            exists: false,
            is_kept: false,
            bytes: 0.0,
            rows: 0.0,
            worst: LimitedTotals::default(),
        });
        number
    }

    /// The recipes among the structures with these numbers.
    pub fn recipes(&self, numbers: impl IntoIterator<Item = usize>) -> Vec<Recipe> {
        let mut recipes = Vec::new();
        for number in numbers {
            if let Definition::Recipe(recipe) = &self.all[number].definition {
                recipes.push(recipe.clone());
            }
        }
        recipes
    }

    /// The indexes among the structures with these numbers.
    pub fn indexes(&self, numbers: impl IntoIterator<Item = usize>) -> Vec<Index> {
        let mut indexes = Vec::new();
        for number in numbers {
            if let Definition::Index(index) = &self.all[number].definition {
                indexes.push(index.clone());
            }
        }
        indexes
    }

    /// Fills in the weights. Call it once, when every structure has been added.
    pub fn weigh(&mut self, samples: &[Sample]) {
        let recipes = self.recipes(0..self.all.len());
        for (kind, sample) in samples.iter().enumerate() {
            let indexes = self.numbers_of_indexes.keys().filter(|index| index.kind == sample.name);
            let table = WeighingTable::new(sample, &recipes, indexes);
            let own = self.all.par_iter_mut().filter(|structure| structure.kind == kind);
            own.for_each(|structure| table.weigh(structure));
        }
    }
}

impl Structure {
    pub fn is_index(&self) -> bool {
        matches!(self.definition, Definition::Index(_))
    }
}

/// The entities of one kind that structures are weighed on, with each column measured just once.
struct WeighingTable {
    /// The typical entities and then the largest, each with every derived property.
    entities: Vec<Entity>,
    typical: usize,
    /// For each property that is a column of some index, its load in each entity.
    columns: HashMap<String, Vec<ColumnLoad>>,
    ancestors: Vec<ColumnLoad>,
}

impl WeighingTable {
    fn new<'a>(
        sample: &Sample,
        recipes: &[Recipe],
        indexes: impl Iterator<Item = &'a Index>,
    ) -> Self {
        let mut entities = [&sample.typical[..], &sample.largest].concat();
        entities.par_iter_mut().for_each(|entity| derive::attach(entity, recipes));

        let load_of_each = |values_of: &dyn Fn(&Entity) -> Vec<Value>| {
            entities.iter().map(|entity| ColumnLoad::of(&values_of(entity))).collect()
        };
        let mut columns = HashMap::default();
        for column in indexes.flat_map(Index::significant_columns) {
            let entry = columns.entry(column.name.clone());
            entry.or_insert_with(|| load_of_each(&|it| it.indexed_values_as_stored(&column.name)));
        }
        let ancestors = load_of_each(&|entity| entity.key.ancestors().map(Value::Key).collect());
        Self { entities, typical: sample.typical.len(), columns, ancestors }
    }

    fn weigh(&self, structure: &mut Structure) {
        for (position, added) in self.added_by(&structure.definition).iter().enumerate() {
            structure.worst = structure.worst.max(LimitedTotals::of(added));
            // The largest entities count towards the worst case, and not towards the average.
            if position < self.typical {
                let bytes = (added.entity_bytes + added.built_in.bytes) as f64;
                structure.bytes += (bytes + added.composite.bytes as f64) / self.typical as f64;
                // A built-in entry is a row in each direction.
                let rows = 2.0 * added.built_in.entries as f64 + added.composite.entries as f64;
                structure.rows += rows / self.typical as f64;
            }
        }
    }

    /// What a structure alone adds to each entity.
    fn added_by(&self, definition: &Definition) -> Vec<Footprint> {
        match definition {
            Definition::Recipe(recipe) => {
                self.entities.iter().map(|entity| added_by_recipe(recipe, entity)).collect()
            }
            Definition::Index(index) => self.added_by_index(index),
        }
    }

    fn added_by_index(&self, index: &Index) -> Vec<Footprint> {
        let mut columns = Vec::new();
        if index.ancestor {
            columns.push(&self.ancestors);
        }
        columns
            .extend(index.significant_columns().iter().map(|column| &self.columns[&column.name]));

        let mut added = Vec::new();
        for (position, entity) in self.entities.iter().enumerate() {
            let composite =
                IndexLoad::of_columns(entity, columns.iter().map(|loads| loads[position]));
            added.push(Footprint { composite, ..Footprint::default() });
        }
        added
    }
}

/// `saved` must have the derived property.
fn added_by_recipe(recipe: &Recipe, saved: &Entity) -> Footprint {
    let mut added = Footprint::default();
    saved.properties.visit_path(&recipe.name, &mut |value, _| {
        added.built_in += IndexLoad::built_in(saved, &recipe.name, value.size());
        added.entity_bytes += value.size();
    });
    added
}
