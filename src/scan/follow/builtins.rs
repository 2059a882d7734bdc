//! The few functions of the languages themselves that queries are put together with.

use std::rc::Rc;

use super::Follower;
use super::calls::Made;
use crate::model::Value;
use crate::scan::form::Operator;
use crate::scan::libraries::lists;
use crate::scan::term::{Arguments, Item, Known, Term};

impl<'s> Follower<'_, 's> {
    pub(super) fn builtin(
        &mut self,
        receiver: Option<&Known<'s>>,
        made: &Made<'s>,
    ) -> Option<Known<'s>> {
        if made.name == "cast" && made.arguments.positional.len() == 2 {
            return made.arguments.at(1).cloned();
        }
        if lists("none_throws checkNotNull requireNonNull", made.name) {
            return made.arguments.at(0).cloned();
        }
        let Some(receiver) = receiver else { return self.plain_builtin(made) };
        match &*self.current(receiver) {
            Term::Symbol(..) if let Some(value) = self.static_builtin(receiver.name(), made) => {
                Some(value)
            }
            Term::List(_) => self.of_list(receiver, made),
            Term::Object(object) if object.class.is_none() => self.of_record(receiver, made),
            Term::Class(class) => match made.name {
                "getSimpleName" => Some(Term::text(self.project.class(*class).name)),
                "_get_kind" | "kind" => self.model(*class).map(|model| Term::text(&model.kind)),
                _ => None,
            },
            _ => self.of_value(receiver, made),
        }
    }

    fn plain_builtin(&mut self, Made { name, arguments, .. }: &Made<'s>) -> Option<Known<'s>> {
        let first = arguments.at(0);
        Some(match (*name, first) {
            ("len", Some(list)) => Rc::new(Term::Length(self.current(list))),
            ("str" | "string" | "String" | "unicode", Some(text)) if text.as_text().is_some() => {
                text.clone()
            }
            ("getattr", Some(object)) => {
                let name = arguments.at(1)?;
                self.with_each_side(object, &|it, object| it.attribute(object, name))
            }
            ("type", Some(object)) => self.member(object, "__class__"),
            ("append", Some(list)) => {
                let items = [self.items(list), arguments.positional[1..].to_vec()].concat();
                self.new_list(items)
            }
            ("enumerate", Some(list)) => self.listed_pairs(list),
            (
                "list" | "tuple" | "set" | "frozenset" | "sorted" | "ArrayList" | "LinkedList"
                | "HashSet",
                _,
            ) => {
                let items = first.map(|it| self.items(it)).unwrap_or_default();
                self.new_list(items)
            }
            ("dict", None) => self.object(None, "", arguments.clone()),
            ("HashMap" | "LinkedHashMap", None) => self.object(None, "", Arguments::default()),
            _ => return None,
        })
    }

    fn static_builtin(
        &mut self,
        owner: &str,
        Made { name, arguments, .. }: &Made<'s>,
    ) -> Option<Known<'s>> {
        Some(match (owner, *name) {
            ("Optional", "empty" | "absent") => Term::null(),
            ("Optional", "of" | "ofNullable") => arguments.at(0)?.clone(),
            ("Arrays", "asList")
            | ("Lists", "newArrayList")
            | ("Collections", "singletonList")
            | ("List" | "Set" | "ImmutableList" | "ImmutableSet" | "Stream", "of") => {
                self.new_list(arguments.positional.clone())
            }
            ("Object", "entries") => self.listed_pairs(arguments.at(0)?),
            ("Object", "keys") => {
                let keys = self.items(arguments.at(0)?);
                self.new_list(keys)
            }
            ("fmt", "Sprintf") | ("String", "format") => {
                let values = Rc::new(Term::List(arguments.positional.get(1..)?.to_vec()));
                self.percent_format(arguments.at(0)?.as_text()?, &values)
            }
            _ => return None,
        })
    }

    fn listed_pairs(&mut self, over: &Known<'s>) -> Known<'s> {
        let pair = |(key, item): (Known<'s>, Item<'s>)| Item {
            when: item.when,
            value: Term::list([key, item.value]),
        };
        Rc::new(Term::List(self.pairs(over).into_iter().map(pair).collect()))
    }

    fn of_list(
        &mut self,
        list: &Known<'s>,
        Made { name, arguments, .. }: &Made<'s>,
    ) -> Option<Known<'s>> {
        let length = Rc::new(Term::Length(self.current(list)));
        let (added, is_first) = match (*name, arguments.at(0)) {
            ("append" | "push" | "add", _) => (arguments.positional.clone(), false),
            ("extend" | "addAll", Some(other)) => (self.items(other), false),
            ("unshift", _) => (arguments.positional.clone(), true),
            ("insert", _) => (arguments.positional.get(1..)?.to_vec(), true),
            ("size", _) => return Some(length),
            ("isEmpty", _) => return Some(Term::not(&length)),
            ("get", Some(at)) => return Some(self.index(list, at)),
            ("stream" | "toArray" | "copy" | "slice", _) => return Some(list.clone()),
            ("includes" | "contains", Some(it)) => {
                return Some(self.binary(Operator::In, it, list));
            }
            ("forEach" | "map", Some(action)) => return self.mapped(list, action),
            ("join", Some(separator)) => return Some(self.join(separator, list)),
            _ => return None,
        };
        self.append(list, added, is_first).then(Term::null)
    }

    fn mapped(&mut self, list: &Known<'s>, action: &Known<'s>) -> Option<Known<'s>> {
        let Term::Function(callee) = &**action else { return None };
        let results = self.new_list(Vec::new());
        self.each(list, &mut |it, item| {
            let result = it.call_function(callee, &Arguments::of([item.clone()]));
            it.append(&results, vec![result.unwrap_or_else(|| Term::unknown("")).into()], false);
        });
        Some(results)
    }

    fn of_record(
        &mut self,
        record: &Known<'s>,
        Made { name, arguments, .. }: &Made<'s>,
    ) -> Option<Known<'s>> {
        let Term::Object(object) = &**record else { return None };
        let items = match (*name, arguments.at(0)) {
            ("items" | "iteritems", _) => return Some(self.listed_pairs(record)),
            ("keys" | "keySet", _) => self.keys(record),
            ("values" | "itervalues", _) => self.pairs(record).into_iter().map(|it| it.1).collect(),
            ("get" | "pop", Some(key)) => {
                let default = arguments.at(1).cloned().unwrap_or_else(Term::null);
                return Some(self.look_up(record, key, Some(&default)));
            }
            ("put" | "setdefault", Some(key)) => {
                let name =
                    key.as_text().map_or_else(|| format!("#{}", self.cells.len()), str::to_owned);
                self.set_field(object, &name, arguments.at(1)?, Term::null());
                return Some(Term::unknown(""));
            }
            _ => return None,
        };
        Some(self.new_list(items))
    }

    fn of_value(
        &mut self,
        value: &Known<'s>,
        Made { name, arguments, .. }: &Made<'s>,
    ) -> Option<Known<'s>> {
        let is_literal = matches!(**value, Term::Literal(_));
        Some(match (*name, arguments.at(0)) {
            ("equals", Some(other)) => Term::binary(Operator::Equal, value, other),
            ("isPresent", None) => Term::binary(Operator::NotEqual, value, &Term::null()),
            ("get" | "toString" | "strip" | "trim", None) if is_literal => value.clone(),
            ("join", Some(list)) if is_literal => self.join(value, list),
            ("format", _) => self.brace_format(value.as_text()?, arguments),
            _ => return None,
        })
    }

    fn join(&mut self, separator: &Known<'s>, list: &Known<'s>) -> Known<'s> {
        let (mut parts, nothing) = (Vec::new(), Term::text(""));
        let mut has_earlier = Term::literal(Value::Bool(false));
        for Item { when, value } in self.items(list) {
            let when = when.unwrap_or_else(|| Term::literal(Value::Bool(true)));
            let part = Term::Joined(vec![Term::either(&has_earlier, separator, &nothing), value]);
            parts.push(Term::either(&when, &Rc::new(part), &nothing));
            has_earlier = Term::binary(Operator::Or, &has_earlier, &when);
        }
        Rc::new(Term::Joined(parts))
    }

    pub(super) fn percent_format(&mut self, pattern: &str, values: &Known<'s>) -> Known<'s> {
        let is_list = matches!(*self.current(values), Term::List(_));
        let mut left =
            if is_list { self.items(values) } else { vec![values.clone().into()] }.into_iter();
        let (mut parts, mut rest) = (Vec::new(), pattern);
        while let Some((before, hole)) = rest.split_once('%') {
            parts.push(Term::text(before));
            let (name, hole) =
                hole.strip_prefix('(').and_then(|it| it.split_once(')')).unwrap_or(("", hole));
            let Some(end) = hole.find(|c: char| c.is_ascii_alphabetic() || c == '%') else { break };
            parts.push(match name {
                _ if hole.starts_with('%') => Term::text("%"),
                "" => left.next().map_or_else(|| Term::unknown(""), |item| item.value),
                name => self.index(values, &Term::text(name)),
            });
            rest = &hole[end + 1..];
        }
        parts.push(Term::text(rest));
        Rc::new(Term::Joined(parts))
    }

    fn brace_format(&self, pattern: &str, values: &Arguments<'s>) -> Known<'s> {
        let (mut parts, mut rest, mut next) = (Vec::new(), pattern, 0..);
        while let Some((before, (hole, after))) =
            rest.split_once('{').and_then(|(a, b)| Some((a, b.split_once('}')?)))
        {
            let value = match hole.split([':', '!']).next().unwrap_or_default() {
                "" => next.next().and_then(|at| values.at(at)),
                name => name.parse().map_or_else(|_| values.get(name), |at| values.at(at)),
            };
            parts.extend([Term::text(before), value.cloned().unwrap_or_else(|| Term::unknown(""))]);
            rest = after;
        }
        parts.push(Term::text(rest));
        Rc::new(Term::Joined(parts))
    }
}
