//! From paths to readers: what each file is, and the one place that chooses its format.

use std::io::BufRead;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::delimited::Table;
use super::infer::Interpretation;
use super::records::Schema;
use super::{DateOrder, FormatError, Input, Place, Result, Visit, json, managed, rest};
use crate::model::text::counted;
use crate::model::{Partition, Progress, Type};

const TABLE_EXTENSIONS: [&str; 3] = ["csv", "tsv", "tab"];
const JSON_EXTENSIONS: [&str; 3] = ["json", "jsonl", "ndjson"];
/// How far down a folder is searched for managed exports.
const MAX_FOLDER_DEPTH: usize = 6;

/// What users can say about plain files. REST JSON and managed exports carry all of it themselves.
#[derive(Clone, Debug, Default)]
pub struct ImportOptions {
    pub kind: Option<String>,
    pub partition: Partition,
    pub key: Option<String>,
    /// The parent's kind, unless the column holds whole keys, and the column.
    pub parent: Option<(Option<String>, String)>,
    pub types: Vec<(String, Type)>,
    /// Columns with their separators.
    pub lists: Vec<(String, String)>,
    pub unindexed: Vec<String>,
    pub delimiter: Option<u8>,
    pub encoding: Option<&'static encoding_rs::Encoding>,
    pub dates: Option<DateOrder>,
    pub decimal: Option<char>,
}

/// Everything that some paths lead to, sorted by what it is.
#[derive(Default)]
pub struct Found {
    pub data: Vec<Dataset>,
    pub indexes: Vec<Input>,
    pub recipes: Vec<Input>,
    pub queries: Vec<Input>,
}

impl Found {
    pub fn at(paths: &[PathBuf]) -> Result<Self> {
        let mut found = Self::default();
        for path in paths {
            found.search(path).map_err(|error| error.in_file(path.display()))?;
        }
        Ok(found)
    }

    fn search(&mut self, path: &Path) -> Result<()> {
        let is_metadata = path.extension().is_some_and(|extension| {
            extension.to_string_lossy().ends_with("export_metadata") || extension == "backup_info"
        });
        let folder = match path.parent() {
            _ if path.is_dir() => path,
            Some(folder) if is_metadata && path.exists() => {
                if folder.as_os_str().is_empty() {
                    Path::new(".")
                } else {
                    folder
                }
            }
            _ => return Input::at(path).map(|input| self.add(input)),
        };
        let shards = managed::shards_under(folder, MAX_FOLDER_DEPTH)?;
        let mut files = if is_metadata { Vec::new() } else { managed::sorted_entries(folder)? };
        let known = |file: &PathBuf| {
            let name = file.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
            let extension = name.trim_end_matches(".gz").rsplit('.').next().unwrap_or_default();
            let is_data = TABLE_EXTENSIONS.contains(&extension)
                || JSON_EXTENSIONS.contains(&extension)
                || extension == "gql";
            file.is_file()
                && !name.starts_with('.')
                && (is_data
                    || ["index.yaml", "datastore-indexes.xml", "recipes.toml"].contains(&&*name))
        };
        files.retain(known);
        if shards.is_empty() && files.is_empty() {
            return Err(Place::File.fault("found no CSV, JSON or managed export here"));
        }
        shards
            .iter()
            .chain(&files)
            .try_for_each(|file| Input::at(file).map(|input| self.add(input)))
    }

    pub fn add(&mut self, input: Input) {
        match input.stem_and_extension().1.as_str() {
            "yaml" | "yml" | "xml" => self.indexes.push(input),
            "toml" => self.recipes.push(input),
            "gql" => self.queries.push(input),
            _ => self.data.push(Dataset { input }),
        }
    }
}

/// One file of entities.
pub struct Dataset {
    pub input: Input,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub file: String,
    /// `None` if the file names its own kinds.
    pub kind: Option<String>,
    pub entities: u64,
    /// Each column with its inferred type.
    pub columns: Vec<(String, String)>,
    pub notes: Vec<String>,
}

impl Dataset {
    /// The kind that plain rows get.
    pub fn kind(&self, options: &ImportOptions) -> String {
        let stem = self.input.stem_and_extension().0;
        options.kind.clone().unwrap_or_else(|| {
            if stem.is_empty() || stem == "stdin" { "Entity" } else { stem }.to_owned()
        })
    }

    /// Rows without keys get the ids after `last_id`.
    pub fn read(
        &self,
        options: &ImportOptions,
        last_id: i64,
        progress: &Progress,
        visit: Visit<'_>,
    ) -> Result<Summary> {
        let mut summary = Summary { file: self.input.name.clone(), ..Summary::default() };
        let mut counting = |entity, place| {
            summary.entities += 1;
            visit(entity, place)
        };
        let reader = Reader { input: &self.input, options, progress, last_id };
        let mut schema = Schema::new(&self.kind(options), options);
        reader.read(&mut schema, &mut counting).map_err(|error| error.in_file(&self.input.name))?;
        summary.columns = schema.describe();
        if !summary.columns.is_empty() {
            summary.kind = Some(self.kind(options));
        }
        if summary.kind.is_some() && schema.key_column().is_none() && last_id > 0 {
            schema.notes.push(format!("added after the rows already there, from id {}; --key COLUMN replaces rows instead", last_id.saturating_add(1)));
        }
        Ok(Summary { notes: schema.notes, ..summary })
    }
}

struct Reader<'a> {
    input: &'a Input,
    options: &'a ImportOptions,
    progress: &'a Progress,
    last_id: i64,
}

impl Reader<'_> {
    fn pass(&self, doing: &str) -> Result<impl BufRead> {
        self.progress.begin(format!("{doing} {}", self.input.name), self.input.size());
        Ok(self.input.text(self.options.encoding, self.progress)?)
    }

    fn read(&self, schema: &mut Schema<'_>, visit: Visit<'_>) -> Result<()> {
        let (stem, extension) = self.input.stem_and_extension();
        if managed::is_shard_name(stem) && extension.is_empty()
            || managed::is_log(self.input.bytes(self.progress)?.fill_buf()?)
        {
            self.progress.begin(format!("reading {}", self.input.name), self.input.size());
            return managed::read_shard(self.input.bytes(self.progress)?, visit);
        }
        let opens_like_json = || -> Result<bool> {
            let mut text = self.pass("reading")?;
            Ok(matches!(text.fill_buf()?.trim_ascii_start().first(), Some(b'{' | b'[')))
        };
        if JSON_EXTENSIONS.contains(&&*extension)
            || (!TABLE_EXTENSIONS.contains(&&*extension) && opens_like_json()?)
        {
            return self.read_json(schema, visit);
        }
        self.read_table(schema, visit)
    }

    fn read_table(&self, schema: &mut Schema<'_>, visit: Visit<'_>) -> Result<()> {
        let table = Table::sniff(self.input, self.options)?;
        let (columns, mut total_at) = (schema.header(&table.header), None);
        table.each_row(self.pass("inferring types in")?, &mut |row, line| {
            total_at = is_total(row.get(0).unwrap_or_default()).then_some(line);
            schema.observe_row(columns.iter().copied().zip(row), line);
            Ok(())
        })?;
        // Semicolons are what spreadsheets use where the decimal mark is a comma.
        schema.conclude((table.delimiter != b';').then_some(Interpretation::Number('.')))?;
        schema.notes.extend(total_at.map(|line| {
            format!(
                "the last row, on line {line}, looks like a total, and is imported as an entity"
            )
        }));
        if table.skipped > 0 {
            schema.notes.push(format!(
                "skipped {} above the header on line {}",
                counted(table.skipped as u64, "row"),
                table.header_line
            ));
        }
        let mut id = self.last_id;
        table.each_row(self.pass("reading")?, &mut |row, line| {
            if id.abs_diff(self.last_id).is_multiple_of(256) {
                schema.renew_names();
            }
            id = id.saturating_add(1);
            let properties = schema.row_properties(columns.iter().copied().zip(row), line)?;
            visit(
                schema.entity(properties, id).map_err(|cause| Place::Line(line).fault(cause))?,
                Place::Line(line),
            )
        })
    }

    fn read_json(&self, schema: &mut Schema<'_>, visit: Visit<'_>) -> Result<()> {
        let mut is_rest = None;
        let unwraps = self.input.stem_and_extension().1 == "json";
        json::each_value(self.pass("reading")?, &mut |json, line| {
            let place = Place::Line(line);
            let entities = rest::entities_in(&json);
            match (*is_rest.get_or_insert(entities.is_some()), entities) {
                (true, Some(entities)) => entities.into_iter().try_for_each(|json| {
                    visit(rest::entity_from_json(json).map_err(|cause| place.fault(cause))?, place)
                }),
                (false, None) => objects(&json, unwraps)
                    .try_for_each(|object| schema.observe_object(object, "", false, 0, line)),
                _ => Err(place.fault(
                    "this file mixes plain objects with REST entities, which have key.path",
                )),
            }
        })?;
        if is_rest != Some(false) {
            let ImportOptions { kind, key, parent, types, lists, unindexed, .. } = self.options;
            if kind.is_some()
                || key.is_some()
                || parent.is_some()
                || types.len() + lists.len() + unindexed.len() > 0
            {
                schema.notes.push("REST entities carry their own keys and types, so the flags for columns do not apply".to_owned());
            }
            return Ok(());
        }
        schema.conclude(Some(Interpretation::Number('.')))?;
        let mut id = self.last_id;
        json::each_value(self.pass("reading")?, &mut |json, line| {
            objects(&json, unwraps).try_for_each(|object| {
                id = id.saturating_add(1);
                let entity = schema
                    .object_properties(object, "")
                    .and_then(|properties| schema.entity(properties, id));
                visit(
                    entity.map_err(|cause| -> FormatError { Place::Line(line).fault(cause) })?,
                    Place::Line(line),
                )
            })
        })
    }
}

fn is_total(first_cell: &str) -> bool {
    let word = first_cell.trim().trim_end_matches(':');
    ["total", "totals", "grand total", "sum", "合計"]
        .iter()
        .any(|total| word.eq_ignore_ascii_case(total))
}

/// The object itself or, in a `.json` file, the objects that it merely wraps as `{"rows": […]}`.
fn objects(json: &Json, unwraps: bool) -> impl Iterator<Item = &serde_json::Map<String, Json>> {
    let only = json
        .as_object()
        .filter(|object| unwraps && object.len() == 1)
        .and_then(|object| object.values().next()?.as_array());
    let wrapped = only.filter(|rows| !rows.is_empty() && rows.iter().all(Json::is_object));
    wrapped.map_or(std::slice::from_ref(json), Vec::as_slice).iter().filter_map(Json::as_object)
}
