//! From matching rows to results.

use foldhash::HashSet;

use super::stream::Result;
use super::tally::Tally;
use super::{Context, Route, Sink, Window};
use crate::model::{Direction, Entity, Properties, Value, encoding};
use crate::plan::Answer;
use crate::query::{Query, Select};
use crate::store::EntityReader;

/// The last steps, the same for every route: DISTINCT, offset, limit, then aggregates or the sink.
pub struct Output<'a> {
    query: &'a Query,
    window: &'a Window,
    sink: Sink<'a>,
    pub reader: EntityReader<'a>,
    pub tally: Tally<'a>,
    pub has_outputs: bool,
    groups: HashSet<Vec<u8>>,
    pub to_skip: u64,
    pub limit: Option<u64>,
    /// The limit, or fewer if that many settle the aggregates.
    wanted: u64,
    pub rows: u64,
    pub stopped: bool,
}

impl<'a> Output<'a> {
    pub fn new(cx: Context<'a>, route: &'a Route, window: &'a Window, sink: Sink<'a>) -> Self {
        let query = &route.query;
        let (to_skip, limit) = match route.rewrite.as_ref().map(|rewrite| &rewrite.answer) {
            None => (
                query.offset.count(),
                query.limit.count().into_iter().chain(cx.profile.row_cap).min(),
            ),
            Some(Answer::Rows) => (query.offset.count(), query.limit.count()),
            Some(Answer::Page) => (None, query.limit.count()),
            Some(Answer::HighestId(_)) => (None, Some(1)),
        };
        let tally = Tally::new(query);
        let enough = tally.enough();
        Self {
            query,
            window,
            sink,
            reader: cx.snapshot.reader(cx.namespace),
            tally,
            has_outputs: !query.output_properties().is_empty(),
            groups: HashSet::default(),
            to_skip: to_skip.unwrap_or(0),
            limit: limit.filter(|limit| enough.is_none_or(|enough| *limit < enough)),
            wanted: limit.into_iter().chain(enough).min().unwrap_or(u64::MAX),
            rows: 0,
            stopped: false,
        }
    }

    /// Whether it needs no more of the rows than their number, however many there are.
    pub fn only_counts(&self) -> bool {
        let is_plain = !self.has_outputs && self.query.distinct_on.is_empty();
        is_plain
            && !self.query.aggregates.is_empty()
            && self.to_skip == 0
            && self.wanted == u64::MAX
    }

    pub fn is_full(&self) -> bool {
        self.rows >= self.wanted
    }

    #[inline]
    pub fn accept(
        &mut self,
        path: &[u8],
        outputs: Vec<Value>,
        entity: Option<Entity>,
    ) -> Result<()> {
        if !self.query.distinct_on.is_empty() && !self.opens_group(&outputs) {
            return Ok(());
        }
        if self.to_skip > 0 {
            self.to_skip -= 1;
            return Ok(());
        }
        self.rows += 1;
        if !self.query.aggregates.is_empty() {
            self.tally.add(&outputs);
            return Ok(());
        }
        if self.window.rows.contains(&(self.rows - 1)) {
            let result = self.result(path, outputs, entity)?;
            self.stopped = (self.sink)(result).is_break();
        }
        self.stopped |= !self.window.finish && self.rows >= self.window.rows.end;
        Ok(())
    }

    fn opens_group(&mut self, outputs: &[Value]) -> bool {
        let names = self.query.output_properties().into_iter();
        let distinct = names
            .zip(outputs)
            .filter(|(name, _)| self.query.distinct_on.iter().any(|p| p.name == *name));
        self.groups.insert(
            distinct.flat_map(|(_, value)| encoding::encode(value, Direction::Asc)).collect(),
        )
    }

    fn result(
        &mut self,
        path: &[u8],
        outputs: Vec<Value>,
        entity: Option<Entity>,
    ) -> Result<Entity> {
        if self.query.select == Select::Entities {
            return entity.map_or_else(|| self.reader.read(path), Ok);
        }
        let names = self.query.output_properties();
        let mut properties = Properties::default();
        for projected in self.query.projection() {
            if let Some((_, value)) =
                names.iter().zip(&outputs).find(|(name, _)| **name == projected.name)
            {
                properties.set(&projected.name, value.clone());
            }
        }
        Ok(Entity { key: self.reader.key(path)?, properties })
    }
}
