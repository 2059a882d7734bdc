//! LevelDB's log format, which shards and an export's overall metadata are in.
//!
//! A log is a series of 32 KiB blocks. A block holds fragments, and may end in zeros. A fragment is:
//!
//! | Bytes | Content |
//! |---|---|
//! | 4 | A masked CRC-32C of the part and the payload |
//! | 2 | The payload's length |
//! | 1 | Which part of a record this is |
//! | The length | The payload |
//!
//! A record that fits in its block is one `FULL` fragment. One of 70 KiB that starts a block is a
//! `FIRST`, a `MIDDLE` and a `LAST` fragment, in three blocks.

use std::io::{self, Read, Write};

use crate::formats::{Place, Result};

const BLOCK_BYTES: usize = 32 * 1024;
const HEADER_BYTES: usize = 7;
/// An entity is at most 1 MiB by Google's formula, and a few times that in this encoding.
pub const MAX_RECORD_BYTES: usize = 16 << 20;

const PADDING: u8 = 0;
const FULL: u8 = 1;
const FIRST: u8 = 2;
const MIDDLE: u8 = 3;
const LAST: u8 = 4;

/// Takes each record with the offset at which it starts.
type VisitRecord<'a> = &'a mut dyn FnMut(&[u8], u64) -> Result<()>;

/// Whether the bytes start with a record's first fragment, whole and with a good checksum.
pub fn is_log(bytes: &[u8]) -> bool {
    LogFragment::parse(bytes).is_ok_and(|fragment| matches!(fragment.part, FULL | FIRST))
}

pub fn each_record(mut log: impl Read, visit: VisitRecord<'_>) -> Result<()> {
    let mut block = Vec::with_capacity(BLOCK_BYTES);
    let mut open = None;
    for block_offset in (0..).step_by(BLOCK_BYTES) {
        block.clear();
        if log.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut block)? == 0 {
            break;
        }

        let mut used = 0;
        // A block ends where it has no room for a header, or where only zeros are left.
        while used + HEADER_BYTES <= BLOCK_BYTES && block[used..].iter().any(|byte| *byte != 0) {
            let offset = block_offset + used as u64;
            let fragment = LogFragment::parse(&block[used..])
                .map_err(|cause| Place::Offset(offset).fault(cause))?;
            used += HEADER_BYTES + fragment.payload.len();
            open = fragment.join(open, offset, visit)?;
        }
    }

    match open {
        Some(record) => {
            Err(Place::Offset(record.offset).fault("the shard ends inside this record"))
        }
        None => Ok(()),
    }
}

pub struct LogWriter<W> {
    out: W,
    /// How many bytes of the current block have been written.
    used: usize,
}

impl<W: Write> LogWriter<W> {
    pub fn new(out: W) -> Self {
        Self { out, used: 0 }
    }

    pub fn write_record(&mut self, mut record: &[u8]) -> io::Result<()> {
        let mut is_first = true;
        loop {
            let left = BLOCK_BYTES - self.used;
            if left < HEADER_BYTES {
                self.out.write_all(&[0; HEADER_BYTES][..left])?;
                self.used = 0;
            }
            let room = BLOCK_BYTES - self.used - HEADER_BYTES;
            let (payload, rest) = record.split_at(record.len().min(room));
            let part = match (is_first, rest.is_empty()) {
                (true, true) => FULL,
                (true, false) => FIRST,
                (false, false) => MIDDLE,
                (false, true) => LAST,
            };
            self.out.write_all(&framed(part, payload))?;
            self.used += HEADER_BYTES + payload.len();

            if rest.is_empty() {
                return Ok(());
            }
            record = rest;
            is_first = false;
        }
    }
}

/// A fragment with its header.
fn framed(part: u8, payload: &[u8]) -> Vec<u8> {
    let checked = [&[part], payload].concat();
    let crc = checksum(&checked);
    [&crc.to_le_bytes()[..], &(payload.len() as u16).to_le_bytes(), &checked].concat()
}

/// A record whose last fragment has yet to come.
struct OpenRecord {
    offset: u64,
    bytes: Vec<u8>,
}

struct LogFragment<'a> {
    part: u8,
    payload: &'a [u8],
}

impl<'a> LogFragment<'a> {
    /// Reads the fragment that `bytes` start with.
    fn parse(bytes: &'a [u8]) -> Result<Self, &'static str> {
        let Some(&[crc @ .., len_low, len_high, part]) = bytes.first_chunk::<HEADER_BYTES>() else {
            return Err("the shard is cut short");
        };
        let len = usize::from(u16::from_le_bytes([len_low, len_high]));
        // The checksum covers the header's last byte, which is the part, as well as the payload.
        let Some(part_and_payload) = bytes.get(HEADER_BYTES - 1..HEADER_BYTES + len) else {
            return Err("a record runs past its block; the shard is damaged or cut short");
        };
        if checksum(part_and_payload) != u32::from_le_bytes(crc) {
            return Err("a record fails its checksum");
        }
        Ok(Self { part, payload: &part_and_payload[1..] })
    }

    /// Adds the fragment to the open record, and visits the record if that completes it. Returns
    /// the record that is open afterwards.
    fn join(
        &self,
        open: Option<OpenRecord>,
        offset: u64,
        visit: VisitRecord<'_>,
    ) -> Result<Option<OpenRecord>> {
        match (self.part, open) {
            (PADDING, open) => Ok(open),
            (FULL, None) => {
                visit(self.payload, offset)?;
                Ok(None)
            }
            (FIRST, None) => Ok(Some(OpenRecord { offset, bytes: self.payload.to_vec() })),
            (MIDDLE | LAST, Some(mut record)) if record.bytes.len() < MAX_RECORD_BYTES => {
                record.bytes.extend_from_slice(self.payload);
                if self.part == MIDDLE {
                    return Ok(Some(record));
                }
                visit(&record.bytes, record.offset)?;
                Ok(None)
            }
            _ => {
                let cause = "a record's fragments are out of order, or it is over 16 MiB";
                Err(Place::Offset(offset).fault(cause))
            }
        }
    }
}

/// LevelDB masks a CRC, so that data which holds CRCs of its own does not weaken it.
fn checksum(bytes: &[u8]) -> u32 {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::formats::managed::read_shard;

    const SHARD: &[u8] =
        include_bytes!("../../../tests/conformance/export/all_namespaces/all_kinds/output-0");

    fn count(shard: &[u8]) -> Result<usize> {
        let mut entities = 0;
        read_shard(shard, &mut |_, _| {
            entities += 1;
            Ok(())
        })
        .map(|()| entities)
    }

    fn first_record() -> &'static [u8] {
        LogFragment::parse(SHARD).unwrap().payload
    }

    #[test]
    fn the_checksum_matches_the_known_vector() {
        let fragment = LogFragment::parse(&[0xb8, 0x6d, 0x44, 0x4e, 1, 0, 1, 0x33]).unwrap();
        assert_eq!((fragment.part, fragment.payload), (FULL, &[0x33][..]));
    }

    #[test]
    fn records_that_end_anywhere_near_a_blocks_end_are_read_back() {
        for first_length in BLOCK_BYTES - 3 * HEADER_BYTES..=BLOCK_BYTES {
            let records = [vec![1; first_length], vec![2; 70_000], vec![3; 5]];
            let mut writer = LogWriter::new(Vec::new());
            for record in &records {
                writer.write_record(record).unwrap();
            }
            let mut read = Vec::new();
            each_record(&writer.out[..], &mut |record, _| {
                read.push(record.to_vec());
                Ok(())
            })
            .unwrap();
            assert!(read == records, "{first_length}");
        }
    }

    #[test]
    fn padding_and_split_records_are_ordinary() {
        let (head, tail) = first_record().split_at(20);
        let mut shard = framed(FIRST, head);
        shard.resize(BLOCK_BYTES, 0);
        shard.extend(framed(LAST, tail));
        shard.resize(2 * BLOCK_BYTES, 0);
        assert_eq!(count(&shard).unwrap(), 1);
        assert_eq!(count(&[]).unwrap(), 0);
        assert_eq!(count(&shard[..BLOCK_BYTES]).unwrap_err().place, Place::Offset(0));
    }

    #[test]
    fn a_damaged_record_names_its_offset() {
        let second = HEADER_BYTES + first_record().len();
        let mut shard = SHARD.to_vec();
        shard[second + 20] ^= 1;
        assert_eq!(
            count(&shard).unwrap_err().to_string(),
            format!(", offset {second}: a record fails its checksum")
        );
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn any_changed_byte_is_noticed(at in 0..SHARD.len(), flip in 1..=255u8) {
            let mut shard = SHARD.to_vec();
            shard[at] ^= flip;
            prop_assert!(count(&shard).is_err());
        }

        /// The checksum is made good, so that the damage reaches the protobuf decoder.
        #[test]
        fn mutated_records_give_one_entity_or_an_error(edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..6), noise in prop::collection::vec(any::<u8>(), 0..64)) {
            let mut record = first_record().to_vec();
            edits.iter().for_each(|(at, byte)| *at.get_mut(&mut record) = *byte);
            for payload in [record, noise] {
                let outcome = count(&framed(FULL, &payload)).map_err(|error| error.place);
                prop_assert!(outcome == Ok(1) || outcome == Err(Place::Offset(0)));
            }
        }
    }
}
