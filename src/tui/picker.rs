//! One overlay for every choice and prompt: a line to type in, over a fuzzy-matched list.

use std::rc::Rc;

use crossterm::event::{Event, KeyEvent};
use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line as Spans, Span};
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

use super::app::{App, Overlay};
use super::input::Target;
use super::paint::{self, Cursor, DIM, SELECTED};
use crate::explore::Tone;
use crate::model::text::{clipped, printable};

/// The candidates that match, best first, each with the positions of its matching characters.
pub fn fuzzy<'a>(
    typed: &str,
    candidates: impl Iterator<Item = &'a str>,
) -> Vec<(usize, Vec<usize>)> {
    let matcher = SkimMatcherV2::default().ignore_case();
    let mut scored: Vec<_> = candidates
        .enumerate()
        .filter_map(|(at, text)| {
            let (score, positions) = matcher.fuzzy_indices(text, typed)?;
            Some(((!text.eq_ignore_ascii_case(typed), -score, at), positions))
        })
        .collect();
    scored.sort_unstable();
    scored.into_iter().map(|((.., at), positions)| (at, positions)).collect()
}

pub struct Item {
    label: String,
    detail: String,
    tone: Tone,
}

impl Item {
    pub fn new(label: &str, detail: impl AsRef<str>) -> Self {
        Self {
            label: clipped(&printable(label), 200).into_owned(),
            detail: printable(detail.as_ref()).into_owned(),
            tone: Tone::Dim,
        }
    }

    pub fn toned(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }
}

pub enum Answer {
    /// The marked items, or else the selected one.
    Items(Vec<usize>),
    Text(String),
}

type Accept = Rc<dyn Fn(&mut App, Answer) -> Result<(), String>>;
type Preview = Box<dyn Fn(&str) -> Result<String, String>>;

/// Whether what is typed can be the answer itself, and where it is then listed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Typed {
    OnlySearches,
    First,
    Last,
}

pub struct Picker {
    title: String,
    input: Input,
    items: Vec<Item>,
    typed: Typed,
    /// What the typed text would mean.
    preview: Option<Preview>,
    help: String,
    /// `None` unless several items can be marked.
    marks: Option<Vec<usize>>,
    /// `None` is the typed text.
    rows: Vec<Option<(usize, Vec<usize>)>>,
    cursor: Cursor,
    error: Option<String>,
    accept: Accept,
}

impl Picker {
    pub fn new(
        title: impl Into<String>,
        typed: Typed,
        accept: impl Fn(&mut App, Answer) -> Result<(), String> + 'static,
    ) -> Self {
        Self {
            title: title.into(),
            input: Input::default(),
            items: Vec::new(),
            typed,
            preview: None,
            help: String::new(),
            marks: None,
            rows: Vec::new(),
            cursor: Cursor::default(),
            error: None,
            accept: Rc::new(accept),
        }
    }

    pub fn list(
        title: impl Into<String>,
        items: Vec<Item>,
        chosen: impl Fn(&mut App, usize) + 'static,
    ) -> Self {
        let accept = move |app: &mut App, answer| {
            if let Answer::Items(picked) = answer {
                picked.into_iter().for_each(|at| chosen(app, at));
            }
            Ok(())
        };
        Self::new(title, Typed::OnlySearches, accept).with_items(items)
    }

    /// An error from `entered` keeps the prompt open and is shown in it.
    pub fn prompt(
        title: impl Into<String>,
        initial: &str,
        help: &str,
        entered: impl Fn(&mut App, &str) -> Result<(), String> + 'static,
    ) -> Self {
        let accept = move |app: &mut App, answer| {
            if let Answer::Text(text) = answer { entered(app, text.trim()) } else { Ok(()) }
        };
        Self::new(title, Typed::First, accept).with_text(initial).with_help(help)
    }

    pub fn with_items(mut self, items: Vec<Item>) -> Self {
        self.set_items(items);
        self
    }

    pub fn with_text(mut self, text: &str) -> Self {
        self.input = Input::new(text.to_owned());
        self.search();
        self
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }

    pub fn with_preview(self, preview: impl Fn(&str) -> Result<String, String> + 'static) -> Self {
        Self { preview: Some(Box::new(preview)), ..self }
    }

    pub fn with_marks(self) -> Self {
        Self { marks: Some(Vec::new()), ..self }
    }

    pub fn is_titled(&self, title: &str) -> bool {
        self.title == title
    }

    pub fn set_items(&mut self, items: Vec<Item>) {
        self.items = items;
        self.search();
    }

    fn search(&mut self) {
        let text = self.input.value();
        self.rows = fuzzy(text.trim(), self.items.iter().map(|item| &*item.label))
            .into_iter()
            .map(Some)
            .collect();
        match self.typed {
            Typed::First if !text.is_empty() && self.preview.is_some() => self.rows.insert(0, None),
            Typed::Last
                if !text.is_empty() && self.items.iter().all(|item| item.label != text.trim()) =>
            {
                self.rows.push(None)
            }
            _ => {}
        }
        (self.cursor, self.error) = (Cursor::default(), None);
    }

    pub fn paste(&mut self, text: &str) {
        for c in text.trim().chars().take(4096) {
            self.input.handle(InputRequest::InsertChar(if c.is_control() { ' ' } else { c }));
        }
        self.search();
    }

    pub fn step(&mut self, by: isize) {
        self.cursor.step(by, self.rows.len());
    }

    fn selected(&self) -> Option<usize> {
        self.rows.get(self.cursor.at)?.as_ref().map(|(at, _)| *at)
    }

    fn mark(&mut self) {
        let (Some(at), Some(marks)) = (self.selected(), &mut self.marks) else {
            return self.step(1);
        };
        if marks.extract_if(.., |marked| *marked == at).count() == 0 {
            marks.push(at);
        }
        if self.input.value_and_reset().is_empty() { self.step(1) } else { self.search() }
    }

    fn answer(&self) -> Option<Answer> {
        let marked = self.marks.clone().filter(|marks| !marks.is_empty());
        let typed = || {
            (self.typed != Typed::OnlySearches).then(|| Answer::Text(self.input.value().to_owned()))
        };
        marked.or_else(|| self.selected().map(|at| vec![at])).map(Answer::Items).or_else(typed)
    }

    pub fn hints(&self) -> Vec<(&'static str, &'static str)> {
        let list =
            [("type", "to search"), ("↑↓", "move")].into_iter().filter(|_| !self.items.is_empty());
        list.chain(self.marks.as_ref().map(|_| ("tab", "mark several")))
            .chain([("⏎", "choose"), ("esc", "cancel")])
            .collect()
    }

    pub fn draw(
        &mut self,
        frame: &mut Frame<'_>,
        screen: Rect,
        theme: paint::Theme,
        targets: &mut Vec<(Rect, Target)>,
    ) {
        let width = 76.min(screen.width);
        let notes = [
            (Tone::Dim, Some(&self.help).filter(|help| !help.is_empty())),
            (Tone::Bad, self.error.as_ref()),
        ];
        let notes: Vec<_> =
            notes.into_iter().filter_map(|(tone, text)| Some(tone.line(text?))).collect();
        let notes = theme.wrap(&notes, width.saturating_sub(4));
        let listed = (self.items.len() + usize::from(self.preview.is_some())).min(16);
        let area = paint::centred(screen, width, (3 + notes.len() + listed) as u16);
        paint::clear(frame.buffer_mut(), area);
        let inner = theme.pane(frame.buffer_mut(), area, paint::title(&self.title), true);

        let room = usize::from(inner.width).saturating_sub(3);
        let before: String = self.input.value().chars().take(self.input.cursor()).collect();
        let hidden = before
            .char_indices()
            .map(|(at, _)| at)
            .find(|at| paint::width(&before[*at..]) <= room)
            .unwrap_or(before.len());
        let typed = Spans::from(vec![
            Span::styled("› ", theme.key()),
            Span::raw(printable(&self.input.value()[hidden..]).into_owned()),
        ]);
        frame.set_cursor_position((
            inner.x.saturating_add(2 + paint::width(&before[hidden..]) as u16),
            inner.y,
        ));
        let top = 1 + notes.len();
        paint::put(frame.buffer_mut(), inner, [typed].into_iter().chain(notes));

        for (offset, at) in
            self.cursor.window(self.rows.len(), inner.height.saturating_sub(top as u16)).enumerate()
        {
            let place = paint::row(inner, top + offset);
            let line = self.row(at, place.width.into(), theme);
            paint::put(
                frame.buffer_mut(),
                place,
                [if at == self.cursor.at { line.style(SELECTED) } else { line }],
            );
            targets.push((place, Target::Choice(at)));
        }
        if self.rows.is_empty() && !self.items.is_empty() {
            paint::put(
                frame.buffer_mut(),
                paint::row(inner, top),
                [Spans::styled("  nothing matches", DIM)],
            );
        }
    }

    fn row(&self, at: usize, width: usize, theme: paint::Theme) -> Spans<'static> {
        let Some((number, positions)) = &self.rows[at] else {
            let meaning = self
                .preview
                .as_ref()
                .map_or(Ok(self.input.value().to_owned()), |preview| preview(self.input.value()));
            return Spans::raw(paint::fitted(
                &meaning
                    .map_or_else(|fault| format!("✗ {fault}"), |meaning| format!("  {meaning}")),
                width,
            ));
        };
        let item = &self.items[*number];
        let detail = clipped(
            &item.detail,
            width.saturating_sub(paint::width(&item.label).min(width / 2) + 4),
        );
        let label = paint::fitted(&item.label, width.saturating_sub(2 + paint::width(&detail)));
        let is_marked = self.marks.as_ref().is_some_and(|marks| marks.contains(number));
        let mut spans = vec![Span::raw(if is_marked { "✓ " } else { "  " })];
        let chars: Vec<_> =
            label.chars().enumerate().map(|(at, c)| (positions.contains(&at), c)).collect();
        for run in chars.chunk_by(|a, b| a.0 == b.0) {
            let text: String = run.iter().map(|(_, c)| c).collect();
            spans.push(if run[0].0 {
                Span::styled(
                    text,
                    if at == self.cursor.at { paint::BOLD.underlined() } else { theme.matched() },
                )
            } else {
                Span::raw(text)
            });
        }
        spans.push(Span::styled(
            detail.into_owned(),
            theme.tone(if at == self.cursor.at { Tone::Plain } else { item.tone }),
        ));
        Spans::from(spans)
    }
}

impl App {
    pub fn pick(&mut self, picker: Picker) {
        self.overlay = Some(Overlay::Picker(picker));
    }

    pub fn confirm(&mut self, question: String, yes: &str, then: impl Fn(&mut Self) + 'static) {
        self.pick(Picker::list(
            question,
            vec![Item::new("no", ""), Item::new(yes, "")],
            move |app, at| {
                if at == 1 {
                    then(app);
                }
            },
        ));
    }

    pub fn press_in_picker(&mut self, name: &str, key: KeyEvent) {
        let Some(Overlay::Picker(picker)) = &mut self.overlay else { return };
        match name {
            "esc" => self.overlay = None,
            "enter" => self.accept(),
            "tab" => picker.mark(),
            "down" | "ctrl-n" => picker.step(1),
            "up" | "ctrl-p" | "backtab" => picker.step(-1),
            "pagedown" => picker.step(10),
            "pageup" => picker.step(-10),
            _ if picker.input.handle_event(&Event::Key(key)).is_some_and(|change| change.value) => {
                picker.search()
            }
            _ => {}
        }
    }

    pub fn click_in_picker(&mut self, row: usize) {
        if let Some(Overlay::Picker(picker)) = &mut self.overlay {
            picker.cursor.at = row;
            self.accept();
        }
    }

    fn accept(&mut self) {
        let Some(Overlay::Picker(mut picker)) = self.overlay.take() else { return };
        if let Err(fault) = picker
            .answer()
            .map_or(Err("nothing matches".to_owned()), |answer| picker.accept.clone()(self, answer))
        {
            picker.error = Some(format!("✗ {fault}"));
            self.pick(picker);
        }
    }
}
