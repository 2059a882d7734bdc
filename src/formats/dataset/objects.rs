//! The passes over a JSON file. REST entities need one, and plain objects need two.

use serde_json::{Map, Value as Json};

use super::DatasetReader;
use crate::formats::infer::Interpretation;
use crate::formats::records::{Provenance, Schema};
use crate::formats::replies::{self, Rows};
use crate::formats::write::exact_json;
use crate::formats::{Place, Result, Visit, json, rest};

const MIXED: &str = "this file mixes plain objects with REST entities, which have key.path";

/// Takes each plain object of a file, with its line.
type VisitObject<'a> = &'a mut dyn FnMut(&Map<String, Json>, u64) -> Result<()>;

impl DatasetReader<'_> {
    pub(super) fn read_json(&self, schema: &mut Schema<'_>, visit: Visit<'_>) -> Result<()> {
        let Some(first) = json::first_values(self.pass("reading")?, 1).pop() else {
            // The file is empty, or has a fault that reading it reports.
            return self.read_rest(visit);
        };
        let rows = if self.options.rows.is_none() && exact_json::is_exported(&first) {
            schema.provenance = Provenance::Export;
            None
        } else if rest::entities_in(&first).is_some() {
            if self.options.kind.is_some() || !self.options.named_columns().is_empty() {
                let note = "REST entities carry their own keys and types, \
                    so the flags for columns do not apply";
                schema.notes.push(note.to_owned());
            }
            return self.read_rest(visit);
        } else {
            let (_, extension) = self.input.stem_and_extension();
            let flag = self.options.rows.as_deref();
            Some(Rows::find(self.pass("reading")?, &extension, flag, &mut schema.notes)?)
        };

        self.each_object(rows.as_ref(), &mut |object, line| schema.observe_object(object, line))?;
        schema.conclude(Some(Interpretation::Number('.')))?;

        let mut id = self.last_id;
        self.each_object(rows.as_ref(), &mut |object, line| {
            id = id.saturating_add(1);
            let place = Place::Line(line);
            let properties =
                schema.object_properties(object, "").map_err(|cause| place.fault(cause))?;
            let entity = schema.entity(properties, id).map_err(|cause| place.fault(cause))?;
            visit(entity, place)
        })
    }

    fn read_rest(&self, visit: Visit<'_>) -> Result<()> {
        json::each_value(self.pass("reading")?, &mut |record, line| {
            let place = Place::Line(line);
            for json in rest::entities_in(&record).ok_or_else(|| place.fault(MIXED))? {
                let entity = rest::entity_from_json(json).map_err(|cause| place.fault(cause))?;
                visit(entity, place)?;
            }
            Ok(())
        })
    }

    /// `rows` says where a record has its objects. It is `None` for dslens's own export, whose
    /// records are taken as they are, however much they look like another service's.
    fn each_object(&self, rows: Option<&Rows>, visit: VisitObject<'_>) -> Result<()> {
        json::each_value(self.pass("reading")?, &mut |mut record, line| {
            let is_own = rows.is_none() && record.get(crate::model::KEY).is_some();
            if !is_own && rest::entities_in(&record).is_some() {
                return Err(Place::Line(line).fault(MIXED));
            }
            if let Some(rows) = rows {
                replies::spell_keys(&mut record);
                for object in rows.of(&record) {
                    visit(object, line)?;
                }
            } else if let Json::Object(object) = &record {
                visit(object, line)?;
            }
            Ok(())
        })
    }
}
