//! The workspace standing in for Datastore: it runs a route's queries, and keeps their bill.

use std::collections::VecDeque;

use super::source::Source;
use super::stream::Result;
use super::{Row, Server, Usage};
use crate::model::{Entity, Key};
use crate::store::{EntityReader, StoreError};

pub struct Local<'a> {
    /// `None` for a query that a cursor has left behind.
    pub sources: Vec<Option<Source<'a>>>,
    /// For each query, its requests that have a limit.
    batches: Vec<Vec<Usage>>,
    reader: EntityReader<'a>,
    pub looked_up: u64,
}

impl<'a> Local<'a> {
    pub fn new(sources: Vec<Option<Source<'a>>>, reader: EntityReader<'a>) -> Self {
        Self { batches: vec![Vec::new(); sources.len()], sources, reader, looked_up: 0 }
    }

    /// For each query, its requests.
    pub fn usage(mut self) -> Vec<Vec<Usage>> {
        for (source, requests) in self.sources.iter_mut().zip(&mut self.batches) {
            if let Some(source) =
                source.as_mut().filter(|it| requests.is_empty() && it.has_started())
            {
                requests.push(source.bill());
            }
        }
        self.batches
    }
}

impl Server for Local<'_> {
    type Error = StoreError;

    fn fetch(&mut self, sent: usize, batch: Option<u64>, rows: &mut VecDeque<Row>) -> Result<bool> {
        let Some(source) = &mut self.sources[sent] else { return Ok(false) };
        while (rows.len() as u64) < batch.unwrap_or(1) && source.prepare()? {
            source.take();
            let position = source.position().to_vec();
            rows.push_back(Row {
                sent,
                path_at: position.len() - source.path().len(),
                position,
                entity: None,
            });
        }
        let has_more = source.prepare()?;
        if batch.is_some() {
            self.batches[sent].push(source.bill());
        }
        Ok(has_more)
    }

    fn look_up(&mut self, rows: &mut [Row]) -> Result<()> {
        self.looked_up += rows.len() as u64;
        Ok(())
    }

    fn entity(&mut self, row: &Row) -> Result<Option<Entity>> {
        self.reader.read(row.path()).map(Some)
    }

    fn key(&self, row: &Row) -> Result<Key> {
        self.reader.key(row.path())
    }
}
