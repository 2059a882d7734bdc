//! What each era of Datastore refuses, and what it runs but misleads with.
//!
//! A rule is one entry in one of the tables below: its check, its reason and its source together.
//! Nothing here knows the store; facts about data are handed in as [`Data`].

pub mod habits;
pub mod index_faults;
mod language;
mod mistaken;
mod outcomes;
mod profile;
mod shape;
mod traps;

pub use outcomes::{
    BAD_CURSOR, LateDiagnostic, MISSING_INDEX, SYNTAX, SequenceBar, UNBOUND, UNINDEXED_IN_MODEL,
};
pub use profile::{Aggregations, Billing, Profile, Tariff};

use crate::model::{Key, KindStats, Partition};
use crate::query::{Query, Span, Spelling};

/// More of one fault than this says nothing new.
const MAX_FINDINGS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// One restriction, trap, habit or index fault.
#[derive(Debug)]
pub struct Rule {
    /// Scripts match on this, so it never changes.
    pub id: &'static str,
    pub severity: Severity,
    pub holds_in: fn(&Profile) -> bool,
    /// Why the rule exists, in terms of index order where there is such a reason.
    pub reason: &'static str,
    pub remedy: &'static str,
    /// Datastore's own error text, where it is known.
    pub datastore_says: Option<&'static str>,
    /// Whether that text is the whole of what it says, whichever way the rule is broken.
    says_one_thing: bool,
    pub source: &'static str,
    /// The id of the lesson that teaches it.
    pub lesson: &'static str,
    check: fn(&Subject<'_>) -> Vec<Breach>,
}

/// What a rule starts from: an error in every era, raised by a later stage and not by a check.
const RULE: Rule = Rule {
    id: "",
    severity: Severity::Error,
    holds_in: |_| true,
    reason: "",
    remedy: "",
    datastore_says: None,
    says_one_thing: false,
    source: "https://cloud.google.com/datastore/docs/concepts/queries",
    lesson: "one-range",
    check: |_| Vec::new(),
};

const GQL_REFERENCE: &str = "https://cloud.google.com/datastore/docs/reference/gql_reference";
const INDEX_DOCS: &str = "https://cloud.google.com/datastore/docs/concepts/indexes";
const SDK_NOTES: &str = "App Engine Python SDK release notes, 1.3.0 to 1.7.4";

/// Every rule, with those that refuse a query first.
pub fn catalogue() -> impl Iterator<Item = &'static Rule> {
    language::RULES
        .iter()
        .chain(shape::RULES)
        .chain(outcomes::RULES)
        .chain(mistaken::RULES)
        .chain(traps::RULES)
        .chain(index_faults::RULES)
        .chain(habits::RULES)
}

/// One way in which a query breaks a rule.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub rule: &'static Rule,
    pub message: String,
    /// Every clause at fault. The first is where a caret goes.
    pub spans: Vec<Span>,
    pub edits: Vec<Edit>,
    /// Datastore's own words for this very fault, where they are known.
    pub verbatim: Option<String>,
}

impl Diagnostic {
    pub fn is_error(&self) -> bool {
        self.rule.severity == Severity::Error
    }
}

/// A changed query that no longer breaks a rule.
#[derive(Clone, Debug)]
pub struct Edit {
    pub title: String,
    pub effect: Effect,
    pub query: Query,
}

/// What a fix does to the question that was asked, in the order that fixes are offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// Mends a slip, such as a misspelt name. Nothing is worth building for the slip.
    Corrects,
    KeepsAnswer,
    ChangesQuestion,
    /// Changes only how the query is written.
    Respells,
}

impl Rule {
    pub fn at(&'static self, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            rule: self,
            message: message.into(),
            spans: vec![span],
            edits: Vec::new(),
            verbatim: None,
        }
    }
}

/// What a rule's check reports. It becomes a [`Diagnostic`] when it is given its rule.
struct Breach {
    message: String,
    spans: Vec<Span>,
    edits: Vec<Edit>,
    verbatim: Option<String>,
}

fn finding(spans: impl IntoIterator<Item = Span>, message: impl Into<String>) -> Breach {
    Breach {
        message: message.into(),
        spans: spans.into_iter().collect(),
        edits: Vec::new(),
        verbatim: None,
    }
}

/// The finding, if the rule is broken.
fn when(broken: bool, finding: impl FnOnce() -> Breach) -> Vec<Breach> {
    if broken { vec![finding()] } else { Vec::new() }
}

/// The first few findings. They are made one at a time, as each may copy the query for its edit.
fn each(findings: impl IntoIterator<Item = Breach>) -> Vec<Breach> {
    findings.into_iter().take(MAX_FINDINGS).collect()
}

impl Breach {
    fn in_datastores_words(self, text: impl Into<String>) -> Self {
        Self { verbatim: Some(text.into()), ..self }
    }

    /// Adds a suggested edit, which is a copy of `query` with `change` made to it.
    fn edit(
        mut self,
        effect: Effect,
        title: impl Into<String>,
        query: &Query,
        change: impl FnOnce(&mut Query),
    ) -> Self {
        let mut query = query.clone();
        change(&mut query);
        self.edits.push(Edit { title: title.into(), effect, query });
        self
    }
}

/// What is stored in the query's namespace.
#[derive(Clone, Copy)]
pub struct Data<'a> {
    pub kinds: &'a [&'a str],
    /// The statistics of the query's kind, if it has entities.
    pub stats: Option<&'a KindStats>,
    /// If it has none here, the other places that have the kind.
    pub elsewhere: &'a [&'a Partition],
    pub has_entity: &'a dyn Fn(&Key) -> bool,
}

/// What the rules are applied to.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub query: &'a Query,
    pub profile: &'a Profile,
    pub spellings: &'a [(Span, Spelling)],
    pub data: Option<Data<'a>>,
    /// Without this, only the rules that refuse a query are checked.
    pub wants_warnings: bool,
}

impl<'a> Subject<'a> {
    pub fn new(query: &'a Query, profile: &'a Profile) -> Self {
        Self { query, profile, spellings: &[], data: None, wants_warnings: true }
    }

    /// Every broken rule, errors first.
    pub fn diagnose(&self) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::new();
        for rule in catalogue().filter(|rule| (rule.holds_in)(self.profile)) {
            if rule.severity != Severity::Error && !self.wants_warnings {
                continue;
            }
            for Breach { message, spans, edits, mut verbatim } in (rule.check)(self) {
                if verbatim.is_none() && rule.says_one_thing {
                    verbatim = rule.datastore_says.map(str::to_owned);
                }
                diagnostics.push(Diagnostic { rule, message, spans, edits, verbatim });
            }
        }
        diagnostics
    }

    /// Whether the query is valid, leaving aside its indexes.
    pub fn accepts(&self) -> bool {
        catalogue()
            .filter(|rule| rule.severity == Severity::Error && (rule.holds_in)(self.profile))
            .all(|rule| (rule.check)(self).is_empty())
    }

    fn stats(&self) -> Option<&'a KindStats> {
        self.data?.stats
    }
}
