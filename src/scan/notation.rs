//! Turns a site's shapes into the fewest statements that make exactly those shapes.
//!
//! Shapes can share a statement if they differ only in their filters and their order, and if each
//! order goes with the same sets of filters. Those sets are then factored. For the four sets
//! `{a, c}`, `{a, d}`, `{a, b, c}` and `{a, b, d}`:
//!
//! 1. `a` is in all of them, so it is a plain clause.
//! 2. Of the rest, `b` varies independently of `c` and `d`, so there are two groups.
//! 3. Some sets have nothing of the first group, so it is optional. Every set has one filter of the
//!    second, so that is a one-of.
//!
//! The statement is `WHERE a [[AND b]] AND [[c | d]]`. Each arm is factored in the same way.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::unique;
use crate::query::{ChoiceArm, Filter, Query, Sort, StatementTree, TreeClause, TreeNode};

/// Some filters, as their positions in the list of all the site's filters.
type FilterSet = BTreeSet<usize>;

/// The shapes that differ only in their filters and their order.
struct ShapeFamily {
    /// What they have in common: a query with no filter and no order.
    frame: Query,
    /// As first seen, each with the sets of filters that it goes with.
    orders: Vec<(Vec<Sort>, BTreeSet<FilterSet>)>,
}

pub fn statements(queries: &[&Query]) -> Vec<StatementTree> {
    let mut filters: Vec<Filter> = Vec::new();
    let mut families: Vec<ShapeFamily> = Vec::new();
    for query in queries {
        let conjuncts = query.filter.conjuncts().iter();
        let set = conjuncts.map(|conjunct| position_of(conjunct, &mut filters)).collect();

        let frame = Query { filter: Filter::default(), order: Vec::new(), ..(*query).clone() };
        let position = families.iter().position(|family| family.frame == frame);
        let position = position.unwrap_or_else(|| {
            families.push(ShapeFamily { frame, orders: Vec::new() });
            families.len() - 1
        });
        families[position].add(&query.order, set);
    }
    families.iter().flat_map(|family| family.statements(&filters)).collect()
}

/// Adds the filter to the list if it is not there yet.
fn position_of(filter: &Filter, filters: &mut Vec<Filter>) -> usize {
    if let Some(position) = filters.iter().position(|known| known == filter) {
        return position;
    }
    filters.push(filter.clone());
    filters.len() - 1
}

impl ShapeFamily {
    fn add(&mut self, order: &[Sort], set: FilterSet) {
        match self.orders.iter_mut().find(|(known, _)| known == order) {
            Some((_, sets)) => drop(sets.insert(set)),
            None => self.orders.push((order.to_vec(), BTreeSet::from([set]))),
        }
    }

    fn statements(&self, filters: &[Filter]) -> Vec<StatementTree> {
        let mut trees = Vec::new();
        for sets in unique(self.orders.iter().map(|(_, sets)| sets)) {
            let with_these_sets = self.orders.iter().filter(|(_, own)| own == sets);
            let orders: Vec<_> = with_these_sets.map(|(order, _)| &order[..]).collect();

            let mut tree = StatementTree::from(&self.frame);
            for node in filter_nodes(sets, filters).into_iter().chain(sort_nodes(&orders)) {
                tree.push_node(node);
            }
            trees.push(tree);
        }
        trees
    }
}

/// One of the orders. If one of them is empty, the choice between the others is optional.
fn sort_nodes(orders: &[&[Sort]]) -> Vec<TreeNode> {
    let mut arms: Vec<ChoiceArm> = Vec::new();
    for order in orders.iter().filter(|order| !order.is_empty()) {
        let sorts = order.iter().cloned().map(TreeClause::Sort);
        arms.push(sorts.map(TreeNode::Clause).collect::<Vec<_>>().into());
    }
    let may_be_unsorted = arms.len() < orders.len();

    let nodes = match arms.len() {
        0 => return Vec::new(),
        1 => arms.remove(0).nodes,
        _ => vec![TreeNode::OneOf(arms)],
    };
    if may_be_unsorted { vec![TreeNode::Optional(nodes.into())] } else { nodes }
}

/// The filters that all the sets have, and then a choice for each group that varies together.
fn filter_nodes(sets: &BTreeSet<FilterSet>, filters: &[Filter]) -> Vec<TreeNode> {
    let all: FilterSet = sets.iter().flatten().copied().collect();
    let (common, varying): (FilterSet, FilterSet) =
        all.iter().partition(|filter| sets.iter().all(|set| set.contains(filter)));

    let mut nodes = Vec::new();
    for position in common {
        nodes.push(TreeNode::Clause(TreeClause::Filter(filters[position].clone())));
    }
    for group in independent_groups(sets, &varying) {
        nodes.push(choice_between(restricted_to(sets, &group), filters));
    }
    nodes
}

/// No filter is in all of the sets, so a one-of has at least two arms.
fn choice_between(mut sets: BTreeSet<FilterSet>, filters: &[Filter]) -> TreeNode {
    let has_empty_set = sets.remove(&FilterSet::new());
    if has_empty_set {
        return TreeNode::Optional(filter_nodes(&sets, filters).into());
    }

    // The sets that start with the same filter share an arm, where that filter is written once.
    let mut by_first_filter = BTreeMap::<_, BTreeSet<FilterSet>>::new();
    for set in sets {
        by_first_filter.entry(set.first().copied()).or_default().insert(set);
    }
    let arms = by_first_filter.values().map(|sets| filter_nodes(sets, filters).into());
    TreeNode::OneOf(arms.collect())
}

/// The distinct parts that the sets have of a group.
fn restricted_to(sets: &BTreeSet<FilterSet>, group: &FilterSet) -> BTreeSet<FilterSet> {
    sets.iter().map(|set| set & group).collect()
}

/// Splits the varying filters into groups, such that the sets are every combination of their parts
/// in each group. If there is no such split, they are all one group.
fn independent_groups(sets: &BTreeSet<FilterSet>, varying: &FilterSet) -> Vec<FilterSet> {
    let count_parts = |group: &FilterSet| restricted_to(sets, group).len();

    let mut groups: Vec<FilterSet> = Vec::new();
    for &filter in varying {
        let alone = FilterSet::from([filter]);
        let mut merged = alone.clone();
        // A filter is independent of a group if each of the group's parts comes with and without it.
        groups.retain(|group| {
            let is_independent = count_parts(&(group | &alone)) == 2 * count_parts(group);
            if !is_independent {
                merged.extend(group);
            }
            is_independent
        });
        groups.push(merged);
    }
    groups.sort();

    // Groups that are independent in pairs may still depend on each other as a whole.
    let combinations = groups.iter().map(count_parts).fold(1, usize::saturating_mul);
    if combinations == sets.len() { groups } else { vec![varying.clone()] }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::text::joined;
    use crate::query::{Defaults, Template, Written};

    fn query(clauses: &str) -> Query {
        Written::parse(&format!("SELECT * FROM K {clauses}"), &Defaults::default()).query.unwrap()
    }

    #[test]
    fn branches_read_as_they_were_written() {
        let written = "SELECT * FROM K WHERE a = 1 [[AND b = 1 [[AND c = 1]]]] AND [[d = 1 | e = 1 | f = 1]] ORDER BY [[x | y DESC]]";
        let template = Template::parse(written, &Defaults::default());
        let queries: Vec<_> =
            template.shapes.iter().map(|it| it.written.query.as_ref().unwrap()).collect();
        let trees = statements(&queries);
        assert_eq!(joined(&trees, "; "), written);
        assert_eq!(trees.first(), template.tree());
    }

    #[test]
    fn any_set_of_shapes_comes_back_exactly() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..400 {
            let mut shape = || {
                let clauses = ["a = 1", "b > 2", "(c = 1 OR d = '|]]')", "e IN @e"].into_iter();
                let filters = joined(clauses.filter(|_| random.bool()), " AND ");
                let order = ["", "", "ORDER BY x", "ORDER BY y DESC, x"][random.usize(..4)];
                query(&format!(
                    "{} {filters} {order}",
                    if filters.is_empty() { "" } else { "WHERE" }
                ))
            };
            let queries: Vec<_> = (0..12).map(|_| shape()).collect();
            let queries: Vec<_> = queries.iter().take(random.usize(1..=12)).collect();
            let mut given = unique(queries.iter().map(|it| it.shape_parts()));
            given.sort();

            let trees = statements(&queries);
            let built = trees.iter().cloned().map(Template::from);
            assert_eq!(sorted_shapes(built), given, "{}", joined(&trees, "; "));
            let read =
                trees.iter().map(|it| Template::parse(&it.to_string(), &Defaults::default()));
            assert_eq!(sorted_shapes(read), given, "{}", joined(&trees, "; "));
        }
    }

    fn sorted_shapes(templates: impl Iterator<Item = Template>) -> Vec<Vec<String>> {
        let shapes = templates.flat_map(|template| template.shapes);
        let mut parts: Vec<_> =
            shapes.map(|it| it.written.query.expect(&it.written.text).shape_parts()).collect();
        parts.sort();
        parts
    }
}
