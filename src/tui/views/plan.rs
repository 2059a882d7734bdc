//! The plan as a tree with bars, and the pane that shows it in brief beside the filters.

use ratatui::text::{Line as Spans, Span};

use crate::engine::Answered;
use crate::exec::{Node, Operator};
use crate::model::text::{counted, thousands};
use crate::present::plan::{self, OutlineRow};
use crate::present::{Line, Tone, cost, route, stand_in};
use crate::tui::paint::{self, DIM, Theme};
use crate::tui::session::Session;
use crate::tui::surface::Surface;

/// A bar is left out if it would get fewer cells than the least of these.
const BAR_CELLS: std::ops::RangeInclusive<usize> = 4..=16;
/// The cells after a label, which hold the mark of the costliest step.
const MARK_CELLS: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// The seeks are left out, and the costliest step is not marked.
    Brief,
    Full,
}

/// How the width is shared among the columns of a plan. The figures get their room first, and then
/// the labels. The bars get what is left, and only if the scans differ enough to be worth showing.
struct PlanColumns {
    detail: Detail,
    label_cells: usize,
    /// The cells of each column of figures.
    figure_cells: usize,
    /// This is zero if there are no bars.
    bar_cells: usize,
    /// The entries of the longest scan, whose bar is full.
    longest_scan: u64,
}

impl PlanColumns {
    fn fit(tree: &Node, outline: &[OutlineRow<'_>], width: u16, detail: Detail) -> Self {
        let figure_cells = thousands(tree.entries).len().max("entries".len()) + 1;
        let figure_columns = if detail == Detail::Full { 3 } else { 2 };
        let room = usize::from(width).saturating_sub(figure_columns * figure_cells);

        let mut widest_label = 0;
        let mut scans = Vec::new();
        for row in outline {
            let cells = paint::width(&row.lead) + paint::width(&row.label) + MARK_CELLS;
            widest_label = widest_label.max(cells);
            if is_scan(row.node) {
                scans.push(row.node.entries);
            }
        }
        let label_cells = widest_label.min(room);

        let shortest_scan = scans.iter().copied().min().unwrap_or(0);
        let longest_scan = scans.iter().copied().max().unwrap_or(0);
        let mut bar_cells = (room - label_cells).saturating_sub(1).min(*BAR_CELLS.end());
        // Bars are worth showing only if the longest scan is more than twice the shortest.
        if bar_cells < *BAR_CELLS.start() || longest_scan <= 2 * shortest_scan {
            bar_cells = 0;
        }
        Self { detail, label_cells, figure_cells, bar_cells, longest_scan }
    }

    fn figures(&self, entries: &str, seeks: &str, rows: &str) -> String {
        let cells = self.figure_cells;
        match self.detail {
            Detail::Brief => format!("{entries:>cells$}{rows:>cells$}"),
            Detail::Full => format!("{entries:>cells$}{seeks:>cells$}{rows:>cells$}"),
        }
    }

    fn heading(&self) -> Spans<'static> {
        let margin = " ".repeat(self.label_cells);
        Spans::styled(margin + &self.figures("entries", "seeks", "rows"), DIM)
    }

    /// Only scans read entries. The steps above them pass rows on, as does a scan that is alone.
    fn figures_of(&self, node: &Node, is_alone: bool) -> String {
        let rows = thousands(node.rows);
        if !is_scan(node) {
            return self.figures("", "", &rows);
        }
        let rows = if is_alone { &rows } else { "" };
        self.figures(&thousands(node.entries), &thousands(node.seeks), rows)
    }

    fn bar_of(&self, node: &Node) -> String {
        if self.bar_cells == 0 || !is_scan(node) {
            return String::new();
        }
        paint::thin_bar(node.entries, self.longest_scan, self.bar_cells)
    }
}

fn is_scan(node: &Node) -> bool {
    node.reach().is_some()
}

/// A heading, and a line for each step of the plan up to `most_steps`.
pub fn tree_lines(
    tree: &Node,
    width: u16,
    most_steps: usize,
    detail: Detail,
    theme: Theme,
) -> Vec<Spans<'static>> {
    let outline = plan::outline(tree);
    let columns = PlanColumns::fit(tree, &outline, width, detail);
    let is_one_step = outline.len() == 1;
    let costliest = if is_one_step || detail == Detail::Brief { None } else { tree.costliest() };
    // If some steps are left out, a line says so.
    let shown = if outline.len() > most_steps { most_steps.saturating_sub(1) } else { most_steps };

    let mut lines = vec![columns.heading()];
    for OutlineRow { lead, label, node } in outline.iter().take(shown) {
        let label_cells = columns.label_cells.saturating_sub(paint::width(lead) + MARK_CELLS);
        let label_tone = if is_scan(node) { Tone::Accent } else { Tone::Plain };
        let is_costliest = costliest.is_some_and(|worst| std::ptr::eq(worst, *node));
        lines.push(Spans::from(vec![
            Span::styled(lead.clone(), DIM),
            Span::styled(paint::fitted(label, label_cells), theme.tone(label_tone)),
            Span::styled(if is_costliest { " ◂" } else { "  " }, theme.tone(Tone::Warn)),
            Span::raw(columns.figures_of(node, is_one_step)),
            Span::styled(format!(" {}", columns.bar_of(node)), theme.tone(Tone::Accent)),
        ]));
    }
    if outline.len() > shown {
        let left_out = outline.len() - shown;
        lines.push(Spans::styled(format!("  … and {left_out} more; c shows them"), DIM));
    }
    lines
}

/// What the run came to, in the two figures that matter most.
fn rows_for_reads(answered: &Answered) -> String {
    let run = &answered.run;
    let about = stand_in::about(answered.routed().judged.stand_in());
    let so_far = if run.complete { "" } else { " so far" };
    let reads = counted(answered.reads(), "read");
    format!("{about}{} for {about}{reads}{so_far}", counted(run.rows, "row"))
}

fn entries_scanned(answered: &Answered) -> String {
    let about = stand_in::about(answered.routed().judged.stand_in());
    format!("{about}{}", counted(answered.run.tree.entries, "entry"))
}

/// The reads alone would hide a merge's work, which is not billed but takes time.
fn headline(answered: &Answered) -> String {
    if !answered.routed().judged.has_data() {
        return cost::NOTHING_COUNTED.to_owned();
    }
    format!("{}, scanning {}", rows_for_reads(answered), entries_scanned(answered))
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

    // The heading and the total take a line each.
    let most_steps = height.saturating_sub(2).max(1);
    let mut lines = tree_lines(&answered.run.tree, width, most_steps, Detail::Brief, theme);
    lines.extend(theme.wrap(&[Tone::Heading.line(headline(answered))], width));

    let pinned = theme.wrap(pinned, width);
    if lines.len() + pinned.len() <= height {
        lines.extend(pinned);
    }
    lines
}

pub fn draw_pane(session: &Session, pinned: &[Line], Surface { buffer, area, .. }: Surface<'_>) {
    let title = match session.answered() {
        Some(answered) => format!("Plan · {}", route::title(&answered.routed().route)),
        None => "Plan".to_owned(),
    };
    let inner = session.theme.pane(buffer, area, paint::title(&title), false);
    paint::put(buffer, inner, pane_lines(session, pinned, inner.width, inner.height.into()));

    // While the text is not a query, the plan is that of an earlier one.
    if session.judged().query().is_none() {
        buffer.set_style(inner, DIM);
    }
}

/// Draws the plan in one line, which is all that a small screen has room for.
pub fn draw_line(session: &Session, Surface { buffer, area, .. }: Surface<'_>) {
    let Some(answered) = session.answered() else { return };
    let nodes = answered.run.tree.nodes();
    let method = match nodes.iter().find(|node| matches!(node.operator, Operator::ZigZag)) {
        Some(merge) => format!("{}-way merge", merge.children.len()),
        None => counted(nodes.iter().filter(|node| is_scan(node)).count() as u64, "scan"),
    };
    let mut work = format!(" of {}: {}", entries_scanned(answered), rows_for_reads(answered));
    if !answered.routed().judged.has_data() {
        work = ", with no data to count it on".to_owned();
    }
    let line = Spans::from(vec![
        Span::styled("Plan › ", DIM),
        Span::styled(method, session.theme.tone(Tone::Accent)),
        Span::raw(work),
    ]);
    paint::put(buffer, area, [line]);
}
