//! Auditing a repository in which each service has its own index file.

use foldhash::HashSet;

use super::{Audit, AuditedShape, AuditedSite, Strictness};
use crate::application::Application;
use crate::error::Result;

impl Audit {
    /// An audit for each service, against its own index file. With one file or none, there is one.
    pub fn of_services(application: Application, strictness: Strictness) -> Result<Vec<Self>> {
        let services = application.services()?;
        let mut audits: Vec<_> = services.into_iter().map(|it| Self::of(it, strictness)).collect();
        if audits.len() > 1 && strictness == Strictness::Lenient {
            excuse_shared_code(&mut audits);
        }
        Ok(audits)
    }
}

/// If one service's indexes serve a shape in shared code, then that may be the only service which
/// runs it. So its errors in the others are only possible.
fn excuse_shared_code(audits: &mut [Audit]) {
    let mut served = HashSet::default();
    for site in audits.iter().flat_map(|audit| &audit.sites) {
        let passing = site.shapes.iter().filter(|shape| !shape.has_errors());
        served.extend(passing.map(|shape| identity(&site.label(), shape)));
    }

    for audit in audits {
        let Some(scope) = &audit.application.service else { continue };
        for site in audit.sites.iter_mut().filter(|site| scope.may_not_run(&site.file)) {
            excuse_served_shapes(site, &served);
        }
    }
}

fn excuse_served_shapes(site: &mut AuditedSite, served: &HashSet<String>) {
    let place = site.label();
    for shape in &mut site.shapes {
        if served.contains(&identity(&place, shape)) {
            shape.is_excused = true;
        }
    }
}

/// Text that is the same for one shape in the audits of two services.
fn identity(place: &str, shape: &AuditedShape) -> String {
    format!("{place} {}", shape.judged.request.written.text)
}
