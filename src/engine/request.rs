//! A query, and everything else that decides its answer.
//!
//! The same request on the same data gives the same report, unless it leaves the clock unset.

use std::sync::Arc;

use crate::model::{Databases, Index, time};
use crate::plan::Strategy;
use crate::plan::tariff::{PriceList, Prices};
use crate::query::{Bindings, Defaults, Written};
use crate::rules::Profile;
use crate::workspace::Saving;

/// A GQL query with the settings to run it under.
#[derive(Clone, Debug)]
pub struct Request {
    pub(crate) written: Written,
    pub(crate) settings: Settings,
}

/// Everything but the query and the data that decides an answer or its price.
#[derive(Clone, Debug)]
pub struct Settings {
    pub profile: &'static Profile,
    /// What operations and storage cost, whatever the profile.
    pub prices: Prices,
    /// The values for the query's bindings.
    pub bindings: Bindings,
    /// The time that `NOW()` stands for, in microseconds since 1970. `None` is the real clock.
    pub now: Option<i64>,
    /// Whether a query that Datastore would refuse is answered by a rewrite. If not, it is refused.
    pub rewrite: bool,
    /// Whether a route may use indexes that are not declared, which are then built for the run.
    pub auto_index: bool,
    /// Whether a query on a property that is never indexed is answered in the client. Datastore
    /// would find nothing.
    pub sees_unindexed: bool,
    /// Whether the databases that the query and its keys name are matched to those of the data. If
    /// not, they must be named just as they are stored.
    pub guesses_databases: bool,
    /// Without this, only the rules that refuse a query are checked.
    pub wants_warnings: bool,
    /// What the keys in filters are read against, if that is not the workspace.
    pub databases: Option<Databases>,
    /// The composite indexes to take as declared, in place of the workspace's.
    pub indexes: Option<Arc<[Index]>>,
    /// Declared indexes to leave out, so as to see what the query does without them.
    pub switched_off_indexes: Vec<Index>,
    /// Recipes to leave out in the same way, each as its kind and its name.
    pub switched_off_recipes: Vec<(String, String)>,
    /// The route to take, if it is open.
    pub strategy: Option<Strategy>,
}

impl Request {
    /// A request for the query in the default namespace, under today's rules.
    pub fn new(gql: impl Into<String>) -> Self {
        let written = Written::parse(&gql.into(), &Defaults::default());
        Settings::under(&Profile::FIRESTORE).request(written)
    }

    /// The request under `gae2009`, `legacy` or `firestore`, or `None` for any other name.
    pub fn with_profile(mut self, name: &str) -> Option<Self> {
        self.settings.profile = Profile::named(name)?;
        Some(self)
    }
}

impl Settings {
    /// The default settings for a profile.
    pub fn under(profile: &'static Profile) -> Self {
        Self {
            profile,
            prices: Prices::default(),
            bindings: Bindings::new(),
            now: None,
            rewrite: true,
            auto_index: false,
            sees_unindexed: false,
            guesses_databases: true,
            wants_warnings: true,
            databases: None,
            indexes: None,
            switched_off_indexes: Vec::new(),
            switched_off_recipes: Vec::new(),
            strategy: None,
        }
    }

    /// A request under these settings, for a query tree or for text that has been parsed.
    pub fn request(&self, query: impl Into<Written>) -> Request {
        Request { written: query.into(), settings: self.clone() }
    }

    /// The prices under the profile as it is now.
    pub fn price_list(&self) -> PriceList {
        self.prices.under(self.profile)
    }

    /// The time that `NOW()` stands for, in microseconds since 1970.
    pub fn clock(&self) -> i64 {
        self.now.unwrap_or_else(time::now)
    }

    /// The limits and the time that a change to the workspace is made under.
    pub fn saving(&self) -> Saving {
        Saving { limits: self.profile.write_limits, now: self.clock() }
    }
}
