//! Lessons inside the explorer: read, predict the verdict, try, and be checked.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line as Spans, Span};

use super::app::{App, Focus};
use super::paint::{self, DIM};
use super::picker::{Item, Picker};
use super::views::View;
use crate::explore::{Course, Lesson, Line, Request, Tone, Verdict, Workspace};

pub struct Learning {
    course: Course,
    at: usize,
    /// Until then, the panes behind an overlay are hidden: they hold the answer.
    pub has_predicted: bool,
    goal: Vec<Line>,
    passed: bool,
    /// What to go back to. Lessons run on their own copy of the samples.
    before: Option<(Arc<Workspace>, Request)>,
}

impl Learning {
    pub fn lesson(&self) -> &Lesson {
        &self.course.lessons[self.at]
    }
}

impl App {
    /// The workspace must be the samples, unchanged.
    pub fn begin_course(&mut self, course: Course, at: usize) {
        let before = self.learning.take().and_then(|learning| learning.before);
        let learning =
            Learning { course, at, has_predicted: false, goal: Vec::new(), passed: false, before };
        self.request = learning.lesson().request(&learning.lesson().start);
        self.learning = Some(learning);
        (self.view, self.zoomed, self.focus, self.builder_row) =
            (View::Results, false, Focus::Filters, 0);
        self.disabled.clear();
        self.set_text(&self.request.gql.clone());
        self.show_lesson();
    }

    fn course(&mut self) -> Option<Course> {
        let course = self
            .learning
            .as_ref()
            .map_or_else(Course::built_in, |learning| Ok(learning.course.clone()));
        course.map_err(|error| self.report(Err(error))).ok()
    }

    fn go_to_lesson(&mut self, course: Course, at: usize) {
        self.say(Tone::Dim, "loading the lesson…");
        self.change_then(
            |_, _, _| Workspace::samples(),
            move |app, samples| {
                app.status = None;
                let before =
                    app.learning.is_none().then(|| (app.workspace.clone(), app.request.clone()));
                app.use_workspace(Arc::new(samples));
                app.begin_course(course, at);
                app.learning.iter_mut().for_each(|learning| {
                    learning.before = learning.before.take().or(before.clone())
                });
            },
        );
    }

    pub fn take_lesson(&mut self, id: &str) {
        if let Some((at, course)) =
            self.course().and_then(|course| Some((course.find(id)?, course)))
        {
            self.go_to_lesson(course, at);
        }
    }

    pub fn choose_lesson(&mut self) {
        let Some(course) = self.course() else { return };
        let passed = Course::passed();
        let item = |(lesson, number): (&Lesson, usize)| {
            Item::new(
                &format!("{number:>2} {}", lesson.title),
                if passed.contains(&lesson.id) { "passed ✓" } else { "" },
            )
            .toned(Tone::Good)
        };
        self.pick(Picker::list(
            "Lessons",
            course.lessons.iter().zip(1..).map(item).collect(),
            move |app, at| app.go_to_lesson(course.clone(), at),
        ));
    }

    pub fn next_lesson(&mut self) {
        match self.learning.as_ref().map(|learning| (learning.course.clone(), learning.at + 1)) {
            Some((course, next)) if next < course.lessons.len() => self.go_to_lesson(course, next),
            _ => self.choose_lesson(),
        }
    }

    pub fn leave_course(&mut self) {
        if let Some((workspace, request)) =
            self.learning.take().and_then(|learning| learning.before)
        {
            self.use_workspace(workspace);
            self.request = request;
            self.set_text(&self.request.gql.clone());
        }
    }

    pub fn show_lesson(&mut self) {
        let Some(learning) = &self.learning else { return };
        let lesson = learning.lesson();
        let mut lines = Vec::new();
        for paragraph in lesson.text.trim_matches('\n').split("\n\n") {
            match paragraph.starts_with(' ') {
                true => lines.extend(paragraph.lines().map(|line| Tone::Accent.line(line))),
                false => lines.push(Tone::Plain.line(paragraph.replace('\n', " "))),
            }
            lines.push(Line::BLANK);
        }
        lines.extend([
            Tone::Heading.line(format!("Task: {}", lesson.task)),
            Tone::Accent.line(format!("  {}", lesson.start)),
        ]);
        let title = format!(
            "Lesson {} of {} · {}",
            learning.at + 1,
            learning.course.lessons.len(),
            lesson.title
        );
        if learning.has_predicted {
            self.open_sheet(&title, lines)
        } else {
            self.offer(&title, lines, "predict the verdict", Self::ask_prediction)
        }
    }

    fn ask_prediction(&mut self) {
        let choices = [
            (Verdict::Ok, "it runs"),
            (Verdict::NeedsIndex, "it needs an index"),
            (Verdict::Rejected, "it is rejected"),
        ];
        let items =
            choices.iter().map(|(verdict, words)| Item::new(words, verdict.name())).collect();
        let picker = Picker::list(
            format!("What will {} say?", self.request.profile.name),
            items,
            move |app, at| {
                let actual = app.current.verdict;
                let (tone, lead) = if choices[at].0 == actual {
                    (Tone::Good, "Right")
                } else {
                    (Tone::Warn, "Not quite")
                };
                app.learning.iter_mut().for_each(|learning| learning.has_predicted = true);
                app.say(
                    tone,
                    format!(
                        "{lead}: the verdict is {}. Now do the task: e edits the GQL.",
                        actual.name()
                    ),
                );
            },
        );
        self.pick(picker.with_help(self.request.gql.clone()));
    }

    pub fn show_hint(&mut self) {
        let hint = self
            .learning
            .iter()
            .map(|learning| Tone::Plain.line(&learning.lesson().hint))
            .collect();
        self.open_sheet("Hint", hint);
    }

    pub fn show_solution(&mut self) {
        let Some(lesson) = self.learning.as_ref().map(|learning| learning.lesson().clone()) else {
            return;
        };
        let building = lesson
            .solution_builds
            .then(|| Tone::Plain.line("and then the fix that builds what it needs."));
        self.offer(
            "One solution",
            [Tone::Accent.line(&lesson.solution)].into_iter().chain(building).collect(),
            "try it",
            move |app| {
                app.checkpoint();
                app.request.profile = lesson.profile();
                app.set_text(&lesson.solution);
                app.change_then(
                    move |workspace, _, progress| lesson.prepare_solution(workspace, progress),
                    |_, ()| {},
                );
            },
        );
    }

    pub fn mark_lesson(&mut self, passed: bool, goal: Vec<Line>) {
        let Some(learning) = &mut self.learning else { return };
        let is_news = passed && !learning.passed;
        (learning.passed, learning.goal) = (learning.passed || passed, goal);
        if is_news {
            let recorded = Course::record_pass(&learning.lesson().id);
            self.report(recorded.map(|()| None));
        }
    }

    fn task_lines(&self, width: u16) -> Vec<Spans<'static>> {
        let Some(learning) = &self.learning else { return Vec::new() };
        let mut lines = self.theme.wrap(&[Tone::Plain.line(&learning.lesson().task)], width);
        let mut goal = Spans::default();
        for part in &learning.goal {
            if goal.width() + paint::width(&part.text) > usize::from(width) {
                lines.push(std::mem::take(&mut goal));
            }
            goal.push_span(Span::styled(format!("{}   ", part.text), self.theme.tone(part.tone)));
        }
        lines.push(goal);
        lines
    }

    pub fn task_height(&self, width: u16) -> u16 {
        self.learning
            .as_ref()
            .map_or(0, |_| self.task_lines(width.saturating_sub(4)).len().min(6) as u16 + 2)
    }

    pub fn draw_task(&mut self, buffer: &mut Buffer, area: Rect) {
        let Some(learning) = &mut self.learning else { return };
        // Closing the lesson without predicting shows the answer, so there is no asking after that.
        learning.has_predicted |= self.overlay.is_none();
        let mut title = vec![paint::title(&format!(
            "Lesson {} · {}",
            learning.at + 1,
            learning.lesson().title
        ))];
        title.extend(learning.passed.then(|| {
            Span::styled(
                " ✓ Passed! N goes on ",
                self.theme.tone(Tone::Good).patch(paint::SELECTED),
            )
        }));
        title.reverse();
        let inner = self.theme.pane(buffer, area, title, false);
        paint::put(buffer, inner, self.task_lines(inner.width));
        let keys = [("H", "hint"), ("V", "solution"), ("T", "text"), ("N", "next")];
        let keys: Spans<'_> = keys
            .into_iter()
            .flat_map(|(key, name)| {
                [
                    Span::styled(format!(" {key} "), self.theme.key().not_dim()),
                    Span::styled(format!("{name} "), DIM),
                ]
            })
            .collect();
        paint::put(
            buffer,
            Rect { y: area.bottom().saturating_sub(1), ..paint::row(inner, 0) }.intersection(area),
            [keys.right_aligned()],
        );
    }
}
