//! The GQL line: colours from the lexer, faults underlined in place, completion by grammar position.

use crossterm::event::{Event, KeyEvent};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line as Spans, Span};
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;
use unicode_segmentation::UnicodeSegmentation;

use super::app::{App, Effect, Focus};
use super::input::Target;
use super::jobs::Lane;
use super::paint::{self, BOLD, DIM, SELECTED};
use super::picker::fuzzy;
use crate::explore::Tone;
use crate::model::text::printable;
use crate::query::lexer::{self, TokenKind};
use crate::query::{self, Expected, Literal, quote_name};
use crate::rules::{self, Severity};

const MAX_COMPLETIONS: usize = 8;
const MAX_LINES: usize = 4;
const LEAD: &str = " GQL › ";

#[derive(Default)]
pub struct Editor {
    input: Input,
    completions: Vec<String>,
    selected: usize,
    /// Where the word that a completion replaces starts.
    word_start: usize,
    /// How far back in history Up has gone.
    recalled: usize,
}

impl Editor {
    pub fn show(&mut self, gql: &str) {
        self.input = Input::new(gql.to_owned());
        self.completions.clear();
    }

    /// In bytes.
    fn caret(&self) -> usize {
        self.input
            .value()
            .char_indices()
            .nth(self.input.cursor())
            .map_or(self.input.value().len(), |(at, _)| at)
    }

    fn replace_before_caret(&mut self, from: usize, text: &str) {
        let (old, caret) = (self.input.value(), self.caret());
        let head = format!("{}{text}", &old[..from.min(caret)]);
        self.input =
            Input::new(format!("{head}{}", &old[caret..])).with_cursor(head.chars().count());
    }

    pub fn hints(&self) -> Vec<(&'static str, &'static str)> {
        match self.completions.is_empty() {
            true => vec![
                ("⏎", "done"),
                ("tab", "complete"),
                ("↑↓", "history"),
                ("ctrl-u", "clear"),
                ("ctrl-x", "$EDITOR"),
            ],
            false => vec![("tab", "accept"), ("↑↓", "move"), ("esc", "close"), ("⏎", "done")],
        }
    }
}

/// The GQL cut into screen lines, and where a byte offset falls among them.
struct Layout {
    lines: Vec<Spans<'static>>,
    caret: (usize, usize),
    fault: Option<(usize, usize)>,
}

impl App {
    pub fn press_in_editor(&mut self, name: &str, key: KeyEvent) {
        let offered = self.editor.completions.len();
        match name {
            "esc" if offered > 0 => self.editor.completions.clear(),
            "esc" | "enter" | "backtab" => {
                self.set_focus(Focus::Filters);
                if name == "enter"
                    && self.current.query.as_ref().is_some_and(|query| !query.unbound().is_empty())
                {
                    self.bind_values();
                }
            }
            "tab" if offered > 0 => {
                let chosen = self.editor.completions[self.editor.selected].clone();
                self.editor.replace_before_caret(
                    self.editor.word_start,
                    &format!("{chosen}{}", if chosen.ends_with('(') { "" } else { " " }),
                );
                self.typed();
            }
            "tab" => self.complete(true),
            "down" if offered > 0 => self.editor.selected = (self.editor.selected + 1) % offered,
            "up" if offered > 0 => {
                self.editor.selected = (self.editor.selected + offered - 1) % offered
            }
            "up" | "down" => self.recall(if name == "up" { 1 } else { -1 }),
            "ctrl-x" => self.edit_gql_outside(),
            "ctrl-z" => self.travel(true),
            _ => match self.editor.input.handle_event(&Event::Key(key)) {
                Some(change) if change.value => self.typed(),
                _ => self.editor.completions.clear(),
            },
        }
    }

    fn typed(&mut self) {
        self.request.gql = self.editor.input.value().to_owned();
        self.refresh();
        self.complete(false);
    }

    fn recall(&mut self, back: isize) {
        let history = self.workspace.history().unwrap_or_default();
        let is_newest = self.editor.recalled == 0 && history.first() == Some(&self.request.gql);
        self.editor.recalled = self
            .editor
            .recalled
            .saturating_add_signed(back * (1 + isize::from(is_newest)))
            .min(history.len());
        if let Some(gql) = self.editor.recalled.checked_sub(1).and_then(|at| history.get(at)) {
            self.set_text(gql);
        }
    }

    pub fn leave_editor(&mut self) {
        self.editor.completions.clear();
        self.editor.recalled = 0;
        if self.current.query.is_some() {
            let (workspace, gql) = (self.workspace.clone(), self.request.gql.clone());
            self.jobs.start(Lane::History, move |job| workspace.remember(&gql, &job.progress));
        }
    }

    /// Outside the GQL line, pasted text replaces the query, unless it recommends an index.
    pub fn paste(&mut self, text: &str) {
        if text.len() > query::MAX_BYTES {
            return self.say(Tone::Bad, "✗ that is over the limit of 1 MiB");
        }
        if self.offer_pasted_indexes(text) {
            return;
        }
        let line =
            if text.contains(['\n', '\r']) { lexer::on_one_line(text) } else { text.to_owned() };
        self.checkpoint();
        if self.focus == Focus::Gql {
            self.editor.replace_before_caret(usize::MAX, &line);
            self.typed();
        } else {
            self.set_text(&line);
        }
    }

    pub fn edit_gql_outside(&mut self) {
        let then = |app: &mut Self, text: String| {
            app.checkpoint();
            app.set_text(&lexer::on_one_line(&text));
            Ok(())
        };
        self.effects.push(Effect::Edit {
            text: format!("{}\n", self.request.gql),
            extension: ".gql",
            then: Box::new(then),
        });
    }

    /// Unless `asked`, only once a word has been started.
    fn complete(&mut self, asked: bool) {
        let before = self.editor.input.value()[..self.editor.caret()].to_owned();
        let open = lexer::tokens(&before).last().filter(|token| {
            token.span.end == before.len()
                && matches!(token.kind, TokenKind::Word | TokenKind::Unclosed)
        });
        let mut start = open.map_or(before.len(), |token| token.span.start);
        while before[..start].ends_with('.') {
            start = before[..start - 1].trim_end_matches(lexer::is_name_char).len();
        }
        let word = &before[start..];
        let expectations =
            query::expectations(&before[..start], self.request.default_kind.as_deref());
        let mut candidates = Vec::new();
        for expected in expectations.next.iter().filter(|_| asked || !word.is_empty()) {
            match expected {
                Expected::Text(text) if !text.starts_with(char::is_lowercase) => {
                    candidates.push((*text).to_owned())
                }
                Expected::Text(_) => {}
                Expected::Kind => candidates.extend(
                    self.workspace
                        .snapshot()
                        .kinds()
                        .filter(|kind| kind.namespace == self.request.namespace)
                        .map(|kind| quote_name(&kind.name)),
                ),
                Expected::Property => {
                    candidates.extend(self.property_items().0.iter().map(|name| quote_name(name)))
                }
                Expected::Value => match expectations
                    .property
                    .as_ref()
                    .map(|property| (property, self.distributions.get(property)))
                {
                    Some((_, Some(known))) => candidates
                        .extend(known.top.iter().map(|(value, _)| Literal(value).to_string())),
                    Some((property, None)) => {
                        self.with_distribution(property, move |app, _| app.complete(asked))
                    }
                    None => {}
                },
            }
        }
        let matches = fuzzy(word, candidates.iter().map(String::as_str))
            .into_iter()
            .map(|(at, _)| candidates[at].clone());
        self.editor.completions =
            matches.take(MAX_COMPLETIONS).filter(|_| self.focus == Focus::Gql).collect();
        if self.editor.completions.first().is_some_and(|best| best == word) {
            self.editor.completions.clear();
        }
        (self.editor.selected, self.editor.word_start) = (0, start);
    }

    fn token_style(&self, token: &lexer::Token<'_>) -> Style {
        match token.kind {
            TokenKind::Word if lexer::is_keyword(token.text) => {
                self.theme.ink(paint::VIOLET).patch(BOLD)
            }
            TokenKind::String | TokenKind::Unclosed => self.theme.ink(paint::GREEN),
            TokenKind::Number | TokenKind::Binding => self.theme.ink(paint::BLUE),
            TokenKind::Comment => DIM,
            _ => Style::new(),
        }
    }

    fn lay_out(&self, cells: usize) -> Layout {
        let (text, caret) = (self.editor.input.value(), self.editor.caret());
        let faults: Vec<_> = self
            .current
            .diagnostics
            .iter()
            .filter(|it| it.rule.severity != Severity::Note && self.current.request.gql == text)
            .collect();
        let syntax = faults
            .iter()
            .find(|it| it.rule.id == rules::SYNTAX.id)
            .and_then(|it| it.spans.first())
            .map(|span| span.start);
        let mut tokens = lexer::tokens(text).peekable();
        let (mut layout, mut used) =
            (Layout { lines: vec![Spans::default()], caret: (0, 0), fault: None }, 0);
        for (at, grapheme) in text.grapheme_indices(true).chain([(text.len(), " ")]) {
            while tokens.next_if(|token| token.span.end <= at).is_some() {}
            let token = tokens.peek().filter(|token| token.span.start <= at);
            let shown = printable(grapheme).into_owned();
            let whole_word = token
                .filter(|token| token.span.start == at && token.text.len() < cells / 2)
                .map_or(0, |token| paint::width(token.text));
            if used + paint::width(&shown).max(whole_word) > cells + usize::from(shown == " ")
                && used > 0
            {
                if layout.lines.len() >= MAX_LINES && at > caret {
                    break;
                }
                layout.lines.push(Spans::default());
                used = 0;
            }
            let here = (layout.lines.len() - 1, used);
            layout.caret = if at <= caret { here } else { layout.caret };
            layout.fault =
                if syntax.is_some_and(|fault| at <= fault) { Some(here) } else { layout.fault };
            let mut style = token.map(|token| self.token_style(token)).unwrap_or_default();
            if let Some(fault) =
                faults.iter().find(|it| it.spans.iter().any(|span| span.range().contains(&at)))
            {
                style = style
                    .patch(self.theme.tone(Tone::of_diagnostic(fault).0))
                    .add_modifier(Modifier::UNDERLINED);
            }
            used += paint::width(&shown);
            layout.lines[here.0].push_span(Span::styled(shown, style));
        }
        layout
    }

    fn editor_lines(&self, width: u16) -> (Vec<Spans<'static>>, (usize, usize)) {
        let cells = usize::from(width).saturating_sub(paint::width(LEAD) + 1).max(1);
        let Layout { mut lines, mut caret, fault } = self.lay_out(cells);
        let first = (caret.0 + 1).saturating_sub(MAX_LINES);
        lines = lines.into_iter().skip(first).take(MAX_LINES).collect();
        caret.0 -= first;
        if let Some(((line, column), error)) = fault.zip(self.current.diagnostics.first()) {
            let (message, room) = (printable(&error.message), cells.saturating_sub(column + 2));
            let text = match paint::width(&message) {
                needed if needed > room && column > room => format!(
                    "{:>column$}^",
                    crate::model::text::clipped(&format!("{message} "), column)
                ),
                _ => format!("{:column$}^ {}", "", paint::fitted(&message, room)),
            };
            let below = (line + 1).saturating_sub(first).min(lines.len());
            lines.insert(below, Spans::styled(text, self.theme.tone(Tone::Bad)));
            caret.0 += usize::from(below <= caret.0);
        }
        (lines, caret)
    }

    pub fn editor_height(&self, width: u16) -> u16 {
        self.editor_lines(width).0.len() as u16
    }

    /// Drawn last, since its completions hang over the pane below.
    pub fn draw_editor(&mut self, frame: &mut Frame<'_>, area: Rect) {
        let editing = self.focus == Focus::Gql && self.overlay.is_none();
        let (lines, (line, column)) = self.editor_lines(area.width);
        let lead = (paint::width(LEAD) as u16).min(area.width);
        let text = Rect { x: area.x + lead, width: area.width - lead, ..area };
        paint::put(
            frame.buffer_mut(),
            area,
            [Spans::from(Span::styled(LEAD, if editing { self.theme.key() } else { DIM }))],
        );
        paint::put(frame.buffer_mut(), text, lines);
        self.targets.push((area, Target::Pane(Focus::Gql)));
        if !editing {
            return;
        }
        let x = text.x.saturating_add(column as u16);
        frame.set_cursor_position((x, area.y.saturating_add(line as u16)));
        let completions = &self.editor.completions;
        let Some(widest) = completions.iter().map(|it| paint::width(it).min(48)).max() else {
            return;
        };
        let width = widest as u16 + 4;
        let menu = Rect::new(
            x.min(area.right().saturating_sub(width)),
            area.bottom(),
            width,
            completions.len() as u16 + 2,
        )
        .intersection(frame.area());
        paint::clear(frame.buffer_mut(), menu);
        let inner = self.theme.pane(frame.buffer_mut(), menu, "", false);
        let style = |at| if at == self.editor.selected { SELECTED } else { Style::new() };
        paint::put(
            frame.buffer_mut(),
            inner,
            completions
                .iter()
                .enumerate()
                .map(|(at, it)| Spans::styled(paint::fitted(it, widest), style(at))),
        );
    }
}
