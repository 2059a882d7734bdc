//! Reasoning about filters: normal forms, their size, and implication.

use crate::model::unique;
use foldhash::HashMap;

use super::{Cmp, Filter, Op, Operand, Test, ValueSet};

impl Filter {
    /// Properties with an inequality, in the order written. A NOT keeps its own to itself.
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
    pub fn normal_size(&self) -> (u128, u128) {
        match self {
            Self::Test(Test { op: Op::In(list), .. }) => {
                (list.members().len() as u128, list.members().len() as u128)
            }
            Self::Test(Test { op: Op::HasAncestor(_), .. }) => (1, 0),
            Self::Test(_) | Self::Not(..) => (1, 1),
            Self::Or(parts) => parts
                .iter()
                .map(Self::normal_size)
                .fold((0, 0), |(b, t), part| (b.saturating_add(part.0), t.saturating_add(part.1))),
            Self::And(parts) => parts.iter().map(Self::normal_size).fold((1, 0), |(b, t), part| {
                let tests = t.saturating_mul(part.0).saturating_add(part.1.saturating_mul(b));
                (b.saturating_mul(part.0), tests)
            }),
        }
    }

    /// An OR of ANDs, with each IN spelt out. Check [`Self::normal_size`] first.
    /// A NOT cannot be served by an index and adds no test.
    pub fn disjuncts(&self) -> Vec<Vec<Test>> {
        match self {
            Self::Test(test @ Test { op: Op::In(list), .. }) => {
                let equal = |member: &Operand| Test {
                    property: test.property.clone(),
                    op: Op::Compare(Cmp::Eq, member.clone()),
                    span: test.span,
                };
                list.members().iter().map(|member| vec![equal(member)]).collect()
            }
            Self::Test(test) => vec![vec![test.clone()]],
            Self::Not(..) => vec![Vec::new()],
            Self::Or(parts) => parts.iter().flat_map(Self::disjuncts).collect(),
            Self::And(parts) => parts.iter().fold(vec![Vec::new()], |mut branches, part| {
                let rights = part.disjuncts();
                // In place, or a long AND would be copied once for each of its tests.
                if let [only] = &rights[..] {
                    branches.iter_mut().for_each(|left| left.extend_from_slice(only));
                    return branches;
                }
                let extend = |left: &Vec<Test>| {
                    rights.iter().map(|right| [&left[..], right].concat()).collect::<Vec<_>>()
                };
                branches.iter().flat_map(extend).collect()
            }),
        }
    }

    /// The ANDs that it is an OR of, with each IN as one `=`. `None` if there are too many to list.
    pub fn branches(&self) -> Option<Vec<Self>> {
        let mut plain = self.clone();
        for test in plain.tests_mut() {
            if let Op::In(list) = &test.op {
                test.op = Op::Compare(Cmp::Eq, list.members().first().unwrap_or(list).clone());
            }
        }
        let is_small = plain.normal_size().0 <= super::MAX_SHAPES as u128;
        let branch = |tests: Vec<Test>| Self::all(tests.into_iter().map(Self::Test));
        is_small.then(|| plain.disjuncts().into_iter().map(branch).collect())
    }

    /// The conjuncts, with those that range over the same property kept together. One list element
    /// must meet them all, so only whole clauses can be tested apart from each other.
    pub fn clauses(&self) -> Vec<Self> {
        let parts = self.conjuncts();
        let mut leader: Vec<usize> = (0..parts.len()).collect();
        let root = |leader: &mut [usize], mut at: usize| {
            while leader[at] != at {
                // Halving the path keeps a long chain of clauses from being walked again and again.
                leader[at] = leader[leader[at]];
                at = leader[at];
            }
            at
        };
        let mut first_use = HashMap::default();
        for (at, part) in parts.iter().enumerate() {
            for property in part.ranged_properties() {
                let earlier = *first_use.entry(property).or_insert(at);
                let (a, b) = (root(&mut leader, earlier), root(&mut leader, at));
                leader[a.max(b)] = a.min(b);
            }
        }
        let mut groups = vec![Vec::new(); parts.len()];
        for (at, part) in parts.iter().enumerate() {
            groups[root(&mut leader, at)].push(part.clone());
        }
        groups.into_iter().filter(|group| !group.is_empty()).map(Self::all).collect()
    }

    /// True only if every entity that meets `self` meets `other`, whatever the data. It may miss
    /// an implication, which costs a rewrite a residual filter but never a row.
    pub fn implies(&self, other: &Self) -> bool {
        if self == other {
            return true;
        }
        if let (Some((own, narrow)), Some((theirs, wide))) =
            (ValueSet::of(self), ValueSet::of(other))
        {
            return own == theirs && narrow.is_subset(&wide);
        }
        if let Self::Or(parts) = self {
            return parts.iter().all(|part| part.implies(other));
        }
        let wanted = other.clauses();
        if wanted.len() != 1 {
            return wanted.iter().all(|clause| self.implies(clause));
        }
        match (self, other) {
            (_, Self::Or(parts)) if parts.iter().any(|part| self.implies(part)) => true,
            (Self::Not(own, _), Self::Not(theirs, _)) => theirs.implies(own),
            (Self::And(parts), _) => {
                let known = self.clauses();
                let known = if known.len() > 1 { &known } else { parts };
                known.iter().any(|clause| clause.implies(other))
            }
            _ => false,
        }
    }
}
