//! Inspecting an entity, and going on from it to its parent, its children and its references.

use super::action::{Action, Picker, Sheet};
use super::draft::Revision;
use super::picker::Item;
use super::session::Session;
use super::surface::View;
use crate::error::ErrorKind;
use crate::model::text::joined;
use crate::model::{Entity, Key, Value};
use crate::present::{self, Line, Tone};
use crate::workspace::Link;

/// Links past these are in the list, and not on the entity's page.
const SHOWN_LINKS: usize = 3;

pub fn inspect(session: &Session, key: Key) -> Action {
    let page = || {
        let mut lines = match session.workspace.inspect(&key) {
            Ok(inspection) => present::entity::lines(&inspection),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                vec![
                    Tone::Heading.line(key.to_string()),
                    Tone::Warn.line("  No entity has this key."),
                ]
            }
            Err(error) => return Err(error),
        };
        let links = session.workspace.links(&key)?;
        let sheet = |lines| Sheet::new("Entity", lines).about(key.clone());
        if links.is_empty() {
            return Ok(sheet(lines).into());
        }
        lines.insert(1, summary(&links));
        Ok(sheet(lines).leading_to("links", choose(key.clone(), links)).into())
    };
    page().into()
}

fn summary(links: &[Link]) -> Line {
    let brief = |link: &Link| match link {
        Link::Parent(key) => format!("parent {}", key.kind()),
        Link::Reference(path, _) => path.clone(),
        Link::Children(query, count) => {
            format!("{count} {} under it", query.kind_name().unwrap_or_default())
        }
        Link::Referrers(_, query, count) => {
            format!("from {count} {}", query.kind_name().unwrap_or_default())
        }
    };
    let briefs = crate::model::unique(links.iter().map(brief));
    let more = if briefs.len() > SHOWN_LINKS { " · …" } else { "" };
    Tone::Accent
        .line(format!("  ⏎ links: {}{more}", joined(briefs.iter().take(SHOWN_LINKS), " · ")))
}

/// Back returns to `from`'s page, though the list has covered it.
fn choose(from: Key, links: Vec<Link>) -> Action {
    let items = links
        .iter()
        .map(present::entity::link)
        .map(|(label, detail)| Item::new(&label, detail))
        .collect();
    let picker = Picker::list(format!("From {from}"), items, move |session, at| {
        let there = match &links[at] {
            Link::Parent(key) | Link::Reference(_, key) => inspect(session, key.clone()),
            Link::Children(query, _) | Link::Referrers(_, query, _) => {
                Action::from(Revision::from(query.clone())).and(Action::Open(View::Results))
            }
        };
        inspect(session, from.clone()).and(Action::Follow(Box::new(there)))
    });
    picker.into()
}

/// The entity that the cell refers to, or else the row's own.
pub fn open_cell(session: &Session, entity: &Entity, column: Option<&str>) -> Action {
    let mut keys = Vec::new();
    entity.properties.visit_path(column.unwrap_or_default(), &mut |value, _| {
        if let Value::Key(key) = value {
            keys.push(key.clone());
        }
    });
    let follow =
        |session: &Session, key: &Key| Action::Follow(Box::new(inspect(session, key.clone())));
    match &keys[..] {
        [] => follow(session, &entity.key),
        [only] => follow(session, only),
        _ => {
            let items = keys.iter().map(|key| Item::new(&key.to_string(), "")).collect();
            Picker::list("Which of them?", items, move |session, at| follow(session, &keys[at]))
                .into()
        }
    }
}
