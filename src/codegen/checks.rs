//! The start of a search function, which refuses arguments that would give a wrong answer.
//!
//! Datastore takes a filter with a null or with a value of another type as it comes, and returns no
//! rows or every row. So nothing is sent until each argument has its type, every argument that the
//! chosen shape uses is given, and none is given that would be ignored.

use super::argument::{ArgumentKind, SearchArgument};
use super::branches::{Branching, Concern};
use super::signature::{Signature, uses_binding};
use super::syntax::{Expression, quoted};
use super::{Language, Page};
use crate::query::{Query, Template};

/// The code of all of one function's checks, with those of the types first.
pub fn write(page: &Page, signature: &Signature) -> String {
    let language = signature.language;
    let mut text = String::new();
    for argument in &signature.arguments {
        text += &type_check(argument, language);
        text += "\n";
    }
    if language == Language::Go {
        text +=
            &format!("if search.err != nil {{\n\treturn {}, search.err\n}}\n", signature.go_zero());
    }

    // Checking each decider against the next makes all of a clause's deciders agree.
    for (deciders, range) in signature.deciders.iter().zip(&signature.ranges) {
        if range.is_some() {
            continue;
        }
        for pair in deciders.windows(2) {
            let first = &signature.arguments[pair[0]];
            let second = &signature.arguments[pair[1]];
            text += &go_together(first, second, signature);
            text += "\n";
        }
    }
    text += &signature.range_declarations();

    let template = &page.statement.template;
    let mut refusals_by_shape = Vec::new();
    for (shape, query) in template.shapes.iter().zip(page.queries()) {
        let refusals = ChosenShape { template, signature, picks: &shape.picks, query }.refusals();
        let concerns = refusals.into_iter().map(|code| Concern {
            name: code.clone(),
            preamble: String::new(),
            code,
        });
        refusals_by_shape.push(concerns.collect());
    }
    text + &Branching { template, signature }.write(&refusals_by_shape)
}

/// The statement that checks one argument, and converts it where that is exact.
fn type_check(argument: &SearchArgument, language: Language) -> String {
    let name = &argument.name;
    let (function, types) = match &argument.kind {
        ArgumentKind::OneOf { options, .. } => return option_check(name, options, language),
        ArgumentKind::Switch => ("optional", vec!["boolean"]),
        ArgumentKind::Single(values) if argument.is_optional => {
            ("optional", values.checked_names())
        }
        ArgumentKind::Single(values) => ("required", values.checked_names()),
        ArgumentKind::List(values) if argument.is_optional => {
            (language.pick("optional_list", "optionalList"), values.checked_names())
        }
        ArgumentKind::List(values) => {
            (language.pick("required_list", "requiredList"), values.checked_names())
        }
    };

    let types: String = types.iter().map(|of_type| format!(", {}", quoted(of_type))).collect();
    language.pick(
        format!("{name} = search.{function}(\"{name}\", {name}{types})"),
        format!("{function}(search, \"{name}\", &p.{name}{types})"),
    )
}

fn option_check(name: &str, options: &[String], language: Language) -> String {
    if language == Language::Go {
        return format!("oneOf(search, \"{name}\", p.{name}, {})", options.len());
    }
    let mut arguments = vec![Expression::text(name), Expression::Code(name.to_owned())];
    arguments.extend(options.iter().cloned().map(Expression::Code));
    language.render(&Expression::method("search", "one_of", arguments))
}

/// Two bindings of one optional clause are both given, or both left out.
fn go_together(first: &SearchArgument, second: &SearchArgument, signature: &Signature) -> String {
    let language = signature.language;
    let differ = format!("({}) != ({})", first.is_left_out(language), second.is_left_out(language));
    refusal(signature, &differ, &format!("{} and {} go together", first.name, second.name))
}

fn refusal(signature: &Signature, condition: &str, message: &str) -> String {
    let message = quoted(message);
    let zero = signature.go_zero();
    signature.language.pick(
        format!("if {condition}:\n    raise ValueError({message})"),
        format!("if {condition} {{\n\treturn {zero}, errors.New({message})\n}}"),
    )
}

/// One shape, as the caller's arguments have chosen it.
struct ChosenShape<'a> {
    template: &'a Template,
    signature: &'a Signature,
    picks: &'a [Option<usize>],
    query: &'a Query,
}

impl ChosenShape<'_> {
    /// The checks of optional arguments that this shape needs, or that it would ignore.
    fn refusals(&self) -> Vec<String> {
        let language = self.signature.language;
        let mut refusals = Vec::new();
        for (at, argument) in self.signature.arguments.iter().enumerate() {
            if !argument.is_optional || self.was_decided_by(at) {
                continue;
            }

            let name = &argument.name;
            let binding = argument.binding.as_deref();
            if binding.is_some_and(|binding| uses_binding(self.query, binding)) {
                let message = format!("{name} is required by the clauses that were chosen");
                refusals.push(refusal(self.signature, &argument.is_left_out(language), &message));
            } else if !self.is_among_alternatives(at, argument) {
                let message = format!("{name} is given, but its clause is not turned on");
                refusals.push(refusal(self.signature, &argument.is_given(language), &message));
            }
        }
        refusals
    }

    /// Whether the argument at this place helped to choose the shape, and so agrees with it.
    fn was_decided_by(&self, at: usize) -> bool {
        let mut choices = self.template.choices.iter().zip(&self.signature.deciders);
        choices.any(|(choice, deciders)| choice.is_reached_by(self.picks) && deciders.contains(&at))
    }

    /// Whether the argument belongs to a `[[a | b]]`. The caller chooses there in so many words, so
    /// it may pass values for the other options too.
    fn is_among_alternatives(&self, at: usize, argument: &SearchArgument) -> bool {
        for (number, choice) in self.template.choices.iter().enumerate() {
            let holds_binding = argument.binding.as_ref().is_some_and(|binding| {
                choice.options.iter().any(|option| option.bindings.contains(binding))
            });
            let belongs = holds_binding || self.signature.deciders[number].contains(&at);
            if belongs && self.is_in_alternatives(number) {
                return true;
            }
        }
        false
    }

    /// Whether a choice is a `[[a | b]]`, or lies inside one.
    fn is_in_alternatives(&self, number: usize) -> bool {
        let choice = &self.template.choices[number];
        !choice.is_optional()
            || choice.inside.is_some_and(|(outer, _)| self.is_in_alternatives(outer))
    }
}
