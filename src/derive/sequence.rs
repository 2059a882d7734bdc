//! Ids without gaps, which stand in for a count or an offset.

use serde::{Deserialize, Serialize};

use super::{Derivation, Lookup, Term};
use crate::model::Entity;
use crate::query::Filter;

/// Numbers 1, 2, 3… given out as entities are saved. They cannot be worked out from an entity, so
/// the store saves them as an ordinary property.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sequence {
    /// The property in whose order existing entities are numbered. By default that is the key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
}

/// Whether a sequence's numbers can stand in for counting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SequenceState {
    /// The ids run from 1 to n without a gap. `agrees_with` names the properties, perhaps with
    /// `__key__` among them, that sort the entities as the ids do.
    Dense { agrees_with: Vec<String> },
    /// They cannot, for the reason that is given in words.
    Broken(String),
}

impl Derivation for Sequence {
    fn describe(&self) -> String {
        format!("sequence id in {} order", self.by.as_deref().unwrap_or("key"))
    }

    fn sources(&self) -> Vec<&str> {
        self.by.as_deref().into_iter().collect()
    }

    fn derive(&self, _: &Entity, _: &mut dyn FnMut(Term<'_>)) {}

    fn lookup(&self, _: &Filter) -> Option<Lookup> {
        None
    }
}
