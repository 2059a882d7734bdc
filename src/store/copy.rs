//! Copying one commit of a store into another database, a few blocks at a time.
//!
//! Rows and notes are copied byte for byte, so entities keep their stamps. The catalog is written
//! afresh, because a store in memory does not keep it among its entries.

use std::path::PathBuf;
use std::sync::Arc;

use super::catalog::Catalog;
use super::entries::{
    BLOCKS, Entries, EntriesMut, NEIGHBOURS_AT_ONCE, NOTES, NewEntry, join_value,
};
use super::table::FileTransaction;
use super::{Result, Writer};
use crate::model::Progress;

/// Replaces whatever `target` holds with the blocks and the notes of `source`.
pub fn copy_rows(
    source: &dyn Entries,
    target: &FileTransaction,
    progress: &Progress,
) -> Result<()> {
    target.start_afresh()?;
    let mut batch = Vec::new();
    for prefix in [BLOCKS, NOTES] {
        source.each(&[prefix], &mut |entry| {
            batch.push(NewEntry { key: entry.key.to_vec(), value: join_value(&[&entry.value]) });
            if batch.len() == NEIGHBOURS_AT_ONCE {
                target.put_neighbours(std::mem::take(&mut batch))?;
            }
            Ok(progress.advance(1)?)
        })?;
    }
    target.put_neighbours(batch)
}

/// Completes a copy that has its rows: writes the catalog, upgrades whatever is outdated, and
/// commits. The copy has the same commit number as its source.
pub fn commit(
    target: Arc<FileTransaction>,
    catalog: Catalog,
    scratch: PathBuf,
    progress: &Progress,
) -> Result<()> {
    catalog.save_whole(&*target)?;
    Writer::upgrading(target.clone(), catalog, scratch, progress)?.finish()?;
    target.commit()
}
