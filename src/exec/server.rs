//! What the client of a rewrite talks to: the workspace's indexes, or Datastore itself.

use std::collections::VecDeque;

use crate::model::{Entity, Key};

/// One result of one of a route's queries.
#[derive(Clone, Debug)]
pub struct FetchedRow {
    /// The query's place in the route.
    pub sent: usize,
    /// The plan's order columns, and then the key's path.
    pub position: Vec<u8>,
    /// Where in the position the path starts.
    pub path_at: usize,
    /// The entity as the server gave it. A server that can read it again at no cost leaves it out.
    pub entity: Option<Entity>,
}

impl FetchedRow {
    pub fn path(&self) -> &[u8] {
        &self.position[self.path_at..]
    }
}

pub trait Server {
    type Error;

    /// Adds the next rows of the query numbered `sent`, and says whether it has more.
    ///
    /// With a `batch`, this is one request with that limit. Without one, the query runs to its end,
    /// over as many calls as the server likes.
    fn fetch(
        &mut self,
        sent: usize,
        batch: Option<u64>,
        rows: &mut VecDeque<FetchedRow>,
    ) -> Result<bool, Self::Error>;

    /// Fetches the entities of rows that came without them, at a read each.
    fn look_up(&mut self, rows: &mut [FetchedRow]) -> Result<(), Self::Error>;

    /// The entity of a row that came whole or has been looked up. `None` if it was deleted since.
    fn entity(&mut self, row: &FetchedRow) -> Result<Option<Entity>, Self::Error>;

    fn key(&self, row: &FetchedRow) -> Result<Key, Self::Error>;
}
