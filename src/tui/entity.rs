//! Inspecting, adding, editing and deleting one entity.

use super::app::{App, Effect, Focus, Overlay};
use super::compose::literal_of;
use super::picker::Picker;
use super::sheet::Sheet;
use crate::explore::{Error, Result, Tone, parse_key};
use crate::formats::rest;
use crate::model::{Entity, Field, KEY, Key, Properties, Value};
use crate::query::{self, Literal, Operand};

impl App {
    fn inspected(&self) -> Option<Key> {
        match &self.overlay {
            Some(Overlay::Sheet(sheet)) => sheet.entity.clone(),
            _ => None,
        }
    }

    /// The one being inspected or else the selected row, whole and as stored.
    fn subject(&mut self) -> Option<Entity> {
        let key = self.inspected().or_else(|| Some(self.selected_cell()?.0.key.clone()));
        let entity = key.and_then(|key| self.workspace.snapshot().entity(&key).ok()?);
        if entity.is_none() {
            self.say(Tone::Dim, "select an entity first");
        }
        entity
    }

    pub fn inspect(&mut self) {
        self.subject().into_iter().for_each(|entity| self.inspect_key(entity.key));
    }

    fn inspect_key(&mut self, key: Key) {
        match self.workspace.inspect(&key) {
            Ok(lines) => {
                let mut sheet = Sheet::new("Entity", lines);
                sheet.entity = Some(key);
                self.overlay = Some(Overlay::Sheet(sheet));
            }
            Err(error) => self.report(Err(error)),
        }
    }

    fn save_entity(&mut self, old: Option<Key>, new: Option<Entity>, then_inspect: bool) {
        let key = new.as_ref().map(|entity| entity.key.clone()).filter(|_| then_inspect);
        self.overlay = None;
        self.change_then(
            move |workspace, _, progress| {
                workspace.replace_entity(old.as_ref(), new.as_ref(), progress)
            },
            |app, rows| {
                key.into_iter().for_each(|key| app.inspect_key(key));
                app.say(Tone::Good, format!("saved: {rows}. Undo covers only the query"));
            },
        );
    }

    pub fn set_property(&mut self) {
        let (is_inspecting, column) = (
            self.inspected().is_some(),
            self.selected_cell().and_then(|(_, column)| column.map(str::to_owned)),
        );
        let Some(entity) = self.subject() else { return };
        let value = |name: &str| {
            entity
                .properties
                .get(name)
                .map(|field| Literal(&field.value).to_string())
                .unwrap_or_default()
        };
        let initial = column
            .filter(|_| !is_inspecting)
            .map(|name| format!("{name} = {}", value(&name)))
            .unwrap_or_default();
        let help = "property = value. Leave the value out to remove the property.";
        self.pick(Picker::prompt(
            format!("Edit {}", entity.key),
            &initial,
            help,
            move |app, text| {
                let (name, text) = text
                    .split_once('=')
                    .map(|(name, text)| (name.trim(), text.trim()))
                    .ok_or("expected property = value")?;
                let mut edited = entity.clone();
                if name.is_empty() || name == KEY {
                    return Err("name a property before the =".to_owned());
                } else if text.is_empty() {
                    edited.properties.0.retain(|(own, _)| **own != *name);
                } else {
                    let mut field =
                        Field::from(value_of(&literal_of(text, app.stats().main_type(name))?)?);
                    if entity.properties.has(name) && entity.indexed_values(name).is_empty() {
                        field.exclude_from_indexes();
                    }
                    edited.properties.set(name, field);
                }
                app.save_entity(Some(entity.key.clone()), Some(edited), is_inspecting);
                Ok(())
            },
        ));
    }

    pub fn edit_entity(&mut self) {
        let Some(entity) = self.subject() else { return };
        let text = format!("{:#}\n", rest::entity_to_json(&entity));
        self.edit_until_valid(
            text,
            ".json",
            std::rc::Rc::new(move |app, text| {
                let json = serde_json::from_str(text)
                    .map_err(|error| Error::request(error.to_string()))?;
                app.save_entity(
                    Some(entity.key.clone()),
                    Some(rest::entity_from_json(&json).map_err(Error::request)?),
                    true,
                );
                Ok(())
            }),
        );
    }

    /// Opens `$EDITOR`, and offers to go back to the same text if `take` finds fault with it.
    pub fn edit_until_valid(&mut self, text: String, extension: &'static str, take: TakeText) {
        let then = move |app: &mut Self, edited: String| {
            if let Err(error) = take(app, &edited) {
                app.offer(
                    "Nothing was changed",
                    vec![Tone::Bad.line(format!("✗ {error}"))],
                    "edit again",
                    move |app| app.edit_until_valid(edited, extension, take),
                );
            }
            Ok(())
        };
        self.effects.push(Effect::Edit { text, extension, then: Box::new(then) });
    }

    pub fn add_entity(&mut self) {
        let next = self
            .workspace
            .snapshot()
            .kind(&self.request.namespace, self.kind())
            .map_or(0, |kind| kind.highest_id)
            .saturating_add(1);
        self.pick(Picker::prompt(
            "Key of the new entity",
            &next.to_string(),
            "An id or name, or a path such as Family/oak/Person/7.",
            |app, text| {
                let key = parse_key(text, app.tree.kind_name(), &app.request.namespace)
                    .map_err(|error| error.to_string())?;
                app.set_focus(Focus::View);
                app.save_entity(
                    None,
                    Some(Entity { key, properties: Properties::default() }),
                    true,
                );
                Ok(())
            },
        ));
    }

    pub fn delete_entity(&mut self) {
        let Some(Entity { key, .. }) = self.subject() else { return };
        self.confirm(format!("Delete {key}?"), "yes, delete it", move |app| {
            app.save_entity(Some(key.clone()), None, false)
        });
    }
}

pub type TakeText = std::rc::Rc<dyn Fn(&mut App, &str) -> Result<()>>;

fn value_of(literal: &str) -> Result<Value, String> {
    match query::parse_value(literal).map_err(|error| error.message)? {
        Operand::Value(value) => Ok(value),
        list @ Operand::List(_) if list.values().count() == list.members().len() => {
            Ok(Value::list(list.values().cloned()))
        }
        _ => Err("expected a value, or ARRAY(…) of values".to_owned()),
    }
}
