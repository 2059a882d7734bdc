//! What a search function takes: a value for each binding, and whatever else decides its shape.
//!
//! For `WHERE [[price >= @low]] [[AND signed = TRUE]] ORDER BY [[price | title]]`, giving `low`
//! turns the first clause on. The second has no binding, so it gets the switch `signed`, and the
//! sort gets the argument `order`.

use super::argument::{AcceptedValues, ArgumentKind, SearchArgument};
use super::names::Names;
use super::ranges::OptionalRange;
use super::syntax::quoted;
use super::{Language, Page};
use crate::model::Type;
use crate::model::text::joined;
use crate::query::{Choice, Filter, Op, Parameter, Query, Role, Test, lexer};

/// An argument is named after at most this many words of its clause.
const WORDS_IN_A_NAME: usize = 3;

pub struct Signature {
    pub language: Language,
    pub arguments: Vec<SearchArgument>,
    /// For each choice, the places of the arguments that decide it. There is at least one.
    pub deciders: Vec<Vec<usize>>,
    /// For each choice, the range that it adds, if either end of that may be given alone.
    pub ranges: Vec<Option<OptionalRange>>,
    /// The name of a variable for the area of each WITHIN that is a clause by itself.
    pub areas: Vec<(Op, String)>,
    /// Whether the function returns a count, and not a page.
    pub is_count: bool,
}

impl Signature {
    /// `globals` gives Go's types and constants their names, which start with `function`.
    pub fn of(page: &Page, function: &str, globals: &mut Names) -> Self {
        let language = globals.language;
        let mut locals = Names::for_arguments(language);
        let is_count = page.queries().any(|query| !query.aggregates.is_empty());
        if is_count {
            locals.function(&["up_to"]);
        }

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

        let mut ranges = Vec::new();
        for (choice, own) in deciders.iter().enumerate() {
            let bindings = own.iter().filter_map(|at| arguments[*at].binding.as_deref());
            ranges.push(OptionalRange::of(page, choice, &Vec::from_iter(bindings), &mut locals));
        }
        Self {
            language,
            arguments,
            deciders,
            ranges,
            areas: area_variables(page, &mut locals),
            is_count,
        }
    }

    /// The optional range that stands for this clause, if the routes can send either end alone.
    pub fn range_for(&self, clause: &Filter) -> Option<&OptionalRange> {
        self.ranges.iter().flatten().find(|range| range.sends_one_end && range.clause == *clause)
    }

    /// The statements that gather the ends of each optional range.
    pub fn range_declarations(&self) -> String {
        let variable_of = |binding: &str| {
            self.argument_for(binding).map(|it| it.variable(self.language)).unwrap_or_default()
        };
        self.ranges.iter().flatten().map(|it| it.declaration(self.language, variable_of)).collect()
    }

    /// What a Go function returns beside an error.
    pub fn go_zero(&self) -> &'static str {
        if self.is_count { "0" } else { "Page[T]{}" }
    }

    fn argument_for(&self, binding: &str) -> Option<&SearchArgument> {
        self.arguments.iter().find(|argument| argument.binding.as_deref() == Some(binding))
    }

    /// The code for a binding's value.
    pub fn value_of(&self, binding: &str) -> Option<String> {
        Some(self.argument_for(binding)?.value(self.language))
    }

    /// The condition under which a choice takes this option, or with `None` is left out.
    pub fn condition(&self, choice: usize, option: Option<usize>) -> String {
        let language = self.language;
        let range = self.ranges[choice].as_ref();
        if let Some(range) = range.filter(|range| range.sends_one_end) {
            let is_given = language.render(&range.method("is_given"));
            let negation = if option.is_some() { "" } else { language.pick("not ", "!") };
            return format!("{negation}{is_given}");
        }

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
            (_, None) if range.is_some() => {
                let each = deciders.iter().map(|at| self.arguments[*at].is_left_out(language));
                format!("({})", joined(each, language.pick(" or ", " || ")))
            }
            // The checks have made sure that the deciders are all given, or all left out.
            (_, None) => first.is_left_out(language),
        }
    }
}

/// A WITHIN that is anywhere inside a larger clause, or that comes twice, is spelt out in each place.
fn area_variables(page: &Page, locals: &mut Names) -> Vec<(Op, String)> {
    let mut areas: Vec<(Op, String)> = Vec::new();
    let tests: Vec<_> = page.queries().flat_map(|query| query.filter.tests()).collect();
    for test in tests.iter().filter(|test| test.op.is_within()) {
        let uses = tests.iter().filter(|other| other.op == test.op).count();
        let clause = Filter::Test(Test::clone(test));
        let shapes = page.queries().filter(|query| query.filter.conjuncts().contains(&clause));
        if shapes.count() == uses && areas.iter().all(|(op, _)| *op != test.op) {
            areas.push((test.op.clone(), locals.local(&[&test.property, "area"])));
        }
    }
    areas
}

pub fn uses_binding(shape: &Query, binding: &str) -> bool {
    shape.unbound().iter().any(|(name, _)| *name == binding)
}

fn for_binding(parameter: &Parameter, page: &Page, locals: &mut Names) -> SearchArgument {
    let binding = &parameter.name;
    // A binding such as `@1` has no name to use, so its property gives one.
    let is_positional = binding.starts_with(|c: char| c.is_ascii_digit());
    let name = locals.chosen(if is_positional { &parameter.property } else { binding });

    let kind = if page.queries().any(|query| names_a_period(query, binding)) {
        ArgumentKind::Single(AcceptedValues::only(Type::Timestamp))
    } else {
        ArgumentKind::of(parameter, &page.stats)
    };
    let is_optional = page.queries().any(|query| !uses_binding(query, binding));
    SearchArgument { name, binding: Some(binding.clone()), kind, is_optional }
}

/// Whether the binding is the moment in a test such as `IN MONTH(@moment)`.
fn names_a_period(shape: &Query, binding: &str) -> bool {
    shape.filter.tests().any(|test| match &test.op {
        Op::InPeriod(_, moment) => moment.unbound().contains(&binding),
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
            template.shapes.iter().zip(page.queries()).any(|(shape, query)| {
                shape.picks[number].is_none() && uses_binding(query, binding)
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
        if word == "!=" {
            // Without this, the switch that hides deleted rows would be called `status_deleted`.
            telling.push("not");
        } else if word.contains(char::is_alphanumeric) && !is_filler {
            telling.push(word.as_str());
        }
    }
    telling.truncate(WORDS_IN_A_NAME);
    if telling.is_empty() { vec!["none"] } else { telling }
}
