//! Running plans over the store's indexes, and counting what Datastore would count.
//!
//! A *position* is an index row without its equality prefix: the plan's order columns, then the
//! key's path. Every operator is a [`stream::Stream`] of rising positions.
//!
//! ```text
//! answer     merge of subqueries; client's filter and sort; output's DISTINCT, paging, aggregates
//! └ source   one query as Datastore runs it: duplicates dropped, cursors, billing
//!   └ union  of its disjuncts
//!     └ sieve     later ranges, tested on index entries
//!       └ zig-zag of scans that share a suffix
//!         └ scan  one range of one index
//! ```

mod answer;
mod billing;
mod bookmark;
mod client;
mod integer_merge;
mod merge;
mod output;
mod scan;
mod source;
mod stream;
mod tally;
mod trace;

pub use answer::{Route, Run, Sink, Window, execute};
pub use billing::Usage;
pub use tally::Tally;
pub use trace::{Event, Move, Trace};

use serde::Serialize;

use crate::model::{Index, Progress};
use crate::rules::Profile;
use crate::store::{Snapshot, StoreError};

#[derive(Debug, thiserror::Error)]
pub enum ExecError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("this cursor comes from another query, or is damaged")]
    BadCursor,
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub snapshot: &'a Snapshot,
    pub namespace: &'a str,
    pub profile: &'a Profile,
    pub progress: &'a Progress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Operator {
    Scan,
    ZigZag,
    Sieve,
    Union,
    Subqueries,
    Residual,
    ClientSort,
}

/// One operator with its counts. Entries and seeks include those of its children.
#[derive(Clone, Debug, Serialize)]
pub struct Node {
    pub operator: Operator,
    pub label: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<Index>,
    pub entries: u64,
    pub seeks: u64,
    pub rows: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Node>,
}

impl Node {
    fn over(operator: Operator, label: String, rows: u64, children: Vec<Self>) -> Self {
        let (entries, seeks) =
            children.iter().fold((0, 0), |(e, s), child| (e + child.entries, s + child.seeks));
        Self { operator, label, index: None, entries, seeks, rows, children }
    }

    /// Depth first, each with the tree lines that lead to it.
    pub fn outline(&self) -> Vec<(String, &Self)> {
        let mut lines = vec![(String::new(), self)];
        for (at, child) in self.children.iter().enumerate() {
            let (first, rest) =
                if at + 1 == self.children.len() { ("└ ", "  ") } else { ("├ ", "│ ") };
            let inner = child.outline().into_iter().enumerate();
            lines.extend(inner.map(|(n, (lead, node))| {
                (format!("{}{lead}", if n == 0 { first } else { rest }), node)
            }));
        }
        lines
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Self> {
        self.outline().into_iter().map(|(_, node)| node)
    }

    /// What this operator looked at and threw away.
    pub fn waste(&self) -> u64 {
        let taken: u64 = self.children.iter().map(|child| child.rows).sum();
        match self.operator {
            Operator::Scan | Operator::ClientSort => 0,
            Operator::ZigZag => self.entries.saturating_sub(self.rows * self.children.len() as u64),
            _ => taken.saturating_sub(self.rows),
        }
    }

    /// Then a composite index would multiply the list by itself.
    fn scans_one_list(&self) -> bool {
        self.children.windows(2).any(|pair| pair[0].index == pair[1].index)
    }

    /// The operator that wastes the most, or else the longest scan, with what to do about it.
    pub fn costliest(&self) -> Option<(&Self, &'static str)> {
        let wasteful = self
            .nodes()
            .filter(|node| node.waste() > node.rows * node.children.len() as u64)
            .max_by_key(|node| node.waste());
        let longest = || {
            self.nodes()
                .filter(|node| node.operator == Operator::Scan && node.entries > 0)
                .max_by_key(|node| node.entries)
        };
        let node = wasteful.or_else(longest)?;
        Some((
            node,
            match node.operator {
                Operator::ZigZag if node.scans_one_list() => {
                    "each of these values is common, and they are rare together; longer n-grams or a combined token would skip more"
                }
                Operator::ZigZag => {
                    "most entries match only some filters; a composite index on them would read one for each row"
                }
                Operator::Sieve => {
                    "most entries fail a later range; put the most selective range first in the index"
                }
                Operator::Residual => {
                    "most entities are read only to be discarded; a recipe can move this filter into an index"
                }
                Operator::Union | Operator::Subqueries => {
                    "the branches overlap; a flag or a bitmask list would find each row once"
                }
                Operator::Scan | Operator::ClientSort => {
                    "the longest scan; little is wasted, so only a LIMIT or another filter shortens it"
                }
            },
        ))
    }
}
