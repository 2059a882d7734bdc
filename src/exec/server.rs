//! What the client of a rewrite talks to: the workspace's indexes, or Datastore itself.

use std::collections::VecDeque;

use crate::model::{Entity, Key};

/// One result of one of a route's queries.
#[derive(Clone, Debug)]
pub struct Row {
    /// The query's place in the route.
    pub sent: usize,
    /// Its cursor: the plan's order columns, and then the key's path from `path_at`.
    pub position: Vec<u8>,
    pub path_at: usize,
    /// As the server gave it. A server that can read it again at no cost leaves it out.
    pub entity: Option<Entity>,
}

impl Row {
    pub fn path(&self) -> &[u8] {
        &self.position[self.path_at..]
    }
}

pub trait Server {
    type Error;

    /// Adds a query's next rows, and says whether it has more. `batch` makes it a request with
    /// that limit. Without one the query runs to its end, over as many calls as the server likes.
    fn fetch(
        &mut self,
        sent: usize,
        batch: Option<u64>,
        rows: &mut VecDeque<Row>,
    ) -> Result<bool, Self::Error>;

    /// Fetches the entities of rows that came without, at a read each.
    fn look_up(&mut self, rows: &mut [Row]) -> Result<(), Self::Error>;

    /// Of a row that came whole or has been looked up. `None` if it has been deleted since.
    fn entity(&mut self, row: &Row) -> Result<Option<Entity>, Self::Error>;

    fn key(&self, row: &Row) -> Result<Key, Self::Error>;
}
