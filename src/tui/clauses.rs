//! Choosing the rest of a query: its kind, sorts, limit, selection, ancestor and bindings.
//!
//! Each function opens a picker. The draft is read again when that is answered, and only then changes.

use super::action::{Action, Picker};
use super::compose::{property_items, property_picker, reader_for};
use super::draft::{EditScope, FilterPlace, Revision};
use super::picker::{Item, PickerAnswer, Typed};
use super::session::Session;
use crate::model::text::{counted, joined};
use crate::model::{Direction, KEY, Type, Value};
use crate::present::Tone;
use crate::query::{
    Aggregate, Filter, Function, Op, Operand, Paging, Query, Select, Sort, Span, Test,
};

/// Starts a new query on another kind.
pub fn choose_kind(session: &Session) -> Action {
    let snapshot = session.workspace.snapshot();
    let mut queries = Vec::new();
    let mut items = Vec::new();
    for kind in snapshot.kinds() {
        let mut label = kind.name.to_string();
        if !kind.partition.is_default() {
            label += &format!("  in {}", kind.partition);
        }
        items.push(Item::new(&label, counted(kind.stats.entities, "entity")));
        queries.push(Query::of_kind_in(&kind.name, &kind.partition));
    }
    for stand_in in session.workspace.stand_ins() {
        items.push(Item::new(&stand_in.kind, "stand-in"));
        queries.push(Query::of_kind_in(&stand_in.kind, session.partition()));
    }
    for index in snapshot.indexes() {
        if queries.iter().all(|query| query.kind_name() != Some(&index.kind)) {
            items.push(Item::new(&index.kind, "indexes, and no data"));
            queries.push(Query::of_kind_in(&index.kind, session.partition()));
        }
    }

    let picker = Picker::new("Kind", Typed::Last, move |session, answer| {
        let mut query = match answer {
            PickerAnswer::Items(picked) => queries[picked[0]].clone(),
            PickerAnswer::Text(name) if name.trim().is_empty() => {
                return Err("type a kind".to_owned());
            }
            PickerAnswer::Text(name) => Query::of_kind_in(name.trim(), session.partition()),
        };
        // An ancestor holds for any kind in its partition, unlike the other filters.
        if query.partition == *session.partition() {
            let filters = session.tree().filter.conjuncts().iter();
            query.filter = Filter::all(filters.filter(|filter| is_ancestor(filter)).cloned());
        }
        Ok(Revision::from(query).into())
    });
    picker.with_items(items).with_preview(|name| Ok(format!("a kind with no data: {name}"))).into()
}

fn is_ancestor(filter: &Filter) -> bool {
    matches!(filter.as_test(), Some(Test { op: Op::HasAncestor(_), .. }))
}

pub fn add_sort(session: &Session) -> Action {
    let (names, _) = property_items(session);
    let picker = property_picker(session, "Sort by", choose_direction);
    let picker = picker.with_shortcut(("< >", "rising, falling"), move |session, index, sign| {
        let direction = match sign {
            '<' => Direction::Asc,
            '>' => Direction::Desc,
            _ => return None,
        };
        Some(sort_by(session, &names[index], direction))
    });
    picker.into()
}

fn choose_direction(session: &Session, property: String) -> Action {
    const DIRECTIONS: [Direction; 2] = [Direction::Asc, Direction::Desc];
    let (rising, falling) = match session.type_of(&property) {
        Some(Type::Timestamp) => ("oldest first", "newest first"),
        Some(Type::String) => ("A to Z", "Z to A"),
        _ => ("smallest first", "largest first"),
    };
    let items = vec![
        Item::new(&format!("ascending: {rising}"), ""),
        Item::new(&format!("descending: {falling}"), ""),
    ];
    let picker = Picker::list(format!("Sort by {property}"), items, move |session, index| {
        sort_by(session, &property, DIRECTIONS[index])
    });
    picker.into()
}

fn sort_by(session: &Session, property: &str, direction: Direction) -> Action {
    session.draft.edited(|statement| statement.sort_by(Sort::new(property, direction))).into()
}

/// Changes the first shape's limit.
pub fn set_limit(session: &Session) -> Action {
    edit_limit(session, EditScope::FirstShape)
}

pub fn edit_limit(session: &Session, scope: EditScope) -> Action {
    let paging = session.draft.query_in(scope).paging;
    let current = joined([paging.limit, paging.offset].into_iter().flatten(), " ");
    let help = "A limit, then an offset if you want one: 20 or 20 100. Empty for none.";
    let picker = Picker::prompt("Limit", &current, help, move |session, text| {
        let paging = read_paging(text).ok_or("expected one or two whole numbers")?;
        Ok(session.draft.revised_in(scope, |query| query.paging = paging).into())
    });
    picker.into()
}

/// Reads nothing, a limit, or a limit and an offset.
fn read_paging(text: &str) -> Option<Paging> {
    let mut numbers = Vec::new();
    for word in text.split_whitespace() {
        numbers.push(u64::from(word.parse::<u32>().ok()?));
    }
    match numbers[..] {
        [] => Some(Paging::default()),
        [limit] => Some(Paging::limited(Some(limit))),
        [limit, offset] => Some(Paging { offset: Some(offset), ..Paging::limited(Some(limit)) }),
        _ => None,
    }
}

/// Changes what the first shape selects.
pub fn choose_selection(session: &Session) -> Action {
    edit_selection(session, EditScope::FirstShape)
}

pub fn edit_selection(session: &Session, scope: EditScope) -> Action {
    const COUNT_ITEM: usize = 1;
    let mut items =
        vec![Item::new("*", "whole entities"), Item::new("COUNT(*)", "just the number")];
    let first_property = items.len();
    let (names, properties) = property_items(session);
    items.extend(properties);

    let picker = Picker::new("Select", Typed::OnlySearches, move |session, answer| {
        let PickerAnswer::Items(picked) = answer else { return Ok(Action::Nothing) };
        let mut projected = Vec::new();
        let mut aggregates = Vec::new();
        for item in picked {
            if item == COUNT_ITEM {
                let function = Function::Count;
                aggregates.push(Aggregate { function, alias: None, span: Span::default() });
            } else if item >= first_property {
                projected.push(names[item - first_property].as_str().into());
            }
        }
        let revision = session.draft.revised_in(scope, |query| {
            query.select = Select::of(projected);
            query.distinct_on.clear();
            query.aggregates = aggregates;
        });
        Ok(revision.into())
    });
    picker.with_items(items).with_marks().into()
}

pub fn set_ancestor(session: &Session) -> Action {
    let mut ancestors = Vec::new();
    for row in session.shown.iter().flat_map(|report| &report.results) {
        ancestors.extend(row.key.ancestors().filter(|key| *key != row.key));
    }
    ancestors.sort();
    ancestors.dedup();
    let items = ancestors.iter().map(|key| Item::new(&key.to_string(), "")).collect();

    let picker = Picker::new("Ancestor", Typed::Last, move |session, answer| {
        let key = match answer {
            PickerAnswer::Items(picked) => ancestors[picked[0]].clone(),
            PickerAnswer::Text(text) => session.read_key(&text)?,
        };
        let place = match session.draft.find_filter(is_ancestor) {
            Some(index) => FilterPlace::Instead(index, None),
            None => FilterPlace::End,
        };
        let filter = Filter::test(KEY, Op::HasAncestor(Operand::Value(Value::Key(key))));
        Ok(session.draft.with_filter(place, filter).into())
    });
    let help = "An ancestor of the rows shown, or a key such as Family/oak.";
    picker.with_items(items).with_preview(|text| Ok(text.to_owned())).with_help(help).into()
}

/// Asks for each binding in turn, starting with the first that has no value.
pub fn bind_values(session: &Session) -> Action {
    let unbound = session.tree().unbound();
    let names: Vec<_> = unbound.into_iter().map(|(name, _)| name.to_owned()).collect();
    if names.is_empty() {
        return Action::say(Tone::Dim, "this query has no @name or :1 to bind");
    }
    let first = names.iter().position(|name| !session.settings.bindings.contains_key(name));
    ask_for_bindings(session, &names[first.unwrap_or(0)..])
}

/// Asks for the first of these, and then for the rest.
fn ask_for_bindings(session: &Session, names: &[String]) -> Action {
    let Some((name, rest)) = names.split_first() else { return Action::Nothing };
    let test = first_test_with(session.tree(), name);
    let reader = reader_for(session, test.map_or("", |test| &test.property));
    let help = test.map(|test| format!("for {test}")).unwrap_or_default();
    let current = session.settings.bindings.get(name).map(Operand::to_string).unwrap_or_default();

    let name = name.clone();
    let rest = rest.to_vec();
    let picker = Picker::prompt(format!("@{name}"), &current, &help, move |session, text| {
        let value = reader.read(text)?;
        let bind = session.configure(|settings| {
            settings.bindings.insert(name.clone(), value);
        });
        Ok(bind.and(ask_for_bindings(session, &rest)))
    });
    picker.into()
}

/// The first test that compares its property with this binding.
fn first_test_with<'a>(query: &'a Query, name: &str) -> Option<&'a Test> {
    let binding = Operand::Binding(name.to_owned());
    let mut tests = query.filter.tests();
    tests.find(|test| test.op.operands().any(|operand| operand.members().contains(&binding)))
}
