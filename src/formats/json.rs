//! The records of a JSON or JSON Lines file, one at a time and each with its line.
//!
//! A record is an object at the top level or in a top-level array. Records are found by counting
//! braces outside strings, and only then parsed, so an array of any length can be streamed.

use std::io::BufRead;

use serde_json::Value as Json;

use super::{FormatError, Place, Result};

/// A saved response is one record, and Datastore's are at most a few MiB.
const MAX_RECORD_BYTES: usize = 64 << 20;
/// Old programs end a text file with this.
const CONTROL_Z: u8 = 0x1a;
/// A JSON text sequence starts each record with this.
const RECORD_SEPARATOR: u8 = 0x1e;

/// Calls `visit` with each record and the line that it starts on.
pub fn each_value(
    mut text: impl BufRead,
    visit: &mut dyn FnMut(Json, u64) -> Result<()>,
) -> Result<()> {
    let mut splitter = RecordSplitter::default();
    loop {
        let chunk = text.fill_buf()?;
        if chunk.is_empty() {
            return splitter.finish();
        }
        for &byte in chunk {
            let ends_record = splitter.push(byte)?;
            if ends_record {
                visit(splitter.parse()?, splitter.start_line())?;
            }
        }
        if splitter.depth > 0 && splitter.record.len() > MAX_RECORD_BYTES {
            let cause = "this record is over the limit of 64 MiB, or is never closed";
            return Err(Place::Line(splitter.start_line()).fault(cause));
        }
        let len = chunk.len();
        text.consume(len);
    }
}

/// The first records, up to `count`. A fault ends them early, and is left for the real reading.
pub fn first_values(text: impl BufRead, count: usize) -> Vec<Json> {
    let mut values = Vec::new();
    let _stopped = each_value(text, &mut |json, _| {
        values.push(json);
        // An error is the only way to stop `each_value` early.
        if values.len() < count { Ok(()) } else { Err(Place::File.fault("no more are wanted")) }
    });
    values
}

/// How much of the text comes before a byte.
#[derive(Clone, Copy, Default)]
struct TextOffset {
    lines: u64,
    bytes_in_line: u64,
}

#[derive(Default)]
struct RecordSplitter {
    record: Vec<u8>,
    /// How many objects are open. It is zero between records.
    depth: usize,
    is_in_string: bool,
    follows_backslash: bool,
    is_in_array: bool,
    next: TextOffset,
    record_start: TextOffset,
}

impl RecordSplitter {
    /// Takes the next byte, and says whether it ends a record.
    #[inline]
    fn push(&mut self, byte: u8) -> Result<bool> {
        let here = self.next;
        if byte == b'\n' {
            self.next = TextOffset { lines: here.lines + 1, bytes_in_line: 0 };
        } else {
            self.next.bytes_in_line += 1;
        }

        if self.depth == 0 {
            if byte != b'{' {
                self.skip_between_records(byte, here)?;
                return Ok(false);
            }
            self.record.clear();
            self.record_start = here;
        }

        self.record.push(byte);
        match byte {
            _ if self.follows_backslash => self.follows_backslash = false,
            b'\\' if self.is_in_string => self.follows_backslash = true,
            b'"' => self.is_in_string = !self.is_in_string,
            // No string holds a raw line break, so the record is broken and the parser can say how.
            b'\n' if self.is_in_string => return Ok(true),
            _ if self.is_in_string => {}
            b'{' => self.depth += 1,
            b'}' => self.depth -= 1,
            _ => {}
        }
        Ok(self.depth == 0)
    }

    fn skip_between_records(&mut self, byte: u8, here: TextOffset) -> Result<()> {
        match byte {
            b'[' if !self.is_in_array => self.is_in_array = true,
            b']' if self.is_in_array => self.is_in_array = false,
            b' ' | b'\t' | b'\r' | b'\n' | b',' | CONTROL_Z | RECORD_SEPARATOR => {}
            0 => {
                return Err(Place::File.fault(
                    "this looks like UTF-16 without a byte order mark; pass --encoding utf-16le",
                ));
            }
            _ => {
                let place = Place::At(here.lines + 1, here.bytes_in_line + 1);
                return Err(place.fault("expected a JSON object, starting with {"));
            }
        }
        Ok(())
    }

    /// Refuses a text that ends inside a record or the array.
    fn finish(&self) -> Result<()> {
        if self.depth > 0 {
            // An unfinished record cannot parse, and the parser's error says where it breaks off.
            self.parse()?;
        }
        if self.is_in_array {
            let cause = "the array is never closed; the file may be cut short";
            return Err(Place::Line(self.next.lines + 1).fault(cause));
        }
        Ok(())
    }

    fn start_line(&self) -> u64 {
        self.record_start.lines + 1
    }

    fn parse(&self) -> Result<Json> {
        serde_json::from_slice(&self.record).map_err(|error| self.fault(&error))
    }

    /// The parser counts from the start of the record, so its place is moved to the file's.
    fn fault(&self, error: &serde_json::Error) -> FormatError {
        let line_in_record = error.line().max(1) as u64;
        let mut column = error.column() as u64;
        if line_in_record == 1 {
            column += self.record_start.bytes_in_line;
        }
        let place = Place::At(self.record_start.lines + line_in_record, column.max(1));
        if str::from_utf8(&self.record).is_err() {
            return place.fault("this is not UTF-8; name its encoding with --encoding");
        }

        let message = error.to_string();
        let parsers_place = format!(" at line {} column {}", error.line(), error.column());
        let mut cause = message.strip_suffix(&parsers_place).unwrap_or(&message).to_owned();
        if self.is_at_bare_word(error) {
            cause += "; NaN, Infinity and bare words are not JSON";
        }
        if line_in_record > 1 {
            cause += &format!(", in the record that starts on line {}", self.start_line());
        }
        place.fault(cause)
    }

    /// Whether the parser stopped at the first letter of a word without quotes, such as `NaN`.
    fn is_at_bare_word(&self, error: &serde_json::Error) -> bool {
        let mut lines = self.record.split(|byte| *byte == b'\n');
        let line = lines.nth(error.line().saturating_sub(1)).unwrap_or_default();
        match line.get(..error.column()) {
            Some([.., b':' | b' ' | b',' | b'[' | b'-', letter]) => {
                error.is_syntax() && letter.is_ascii_alphabetic()
            }
            _ => false,
        }
    }
}
