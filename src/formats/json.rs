//! The records of a JSON or JSON Lines file, one at a time and each with its line.

use std::io::BufRead;

use serde_json::Value as Json;

use super::{Place, Result};

/// A saved response is one record, and Datastore's are at most a few MiB.
const MAX_RECORD_BYTES: usize = 64 << 20;

/// Finds where each top-level object ends, so that an array of any length can be streamed.
#[derive(Default)]
struct Splitter {
    record: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
    in_array: bool,
    /// From 0.
    line: u64,
    column: u64,
    start: (u64, u64),
}

/// Calls `visit` with each object at the top level or in a top-level array.
pub fn each_value(
    mut text: impl BufRead,
    visit: &mut dyn FnMut(Json, u64) -> Result<()>,
) -> Result<()> {
    let mut splitter = Splitter::default();
    loop {
        let chunk = text.fill_buf()?;
        if chunk.is_empty() {
            break;
        }
        for &byte in chunk {
            if splitter.push(byte)? {
                visit(splitter.parse()?, splitter.start.0 + 1)?;
            }
        }
        if splitter.record.len() > MAX_RECORD_BYTES {
            splitter.parse().map_err(|_| {
                Place::Line(splitter.start.0 + 1)
                    .fault("this record is over the limit of 64 MiB, or is never closed")
            })?;
        }
        let len = chunk.len();
        text.consume(len);
    }
    if splitter.depth > 0 {
        splitter.parse()?;
    }
    if splitter.in_array {
        return Err(Place::Line(splitter.line + 1)
            .fault("the array is never closed; the file may be cut short"));
    }
    Ok(())
}

/// As many of them as come before a fault, which the real reading will report.
pub fn first_values(text: impl BufRead, count: usize) -> Vec<Json> {
    let mut values = Vec::new();
    let _ = each_value(text, &mut |json, _| {
        values.push(json);
        if values.len() < count { Ok(()) } else { Err(Place::File.fault("enough")) }
    });
    values
}

impl Splitter {
    /// Says whether the byte ends a record.
    #[inline]
    fn push(&mut self, byte: u8) -> Result<bool> {
        let here = (self.line, self.column);
        (self.line, self.column) =
            if byte == b'\n' { (self.line + 1, 0) } else { (self.line, self.column + 1) };
        if self.depth == 0 {
            match byte {
                b'{' => {
                    self.record.clear();
                    self.start = here;
                }
                b'[' | b']' if self.in_array == (byte == b']') => self.in_array = !self.in_array,
                b' ' | b'\t' | b'\r' | b'\n' | b',' | 0x1a | 0x1e => {}
                0 => return Err(Place::File.fault(
                    "this looks like UTF-16 without a byte order mark; pass --encoding utf-16le",
                )),
                _ => {
                    return Err(Place::At(here.0 + 1, here.1 + 1)
                        .fault("expected a JSON object, starting with {"));
                }
            }
            if byte != b'{' {
                return Ok(false);
            }
        }
        self.record.push(byte);
        match byte {
            _ if self.escaped => self.escaped = false,
            b'\\' if self.in_string => self.escaped = true,
            b'"' => self.in_string = !self.in_string,
            // No string holds a raw line break, so the record is broken and the parser can say how.
            b'\n' if self.in_string => return Ok(true),
            _ if self.in_string => {}
            b'{' => self.depth += 1,
            b'}' => self.depth -= 1,
            _ => {}
        }
        Ok(self.depth == 0)
    }

    fn parse(&self) -> Result<Json> {
        serde_json::from_slice(&self.record).map_err(|error| {
            let (line, column) = (error.line().max(1) as u64, error.column() as u64);
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            let cause = if cause == "expected value" {
                "expected a JSON value; NaN, Infinity and bare words are not JSON"
            } else {
                cause
            };
            let cause = match line {
                _ if str::from_utf8(&self.record).is_err() => {
                    "this is not UTF-8; name its encoding with --encoding".to_owned()
                }
                1 => cause.to_owned(),
                _ => format!("{cause}, in the record that starts on line {}", self.start.0 + 1),
            };
            Place::At(
                self.start.0 + line,
                (column + if line == 1 { self.start.1 } else { 0 }).max(1),
            )
            .fault(cause)
        })
    }
}
