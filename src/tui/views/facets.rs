//! Counts by value as a chart: a label, its figures and a bar on each line. The bars share one scale.

use ratatui::style::Style;
use ratatui::text::{Line as Spans, Span};

use crate::engine::{FacetColumn, Facets};
use crate::model::Direction;
use crate::present::{Tone, facets};
use crate::tui::paint::{self, BOLD, DIM, ListCursor, SELECTED};
use crate::tui::session::Session;
use crate::tui::surface::{ClickTarget, Surface};

/// Bars narrower than this say nothing.
const LEAST_BAR: usize = 4;
/// A label that needs them keeps this many cells even if the figures are then cut.
const LEAST_LABEL: usize = 8;
/// A label gives way to the bar only once it has this many cells, which fit a timestamp.
const USUAL_LABEL: usize = 21;
const GAP: usize = 2;

/// The column of a [`ClickTarget::Cell`] that is a bar. The list beside the chart has column 0.
pub const BAR_COLUMN: usize = 1;

/// How a line of the chart is shared out, in cells.
struct ChartWidths {
    label: usize,
    figures: Vec<usize>,
    bar: usize,
}

impl ChartWidths {
    fn fitting(width: usize, headings: &[String], labels: &[String], rows: &[Vec<String>]) -> Self {
        let mut figures: Vec<usize> = headings.iter().map(|it| paint::width(it) + GAP).collect();
        for row in rows {
            for (cells, figure) in figures.iter_mut().zip(row) {
                *cells = (*cells).max(paint::width(figure) + GAP);
            }
        }

        let room = width.saturating_sub(figures.iter().sum());
        let widest_label = labels.iter().map(|label| paint::width(label)).max().unwrap_or(0);
        let label = widest_label.min(room.max(LEAST_LABEL)).min((room * 2 / 3).max(USUAL_LABEL));
        let left_for_bar = room.saturating_sub(label + 1);
        Self { label, figures, bar: if left_for_bar >= LEAST_BAR { left_for_bar } else { 0 } }
    }

    /// The text of a line up to its bar.
    fn line(&self, label: &str, figures: &[String]) -> String {
        let mut text = paint::fitted(label, self.label);
        for (figure, width) in figures.iter().zip(&self.figures) {
            text += &format!("{figure:>width$}");
        }
        text
    }
}

/// `cursor` is among the groups, and is shown only if the surface has the focus.
pub fn draw(
    counted: &Facets,
    order: Option<(FacetColumn, Direction)>,
    cursor: &mut ListCursor,
    session: &Session,
    surface: Surface<'_>,
) {
    let Surface { buffer, area, targets, focused } = surface;
    let mut lines = title_lines(counted, session, area.width);

    // One more line is for the headings.
    let height = area.height.saturating_sub(lines.len() as u16 + 1);
    let window = cursor.window(counted.groups.len(), height);
    let groups = &counted.groups[window.clone()];
    let labels: Vec<_> =
        groups.iter().map(|group| facets::label(&group.label, counted.unit)).collect();
    let rows: Vec<_> = groups.iter().map(|group| facets::figures(counted, group)).collect();
    let mut headings = Vec::new();
    for (column, name) in facets::columns(counted) {
        headings.push(match order {
            Some((sorted, Direction::Asc)) if sorted == column => format!("{name} ↑"),
            Some((sorted, Direction::Desc)) if sorted == column => format!("{name} ↓"),
            _ => name.to_owned(),
        });
    }
    let widths = ChartWidths::fitting(area.width.into(), &headings, &labels, &rows);

    let mut heading = widths.line("", &headings);
    let hidden_below = counted.groups.len() - window.end;
    if hidden_below > 0 {
        heading += &format!("  ↓ {hidden_below} more");
    }
    lines.push(Spans::styled(heading, DIM));

    let most = counted.groups.iter().map(|group| group.count).max().unwrap_or(0);
    for (offset, at) in window.enumerate() {
        let count = groups[offset].count;
        let style = if focused && at == cursor.at {
            SELECTED
        } else if count == 0 {
            DIM
        } else {
            Style::new()
        };
        let bar = paint::bar(count, most, widths.bar);

        targets.push((paint::row(area, lines.len()), ClickTarget::Cell(at, BAR_COLUMN)));
        lines.push(Spans::from(vec![
            Span::styled(widths.line(&labels[offset], &rows[offset]), style),
            Span::styled(format!(" {bar}"), session.theme.tone(Tone::Accent)),
        ]));
    }
    paint::put(buffer, area, lines);
}

/// What was counted, and what counting it would cost.
fn title_lines(counted: &Facets, session: &Session, width: u16) -> Vec<Spans<'static>> {
    let mut title = facets::title(counted);
    if let Some(measure) = &counted.of.measure {
        title += &format!(", with {measure}");
    }
    let cost = Tone::Dim.line(facets::cost(counted, &session.settings.price_list()));

    let mut lines = vec![Spans::styled(paint::fitted(&title, width.into()), BOLD)];
    lines.extend(session.theme.wrap(&[cost], width));
    lines
}
