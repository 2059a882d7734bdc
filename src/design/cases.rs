//! Each shape of the workload, with the searches that stand for it.

use super::Brief;
use super::sample::{Sample, query_of};
use crate::advise::BindingSampler;
use crate::error::Result;
use crate::query::{Bindings, Keyword, Query};
use crate::rules::Subject;

/// For a statement with bindings. All its shapes use the same values.
const SEARCHES: usize = 64;

pub struct Case {
    /// Places in the workload and among the kinds.
    pub statement: usize,
    pub kind: usize,
    pub label: String,
    /// As the user wrote it.
    pub written: Query,
    /// As Datastore reads it, if Datastore accepts it.
    pub(super) shape: Query,
    /// The shape with values.
    pub searches: Vec<Query>,
    /// The values of the first search.
    pub example: Bindings,
    pub runs_a_day: f64,
}

pub fn draw(brief: &Brief, samples: &[Sample]) -> Result<Vec<Case>> {
    let (mut cases, now) = (Vec::new(), brief.settings.clock());
    for (number, statement) in brief.workload.statements.iter().enumerate() {
        for (label, shape) in statement.shapes() {
            let written = query_of(statement, shape)?.clone();
            let kind =
                samples.iter().position(|it| Some(&*it.name) == written.kind_name()).unwrap_or(0);
            let Sample { entities, stats, .. } = &samples[kind];
            let mut open = written.clone();
            open.paging.unbound.retain(|(keyword, _)| *keyword == Keyword::Limit);
            (open.paging.start, open.paging.end) = (None, None);
            if Subject::new(&open, brief.profile()).accepts() {
                open = open.as_datastore_reads_it(|name| stats.is_list(name));
            }

            let mut drawer = BindingSampler::new(statement, entities, stats, number as u64);
            let (mut searches, mut example) = (Vec::new(), None);
            for _ in 0..if drawer.has_nothing_to_draw() { 1 } else { SEARCHES } {
                let mut bindings = drawer.draw();
                bindings.extend(brief.settings.bindings.clone());
                let mut search = Query { filter: open.filter.at(now), ..open.clone() };
                search
                    .bind(&bindings)
                    .map_err(|error| crate::formats::Place::File.fault(error).in_file(&label))?;
                searches.push(search);
                example.get_or_insert(bindings);
            }
            let (example, runs_a_day) =
                (example.unwrap_or_default(), statement.traffic() * shape.share);
            cases.push(Case {
                statement: number,
                kind,
                label,
                written,
                shape: open,
                searches,
                example,
                runs_a_day,
            });
        }
    }
    Ok(cases)
}
