//! Managed exports and Datastore Admin backups: folders of shards, with metadata that lists them.
//! A shard is a log whose records are App Engine's `EntityProto` messages.

mod encode;
mod export;
mod folder;
mod log;
mod proto;

use std::io::Read;

use super::{Place, Result, Visit};

pub use export::{WrittenExport, write_export};
pub use folder::{Promise, Shards, is_metadata, sorted_entries};
pub use log::is_log;
#[cfg(any(test, feature = "fuzz"))]
pub use proto::decode_entity;

/// Whether the name is such as `output-0`, or a backup's `…-output-0-retry-1`.
pub fn is_shard_name(name: &str) -> bool {
    let Some((_, number)) = name.rsplit_once("output-") else {
        return false;
    };
    number.starts_with(|c: char| c.is_ascii_digit()) && !number.contains('.')
}

pub fn read_shard(shard: impl Read, visit: Visit<'_>) -> Result<()> {
    log::each_record(shard, &mut |record, offset| {
        let place = Place::Offset(offset);
        let entity = proto::decode_entity(record).map_err(|cause| place.fault(cause))?;
        visit(entity, place)
    })
}
