//! Writes indexes as Terraform resources, in the manner of those that a file has already.

use serde_json::Value as Json;

use super::{DATASTORE_INDEX, FIRESTORE_INDEX, HclBlock, TerraformFile};
use crate::formats::Result;
use crate::formats::index_file::database::{self, IndexDatabase};
use crate::formats::index_file::firestore::{self, DATASTORE_MODE, direction_word};
use crate::formats::index_file::{BYTE_ORDER_MARK, Entry, IndexInsertion, Mode};
use crate::formats::write::push_unicode_escape;
use crate::model::text::is_unprintable;

pub fn write(entries: &[Entry]) -> String {
    ResourceWriter::default().resources(entries)
}

/// New resources go at the end, and are like the last one in their database.
pub fn insertion(text: &str, database: &str, entries: &[Entry]) -> Result<IndexInsertion> {
    let hcl = text.trim_start_matches(BYTE_ORDER_MARK);
    let chosen = database::choose(&super::parse(hcl)?.declared, database)?;
    let file = TerraformFile::parse(hcl)?;
    let resources = ResourceWriter::like(&file, &chosen).resources(entries);

    let gap = if hcl.is_empty() {
        ""
    } else if hcl.ends_with('\n') {
        "\n"
    } else {
        "\n\n"
    };
    Ok(IndexInsertion::at(text.len(), format!("{gap}{resources}")))
}

#[derive(Default)]
struct ResourceWriter {
    /// Whether to write the older `google_datastore_index`.
    writes_older_resource: bool,
    /// The lines that say which provider, project and database a resource is in.
    home: String,
    taken_names: foldhash::HashSet<String>,
}

impl ResourceWriter {
    /// A writer that imitates the file's last Datastore index in `database`. If there is none, it
    /// takes only the provider and the project from the last index of any sort.
    fn like(file: &TerraformFile<'_>, database: &IndexDatabase) -> Self {
        let mut writer = Self::default();
        let mut neighbour = None;
        for resource in file.index_resources() {
            writer.taken_names.insert(resource.resource_name().to_owned());
            let is_for_datastore = resource.resource_type() == DATASTORE_INDEX
                || resource.literal("api_scope") == Some(DATASTORE_MODE);
            if is_for_datastore && file.database_of(resource) == *database {
                neighbour = Some(resource);
            }
        }

        if let Some(neighbour) = neighbour {
            writer.writes_older_resource = neighbour.resource_type() == DATASTORE_INDEX;
            writer.home = copied_attributes(neighbour, &["provider", "project", "database"]);
            return writer;
        }
        if let Some(last) = file.index_resources().last() {
            writer.home = copied_attributes(last, &["provider", "project"]);
        }
        if !database.is_default() {
            writer.home += &format!("  database    = {}\n", string(&database.to_string()));
        }
        writer
    }

    fn resources(mut self, entries: &[Entry]) -> String {
        let resources: Vec<_> = entries.iter().map(|entry| self.resource(entry)).collect();
        resources.join("\n")
    }

    fn resource(&mut self, entry: &Entry) -> String {
        let name = self.take_name(entry);
        let (resource_type, body) = if self.writes_older_resource {
            (DATASTORE_INDEX, datastore_body(entry))
        } else {
            (FIRESTORE_INDEX, firestore_body(entry))
        };
        format!("resource \"{resource_type}\" \"{name}\" {{\n{}{body}}}\n", self.home)
    }

    /// Names `Task(done, due desc)` as `index_task_done_due_desc`, with a number if that is taken.
    fn take_name(&mut self, entry: &Entry) -> String {
        let label = entry.index.to_string().to_lowercase();
        let words: Vec<_> = label
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let stem = format!("index_{}", words.join("_"));

        let mut name = stem.clone();
        let mut number = 1;
        while !self.taken_names.insert(name.clone()) {
            number += 1;
            name = format!("{stem}_{number}");
        }
        name
    }
}

/// The lines that set these attributes in the resource, as they are written there.
fn copied_attributes(resource: HclBlock<'_>, names: &[&str]) -> String {
    let mut lines = String::new();
    for name in names {
        if let Some(attribute) = resource.block.body.get_attribute(name)
            && let Some(span) = hcl_edit::Span::span(attribute)
            && let Some(written) = resource.text.get(span)
        {
            lines += &format!("  {}\n", written.trim());
        }
    }
    lines
}

fn firestore_body(entry: &Entry) -> String {
    let mut body = format!("  collection  = {}\n", string(&entry.index.kind));
    body += &format!("  api_scope   = \"{}\"\n", firestore::api_scope(entry));
    body += &format!("  query_scope = \"{}\"\n", firestore::query_scope(entry));
    for (name, value) in firestore::settings(entry) {
        match value {
            Json::String(text) => body += &format!("  {name:11} = {}\n", string(text)),
            Json::Bool(truth) => body += &format!("  {name:11} = {truth}\n"),
            _ => {}
        }
    }

    for (field, mode) in firestore::fields(entry) {
        let path = string(&field.name);
        body += "\n  fields {\n";
        match mode {
            Some(Mode::Vector { dimension }) => {
                body += &format!("    field_path = {path}\n");
                body += "    vector_config {\n";
                body += &format!("      dimension = {dimension}\n");
                body += "      flat {}\n    }\n";
            }
            Some(Mode::Contains) => {
                body += &format!("    field_path   = {path}\n");
                body += "    array_config = \"CONTAINS\"\n";
            }
            _ => {
                body += &format!("    field_path = {path}\n");
                body += &format!("    order      = \"{}\"\n", direction_word(field.direction));
            }
        }
        body += "  }\n";
    }
    body
}

fn datastore_body(entry: &Entry) -> String {
    let ancestor = if entry.index.ancestor { "ALL_ANCESTORS" } else { "NONE" };
    let mut body = format!("  kind     = {}\n", string(&entry.index.kind));
    body += &format!("  ancestor = \"{ancestor}\"\n");
    for column in &entry.index.columns {
        body += "\n  properties {\n";
        body += &format!("    name      = {}\n", string(&column.name));
        body += &format!("    direction = \"{}\"\n", direction_word(column.direction));
        body += "  }\n";
    }
    body
}

/// Quotes text so that Terraform evaluates none of it: `${` is written `$${`, and `%{` is `%%{`.
fn string(text: &str) -> String {
    let mut quoted = String::from('"');
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let next = chars.peek().copied();
        match c {
            '"' | '\\' | '\n' => quoted.extend(c.escape_default()),
            '$' | '%' if next == Some('{') => quoted.extend([c, c]),
            // Left bare, this sign could pair with the next one and undo its escape.
            '$' | '%' if next == Some(c) => push_unicode_escape(&mut quoted, c),
            _ if is_unprintable(c) => push_unicode_escape(&mut quoted, c),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}
