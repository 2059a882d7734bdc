//! Reasoning about filters: normal forms, their size, and implication.
//!
//! Nothing here looks at data, and nothing expands a filter without a way to count the result first.

use foldhash::HashMap;

use super::{Cmp, Filter, MAX_SHAPES, Op, Test, ValueSet};
use crate::model::unique;

impl Filter {
    /// The properties with an inequality, in the order written. Those inside a NOT do not count.
    pub fn ranged_properties(&self) -> Vec<&str> {
        match self {
            Self::Test(test) if test.op.is_inequality() => vec![&test.property],
            Self::Test(_) | Self::Not(..) => Vec::new(),
            Self::And(parts) | Self::Or(parts) => {
                unique(parts.iter().flat_map(Self::ranged_properties))
            }
        }
    }

    /// Whether every way of meeting the filter goes through a test that `wanted` accepts.
    pub fn always_has(&self, wanted: &dyn Fn(&Test) -> bool) -> bool {
        match self {
            Self::Test(test) => wanted(test),
            Self::And(parts) => parts.iter().any(|part| part.always_has(wanted)),
            Self::Or(parts) => parts.iter().all(|part| part.always_has(wanted)),
            Self::Not(..) => false,
        }
    }

    /// The size of [`Self::disjuncts`] as (branches, tests in all of them), without expanding.
    /// An ancestor does not count as a test.
    ///
    /// `a = 1 AND b IN (1, 2, 3)` has 3 branches of 2 tests each, so its size is (3, 6).
    pub fn normal_size(&self) -> (u128, u128) {
        match self {
            Self::Test(Test { op: Op::In(list), .. }) => {
                let members = list.members().len() as u128;
                (members, members)
            }
            Self::Test(Test { op: Op::HasAncestor(_), .. }) => (1, 0),
            Self::Test(_) | Self::Not(..) => (1, 1),
            Self::Or(sides) => {
                let mut branches = 0u128;
                let mut tests = 0u128;
                for (side_branches, side_tests) in sides.iter().map(Self::normal_size) {
                    branches = branches.saturating_add(side_branches);
                    tests = tests.saturating_add(side_tests);
                }
                (branches, tests)
            }
            Self::And(parts) => {
                let mut branches = 1u128;
                let mut tests = 0u128;
                for (part_branches, part_tests) in parts.iter().map(Self::normal_size) {
                    // Each branch so far is paired with each of the part's, so the tests of either
                    // side are repeated once for each branch of the other.
                    let earlier_tests = tests.saturating_mul(part_branches);
                    tests = earlier_tests.saturating_add(part_tests.saturating_mul(branches));
                    branches = branches.saturating_mul(part_branches);
                }
                (branches, tests)
            }
        }
    }

    /// An OR of ANDs, with each IN spelt out. Check [`Self::normal_size`] first.
    /// A NOT cannot be served by an index and adds no test.
    pub fn disjuncts(&self) -> Vec<Vec<Test>> {
        match self {
            Self::Test(Test { property, op: Op::In(list), span }) => {
                let mut branches = Vec::new();
                for member in list.members() {
                    let op = Op::Compare(Cmp::Eq, member.clone());
                    branches.push(vec![Test { property: property.clone(), op, span: *span }]);
                }
                branches
            }
            Self::Test(test) => vec![vec![test.clone()]],
            Self::Not(..) => vec![Vec::new()],
            Self::Or(sides) => sides.iter().flat_map(Self::disjuncts).collect(),
            Self::And(parts) => {
                let mut branches = vec![Vec::new()];
                for part in parts {
                    branches = every_pairing(branches, &part.disjuncts());
                }
                branches
            }
        }
    }

    /// The ANDs that it is an OR of, with each IN as one `=`. `None` if there are too many to list.
    pub fn branches(&self) -> Option<Vec<Self>> {
        let mut without_lists = self.clone();
        for test in without_lists.tests_mut() {
            if let Op::In(list) = &test.op {
                let member = list.members().first().unwrap_or(list);
                test.op = Op::Compare(Cmp::Eq, member.clone());
            }
        }

        let (branch_count, _) = without_lists.normal_size();
        if branch_count > MAX_SHAPES as u128 {
            return None;
        }
        let branches = without_lists.disjuncts().into_iter();
        Some(branches.map(|tests| Self::all(tests.into_iter().map(Self::Test))).collect())
    }

    /// The conjuncts, with those that range over the same property kept together. One list element
    /// must meet them all, so only whole clauses can be tested apart from each other.
    ///
    /// `a > 1 AND b = 2 AND a < 5` has the two clauses `a > 1 AND a < 5` and `b = 2`.
    pub fn clauses(&self) -> Vec<Self> {
        let conjuncts = self.conjuncts();
        let mut sets = DisjointSets::new(conjuncts.len());
        let mut first_to_range_over = HashMap::default();
        for (index, conjunct) in conjuncts.iter().enumerate() {
            for property in conjunct.ranged_properties() {
                let first = *first_to_range_over.entry(property).or_insert(index);
                sets.join(first, index);
            }
        }

        let mut groups = vec![Vec::new(); conjuncts.len()];
        for (index, conjunct) in conjuncts.iter().enumerate() {
            groups[sets.least_member(index)].push(conjunct.clone());
        }
        groups.into_iter().filter(|group| !group.is_empty()).map(Self::all).collect()
    }

    /// True only if every entity that meets `self` meets `other`, whatever the data. It may miss
    /// an implication, which costs a rewrite a residual filter but never a row.
    pub fn implies(&self, other: &Self) -> bool {
        if self == other {
            return true;
        }
        if let Some((own_property, own_values)) = ValueSet::of(self)
            && let Some((other_property, other_values)) = ValueSet::of(other)
        {
            return own_property == other_property && own_values.is_subset(&other_values);
        }
        if let Self::Or(sides) = self {
            return sides.iter().all(|side| side.implies(other));
        }
        // Several clauses are implied if each one is, and no clauses at all are implied by
        // anything.
        let wanted = other.clauses();
        if wanted.len() != 1 {
            return wanted.iter().all(|clause| self.implies(clause));
        }

        match (self, other) {
            (_, Self::Or(sides)) if sides.iter().any(|side| self.implies(side)) => true,
            // NOT a implies NOT b just when b implies a.
            (Self::Not(own, _), Self::Not(theirs, _)) => theirs.implies(own),
            (Self::And(conjuncts), _) => {
                // An AND that is a single clause is taken apart, or this would never end.
                let clauses = self.clauses();
                let known = if clauses.len() > 1 { &clauses } else { conjuncts };
                known.iter().any(|part| part.implies(other))
            }
            _ => false,
        }
    }
}

/// Each of `lefts` followed by each of `rights`.
fn every_pairing(mut lefts: Vec<Vec<Test>>, rights: &[Vec<Test>]) -> Vec<Vec<Test>> {
    // This case is done in place, or a long AND would be copied once for each of its tests.
    if let [only] = rights {
        for left in &mut lefts {
            left.extend_from_slice(only);
        }
        return lefts;
    }

    let mut pairings = Vec::new();
    for left in &lefts {
        for right in rights {
            pairings.push([&left[..], right].concat());
        }
    }
    pairings
}

/// Union-find over the numbers from 0. A set is known by its least member.
struct DisjointSets {
    /// For each number, a lesser one in its set, or itself if it is the least.
    parents: Vec<usize>,
}

impl DisjointSets {
    fn new(count: usize) -> Self {
        Self { parents: (0..count).collect() }
    }

    fn least_member(&mut self, mut member: usize) -> usize {
        while self.parents[member] != member {
            // Halving the path keeps a long chain from being walked again and again.
            self.parents[member] = self.parents[self.parents[member]];
            member = self.parents[member];
        }
        member
    }

    fn join(&mut self, one: usize, other: usize) {
        let one = self.least_member(one);
        let other = self.least_member(other);
        self.parents[one.max(other)] = one.min(other);
    }
}
