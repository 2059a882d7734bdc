//! One body for all of a statement's shapes: each step once, under the choices that call for it.
//!
//! A statement with the optional clauses A and B has four shapes. Suppose that their steps are:
//!
//! ```text
//! A and B: limit, a, b, keys_first        A: limit, a        B: limit, b        neither: limit
//! ```
//!
//! For each step, a decision tree over the choices separates the shapes that have it from the rest.
//! `limit` needs no decision, `a` needs A, `b` needs B, and `keys_first` needs both. The paths of
//! all the trees are then merged:
//!
//! ```text
//! limit
//! if A:
//!     a
//!     if B:
//!         keys_first
//! if B:
//!     b
//! ```

use std::collections::BTreeMap;

use super::signature::Signature;
use crate::model::unique;
use crate::query::Template;

/// The option that a choice takes, or `None` if it is left out.
type TakenOption = Option<usize>;

/// A choice, by its number, and the way that it goes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct BranchDecision {
    choice: usize,
    option: TakenOption,
}

/// A shape, and whether it has the step that is being placed.
#[derive(Clone, Copy)]
struct MarkedShape<'a> {
    picks: &'a [TakenOption],
    has_step: bool,
}

/// Shapes by the way that one choice goes.
type Sides<'a> = BTreeMap<TakenOption, Vec<MarkedShape<'a>>>;

#[derive(Default)]
pub struct BranchTree {
    /// The steps that need no further decision.
    steps: Vec<String>,
    /// The others, by a choice and then by the way that it goes.
    branches: BTreeMap<usize, BTreeMap<TakenOption, BranchTree>>,
}

impl BranchTree {
    /// The steps are lines of code, which must be free to run in any order.
    pub fn of(template: &Template, steps_by_shape: &[Vec<String>]) -> Self {
        let mut tree = Self::default();
        for step in unique(steps_by_shape.iter().flatten()) {
            let mut shapes = Vec::new();
            for (shape, steps) in template.shapes.iter().zip(steps_by_shape) {
                shapes.push(MarkedShape { picks: &shape.picks, has_step: steps.contains(step) });
            }
            for path in paths_to_step(template, &shapes) {
                tree.insert(path, step);
            }
        }
        tree
    }

    fn insert(&mut self, mut path: Vec<BranchDecision>, step: &str) {
        // In one order, paths share their first branches.
        path.sort_unstable();
        let mut node = self;
        for BranchDecision { choice, option } in path {
            node = node.branches.entry(choice).or_default().entry(option).or_default();
        }
        node.steps.push(step.to_owned());
    }

    pub fn write(&self, template: &Template, signature: &Signature) -> String {
        let language = signature.language;
        let mut text = String::new();
        for step in &self.steps {
            text += step;
            text += "\n";
        }

        for (&choice, arms) in &self.branches {
            // An optional clause has one option, but two ways to go. Leaving it out comes last.
            let ways = template.choices[choice].options.len().max(2);
            let mut arms: Vec<_> = arms.iter().collect();
            arms.sort_by_key(|(option, _)| option.is_none());

            for (at, (&option, arm)) in arms.into_iter().enumerate() {
                let condition = signature.condition(choice, option);
                text += &if at == 0 {
                    language.pick(format!("if {condition}:\n"), format!("if {condition} {{\n"))
                // Every other way has had its arm, so the last needs no condition.
                } else if at + 1 == ways {
                    language.pick("else:\n", "} else {\n").to_owned()
                } else {
                    language.pick(
                        format!("elif {condition}:\n"),
                        format!("}} else if {condition} {{\n"),
                    )
                };
                text += &language.indented(&arm.write(template, signature));
            }
            text += language.pick("", "}\n");
        }
        text
    }
}

/// The paths of a decision tree that lead to the shapes with the step, and to no others.
fn paths_to_step(template: &Template, shapes: &[MarkedShape<'_>]) -> Vec<Vec<BranchDecision>> {
    if !shapes.iter().any(|shape| shape.has_step) {
        return Vec::new();
    }
    if shapes.iter().all(|shape| shape.has_step) {
        return vec![Vec::new()];
    }
    let Some((choice, sides)) = best_split(template, shapes) else { return Vec::new() };

    let mut paths_by_side = Vec::new();
    for (&option, side) in &sides {
        paths_by_side.push((option, paths_to_step(template, side)));
    }

    let mut paths = Vec::new();
    for (option, own_paths) in &paths_by_side {
        for own_path in own_paths {
            let mut path = own_path.clone();
            // A path that every side has does not depend on this choice.
            if !paths_by_side.iter().all(|(_, others)| others.contains(own_path)) {
                path.insert(0, BranchDecision { choice, option: *option });
            }
            paths.push(path);
        }
    }
    unique(paths)
}

/// The choice that leaves the fewest shapes undecided, with its sides.
fn best_split<'a>(template: &Template, shapes: &[MarkedShape<'a>]) -> Option<(usize, Sides<'a>)> {
    let mut splits = Vec::new();
    for (number, choice) in template.choices.iter().enumerate() {
        // A choice inside another can be tested only once the outer one has been.
        if !shapes.iter().all(|shape| choice.is_reached_by(shape.picks)) {
            continue;
        }

        let mut sides = Sides::new();
        for shape in shapes {
            sides.entry(shape.picks[number]).or_default().push(*shape);
        }
        if sides.len() > 1 {
            splits.push((number, sides));
        }
    }
    splits.into_iter().min_by_key(|(_, sides)| undecided(sides))
}

/// Counts the shapes on the sides where some have the step and some do not.
fn undecided(sides: &Sides<'_>) -> usize {
    let mut count = 0;
    for side in sides.values() {
        let with_step = side.iter().filter(|shape| shape.has_step).count();
        if 0 < with_step && with_step < side.len() {
            count += side.len();
        }
    }
    count
}
