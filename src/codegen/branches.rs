//! One body for all of a statement's shapes: each step once, under the choices that call for it.

use std::collections::BTreeMap;

use super::Language;
use super::signature::Signature;
use crate::model::unique;
use crate::query::{Shape, Template};

type Pick = Option<usize>;
/// Choices, each with the way that it goes.
type Path = Vec<(usize, Pick)>;

#[derive(Default)]
pub struct Block {
    steps: Vec<String>,
    /// By choice, and then by the way that it goes.
    branches: BTreeMap<usize, BTreeMap<Pick, Block>>,
}

impl Block {
    /// `steps` are each shape's. They may be taken in any order.
    pub fn of(template: &Template, steps: &[Vec<String>]) -> Self {
        let mut body = Self::default();
        for step in unique(steps.iter().flatten()) {
            let shapes: Vec<_> = template
                .shapes
                .iter()
                .zip(steps)
                .map(|(shape, own)| (shape, own.contains(step)))
                .collect();
            for mut path in paths_to(template, &shapes) {
                path.sort_unstable();
                let mut block = &mut body;
                for (choice, pick) in path {
                    block = block.branches.entry(choice).or_default().entry(pick).or_default();
                }
                block.steps.push(step.clone());
            }
        }
        body
    }

    pub fn write(&self, language: Language, template: &Template, signature: &Signature) -> String {
        let mut text: String = self.steps.iter().map(|step| format!("{step}\n")).collect();
        for (choice, arms) in &self.branches {
            let ways = template.choices[*choice].options.len().max(2);
            let mut arms: Vec<_> = arms.iter().collect();
            arms.sort_by_key(|(pick, _)| pick.is_none());
            for (at, (pick, block)) in arms.iter().enumerate() {
                let condition = signature.condition(*choice, **pick);
                text += &match at {
                    0 => {
                        language.pick(format!("if {condition}:\n"), format!("if {condition} {{\n"))
                    }
                    _ if at + 1 == ways => language.pick("else:\n", "} else {\n").to_owned(),
                    _ => language.pick(
                        format!("elif {condition}:\n"),
                        format!("}} else if {condition} {{\n"),
                    ),
                };
                text += &language.indented(&block.write(language, template, signature));
            }
            text += language.pick("", "}\n");
        }
        text
    }
}

/// A decision tree's paths to the shapes that are marked, split greedily.
fn paths_to(template: &Template, shapes: &[(&Shape, bool)]) -> Vec<Path> {
    let marked =
        |shapes: &[(&Shape, bool)]| shapes.iter().filter(|(_, is_marked)| *is_marked).count();
    match marked(shapes) {
        0 => return Vec::new(),
        all if all == shapes.len() => return vec![Path::new()],
        _ => {}
    }
    let split = |choice: usize| {
        let mut sides = BTreeMap::<Pick, Vec<_>>::new();
        shapes.iter().for_each(|it| sides.entry(it.0.picks[choice]).or_default().push(*it));
        (choice, sides)
    };
    let is_reached = |choice: &usize| {
        shapes.iter().all(|(it, _)| template.choices[*choice].is_reached_by(&it.picks))
    };
    let undecided = |sides: &BTreeMap<Pick, Vec<_>>| -> usize {
        sides.values().filter(|side| (1..side.len()).contains(&marked(side))).map(Vec::len).sum()
    };
    let splits = (0..template.choices.len())
        .filter(is_reached)
        .map(split)
        .filter(|(_, sides)| sides.len() > 1);
    let Some((choice, sides)) = splits.min_by_key(|(_, sides)| undecided(sides)) else {
        return Vec::new();
    };
    let below: Vec<_> =
        sides.iter().map(|(pick, side)| (*pick, paths_to(template, side))).collect();
    let mut paths = Vec::new();
    for (pick, own) in &below {
        for path in own {
            // A path that every side has does not depend on this choice.
            let is_common = below.iter().all(|(_, other)| other.contains(path));
            paths.push(if is_common {
                path.clone()
            } else {
                [&[(choice, *pick)], &path[..]].concat()
            });
        }
    }
    unique(paths)
}
