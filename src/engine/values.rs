//! The values that a property has among the entities that meet some filters, to choose one from.

use std::collections::BTreeMap;

use super::{Request, Routing};
use crate::derive;
use crate::error::Result;
use crate::exec::Window;
use crate::model::{Direction, Progress, Value, encoding};
use crate::workspace::{Distribution, TOP_VALUES, Workspace};

#[derive(Clone, Debug, Default)]
pub struct OfferedValues {
    /// The commonest under the filters come first, and those that only other entities have last.
    pub values: Vec<CountedValue>,
    /// The least, the median and the greatest under the filters, not counting null.
    pub quantiles: Option<[Value; 3]>,
}

#[derive(Clone, Debug)]
pub struct CountedValue {
    pub value: Value,
    /// How many of the entities that meet the filters have it. It is `None` if there are no filters.
    pub under_filters: Option<u64>,
    /// How many of the whole kind have it. It is `None` for a value too rare to have been kept.
    pub in_kind: Option<u64>,
}

/// Each value with its count, in index order.
type OrderedCounts = BTreeMap<Vec<u8>, (Value, u64)>;

impl Workspace {
    /// Counts a property's values among the rows of `filtered`, which should have no limit.
    pub(crate) fn count_values(
        &self,
        filtered: Request,
        property: &str,
        progress: &Progress,
    ) -> Result<OfferedValues> {
        let judged = self.judge(filtered, progress)?;
        let Some(view) = judged.view() else { return Ok(OfferedValues::default()) };
        progress.begin(format!("counting the values of {property}"), 0);
        let in_kind = view.distribution(property, progress)?;

        let is_filtered = judged.query().is_some_and(|query| !query.filter.is_empty());
        if is_filtered && let Routing::Routed(routed) = judged.clone().route(progress)? {
            let recipes: Vec<_> =
                view.snapshot.recipes().iter().filter(|recipe| recipe.name == property).collect();
            let mut counts = OrderedCounts::new();
            routed.run(&Window::ALL, progress, &mut |mut entity| {
                derive::attach(&mut entity, recipes.iter().copied());
                for value in entity.indexed_values(property) {
                    let (_, count) = counts.entry(encoded(&value)).or_insert((value, 0));
                    *count += 1;
                }
                Ok(())
            })?;
            return Ok(OfferedValues::beside(counts, in_kind));
        }

        let mut values = Vec::new();
        for (value, count) in in_kind.top {
            values.push(CountedValue { value, under_filters: None, in_kind: Some(count) });
        }
        Ok(OfferedValues { values, quantiles: view.least_median_greatest(property)? })
    }
}

impl OfferedValues {
    fn beside(counts: OrderedCounts, in_kind: Distribution) -> Self {
        let quantiles = quantiles_of(&counts);
        let mut all = BTreeMap::new();
        for (key, (value, count)) in counts {
            all.insert(key, CountedValue { value, under_filters: Some(count), in_kind: None });
        }
        for (value, count) in in_kind.top {
            let key = encoded(&value);
            let absent = CountedValue { value, under_filters: Some(0), in_kind: None };
            all.entry(key).or_insert(absent).in_kind = Some(count);
        }

        let mut values: Vec<_> = all.into_values().collect();
        values.sort_by_key(|counted| std::cmp::Reverse((counted.under_filters, counted.in_kind)));
        values.truncate(TOP_VALUES);
        Self { values, quantiles }
    }
}

fn encoded(value: &Value) -> Vec<u8> {
    encoding::encode(value, Direction::Asc)
}

fn quantiles_of(counts: &OrderedCounts) -> Option<[Value; 3]> {
    let present: Vec<_> = counts.values().filter(|(value, _)| *value != Value::Null).collect();
    let total: u64 = present.iter().map(|(_, count)| count).sum();

    let mut passed = 0;
    let (median, _) = present.iter().find(|(_, count)| {
        passed += count;
        passed > total / 2
    })?;
    let (least, _) = present.first()?;
    let (greatest, _) = present.last()?;
    Some([least.clone(), median.clone(), greatest.clone()])
}
