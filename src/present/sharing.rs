//! One query's report as Markdown, for a pull request or an issue.

use super::{Element, Line, Section, explanation, markdown};
use crate::engine::Report;

/// The verdict, the rewrite, the plan and the cost. `comparison` is what a change did to the query,
/// and `command` gives the same report again.
pub fn query_markdown(report: &Report, comparison: Vec<Line>, command: &[String]) -> String {
    let judged = report.judged();
    let verdict = judged.verdict();
    let title = format!("{} {} under {}", verdict.mark(), verdict.name(), judged.profile().name);
    let gql = match judged.query() {
        Some(query) => query.to_string(),
        None => judged.request.written.text.to_string(),
    };

    let mut sections = vec![Section::default().with([Element::code("sql", gql)])];
    sections.extend(explanation::sections(report));
    sections.push(Section::new("Before and after").with(comparison));
    sections.push(Section::new("To reproduce").with([Element::code("sh", shell_line(command))]));
    markdown::document(&title, &sections)
}

/// A command's words as one line for a shell, quoted where they need it.
pub fn shell_line(words: &[String]) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.join(words.iter().map(String::as_str)).unwrap_or_default()
}
