//! From an accepted query to index scans.
//!
//! All branches of a plan yield rows in one order, so that they can be merged: the sorts as
//! written, then columns whose order and direction the planner may choose, then the key.

use std::collections::BTreeMap;

use super::{Need, Planner, Scan};
use crate::model::{Column, Direction, Index, KEY, Value, unique};
use crate::query::{Cmp, Op, Query, Test, ValueSet};

#[derive(Clone, Debug)]
pub struct Plan {
    pub order: Vec<Column>,
    /// One for each disjunct.
    pub branches: Vec<Branch>,
}

#[derive(Clone, Debug)]
pub struct Branch {
    pub need: Need,
    /// Merged by zig-zag. If an index is missing, these are the scans of the perfect one.
    pub scans: Vec<Scan>,
    /// If an index is missing: the smallest that would do, in a merge with those declared.
    pub completion: Option<Index>,
    /// One for each column of [`Plan::order`].
    pub slots: Vec<Slot>,
    /// Filters on the key that ends each row.
    pub keys: Option<ValueSet>,
}

#[derive(Clone, Debug)]
pub enum Slot {
    /// Held equal in this branch, so it is not in the suffix.
    Constant(Value),
    /// In the suffix, with the values allowed. Only the first such column narrows the scan.
    Stored(Option<ValueSet>),
    /// An ascending key with only constants after it, which the end of the row supplies.
    Key,
}

impl Plan {
    /// The indexes to declare before Datastore would run it.
    pub fn missing(&self) -> Vec<Index> {
        let unserved = self.branches.iter().filter(|branch| branch.completion.is_some());
        distinct(unserved.flat_map(|branch| &branch.scans))
    }

    pub fn indexes(&self) -> Vec<Index> {
        distinct(self.branches.iter().flat_map(|branch| &branch.scans))
    }

    /// How many of the order's columns DISTINCT ON covers, so that the rest of a group can be skipped.
    pub fn group_columns(&self, query: &Query) -> Option<usize> {
        let column = |name: &str| self.order.iter().position(|column| column.name == name);
        let columns: Option<Vec<_>> = query.distinct_on.iter().map(|it| column(&it.name)).collect();
        Some(columns?.into_iter().max()? + 1)
    }

    pub fn is_served(&self) -> bool {
        self.branches.iter().all(|branch| branch.completion.is_none())
    }
}

fn distinct<'a>(scans: impl Iterator<Item = &'a Scan>) -> Vec<Index> {
    unique(scans.map(|scan| &scan.index)).into_iter().cloned().collect()
}

/// One disjunct, sorted by what each test does to an index.
#[derive(Default)]
struct Conjunction {
    ancestor: Option<crate::model::Key>,
    equalities: Vec<(String, Value)>,
    ranges: BTreeMap<String, ValueSet>,
}

impl Conjunction {
    fn new(tests: &[Test], point_range_is_equality: bool) -> Self {
        let mut this = Self::default();
        for test in tests {
            match (&test.op, ValueSet::of_op(&test.op)) {
                (Op::HasAncestor(key), _) => {
                    if let Some(Value::Key(key)) = key.value() {
                        this.ancestor = Some(key.clone());
                    }
                }
                (Op::Compare(Cmp::Eq, operand), _) => {
                    operand.values().for_each(|v| this.hold(&test.property, v))
                }
                (_, Some(set)) => {
                    let earlier = this.ranges.remove(&test.property);
                    this.ranges.insert(
                        test.property.clone(),
                        ValueSet::intersection(earlier.into_iter().chain([set])),
                    );
                }
                _ => {}
            }
        }
        if point_range_is_equality {
            for (property, set) in std::mem::take(&mut this.ranges) {
                match set.points().as_deref() {
                    Some([only]) if this.held(&property).next().is_none() => {
                        this.hold(&property, only)
                    }
                    _ => drop(this.ranges.insert(property, set)),
                }
            }
        }
        this
    }

    fn hold(&mut self, property: &str, value: &Value) {
        if !self.held(property).any(|known| known.index_eq(value)) {
            self.equalities.push((property.to_owned(), value.clone()));
        }
    }

    fn held<'a>(&'a self, property: &'a str) -> impl Iterator<Item = &'a Value> {
        self.equalities.iter().filter(move |(name, _)| name == property).map(|(_, value)| value)
    }

    /// The value that the branch sorts by, if an equality fixes it.
    fn constant(&self, column: &Column) -> Option<Value> {
        let held = self.held(&column.name).filter(|_| !self.ranges.contains_key(&column.name));
        match column.direction {
            Direction::Asc => held.min_by(|a, b| a.index_cmp(b)),
            Direction::Desc => held.max_by(|a, b| a.index_cmp(b)),
        }
        .cloned()
    }
}

impl Planner<'_> {
    /// `query` must be one that the profile accepts, with a value for every operand.
    pub fn plan(&self, query: &Query) -> Plan {
        let disjuncts = query.filter.disjuncts();
        let conjunctions: Vec<_> = disjuncts
            .iter()
            .map(|tests| Conjunction::new(tests, self.profile.point_range_is_equality))
            .collect();
        let (sorts, groups) = self.columns(query);
        let plan_by = |free: &Vec<Column>| {
            let mut order = [&sorts[..], free].concat();
            order.pop_if(|last| last.is_ascending_key());
            let branches = conjunctions.iter().map(|it| self.branch(query, it, &order)).collect();
            Plan { order, branches }
        };
        let usual = arrange(&groups, &[]);
        let mut others: Vec<_> = self
            .indexes
            .iter()
            .filter(|index| Some(&*index.kind) == query.kind_name())
            .map(|index| arrange(&groups, &index.columns))
            .filter(|free| *free != usual)
            .collect();
        others.sort();
        others.dedup();
        let cost = |plan: &Plan| {
            (plan.missing().len(), plan.branches.iter().map(|b| b.scans.len()).sum::<usize>())
        };
        let alternatives = others.iter().map(plan_by).filter(Plan::is_served);
        alternatives
            .fold(plan_by(&usual), |best, plan| if cost(&plan) < cost(&best) { plan } else { best })
    }

    /// The sorts, and then groups of columns that may come in any order and direction.
    fn columns<'q>(&self, query: &'q Query) -> (Vec<Column>, Vec<Vec<&'q str>>) {
        let sorts = query.effective_order();
        let outputs = query.output_properties();
        let distinct: Vec<_> =
            query.distinct_on.iter().map(|property| property.name.as_str()).collect();
        let mut ranged = query.filter.ranged_properties();
        // The key ends every row anyway, and is a column only where its range must come first.
        ranged.retain(|name| *name != KEY || (self.profile.has_one_range() && !outputs.is_empty()));
        let mut projected = outputs.clone();
        projected.sort_unstable();
        let mut groups = if self.profile.has_one_range() {
            vec![ranged, distinct]
        } else {
            vec![distinct, ranged]
        };
        // As columns, the counted members keep the branches' rows apart. Each is constant in a
        // branch, so it asks nothing more of the indexes.
        groups.extend([projected, query.counted_members()]);

        let mut placed: Vec<&str> = sorts.iter().map(|sort| sort.name.as_str()).collect();
        for group in &mut groups {
            group.retain(|name| {
                let fresh = !placed.contains(name);
                placed.push(name);
                fresh
            });
        }
        (sorts, groups)
    }

    fn branch(&self, query: &Query, conjunction: &Conjunction, order: &[Column]) -> Branch {
        let slot = |column: &Column| match conjunction.constant(column) {
            Some(value) => Slot::Constant(value),
            None => Slot::Stored(conjunction.ranges.get(&column.name).cloned()),
        };
        let mut slots: Vec<_> = order.iter().map(slot).collect();
        let last_stored = slots.iter().rposition(|slot| matches!(slot, Slot::Stored(_)));
        if let Some(at) = last_stored.filter(|at| order[*at].is_ascending_key()) {
            slots[at] = Slot::Key;
        }
        let stored = order.iter().zip(&slots).filter(|(_, slot)| matches!(slot, Slot::Stored(_)));
        let suffix: Vec<_> = stored.map(|(column, _)| column.clone()).collect();

        let exact_keys =
            conjunction.held(KEY).map(|key| crate::query::Interval::point(key.clone()).into());
        let key_sets: Vec<_> = exact_keys.chain(conjunction.ranges.get(KEY).cloned()).collect();
        let mut equalities = conjunction.equalities.clone();
        equalities.retain(|(name, _)| name != KEY || !suffix.is_empty());

        let kind = query.kind_name().unwrap_or_default().to_owned();
        let need = Need { kind, ancestor: conjunction.ancestor.clone(), equalities, suffix };
        let (scans, completion) = match need.serve(self.indexes, self.profile) {
            Ok(scans) => (scans, None),
            Err(completion) => {
                let perfect = [need.perfect_index(self.profile)];
                (need.serve(&perfect, self.profile).unwrap_or_default(), Some(completion))
            }
        };
        let keys = if key_sets.is_empty() { None } else { Some(ValueSet::intersection(key_sets)) };
        Branch { need, scans, completion, slots, keys }
    }
}

/// The groups' columns, in the order and direction that `like` has them.
fn arrange(groups: &[Vec<&str>], like: &[Column]) -> Vec<Column> {
    let place = |name: &str| like.iter().rposition(|column| column.name == name);
    let mut columns = Vec::new();
    for group in groups {
        let mut names = group.clone();
        // Last of its group, the key may turn out to need no column.
        names.sort_by_key(|name| (place(name).unwrap_or(usize::MAX), *name == KEY));
        columns.extend(
            names
                .into_iter()
                .map(|name| place(name).map_or_else(|| Column::asc(name), |at| like[at].clone())),
        );
    }
    columns
}
