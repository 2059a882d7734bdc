//! Counts by value as a chart. Its bars share one scale.

use ratatui::style::Style;
use ratatui::text::{Line as Spans, Span};

use crate::engine::Facets;
use crate::present::{Tone, facets};
use crate::tui::paint::{self, BOLD, Cursor, DIM, SELECTED};
use crate::tui::session::Session;
use crate::tui::surface::{Surface, Target};

/// Bars narrower than this say nothing.
const LEAST_BAR: usize = 4;

/// `cursor` is among its groups if the surface has the focus.
pub fn draw(counted: &Facets, cursor: &mut Cursor, session: &Session, surface: Surface<'_>) {
    let Surface { buffer, area, targets, focused } = surface;
    let (theme, width) = (session.theme, usize::from(area.width));
    let mut title = facets::title(counted);
    if let Some(measure) = &counted.of.measure {
        title += &format!(", with {measure}");
    }
    let mut lines = vec![Spans::styled(paint::fitted(&title, width), BOLD)];
    lines.extend(
        theme.wrap(&[Tone::Dim.line(facets::cost(counted, session.settings.profile))], area.width),
    );

    let window =
        cursor.window(counted.groups.len(), area.height.saturating_sub(lines.len() as u16 + 1));
    let groups = &counted.groups[window.clone()];
    let labels: Vec<_> =
        groups.iter().map(|group| facets::label(&group.label, counted.unit)).collect();
    let mut rows =
        vec![facets::headings(counted).into_iter().map(str::to_owned).collect::<Vec<_>>()];
    rows.extend(groups.iter().map(|group| facets::figures(counted, group)));
    let widths: Vec<_> = (0..rows[0].len())
        .map(|at| rows.iter().map(|row| paint::width(&row[at])).max().unwrap_or(0) + 2)
        .collect();
    let figures = |row: &[String]| {
        row.iter().zip(&widths).map(|(cell, width)| format!("{cell:>width$}")).collect::<String>()
    };
    let room = width.saturating_sub(widths.iter().sum());
    let label_cells = labels
        .iter()
        .map(|it| paint::width(it))
        .max()
        .unwrap_or(0)
        .min(room.max(8))
        .min((room * 2 / 3).max(21));
    let bar_cells =
        Some(room.saturating_sub(label_cells + 1)).filter(|cells| *cells >= LEAST_BAR).unwrap_or(0);

    let hidden = counted.groups.len() - window.end;
    let more = if hidden > 0 { format!("  ↓ {hidden} more") } else { String::new() };
    lines.push(Spans::styled(format!("{:label_cells$}{}{more}", "", figures(&rows[0])), DIM));
    let most = counted.groups.iter().map(|group| group.count).max().unwrap_or(0);
    for ((at, label), row) in window.zip(labels).zip(&rows[1..]) {
        let count = counted.groups[at].count;
        let style = if focused && at == cursor.at {
            SELECTED
        } else if count == 0 {
            DIM
        } else {
            Style::new()
        };
        targets.push((paint::row(area, lines.len()), Target::Cell(at, 1)));
        lines.push(Spans::from(vec![
            Span::styled(paint::fitted(&label, label_cells) + &figures(row), style),
            Span::styled(
                format!(" {}", paint::bar(count, most, bar_cells)),
                theme.tone(Tone::Accent),
            ),
        ]));
    }
    paint::put(buffer, area, lines);
}
