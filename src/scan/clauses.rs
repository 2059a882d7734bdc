//! Filters, sorts and properties, in each of the ways that the libraries let them be written.

use super::Doubt;
use super::decode::Decoder;
use super::form::Operator;
use super::libraries::{Comparison, Maker};
use super::term::{Applied, Arguments, Known, Term};
use super::world::identity;
use crate::model::{Direction, KEY, Value};
use crate::query::{Cmp, Filter, Function, Op, Operand, Sort};

/// Of filters within filters.
const MAX_NESTING: usize = 20;
const EQUAL: Comparison = Comparison::Compare(Cmp::Eq);

impl<'s> Decoder<'_, 's> {
    /// `("a", ">", 1)`, `("a >", 1)`, `("a", 1)`, the same by keyword, or whole filters.
    pub(super) fn condition(&mut self, values: &[Known<'s>], given: &Arguments<'s>) -> Vec<Filter> {
        let mut values = values.to_vec();
        for names in [
            ["property_name", "FieldName", "name"],
            ["operator", "Operator", "opsymbol"],
            ["value", "Value", ""],
        ] {
            values.extend(names.iter().find_map(|name| given.get(name)).cloned());
        }
        let test = match &values[..] {
            [property, operator, value] => {
                let (property, comparison) = (self.property(property), self.comparison(operator));
                property.zip(comparison).map(|(property, it)| self.test(&property, it, value))
            }
            [written, value] => {
                self.written_test(written).map(|(property, it)| self.test(&property, it, value))
            }
            _ => return self.filters_in(&values),
        };
        test.into_iter().collect()
    }

    /// A property and then its operator, which is `=` if it is left out.
    fn written_test(&mut self, written: &Known<'s>) -> Option<(String, Comparison)> {
        let Some(text) = self.world.text(written) else {
            self.doubt(Doubt::Property, written);
            return None;
        };
        let text = text.trim();
        let by_symbol = text.trim_end_matches(['<', '>', '=', '!']);
        let (name, operator) = match text.split_once(' ') {
            Some((name, word)) if Comparison::written(word).is_some() => (name, word),
            _ => (by_symbol.trim_end(), &text[by_symbol.len()..]),
        };
        let comparison =
            if operator.is_empty() { Some(EQUAL) } else { Comparison::written(operator) };
        if comparison.is_none() {
            self.doubt(Doubt::Operator, written);
        }
        Some((self.stored(name.trim_matches(['"', '`'])), comparison?))
    }

    pub(super) fn key_condition(
        &mut self,
        values: &[Known<'s>],
        given: &Arguments<'s>,
    ) -> Option<Filter> {
        let values: Vec<_> = values
            .iter()
            .chain(given.named.iter().map(|it| &it.1))
            .map(|it| self.world.pick(it))
            .collect();
        let (operator, key) = match &values[..] {
            [key] => return Some(self.test(KEY, EQUAL, key)),
            [operator, key] if operator.as_text().is_some() => (operator, key),
            [key, operator] => (operator, key),
            _ => return None,
        };
        self.comparison(operator).map(|comparison| self.test(KEY, comparison, key))
    }

    pub(super) fn ancestor(&mut self, key: &Known<'s>) -> Option<Filter> {
        let key = self.world.pick(key);
        (!key.is_null()).then(|| self.test(KEY, Comparison::HasAncestor, &key))
    }

    fn comparison(&mut self, operator: &Known<'s>) -> Option<Comparison> {
        let operator = self.world.pick(operator);
        let word = self.world.text(&operator);
        let comparison = Comparison::written(word.as_deref().unwrap_or(operator.name()));
        if comparison.is_none() {
            self.doubt(Doubt::Operator, &operator);
        }
        comparison
    }

    pub(super) fn filters_in(&mut self, values: &[Known<'s>]) -> Vec<Filter> {
        self.filters_within(values, MAX_NESTING)
    }

    fn filters_within(&mut self, values: &[Known<'s>], depth: usize) -> Vec<Filter> {
        self.flattened(values).iter().filter_map(|value| self.filter(value, depth)).collect()
    }

    fn filter(&mut self, value: &Known<'s>, depth: usize) -> Option<Filter> {
        let parts = match &**value {
            _ if depth == 0 || !self.world.has_steps_left() => None,
            Term::Binary(operator, left, right) if let Some(cmp) = cmp_of(*operator) => {
                return self.compared(left, cmp, right);
            }
            Term::List(items) => {
                let parts = self.world.present(items);
                (parts.len() == 3).then(|| self.condition(&parts, &Arguments::default()))
            }
            Term::Applied(call) => self.made_filter(call, depth - 1),
            _ => None,
        };
        if parts.is_none() {
            self.doubt(Doubt::Filter, value);
        }
        parts.filter(|it| !it.is_empty()).map(Filter::all)
    }

    fn made_filter(&mut self, call: &Applied<'s>, depth: usize) -> Option<Vec<Filter>> {
        let mut values = self.world.present(&call.arguments.positional);
        let receiver = call.receiver.as_ref();
        let is_any = match self.library.maker(call.name)? {
            Maker::All => false,
            Maker::Any => true,
            Maker::Combined if !values.is_empty() => {
                self.world.pick(&values.remove(0)).name() == "OR"
            }
            Maker::OfReceiver if matches!(receiver?.name(), "AND" | "OR") => {
                receiver?.name() == "OR"
            }
            Maker::OfReceiver => {
                let (property, comparison) =
                    (self.property(values.first()?)?, self.comparison(receiver?)?);
                return Some(vec![self.test(&property, comparison, values.last()?)]);
            }
            Maker::Condition if values.len() + call.arguments.named.len() > 1 => {
                return Some(self.condition(&values, &call.arguments));
            }
            Maker::Test(Comparison::HasAncestor) => {
                return Some(self.ancestor(values.first()?).into_iter().collect());
            }
            Maker::Test(comparison) => {
                let is_of_receiver = values.len() == 1 && comparison != Comparison::IsNull;
                let property =
                    self.property(if is_of_receiver { receiver? } else { values.first()? });
                return Some(
                    property
                        .iter()
                        .map(|it| self.test(it, comparison, &values[values.len() - 1]))
                        .collect(),
                );
            }
            _ => return None,
        };
        values.extend(call.arguments.named.iter().map(|(_, value)| value.clone()));
        let parts = self.filters_within(&values, depth);
        Some(if is_any && !parts.is_empty() { vec![Filter::any(parts)] } else { parts })
    }

    fn compared(&mut self, left: &Known<'s>, cmp: Cmp, right: &Known<'s>) -> Option<Filter> {
        let is_property = |it: &Term<'s>| matches!(it, Term::Model(_, path) if !path.is_empty());
        if is_property(right) && !is_property(left) {
            return self.compared(right, mirrored(cmp), left);
        }
        let property = self.property(left)?;
        // ndb compares a structured property by each field that the other entity has.
        if let Term::Object(entity) = &**right
            && let Some(model) = self.model.clone()
            && let Term::Model(_, path) = &**left
        {
            let fields =
                entity.fields.entries().into_iter().map(|(name, _)| format!("{path}.{name}"));
            let fields: Vec<_> = fields.filter(|it| model.has_attribute(it)).collect();
            if !fields.is_empty() {
                let test =
                    |it: &String| self.test(model.stored_name(it), EQUAL, &Term::unknown(""));
                return Some(Filter::all(fields.iter().map(test).collect::<Vec<_>>()));
            }
        }
        Some(self.test(&property, Comparison::Compare(cmp), right))
    }

    /// The value is never worth a shape of its own, so one that varies is a binding.
    fn test(&mut self, property: &str, comparison: Comparison, value: &Known<'s>) -> Filter {
        let literal = |value: &Term<'s>| match value {
            Term::Literal(value) if property != KEY => Some(Operand::Value(value.clone())),
            _ => None,
        };
        // It is named once all of the site's shapes are known.
        let binding = || Operand::Binding(String::new());
        let list = || match &**value {
            Term::List(items) if !items.is_empty() => {
                let members =
                    items.iter().map(|it| literal(&it.value).filter(|_| it.when.is_none()));
                members.collect::<Option<_>>().map_or_else(binding, Operand::List)
            }
            _ => binding(),
        };
        let op = match comparison {
            Comparison::Compare(cmp) => Op::Compare(cmp, literal(value).unwrap_or_else(binding)),
            Comparison::In => Op::In(list()),
            Comparison::NotIn => Op::NotIn(list()),
            Comparison::IsNull => Op::Compare(Cmp::Eq, Operand::Value(Value::Null)),
            Comparison::HasAncestor => Op::HasAncestor(binding()),
        };
        Filter::test(property, op)
    }

    /// Its stored name.
    pub(super) fn property(&mut self, value: &Known<'s>) -> Option<String> {
        let value = self.world.pick(value);
        let name = match &*value {
            Term::Model(model, path) if !path.is_empty() => {
                return Some(model.stored_name(path).to_owned());
            }
            Term::Symbol(..) if value.name() == "KEY_RESERVED_PROPERTY" => Some(KEY.to_owned()),
            Term::Applied(call)
                if let (Some(Maker::Property), Some(name)) =
                    (self.library.maker(call.name), call.arguments.at(0)) =>
            {
                return self.property(name);
            }
            Term::Symbol(..) | Term::Member(..) => {
                self.attribute_path(&value).map(|it| if it == "key" { KEY.to_owned() } else { it })
            }
            _ => self.world.text(&value),
        };
        if name.is_none() {
            self.doubt(Doubt::Property, &value);
        }
        name.map(|name| self.stored(name.trim()))
    }

    /// `a.b` of `Model.a.b`, where the model is the query's or looks like one.
    fn attribute_path(&self, value: &Known<'s>) -> Option<String> {
        // Only a library with property objects names them by attributes.
        self.library.maker("GenericProperty")?;
        match &**value {
            Term::Symbol(path, _) => {
                let parts: Vec<_> = path.split('/').collect();
                let class = parts.iter().position(|part| part.starts_with(char::is_uppercase))?;
                Some(parts[class + 1..].join(".")).filter(|it| it.contains(char::is_lowercase))
            }
            Term::Member(object, name) if !name.is_empty() => {
                let is_model = matches!(**object, Term::Class(_))
                    || object.is_like_a_class()
                    || self.kind.as_ref().is_some_and(|kind| identity(kind) == identity(object));
                if is_model {
                    Some((*name).to_owned())
                } else {
                    Some(format!("{}.{name}", self.attribute_path(object)?))
                }
            }
            _ => None,
        }
    }

    /// A string may be the stored name or the attribute's.
    fn stored(&self, name: &str) -> String {
        match &self.model {
            Some(model) if model.property(name).is_none() && model.has_attribute(name) => {
                model.stored_name(name).to_owned()
            }
            _ => name.to_owned(),
        }
    }

    pub(super) fn sort(&mut self, value: &Known<'s>) -> Option<Sort> {
        let descending = |sort: Sort| Sort { direction: Direction::Desc, ..sort };
        match &**value {
            Term::Negative(property) => self.directed_sort(property, None).map(descending),
            Term::Applied(call) => {
                let property = call.arguments.values().next();
                match self.library.maker(call.name) {
                    Some(Maker::Ascending) => self.directed_sort(property?, None),
                    Some(Maker::Descending) => self.directed_sort(property?, None).map(descending),
                    Some(Maker::Sort) => {
                        self.directed_sort(property?, call.arguments.values().nth(1))
                    }
                    _ => self.directed_sort(value, None),
                }
            }
            _ => match self.world.text(value) {
                Some(ref text) if let Some(name) = text.trim().strip_prefix('-') => {
                    Some(Sort::new(&self.stored(name.trim()), Direction::Desc))
                }
                Some(ref text) if text.is_empty() => None,
                _ => self.directed_sort(value, None),
            },
        }
    }

    /// The direction is a constant, a flag that means descending, or options that hold that flag.
    pub(super) fn directed_sort(
        &mut self,
        property: &Known<'s>,
        direction: Option<&Known<'s>>,
    ) -> Option<Sort> {
        let property = self.property(property)?;
        let direction = direction.map(|it| self.world.pick(it));
        let descends = match direction.as_ref().map(|it| (it, &**it)) {
            None => false,
            Some((it, _)) if matches!(it.name(), "ASCENDING" | "DESCENDING") => {
                it.name() == "DESCENDING"
            }
            Some((_, Term::Applied(options)))
                if options.receiver.is_none() && options.name.is_empty() =>
            {
                options.arguments.get("descending").is_some_and(|it| self.world.holds(it))
            }
            Some((flag, _)) => self.world.holds(flag),
        };
        Some(Sort::new(&property, if descends { Direction::Desc } else { Direction::Asc }))
    }

    pub(super) fn aggregate_in(&mut self, value: &Known<'s>) -> Option<Function> {
        if let Term::Applied(call) = &**value {
            match (self.library.maker(call.name), call.arguments.values().next()) {
                (Some(Maker::Count), _) => return Some(Function::Count),
                (Some(Maker::Sum), Some(property)) => {
                    return self.property(property).map(Function::Sum);
                }
                (Some(Maker::Average), Some(property)) => {
                    return self.property(property).map(Function::Avg);
                }
                (Some(Maker::Same), _) => return self.aggregate_in(call.receiver.as_ref()?),
                _ => {}
            }
        }
        self.doubt(Doubt::Property, value);
        None
    }
}

fn cmp_of(operator: Operator) -> Option<Cmp> {
    Some(match operator {
        Operator::Equal => Cmp::Eq,
        Operator::NotEqual => Cmp::Ne,
        Operator::Less => Cmp::Lt,
        Operator::AtMost => Cmp::Le,
        Operator::Greater => Cmp::Gt,
        Operator::AtLeast => Cmp::Ge,
        _ => return None,
    })
}

fn mirrored(cmp: Cmp) -> Cmp {
    match cmp {
        Cmp::Lt => Cmp::Gt,
        Cmp::Le => Cmp::Ge,
        Cmp::Gt => Cmp::Lt,
        Cmp::Ge => Cmp::Le,
        Cmp::Eq | Cmp::Ne => cmp,
    }
}
