//! From paths to readers: what each file is, and the one place that chooses its format.

use std::io::BufRead;
use std::mem::take;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use csv::StringRecord;

use super::delimited::{RowNotes, Table};
use super::infer::Interpretation;
use super::records::Schema;
use super::replies::{self, Rows};
use super::{DateOrder, FormatError, Input, Place, Result, Visit, json, managed, rest};
use crate::model::{KindStats, Partition, Progress, Type};

const TABLE_EXTENSIONS: [&str; 3] = ["csv", "tsv", "tab"];
const JSON_EXTENSIONS: [&str; 3] = ["json", "jsonl", "ndjson"];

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
    pub has_no_header: bool,
    /// Where in each JSON value its rows are, as a dotted path. `.` is the value itself.
    pub rows: Option<String>,
}

/// What the kind already holds, which plain rows are fitted to.
#[derive(Clone, Debug, Default)]
pub struct Stored {
    /// Rows without keys get the ids after it.
    pub last_id: i64,
    pub stats: KindStats,
}

/// Everything that some paths lead to, sorted by what it is.
#[derive(Default)]
pub struct Found {
    pub data: Vec<Dataset>,
    pub indexes: Vec<Input>,
    pub recipes: Vec<Input>,
    pub queries: Vec<Input>,
    pub promises: Vec<managed::Promise>,
    /// For each export whose entities no metadata counts, the name of its first shard.
    pub uncounted: Vec<String>,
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
        let leads_to_others = path.is_dir() || (managed::is_metadata(path) && path.exists());
        if !leads_to_others {
            return Input::at(path).map(|input| self.add(input));
        }
        let managed::Shards { files: shards, promises } = managed::Shards::at(path)?;
        let uncounted = shards.first().filter(|_| promises.is_empty());
        self.uncounted.extend(uncounted.map(|shard| shard.display().to_string()));
        self.promises.extend(promises);
        let mut files = if path.is_dir() { managed::sorted_entries(path)? } else { Vec::new() };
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
        let (stem, extension) = input.stem_and_extension();
        match extension.as_str() {
            "json" if stem == "firestore.indexes" => self.indexes.push(input),
            "yaml" | "yml" | "xml" | "tf" => self.indexes.push(input),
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

    pub fn read(
        &self,
        options: &ImportOptions,
        stored: &Stored,
        progress: &Progress,
        visit: Visit<'_>,
    ) -> Result<Summary> {
        let mut summary = Summary { file: self.input.name.clone(), ..Summary::default() };
        let mut counting = |entity, place| {
            summary.entities += 1;
            visit(entity, place)
        };
        let last_id = stored.last_id;
        let reader = Reader { input: &self.input, options, progress, last_id };
        let mut schema = Schema::new(&self.kind(options), options, stored);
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

    /// Splits rows on this thread while another weighs their cells.
    fn observe_table(
        &self,
        table: &Table,
        columns: &[Option<usize>],
        schema: &mut Schema<'_>,
    ) -> Result<RowNotes> {
        const BATCH_BYTES: usize = 64 << 10;
        let mut notes = RowNotes::default();
        std::thread::scope(|scope| {
            // A batch is its rows' cells, one for each column, and their lines.
            let (full, to_observe) = mpsc::sync_channel::<(StringRecord, Vec<u64>)>(2);
            scope.spawn(move || {
                for (cells, lines) in to_observe {
                    let mut cells = cells.iter();
                    for line in lines {
                        schema.observe_row(columns.iter().copied().zip(&mut cells), line);
                    }
                }
            });
            let (mut cells, mut lines) = (StringRecord::new(), Vec::new());
            let read = table.each_row(self.pass("inferring types in")?, &mut |row, line| {
                notes.observe(table, row, line);
                cells.extend(row.iter().chain(std::iter::repeat("")).take(columns.len()));
                lines.push(line);
                if cells.as_slice().len() + cells.len() > BATCH_BYTES {
                    // This fails only if the other thread has panicked, which the scope passes on.
                    let _ = full.send((take(&mut cells), take(&mut lines)));
                }
                Ok(())
            });
            let _ = full.send((cells, lines));
            read
        })?;
        Ok(notes)
    }

    fn read_table(&self, schema: &mut Schema<'_>, visit: Visit<'_>) -> Result<()> {
        let table = Table::sniff(self.input, self.options)?;
        let columns = schema.header(&table);
        let notes = self.observe_table(&table, &columns, schema)?;
        // Semicolons are what spreadsheets use where the decimal mark is a comma.
        schema.conclude((table.delimiter != b';').then_some(Interpretation::Number('.')))?;
        schema.notes.extend(table.notes.iter().cloned().chain(notes.worded()));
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
        let extension = self.input.stem_and_extension().1;
        let rows = Rows::find(
            self.pass("reading")?,
            &extension,
            self.options.rows.as_deref(),
            &mut schema.notes,
        )?;
        json::each_value(self.pass("reading")?, &mut |mut json, line| {
            let place = Place::Line(line);
            let entities = rest::entities_in(&json);
            match (*is_rest.get_or_insert(entities.is_some()), entities) {
                (true, Some(entities)) => entities.into_iter().try_for_each(|json| {
                    visit(rest::entity_from_json(json).map_err(|cause| place.fault(cause))?, place)
                }),
                (false, None) => {
                    replies::spell_keys(&mut json);
                    rows.of(&json)
                        .try_for_each(|object| schema.observe_object(object, "", false, 0, line))
                }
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
        json::each_value(self.pass("reading")?, &mut |mut json, line| {
            replies::spell_keys(&mut json);
            rows.of(&json).try_for_each(|object| {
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
