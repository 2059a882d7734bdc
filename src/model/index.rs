//! Index definitions, and the rows that an entity writes to one.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Entity, KEY, Value};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    #[default]
    Asc,
    Desc,
}

impl Direction {
    pub fn reversed(self) -> Self {
        if self == Self::Asc { Self::Desc } else { Self::Asc }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub direction: Direction,
}

impl Column {
    pub fn new(name: impl Into<String>, direction: Direction) -> Self {
        Self { name: name.into(), direction }
    }

    pub fn asc(name: impl Into<String>) -> Self {
        Self::new(name, Direction::Asc)
    }

    /// Every index row ends with this column, written or not.
    pub fn is_ascending_key(&self) -> bool {
        self.name == KEY && self.direction == Direction::Asc
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let direction = if self.direction == Direction::Desc { " desc" } else { "" };
        write!(f, "{}{direction}", self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Index {
    pub kind: String,
    /// Whether each row starts with one of the entity's ancestors.
    pub ancestor: bool,
    #[serde(rename = "properties")]
    pub columns: Vec<Column>,
}

impl Index {
    pub fn new(kind: &str, columns: impl IntoIterator<Item = Column>) -> Self {
        Self { kind: kind.to_owned(), ancestor: false, columns: columns.into_iter().collect() }
    }

    /// The columns without final ascending keys, which add nothing.
    pub fn significant_columns(&self) -> &[Column] {
        let mut columns = &self.columns[..];
        while let [earlier @ .., last] = columns
            && last.is_ascending_key()
        {
            columns = earlier;
        }
        columns
    }

    /// The same index with only its significant columns.
    pub fn normalized(&self) -> Self {
        Self { columns: self.significant_columns().to_vec(), ..self.clone() }
    }

    /// Whether the two have the same rows, however they are written.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.kind == other.kind
            && self.ancestor == other.ancestor
            && self.significant_columns() == other.significant_columns()
    }

    pub fn is_among(&self, others: &[Self]) -> bool {
        others.iter().any(|other| self.is_same_as(other))
    }

    /// Whether Datastore keeps it unasked. It has one by kind, and one each way for every property.
    pub fn is_built_in(&self) -> bool {
        match self.significant_columns() {
            [] => true,
            [only] => !self.ancestor && only.name != KEY,
            _ => false,
        }
    }

    pub fn mentions(&self, property: &str) -> bool {
        self.columns.iter().any(|column| column.name == property)
    }

    /// The direction of each stored column, the ancestor first.
    pub fn directions(&self) -> impl Iterator<Item = Direction> {
        let ancestor = if self.ancestor { Some(Direction::Asc) } else { None };
        let columns = self.significant_columns().iter().map(|column| column.direction);
        ancestor.into_iter().chain(columns)
    }

    /// For each stored column, the values that `entity` has for it. Its rows are their product.
    pub fn factors(&self, entity: &Entity) -> Vec<Vec<Value>> {
        let mut factors = Vec::new();
        if self.ancestor {
            factors.push(entity.key.ancestors().map(Value::Key).collect());
        }
        for column in self.significant_columns() {
            factors.push(entity.indexed_values_as_stored(&column.name));
        }
        factors
    }

    /// Every combination of [`Self::factors`], made one at a time. The last column changes fastest,
    /// so `[a, b]` and `[1, 2]` give `a 1`, `a 2`, `b 1` and `b 2`.
    pub fn rows(factors: &[Vec<Value>]) -> impl Iterator<Item = impl Iterator<Item = &Value>> {
        let row_count = factors.iter().map(Vec::len).fold(1, usize::saturating_mul);
        (0..row_count).map(move |row| nth_combination(factors, row, row_count))
    }
}

/// Those of `wanted` that are not among `declared`, each once.
pub fn lacking(declared: &[Index], wanted: &[Index]) -> Vec<Index> {
    fn identity(index: &Index) -> (&str, bool, &[Column]) {
        (&index.kind, index.ancestor, index.significant_columns())
    }
    let mut known: foldhash::HashSet<_> = declared.iter().map(identity).collect();
    wanted.iter().filter(|index| known.insert(identity(index))).cloned().collect()
}

/// Reads the row's number as digits, each of which picks one column's value.
fn nth_combination(
    factors: &[Vec<Value>],
    row: usize,
    row_count: usize,
) -> impl Iterator<Item = &Value> {
    let mut rows_with_each_value = row_count;
    factors.iter().map(move |values| {
        rows_with_each_value /= values.len();
        // The divisor can reach zero only if `row_count` saturated.
        let digit = row / rows_with_each_value.max(1) % values.len();
        &values[digit]
    })
}

impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts: Vec<_> = self.columns.iter().map(Column::to_string).collect();
        if self.ancestor {
            parts.insert(0, "ancestor".to_owned());
        } else if parts.is_empty() {
            parts.push(KEY.to_owned());
        }
        write!(f, "{}({})", self.kind, parts.join(", "))
    }
}
