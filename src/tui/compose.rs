//! Building a filter by choosing its property, operator and value, each from the real data.

use super::action::{Action, Picker};
use super::draft::Place;
use super::operators::{Operator, ValueReader};
use super::picker::{Answer, Item, Typed};
use super::session::Session;
use crate::engine::Verdict;
use crate::formats::cell_text;
use crate::model::text::thousands;
use crate::model::{KEY, Type, Value};
use crate::present::Tone;
use crate::query::{Cmp, Operand, Test};

pub fn reader_for(session: &Session, property: &str) -> ValueReader {
    ValueReader {
        of_type: session.type_of(property),
        defaults: session.draft.defaults().clone(),
        workspace: session.workspace.clone(),
    }
}

/// The kind's properties, stored ones first, each with its type and coverage.
pub fn property_items(session: &Session) -> (Vec<String>, Vec<Item>) {
    let stats = session.stats();
    let mut properties: Vec<_> = stats.properties.iter().collect();
    properties.sort_by_key(|(_, own)| own.derived);
    let mut listed = Vec::new();
    for (name, own) in properties {
        let note = match (own.derived, own.indexed) {
            (true, _) => "derived ",
            (false, 0) => "unindexed ",
            _ => "",
        };
        let coverage = own.entities * 100 / stats.entities.max(1);
        listed.push((
            name.clone(),
            Item::new(name, format!("{note}{} {coverage:>4}%", own.describe_types())),
        ));
    }
    listed.push((KEY.to_owned(), Item::new(KEY, "key  100%")));
    listed.into_iter().unzip()
}

pub fn choose_property(
    session: &Session,
    title: &str,
    then: impl Fn(&Session, String) -> Action + Send + 'static,
) -> Action {
    property_picker(session, title, then).into()
}

/// Of those that have values.
pub fn choose_stored(session: &Session, title: &str, then: fn(String) -> Action) -> Action {
    let (names, mut items) = property_items(session);
    items.truncate(names.len() - 1);
    Picker::list(title, items, move |_, at| then(names[at].clone())).into()
}

pub fn property_picker(
    session: &Session,
    title: &str,
    then: impl Fn(&Session, String) -> Action + Send + 'static,
) -> Picker {
    let (names, items) = property_items(session);
    let picker = Picker::new(title, Typed::Last, move |session, answer| match answer {
        Answer::Text(name) if name.trim().is_empty() => Err("type a property".to_owned()),
        Answer::Text(name) => Ok(then(session, name.trim().to_owned())),
        Answer::Items(picked) => Ok(then(session, names[picked[0]].clone())),
    });
    picker.with_items(items).with_preview(|name| Ok(format!("a property with no data: {name}")))
}

pub fn choose_filter(session: &Session, place: Place) -> Action {
    const SIGNS: [(char, &str, Cmp); 4] =
        [('=', "=", Cmp::Eq), ('!', "!=", Cmp::Ne), ('<', "<", Cmp::Lt), ('>', ">", Cmp::Gt)];
    let names = property_items(session).0;
    let by_sign = move |session: &Session, at: usize, typed: char| {
        let (_, name, cmp) = SIGNS.into_iter().find(|(sign, ..)| *sign == typed)?;
        Some(choose_value(session, place, names[at].clone(), (name, Operator::Compare(cmp)), ""))
    };
    let picker = property_picker(session, "Filter on", move |session, property| {
        choose_operator(session, place, property, None)
    });
    picker.with_shortcut(("= < >", "compare"), by_sign).into()
}

/// Starts from the test's own operator and value.
pub fn change(session: &Session, place: Place, test: &Test) -> Action {
    choose_operator(
        session,
        place,
        test.property.clone(),
        Operator::of(test, &reader_for(session, &test.property)),
    )
}

fn choose_operator(
    session: &Session,
    place: Place,
    property: String,
    old: Option<(Operator, String)>,
) -> Action {
    let operators = Operator::for_type(session.type_of(&property));
    let item = |(name, operator): &(&str, Operator)| {
        let (verdict, words) = forecast(session, place, &property, *operator);
        Item::new(name, format!("{words} {}", verdict.mark())).toned(Tone::of_verdict(verdict))
    };
    let items = operators.iter().map(item).collect();
    let title = format!("{property} …, under {}", session.settings.profile.name);
    let current =
        operators.iter().position(|(_, it)| old.as_ref().is_some_and(|(old, _)| old == it));
    let text = old.map(|(_, text)| text).unwrap_or_default();
    let mut picker = Picker::list(title, items, move |session, at| {
        choose_value(session, place, property.clone(), operators[at], &text)
    });
    picker.select(current.unwrap_or(0));
    picker.into()
}

/// What the profile would say with this operator, whatever the value.
fn forecast(
    session: &Session,
    place: Place,
    property: &str,
    operator: Operator,
) -> (Verdict, String) {
    let any_values = ["value", "other"].map(|name| Operand::Binding(name.to_owned()));
    let query = match operator.filter(property, any_values.into()) {
        Ok(filter) => session.draft.with_filter(place, filter).query(),
        Err(fault) => return (Verdict::Rejected, fault),
    };
    let trial = session.settings.request(query).judge(Some(session.workspace.snapshot()));
    let known = &session.judged().diagnostics;
    let new_error = trial
        .diagnostics
        .iter()
        .find(|it| it.is_error() && known.iter().all(|old| old.message != it.message));
    match (trial.verdict(), new_error) {
        (Verdict::Ok, _) => (Verdict::Ok, "runs".to_owned()),
        (Verdict::NeedsIndex, _) => (Verdict::NeedsIndex, "needs an index".to_owned()),
        (Verdict::Rejected, Some(error)) => (Verdict::Rejected, error.message.clone()),
        (Verdict::Rejected, None) => (Verdict::Ok, "breaks no further rule".to_owned()),
    }
}

fn stored_values<'a>(session: &'a Session, property: &str) -> Option<&'a [(Value, u64)]> {
    Some(&session.distributions.get(property)?.top)
}

fn choose_value(
    session: &Session,
    place: Place,
    property: String,
    (name, operator): (&str, Operator),
    initial: &str,
) -> Action {
    if let Ok(filter) = operator.filter(&property, Vec::new())
        && matches!(operator, Operator::IsNull | Operator::IsMissing)
    {
        return session.draft.with_filter(place, filter).into();
    }
    let reader = reader_for(session, &property);
    let takes_several = matches!(operator, Operator::In | Operator::NotIn);
    let is_membership = takes_several || matches!(operator, Operator::Compare(Cmp::Eq | Cmp::Ne));
    let prefers_stored =
        is_membership && matches!(reader.of_type, Some(Type::String | Type::Boolean));
    let typed_filter = {
        let property = property.clone();
        move |text: &str| {
            let (operator, text) = operator.completed_by(text);
            operator.filter(&property, operator.operands(text, &reader)?)
        }
    };
    let accept = {
        let (property, typed_filter) = (property.clone(), typed_filter.clone());
        move |session: &Session, answer| {
            let filter = match answer {
                Answer::Text(text) => typed_filter(&text)?,
                Answer::Items(picked) => {
                    let values =
                        picked.iter().filter_map(|at| stored_values(session, &property)?.get(*at));
                    operator.filter(
                        &property,
                        values.map(|(it, _)| Operand::Value(it.clone())).collect(),
                    )?
                }
            };
            Ok(session.draft.with_filter(place, filter).into())
        }
    };
    let mut picker = Picker::new(
        format!("{property} {name}"),
        if prefers_stored && initial.is_empty() { Typed::Last } else { Typed::First },
        accept,
    )
    .with_preview(move |text| Ok(typed_filter(text)?.to_string()))
    .with_help(operator.help())
    .with_text(initial);
    if takes_several {
        picker = picker.with_marks();
    } else if !matches!(operator, Operator::Compare(_)) {
        return picker.into();
    }
    let count = Action::Count(property.clone());
    count.and(picker.with_supply(move |session| {
        let item = |(value, count): &(Value, u64)| Item::new(&cell_text(value), thousands(*count));
        Some(stored_values(session, &property)?.iter().map(item).collect())
    }))
}
