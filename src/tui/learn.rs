//! Lessons inside the explorer: read, predict the verdict, try, and be checked.

use ratatui::text::{Line as Spans, Span};

use super::action::{Action, Picker, Sheet};
use super::jobs::Lane;
use super::paint::{self, Theme};
use super::picker::Item;
use super::session::Session;
use super::surface::Surface;
use crate::engine::{Judged, Verdict};
use crate::learn::{Course, Lesson, Marks};
use crate::model::text::joined;
use crate::plan::Plan;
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
            let (guess, judged) = (choices[at].0, session.judged());
            if guess == judged.verdict() {
                return Action::Predicted
                    .and(Action::say(Tone::Good, "Right. Now do the task: e edits the GQL."));
            }
            Action::Predicted.and(Sheet::new("Not quite", correction(guess, judged)))
        },
    );
    picker.with_help(&lesson.start).into()
}

/// Why the guess does not fit this query.
fn correction(guess: Verdict, judged: &Judged) -> Vec<Line> {
    let indexes = joined(judged.plan().map(Plan::indexes).unwrap_or_default(), " and ");
    let lead = match (judged.verdict(), guess) {
        (Verdict::Ok, Verdict::NeedsIndex) => format!("It runs. No other index is needed, since {indexes} can serve it."),
        (Verdict::Ok, _) => format!("It runs, on {indexes}. It breaks no rule, though that does not make its rows or its cost what you want."),
        (Verdict::NeedsIndex, Verdict::Ok) => "It needs an index. Datastore never sorts or sifts rows itself, and no index here has these side by side.".to_owned(),
        (Verdict::NeedsIndex, _) => "It needs an index, and no more: it breaks no rule, so it runs once that is built.".to_owned(),
        (Verdict::Rejected, Verdict::NeedsIndex) => "It is rejected. No index could serve it, so none is asked for.".to_owned(),
        (Verdict::Rejected, _) => "It is rejected, whatever the data and the indexes.".to_owned(),
    };
    let mut lines = vec![Tone::Plain.line(lead)];
    if let Some(first) = judged.diagnostics.first() {
        let (tone, mark) = Tone::of_diagnostic(first);
        lines.extend([
            Line::BLANK,
            tone.line(format!("{mark} {}", first.message)),
            Tone::Plain.line(first.rule.reason).indented(2),
        ]);
    }
    lines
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
        let task = Tone::Heading.line(format!("Task: {}", lesson.task));
        let mut lines = vec![task, Tone::Accent.line(&lesson.start).indented(2)];
        for paragraph in lesson.text.trim_matches('\n').split("\n\n") {
            lines.push(Line::BLANK);
            match paragraph.starts_with(' ') {
                true => lines.extend(paragraph.lines().map(|line| Tone::Accent.line(line))),
                false => lines.push(Tone::Plain.line(paragraph.replace('\n', " "))),
            }
        }
        let title = format!("{}/{} · {}", self.at + 1, self.course.lessons.len(), lesson.title);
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
            session.change_undoably(
                "the solution".to_owned(),
                Vec::new(),
                move |workspace, progress| {
                    lesson.prepare_solution(workspace, progress).map(|()| Action::Nothing)
                },
            ),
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
        let title = match self.passed {
            true => {
                Span::styled(" ✓ Passed! N goes on ", theme.tone(Tone::Good).patch(paint::SELECTED))
            }
            false => paint::title(&format!("Lesson {} · {}", self.at + 1, self.lesson().title)),
        };
        let inner = theme.pane(buffer, area, title, false);
        paint::put(buffer, inner, self.task_lines(theme, inner.width));
        theme.put_keys(
            buffer,
            area,
            &[("H", "hint"), ("V", "solution"), ("T", "text"), ("N", "next")],
        );
    }
}
