//! Lessons inside the explorer: read, predict the verdict, try, and be checked.

use ratatui::text::{Line as Spans, Span};

use super::action::{Action, Picker, Sheet};
use super::jobs::Lane;
use super::paint::{self, Theme};
use super::picker::Item;
use super::session::Session;
use super::surface::Surface;
use super::trial;
use crate::advise::IndexGoal;
use crate::engine::{Judged, Verdict};
use crate::learn::{Course, Lesson, Marks};
use crate::model::text::joined;
use crate::plan::Plan;
use crate::present::{Line, Tone};

/// The lesson that is being taken, and how far the learner has come.
pub struct Learning {
    course: Course,
    /// The lesson's position in the course.
    position: usize,
    /// Until this is true, the panes behind an overlay are hidden, since they hold the answer.
    pub has_predicted: bool,
    /// Each part of the goal, marked as met or not.
    goal: Vec<Line>,
    has_passed: bool,
}

const PREDICTIONS: [(Verdict, &str); 3] = [
    (Verdict::Ok, "it runs"),
    (Verdict::NeedsIndex, "it needs an index"),
    (Verdict::Rejected, "it is rejected"),
];
const KEYS: [(&str, &str); 4] = [("H", "hint"), ("V", "solution"), ("T", "text"), ("N", "next")];
const MOST_TASK_LINES: usize = 6;

/// Begins a lesson on a fresh copy of the samples.
fn begin(course: Course, position: usize) -> Action {
    let load = Action::work(Lane::Change, move |progress| {
        let opening = course.lessons[position].open(progress)?;
        Ok(Action::BeginLesson(Box::new(opening), course, position))
    });
    Action::say(Tone::Dim, "loading the lesson…").and(load)
}

/// Begins a lesson of the built-in course.
pub fn take(id: &str) -> Action {
    let course = match Course::built_in() {
        Ok(course) => course,
        Err(error) => return Action::Fail(error),
    };
    match course.find(id) {
        Some(position) => begin(course, position),
        None => Action::Nothing,
    }
}

pub fn choose_lesson(learning: Option<&Learning>) -> Action {
    match learning {
        Some(learning) => list(learning.course.clone()),
        None => Course::built_in().map(list).into(),
    }
}

fn list(course: Course) -> Action {
    let passed = Course::passed();
    let mut items = Vec::new();
    for (lesson, number) in course.lessons.iter().zip(1..) {
        let mark = if passed.contains(&lesson.id) { "passed ✓" } else { "" };
        items.push(Item::new(&format!("{number:>2} {}", lesson.title), mark).toned(Tone::Good));
    }
    Picker::list("Lessons", items, move |_, chosen| begin(course.clone(), chosen)).into()
}

fn ask_prediction(lesson: &Lesson) -> Action {
    let question = format!("What will {} say?", lesson.profile().name);
    let items = PREDICTIONS.map(|(verdict, words)| Item::new(words, verdict.name()));
    let how = if lesson.application { "i shows the indexes" } else { "e edits the GQL" };
    let picker = Picker::list(question, items.into(), move |session, chosen| {
        let (guess, _) = PREDICTIONS[chosen];
        let reply = if guess == session.judged().verdict() {
            Action::say(Tone::Good, format!("Right. Now do the task: {how}."))
        } else {
            Sheet::new("Not quite", correction(guess, session.judged())).into()
        };
        Action::Predicted.and(reply)
    });
    picker.with_help(&lesson.start).into()
}

/// Says why a wrong guess does not fit this query.
fn correction(guess: Verdict, judged: &Judged) -> Vec<Line> {
    let indexes = joined(judged.plan().map(Plan::indexes).unwrap_or_default(), " and ");
    let lead = match (judged.verdict(), guess) {
        (Verdict::Ok, Verdict::NeedsIndex) => {
            &format!("It runs. No other index is needed, since {indexes} can serve it.")
        }
        (Verdict::Ok, _) => &format!(
            "It runs, on {indexes}. It breaks no rule, though that does not make its rows or its \
             cost what you want."
        ),
        (Verdict::NeedsIndex, Verdict::Ok) => {
            "It needs an index. Datastore never sorts or sifts rows itself, and no index here has \
             these side by side."
        }
        (Verdict::NeedsIndex, _) => {
            "It needs an index, and no more: it breaks no rule, so it runs once that is built."
        }
        (Verdict::Rejected, Verdict::NeedsIndex) => {
            "It is rejected. No index could serve it, so none is asked for."
        }
        (Verdict::Rejected, _) => "It is rejected, whatever the data and the indexes.",
    };

    let mut lines = vec![Tone::Plain.line(lead)];
    if let Some(first) = judged.diagnostics.first() {
        let (tone, mark) = Tone::of_diagnostic(first);
        lines.push(Line::BLANK);
        lines.push(tone.line(format!("{mark} {}", first.message)));
        lines.push(Tone::Plain.line(first.rule.reason).indented(2));
    }
    lines
}

impl Learning {
    pub fn new(course: Course, position: usize) -> Self {
        Self { course, position, has_predicted: false, goal: Vec::new(), has_passed: false }
    }

    pub fn lesson(&self) -> &Lesson {
        &self.course.lessons[self.position]
    }

    /// Goes on to the next lesson, or after the last to the list of them all.
    pub fn next(&self) -> Action {
        let course = self.course.clone();
        let next = self.position + 1;
        if next < course.lessons.len() { begin(course, next) } else { list(course) }
    }

    pub fn text(&self) -> Action {
        let lesson = self.lesson();
        let mut lines = vec![
            Tone::Heading.line(format!("Task: {}", lesson.task)),
            Tone::Accent.line(&lesson.start).indented(2),
        ];
        for paragraph in lesson.paragraphs() {
            lines.push(Line::BLANK);
            lines.extend(paragraph.lines());
        }

        let lessons = self.course.lessons.len();
        let title = format!("{}/{lessons} · {}", self.position + 1, lesson.title);
        let mut sheet = Sheet::new(title, lines);
        if !self.has_predicted {
            sheet = sheet.leading_to("predict the verdict", ask_prediction(lesson));
        }
        sheet.into()
    }

    pub fn hint(&self) -> Action {
        Sheet::new("Hint", vec![Tone::Plain.line(&self.lesson().hint)]).into()
    }

    pub fn solution(&self, session: &Session) -> Action {
        let lesson = self.lesson().clone();
        let mut lines = Tone::Accent.lines(&lesson.solution);
        lines.extend(lesson.rest_of_solution().map(|rest| Tone::Plain.line(rest)));
        if lesson.application {
            let try_it = trial::take_advice(session, IndexGoal::Fewest);
            return Sheet::new("One solution", lines).leading_to("try it", try_it).into();
        }

        let use_its_profile = session.configure(|settings| settings.profile = lesson.profile());
        let set_its_query = Action::SetText(lesson.solution.clone());
        let name = "the solution".to_owned();
        let build = session.change_undoably(name, Vec::new(), move |workspace, progress| {
            lesson.prepare_solution(workspace, progress)?;
            Ok(Action::Nothing)
        });
        let try_it = Action::All(vec![use_its_profile, set_its_query, build]);
        Sheet::new("One solution", lines).leading_to("try it", try_it).into()
    }

    /// Takes the marks for the current query, and records a first pass.
    pub fn mark(&mut self, marks: Marks) -> Action {
        self.goal = marks.parts;
        if !marks.passed || self.has_passed {
            return Action::Nothing;
        }
        self.has_passed = true;
        match Course::record_pass(&self.lesson().id) {
            Ok(()) => Action::Nothing,
            Err(error) => Action::Fail(error),
        }
    }

    /// The task, and under it the parts of the goal, as many to a line as fit.
    fn task_lines(&self, theme: Theme, width: u16) -> Vec<Spans<'static>> {
        let mut lines = theme.wrap(&[Tone::Plain.line(&self.lesson().task)], width);
        let mut line = Spans::default();
        for part in &self.goal {
            if line.width() + paint::width(&part.text) > usize::from(width) {
                lines.push(std::mem::take(&mut line));
            }
            line.push_span(Span::styled(format!("{}   ", part.text), theme.tone(part.tone)));
        }
        lines.push(line);
        lines
    }

    /// The height of the task's pane, frame included.
    pub fn height(&self, theme: Theme, width: u16) -> u16 {
        // The frame and its padding take two columns at each side, and a line above and below.
        let lines = self.task_lines(theme, width.saturating_sub(4)).len();
        lines.min(MOST_TASK_LINES) as u16 + 2
    }

    pub fn draw(&self, theme: Theme, Surface { buffer, area, .. }: Surface<'_>) {
        let title = if self.has_passed {
            Span::styled(" ✓ Passed! N goes on ", theme.tone(Tone::Good).patch(paint::SELECTED))
        } else {
            paint::title(&format!("Lesson {} · {}", self.position + 1, self.lesson().title))
        };
        let inner = theme.pane(buffer, area, title, false);
        paint::put(buffer, inner, self.task_lines(theme, inner.width));
        theme.put_keys(buffer, area, &KEYS);
    }
}
