//! The second step of an overview: what each index does for the application.

use std::sync::Arc;

use super::Overview;
use super::examples::give_example_values;
use crate::advise::{Advice, IndexGoal};
use crate::audit::{Audit, IndexReview, IndexUse, Standing, Strictness};
use crate::error::Result;
use crate::model::{Index, Progress};
use crate::workspace::Workspace;

pub struct Standings {
    /// The audit that was reviewed, by which a finding's position names its index.
    pub audit: Arc<Audit>,
    pub review: IndexReview,
    /// The indexes that would serve every query that fails for want of one.
    pub missing: Vec<Index>,
}

impl Standings {
    fn of(audit: Arc<Audit>, progress: &Progress) -> Result<Arc<Self>> {
        let review = audit.review_indexes(progress)?;
        Ok(Arc::new(Self { missing: audit.indexes_to_add(), review, audit }))
    }

    /// This is `None` for an index that is not declared, and for any if there are no queries.
    pub fn use_of(&self, index: &Index) -> Option<&IndexUse> {
        self.review.uses.iter().find(|usage| usage.index.is_same_as(index))
    }

    pub fn count(&self, standing: Standing) -> usize {
        self.review.uses.iter().filter(|usage| usage.standing == standing).count()
    }
}

impl Overview {
    /// The indexes that the application should have. Merges are weighed on its data or its stand-ins.
    pub fn advice(
        &self,
        goal: IndexGoal,
        workspace: &Workspace,
        progress: &Progress,
    ) -> Result<Advice> {
        let mut demands = self.audit.demands(progress)?;
        if goal == IndexGoal::Balanced {
            give_example_values(&mut demands.ideal, workspace, progress)?;
        }
        Advice::measured_on(workspace, &self.audit, &demands, goal, progress)
    }

    pub fn reviewed(&self, progress: &Progress) -> Result<Self> {
        let today = match &self.standings_today {
            Some(known) if Arc::ptr_eq(&known.audit, &self.audit) => known.clone(),
            _ => Standings::of(self.audit.clone(), progress)?,
        };
        let mut under_trial = today.clone();
        if self.is_trial() {
            let application = self.audit.application.clone().with_indexes(&self.indexes);
            under_trial =
                Standings::of(Arc::new(Audit::of(application, Strictness::Lenient)), progress)?;
        }
        Ok(Self { standings_today: Some(today), standings: Some(under_trial), ..self.clone() })
    }
}
