//! The workspace standing in for Datastore: it runs a route's queries, and keeps their bill.

use std::collections::VecDeque;

use super::source::QuerySource;
use super::stream::Result;
use super::{FetchedRow, Server, Usage};
use crate::model::{Entity, Key};
use crate::store::{EntityReader, StoreError};

pub struct Local<'a> {
    /// One for each of the route's queries. It is `None` if a cursor has left that query behind.
    pub sources: Vec<Option<QuerySource<'a>>>,
    /// For each query, the usage of each request that had a limit.
    batches: Vec<Vec<Usage>>,
    reader: EntityReader<'a>,
    pub looked_up: u64,
}

impl<'a> Local<'a> {
    pub fn new(sources: Vec<Option<QuerySource<'a>>>, reader: EntityReader<'a>) -> Self {
        Self { batches: vec![Vec::new(); sources.len()], sources, reader, looked_up: 0 }
    }

    /// For each query, the usage of each of its requests. A query with no limit is one request.
    pub fn usage(mut self) -> Vec<Vec<Usage>> {
        for (source, requests) in self.sources.iter_mut().zip(&mut self.batches) {
            if let Some(source) = source
                && source.has_started()
                && requests.is_empty()
            {
                requests.push(source.bill());
            }
        }
        self.batches
    }
}

impl Server for Local<'_> {
    type Error = StoreError;

    fn fetch(
        &mut self,
        sent: usize,
        batch: Option<u64>,
        rows: &mut VecDeque<FetchedRow>,
    ) -> Result<bool> {
        let Some(source) = &mut self.sources[sent] else { return Ok(false) };
        // With no limit it gives one row at a time, so that nothing is read ahead of the client.
        let wanted = batch.unwrap_or(1);
        while (rows.len() as u64) < wanted && source.prepare()? {
            source.take();
            let position = source.position().to_vec();
            let path_at = position.len() - source.path().len();
            rows.push_back(FetchedRow { sent, position, path_at, entity: None });
        }

        // Datastore reads one entry past a limit to say whether there are more, and so does this.
        let has_more = source.prepare()?;
        if batch.is_some() {
            self.batches[sent].push(source.bill());
        }
        Ok(has_more)
    }

    /// Only counts them. Each is read when [`Self::entity`] asks for it.
    fn look_up(&mut self, rows: &mut [FetchedRow]) -> Result<()> {
        self.looked_up += rows.len() as u64;
        Ok(())
    }

    fn entity(&mut self, row: &FetchedRow) -> Result<Option<Entity>> {
        self.reader.read(row.path()).map(Some)
    }

    fn key(&self, row: &FetchedRow) -> Result<Key> {
        self.reader.key(row.path())
    }
}
