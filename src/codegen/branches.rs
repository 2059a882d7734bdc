//! One body for all of a statement's shapes, in which each clause is dealt with once.
//!
//! A *concern* is something that a shape's code sees to: a clause, the sort or the limit. Each gets one
//! block, under the condition that the shape has it. If the shapes see to it in different ways, the
//! block is a chain with an arm for each way. So nothing is nested more than two deep:
//!
//! ```text
//! if price:
//!     if order == "title":
//!         look the price up in its buckets
//!     elif categories and text:
//!         test the price in the client
//!     else:
//!         send the range
//! ```

use super::signature::Signature;
use crate::model::text::joined;
use crate::model::unique;
use crate::query::Template;

/// A condition that is longer than this gets a line for each of its alternatives.
const CONDITION_WIDTH: usize = 90;

/// How one shape sees to one concern.
pub struct Concern {
    /// This is the same in every shape that has the concern.
    pub name: String,
    /// Whole lines that come before the code, and that are the same in every shape.
    pub preamble: String,
    /// Lines of code, which must be free to run before or after those of any other concern.
    pub code: String,
}

/// A choice, by its number, and the option that it takes, or `None` if it is left out.
#[derive(Clone, Copy, PartialEq)]
struct BranchDecision {
    choice: usize,
    option: Option<usize>,
}

/// A condition that holds if all the decisions of any one alternative do.
type Alternatives = Vec<Vec<BranchDecision>>;

/// One way to see to a concern, with the positions of the shapes that take it.
struct BranchArm<'a> {
    code: &'a str,
    shapes: Vec<usize>,
}

pub struct Branching<'a> {
    pub template: &'a Template,
    pub signature: &'a Signature,
}

impl Branching<'_> {
    /// `by_shape` has the concerns of each of the template's shapes.
    pub fn write(&self, by_shape: &[Vec<Concern>]) -> String {
        let every_shape: Vec<_> = (0..by_shape.len()).collect();

        // Concerns that come one after another in the same shapes share a block.
        let mut blocks: Vec<(Vec<usize>, String)> = Vec::new();
        for Concern { name, preamble, .. } in each_once(by_shape) {
            let arms = arms_of(name, by_shape);
            let mut shapes: Vec<_> = arms.iter().flat_map(|arm| arm.shapes.clone()).collect();
            shapes.sort_unstable();
            let code = format!("{preamble}{}", self.chain(arms));
            match blocks.last_mut() {
                Some((same_shapes, earlier)) if *same_shapes == shapes => *earlier += &code,
                _ => blocks.push((shapes, code)),
            }
        }

        let mut text = String::new();
        for (shapes, code) in blocks {
            if shapes == every_shape {
                text += &code;
            } else {
                let condition = self.spelt(&self.telling_apart(&shapes, &every_shape));
                text += &self.if_chain(&[(Some(condition), &code)]);
            }
        }
        text
    }

    /// The code for one concern, in the shapes that have it. The arm that is hardest to tell from the
    /// others comes last, where it needs no condition.
    fn chain(&self, mut arms: Vec<BranchArm<'_>>) -> String {
        if let [only] = &arms[..] {
            return format!("{}\n", only.code);
        }

        let mut chain = Vec::new();
        while arms.len() > 1 {
            let remaining: Vec<_> = arms.iter().flat_map(|arm| arm.shapes.clone()).collect();
            let conditions = arms.iter().map(|arm| self.telling_apart(&arm.shapes, &remaining));
            let simplest = conditions.enumerate().min_by_key(|(_, it)| complexity(it));
            let Some((position, condition)) = simplest else { break };
            chain.push((Some(self.spelt(&condition)), arms.remove(position).code));
        }
        chain.extend(arms.iter().map(|last| (None, last.code)));
        self.if_chain(&chain)
    }

    fn if_chain(&self, arms: &[(Option<String>, &str)]) -> String {
        let language = self.signature.language;
        let mut text = String::new();
        for (position, (condition, code)) in arms.iter().enumerate() {
            let keyword = if position == 0 { "if" } else { language.pick("elif", "} else if") };
            text += &match condition {
                Some(condition) => format!("{keyword} {condition}{}\n", language.pick(":", " {")),
                None => language.pick("else:\n", "} else {\n").to_owned(),
            };
            text += &language.indented(code);
        }
        text + language.pick("", "}\n")
    }

    /// A short condition that holds for the `wanted` shapes, and for no others of those `among`.
    fn telling_apart(&self, wanted: &[usize], among: &[usize]) -> Alternatives {
        let unwanted: Vec<_> = among.iter().filter(|shape| !wanted.contains(shape)).collect();
        let mut uncovered = wanted.to_vec();
        let mut alternatives = Vec::new();
        while let Some(&shape) = uncovered.first() {
            // Start from all that tells this shape apart, and drop each decision that can be spared.
            let mut decisions = self.decisions_of(shape);
            for position in (0..decisions.len()).rev() {
                let dropped = decisions.remove(position);
                if unwanted.iter().any(|other| self.may_hold(&decisions, **other)) {
                    decisions.insert(position, dropped);
                }
            }
            uncovered.retain(|other| !self.holds(&decisions, *other));
            alternatives.push(decisions);
        }
        alternatives
    }

    fn decisions_of(&self, shape: usize) -> Vec<BranchDecision> {
        let picks = &self.template.shapes[shape].picks;
        let mut decisions = Vec::new();
        for (number, choice) in self.template.choices.iter().enumerate() {
            if choice.is_reached_by(picks) {
                decisions.push(BranchDecision { choice: number, option: picks[number] });
            }
        }
        decisions
    }

    fn holds(&self, decisions: &[BranchDecision], shape: usize) -> bool {
        let own = self.decisions_of(shape);
        decisions.iter().all(|decision| own.contains(decision))
    }

    /// The argument of a choice that a shape does not reach may have any value.
    fn may_hold(&self, decisions: &[BranchDecision], shape: usize) -> bool {
        let picks = &self.template.shapes[shape].picks;
        decisions.iter().all(|BranchDecision { choice, option }| {
            picks[*choice] == *option || !self.template.choices[*choice].is_reached_by(picks)
        })
    }

    fn spelt(&self, alternatives: &Alternatives) -> String {
        let language = self.signature.language;
        let mut each = Vec::new();
        for decisions in alternatives {
            let tests = decisions.iter().map(|it| self.signature.condition(it.choice, it.option));
            let all = joined(tests, language.pick(" and ", " && "));
            let needs_brackets = alternatives.len() > 1 && decisions.len() > 1;
            each.push(if needs_brackets {
                format!("({all})")
            } else {
                without_brackets(all, decisions)
            });
        }

        let line = each.join(language.pick(" or ", " || "));
        if line.len() <= CONDITION_WIDTH || each.len() == 1 {
            return line;
        }
        language.pick(format!("(\n    {}\n)", each.join("\n    or ")), each.join(" ||\n\t"))
    }
}

/// A decision that stands alone needs no brackets of its own, and gofmt would remove them.
fn without_brackets(condition: String, decisions: &[BranchDecision]) -> String {
    let inner = condition.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    match inner {
        Some(inner) if decisions.len() == 1 => inner.to_owned(),
        _ => condition,
    }
}

/// Fewer decisions are simpler, and so is giving an argument than leaving it out.
fn complexity(alternatives: &Alternatives) -> (usize, usize) {
    let decisions = alternatives.iter().flatten();
    (decisions.clone().count(), decisions.filter(|decision| decision.option.is_none()).count())
}

/// One concern of each name. One that the first shape lacks follows what it follows in its own.
fn each_once(by_shape: &[Vec<Concern>]) -> Vec<&Concern> {
    let mut all: Vec<&Concern> = Vec::new();
    for concerns in by_shape {
        let mut next = 0;
        for concern in concerns {
            match all.iter().position(|known| known.name == concern.name) {
                Some(position) => next = position + 1,
                None => {
                    all.insert(next, concern);
                    next += 1;
                }
            }
        }
    }
    all
}

fn arms_of<'a>(name: &str, by_shape: &'a [Vec<Concern>]) -> Vec<BranchArm<'a>> {
    let code_of = |concerns: &'a Vec<Concern>| {
        concerns.iter().find(|concern| concern.name == name).map(|concern| concern.code.as_str())
    };
    let mut arms = Vec::new();
    for code in unique(by_shape.iter().filter_map(code_of)) {
        let shapes = (0..by_shape.len()).filter(|shape| code_of(&by_shape[*shape]) == Some(code));
        arms.push(BranchArm { code, shapes: shapes.collect() });
    }
    arms
}
