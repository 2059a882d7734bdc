//! Entities, index rows and statistics, in one redb file or in memory. It plans and runs no query.
//!
//! Entities, declared indexes, recipes and notes are the user's data, under [`FORMAT`]. Index rows
//! and statistics are a cache that [`Writer::rebuild`] makes again. Derived values are not stored
//! at all: they exist as index rows, and are computed from the entity when they are shown.
//!
//! A [`Store`] gives a [`Snapshot`] to read and a [`Writer`] to change it. Below those, from the top:
//!
//! | Modules                               | Their job                                           |
//! |---------------------------------------|-----------------------------------------------------|
//! | `indexer`, `open_properties`, `record`| Turn an entity into rows and statistics             |
//! | `sorter`, `batch`, `runs`, `apply`    | Sort changed rows, and merge them into blocks       |
//! | `cursor`, `rows`, `block`, `packer`   | Keep sorted sets of rows as chains of blocks        |
//! | `catalog`, `kind`, `kind_entries`     | Know which sets there are, and what they hold       |
//! | `entries`, `memory`, `table`          | Keep blocks and the catalog in one ordered map      |
//! | `disk`, `file`, `turn`, `overlay`     | Open the file, and share it with other processes    |
//! | `format_1`, `format_2`, `copy`        | Read older formats, and copy a whole store          |

mod apply;
mod batch;
mod block;
mod block_cache;
mod catalog;
mod copy;
mod cursor;
mod definitions;
mod disk;
mod entries;
mod error;
mod file;
mod format_1;
mod format_2;
mod guard;
mod handle;
mod indexer;
mod kind;
mod kind_entries;
mod memory;
mod metadata;
mod mutation;
mod open_properties;
mod overlay;
mod packer;
mod rebuild;
mod record;
mod rows;
mod runs;
mod sequences;
mod snapshot;
mod sorter;
mod staleness;
mod statistics;
mod table;
mod tails;
#[cfg(test)]
mod tests;
mod trial;
mod turn;
mod writer;

pub use block::compare;
pub use cursor::{Descending, RowCursor, SetCursor};
pub use error::StoreError;
pub use guard::hush_caught_panics;
pub use handle::Store;
pub use kind::Kind;
pub use mutation::{IdPolicy, Precondition};
pub use snapshot::{EntityReader, Snapshot};
pub use staleness::Staleness;
pub use tails::{Tails, tail};
pub use writer::Writer;

/// The version of the user's data. See `docs/storage.md` before changing it.
pub const FORMAT: u32 = 3;

type Result<T, E = StoreError> = std::result::Result<T, E>;
