//! What is known of a statement that was read from an application's source.

use serde::{Deserialize, Serialize};

use super::{Filter, Operand, Query};
use crate::model::Index;

/// The code that a statement was read from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub excerpt: Excerpt,
    /// How the code reaches each of the statement's shapes, in their order.
    pub reaches: Vec<Reach>,
    /// False if the site may have shapes that were not found.
    pub is_resolved: bool,
    /// The properties that its shapes name and that their models leave unindexed.
    pub unindexed: Vec<Unindexed>,
}

/// The lines around the call that starts a query.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub file: String,
    /// The line of that call.
    pub line: u32,
    pub first_line: u32,
    pub text: String,
}

/// How the code comes to run one shape.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reach {
    pub standing: Certainty,
    /// The file and line of the call that runs it, if that is in another function.
    pub caller: Option<(String, u32)>,
}

/// How sure it is that production runs a shape. The surest is first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Certainty {
    Certain,
    /// It needs several branches to be taken together, which may never happen.
    Combination,
    /// Something unknown may be added to it before it runs.
    Partial,
    /// Only tests run it.
    Test,
}

/// A property that its model keeps out of every index, and where it says so.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Unindexed {
    pub kind: String,
    pub property: String,
    pub file: String,
    pub line: u32,
}

/// A place that may run queries which the workload lacks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BlindSpot {
    pub file: String,
    /// The line, from 1. It is 0 for a whole file.
    pub line: u32,
    /// The kinds that it may query, or `None` if it could be any.
    pub kinds: Option<Vec<String>>,
    /// All the properties that it names, if nothing but its kind is unknown.
    pub properties: Option<Vec<String>>,
    pub reason: String,
    /// Whether its GQL is known, and is not what its parser takes.
    pub is_refused: bool,
}

impl Query {
    /// A list of strings that is equal for two queries of the same shape. Their values, their
    /// limits and the order of their filters make no difference to it.
    pub fn shape_parts(&self) -> Vec<String> {
        let mut bare = self.filter.clone();
        for operand in bare.tests_mut().into_iter().flat_map(|test| test.op.operands_mut()) {
            *operand = Operand::Binding(String::new());
        }
        let mut parts: Vec<_> = bare.conjuncts().iter().map(Filter::to_string).collect();
        parts.sort();
        parts.push(format!("FROM {}", self.kind_name().unwrap_or_default()));
        parts.extend(self.order.iter().map(|sort| format!("BY {sort}")));
        parts.extend(self.projection().map(|it| format!("SELECT {}", it.name)));
        parts.extend(self.distinct_on.iter().map(|it| format!("DISTINCT {}", it.name)));
        parts.extend(self.aggregates.iter().map(ToString::to_string));
        parts
    }
}

impl Excerpt {
    /// Its lines, each with its number in the file.
    pub fn lines(&self) -> impl Iterator<Item = (u32, &str)> {
        (self.first_line..).zip(self.text.lines())
    }
}

impl BlindSpot {
    /// Whether what is known of it leaves open that it sends a query which this index serves.
    pub fn could_use(&self, index: &Index) -> bool {
        if self.kinds.as_ref().is_some_and(|kinds| !kinds.contains(&index.kind)) {
            return false;
        }
        let Some(named) = &self.properties else { return true };
        index.significant_columns().iter().all(|column| named.contains(&column.name))
    }

    pub fn label(&self) -> String {
        if self.line == 0 { self.file.clone() } else { format!("{}:{}", self.file, self.line) }
    }
}
