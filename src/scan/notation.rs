//! Shapes as the fewest statements with `[[optional clauses]]` and `[[one | of these]]` that make
//! exactly those shapes.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::text::joined;
use crate::model::unique;
use crate::query::{Filter, Op, Operand, Query, Sort};

/// Places in a list of clauses.
type Shape = BTreeSet<usize>;

const MARK: &str = "dslens_filters";
const SORT_MARK: &str = "dslens_sorts";

pub fn statements(queries: &[&Query]) -> Vec<String> {
    let clauses = unique(queries.iter().flat_map(|it| it.filter.conjuncts()).map(written));
    let shape_of = |query: &Query| -> Shape {
        let own = query.filter.conjuncts().iter().map(written);
        own.filter_map(|clause| clauses.iter().position(|it| *it == clause)).collect()
    };
    // By frame and then by order, each as first seen.
    let parts: Vec<_> =
        queries.iter().map(|it| (frame_of(it), joined(&it.order, ", "), shape_of(it))).collect();
    let mut statements = Vec::new();
    for frame in unique(parts.iter().map(|(frame, ..)| frame)) {
        let own = || parts.iter().filter(|(other, ..)| other == frame);
        let shapes_by = |order: &String| {
            own().filter(|it| it.1 == *order).map(|it| it.2.clone()).collect::<BTreeSet<_>>()
        };
        let orders: Vec<_> =
            unique(own().map(|it| &it.1)).into_iter().map(|it| (it, shapes_by(it))).collect();
        for shapes in unique(orders.iter().map(|(_, shapes)| shapes)) {
            let orders: Vec<_> =
                orders.iter().filter(|it| it.1 == *shapes).map(|it| it.0.clone()).collect();
            let filters = factored(shapes, &clauses);
            let filters = if filters.is_empty() { filters } else { format!(" WHERE {filters}") };
            let text = frame.replacen(&format!(" ORDER BY {SORT_MARK}"), &sorts(&orders), 1);
            statements.push(text.replacen(&format!(" WHERE {MARK} = @{MARK}"), &filters, 1));
        }
    }
    statements
}

fn written(clause: &Filter) -> String {
    if matches!(clause, Filter::Or(_)) { format!("({clause})") } else { clause.to_string() }
}

/// The query with marks in place of its filters and its sorts.
fn frame_of(query: &Query) -> String {
    let filter =
        Filter::test(MARK, Op::Compare(crate::query::Cmp::Eq, Operand::Binding(MARK.to_owned())));
    let order = vec![Sort::new(SORT_MARK, crate::model::Direction::Asc)];
    Query { filter, order, ..query.clone() }.to_string()
}

fn sorts(orders: &[String]) -> String {
    let given: Vec<_> = orders.iter().filter(|order| !order.is_empty()).collect();
    let choice = match given[..] {
        [] => return String::new(),
        [only] => only.clone(),
        _ => format!("[[{}]]", joined(&given, " | ")),
    };
    if given.len() < orders.len() {
        format!(" [[ORDER BY {choice}]]")
    } else {
        format!(" ORDER BY {choice}")
    }
}

/// The clauses that all the shapes have, and then each group of those that vary together.
fn factored(shapes: &BTreeSet<Shape>, clauses: &[String]) -> String {
    let all: Shape = shapes.iter().flatten().copied().collect();
    let (common, varying): (Shape, Shape) =
        all.iter().partition(|at| shapes.iter().all(|it| it.contains(at)));
    let mut text = Vec::new();
    let joiner = |text: &[String]| if text.is_empty() { "" } else { "AND " };
    for at in common {
        text.push(format!("{}{}", joiner(&text), clauses[at]));
    }
    for group in independent_groups(shapes, &varying) {
        let mut ways = within(shapes, &group);
        let joiner = joiner(&text);
        text.push(if ways.remove(&Shape::new()) {
            format!("[[{joiner}{}]]", factored(&ways, clauses))
        } else {
            let mut by_first = BTreeMap::<_, BTreeSet<Shape>>::new();
            for way in ways {
                by_first.entry(way.first().copied()).or_default().insert(way);
            }
            format!(
                "{joiner}[[{}]]",
                joined(by_first.values().map(|ways| factored(ways, clauses)), " | ")
            )
        });
    }
    text.join(" ")
}

fn within(shapes: &BTreeSet<Shape>, group: &Shape) -> BTreeSet<Shape> {
    shapes.iter().map(|shape| shape & group).collect()
}

/// Groups such that the shapes are every combination of the groups' ways.
fn independent_groups(shapes: &BTreeSet<Shape>, varying: &Shape) -> Vec<Shape> {
    let count = |group: &Shape| within(shapes, group).len();
    let mut groups: Vec<Shape> = Vec::new();
    for &at in varying {
        let mut own = Shape::from([at]);
        for other in groups
            .extract_if(.., |other| count(&(&*other | &Shape::from([at]))) != 2 * count(other))
        {
            own.extend(other);
        }
        groups.push(own);
    }
    groups.sort();
    let combinations = groups.iter().map(count).fold(1, usize::saturating_mul);
    if combinations == shapes.len() { groups } else { vec![varying.clone()] }
}

#[cfg(test)]
mod tests {
    use super::*;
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
        assert_eq!(statements(&queries), [written]);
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
            let texts = statements(&queries);
            let shapes =
                texts.iter().flat_map(|text| Template::parse(text, &Defaults::default()).shapes);
            let mut read: Vec<_> =
                shapes.map(|it| it.written.query.expect(&it.written.text).shape_parts()).collect();
            let mut given = unique(queries.iter().map(|it| it.shape_parts()));
            read.sort();
            given.sort();
            assert_eq!(read, given, "{texts:#?}");
        }
    }
}
