//! Advised index sets: enough for their workload, and no larger than they need be.

use std::convert::Infallible;

use fastrand::Rng;

use crate::advise::IndexGoal;
use crate::advise::index_set::{self, Measurement};
use crate::application::{Application, Setup};
use crate::audit::{Audit, Demand, IndexFault, IndexFinding, Strictness};
use crate::engine::Verdict;
use crate::model::text::joined;
use crate::model::{Index, Progress, WriteLimits};
use crate::query::Query;
use crate::rules::Profile;
use crate::testing::fixture::{Fixture, entity, index, parsed, request};
use crate::testing::random::{self, Dice, KIND, PROPERTIES};
use crate::testing::{assert_no_faults, seeds};
use crate::workspace::Explosion;

fn advise(
    workload: &[String],
    profile: &Profile,
    goal: IndexGoal,
    existing: &[Index],
) -> Vec<Index> {
    let demand = |gql: &String| Demand {
        label: gql.clone(),
        query: parsed(gql),
        weight: 1.0,
        has_values: true,
    };
    let demands: Vec<_> = workload.iter().map(demand).collect();
    // Makes `balanced` find the merges of sorted queries wasteful, and no others.
    let measure = |query: &Query, _: &[Index]| {
        Ok::<_, Infallible>(Measurement { entries: 1000 * query.order.len() as u64, rows: 1 })
    };
    index_set::choose(&demands, profile, goal, existing, Some(&measure)).unwrap().indexes
}

fn verdict(gql: &str, profile: &'static Profile, indexes: &[Index]) -> Verdict {
    request(gql, profile).with(|it| it.indexes = Some(indexes.into())).judge(None).verdict()
}

fn serves(workload: &[String], profile: &'static Profile, indexes: &[Index]) -> bool {
    workload.iter().all(|gql| verdict(gql, profile, indexes) == Verdict::Ok)
}

fn accepted_query(rng: &mut Rng, profile: &'static Profile) -> String {
    loop {
        let clause = |rng: &mut Rng| match rng.u8(..3) {
            0 => random::condition(rng, 1, false, &random::native_test),
            _ => format!("{} = {}", rng.pick(&["n", "s", "l"]), rng.u8(..2)),
        };
        let clauses = rng.several(0, 3, clause);
        let gql = random::query(rng, clauses, &["n", "t", "m"]);
        if verdict(&gql, profile, &[]) != Verdict::Rejected {
            return gql;
        }
    }
}

#[test]
fn advice_serves_the_workload_and_the_fewest_has_none_to_spare() {
    let (mut faults, mut advised) = (Vec::new(), 0);
    for mut rng in seeds(30) {
        let profile = rng.pick(&Profile::ALL);
        let workload = rng.several(2, 6, |rng| accepted_query(rng, profile));
        let existing = rng.several(0, 3, |rng| index(KIND, &random::columns(rng, PROPERTIES)));
        for goal in [IndexGoal::Fewest, IndexGoal::Balanced, IndexGoal::Fastest] {
            let indexes = advise(&workload, profile, goal, &existing);
            advised += indexes.len();
            let is_spare =
                |at| serves(&workload, profile, &[&indexes[..at], &indexes[at + 1..]].concat());
            let fault = match goal {
                _ if !serves(&workload, profile, &indexes) => "too few",
                IndexGoal::Fewest if (0..indexes.len()).any(is_spare) => "too many",
                _ => continue,
            };
            let (queries, indexes) = (workload.join("\n"), joined(&indexes, " "));
            faults.push(format!("{} {goal:?}: {fault}: {indexes}\n{queries}", profile.name));
        }
    }
    assert_no_faults(faults);
    assert!(advised > 100);
}

/// A sorted query, or an index, in a model of merging that owes nothing to the planner.
#[derive(Clone)]
struct SortedShape {
    ancestor: bool,
    equal: Vec<&'static str>,
    columns: Vec<&'static str>,
}

impl SortedShape {
    fn gql(&self) -> String {
        let ancestor = self.ancestor.then(|| "__key__ HAS ANCESTOR KEY(P, 1)".to_owned());
        let filters = self.equal.iter().map(|name| format!("{name} = 1")).chain(ancestor);
        let filter = joined(filters, " AND ");
        let keyword = if filter.is_empty() { "" } else { "WHERE" };
        let order = self.columns.join(", ");
        format!("SELECT * FROM K {keyword} {filter} ORDER BY {order}")
    }

    /// The equalities that `index` takes up, if it can take part.
    fn prefix_in<'a>(&self, index: &'a Self) -> Option<&'a [&'static str]> {
        let prefix = index.columns.strip_suffix(&self.columns[..])?;
        let fits = prefix.iter().all(|name| self.equal.contains(name));
        (fits && self.ancestor >= index.ancestor).then_some(prefix)
    }

    fn is_served_by(&self, indexes: &[&Self]) -> bool {
        let usable = || indexes.iter().filter_map(|it| Some((it.ancestor, self.prefix_in(it)?)));
        let is_built_in = !self.ancestor && self.equal.is_empty() && self.columns.len() == 1;
        let covered = |name| usable().any(|(_, prefix)| prefix.contains(name));
        is_built_in
            || usable().any(|(ancestor, _)| ancestor == self.ancestor)
                && self.equal.iter().all(covered)
    }
}

fn subset(names: &[&'static str], mask: u8) -> Vec<&'static str> {
    names.iter().zip(0..).filter(|(_, at)| mask >> at & 1 == 1).map(|(name, _)| *name).collect()
}

/// Whether `more` of `pool` can complete `chosen`. Tries every combination.
fn can_serve<'a>(
    queries: &[SortedShape],
    chosen: &mut Vec<&'a SortedShape>,
    pool: &'a [SortedShape],
    more: usize,
) -> bool {
    if more == 0 {
        return queries.iter().all(|query| query.is_served_by(chosen));
    }
    (0..pool.len()).any(|at| {
        chosen.push(&pool[at]);
        let found = can_serve(queries, chosen, &pool[at + 1..], more - 1);
        chosen.pop();
        found
    })
}

#[test]
fn the_fewest_is_as_small_as_an_exhaustive_search_finds() {
    let mut merged = 0;
    for mut rng in seeds(40) {
        let queries = rng.several(3, 6, |rng| {
            let columns =
                rng.pick(&[&["z"][..], &["z"], &["z"], &["z"], &["c", "z"], &["z DESC"]]).to_vec();
            let mut equal = subset(&["a", "b", "c"], rng.u8(..8));
            equal.retain(|name| !columns.contains(name));
            SortedShape { ancestor: rng.one_in(4), equal, columns }
        });
        let every = (0..32).map(|mask: u8| {
            let last = if mask & 8 == 0 { "z" } else { "z DESC" };
            let columns = [subset(&["a", "b", "c"], mask), vec![last]].concat();
            SortedShape { ancestor: mask >= 16, equal: Vec::new(), columns }
        });
        let pool: Vec<_> =
            every.filter(|it| queries.iter().any(|query| query.prefix_in(it).is_some())).collect();
        let least =
            (0..=queries.len()).find(|size| can_serve(&queries, &mut Vec::new(), &pool, *size));
        let workload: Vec<_> = queries.iter().map(SortedShape::gql).collect();
        let size = |goal| advise(&workload, &Profile::LEGACY, goal, &[]).len();
        assert_eq!(Some(size(IndexGoal::Fewest)), least, "{workload:#?}");
        merged += usize::from(least < Some(size(IndexGoal::Fastest)));
    }
    assert!(merged > 3);
}

#[test]
fn four_optional_filters_and_four_sorts_need_sixty_indexes_or_sixteen() {
    let query = |n: u8| SortedShape {
        ancestor: false,
        equal: subset(&["owner", "size", "coloration", "tag"], n),
        columns: vec![
            ["added DESC", "rating DESC", "comments DESC", "downloads DESC"][usize::from(n / 16)],
        ],
    };
    let workload: Vec<_> = (0..64).map(|n| query(n).gql()).collect();
    for (goal, count) in [(IndexGoal::Fastest, 60), (IndexGoal::Fewest, 16)] {
        let indexes = advise(&workload, &Profile::LEGACY, goal, &[]);
        assert_eq!(indexes.len(), count);
        assert!(serves(&workload, &Profile::LEGACY, &indexes));
    }
}

#[test]
fn three_tags_by_three_collaborators_is_nine_entries_and_six_when_split() {
    let task = entity("K, 1", "tags = ['a', 'b', 'c']; collaborators = [1, 2, 3]; created = 1");
    let (both, fixture) =
        (index(KIND, "tags collaborators created"), Fixture::new(&[task], Vec::new()));
    let explosion =
        &Explosion::of(&[both], &fixture.snapshot, &WriteLimits::TODAY, &Progress::default())
            .unwrap()[0];
    assert_eq!((explosion.most(), explosion.typical()), (9, 9));
    let halves = vec![index(KIND, "tags created"), index(KIND, "collaborators created")];
    assert_eq!(explosion.split(), Some((halves, 6)));
}

fn lint(indexes: &[Index]) -> Vec<IndexFinding> {
    let mut application = Application::unknown(Setup::under(&Profile::FIRESTORE));
    application.indexes.file.indexes = indexes.to_vec();
    Audit::of(application, Strictness::Lenient).all_index_findings(&Progress::default()).unwrap()
}

#[test]
fn lint_knows_no_leftmost_prefix_rule() {
    let findings = |set: &[&str]| {
        let indexes: Vec<_> = set.iter().map(|columns| index(KIND, columns)).collect();
        let found = lint(&indexes);
        found.iter().map(|finding| (finding.fault.rule().id, finding.position)).collect::<Vec<_>>()
    };
    assert_eq!(findings(&["a b", "a b c"]), []);
    assert_eq!(findings(&["a c", "b c", "a b c"]), [("mergeable-index", Some(2))]);
    assert_eq!(findings(&["a b", "a b __key__"]), [("duplicate-index", Some(1))]);
}

#[test]
fn mergeable_notes_hold_when_all_are_followed() {
    let mut notes = 0;
    for mut rng in seeds(300) {
        let mut names = ["a", "b", "c", "d"];
        let mut some_index = || {
            rng.shuffle(&mut names);
            Index::new(
                "K",
                names[..rng.usize(1..4)]
                    .iter()
                    .chain(&["z"])
                    .map(|name| crate::model::Column::asc(*name)),
            )
        };
        let indexes: Vec<_> = (0..12).map(|_| some_index()).collect();
        let (mut removed, mut relied_on) = (Vec::new(), Vec::new());
        for finding in lint(&indexes) {
            if let IndexFault::Mergeable { index, others, .. } = finding.fault {
                removed.push(index);
                relied_on.extend(others);
            }
        }
        assert!(removed.iter().all(|index| !relied_on.contains(index)), "{indexes:?}");
        notes += removed.len();
    }
    assert!(notes > 100);
}
