//! What an application's shapes ask of its indexes.
//!
//! A shape that Datastore accepts asks for its own indexes. One that it rejects asks for those of
//! its rewrite, which depends on the recipes and on the data.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::{Audit, AuditedShape};
use crate::application::BindingSampler;
use crate::engine::{Routing, Verdict};
use crate::error::Result;
use crate::model::{Entity, Progress};
use crate::plan::Route;
use crate::query::Query;
use crate::rules::Diagnostic;
use crate::workspace::KindView;

/// How many entities a binding's example value is drawn from.
const EXAMPLE_ENTITIES: u64 = 200;
/// A rewrite asks for other indexes only if they would bring its reads under this share of today's.
const WORTH_A_CHANGE: f64 = 0.9;

/// A query that the profile accepts, with a value for every operand.
#[derive(Clone, Debug)]
pub struct Demand {
    /// Where it was written.
    pub label: String,
    pub query: Query,
    pub weight: f64,
    /// False if its values are placeholders, so that running it would measure nothing.
    pub has_values: bool,
}

#[derive(Default)]
pub struct Demands {
    /// What Datastore is asked, with the indexes that are declared now.
    pub today: Vec<Demand>,
    /// What Datastore would be asked if any index could be had.
    pub ideal: Vec<Demand>,
    pub rejected: Vec<Rejection>,
    /// The kind and name of each property that a shape or its rewrite names.
    pub named: BTreeSet<(String, String)>,
}

/// A shape that no index lets Datastore run as written.
pub struct Rejection {
    pub label: String,
    pub why: Diagnostic,
    /// Whether it has a rewrite, whose queries then count in its place.
    pub is_rewritten: bool,
}

/// The route that a shape's rewrite takes now, and the best that it could take.
struct RewriteRoutes {
    today: Route,
    ideal: Route,
}

/// Some entities of each kind, by the kind's name.
type ExampleEntities = BTreeMap<String, Vec<Entity>>;

impl Audit {
    pub fn demands(&self, progress: &Progress) -> Result<Demands> {
        let mut demands = Demands::default();
        let mut examples = ExampleEntities::new();
        for shape in self.shapes() {
            let rewrite = self.rewrite_of(shape, &mut examples, progress)?;
            demands.add(shape, rewrite.as_ref());
        }
        Ok(demands)
    }

    /// `None` if the shape is sent as written, or cannot be answered at all.
    fn rewrite_of(
        &self,
        shape: &AuditedShape,
        examples: &mut ExampleEntities,
        progress: &Progress,
    ) -> Result<Option<RewriteRoutes>> {
        let data = &self.application.data;
        let Some(query) = shape.judged.query() else { return Ok(None) };
        let is_rejected = shape.judged.verdict() == Verdict::Rejected;
        let has_recipes = data.as_ref().is_some_and(|data| !data.recipes().is_empty());
        // An accepted shape is rewritten only to use a recipe, so without one it goes as written.
        if !is_rejected && !has_recipes {
            return Ok(None);
        }

        let example = self.with_example_values(query, shape, examples, progress)?;
        let routing = self.settings.request(example).judge(data.clone()).route(progress)?;
        let Routing::Routed(routed) = routing else { return Ok(None) };
        let today = routed.route.clone();
        // An accepted query stays as written, unless its rewrite is what uses some index.
        if !is_rejected && (today.recipes().is_empty() || today.composites().is_empty()) {
            return Ok(None);
        }

        let reads_to_beat = routed.estimate(&today).reads * WORTH_A_CHANGE;
        let ideal = match routed.ideal_rewrite(progress) {
            Some(ideal) if routed.estimate(&ideal).reads < reads_to_beat => ideal,
            _ => today.clone(),
        };
        Ok(Some(RewriteRoutes { today, ideal }))
    }

    /// Which recipe can serve a clause depends on its value, so bindings get values from the data.
    fn with_example_values(
        &self,
        query: &Query,
        shape: &AuditedShape,
        examples: &mut ExampleEntities,
        progress: &Progress,
    ) -> Result<Query> {
        let mut example = query.clone();
        if !query.unbound().is_empty()
            && let Some(data) = &self.application.data
            && let Some(kind) = query.kind_name()
            && let Some(view) = KindView::of(data, &query.partition, kind)
        {
            let entities = match examples.entry(kind.to_owned()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(view.spread(EXAMPLE_ENTITIES, progress)?),
            };
            let statement = self.statement_of(shape);
            // The seed is fixed, so that the same data always gives the same advice.
            example.bind(&BindingSampler::new(statement, entities, &view.kind.stats, 0).draw())?;
        }
        example.paging.unbound.clear();
        Ok(example.with_placeholders())
    }
}

impl Demands {
    fn add(&mut self, shape: &AuditedShape, rewrite: Option<&RewriteRoutes>) {
        let is_rejected = shape.judged.verdict() == Verdict::Rejected;
        if is_rejected && let Some(why) = shape.judged.diagnostics.first() {
            self.rejected.push(Rejection {
                label: shape.label.clone(),
                why: why.clone(),
                is_rewritten: rewrite.is_some(),
            });
        }
        let Some(query) = shape.judged.query() else { return };
        self.note_names(query);

        let demand = |sent: &Query| Demand {
            label: shape.label.clone(),
            query: sent.with_placeholders(),
            weight: shape.weight,
            has_values: query.unbound().is_empty(),
        };
        if let Some(RewriteRoutes { today, ideal }) = rewrite {
            self.today.extend(today.sent.iter().map(|sent| demand(&sent.query)));
            // Branches that differ only in their values want the same indexes.
            let mut wanted = BTreeSet::new();
            for sent in &ideal.sent {
                self.note_names(&sent.query);
                if wanted.insert(sent.plan.indexes()) {
                    self.ideal.push(demand(&sent.query));
                }
            }
        } else if !is_rejected {
            self.today.push(demand(query));
            self.ideal.push(demand(query));
        }
    }

    fn note_names(&mut self, query: &Query) {
        let kind = query.kind_name().unwrap_or_default();
        for (property, _) in query.mentions() {
            self.named.insert((kind.to_owned(), property.to_owned()));
        }
    }
}
