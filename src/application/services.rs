//! Dividing a repository that has several index files into services, one for each file.
//!
//! A service's folder is the outermost one that holds its index file and no other:
//!
//! ```text
//! shop/war/WEB-INF/datastore-indexes.xml     the service is all of shop
//! mail/index.yaml                            the service is all of mail
//! common/store.py                            shared code
//! ```
//!
//! A shape belongs to the service whose code makes it, even if it does so through a shared helper.
//! It is not known which services run a shape that shared code makes. That goes to each service that
//! declares an index of its kind, and to each that has no code of its own. What no service takes is
//! kept as one more application, which has no indexes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;

use super::{Application, ApplicationIndexes, IndexOrigin, read_index_file};
use crate::error::{Cause, Result};
use crate::formats::index_file::IndexFile;
use crate::query::{BlindSpot, Query, Statement, Workload};

/// Which part of a repository an application is.
#[derive(Clone)]
pub struct ServiceScope {
    services: Arc<[ServiceFolder]>,
    /// Its position among them, or `None` for the shared code that no service takes.
    own: Option<usize>,
}

struct ServiceFolder {
    root: PathBuf,
    /// The kinds that its index file declares indexes for.
    kinds: HashSet<String>,
    has_code: bool,
}

impl Application {
    /// One application for each of its index files. With one file or none, that is itself.
    pub fn services(mut self) -> Result<Vec<Self>> {
        let IndexOrigin::Several(paths) = &self.indexes.origin else { return Ok(vec![self]) };
        // What is left without the workload is small, and each service gets a copy of it.
        let whole = std::mem::take(&mut self.codebase.workload);

        let mut folders: Vec<ServiceFolder> = Vec::new();
        let mut files = Vec::new();
        for path in paths {
            let root = service_root(path, paths);
            // Nothing tells the code of one file from that of another beside it.
            if folders.iter().any(|folder| folder.root == root) {
                return Err(Cause::SeveralIndexFiles(paths.clone()).into());
            }
            let file = read_index_file(path, &self.setup.defaults.partition)?;
            let kinds = file.indexes.iter().map(|index| index.kind.clone()).collect();
            folders.push(ServiceFolder { root, kinds, has_code: false });
            files.push(ApplicationIndexes { origin: IndexOrigin::Found(path.clone()), file });
        }
        for file in files_that_make_queries(&whole) {
            if let Some(owner) = owner_of(file, &folders) {
                folders[owner].has_code = true;
            }
        }

        let folders: Arc<[ServiceFolder]> = folders.into();
        let mut services = Vec::new();
        for (position, indexes) in files.into_iter().enumerate() {
            let scope = ServiceScope { services: folders.clone(), own: Some(position) };
            services.push(self.part(&whole, scope, indexes));
        }
        let no_indexes =
            ApplicationIndexes { origin: self.indexes.origin.clone(), file: IndexFile::default() };
        let rest = self.part(&whole, ServiceScope { services: folders, own: None }, no_indexes);
        if !rest.has_no_queries() {
            services.push(rest);
        }
        Ok(services)
    }

    /// Whether one of a statement's shapes is this application's, and not another service's.
    pub fn has_shape(&self, statement: &Statement, number: usize) -> bool {
        self.service.as_ref().is_none_or(|scope| scope.has_shape(statement, number))
    }

    fn part(&self, whole: &Workload, scope: ServiceScope, indexes: ApplicationIndexes) -> Self {
        let mut workload = Workload {
            entities: whole.entities.clone(),
            saves_a_day: whole.saves_a_day.clone(),
            rising: whole.rising.clone(),
            models: whole.models.clone(),
            ..Workload::default()
        };
        let mut sites = HashSet::default();
        for statement in &whole.statements {
            let mut numbers = 0..statement.template.shapes.len();
            if numbers.any(|number| scope.has_shape(statement, number)) {
                sites.insert(statement.label());
                workload.statements.push(statement.clone());
            }
        }
        for spot in &whole.unresolved {
            if scope.has_blind_spot(spot) || sites.contains(&spot.label()) {
                workload.unresolved.push(spot.clone());
            }
        }

        let mut part = Self { indexes, service: Some(scope), ..self.clone() };
        part.codebase.workload = workload;
        part
    }
}

impl ServiceScope {
    /// Whether it is unknown which of the services run the code in this file. Where none has code
    /// of its own, as with one index file for staging and one for production, they all do.
    pub fn may_not_run(&self, file: &str) -> bool {
        let any_has_code = self.services.iter().any(|service| service.has_code);
        any_has_code && owner_of(file, &self.services).is_none()
    }

    fn has_shape(&self, statement: &Statement, number: usize) -> bool {
        let (file, _) = statement.place_of(number);
        let query = statement.template.shapes[number].written.query.as_ref().ok();
        let kind = query.and_then(Query::kind_name).unwrap_or_default();
        self.takes(file, |service| service.kinds.contains(kind))
    }

    fn has_blind_spot(&self, spot: &BlindSpot) -> bool {
        self.takes(&spot.file, |service| match &spot.kinds {
            Some(kinds) => kinds.iter().any(|kind| service.kinds.contains(kind)),
            None => true,
        })
    }

    /// Whether something in a file is this part's. `concerns` says if it is of a service's kinds.
    fn takes(&self, file: &str, concerns: impl Fn(&ServiceFolder) -> bool) -> bool {
        if let Some(owner) = owner_of(file, &self.services) {
            return self.own == Some(owner);
        }
        let is_taken_by = |service: &ServiceFolder| !service.has_code || concerns(service);
        match self.own {
            Some(own) => is_taken_by(&self.services[own]),
            None => !self.services.iter().any(is_taken_by),
        }
    }
}

fn files_that_make_queries(workload: &Workload) -> HashSet<&str> {
    let mut files = HashSet::default();
    for statement in &workload.statements {
        let numbers = 0..statement.template.shapes.len();
        files.extend(numbers.map(|number| statement.place_of(number).0));
    }
    files.extend(workload.unresolved.iter().map(|spot| spot.file.as_str()));
    files
}

/// The outermost folder that holds this index file and none of the others, or else its own folder.
fn service_root(index_file: &Path, all: &[PathBuf]) -> PathBuf {
    let mut root = index_file.parent().unwrap_or(Path::new(""));
    while let Some(outer) = root.parent() {
        if all.iter().any(|other| other != index_file && other.starts_with(outer)) {
            break;
        }
        root = outer;
    }
    root.to_owned()
}

/// The position of the innermost service whose folder holds the file.
fn owner_of(file: &str, services: &[ServiceFolder]) -> Option<usize> {
    let holders = (0..services.len()).filter(|it| Path::new(file).starts_with(&services[*it].root));
    holders.max_by_key(|position| services[*position].root.components().count())
}
