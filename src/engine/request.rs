//! A query, and everything else that decides its answer.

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

#[derive(Clone, Debug)]
pub struct Settings {
    pub profile: &'static Profile,
    /// What operations and storage cost, whatever the profile.
    pub prices: Prices,
    pub bindings: Bindings,
    /// Microseconds. `None` is the real clock.
    pub now: Option<i64>,
    /// False to refuse whatever Datastore would.
    pub rewrite: bool,
    pub auto_index: bool,
    /// Whether a query on a property that is never indexed is answered in the client. Datastore
    /// would find nothing.
    pub sees_unindexed: bool,
    /// False if the query and its keys name their databases just as they are stored.
    pub guesses_databases: bool,
    /// What the keys in filters are read against, if that is not the workspace.
    pub databases: Option<Databases>,
    /// In place of the workspace's.
    pub indexes: Option<Arc<[Index]>>,
    pub switched_off_indexes: Vec<Index>,
    /// By kind and name.
    pub switched_off_recipes: Vec<(String, String)>,
    /// The route to take, if it is open.
    pub strategy: Option<Strategy>,
}

impl Request {
    /// In the default namespace, under today's rules.
    pub fn new(gql: impl Into<String>) -> Self {
        Settings::under(&Profile::FIRESTORE)
            .request(Written::parse(&gql.into(), &Defaults::default()))
    }

    /// Under `gae2009`, `legacy` or `firestore`. `None` for any other name.
    pub fn with_profile(mut self, name: &str) -> Option<Self> {
        self.settings.profile = Profile::named(name)?;
        Some(self)
    }
}

impl Settings {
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
            databases: None,
            indexes: None,
            switched_off_indexes: Vec::new(),
            switched_off_recipes: Vec::new(),
            strategy: None,
        }
    }

    /// Takes a query tree, or text that has been parsed.
    pub fn request(&self, query: impl Into<Written>) -> Request {
        Request { written: query.into(), settings: self.clone() }
    }

    /// The prices under the profile as it is now.
    pub fn price_list(&self) -> PriceList {
        self.prices.under(self.profile)
    }

    pub fn clock(&self) -> i64 {
        self.now.unwrap_or_else(time::now)
    }

    pub fn saving(&self) -> Saving {
        Saving { limits: self.profile.write_limits, now: self.clock() }
    }
}
