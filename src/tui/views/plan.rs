//! The plan as a tree with bars, and the pane that shows it in brief beside the filters.

use ratatui::text::{Line as Spans, Span};

use crate::exec::{Node, Operator};
use crate::model::Index;
use crate::model::text::{clipped, counted, joined, thousands};
use crate::present::{Line, Tone, cost, plan, route};
use crate::tui::paint::{self, BOLD, DIM, Theme};
use crate::tui::session::Session;
use crate::tui::surface::Surface;

pub fn tree_lines(tree: &Node, width: u16, most_lines: usize, theme: Theme) -> Vec<Spans<'static>> {
    let outline = plan::outline(tree);
    let digits = thousands(tree.entries).len().max(5);
    let bar_cells = usize::from(width / 14).clamp(3, 12);
    let bar = |count, most| paint::thin_bar(count, most, bar_cells);
    let wanted = outline
        .iter()
        .map(|it| paint::width(&it.lead) + paint::width(&it.label))
        .max()
        .unwrap_or(0)
        + 2;
    let label_cells = usize::from(width)
        .saturating_sub(3 * (digits + 1) + 2 * (bar_cells + 1))
        .min(wanted.max(30));
    let longest = outline
        .iter()
        .filter(|it| it.node.reach().is_some())
        .map(|it| it.node.entries)
        .max()
        .unwrap_or(0);
    let costliest = tree.costliest().filter(|_| outline.len() > 1);

    let group = digits + bar_cells + 2;
    let mut lines = vec![Spans::styled(
        format!("{:label_cells$}{:^group$}{:^group$} {:>digits$}", "", "entries", "seeks", "rows"),
        DIM,
    )];
    for plan::Branch { lead, label, node } in outline.iter().take(most_lines) {
        let is_scan = node.reach().is_some();
        let is_costliest = costliest.is_some_and(|worst| std::ptr::eq(worst, *node));
        let label = paint::fitted(label, label_cells.saturating_sub(paint::width(lead) + 2));
        let mut spans = vec![
            Span::styled(lead.clone(), DIM),
            Span::styled(label, theme.tone(if is_scan { Tone::Accent } else { Tone::Plain })),
            Span::styled(if is_costliest { " ◂" } else { "  " }, theme.tone(Tone::Warn)),
        ];
        for (count, tone) in [(node.entries, Tone::Accent), (node.seeks, Tone::Warn)] {
            // A parent's counts are its children's together, so its bar is against the whole.
            let bar = if is_scan {
                Span::styled(bar(count, longest), theme.tone(tone))
            } else {
                Span::styled(bar(count, tree.entries), DIM)
            };
            spans.extend([Span::raw(format!(" {:>digits$} ", thousands(count))), bar]);
        }
        spans.push(Span::styled(
            format!(
                " {:>digits$}",
                if is_scan && outline.len() > 1 { String::new() } else { thousands(node.rows) }
            ),
            BOLD,
        ));
        lines.push(spans.into());
    }
    lines.extend(
        outline
            .len()
            .checked_sub(most_lines + 1)
            .map(|more| Spans::styled(format!("  … and {} more", more + 1), DIM)),
    );
    lines
}

pub fn advice_line(costliest: &Node) -> Line {
    Tone::Warn.line(format!("◂ {}", plan::advice(costliest)))
}

/// A pinned run's lines take the place of the other routes.
pub fn draw_pane(session: &Session, pinned: Vec<Line>, Surface { buffer, area, .. }: Surface<'_>) {
    let theme = session.theme;
    let (Some(report), Some(answered)) = (&session.shown, session.answered()) else {
        theme.pane(buffer, area, paint::title("Plan"), false);
        return;
    };
    let (taken, tree) = (&answered.routed().route, &answered.run.tree);
    let inner =
        theme.pane(buffer, area, paint::title(&format!("Plan · {}", route::title(taken))), false);
    let height = usize::from(inner.height);
    let unwrapped = |line: Line| {
        Spans::styled(clipped(&line.text, inner.width.into()).into_owned(), theme.tone(line.tone))
    };
    let mut lines = tree_lines(tree, inner.width, height.saturating_sub(5).max(1), theme);
    lines.extend(theme.wrap(&[Tone::Heading.line(cost::summary(answered))], inner.width));

    let (built_in, composite) = taken.indexes().into_iter().partition(Index::is_built_in);
    let missing = report.judged().missing_indexes();
    for (tone, role, indexes) in [
        (Tone::Warn, "△ missing", missing),
        (Tone::Plain, "✓ composite", composite),
        (Tone::Plain, "✓ built in", built_in),
    ] {
        if !indexes.is_empty() {
            lines.push(unwrapped(tone.line(format!("{role}: {}", joined(indexes, ", ")))));
        }
    }

    let comparison = if pinned.is_empty() {
        cost::comparison_lines(answered, report.alternatives())
    } else {
        pinned
    };
    let sent = taken.sent.iter().filter(|_| taken.rewrite.is_some());
    let sent: Vec<_> = sent.map(|sent| Tone::Accent.line(sent.query.to_string())).collect();
    let advice = tree.costliest().filter(|node| node.waste() > 0).map(advice_line);
    // In order of importance: each goes in only if it fits whole.
    let sections = [
        comparison.into_iter().map(unwrapped).collect(),
        theme.wrap(&sent, inner.width),
        theme.wrap(advice.as_slice(), inner.width),
    ];
    for section in sections.into_iter().filter(|section| !section.is_empty()) {
        let Some(spare) = height.checked_sub(lines.len() + section.len()) else { continue };
        if spare > 0 {
            lines.push(Spans::default());
        }
        lines.extend(section);
    }
    paint::put(buffer, inner, lines);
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
        Span::raw(format!(": {}", cost::summary(answered).replace(" · ", ", "))),
    ];
    paint::put(buffer, area, [spans.into()]);
}
