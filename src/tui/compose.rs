//! Building a filter by choosing its property, operator and value, each from the real data.
//!
//! Each step is a picker whose answer opens the next. The draft changes only at the last.

use std::sync::Arc;

use super::action::{Action, Picker};
use super::draft::FilterPlace;
use super::jobs::Lane;
use super::operators::{NamedOperator, OperatorChoice, ValueReader};
use super::picker::{Item, PickerAnswer, Typed};
use super::session::Session;
use crate::engine::Verdict;
use crate::formats::cell_text;
use crate::model::text::{joined, thousands};
use crate::model::{KEY, Type, Value};
use crate::present::Tone;
use crate::query::{Cmp, Filter, Operand, Query, Test, TreeClause};

/// Typing one of these after a property chooses the comparison at once.
const SIGNS: [(char, Cmp); 4] = [('=', Cmp::Eq), ('!', Cmp::Ne), ('<', Cmp::Lt), ('>', Cmp::Gt)];

pub fn reader_for(session: &Session, property: &str) -> ValueReader {
    ValueReader {
        of_type: session.type_of(property),
        defaults: session.draft.defaults().clone(),
        workspace: session.workspace.clone(),
    }
}

/// The names of the kind's properties, and an item for each with its type and coverage. Stored
/// properties come first, and the key last. Derived ones are listed only once the query has one.
pub fn property_items(session: &Session) -> (Vec<String>, Vec<Item>) {
    let kind = session.stats();
    let mut properties: Vec<_> = kind.properties.iter().collect();
    let is_about_derived =
        session.tree().filter.tests().any(|test| {
            kind.properties.get(&test.property).is_some_and(|property| property.derived)
        });
    properties.retain(|(_, property)| is_about_derived || !property.derived);
    properties.sort_by_key(|(_, property)| property.derived);

    let mut names = Vec::new();
    let mut items = Vec::new();
    for (name, property) in properties {
        let note = if property.derived {
            "derived "
        } else if property.indexed == 0 {
            "unindexed "
        } else {
            ""
        };
        let coverage = property.entities * 100 / kind.entities.max(1);
        names.push(name.clone());
        items.push(Item::new(name, format!("{note}{} {coverage:>4}%", property.describe_types())));
    }
    names.push(KEY.to_owned());
    items.push(Item::new(KEY, "key  100%"));
    (names, items)
}

pub fn choose_property(
    session: &Session,
    title: &str,
    then: impl Fn(&Session, String) -> Action + Send + 'static,
) -> Action {
    property_picker(session, title, then).into()
}

/// Offers only the properties that the data has, and not the key.
pub fn choose_stored(session: &Session, title: &str, then: fn(String) -> Action) -> Action {
    let (names, mut items) = property_items(session);
    // The last item is the key's.
    items.pop();
    Picker::list(title, items, move |_, index| then(names[index].clone())).into()
}

/// Offers the kind's properties, and takes any other name that is typed.
pub fn property_picker(
    session: &Session,
    title: &str,
    then: impl Fn(&Session, String) -> Action + Send + 'static,
) -> Picker {
    let (names, items) = property_items(session);
    let picker = Picker::new(title, Typed::Last, move |session, answer| match answer {
        PickerAnswer::Text(name) if name.trim().is_empty() => Err("type a property".to_owned()),
        PickerAnswer::Text(name) => Ok(then(session, name.trim().to_owned())),
        PickerAnswer::Items(picked) => Ok(then(session, names[picked[0]].clone())),
    });
    picker.with_items(items).with_preview(|name| Ok(format!("a property with no data: {name}")))
}

pub fn choose_filter(session: &Session, place: FilterPlace) -> Action {
    let (names, _) = property_items(session);
    let picker = property_picker(session, "Filter on", move |session, property| {
        choose_operator(session, place, property, None)
    });
    let picker = picker.with_shortcut(("= < >", "compare"), move |session, index, typed| {
        let (_, cmp) = SIGNS.into_iter().find(|(sign, _)| *sign == typed)?;
        let operator = (cmp.symbol(), OperatorChoice::Compare(cmp));
        Some(choose_value(session, place, names[index].clone(), operator, ""))
    });
    picker.into()
}

/// Asks for a test again, starting from its own operator and value.
pub fn change(session: &Session, place: FilterPlace, test: &Test) -> Action {
    let current = OperatorChoice::of(test, &reader_for(session, &test.property));
    choose_operator(session, place, test.property.clone(), current)
}

/// `current` is the operator to start on, with the text to start the value from.
fn choose_operator(
    session: &Session,
    place: FilterPlace,
    property: String,
    current: Option<(OperatorChoice, String)>,
) -> Action {
    let operators = OperatorChoice::for_type(session.type_of(&property));
    let mut items = Vec::new();
    for (name, operator) in &operators {
        let (verdict, words) = forecast(session, place, &property, *operator);
        let detail = format!("{words} {}", verdict.mark());
        items.push(Item::new(name, detail).toned(Tone::of_verdict(verdict)));
    }

    let (current_operator, current_text) = current.unzip();
    let current_row = operators.iter().position(|(_, it)| Some(*it) == current_operator);
    let initial = current_text.unwrap_or_default();

    let title = format!("{property} …, under {}", session.settings.profile.name);
    let mut picker = Picker::list(title, items, move |session, index| {
        choose_value(session, place, property.clone(), operators[index], &initial)
    });
    picker.select(current_row.unwrap_or(0));
    picker.into()
}

/// What the profile would say of the query with this operator in it, whatever the value.
fn forecast(
    session: &Session,
    place: FilterPlace,
    property: &str,
    operator: OperatorChoice,
) -> (Verdict, String) {
    let any_values = ["value", "other"].map(|name| Operand::Binding(name.to_owned()));
    let query = match operator.filter(property, any_values.into()) {
        Ok(filter) => session.draft.with_filter(place, filter).query(),
        Err(fault) => return (Verdict::Rejected, fault),
    };
    let judged = session.settings.request(query).judge(Some(session.data()));

    // What is wrong with the query already is not this operator's doing.
    let known = &session.judged().diagnostics;
    let mut errors = judged.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
    let new_error = errors.find(|error| known.iter().all(|old| old.message != error.message));
    match (judged.verdict(), new_error) {
        (Verdict::Ok, _) => (Verdict::Ok, "runs".to_owned()),
        (Verdict::NeedsIndex, _) => (Verdict::NeedsIndex, "needs an index".to_owned()),
        (Verdict::Rejected, Some(error)) => (Verdict::Rejected, error.message.clone()),
        (Verdict::Rejected, None) => (Verdict::Ok, "breaks no further rule".to_owned()),
    }
}

/// A filter that has its property and its operator, and lacks only its value.
#[derive(Clone)]
struct UnfinishedFilter {
    property: String,
    operator: OperatorChoice,
    reader: ValueReader,
}

impl UnfinishedFilter {
    fn with_text(&self, text: &str) -> Result<Filter, String> {
        let (operator, text) = self.operator.completed_by(text);
        operator.filter_from_text(&self.property, text, &self.reader)
    }

    /// `picked` are indexes into the values that are offered.
    fn with_stored(&self, session: &Session, picked: &[usize]) -> Result<Filter, String> {
        let stored = offered_values(session, self.operator).unwrap_or_default();
        let values = picked.iter().filter_map(|index| stored.get(*index));
        let operands = values.map(|(value, _)| Operand::Value(value.clone())).collect();
        self.operator.filter(&self.property, operands)
    }

    /// Whether the user more likely wants a stored value than the typed text as it is.
    fn prefers_stored_values(&self) -> bool {
        let tests_membership = matches!(
            self.operator,
            OperatorChoice::In | OperatorChoice::NotIn | OperatorChoice::Compare(Cmp::Eq | Cmp::Ne)
        );
        tests_membership && matches!(self.reader.of_type, Some(Type::String | Type::Boolean))
    }
}

/// The values to choose from, each with what is known of it. `None` until they have been counted.
fn offered_values(session: &Session, operator: OperatorChoice) -> Option<Vec<(Value, String)>> {
    let counts = session.offered_values.as_ref()?;
    let mut offered = Vec::new();
    if matches!(operator, OperatorChoice::Compare(Cmp::Lt | Cmp::Le | Cmp::Gt | Cmp::Ge)) {
        let names = ["least", "median", "greatest"].map(str::to_owned);
        offered.extend(counts.quantiles.iter().flatten().cloned().zip(names));
    }
    for counted in &counts.values {
        let figures = [counted.under_filters, counted.in_kind].into_iter().flatten().map(thousands);
        offered.push((counted.value.clone(), joined(figures, " of ")));
    }
    Some(offered)
}

fn choose_value(
    session: &Session,
    place: FilterPlace,
    property: String,
    (operator_name, operator): NamedOperator,
    initial: &str,
) -> Action {
    let takes_no_value = matches!(operator, OperatorChoice::IsNull | OperatorChoice::IsMissing);
    if takes_no_value && let Ok(filter) = operator.filter(&property, Vec::new()) {
        return session.draft.with_filter(place, filter).into();
    }

    let reader = reader_for(session, &property);
    let unfinished = UnfinishedFilter { property: property.clone(), operator, reader };
    let previewed = unfinished.clone();
    let lists_text_last = unfinished.prefers_stored_values() && initial.is_empty();
    let typed = if lists_text_last { Typed::Last } else { Typed::First };

    let picker =
        Picker::new(format!("{property} {operator_name}"), typed, move |session, answer| {
            let filter = match answer {
                PickerAnswer::Text(text) => unfinished.with_text(&text)?,
                PickerAnswer::Items(picked) => unfinished.with_stored(session, &picked)?,
            };
            Ok(session.draft.with_filter(place, filter).into())
        });
    let picker = picker
        .with_preview(move |text| Ok(previewed.with_text(text)?.to_string()))
        .with_help(operator.help())
        .with_text(initial);

    match operator {
        OperatorChoice::In | OperatorChoice::NotIn => {
            count_values(session, place, property).and(with_values(picker.with_marks(), operator))
        }
        OperatorChoice::Compare(_) => {
            count_values(session, place, property).and(with_values(picker, operator))
        }
        _ => picker.into(),
    }
}

/// Counts a property's values under the filters that the new one will stand beside.
fn count_values(session: &Session, place: FilterPlace, property: String) -> Action {
    let mut clauses = session.tree().filter.conjuncts().to_vec();
    if let FilterPlace::Or(index) | FilterPlace::Instead(index, _) = place {
        let changed = session.draft.statement().clause(index).and_then(TreeClause::as_filter);
        clauses.retain(|clause| Some(clause) != changed);
    }
    let filtered = Query { filter: Filter::all(clauses), ..session.tree().over_same_kind() };
    let request = session.settings.request(filtered);

    let workspace = session.workspace.clone();
    Action::ValuesCounted(None).and(Action::work(Lane::Detail, move |progress| {
        let counts = workspace.count_values(request, &property, progress)?;
        Ok(Action::ValuesCounted(Some(Arc::new(counts))))
    }))
}

/// The picker opens at once, and lists the values when they have been counted.
fn with_values(picker: Picker, operator: OperatorChoice) -> Picker {
    picker.with_supply(move |session| {
        let offered = offered_values(session, operator)?;
        Some(offered.iter().map(|(value, detail)| Item::new(&cell_text(value), detail)).collect())
    })
}
