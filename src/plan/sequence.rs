//! Counting and paging by a sequence id, for when a count or an offset is capped or costly.

use super::estimate::{Estimator, Flow};
use super::{Answer, Means, Merge, Planner, Rewrite, Route, Sent, Step, Strategy};
use crate::derive::{Recipe, SequenceState};
use crate::model::{Direction, KEY, Value};
use crate::query::{Cmp, Filter, Function, Paging, Query, Sort};
use crate::rules::SequenceBar;

impl Planner<'_> {
    pub fn sequence(&self) -> Option<&Recipe> {
        self.recipes.iter().find(|recipe| recipe.is_sequence())
    }

    /// `None` if the kind has no sequence id, or the query has no use for one.
    pub fn by_sequence(&self, query: &Query) -> Option<Result<Route, SequenceBar>> {
        let recipe = self.sequence().filter(|_| query.wants_sequence())?;
        if !query.filter.is_empty() {
            return Some(Err(SequenceBar::Filtered));
        }
        let agrees_with = match self.statistics?.sequence(&recipe.name)? {
            SequenceState::Dense { agrees_with } => agrees_with,
            SequenceState::Broken(why) => return Some(Err(SequenceBar::Broken(why.clone()))),
        };
        let agrees = |name: &str| name == recipe.name || agrees_with.iter().any(|it| it == name);
        let is_same_order = match &query.effective_order()[..] {
            [] => !query.aggregates.is_empty() || agrees(KEY),
            [only] => only.direction == Direction::Asc && agrees(&only.name),
            _ => false,
        };
        Some(if is_same_order {
            Ok(self.route_by(recipe, query))
        } else {
            Err(SequenceBar::OtherOrder)
        })
    }

    fn route_by(&self, recipe: &Recipe, query: &Query) -> Route {
        let id = recipe.name.as_str();
        let mut sent = query.over_same_kind();
        let answer = if query.aggregates.is_empty() {
            let bound = |cmp, n: u64| {
                Filter::compare(id, cmp, Value::Int(n.try_into().unwrap_or(i64::MAX)))
            };
            let first = query.paging.offset.unwrap_or(0).saturating_add(1);
            let end = query.paging.limit.map(|limit| bound(Cmp::Lt, first.saturating_add(limit)));
            sent.select = query.select.clone();
            sent.filter = Filter::all([bound(Cmp::Ge, first)].into_iter().chain(end));
            sent.order = vec![Sort::new(id, Direction::Asc)];
            Answer::Page
        } else {
            sent.order = vec![Sort::new(id, Direction::Desc)];
            sent.paging = Paging::limited(Some(1));
            Answer::HighestId(id.to_owned())
        };
        let filter = sent.filter.clone();
        let sent = vec![Sent { plan: self.plan(&sent), query: sent }];
        let estimator = Estimator::new(self);
        let flow = Flow { available: estimator.entities * estimator.share(&filter), taken: 1.0 };
        let estimate = estimator.of_queries(&sent, &filter, flow);
        let means = Means::Recipe(Box::new(recipe.clone()));
        let rewrite = Rewrite {
            strategy: Strategy::SequenceId,
            steps: vec![Step {
                clause: Filter::default(),
                means,
                filter: Some(filter),
                exact: true,
            }],
            merge: Merge::InOrder,
            may_repeat: false,
            looks_up: false,
            residual: None,
            client_sort: false,
            regroups: false,
            sees_unindexed: false,
            answer,
        };
        Route { query: query.clone(), sent, rewrite: Some(rewrite), estimate }
    }
}

impl Query {
    /// Whether it is a plain count or an offset into whole rows.
    pub fn wants_sequence(&self) -> bool {
        match &self.aggregates[..] {
            _ if !self.output_properties().is_empty() || self.paging.has_cursor() => false,
            [] => self.paging.offset > Some(0),
            [only] => only.function == Function::Count && self.paging.is_empty(),
            _ => false,
        }
    }
}
