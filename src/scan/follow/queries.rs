//! What is done to a query after its start: steps, and the ways that it is used.

use std::rc::Rc;

use foldhash::HashSet;

use super::calls::Made;
use super::{Follower, How, Use};
use crate::scan::Doubt;
use crate::scan::libraries::{Effect, Library, Method, Role, lists};
use crate::scan::term::{Applied, Arguments, Built, Item, Known, Stage, Term};

/// How far into lists and records a value is copied for a query, or searched for one.
const MAX_NESTING: usize = 6;

impl<'s> Follower<'_, 's> {
    pub(super) fn begin(&mut self, built: Built<'s>) -> Known<'s> {
        let outermost = self
            .stack
            .iter()
            .rfind(|id| id.0 == built.site.file && !self.project.function(**id).is_closure);
        self.outcome.sites.insert(built.site, outermost.copied().unwrap_or(self.frame.function));
        let is_mutable = built.library.is_mutable;
        let query = self.made(built);
        if is_mutable { self.in_cell(query) } else { query }
    }

    fn made(&mut self, built: Built<'s>) -> Known<'s> {
        let query = Rc::new(Term::Query(built));
        self.outcome.made.push(query.clone());
        query
    }

    pub(super) fn restarted(&mut self, value: Known<'s>, made: &Made<'s>) -> Known<'s> {
        let query = self.current(&value);
        match &*query {
            Term::Query(Built { library, site, .. })
                if *site != made.spot && library.start(made.name).next().is_some() =>
            {
                self.begin(Built { library, site: made.spot, stage: Stage::Restart(query.clone()) })
            }
            _ => value,
        }
    }

    pub(super) fn call_on_query(&mut self, receiver: &Known<'s>, made: &Made<'s>) -> Known<'s> {
        let Term::Query(built) = &*self.current(receiver) else { return Term::unknown("") };
        match built.library.method(made.name) {
            Some(method) => self.step(receiver, method, &made.arguments),
            // Objectify's `type(…)` is also the way to load by id.
            None if lists("id ids parent", made.name)
                && built.library.method("filterKey").is_some() =>
            {
                self.outcome.sites.remove(&built.site);
                Term::unknown("")
            }
            None if made.name.starts_with("get") || made.name == "toString" => Term::unknown(""),
            None => {
                self.escape(receiver, &How::Lost(Doubt::Method(made.name.to_owned())));
                Term::unknown("")
            }
        }
    }

    pub(super) fn set_on_query(&mut self, receiver: &Known<'s>, name: &str, value: &Known<'s>) {
        let Term::Query(built) = &*self.current(receiver) else { return };
        match built.library.method(&format!("{name}=")) {
            Some(method) => drop(self.step(receiver, method, &Arguments::of([value.clone()]))),
            None => self.escape(receiver, &How::Lost(Doubt::Method(name.to_owned()))),
        }
    }

    fn step(
        &mut self,
        receiver: &Known<'s>,
        method: &'static Method,
        given: &Arguments<'s>,
    ) -> Known<'s> {
        let before = self.current(receiver);
        let Term::Query(Built { library, site, .. }) = *before else { return before };
        if method.effect == Effect::Copy {
            return self.in_cell(before);
        }
        if method.effect == Effect::Add && method.takes.is_empty() {
            return receiver.clone();
        }
        let (effect, roles, given) = (method.effect, method.takes, self.frozen_arguments(given));
        let query = self.made(Built {
            library,
            site,
            stage: Stage::Step { before: Some(before), effect, roles, given },
        });
        match **receiver {
            _ if effect == Effect::Run => {
                self.escape(&query, &How::Run);
                Term::unknown("")
            }
            Term::Cell(cell) => {
                self.write(cell, query);
                receiver.clone()
            }
            _ => query,
        }
    }

    /// An aggregation over a query. Java's builder may have its aggregates already.
    pub(super) fn wrap(
        &mut self,
        receiver: Option<&Known<'s>>,
        made: &Made<'s>,
    ) -> Option<Known<'s>> {
        let query = self.current(made.arguments.values().next()?);
        let Term::Query(Built { library, site, .. }) = *query else { return None };
        if !lists(library.wrappers, made.name) {
            return None;
        }
        let given = earlier_aggregates(library, receiver);
        let stage = Stage::Step {
            before: Some(query),
            effect: Effect::Add,
            roles: &[Role::Aggregates],
            given,
        };
        let wrapped = self.made(Built { library, site, stage });
        Some(self.in_cell(wrapped))
    }

    /// Notes a use of every query that the value is or holds.
    pub(super) fn escape(&mut self, value: &Known<'s>, how: &How) {
        if self.outcome.sites.is_empty() {
            return;
        }
        for (query, conditions) in self.queries_in(value) {
            let guard = [&self.guard[..], &conditions].concat();
            self.spend(guard.len() / 4);
            self.outcome.uses.push(Use { query, guard, how: how.clone(), spot: self.spot });
        }
    }

    pub(super) fn holds_query(&self, value: &Known<'s>) -> bool {
        !self.outcome.sites.is_empty() && !self.queries_in(value).is_empty()
    }

    /// Each with the conditions on the way to it.
    fn queries_in(&self, value: &Known<'s>) -> Vec<(Known<'s>, Vec<Known<'s>>)> {
        let (mut found, mut seen) = (Vec::new(), HashSet::default());
        let mut pending = vec![(value.clone(), Vec::new())];
        while let Some((value, conditions)) = pending.pop() {
            let value = self.current(&value);
            let with =
                |more: Option<Known<'s>>| conditions.iter().cloned().chain(more).take(32).collect();
            match &*value {
                Term::Query(_) => found.push((value.clone(), conditions)),
                Term::Either(..) | Term::List(_) | Term::Object(_)
                    if !seen.insert(Rc::as_ptr(&value)) => {}
                Term::Either(condition, yes, no) => {
                    pending.push((no.clone(), with(Some(Term::not(condition)))));
                    pending.push((yes.clone(), with(Some(condition.clone()))));
                }
                Term::List(items) => {
                    pending.extend(items.iter().map(|it| (it.value.clone(), with(it.when.clone()))))
                }
                Term::Object(object) => {
                    pending.extend(self.fields(object).into_iter().map(|it| (it.1, with(None))))
                }
                _ => {}
            }
        }
        found
    }

    pub(super) fn frozen_arguments(&mut self, given: &Arguments<'s>) -> Arguments<'s> {
        self.freeze_all(given, MAX_NESTING)
    }

    fn freeze_all(&mut self, given: &Arguments<'s>, depth: usize) -> Arguments<'s> {
        Arguments {
            positional: self.freeze_items(&given.positional, depth),
            named: given
                .named
                .iter()
                .map(|(name, it)| (name.clone(), self.freeze(it, depth)))
                .collect(),
            unknown: given.unknown.clone(),
        }
    }

    fn freeze_items(&mut self, items: &[Item<'s>], depth: usize) -> Vec<Item<'s>> {
        items
            .iter()
            .map(|it| Item { when: it.when.clone(), value: self.freeze(&it.value, depth) })
            .collect()
    }

    /// As it stands now, with nothing in it that can change or that needs the source to read.
    fn freeze(&mut self, value: &Known<'s>, depth: usize) -> Known<'s> {
        let value = self.current(value);
        let Some(depth) = depth.checked_sub(1) else { return value };
        match &*value {
            Term::List(_) | Term::Either(..) | Term::Object(_) if !self.spend(1) => value,
            Term::List(items) => Rc::new(Term::List(self.freeze_items(items, depth))),
            Term::Either(condition, yes, no) => {
                Term::either(condition, &self.freeze(yes, depth), &self.freeze(no, depth))
            }
            Term::Class(class) => self
                .model(*class)
                .map_or(value.clone(), |it| Rc::new(Term::Model(it, String::new()))),
            Term::Object(object) if object.class.is_none() => {
                let fields = Arguments { named: self.fields(object), ..Arguments::default() };
                Rc::new(Term::Applied(Applied {
                    name: "",
                    receiver: None,
                    arguments: self.freeze_all(&fields, depth),
                }))
            }
            _ => value,
        }
    }
}

fn earlier_aggregates<'s>(library: &Library, mut receiver: Option<&Known<'s>>) -> Arguments<'s> {
    let mut given = Arguments::default();
    while let Some(Term::Applied(call)) = receiver.map(|it| &**it) {
        if library.method(call.name).is_some_and(|method| method.takes == [Role::Aggregates]) {
            given.positional.extend(call.arguments.positional.iter().cloned());
        }
        receiver = call.receiver.as_ref();
    }
    given
}
