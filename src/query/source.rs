//! What is known of a statement that was read from an application's source.

use serde::{Deserialize, Serialize};

use super::{Filter, Operand, Query};
use crate::model::Index;

#[derive(Clone, Debug)]
pub struct Source {
    pub excerpt: Excerpt,
    /// One for each of the statement's shapes.
    pub reaches: Vec<Reach>,
    /// False if the site may have shapes that were not found.
    pub is_resolved: bool,
    /// Of the properties that its shapes name.
    pub unindexed: Vec<Unindexed>,
}

/// The lines around the call that starts a query.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub file: String,
    /// Of that call.
    pub line: u32,
    pub first_line: u32,
    pub text: String,
}

/// How the code comes to run one shape.
#[derive(Clone, Debug)]
pub struct Reach {
    pub standing: Certainty,
    /// The file and line of the call that runs it, if that is in another function.
    pub caller: Option<(String, u32)>,
}

/// How sure it is that production runs a shape. The surest is first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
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
    /// From 1, or 0 for a whole file.
    pub line: u32,
    /// `None` if it could be any.
    pub kinds: Option<Vec<String>>,
    /// All those that it names, if nothing but its kind is unknown.
    pub properties: Option<Vec<String>>,
    pub reason: String,
    /// Whether its GQL is known, and is not what its parser takes.
    pub is_refused: bool,
}

impl Query {
    /// What makes two queries the same shape: not their values, their limits or the order of filters.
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
    /// Each with its number.
    pub fn lines(&self) -> impl Iterator<Item = (u32, &str)> {
        (self.first_line..).zip(self.text.lines())
    }
}

impl BlindSpot {
    pub fn could_use(&self, index: &Index) -> bool {
        let has_columns = |names: &Vec<String>| {
            index.significant_columns().iter().all(|it| names.contains(&it.name))
        };
        self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&index.kind))
            && self.properties.as_ref().is_none_or(has_columns)
    }

    pub fn label(&self) -> String {
        if self.line == 0 { self.file.clone() } else { format!("{}:{}", self.file, self.line) }
    }
}
