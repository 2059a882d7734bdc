//! Changes to a statement's tree. Each keeps the choices and shares that it is not about.
//!
//! A clause is named by its index in [`StatementTree::clauses`]. An index past the end changes
//! nothing. An arm goes when its last clause does, and a one-of that is left with one arm gives way
//! to that arm's nodes.

use super::{ChoiceArm, ClauseKind, Enclosure, StatementTree, TreeClause, TreeNode};
use crate::model::Partition;
use crate::query::{Filter, Query, Sort};

impl StatementTree {
    /// Puts any number of clauses in the place of each one. `replace` is given its index too.
    fn replace_each(&mut self, mut replace: impl FnMut(usize, TreeClause) -> Vec<TreeClause>) {
        let mut count = 0;
        let nodes = std::mem::take(&mut self.nodes);
        self.nodes = with_clauses_replaced(nodes, &mut |clause| {
            count += 1;
            replace(count - 1, clause)
        });
        self.close_aggregations();
    }

    /// The new clauses must be of the old one's kind. With none, the old one is removed.
    pub fn replace(&mut self, index: usize, new: &[TreeClause]) {
        self.replace_each(|at, clause| if at == index { new.to_vec() } else { vec![clause] });
    }

    /// Gives the clause to every shape, after those of its kind.
    pub fn push(&mut self, clause: TreeClause) {
        self.push_node(TreeNode::Clause(clause));
    }

    /// The node's clauses must all be of one kind.
    pub fn push_node(&mut self, node: TreeNode) {
        if let Some(kind) = node.first_kind() {
            insert_in_order(&mut self.nodes, node, kind);
            self.close_aggregations();
        }
    }

    /// Makes this the last sort of every shape. If the first shape sorts by the property already,
    /// that sort goes; but one in brackets is changed where it is, so that its choice stays.
    pub fn sort_by(&mut self, sort: Sort) {
        let placed = self.clauses();
        let existing = self.first_shape_indexes().into_iter().find(|index| {
            matches!(placed[*index].clause, TreeClause::Sort(old) if old.property == sort.property)
        });
        let clause = TreeClause::Sort(sort);
        match existing {
            Some(index) if !placed[index].enclosures.is_empty() => self.replace(index, &[clause]),
            Some(index) => {
                self.replace(index, &[]);
                self.push(clause);
            }
            None => self.push(clause),
        }
    }

    pub fn retain(&mut self, is_kept: impl Fn(&TreeClause) -> bool) {
        self.replace_each(|_, clause| if is_kept(&clause) { vec![clause] } else { Vec::new() });
    }

    pub fn drop_switched_off(&mut self) {
        self.retain(|clause| !clause.is_switched_off());
    }

    /// Puts a statement that was built in the default partition in another, with its keys.
    pub fn move_to(&mut self, partition: &Partition) {
        self.partition = partition.clone();
        for clause in self.clauses_mut() {
            if let TreeClause::Filter(filter) = clause {
                filter.default_keys_to(partition);
            }
        }
    }

    /// Makes a clause optional where it is. A filter takes along those beside it that range over
    /// the same property, since the two ends of a range go together.
    pub fn make_optional(&mut self, index: usize) {
        let Some((siblings, position)) = self.siblings_mut(index) else { return };
        let group = range_group(siblings, position);
        let mut nodes = Vec::new();
        for position in group.iter().rev() {
            nodes.insert(0, siblings.remove(*position));
        }
        // The group is never empty, and the optional node goes where its first member was.
        siblings.insert(group[0], TreeNode::Optional(nodes.into()));
    }

    /// Takes away the brackets of the optional node that a clause is directly inside.
    pub fn make_required(&mut self, index: usize) {
        let Some((siblings, enclosure)) = self.innermost_choice_mut(index) else { return };
        if let TreeNode::Optional(arm) = &mut siblings[enclosure.position] {
            let nodes = std::mem::take(&mut arm.nodes);
            siblings.splice(enclosure.position..=enclosure.position, nodes);
        }
    }

    /// Offers a sort as another order, instead of the sorts that it is now beside. Returns false if
    /// it is beside none.
    ///
    /// For `c`, `ORDER BY a, b, c` becomes `[[a, b | c]]`. Both `[[a | b]], c` and `[[a, c | b]]`
    /// become `[[a | b | c]]`.
    pub fn offer_as_other_order(&mut self, index: usize) -> bool {
        let is_in_one_of_orders =
            self.innermost_choice_mut(index).is_some_and(|(nodes, choice)| {
                !choice.is_optional && holds_only_sorts(&nodes[choice.position])
            });
        let enclosures = self.enclosures_of(index);
        let Some((siblings, position)) = self.siblings_mut(index) else { return false };
        if siblings.iter().filter(|node| holds_only_sorts(node)).count() < 2 {
            return false;
        }
        let new_arm = ChoiceArm::from(vec![siblings.remove(position)]);

        // The sort is in a choice between orders already, so it becomes another arm of that choice.
        if is_in_one_of_orders && let Some((choice, outer)) = enclosures.split_last() {
            if let TreeNode::OneOf(arms) = &mut self.nodes_at(outer)[choice.position] {
                arms.push(new_arm);
            }
            return true;
        }

        // Otherwise the sorts beside it become the first arm of a new choice. If they are just one
        // choice between orders, that gains an arm instead.
        let siblings = self.nodes_at(&enclosures);
        let first_sort = siblings.iter().position(holds_only_sorts).unwrap_or(position);
        let mut others: Vec<_> = siblings.extract_if(.., |node| holds_only_sorts(node)).collect();
        let mut arms = match &mut others[..] {
            [TreeNode::OneOf(arms)] => std::mem::take(arms),
            _ => vec![others.into()],
        };
        arms.push(new_arm);
        siblings.insert(first_sort, TreeNode::OneOf(arms));
        true
    }

    /// Undoes [`Self::offer_as_other_order`]: the sort's arm goes, and its sorts follow those of the
    /// first arm. Returns false unless the sort is in a later arm of a choice between orders.
    pub fn join_first_order(&mut self, index: usize) -> bool {
        let Some((siblings, enclosure)) = self.innermost_choice_mut(index) else { return false };
        let choice = &mut siblings[enclosure.position];
        if enclosure.arm == 0 || !holds_only_sorts(choice) {
            return false;
        }
        let TreeNode::OneOf(arms) = choice else { return false };
        let joining = arms.remove(enclosure.arm);
        arms[0].nodes.extend(joining.nodes);
        let nodes = nodes_for_arms(std::mem::take(arms));
        siblings.splice(enclosure.position..=enclosure.position, nodes);
        true
    }

    /// Reorders arms, with their shares, so that the first shape has this clause.
    pub fn bring_to_front(&mut self, index: usize) {
        let enclosures = self.enclosures_of(index);
        // The innermost goes first, because moving an arm changes the way to what is inside it.
        for (depth, enclosure) in enclosures.iter().enumerate().rev() {
            let choice = &mut self.nodes_at(&enclosures[..depth])[enclosure.position];
            if let TreeNode::OneOf(arms) = choice {
                arms.swap(0, enclosure.arm);
                *choice = TreeNode::one_of(std::mem::take(arms));
            }
        }
    }

    /// Changes the tree as little as it takes for its first shape to be `query`. What takes the
    /// place of a clause stays in that clause's brackets, and what is new goes to every shape.
    pub fn revise_first_shape(&mut self, query: &Query) {
        let placed = self.clauses();
        let old: Vec<_> = self
            .first_shape_indexes()
            .into_iter()
            .map(|index| (index, placed[index].clause.clone()))
            .collect();

        let mut changes = ClauseChanges {
            replacements: placed.iter().map(|placed| vec![placed.clause.clone()]).collect(),
            added: Vec::new(),
        };
        let new = TreeClause::all_of(query);
        for kind in KINDS {
            let old: Vec<_> = old.iter().filter(|(_, clause)| clause.kind() == kind).collect();
            let new: Vec<_> = new.iter().filter(|clause| clause.kind() == kind).collect();
            // Filters in a plain statement keep the order that they are given in.
            if kind == ClauseKind::Filter && self.has_choices() {
                changes.match_filters(&old, &new);
            } else {
                changes.match_in_order(&old, &new);
            }
        }

        self.partition = query.partition.clone();
        self.replace_each(|index, _| std::mem::take(&mut changes.replacements[index]));
        for clause in changes.added {
            self.push(clause);
        }
    }

    /// If only some shapes are `AGGREGATE … OVER (SELECT …)`, their `)` must be inside the choice,
    /// so all that follows the choice moves into each of its arms.
    pub(super) fn close_aggregations(&mut self) {
        if self.nodes.iter().any(holds_open_aggregation) && !self.always_aggregates() {
            move_tail_into_aggregations(&mut self.nodes);
        }
    }

    fn enclosures_of(&self, index: usize) -> Vec<Enclosure> {
        self.clauses().into_iter().nth(index).map(|placed| placed.enclosures).unwrap_or_default()
    }

    /// The nodes of the arm that these enclosures lead to.
    fn nodes_at(&mut self, enclosures: &[Enclosure]) -> &mut Vec<TreeNode> {
        let mut nodes = &mut self.nodes;
        for enclosure in enclosures {
            nodes = &mut nodes[enclosure.position].arms_mut()[enclosure.arm].nodes;
        }
        nodes
    }

    /// The list that a clause is in, and its position there.
    fn siblings_mut(&mut self, index: usize) -> Option<(&mut Vec<TreeNode>, usize)> {
        let placed = self.clauses().into_iter().nth(index)?;
        let position = placed.position;
        let enclosures = placed.enclosures;
        Some((self.nodes_at(&enclosures), position))
    }

    /// The list that holds the choice directly around a clause, and the way into that choice.
    fn innermost_choice_mut(&mut self, index: usize) -> Option<(&mut Vec<TreeNode>, Enclosure)> {
        let mut enclosures = self.enclosures_of(index);
        let innermost = enclosures.pop()?;
        Some((self.nodes_at(&enclosures), innermost))
    }
}

const KINDS: [ClauseKind; 5] = [
    ClauseKind::Select,
    ClauseKind::From,
    ClauseKind::Filter,
    ClauseKind::Sort,
    ClauseKind::Paging,
];

/// A clause of the first shape, with its index in the tree.
type IndexedClause = (usize, TreeClause);

/// What turns the clauses of a tree's first shape into those of another query.
struct ClauseChanges {
    /// For each clause of the tree, what takes its place.
    replacements: Vec<Vec<TreeClause>>,
    /// The clauses that take the place of none.
    added: Vec<TreeClause>,
}

impl ClauseChanges {
    /// Keeps what the two lists start and end with. The new middle goes where the old middle was.
    fn match_in_order(&mut self, mut old: &[&IndexedClause], mut new: &[&TreeClause]) {
        while let ([(_, first), old_rest @ ..], [new_first, new_rest @ ..]) = (old, new)
            && first == *new_first
        {
            old = old_rest;
            new = new_rest;
        }
        let mut next_kept = None;
        while let ([old_rest @ .., (index, last)], [new_rest @ .., new_last]) = (old, new)
            && last == *new_last
        {
            next_kept = Some(*index);
            old = old_rest;
            new = new_rest;
        }

        for (index, _) in old {
            self.replacements[*index].clear();
        }
        let middle = new.iter().map(|clause| (*clause).clone());
        // With no old middle, the new one goes before the kept ending, or else after everything.
        match old.first().map(|(index, _)| *index).or(next_kept) {
            Some(index) => drop(self.replacements[index].splice(0..0, middle)),
            None => self.added.extend(middle),
        }
    }

    /// Keeps the filters that both lists have. A new one takes the place of a lost one that tests
    /// the same property, or else of the only one that was lost.
    fn match_filters(&mut self, old: &[&IndexedClause], new: &[&TreeClause]) {
        let mut lost = old.to_vec();
        let mut gained = Vec::new();
        for clause in new {
            match lost.iter().position(|(_, old)| old == *clause) {
                Some(position) => drop(lost.remove(position)),
                None => gained.push(*clause),
            }
        }
        for (index, _) in &lost {
            self.replacements[*index].clear();
        }

        for clause in gained {
            let mut candidates = lost.clone();
            if candidates.len() > 1 {
                candidates.retain(|(_, old)| test_same_property(old, clause));
            }
            // Each lost filter gets one new filter before any gets a second.
            match candidates.iter().min_by_key(|(index, _)| self.replacements[*index].len()) {
                Some((index, _)) => self.replacements[*index].push(clause.clone()),
                None => self.added.push(clause.clone()),
            }
        }
    }
}

fn test_same_property(one: &TreeClause, other: &TreeClause) -> bool {
    let (Some(one), Some(other)) = (one.as_filter(), other.as_filter()) else { return false };
    one.tests().any(|test| other.tests().any(|other| other.property == test.property))
}

fn with_clauses_replaced(
    nodes: Vec<TreeNode>,
    replace: &mut dyn FnMut(TreeClause) -> Vec<TreeClause>,
) -> Vec<TreeNode> {
    let mut replaced = Vec::new();
    for node in nodes {
        match node {
            TreeNode::Clause(clause) => {
                replaced.extend(replace(clause).into_iter().map(TreeNode::Clause));
            }
            TreeNode::Optional(arm) => {
                replaced.extend(arm_with_clauses_replaced(arm, replace).map(TreeNode::Optional));
            }
            TreeNode::OneOf(arms) => {
                let arms =
                    arms.into_iter().filter_map(|arm| arm_with_clauses_replaced(arm, replace));
                replaced.extend(nodes_for_arms(arms.collect()));
            }
        }
    }
    replaced
}

/// Replaces the arm's clauses, and gives `None` if that empties it. An arm that was written empty
/// stays.
fn arm_with_clauses_replaced(
    arm: ChoiceArm,
    replace: &mut dyn FnMut(TreeClause) -> Vec<TreeClause>,
) -> Option<ChoiceArm> {
    let was_empty = arm.nodes.is_empty();
    let nodes = with_clauses_replaced(arm.nodes, replace);
    if nodes.is_empty() && !was_empty {
        return None;
    }
    Some(ChoiceArm { percent: arm.percent, nodes })
}

/// What stands for a one-of that has lost some of its arms.
fn nodes_for_arms(mut arms: Vec<ChoiceArm>) -> Vec<TreeNode> {
    match arms.len() {
        0 => Vec::new(),
        1 => arms.remove(0).nodes,
        _ => vec![TreeNode::one_of(arms)],
    }
}

/// Inserts a node whose clauses are of `kind`, as late as GQL's order allows.
fn insert_in_order(nodes: &mut Vec<TreeNode>, node: TreeNode, kind: ClauseKind) {
    let first_later = nodes.iter().position(|it| it.last_kind().is_some_and(|last| last > kind));
    let Some(position) = first_later else {
        nodes.push(node);
        return;
    };
    if nodes[position].first_kind() >= Some(kind) {
        nodes.insert(position, node);
        return;
    }

    // This choice has clauses on both sides of the new node, so each way through it gets a copy.
    let mut arms = every_way_through(&nodes[position]);
    for arm in &mut arms {
        insert_in_order(&mut arm.nodes, node.clone(), kind);
    }
    nodes[position] = TreeNode::one_of(arms);
}

/// The arms of a choice, with an empty one for leaving an optional node out.
fn every_way_through(choice: &TreeNode) -> Vec<ChoiceArm> {
    let mut arms = choice.arms().to_vec();
    if matches!(choice, TreeNode::Optional(_)) {
        arms.push(ChoiceArm::default());
    }
    arms
}

/// Whether it is a choice that holds an `AGGREGATE … OVER (`.
fn holds_open_aggregation(node: &TreeNode) -> bool {
    node.children().any(|child| match child {
        TreeNode::Clause(TreeClause::Select(list)) => list.needs_parentheses(),
        _ => holds_open_aggregation(child),
    })
}

/// Moves all that follows the first choice with an open aggregation into each of its arms.
fn move_tail_into_aggregations(nodes: &mut Vec<TreeNode>) {
    let Some(position) = nodes.iter().position(holds_open_aggregation) else { return };
    let tail = nodes.split_off(position + 1);
    let mut arms = every_way_through(&nodes[position]);
    for arm in &mut arms {
        arm.nodes.extend_from_slice(&tail);
        move_tail_into_aggregations(&mut arm.nodes);
    }
    nodes[position] = TreeNode::one_of(arms);
}

fn holds_only_sorts(node: &TreeNode) -> bool {
    node.first_kind() == Some(ClauseKind::Sort) && node.last_kind() == Some(ClauseKind::Sort)
}

/// The rising positions of a node and of the filters beside it that one list element must meet
/// together with it. See [`Filter::clauses`].
fn range_group(siblings: &[TreeNode], position: usize) -> Vec<usize> {
    let filter_at = |position: usize| siblings[position].as_clause()?.as_filter();
    let Some(filter) = filter_at(position) else { return vec![position] };

    let all = Filter::all((0..siblings.len()).filter_map(filter_at).cloned());
    let groups = all.clauses();
    let Some(group) = groups.iter().find(|group| group.conjuncts().contains(filter)) else {
        return vec![position];
    };
    if group.conjuncts().len() == 1 {
        return vec![position];
    }
    let is_in_group = |at: &usize| filter_at(*at).is_some_and(|it| group.conjuncts().contains(it));
    (0..siblings.len()).filter(is_in_group).collect()
}
