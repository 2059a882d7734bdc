//! What stands between a file and the CSV parser.

use std::cell::Cell;
use std::io::{self, Read};

/// An entity is at most 1 MiB.
const MAX_RECORD_BYTES: usize = 16 << 20;

/// Fails once too much has been read since the count was last cleared.
pub struct Bounded<'a, R>(pub R, pub &'a Cell<usize>);

impl<R: Read> Read for Bounded<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(text, count) = self;
        if count.get() > MAX_RECORD_BYTES {
            return Err(io::Error::other(
                "this row is over the limit of 16 MiB, or a quote in it is never closed",
            ));
        }
        text.read(buffer).inspect(|len| count.set(count.get() + len))
    }
}

/// Drops the spaces that follow a delimiter, since the parser takes a quote only at a cell's start.
pub struct Unpadded<R> {
    text: R,
    /// With none, it drops nothing.
    delimiter: Option<u8>,
    at: Position,
}

#[derive(Clone, Copy, PartialEq)]
enum Position {
    StartOfCell,
    InCell,
    InQuotes,
    AfterQuote,
}

impl<R> Unpadded<R> {
    pub fn new(text: R, delimiter: Option<u8>) -> Self {
        Self { text, delimiter, at: Position::StartOfCell }
    }

    fn keeps(&mut self, byte: u8) -> bool {
        self.at = match (self.at, byte) {
            (Position::StartOfCell, b' ') => return false,
            (Position::StartOfCell | Position::AfterQuote, b'"') => Position::InQuotes,
            (Position::InQuotes, b'"') => Position::AfterQuote,
            (Position::InQuotes, _) => Position::InQuotes,
            _ if Some(byte) == self.delimiter || matches!(byte, b'\n' | b'\r') => {
                Position::StartOfCell
            }
            _ => Position::InCell,
        };
        true
    }
}

impl<R: Read> Read for Unpadded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let len = self.text.read(buffer)?;
            if len == 0 || self.delimiter.is_none() {
                return Ok(len);
            }
            let mut kept = 0;
            for at in 0..len {
                buffer[kept] = buffer[at];
                kept += usize::from(self.keeps(buffer[at]));
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}
