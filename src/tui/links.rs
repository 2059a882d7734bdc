//! Inspecting an entity, and going on from it to its parent, its children and its references.

use super::action::{Action, Picker, Sheet};
use super::draft::Revision;
use super::picker::Item;
use super::session::Session;
use super::surface::View;
use crate::error::{ErrorKind, Result};
use crate::model::text::joined;
use crate::model::{Entity, Key, Value, unique};
use crate::present::{self, Line, Tone};
use crate::workspace::Link;

/// Links past these are in the list, and not on the entity's page.
const SHOWN_LINKS: usize = 3;

/// Opens the entity's page. A key with no entity gets one too, since it may still have links.
pub fn inspect(session: &Session, key: Key) -> Action {
    page(session, key).into()
}

fn page(session: &Session, key: Key) -> Result<Action> {
    let mut lines = match session.workspace.inspect(&key) {
        Ok(inspection) => present::entity::lines(&inspection, &session.settings.prices),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            vec![Tone::Heading.line(key.to_string()), Tone::Warn.line("  No entity has this key.")]
        }
        Err(error) => return Err(error),
    };

    let links = session.workspace.links(&key)?;
    if links.is_empty() {
        return Ok(Sheet::new("Entity", lines).about(key).into());
    }
    // Line 0 is the heading, which has the entity's key.
    lines.insert(1, summary(&links));
    let sheet = Sheet::new("Entity", lines).about(key.clone());
    Ok(sheet.leading_to("links", choose_link(key, links)).into())
}

/// The line under the page's heading that says where its links lead.
fn summary(links: &[Link]) -> Line {
    let briefs = unique(links.iter().map(brief));
    let shown = joined(briefs.iter().take(SHOWN_LINKS), " · ");
    let more = if briefs.len() > SHOWN_LINKS { " · …" } else { "" };
    Tone::Accent.line(format!("  ⏎ links: {shown}{more}"))
}

fn brief(link: &Link) -> String {
    match link {
        Link::Parent(key) => format!("parent {}", key.kind()),
        Link::Reference(path, _) => path.clone(),
        Link::Children(query, count) => {
            format!("{count} {} under it", query.kind_name().unwrap_or_default())
        }
        Link::Referrers(_, query, count) => {
            format!("from {count} {}", query.kind_name().unwrap_or_default())
        }
    }
}

fn choose_link(from: Key, links: Vec<Link>) -> Action {
    let mut items = Vec::new();
    for link in &links {
        let (label, detail) = present::entity::link(link);
        items.push(Item::new(&label, detail));
    }

    let picker = Picker::list(format!("From {from}"), items, move |session, at| {
        let there = destination(session, &links[at]);
        // The list has covered the page. It is opened again first, so that going back returns to it.
        inspect(session, from.clone()).and(Action::Follow(Box::new(there)))
    });
    picker.into()
}

fn destination(session: &Session, link: &Link) -> Action {
    match link {
        Link::Parent(key) | Link::Reference(_, key) => inspect(session, key.clone()),
        Link::Children(query, _) | Link::Referrers(_, query, _) => {
            Action::from(Revision::from(query.clone())).and(Action::Open(View::Results))
        }
    }
}

/// Opens the entity that the cell refers to, or else the row's own.
pub fn open_cell(session: &Session, entity: &Entity, column: Option<&str>) -> Action {
    let mut keys = Vec::new();
    entity.properties.visit_path(column.unwrap_or_default(), &mut |value, _| {
        if let Value::Key(key) = value {
            keys.push(key.clone());
        }
    });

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

/// Opens an entity's page in such a way that the user can go back.
fn follow(session: &Session, key: &Key) -> Action {
    Action::Follow(Box::new(inspect(session, key.clone())))
}
