//! An application's statements, with where each came from and how often it runs.

use std::collections::BTreeMap;

use super::{BlindSpot, DeclaredKinds, Operand, Query, Shape, Source, Template, Written};

/// Statements from any origin, with what is known about them as a whole.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    pub statements: Vec<Statement>,
    /// How many entities each kind really has, where the workspace holds only a sample.
    pub entities: BTreeMap<String, u64>,
    /// How often each kind is saved.
    pub saves_a_day: BTreeMap<String, f64>,
    /// The properties of each kind whose values rise from one save to the next, where that is stated.
    pub rising: BTreeMap<String, Vec<String>>,
    /// The places that may run queries which are not among the statements.
    pub unresolved: Vec<BlindSpot>,
    /// What the models of the queried kinds declare.
    pub models: DeclaredKinds,
}

/// A query that may have optional clauses and choices, with its origins and its traffic.
///
/// It has up to two origins. One is where it is written: a file of queries, the explorer, or code.
/// The other is the server, if requests of its shapes have arrived there.
#[derive(Clone, Debug)]
pub struct Statement {
    /// The file that it is written in, or else a name for where it came from.
    pub file: String,
    /// The line that it starts on, from 1. It is 0 if there is no file.
    pub line: u64,
    /// Its text starts at the start of its line, so that columns are the file's.
    pub template: Template,
    /// The comment on the line before it, or the name that it was saved under.
    pub title: Option<String>,
    /// The name of the function that runs it.
    pub name: Option<String>,
    /// The profile that it is meant to be seen under in the explorer.
    pub profile: Option<String>,
    /// How often it runs, relative to the others.
    pub weight: f64,
    pub runs_a_day: Option<f64>,
    /// The values that each binding can take, where they are stated.
    pub stated: BTreeMap<String, Vec<Operand>>,
    /// Whether its client sends each branch of an OR or an IN as a query of its own, as ndb does.
    pub is_split: bool,
    /// The code that it was read from. Its text is then GQL that no file has.
    pub source: Option<Source>,
    /// The requests of its shapes that the server has seen.
    pub observed: Vec<Observed>,
}

/// The requests of one shape that arrived at the server.
#[derive(Clone, Debug)]
pub struct Observed {
    /// The shape, as [`Query::shape_parts`] gives it.
    pub parts: Vec<String>,
    pub runs: u64,
}

impl Workload {
    /// Where both say how large a kind is or how often it is saved, `other` wins.
    pub fn extend(&mut self, other: Self) {
        self.statements.extend(other.statements);
        self.entities.extend(other.entities);
        self.saves_a_day.extend(other.saves_a_day);
        self.rising.extend(other.rising);
        self.unresolved.extend(other.unresolved);
        self.add_models(&other.models);
    }

    /// Of two models of one kind, the one that declares more is taken to be the whole.
    pub fn add_models(&mut self, models: &DeclaredKinds) {
        for (kind, properties) in models {
            let known = self.models.entry(kind.clone()).or_default();
            if properties.len() > known.len() {
                known.clone_from(properties);
            }
        }
    }

    /// Groups the statements that one call in the source starts. Any other statement is alone.
    pub fn by_site(&self) -> impl Iterator<Item = &[Statement]> {
        self.statements.chunk_by(|first, second| {
            first.source.is_some() && first.file == second.file && first.line == second.line
        })
    }
}

impl Statement {
    /// The traffic that is assumed for a statement of weight 1, if none is stated.
    pub const USUAL_RUNS_A_DAY: f64 = 1000.0;

    /// Makes a statement that has no line in a file.
    pub fn new(origin: &str, template: impl Into<Template>) -> Self {
        Self {
            file: origin.to_owned(),
            line: 0,
            template: template.into(),
            title: None,
            name: None,
            profile: None,
            weight: 1.0,
            runs_a_day: None,
            stated: BTreeMap::new(),
            is_split: false,
            source: None,
            observed: Vec::new(),
        }
    }

    /// Its whole GQL, with the brackets of its choices.
    pub fn text(&self) -> &str {
        self.template.shapes.first().map_or("", |shape| &shape.written.text)
    }

    /// How many times a day it runs.
    pub fn traffic(&self) -> f64 {
        self.runs_a_day.unwrap_or(Self::USUAL_RUNS_A_DAY) * self.weight
    }

    /// Where it is written, such as `books.py:12`.
    pub fn label(&self) -> String {
        if self.line == 0 { self.file.clone() } else { format!("{}:{}", self.file, self.line) }
    }

    /// The file and line that make one of its shapes. Behind a helper, that is the caller.
    pub fn place_of(&self, shape: usize) -> (&str, u64) {
        let reach = self.source.as_ref().and_then(|source| source.reaches.get(shape));
        match reach.and_then(|reach| reach.caller.as_ref()) {
            Some((file, line)) => (file, u64::from(*line)),
            None => (&self.file, self.line),
        }
    }

    /// What it is called in a list of saved statements.
    pub fn heading(&self) -> String {
        match self.title.as_ref().or(self.name.as_ref()) {
            Some(heading) => heading.clone(),
            None => self.label(),
        }
    }

    /// Whether it describes a page to design, by having a function's name or a stated traffic.
    pub fn is_page(&self) -> bool {
        self.name.is_some() || self.runs_a_day.is_some()
    }

    /// The queries that Datastore is sent for one of its shapes.
    pub fn sent(&self, shape: &Written) -> Vec<Written> {
        if self.is_split
            && let Ok(query) = &shape.query
            && let Some(branches) = query.filter.branches()
            && branches != [query.filter.clone()]
        {
            let queries = branches.into_iter().map(|filter| Query { filter, ..query.clone() });
            return queries.map(Written::from).collect();
        }
        vec![shape.clone()]
    }

    /// Its shapes, each with a label that tells it from the others.
    pub fn shapes(&self) -> impl Iterator<Item = (String, &Shape)> {
        let shapes = &self.template.shapes;
        shapes.iter().zip(1..).map(move |(shape, number)| match shapes.len() {
            1 => (self.label(), shape),
            _ => (format!("{} #{number}", self.label()), shape),
        })
    }
}
