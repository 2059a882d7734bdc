//! What stands between a file and the CSV parser.

use std::cell::Cell;
use std::io::{self, BufRead, Read};

use crate::formats::write::exact_cell::QUOTE_MARK;

/// An entity is at most 1 MiB, so no sound row comes near this.
const MAX_RECORD_BYTES: usize = 16 << 20;

/// Fails once too much has been read for one record. Its owner clears the count after each.
pub struct BoundedRecords<'a, R> {
    pub text: R,
    pub bytes_in_record: &'a Cell<usize>,
}

impl<R: Read> Read for BoundedRecords<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.bytes_in_record.get() > MAX_RECORD_BYTES {
            let cause = "this row is over the limit of 16 MiB, or a quote in it is never closed";
            return Err(io::Error::other(cause));
        }
        let len = self.text.read(buffer)?;
        self.bytes_in_record.set(self.bytes_in_record.get() + len);
        Ok(len)
    }
}

/// Where a byte of CSV stands in relation to cells and their quotes.
#[derive(Clone, Copy, PartialEq)]
enum QuoteState {
    StartOfCell,
    InCell,
    InQuotes,
    /// The last byte either closed the quotes or was the first half of a doubled quote.
    AfterQuote,
}

impl QuoteState {
    fn after(self, byte: u8, delimiter: u8) -> Self {
        match (self, byte) {
            (Self::StartOfCell | Self::AfterQuote, b'"') => Self::InQuotes,
            (Self::InQuotes, b'"') => Self::AfterQuote,
            (Self::InQuotes, _) => Self::InQuotes,
            _ if byte == delimiter || matches!(byte, b'\n' | b'\r') => Self::StartOfCell,
            _ => Self::InCell,
        }
    }
}

/// What to change at the start of each cell.
#[derive(Clone, Copy, PartialEq)]
pub enum CellStart {
    Unchanged,
    /// Drop the spaces, since the parser takes a quote only as a cell's first byte.
    DropSpaces,
    /// Put [`QUOTE_MARK`] after an opening quote.
    MarkQuotes,
}

/// CSV text with the start of each cell changed.
pub struct PreparedCells<R> {
    text: R,
    delimiter: u8,
    change: CellStart,
    state: QuoteState,
    /// Whether the last byte given out was an opening quote that still needs its mark.
    owes_mark: bool,
}

impl<R> PreparedCells<R> {
    pub fn new(text: R, delimiter: u8, change: CellStart) -> Self {
        Self { text, delimiter, change, state: QuoteState::StartOfCell, owes_mark: false }
    }
}

impl<R: BufRead> Read for PreparedCells<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.change == CellStart::Unchanged || buffer.is_empty() {
            return self.text.read(buffer);
        }

        // Giving out nothing would mean the end of the file, so a run of spaces is read past.
        let mut filled = 0;
        while filled == 0 {
            let input = self.text.fill_buf()?;
            if input.is_empty() {
                break;
            }
            let mut taken = 0;
            while filled < buffer.len() && taken < input.len() {
                if self.owes_mark {
                    self.owes_mark = false;
                    buffer[filled] = QUOTE_MARK;
                    filled += 1;
                    continue;
                }
                let byte = input[taken];
                taken += 1;
                match (self.state, self.change, byte) {
                    (QuoteState::StartOfCell, CellStart::DropSpaces, b' ') => continue,
                    (QuoteState::StartOfCell, CellStart::MarkQuotes, b'"') => self.owes_mark = true,
                    _ => {}
                }
                self.state = self.state.after(byte, self.delimiter);
                buffer[filled] = byte;
                filled += 1;
            }
            self.text.consume(taken);
        }
        Ok(filled)
    }
}

/// The line of the first opening quote that is closed on a later line and in the middle of a cell.
/// No writer of CSV does that: the two quotes are text, and they have joined the rows between them.
pub fn line_of_stray_quote(text: impl BufRead, delimiter: u8) -> io::Result<Option<u64>> {
    let mut state = QuoteState::StartOfCell;
    let mut line = 1;
    let mut cell_line = 1;
    for byte in text.bytes() {
        let byte = byte?;
        if byte == b' ' && matches!(state, QuoteState::StartOfCell | QuoteState::AfterQuote) {
            continue;
        }
        if state == QuoteState::StartOfCell {
            cell_line = line;
        }
        let next = state.after(byte, delimiter);
        if state == QuoteState::AfterQuote && next == QuoteState::InCell && line > cell_line {
            return Ok(Some(cell_line));
        }
        if byte == b'\n' {
            line += 1;
        }
        state = next;
    }
    Ok(None)
}
