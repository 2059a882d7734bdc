//! Adding, editing and deleting one entity.

use std::sync::Arc;

use super::action::{Action, Effect, Picker, Sheet};
use super::compose::reader_for;
use super::links::inspect;
use super::session::Session;
use super::surface::Focus;
use crate::error::{ErrorKind, Result};
use crate::formats::rest;
use crate::model::text::{joined, nearest};
use crate::model::{Entity, Field, KEY, Key, Properties, Value, unique};
use crate::present::{self, Tone};
use crate::query::{Literal, Operand, parse_key};

/// The entity that a command is about, whole and as stored.
pub struct Subject {
    pub entity: Entity,
    /// The selected cell's property.
    pub column: Option<String>,
    pub is_inspected: bool,
}

/// `afterwards` is the entity to inspect once it is saved.
fn save(
    session: &Session,
    old: Option<Key>,
    new: Option<Entity>,
    afterwards: Option<Key>,
) -> Action {
    let keys = unique(old.iter().chain(new.as_ref().map(|it| &it.key)).cloned());
    let verb = if new.is_none() {
        "deleting"
    } else if old.is_none() {
        "adding"
    } else {
        "the edit of"
    };
    session.change_undoably(
        format!("{verb} {}", joined(&keys, " to ")),
        keys,
        move |workspace, progress| {
            let rows = present::entity::row_change(&workspace.replace_entity(
                old.as_ref(),
                new.as_ref(),
                progress,
            )?);
            let say = Action::say(Tone::Good, format!("saved: {rows}; u undoes it"));
            Ok(match afterwards {
                Some(key) => Action::then(|session| inspect(session, key)).and(say),
                None => say,
            })
        },
    )
}

pub fn set_property(Subject { entity, column, is_inspected }: Subject) -> Action {
    let initial = column.as_ref().map_or(String::new(), |name| {
        let value = entity.properties.get(name).map(|field| Literal(&field.value).to_string());
        format!("{name} = {}", value.unwrap_or_default())
    });
    let help = "property = value. Leave the value out to remove the property.";
    let picker =
        Picker::prompt(format!("Edit {}", entity.key), &initial, help, move |session, text| {
            let only_a_value =
                column.as_deref().filter(|_| !text.trim().is_empty()).zip(Some(text));
            let (name, text) =
                text.split_once('=').or(only_a_value).ok_or("expected property = value")?;
            let (name, mut edited) = (name.trim(), entity.clone());
            if name.is_empty() || name == KEY {
                return Err("name a property before the =".to_owned());
            } else if text.trim().is_empty() {
                edited.properties.0.retain(|(own, _)| **own != *name);
            } else {
                let mut field = Field::from(value_of(reader_for(session, name).read(text)?)?);
                if entity.properties.has(name) && entity.indexed_values(name).is_empty() {
                    field.exclude_from_indexes();
                }
                edited.properties.set(name, field);
            }
            let key = Some(entity.key.clone());
            let go_ahead = move |session: &Session| {
                save(
                    session,
                    key.clone(),
                    Some(edited.clone()),
                    key.clone().filter(|_| is_inspected),
                )
            };
            let known = session
                .workspace
                .snapshot()
                .kind(&entity.key.partition, entity.key.kind())
                .map(|it| it.columns().collect::<Vec<_>>());
            let known = known.unwrap_or_default();
            if text.trim().is_empty() || known.iter().any(|it| it == name) {
                return Ok(go_ahead(session));
            }
            let hint = nearest(name, known.iter().map(String::as_str))
                .map(|near| format!(", though it has {near}"));
            let question =
                format!("No {} has {name}{}. Add it?", entity.key.kind(), hint.unwrap_or_default());
            Ok(Action::confirm(question, "yes, add the property", go_ahead))
        });
    picker.into()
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

pub fn edit_outside(session: &Session, Subject { entity, .. }: Subject) -> Action {
    let mut shown = entity.clone();
    if shown.names_a_database() {
        session.workspace.snapshot().databases().name_home(&mut shown);
    }
    let text = format!("{:#}\n", rest::entity_to_json(&shown));
    let take = move |session: &Session, text: &str| {
        let json = serde_json::from_str(text)
            .map_err(|error| ErrorKind::Input.because(error.to_string()))?;
        let edited = rest::entity_from_json(&json).map_err(|why| ErrorKind::Input.because(why))?;
        let key = edited.key.clone();
        Ok(save(session, Some(entity.key.clone()), Some(edited), Some(key)))
    };
    edit_until_valid(text, ".json", Arc::new(take))
}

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
    Action::Terminal(Effect::Edit { text, extension, then: Box::new(then) })
}

pub fn add(session: &Session) -> Action {
    let snapshot = session.workspace.snapshot();
    let highest =
        snapshot.kind(session.partition(), session.kind()).map_or(0, |kind| kind.highest_id);
    let help = "An id or name, or a path such as Family/oak/Person/7.";
    let picker = Picker::prompt(
        "Key of the new entity",
        &highest.saturating_add(1).to_string(),
        help,
        |session, text| {
            let key = parse_key(text, session.draft.defaults()).map_err(|error| error.message)?;
            let entity = Entity { key: key.clone(), properties: Properties::default() };
            Ok(Action::Focus(Focus::View).and(save(session, None, Some(entity), Some(key))))
        },
    );
    picker.into()
}

pub fn delete(Subject { entity: Entity { key, .. }, .. }: Subject) -> Action {
    Action::confirm(format!("Delete {key}?"), "yes, delete it", move |session| {
        save(session, Some(key.clone()), None, None)
    })
}
