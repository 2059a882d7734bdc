//! The lines above the first screen, until the user has done something.

use ratatui::text::{Line as Spans, Span};

use super::paint::{self, BOLD, Theme};
use super::surface::Surface;

pub const HEIGHT: u16 = 2;
const KEYS: [(&str, &str); 5] = [
    ("O", "open your own"),
    ("I", "a sample application"),
    ("N", "lessons"),
    ("/", "examples"),
    ("?", "help"),
];

pub fn draw(theme: Theme, Surface { buffer, area, .. }: Surface<'_>) {
    let about = " Here is a query, what Datastore says to it, and its rows.";
    let first = Spans::from(vec![Span::styled(" This is sample data.", BOLD), about.into()]);
    let keys = KEYS.into_iter().flat_map(|(key, text)| {
        [Span::styled(format!(" {key} "), theme.key()), format!("{text}  ").into()]
    });
    paint::put(buffer, area, [first, keys.collect()]);
}
