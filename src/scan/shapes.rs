//! A site's distinct shapes, and which of them the code is sure to run.

use foldhash::HashMap;

use crate::query::lexer::is_name_char;
use crate::query::{Certainty, Cmp, Filter, MAX_SHAPES, Op, Operand, Query, Reach, Select, Test};

#[derive(Clone, Debug)]
pub struct Found {
    pub query: Query,
    pub reach: Reach,
}

#[derive(Default)]
pub struct Shapes {
    found: Vec<Found>,
    places: HashMap<Vec<String>, usize>,
    /// What each test compares with, across all shapes. It is a binding if they differ.
    operands: HashMap<String, Op>,
    pub is_full: bool,
}

impl Shapes {
    pub fn add(&mut self, found: Found) {
        for (name, test) in named_tests(&found.query.filter) {
            let known = self.operands.entry(name).or_insert_with(|| test.op.clone());
            if *known != test.op {
                known.operands_mut().for_each(|it| *it = Operand::Binding(String::new()));
            }
        }
        let parts = found.query.shape_parts();
        match self.places.get(&parts).map(|at| &mut self.found[*at]) {
            Some(known) => {
                // The costlier way to run it is the one to show.
                if found.query.select == Select::Entities {
                    known.query.select = Select::Entities;
                }
                if found.query.paging != known.query.paging && !known.query.paging.is_empty() {
                    known.query.paging = found.query.paging;
                }
                if found.reach.standing < known.reach.standing {
                    known.reach = found.reach;
                }
            }
            None if self.places.len() == MAX_SHAPES => self.is_full = true,
            None => {
                self.places.insert(parts, self.found.len());
                self.found.push(found);
            }
        }
    }

    /// With every binding named.
    pub fn finish(mut self) -> Vec<Found> {
        for found in &mut self.found {
            let names: Vec<_> =
                named_tests(&found.query.filter).into_iter().map(|it| it.0).collect();
            for (name, test) in names.iter().zip(found.query.filter.tests_mut()) {
                test.op = self.operands.get(name).unwrap_or(&test.op).clone();
                for operand in
                    test.op.operands_mut().filter(|it| **it == Operand::Binding(String::new()))
                {
                    *operand = Operand::Binding(name.clone());
                }
            }
        }
        self.found
    }
}

/// Each branch is there to be taken, so each part is run. If one shape has just what every shape
/// with that part has, that branch alone gives it. Any other needs a combination of branches.
pub fn standings(queries: &[&Query]) -> Vec<Certainty> {
    let shapes: Vec<_> = queries.iter().map(|query| query.shape_parts()).collect();
    let mut shared = HashMap::<&str, Vec<&String>>::default();
    for shape in &shapes {
        for part in shape {
            shared
                .entry(part)
                .or_insert_with(|| shape.iter().collect())
                .retain(|it| shape.contains(it));
        }
    }
    let standing = |shape: &Vec<String>| {
        let is_least = shape.iter().any(|part| shared[part.as_str()].len() == shape.len());
        if is_least { Certainty::Certain } else { Certainty::Combination }
    };
    shapes.iter().map(standing).collect()
}

/// Each test with a name that no other in the filter has. It comes from the property and not from a
/// variable, so that every way to the same test names it alike.
fn named_tests(filter: &Filter) -> Vec<(String, &Test)> {
    let mut counts = HashMap::<String, usize>::default();
    let named = |test| {
        let name = binding_name(test);
        let count = counts.entry(name.clone()).or_default();
        *count += 1;
        (if *count == 1 { name } else { format!("{name}_{count}") }, test)
    };
    filter.tests().map(named).collect()
}

fn binding_name(test: &Test) -> String {
    let plain = |c: char| if c.is_ascii() && is_name_char(c) { c } else { '_' };
    let name: String = test.property.trim_matches('_').chars().map(plain).collect();
    let name = if name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        name
    } else {
        format!("value{name}")
    };
    match test.op {
        Op::HasAncestor(_) => "ancestor".to_owned(),
        Op::Compare(Cmp::Gt, _) => format!("{name}_after"),
        Op::Compare(Cmp::Ge, _) => format!("{name}_from"),
        Op::Compare(Cmp::Lt, _) => format!("{name}_before"),
        Op::Compare(Cmp::Le, _) => format!("{name}_to"),
        Op::Compare(Cmp::Ne, _) => format!("{name}_not"),
        Op::In(_) => format!("{name}_in"),
        Op::NotIn(_) => format!("{name}_not_in"),
        _ => name,
    }
}
