//! The plan as a tree with bars, and the pane that shows it in brief beside the filters.

use ratatui::text::{Line as Spans, Span};

use crate::engine::Answered;
use crate::exec::{Node, Operator};
use crate::model::text::{counted, thousands};
use crate::present::{Line, Tone, plan, route};
use crate::tui::paint::{self, DIM, Theme};
use crate::tui::session::Session;
use crate::tui::surface::Surface;

const BAR_CELLS: std::ops::RangeInclusive<usize> = 4..=16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Without the seeks.
    Brief,
    Full,
}

/// Labels get their room first. Bars get what is left, and only if the scans differ enough to show.
pub fn tree_lines(
    tree: &Node,
    width: u16,
    most_lines: usize,
    detail: Detail,
    theme: Theme,
) -> Vec<Spans<'static>> {
    let outline = plan::outline(tree);
    let shown = if outline.len() > most_lines { most_lines.saturating_sub(1) } else { most_lines };
    let cells = thousands(tree.entries).len().max("entries".len()) + 1;
    let figures = |entries: &str, seeks: &str, rows: &str| match detail {
        Detail::Brief => format!("{entries:>cells$}{rows:>cells$}"),
        Detail::Full => format!("{entries:>cells$}{seeks:>cells$}{rows:>cells$}"),
    };
    let room = usize::from(width).saturating_sub(figures("", "", "").len());
    let wanted =
        outline.iter().map(|it| paint::width(&it.lead) + paint::width(&it.label) + 2).max();
    let label_cells = wanted.unwrap_or(0).min(room);
    let scans = || outline.iter().filter(|it| it.node.reach().is_some()).map(|it| it.node.entries);
    let (shortest, longest) = (scans().min().unwrap_or(0), scans().max().unwrap_or(0));
    let bar_cells = (room - label_cells).saturating_sub(1).min(*BAR_CELLS.end());
    let has_bars = BAR_CELLS.contains(&bar_cells) && longest > 2 * shortest;
    let costliest = tree.costliest().filter(|_| outline.len() > 1 && detail == Detail::Full);

    let mut lines = vec![Spans::styled(
        format!("{:label_cells$}{}", "", figures("entries", "seeks", "rows")),
        DIM,
    )];
    for plan::OutlineRow { lead, label, node } in outline.iter().take(shown) {
        let is_scan = node.reach().is_some();
        let is_costliest = costliest.is_some_and(|worst| std::ptr::eq(worst, *node));
        let label = paint::fitted(label, label_cells.saturating_sub(paint::width(lead) + 2));
        // Only scans read entries. The steps above them pass rows on.
        let count =
            |count: u64, is_own: bool| if is_own { thousands(count) } else { String::new() };
        let rows = count(node.rows, !is_scan || outline.len() == 1);
        let bar = if is_scan && has_bars {
            paint::thin_bar(node.entries, longest, bar_cells)
        } else {
            String::new()
        };
        lines.push(Spans::from(vec![
            Span::styled(lead.clone(), DIM),
            Span::styled(label, theme.tone(if is_scan { Tone::Accent } else { Tone::Plain })),
            Span::styled(if is_costliest { " ◂" } else { "  " }, theme.tone(Tone::Warn)),
            Span::raw(figures(&count(node.entries, is_scan), &count(node.seeks, is_scan), &rows)),
            Span::styled(format!(" {bar}"), theme.tone(Tone::Accent)),
        ]));
    }
    if outline.len() > shown {
        lines.push(Spans::styled(
            format!("  … and {} more; c shows them", outline.len() - shown),
            DIM,
        ));
    }
    lines
}

/// What the run came to, in the two figures that matter most.
fn bill(answered: &Answered) -> String {
    let run = &answered.run;
    let so_far = if run.complete { "" } else { " so far" };
    format!("{} for {}{so_far}", counted(run.rows, "row"), counted(answered.reads(), "read"))
}

/// The pane's lines, in at most `height` of them if it can be done.
pub fn pane_lines(
    session: &Session,
    pinned: &[Line],
    width: u16,
    height: usize,
) -> Vec<Spans<'static>> {
    let theme = session.theme;
    let Some(answered) = session.answered() else {
        return theme.wrap(&[Tone::Dim.line("A query that runs has its plan here.")], width);
    };
    let mut lines = tree_lines(
        &answered.run.tree,
        width,
        height.saturating_sub(2).max(1),
        Detail::Brief,
        theme,
    );
    lines.extend(theme.wrap(&[Tone::Heading.line(bill(answered))], width));
    let pinned = theme.wrap(pinned, width);
    if lines.len() + pinned.len() <= height {
        lines.extend(pinned);
    }
    lines
}

pub fn draw_pane(session: &Session, pinned: &[Line], Surface { buffer, area, .. }: Surface<'_>) {
    let how = session.answered().map(|it| format!(" · {}", route::title(&it.routed().route)));
    let inner = session.theme.pane(
        buffer,
        area,
        paint::title(&format!("Plan{}", how.unwrap_or_default())),
        false,
    );
    paint::put(buffer, inner, pane_lines(session, pinned, inner.width, inner.height.into()));
    if session.judged().query().is_none() {
        buffer.set_style(inner, DIM);
    }
}

/// What there is room for on a small screen.
pub fn draw_line(session: &Session, Surface { buffer, area, .. }: Surface<'_>) {
    let Some(answered) = session.answered() else { return };
    let nodes = answered.run.tree.nodes();
    let how = match nodes.iter().find(|node| matches!(node.operator, Operator::ZigZag)) {
        Some(merge) => format!("{}-way merge", merge.children.len()),
        None => counted(nodes.iter().filter(|node| node.reach().is_some()).count() as u64, "scan"),
    };
    let spans = vec![
        Span::styled("Plan › ", DIM),
        Span::styled(how, session.theme.tone(Tone::Accent)),
        Span::raw(format!(
            " of {}: {}",
            counted(answered.run.tree.entries, "entry"),
            bill(answered)
        )),
    ];
    paint::put(buffer, area, [spans.into()]);
}
