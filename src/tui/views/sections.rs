//! A report's sections as the lines of a view.

use ratatui::text::Line as Spans;

use super::plan::{Detail, tree_lines};
use crate::present::{Element, Section, Tone};
use crate::tui::paint::Theme;

/// A longer plan is cut short, as only a very wide OR makes one.
const MAX_PLAN_LINES: usize = 200;

pub fn lines(sections: &[Section], width: u16, theme: Theme) -> Vec<Spans<'static>> {
    let mut lines = Vec::new();
    for section in sections.iter().filter(|section| !section.is_empty()) {
        if !lines.is_empty() {
            lines.push(Spans::default());
        }
        if let Some(title) = &section.title {
            lines.extend(theme.wrap(&[Tone::Heading.line(title)], width));
        }
        for element in &section.elements {
            lines.extend(match element {
                Element::Plan(tree) => tree_lines(tree, width, MAX_PLAN_LINES, Detail::Full, theme),
                Element::Table(table) => theme.wrap(&table.lines_within(width.into()), width),
                other => theme.wrap(&other.lines(), width),
            });
        }
    }
    lines
}
