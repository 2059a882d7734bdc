//! What a search function takes: a value for each binding, and whatever else decides its shape.
//!
//! For `WHERE [[price >= @low]] [[AND signed = TRUE]] ORDER BY [[price | title]]`, giving `low`
//! turns the first clause on. The second has no binding, so it gets the switch `signed`, and the
//! sort gets the argument `order`.

use super::argument::{AcceptedValues, ArgumentKind, SearchArgument};
use super::names::Names;
use super::syntax::quoted;
use super::{Language, Page};
use crate::model::Type;
use crate::model::text::joined;
use crate::query::{Choice, Op, Parameter, Query, Role, lexer};

/// An argument is named after at most this many words of its clause.
const WORDS_IN_A_NAME: usize = 3;

pub struct Signature {
    pub language: Language,
    pub arguments: Vec<SearchArgument>,
    /// For each choice, the places of the arguments that decide it. There is at least one.
    pub deciders: Vec<Vec<usize>>,
}

impl Signature {
    /// `globals` gives Go's types and constants their names, which start with `function`.
    pub fn of(page: &Page, function: &str, globals: &mut Names) -> Self {
        let language = globals.language;
        let mut locals = Names::for_arguments(language);

        // A page's cursor takes the place of an offset.
        let mut arguments = Vec::new();
        for parameter in page.parameters.iter().filter(|parameter| parameter.role != Role::Offset) {
            arguments.push(for_binding(parameter, page, &mut locals));
        }

        let mut deciders = Vec::new();
        for (number, choice) in page.statement.template.choices.iter().enumerate() {
            let mut own = own_arguments(page, number, &arguments);
            // No binding can decide this choice, so it gets an argument of its own.
            if own.is_empty() {
                own.push(arguments.len());
                arguments.push(for_choice(choice, function, &mut locals, globals));
            }
            deciders.push(own);
        }
        Self { language, arguments, deciders }
    }

    /// The code for a binding's value.
    pub fn value_of(&self, binding: &str) -> Option<String> {
        let mut arguments = self.arguments.iter();
        let argument = arguments.find(|argument| argument.binding.as_deref() == Some(binding))?;
        Some(argument.value(self.language))
    }

    /// The condition under which a choice takes this option, or with `None` is left out.
    pub fn condition(&self, choice: usize, option: Option<usize>) -> String {
        let language = self.language;
        let deciders = &self.deciders[choice];
        let first = &self.arguments[deciders[0]];
        match (&first.kind, option) {
            (ArgumentKind::OneOf { options, .. }, Some(option)) => {
                format!("{} == {}", first.variable(language), options[option])
            }
            (_, Some(_)) => {
                let each = deciders.iter().map(|at| self.arguments[*at].is_given(language));
                joined(each, language.pick(" and ", " && "))
            }
            // The checks have made sure that the deciders are all given, or all left out.
            (_, None) => first.is_left_out(language),
        }
    }
}

pub fn uses_binding(shape: &Query, binding: &str) -> bool {
    shape.unbound().iter().any(|(name, _)| *name == binding)
}

fn for_binding(parameter: &Parameter, page: &Page, locals: &mut Names) -> SearchArgument {
    let binding = &parameter.name;
    // A binding such as `@1` has no name to use, so its property gives one.
    let is_positional = binding.starts_with(|c: char| c.is_ascii_digit());
    let name = locals.chosen(if is_positional { &parameter.property } else { binding });

    let kind = if page.shapes.iter().any(|(pin, _)| names_a_period(&pin.shape, binding)) {
        ArgumentKind::Single(AcceptedValues::only(Type::Timestamp))
    } else {
        ArgumentKind::of(parameter, &page.stats)
    };
    let is_optional = page.shapes.iter().any(|(pin, _)| !uses_binding(&pin.shape, binding));
    SearchArgument { name, binding: Some(binding.clone()), kind, is_optional }
}

/// Whether the binding is the moment in a test such as `IN MONTH(@moment)`.
fn names_a_period(shape: &Query, binding: &str) -> bool {
    shape.filter.tests().any(|test| match &test.op {
        Op::Within(_, moment) => moment.unbound().contains(&binding),
        _ => false,
    })
}

/// The places of the arguments that are used only in this optional clause, so that giving them can
/// turn it on. A choice among several options has none.
fn own_arguments(page: &Page, number: usize, arguments: &[SearchArgument]) -> Vec<usize> {
    let template = &page.statement.template;
    let choice = &template.choices[number];
    if !choice.is_optional() {
        return Vec::new();
    }

    let mut own = Vec::new();
    for (at, argument) in arguments.iter().enumerate() {
        let Some(binding) = &argument.binding else { continue };
        let is_used_elsewhere =
            template.shapes.iter().zip(&page.shapes).any(|(shape, (pin, _))| {
                shape.picks[number].is_none() && uses_binding(&pin.shape, binding)
            });
        // An optional clause has exactly one option.
        if choice.options[0].bindings.contains(binding) && !is_used_elsewhere {
            own.push(at);
        }
    }
    own
}

/// The argument for a choice that no binding decides: a switch for an optional clause, or else a
/// pick among the options.
fn for_choice(
    choice: &Choice,
    function: &str,
    locals: &mut Names,
    globals: &mut Names,
) -> SearchArgument {
    if choice.is_optional() {
        let name = locals.function(&telling_words(&choice.options[0].words));
        return SearchArgument {
            name,
            binding: None,
            kind: ArgumentKind::Switch,
            is_optional: true,
        };
    }

    let name = locals.function(&[if choice.is_sort { "order" } else { "choice" }]);
    let go_type = globals.claim(format!("{function}{name}"));
    let mut labels = Names::for_labels(globals.language);
    let mut options = Vec::new();
    for option in &choice.options {
        let label = labels.function(&telling_words(&option.words));
        options.push(match globals.language {
            Language::Python | Language::Ndb => quoted(&label),
            Language::Go => globals.claim(format!("{go_type}{label}")),
        });
    }
    let kind = ArgumentKind::OneOf { go_type, options };
    SearchArgument { name, binding: None, kind, is_optional: true }
}

/// The first words of an option that say what it is about: `AND signed = TRUE` gives `signed`.
fn telling_words(words: &[String]) -> Vec<&str> {
    let mut telling = Vec::new();
    for word in words {
        let is_filler = lexer::is_listed("WHERE AND OR ORDER BY ASC TRUE", word);
        if word.contains(char::is_alphanumeric) && !is_filler {
            telling.push(word.as_str());
        }
    }
    telling.truncate(WORDS_IN_A_NAME);
    if telling.is_empty() { vec!["none"] } else { telling }
}
