//! The work that a rewrite takes on from Datastore.

use super::output::Output;
use super::stream::Result;
use super::{Context, Node, Operator};
use crate::derive::{self, Recipe};
use crate::model::text::joined;
use crate::model::{Entity, Value};
use crate::plan::{Answer, Rewrite};
use crate::query::{Evaluator, Matcher, Query};

/// False positives kept for showing.
const KEPT_DISCARDS: usize = 200;

/// A row that waits for the client's sort: its position, its entity's path and its outputs.
type Unsorted = (Vec<u8>, Vec<u8>, Vec<Value>);

/// What a rewrite leaves to the client: the residual filter, and any sort or projection.
pub struct Client<'a> {
    query: &'a Query,
    rewrite: &'a Rewrite,
    residual: Option<Matcher>,
    evaluator: Option<Evaluator>,
    /// Those whose properties the query itself names.
    recipes: Vec<&'a Recipe>,
    unsorted: Vec<Unsorted>,
    passed: u64,
    pub discarded: u64,
    pub discards: Vec<Entity>,
    pub highest_id: Option<u64>,
}

impl<'a> Client<'a> {
    pub fn new(cx: Context<'a>, query: &'a Query, rewrite: &'a Rewrite) -> Self {
        let named = |recipe: &&Recipe| query.mentions().any(|(name, _)| name == recipe.name);
        let makes_rows = rewrite.client_sort || !query.output_properties().is_empty();
        Self {
            query,
            rewrite,
            residual: rewrite.residual.as_ref().map(Matcher::new),
            evaluator: makes_rows.then(|| Evaluator::new(query)),
            recipes: cx.snapshot.recipes().iter().filter(named).collect(),
            unsorted: Vec::new(),
            passed: 0,
            discarded: 0,
            discards: Vec::new(),
            highest_id: None,
        }
    }

    pub fn accept(&mut self, path: &[u8], out: &mut Output<'_>) -> Result<()> {
        if let Answer::HighestId(id) = &self.rewrite.answer {
            let top = out.reader.read(path)?;
            self.highest_id = top
                .properties
                .get(id)
                .and_then(|field| field.value.as_int())
                .map(i64::unsigned_abs);
        }
        if self.residual.is_none() && self.evaluator.is_none() {
            return out.accept(path, Vec::new(), None);
        }
        let entity = out.reader.read(path)?;
        let saved = (!self.recipes.is_empty()).then(|| {
            let mut saved = entity.clone();
            derive::attach(&mut saved, self.recipes.iter().copied());
            saved
        });
        let saved = saved.as_ref().unwrap_or(&entity);
        let passes = self.residual.as_ref().is_none_or(|residual| residual.matches(saved));
        let rows =
            self.evaluator.as_ref().filter(|_| passes).map(|evaluator| evaluator.rows(saved));
        if !passes || rows.as_ref().is_some_and(Vec::is_empty) {
            self.discarded += 1;
            if self.discards.len() < KEPT_DISCARDS {
                self.discards.push(entity);
            }
            return Ok(());
        }
        self.passed += 1;
        let Some(rows) = rows else { return out.accept(path, Vec::new(), Some(entity)) };
        for row in rows {
            if self.rewrite.client_sort {
                self.unsorted.push((row.position, path.to_vec(), row.outputs));
            } else if !out.is_full() {
                out.accept(path, row.outputs, None)?;
            }
        }
        // With a limit, only the best rows so far need to be held.
        let needed = out
            .limit
            .filter(|_| self.query.distinct_on.is_empty())
            .map(|limit| limit.saturating_add(out.to_skip).saturating_add(1));
        if let Some(needed) = needed.filter(|needed| self.unsorted.len() as u64 / 2 > *needed) {
            self.unsorted.select_nth_unstable_by(needed as usize, |a, b| a.0.cmp(&b.0));
            self.unsorted.truncate(needed as usize);
        }
        Ok(())
    }

    /// Says whether rows were left over.
    pub fn emit_sorted(&mut self, out: &mut Output<'_>) -> Result<bool> {
        self.unsorted.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for (_, path, outputs) in self.unsorted.drain(..) {
            if out.is_full() || out.stopped {
                return Ok(true);
            }
            out.accept(&path, outputs, None)?;
        }
        Ok(false)
    }

    pub fn tree(&self, mut node: Node) -> Node {
        if let Some(residual) = &self.rewrite.residual {
            node = Node::over(
                Operator::Residual,
                format!("residual {residual}"),
                self.passed,
                vec![node],
            );
        }
        if self.rewrite.client_sort {
            let label = format!("sort in the client by {}", joined(&self.query.order, ", "));
            node = Node::over(Operator::ClientSort, label, self.passed, vec![node]);
        }
        node
    }
}
