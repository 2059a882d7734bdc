//! An application's queries, with their traffic.

use std::collections::BTreeMap;

use super::{BlindSpot, Operand, Query, Shape, Source, Template, Written};

#[derive(Clone, Debug, Default)]
pub struct Workload {
    pub statements: Vec<Statement>,
    /// By kind: how many there really are, where the workspace holds a sample.
    pub entities: BTreeMap<String, u64>,
    /// By kind.
    pub saves_a_day: BTreeMap<String, f64>,
    pub unresolved: Vec<BlindSpot>,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub file: String,
    /// From 1, or 0 if there is no file.
    pub line: u64,
    /// Its text starts at the start of its line, so that columns are the file's.
    pub template: Template,
    /// The comment on the line before.
    pub title: Option<String>,
    /// Of the function that runs it.
    pub name: Option<String>,
    /// How often it runs, relative to the others.
    pub weight: f64,
    pub runs_a_day: Option<f64>,
    /// The values that a binding can take, where they are stated.
    pub stated: BTreeMap<String, Vec<Operand>>,
    /// Whether its client sends each branch of an OR or an IN as a query of its own, as ndb does.
    pub is_split: bool,
    /// If it was read from code. Its text is then not the file's.
    pub source: Option<Source>,
}

impl Workload {
    pub fn extend(&mut self, other: Self) {
        self.statements.extend(other.statements);
        self.entities.extend(other.entities);
        self.saves_a_day.extend(other.saves_a_day);
        self.unresolved.extend(other.unresolved);
    }

    /// The statements of each place in the source together, and any other alone.
    pub fn by_site(&self) -> impl Iterator<Item = &[Statement]> {
        self.statements
            .chunk_by(|a, b| a.source.is_some() && (&a.file, a.line) == (&b.file, b.line))
    }
}

impl Statement {
    /// Taken for a statement of weight 1 whose traffic is not stated.
    pub const USUAL_RUNS_A_DAY: f64 = 1000.0;

    /// One that has no line in a file.
    pub fn new(origin: &str, template: impl Into<Template>) -> Self {
        Self {
            file: origin.to_owned(),
            line: 0,
            template: template.into(),
            title: None,
            name: None,
            weight: 1.0,
            runs_a_day: None,
            stated: BTreeMap::new(),
            is_split: false,
            source: None,
        }
    }

    pub fn text(&self) -> &str {
        self.template.shapes.first().map_or("", |shape| &shape.written.text)
    }

    pub fn traffic(&self) -> f64 {
        self.runs_a_day.unwrap_or(Self::USUAL_RUNS_A_DAY) * self.weight
    }

    pub fn label(&self) -> String {
        if self.line == 0 { self.file.clone() } else { format!("{}:{}", self.file, self.line) }
    }

    /// What Datastore is asked for one of its shapes.
    pub fn sent(&self, written: &Written) -> Vec<Written> {
        let query = written.query.as_ref().ok().filter(|_| self.is_split);
        match query.and_then(|it| Some((it, it.filter.branches()?))) {
            Some((query, branches)) if branches != [query.filter.clone()] => branches
                .into_iter()
                .map(|filter| Query { filter, ..query.clone() }.into())
                .collect(),
            _ => vec![written.clone()],
        }
    }

    /// Each with a label that tells it from the others.
    pub fn shapes(&self) -> impl Iterator<Item = (String, &Shape)> {
        let shapes = &self.template.shapes;
        let label = move |at: usize| {
            if shapes.len() == 1 { self.label() } else { format!("{} #{}", self.label(), at + 1) }
        };
        shapes.iter().enumerate().map(move |(at, shape)| (label(at), shape))
    }
}
