//! What all the functions found, put together for each place where a query is started.

use std::collections::BTreeMap;

use super::decode::UNKNOWN_KIND;
use super::files::SourceFile;
use super::findings::{Finding, Findings};
use super::follow::{Follower, How};
use super::project::{FunctionId, Project};
use super::shapes::{Found, Shapes};
use super::term::Spot;
use super::{Doubt, Memory, comments, notation};
use crate::model::text::joined;
use crate::model::{KEY, Value, unique};
use crate::query::{
    Certainty, Cmp, Excerpt, MAX_SHAPES, Op, Operand, Query, Reach, StatementTree, Unindexed,
};

#[derive(Clone, Debug)]
pub struct Site {
    pub excerpt: Excerpt,
    pub is_test: bool,
    /// Whether it has an OR or an IN that its library sends as separate queries.
    pub is_split: bool,
    pub library: &'static str,
    pub shapes: Vec<Found>,
    /// Why there may be other shapes than these.
    pub doubts: Vec<Doubt>,
    /// Of the properties that its shapes name.
    pub unindexed: Vec<Unindexed>,
}

const LINES_BEFORE: u32 = 2;
const LINES_AFTER: u32 = 9;
const MAX_LINE_BYTES: usize = 400;

impl Site {
    /// Why there may be other shapes than its own.
    pub fn unresolved(&self) -> Option<String> {
        (!self.doubts.is_empty()).then(|| joined(&self.doubts, "; "))
    }

    /// GQL that makes exactly its shapes.
    pub fn statements(&self) -> Vec<String> {
        printed(&self.trees_of(|_| true))
    }

    /// The statements that make exactly those of its shapes that can be judged as production's.
    pub fn production_trees(&self) -> Vec<StatementTree> {
        self.trees_of(is_run_in_production)
    }

    /// The GQL of what can be judged as production's, and of the rest.
    pub fn statements_by_use(&self) -> (Vec<String>, Vec<String>) {
        let others = self.trees_of(|shape| !is_run_in_production(shape));
        (printed(&self.production_trees()), printed(&others))
    }

    fn trees_of(&self, is_wanted: fn(&Found) -> bool) -> Vec<StatementTree> {
        let wanted = self.shapes.iter().filter(|shape| is_wanted(shape));
        let queries: Vec<_> = wanted.map(|shape| &shape.query).collect();
        notation::statements(&queries)
    }

    /// Empty for a kindless query. `None` if it is unknown, or is not always the same.
    pub fn kind(&self) -> Option<&str> {
        match unique(self.shapes.iter().map(|it| it.query.kind_name().unwrap_or_default()))[..] {
            [only] if only != UNKNOWN_KIND => Some(only),
            _ => None,
        }
    }
}

/// A shape of an unknown kind is run too, but there is nothing to judge it against.
fn is_run_in_production(shape: &Found) -> bool {
    shape.reach.standing != Certainty::Test && shape.query.kind_name() != Some(UNKNOWN_KIND)
}

fn printed(trees: &[StatementTree]) -> Vec<String> {
    trees.iter().map(StatementTree::to_string).collect()
}

pub fn gather(
    project: &Project<'_>,
    memory: &mut Memory,
    results: &BTreeMap<FunctionId, Findings>,
) -> Vec<Site> {
    let mut by_site = BTreeMap::<Spot, Vec<(&Findings, &Finding)>>::new();
    for findings in results.values() {
        for finding in &findings.all {
            by_site.entry(finding.decoded.site).or_default().push((findings, finding));
        }
    }
    by_site
        .into_iter()
        .filter_map(|(spot, findings)| site(project, memory, spot, &findings))
        .collect()
}

/// `None` if a comment silences it.
fn site(
    project: &Project<'_>,
    memory: &mut Memory,
    spot: Spot,
    all: &[(&Findings, &Finding)],
) -> Option<Site> {
    let (file, (findings, first)) = (project.units[spot.file].file, all.first()?);
    let (mut shapes, mut doubts) = match comments::beside(&file.text, spot) {
        Some(comments::Says::Ignore) => return None,
        Some(comments::Says::Gql(statements)) => comments::shapes(&statements),
        None => merged(project, all),
    };
    if findings.sites.get(&spot).is_some_and(|id| project.function(*id).has_syntax_error) {
        doubts.push(Doubt::SyntaxError);
    }
    doubts.extend(shapes.is_full.then_some(Doubt::TooManyShapes));
    doubts.retain(|doubt| !(project.is_fragment && matches!(doubt, Doubt::Model(_))));
    let shapes = std::mem::take(&mut shapes).finish();
    let unindexed =
        shapes.iter().flat_map(|it| unindexed_in(project, memory, spot, &it.query, all));
    Some(Site {
        excerpt: excerpt(file, spot),
        is_test: file.is_test,
        is_split: first.decoded.library.splits_or
            && shapes
                .iter()
                .any(|it| it.query.filter.branches() != Some(vec![it.query.filter.clone()])),
        library: first.decoded.library.name,
        unindexed: unique(unindexed.collect::<Vec<_>>()),
        shapes,
        doubts: unique(doubts),
    })
}

fn excerpt(file: &SourceFile, spot: Spot) -> Excerpt {
    let first_line = spot
        .first_line
        .max(spot.line.saturating_sub(LINES_AFTER))
        .saturating_sub(LINES_BEFORE)
        .max(1);
    let lines =
        file.text.lines().take((spot.line + LINES_AFTER) as usize).skip(first_line as usize - 1);
    let text = joined(lines.map(|line| &line[..line.floor_char_boundary(MAX_LINE_BYTES)]), "\n");
    Excerpt { file: file.name.clone(), line: spot.line, first_line, text }
}

fn merged(project: &Project<'_>, all: &[(&Findings, &Finding)]) -> (Shapes, Vec<Doubt>) {
    let (mut shapes, mut doubts) = (Shapes::default(), Vec::new());
    // What callers make of a query is better than what its function can say alone.
    let is_outdone = |(findings, finding): &&(&Findings, &Finding)| {
        finding.how == How::Unused || (findings.is_called && finding.decoded.needs_callers)
    };
    let is_in_test = project.units[all[0].1.decoded.site.file].file.is_test;
    let counts = |findings: &Findings| is_in_test || !findings.is_test;
    let has_better = all.iter().any(|it| counts(it.0) && !is_outdone(&it));
    // Where not all will fit, the simplest are kept.
    let mut all = all.to_vec();
    if all.len() > MAX_SHAPES {
        all.sort_by_cached_key(|(_, it)| (it.standing, it.decoded.query.mentions().count()));
    }
    for pair @ (findings, Finding { decoded, how, standing, spot }) in &all {
        let own = decoded.doubts.iter().filter(|_| counts(findings));
        if has_better && is_outdone(&pair) {
            doubts.extend(
                own.filter_map(Doubt::parameter).map(|name| Doubt::Callers(name.to_owned())),
            );
            continue;
        }
        doubts.extend(own.cloned());
        let is_whole =
            decoded.doubts.iter().all(Doubt::leaves_shapes_whole) && !decoded.needs_callers;
        let is_final = !(*how == How::Returned && findings.is_called);
        let standing = match findings.is_test {
            true => Certainty::Test,
            false if is_whole && is_final => *standing,
            false => Certainty::Partial,
        };
        let caller = spot.map(|it| (project.units[it.file].file.name.clone(), it.line));
        shapes.add(Found { query: decoded.query.clone(), reach: Reach { standing, caller } });
    }
    (shapes, doubts)
}

/// A query that names its kind by a string is of the model of that name, if the source has one.
fn unindexed_in(
    project: &Project<'_>,
    memory: &mut Memory,
    spot: Spot,
    query: &Query,
    all: &[(&Findings, &Finding)],
) -> Vec<Unindexed> {
    let Some(kind) = query.kind_name() else { return Vec::new() };
    let library = all[0].1.decoded.library;
    let mut models: Vec<_> = all
        .iter()
        .filter_map(|it| it.1.decoded.model.clone())
        .filter(|it| it.kind == kind)
        .collect();
    if models.is_empty() && library.models != super::libraries::Models::None {
        let class =
            project.nearest_class(spot.file, kind).filter(|class| project.sees(spot.file, class.0));
        models.extend(
            class.and_then(|it| Follower::new(project, memory, FunctionId(it.0, 0)).model(it)),
        );
    }
    let unindexed = |name: &str| {
        let mut declared = models.iter().filter_map(|model| model.property(name));
        let property =
            declared.clone().next().filter(|_| name != KEY && declared.all(|it| !it.is_indexed))?;
        let file = project.units[property.file].file.name.clone();
        Some(Unindexed {
            kind: kind.to_owned(),
            property: name.to_owned(),
            file,
            line: property.line,
        })
    };
    let seeks_null = |name: &str| {
        let null = Op::Compare(Cmp::Eq, Operand::Value(Value::Null));
        library.indexes_null && query.filter.tests().any(|it| it.property == name && it.op == null)
    };
    query
        .mentions()
        .filter(|(name, _)| !seeks_null(name))
        .filter_map(|(name, _)| unindexed(name))
        .collect()
}
