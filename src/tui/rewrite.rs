//! The Rewrite pane: the queries that Datastore would be sent in place of a refused one.

use ratatui::text::{Line as Spans, Span};

use super::paint::{self, DIM};
use super::session::Session;
use super::surface::Surface;
use crate::present::Tone;

/// The rewrite's queries as GQL, wrapped. There are no lines unless the query is refused and rewritten.
pub fn lines(session: &Session, width: u16) -> Vec<Spans<'static>> {
    let Some(route) = session.rewritten_route() else { return Vec::new() };
    let queries = route.sent.iter().map(|sent| Tone::Accent.line(sent.query.to_string()));
    session.theme.wrap(&queries.collect::<Vec<_>>(), width)
}

pub fn draw(session: &Session, Surface { buffer, area, .. }: Surface<'_>) {
    let theme = session.theme;
    let inner = theme.pane(buffer, area, paint::title("Rewrite"), false);
    let mut lines = lines(session, inner.width);

    let room = usize::from(inner.height);
    if lines.len() > room && room > 1 {
        lines.truncate(room - 1);
        lines.push(Span::styled("… c shows the rest", DIM).into());
    }
    paint::put(buffer, inner, lines);
    theme.put_keys(buffer, area, &[("Y", "copy"), ("R", "adopt")]);
}
