//! From a statement's brackets and its parsed clauses to its tree.
//!
//! The bracket reader knows which bytes each choice covers, and the parser knows which bytes each
//! clause covers. Where brackets go around whole clauses, the two nest, and that is the tree.
//!
//! Brackets may also cut through a clause. Choices and clauses that overlap in that way form one
//! region, which becomes a choice between the whole clauses that the region can be read as:
//!
//! ```text
//! WHERE a = [[80%: 1 | 2]] [[AND b = 3]] ORDER BY c [[DESC]]
//!       ╰────────────────╯ ╰───────────╯          ╰────────╯
//! WHERE [[80%: a = 1 | a = 2]] [[AND b = 3]] ORDER BY [[c DESC | c]]
//! ```
//!
//! The tree has the same shapes as the text, in the same order and with the same shares.

use std::ops::Range;

use super::{Choice, ChoiceArm, StatementTree, TreeClause, TreeNode};
use crate::query::{Defaults, Keyword, Paging, Query, Span, Written, lexer};

/// The clauses of one shape, each with its place in the statement's text.
pub struct ShapeClauses<'a> {
    picks: &'a [Option<usize>],
    /// In the order written. Empty if the shape has a syntax error.
    clauses: Vec<SpannedClause>,
}

struct SpannedClause {
    clause: TreeClause,
    /// Empty for the `SELECT * FROM Kind` that text starting at WHERE leaves unsaid.
    bytes: Range<usize>,
}

impl SpannedClause {
    fn to_node(&self) -> TreeNode {
        TreeNode::Clause(self.clause.clone())
    }
}

impl<'a> ShapeClauses<'a> {
    /// `shape_text` is what `written` was parsed from.
    pub fn of(written: &Written, shape_text: &str, picks: &'a [Option<usize>]) -> Self {
        let Ok(query) = &written.query else { return Self { picks, clauses: Vec::new() } };
        let mut clauses = Vec::new();
        for clause in TreeClause::all_of(query) {
            let span = match &clause {
                TreeClause::Select(_) => selection_span(shape_text),
                TreeClause::From(kind) => kind.span,
                TreeClause::Filter(filter) | TreeClause::SwitchedOff(filter) => filter.span(),
                TreeClause::Sort(sort) => sort.span,
                TreeClause::Paging(paging) => paging_span(paging),
            };
            clauses.push(SpannedClause { clause, bytes: span.range() });
        }
        Self { picks, clauses }
    }

    fn is_faulty(&self) -> bool {
        self.clauses.is_empty()
    }

    fn clauses_in(&self, bytes: &Range<usize>) -> impl Iterator<Item = &SpannedClause> {
        let first = self.clauses.partition_point(|clause| clause.bytes.start < bytes.start);
        let starting_inside =
            self.clauses[first..].iter().take_while(|clause| clause.bytes.start < bytes.end);
        starting_inside.filter(|clause| contains(bytes, &clause.bytes))
    }
}

/// The span of all that comes before the first clause after the selection, SELECT included.
fn selection_span(shape_text: &str) -> Span {
    lexer::significant_tokens(shape_text)
        .take_while(|token| !token.is_one_of("FROM WHERE ORDER LIMIT OFFSET ;"))
        .map(|token| token.span)
        .reduce(Span::to)
        .unwrap_or_default()
}

fn paging_span(paging: &Paging) -> Span {
    let spans = [Keyword::Limit, Keyword::Offset].map(|keyword| paging.span(keyword));
    let written = spans.into_iter().filter(|span| !span.range().is_empty());
    written.reduce(Span::to).unwrap_or_default()
}

/// Whether `inner` lies within `outer`. An empty range is an unwritten clause, and lies in none.
fn contains(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    !inner.is_empty() && outer.start <= inner.start && inner.end <= outer.end
}

/// The tree of a statement whose first shape has no syntax error.
pub fn tree(choices: &[Choice], shapes: &[ShapeClauses<'_>], defaults: &Defaults) -> StatementTree {
    let all_shapes: Vec<_> = shapes.iter().collect();
    let builder = TreeBuilder { choices };

    let unsaid = shapes[0].clauses.iter().filter(|clause| clause.bytes.is_empty());
    let mut nodes: Vec<_> = unsaid.map(SpannedClause::to_node).collect();
    nodes.extend(builder.nodes_in(&(0..usize::MAX), &all_shapes));
    let mut tree = StatementTree { partition: defaults.partition.clone(), nodes };

    // A choice can change the meaning of text that it does not touch: after `FROM [[A | B]]`,
    // `A.x` is `x` in one shape alone. The whole statement is then one region.
    if !has_shapes(&tree, shapes) {
        let every_choice: Vec<_> = (0..choices.len()).collect();
        tree.nodes = builder.readings(None, &every_choice, &all_shapes);
    }
    tree.close_aggregations();
    tree
}

/// Whether the tree gives just these shapes, in their order.
fn has_shapes(tree: &StatementTree, shapes: &[ShapeClauses<'_>]) -> bool {
    let expanded = expand(&tree.nodes);
    if expanded.len() != shapes.len() {
        return false;
    }
    expanded.into_iter().zip(shapes).all(|(clauses, shape)| {
        let parsed = shape.clauses.iter().map(|spanned| &spanned.clause);
        shape.is_faulty()
            || Query::of_clauses(&tree.partition, clauses)
                == Query::of_clauses(&tree.partition, parsed)
    })
}

/// The clauses of each shape that these nodes make. The last choice varies fastest.
fn expand(nodes: &[TreeNode]) -> Vec<Vec<&TreeClause>> {
    let mut shapes = vec![Vec::new()];
    for node in nodes {
        if let TreeNode::Clause(clause) = node {
            shapes.iter_mut().for_each(|shape| shape.push(clause));
            continue;
        }
        let mut endings: Vec<_> = node.arms().iter().flat_map(|arm| expand(&arm.nodes)).collect();
        if matches!(node, TreeNode::Optional(_)) {
            endings.push(Vec::new());
        }
        let mut extended = Vec::new();
        for shape in &shapes {
            extended.extend(endings.iter().map(|ending| [&shape[..], ending].concat()));
        }
        shapes = extended;
    }
    shapes
}

struct TreeBuilder<'a> {
    choices: &'a [Choice],
}

impl TreeBuilder<'_> {
    /// The nodes for some bytes of the text, given the shapes that reach those bytes.
    fn nodes_in(&self, bytes: &Range<usize>, shapes: &[&ShapeClauses<'_>]) -> Vec<TreeNode> {
        let mut nodes = Vec::new();
        for region in self.regions_in(bytes, shapes) {
            let choices = self.choices_in(&region);
            match choices.first() {
                // The region is just this choice, so no clause crosses its brackets.
                Some(&outermost) if self.choices[outermost].bytes == region => {
                    nodes.push(self.choice_node(outermost, shapes, |pick, shapes| match pick {
                        Some(option) => {
                            self.nodes_in(&self.choices[outermost].options[option].bytes, shapes)
                        }
                        None => Vec::new(),
                    }));
                }
                _ => nodes.extend(self.readings(Some(&region), &choices, shapes)),
            }
        }
        nodes
    }

    /// The indexes of the choices inside these bytes, at any depth.
    fn choices_in(&self, bytes: &Range<usize>) -> Vec<usize> {
        let indexes = 0..self.choices.len();
        indexes.filter(|index| contains(bytes, &self.choices[*index].bytes)).collect()
    }

    /// The bytes of every choice and clause in `bytes`, with those that overlap merged.
    fn regions_in(&self, bytes: &Range<usize>, shapes: &[&ShapeClauses<'_>]) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        for index in self.choices_in(bytes) {
            ranges.push(self.choices[index].bytes.clone());
        }
        for shape in shapes {
            ranges.extend(shape.clauses_in(bytes).map(|clause| clause.bytes.clone()));
        }
        ranges.sort_by_key(|range| range.start);

        let mut regions: Vec<Range<usize>> = Vec::new();
        for range in ranges {
            match regions.last_mut() {
                Some(last) if range.start < last.end => last.end = last.end.max(range.end),
                _ => regions.push(range),
            }
        }
        regions
    }

    /// Each way that a region can be read, as nested choices with whole clauses at the bottom.
    /// `undecided` are the region's choices that `shapes` may still differ in. With no region, the
    /// whole statement is read.
    fn readings(
        &self,
        region: Option<&Range<usize>>,
        undecided: &[usize],
        shapes: &[&ShapeClauses<'_>],
    ) -> Vec<TreeNode> {
        let Some(any_shape) = shapes.first() else { return Vec::new() };
        let is_reached = |index: &usize| self.choices[*index].is_reached_by(any_shape.picks);
        if let Some(next) = undecided.iter().position(is_reached) {
            let rest = &undecided[next + 1..];
            let arm = |_, shapes: &[&ShapeClauses<'_>]| self.readings(region, rest, shapes);
            return vec![self.choice_node(undecided[next], shapes, arm)];
        }

        // Every choice in the region is decided, so any shape that parsed has its clauses.
        let Some(shape) = shapes.iter().find(|shape| !shape.is_faulty()) else { return Vec::new() };
        match region {
            Some(region) => shape.clauses_in(region).map(SpannedClause::to_node).collect(),
            None => shape.clauses.iter().map(SpannedClause::to_node).collect(),
        }
    }

    /// `nodes_of_arm` is called with each pick of the choice, and the shapes that make that pick.
    fn choice_node(
        &self,
        choice: usize,
        shapes: &[&ShapeClauses<'_>],
        nodes_of_arm: impl Fn(Option<usize>, &[&ShapeClauses<'_>]) -> Vec<TreeNode>,
    ) -> TreeNode {
        let mut arms = Vec::new();
        for (pick, percent) in self.choices[choice].outcomes() {
            let mut picking = shapes.to_vec();
            picking.retain(|shape| shape.picks[choice] == pick);
            arms.push(ChoiceArm { percent, nodes: nodes_of_arm(pick, &picking) });
        }
        TreeNode::one_of(arms)
    }
}
