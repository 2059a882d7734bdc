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
    /// Why the client library raises an error in place of sending it, if it does.
    #[serde(default)]
    pub refusal: Option<Refusal>,
}

impl Reach {
    /// Makes the reach of a shape that its own site runs, and that its library sends.
    pub fn new(standing: Certainty) -> Self {
        Self { standing, caller: None, refusal: None }
    }
}

/// A query that a client library will not send, whatever the indexes are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{library} {cause}")]
pub struct Refusal {
    pub library: String,
    pub cause: RefusalCause,
}

/// Each message follows the name of the library.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum RefusalCause {
    #[error("has no operator `{0}`")]
    Operator(String),
    #[error("needs an operator after the property in `{0}`")]
    NoOperator(String),
    #[error("takes a filter object only by keyword, as in `add_filter(filter=…)`")]
    FilterByPosition,
    #[error("cannot page a query with OR, or with an IN that lacks `server_op=True`")]
    SplitPaging,
    #[error("pages a query with OR, IN or != only if one of its sorts is by key")]
    SplitPagingWithoutKeySort,
    #[error("cannot run a keys-only query with IN or !=")]
    SplitKeysOnly,
    #[error("takes inequalities on only one property, and this has them on {0} and {1}")]
    TwoRanges(String, String),
    #[error("needs the first sort to be on {0}, since that has an inequality")]
    SortBeforeRange(String),
    #[error("cannot run a query that both projects and is keys-only")]
    KeysOnlyProjection,
}

/// How sure it is that production runs a shape. The surest is first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Certainty {
    Certain,
    /// It needs several branches to be taken together, which may never happen.
    Combination,
    /// It rests on a guess: a name may be another, or the code may rule the shape out.
    Possible,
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
    #[serde(default)]
    pub cause: BlindCause,
    /// A site's own line of code, by which it is still known after it has moved.
    #[serde(default)]
    pub code: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum BlindCause {
    /// A site or a file was not read in full.
    #[default]
    Unresolved,
    /// A file makes queries with this library or in this language, which cannot be read.
    Library(String),
    /// An index file has indexes, and nothing was found that could use them.
    NoQueries,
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

    /// The line of the call that starts the query.
    pub fn own_line(&self) -> &str {
        self.lines().find(|(number, _)| *number == self.line).map_or("", |(_, text)| text)
    }
}

impl BlindSpot {
    /// A whole file, which may send any query.
    pub fn of_file(file: &str, cause: BlindCause, reason: impl ToString) -> Self {
        Self {
            file: file.to_owned(),
            line: 0,
            kinds: None,
            properties: None,
            reason: reason.to_string(),
            is_refused: false,
            cause,
            code: String::new(),
        }
    }

    /// The library that cannot be read, if that is the cause.
    pub fn library(&self) -> Option<&str> {
        match &self.cause {
            BlindCause::Library(name) => Some(name),
            BlindCause::Unresolved | BlindCause::NoQueries => None,
        }
    }

    /// Its place, with its library if that is the cause, as in `Readings.java:6 (JDO)`.
    pub fn name(&self) -> String {
        match self.library() {
            Some(library) => format!("{} ({library})", self.label()),
            None => self.label(),
        }
    }

    pub fn could_query(&self, kind: &str) -> bool {
        self.kinds.as_ref().is_none_or(|kinds| kinds.iter().any(|known| known == kind))
    }

    /// Whether what is known of it leaves open that it sends a query which this index serves.
    pub fn could_use(&self, index: &Index) -> bool {
        if !self.could_query(&index.kind) {
            return false;
        }
        let Some(named) = &self.properties else { return true };
        index.significant_columns().iter().all(|column| named.contains(&column.name))
    }

    pub fn label(&self) -> String {
        if self.line == 0 { self.file.clone() } else { format!("{}:{}", self.file, self.line) }
    }
}
