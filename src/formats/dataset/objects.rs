//! The passes over a JSON file. REST entities need one, and plain objects need two.

use serde_json::{Map, Value as Json};

use super::DatasetReader;
use crate::formats::infer::Interpretation;
use crate::formats::records::{Provenance, Schema};
use crate::formats::replies::{self, RowsPath};
use crate::formats::write::exact_json;
use crate::formats::{Place, Result, Visit, json, rest};
use crate::model::KEY;

const MIXED: &str = "this file mixes plain objects with REST entities, which have key.path";

/// Where the records of a file have their plain objects.
enum ObjectLayout {
    /// The file is dslens's own export. Its records are taken as they are, however much they look
    /// like another service's.
    Export,
    Foreign(RowsPath),
}

impl ObjectLayout {
    fn rest_entities<'a>(&self, record: &'a Json) -> Option<Vec<&'a Json>> {
        match self {
            // An exported entity may have a property called `key` that looks like a REST key.
            Self::Export if record.get(KEY).is_some() => None,
            _ => rest::entities_in(record),
        }
    }

    fn each_object(
        &self,
        mut record: Json,
        mut visit: impl FnMut(&Map<String, Json>) -> Result<()>,
    ) -> Result<()> {
        if let Self::Foreign(rows) = self {
            replies::spell_keys(&mut record);
            for object in rows.of(&record) {
                visit(object)?;
            }
        } else if let Json::Object(object) = &record {
            visit(object)?;
        }
        Ok(())
    }
}

impl DatasetReader<'_> {
    pub(super) fn read_json(&self, schema: &mut Schema<'_>, visit: Visit<'_>) -> Result<()> {
        let layout = self.find_layout(schema)?;

        // The first record decides whether the file holds REST entities or plain objects.
        let mut is_rest = None;
        json::each_value(self.pass("reading")?, &mut |record, line| {
            let place = Place::Line(line);
            let entities = layout.rest_entities(&record);
            if *is_rest.get_or_insert(entities.is_some()) != entities.is_some() {
                return Err(place.fault(MIXED));
            }
            let Some(entities) = entities else {
                return layout.each_object(record, |object| schema.observe_object(object, line));
            };
            for json in entities {
                let entity = rest::entity_from_json(json).map_err(|cause| place.fault(cause))?;
                visit(entity, place)?;
            }
            Ok(())
        })?;

        if is_rest == Some(false) {
            schema.conclude(Some(Interpretation::Number('.')))?;
            return self.convert_objects(&layout, schema, visit);
        }
        if self.options.kind.is_some() || !self.options.named_columns().is_empty() {
            let note = "REST entities carry their own keys and types, \
                so the flags for columns do not apply";
            schema.notes.push(note.to_owned());
        }
        Ok(())
    }

    fn find_layout(&self, schema: &mut Schema<'_>) -> Result<ObjectLayout> {
        if self.options.rows.is_none() && self.is_json_export()? {
            schema.provenance = Provenance::Export;
            return Ok(ObjectLayout::Export);
        }
        let (_, extension) = self.input.stem_and_extension();
        let flag = self.options.rows.as_deref();
        let rows = RowsPath::find(self.pass("reading")?, &extension, flag, &mut schema.notes)?;
        Ok(ObjectLayout::Foreign(rows))
    }

    /// A record can be the whole file, so it is parsed only if its first name is right.
    fn is_json_export(&self) -> Result<bool> {
        let start = self.input.read_at_most(64)?;
        // In `{"__key__": …`, the first name is what follows the first quote.
        let first_name = start.split(|byte| *byte == b'"').nth(1);
        if first_name != Some(KEY.as_bytes()) {
            return Ok(false);
        }
        let records = json::first_values(self.pass("reading")?, 1);
        Ok(records.first().is_some_and(exact_json::is_exported))
    }

    fn convert_objects(
        &self,
        layout: &ObjectLayout,
        schema: &Schema<'_>,
        visit: Visit<'_>,
    ) -> Result<()> {
        let mut id = schema.last_id();
        json::each_value(self.pass("reading")?, &mut |record, line| {
            let place = Place::Line(line);
            layout.each_object(record, |object| {
                id = id.saturating_add(1);
                let properties =
                    schema.object_properties(object, "").map_err(|cause| place.fault(cause))?;
                let entity = schema.entity(properties, id).map_err(|cause| place.fault(cause))?;
                visit(entity, place)
            })
        })
    }
}
