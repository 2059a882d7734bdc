//! Entries in a redb table. Each value ends with a checksum of itself and its key, because redb
//! checks its own only when it is asked to read the whole file.

use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::{Mutex, RwLock};
use redb::{ReadableDatabase, ReadableTable, TableDefinition};

use super::catalog::CommitHead;
use super::entries::{
    CHECKSUM_BYTES, Entries, EntriesMut, NewEntry, OUT_OF_ORDER, SharedEntry, join_value,
};
use super::guard::guarded;
use super::{FORMAT, Result, StoreError};

pub type Bytes = &'static [u8];
pub type ReadHandle = Arc<dyn ReadableDatabase + Send + Sync>;

const ENTRIES: TableDefinition<'_, Bytes, Bytes> = TableDefinition::new("entries");
/// Every format has its number in this table, as JSON.
pub const META: TableDefinition<'_, &str, Bytes> = TableDefinition::new("meta");
const FORMAT_KEY: &str = "format";

/// The number of a workspace's format, or `None` for another program's database.
pub fn format_of(database: &dyn ReadableDatabase) -> Result<Option<u32>> {
    guarded(|| match database.begin_read()?.open_table(META) {
        Ok(meta) => read_format(&meta),
        Err(redb::TableError::Storage(cause)) => Err(cause.into()),
        Err(_) => Ok(None),
    })
}

fn read_format(meta: &impl ReadableTable<&'static str, Bytes>) -> Result<Option<u32>> {
    let Some(json) = meta.get(FORMAT_KEY)? else { return Ok(None) };
    Ok(serde_json::from_slice(json.value()).ok())
}

fn checksum(key: &[u8], value: &[u8]) -> [u8; CHECKSUM_BYTES] {
    crc32c::crc32c_append(crc32c::crc32c(key), value).to_le_bytes()
}

fn first_in(
    table: &impl ReadableTable<Bytes, Bytes>,
    from: Bound<&[u8]>,
) -> Result<Option<SharedEntry>> {
    let mut cursor = table.lower_bound(from)?;
    let Some((key, sealed)) = cursor.next()? else { return Ok(None) };
    match sealed.value().split_last_chunk() {
        Some((value, sum)) if *sum == checksum(key.value(), value) => {
            Ok(Some(SharedEntry { key: key.value().into(), value: value.into() }))
        }
        _ => Err(StoreError::Damaged("an entry fails its checksum")),
    }
}

/// A read transaction's table. While it lives, no writer can use its pages again.
struct PinnedTable(redb::ReadOnlyTable<Bytes, Bytes>);

impl PinnedTable {
    fn latest(reader: &ReadHandle) -> Result<Self> {
        guarded(|| Ok(Self(reader.begin_read()?.open_table(ENTRIES)?)))
    }
}

impl Entries for PinnedTable {
    fn first(&self, from: Bound<&[u8]>) -> Result<Option<SharedEntry>> {
        guarded(|| first_in(&self.0, from))
    }
}

/// One commit's entries. Until it is released, no writer can use their pages again.
pub struct CommitView {
    pinned: RwLock<Option<PinnedTable>>,
    pub head: CommitHead,
    reader: ReadHandle,
}

impl CommitView {
    pub fn latest(reader: &ReadHandle) -> Result<Self> {
        let pinned = PinnedTable::latest(reader)?;
        let head = CommitHead::read(&pinned)?;
        Ok(Self { pinned: RwLock::new(Some(pinned)), head, reader: reader.clone() })
    }

    /// Lets go of the pages. The view can still be read for as long as its commit is the latest.
    pub fn release(&self) {
        *self.pinned.write() = None;
    }
}

impl Entries for CommitView {
    fn first(&self, from: Bound<&[u8]>) -> Result<Option<SharedEntry>> {
        if let Some(pinned) = &*self.pinned.read() {
            return pinned.first(from);
        }

        let pinned = PinnedTable::latest(&self.reader)?;
        if CommitHead::read(&pinned)? != self.head {
            return Err(StoreError::Outdated);
        }
        let found = pinned.first(from);
        *self.pinned.write() = Some(pinned);
        found
    }
}

/// A write transaction that several threads can share. Dropping it without a commit aborts it.
pub struct FileTransaction {
    /// This is `None` once the transaction has ended.
    inner: Mutex<Option<redb::WriteTransaction>>,
    written_bytes: AtomicU64,
}

impl FileTransaction {
    pub fn new(inner: redb::WriteTransaction) -> Self {
        Self { inner: Mutex::new(Some(inner)), written_bytes: AtomicU64::default() }
    }

    pub fn written_bytes(&self) -> u64 {
        self.written_bytes.load(Relaxed)
    }

    /// Adds the checksum to a value that is about to be written.
    fn seal(&self, key: &[u8], value: &mut Vec<u8>) {
        value.extend(checksum(key, value));
        self.written_bytes.fetch_add((key.len() + value.len()) as u64, Relaxed);
    }

    fn with<T>(&self, call: impl FnOnce(&redb::WriteTransaction) -> Result<T>) -> Result<T> {
        let inner = self.inner.lock();
        let transaction = inner.as_ref().ok_or(StoreError::Outdated)?;
        guarded(|| call(transaction))
    }

    pub fn format(&self) -> Result<Option<u32>> {
        self.with(|transaction| read_format(&transaction.open_table(META)?))
    }

    /// Marks the database as being in today's format.
    pub fn set_format(&self) -> Result<()> {
        self.with(|transaction| {
            transaction.open_table(META)?.insert(FORMAT_KEY, FORMAT.to_string().as_bytes())?;
            Ok(())
        })
    }

    /// Leaves the database with no entries, in today's format.
    pub fn start_afresh(&self) -> Result<()> {
        self.with(|transaction| {
            let tables: Vec<_> = transaction.list_tables()?.collect();
            for table in tables {
                transaction.delete_table(table)?;
            }
            Ok(())
        })?;
        self.set_format()
    }

    pub fn commit(&self) -> Result<()> {
        let transaction = self.inner.lock().take().ok_or(StoreError::Outdated)?;
        guarded(|| Ok(transaction.commit()?))
    }
}

impl Drop for FileTransaction {
    fn drop(&mut self) {
        if let Some(transaction) = self.inner.get_mut().take() {
            // Whatever made it end without a commit has been reported already.
            let _ = guarded(|| Ok(transaction.abort()?));
        }
    }
}

impl Entries for FileTransaction {
    fn first(&self, from: Bound<&[u8]>) -> Result<Option<SharedEntry>> {
        self.with(|transaction| first_in(&transaction.open_table(ENTRIES)?, from))
    }
}

impl EntriesMut for FileTransaction {
    fn put(&self, key: &[u8], parts: &[&[u8]]) -> Result<()> {
        let mut value = join_value(parts);
        self.seal(key, &mut value);
        self.with(|transaction| {
            transaction.open_table(ENTRIES)?.insert(key, &value[..])?;
            Ok(())
        })
    }

    /// A cursor builds the entries' pages at once, where an insert would copy a branch for each.
    fn put_neighbours(&self, mut entries: Vec<NewEntry>) -> Result<()> {
        for entry in &mut entries {
            self.seal(&entry.key, &mut entry.value);
        }
        let Some(first) = entries.first() else { return Ok(()) };

        self.with(|transaction| {
            let mut table = transaction.open_table(ENTRIES)?;
            let mut cursor = table.lower_bound_mut(Bound::Included(&first.key[..]))?;
            for entry in &entries {
                match cursor.insert_before(&entry.key[..], &entry.value[..]) {
                    Ok(()) => {}
                    Err(redb::CursorError::Storage(cause)) => return Err(cause.into()),
                    Err(_) => return Err(OUT_OF_ORDER),
                }
            }
            Ok(cursor.close()?)
        })
    }

    fn remove(&self, key: &[u8]) -> Result<()> {
        self.with(|transaction| {
            transaction.open_table(ENTRIES)?.remove(key)?;
            Ok(())
        })
    }

    fn is_durable(&self) -> bool {
        true
    }
}
