//! Collects a site's distinct shapes, names their bindings, and tells which are sure to be run.
//!
//! Queries that differ only in their values or their limits have one shape. A value stays a literal
//! if every query of the site agrees on it, and otherwise becomes a binding:
//!
//! ```text
//! state = 'open' AND rank > 1
//! state = 'open' AND rank > 5     →     state = 'open' AND rank > @rank_after
//! ```

use foldhash::HashMap;

use crate::query::lexer::is_name_char;
use crate::query::{Certainty, Cmp, Filter, MAX_SHAPES, Op, Operand, Query, Reach, Select, Test};

/// One shape of a site, and how the code comes to run it.
#[derive(Clone, Debug)]
pub struct SiteShape {
    pub query: Query,
    pub reach: Reach,
}

#[derive(Default)]
pub struct ShapeSet {
    shapes: Vec<SiteShape>,
    /// The index of each shape, by its [`Query::shape_parts`].
    indexes: HashMap<Vec<String>, usize>,
    /// What each test compares with across all the shapes, by the name of its binding.
    shared_ops: HashMap<String, Op>,
    /// Whether a shape was turned away because there were [`MAX_SHAPES`] already.
    pub has_overflowed: bool,
}

impl ShapeSet {
    pub fn add(&mut self, shape: SiteShape) {
        self.merge_operands(&shape.query.filter);

        let parts = shape.query.shape_parts();
        if let Some(&index) = self.indexes.get(&parts) {
            self.shapes[index].merge(shape);
        } else if self.shapes.len() == MAX_SHAPES {
            self.has_overflowed = true;
        } else {
            self.indexes.insert(parts, self.shapes.len());
            self.shapes.push(shape);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.shapes.is_empty()
    }

    /// Where a test's operand differs from that of an earlier query, it becomes a binding.
    fn merge_operands(&mut self, filter: &Filter) {
        for (name, test) in binding_names(filter).into_iter().zip(filter.tests()) {
            let shared = self.shared_ops.entry(name).or_insert_with(|| test.op.clone());
            if *shared != test.op {
                for operand in shared.operands_mut() {
                    *operand = Operand::Binding(String::new());
                }
            }
        }
    }

    /// The shapes in the order that they were first added, with every binding named.
    pub fn finish(mut self) -> Vec<SiteShape> {
        for shape in &mut self.shapes {
            let names = binding_names(&shape.query.filter);
            for (name, test) in names.iter().zip(shape.query.filter.tests_mut()) {
                if let Some(shared) = self.shared_ops.get(name) {
                    test.op = shared.clone();
                }
                name_bindings(&mut test.op, name);
            }
        }
        self.shapes
    }
}

impl SiteShape {
    /// Takes in another way to run the same shape. The costlier of the two is the one to show, and
    /// the surer of the two says how it is reached.
    fn merge(&mut self, other: Self) {
        if other.query.select == Select::Entities {
            self.query.select = Select::Entities;
        }
        // A query without a limit is the costliest. Of two limits, the later one is kept.
        if !self.query.paging.is_empty() {
            self.query.paging = other.query.paging;
        }
        if rank_of(&other.reach) < rank_of(&self.reach) {
            self.reach = other.reach;
        }
    }
}

/// The least of these is the reach to report. It is the surest, then one that the library refuses,
/// and then one that needs no caller.
fn rank_of(reach: &Reach) -> (Certainty, bool, bool) {
    (reach.standing, reach.refusal.is_none(), reach.caller.is_some())
}

/// Says for each of a site's queries whether the code is sure to run it.
///
/// Every branch is there to be taken, so every part of every shape is run at some time. When it is,
/// so is whatever always comes with that part. A shape that is exactly one part and its companions
/// is therefore certain, and any other needs a combination of branches:
///
/// ```text
/// FROM Book                   certain, as it is what always comes with `FROM Book`
/// FROM Book, tags             certain, as it is what always comes with `tags`
/// FROM Book, year             certain, as it is what always comes with `year`
/// FROM Book, tags, year       a combination
/// ```
pub fn certainties(queries: &[&Query]) -> Vec<Certainty> {
    let shapes: Vec<Vec<String>> = queries.iter().map(|query| query.shape_parts()).collect();

    // A part's companions are the intersection of all the shapes that have it.
    let mut companions: HashMap<&str, Vec<&String>> = HashMap::default();
    for shape in &shapes {
        for part in shape {
            let common = companions.entry(part).or_insert_with(|| shape.iter().collect());
            common.retain(|companion| shape.contains(companion));
        }
    }

    let mut certainties = Vec::new();
    for shape in &shapes {
        let is_forced = shape.iter().any(|part| companions[part.as_str()].len() == shape.len());
        certainties.push(if is_forced { Certainty::Certain } else { Certainty::Combination });
    }
    certainties
}

fn name_bindings(op: &mut Op, name: &str) {
    for operand in op.operands_mut() {
        if let Operand::Binding(binding) = operand
            && binding.is_empty()
        {
            name.clone_into(binding);
        }
    }
}

/// A distinct name for each test of a filter, in order. A second test on `tags` is `tags_2`.
fn binding_names(filter: &Filter) -> Vec<String> {
    let mut counts: HashMap<String, usize> = HashMap::default();
    let mut names = Vec::new();
    for test in filter.tests() {
        let name = binding_name(test);
        let count = counts.entry(name.clone()).or_default();
        *count += 1;
        names.push(if *count == 1 { name } else { format!("{name}_{count}") });
    }
    names
}

/// The name comes from the property and not from a variable in the code, so that every way to the
/// same test names it alike.
fn binding_name(test: &Test) -> String {
    let suffix = match test.op {
        Op::HasAncestor(_) => return "ancestor".to_owned(),
        Op::Compare(Cmp::Gt, _) => "_after",
        Op::Compare(Cmp::Ge, _) => "_from",
        Op::Compare(Cmp::Lt, _) => "_before",
        Op::Compare(Cmp::Le, _) => "_to",
        Op::Compare(Cmp::Ne, _) => "_not",
        Op::In(_) => "_in",
        Op::NotIn(_) => "_not_in",
        _ => "",
    };

    let property = test.property.trim_matches('_');
    let stem = property.replace(|c: char| !(c.is_ascii() && is_name_char(c)), "_");
    // A binding's name is made to start with a letter, whatever the property is called.
    let prefix = if stem.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "value" };
    format!("{prefix}{stem}{suffix}")
}
