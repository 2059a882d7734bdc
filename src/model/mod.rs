//! What Datastore stores: values, keys, entities and index definitions, with their order and size.
//! Nothing here does I/O.

pub mod encoding;
mod entity;
mod footprint;
mod index;
mod key;
mod partition;
mod progress;
mod shared_map;
mod stand_in;
mod stats;
pub mod text;
pub mod time;
pub mod urlsafe;
mod validity;
mod value;

pub use entity::{Entity, Leaf, Properties, Stamp, USER_MEANING, ZLIB_MEANING};
pub use footprint::{ColumnLoad, Footprint, IndexLoad, LimitError, WriteLimits};
pub use index::{Column, Direction, Index, lacking};
pub use key::{FullKey, Id, Key, PathElement};
pub use partition::{Database, Databases, Partition};
pub use progress::{Cancelled, Progress};
pub use shared_map::SharedMap;
pub use stand_in::StandIn;
pub use stats::{IndexStats, KindStats, PropertyStats, PropertyTable};
pub use validity::{Invalid, MAX_NESTING, is_reserved};
pub use value::{Embedded, Field, Type, Value};

/// A kind or property name. It is shared, because every entity of a kind repeats the same few.
pub type Name = std::sync::Arc<str>;

/// The pseudo-property that holds an entity's key.
pub const KEY: &str = "__key__";

/// The hidden property that a random sample of each kind's entities has.
pub const SCATTER: &str = "__scatter__";

/// How the name of every statistics kind begins.
pub const STATISTICS_PREFIX: &str = "__Stat_";

/// The kinds that describe the data.
pub const METADATA_KINDS: [&str; 3] = ["__namespace__", "__kind__", "__property__"];

pub fn is_metadata(kind: &str) -> bool {
    METADATA_KINDS.contains(&kind)
}

/// Drops the items that have come before, and keeps the order of the rest.
pub(crate) fn unique<T: Clone + Eq + std::hash::Hash>(
    items: impl IntoIterator<Item = T>,
) -> Vec<T> {
    let mut seen = foldhash::HashSet::default();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}
