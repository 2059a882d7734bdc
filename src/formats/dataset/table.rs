//! The two passes over a table: one to infer its types, and one to make its entities.

use std::sync::mpsc;

use csv::StringRecord;

use super::DatasetReader;
use crate::formats::delimited::{DelimitedFile, is_labelled_total};
use crate::formats::infer::Interpretation;
use crate::formats::records::Schema;
use crate::formats::{Place, Result, Visit};

const BATCH_BYTES: usize = 64 << 10;
/// How many entities share one copy of the names. See [`Schema::renew_names`].
const ROWS_FOR_EACH_COPY_OF_NAMES: u64 = 256;

/// Rows on their way to the thread that observes them.
#[derive(Default)]
struct RowBatch {
    /// The cells of all the rows, each of which has exactly one for every column.
    cells: StringRecord,
    lines: Vec<u64>,
}

impl RowBatch {
    fn push(&mut self, row: &StringRecord, line: u64, width: usize) {
        self.cells.extend(row.iter().chain(std::iter::repeat("")).take(width));
        self.lines.push(line);
    }

    fn is_full(&self) -> bool {
        // Each cell counts one byte more than its text, so that empty cells fill a batch too.
        self.cells.as_slice().len() + self.cells.len() > BATCH_BYTES
    }

    fn show_to(&self, schema: &mut Schema<'_>, positions: &[Option<usize>]) -> Result<()> {
        let mut cells = self.cells.iter();
        for line in &self.lines {
            schema.observe_row(positions, &mut cells, *line)?;
        }
        Ok(())
    }
}

/// What the first pass found that needs a closer look.
#[derive(Default)]
struct SuspectRows {
    /// The last row and its line, if it is labelled as a total. It has not been observed yet.
    total: Option<(StringRecord, u64)>,
    /// The line of the first row that may be several which a quote has joined.
    joined_line: Option<u64>,
}

impl DatasetReader<'_> {
    pub(super) fn read_table(&self, schema: &mut Schema<'_>, visit: Visit<'_>) -> Result<()> {
        let mut file = DelimitedFile::sniff(self.input, self.options)?;
        let positions = schema.add_header(&file);
        let suspects = self.observe_table(&file, &positions, schema)?;

        let mut total_line = None;
        if let Some((row, line)) = suspects.total {
            if file.adds_up(self.pass("checking the total in")?, &row, line)? {
                total_line = Some(line);
                file.notes.push(format!("left out line {line}, the total of the rows above it"));
            } else {
                schema.observe_row(&positions, row.iter(), line)?;
                file.notes.push(format!(
                    "the last row, on line {line}, is labelled as a total but does not add up, \
                     so it is imported as an entity"
                ));
            }
        }
        if let Some(line) = suspects.joined_line {
            file.refuse_stray_quote(self.pass("checking the quotes in")?)?;
            file.notes.push(format!(
                "a quoted cell on line {line} runs over several lines, and has a row's delimiters \
                 in it; a stray quote may have joined rows"
            ));
        }

        // Semicolons are what spreadsheets use where the decimal mark is a comma.
        let usual = if file.delimiter == b';' { None } else { Some(Interpretation::Number('.')) };
        schema.conclude(usual)?;
        schema.notes.append(&mut file.notes);

        let mut id = schema.last_id();
        file.each_row(self.pass("reading")?, &mut |row, line| {
            if Some(line) == total_line {
                return Ok(());
            }
            if id.abs_diff(schema.last_id()).is_multiple_of(ROWS_FOR_EACH_COPY_OF_NAMES) {
                schema.renew_names();
            }
            id = id.saturating_add(1);

            let place = Place::Line(line);
            let properties = schema.row_properties(&positions, row.iter(), line)?;
            let entity = schema.entity(properties, id).map_err(|cause| place.fault(cause))?;
            visit(entity, place)
        })
    }

    /// Splits rows on this thread while another shows their cells to the schema.
    fn observe_table(
        &self,
        file: &DelimitedFile,
        positions: &[Option<usize>],
        schema: &mut Schema<'_>,
    ) -> Result<SuspectRows> {
        let (sender, batches) = mpsc::sync_channel::<RowBatch>(2);
        std::thread::scope(|scope| {
            let observer = scope.spawn(move || -> Result<()> {
                for batch in batches {
                    batch.show_to(schema, positions)?;
                }
                Ok(())
            });
            let suspects = self.split_rows(file, positions.len(), sender);
            observer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            suspects
        })
    }

    /// Sending fails only once the observer has failed, and then its error is the one reported.
    fn split_rows(
        &self,
        file: &DelimitedFile,
        width: usize,
        sender: mpsc::SyncSender<RowBatch>,
    ) -> Result<SuspectRows> {
        let mut suspects = SuspectRows::default();
        let mut batch = RowBatch::default();
        file.each_row(self.pass("inferring types in")?, &mut |row, line| {
            if suspects.joined_line.is_none() && file.may_join_rows(row) {
                suspects.joined_line = Some(line);
            }
            // A total is held back until another row shows that it was not the last.
            if let Some((held, held_line)) = suspects.total.take() {
                batch.push(&held, held_line, width);
            }
            if is_labelled_total(row) {
                suspects.total = Some((row.clone(), line));
            } else {
                batch.push(row, line, width);
            }

            if batch.is_full() {
                sender
                    .send(std::mem::take(&mut batch))
                    .map_err(|error| Place::File.fault(error))?;
            }
            Ok(())
        })?;
        sender.send(batch).map_err(|error| Place::File.fault(error))?;
        Ok(suspects)
    }
}
