//! Writing a managed export, laid out as Google's emulators lay out one of everything.

use std::path::{Path, PathBuf};

use prost::Message;

use super::encode::encode_entity;
use super::folder::{KIND_METADATA, OVERALL_METADATA};
use super::log::LogWriter;
use super::proto::{
    ExportOperation, ExportScope, KindExport, KindFiles, KindMetadata, OverallMetadata,
};
use crate::formats::output::{Fullness, OutputError, Outputs, make_folder};
use crate::formats::{FormatError, Place, Result};
use crate::model::{Entity, time};

const SHARDS_FOLDER: &str = "all_namespaces/all_kinds";
const SHARD: &str = "output-0";
/// The first record of the overall metadata.
const VERSION_MARKER: &[u8] = b"3";

/// Takes each entity of an export. Every key in it must name its project.
type AddEntity<'a> = &'a mut dyn FnMut(&Entity) -> Result<()>;

pub struct WrittenExport {
    /// The overall metadata, which is the file that an import names.
    pub metadata: PathBuf,
    pub entities: u64,
}

/// Writes the entities that `fill` gives. The folder must be new or empty, and names the export.
pub fn write_export<E: From<FormatError> + From<OutputError>>(
    folder: &Path,
    fill: impl FnOnce(AddEntity<'_>) -> Result<(), E>,
) -> Result<WrittenExport, E> {
    if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        let fault = Place::File.fault("an export needs a new or an empty folder");
        return Err(fault.in_file(folder.display()).into());
    }
    let shards = folder.join(SHARDS_FOLDER);
    make_folder(&shards)?;

    let outcome = write_files(folder, fill);
    if outcome.is_err() {
        // The drafts are gone, and the empty folders would refuse the next attempt.
        for made in shards.ancestors().take_while(|made| *made != folder) {
            let _ = std::fs::remove_dir(made);
        }
    }
    outcome
}

fn write_files<E: From<FormatError> + From<OutputError>>(
    folder: &Path,
    fill: impl FnOnce(AddEntity<'_>) -> Result<(), E>,
) -> Result<WrittenExport, E> {
    let started = time::now();
    let full_path = folder.canonicalize().map_err(FormatError::from)?;
    let name = full_path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut listed = KindExport {
        scope: Some(ExportScope::EVERYTHING),
        path: format!("{SHARDS_FOLDER}/all_namespaces_all_kinds.{KIND_METADATA}"),
        entities: 0,
        bytes: 0,
    };

    let mut outputs = Outputs::default();
    let shard = folder.join(SHARDS_FOLDER).join(SHARD);
    outputs.stream::<E>(&shard, |out| {
        let mut log = LogWriter::new(out);
        fill(&mut |entity| {
            let record = encode_entity(entity);
            listed.entities += 1;
            listed.bytes += record.len() as u64;
            let written = log.write_record(&record);
            written.map_err(|cause| FormatError::from(cause).in_file(shard.display()))
        })?;
        Ok(Fullness::Full)
    })?;

    let metadata = folder.join(format!("{name}.{OVERALL_METADATA}"));
    let of_shards = KindMetadata {
        operation: Some(ExportOperation { name, started, ended: time::now() }),
        kinds: vec![KindFiles { kind: String::new(), files: vec![SHARD.to_owned()] }],
    };
    outputs.stream::<FormatError>(&folder.join(&listed.path), |out| {
        out.write_all(&of_shards.encode_to_vec())?;
        Ok(Fullness::Full)
    })?;

    let entities = listed.entities;
    outputs.stream::<FormatError>(&metadata, |out| {
        let mut log = LogWriter::new(out);
        log.write_record(VERSION_MARKER)?;
        log.write_record(&OverallMetadata { exports: vec![listed] }.encode_to_vec())?;
        Ok(Fullness::Full)
    })?;
    outputs.commit()?;
    Ok(WrittenExport { metadata, entities })
}
