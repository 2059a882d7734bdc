//! Adding, editing and deleting one entity. Each is one change, which the user can undo.

use std::sync::Arc;

use super::action::{Action, Picker, Sheet, TerminalTask};
use super::compose::reader_for;
use super::links::inspect;
use super::picker::{Item, PickerAnswer, Typed};
use super::session::Session;
use super::surface::Focus;
use crate::error::{ErrorKind, Result};
use crate::formats::rest;
use crate::model::text::{joined, nearest};
use crate::model::{Entity, Field, KEY, Key, Properties, Value, unique};
use crate::present::{self, Tone};
use crate::query::{Literal, Operand, parse_key};
use crate::workspace::SeenEntity;

/// The entity that a command is about, whole and as stored.
#[derive(Clone)]
pub struct SelectedEntity {
    pub entity: Entity,
    pub version: u64,
    /// The selected cell's property.
    pub column: Option<String>,
    /// Whether the entity's page is open, and so should be shown again after a change.
    pub is_inspected: bool,
}

impl SelectedEntity {
    fn seen(&self) -> SeenEntity {
        SeenEntity { key: self.entity.key.clone(), version: self.version }
    }
}

/// One entity taking the place of another. With no old one it is added, and with no new one the old
/// is deleted.
#[derive(Clone)]
struct Replacement {
    old: Option<SeenEntity>,
    new: Option<Entity>,
    /// The entity whose page opens once this is saved.
    inspect_afterwards: Option<Key>,
}

impl Replacement {
    fn save(self, session: &Session) -> Action {
        let Self { old, new, inspect_afterwards } = self;
        let new_key = new.as_ref().map(|entity| &entity.key);
        let old_key = old.as_ref().map(|seen| &seen.key);
        let keys = unique(old_key.into_iter().chain(new_key).cloned());
        let what = match (&old, &new) {
            (_, None) => "deleting",
            (None, Some(_)) => "adding",
            (Some(_), Some(_)) => "the edit of",
        };

        let description = format!("{what} {}", joined(&keys, " to "));
        session.change_undoably(description, keys, move |workspace, progress| {
            let change = workspace.replace_entity(old.as_ref(), new.as_ref(), progress)?;
            let rows = present::entity::row_change(&change);
            let say = Action::say(Tone::Good, format!("saved: {rows}; u undoes it"));
            Ok(match inspect_afterwards {
                Some(key) => Action::then(|session| inspect(session, key)).and(say),
                None => say,
            })
        })
    }
}

/// Edits the selected cell, or asks which property if the cell is the key.
pub fn set_property(subject: SelectedEntity) -> Action {
    match subject.column.clone() {
        Some(name) => ask_for_value(subject, name),
        None => choose_property(subject),
    }
}

/// Lists the entity's properties. Typing another name adds one, and `name = value` sets it at once.
pub fn choose_property(subject: SelectedEntity) -> Action {
    let fields = &subject.entity.properties.0;
    let items =
        fields.iter().map(|(name, field)| Item::new(name, Literal(&field.value).to_string()));
    let items = items.collect();

    let title = format!("Edit {}", subject.entity.key);
    let picker = Picker::new(title, Typed::Last, move |session, answer| {
        let name = match answer {
            PickerAnswer::Items(picked) => subject.entity.properties.0[picked[0]].0.to_string(),
            PickerAnswer::Text(typed) => match typed.split_once('=') {
                Some((name, value)) => {
                    return assign(session, &subject, property_name(name)?, value);
                }
                None => property_name(&typed)?.to_owned(),
            },
        };
        Ok(ask_for_value(subject.clone(), name))
    });
    let preview = |typed: &str| {
        Ok(if typed.contains('=') {
            format!("set {typed}")
        } else {
            format!("a new property: {typed}")
        })
    };
    picker.with_items(items).with_preview(preview).into()
}

fn property_name(typed: &str) -> Result<&str, String> {
    match typed.trim() {
        "" | KEY => Err("name a property".to_owned()),
        name => Ok(name),
    }
}

/// Asks for a property's new value. Typing replaces the old one, which can be picked to start from.
fn ask_for_value(subject: SelectedEntity, name: String) -> Action {
    const START_FROM_OLD: usize = 0;
    let old = subject.entity.properties.get(&name).map(|field| Literal(&field.value).to_string());
    let mut items = Vec::new();
    if let Some(old) = &old {
        items = vec![Item::new(old, "change this"), Item::new("remove the property", "")];
    }

    let title = format!("{name} of {}", subject.entity.key);
    let picker = Picker::new(title.clone(), Typed::First, move |session, answer| match answer {
        PickerAnswer::Text(typed) if typed.trim().is_empty() => Err("type a value".to_owned()),
        PickerAnswer::Text(typed) => assign(session, &subject, &name, &typed),
        PickerAnswer::Items(picked) if picked[0] == START_FROM_OLD => {
            let subject = subject.clone();
            let name = name.clone();
            let help = "An empty answer removes the property.";
            let old = old.as_deref().unwrap_or_default();
            Ok(Picker::prompt(&title, old, help, move |it, typed| {
                assign(it, &subject, &name, typed)
            })
            .into())
        }
        PickerAnswer::Items(_) => assign(session, &subject, &name, ""),
    });
    picker.with_items(items).with_preview(|typed| Ok(format!("set it to {typed}"))).into()
}

/// Saves a value, or removes the property if that is empty. A property that no entity of the kind has may be a slip, so it asks first.
fn assign(
    session: &Session,
    subject: &SelectedEntity,
    name: &str,
    value: &str,
) -> Result<Action, String> {
    let key = &subject.entity.key;
    let is_removal = value.trim().is_empty();

    let mut edited = subject.entity.clone();
    if is_removal {
        edited.properties.0.retain(|(own, _)| **own != *name);
    } else {
        let mut field = Field::from(value_of(reader_for(session, name).read(value)?)?);
        let was_unindexed = edited.properties.has(name) && edited.indexed_values(name).is_empty();
        if was_unindexed {
            field.exclude_from_indexes();
        }
        edited.properties.set(name, field);
    }

    let replacement = Replacement {
        old: Some(subject.seen()),
        new: Some(edited),
        inspect_afterwards: if subject.is_inspected { Some(key.clone()) } else { None },
    };
    let known = known_properties(session, key);
    if is_removal || known.iter().any(|property| property == name) {
        return Ok(replacement.save(session));
    }

    let hint = match nearest(name, known.iter().map(String::as_str)) {
        Some(near) => format!(", though it has {near}"),
        None => String::new(),
    };
    let question = format!("No {} has {name}{hint}. Add it?", key.kind());
    Ok(Action::confirm(question, "yes, add the property", move |session| {
        replacement.clone().save(session)
    }))
}

/// The properties that some entity of the key's kind has.
fn known_properties(session: &Session, key: &Key) -> Vec<String> {
    match session.workspace.snapshot().kind(&key.partition, key.kind()) {
        Some(kind) => kind.columns().collect(),
        None => Vec::new(),
    }
}

fn value_of(operand: Operand) -> Result<Value, String> {
    match operand {
        Operand::Value(value) => Ok(value),
        list @ Operand::List(_) if list.values().count() == list.members().len() => {
            Ok(Value::list(list.values().cloned()))
        }
        _ => Err("expected a value, or ARRAY(…) of values".to_owned()),
    }
}

/// Opens the entity as JSON in the user's editor.
pub fn edit_outside(session: &Session, subject: SelectedEntity) -> Action {
    let mut shown = subject.entity.clone();
    if shown.names_a_database() {
        session.workspace.snapshot().databases().name_home(&mut shown);
    }
    let text = format!("{:#}\n", rest::entity_to_json(&shown));

    let take = move |session: &Session, text: &str| {
        let edited = entity_in(text)?;
        let replacement = Replacement {
            old: Some(subject.seen()),
            inspect_afterwards: Some(edited.key.clone()),
            new: Some(edited),
        };
        Ok(replacement.save(session))
    };
    edit_until_valid(text, ".json", Arc::new(take))
}

fn entity_in(text: &str) -> Result<Entity> {
    let json =
        serde_json::from_str(text).map_err(|error| ErrorKind::Input.because(error.to_string()))?;
    rest::entity_from_json(&json).map_err(|why| ErrorKind::Input.because(why))
}

/// Acts on the text that comes back from the editor, or finds fault with it.
type TakeText = Arc<dyn Fn(&Session, &str) -> Result<Action> + Send + Sync>;

/// Opens `$EDITOR`, and offers to go back to the same text if `take` finds fault with it.
pub fn edit_until_valid(text: String, extension: &'static str, take: TakeText) -> Action {
    let then = move |edited: String| {
        Action::then(move |session| match take(session, &edited) {
            Ok(action) => action,
            Err(error) => {
                Sheet::new("Nothing was changed", vec![Tone::Bad.line(format!("✗ {error}"))])
                    .leading_to("edit again", edit_until_valid(edited, extension, take))
                    .into()
            }
        })
    };
    Action::Terminal(TerminalTask::Edit { text, extension, then: Box::new(then) })
}

/// Asks for a key, suggesting the kind's next id, and adds an entity with no properties.
pub fn add(session: &Session) -> Action {
    let snapshot = session.workspace.snapshot();
    let kind = snapshot.kind(session.partition(), session.kind());
    let next_id = kind.map_or(0, |kind| kind.highest_id).saturating_add(1);

    let help = "An id or name, or a path such as Family/oak/Person/7.";
    Picker::prompt("Key of the new entity", &next_id.to_string(), help, add_with_key).into()
}

fn add_with_key(session: &Session, typed: &str) -> Result<Action, String> {
    let key = parse_key(typed, session.draft.defaults()).map_err(|error| error.message)?;
    let entity = Entity { key: key.clone(), properties: Properties::default() };
    let addition = Replacement { old: None, new: Some(entity), inspect_afterwards: Some(key) };
    Ok(Action::Focus(Focus::View).and(addition.save(session)))
}

pub fn delete(subject: SelectedEntity) -> Action {
    let question = format!("Delete {}?", subject.entity.key);
    Action::confirm(question, "yes, delete it", move |session| {
        Replacement { old: Some(subject.seen()), new: None, inspect_afterwards: None }.save(session)
    })
}
