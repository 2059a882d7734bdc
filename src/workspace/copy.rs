//! Copying one file's entities into a workspace. One thread reads while another indexes.

use std::sync::mpsc::{self, Receiver, SyncSender};

use crate::error::{Error, Result};
use crate::formats::{Dataset, FormatError, ImportOptions, Place, StoredKinds, Summary};
use crate::model::{Cancelled, Entity, Key, Progress};
use crate::store::StoreError;

/// A batch goes to the indexing thread when it has this many entities, or this many bytes.
const BATCH_ENTITIES: usize = 512;
const BATCH_BYTES: u64 = 4 << 20;
/// How far the reading thread may get ahead.
const WAITING_BATCHES: usize = 4;

type EntityBatch = Vec<(Entity, Place)>;

/// A file of entities, with all that is needed to read it the same way twice.
pub(super) struct DataFile<'a> {
    pub dataset: &'a Dataset,
    pub options: &'a ImportOptions,
    /// What its kinds held before it was read.
    pub stored: StoredKinds,
}

impl DataFile<'_> {
    /// Calls `save` on this thread with each entity. An entity's fault is given its place in the file.
    pub fn copy(
        &self,
        progress: &Progress,
        mut save: impl FnMut(&Entity) -> Result<()>,
    ) -> Result<Summary> {
        let (send_full, full) = mpsc::sync_channel(WAITING_BATCHES);
        // Spent batches go back, because memory is freed much faster by the thread that allocated it.
        let (send_spent, spent) = mpsc::channel();
        std::thread::scope(|scope| {
            let reader = scope.spawn(move || self.read_batches(&send_full, &spent, progress));
            for batch in full {
                for (entity, place) in &batch {
                    save(entity).map_err(|error| self.placed(error, *place))?;
                }
                // The reader may have finished, and then the batch is simply dropped.
                let _ = send_spent.send(batch);
            }
            Ok(reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
        })
    }

    fn read_batches(
        &self,
        full: &SyncSender<EntityBatch>,
        spent: &Receiver<EntityBatch>,
        progress: &Progress,
    ) -> Result<Summary, FormatError> {
        let mut batch = Vec::new();
        let mut bytes = 0;
        let mut add = |entity: Entity, place| {
            bytes += entity.size();
            batch.push((entity, place));
            if batch.len() == BATCH_ENTITIES || bytes > BATCH_BYTES {
                let mut next = spent.try_recv().unwrap_or_default();
                next.clear();
                bytes = 0;
                // A send fails only when the saving thread has stopped, and it reports its own
                // error.
                full.send(std::mem::replace(&mut batch, next)).map_err(|_| Cancelled)?;
            }
            Ok(())
        };
        let summary = self.dataset.read(self.options, &self.stored, progress, &mut add)?;
        full.send(batch).map_err(|_| Cancelled)?;
        Ok(summary)
    }

    /// Adds the file and the place to an error that is about one entity. Others pass unchanged.
    fn placed(&self, error: Error, place: Place) -> Error {
        if error.is_about_an_entity() {
            place.fault(error).in_file(&self.dataset.input.name).into()
        } else {
            error
        }
    }
}

/// The store finds a key that appears twice only once everything is sorted. This reads the files
/// again, to say where both are.
pub(super) fn locate_duplicate(key: &Key, files: &[DataFile<'_>], progress: &Progress) -> Error {
    let mut first_place: Option<String> = None;
    for DataFile { dataset, options, stored } in files {
        let mut compare = |entity: Entity, place: Place| {
            let is_same = entity.key.path == key.path
                && entity.key.partition.namespace == key.partition.namespace;
            if !is_same {
                return Ok(());
            }
            if let Some(earlier) = &first_place {
                let cause = format!("{key} is also the key at {earlier}; nothing was imported");
                return Err(place.fault(cause));
            }
            first_place = Some(format!("{}{place}", dataset.input.name));
            Ok(())
        };
        if let Err(located) = dataset.read(options, stored, progress, &mut compare) {
            return located.into();
        }
    }
    StoreError::DuplicateKey(key.clone()).into()
}
