//! Tactics: ways to answer a shape whatever its values.
//!
//! Generated code cannot consult statistics, so a design fixes one tactic for each shape, and both
//! the code and dslens follow it. A tactic's routes are made by the same rewriter as any others.
//!
//! Workspaces store tactics in their serde form, so its names and values must stay readable.

use serde::{Deserialize, Serialize};

use super::attempt::{Attempt, PickedCover, client_sort_options};
use super::clause::Clause;
use super::cover::{Cover, Coverer};
use super::estimate::Estimator;
use super::rewriter::Rewriter;
use super::{Means, Planner, Route};
use crate::derive::Recipe;
use crate::query::{Filter, Query};
use crate::rules::Subject;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tactic {
    /// Who answers each clause, in the order of [`Filter::clauses`].
    pub picks: Vec<Pick>,
    /// Whether the queries are sent with no order, and the client sorts all their rows.
    pub client_sort: bool,
    /// Whether each value of an IN and each side of an OR or `!=` is a query of its own.
    pub fans_out: bool,
    /// Whether the queries fetch keys or sort values, and the client looks entities up.
    pub keys_first: bool,
    /// The name of a recipe that serves the query as a whole: its shards, or a sequence id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub through: Option<String>,
}

/// Who answers a clause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pick {
    /// The client tests it on each entity.
    Client,
    /// Datastore does, with its own operators.
    Native,
    /// Datastore does, with equalities on the derived property of this name.
    Recipe(String),
}

/// A shape, and the tactic that a design has fixed for it.
#[derive(Clone, Debug)]
pub struct Pin {
    pub shape: Query,
    pub tactic: Tactic,
}

impl Tactic {
    /// Whether following it would send `filter` just as it is, and leave the client no work.
    fn changes_nothing(&self, filter: &Filter) -> bool {
        // A `!=` or a NOT IN is one branch in normal form, but it fans out into a range on each
        // side.
        let has_branches = filter.normal_size().0 != 1 || has_negation(filter);
        let splits = self.fans_out && has_branches;
        let is_all_native = self.picks.iter().all(|pick| *pick == Pick::Native);
        is_all_native && !splits && !self.client_sort && !self.keys_first && self.through.is_none()
    }
}

impl Pin {
    /// The tactic with its picks in the order of `query`'s clauses, if the query is of this shape.
    pub fn tactic_for(&self, query: &Query) -> Option<Tactic> {
        let mut picks = Vec::new();
        for position in self.shape.fit(query)? {
            picks.push(self.tactic.picks.get(position)?.clone());
        }
        Some(Tactic { picks, ..self.tactic.clone() })
    }
}

impl Planner<'_> {
    /// The tactics with these picks that the profile allows and a client library can page, each
    /// with its route for `query`. The routes may need indexes that are not declared.
    /// For each choice of who sorts, at most one fetches whole entities and one fetches keys first.
    pub fn tactics(
        &self,
        query: &Query,
        picks: &[Pick],
        shards: Option<&Recipe>,
    ) -> Vec<(Tactic, Route)> {
        // Prefer one query. Send one for each branch only where that fails.
        let fan_out_options: &[bool] =
            if self.must_fan_out(query, picks) { &[true] } else { &[false, true] };

        let mut found = Vec::new();
        for &client_sort in client_sort_options(query) {
            let mut by_entities = None;
            let mut by_keys = None;
            for &fans_out in fan_out_options {
                // Stop before fanning out if one query has given every route that is wanted.
                // A client that sorts needs every entity, so it never fetches keys first.
                if by_entities.is_some() && (by_keys.is_some() || client_sort) {
                    break;
                }

                let tactic = Tactic {
                    picks: picks.to_vec(),
                    client_sort,
                    fans_out,
                    keys_first: false,
                    through: shards.map(|recipe| recipe.name.clone()),
                };
                // Routes of both sorts come, whatever `keys_first` says. Keep the first of each.
                for route in self.pageable_routes(query, &tactic) {
                    let keys_first = route.fetches_keys_first();
                    let slot = if keys_first { &mut by_keys } else { &mut by_entities };
                    slot.get_or_insert_with(|| (Tactic { keys_first, ..tactic.clone() }, route));
                }
            }
            found.extend(by_entities);
            found.extend(by_keys);
        }
        found
    }

    /// The route of a tactic for one query. It is `None` if the profile does not allow it or, with
    /// `declared_only`, if the declared indexes do not serve it.
    pub fn follow(&self, query: &Query, tactic: &Tactic, declared_only: bool) -> Option<Route> {
        if self.sequence().is_some_and(|recipe| tactic.through.as_ref() == Some(&recipe.name)) {
            return self.by_sequence(query)?.ok();
        }
        if let Some(route) = self.route_if_unchanged(query, tactic) {
            let is_served = !declared_only || route.missing().is_empty();
            return if is_served { Some(route) } else { None };
        }

        let routes = self.rewrites_by(query, tactic, declared_only);
        routes.into_iter().find(|route| route.fetches_keys_first() == tactic.keys_first)
    }

    /// What `pick` sends for a clause of the filter `whole`. It is `None` if the pick cannot narrow
    /// the clause down.
    pub fn cover_by(&self, pick: &Pick, clause: &Filter, whole: &Filter) -> Option<Cover> {
        let coverer = Coverer { planner: self, recipes: &[], whole };
        match pick {
            Pick::Client => None,
            Pick::Native => coverer.cover(clause),
            Pick::Recipe(name) => coverer.by_recipe(self.recipe_named(name)?, clause),
        }
    }

    /// Generated code sends an OR only as separate queries, and the older eras have no other way.
    fn must_fan_out(&self, query: &Query, picks: &[Pick]) -> bool {
        let sends_or = query.filter.clauses().iter().zip(picks).any(|(clause, pick)| {
            *pick == Pick::Native && clause.nodes().any(|node| matches!(node, Filter::Or(_)))
        });
        sends_or || !self.profile.disjunctions
    }

    /// The routes of a tactic by whole entities and by keys first, where a client library could
    /// page them. It cannot page queries that share no order.
    fn pageable_routes(&self, query: &Query, tactic: &Tactic) -> Vec<Route> {
        let declared_only = false;
        let mut routes = self.rewrites_by(query, tactic, declared_only);
        if let Some(as_written) = self.route_if_unchanged(query, tactic) {
            // The query as written takes the place of the rewrite that fetches whole entities.
            routes.retain(Route::fetches_keys_first);
            routes.push(as_written);
        }
        routes.retain(|route| !route.runs_in_turn());
        routes
    }

    /// The query as written, if that is what the tactic comes to and the profile accepts it.
    fn route_if_unchanged(&self, query: &Query, tactic: &Tactic) -> Option<Route> {
        if tactic.changes_nothing(&query.filter) && Subject::new(query, self.profile).accepts() {
            Some(self.as_written(query))
        } else {
            None
        }
    }

    /// The rewrites that a tactic gives, whatever its `keys_first` says. A clause that its pick
    /// cannot narrow down for these values goes to the client.
    fn rewrites_by(&self, query: &Query, tactic: &Tactic, declared_only: bool) -> Vec<Route> {
        let filters = query.filter.clauses();
        let lacks_recipe = tactic.picks.iter().any(|pick| match pick {
            Pick::Recipe(name) => self.recipe_named(name).is_none(),
            Pick::Client | Pick::Native => false,
        });
        let mut shard_recipes = self.shard_recipes_for(query).into_iter();
        let shards = shard_recipes.find(|recipe| tactic.through.as_ref() == Some(&recipe.name));
        let lacks_shards = tactic.through.is_some() && shards.is_none();
        if lacks_recipe || lacks_shards || filters.len() != tactic.picks.len() {
            return Vec::new();
        }

        let estimator = Estimator::new(self);
        let mut clauses = Vec::new();
        for (filter, pick) in filters.into_iter().zip(&tactic.picks) {
            // Unless the tactic fans out, a `!=` is sent as it is, and not as a range on each side.
            let cover = if *pick == Pick::Native && !tactic.fans_out && has_negation(&filter) {
                Some(Cover::exact(Means::AsWritten, &filter, filter.clone()))
            } else {
                self.cover_by(pick, &filter, &query.filter)
            };
            clauses.push(Clause::new(filter, Vec::from_iter(cover), &estimator));
        }

        let attempt = Attempt {
            picks: clauses.iter().map(PickedCover::first_of).collect(),
            client_sort: tactic.client_sort,
            shards,
        };
        let rewriter = Rewriter {
            planner: self,
            query,
            estimator: &estimator,
            declared_only,
            fans_out: tactic.fans_out,
        };
        let mut routes = rewriter.routes(&attempt);
        // The rewriter splits a query that the era refuses, which only a tactic that fans out may
        // do.
        let unsplit = shards.and_then(Recipe::shard).map_or(1, |shard| shard.shards.into());
        routes.retain(|route| tactic.fans_out || route.sent.len() == unsplit);
        routes
    }
}

fn has_negation(filter: &Filter) -> bool {
    filter.tests().any(|test| test.op.is_negation())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::{Defaults, Written};
    use crate::rules::Profile;

    const IN_TWO: &str = "SELECT * FROM K WHERE a IN ARRAY(1, 2) ORDER BY t LIMIT 5";

    fn parsed(gql: &str) -> Query {
        Written::parse(gql, &Defaults::default()).query.unwrap()
    }

    fn sent(route: &Route) -> Vec<String> {
        route.sent.iter().map(|sent| sent.query.to_string()).collect()
    }

    #[test]
    fn a_tactic_is_read_and_written_as_released_workspaces_store_it() {
        let stored = r#"{"picks":["client","native",{"recipe":"listed"}],"client_sort":false,"fans_out":true,"keys_first":true}"#;
        let tactic = Tactic {
            picks: vec![Pick::Client, Pick::Native, Pick::Recipe("listed".to_owned())],
            client_sort: false,
            fans_out: true,
            keys_first: true,
            through: None,
        };
        assert_eq!(serde_json::from_str::<Tactic>(stored).unwrap(), tactic);
        assert_eq!(serde_json::to_string(&tactic).unwrap(), stored);
    }

    #[test]
    fn tactics_fan_out_only_where_they_must_and_each_can_be_followed() {
        let query = parsed(IN_TWO);
        for (profile, fans_out) in [(&Profile::FIRESTORE, false), (&Profile::LEGACY, true)] {
            let planner = Planner::new(profile, &[]);
            let mut choices = Vec::new();
            for (tactic, route) in planner.tactics(&query, &[Pick::Native], None) {
                assert_eq!(tactic.fans_out, fans_out, "{}", profile.name);
                assert_eq!(sent(&planner.follow(&query, &tactic, false).unwrap()), sent(&route));
                choices.push((tactic.client_sort, tactic.keys_first));
            }
            assert_eq!(choices, [(false, false), (false, true), (true, false)]);
        }
    }

    #[test]
    fn a_tactic_with_too_few_picks_drops_no_clause() {
        let query = parsed("SELECT * FROM K WHERE a = 1 AND b = 2");
        let tactic = Tactic { picks: vec![Pick::Client], ..Tactic::default() };
        assert!(Planner::new(&Profile::FIRESTORE, &[]).follow(&query, &tactic, false).is_none());
    }
}
