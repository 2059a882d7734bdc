//! Puts entities into groups by the values of one property, and keeps each group's figures.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashSet;

use super::{Facets, FacetsOf, Group, Label, Measured};
use crate::derive::{self, Recipe};
use crate::engine::scale::Scale;
use crate::error::{Error, Result};
use crate::model::{Direction, Entity, Progress, Type, Value, encoding};
use crate::workspace::KindView;

/// Past this many groups, further values are counted together.
const MAX_GROUPS: usize = 100_000;

/// What an entity is being counted as a member of.
#[derive(Clone, Copy, PartialEq)]
pub enum Population {
    Results,
    WholeKind,
}

/// Identifies a group. Groups that tie in their counts are listed in this order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum GroupKey {
    /// The number of a range of the scale.
    Range(usize),
    /// The value as an index encodes it.
    Value(Vec<u8>),
    Others,
    Missing,
}

pub struct FacetCounter<'a> {
    of: &'a FacetsOf,
    view: KindView<'a>,
    /// The recipes of the property and of the measure, if those are derived.
    recipes: Vec<&'a Recipe>,
    /// `None` if each value is a group of its own.
    scale: Option<Scale>,
    groups: BTreeMap<GroupKey, Group>,
    /// How many results have been added.
    pub rows: u64,
}

impl<'a> FacetCounter<'a> {
    /// For numbers and times, this takes a pass over the kind to choose their ranges.
    pub fn new(of: &'a FacetsOf, view: KindView<'a>, progress: &Progress) -> Result<Self> {
        let mut recipes = Vec::new();
        for recipe in view.snapshot.recipes() {
            if recipe.name == of.property || Some(&recipe.name) == of.measure.as_ref() {
                recipes.push(recipe);
            }
        }
        let mut counter = Self { of, view, recipes, scale: None, groups: BTreeMap::new(), rows: 0 };

        if let Some(scale) = counter.choose_scale(progress)? {
            // A chart shows its empty ranges too.
            for (number, edges) in scale.edges.windows(2).enumerate() {
                let label = Label::Range(edges[0].clone(), edges[1].clone());
                counter.groups.insert(GroupKey::Range(number), Group::new(label));
            }
            counter.scale = Some(scale);
        }
        Ok(counter)
    }

    /// `None` unless the kind's values are mostly numbers or times, and too many to list.
    fn choose_scale(&self, progress: &Progress) -> Result<Option<Scale>> {
        let KindView { snapshot, kind } = self.view;
        let Some(main_type @ (Type::Integer | Type::Double | Type::Timestamp)) =
            kind.stats.main_type(&self.of.property)
        else {
            return Ok(None);
        };

        let mut low = f64::MAX;
        let mut high = f64::MIN;
        let mut distinct = HashSet::default();
        progress.begin(format!("finding the range of {}", self.of.property), kind.stats.entities);
        snapshot.each_entity::<Error>(kind, progress, |mut entity| {
            derive::attach(&mut entity, self.recipes.iter().copied());
            for value in values_at(&entity, &self.of.property) {
                if value.type_of() != main_type {
                    continue;
                }
                let Some(number) = as_number(value) else { continue };
                low = low.min(number);
                high = high.max(number);
                // One value more than there are bars is enough to show that they are too many.
                if distinct.len() <= self.of.bars {
                    distinct.insert(number.to_bits());
                }
            }
            Ok(())
        })?;

        if distinct.len() <= self.of.bars {
            return Ok(None);
        }
        Ok(Scale::covering(low, high, main_type, self.of.bars))
    }

    pub fn add(&mut self, mut entity: Entity, population: Population) {
        derive::attach(&mut entity, self.recipes.iter().copied());
        let values = values_at(&entity, &self.of.property);

        let mut numbers = Vec::new();
        if population == Population::Results {
            self.rows += 1;
            if let Some(measure) = &self.of.measure {
                numbers.extend(values_at(&entity, measure).into_iter().filter_map(as_number));
            }
        }

        if values.is_empty() {
            self.group(GroupKey::Missing, Label::Missing).add(population, &numbers);
        }
        // If the two lists line up, each value takes only the number at its own position. Otherwise
        // it takes all of the entity's numbers.
        let go_in_pairs = numbers.len() == values.len() && self.measure_is_parallel();
        for (index, value) in values.into_iter().enumerate() {
            let own_numbers = if go_in_pairs { &numbers[index..=index] } else { &numbers[..] };
            self.group_of(value).add(population, own_numbers);
        }
    }

    /// Whether the measure's values line up with the property's. They do if it is the same
    /// property, or if both are parts of one list of entities, as prizes.year and prizes.share are.
    fn measure_is_parallel(&self) -> bool {
        let Some(measure) = &self.of.measure else { return false };
        match (measure.rsplit_once('.'), self.of.property.rsplit_once('.')) {
            (Some((measures_list, _)), Some((own_list, _))) => measures_list == own_list,
            _ => *measure == self.of.property,
        }
    }

    fn group_of(&mut self, value: &Value) -> &mut Group {
        if let Some(number) = self.scale.as_ref().and_then(|scale| scale.place(value)) {
            // Every range has its group already, so this label is never used.
            return self.group(GroupKey::Range(number), Label::Others);
        }
        let key = GroupKey::Value(encoding::encode(value, Direction::Asc));
        if self.groups.len() >= MAX_GROUPS && !self.groups.contains_key(&key) {
            return self.group(GroupKey::Others, Label::Others);
        }
        self.groups.entry(key).or_insert_with(|| Group::new(Label::Value(value.clone())))
    }

    fn group(&mut self, key: GroupKey, label_if_new: Label) -> &mut Group {
        self.groups.entry(key).or_insert_with(|| Group::new(label_if_new))
    }

    /// Copies the results' counts to the whole kind's. That saves a pass over the kind when the
    /// query has found every entity.
    pub fn take_results_for_whole_kind(&mut self) {
        for group in self.groups.values_mut() {
            group.in_kind = group.count;
        }
    }

    /// The counts so far. `reads` is the bill for the rows, once they have all been read.
    pub fn facets(&self, reads: Option<u64>) -> Facets {
        let mut groups: Vec<Group> = self.groups.values().cloned().collect();
        groups.sort_by_key(Group::place_in_list);
        Facets {
            of: self.of.clone(),
            groups,
            unit: self.scale.as_ref().and_then(|scale| scale.unit),
            rows: self.rows,
            entities: self.view.kind.stats.entities,
            reads,
            is_complete: false,
            stand_in: self.view.snapshot.stand_in().cloned(),
        }
    }
}

/// The parts of the list of groups, in their order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum PlaceInList {
    Range,
    Value { count: Reverse<u64>, in_kind: Reverse<u64> },
    MissingOrOthers,
    NotInResults { in_kind: Reverse<u64> },
}

impl Group {
    fn new(label: Label) -> Self {
        Self { label, count: 0, in_kind: 0, measured: None }
    }

    /// Counts one value, and sums up the measure's numbers that go with it.
    fn add(&mut self, population: Population, numbers: &[f64]) {
        match population {
            Population::Results => self.count += 1,
            Population::WholeKind => self.in_kind += 1,
        }
        for &number in numbers {
            let first = Measured { count: 0, sum: 0.0, least: number, greatest: number };
            let measured = self.measured.get_or_insert(first);
            measured.count += 1;
            measured.sum += number;
            measured.least = measured.least.min(number);
            measured.greatest = measured.greatest.max(number);
        }
    }

    fn place_in_list(&self) -> PlaceInList {
        let in_kind = Reverse(self.in_kind);
        match self.label {
            Label::Range(..) => PlaceInList::Range,
            _ if self.count == 0 => PlaceInList::NotInResults { in_kind },
            Label::Value(_) => PlaceInList::Value { count: Reverse(self.count), in_kind },
            Label::Missing | Label::Others => PlaceInList::MissingOrOthers,
        }
    }
}

/// Every value under a dotted path, indexed or not.
fn values_at<'e>(entity: &'e Entity, path: &str) -> Vec<&'e Value> {
    let mut values = Vec::new();
    entity.properties.visit_path(path, &mut |value, _| values.push(value));
    values
}

/// Times count as their microseconds. Infinities and NaN have no place on a scale.
fn as_number(value: &Value) -> Option<f64> {
    match value {
        Value::Double(double) if double.is_finite() => Some(*double),
        other => other.as_int().map(|integer| integer as f64),
    }
}
