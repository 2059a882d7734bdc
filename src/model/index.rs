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
        let last = self.columns.iter().rposition(|column| !column.is_ascending_key());
        &self.columns[..last.map_or(0, |at| at + 1)]
    }

    pub fn normalized(&self) -> Self {
        Self { columns: self.significant_columns().to_vec(), ..self.clone() }
    }

    /// Datastore keeps these unasked: one by kind, and one each way for every property.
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
        let ancestor = std::iter::repeat_n(Direction::Asc, self.ancestor.into());
        ancestor.chain(self.significant_columns().iter().map(|column| column.direction))
    }

    /// For each stored column, the values that `entity` has for it. Its rows are their product.
    pub fn factors(&self, entity: &Entity) -> Vec<Vec<Value>> {
        let mut factors = Vec::new();
        if self.ancestor {
            factors.push(entity.key.ancestors().map(Value::Key).collect());
        }
        factors.extend(
            self.significant_columns().iter().map(|it| entity.indexed_values_as_stored(&it.name)),
        );
        factors
    }

    /// Every combination of [`Self::factors`], made one at a time.
    pub fn rows(factors: &[Vec<Value>]) -> impl Iterator<Item = impl Iterator<Item = &Value>> {
        let total = factors.iter().fold(1, |n: usize, values| n.saturating_mul(values.len()));
        (0..total).map(move |row| {
            factors.iter().scan(total, move |stride, values| {
                *stride /= values.len();
                values.get(row / (*stride).max(1) % values.len())
            })
        })
    }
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
