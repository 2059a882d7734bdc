//! Whether an entity is among a query's rows and, if not, every reason.

use std::ops::ControlFlow::{Break, Continue};

use super::Routed;
use super::router::Router;
use crate::error::{Cause, Result};
use crate::exec::{Bounds, Window};
use crate::model::text::nearest;
use crate::model::{Entity, KEY, Key, Partition, Progress, Type, Value};
use crate::plan::{Route, Strategy};
use crate::query::{Filter, Matcher, Op, Operand, Query, Test};
use crate::store::Snapshot;
use crate::workspace::with_derived;

pub enum Presence {
    /// From 1.
    Row(u64),
    Absent(Vec<Absence>),
}

pub enum Absence {
    NoSuchKey,
    OtherNamespace { stored: Partition, queried: Partition },
    OtherKind { queried: String },
    Fails(Box<Failure>),
    CannotSort(String, Gap),
    CannotSelect(String, Gap),
    OutsideCursors,
    PastCap(u64),
    NotDistinct,
    Skipped { row: u64, offset: u64 },
    PastLimit { row: u64, limit: u64 },
}

pub enum Failure {
    Test(Test, Held),
    /// What is under a NOT holds.
    Negated {
        whole: Filter,
        inner: Filter,
    },
    InOr(Box<Failure>),
    /// Each bound is met by some element of these lists, but no element meets them all.
    NoSingleElement(Filter, Vec<(String, Vec<Value>)>),
}

/// What the entity has where a test looked.
pub enum Held {
    Key(Key),
    Gap(Gap),
    /// Each with whether the test can see it; and the test's type, if none of them has that.
    Values(Vec<(Value, bool)>, Option<Type>),
}

/// Why an index on a property has no row for an entity.
pub enum Gap {
    Unindexed,
    /// An empty list or an embedded entity.
    NoRow(Value),
    Missing {
        near: Option<String>,
    },
}

enum Search {
    /// After this many rows.
    Found(u64),
    Capped,
    NotFound,
}

impl Routed {
    pub fn why_not(&self, key: &Key, progress: &Progress) -> Result<Presence> {
        let snapshot = self.judged.snapshot.as_deref().ok_or(Cause::NoData)?;
        let router =
            Router::new(&self.judged, &self.usable.recipes, progress).ok_or(Cause::NoData)?;
        let (query, key) = (router.meaning(), &snapshot.resolve(key));
        let reasons = match with_derived(snapshot, key)? {
            Some(entity) if key.partition == query.partition => mismatches(&query, &entity),
            _ => elsewhere(snapshot, key, &query.partition)?,
        };
        if !reasons.is_empty() {
            return Ok(Presence::Absent(reasons));
        }
        let route = self.unpaged(progress)?;
        let (offset, limit) =
            (query.paging.offset.unwrap_or(0), query.paging.limit.unwrap_or(u64::MAX));
        let reason =
            match self.search(key, &route, &Bounds::of(&route).unwrap_or_default(), progress)? {
                Search::Found(before) if before < offset => {
                    Absence::Skipped { row: before + 1, offset }
                }
                Search::Found(before) if before - offset >= limit => {
                    Absence::PastLimit { row: before + 1, limit }
                }
                Search::Found(before) => return Ok(Presence::Row(before - offset + 1)),
                Search::Capped => Absence::PastCap(self.judged.profile().row_cap.unwrap_or(0)),
                Search::NotFound => match self.search(key, &route, &Bounds::default(), progress)? {
                    Search::Found(_) => Absence::OutsideCursors,
                    _ => Absence::NotDistinct,
                },
            };
        Ok(Presence::Absent(vec![reason]))
    }

    /// A route for all the rows. It is the same one if that can be, since ties fall by the route.
    fn unpaged(&self, progress: &Progress) -> Result<Route> {
        let mut route = self.route.clone();
        (route.query.paging.limit, route.query.paging.offset) = (None, None);
        if route.query.aggregates.is_empty() && route.strategy() != Strategy::SequenceId {
            route.sent.iter_mut().for_each(|sent| sent.query.paging.limit = None);
            return Ok(route);
        }
        let mut rows = Query { aggregates: Vec::new(), ..route.query };
        rows.select = self.judged.query().map_or(rows.select, |query| query.select.clone());
        let mut request = self.judged.settings().request(rows);
        request.settings.rewrite = true;
        let routing = request.judge(self.judged.snapshot.clone()).route(progress)?;
        Ok(routing.route().ok_or(Cause::NoData)?.clone())
    }

    fn search(
        &self,
        key: &Key,
        route: &Route,
        bounds: &Bounds,
        progress: &Progress,
    ) -> Result<Search> {
        let (mut before, mut is_found) = (0, false);
        let run = self.run_route(route, bounds, &Window::ALL, progress, &mut |row| {
            is_found = row.key == *key;
            if is_found {
                return Break(());
            }
            before += 1;
            Continue(())
        })?;
        Ok(match (is_found, run.capped) {
            (true, _) => Search::Found(before),
            (false, true) => Search::Capped,
            (false, false) => Search::NotFound,
        })
    }
}

fn elsewhere(snapshot: &Snapshot, key: &Key, queried: &Partition) -> Result<Vec<Absence>> {
    let mut reasons = Vec::new();
    for kind in snapshot.kinds().filter(|it| it.name == key.kind() && it.partition != *queried) {
        let there = Key { partition: kind.partition.clone(), ..key.clone() };
        if snapshot.entity(&there)?.is_some() {
            reasons.push(Absence::OtherNamespace {
                stored: there.partition,
                queried: queried.to_owned(),
            });
        }
    }
    if reasons.is_empty() {
        reasons.push(Absence::NoSuchKey);
    }
    Ok(reasons)
}

/// Empty if the entity matches, though paging or DISTINCT may still leave it out.
fn mismatches(query: &Query, entity: &Entity) -> Vec<Absence> {
    if let Some(kind) = query.kind_name().filter(|kind| *kind != entity.key.kind()) {
        return vec![Absence::OtherKind { queried: kind.to_owned() }];
    }
    let mut reasons: Vec<_> = failures(&query.filter, entity)
        .into_iter()
        .map(|it| Absence::Fails(Box::new(it)))
        .collect();
    let lacks = |name: &str| entity.indexed_values(name).is_empty();
    for column in query.effective_order().iter().filter(|column| lacks(&column.name)) {
        reasons.push(Absence::CannotSort(column.name.clone(), gap(entity, &column.name)));
    }
    for name in query.output_properties().into_iter().filter(|name| lacks(name)) {
        reasons.push(Absence::CannotSelect(name.to_owned(), gap(entity, name)));
    }
    reasons
}

fn stored(entity: &Entity, name: &str) -> Vec<(Value, bool)> {
    let mut values = Vec::new();
    entity.properties.visit_path(name, &mut |value, indexed| values.push((value.clone(), indexed)));
    values
}

fn gap(entity: &Entity, name: &str) -> Gap {
    if !stored(entity, name).is_empty() {
        return Gap::Unindexed;
    }
    if let Some(field) = entity.properties.get(name) {
        return Gap::NoRow(field.value.clone());
    }
    let names = entity.properties.0.iter().map(|(own, _)| &**own);
    Gap::Missing { near: nearest(name, names).map(str::to_owned) }
}

fn failures(filter: &Filter, entity: &Entity) -> Vec<Failure> {
    if Matcher::new(filter).matches(entity) {
        return Vec::new();
    }
    let of_each =
        |parts: &[Filter]| -> Vec<_> { parts.iter().flat_map(|it| failures(it, entity)).collect() };
    match filter {
        Filter::Test(test) => vec![Failure::Test(test.clone(), held(test, entity))],
        Filter::Not(inner, _) => {
            vec![Failure::Negated { whole: filter.clone(), inner: (**inner).clone() }]
        }
        Filter::Or(parts) => of_each(parts).into_iter().map(Box::new).map(Failure::InOr).collect(),
        Filter::And(_) => {
            let mut all = Vec::new();
            for clause in
                filter.clauses().into_iter().filter(|it| !Matcher::new(it).matches(entity))
            {
                let apart = of_each(clause.conjuncts());
                if apart.is_empty() {
                    let names = clause.ranged_properties().into_iter();
                    let lists =
                        names.map(|name| (name.to_owned(), entity.indexed_values(name))).collect();
                    all.push(Failure::NoSingleElement(clause, lists));
                }
                all.extend(apart);
            }
            all
        }
    }
}

fn held(Test { property, op, .. }: &Test, entity: &Entity) -> Held {
    if property == KEY {
        return Held::Key(entity.key.clone());
    }
    let compares = op.is_equality() || op.is_inequality();
    let mut values = stored(entity, property);
    values.iter_mut().for_each(|(_, is_visible)| *is_visible |= !compares);
    if *op != Op::Missing && values.iter().all(|(_, is_visible)| !is_visible) {
        return Held::Gap(gap(entity, property));
    }
    let is_foreign = |of: &Type| {
        *of != Type::Null && values.iter().all(|(value, _)| value.type_of().rank() != of.rank())
    };
    let foreign = op.operands().flat_map(Operand::values).map(Value::type_of).find(is_foreign);
    Held::Values(values, foreign)
}
