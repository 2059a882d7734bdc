//! A disk that fills up at each write of a change in turn.

use std::io::{Error, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use redb::backends::InMemoryBackend;
use redb::{BackendError, StorageBackend};

use crate::error::Result;
use crate::formats::{EntityFormat, Found, ImportOptions, Input};
use crate::model::Progress;
use crate::store::Store;
use crate::workspace::Workspace;

const INDEX: &str = "indexes:\n- kind: Book\n  properties:\n  - name: shelf\n  - name: title\n";
const RECIPE: &str =
    "version = 1\n[[recipe]]\nkind = 'Book'\nname = 'grams'\ntype = 'ngrams'\nsource = 'title'\n";

#[derive(Clone, Debug)]
struct FillingDisk {
    bytes: Arc<InMemoryBackend>,
    /// Writes, resizes and syncs that will still succeed.
    room: Arc<AtomicI64>,
}

impl FillingDisk {
    fn holding(content: &[u8]) -> Self {
        let bytes = InMemoryBackend::new();
        bytes.set_len(content.len() as u64).unwrap();
        bytes.write(0, content).unwrap();
        Self { bytes: bytes.into(), room: Arc::new(i64::MAX.into()) }
    }

    fn content(&self) -> Vec<u8> {
        let mut content = vec![0; self.bytes.len().unwrap() as usize];
        self.bytes.read(0, &mut content).unwrap();
        content
    }

    fn open(&self) -> Workspace {
        Workspace::over(Store::on_backend(self.clone()).unwrap()).unwrap()
    }

    fn spend(&self) -> Result<(), BackendError> {
        if self.room.fetch_sub(1, Relaxed) > 0 {
            Ok(())
        } else {
            Err(Error::from(ErrorKind::StorageFull).into())
        }
    }
}

impl StorageBackend for FillingDisk {
    fn len(&self) -> Result<u64, BackendError> {
        self.bytes.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.bytes.read(offset, out)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.spend().and_then(|()| self.bytes.set_len(len))
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.spend()
    }

    /// A write that fails gets half way.
    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let spent = self.spend();
        let len = if spent.is_ok() { data.len() } else { data.len() / 2 };
        self.bytes.write(offset, &data[..len]).and(spent)
    }
}

fn books(ids: std::ops::Range<u32>) -> &'static str {
    let rows = ids.map(|id| format!("{id},title {},{}\n", id * 7919 % 1000, id % 7));
    format!("__key__,title,shelf\n{}", rows.collect::<String>()).leak()
}

fn import(workspace: &Workspace, name: &str, text: &'static str) -> Result<()> {
    let mut found = Found::default();
    found.add(Input::embedded(name, text.as_bytes()));
    workspace.import(&found.into(), &ImportOptions::default(), &Progress::default()).map(drop)
}

/// The entities with their derived values, and the declared indexes, once every index is checked.
fn state(content: &[u8]) -> (Vec<u8>, usize) {
    let (workspace, progress, mut entities) =
        (FillingDisk::holding(content).open(), Progress::default(), Vec::new());
    assert_eq!(workspace.verify(false, &progress).unwrap(), [""; 0]);
    workspace.export(|_, _| true, EntityFormat::Csv, false, &mut entities, &progress).unwrap();
    (entities, workspace.snapshot().indexes().len())
}

fn survives_a_full_disk(name: &str, text: &'static str) {
    let disk = FillingDisk::holding(&[]);
    import(&disk.open(), "Book.csv", books(1..400)).unwrap();
    let start = disk.content();
    import(&disk.open(), name, text).unwrap();
    let (before, after) = (state(&start), state(&disk.content()));
    assert!(before != after);

    for room in 0.. {
        let disk = FillingDisk::holding(&start);
        let workspace = disk.open();
        disk.room.store(room, Relaxed);
        let outcome = import(&workspace, name, text);
        drop(workspace);
        let found = state(&disk.content());
        let Err(error) = outcome.map_err(|error| error.to_string()) else {
            assert!(found == after && room > 3, "succeeded with room for {room}");
            return;
        };
        assert!(error.contains(&Error::from(ErrorKind::StorageFull).to_string()), "{error}");
        let may_be_saved = !error.contains("nothing was changed");
        assert!(found == before || (may_be_saved && found == after), "room for {room}: {error}");
    }
}

#[test]
fn an_import_is_all_or_nothing() {
    survives_a_full_disk("Book.csv", books(300..700));
}

#[test]
fn a_derive_is_all_or_nothing() {
    survives_a_full_disk("recipes.toml", RECIPE);
}

#[test]
fn an_index_build_is_all_or_nothing() {
    survives_a_full_disk("index.yaml", INDEX);
}
