//! Lessons inside the explorer: read, predict the verdict, try, and be checked.

use ratatui::layout::Rect;
use ratatui::text::{Line as Spans, Span};

use super::action::{Action, Picker, Sheet};
use super::jobs::Lane;
use super::paint::{self, DIM, Theme};
use super::picker::Item;
use super::session::Session;
use super::surface::Surface;
use crate::engine::Verdict;
use crate::learn::{Course, Lesson, Marks};
use crate::present::{Line, Tone};
use crate::workspace::Workspace;

pub struct Learning {
    course: Course,
    at: usize,
    /// Until then, the panes behind an overlay are hidden: they hold the answer.
    pub has_predicted: bool,
    goal: Vec<Line>,
    passed: bool,
}

fn go_to(course: Course, at: usize) -> Action {
    let load = Action::work(Lane::Change, move |_| {
        Ok(Action::BeginLesson(Box::new(Workspace::samples()?), course, at))
    });
    Action::say(Tone::Dim, "loading the lesson…").and(load)
}

/// A lesson of the built-in course.
pub fn take(id: &str) -> Action {
    let go = |course: Course| course.find(id).map_or(Action::Nothing, |at| go_to(course, at));
    Course::built_in().map(go).into()
}

pub fn choose_lesson(learning: Option<&Learning>) -> Action {
    match learning {
        Some(learning) => list(learning.course.clone()),
        None => Course::built_in().map(list).into(),
    }
}

fn list(course: Course) -> Action {
    let passed = Course::passed();
    let item = |(lesson, number): (&Lesson, usize)| {
        let mark = if passed.contains(&lesson.id) { "passed ✓" } else { "" };
        Item::new(&format!("{number:>2} {}", lesson.title), mark).toned(Tone::Good)
    };
    let items = course.lessons.iter().zip(1..).map(item).collect();
    Picker::list("Lessons", items, move |_, at| go_to(course.clone(), at)).into()
}

fn ask_prediction(lesson: &Lesson) -> Action {
    let choices = [
        (Verdict::Ok, "it runs"),
        (Verdict::NeedsIndex, "it needs an index"),
        (Verdict::Rejected, "it is rejected"),
    ];
    let items = choices.iter().map(|(verdict, words)| Item::new(words, verdict.name())).collect();
    let picker = Picker::list(
        format!("What will {} say?", lesson.profile().name),
        items,
        move |session, at| {
            let actual = session.judged().verdict();
            let (tone, lead) = if choices[at].0 == actual {
                (Tone::Good, "Right")
            } else {
                (Tone::Warn, "Not quite")
            };
            let text = format!(
                "{lead}: the verdict is {}. Now do the task: e edits the GQL.",
                actual.name()
            );
            Action::Predicted.and(Action::say(tone, text))
        },
    );
    picker.with_help(&lesson.start).into()
}

impl Learning {
    pub fn new(course: Course, at: usize) -> Self {
        Self { course, at, has_predicted: false, goal: Vec::new(), passed: false }
    }

    pub fn lesson(&self) -> &Lesson {
        &self.course.lessons[self.at]
    }

    pub fn next(&self) -> Action {
        let (course, next) = (self.course.clone(), self.at + 1);
        if next < course.lessons.len() { go_to(course, next) } else { list(course) }
    }

    pub fn text(&self) -> Action {
        let lesson = self.lesson();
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
        let title =
            format!("Lesson {} of {} · {}", self.at + 1, self.course.lessons.len(), lesson.title);
        let sheet = Sheet::new(title, lines);
        if self.has_predicted {
            sheet
        } else {
            sheet.leading_to("predict the verdict", ask_prediction(lesson))
        }
        .into()
    }

    pub fn hint(&self) -> Action {
        Sheet::new("Hint", vec![Tone::Plain.line(&self.lesson().hint)]).into()
    }

    pub fn solution(&self, session: &Session) -> Action {
        let lesson = self.lesson().clone();
        let mut lines = vec![Tone::Accent.line(&lesson.solution)];
        if lesson.solution_builds || lesson.solution_designs {
            lines.push(Tone::Plain.line("and then building what it needs."));
        }
        let try_it = Action::All(vec![
            session.configure(|settings| settings.profile = lesson.profile()),
            Action::SetText(lesson.solution.clone()),
            session.change(move |workspace, progress| {
                lesson.prepare_solution(workspace, progress).map(|()| Action::Nothing)
            }),
        ]);
        Sheet::new("One solution", lines).leading_to("try it", try_it).into()
    }

    pub fn mark(&mut self, marks: Marks) -> Action {
        self.goal = marks.parts;
        if !marks.passed || self.passed {
            return Action::Nothing;
        }
        self.passed = true;
        Course::record_pass(&self.lesson().id).map(|()| Action::Nothing).into()
    }

    fn task_lines(&self, theme: Theme, width: u16) -> Vec<Spans<'static>> {
        let mut lines = theme.wrap(&[Tone::Plain.line(&self.lesson().task)], width);
        let mut goal = Spans::default();
        for part in &self.goal {
            if goal.width() + paint::width(&part.text) > usize::from(width) {
                lines.push(std::mem::take(&mut goal));
            }
            goal.push_span(Span::styled(format!("{}   ", part.text), theme.tone(part.tone)));
        }
        lines.push(goal);
        lines
    }

    pub fn height(&self, theme: Theme, width: u16) -> u16 {
        self.task_lines(theme, width.saturating_sub(4)).len().min(6) as u16 + 2
    }

    pub fn draw(&self, theme: Theme, Surface { buffer, area, .. }: Surface<'_>) {
        let mut title =
            vec![paint::title(&format!("Lesson {} · {}", self.at + 1, self.lesson().title))];
        if self.passed {
            title.insert(
                0,
                Span::styled(
                    " ✓ Passed! N goes on ",
                    theme.tone(Tone::Good).patch(paint::SELECTED),
                ),
            );
        }
        let inner = theme.pane(buffer, area, title, false);
        paint::put(buffer, inner, self.task_lines(theme, inner.width));
        let keys = [("H", "hint"), ("V", "solution"), ("T", "text"), ("N", "next")];
        let keys: Spans<'_> = keys
            .into_iter()
            .flat_map(|(key, name)| {
                [
                    Span::styled(format!(" {key} "), theme.key().not_dim()),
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
