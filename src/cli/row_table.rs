//! Rows as aligned text, written as they come.
//!
//! A report's tables are laid out whole. This one may have a million rows, so its columns are
//! fitted to the first few, and the rest are streamed.

use std::io::{self, Write};

use crate::formats::cell_text;
use crate::model::text::{self, clipped, printable};
use crate::model::{Entity, KEY, Value};
use crate::present::Alignment;

/// How many rows are held back to fit the columns to.
const FITTED_ROWS: usize = 200;
const MAX_CELL_WIDTH: usize = 48;

pub struct RowTable<'a> {
    out: &'a mut dyn Write,
    columns: Vec<String>,
    held: Vec<Vec<RowCell>>,
    /// The width of each column, once the first rows have been written.
    widths: Option<Vec<usize>>,
}

struct RowCell {
    text: String,
    alignment: Alignment,
}

impl RowCell {
    fn left(text: &str) -> Self {
        Self { text: printable(text).into_owned(), alignment: Alignment::Left }
    }

    fn of(value: Option<&Value>) -> Self {
        match value {
            None => Self::left(""),
            // The quotes tell an empty string from a missing property.
            Some(Value::Text(text)) if text.is_empty() => Self::left("\"\""),
            Some(value) => {
                let is_number = matches!(value, Value::Int(_) | Value::Double(_));
                Self {
                    text: clipped(&printable(&cell_text(value)), MAX_CELL_WIDTH).into_owned(),
                    alignment: if is_number { Alignment::Right } else { Alignment::Left },
                }
            }
        }
    }
}

impl<'a> RowTable<'a> {
    pub fn new(out: &'a mut dyn Write, columns: Vec<String>) -> Self {
        let mut heading = vec![RowCell::left(KEY)];
        heading.extend(columns.iter().map(|name| RowCell::left(name)));
        Self { out, columns, held: vec![heading], widths: None }
    }

    pub fn push(&mut self, entity: &Entity) -> io::Result<()> {
        let mut row = vec![RowCell::left(&entity.key.label())];
        for name in &self.columns {
            row.push(RowCell::of(entity.properties.get(name).map(|field| &field.value)));
        }
        self.held.push(row);
        if self.widths.is_some() || self.held.len() > FITTED_ROWS {
            self.flush()?;
        }
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let widths = self.widths.get_or_insert_with(|| fitted_widths(&self.held));
        for row in self.held.drain(..) {
            let cells = row.iter().zip(widths.iter());
            let padded = cells.map(|(cell, width)| cell.alignment.pad(&cell.text, *width));
            writeln!(self.out, "{}", text::joined(padded, "  ").trim_end())?;
        }
        Ok(())
    }
}

fn fitted_widths(rows: &[Vec<RowCell>]) -> Vec<usize> {
    let mut widths = vec![0; rows.first().map_or(0, Vec::len)];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = text::width(&cell.text).max(*width);
        }
    }
    widths
}
