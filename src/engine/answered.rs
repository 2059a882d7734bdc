//! The last stage: the route has run, and its cost is counted.

use std::ops::ControlFlow::{Break, Continue};

use super::Routed;
use super::routed::RowSink;
use crate::error::Result;
use crate::exec::{Run, Usage, Window};
use crate::model::{Entity, Progress};
use crate::rules::{Diagnostic, LateDiagnostic};

#[derive(Clone, Debug)]
pub struct Answered {
    pub(super) routed: Routed,
    pub run: Run,
}

impl Routed {
    /// Runs the route, hands the window's rows to `sink`, and notes what only the run could show.
    pub fn answer(
        mut self,
        window: &Window,
        progress: &Progress,
        sink: RowSink<'_>,
    ) -> Result<Answered> {
        let run = self.run(window, progress, sink)?;
        self.judged.note(self.row_cap_warning(&run));
        Ok(Answered { routed: self, run })
    }

    /// Runs the route, and stops early once `take` returns false for a row.
    pub fn answer_while(
        self,
        window: &Window,
        progress: &Progress,
        mut take: impl FnMut(Entity) -> bool,
    ) -> Result<Answered> {
        let mut sink = |entity| if take(entity) { Continue(()) } else { Break(()) };
        let run = self.run_route(&self.route, &self.bounds, window, progress, &mut sink)?;
        Ok(Answered { routed: self, run })
    }

    /// Warns if the profile's cap on rows cut the answer short, or would have cut a rewrite's query.
    fn row_cap_warning(&self, run: &Run) -> Option<Diagnostic> {
        let cap = self.judged.profile().row_cap?;
        let reads_past_cap = run.usage.iter().any(|requests| rows_fetched(requests) > cap);
        let warning = if run.capped {
            LateDiagnostic::StoppedAtCap(cap)
        } else if self.route.rewrite.is_some() && reads_past_cap {
            LateDiagnostic::ReadPastCap(cap)
        } else {
            return None;
        };

        let query = &self.route.query;
        // The warning points at the first aggregate, or at the kind if the query has none.
        let count_span = query.aggregates.first().map(|count| count.span);
        let kind_span = query.kind.as_ref().map(|kind| kind.span);
        Some(warning.at(count_span.or(kind_span).unwrap_or_default()))
    }
}

fn rows_fetched(requests: &[Usage]) -> u64 {
    requests.iter().map(|usage| usage.rows).sum()
}

impl Answered {
    pub fn routed(&self) -> &Routed {
        &self.routed
    }

    /// The reads that the request's profile bills for it.
    pub fn reads(&self) -> u64 {
        self.run.reads(self.routed.judged.profile())
    }
}
