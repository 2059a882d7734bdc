//! The GQL as lines on the screen: coloured by the lexer, with faults underlined in place, and with
//! a syntax error's message on a line of its own below the fault.

use ratatui::style::{Modifier, Style};
use ratatui::text::{Line as Spans, Span};
use unicode_segmentation::UnicodeSegmentation;

use crate::model::text::{clipped, printable};
use crate::present::Tone;
use crate::query::lexer::{self, Token, TokenKind};
use crate::rules::{self, Severity};
use crate::tui::paint::{self, BOLD, DIM, Theme};
use crate::tui::session::Session;

/// Longer text scrolls, to keep the caret in view.
const MAX_LINES: usize = 4;

#[derive(Clone, Copy, Default)]
pub struct TextCell {
    pub line: usize,
    pub column: usize,
}

pub struct GqlLines {
    pub lines: Vec<Spans<'static>>,
    pub caret: TextCell,
}

/// `caret` is a byte offset into `text`, and `cells` is the width of a line.
pub fn lay_out(session: &Session, text: &str, caret: usize, cells: usize) -> GqlLines {
    let (GqlLines { mut lines, mut caret }, syntax_error) = wrap(session, text, caret, cells);

    let first_shown = (caret.line + 1).saturating_sub(MAX_LINES);
    lines.drain(..first_shown);
    lines.truncate(MAX_LINES);
    caret.line -= first_shown;

    if let Some(fault) = syntax_error
        && let Some(error) = session.judged().diagnostics.first()
    {
        let pointer = pointer_line(&printable(&error.message), fault.column, cells);
        let below_fault = (fault.line + 1).saturating_sub(first_shown).min(lines.len());
        lines.insert(below_fault, Spans::styled(pointer, session.theme.tone(Tone::Bad)));
        if below_fault <= caret.line {
            caret.line += 1;
        }
    }
    GqlLines { lines, caret }
}

/// A `^` at the column, with the message at its right, or at its left if there is more room there.
fn pointer_line(message: &str, column: usize, cells: usize) -> String {
    let room_at_right = cells.saturating_sub(column + "^ ".len());
    if paint::width(message) > room_at_right && column > room_at_right {
        format!("{:>column$}^", clipped(&format!("{message} "), column))
    } else {
        format!("{:column$}^ {}", "", paint::fitted(message, room_at_right))
    }
}

/// Cuts the text into lines, as far as any could be shown. Also finds where a syntax error starts.
fn wrap(session: &Session, text: &str, caret: usize, cells: usize) -> (GqlLines, Option<TextCell>) {
    let diagnostics = session.judged().diagnostics.iter();
    let faults: Vec<_> = diagnostics.filter(|it| it.rule.severity != Severity::Note).collect();
    let syntax_error = faults.iter().find(|fault| fault.rule.id == rules::SYNTAX.id);
    let error_offset = syntax_error.and_then(|error| error.spans.first()).map(|span| span.start);

    let mut wrapped = GqlLines { lines: vec![Spans::default()], caret: TextCell::default() };
    let mut error_cell = None;
    let mut next_cell = TextCell::default();
    let mut tokens = lexer::tokens(text).peekable();

    // The space after the text is where the caret rests when it is at the end.
    for (offset, grapheme) in text.grapheme_indices(true).chain([(text.len(), " ")]) {
        while tokens.next_if(|token| token.span.end <= offset).is_some() {}
        let token = tokens.peek().filter(|token| token.span.start <= offset);
        let shown = printable(grapheme).into_owned();

        let needed = cells_needed(&shown, token.filter(|it| it.span.start == offset), cells);
        if next_cell.column > 0 && next_cell.column + needed > cells {
            if wrapped.lines.len() >= MAX_LINES && offset > caret {
                break;
            }
            wrapped.lines.push(Spans::default());
            next_cell = TextCell { line: next_cell.line + 1, column: 0 };
        }

        if offset <= caret {
            wrapped.caret = next_cell;
        }
        if error_offset.is_some_and(|error_offset| offset <= error_offset) {
            error_cell = Some(next_cell);
        }

        let mut style = token.map(|token| token_style(session.theme, token)).unwrap_or_default();
        let fault = faults.iter().find(|it| it.spans.iter().any(|it| it.range().contains(&offset)));
        if let Some(fault) = fault {
            let (tone, _) = Tone::of_diagnostic(fault);
            style = style.patch(session.theme.tone(tone)).add_modifier(Modifier::UNDERLINED);
        }
        next_cell.column += paint::width(&shown);
        wrapped.lines[next_cell.line].push_span(Span::styled(shown, style));
    }
    (wrapped, error_cell)
}

/// How many cells must be left on a line for a grapheme to go there. A short token is not split,
/// so its first grapheme needs room for all of it. A space may hang in the caret's spare cell.
fn cells_needed(shown: &str, starts_token: Option<&Token<'_>>, cells: usize) -> usize {
    let mut needed = paint::width(shown);
    if let Some(token) = starts_token
        && token.text.len() < cells / 2
    {
        needed = needed.max(paint::width(token.text));
    }
    if shown == " " { needed.saturating_sub(1) } else { needed }
}

fn token_style(theme: Theme, token: &Token<'_>) -> Style {
    match token.kind {
        TokenKind::Word if lexer::is_keyword(token.text) => theme.ink(paint::VIOLET).patch(BOLD),
        TokenKind::String | TokenKind::Unclosed => theme.ink(paint::GREEN),
        TokenKind::Number | TokenKind::Binding => theme.ink(paint::BLUE),
        TokenKind::Comment => DIM,
        _ => Style::new(),
    }
}
