//! Does to a query what its library does before sending it, and finds what the library refuses.
//!
//! The same line makes different requests in different libraries:
//!
//! ```text
//! Book.query(Book.shelf != 'new').order(Book.shelf).fetch_page(20)
//!
//! Cloud ndb           sends shelf != 'new'
//! App Engine's ndb    would send shelf < 'new' and shelf > 'new', and refuses to page the two
//! ```

use super::{DecodedQuery, QueryDecoder};
use crate::model::{Direction, KEY, unique};
use crate::query::{Cmp, Filter, Op, Query, RefusalCause, Sort, Test};
use crate::scan::libraries::Quirk;

/// The properties whose IN makes one request, even in a library that splits an IN.
#[derive(Default)]
pub struct ListTests {
    /// These were given `server_op=True`.
    pub sent_whole: Vec<String>,
    /// The list of each of these has one member.
    pub of_one_member: Vec<String>,
}

impl QueryDecoder<'_, '_> {
    /// The library raises its error at the first fault, so only that one is kept.
    pub(super) fn refuse(&mut self, cause: RefusalCause) {
        self.refusal.get_or_insert(cause);
    }

    pub(super) fn prepare_as_library_does(&mut self) {
        if self.library.has(Quirk::SplitsNotEqual) {
            if self.query.filter.tests().any(|test| matches!(test.op, Op::NotIn(_))) {
                self.refuse(RefusalCause::Operator("NOT IN".to_owned()));
            }
            self.query.filter = with_not_equal_as_ranges(&self.query.filter);
        }

        let is_split = self.library.splits_or && self.makes_several_requests(&self.query.filter);
        for &quirk in self.library.quirks {
            if let Some(cause) = self.refusal_by(quirk, is_split) {
                self.refuse(cause);
            }
        }

        if is_split && self.library.has(Quirk::ProjectsSortsWhenSplit) {
            self.project_sorts();
        }
        if self.library.has(Quirk::CompletesSorts) {
            self.complete_sorts();
        }
    }

    fn makes_several_requests(&self, filter: &Filter) -> bool {
        match filter {
            Filter::Or(_) => true,
            Filter::And(parts) => parts.iter().any(|part| self.makes_several_requests(part)),
            Filter::Test(Test { property, op: Op::In(_), .. }) => {
                !self.list_tests.sent_whole.contains(property)
                    && !self.list_tests.of_one_member.contains(property)
            }
            Filter::Test(_) | Filter::Not(..) => false,
        }
    }

    fn refusal_by(&self, quirk: Quirk, is_split: bool) -> Option<RefusalCause> {
        let is_sorted_by_key = self.query.order.iter().any(|sort| sort.property == KEY);
        match quirk {
            Quirk::RefusesSplitPaging if is_split && self.is_paged => {
                Some(RefusalCause::SplitPaging)
            }
            Quirk::RefusesSplitPagingWithoutKeySort
                if is_split && self.is_paged && !is_sorted_by_key =>
            {
                Some(RefusalCause::SplitPagingWithoutKeySort)
            }
            Quirk::RefusesSplitKeysOnly if is_split && self.is_keys_only => {
                Some(RefusalCause::SplitKeysOnly)
            }
            Quirk::RefusesKeysOnlyProjection
                if self.is_keys_only && !self.projection.is_empty() =>
            {
                Some(RefusalCause::KeysOnlyProjection)
            }
            Quirk::RefusesSecondRange => second_range(&self.query),
            _ => None,
        }
    }

    fn project_sorts(&mut self) {
        if self.query.order.iter().all(|sort| sort.property == KEY) && self.is_keys_only {
            return;
        }
        if self.is_keys_only {
            self.is_keys_only = false;
            self.projection = vec![KEY.to_owned()];
        }
        // A query for whole entities has the values to merge by already.
        if self.projection.is_empty() {
            return;
        }
        for sort in &self.query.order {
            if !self.projection.contains(&sort.property) {
                self.projection.push(sort.property.clone());
            }
        }
    }

    fn complete_sorts(&mut self) {
        let query = &mut self.query;
        let was_unsorted = query.order.is_empty();
        for test in query.filter.tests() {
            if matches!(test.op, Op::Compare(Cmp::Eq, _)) {
                query.order.retain(|sort| sort.property != test.property);
            }
        }
        // With no projection, the sorts that remain to be added are those that Datastore implies.
        if self.projection.is_empty() {
            return;
        }

        if was_unsorted && let Some(ranged) = ranged_properties(&query.filter).first() {
            query.order.push(Sort::new(ranged, Direction::Asc));
        }
        self.projection.sort();
        for property in &self.projection {
            if query.order.iter().all(|sort| sort.property != *property) {
                query.order.push(Sort::new(property, Direction::Asc));
            }
        }
    }
}

impl DecodedQuery {
    /// The requests that a splitting library makes of it, with each unsplit IN kept whole. So
    /// `a IN @a AND b IN @b`, where only the first is unsplit, makes `a IN @a AND b = @b`.
    pub fn requests(&self) -> Vec<Query> {
        // Past the limit on branches it is judged as one query, as any other statement is.
        if self.query.filter.branches().is_none() {
            return vec![self.query.clone()];
        }
        let branches = self.branches_of(&self.query.filter).into_iter();
        branches.map(|filter| Query { filter, ..self.query.clone() }).collect()
    }

    fn branches_of(&self, filter: &Filter) -> Vec<Filter> {
        match filter {
            Filter::Or(sides) => sides.iter().flat_map(|side| self.branches_of(side)).collect(),
            Filter::And(parts) => {
                let mut branches = vec![Filter::default()];
                for part in parts {
                    let endings = self.branches_of(part);
                    let mut longer = Vec::new();
                    for branch in &branches {
                        longer.extend(
                            endings.iter().map(|it| Filter::all([branch.clone(), it.clone()])),
                        );
                    }
                    branches = longer;
                }
                branches
            }
            Filter::Test(test) if self.unsplit_lists.contains(&test.property) => {
                vec![filter.clone()]
            }
            Filter::Test(_) | Filter::Not(..) => filter.branches().unwrap_or_default(),
        }
    }
}

/// Writes each `a != x` as `a < x OR a > x`.
fn with_not_equal_as_ranges(filter: &Filter) -> Filter {
    match filter {
        Filter::And(parts) => Filter::all(parts.iter().map(with_not_equal_as_ranges)),
        Filter::Or(sides) => Filter::any(sides.iter().map(with_not_equal_as_ranges)),
        Filter::Test(Test { property, op: Op::Compare(Cmp::Ne, operand), .. }) => Filter::any([
            Filter::test(property, Op::Compare(Cmp::Lt, operand.clone())),
            Filter::test(property, Op::Compare(Cmp::Gt, operand.clone())),
        ]),
        Filter::Test(_) | Filter::Not(..) => filter.clone(),
    }
}

/// The fault of a query that has inequalities on two properties, or sorts by another first.
fn second_range(query: &Query) -> Option<RefusalCause> {
    match ranged_properties(&query.filter)[..] {
        [] => None,
        [only] if query.order.first().is_none_or(|sort| sort.property == *only) => None,
        [only] => Some(RefusalCause::SortBeforeRange(only.clone())),
        [first, second, ..] => Some(RefusalCause::TwoRanges(first.clone(), second.clone())),
    }
}

fn ranged_properties(filter: &Filter) -> Vec<&String> {
    unique(filter.tests().filter(|test| test.op.is_inequality()).map(|test| &test.property))
}
