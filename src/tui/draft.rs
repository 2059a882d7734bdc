//! The query being worked on: its text, its tree, and its history of undo.

use crate::query::{Defaults, Filter, Form, Query, Template, Written};

const MAX_UNDO: usize = 200;

/// A part of the tree, as the builder lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Row {
    Kind,
    Selection,
    /// A conjunct, or one side of it if it is an OR.
    Clause(usize, Option<usize>),
    Disabled(usize),
    Sort(usize),
    OtherOrder(usize),
    Limit,
    Add,
}

/// Where a new filter goes.
#[derive(Clone, Copy)]
pub enum Place {
    End,
    /// As another side of this conjunct.
    Or(usize),
    Instead(usize, Option<usize>),
}

/// What one step of undo restores.
#[derive(Clone)]
pub struct Version {
    written: Written,
    /// Filters that are switched off, and so are not in the text.
    disabled: Vec<Filter>,
    defaults: Defaults,
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.written.text == other.written.text
            && self.disabled == other.disabled
            && self.defaults.partition == other.defaults.partition
    }
}

pub struct Draft {
    now: Version,
    /// Of the last text that parsed, with its bindings still open.
    tree: Query,
    form: Form,
    undo: Vec<Version>,
    redo: Vec<Version>,
}

/// A changed tree, to take the draft's place.
pub struct Revision {
    pub query: Query,
    pub form: Form,
    pub disabled: Vec<Filter>,
    /// The part that the builder should then select.
    pub select: Option<Row>,
}

impl From<Query> for Revision {
    fn from(query: Query) -> Self {
        Self { query, form: Form::default(), disabled: Vec::new(), select: None }
    }
}

impl Draft {
    pub fn new(gql: &str, defaults: Defaults) -> Self {
        let tree = Query { partition: defaults.partition.clone(), ..Query::default() };
        let now =
            Version { written: Written::parse(gql, &defaults), disabled: Vec::new(), defaults };
        let mut draft =
            Self { now, tree, form: Form::default(), undo: Vec::new(), redo: Vec::new() };
        draft.follow_text();
        draft
    }

    pub fn written(&self) -> &Written {
        &self.now.written
    }

    pub fn text(&self) -> &str {
        &self.now.written.text
    }

    pub fn tree(&self) -> &Query {
        &self.tree
    }

    pub fn form(&self) -> &Form {
        &self.form
    }

    pub fn disabled(&self) -> &[Filter] {
        &self.now.disabled
    }

    pub fn defaults(&self) -> &Defaults {
        &self.now.defaults
    }

    fn follow_text(&mut self) {
        if let Ok(query) = &self.now.written.query {
            self.tree = query.clone();
            self.form = if self.text().contains("[[") {
                Form::of(&Template::parse(self.text(), &self.now.defaults))
            } else {
                Form::default()
            };
            let Defaults { kind, partition, .. } = query.defaults();
            self.now.defaults = Defaults {
                kind: kind.or(self.now.defaults.kind.take()),
                ..Defaults::within(&partition)
            };
        }
    }

    pub fn set_text(&mut self, gql: &str) {
        self.now.written = Written::parse(gql, &self.now.defaults);
        self.follow_text();
    }

    /// Another query altogether, so the switched-off filters go.
    pub fn open(&mut self, gql: &str) {
        self.checkpoint();
        self.now.disabled.clear();
        self.set_text(gql);
    }

    pub fn accept(&mut self, revision: Revision) {
        self.checkpoint();
        let Revision { query, form, disabled, .. } = revision;
        self.now.written = match form.write(&query) {
            Some(text) => Written::parse(&text, &query.defaults()),
            None => query.into(),
        };
        self.now.disabled = disabled;
        self.follow_text();
    }

    /// Makes the query as it is now a step that undo returns to.
    pub fn checkpoint(&mut self) {
        if self.undo.last() != Some(&self.now) {
            self.undo.push(self.now.clone());
            self.undo.drain(..self.undo.len().saturating_sub(MAX_UNDO));
        }
        self.redo.clear();
    }

    pub fn version(&self) -> Version {
        self.now.clone()
    }

    pub fn return_to(&mut self, version: Version) {
        self.checkpoint();
        self.now = version;
        self.follow_text();
    }

    pub fn forget_history(&mut self) {
        self.undo.clear();
    }

    /// False if there is nothing to undo.
    pub fn undo(&mut self) -> bool {
        let moved = move_between(&mut self.undo, &mut self.now, &mut self.redo);
        self.follow_text();
        moved
    }

    pub fn redo(&mut self) -> bool {
        let moved = move_between(&mut self.redo, &mut self.now, &mut self.undo);
        self.follow_text();
        moved
    }

    pub fn revised(&self, change: impl FnOnce(&mut Query)) -> Revision {
        let mut query = self.tree.clone();
        change(&mut query);
        Revision {
            query,
            form: self.form.clone(),
            disabled: self.now.disabled.clone(),
            select: None,
        }
    }

    pub fn with_filter(&self, place: Place, filter: Filter) -> Revision {
        let mut revision = self.revised(|_| {});
        let query = &mut revision.query;
        let at = match place {
            Place::End => {
                query.filter = Filter::all([query.filter.clone(), filter]);
                query.filter.conjuncts().len().saturating_sub(1)
            }
            Place::Or(at) => {
                let old = query.filter.conjuncts().get(at).cloned();
                splice(query, at, None, Some(Filter::any(old.into_iter().chain([filter]))));
                at
            }
            Place::Instead(at, side) => {
                splice(query, at, side, Some(filter));
                at
            }
        };
        if let Some(old) =
            self.tree.filter.conjuncts().get(at).filter(|_| !matches!(place, Place::End))
        {
            let is_new = |part: &&Filter| !self.tree.filter.conjuncts().contains(part);
            revision.form.replace(
                old,
                &query.filter.conjuncts().iter().filter(is_new).cloned().collect::<Vec<_>>(),
            );
        }
        Revision { select: Some(Row::Clause(at, None)), ..revision }
    }
}

fn move_between(from: &mut Vec<Version>, now: &mut Version, to: &mut Vec<Version>) -> bool {
    while let Some(version) = from.pop() {
        if version != *now {
            to.push(std::mem::replace(now, version));
            return true;
        }
    }
    false
}

/// Replaces or removes a conjunct, or one side of it. Returns what was there.
pub fn splice(
    query: &mut Query,
    at: usize,
    side: Option<usize>,
    new: Option<Filter>,
) -> Option<Filter> {
    let mut parts = query.filter.conjuncts().to_vec();
    let mut sides = if side.is_some() {
        parts.get(at)?.children().to_vec()
    } else {
        vec![parts.get(at)?.clone()]
    };
    let side = Some(side.unwrap_or(0)).filter(|side| *side < sides.len())?;
    let old = sides.splice(side..=side, new).next();
    parts.splice(at..=at, if sides.is_empty() { None } else { Some(Filter::any(sides)) });
    query.filter = Filter::all(parts);
    old
}
