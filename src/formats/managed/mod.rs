//! Managed exports and Datastore Admin backups. A shard is a LevelDB log of `EntityProto` records:
//! 32 KiB blocks of fragments, each with a masked CRC-32C, a length and a type.

mod folder;
mod proto;

use std::io::Read;

pub use folder::{Promise, Shards, is_metadata, sorted_entries};
#[cfg(any(test, feature = "fuzz"))]
pub use proto::decode_entity;

use super::{FormatError, Place, Result, Visit};

const BLOCK: usize = 32 * 1024;
const HEADER: usize = 7;
/// An entity is at most 1 MiB by Google's formula, and a few times that in this encoding.
const MAX_RECORD: usize = 16 << 20;

const PADDING: u8 = 0;
const FULL: u8 = 1;
const FIRST: u8 = 2;
const MIDDLE: u8 = 3;
const LAST: u8 = 4;

/// `output-0`, or the `…-output-0-retry-1` of a backup.
pub fn is_shard_name(name: &str) -> bool {
    name.rsplit_once("output-").is_some_and(|(_, rest)| {
        rest.starts_with(|c: char| c.is_ascii_digit()) && !rest.contains('.')
    })
}

/// Whether the bytes start with a whole fragment whose checksum holds.
pub fn is_log(bytes: &[u8]) -> bool {
    matches!(fragment(bytes), Ok((FULL | FIRST, _)))
}

/// The type and payload of the fragment that `bytes` start with.
fn fragment(bytes: &[u8]) -> Result<(u8, &[u8]), &'static str> {
    let &[c0, c1, c2, c3, l0, l1, of_type] = bytes.first_chunk().ok_or("the shard is cut short")?;
    let checked = bytes.get(HEADER - 1..HEADER + usize::from(u16::from_le_bytes([l0, l1])));
    let checked =
        checked.ok_or("a record runs past its block; the shard is damaged or cut short")?;
    if crc32c::crc32c(checked).rotate_right(15).wrapping_add(0xa282_ead8)
        != u32::from_le_bytes([c0, c1, c2, c3])
    {
        return Err("a record fails its checksum");
    }
    Ok((of_type, &checked[1..]))
}

fn each_record(mut log: impl Read, visit: &mut dyn FnMut(&[u8], u64) -> Result<()>) -> Result<()> {
    let mut block = Vec::with_capacity(BLOCK);
    let mut open: Option<(u64, Vec<u8>)> = None;
    for block_start in (0..).step_by(BLOCK) {
        block.clear();
        if log.by_ref().take(BLOCK as u64).read_to_end(&mut block)? == 0 {
            break;
        }
        let mut at = 0;
        while BLOCK - at >= HEADER && block[at..].iter().any(|byte| *byte != 0) {
            let offset = block_start + at as u64;
            let fault = |cause| -> FormatError { Place::Offset(offset).fault(cause) };
            let (of_type, payload) = fragment(&block[at..]).map_err(fault)?;
            at += HEADER + payload.len();
            match (of_type, &mut open) {
                (PADDING, _) => {}
                (FULL, None) => visit(payload, offset)?,
                (FIRST, None) => open = Some((offset, payload.to_vec())),
                (MIDDLE | LAST, Some((_, record))) if record.len() < MAX_RECORD => {
                    record.extend_from_slice(payload)
                }
                _ => {
                    return Err(fault(
                        "a record's fragments are out of order, or it is over 16 MiB",
                    ));
                }
            }
            if let Some((start, record)) = open.take_if(|_| of_type == LAST) {
                visit(&record, start)?;
            }
        }
    }
    open.map_or(Ok(()), |(start, _)| {
        Err(Place::Offset(start).fault("the shard ends inside this record"))
    })
}

pub fn read_shard(shard: impl Read, visit: Visit<'_>) -> Result<()> {
    each_record(shard, &mut |record, offset| {
        let place = Place::Offset(offset);
        visit(proto::decode_entity(record).map_err(|cause| place.fault(cause))?, place)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SHARD: &[u8] =
        include_bytes!("../../../tests/conformance/export/all_namespaces/all_kinds/output-0");

    fn framed(of_type: u8, payload: &[u8]) -> Vec<u8> {
        let checked = [&[of_type], payload].concat();
        let crc = crc32c::crc32c(&checked).rotate_right(15).wrapping_add(0xa282_ead8);
        [&crc.to_le_bytes()[..], &(payload.len() as u16).to_le_bytes(), &checked].concat()
    }

    fn count(shard: &[u8]) -> Result<usize> {
        let mut entities = 0;
        read_shard(shard, &mut |_, _| {
            entities += 1;
            Ok(())
        })
        .map(|()| entities)
    }

    fn first_record() -> &'static [u8] {
        fragment(SHARD).unwrap().1
    }

    #[test]
    fn the_checksum_matches_the_known_vector() {
        assert_eq!(fragment(&[0xb8, 0x6d, 0x44, 0x4e, 1, 0, 1, 0x33]), Ok((FULL, &[0x33][..])));
    }

    #[test]
    fn padding_and_split_records_are_ordinary() {
        let (head, tail) = first_record().split_at(20);
        let mut shard = framed(FIRST, head);
        shard.resize(BLOCK, 0);
        shard.extend(framed(LAST, tail));
        shard.resize(2 * BLOCK, 0);
        assert_eq!(count(&shard).unwrap(), 1);
        assert_eq!(count(&[]).unwrap(), 0);
        assert_eq!(count(&shard[..BLOCK]).unwrap_err().place, Place::Offset(0));
    }

    #[test]
    fn a_damaged_record_names_its_offset() {
        let second = HEADER + first_record().len();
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

        /// With the checksum made good, so that the damage reaches the protobuf decoder.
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
