//! Where each pane goes, and the lines at the top and the bottom.

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line as Spans, Span};

use super::app::{App, Focus, Overlay};
use super::commands::Scope;
use super::input::Target;
use super::paint::{self, BOLD, DIM, SELECTED};
use super::views::View;
use crate::explore::Tone;
use crate::model::text::{counted, printable, thousands};

/// From this width and height the plan has a pane of its own.
const ROOMY: (u16, u16) = (100, 30);

impl App {
    /// The trace needs the height, so it starts out zoomed.
    pub fn is_zoomed(&self) -> bool {
        self.zoomed != (self.view == View::Trace)
    }

    pub fn draw(&mut self, frame: &mut Frame<'_>) {
        self.targets.clear();
        let screen = frame.area();
        let [header, body, footer] =
            Layout::vertical([Length(1), Fill(1), Length(1)]).areas(screen);
        if self.learning.as_ref().is_none_or(|learning| learning.has_predicted)
            || self.overlay.is_none()
        {
            self.draw_header(frame.buffer_mut(), header);
            self.draw_body(frame, body);
        }
        if self.overlay.is_some() {
            self.targets.clear();
        }
        match &mut self.overlay {
            Some(Overlay::Picker(picker)) => {
                picker.draw(frame, body, self.theme, &mut self.targets)
            }
            Some(Overlay::Sheet(sheet)) => sheet.draw(frame.buffer_mut(), body, self.theme),
            None => {}
        }
        self.draw_footer(frame.buffer_mut(), footer);
    }

    fn draw_body(&mut self, frame: &mut Frame<'_>, body: Rect) {
        let [task, body] =
            Layout::vertical([Length(self.task_height(body.width)), Fill(1)]).areas(body);
        self.draw_task(frame.buffer_mut(), task);
        let is_roomy = body.width >= ROOMY.0 && body.height + 2 >= ROOMY.1;
        let is_cramped = !is_roomy && self.view != View::Results && self.focus == Focus::View;
        let filters = self.builder_rows().len().min(100) as u16 + 2;
        let top = match is_roomy {
            _ if self.is_zoomed() || (is_cramped && self.view != View::Indexes) => 0,
            true => (body.height / 2).min(20.max(filters + 12)),
            false => (body.height / 2).min(filters.max(if is_cramped { 7 } else { 11 })),
        };
        let summary = u16::from(!is_roomy && top > 0);
        let [top, gql, summary, view] = Layout::vertical([
            Length(top),
            Length(self.editor_height(body.width)),
            Length(summary),
            Fill(1),
        ])
        .areas(body);
        let buffer = frame.buffer_mut();
        let [left, right] = Layout::horizontal([Percentage(45), Fill(1)]).areas(top);
        if is_roomy {
            let [filters, why] =
                Layout::vertical([Length(filters.min(top.height / 2)), Fill(1)]).areas(left);
            self.draw_builder(buffer, filters);
            self.draw_why(buffer, why, false);
            self.draw_plan_pane(buffer, right);
        } else {
            self.draw_builder(buffer, left);
            self.draw_why(buffer, right, true);
            self.draw_plan_line(buffer, summary);
        }
        self.draw_view(buffer, view);
        self.draw_editor(frame, gql);
    }

    fn draw_header(&mut self, buffer: &mut Buffer, area: Rect) {
        let mut right = area.right();
        for (profile, verdict) in self.verdicts.into_iter().rev() {
            let style = self.theme.tone(Tone::of_verdict(verdict));
            let label = Span::styled(
                format!(" {} {} ", profile.name, verdict.mark()),
                if profile == self.request.profile {
                    style.patch(SELECTED).patch(BOLD)
                } else {
                    style
                },
            );
            let left = right.saturating_sub(label.width() as u16);
            let place = Rect { x: left, width: right - left, ..area };
            paint::put(buffer, place, [label.into()]);
            self.targets.push((place, Target::Profile(profile)));
            right = left;
        }
        let namespace = Some(&self.request.namespace)
            .filter(|name| !name.is_empty())
            .map(|name| format!(" in {name}"))
            .unwrap_or_default();
        let kept = self
            .workspace
            .path()
            .and_then(|path| path.file_name())
            .map_or("temporary".into(), |name| name.to_string_lossy());
        let entities = self
            .tree
            .kind
            .as_ref()
            .map(|_| format!(" · {}", counted(self.stats().entities, "entity")))
            .unwrap_or_default();
        let mut spans = vec![
            Span::styled(" dslens ", self.theme.key()),
            Span::styled(printable(&format!(" {}{namespace}", self.kind())).into_owned(), BOLD),
            Span::styled(entities, DIM),
            Span::styled(format!(" · {}", printable(&kept)), DIM),
        ];
        let room = right.saturating_sub(area.x + 1);
        while spans.len() > 2 && spans.iter().map(Span::width).sum::<usize>() > usize::from(room) {
            spans.pop();
        }
        paint::put(buffer, Rect { width: room, ..area }, [spans.into()]);
    }

    fn draw_footer(&mut self, buffer: &mut Buffer, area: Rect) {
        // A quick job comes and goes between frames; only one that names a stage is worth showing.
        let working = self
            .jobs
            .progress()
            .map(crate::model::Progress::read)
            .filter(|(stage, done, _)| !stage.is_empty() && *done > 20_000);
        if let Some((stage, done, total)) = working
            .filter(|_| self.overlay.is_none() && self.focus != Focus::Gql && self.status.is_none())
        {
            let amount = if total == 0 {
                thousands(done)
            } else {
                format!("{} {}%", paint::bar(done, total, 20), done.min(total) * 100 / total)
            };
            let spans = vec![
                Span::styled(
                    format!(" {} {amount}  ", printable(&stage)),
                    self.theme.tone(Tone::Accent),
                ),
                Span::styled("esc", self.theme.key()),
                Span::styled(" cancels", DIM),
            ];
            return paint::put(buffer, area, [spans.into()]);
        }
        if let Some(status) = &self.status {
            return paint::put(
                buffer,
                area,
                [Spans::styled(
                    format!(
                        " {}",
                        paint::fitted(&status.text, usize::from(area.width).saturating_sub(1))
                    ),
                    self.theme.tone(status.tone),
                )],
            );
        }
        let commands = self.available().filter(|command| {
            !command.hint.is_empty() && (self.overlay.is_some() || self.focus != Focus::Gql)
        });
        let fixed = match &self.overlay {
            Some(Overlay::Picker(picker)) => picker.hints(),
            Some(Overlay::Sheet(sheet)) => sheet.hints(),
            None if self.focus == Focus::Gql => self.editor.hints(),
            None => Vec::new(),
        };
        let mut hints: Vec<_> = commands
            .map(|it| (it.shown_key(), it.hint, Some(it)))
            .chain(fixed.into_iter().map(|(key, hint)| (key, hint, None)))
            .collect();
        // On the kind's line there is nothing to remove yet, so adding comes first.
        if self.focus == Focus::Filters && self.builder_row == 0 {
            hints.sort_by_key(|(key, _, command)| {
                command.is_some_and(|it| it.scope == Scope::Filters)
                    || [":", "?", "q"].contains(key)
            });
        }
        // The last few lead to all the others, so hints are dropped from before them.
        let cells = |(key, hint, _): &(&str, &str, _)| paint::width(key) + paint::width(hint) + 3;
        while hints.len() > 3 && hints.iter().map(cells).sum::<usize>() > usize::from(area.width) {
            hints.remove(hints.len() - 4);
        }
        let mut x = area.x;
        for hint @ (key, text, command) in &hints {
            let place = Rect { x, width: cells(hint) as u16, ..area }.intersection(area);
            paint::put(
                buffer,
                place,
                [vec![
                    Span::styled(format!(" {key} "), self.theme.key()),
                    Span::styled(*text, DIM),
                ]
                .into()],
            );
            self.targets.extend(command.map(|command| (place, Target::Command(command.run))));
            x = place.right();
        }
    }
}
