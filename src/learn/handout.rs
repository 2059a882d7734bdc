//! The course on paper: a handout of the lessons and their tasks, and the key to those.

use super::{Course, Lesson};
use crate::error::Result;
use crate::model::Progress;
use crate::present::{Element, Section, Tone, diagnostic_line, markdown};

impl Lesson {
    /// The paragraphs of its text. An indented one is an example, which keeps its line breaks.
    pub fn paragraphs(&self) -> Vec<Element> {
        let mut paragraphs = Vec::new();
        for paragraph in self.text.trim_matches('\n').split("\n\n") {
            paragraphs.push(if paragraph.starts_with(' ') {
                Element::code("text", paragraph)
            } else {
                Tone::Plain.line(paragraph.replace('\n', " ")).into()
            });
        }
        paragraphs
    }

    fn heading(&self, number: usize) -> Section {
        Section::new(format!("{number}. {}", self.title))
    }
}

/// Each element is a section of its own, so that Markdown makes it a paragraph.
fn apart(elements: impl IntoIterator<Item = Element>) -> impl Iterator<Item = Section> {
    elements.into_iter().map(|element| Section::default().with([element]))
}

impl Course {
    /// The lessons and their tasks as Markdown, without hints or solutions.
    pub fn handout(&self) -> String {
        let mut sections = Vec::new();
        for (lesson, number) in self.lessons.iter().zip(1..) {
            let profile = lesson.profile().name;
            let command =
                format!("Under the rules of {profile}. To take it: dslens learn {}", lesson.id);
            sections.push(lesson.heading(number).with([Tone::Dim.line(command)]));
            sections.extend(apart(lesson.paragraphs()));
            sections.extend(apart([
                Tone::Plain.line("Predict: does this run, need an index, or get rejected?").into(),
                Element::code("sql", &lesson.start),
                Tone::Plain.line(format!("Task: {}", lesson.task)).into(),
            ]));
        }
        markdown::document("Datastore's queries and indexes", &sections)
    }

    /// Each lesson's verdict, hint and solution as Markdown. The verdicts are judged now, so they
    /// are right for any course.
    pub fn answer_key(&self, progress: &Progress) -> Result<String> {
        let samples = crate::workspace::Workspace::samples()?;
        let mut sections = Vec::new();
        for (lesson, number) in self.lessons.iter().zip(1..) {
            let request = lesson.request(&lesson.start);
            let judged = if lesson.application {
                request.judge(Some(lesson.open(progress)?.workspace.snapshot()))
            } else {
                request.judge(Some(samples.snapshot()))
            };
            let verdict = Tone::Plain.line(format!("The verdict is {}.", judged.verdict().name()));
            let reasons = judged.diagnostics.first().map(diagnostic_line);
            sections.push(lesson.heading(number).with([verdict]).with(reasons));

            let mut answer = vec![Tone::Plain.line(&lesson.hint).into()];
            if !lesson.application {
                answer.push(Element::code("sql", &lesson.solution));
            }
            answer.extend(lesson.rest_of_solution().map(|rest| Tone::Plain.line(rest).into()));
            sections.extend(apart(answer));
        }
        Ok(markdown::document("Datastore's queries and indexes: the answers", &sections))
    }
}
