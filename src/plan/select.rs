//! From an accepted query to index scans.
//!
//! The filter is multiplied out into branches. All the branches of a plan yield rows in one order,
//! so that they can be merged: the sorts as written, then columns whose order and direction the
//! planner may choose, then the key.
//!
//! ```text
//! WHERE (a = 1 OR b = 2) AND n > 5 ORDER BY a         the plan's order is (a, n)
//!
//! branch              slot for a     slot for n      the index that it needs
//! a = 1 AND n > 5     constant 1     stored, > 5     (a, n)
//! b = 2 AND n > 5     stored         stored, > 5     (b, a, n)
//! ```
//!
//! Here `n` is a free column: no sort names it. If the declared indexes have it descending, the plan
//! takes it so.

use std::collections::BTreeMap;

use super::{Need, Planner, Scan};
use crate::model::{Column, Direction, Index, KEY, Key, Value, unique};
use crate::query::{Cmp, Interval, Op, Query, Test, ValueSet};
use crate::rules::Profile;

/// How Datastore runs one query.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The columns that its rows come in the order of, before the key.
    pub order: Vec<Column>,
    /// There is one branch for each disjunct of the filter.
    pub branches: Vec<Branch>,
}

/// How one AND of filters is read from the indexes.
#[derive(Clone, Debug)]
pub struct Branch {
    pub need: Need,
    /// The scans, which a zig-zag merges. If an index is missing, they are of the perfect index.
    pub scans: Vec<Scan>,
    /// If an index is missing, this is the smallest that would do in a merge with those declared.
    pub completion: Option<Index>,
    /// There is one slot for each column of [`Plan::order`].
    pub slots: Vec<Slot>,
    /// The keys that the filters allow, if they test the key.
    pub keys: Option<ValueSet>,
}

/// Where a branch gets the value of one column of the plan's order.
#[derive(Clone, Debug)]
pub enum Slot {
    /// The branch holds the column equal to this value, so it is not in the suffix.
    Constant(Value),
    /// The column is in the suffix, and the filters may allow only some values of it. Only the first
    /// such column narrows the scan.
    Stored(Option<ValueSet>),
    /// The column is the ascending key, with only constants after it. The end of the row supplies it.
    Key,
}

impl Slot {
    pub(super) fn is_stored(&self) -> bool {
        matches!(self, Self::Stored(_))
    }
}

impl Plan {
    /// The indexes to declare before Datastore would run it.
    pub fn missing(&self) -> Vec<Index> {
        scanned_by(self.branches.iter().filter(|branch| branch.completion.is_some()))
    }

    /// Every index that it scans, the built-in ones too.
    pub fn indexes(&self) -> Vec<Index> {
        scanned_by(self.branches.iter())
    }

    /// How many of the order's columns DISTINCT ON covers, so that the rest of a group can be
    /// skipped. It is `None` if the query has no groups, or they are not in the order.
    pub fn group_columns(&self, query: &Query) -> Option<usize> {
        let mut covered = None;
        for property in &query.distinct_on {
            let position = self.order.iter().position(|column| column.name == property.name)?;
            // The group runs up to and including the last of its properties in the order.
            covered = covered.max(Some(position + 1));
        }
        covered
    }

    pub fn is_served(&self) -> bool {
        self.branches.iter().all(|branch| branch.completion.is_none())
    }

    /// Lower is better: first by the indexes that are missing, and then by the number of scans.
    fn rank(&self) -> (usize, usize) {
        let scans = self.branches.iter().map(|branch| branch.scans.len()).sum();
        (self.missing().len(), scans)
    }
}

/// The indexes that the branches scan, each once.
fn scanned_by<'a>(branches: impl Iterator<Item = &'a Branch>) -> Vec<Index> {
    let scans = branches.flat_map(|branch| &branch.scans);
    unique(scans.map(|scan| &scan.index)).into_iter().cloned().collect()
}

/// The tests of one disjunct, sorted by what each does to an index.
#[derive(Default)]
struct Conjunction {
    ancestor: Option<Key>,
    equalities: Vec<(String, Value)>,
    /// For each property with inequalities, the values that pass them all.
    ranges: BTreeMap<String, ValueSet>,
}

impl Conjunction {
    fn new(tests: &[Test], profile: &Profile) -> Self {
        let mut conjunction = Self::default();
        for test in tests {
            conjunction.add(test);
        }
        if profile.point_range_is_equality {
            conjunction.hold_point_ranges();
        }
        conjunction
    }

    fn add(&mut self, test: &Test) {
        match &test.op {
            Op::HasAncestor(operand) => {
                if let Some(Value::Key(key)) = operand.value() {
                    self.ancestor = Some(key.clone());
                }
            }
            Op::Compare(Cmp::Eq, operand) => {
                for value in operand.values() {
                    self.hold(&test.property, value);
                }
            }
            op => {
                let Some(values) = ValueSet::of_op(op) else { return };
                let earlier = self.ranges.remove(&test.property);
                let narrowed = ValueSet::intersection(earlier.into_iter().chain([values]));
                self.ranges.insert(test.property.clone(), narrowed);
            }
        }
    }

    /// Turns `p >= v AND p <= v` into `p = v`, unless the property is held equal already.
    fn hold_point_ranges(&mut self) {
        for (property, values) in std::mem::take(&mut self.ranges) {
            let is_held = self.held(&property).next().is_some();
            match values.points().as_deref() {
                Some([only]) if !is_held => self.hold(&property, only),
                _ => {
                    self.ranges.insert(property, values);
                }
            }
        }
    }

    /// Adds an equality, unless the property is held equal to that value already.
    fn hold(&mut self, property: &str, value: &Value) {
        if !self.held(property).any(|known| known.index_eq(value)) {
            self.equalities.push((property.to_owned(), value.clone()));
        }
    }

    /// The values that the property is held equal to.
    fn held<'a>(&'a self, property: &'a str) -> impl Iterator<Item = &'a Value> {
        self.equalities.iter().filter(move |(name, _)| name == property).map(|(_, value)| value)
    }

    /// The slot for each column of the plan's order.
    fn slots(&self, order: &[Column]) -> Vec<Slot> {
        let mut slots: Vec<_> = order.iter().map(|column| self.slot(column)).collect();
        // Every index row ends with the ascending key, so as the last stored column it is not
        // needed.
        if let Some(last_stored) = slots.iter().rposition(Slot::is_stored)
            && order[last_stored].is_ascending_key()
        {
            slots[last_stored] = Slot::Key;
        }
        slots
    }

    fn slot(&self, column: &Column) -> Slot {
        if let Some(values) = self.ranges.get(&column.name) {
            return Slot::Stored(Some(values.clone()));
        }

        // A list that is held equal to several values sorts by the one that comes first.
        let held = self.held(&column.name);
        let first = match column.direction {
            Direction::Asc => held.min_by(|a, b| a.index_cmp(b)),
            Direction::Desc => held.max_by(|a, b| a.index_cmp(b)),
        };
        match first {
            Some(value) => Slot::Constant(value.clone()),
            None => Slot::Stored(None),
        }
    }

    /// The keys that pass every test of the key, or `None` if there is no such test.
    fn allowed_keys(&self) -> Option<ValueSet> {
        let mut sets: Vec<ValueSet> = Vec::new();
        sets.extend(self.held(KEY).map(|key| Interval::point(key.clone()).into()));
        sets.extend(self.ranges.get(KEY).cloned());
        if sets.is_empty() { None } else { Some(ValueSet::intersection(sets)) }
    }
}

/// The columns that follow a query's sorts. The groups come in this order, but within a group the
/// columns may come in any order and direction.
struct FreeColumns<'a>(Vec<Vec<&'a str>>);

impl<'a> FreeColumns<'a> {
    fn of(query: &'a Query, sorts: &[Column], profile: &Profile) -> Self {
        let mut projected = query.output_properties();
        projected.sort_unstable();
        let distinct = query.distinct_on.iter().map(|property| property.name.as_str()).collect();

        // The key ends every row anyway, and is a column only where its range must come first.
        let mut ranged = query.filter.ranged_properties();
        let key_needs_column = profile.has_one_range() && !projected.is_empty();
        if !key_needs_column {
            ranged.retain(|name| *name != KEY);
        }

        let mut groups =
            if profile.has_one_range() { vec![ranged, distinct] } else { vec![distinct, ranged] };
        groups.push(projected);

        // A property is a column only where it first comes.
        let mut placed: Vec<&str> = sorts.iter().map(|sort| sort.name.as_str()).collect();
        for group in &mut groups {
            group.retain(|name| {
                let is_new = !placed.contains(name);
                placed.push(name);
                is_new
            });
        }
        Self(groups)
    }

    /// The columns in the order and direction that `model` has them. Any that it lacks come last in
    /// their group, ascending.
    fn arranged_like(&self, model: &[Column]) -> Vec<Column> {
        let position_in_model = |name: &str| model.iter().rposition(|column| column.name == name);

        let mut columns = Vec::new();
        for group in &self.0 {
            // If the key comes last in its group, it may turn out to need no column.
            let mut names = group.clone();
            names.sort_by_key(|name| (position_in_model(name).unwrap_or(usize::MAX), *name == KEY));
            for name in names {
                columns.push(match position_in_model(name) {
                    Some(position) => model[position].clone(),
                    None => Column::asc(name),
                });
            }
        }
        columns
    }
}

impl Planner<'_> {
    /// The scans that answer a query. It must be one that the profile accepts, with a value for
    /// every operand. If an index is missing, the plan says which.
    pub fn plan(&self, query: &Query) -> Plan {
        let disjuncts = query.filter.disjuncts();
        let conjunctions: Vec<_> =
            disjuncts.iter().map(|tests| Conjunction::new(tests, self.profile)).collect();
        let sorts = query.effective_order();
        let free_columns = FreeColumns::of(query, &sorts, self.profile);

        let usual = free_columns.arranged_like(&[]);
        let mut best = self.plan_in_order(query, &conjunctions, [&sorts[..], &usual].concat());

        if usual.is_empty() {
            return best;
        }

        // Each declared index of the kind suggests an arrangement that it might serve.
        let mut arrangements = Vec::new();
        for index in self.indexes {
            if Some(index.kind.as_str()) == query.kind_name() {
                arrangements.push(free_columns.arranged_like(&index.columns));
            }
        }
        arrangements.retain(|arrangement| *arrangement != usual);
        arrangements.sort();
        arrangements.dedup();

        for arrangement in arrangements {
            let plan =
                self.plan_in_order(query, &conjunctions, [&sorts[..], &arrangement].concat());
            if plan.is_served() && plan.rank() < best.rank() {
                best = plan;
            }
        }
        best
    }

    fn plan_in_order(
        &self,
        query: &Query,
        conjunctions: &[Conjunction],
        mut order: Vec<Column>,
    ) -> Plan {
        // Every index row ends with the ascending key.
        order.pop_if(|last| last.is_ascending_key());
        let kind = query.kind_name().unwrap_or_default();
        let branches = conjunctions.iter().map(|tests| self.branch(kind, tests, &order)).collect();
        Plan { order, branches }
    }

    /// Chooses the scans that give one disjunct's rows in `order`.
    fn branch(&self, kind: &str, conjunction: &Conjunction, order: &[Column]) -> Branch {
        let slots = conjunction.slots(order);
        let mut suffix = Vec::new();
        for (column, slot) in order.iter().zip(&slots) {
            if slot.is_stored() {
                suffix.push(column.clone());
            }
        }

        // In key order, an equality on the key is just a range of keys.
        let mut equalities = conjunction.equalities.clone();
        if suffix.is_empty() {
            equalities.retain(|(name, _)| name != KEY);
        }

        let ancestor = conjunction.ancestor.clone();
        let need = Need { kind: kind.to_owned(), ancestor, equalities, suffix };
        let (scans, completion) = match need.serve(self.indexes, self.profile) {
            Ok(scans) => (scans, None),
            Err(completion) => {
                // Plan as if the perfect index were declared, so that the scans name what is
                // missing.
                let perfect = [need.perfect_index(self.profile)];
                (need.serve(&perfect, self.profile).unwrap_or_default(), Some(completion))
            }
        };
        Branch { need, scans, completion, slots, keys: conjunction.allowed_keys() }
    }
}
