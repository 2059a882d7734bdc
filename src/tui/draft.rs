//! The statement being worked on: its text, its tree, and its history of undo.
//!
//! The GQL line changes the text, and the tree follows whenever the text parses. The Filters pane
//! changes the tree, and the text is then printed from it. Filters that are switched off are in the
//! tree alone.

use crate::query::{Defaults, Filter, Query, StatementTree, Template, TreeClause, Written};

const MAX_UNDO: usize = 200;

/// Where a new filter goes. Each index is that of a clause in the draft's tree.
#[derive(Clone, Copy)]
pub enum FilterPlace {
    /// After the other filters, in every shape.
    End,
    /// As another side of this filter.
    Or(usize),
    /// In place of this filter, or of one side of it.
    Instead(usize, Option<usize>),
}

/// The part of the statement that a change is made to.
#[derive(Clone, Copy)]
pub enum EditScope {
    /// The shape whose results are shown.
    FirstShape,
    /// The clause at this index, which the first shape may not have.
    Clause(usize),
}

/// What one step of undo restores.
#[derive(Clone)]
pub struct Version {
    written: Written,
    /// That of the last text that parsed, or of the last change in the Filters pane.
    statement: StatementTree,
    defaults: Defaults,
}

impl Version {
    fn switched_off(&self) -> impl Iterator<Item = &TreeClause> {
        let clauses = self.statement.clauses().into_iter().map(|placed| placed.clause);
        clauses.filter(|clause| clause.is_switched_off())
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.written.text == other.written.text
            && self.switched_off().eq(other.switched_off())
            && self.defaults.partition == other.defaults.partition
    }
}

pub struct Draft {
    now: Version,
    /// The first shape of `now.statement`, with its bindings still open.
    first_shape: Query,
    undo: Vec<Version>,
    redo: Vec<Version>,
}

/// A changed tree, to take the draft's place.
pub struct Revision {
    pub statement: StatementTree,
    /// The index of the clause that the Filters pane should then select.
    pub select: Option<usize>,
}

/// Another query altogether.
impl From<Query> for Revision {
    fn from(query: Query) -> Self {
        Self { statement: StatementTree::from(&query), select: None }
    }
}

impl Revision {
    /// The first shape that has the clause to be selected.
    pub fn query(mut self) -> Query {
        if let Some(index) = self.select {
            self.statement.bring_to_front(index);
        }
        self.statement.first_shape()
    }
}

impl Draft {
    pub fn new(gql: &str, defaults: Defaults) -> Self {
        let first_shape = Query { partition: defaults.partition.clone(), ..Query::default() };
        let now = Version {
            written: first_shape.clone().into(),
            statement: StatementTree::from(&first_shape),
            defaults,
        };
        let mut draft = Self { now, first_shape, undo: Vec::new(), redo: Vec::new() };
        draft.set_text(gql);
        draft
    }

    pub fn written(&self) -> &Written {
        &self.now.written
    }

    pub fn text(&self) -> &str {
        &self.now.written.text
    }

    /// The first shape, whose results are shown.
    pub fn tree(&self) -> &Query {
        &self.first_shape
    }

    pub fn statement(&self) -> &StatementTree {
        &self.now.statement
    }

    pub fn defaults(&self) -> &Defaults {
        &self.now.defaults
    }

    /// The index of the first shape's first filter that `is_wanted` accepts.
    pub fn find_filter(&self, is_wanted: impl Fn(&Filter) -> bool) -> Option<usize> {
        let placed = self.statement().clauses();
        let mut indexes = self.statement().first_shape_indexes().into_iter();
        indexes.find(|index| placed[*index].clause.as_filter().is_some_and(&is_wanted))
    }

    /// The filters that are switched off stay, after the text's own and in their brackets.
    pub fn set_text(&mut self, gql: &str) {
        let template = Template::parse(gql, &self.now.defaults);
        self.now.written = template.shapes[0].written.clone();
        let Some(parsed) = template.tree() else { return };

        let mut old = std::mem::replace(&mut self.now.statement, parsed.clone());
        old.retain(TreeClause::is_switched_off);
        for node in old.nodes {
            self.now.statement.push_node(node);
        }
        self.follow_statement();
    }

    /// Opens another query altogether, so the filters that are switched off go.
    pub fn open(&mut self, gql: &str) {
        self.checkpoint();
        self.now.statement.drop_switched_off();
        self.set_text(gql);
    }

    pub fn accept(&mut self, revision: Revision) {
        self.checkpoint();
        let mut statement = revision.statement;
        let mut live = statement.clone();
        live.drop_switched_off();
        // A plain query is printed as it is everywhere else.
        let template = if live.has_choices() {
            Template::from(live)
        } else {
            Template::from(Written::from(live.first_shape()))
        };

        // The printed tree has the same clauses, with spans that point into the new text.
        if let Some(printed) = template.tree() {
            let clauses = statement.clauses_mut().into_iter();
            let live_clauses = clauses.filter(|clause| !clause.is_switched_off());
            for (clause, located) in live_clauses.zip(printed.clauses()) {
                clause.clone_from(located.clause);
            }
        }

        self.now.written = template.shapes[0].written.clone();
        self.now.statement = statement;
        self.follow_statement();
    }

    fn follow_statement(&mut self) {
        self.first_shape = self.now.statement.first_shape();
        if self.now.written.query.is_ok() {
            let mut defaults = self.first_shape.defaults();
            // A kindless query leaves the kind as it was.
            defaults.kind = defaults.kind.or(self.now.defaults.kind.take());
            self.now.defaults = defaults;
        }
    }

    /// Makes the query as it is now a step that undo returns to.
    pub fn checkpoint(&mut self) {
        if self.undo.last() != Some(&self.now) {
            self.undo.push(self.now.clone());
        }
        if self.undo.len() > MAX_UNDO {
            self.undo.remove(0);
        }
        self.redo.clear();
    }

    pub fn version(&self) -> Version {
        self.now.clone()
    }

    pub fn return_to(&mut self, version: Version) {
        self.checkpoint();
        self.now = version;
        self.follow_statement();
    }

    pub fn forget_history(&mut self) {
        self.undo.clear();
    }

    /// Returns false if there is nothing to undo.
    pub fn undo(&mut self) -> bool {
        let moved = move_between(&mut self.undo, &mut self.now, &mut self.redo);
        self.follow_statement();
        moved
    }

    /// Returns false if there is nothing to redo.
    pub fn redo(&mut self) -> bool {
        let moved = move_between(&mut self.redo, &mut self.now, &mut self.undo);
        self.follow_statement();
        moved
    }

    /// A copy of the tree, with a change made to it.
    pub fn edited(&self, change: impl FnOnce(&mut StatementTree)) -> Revision {
        let mut statement = self.now.statement.clone();
        change(&mut statement);
        Revision { statement, select: None }
    }

    /// A copy of the tree, with a change made to its first shape. The choices stay.
    pub fn revised(&self, change: impl FnOnce(&mut Query)) -> Revision {
        self.revised_in(EditScope::FirstShape, change)
    }

    /// A change to one clause may only touch clauses of its kind.
    pub fn revised_in(&self, scope: EditScope, change: impl FnOnce(&mut Query)) -> Revision {
        let mut query = self.query_in(scope);
        change(&mut query);
        self.edited(|statement| match scope {
            EditScope::FirstShape => statement.revise_first_shape(&query),
            EditScope::Clause(index) => {
                let kind = self.statement().clause(index).map(TreeClause::kind);
                let mut clauses = TreeClause::all_of(&query);
                clauses.retain(|clause| Some(clause.kind()) == kind);
                statement.replace(index, &clauses);
            }
        })
    }

    /// A query that has just the clauses in scope.
    pub fn query_in(&self, scope: EditScope) -> Query {
        match scope {
            EditScope::FirstShape => self.first_shape.clone(),
            EditScope::Clause(index) => {
                Query::of_clauses(&self.first_shape.partition, self.statement().clause(index))
            }
        }
    }

    pub fn with_filter(&self, place: FilterPlace, filter: Filter) -> Revision {
        let (index, new) = match place {
            FilterPlace::End => return self.with_last_filter(&filter),
            FilterPlace::Or(index) => {
                let old = self.filter_at(index).cloned();
                (index, Filter::any(old.into_iter().chain([filter])))
            }
            FilterPlace::Instead(index, None) => (index, filter),
            FilterPlace::Instead(index, Some(side)) => {
                (index, self.with_side_replaced(index, side, Some(filter)))
            }
        };
        // The tree may have changed while a picker was open.
        if self.filter_at(index).is_none() {
            return self.with_last_filter(&new);
        }
        let mut revision = self.edited(|it| it.replace(index, &TreeClause::conjuncts_of(&new)));
        revision.select = Some(index);
        revision
    }

    /// Without one side of the OR at this index.
    pub fn without_side(&self, index: usize, side: usize) -> Revision {
        let rest = self.with_side_replaced(index, side, None);
        self.edited(|statement| statement.replace(index, &TreeClause::conjuncts_of(&rest)))
    }

    fn filter_at(&self, index: usize) -> Option<&Filter> {
        self.statement().clause(index)?.as_filter()
    }

    fn with_last_filter(&self, filter: &Filter) -> Revision {
        let added = TreeClause::conjuncts_of(filter);
        let mut revision = self.edited(|statement| {
            for clause in &added {
                statement.push(clause.clone());
            }
        });
        let placed = revision.statement.clauses();
        revision.select = placed.iter().rposition(|it| Some(it.clause) == added.last());
        revision
    }

    /// The OR at this index, with one side replaced or removed.
    fn with_side_replaced(&self, index: usize, side: usize, new: Option<Filter>) -> Filter {
        let mut sides = self.filter_at(index).map(Filter::children).unwrap_or_default().to_vec();
        if side < sides.len() {
            sides.splice(side..=side, new);
        } else {
            sides.extend(new);
        }
        Filter::any(sides)
    }
}

/// Takes the next version that differs from `now`. Returns false if there is none.
fn move_between(from: &mut Vec<Version>, now: &mut Version, to: &mut Vec<Version>) -> bool {
    while let Some(version) = from.pop() {
        if version != *now {
            to.push(std::mem::replace(now, version));
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Direction;
    use crate::query::{Sort, parse_filter};

    const PAGE: &str = "SELECT * FROM K WHERE a = 1 [[20%: AND b = 2 [[AND c = 3]]]] \
        AND [[70%: d = 4 | e = 5]] ORDER BY [[x | 10%: y DESC]] [[LIMIT 5]]";

    fn page() -> Draft {
        Draft::new(PAGE, Defaults::default())
    }

    fn index_of(draft: &Draft, text: &str) -> usize {
        let wanted = parse_filter(text).unwrap();
        let placed = draft.statement().clauses();
        placed.iter().position(|it| it.clause.as_filter() == Some(&wanted)).unwrap()
    }

    #[track_caller]
    fn assert_changes(old: &str, new: &str, change: impl FnOnce(&Draft) -> Revision) {
        let mut draft = page();
        draft.accept(change(&draft));
        assert_eq!(draft.text(), PAGE.replacen(old, new, 1));
        assert!(draft.undo());
        assert_eq!(draft.text(), PAGE);
    }

    #[test]
    fn a_filter_is_added_or_changed_inside_its_brackets() {
        let filter = || parse_filter("f = 6").unwrap();
        assert_changes(" ORDER", " AND f = 6 ORDER", |it| {
            it.with_filter(FilterPlace::End, filter())
        });
        assert_changes("c = 3", "f = 6", |it| {
            it.with_filter(FilterPlace::Instead(index_of(it, "c = 3"), None), filter())
        });
        assert_changes("e = 5", "(e = 5 OR f = 6)", |it| {
            it.with_filter(FilterPlace::Or(index_of(it, "e = 5")), filter())
        });
    }

    #[test]
    fn a_change_to_the_first_shape_keeps_the_choices() {
        assert_changes("LIMIT 5", "LIMIT 9", |it| it.revised(|query| query.paging.limit = Some(9)));
        assert_changes("DESC]]", "DESC]], z", |it| {
            it.revised(|query| query.order.push(Sort::new("z", Direction::Asc)))
        });
        assert_changes("[[x", "[[z, x", |it| {
            it.revised(|query| query.order.insert(0, Sort::new("z", Direction::Asc)))
        });
        assert_changes("[[x", "[[x DESC", |it| {
            it.edited(|statement| statement.sort_by(Sort::new("x", Direction::Desc)))
        });
        assert_changes("*", "__key__", |it| {
            it.revised(|query| query.select = crate::query::Select::Keys)
        });
        assert_changes("c = 3", "cc = 3", |it| it.revised(|query| query.rename("c", "cc")));
    }

    #[test]
    fn a_filter_that_is_switched_off_outlives_typing_in_its_brackets() {
        let mut draft = Draft::new("SELECT * FROM K WHERE [[5%: a = 1]]", Defaults::default());
        let filter = parse_filter("a = 1").unwrap();
        draft.accept(draft.edited(|it| it.replace(2, &[TreeClause::SwitchedOff(filter.clone())])));
        assert_eq!(draft.text(), "SELECT * FROM K");

        draft.set_text("SELECT * FROM K WHERE b = 2");
        draft.accept(draft.edited(|it| it.replace(3, &[TreeClause::Filter(filter)])));
        assert_eq!(draft.text(), "SELECT * FROM K WHERE b = 2 [[5%: AND a = 1]]");
    }
}
