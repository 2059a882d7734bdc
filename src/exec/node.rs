//! What ran, as a tree of operators with their counts.

use std::sync::Arc;

use crate::model::Key;
use crate::plan::{self, Merge};
use crate::query::{Filter, Interval, Sort};

#[derive(Clone, Debug)]
pub enum Operator {
    Scan(Arc<Reach>),
    ZigZag,
    /// Tests entries against the ranges that could not narrow the scan.
    Sieve(Filter),
    Union,
    Subqueries(Merge),
    LookUp,
    Residual(Filter),
    ClientSort(Vec<Sort>),
}

/// The rows that one scan covers.
#[derive(Clone, Debug)]
pub struct Reach {
    /// For a kindless query, the index is of the kind that this scan reads.
    pub scan: plan::Scan,
    /// The first column after the prefix, or else the key, and its values that are read.
    pub column: String,
    pub interval: Interval,
    /// An ancestor that is read as a range of keys.
    pub under: Option<Key>,
}

/// Entries and seeks include those of the children.
#[derive(Clone, Debug)]
pub struct Node {
    pub operator: Operator,
    pub entries: u64,
    pub seeks: u64,
    pub rows: u64,
    pub children: Vec<Node>,
}

impl Node {
    pub(super) fn over(operator: Operator, rows: u64, children: Vec<Self>) -> Self {
        let entries = children.iter().map(|child| child.entries).sum();
        let seeks = children.iter().map(|child| child.seeks).sum();
        Self { operator, entries, seeks, rows, children }
    }

    /// Depth first.
    pub fn nodes(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.children.iter().flat_map(Self::nodes)).collect()
    }

    /// `None` unless it is a scan.
    pub fn reach(&self) -> Option<&Reach> {
        match &self.operator {
            Operator::Scan(reach) => Some(reach),
            _ => None,
        }
    }

    /// What this operator looked at and threw away.
    pub fn waste(&self) -> u64 {
        let taken: u64 = self.children.iter().map(|child| child.rows).sum();
        match self.operator {
            Operator::Scan(_) | Operator::LookUp | Operator::ClientSort(_) => 0,
            Operator::ZigZag => self.entries.saturating_sub(self.rows * self.children.len() as u64),
            _ => taken.saturating_sub(self.rows),
        }
    }

    /// The operator that wastes the most, or else the longest scan.
    pub fn costliest(&self) -> Option<&Self> {
        let nodes = self.nodes().into_iter();
        let wasteful = nodes.clone().filter(|it| it.waste() > it.rows * it.children.len() as u64);
        let scans = nodes.filter(|node| node.reach().is_some() && node.entries > 0);
        wasteful.max_by_key(|node| node.waste()).or(scans.max_by_key(|node| node.entries))
    }
}
