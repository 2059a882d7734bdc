//! A query's rows counted by the values of one property. Datastore has no GROUP BY, so this is the
//! client's work: it reads every row, and sees unindexed values as well as indexed ones.

use std::collections::BTreeMap;
use std::ops::Bound;

use super::scale::Scale;
use super::{Judged, Routing};
use crate::derive::{self, Recipe};
use crate::error::{Cause, Error, Result};
use crate::exec::Window;
use crate::model::{Direction, Entity, Progress, Type, Value, encoding};
use crate::query::{Cmp, Filter, Interval, Op, Query, Select};
use crate::workspace::KindView;

/// Past this many values, the others are counted together.
pub const MAX_GROUPS: usize = 100_000;
const ROWS_BETWEEN_UPDATES: u64 = 100_000;

#[derive(Clone, Debug, PartialEq)]
pub struct FacetsOf {
    pub property: String,
    /// A number to sum up in each group.
    pub measure: Option<String>,
    /// Numbers and times with more values than this go into about so many ranges.
    pub bars: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Label {
    Range(Value, Value),
    Value(Value),
    Missing,
    Others,
}

#[derive(Clone, Debug)]
pub struct Group {
    pub label: Label,
    /// Values among the results, and in the whole kind. An entity with a list may have several.
    pub count: u64,
    pub in_kind: u64,
    pub measured: Option<Measured>,
}

#[derive(Clone, Copy, Debug)]
pub struct Measured {
    pub count: u64,
    pub sum: f64,
    pub least: f64,
    pub greatest: f64,
}

#[derive(Clone, Debug)]
pub struct Facets {
    pub of: FacetsOf,
    /// Ranges in their order, and then values from the commonest.
    pub groups: Vec<Group>,
    pub unit: Option<jiff::Unit>,
    pub rows: u64,
    pub entities: u64,
    /// What fetching the rows would be billed. `None` until they have all been read.
    pub reads: Option<u64>,
    pub is_complete: bool,
}

impl FacetsOf {
    pub const USUAL_BARS: usize = 16;
}

impl Label {
    /// The filter that picks its rows.
    pub fn filter(&self, property: &str) -> Option<Filter> {
        match self {
            Self::Range(low, high) => Some(
                Interval { low: Bound::Included(low.clone()), high: Bound::Excluded(high.clone()) }
                    .to_filter(property),
            ),
            Self::Value(value) => Some(Filter::compare(property, Cmp::Eq, value.clone())),
            Self::Missing => Some(Filter::test(property, Op::Missing)),
            Self::Others => None,
        }
    }
}

fn as_number(value: &Value) -> Option<f64> {
    match value {
        Value::Double(x) => Some(*x).filter(|x| x.is_finite()),
        other => other.as_int().map(|n| n as f64),
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Range(usize),
    Value(Vec<u8>),
    Others,
    Missing,
}

struct Counter<'a> {
    of: &'a FacetsOf,
    recipes: Vec<&'a Recipe>,
    scale: Option<Scale>,
    groups: BTreeMap<Place, Group>,
}

impl Counter<'_> {
    fn values(&self, entity: &mut Entity) -> Vec<Value> {
        derive::attach(entity, self.recipes.iter().copied());
        let mut values = Vec::new();
        entity.properties.visit_path(&self.of.property, &mut |value, _| values.push(value.clone()));
        values
    }

    /// Ranges, if the kind's values are numbers or times and are many.
    fn choose_scale(&mut self, view: KindView<'_>, progress: &Progress) -> Result<()> {
        let Some(of @ (Type::Integer | Type::Double | Type::Timestamp)) =
            view.kind.stats.main_type(&self.of.property)
        else {
            return Ok(());
        };
        let (mut low, mut high, mut distinct) = (f64::MAX, f64::MIN, foldhash::HashSet::default());
        progress
            .begin(format!("finding the range of {}", self.of.property), view.kind.stats.entities);
        view.snapshot.each_entity::<Error>(view.kind, progress, |mut entity| {
            for x in self
                .values(&mut entity)
                .iter()
                .filter(|it| it.type_of() == of)
                .filter_map(as_number)
            {
                (low, high) = (low.min(x), high.max(x));
                if distinct.len() <= self.of.bars {
                    distinct.insert(x.to_bits());
                }
            }
            Ok(())
        })?;
        self.scale =
            Scale::covering(low, high, of, self.of.bars).filter(|_| distinct.len() > self.of.bars);
        for (at, pair) in self.scale.iter().flat_map(|scale| scale.edges.windows(2)).enumerate() {
            self.groups.insert(
                Place::Range(at),
                Group::new(Label::Range(pair[0].clone(), pair[1].clone())),
            );
        }
        Ok(())
    }

    fn group(&mut self, value: Option<Value>) -> &mut Group {
        let (place, label) = match value {
            None => (Place::Missing, Label::Missing),
            Some(value) => match self.scale.as_ref().and_then(|scale| scale.place(&value)) {
                Some(at) => (Place::Range(at), Label::Others),
                None => {
                    (Place::Value(encoding::encode(&value, Direction::Asc)), Label::Value(value))
                }
            },
        };
        let is_full = self.groups.len() >= MAX_GROUPS
            && matches!(place, Place::Value(_))
            && !self.groups.contains_key(&place);
        let (place, label) = if is_full { (Place::Others, Label::Others) } else { (place, label) };
        self.groups.entry(place).or_insert_with(|| Group::new(label))
    }

    fn add(&mut self, mut entity: Entity, is_result: bool) {
        let mut values: Vec<_> = self.values(&mut entity).into_iter().map(Some).collect();
        let mut numbers = Vec::new();
        if let Some(measure) = self.of.measure.as_ref().filter(|_| is_result) {
            entity.properties.visit_path(measure, &mut |value, _| numbers.extend(as_number(value)));
        }
        // Two parts of one list of entities, such as prizes.year and prizes.share, go in pairs.
        let outer = |path: &'_ str| path.rsplit_once('.').map(|(outer, _)| outer.to_owned());
        let are_siblings = self.of.measure.as_deref().is_some_and(|it| {
            it == self.of.property
                || outer(it).is_some_and(|it| Some(it) == outer(&self.of.property))
        });
        let in_pairs = are_siblings && numbers.len() == values.len();
        values.resize(values.len().max(1), None);
        for (at, value) in values.into_iter().enumerate() {
            let group = self.group(value);
            *if is_result { &mut group.count } else { &mut group.in_kind } += 1;
            let own = if in_pairs { numbers.get(at..=at).unwrap_or_default() } else { &numbers };
            own.iter().for_each(|x| group.measure(*x));
        }
    }

    fn facets(&self, rows: u64, entities: u64, reads: Option<u64>) -> Facets {
        let mut groups: Vec<_> = self.groups.values().cloned().collect();
        groups.sort_by_key(|group| match group.label {
            Label::Range(..) => (0, 0, 0),
            _ if group.count == 0 => (3, 0, !group.in_kind),
            Label::Value(_) => (1, !group.count, !group.in_kind),
            Label::Missing | Label::Others => (2, 0, 0),
        });
        let unit = self.scale.as_ref().and_then(|scale| scale.unit);
        Facets { of: self.of.clone(), groups, unit, rows, entities, reads, is_complete: false }
    }
}

impl Group {
    fn new(label: Label) -> Self {
        Self { label, count: 0, in_kind: 0, measured: None }
    }

    fn measure(&mut self, x: f64) {
        let Measured { count, sum, least, greatest } =
            self.measured.unwrap_or(Measured { count: 0, sum: 0.0, least: x, greatest: x });
        self.measured = Some(Measured {
            count: count + 1,
            sum: sum + x,
            least: least.min(x),
            greatest: greatest.max(x),
        });
    }
}

impl Judged {
    /// Over the entities that the query finds, whatever it selects of them. `show` is given the
    /// counts so far now and then.
    pub fn facets(
        &self,
        of: &FacetsOf,
        progress: &Progress,
        mut show: impl FnMut(Facets),
    ) -> Result<Facets> {
        let (query, view) = self.query().zip(self.view()).ok_or(Cause::NoData)?;
        // A projection has its own rows and order, so it is run as it is and its entities looked up.
        let is_projected = matches!(query.select, Select::Properties(_));
        let select = if is_projected { query.select.clone() } else { Select::Entities };
        let whole = Query { select, aggregates: Vec::new(), ..query.clone() };
        let routed =
            match self.settings().request(whole).judge(self.snapshot.clone()).route(progress)? {
                Routing::Routed(routed) => routed,
                Routing::Refused(refused) => {
                    let why = refused.judged.diagnostics.first().map(|it| it.message.clone());
                    return Err(Cause::NoRows(why.unwrap_or_default()).into());
                }
            };
        let is_named = |recipe: &&Recipe| {
            recipe.name == of.property || Some(&recipe.name) == of.measure.as_ref()
        };
        let recipes = view.snapshot.recipes().iter().filter(is_named).collect();
        let (mut counter, entities) = (
            Counter { of, recipes, scale: None, groups: BTreeMap::new() },
            view.kind.stats.entities,
        );
        counter.choose_scale(view, progress)?;

        let (mut rows, mut looked_up) = (0u64, foldhash::HashSet::default());
        let run = routed.run(&Window::ALL, progress, &mut |mut entity| {
            if is_projected {
                if !looked_up.insert(entity.key.clone()) {
                    return Ok(());
                }
                entity = view.snapshot.entity(&entity.key)?.unwrap_or(entity);
            }
            counter.add(entity, true);
            rows += 1;
            if rows.is_multiple_of(ROWS_BETWEEN_UPDATES) {
                show(counter.facets(rows, entities, None));
            }
            Ok(())
        })?;
        let reads = Some(run.reads(self.profile()) + looked_up.len() as u64);
        if rows == entities {
            counter.groups.values_mut().for_each(|group| group.in_kind = group.count);
        } else {
            show(counter.facets(rows, entities, reads));
            progress.begin(format!("counting the whole of {}", view.kind.name), entities);
            view.snapshot.each_entity::<Error>(view.kind, progress, |entity| {
                counter.add(entity, false);
                Ok(())
            })?;
        }
        Ok(Facets { is_complete: true, ..counter.facets(rows, entities, reads) })
    }
}
