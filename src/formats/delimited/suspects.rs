//! Rows that parse, but may not be data: a total at the end, and rows that a stray quote has joined.
//!
//! A cheap test of each row raises the suspicion. Only then is the file read once more to settle it.

use std::io::BufRead;

use csv::StringRecord;

use super::DelimitedFile;
use super::readers::line_of_stray_quote;
use crate::formats::infer::Interpretation;
use crate::formats::records::Provenance;
use crate::formats::{Place, Result};
use crate::model::Value;

const TOTAL_LABELS: [&str; 5] = ["total", "totals", "grand total", "sum", "合計"];
/// A total may differ by this fraction from the sum of the rounded numbers that the file shows.
const ROUNDING: f64 = 0.001;

/// Whether the row's first cell is a word such as `Total:`.
pub fn is_labelled_total(row: &StringRecord) -> bool {
    let label = row.get(0).unwrap_or_default().trim().trim_end_matches(':');
    TOTAL_LABELS.iter().any(|total| label.eq_ignore_ascii_case(total))
}

/// One number in a row of totals, under one decimal mark, and the sum of the numbers above it.
struct ColumnSum {
    position: usize,
    mark: char,
    stated: f64,
    sum: f64,
    terms: u64,
}

impl ColumnSum {
    fn holds(&self) -> bool {
        let tolerance = self.stated.abs() * ROUNDING;
        // A number that equals the only one above it may just be a repeat.
        self.terms > 1 && (self.sum - self.stated).abs() < tolerance
    }
}

impl DelimitedFile {
    /// Whether some number in `total`, the row on `total_line`, is the sum of the rest of its column.
    pub fn adds_up(
        &self,
        text: impl BufRead,
        total: &StringRecord,
        total_line: u64,
    ) -> Result<bool> {
        let mut sums = Vec::new();
        for (position, cell) in total.iter().enumerate() {
            for mark in ['.', ','] {
                if let Some(stated) = number(cell, mark) {
                    sums.push(ColumnSum { position, mark, stated, sum: 0.0, terms: 0 });
                }
            }
        }

        self.each_row(text, &mut |row, line| {
            if line == total_line {
                return Ok(());
            }
            for column in &mut sums {
                let cell = row.get(column.position).unwrap_or_default();
                if let Some(term) = number(cell, column.mark) {
                    column.sum += term;
                    column.terms += 1;
                }
            }
            Ok(())
        })?;
        Ok(sums.iter().any(ColumnSum::holds))
    }

    /// Two rows that a quote has joined leave a line break and a row's delimiters inside one cell.
    pub fn may_join_rows(&self, row: &StringRecord) -> bool {
        if self.provenance == Provenance::Export || !row.as_slice().contains('\n') {
            return false;
        }
        // At least one is required, or in a file of one column every cell of several lines would be
        // suspect.
        let delimiters_in_a_row = self.header.len().max(2) - 1;
        row.iter().any(|cell| {
            let delimiters = cell.matches(char::from(self.delimiter)).count();
            cell.contains('\n') && delimiters >= delimiters_in_a_row
        })
    }

    pub fn refuse_stray_quote(&self, text: impl BufRead) -> Result<()> {
        let Some(line) = line_of_stray_quote(text, self.delimiter)? else {
            return Ok(());
        };
        Err(Place::Line(line).fault(
            "a quote here is closed in the middle of a cell on a later line, which would join rows; \
             put such a cell in quotes, and double the quotes inside it",
        ))
    }
}

fn number(cell: &str, mark: char) -> Option<f64> {
    match Interpretation::Number(mark).read(cell.trim())? {
        Value::Int(integer) => Some(integer as f64),
        Value::Double(double) => Some(double),
        _ => None,
    }
}
