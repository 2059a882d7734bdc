//! What ran, as a tree of operators with their counts. It is built after the run, for showing.

use std::sync::Arc;

use crate::model::Key;
use crate::plan::{self, Merge};
use crate::query::{Filter, Interval, Sort};

#[derive(Clone, Debug)]
pub enum Operator {
    Scan(Arc<ScanReach>),
    ZigZag,
    /// Tests entries against the ranges that could not narrow the scan.
    Sieve(Filter),
    /// Datastore's own merge of the branches of an OR.
    Union,
    /// The client's merge of several queries.
    Subqueries(Merge),
    LookUp,
    Residual(Filter),
    ClientSort(Vec<Sort>),
}

/// The rows that one scan covers.
#[derive(Clone, Debug)]
pub struct ScanReach {
    /// The index and its prefix. For a kindless query, the index names the kind that is being read.
    pub scan: plan::Scan,
    /// The first column after the prefix, or the key if there is none.
    pub column: String,
    /// The values of that column that are read.
    pub interval: Interval,
    /// An ancestor that is read as a range of keys.
    pub under: Option<Key>,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub operator: Operator,
    /// Index entries landed on, those of the children included.
    pub entries: u64,
    /// Seeks, those of the children included.
    pub seeks: u64,
    /// Rows that it handed on.
    pub rows: u64,
    pub children: Vec<Node>,
}

impl Node {
    pub(super) fn over(operator: Operator, rows: u64, children: Vec<Self>) -> Self {
        let entries = children.iter().map(|child| child.entries).sum();
        let seeks = children.iter().map(|child| child.seeks).sum();
        Self { operator, entries, seeks, rows, children }
    }

    /// This node and all below it, depth first.
    pub fn nodes(&self) -> Vec<&Self> {
        let mut nodes = vec![self];
        for child in &self.children {
            nodes.extend(child.nodes());
        }
        nodes
    }

    /// What it covers, if it is a scan.
    pub fn reach(&self) -> Option<&ScanReach> {
        match &self.operator {
            Operator::Scan(reach) => Some(reach),
            _ => None,
        }
    }

    /// How many rows or entries this operator looked at and threw away.
    pub fn waste(&self) -> u64 {
        match self.operator {
            Operator::Scan(_) | Operator::LookUp | Operator::ClientSort(_) => 0,
            Operator::ZigZag => self.entries.saturating_sub(self.useful_work()),
            _ => {
                let taken: u64 = self.children.iter().map(|child| child.rows).sum();
                taken.saturating_sub(self.rows)
            }
        }
    }

    /// What its rows would have taken with no waste: one entry from each child.
    fn useful_work(&self) -> u64 {
        self.rows * self.children.len() as u64
    }

    /// The operator that wastes the most, if any wastes more than it uses, or else the longest scan.
    pub fn costliest(&self) -> Option<&Self> {
        let wasteful = self.nodes().into_iter().filter(|node| node.waste() > node.useful_work());
        if let Some(worst) = wasteful.max_by_key(|node| node.waste()) {
            return Some(worst);
        }
        let scans = self.nodes().into_iter().filter(|node| node.reach().is_some());
        scans.filter(|scan| scan.entries > 0).max_by_key(|scan| scan.entries)
    }
}
