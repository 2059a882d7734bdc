//! The application's queries that are not being designed, and the indexes that they hold on to.

use super::Brief;
use crate::application::Application;
use crate::audit::{Audit, Standing, Strictness};
use crate::error::Result;
use crate::model::{Index, Progress};
use crate::query::{Query, Statement, Workload, lexer};
use crate::workspace::{Workspace, declared_indexes};

#[derive(Default)]
pub struct OtherQueries {
    /// Every composite index that is declared, of any kind. A migration drops none until it is over.
    pub declared: Vec<Index>,
    /// Those of them that another query scans, or that a blind spot could.
    pub kept: Vec<Index>,
    /// The indexes that other queries need and that are not declared yet.
    pub missing: Vec<Index>,
    /// The queries themselves, and the application's blind spots.
    workload: Workload,
}

impl OtherQueries {
    pub fn of(brief: &Brief, workspace: &Workspace, progress: &Progress) -> Result<Self> {
        let Some(application) = &brief.application else {
            let declared = composites(&declared_indexes(&workspace.snapshot())?);
            return Ok(Self { declared, ..Self::default() });
        };

        let audit = Audit::of(without_statements(application, brief), Strictness::Strict);
        let mut kept = Vec::new();
        for index_use in audit.review_indexes(progress)?.uses {
            if index_use.standing != Standing::Unused {
                kept.push(index_use.index);
            }
        }
        Ok(Self {
            declared: composites(audit.indexes()),
            kept: composites(&kept),
            missing: composites(&audit.indexes_to_add()),
            workload: audit.application.workload().clone(),
        })
    }

    /// Whether one of them names the property, or a blind spot could.
    pub fn may_use(&self, kind: &str, property: &str) -> bool {
        if self.workload.unresolved.iter().any(|blind_spot| blind_spot.could_query(kind)) {
            return true;
        }
        let shapes = self.workload.statements.iter().flat_map(|it| &it.template.shapes);
        let queries = shapes.filter_map(|shape| shape.written.query.as_ref().ok());
        let mut mentions =
            queries.filter(|it| it.kind_name() == Some(kind)).flat_map(Query::mentions);
        mentions.any(|(name, _)| name == property)
    }

    /// How many more indexes fit in a quota.
    pub fn room_in(&self, quota: usize) -> usize {
        quota.saturating_sub(self.declared.len() + self.missing.len())
    }
}

/// The application without the statements that the brief is for.
fn without_statements(application: &Application, brief: &Brief) -> Application {
    let text_of = |statement: &Statement| lexer::on_one_line(statement.text());
    let designed: foldhash::HashSet<_> = brief.workload.statements.iter().map(text_of).collect();

    let mut rest = application.clone();
    rest.codebase.workload.statements.retain(|other| !designed.contains(&text_of(other)));
    rest
}

fn composites(indexes: &[Index]) -> Vec<Index> {
    let composites = indexes.iter().filter(|index| !index.is_built_in());
    crate::model::unique(composites.map(Index::normalized))
}
