//! Counting and paging by a sequence id, for when a count or an offset is capped or costly.
//!
//! A sequence recipe numbers a kind's entities from 1, with no gaps. So the highest id is the count,
//! and a page is a range of ids:
//!
//! ```text
//! SELECT COUNT(*) FROM K                    SELECT * FROM K ORDER BY seq DESC LIMIT 1
//! SELECT * FROM K LIMIT 20 OFFSET 5000      SELECT * FROM K WHERE seq >= 5001 AND seq < 5021 ORDER BY seq
//! ```
//!
//! That holds only with no filter, and only in an order that the ids are known to agree with.

use super::estimate::Estimator;
use super::{Answer, Planner, Rewrite, Route, RowFlow, Sent, Step, Strategy};
use crate::derive::{Recipe, SequenceState};
use crate::model::{Direction, KEY, Value};
use crate::query::{Cmp, Filter, Function, Paging, Query, Sort};
use crate::rules::SequenceBar;

impl Planner<'_> {
    /// The recipe of the kind's sequence id, if it has one.
    pub fn sequence(&self) -> Option<&Recipe> {
        self.recipes.iter().find(|recipe| recipe.is_sequence())
    }

    /// The route by the sequence id, or what bars it. It is `None` if the kind has no sequence id,
    /// or the query has no use for one.
    pub fn by_sequence(&self, query: &Query) -> Option<Result<Route, SequenceBar>> {
        let recipe = self.sequence()?;
        if !query.wants_sequence() {
            return None;
        }
        if !query.filter.is_empty() {
            return Some(Err(SequenceBar::Filtered));
        }

        let agrees_with = match self.statistics?.sequence(&recipe.name)? {
            SequenceState::Dense { agrees_with } => agrees_with,
            SequenceState::Broken(why) => return Some(Err(SequenceBar::Broken(why.clone()))),
        };
        let rises_with_id =
            |name: &str| name == recipe.name || agrees_with.iter().any(|other| other == name);
        let is_in_order_of_ids = match &query.effective_order()[..] {
            // A count has no order, and any other query without one is in key order.
            [] => !query.aggregates.is_empty() || rises_with_id(KEY),
            [only] => only.direction == Direction::Asc && rises_with_id(&only.name),
            _ => false,
        };
        if !is_in_order_of_ids {
            return Some(Err(SequenceBar::OtherOrder));
        }
        Some(Ok(self.route_by_sequence(recipe, query)))
    }

    fn route_by_sequence(&self, recipe: &Recipe, query: &Query) -> Route {
        let (by_id, answer) = if query.aggregates.is_empty() {
            (page_of_ids(query, &recipe.name), Answer::Page)
        } else {
            (highest_id(query, &recipe.name), Answer::HighestId(recipe.name.clone()))
        };
        let filter = by_id.filter.clone();
        let sent = vec![Sent { plan: self.plan(&by_id), query: by_id }];

        let estimator = Estimator::new(self);
        // The query for the highest id has a limit of 1. That for a page has no limit, so it is
        // billed for all its rows whatever `taken` says.
        let flow = RowFlow { available: estimator.entities * estimator.share(&filter), taken: 1.0 };
        let estimate = estimator.of_queries(&sent, &filter, flow);

        let step = Step { filter: Some(filter), ..Step::for_whole_query(recipe) };
        let rewrite = Rewrite::with_no_client_work(Strategy::SequenceId, vec![step], answer);
        Route { query: query.clone(), sent, rewrite: Some(rewrite), estimate }
    }
}

/// The query for the ids that `query`'s offset and limit stand for. `id` names their property.
fn page_of_ids(query: &Query, id: &str) -> Query {
    // Ids count from 1, so an offset of 5000 starts at the id 5001.
    let first = query.paging.offset.unwrap_or(0).saturating_add(1);
    let mut bounds = vec![Filter::compare(id, Cmp::Ge, id_value(first))];
    if let Some(limit) = query.paging.limit {
        bounds.push(Filter::compare(id, Cmp::Lt, id_value(first.saturating_add(limit))));
    }

    Query {
        select: query.select.clone(),
        filter: Filter::all(bounds),
        order: vec![Sort::new(id, Direction::Asc)],
        ..query.over_same_kind()
    }
}

/// The query for the entity of `query`'s kind that has the highest id.
fn highest_id(query: &Query, id: &str) -> Query {
    Query {
        order: vec![Sort::new(id, Direction::Desc)],
        paging: Paging::limited(Some(1)),
        ..query.over_same_kind()
    }
}

fn id_value(id: u64) -> Value {
    Value::Int(id.try_into().unwrap_or(i64::MAX))
}

impl Query {
    /// Whether it is a plain count, or an offset into whole rows.
    pub fn wants_sequence(&self) -> bool {
        if !self.output_properties().is_empty() || self.paging.has_cursor() {
            return false;
        }
        match &self.aggregates[..] {
            [] => self.paging.offset.is_some_and(|offset| offset > 0),
            [only] => only.function == Function::Count && self.paging.is_empty(),
            _ => false,
        }
    }
}
