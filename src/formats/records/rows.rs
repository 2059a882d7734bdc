//! The rows of a table, in both passes.

use super::{Provenance, Schema};
use crate::formats::delimited::DelimitedFile;
use crate::formats::infer::Evidence;
use crate::formats::write::exact_cell::{self, ExportedCell};
use crate::formats::write::exact_json;
use crate::formats::{Place, Result};
use crate::model::{Field, Properties, Type};

impl Schema<'_> {
    /// Makes a column for each named cell of the header. Returns each cell's column, by position.
    pub fn add_header(&mut self, file: &DelimitedFile) -> Vec<Option<usize>> {
        self.provenance = file.provenance;
        let mut positions = Vec::new();
        for (cell_index, name) in file.header.iter().enumerate() {
            if name.is_empty() {
                positions.push(None);
                continue;
            }
            let position = self.position_of(name, Evidence::of_cells);
            if let Some(Some(declared)) = file.types.get(cell_index) {
                let column = &mut self.columns[position];
                column.named_type = column.named_type.or(declared.of);
                column.is_unindexed |= declared.is_unindexed;
            }
            positions.push(Some(position));
        }
        positions
    }

    /// Takes one cell from `cells` for each of `positions`, which [`Self::add_header`] gave.
    pub fn observe_row<'t>(
        &mut self,
        positions: &[Option<usize>],
        cells: impl Iterator<Item = &'t str>,
        line: u64,
    ) -> Result<()> {
        for (position, text) in positions.iter().zip(cells) {
            if let Some(position) = *position
                && !text.is_empty()
            {
                self.observe_cell(position, text, line)?;
            }
        }
        Ok(())
    }

    fn observe_cell(&mut self, position: usize, text: &str, line: u64) -> Result<()> {
        let column = &mut self.columns[position];
        if self.provenance == Provenance::Foreign {
            column.observe_text(text, line);
            return Ok(());
        }
        match exact_cell::read(text) {
            ExportedCell::Bare(text) => column.observe_text(text, line),
            ExportedCell::Typed(value) => column.observe_value(&value, line),
            ExportedCell::Json(json) => {
                column.is_list |= json.is_array();
                if json.as_object().is_some_and(|object| exact_json::read_scalar(object).is_none())
                {
                    column.value_types.insert(Type::Entity);
                }
                let path = column.path.clone();
                self.observe_cell_json(&json, &path, line)?;
            }
        }
        Ok(())
    }

    pub fn row_properties<'t>(
        &self,
        positions: &[Option<usize>],
        cells: impl Iterator<Item = &'t str>,
        line: u64,
    ) -> Result<Properties> {
        let mut fields = Vec::with_capacity(positions.len());
        for (cell_index, (position, text)) in positions.iter().zip(cells).enumerate() {
            if let Some(position) = *position
                && !text.is_empty()
            {
                let place = Place::At(line, cell_index as u64 + 1);
                let field = self.cell_field(position, text).map_err(|cause| place.fault(cause))?;
                if let Some(field) = field {
                    fields.push((self.columns[position].path.clone(), field));
                }
            }
        }
        Ok(Properties(fields))
    }

    fn cell_field(&self, position: usize, text: &str) -> Result<Option<Field>, String> {
        let column = &self.columns[position];
        if self.provenance == Provenance::Foreign {
            return column.convert_text(text);
        }
        match exact_cell::read(text) {
            ExportedCell::Bare(text) => column.convert_text(text),
            ExportedCell::Typed(value) => column.convert_value(value),
            ExportedCell::Json(json) => self.json_field(&json, &column.path),
        }
    }
}
