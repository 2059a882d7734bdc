//! One overlay for every choice and prompt: a line to type in, over a fuzzy-matched list.
//!
//! A picker changes nothing itself. It gives its answer to the function that it was made with, and
//! stays open if that finds fault with the answer.

use std::cmp::Reverse;

use crossterm::event::{Event, KeyEvent};
use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line as Spans, Span};
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

use super::paint::{self, DIM, ListCursor, SELECTED, Theme};
use super::session::Session;
use super::surface::{ClickTarget, Surface};
use crate::model::text::{clipped, printable};
use crate::present::{Line, Tone};

const NO_MATCH: &str = "nothing matches";
const MAX_WIDTH: u16 = 76;
const MAX_LISTED_ROWS: usize = 16;
const MAX_LABEL_WIDTH: usize = 200;
const MAX_PASTED_CHARS: usize = 4096;
const ROWS_IN_A_PAGE: isize = 10;
/// The cells before the typed text and before each row.
const MARGIN: usize = 2;

/// A candidate that has the typed characters in it, in order.
pub struct FuzzyMatch {
    /// Its index among the candidates.
    pub index: usize,
    /// Which of its characters matched.
    positions: Vec<usize>,
}

/// The candidates that match: an exact one first, then the best, and then the earliest.
pub fn fuzzy<'a>(typed: &str, candidates: impl Iterator<Item = &'a str>) -> Vec<FuzzyMatch> {
    let matcher = SkimMatcherV2::default().ignore_case();
    let mut ranked = Vec::new();
    for (index, candidate) in candidates.enumerate() {
        if let Some((score, positions)) = matcher.fuzzy_indices(candidate, typed) {
            let is_exact = candidate.eq_ignore_ascii_case(typed);
            ranked.push((Reverse((is_exact, score)), FuzzyMatch { index, positions }));
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, found)| found).collect()
}

/// One line of a picker's list: a label to search, and a detail at its right.
pub struct Item {
    label: String,
    detail: String,
    tone: Tone,
}

impl Item {
    pub fn new(label: &str, detail: impl AsRef<str>) -> Self {
        Self {
            label: clipped(&printable(label), MAX_LABEL_WIDTH).into_owned(),
            detail: printable(detail.as_ref()).into_owned(),
            tone: Tone::Dim,
        }
    }

    /// Sets the tone of the detail.
    pub fn toned(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }
}

pub enum PickerAnswer {
    /// The indexes of the marked items, or else of the selected one. Never empty.
    Items(Vec<usize>),
    Text(String),
}

type Accept<A> = Box<dyn Fn(&Session, PickerAnswer) -> Result<A, String> + Send>;
type Preview = Box<dyn Fn(&str) -> Result<String, String> + Send>;
type Supply = Box<dyn Fn(&Session) -> Option<Vec<Item>> + Send>;
/// Is given the selected item and a typed character. `None` lets the character be typed.
type TakeShortcut<A> = Box<dyn Fn(&Session, usize, char) -> Option<A> + Send>;

struct PickerShortcut<A> {
    /// Its keys and what they do, for the frame.
    hint: (&'static str, &'static str),
    take: TakeShortcut<A>,
}

enum PickerRow {
    /// What was typed, as an answer of its own.
    TypedText,
    Item(FuzzyMatch),
}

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
    /// Says what the typed text would mean.
    preview: Option<Preview>,
    help: String,
    /// `None` unless several items can be marked.
    marks: Option<Vec<usize>>,
    /// What is listed for the text that is typed now.
    rows: Vec<PickerRow>,
    cursor: ListCursor,
    error: Option<String>,
    /// Gives the items once they have been counted.
    supply: Option<Supply>,
    shortcut: Option<PickerShortcut<A>>,
    accept: Accept<A>,
}

impl<A: 'static> Picker<A> {
    pub fn new(
        title: impl Into<String>,
        typed: Typed,
        accept: impl Fn(&Session, PickerAnswer) -> Result<A, String> + Send + 'static,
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
            cursor: ListCursor::default(),
            error: None,
            supply: None,
            shortcut: None,
            accept: Box::new(accept),
        }
    }

    /// Asks for one of the items. `chosen` is given its index.
    pub fn list(
        title: impl Into<String>,
        items: Vec<Item>,
        chosen: impl Fn(&Session, usize) -> A + Send + 'static,
    ) -> Self {
        let accept = move |session: &Session, answer| match answer {
            PickerAnswer::Items(picked) => Ok(chosen(session, picked[0])),
            PickerAnswer::Text(_) => Err(NO_MATCH.to_owned()),
        };
        Self::new(title, Typed::OnlySearches, accept).with_items(items)
    }

    /// Asks for text. An error from `entered` keeps the prompt open and is shown in it.
    pub fn prompt(
        title: impl Into<String>,
        initial: &str,
        help: &str,
        entered: impl Fn(&Session, &str) -> Result<A, String> + Send + 'static,
    ) -> Self {
        let accept = move |session: &Session, answer| match answer {
            PickerAnswer::Text(text) => entered(session, text.trim()),
            PickerAnswer::Items(_) => Err(NO_MATCH.to_owned()),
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

    /// Lets some characters choose the selected item, and answer the next question as well.
    pub fn with_shortcut(
        self,
        hint: (&'static str, &'static str),
        take: impl Fn(&Session, usize, char) -> Option<A> + Send + 'static,
    ) -> Self {
        Self { shortcut: Some(PickerShortcut { hint, take: Box::new(take) }), ..self }
    }

    pub fn take_shortcut(&self, session: &Session, key: &str) -> Option<A> {
        let shortcut = self.shortcut.as_ref()?;
        let character = key.parse().ok()?;
        (shortcut.take)(session, self.selected()?, character)
    }

    /// Lets Tab mark several items.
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

    /// Lists the rows for the text that is typed, and puts the cursor on the first.
    fn search(&mut self) {
        let text = self.input.value();
        let labels = self.items.iter().map(|item| item.label.as_str());
        self.rows = fuzzy(text.trim(), labels).into_iter().map(PickerRow::Item).collect();

        let is_a_label = self.items.iter().any(|item| item.label == text.trim());
        match self.typed {
            _ if text.is_empty() => {}
            Typed::First if self.preview.is_some() => self.rows.insert(0, PickerRow::TypedText),
            Typed::Last if !is_a_label => self.rows.push(PickerRow::TypedText),
            _ => {}
        }
        self.cursor = ListCursor::default();
        self.error = None;
    }

    pub fn paste(&mut self, text: &str) {
        for c in text.trim().chars().take(MAX_PASTED_CHARS) {
            let c = if c.is_control() { ' ' } else { c };
            self.input.handle(InputRequest::InsertChar(c));
        }
        self.search();
    }

    pub fn step(&mut self, by: isize) {
        self.cursor.step(by, self.rows.len());
    }

    /// The index of the item that the cursor is on.
    fn selected(&self) -> Option<usize> {
        match self.rows.get(self.cursor.at)? {
            PickerRow::Item(found) => Some(found.index),
            PickerRow::TypedText => None,
        }
    }

    /// Marks the selected item or takes its mark away, and makes ready for the next.
    fn toggle_mark(&mut self) {
        let (Some(selected), Some(marks)) = (self.selected(), &mut self.marks) else {
            self.step(1);
            return;
        };
        if marks.contains(&selected) {
            marks.retain(|marked| *marked != selected);
        } else {
            marks.push(selected);
        }

        if self.input.value().is_empty() {
            self.step(1);
        } else {
            self.input.reset();
            self.search();
        }
    }

    /// `name` is the key's, as the command table writes it.
    pub fn press(&mut self, name: &str, key: KeyEvent) {
        match name {
            "tab" => self.toggle_mark(),
            "down" | "ctrl-n" => self.step(1),
            "up" | "ctrl-p" | "backtab" => self.step(-1),
            "pagedown" => self.step(ROWS_IN_A_PAGE),
            "pageup" => self.step(-ROWS_IN_A_PAGE),
            _ => {
                let change = self.input.handle_event(&Event::Key(key));
                if change.is_some_and(|change| change.value) {
                    self.search();
                }
            }
        }
    }

    pub fn select(&mut self, row: usize) {
        self.cursor.at = row;
    }

    /// `None` if the answer will not do. The picker then shows why.
    pub fn accept(&mut self, session: &Session) -> Option<A> {
        let outcome = match self.answer() {
            Some(answer) => (self.accept)(session, answer),
            None => Err(NO_MATCH.to_owned()),
        };
        if let Err(fault) = &outcome {
            self.error = Some(format!("✗ {fault}"));
        }
        outcome.ok()
    }

    fn answer(&self) -> Option<PickerAnswer> {
        if let Some(marks) = &self.marks
            && !marks.is_empty()
        {
            return Some(PickerAnswer::Items(marks.clone()));
        }
        match self.selected() {
            Some(selected) => Some(PickerAnswer::Items(vec![selected])),
            None if self.typed == Typed::OnlySearches => None,
            None => Some(PickerAnswer::Text(self.input.value().to_owned())),
        }
    }

    pub fn hints(&self) -> Vec<(&'static str, &'static str)> {
        let mut hints = Vec::new();
        if !self.items.is_empty() {
            hints.extend([("type", "to search"), ("↑↓", "move")]);
        }
        if self.marks.is_some() {
            hints.push(("tab", "mark several"));
        }
        if let Some(shortcut) = &self.shortcut {
            hints.push(shortcut.hint);
        }
        hints.extend([("⏎", "choose"), ("esc", "cancel")]);
        hints
    }

    /// Returns where the caret is.
    pub fn draw(&mut self, theme: Theme, surface: Surface<'_>) -> Position {
        let Surface { buffer, area: screen, targets, .. } = surface;
        let width = MAX_WIDTH.min(screen.width);
        // The frame and its padding take two columns at each side.
        let notes = theme.wrap(&self.notes(), width.saturating_sub(4));
        // The typed text takes the first line, and the notes come between it and the list.
        let list_top = 1 + notes.len();

        // The height is that of the whole list, so that it does not jump while the user types.
        let most_rows =
            if self.preview.is_some() { self.items.len() + 1 } else { self.items.len() };
        let frame_height = 2;
        let height = frame_height + list_top + most_rows.min(MAX_LISTED_ROWS);
        let inner = self.draw_frame(theme, buffer, paint::centred(screen, width, height as u16));

        let (typed_line, caret) = self.typed_line(theme, inner);
        paint::put(buffer, inner, [typed_line].into_iter().chain(notes));

        let list_height = inner.height.saturating_sub(list_top as u16);
        for (offset, row) in self.cursor.window(self.rows.len(), list_height).enumerate() {
            let place = paint::row(inner, list_top + offset);
            paint::put(buffer, place, [self.row_line(row, place.width.into(), theme)]);
            targets.push((place, ClickTarget::Choice(row)));
        }
        if self.rows.is_empty() && !self.items.is_empty() {
            let line = Spans::styled(format!("  {NO_MATCH}"), DIM);
            paint::put(buffer, paint::row(inner, list_top), [line]);
        }
        caret
    }

    /// Returns the area inside the frame.
    fn draw_frame(&self, theme: Theme, buffer: &mut Buffer, area: Rect) -> Rect {
        paint::clear(buffer, area);
        let inner = theme.pane(buffer, area, paint::title(&self.title), true);
        theme.put_keys(buffer, area, &self.hints());
        inner
    }

    fn notes(&self) -> Vec<Line> {
        let mut notes = Vec::new();
        if !self.help.is_empty() {
            notes.push(Tone::Dim.line(&self.help));
        }
        if let Some(error) = &self.error {
            notes.push(Tone::Bad.line(error));
        }
        notes
    }

    /// The typed text and its caret. The start of the text is cut off if the caret would not fit.
    fn typed_line(&self, theme: Theme, inner: Rect) -> (Spans<'static>, Position) {
        let text = self.input.value();
        let before_caret: String = text.chars().take(self.input.cursor()).collect();
        let room = usize::from(inner.width).saturating_sub(MARGIN + 1);
        let mut starts = before_caret.char_indices().map(|(start, _)| start);
        let start = starts.find(|start| paint::width(&before_caret[*start..]) <= room);
        let start = start.unwrap_or(before_caret.len());

        let line = Spans::from(vec![
            Span::styled("› ", theme.key()),
            Span::raw(printable(&text[start..]).into_owned()),
        ]);
        let column = MARGIN + paint::width(&before_caret[start..]);
        (line, Position::new(inner.x.saturating_add(column as u16), inner.y))
    }

    fn row_line(&self, row: usize, width: usize, theme: Theme) -> Spans<'static> {
        let line = match &self.rows[row] {
            PickerRow::TypedText => Spans::raw(paint::fitted(&self.meaning_of_text(), width)),
            PickerRow::Item(found) => self.item_line(found, width, theme),
        };
        if row == self.cursor.at { line.style(SELECTED) } else { line }
    }

    /// The row for the typed text: what it would mean as the answer, or what is wrong with it.
    fn meaning_of_text(&self) -> String {
        let text = self.input.value();
        let Some(preview) = &self.preview else { return format!("  {text}") };
        match preview(text) {
            Ok(meaning) => format!("  {meaning}"),
            Err(fault) => format!("✗ {fault}"),
        }
    }

    fn item_line(&self, found: &FuzzyMatch, width: usize, theme: Theme) -> Spans<'static> {
        let item = &self.items[found.index];
        let is_selected = self.selected() == Some(found.index);
        let is_marked = self.marks.as_ref().is_some_and(|marks| marks.contains(&found.index));

        // The label is sure of up to half the width, and gets all that the detail leaves.
        let label_width = paint::width(&item.label).min(width / 2);
        let detail = clipped(&item.detail, width.saturating_sub(label_width + 2 * MARGIN));
        let label =
            paint::fitted(&item.label, width.saturating_sub(MARGIN + paint::width(&detail)));

        let mut spans = vec![Span::raw(if is_marked { "✓ " } else { "  " })];
        let matched_style = if is_selected { paint::BOLD.underlined() } else { theme.matched() };
        spans.extend(highlighted(&label, &found.positions, matched_style));
        let detail_tone = if is_selected { Tone::Plain } else { item.tone };
        spans.push(Span::styled(detail.into_owned(), theme.tone(detail_tone)));
        Spans::from(spans)
    }
}

/// The label, with a style on the characters at these positions.
fn highlighted(label: &str, positions: &[usize], style: Style) -> Vec<Span<'static>> {
    let mut spans: Vec<Span<'static>> = Vec::new();
    for (position, c) in label.chars().enumerate() {
        let style = if positions.contains(&position) { style } else { Style::new() };
        match spans.last_mut() {
            Some(last) if last.style == style => last.content.to_mut().push(c),
            _ => spans.push(Span::styled(c.to_string(), style)),
        }
    }
    spans
}
