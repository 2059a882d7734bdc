//! The finished result, which both front ends show.
//!
//! A report is cheap to make: it holds what answering the query has found out already. Pricing the
//! fixes and comparing the routes take further runs, and wait for [`Report::studied`].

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
    resolution: Resolution,
    /// The rows. There are none here if they were streamed.
    pub(crate) results: Vec<Entity>,
    /// This is `None` until the report has been studied.
    appraisal: Option<Appraisal>,
}

/// The last stage that the query reached.
#[derive(Clone, Debug)]
enum Resolution {
    Refused(Box<Refused>),
    Answered(Box<Answered>),
}

/// The fixes with their prices, and what each other route cost.
#[derive(Clone, Debug)]
struct Appraisal {
    fixes: Vec<Fix>,
    alternatives: Vec<Alternative>,
}

impl Workspace {
    /// Answers the query, as written if Datastore would and otherwise by a rewrite. The report holds
    /// every row, so give a query over much data a LIMIT.
    pub fn run(&self, request: &Request) -> Result<Report, Error> {
        let progress = Progress::default();
        let routing = self.route(request.clone(), &progress)?;
        routing.collect(&Window::ALL, &progress)
    }
}

impl Routing {
    /// Runs the route, if there is one, and hands the window's rows to `sink`.
    pub fn stream(self, window: &Window, progress: &Progress, sink: RowSink<'_>) -> Result<Report> {
        let resolution = match self {
            Self::Refused(refused) => Resolution::Refused(refused),
            Self::Routed(routed) => {
                Resolution::Answered(Box::new(routed.answer(window, progress, sink)?))
            }
        };
        Ok(Report { resolution, results: Vec::new(), appraisal: None })
    }

    /// Runs the route, if there is one, and keeps the window's rows in the report.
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
        let alternatives = match self.answered() {
            Some(answered) => answered.alternatives(progress)?,
            None => Vec::new(),
        };
        self.judged_mut().price(&mut fixes, progress)?;
        Ok(Self { appraisal: Some(Appraisal { fixes, alternatives }), ..self })
    }

    pub(crate) fn judged(&self) -> &Judged {
        match &self.resolution {
            Resolution::Refused(refused) => &refused.judged,
            Resolution::Answered(answered) => &answered.routed.judged,
        }
    }

    fn judged_mut(&mut self) -> &mut Judged {
        match &mut self.resolution {
            Resolution::Refused(refused) => &mut refused.judged,
            Resolution::Answered(answered) => &mut answered.routed.judged,
        }
    }

    /// The run and its route, or `None` if the query was refused.
    pub(crate) fn answered(&self) -> Option<&Answered> {
        match &self.resolution {
            Resolution::Refused(_) => None,
            Resolution::Answered(answered) => Some(answered),
        }
    }

    /// The fixes. They have their prices only if the report has been studied.
    pub(crate) fn fixes(&self) -> Cow<'_, [Fix]> {
        if let Some(appraisal) = &self.appraisal {
            return Cow::Borrowed(&appraisal.fixes);
        }
        Cow::Owned(match &self.resolution {
            Resolution::Refused(refused) => refused.fixes(),
            Resolution::Answered(answered) => answered.routed.fixes(),
        })
    }

    /// The other routes. There are none until the report has been studied.
    pub(crate) fn alternatives(&self) -> &[Alternative] {
        match &self.appraisal {
            Some(appraisal) => &appraisal.alternatives,
            None => &[],
        }
    }
}
