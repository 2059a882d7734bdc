//! What pasted text is taken for: an index error, code, a key, or GQL.

use super::action::{Action, Sheet};
use super::panes::{Overlay, Panes};
use super::session::Session;
use super::surface::Focus;
use super::views::indexes;
use crate::audit::{Audit, Strictness};
use crate::error::Result;
use crate::formats::index_file::{IndexFile, is_bare_error, is_error};
use crate::present::{Tone, diagnosis, source};
use crate::query::{MAX_BYTES, lexer};
use crate::scan;

/// A pasted log may hold a great many errors.
const MAX_DIAGNOSED: usize = 20;

/// Outside the GQL line it replaces the query, and so does code inside it.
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
    match IndexFile::parse(&text) {
        Ok(file) if file.is_from_error => return diagnose(session, file).into(),
        Ok(file) if !file.indexes.is_empty() => {
            return indexes::preview_indexes(session, file.indexes);
        }
        Err(_) if is_bare_error(&text) && !scan::starts_as_gql(&text) => {
            return Sheet::new("An index error", diagnosis::bare_error()).into();
        }
        Err(error) if is_error(&text) && !scan::starts_as_gql(&text) => {
            return Sheet::new("An index error", vec![Tone::Warn.line(error.cause)]).into();
        }
        _ => {}
    }
    let is_code =
        || text.contains(['(', '{']) && translated(session, &text).is_ok_and(|it| it.is_some());
    if panes.focus == Focus::Gql && !is_code() {
        return panes.editor.paste(&on_one_line(&text));
    }
    as_query(session, &text)
}

pub fn as_query(session: &Session, text: &str) -> Action {
    translated(session, text)
        .map(|it| it.unwrap_or_else(|| Action::SetText(on_one_line(text))))
        .into()
}

/// `None` for GQL.
fn translated(session: &Session, text: &str) -> Result<Option<Action>> {
    let workload = scan::read_typed("the pasted text", text, session.draft.defaults())?;
    let gql = workload.statements[0].text();
    if gql == text {
        return Ok(None);
    }
    let lines = source::read_as(&workload);
    let say = if lines.len() == 1 {
        Action::say(Tone::Good, "read as GQL")
    } else {
        Sheet::new("Pasted", lines).into()
    };
    Ok(Some(Action::SetText(gql.to_owned()).and(say)))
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
