//! Entries in a redb table. Each value ends with a checksum of itself and its key, because redb
//! checks its own only when it is asked to read the whole file.

use std::ops::Bound;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use redb::{ReadableDatabase, ReadableTable, TableDefinition};

use super::catalog::Head;
use super::entries::{Draft, Entries, Entry, OUT_OF_ORDER, joined};
use super::guard::guarded;
use super::{FORMAT, Result, StoreError};

pub type Bytes = &'static [u8];
pub type Reader = Arc<dyn ReadableDatabase + Send + Sync>;

const ENTRIES: TableDefinition<'_, Bytes, Bytes> = TableDefinition::new("entries");
/// Every format has its number here, as JSON.
pub const META: TableDefinition<'_, &str, Bytes> = TableDefinition::new("meta");

/// `None` for another program's database.
pub fn format_of(reader: &dyn ReadableDatabase) -> Result<Option<u32>> {
    guarded(|| match reader.begin_read()?.open_table(META) {
        Ok(meta) => Ok(meta.get("format")?.and_then(|it| serde_json::from_slice(it.value()).ok())),
        Err(redb::TableError::Storage(cause)) => Err(cause.into()),
        Err(_) => Ok(None),
    })
}

fn checksum(key: &[u8], value: &[u8]) -> [u8; 4] {
    crc32c::crc32c_append(crc32c::crc32c(key), value).to_le_bytes()
}

fn first(table: &impl ReadableTable<Bytes, Bytes>, from: Bound<&[u8]>) -> Result<Option<Entry>> {
    let mut cursor = table.lower_bound(from)?;
    let Some((key, value)) = cursor.next()? else { return Ok(None) };
    match value.value().split_last_chunk() {
        Some((value, sum)) if *sum == checksum(key.value(), value) => {
            Ok(Some(Entry { key: key.value().into(), value: value.into() }))
        }
        _ => Err(StoreError::Damaged("an entry fails its checksum")),
    }
}

struct Pinned(redb::ReadOnlyTable<Bytes, Bytes>);

impl Pinned {
    fn latest(reader: &Reader) -> Result<Self> {
        guarded(|| Ok(Self(reader.begin_read()?.open_table(ENTRIES)?)))
    }
}

impl Entries for Pinned {
    fn first(&self, from: Bound<&[u8]>) -> Result<Option<Entry>> {
        guarded(|| first(&self.0, from))
    }
}

/// One commit's entries. Until it is released, no writer can use their pages again.
pub struct View {
    pinned: RwLock<Option<Pinned>>,
    pub head: Head,
    reader: Reader,
}

impl View {
    pub fn latest(reader: &Reader) -> Result<Self> {
        let pinned = Pinned::latest(reader)?;
        let head = Head::read(&pinned)?;
        Ok(Self { pinned: RwLock::new(Some(pinned)), head, reader: reader.clone() })
    }

    /// It can still be read afterwards, for as long as its commit is the latest.
    pub fn release(&self) {
        *self.pinned.write().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

impl Entries for View {
    fn first(&self, from: Bound<&[u8]>) -> Result<Option<Entry>> {
        if let Some(pinned) = &*self.pinned.read().unwrap_or_else(PoisonError::into_inner) {
            return pinned.first(from);
        }
        let pinned = Pinned::latest(&self.reader)?;
        if Head::read(&pinned)? != self.head {
            return Err(StoreError::Outdated);
        }
        self.pinned.write().unwrap_or_else(PoisonError::into_inner).insert(pinned).first(from)
    }
}

pub struct Transaction {
    /// `None` once it has ended.
    txn: Mutex<Option<redb::WriteTransaction>>,
    written_bytes: AtomicU64,
}

impl Transaction {
    pub fn new(txn: redb::WriteTransaction) -> Self {
        Self { txn: Mutex::new(Some(txn)), written_bytes: AtomicU64::default() }
    }

    pub fn written_bytes(&self) -> u64 {
        self.written_bytes.load(Relaxed)
    }

    fn seal(&self, key: &[u8], value: &mut Vec<u8>) {
        value.extend(checksum(key, value));
        self.written_bytes.fetch_add((key.len() + value.len()) as u64, Relaxed);
    }

    fn with<T>(&self, call: impl FnOnce(&redb::WriteTransaction) -> Result<T>) -> Result<T> {
        let txn = self.txn.lock().unwrap_or_else(PoisonError::into_inner);
        guarded(|| call(txn.as_ref().ok_or(StoreError::Outdated)?))
    }

    /// Leaves the database with no entries, in today's format.
    pub fn start_afresh(&self) -> Result<()> {
        self.with(|txn| {
            for table in txn.list_tables()?.collect::<Vec<_>>() {
                txn.delete_table(table)?;
            }
            txn.open_table(META)?.insert("format", FORMAT.to_string().as_bytes())?;
            Ok(())
        })
    }

    pub fn raise_format(&self) -> Result<()> {
        self.with(|txn| {
            txn.open_table(META)?.insert("format", FORMAT.to_string().as_bytes())?;
            Ok(())
        })
    }

    pub fn commit(&self) -> Result<()> {
        let txn = self.txn.lock().unwrap_or_else(PoisonError::into_inner).take();
        guarded(|| Ok(txn.ok_or(StoreError::Outdated)?.commit()?))
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        let txn = self.txn.get_mut().unwrap_or_else(PoisonError::into_inner).take();
        // Whatever made it end without a commit has been reported.
        let _ = guarded(|| Ok(txn.map(redb::WriteTransaction::abort)));
    }
}

impl Entries for Transaction {
    fn first(&self, from: Bound<&[u8]>) -> Result<Option<Entry>> {
        self.with(|txn| first(&txn.open_table(ENTRIES)?, from))
    }
}

impl Draft for Transaction {
    fn put(&self, key: &[u8], parts: &[&[u8]]) -> Result<()> {
        let mut value = joined(parts);
        self.seal(key, &mut value);
        self.with(|txn| Ok(txn.open_table(ENTRIES)?.insert(key, &value[..]).map(drop)?))
    }

    /// A cursor builds their pages at once, where an insert would copy a branch for each.
    fn put_neighbours(&self, mut entries: Vec<(Vec<u8>, Vec<u8>)>) -> Result<()> {
        entries.iter_mut().for_each(|(key, value)| self.seal(key, value));
        let Some((first, _)) = entries.first() else { return Ok(()) };
        self.with(|txn| {
            let mut table = txn.open_table(ENTRIES)?;
            let mut cursor = table.lower_bound_mut(Bound::Included(&first[..]))?;
            for (key, value) in &entries {
                cursor.insert_before(&key[..], &value[..]).map_err(|error| match error {
                    redb::CursorError::Storage(cause) => cause.into(),
                    _ => OUT_OF_ORDER,
                })?;
            }
            Ok(cursor.close()?)
        })
    }

    fn remove(&self, key: &[u8]) -> Result<()> {
        self.with(|txn| Ok(txn.open_table(ENTRIES)?.remove(key).map(drop)?))
    }

    fn is_durable(&self) -> bool {
        true
    }
}
