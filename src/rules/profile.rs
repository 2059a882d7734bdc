//! The three eras, as data. Rules, the planner and billing read these fields and never a name.
//!
//! Each era is written as its differences from the one after it, so start reading at
//! [`Profile::FIRESTORE`].

use crate::model::{KEY, WriteLimits, unique};
use crate::query::{Op, Query, Select, Test};

/// One era's rules and limits.
#[derive(Debug, PartialEq)]
pub struct Profile {
    pub name: &'static str,
    pub summary: &'static str,
    /// How many properties may have inequalities. With one, it must also be sorted first.
    pub inequality_properties: usize,
    /// Whether the server runs `!=`, IN, NOT IN and OR.
    pub disjunctions: bool,
    pub aggregations: Aggregations,
    /// Whether a query can start or end at a cursor.
    pub cursors: bool,
    /// Whether a query can select single properties.
    pub projections: bool,
    /// Whether a merge join may use composite indexes.
    pub merges_composites: bool,
    /// Whether `p >= v AND p <= v` is planned as `p = v`.
    pub point_range_is_equality: bool,
    /// Whether a second sort on the same property is ignored. Otherwise it is an error.
    pub ignores_repeated_sorts: bool,
    /// The cap on results, on the offset and on a count.
    pub row_cap: Option<u64>,
    /// How many composite indexes a database may have.
    pub composite_indexes: usize,
    /// Whether a deploy fails if it declares an index on one ascending property.
    pub refuses_built_in: bool,
    pub write_limits: WriteLimits,
    /// How many mutations a commit may have, if there is a limit.
    pub mutations: Option<usize>,
    /// How many entity groups a transaction may touch. `None` where it locks single entities.
    pub entity_groups: Option<usize>,
    pub billing: Billing,
}

/// Which aggregations an era runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregations {
    None,
    CountOnly,
    All,
}

/// Which work an era charges for. The formulas and the prices are in `plan::tariff`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Billing {
    /// The reads that each request is charged on top of its entities.
    pub reads_per_query: u64,
    /// Whether index entries are charged, for aggregations and for several ranges.
    pub bills_entries: bool,
    /// Whether each index row is a write, as opposed to each entity.
    pub bills_index_writes: bool,
}

impl Profile {
    /// The most branches that a query may have in normal form. It is also the most subqueries that
    /// client libraries would run.
    pub const MAX_DISJUNCTS: usize = 30;
    /// The most filters, sorts and ancestors that a query may have in all.
    pub const MAX_PARTS: usize = 100;

    pub const GAE2009: Self = Self {
        name: "gae2009",
        summary: "App Engine at the end of 2009",
        aggregations: Aggregations::CountOnly,
        cursors: false,
        projections: false,
        merges_composites: false,
        row_cap: Some(1000),
        composite_indexes: 100,
        entity_groups: Some(1),
        write_limits: WriteLimits { indexed_value_bytes: 500, entries: 5000, ..WriteLimits::TODAY },
        // 2009 metered CPU time. These are the per-operation prices that replaced it in 2011.
        billing: Billing { bills_index_writes: true, ..Self::LEGACY.billing },
        ..Self::LEGACY
    };

    pub const LEGACY: Self = Self {
        name: "legacy",
        summary: "the Cloud Datastore API of 2018",
        inequality_properties: 1,
        disjunctions: false,
        aggregations: Aggregations::None,
        point_range_is_equality: false,
        ignores_repeated_sorts: true,
        composite_indexes: 200,
        refuses_built_in: false,
        mutations: Some(500),
        entity_groups: Some(25),
        billing: Billing { reads_per_query: 1, bills_entries: false, ..Self::FIRESTORE.billing },
        ..Self::FIRESTORE
    };

    pub const FIRESTORE: Self = Self {
        name: "firestore",
        summary: "Firestore in Datastore mode today",
        inequality_properties: 10,
        disjunctions: true,
        aggregations: Aggregations::All,
        cursors: true,
        projections: true,
        merges_composites: true,
        point_range_is_equality: true,
        ignores_repeated_sorts: false,
        row_cap: None,
        composite_indexes: 1000,
        refuses_built_in: true,
        mutations: None,
        entity_groups: None,
        write_limits: WriteLimits::TODAY,
        billing: Billing { reads_per_query: 0, bills_entries: true, bills_index_writes: false },
    };

    /// Every profile, the oldest first.
    pub const ALL: [&'static Self; 3] = [&Self::GAE2009, &Self::LEGACY, &Self::FIRESTORE];

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.into_iter().find(|profile| profile.name == name)
    }

    /// Whether only one property of a query may have inequalities.
    pub fn has_one_range(&self) -> bool {
        self.inequality_properties == 1
    }
}

/// Which of one query's work is charged for, beside the charge for the request itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tariff {
    /// Whether each row costs a read. Whole entities and DISTINCT projections do, while keys and
    /// other projections are free.
    pub bills_rows: bool,
    /// Whether the scanned entries are charged, in an era that charges for entries at all. They are
    /// in an aggregation, and in a query with ranges on several properties.
    pub bills_entries: bool,
}

impl Tariff {
    pub fn of(query: &Query) -> Self {
        if !query.aggregates.is_empty() {
            return Self { bills_rows: false, bills_entries: true };
        }
        Self {
            bills_rows: query.select == Select::Entities || !query.distinct_on.is_empty(),
            bills_entries: billed_ranges(query) > 1,
        }
    }
}

/// How many properties billing takes to have a range. That is more than have an inequality: the key
/// counts under any filter but an ancestor, and so does each sort once there is some range.
fn billed_ranges(query: &Query) -> usize {
    let mut properties = query.filter.ranged_properties();
    if query.filter.tests().any(is_filter_on_key) {
        properties.push(KEY);
    }
    if !properties.is_empty() {
        let sorted = query.order.iter().map(|sort| sort.property.as_str());
        properties.extend(sorted.filter(|property| *property != KEY));
    }
    unique(properties).len()
}

fn is_filter_on_key(test: &Test) -> bool {
    test.property == KEY && !matches!(test.op, Op::HasAncestor(_))
}
