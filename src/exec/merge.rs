//! Several Datastore queries read as one.

use foldhash::HashSet;

use super::source::Source;
use super::stream::Result;
use super::{Context, Node, Operator, Route};
use crate::model::text::counted;

/// The rows of all sources, each entity once: merged if they share an order, else one after another.
pub struct Merge<'a> {
    pub sources: Vec<Source<'a>>,
    in_order: bool,
    /// Kept only if equal keys may not be neighbours.
    seen: Option<HashSet<Vec<u8>>>,
    rows: u64,
}

impl<'a> Merge<'a> {
    pub fn new(cx: Context<'_>, route: &Route, sources: Vec<Source<'a>>) -> Self {
        let in_order = route.sent.windows(2).all(|pair| pair[0].1.order == pair[1].1.order);
        let kind = route.query.kind_name().and_then(|kind| cx.snapshot.kind(cx.namespace, kind));
        let mut columns = route.sent.iter().flat_map(|(_, plan)| &plan.order);
        let scattered = !in_order
            || columns.any(|column| kind.is_some_and(|kind| kind.stats.is_list(&column.name)));
        Self {
            seen: (sources.len() > 1 && scattered).then(HashSet::default),
            sources,
            in_order,
            rows: 0,
        }
    }

    /// The source that holds the next row.
    pub fn next(&mut self) -> Result<Option<&Source<'a>>> {
        while let Some(at) = self.first_in_line()? {
            let (before, rest) = self.sources.split_at_mut(at);
            let Some((first, after)) = rest.split_first_mut() else { break };
            let twins = before
                .iter_mut()
                .chain(after)
                .filter(|other| self.in_order && other.position() == first.position());
            twins.for_each(Source::take);
            first.take();
            if self.seen.as_mut().is_none_or(|seen| seen.insert(first.path().to_vec())) {
                self.rows += 1;
                return Ok(Some(&self.sources[at]));
            }
        }
        Ok(None)
    }

    fn first_in_line(&mut self) -> Result<Option<usize>> {
        let mut first: Option<usize> = None;
        for at in 0..self.sources.len() {
            self.sources[at].prepare()?;
            let Some(position) = self.sources[at].position() else { continue };
            if first.is_none_or(|first| Some(position) < self.sources[first].position()) {
                first = Some(at);
            }
            if !self.in_order {
                break;
            }
        }
        Ok(first)
    }

    pub fn has_more(&mut self) -> Result<bool> {
        Ok(self.first_in_line()?.is_some())
    }

    pub fn node(&self) -> Node {
        let mut nodes: Vec<_> = self.sources.iter().map(Source::node).collect();
        if nodes.len() == 1 {
            return nodes.remove(0);
        }
        let how = if self.in_order { "merged in order" } else { "run in turn" };
        Node::over(
            Operator::Subqueries,
            format!("{} {how}", counted(nodes.len() as u64, "subquery")),
            self.rows,
            nodes,
        )
    }
}
