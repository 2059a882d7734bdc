//! An application with a part of it changed, for asking what would be true then.

use super::Application;
use crate::model::Index;
use crate::query::Workload;
use crate::scan::Codebase;

impl Application {
    /// The application with only the statements at these positions, and no blind spots.
    pub fn with_only(&self, positions: &[usize]) -> Self {
        let statements = positions.iter().map(|position| self.statements()[*position].clone());
        let workload = Workload { statements: statements.collect(), ..Workload::default() };
        let codebase = Codebase { workload, ..Codebase::default() };
        Self {
            accepted: self.accepted.clone(),
            service: self.service.clone(),
            ..Self::new(codebase, self.indexes.clone(), self.setup.clone(), self.data.clone())
        }
    }

    /// The application with these indexes. Those that its file declares keep their lines.
    pub fn with_indexes(mut self, wanted: &[Index]) -> Self {
        let kept: foldhash::HashSet<_> = wanted.iter().map(Index::normalized).collect();
        let file = &mut self.indexes.file;
        let placed =
            std::mem::take(&mut file.indexes).into_iter().zip(std::mem::take(&mut file.lines));
        (file.indexes, file.lines) =
            placed.filter(|(index, _)| kept.contains(&index.normalized())).unzip();
        file.indexes.extend(crate::model::lacking(&file.indexes, wanted));
        self
    }
}
