//! Sections as Markdown, in which users' text stays text.

use super::{Alignment, Element, Line, Section, Table, plan};
use crate::model::text::{joined, printable};

pub fn document(title: &str, sections: &[Section]) -> String {
    let mut blocks = vec![format!("# {}", escaped(title))];
    for section in sections.iter().filter(|section| !section.is_empty()) {
        blocks.extend(section.title.iter().map(|title| format!("## {}", escaped(title))));
        let are_lines = |first: &Element, second: &Element| {
            matches!((first, second), (Element::Line(_), Element::Line(_)))
        };
        blocks.extend(section.elements.chunk_by(are_lines).map(block));
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

/// Renders one element, or a run of lines.
fn block(elements: &[Element]) -> String {
    match elements {
        [Element::Table(table)] => table_block(table),
        [Element::Code { language, text }] => fenced(language, text),
        // A table's cells would lose the spaces that draw the tree.
        [Element::Plan(tree)] => {
            let lines = plan::table(tree).lines();
            fenced("text", &joined(lines.iter().map(|line| &line.text), "\n"))
        }
        lines => paragraph(&lines.iter().flat_map(Element::lines).collect::<Vec<_>>()),
    }
}

/// Two spaces at the end of a line keep the next on a line of its own.
fn paragraph(lines: &[Line]) -> String {
    let texts = lines.iter().filter(|line| !line.text.is_empty()).map(|line| escaped(&line.text));
    joined(texts, "  \n")
}

fn table_block(table: &Table) -> String {
    if table.rows.is_empty() {
        return String::new();
    }
    let row = |cells: &[String]| {
        let columns = 0..table.alignments.len();
        let cells = columns.map(|column| cells.get(column).map_or(String::new(), |it| escaped(it)));
        format!("| {} |", joined(cells, " | "))
    };
    let rules = table.alignments.iter().map(|alignment| match alignment {
        Alignment::Left => "---",
        Alignment::Right => "--:",
    });
    let mut lines = vec![row(table.heading.as_deref().unwrap_or_default())];
    lines.push(format!("|{}|", joined(rules, "|")));
    lines.extend(table.rows.iter().map(|own| row(&own.cells)));
    lines.join("\n")
}

/// The fence is longer than any run of backticks in the text, so the text cannot close it.
fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    // Markdown needs at least three backticks for a fence.
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", joined(text.lines().map(printable), "\n"))
}

fn escaped(text: &str) -> String {
    let text = printable(text);
    let body = text.trim_start_matches(' ');
    let mut escaped = "&nbsp;".repeat(text.len() - body.len());
    // These start a list or underline a heading, but only at the start of a line.
    if body.starts_with(['-', '+', '=']) {
        escaped.push('\\');
    }
    for character in body.chars() {
        match character {
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '~' | '&' | '$' => {
                escaped.extend(['\\', character]);
            }
            // GitHub would take `@low` for a person to notify, and `#3` for an issue. A backslash
            // does not stop that, but an invisible joiner does.
            '@' | '#' => escaped += &format!("{character}&#8288;"),
            _ => escaped.push(character),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::present::Tone;

    #[test]
    fn users_text_makes_no_markup() {
        let mut table = Table::of_figures(["name", "rows"]);
        table.push(["a|b", "1"]);
        let mut section = Section::new("<img src=x>");
        section.extend([Tone::Plain.line("- [x](y) @low"), Tone::Plain.line("  *a*")]);
        section.push(table);
        section.push(Element::code("sql", "a = '```\n# b'"));

        let expected = [
            "# T\n",
            "## \\<img src=x\\>\n",
            "\\- \\[x\\](y) @&#8288;low  \n&nbsp;&nbsp;\\*a\\*\n",
            "| name | rows |\n|---|--:|\n| a\\|b | 1 |\n",
            "````sql\na = '```\n# b'\n````\n",
        ];
        assert_eq!(document("T", &[section]), expected.join("\n"));
    }
}
