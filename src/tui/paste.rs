//! What pasted text is taken for: an index error, code, a key, or GQL.

use super::action::{Action, Sheet};
use super::panes::{Overlay, Panes};
use super::session::Session;
use super::surface::{Focus, Screen};
use super::views::indexes;
use crate::audit::{Audit, Strictness};
use crate::error::Result;
use crate::formats::index_file::{IndexFile, is_bare_error, is_error};
use crate::present::{Tone, diagnosis, source};
use crate::query::{MAX_BYTES, lexer};
use crate::scan;

/// A pasted log may hold a great many errors.
const MAX_DIAGNOSED: usize = 20;

/// Text that is pasted outside the GQL line replaces the query, and so does code pasted inside it.
pub fn receive(text: &str, panes: &mut Panes, session: &Session) -> Action {
    if let Some(overlay) = &mut panes.overlay {
        if let Overlay::Picker(picker) = overlay {
            picker.paste(text);
        }
        return Action::Nothing;
    }
    if text.len() > MAX_BYTES {
        return Action::say(Tone::Bad, "✗ that is over the limit of 1 MiB");
    }
    // Terminals send a line break as a carriage return.
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if let Some(action) = as_indexes(session, &text) {
        return action;
    }
    if panes.focus == Focus::Gql && !is_code(session, &text) {
        return panes.editor.paste(&on_one_line(&text));
    }
    let show =
        if panes.screen == Screen::Query { Action::Nothing } else { Action::Show(Screen::Query) };
    show.and(as_query(session, &text))
}

/// Deals with the text if it is an index file, or Datastore's error for a missing index.
fn as_indexes(session: &Session, text: &str) -> Option<Action> {
    let action = match IndexFile::parse(text) {
        Ok(file) if file.is_from_error => diagnose(session, file).into(),
        Ok(file) if !file.indexes.is_empty() => indexes::preview_indexes(session, file.indexes),
        // A query may quote the words of an error in a string.
        _ if scan::starts_as_gql(text) => return None,
        Err(_) if is_bare_error(text) => {
            Sheet::new("An index error", diagnosis::bare_error()).into()
        }
        Err(error) if is_error(text) => {
            Sheet::new("An index error", vec![Tone::Warn.line(error.cause)]).into()
        }
        _ => return None,
    };
    Some(action)
}

fn is_code(session: &Session, text: &str) -> bool {
    text.contains(['(', '{']) && matches!(translated(session, text), Ok(Some(_)))
}

/// Makes the text the current query, translating it first if it is code.
pub fn as_query(session: &Session, text: &str) -> Action {
    match translated(session, text) {
        Ok(Some(translation)) => translation,
        Ok(None) => Action::SetText(on_one_line(text)),
        Err(error) => Action::Fail(error),
    }
}

/// Translates code to GQL, and says how it was read. Returns `None` for text that is GQL already.
fn translated(session: &Session, text: &str) -> Result<Option<Action>> {
    let workload = scan::read_typed("the pasted text", text, session.draft.defaults())?;
    let Some(statement) = workload.statements.first() else { return Ok(None) };
    if statement.text() == text {
        return Ok(None);
    }

    let lines = source::read_as(&workload);
    let report = if lines.len() == 1 {
        Action::say(Tone::Good, "read as GQL")
    } else {
        Sheet::new("Pasted", lines).into()
    };
    Ok(Some(Action::SetText(statement.text().to_owned()).and(report)))
}

fn on_one_line(text: &str) -> String {
    if text.contains('\n') { lexer::on_one_line(text) } else { text.to_owned() }
}

fn diagnose(session: &Session, wanted: IndexFile) -> Result<Action> {
    let audit = Audit::of(session.application()?, Strictness::Lenient);
    let shown = &wanted.indexes[..wanted.indexes.len().min(MAX_DIAGNOSED)];
    let lines = diagnosis::lines(&audit, shown);
    let preview = Action::then(|session| indexes::preview_indexes(session, wanted.indexes));
    Ok(Sheet::new("An index error", lines).leading_to("preview and build", preview).into())
}
