//! Faults in an application's set of indexes.
//!
//! SQL's leftmost-prefix rule does not hold here: `(a, b, c)` cannot stand in for `(a, b)`. Every
//! claim that some indexes can replace another is made by the planner, for a query that is spelt out.

use foldhash::HashSet;

use super::Audit;
use crate::application::ApplicationIndexes;
use crate::error::Result;
use crate::formats::index_file::Flaw;
use crate::model::{Id, Index, KEY, Key, Progress, Value, unique};
use crate::plan::Need;
use crate::rules::{Profile, Rule, Severity, index_faults};
use crate::workspace::Explosion;

const MAX_COLUMNS: usize = 100;
/// The quota of a project without billing.
const FREE_INDEXES: usize = 200;

#[derive(Clone, Debug)]
pub struct IndexFinding {
    /// The index's position among the declared ones. `None` for the file or the set as a whole.
    pub position: Option<usize>,
    pub line: Option<u64>,
    pub fault: IndexFault,
    pub is_accepted: bool,
}

#[derive(Clone, Debug)]
pub enum IndexFault {
    InFile(Flaw),
    Duplicate(Index),
    BuiltIn {
        index: Index,
        stops_deploy: bool,
    },
    TooManyColumns {
        columns: usize,
        limit: usize,
    },
    OverQuota {
        indexes: usize,
        limit: usize,
    },
    OverFreeQuota {
        indexes: usize,
        limit: usize,
    },
    /// `others` serve the queries that hold the first `held` columns equal, and sort or range by
    /// the rest.
    Mergeable {
        index: Index,
        held: usize,
        others: Vec<Index>,
    },
    Exploding(Box<Explosion>),
}

impl IndexFault {
    pub fn rule(&self) -> &'static Rule {
        match self {
            Self::InFile(Flaw::NativeMode(_)) => &index_faults::NATIVE_MODE_INDEX,
            Self::InFile(Flaw::NotReady(..)) => &index_faults::INDEX_NOT_READY,
            Self::InFile(Flaw::Conditional(_)) => &index_faults::CONDITIONAL_INDEX,
            Self::InFile(Flaw::AnotherDatabase(_)) => &index_faults::SEVERAL_DATABASES,
            Self::InFile(_) => &index_faults::INDEX_SYNTAX,
            Self::Duplicate(_) => &index_faults::DUPLICATE_INDEX,
            Self::BuiltIn { .. } => &index_faults::BUILT_IN_INDEX,
            Self::TooManyColumns { .. } | Self::OverQuota { .. } | Self::OverFreeQuota { .. } => {
                &index_faults::INDEX_QUOTA
            }
            Self::Mergeable { .. } => &index_faults::MERGEABLE_INDEX,
            Self::Exploding(_) => &index_faults::EXPLODING_INDEX,
        }
    }

    /// Its rule's severity, except where production would take the index all the same.
    pub fn severity(&self) -> Severity {
        match self {
            Self::BuiltIn { stops_deploy: false, .. } | Self::OverFreeQuota { .. } => {
                Severity::Warning
            }
            Self::Exploding(explosion) if explosion.over_limit.is_none() => Severity::Warning,
            _ => self.rule().severity,
        }
    }

    /// Whether an index that the file seems to declare serves no query.
    pub fn may_break_a_query(&self) -> bool {
        matches!(self, Self::InFile(_)) && self.severity() == Severity::Warning
    }
}

/// The faults that can be seen in the file alone, with no search and no data.
pub(super) fn evident(declared: &ApplicationIndexes, profile: &Profile) -> Vec<IndexFinding> {
    let mut findings = Vec::new();
    for (line, flaw) in &declared.file.flaws {
        let fault = IndexFault::InFile(flaw.clone());
        findings.push(IndexFinding {
            position: None,
            line: Some(*line),
            fault,
            is_accepted: false,
        });
    }

    let mut seen = HashSet::default();
    for (position, index) in declared.file.indexes.iter().enumerate() {
        let fault = if !seen.insert(index.normalized()) {
            IndexFault::Duplicate(index.clone())
        } else if index.is_built_in() {
            let stops_deploy = profile.refuses_built_in && !index.ancestor;
            IndexFault::BuiltIn { index: index.clone(), stops_deploy }
        } else if index.columns.len() > MAX_COLUMNS {
            IndexFault::TooManyColumns { columns: index.columns.len(), limit: MAX_COLUMNS }
        } else {
            continue;
        };
        findings.push(IndexFinding::at(position, declared, fault));
    }

    let indexes = seen.iter().filter(|index| !index.is_built_in()).count();
    if let Some(fault) = quota_fault(indexes, profile) {
        findings.push(IndexFinding { position: None, line: None, fault, is_accepted: false });
    }
    findings
}

fn quota_fault(indexes: usize, profile: &Profile) -> Option<IndexFault> {
    if indexes > profile.composite_indexes {
        Some(IndexFault::OverQuota { indexes, limit: profile.composite_indexes })
    } else if indexes > FREE_INDEXES {
        Some(IndexFault::OverFreeQuota { indexes, limit: FREE_INDEXES })
    } else {
        None
    }
}

impl IndexFinding {
    fn at(position: usize, declared: &ApplicationIndexes, fault: IndexFault) -> Self {
        Self {
            position: Some(position),
            line: declared.line_of(position),
            fault,
            is_accepted: false,
        }
    }
}

impl Audit {
    /// The evident faults, with those that take a search or a pass over the data to find. Accepted
    /// ones are left out.
    pub fn all_index_findings(&self, progress: &Progress) -> Result<Vec<IndexFinding>> {
        let mut findings = self.index_findings.clone();
        findings.retain(|finding| !finding.is_accepted);
        findings.extend(self.mergeable_indexes());
        findings.extend(self.exploding_indexes(progress)?);
        // The file's own flaws come first, then each index in turn, and then the set as a whole.
        findings.sort_by_key(|finding| match (&finding.fault, finding.position) {
            (IndexFault::InFile(_), _) => (0, 0),
            (_, Some(position)) => (1, position),
            (_, None) => (2, 0),
        });
        Ok(findings)
    }

    fn mergeable_indexes(&self) -> Vec<IndexFinding> {
        let profile = self.settings.profile;
        let mut remaining = unique(self.indexes().iter().map(Index::normalized));
        remaining.retain(|index| !index.is_built_in());
        // The search takes quadratic time, and such a set cannot be deployed in any case.
        if remaining.len() > profile.composite_indexes {
            return Vec::new();
        }

        let mut findings = Vec::new();
        let mut relied_on = HashSet::default();
        for (position, index) in self.indexes().iter().map(Index::normalized).enumerate() {
            let has_a_fault = self.index_findings.iter().any(|it| it.position == Some(position));
            if has_a_fault || relied_on.contains(&index) {
                continue;
            }
            let Some((held, others)) = replacement_for(&index, &remaining, profile) else {
                continue;
            };
            // The notes must hold together, so none names an index that another would remove.
            remaining.retain(|other| *other != index);
            relied_on.extend(others.iter().cloned());
            let fault = IndexFault::Mergeable { index, held, others };
            findings.push(IndexFinding::at(position, &self.application.indexes, fault));
        }
        findings
    }

    fn exploding_indexes(&self, progress: &Progress) -> Result<Vec<IndexFinding>> {
        let Some(data) = &self.application.data else { return Ok(Vec::new()) };
        let limits = &self.settings.profile.write_limits;
        let mut explosions = Explosion::of(self.indexes(), data, limits, progress)?;
        explosions
            .retain(|explosion| explosion.over_limit.is_some() || explosion.split().is_some());

        let mut findings = Vec::new();
        for (position, index) in self.indexes().iter().enumerate() {
            if let Some(explosion) = explosions.iter().find(|explosion| explosion.index == *index) {
                let fault = IndexFault::Exploding(Box::new(explosion.clone()));
                findings.push(IndexFinding::at(position, &self.application.indexes, fault));
            }
        }
        Ok(findings)
    }
}

/// How many of an index's columns a query must hold equal for others to serve it too, and which
/// others. For `(a, b, c)` beside `(a, c)` and `(b, c)`, it is two columns and those two indexes.
fn replacement_for(index: &Index, all: &[Index], profile: &Profile) -> Option<(usize, Vec<Index>)> {
    let others: Vec<_> =
        all.iter().filter(|other| other.kind == index.kind && *other != index).cloned().collect();
    for held in 1..index.columns.len() {
        // An equality on the key leaves one entity at most, so no query needs such a prefix.
        if index.columns[held - 1].name == KEY {
            break;
        }
        let Ok(scans) = need_holding(index, held).serve(&others, profile) else { continue };
        let scanned: Vec<_> = scans.into_iter().map(|scan| scan.index).collect();
        // The same columns facing another way are there for another sort, and not by mistake.
        if !scanned.iter().any(|other| has_same_columns(other, index)) {
            return Some((held, scanned));
        }
    }
    None
}

/// What a query needs if it holds the index's first columns equal, and sorts by the rest.
fn need_holding(index: &Index, held: usize) -> Need {
    let (prefix, suffix) = index.columns.split_at(held);
    // The values and the ancestor are made up. The values differ, so that a property which the
    // index names twice has two distinct equalities.
    let equalities =
        prefix.iter().zip(0..).map(|(column, value)| (column.name.clone(), Value::Int(value)));
    Need {
        kind: index.kind.clone(),
        ancestor: if index.ancestor { Some(Key::root("Parent", Id::Int(1))) } else { None },
        equalities: equalities.collect(),
        suffix: suffix.to_vec(),
    }
}

fn has_same_columns(first: &Index, second: &Index) -> bool {
    let names = first.columns.iter().map(|column| &column.name);
    names.eq(second.columns.iter().map(|column| &column.name))
}
