//! Counting and paging by a sequence id, for when a count or an offset is capped or costly.

use super::{Answer, Planner, Rewrite, Step, Strategy};
use crate::derive::SequenceState;
use crate::model::{Direction, KEY, Value};
use crate::query::{Cmp, Filter, Function, Position, Query, Sort};

impl Planner<'_> {
    /// The error says why the kind's sequence id cannot serve a count or an offset. It is `None`
    /// if the kind has no sequence id, or the query has no use for one.
    pub fn by_sequence(&self, query: &Query) -> Result<Rewrite, Option<String>> {
        let recipe = self.recipes.iter().find(|recipe| recipe.is_sequence()).ok_or(None)?;
        let id = recipe.name.as_str();
        if !query.wants_sequence() {
            return Err(None);
        }
        let refuse =
            |why: &str| Err(Some(format!("the sequence in {id} cannot serve this: {why}")));
        if !query.filter.is_empty() {
            return refuse("it numbers the whole kind, so a filter leaves gaps");
        }
        let agrees_with =
            match self.statistics.and_then(|statistics| statistics.sequence(id)).ok_or(None)? {
                SequenceState::Dense { agrees_with } => agrees_with,
                SequenceState::Broken(why) => return refuse(why),
            };
        let counts = !query.aggregates.is_empty();
        let in_order = |name: &str| name == id || agrees_with.iter().any(|other| other == name);
        let same_order = match &query.effective_order()[..] {
            [] => counts || in_order(KEY),
            [only] => only.direction == Direction::Asc && in_order(&only.name),
            _ => false,
        };
        if !same_order {
            return refuse("the entities were numbered in another order");
        }

        let mut emitted = Query { kind: query.kind.clone(), ..Query::default() };
        let answer = if counts {
            emitted.order = vec![Sort::new(id, Direction::Desc)];
            emitted.limit = Position::at(Some(1));
            Answer::HighestId(id.to_owned())
        } else {
            let bound = |cmp, n: u64| {
                Filter::compare(id, cmp, Value::Int(i64::try_from(n).unwrap_or(i64::MAX)))
            };
            let first = query.offset.count().unwrap_or(0).saturating_add(1);
            let end = query.limit.count().map(|limit| bound(Cmp::Lt, first.saturating_add(limit)));
            emitted.select = query.select.clone();
            emitted.filter = Filter::all([bound(Cmp::Ge, first)].into_iter().chain(end));
            emitted.order = vec![Sort::new(id, Direction::Asc)];
            Answer::Page
        };
        let technique =
            if counts { "count by the highest id" } else { "page by a range of ids" }.to_owned();
        let step = Step {
            clause: Filter::default(),
            technique,
            recipe: Some(id.to_owned()),
            filter: Some(emitted.filter.clone()),
            exact: true,
        };
        Ok(Rewrite {
            strategy: Strategy::SequenceId,
            queries: vec![emitted],
            residual: None,
            client_sort: false,
            regroups: false,
            answer,
            steps: vec![step],
        })
    }
}

impl Query {
    /// Whether it is a plain count or an offset into whole rows.
    pub fn wants_sequence(&self) -> bool {
        let paged = |position: &Position| !position.terms.is_empty();
        let plain = self.output_properties().is_empty()
            && self.offset.cursor().or(self.limit.cursor()).is_none();
        plain
            && match &self.aggregates[..] {
                [] => self.offset.count() > Some(0),
                [only] => {
                    only.function == Function::Count && !paged(&self.limit) && !paged(&self.offset)
                }
                _ => false,
            }
    }
}
