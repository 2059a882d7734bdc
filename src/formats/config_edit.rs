//! Changing one setting in the text of a `dslens.toml`, and nothing else.

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::config::Config;
use super::{Place, Result};
use crate::model::text::joined;

/// A change to what is said of one kind.
#[derive(Clone, Debug, PartialEq)]
pub enum KindSetting {
    /// This recipe is deployed.
    Deployed(String),
    /// The kind has so many entities. `None` takes the statement back.
    Entities(Option<u64>),
    /// This share of the entities meets the condition. `None` takes the statement back.
    Share(String, Option<f64>),
}

impl KindSetting {
    fn holds_in(&self, config: &Config, kind: &str) -> bool {
        let settings = config.kinds.get(kind).cloned().unwrap_or_default();
        match self {
            Self::Deployed(recipe) => settings.deployed.contains(recipe),
            Self::Entities(entities) => settings.entities.map(u64::from) == *entities,
            Self::Share(condition, share) => {
                let stated = settings.shares.iter().find(|(known, _)| known.gql() == condition);
                stated.map(|(_, known)| known.get()) == *share
            }
        }
    }

    /// Gives `None` if the table has something of another type where the setting belongs.
    fn write_to(&self, settings: &mut dyn TableLike) -> Option<()> {
        match self {
            Self::Deployed(recipe) => {
                let deployed = settings.entry("deployed").or_insert(toml_edit::value(Array::new()));
                deployed.as_array_mut()?.push(recipe);
            }
            Self::Entities(entities) => {
                set(settings, "entities", entities.map(|count| Value::from(count as i64)));
            }
            Self::Share(condition, share) => {
                set(table_in(settings, "shares")?, condition, share.map(Value::from));
            }
        }
        Some(())
    }
}

/// Returns the text with the setting in it. Its comments and its layout stay.
pub fn with_setting(text: &str, kind: &str, setting: &KindSetting) -> Result<String> {
    let body = text.trim_start_matches('\u{feff}');
    if setting.holds_in(&Config::parse(body)?, kind) {
        return Ok(text.to_owned());
    }
    let unusual = || Place::File.fault("its layout is too unusual to edit; edit it by hand");
    let mut document = body.parse::<DocumentMut>().map_err(|_| unusual())?;

    let kinds = table_in(document.as_table_mut(), "kinds").ok_or_else(unusual)?;
    let settings = table_in(kinds, kind).ok_or_else(unusual)?;
    setting.write_to(settings).ok_or_else(unusual)?;

    let edited = document.to_string();
    // The edit is read back before it is trusted.
    if !setting.holds_in(&Config::parse(&edited)?, kind) {
        return Err(unusual());
    }
    Ok(if text.contains("\r\n") { joined(edited.lines(), "\r\n") + "\r\n" } else { edited })
}

/// Sets or removes a value. One that is replaced keeps the comments around it.
fn set(table: &mut dyn TableLike, key: &str, value: Option<Value>) {
    let Some(mut value) = value else {
        table.remove(key);
        return;
    };
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => _ = table.insert(key, Item::Value(value)),
    }
}

/// The table of this name, which is made if it is not there.
fn table_in<'a>(parent: &'a mut dyn TableLike, name: &str) -> Option<&'a mut dyn TableLike> {
    if !parent.contains_key(name) {
        // An implicit table has no heading of its own until it holds a value.
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(name, Item::Table(table));
    }
    parent.get_mut(name)?.as_table_like_mut()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SETTINGS: &str = "# Ours.\n[kinds.Gate] # The large one.\nentities = 2_000 # In May.\n\
                            shares = { \"state = 2\" = 0.30 }\n";

    #[test]
    fn an_edit_keeps_every_comment() {
        for (setting, old, new) in [
            (KindSetting::Deployed("grams".into()), " }\n", " }\ndeployed = [\"grams\"]\n"),
            (KindSetting::Entities(Some(7)), "2_000", "7"),
            (KindSetting::Share("state = 2".into(), Some(0.5)), "0.30", "0.5"),
        ] {
            let edited = with_setting(SETTINGS, "Gate", &setting).unwrap();
            assert_eq!(edited, SETTINGS.replace(old, new));
            assert_eq!(with_setting(&edited, "Gate", &setting).unwrap(), edited);
        }
    }

    #[test]
    fn a_share_is_added_to_a_new_file_and_taken_back() {
        let state =
            |text, share| with_setting(text, "A b", &KindSetting::Share("t = 'x'".into(), share));
        let stated = state("", Some(0.05)).unwrap();
        assert_eq!(stated, "[kinds.\"A b\".shares]\n\"t = 'x'\" = 0.05\n");
        assert!(!state(&stated, None).unwrap().contains("0.05"));
    }
}
