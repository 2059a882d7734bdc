//! A statement as a tree: its clauses, with optional and one-of nodes around some of them.
//!
//! ```text
//! SELECT * FROM K WHERE a = 1 [[20%: AND b = 2 [[AND c = 3]]]] ORDER BY [[x | y, z]]
//!
//! SELECT *    FROM K    a = 1    optional, 20%        one of
//!                                ├ b = 2              ├ sort x
//!                                └ optional           └ sort y, sort z
//!                                  └ c = 3
//! ```
//!
//! Whichever way the choices are made, the clauses that remain are in GQL's order. A choice may
//! hold clauses of several kinds, such as a range and the sort that it needs.

use crate::model::Partition;
use crate::query::{Aggregate, Filter, Ident, Paging, Query, Select, Sort};

#[derive(Clone, Debug, PartialEq)]
pub struct StatementTree {
    pub partition: Partition,
    pub nodes: Vec<TreeNode>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TreeNode {
    Clause(TreeClause),
    /// `[[…]]`: a shape has these nodes or lacks them.
    Optional(ChoiceArm),
    /// `[[… | …]]`: a shape has exactly one of two or more arms.
    OneOf(Vec<ChoiceArm>),
}

/// The nodes that a shape gets by one way of deciding a choice.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChoiceArm {
    /// Its share of the traffic that reaches the choice, from 0 to 100, if that is stated.
    pub percent: Option<f64>,
    pub nodes: Vec<TreeNode>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TreeClause {
    Select(SelectList),
    From(Ident),
    /// One conjunct, so never an AND.
    Filter(Filter),
    /// A conjunct that no shape has and that is not printed. It keeps its place among the choices
    /// until the explorer switches it on again.
    SwitchedOff(Filter),
    Sort(Sort),
    /// The LIMIT and the OFFSET.
    Paging(Paging),
}

/// All that a query says before FROM.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SelectList {
    pub aggregates: Vec<Aggregate>,
    pub select: Select,
    pub distinct_on: Vec<Ident>,
}

/// These are ordered as GQL writes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ClauseKind {
    Select,
    From,
    Filter,
    Sort,
    Paging,
}

/// A clause, and where it is in its tree.
pub struct PlacedClause<'a> {
    pub clause: &'a TreeClause,
    /// The choices that it is inside, outermost first.
    pub enclosures: Vec<Enclosure>,
    /// Its position among the nodes of its arm, or of the tree if it is inside no choice.
    pub(super) position: usize,
}

/// One step from a list of nodes into an arm of one of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Enclosure {
    /// The position of the choice in its list.
    pub(super) position: usize,
    pub arm: usize,
    pub is_optional: bool,
    /// The arm's stated share.
    pub percent: Option<f64>,
}

impl Enclosure {
    /// Whether both are steps into the same choice of one list, if not into the same arm.
    pub fn is_in_same_choice(&self, other: &Self) -> bool {
        self.position == other.position
    }
}

impl TreeClause {
    /// The clauses of a query, in GQL's order. There is always a `Select`.
    pub fn all_of(query: &Query) -> Vec<Self> {
        let mut clauses = vec![Self::Select(SelectList {
            aggregates: query.aggregates.clone(),
            select: query.select.clone(),
            distinct_on: query.distinct_on.clone(),
        })];
        clauses.extend(query.kind.clone().map(Self::From));
        clauses.extend(Self::conjuncts_of(&query.filter));
        clauses.extend(query.order.iter().cloned().map(Self::Sort));
        if !query.paging.is_empty() {
            clauses.push(Self::Paging(query.paging.clone()));
        }
        clauses
    }

    pub fn conjuncts_of(filter: &Filter) -> Vec<Self> {
        filter.conjuncts().iter().cloned().map(Self::Filter).collect()
    }

    pub fn kind(&self) -> ClauseKind {
        match self {
            Self::Select(_) => ClauseKind::Select,
            Self::From(_) => ClauseKind::From,
            Self::Filter(_) | Self::SwitchedOff(_) => ClauseKind::Filter,
            Self::Sort(_) => ClauseKind::Sort,
            Self::Paging(_) => ClauseKind::Paging,
        }
    }

    /// `None` for a filter that is switched off, as for any other kind of clause.
    pub fn as_filter(&self) -> Option<&Filter> {
        match self {
            Self::Filter(filter) => Some(filter),
            _ => None,
        }
    }

    pub fn is_switched_off(&self) -> bool {
        matches!(self, Self::SwitchedOff(_))
    }
}

impl Query {
    /// The query that has just these clauses.
    pub fn of_clauses<'a>(
        partition: &Partition,
        clauses: impl IntoIterator<Item = &'a TreeClause>,
    ) -> Self {
        let mut query = Self { partition: partition.clone(), ..Self::default() };
        let mut conjuncts = Vec::new();
        for clause in clauses {
            match clause.clone() {
                TreeClause::Select(list) => {
                    query.aggregates = list.aggregates;
                    query.select = list.select;
                    query.distinct_on = list.distinct_on;
                }
                TreeClause::From(kind) => query.kind = Some(kind),
                TreeClause::Filter(filter) => conjuncts.push(filter),
                TreeClause::SwitchedOff(_) => {}
                TreeClause::Sort(sort) => query.order.push(sort),
                TreeClause::Paging(paging) => query.paging = paging,
            }
        }
        query.filter = Filter::all(conjuncts);
        query
    }
}

/// An arm with no share stated.
impl From<Vec<TreeNode>> for ChoiceArm {
    fn from(nodes: Vec<TreeNode>) -> Self {
        Self { percent: None, nodes }
    }
}

impl TreeNode {
    /// A choice between two or more arms. `[[a | ]]` means the same as `[[a]]`, and is made as that,
    /// so that each statement has one tree.
    pub fn one_of(mut arms: Vec<ChoiceArm>) -> Self {
        if arms.len() != 2 || arms[1] != ChoiceArm::default() {
            return Self::OneOf(arms);
        }
        let mut arm = arms.remove(0);
        if arm.nodes.is_empty() {
            // `[[]]` would be read as a list. Stating the share that it has anyway makes it a choice.
            arm.percent.get_or_insert(50.0);
        }
        Self::Optional(arm)
    }

    /// The arms of a choice. An optional node has one, and a clause has none.
    pub fn arms(&self) -> &[ChoiceArm] {
        match self {
            Self::Clause(_) => &[],
            Self::Optional(arm) => std::slice::from_ref(arm),
            Self::OneOf(arms) => arms,
        }
    }

    pub(super) fn arms_mut(&mut self) -> &mut [ChoiceArm] {
        match self {
            Self::Clause(_) => &mut [],
            Self::Optional(arm) => std::slice::from_mut(arm),
            Self::OneOf(arms) => arms,
        }
    }

    pub(super) fn as_clause(&self) -> Option<&TreeClause> {
        match self {
            Self::Clause(clause) => Some(clause),
            _ => None,
        }
    }

    /// The kind of the earliest clause in it, or `None` if it holds no clause.
    pub(super) fn first_kind(&self) -> Option<ClauseKind> {
        match self {
            Self::Clause(clause) => Some(clause.kind()),
            _ => self.children().filter_map(Self::first_kind).min(),
        }
    }

    /// The kind of the latest clause in it, or `None` if it holds no clause.
    pub(super) fn last_kind(&self) -> Option<ClauseKind> {
        match self {
            Self::Clause(clause) => Some(clause.kind()),
            _ => self.children().filter_map(Self::last_kind).max(),
        }
    }

    /// The nodes of all its arms.
    pub(super) fn children(&self) -> impl Iterator<Item = &Self> {
        self.arms().iter().flat_map(|arm| &arm.nodes)
    }
}

/// A tree with no choices.
impl From<&Query> for StatementTree {
    fn from(query: &Query) -> Self {
        let nodes = TreeClause::all_of(query).into_iter().map(TreeNode::Clause).collect();
        Self { partition: query.partition.clone(), nodes }
    }
}

impl StatementTree {
    pub fn has_choices(&self) -> bool {
        self.nodes.iter().any(|node| node.as_clause().is_none())
    }

    /// Every clause of every arm, in the order written. Edits name a clause by its index here.
    pub fn clauses(&self) -> Vec<PlacedClause<'_>> {
        let mut placed = Vec::new();
        list_clauses(&self.nodes, &mut Vec::new(), &mut placed);
        placed
    }

    /// The clause at this index of [`Self::clauses`].
    pub fn clause(&self, index: usize) -> Option<&TreeClause> {
        self.clauses().get(index).map(|placed| placed.clause)
    }

    /// In the same order as [`Self::clauses`].
    pub fn clauses_mut(&mut self) -> Vec<&mut TreeClause> {
        let mut clauses = Vec::new();
        list_clauses_mut(&mut self.nodes, &mut clauses);
        clauses
    }

    /// The query for one pick of each choice, in the order that the choices open.
    pub(super) fn shape(&self, picks: &[Option<usize>]) -> Query {
        let mut clauses = Vec::new();
        pick_clauses(&self.nodes, &mut picks.iter(), &mut clauses);
        Query::of_clauses(&self.partition, clauses)
    }

    /// The shape with every optional clause, and the first arm of each one-of.
    pub fn first_shape(&self) -> Query {
        let placed = self.clauses();
        let clauses = self.first_shape_indexes().into_iter().map(|index| placed[index].clause);
        Query::of_clauses(&self.partition, clauses)
    }

    /// The indexes of the clauses that the first shape has.
    pub fn first_shape_indexes(&self) -> Vec<usize> {
        // An arm that is wholly switched off is not printed, so the next one may be the first.
        let mut live = self.clone();
        live.drop_switched_off();
        let live_indexes = self.clauses().into_iter().enumerate();
        let live_indexes = live_indexes.filter(|(_, placed)| !placed.clause.is_switched_off());

        let mut indexes = Vec::new();
        // Both trees have the live clauses in the same order. The index comes from this tree, and
        // the arms from the one that is printed.
        for ((index, _), placed) in live_indexes.zip(live.clauses()) {
            if placed.enclosures.iter().all(|enclosure| enclosure.arm == 0) {
                indexes.push(index);
            }
        }
        indexes
    }
}

fn list_clauses<'a>(
    nodes: &'a [TreeNode],
    enclosures: &mut Vec<Enclosure>,
    placed: &mut Vec<PlacedClause<'a>>,
) {
    for (position, node) in nodes.iter().enumerate() {
        if let TreeNode::Clause(clause) = node {
            placed.push(PlacedClause { clause, enclosures: enclosures.clone(), position });
        }
        let is_optional = matches!(node, TreeNode::Optional(_));
        for (index, arm) in node.arms().iter().enumerate() {
            enclosures.push(Enclosure { position, arm: index, is_optional, percent: arm.percent });
            list_clauses(&arm.nodes, enclosures, placed);
            enclosures.pop();
        }
    }
}

fn list_clauses_mut<'a>(nodes: &'a mut [TreeNode], clauses: &mut Vec<&'a mut TreeClause>) {
    for node in nodes {
        match node {
            TreeNode::Clause(clause) => clauses.push(clause),
            choice => {
                for arm in choice.arms_mut() {
                    list_clauses_mut(&mut arm.nodes, clauses);
                }
            }
        }
    }
}

/// Every choice has a pick, even one in an arm that is not taken, so all arms are walked.
fn pick_clauses<'a>(
    nodes: &'a [TreeNode],
    picks: &mut std::slice::Iter<'_, Option<usize>>,
    clauses: &mut Vec<&'a TreeClause>,
) {
    for node in nodes {
        if let TreeNode::Clause(clause) = node {
            clauses.push(clause);
            continue;
        }
        let pick = picks.next().copied().flatten();
        for (index, arm) in node.arms().iter().enumerate() {
            let length_before = clauses.len();
            pick_clauses(&arm.nodes, picks, clauses);
            if pick != Some(index) {
                clauses.truncate(length_before);
            }
        }
    }
}
