//! The finished result, which both front ends show.

use std::borrow::Cow;

use super::routed::{Refused, RowSink};
use super::{Alternative, Answered, Fix, Judged, Request, Routing};
use crate::error::{Error, Result};
use crate::exec::Window;
use crate::model::{Entity, Progress};
use crate::workspace::Workspace;

/// What Datastore would say to a query, what dslens ran instead, what that cost, and the rows.
#[derive(Clone, Debug)]
pub struct Report {
    outcome: Outcome,
    /// Empty if the rows were streamed.
    pub(crate) results: Vec<Entity>,
    study: Option<Study>,
}

#[derive(Clone, Debug)]
enum Outcome {
    Refused(Box<Refused>),
    Answered(Box<Answered>),
}

#[derive(Clone, Debug)]
struct Study {
    fixes: Vec<Fix>,
    alternatives: Vec<Alternative>,
}

impl Workspace {
    /// Answers the query, as written if Datastore would and otherwise by a rewrite. The report holds
    /// every row, so give a query over much data a LIMIT.
    pub fn run(&self, request: &Request) -> Result<Report, Error> {
        let progress = Progress::default();
        self.route(request.clone(), &progress)?.collect(&Window::ALL, &progress)
    }
}

impl Routing {
    /// Runs the route, if there is one, and hands the window's rows to `sink`.
    pub fn stream(self, window: &Window, progress: &Progress, sink: RowSink<'_>) -> Result<Report> {
        let outcome = match self {
            Self::Refused(refused) => Outcome::Refused(refused),
            Self::Routed(routed) => {
                Outcome::Answered(Box::new(routed.answer(window, progress, sink)?))
            }
        };
        Ok(Report { outcome, results: Vec::new(), study: None })
    }

    /// The same, but the report keeps the rows.
    pub fn collect(self, window: &Window, progress: &Progress) -> Result<Report> {
        let mut results = Vec::new();
        let report = self.stream(window, progress, &mut |entity| {
            results.push(entity);
            Ok(())
        })?;
        Ok(Report { results, ..report })
    }
}

impl Report {
    /// Prices the fixes and runs every other route, which can take a pass over the kind for each.
    pub(crate) fn studied(mut self, progress: &Progress) -> Result<Self> {
        let mut fixes = self.fixes().into_owned();
        let (judged, alternatives) = match &mut self.outcome {
            Outcome::Refused(refused) => (&mut refused.judged, Vec::new()),
            Outcome::Answered(answered) => {
                let alternatives = answered.alternatives(progress)?;
                (&mut answered.routed.judged, alternatives)
            }
        };
        judged.price(&mut fixes, progress)?;
        Ok(Self { study: Some(Study { fixes, alternatives }), ..self })
    }

    pub(crate) fn judged(&self) -> &Judged {
        match &self.outcome {
            Outcome::Refused(refused) => &refused.judged,
            Outcome::Answered(answered) => &answered.routed.judged,
        }
    }

    /// `None` if the query was refused.
    pub(crate) fn answered(&self) -> Option<&Answered> {
        match &self.outcome {
            Outcome::Refused(_) => None,
            Outcome::Answered(answered) => Some(answered),
        }
    }

    /// With their prices, if it has been studied.
    pub(crate) fn fixes(&self) -> Cow<'_, [Fix]> {
        match (&self.study, &self.outcome) {
            (Some(study), _) => Cow::Borrowed(&study.fixes),
            (None, Outcome::Refused(refused)) => refused.fixes().into(),
            (None, Outcome::Answered(answered)) => answered.routed.fixes().into(),
        }
    }

    /// None until it has been studied.
    pub(crate) fn alternatives(&self) -> &[Alternative] {
        self.study.as_ref().map_or(&[], |study| &study.alternatives)
    }
}
