//! Cursors that let a query go on exactly where a batch left it.
//!
//! A plain cursor is a place in an index. That is not enough where a query drops repeats as it goes,
//! since a run that starts at that place has not seen the earlier rows:
//!
//! ```text
//! ORDER BY tags, where A has the tags 1 and 3, and B has 2
//!
//! index rows                   1 A | 2 B   3 A
//! in one run                   A     B
//! with a plain cursor at |     A   | B     A
//! ```
//!
//! A continuation also says where the first batch began. The server runs the query from there again,
//! and skips as many rows as now come before the place. It keeps nothing, so a continuation outlives
//! a restart, and rows that are written or deleted meanwhile shift nothing.

use prost::Message;

use crate::query::{Cursor, Paging, Query};
use crate::wire::pb;

/// Marks a cursor as a continuation. A plain cursor's fifth byte counts its columns, and is never
/// 0xff.
const PREFIX: &[u8] = b"more\xff";

#[derive(Clone, PartialEq, Message)]
pub struct Continuation {
    /// Identifies the query. To any other query, this is only the plain cursor in `position`.
    #[prost(fixed32, tag = "1")]
    query_checksum: u32,
    /// The plain cursor that the first batch started from. It is empty if there was none.
    #[prost(bytes = "vec", tag = "2")]
    origin: Vec<u8>,
    /// The plain cursor after the last row that was returned or skipped.
    #[prost(bytes = "vec", tag = "3")]
    position: Vec<u8>,
    /// The rows that the earlier batches returned, for a profile that caps a query's rows.
    #[prost(uint64, tag = "4")]
    pub rows_returned: u64,
}

impl Continuation {
    /// For the cursors of one batch. `query` starts where its first batch did.
    pub fn of(query: &Query, rows_returned: u64) -> Self {
        Self {
            query_checksum: checksum(query),
            origin: query.paging.start.clone().map(|cursor| cursor.0).unwrap_or_default(),
            position: Vec::new(),
            rows_returned,
        }
    }

    /// Leaves the query with plain cursors only. If it continues an earlier batch, it then starts
    /// where the first batch did, and the continuation is returned.
    pub fn take_from(query: &mut Query) -> Option<Self> {
        if let Some(end) = Self::parse(query.paging.end.as_ref()) {
            query.paging.end = Some(end.position());
        }

        let start = Self::parse(query.paging.start.as_ref())?;
        if !query.aggregates.is_empty() || start.query_checksum != checksum(query) {
            query.paging.start = Some(start.position());
            return None;
        }
        query.paging.start =
            if start.origin.is_empty() { None } else { Some(Cursor(start.origin.clone())) };
        Some(start)
    }

    fn parse(cursor: Option<&Cursor>) -> Option<Self> {
        Self::decode(cursor?.0.strip_prefix(PREFIX)?).ok()
    }

    pub fn position(&self) -> Cursor {
        Cursor(self.position.clone())
    }

    /// The same continuation, moved to the place of a plain cursor.
    pub fn at(&self, position: &Cursor) -> Self {
        Self { position: position.0.clone(), ..self.clone() }
    }

    pub fn to_cursor(&self) -> Cursor {
        Cursor([PREFIX, &self.encode_to_vec()].concat())
    }
}

/// Identifies a query whatever its paging. A client continues a GQL query by sending its parsed
/// form, so the checksum is of that form.
fn checksum(query: &Query) -> u32 {
    let whole = Query { paging: Paging::default(), ..query.clone() };
    crc32c::crc32c(&pb::Query::from(&whole).encode_to_vec())
}
