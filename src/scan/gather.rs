//! Puts together what all the entry functions observed of each site.
//!
//! One site may be observed from several entry functions, which need not see it equally well:
//!
//! ```text
//! def by(name, value): return Book.query(GenericProperty(name) == value)
//! def page(request):   by("shelf", request.shelf).fetch()
//! ```
//!
//! From `by` the property is unknown, and from `page` it is `shelf`. The first observation is
//! *superseded*, and gives no shape. It leaves only the doubt that there may be other callers.

use std::collections::BTreeMap;
use std::path::Path;

use super::callers::FunctionSummaries;
use super::comments::{self, Directive, IgnoredCalls};
use super::files::{SourceFile, read_source_text};
use super::interpreter::{AnalysisCache, UseKind};
use super::project::Project;
use super::shapes::{ShapeSet, SiteShape};
use super::summaries::{FunctionSummary, Observation};
use super::symbolic::CallLocation;
use super::unindexed::{models_of, unindexed_properties};
use super::{Doubt, Site};
use crate::model::text::joined;
use crate::model::unique;
use crate::query::{Certainty, DeclaredKinds, Excerpt, Filter, MAX_SHAPES, Reach, Refusal};

/// An excerpt shows this many lines before the chain of calls that starts a query.
const LINES_BEFORE: u32 = 2;
/// It shows at most this many lines of that chain.
const MAX_CHAIN_LINES: u32 = 9;
const LINES_AFTER: u32 = 9;
const MAX_LINE_BYTES: usize = 400;

/// An observation, with the summary of the entry function that made it.
#[derive(Clone, Copy)]
struct SiteWitness<'a> {
    summary: &'a FunctionSummary,
    observation: &'a Observation,
}

impl SiteWitness<'_> {
    /// Whether it should give way to an observation that saw the query used, or saw its arguments.
    fn is_provisional(self) -> bool {
        self.observation.use_kind == UseKind::Unused
            || (self.summary.is_called && self.observation.decoded.needs.any())
    }

    /// What a test does with production's site raises no doubt about it, and supersedes nothing.
    fn has_say_in(self, site_file: &SourceFile) -> bool {
        site_file.is_test || !self.summary.is_test
    }

    /// How sure its shape is. The shape is partial if the code may add to it before running it.
    fn certainty(self, project: &Project<'_>) -> Certainty {
        if self.summary.is_test {
            return Certainty::Test;
        }
        let Observation { decoded, use_kind, certainty, .. } = self.observation;
        let is_read_in_full = decoded.doubts.iter().all(Doubt::leaves_shapes_whole);
        let callers_may_add =
            decoded.needs.any() || (*use_kind == UseKind::Returned && self.summary.is_called);
        if !is_read_in_full || callers_may_add {
            return Certainty::Partial;
        }
        // Whoever pastes a query is not expected to paste its model too.
        let has_guessed_names =
            !project.is_fragment() && decoded.doubts.iter().any(Doubt::makes_names_a_guess);
        if decoded.is_guess || has_guessed_names { Certainty::Possible } else { *certainty }
    }

    /// The call that makes its shape, or `None` if the site's own function does. A caller that only
    /// runs what a helper returns does not make the shape. `builders` are the witnesses that return
    /// their query, read in full.
    fn maker(self, builders: &[SiteWitness<'_>]) -> Option<CallLocation> {
        let own = self.observation;
        own.caller?;
        let parts = own.decoded.query.shape_parts();
        let on_the_way = builders.iter().map(|builder| builder.observation).filter(|built| {
            built.size() == own.size()
                && built.caller.is_none_or(|call| own.decoded.calls.contains(&call))
                && built.decoded.query.shape_parts() == parts
        });
        // The innermost of them has come through the fewest calls.
        let innermost = on_the_way.min_by_key(|built| built.decoded.calls.len());
        // A refusal may be due to the call that runs it.
        match innermost {
            Some(built) if built.decoded.refusal == own.decoded.refusal => built.caller,
            _ => own.caller,
        }
    }

    fn reach(self, project: &Project<'_>, builders: &[SiteWitness<'_>]) -> Reach {
        let decoded = &self.observation.decoded;
        let caller = self.maker(builders);
        let library = decoded.library.name;
        Reach {
            standing: self.certainty(project),
            caller: caller.map(|call| (project.source(call.file).name.clone(), call.line)),
            refusal: decoded
                .refusal
                .clone()
                .map(|cause| Refusal { library: library.to_owned(), cause }),
        }
    }

    /// The reasons that it still gives for doubting the site, once another has superseded it.
    fn lasting_doubts(self) -> Vec<Doubt> {
        let decoded = &self.observation.decoded;
        let mut doubts = Vec::new();
        for doubt in &decoded.doubts {
            if let Some(parameter) = doubt.parameter() {
                doubts.push(Doubt::Callers(parameter.to_owned()));
            }
            // An object may be made in one place and used in another, which no caller then shows.
            if *doubt == Doubt::Kind && decoded.needs.receiver {
                doubts.push(Doubt::Kind);
            }
        }
        doubts
    }
}

/// The sites in the order of their locations, without those that a comment silences.
pub fn gather_sites(
    project: &Project<'_>,
    cache: &mut AnalysisCache,
    summaries: &FunctionSummaries,
) -> Vec<Site> {
    let mut witnesses_by_site: BTreeMap<CallLocation, Vec<SiteWitness<'_>>> = BTreeMap::new();
    for summary in summaries.values() {
        for observation in &summary.observations {
            let witnesses = witnesses_by_site.entry(observation.decoded.site).or_default();
            witnesses.push(SiteWitness { summary, observation });
        }
    }

    let mut ignored = IgnoredCalls::default();
    let mut sites = Vec::new();
    for (location, witnesses) in witnesses_by_site {
        sites.extend(make_site(project, cache, &mut ignored, location, &witnesses));
    }
    sites
}

fn make_site(
    project: &Project<'_>,
    cache: &mut AnalysisCache,
    ignored: &mut IgnoredCalls,
    location: CallLocation,
    witnesses: &[SiteWitness<'_>],
) -> Option<Site> {
    let file = project.source(location.file);
    let first = witnesses.first()?;
    let library = first.observation.decoded.library;

    let (shapes, mut doubts) = match comments::directive_at(&file.text, location) {
        Some(Directive::Ignore) => return None,
        Some(Directive::Gql(statements)) => comments::shapes_of(&statements),
        None => observed_shapes(project, file, ignored, witnesses),
    };
    // Comments at its callers may have silenced every shape.
    if shapes.is_empty() && doubts.iter().all(|doubt| matches!(doubt, Doubt::Callers(_))) {
        return None;
    }
    if let Some(function) = first.summary.sites.get(&location)
        && project.function(*function).has_syntax_error
    {
        doubts.push(Doubt::SyntaxError);
    }
    if shapes.has_overflowed {
        doubts.push(Doubt::TooManyShapes);
    }
    // Whoever pastes a query is not expected to paste its model too.
    if project.is_fragment() {
        doubts.retain(|doubt| !matches!(doubt, Doubt::Model(_)));
    }

    let shapes = shapes.finish();
    let models: Vec<_> =
        witnesses.iter().filter_map(|it| it.observation.decoded.model.clone()).collect();
    let mut unindexed = Vec::new();
    let mut declared = DeclaredKinds::new();
    for shape in &shapes {
        let Some(kind) = shape.query.kind_name() else { continue };
        let models = models_of(kind, project, cache, location.file, library, &models);
        unindexed.extend(unindexed_properties(project, library, &models, &shape.query));
        if let Some(model) = models.first() {
            declared.entry(kind.to_owned()).or_insert_with(|| model.declared_properties());
        }
    }

    Some(Site {
        excerpt: excerpt(&file.name, &file.text, location.first_line, location.line),
        is_test: file.is_test,
        is_split: library.splits_or
            && !has_unsplit_list(witnesses)
            && shapes.iter().any(|shape| has_branches(&shape.query.filter)),
        library: library.name,
        shapes,
        doubts: unique(doubts),
        unindexed: unique(unindexed),
        models: declared,
    })
}

/// A site's shapes, and the reasons why it may have others.
fn observed_shapes(
    project: &Project<'_>,
    file: &SourceFile,
    ignored: &mut IgnoredCalls,
    witnesses: &[SiteWitness<'_>],
) -> (ShapeSet, Vec<Doubt>) {
    let has_firm_witness = witnesses.iter().any(|it| it.has_say_in(file) && !it.is_provisional());
    let is_split_here = has_unsplit_list(witnesses);
    let mut builders = witnesses.to_vec();
    builders.retain(|it| {
        it.observation.use_kind == UseKind::Returned && it.observation.decoded.doubts.is_empty()
    });
    builders.truncate(MAX_SHAPES);

    // If not all the shapes will fit, the surest and simplest are to be kept.
    let mut witnesses = witnesses.to_vec();
    if witnesses.len() > MAX_SHAPES {
        witnesses.sort_by_cached_key(|it| (it.observation.certainty, it.observation.size()));
    }

    let mut shapes = ShapeSet::default();
    let mut doubts = Vec::new();
    for witness in witnesses {
        let decoded = &witness.observation.decoded;
        if decoded.calls.iter().any(|call| ignored.contains(project.source(call.file), *call)) {
            continue;
        }
        let is_superseded = has_firm_witness && witness.is_provisional();
        if is_superseded {
            if witness.has_say_in(file) {
                doubts.extend(witness.lasting_doubts());
            }
            continue;
        }

        let queries = if is_split_here { decoded.requests() } else { vec![decoded.query.clone()] };
        for query in queries {
            shapes.add(SiteShape { query, reach: witness.reach(project, &builders) });
        }
        if witness.has_say_in(file) {
            doubts.extend_from_slice(&decoded.doubts);
        }
    }
    (shapes, doubts)
}

/// A statement says only that all its branches are sent apart, or that none are. So the branches of
/// a site that sends some IN whole are made into shapes of their own.
fn has_unsplit_list(witnesses: &[SiteWitness<'_>]) -> bool {
    witnesses.iter().any(|witness| !witness.observation.decoded.unsplit_lists.is_empty())
}

/// Whether a filter has an OR or an IN.
fn has_branches(filter: &Filter) -> bool {
    // A filter with neither is its own only branch.
    filter.branches() != Some(vec![filter.clone()])
}

/// The code around a line of a source file, as the file is now.
pub fn read_excerpt(file: &str, line: u32) -> Option<Excerpt> {
    let text = read_source_text(Path::new(file)).ok()?;
    Some(excerpt(file, &text, line, line))
}

/// The code around a call on `line`, in a chain of calls that starts on `chain_start`.
pub fn excerpt(file: &str, text: &str, chain_start: u32, line: u32) -> Excerpt {
    let chain_start = chain_start.max(line.saturating_sub(MAX_CHAIN_LINES));
    // Lines count from 1.
    let first_line = chain_start.saturating_sub(LINES_BEFORE).max(1);
    let last_line = line + LINES_AFTER;

    let lines = text.lines().take(last_line as usize).skip(first_line as usize - 1);
    let shortened = lines.map(|line| &line[..line.floor_char_boundary(MAX_LINE_BYTES)]);
    Excerpt { file: file.to_owned(), line, first_line, text: joined(shortened, "\n") }
}
