//! One overlay for every choice and prompt: a line to type in, over a fuzzy-matched list.

use crossterm::event::{Event, KeyEvent};
use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use ratatui::layout::Position;
use ratatui::text::{Line as Spans, Span};
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

use super::paint::{self, Cursor, DIM, SELECTED};
use super::session::Session;
use super::surface::{Surface, Target};
use crate::model::text::{clipped, printable};
use crate::present::Tone;

const NO_MATCH: &str = "nothing matches";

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

type Accept<A> = Box<dyn Fn(&Session, Answer) -> Result<A, String> + Send>;
type Preview = Box<dyn Fn(&str) -> Result<String, String> + Send>;
/// Given the selected item and a typed character.
type Shortcut<A> = Box<dyn Fn(&Session, usize, char) -> Option<A> + Send>;
type Supply = Box<dyn Fn(&Session) -> Option<Vec<Item>> + Send>;

/// Whether what is typed can be the answer itself, and where it is then listed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Typed {
    OnlySearches,
    First,
    Last,
}

/// `A` is what a choice leads to.
pub struct Picker<A> {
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
    /// For items that are still being counted.
    supply: Option<Supply>,
    /// With its keys and their name.
    shortcut: Option<((&'static str, &'static str), Shortcut<A>)>,
    accept: Accept<A>,
}

impl<A: 'static> Picker<A> {
    pub fn new(
        title: impl Into<String>,
        typed: Typed,
        accept: impl Fn(&Session, Answer) -> Result<A, String> + Send + 'static,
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
            supply: None,
            shortcut: None,
            accept: Box::new(accept),
        }
    }

    pub fn list(
        title: impl Into<String>,
        items: Vec<Item>,
        chosen: impl Fn(&Session, usize) -> A + Send + 'static,
    ) -> Self {
        let accept = move |session: &Session, answer| match answer {
            Answer::Items(picked) => Ok(chosen(session, picked[0])),
            Answer::Text(_) => Err(NO_MATCH.to_owned()),
        };
        Self::new(title, Typed::OnlySearches, accept).with_items(items)
    }

    /// An error from `entered` keeps the prompt open and is shown in it.
    pub fn prompt(
        title: impl Into<String>,
        initial: &str,
        help: &str,
        entered: impl Fn(&Session, &str) -> Result<A, String> + Send + 'static,
    ) -> Self {
        let accept = move |session: &Session, answer| match answer {
            Answer::Text(text) => entered(session, text.trim()),
            Answer::Items(_) => Err(NO_MATCH.to_owned()),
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

    pub fn with_preview(
        self,
        preview: impl Fn(&str) -> Result<String, String> + Send + 'static,
    ) -> Self {
        Self { preview: Some(Box::new(preview)), ..self }
    }

    /// Characters that choose the selected item, and answer the next question as well.
    pub fn with_shortcut(
        self,
        hint: (&'static str, &'static str),
        take: impl Fn(&Session, usize, char) -> Option<A> + Send + 'static,
    ) -> Self {
        Self { shortcut: Some((hint, Box::new(take))), ..self }
    }

    pub fn take_shortcut(&self, session: &Session, key: &str) -> Option<A> {
        self.shortcut.as_ref()?.1(session, self.selected()?, key.parse().ok()?)
    }

    pub fn with_marks(self) -> Self {
        Self { marks: Some(Vec::new()), ..self }
    }

    pub fn with_supply(
        self,
        supply: impl Fn(&Session) -> Option<Vec<Item>> + Send + 'static,
    ) -> Self {
        Self { supply: Some(Box::new(supply)), ..self }
    }

    /// Takes the items that it was waiting for, if the session has them by now.
    pub fn catch_up(&mut self, session: &Session) {
        if let Some(items) = self.supply.as_ref().and_then(|supply| supply(session)) {
            self.supply = None;
            self.set_items(items);
        }
    }

    fn set_items(&mut self, items: Vec<Item>) {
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

    pub fn press(&mut self, name: &str, key: KeyEvent) {
        match name {
            "tab" => self.mark(),
            "down" | "ctrl-n" => self.step(1),
            "up" | "ctrl-p" | "backtab" => self.step(-1),
            "pagedown" => self.step(10),
            "pageup" => self.step(-10),
            _ if self.input.handle_event(&Event::Key(key)).is_some_and(|it| it.value) => {
                self.search()
            }
            _ => {}
        }
    }

    pub fn select(&mut self, row: usize) {
        self.cursor.at = row;
    }

    /// `None` if the answer will not do. The picker then shows why.
    pub fn accept(&mut self, session: &Session) -> Option<A> {
        let outcome = match (&self.marks, self.selected()) {
            (Some(marks), _) if !marks.is_empty() => {
                (self.accept)(session, Answer::Items(marks.clone()))
            }
            (_, Some(at)) => (self.accept)(session, Answer::Items(vec![at])),
            _ if self.typed == Typed::OnlySearches => Err(NO_MATCH.to_owned()),
            _ => (self.accept)(session, Answer::Text(self.input.value().to_owned())),
        };
        outcome.map_err(|fault| self.error = Some(format!("✗ {fault}"))).ok()
    }

    pub fn hints(&self) -> Vec<(&'static str, &'static str)> {
        let list =
            [("type", "to search"), ("↑↓", "move")].into_iter().filter(|_| !self.items.is_empty());
        list.chain(self.marks.as_ref().map(|_| ("tab", "mark several")))
            .chain(self.shortcut.as_ref().map(|(hint, _)| *hint))
            .chain([("⏎", "choose"), ("esc", "cancel")])
            .collect()
    }

    /// Returns where the caret is.
    pub fn draw(&mut self, theme: paint::Theme, surface: Surface<'_>) -> Position {
        let Surface { buffer, area: screen, targets, .. } = surface;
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
        paint::clear(buffer, area);
        let inner = theme.pane(buffer, area, paint::title(&self.title), true);
        theme.put_keys(buffer, area, &self.hints());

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
        let caret = Position::from((
            inner.x.saturating_add(2 + paint::width(&before[hidden..]) as u16),
            inner.y,
        ));
        let top = 1 + notes.len();
        paint::put(buffer, inner, [typed].into_iter().chain(notes));

        for (offset, at) in
            self.cursor.window(self.rows.len(), inner.height.saturating_sub(top as u16)).enumerate()
        {
            let place = paint::row(inner, top + offset);
            let line = self.row(at, place.width.into(), theme);
            paint::put(
                buffer,
                place,
                [if at == self.cursor.at { line.style(SELECTED) } else { line }],
            );
            targets.push((place, Target::Choice(at)));
        }
        if self.rows.is_empty() && !self.items.is_empty() {
            paint::put(
                buffer,
                paint::row(inner, top),
                [Spans::styled(format!("  {NO_MATCH}"), DIM)],
            );
        }
        caret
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
