//! Whether a call starts a query. Names such as `query` and `all` are common, so each needs evidence.

use std::rc::Rc;

use super::Follower;
use super::calls::Made;
use super::names::class_of;
use crate::scan::form::Operator;
use crate::scan::libraries::{Effect, Library, On, Role, Start, lists};
use crate::scan::readers::Language;
use crate::scan::term::{Arguments, Built, Known, Stage, Term};

impl<'s> Follower<'_, 's> {
    pub(super) fn start(
        &mut self,
        callee: &Known<'s>,
        receiver: Option<&Known<'s>>,
        made: &Made<'s>,
    ) -> Option<Known<'s>> {
        // A bare name may be an alias of the library's own.
        let name = if let Term::Symbol(..) = **callee { callee.name() } else { made.name };
        let receiver = receiver.map(|it| if let Term::Super(_, this) = &**it { this } else { it });
        let mut starts = Library::of(self.project.language(self.file()))
            .flat_map(|library| library.start(name).map(move |start| (library, start)));
        let (library, start) = starts
            .find(|(library, start)| self.is_start(library, start, callee, receiver, made))?;
        let mut before = None;
        if let (On::Model, Some(model)) = (start.on, receiver) {
            let model =
                class_of(model).map_or_else(|| model.clone(), |it| Rc::new(Term::Class(it)));
            let given = self.frozen_arguments(&Arguments::of([model]));
            let stage = Stage::Step { before, effect: Effect::Add, roles: &[Role::Kind], given };
            before = Some(Rc::new(Term::Query(Built { library, site: made.spot, stage })));
        }
        let given = self.frozen_arguments(&made.arguments);
        let stage = Stage::Step { before, effect: Effect::Add, roles: start.takes, given };
        Some(self.begin(Built { library, site: made.spot, stage }))
    }

    fn is_start(
        &mut self,
        library: &Library,
        start: &Start,
        callee: &Known<'s>,
        receiver: Option<&Known<'s>>,
        made: &Made<'s>,
    ) -> bool {
        match (start.on, receiver) {
            (On::Package, _) => self.is_in_package(library, start, callee, made),
            (On::ResultOf(calls), Some(receiver)) => {
                matches!(&**receiver, Term::Applied(it) if lists(calls, it.name))
                    && (self.project.uses(library)
                        || matches!(made.name, "type" | "filterKey" | "ancestor"))
            }
            (On::Client, Some(receiver)) => self.is_client(library, receiver, &made.arguments),
            (On::Model, Some(receiver)) => self.is_model(library, start, receiver, &made.arguments),
            (_, None) => false,
        }
    }

    fn is_in_package(
        &self,
        library: &Library,
        start: &Start,
        callee: &Known<'s>,
        made: &Made<'s>,
    ) -> bool {
        let Term::Symbol(path, _) = &**callee else { return false };
        if library.is_imported_by(path) {
            return true;
        }
        // Otherwise it must be a name that no import explains, as a wildcard would give.
        let is_java = library.language == Language::Java;
        match path.split('/').collect::<Vec<_>>()[..] {
            _ if !self.project.imports(self.file(), library) => false,
            ["Query"] if !is_java => {
                let lacks_client =
                    start.takes.first() == Some(&Role::Ignored) && made.arguments.at(0).is_none();
                made.arguments.get("kind").is_some() == library.option("kind").is_some()
                    && !lacks_client
            }
            [_] => is_java || path == "GqlQuery" || path == "NewQuery",
            [_, _] if is_java => path.contains("Query/"),
            [module, _] => self.project.is_fragment && library.imports.ends_with(module),
            _ => false,
        }
    }

    fn is_client(&self, library: &Library, receiver: &Known<'s>, given: &Arguments<'s>) -> bool {
        let is_named_so = receiver.name().to_ascii_lowercase().contains("datastore");
        if library.language == Language::Python {
            let is_class = matches!(**receiver, Term::Class(_)) || receiver.is_like_a_class();
            let could_be = self.project.imports(self.file(), library)
                && given.positional.is_empty()
                && given
                    .named
                    .iter()
                    .all(|(name, _)| library.option(name).is_some() || name == "namespace");
            return !is_class
                && (given.get("kind").is_some() || (could_be && !is_named_as_model(receiver)));
        }
        let takes_options =
            given.values().any(|it| matches!(**it, Term::Object(_) | Term::Function(_)));
        !takes_options && (is_named_so || self.project.uses(library))
    }

    fn is_model(
        &mut self,
        library: &Library,
        start: &Start,
        receiver: &Known<'s>,
        given: &Arguments<'s>,
    ) -> bool {
        if let Some(class) = class_of(receiver) {
            match self.model(class) {
                Some(model) => return model.library.name == library.name,
                None if self.lineage(class).outside.iter().all(|it| it == "object")
                    && self.heirs(class).is_empty() =>
                {
                    return false;
                }
                None => {}
            }
        }
        let is_in_use = self.project.uses(library);
        let is_class_like = receiver.is_like_a_class()
            || is_named_as_model(receiver)
            || class_of(receiver).is_some();
        match (start.takes, &given.positional[..]) {
            ([Role::Filters], [first, ..]) => {
                is_filter(&first.value, 4)
                    || (is_in_use && is_class_like && first.value.as_text().is_none())
            }
            ([Role::GqlTail], [_, ..]) => is_class_like && is_in_use,
            (_, []) => {
                let has_own_options = given
                    .named
                    .iter()
                    .all(|(name, _)| library.option(name).is_some() || name == "namespace");
                is_in_use && is_class_like && (has_own_options || receiver.is_like_a_class())
            }
            _ => false,
        }
    }
}

fn is_named_as_model(value: &Term<'_>) -> bool {
    let name = value.name().to_ascii_lowercase();
    let is_result =
        matches!(value, Term::Applied(it) if !it.name.is_empty() && it.name != "GenericProperty");
    let words = ["model", "kind", "cls", "class", "entity", "type"];
    words.iter().any(|word| name.contains(word))
        || (!is_result && name.is_empty())
        || matches!(value, Term::Applied(it) if it.name == "GenericProperty")
}

/// A comparison of something's attribute, or a call in capitals such as `IN` or `OR`.
fn is_filter(value: &Term<'_>, depth: usize) -> bool {
    match value {
        Term::Binary(operator, left, _) => {
            !matches!(operator, Operator::And | Operator::Or | Operator::In | Operator::Format)
                && matches!(
                    **left,
                    Term::Model(..) | Term::Symbol(..) | Term::Member(..) | Term::Applied(_)
                )
        }
        Term::Applied(call) => matches!(call.name, "IN" | "AND" | "OR"),
        Term::Either(_, yes, no) => {
            depth > 0 && (is_filter(yes, depth - 1) || is_filter(no, depth - 1))
        }
        _ => false,
    }
}
