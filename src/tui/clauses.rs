//! Choosing the rest of a query: its kind, sorts, limit, selection, ancestor and bindings.

use super::app::App;
use super::compose::{Place, literal_of};
use super::picker::{Answer, Item, Picker, Typed};
use crate::explore::{Tone, parse_key};
use crate::model::text::{counted, joined};
use crate::model::{Direction, KEY, Type, Value};
use crate::query::{self, Aggregate, Filter, Function, Op, Operand, Position, Query, Select, Sort};

impl App {
    pub fn choose_kind(&mut self) {
        let snapshot = self.workspace.snapshot();
        let kinds: Vec<_> =
            snapshot.kinds().map(|kind| (kind.namespace.clone(), kind.name.clone())).collect();
        let item = |kind: &crate::store::Kind| {
            let namespace = if kind.namespace.is_empty() {
                String::new()
            } else {
                format!("  in {}", kind.namespace)
            };
            Item::new(&format!("{}{namespace}", kind.name), counted(kind.stats.entities, "entity"))
        };
        let picker = Picker::new("Kind", Typed::Last, move |app, answer| {
            let (namespace, name) = match answer {
                Answer::Items(picked) => kinds[picked[0]].clone(),
                Answer::Text(name) if name.trim().is_empty() => {
                    return Err("type a kind".to_owned());
                }
                Answer::Text(name) => (app.request.namespace.clone(), name.trim().to_owned()),
            };
            app.switch_kind(namespace, &name);
            Ok(())
        });
        self.pick(
            picker
                .with_items(snapshot.kinds().map(item).collect())
                .with_preview(|name| Ok(format!("a kind with no data: {name}"))),
        );
    }

    pub fn switch_kind(&mut self, namespace: String, name: &str) {
        self.request.namespace = namespace;
        self.forget_data();
        self.edit(|query, disabled| (*query, *disabled) = (Query::of_kind(name), Vec::new()));
    }

    pub fn add_sort(&mut self) {
        self.choose_property("Sort by", |app, property| {
            let (rising, falling) = match app.type_of(&property) {
                Some(Type::Timestamp) => ("oldest first", "newest first"),
                Some(Type::String) => ("A to Z", "Z to A"),
                _ => ("smallest first", "largest first"),
            };
            let items = vec![
                Item::new(&format!("ascending: {rising}"), ""),
                Item::new(&format!("descending: {falling}"), ""),
            ];
            app.pick(Picker::list(format!("Sort by {property}"), items, move |app, at| {
                app.edit(|query, _| {
                    query.order.retain(|sort| sort.property != property);
                    query.order.push(Sort::new(&property, [Direction::Asc, Direction::Desc][at]));
                });
            }));
        });
    }

    pub fn set_limit(&mut self) {
        let current = joined(
            [&self.tree.limit, &self.tree.offset].iter().filter_map(|position| position.count()),
            " ",
        );
        self.pick(Picker::prompt(
            "Limit",
            &current,
            "A limit, then an offset if you want one: 20 or 20 100. Empty for none.",
            |app, text| {
                let numbers = text
                    .split_whitespace()
                    .map(str::parse)
                    .collect::<Result<Vec<u64>, _>>()
                    .ok()
                    .filter(|numbers| numbers.len() <= 2);
                let numbers = numbers.ok_or("expected one or two whole numbers")?;
                app.edit(|query, _| {
                    (query.limit, query.offset) = (
                        Position::at(numbers.first().copied()),
                        Position::at(numbers.get(1).copied()),
                    )
                });
                Ok(())
            },
        ));
    }

    pub fn choose_selection(&mut self) {
        let (mut names, properties) = self.property_items();
        names.splice(0..0, ["*".to_owned(), "COUNT(*)".to_owned()]);
        let items = [Item::new("*", "whole entities"), Item::new("COUNT(*)", "just the number")]
            .into_iter()
            .chain(properties)
            .collect();
        let picker = Picker::new("Select", Typed::OnlySearches, move |app, answer| {
            let Answer::Items(picked) = answer else { return Ok(()) };
            let count =
                Aggregate { function: Function::Count, alias: None, span: Default::default() };
            let projected: Vec<_> =
                picked.iter().filter(|at| **at > 1).map(|at| names[*at].as_str().into()).collect();
            app.edit(|query, _| {
                (query.aggregates, query.distinct_on) =
                    (picked.contains(&1).then_some(count).into_iter().collect(), Vec::new());
                query.select = if projected.is_empty() {
                    Select::Entities
                } else {
                    Select::Properties(projected)
                };
            });
            Ok(())
        });
        self.pick(picker.with_items(items).with_marks());
    }

    pub fn set_ancestor(&mut self) {
        let rows = self.shown.iter().flat_map(|report| &report.results);
        let mut keys: Vec<_> = rows
            .flat_map(|entity| entity.key.ancestors().filter(|key| *key != entity.key))
            .collect();
        keys.sort();
        keys.dedup();
        let items = keys.iter().map(|key| Item::new(&key.to_string(), "")).collect();
        let picker = Picker::new("Ancestor", Typed::Last, move |app, answer| {
            let key = match answer {
                Answer::Items(picked) => keys[picked[0]].clone(),
                Answer::Text(text) => parse_key(&text, None, &app.request.namespace)
                    .map_err(|error| error.to_string())?,
            };
            let existing = app.tree.filter.conjuncts().iter().position(|it| {
                it.as_test().is_some_and(|test| matches!(test.op, Op::HasAncestor(_)))
            });
            app.put_filter(
                existing.map_or(Place::End, |at| Place::Instead(at, None)),
                Filter::test(KEY, Op::HasAncestor(Operand::Value(Value::Key(key)))),
            );
            Ok(())
        });
        self.pick(
            picker
                .with_items(items)
                .with_preview(|text| Ok(text.to_owned()))
                .with_help("An ancestor of the rows shown, or a key such as Family/oak."),
        );
    }

    /// Asks for each binding in turn, starting with those that have no value.
    pub fn bind_values(&mut self) {
        let names: Vec<_> =
            self.tree.unbound().into_iter().map(|(name, _)| name.to_owned()).collect();
        match names.iter().position(|name| !self.request.bindings.contains_key(name)) {
            _ if names.is_empty() => self.say(Tone::Dim, "this query has no @name or :1 to bind"),
            first => self.ask_binding(names[first.unwrap_or(0)..].to_vec()),
        }
    }

    fn ask_binding(&mut self, names: Vec<String>) {
        let Some(name) = names.first().cloned() else { return };
        let binding = Operand::Binding(name.clone());
        let user =
            self.tree.filter.tests().find(|test| {
                test.op.operands().any(|operand| operand.members().contains(&binding))
            });
        let (of_type, help) = user.map_or((None, String::new()), |test| {
            (self.type_of(&test.property), format!("for {test}"))
        });
        let current = self.request.bindings.get(&name).map(ToString::to_string).unwrap_or_default();
        self.pick(Picker::prompt(format!("@{name}"), &current, &help, move |app, text| {
            let value =
                query::parse_value(&literal_of(text, of_type)?).map_err(|error| error.message)?;
            app.request.bindings.insert(name.clone(), value);
            app.refresh();
            app.ask_binding(names[1..].to_vec());
            Ok(())
        }));
    }
}
