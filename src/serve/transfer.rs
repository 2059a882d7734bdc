//! `:import` and `:export`, which move managed exports between the data and this machine's disk.
//!
//! Each of Google's emulators has its own form of the two calls, and both are answered:
//!
//! | Form | Path | An export goes to | An import comes from |
//! |---|---|---|---|
//! | Datastore | `/v1/projects/P:…` | `output_url_prefix` | `input_url` |
//! | Firestore | `/emulator/v1/projects/P:…` | `export_directory` | `export_directory` |

use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::journal::{Journal, RECORDS_BETWEEN_FLUSHES};
use super::partitions::PartitionMap;
use super::service::Service;
use super::status::{Code, Result, Status, invalid, require};
use crate::error::Error;
use crate::formats::managed::{self, Shards, WrittenExport};
use crate::formats::output::make_folder;
use crate::formats::{Dataset, FormatError, ImportOptions, Input, StoredKinds};
use crate::model::{Entity, Partition, Progress, WriteLimits, time};
use crate::store::Writer;

const ADMIN_TYPES: &str = "type.googleapis.com/google.datastore.admin.v1";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TransferForm {
    Datastore,
    Firestore,
}

/// The fields of both calls, in both forms. Protobuf's JSON allows two spellings of each.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TransferRequest {
    #[serde(alias = "outputUrlPrefix")]
    output_url_prefix: String,
    #[serde(alias = "inputUrl")]
    input_url: String,
    #[serde(alias = "entityFilter")]
    entity_filter: EntityFilter,
    /// Such as `projects/shop/databases/`, which is the default database.
    database: String,
    #[serde(alias = "exportDirectory")]
    export_directory: String,
    #[serde(alias = "exportName")]
    export_name: String,
    /// The path names the project, and labels have no effect.
    #[serde(rename = "project_id", alias = "projectId")]
    _project: String,
    #[serde(rename = "labels")]
    _labels: Json,
}

/// An empty list takes everything.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct EntityFilter {
    kinds: Vec<String>,
    #[serde(alias = "namespaceIds")]
    namespace_ids: Vec<String>,
}

impl EntityFilter {
    fn takes(&self, partition: &Partition, kind: &str) -> bool {
        let takes_kind = self.kinds.is_empty() || self.kinds.iter().any(|wanted| wanted == kind);
        let takes_namespace =
            self.namespace_ids.is_empty() || self.namespace_ids.contains(&partition.namespace);
        takes_kind && takes_namespace
    }
}

impl TransferRequest {
    fn read(body: &[u8]) -> Result<Self> {
        serde_json::from_slice(body).map_err(invalid)
    }

    fn database_id(&self) -> &str {
        self.database.rsplit_once("/databases/").map_or("", |(_, id)| id)
    }
}

impl Service {
    /// Answers `:export`.
    pub(super) fn export(&self, form: TransferForm, project: &str, body: &[u8]) -> Result<Json> {
        let request = TransferRequest::read(body)?;
        let parent = match form {
            TransferForm::Datastore => local_path("output_url_prefix", &request.output_url_prefix)?,
            TransferForm::Firestore => local_path("export_directory", &request.export_directory)?,
        };
        let partitions = self.partitions(project, request.database_id())?;

        let started = time::now();
        let folder = new_export_folder(parent, &request.export_name)?;
        let written = self.export_database(&folder, &request.entity_filter, &partitions)?;
        if form == TransferForm::Firestore {
            return Ok(json!({}));
        }
        let mut operation = finished_operation("Export", started);
        operation["metadata"]["outputUrlPrefix"] = request.output_url_prefix.into();
        operation["response"] = json!({
            "@type": format!("{ADMIN_TYPES}.ExportEntitiesResponse"),
            "outputUrl": written.metadata.to_string_lossy(),
        });
        Ok(operation)
    }

    /// Exports the application's default database into a new folder inside `parent`. `project` is
    /// the one to name if no request has named any.
    pub fn export_on_exit(&self, parent: &Path, project: &str) -> Result<WrittenExport> {
        let project = self.project.get().map_or(project, String::as_str);
        let partitions = self.partitions(project, "")?;
        let folder = new_export_folder(parent, "")?;
        self.export_database(&folder, &EntityFilter::default(), &partitions)
    }

    fn export_database(
        &self,
        folder: &Path,
        filter: &EntityFilter,
        partitions: &PartitionMap,
    ) -> Result<WrittenExport> {
        self.workspace.catch_up()?;
        let database = partitions.stored_database();
        Ok(self.workspace.export_managed(
            |partition, kind| partition.database == database && filter.takes(partition, kind),
            |entity| partitions.make_public(entity),
            folder,
            &Progress::default(),
        )?)
    }

    /// Answers `:import`. The entities are saved all together or not at all, over any that have
    /// their keys, and a reset takes them back.
    pub(super) fn import(&self, form: TransferForm, project: &str, body: &[u8]) -> Result<Json> {
        let request = TransferRequest::read(body)?;
        let path = match form {
            TransferForm::Datastore => local_path("input_url", &request.input_url)?,
            TransferForm::Firestore => local_path("export_directory", &request.export_directory)?,
        };
        let shards = shards_at(path)?;
        let partitions = self.partitions(project, request.database_id())?;

        let started = time::now();
        let mut state = self.state()?;
        let declared = self.declared_indexes(&mut state)?;
        // An export was saved under today's limits, whatever the server's profile.
        self.write_making_room(&mut state, WriteLimits::TODAY, &declared, |writer, journal| {
            partitions.note_owner(writer)?;
            let mut saved: u64 = 0;
            each_exported(&shards, |entity| {
                if !request.entity_filter.takes(&entity.key.partition, entity.key.kind()) {
                    return Ok(());
                }
                save_imported(&partitions.imported(entity)?, writer, journal)?;
                saved += 1;
                if saved.is_multiple_of(RECORDS_BETWEEN_FLUSHES) {
                    writer.flush()?;
                }
                Ok(())
            })
        })?;

        if form == TransferForm::Firestore {
            return Ok(json!({}));
        }
        let mut operation = finished_operation("Import", started);
        operation["metadata"]["inputUrl"] = request.input_url.into();
        operation["response"] = json!({"@type": "type.googleapis.com/google.protobuf.Empty"});
        Ok(operation)
    }
}

fn local_path<'a>(field: &str, url: &'a str) -> Result<&'a Path> {
    let path = url.strip_prefix("file://").unwrap_or(url);
    if path.is_empty() || path.contains("://") {
        return Err(invalid(format!("{field} must be a path on this machine, and not {url:?}")));
    }
    Ok(Path::new(path))
}

/// Makes the folder of one export. It is always a new one, so no file is ever written over.
fn new_export_folder(parent: &Path, name: &str) -> Result<PathBuf> {
    make_folder(parent).map_err(Error::from)?;
    if !name.is_empty() {
        let is_plain = Path::new(name).file_name().is_some_and(|last| last == name);
        require(is_plain, "export_name must be a folder's name, and not a path")?;
        let folder = parent.join(name);
        std::fs::create_dir(&folder).map_err(|cause| folder_refusal(&folder, &cause))?;
        return Ok(folder);
    }

    // The emulators name an export by its second. A later one in that second takes the next.
    let mut second = time::now() / 1_000_000;
    loop {
        let folder = parent.join(format!("datastore_export_{second}"));
        match std::fs::create_dir(&folder) {
            Ok(()) => return Ok(folder),
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => second += 1,
            Err(cause) => return Err(folder_refusal(&folder, &cause)),
        }
    }
}

fn folder_refusal(folder: &Path, cause: &io::Error) -> Status {
    let code = match cause.kind() {
        io::ErrorKind::AlreadyExists => Code::AlreadyExists,
        _ => Code::InvalidArgument,
    };
    code.because(format!("cannot make the folder {}: {cause}", folder.display()))
}

/// Only a managed export is read, so that a caller cannot have any other file loaded.
fn shards_at(path: &Path) -> Result<Shards> {
    let none_here = invalid(format!(
        "there is no managed export at {}; name its .overall_export_metadata file",
        path.display()
    ));
    let may_be_one = path.is_dir() || (path.is_file() && managed::is_metadata(path));
    if !may_be_one {
        return Err(none_here);
    }
    let shards = Shards::at(path).map_err(|fault| invalid(fault.in_file(path.display())))?;
    if shards.files.is_empty() {
        return Err(none_here);
    }
    Ok(shards)
}

/// Visits every entity, and fails if there are fewer than the export's metadata counts.
fn each_exported(shards: &Shards, mut visit: impl FnMut(Entity) -> Result<()>) -> Result<()> {
    let mut summaries = Vec::new();
    for file in &shards.files {
        let dataset = Dataset { input: Input::at(file).map_err(invalid)? };
        let summary: Result<_, FormatError> = dataset.read(
            &ImportOptions::default(),
            &StoredKinds::default(),
            &Progress::default(),
            &mut |entity, place| visit(entity).map_err(|status| place.fault(status.message)),
        );
        summaries.push(summary.map_err(invalid)?);
    }
    for promise in &shards.promises {
        promise.check(&summaries).map_err(invalid)?;
    }
    Ok(())
}

fn save_imported(entity: &Entity, writer: &mut Writer<'_>, journal: &mut Journal) -> Result<()> {
    let old = writer.read(&entity.key)?;
    let stamp = writer.upsert(entity, &[])?;
    let has_changed = stamp.version == writer.stamp().version;
    if has_changed {
        journal.record(entity, old)?;
    }
    Ok(())
}

/// A long-running operation of the Admin API that is over already. `verb` is `Export` or `Import`.
fn finished_operation(verb: &str, started: i64) -> Json {
    json!({
        "metadata": {
            "@type": format!("{ADMIN_TYPES}.{verb}EntitiesMetadata"),
            "common": {
                "startTime": time::format(started),
                "endTime": time::format(time::now()),
                "operationType": format!("{}_ENTITIES", verb.to_uppercase()),
                "state": "SUCCESSFUL",
            },
        },
        "done": true,
    })
}
