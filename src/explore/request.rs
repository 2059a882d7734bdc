//! A query, and everything else that decides its answer.

use std::sync::Arc;

use crate::model::{Index, time};
use crate::plan::Strategy;
use crate::query::Bindings;
use crate::rules::Profile;

/// A GQL query with the settings to run it under.
#[derive(Clone, Debug)]
pub struct Request {
    pub(crate) gql: String,
    pub(crate) profile: &'static Profile,
    pub(crate) namespace: String,
    /// For text that starts at WHERE or ORDER BY.
    pub(crate) default_kind: Option<String>,
    pub(crate) bindings: Bindings,
    pub(crate) cursor: Option<Vec<u8>>,
    /// Microseconds. `None` is the real clock.
    pub(crate) now: Option<i64>,
    /// False to refuse whatever Datastore would.
    pub(crate) rewrite: bool,
    pub(crate) auto_index: bool,
    /// In place of the workspace's.
    pub(crate) indexes: Option<Arc<[Index]>>,
    pub(crate) switched_off_indexes: Vec<Index>,
    /// By kind and name.
    pub(crate) switched_off_recipes: Vec<(String, String)>,
    /// The route to take, if it is open.
    pub(crate) strategy: Option<Strategy>,
}

impl Request {
    /// In the default namespace, under today's rules.
    pub fn new(gql: impl Into<String>) -> Self {
        Self {
            gql: gql.into(),
            profile: &Profile::FIRESTORE,
            namespace: String::new(),
            default_kind: None,
            bindings: Bindings::new(),
            cursor: None,
            now: None,
            rewrite: true,
            auto_index: false,
            indexes: None,
            switched_off_indexes: Vec::new(),
            switched_off_recipes: Vec::new(),
            strategy: None,
        }
    }

    /// Under `gae2009`, `legacy` or `firestore`. `None` for any other name.
    pub fn with_profile(self, name: &str) -> Option<Self> {
        Some(Self { profile: Profile::named(name)?, ..self })
    }

    pub(crate) fn clock(&self) -> i64 {
        self.now.unwrap_or_else(time::now)
    }
}
