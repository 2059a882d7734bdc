//! The last stage: the route has run, and its cost is counted.

use std::ops::ControlFlow::{Break, Continue};

use super::Routed;
use super::routed::RowSink;
use crate::error::Result;
use crate::exec::{Run, Window};
use crate::model::{Entity, Progress};
use crate::rules::{Diagnostic, LateDiagnostic};

#[derive(Clone, Debug)]
pub struct Answered {
    pub(super) routed: Routed,
    pub run: Run,
}

impl Routed {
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

    /// Stops early once `take` returns false.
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

    fn row_cap_warning(&self, run: &Run) -> Option<Diagnostic> {
        let (cap, query) = (self.judged.profile().row_cap?, &self.route.query);
        let mut fetched =
            run.usage.iter().map(|requests| requests.iter().map(|it| it.rows).sum::<u64>());
        let finding = if run.capped {
            LateDiagnostic::StoppedAtCap(cap)
        } else if self.route.rewrite.is_some() && fetched.any(|rows| rows > cap) {
            LateDiagnostic::ReadPastCap(cap)
        } else {
            return None;
        };
        let count = query.aggregates.first().map(|count| count.span);
        Some(finding.at(count.or(query.kind.as_ref().map(|kind| kind.span)).unwrap_or_default()))
    }
}

impl Answered {
    pub fn routed(&self) -> &Routed {
        &self.routed
    }

    /// Billed, in the request's profile.
    pub fn reads(&self) -> u64 {
        self.run.reads(self.routed.judged.profile())
    }
}
