//! The GQL line: colours from the lexer, faults underlined in place, completion by grammar position.

use crossterm::event::{Event, KeyEvent};
use ratatui::layout::{Position, Rect};
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line as Spans, Span};
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;
use unicode_segmentation::UnicodeSegmentation;

use super::action::{Action, Effect};
use super::jobs::Lane;
use super::paint::{self, BOLD, DIM, SELECTED, Theme};
use super::picker::fuzzy;
use super::session::Session;
use super::surface::{Focus, Surface, Target};
use super::{clauses, compose};
use crate::model::text::printable;
use crate::present::Tone;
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
    /// Whether Tab asked for the completions, which then come before a word is started.
    was_asked: bool,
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

pub fn edit_outside(session: &Session) -> Action {
    let then = Box::new(|text: String| Action::SetText(lexer::on_one_line(&text)));
    Action::Terminal(Effect::Edit {
        text: format!("{}\n", session.draft.text()),
        extension: ".gql",
        then,
    })
}

impl Editor {
    pub fn press(&mut self, session: &Session, name: &str, key: KeyEvent) -> Action {
        let offered = self.completions.len();
        match name {
            "esc" if offered > 0 => self.completions.clear(),
            "enter" if session.judged().query().is_some_and(|it| !it.unbound().is_empty()) => {
                return Action::Focus(Focus::Filters).and(clauses::bind_values(session));
            }
            "esc" | "enter" | "backtab" => return Action::Focus(Focus::Filters),
            "tab" if offered > 0 => {
                let chosen = &self.completions[self.selected];
                let text = format!("{chosen}{}", if chosen.ends_with('(') { "" } else { " " });
                self.replace_before_caret(self.word_start, &text);
                return self.typed();
            }
            "tab" => {
                self.was_asked = true;
                return self.complete(session);
            }
            "down" if offered > 0 => self.selected = (self.selected + 1) % offered,
            "up" if offered > 0 => self.selected = (self.selected + offered - 1) % offered,
            "up" => return self.recall(session, 1),
            "down" => return self.recall(session, -1),
            "ctrl-x" => return edit_outside(session),
            "ctrl-z" => return Action::Undo,
            _ => match self.input.handle_event(&Event::Key(key)) {
                Some(change) if change.value => return self.typed(),
                _ => self.completions.clear(),
            },
        }
        Action::Nothing
    }

    pub fn paste(&mut self, text: &str) -> Action {
        self.replace_before_caret(usize::MAX, text);
        Action::Checkpoint.and(self.typed())
    }

    fn typed(&mut self) -> Action {
        self.was_asked = false;
        Action::Typed(self.input.value().to_owned())
    }

    fn recall(&mut self, session: &Session, back: isize) -> Action {
        let history = session.workspace.history().unwrap_or_default();
        let is_newest =
            self.recalled == 0 && history.first().is_some_and(|it| it == session.draft.text());
        self.recalled = self
            .recalled
            .saturating_add_signed(back * (1 + isize::from(is_newest)))
            .min(history.len());
        match self.recalled.checked_sub(1) {
            Some(at) => Action::SetText(history[at].clone()),
            None => Action::Nothing,
        }
    }

    /// The query goes into history.
    pub fn leave(&mut self, session: &Session) -> Action {
        self.completions.clear();
        self.recalled = 0;
        if session.judged().query().is_none() {
            return Action::Nothing;
        }
        let (workspace, gql) = (session.workspace.clone(), session.draft.text().to_owned());
        Action::work(Lane::History, move |progress| {
            workspace.remember(&gql, progress).map(|()| Action::Nothing)
        })
    }

    /// Asks for a property's values to be counted, if it needs them.
    pub fn complete(&mut self, session: &Session) -> Action {
        let before = self.input.value()[..self.caret()].to_owned();
        let open = lexer::tokens(&before).last().filter(|token| {
            token.span.end == before.len()
                && matches!(token.kind, TokenKind::Word | TokenKind::Unclosed)
        });
        let mut start = open.map_or(before.len(), |token| token.span.start);
        while before[..start].ends_with('.') {
            start = before[..start - 1].trim_end_matches(lexer::is_name_char).len();
        }
        let word = &before[start..];
        let expectations = query::expectations(&before[..start], session.draft.defaults());
        let (mut candidates, mut action) = (Vec::new(), Action::Nothing);
        for expected in expectations.next.iter().filter(|_| self.was_asked || !word.is_empty()) {
            match (expected, &expectations.property) {
                (Expected::Text(text), _) if !text.starts_with(char::is_lowercase) => {
                    candidates.push((*text).to_owned())
                }
                (Expected::Kind, _) => {
                    let snapshot = session.workspace.snapshot();
                    let here = snapshot.kinds_in(session.partition());
                    candidates.extend(here.map(|kind| quote_name(&kind.name)));
                }
                (Expected::Property, _) => candidates
                    .extend(compose::property_items(session).0.iter().map(|it| quote_name(it))),
                (Expected::Value, Some(property)) => match session.distributions.get(property) {
                    Some(known) => {
                        candidates.extend(known.top.iter().map(|(it, _)| Literal(it).to_string()))
                    }
                    None => action = Action::Count(property.clone()),
                },
                _ => {}
            }
        }
        let matches = fuzzy(word, candidates.iter().map(String::as_str)).into_iter();
        self.completions =
            matches.take(MAX_COMPLETIONS).map(|(at, _)| candidates[at].clone()).collect();
        if self.completions.first().is_some_and(|best| best == word) {
            self.completions.clear();
        }
        (self.selected, self.word_start) = (0, start);
        action
    }

    fn lay_out(&self, session: &Session, cells: usize) -> Layout {
        let (text, caret) = (self.input.value(), self.caret());
        let faults: Vec<_> = session
            .judged()
            .diagnostics
            .iter()
            .filter(|it| it.rule.severity != Severity::Note)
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
            let mut style =
                token.map(|token| token_style(session.theme, token)).unwrap_or_default();
            if let Some(fault) =
                faults.iter().find(|it| it.spans.iter().any(|span| span.range().contains(&at)))
            {
                style = style
                    .patch(session.theme.tone(Tone::of_diagnostic(fault).0))
                    .add_modifier(Modifier::UNDERLINED);
            }
            used += paint::width(&shown);
            layout.lines[here.0].push_span(Span::styled(shown, style));
        }
        layout
    }

    fn lines(&self, session: &Session, width: u16) -> (Vec<Spans<'static>>, (usize, usize)) {
        let cells = usize::from(width).saturating_sub(paint::width(LEAD) + 1).max(1);
        let Layout { mut lines, mut caret, fault } = self.lay_out(session, cells);
        let first = (caret.0 + 1).saturating_sub(MAX_LINES);
        lines = lines.into_iter().skip(first).take(MAX_LINES).collect();
        caret.0 -= first;
        if let Some(((line, column), error)) = fault.zip(session.judged().diagnostics.first()) {
            let (message, room) = (printable(&error.message), cells.saturating_sub(column + 2));
            let text = match paint::width(&message) {
                needed if needed > room && column > room => format!(
                    "{:>column$}^",
                    crate::model::text::clipped(&format!("{message} "), column)
                ),
                _ => format!("{:column$}^ {}", "", paint::fitted(&message, room)),
            };
            let below = (line + 1).saturating_sub(first).min(lines.len());
            lines.insert(below, Spans::styled(text, session.theme.tone(Tone::Bad)));
            caret.0 += usize::from(below <= caret.0);
        }
        (lines, caret)
    }

    pub fn height(&self, session: &Session, width: u16) -> u16 {
        self.lines(session, width).0.len() as u16
    }

    /// Drawn last, since its completions hang over the pane below.
    /// Returns where the caret is, if it has the focus.
    pub fn draw(&self, session: &Session, surface: Surface<'_>) -> Option<Position> {
        let Surface { buffer, area, targets, focused } = surface;
        let (lines, (line, column)) = self.lines(session, area.width);
        let lead = (paint::width(LEAD) as u16).min(area.width);
        let text = Rect { x: area.x + lead, width: area.width - lead, ..area };
        paint::put(
            buffer,
            area,
            [Spans::from(Span::styled(LEAD, if focused { session.theme.key() } else { DIM }))],
        );
        paint::put(buffer, text, lines);
        targets.push((area, Target::Pane(Focus::Gql)));
        if !focused {
            return None;
        }
        let x = text.x.saturating_add(column as u16);
        let caret = Position::new(x, area.y.saturating_add(line as u16));
        let completions = &self.completions;
        let Some(widest) = completions.iter().map(|it| paint::width(it).min(48)).max() else {
            return Some(caret);
        };
        let width = widest as u16 + 4;
        let menu = Rect::new(
            x.min(area.right().saturating_sub(width)),
            area.bottom(),
            width,
            completions.len() as u16 + 2,
        )
        .intersection(buffer.area);
        paint::clear(buffer, menu);
        let inner = session.theme.pane(buffer, menu, "", false);
        let style = |at| if at == self.selected { SELECTED } else { Style::new() };
        paint::put(
            buffer,
            inner,
            completions
                .iter()
                .enumerate()
                .map(|(at, it)| Spans::styled(paint::fitted(it, widest), style(at))),
        );
        Some(caret)
    }
}

fn token_style(theme: Theme, token: &lexer::Token<'_>) -> Style {
    match token.kind {
        TokenKind::Word if lexer::is_keyword(token.text) => theme.ink(paint::VIOLET).patch(BOLD),
        TokenKind::String | TokenKind::Unclosed => theme.ink(paint::GREEN),
        TokenKind::Number | TokenKind::Binding => theme.ink(paint::BLUE),
        TokenKind::Comment => DIM,
        _ => Style::new(),
    }
}
