//! Each shape of the workload, with the searches that stand for it.
//!
//! A *search* is a shape with values for its bindings, as one visitor might send it. The values are
//! drawn from a seed of the statement's own, so all the shapes of a statement get the same values.

use std::collections::BTreeMap;

use super::Brief;
use super::sample::Sample;
use crate::application::BindingSampler;
use crate::error::{Error, Result};
use crate::formats::Place;
use crate::query::{Bindings, Keyword, Query, Shape, Statement};
use crate::rules::{Data, Diagnostic, Profile, Severity, Subject};

/// How many searches are drawn for each shape of a statement that has bindings.
const SEARCHES_A_SHAPE: usize = 64;

/// One shape to design for.
pub struct ShapeCase {
    /// The position of its statement in the workload.
    pub statement: usize,
    /// The position of its kind among the samples, and among the proposal's kinds.
    pub kind: usize,
    pub label: String,
    /// The shape as the user wrote it.
    pub written: Query,
    /// The shape's first page, as Datastore reads it if Datastore accepts it.
    pub(super) shape: Query,
    /// The shape with values. There is at least one.
    pub searches: Vec<Query>,
    /// The values of the first search.
    pub example: Bindings,
    pub runs_a_day: f64,
    /// What the rules say of the shape, beside whether Datastore accepts it.
    pub warnings: Vec<Diagnostic>,
}

impl ShapeCase {
    /// Whether each search returns every entity that matches.
    pub fn lacks_a_limit(&self) -> bool {
        self.shape.aggregates.is_empty() && self.searches[0].paging.limit.is_none()
    }
}

/// Makes a case of each shape in the brief's workload.
pub fn draw(brief: &Brief, samples: &[Sample]) -> Result<Vec<ShapeCase>> {
    let now = brief.settings.clock();
    let mut cases = Vec::new();
    for (number, statement) in brief.workload.statements.iter().enumerate() {
        let mut values_by_kind = BTreeMap::new();
        for (label, shape) in statement.shapes() {
            let written = query_of(statement, shape)?.clone();
            let kind_name = written.kind_name().unwrap_or_default();
            let kind = samples.iter().position(|sample| sample.name == kind_name).unwrap_or(0);
            let sample = &samples[kind];

            let first_page = first_page(&written, sample, brief.profile());
            let values =
                values_by_kind.entry(kind).or_insert_with(|| draw_values(brief, number, sample));
            let mut searches = Vec::new();
            for bindings in values.iter() {
                let mut search = Query { filter: first_page.filter.at(now), ..first_page.clone() };
                search.bind(bindings).map_err(|error| Place::File.fault(error).in_file(&label))?;
                searches.push(search);
            }

            cases.push(ShapeCase {
                statement: number,
                kind,
                label,
                warnings: warnings_of(&written, sample, brief.profile()),
                written,
                shape: first_page,
                searches,
                example: values.first().cloned().unwrap_or_default(),
                runs_a_day: statement.traffic() * shape.share,
            });
        }
    }
    Ok(cases)
}

/// The shape's bindings stay open, so that no stored value can get into a message.
fn warnings_of(written: &Query, sample: &Sample, profile: &Profile) -> Vec<Diagnostic> {
    let data =
        Data { kinds: &[], stats: Some(&sample.stats), elsewhere: &[], has_entity: &|_| false };
    // What a stand-in's entities have or lack is only assumed.
    let data = if sample.source.stand_in().is_some() { None } else { Some(data) };

    let mut diagnostics = Subject { data, ..Subject::new(written, profile) }.diagnose();
    diagnostics.retain(|diagnostic| diagnostic.rule.severity == Severity::Warning);
    diagnostics
}

/// The shape without its cursors or a bound offset, and with the meaning that every route must keep.
fn first_page(written: &Query, sample: &Sample, profile: &Profile) -> Query {
    let mut query = written.clone();
    query.paging.unbound.retain(|(keyword, _)| *keyword == Keyword::Limit);
    query.paging.start = None;
    query.paging.end = None;

    if Subject::new(&query, profile).accepts() {
        query.as_datastore_reads_it(|name| sample.stats.is_list(name))
    } else {
        query
    }
}

/// The values for each search of the statement at position `number`. Bindings that the settings
/// give are the same in every search.
fn draw_values(brief: &Brief, number: usize, sample: &Sample) -> Vec<Bindings> {
    let statement = &brief.workload.statements[number];
    let seed = number as u64;
    let mut sampler = BindingSampler::new(statement, &sample.entities, &sample.stats, seed);
    let count = if sampler.has_nothing_to_draw() { 1 } else { SEARCHES_A_SHAPE };

    let mut values = Vec::new();
    for _ in 0..count {
        let mut bindings = sampler.draw();
        bindings.extend(brief.settings.bindings.clone());
        values.push(bindings);
    }
    values
}

/// The query of a shape that can be designed for, or else the fault at its place in the file.
pub fn query_of<'a>(statement: &Statement, shape: &'a Shape) -> Result<&'a Query> {
    match &shape.written.query {
        Ok(query) if query.kind.is_some() => Ok(query),
        Ok(_) => Err(fault_in(statement, 0, "a query without a kind has no indexes to design")),
        Err(error) => Err(fault_in(statement, error.span.start, &error.message)),
    }
}

/// An error at a byte offset in the statement's text.
fn fault_in(statement: &Statement, offset: usize, cause: &str) -> Error {
    // Lines count from 1, and a statement that has no place in a file has line 0.
    let has_line = statement.line > 0;
    let place = match Place::in_text(statement.text(), offset) {
        Place::At(line, column) if has_line => Place::At(statement.line + line - 1, column),
        _ => Place::File,
    };
    place.fault(cause).in_file(&statement.file).into()
}
