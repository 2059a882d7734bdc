//! The last step of an overview: the figures that take data, or a stand-in for it.
//!
//! A figure is kept under all that it depends on but the data. So a trial measures only the queries
//! whose indexes it has changed, and those that it had measured before are there for comparison.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::examples::ExampleSource;
use super::rows::scanned_by;
use super::{JudgedSite, Overview};
use crate::audit::AuditedShape;
use crate::derive;
use crate::engine::Settings;
use crate::error::Result;
use crate::exec::Window;
use crate::model::{Entity, Footprint, Index, IndexLoad, KindStats, Progress, StandIn, lacking};
use crate::workspace::{KindView, Workspace};

/// A query with parameters is run with this many sets of values.
const RUNS_WITH_PARAMETERS: u64 = 4;

#[derive(Clone, Default)]
pub struct Figures {
    /// Each kind that has been looked at. One that could not be measured has the reason.
    kinds: HashMap<String, Result<Option<KindFigures>, String>>,
    /// The work of each shape on the indexes that it scans. It is `None` if it could not be run.
    shapes: HashMap<(String, Vec<Index>), Option<ShapeWork>>,
    indexes: HashMap<Index, MeanLoad>,
    /// The kinds whose figures are shown only until newer ones come. In what a task has found, they
    /// are the kinds whose older figures must go.
    outdated: HashSet<String>,
}

#[derive(Clone)]
pub struct KindFigures {
    pub stats: KindStats,
    pub stand_in: Option<StandIn>,
    /// How many entities the kind has in production, or else here.
    pub entities: u64,
    /// Whether a mean is over only some of those entities, or over made-up ones.
    pub is_estimate: bool,
    pub built_in: MeanLoad,
}

/// What the average entity has in an index.
#[derive(Clone, Copy, Default)]
pub struct MeanLoad {
    pub entries: f64,
    pub bytes: f64,
}

/// The mean work of one run.
#[derive(Clone, Copy)]
pub struct ShapeWork {
    pub entries: f64,
    pub rows: f64,
    pub reads: f64,
    /// Whether it ran on a stand-in, or with values that were only drawn as examples.
    pub is_estimate: bool,
}

impl ShapeWork {
    /// The entries that it scans for each row. A query that finds none counts as finding one.
    pub fn entries_for_a_row(&self) -> f64 {
        self.entries / self.rows.max(1.0)
    }
}

impl MeanLoad {
    fn over(entities: &[Entity], load_of: impl Fn(&Entity) -> IndexLoad) -> Self {
        let mut total = IndexLoad::default();
        for entity in entities {
            total += load_of(entity);
        }
        let count = entities.len().max(1) as f64;
        Self { entries: total.entries as f64 / count, bytes: total.bytes as f64 / count }
    }
}

fn key_of(shape: &AuditedShape) -> (String, Vec<Index>) {
    (shape.judged.request.written.text.to_string(), scanned_by(shape))
}

/// What is to be measured of one kind.
pub struct MeasuringTask {
    overview: Arc<Overview>,
    kind: String,
    /// Whether what it finds takes the place of all that is known of the kind.
    starts_afresh: bool,
    sites: Vec<Arc<JudgedSite>>,
    indexes: Vec<Index>,
}

impl Figures {
    /// The work of a site's lead shape, if it runs and has been measured.
    pub fn work_of(&self, site: &JudgedSite) -> Option<ShapeWork> {
        *self.shapes.get(&key_of(site.lead()))?
    }

    /// Whether a site's figure is still to come.
    pub fn awaits(&self, site: &JudgedSite) -> bool {
        let shape = site.lead();
        site.kind().is_some() && !shape.has_errors() && !self.shapes.contains_key(&key_of(shape))
    }

    pub fn load_of(&self, index: &Index) -> Option<MeanLoad> {
        self.indexes.get(&index.normalized()).copied()
    }

    pub fn of_kind(&self, kind: &str) -> Option<&KindFigures> {
        self.kinds.get(kind)?.as_ref().ok()?.as_ref()
    }

    pub fn has_looked_at(&self, kind: &str) -> bool {
        self.kinds.contains_key(kind)
    }

    /// Why a kind has no figures, as when its stated shares cannot hold.
    pub fn fault_of(&self, kind: &str) -> Option<&str> {
        Some(self.kinds.get(kind)?.as_ref().err()?)
    }

    /// Has these kinds measured again.
    pub fn outdate(&mut self, kinds: impl IntoIterator<Item = String>) {
        self.outdated.extend(kinds);
    }

    /// Takes in what a task has found.
    pub fn merge(&mut self, found: Self) {
        for kind in &found.outdated {
            self.shapes.retain(|(_, scanned), _| scanned.iter().all(|it| it.kind != *kind));
            self.indexes.retain(|index, _| index.kind != *kind);
        }
        self.kinds.extend(found.kinds);
        self.shapes.extend(found.shapes);
        self.indexes.extend(found.indexes);
    }

    /// The next kind that the overview lacks figures for. One kind at a time lets a trial's figures
    /// come before those of kinds that the user is not looking at.
    pub fn next_task(&mut self, overview: &Arc<Overview>) -> Option<MeasuringTask> {
        let mut kinds = overview.kinds();
        kinds.sort_by_cached_key(|kind| {
            let mut changed = overview.queries.iter().filter(|row| row.before.is_some());
            (!changed.any(|row| row.may_query(kind)), self.has_looked_at(kind))
        });
        let task = kinds.into_iter().find_map(|kind| self.task_for(kind, overview))?;
        self.outdated.remove(&task.kind);
        Some(task)
    }

    fn task_for(&self, kind: String, overview: &Arc<Overview>) -> Option<MeasuringTask> {
        let starts_afresh = !self.has_looked_at(&kind) || self.outdated.contains(&kind);

        let mut sites = Vec::new();
        for site in overview.queries.iter().flat_map(|row| row.site.iter().chain(&row.before)) {
            let can_run = site.kind() == Some(&kind) && !site.lead().has_errors();
            if can_run && (starts_afresh || self.awaits(site)) {
                sites.push(site.clone());
            }
        }

        let mut indexes = Vec::new();
        let missing = overview.standings.iter().flat_map(|standings| &standings.missing);
        for index in overview.indexes.iter().chain(overview.audit.indexes()).chain(missing) {
            let is_awaited = self.of_kind(&kind).is_some() && self.load_of(index).is_none();
            if index.kind == kind && (starts_afresh || is_awaited) {
                indexes.push(index.clone());
            }
        }

        if !starts_afresh && sites.is_empty() && indexes.is_empty() {
            return None;
        }
        let indexes = lacking(&[], &indexes);
        Some(MeasuringTask { overview: overview.clone(), kind, starts_afresh, sites, indexes })
    }
}

impl MeasuringTask {
    /// Fails only if it is cancelled. Any other fault is one of the kind's figures.
    pub fn run(self, workspace: &Workspace, progress: &Progress) -> Result<Figures> {
        let mut found = Figures::default();
        let figures = self.measure(&mut found, workspace, progress);
        progress.check()?;

        found.kinds.insert(self.kind.clone(), figures.map_err(|error| error.to_string()));
        for site in &self.sites {
            found.shapes.entry(key_of(site.lead())).or_default();
        }
        if self.starts_afresh {
            found.outdated.insert(self.kind);
        }
        Ok(found)
    }

    /// Gives `None` for a kind with neither data nor a stand-in.
    fn measure(
        &self,
        found: &mut Figures,
        workspace: &Workspace,
        progress: &Progress,
    ) -> Result<Option<KindFigures>> {
        let application = &self.overview.audit.application;
        let data =
            workspace.data_of(&application.setup.defaults.partition, &self.kind, progress)?;
        // A kind may be in several namespaces, and then its largest stands for the others.
        let same_name = data.kinds().filter(|kind| kind.name == self.kind);
        let Some(kind) = same_name.max_by_key(|kind| kind.stats.entities) else { return Ok(None) };
        let source = ExampleSource::of(KindView { snapshot: &data, kind }, progress)?;

        for site in &self.sites {
            if let Entry::Vacant(unmeasured) = found.shapes.entry(key_of(site.lead())) {
                unmeasured.insert(run(site, &source, workspace, progress)?);
            }
        }

        let mut saved = source.entities;
        for entity in &mut saved {
            derive::attach(entity, data.recipes());
        }
        for index in &self.indexes {
            let load = MeanLoad::over(&saved, |it| IndexLoad::composite(it, &index.factors(it)));
            found.indexes.insert(index.normalized(), load);
        }

        let stand_in = data.stand_in().cloned();
        let stated = application.workload().entities.get(&self.kind).copied();
        let entities = stated.or(stand_in.as_ref().map(|it| it.entities));
        let entities = entities.unwrap_or(kind.stats.entities);
        Ok(Some(KindFigures {
            stats: kind.stats.clone(),
            entities,
            is_estimate: stand_in.is_some() || saved.len() as u64 != entities,
            built_in: MeanLoad::over(&saved, |entity| Footprint::of(entity, []).built_in),
            stand_in,
        }))
    }
}

/// Runs a site's lead shape as it is written. Gives `None` if no values make it run.
fn run(
    site: &JudgedSite,
    source: &ExampleSource<'_>,
    workspace: &Workspace,
    progress: &Progress,
) -> Result<Option<ShapeWork>> {
    let judged = &site.lead().judged;
    let Some(query) = judged.query() else { return Ok(None) };
    let has_parameters = !query.unbound().is_empty();
    let runs = if has_parameters { RUNS_WITH_PARAMETERS } else { 1 };

    let mut mean = ShapeWork { entries: 0.0, rows: 0.0, reads: 0.0, is_estimate: has_parameters };
    for seed in 0..runs {
        let bindings = source.draw(site.statement(), query, seed);
        let settings = Settings { bindings, rewrite: false, ..judged.settings().clone() };
        let routing = workspace.route(settings.request(query.clone()), progress)?;
        let report = routing.collect(&Window::COUNT_ONLY, progress)?;
        let Some(answered) = report.answered() else { return Ok(None) };

        mean.entries += answered.run.tree.entries as f64 / runs as f64;
        mean.rows += answered.run.rows as f64 / runs as f64;
        mean.reads += answered.reads() as f64 / runs as f64;
        mean.is_estimate |= report.judged().stand_in().is_some();
    }
    Ok(Some(mean))
}
