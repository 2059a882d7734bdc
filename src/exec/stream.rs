//! The contract that every operator below a source keeps.

use super::Node;
use crate::store::StoreError;

pub type Result<T> = std::result::Result<T, StoreError>;

pub const UNREADABLE: StoreError = StoreError::Damaged("an index row is unreadable");

/// A sequence of rising positions. A stream reads nothing until its first `seek`, and never moves back.
pub trait Stream {
    /// The current position. `None` before the first seek and after the last position.
    fn position(&self) -> Option<&[u8]>;

    /// Moves to the next position. It may be called only while there is a current one.
    fn advance(&mut self) -> Result<()>;

    /// Moves to the first position not below `target`. Costs nothing if it is there already.
    fn seek(&mut self, target: &[u8]) -> Result<()>;

    /// Advances to the end, and counts the positions on the way, the current one included.
    fn count(&mut self) -> Result<u64> {
        let mut count = 0;
        while self.position().is_some() {
            count += 1;
            self.advance()?;
        }
        Ok(count)
    }

    /// Describes what it has done so far.
    fn node(&self) -> Node;
}
