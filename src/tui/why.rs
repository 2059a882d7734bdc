//! The Why pane: the verdict, its reasons, and the fixes that one key applies.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line as Spans, Span};

use super::app::App;
use super::input::Target;
use super::jobs::Lane;
use super::paint::{self, DIM};
use super::picker::Picker;
use crate::explore::{Line, Tone, Verdict, parse_key, rule_lines};
use crate::formats::index_file::yaml_item;
use crate::model::text::joined;
use crate::plan::Strategy;
use crate::rules;

impl App {
    /// The verdict in a line for each diagnostic.
    fn findings(&self) -> Vec<Line> {
        let report = &self.current;
        let accepted = (report.verdict == Verdict::Ok)
            .then(|| Tone::Good.line(format!("✓ {} runs this as written", report.profile().name)));
        let finding = |diagnostic: &rules::Diagnostic| {
            let (tone, mark) = Tone::of_diagnostic(diagnostic);
            let hint = if diagnostic.rule.id == rules::UNBOUND.id {
                "; press b to give it one"
            } else {
                ""
            };
            tone.line(format!("{mark} {}{hint}", diagnostic.message))
        };
        accepted.into_iter().chain(report.diagnostics.iter().map(finding)).collect()
    }

    /// `with_rewrite` is for screens that have no Plan pane to show it in.
    pub fn draw_why(&mut self, buffer: &mut Buffer, area: Rect, with_rewrite: bool) {
        let (theme, report) = (self.theme, &self.current);
        let verdict = Span::styled(
            format!("{} {} ", report.verdict.mark(), report.verdict.name()),
            theme.tone(Tone::of_verdict(report.verdict)),
        );
        let inner =
            theme.pane(buffer, area, Spans::from(vec![paint::title("Why ·"), verdict]), false);
        let height = usize::from(inner.height);

        // Fixes must show, so the findings give way to them, and the prose fills what is left.
        let mut fixes = Vec::new();
        for (number, fix) in report.fixes.iter().enumerate().take(9) {
            for (at, text) in paint::wrapped(
                &Tone::Plain.line(&fix.title).text,
                usize::from(inner.width).saturating_sub(4),
            )
            .into_iter()
            .take(3)
            .enumerate()
            {
                let key = if at == 0 {
                    Span::styled(format!(" {} ", number + 1), theme.key().patch(paint::SELECTED))
                } else {
                    Span::raw("   ")
                };
                fixes.push((number, Spans::from(vec![key, Span::raw(format!(" {text}"))])));
            }
        }
        let mut lines = theme.wrap(&self.findings(), inner.width);
        let yaml: Vec<_> = report
            .missing
            .iter()
            .flat_map(|missing| {
                yaml_item(&missing.index)
                    .lines()
                    .map(|line| Tone::Accent.line(format!("  {line}")))
                    .collect::<Vec<_>>()
            })
            .collect();
        lines.extend(theme.wrap(&yaml, inner.width));
        let mut is_cut = lines.len() + fixes.len() > height;
        lines.truncate(height.saturating_sub(fixes.len().min(height.div_ceil(3))));

        let rescue = report.route.as_ref().map(|route| match report.strategy() {
            Some(Strategy::AsWritten) => {
                Tone::Dim.line(format!("  using {}", joined(route.indexes(), ", ")))
            }
            Some(Strategy::Scan) => Tone::Warn.line("→ answered by reading every entity"),
            _ => Tone::Good.line(format!("→ {}; c shows how", report.route_title())),
        });
        let reason = report
            .diagnostics
            .first()
            .filter(|first| first.rule.id != rules::SYNTAX.id)
            .map(|first| Tone::Dim.line(format!("  {}", first.rule.reason)));
        let price: Vec<_> = report
            .fixes
            .first()
            .into_iter()
            .flat_map(|fix| fix.price.first())
            .map(|line| Tone::Dim.line(format!("    {line}")))
            .collect();
        let mut fitting = |extra: &[Line], taken: usize| {
            let wrapped = theme.wrap(extra, inner.width);
            let fits = taken + wrapped.len() <= height;
            is_cut |= !fits;
            if fits { wrapped } else { Vec::new() }
        };
        lines.extend(fitting(reason.as_slice(), lines.len() + fixes.len()));
        lines.extend(fitting(rescue.as_slice(), lines.len() + fixes.len()));
        let rewrites =
            report.route.iter().filter(|_| with_rewrite).flat_map(|route| &route.rewrite);
        let sent =
            rewrites.flat_map(|rewrite| &rewrite.queries).filter(|query| !query.filter.is_empty());
        let sent = theme.wrap(
            &sent.map(|query| Tone::Accent.line(format!("  {}", query.filter))).collect::<Vec<_>>(),
            inner.width,
        );
        let room = height.saturating_sub(lines.len() + fixes.len());
        lines.extend(sent.into_iter().take(room));
        let price = fitting(&price, lines.len() + fixes.len());
        let after_first = fixes.iter().take_while(|(number, _)| *number == 0).count();
        fixes.splice(after_first..after_first, price.into_iter().map(|line| (0, line)));
        for (number, line) in fixes {
            self.targets.push((paint::row(inner, lines.len()), Target::Fix(number)));
            lines.push(line);
        }
        paint::put(buffer, inner, lines);
        if is_cut || !report.diagnostics.is_empty() {
            let edge = Rect { y: area.bottom().saturating_sub(1), ..paint::row(inner, 0) }
                .intersection(area);
            paint::put(
                buffer,
                edge,
                [Spans::from(vec![
                    Span::styled(" w", theme.key().not_dim()),
                    Span::styled(" more ", DIM),
                ])
                .right_aligned()],
            );
        }
    }

    pub fn explain_verdict(&mut self) {
        let report = &self.current;
        let mut lines = self.findings();
        lines.extend(
            report
                .missing
                .iter()
                .flat_map(|missing| [Line::BLANK].into_iter().chain(missing.lines())),
        );
        if !report.fixes.is_empty() {
            lines.extend([Line::BLANK, Tone::Heading.line("Fixes")]);
        }
        for (fix, number) in report.fixes.iter().zip(1..) {
            lines.push(Tone::Plain.line(format!("{number} {}", fix.title)));
            lines.extend(fix.price.iter().map(|line| Tone::Dim.line(format!("  {line}"))));
        }
        let mut broken: Vec<_> =
            report.diagnostics.iter().map(|diagnostic| diagnostic.rule).collect();
        broken.dedup_by_key(|rule| rule.id);
        lines.extend(
            broken.iter().flat_map(|rule| [Line::BLANK].into_iter().chain(rule_lines(rule))),
        );
        match broken.first().map(|rule| rule.lesson).filter(|_| self.learning.is_none()) {
            Some(lesson) => {
                self.offer("Why", lines, "take the lesson", move |app| app.take_lesson(lesson))
            }
            None => self.open_sheet("Why", lines),
        }
    }

    pub fn ask_why_not(&mut self) {
        self.pick(Picker::prompt(
            "Why is this entity not in the results?",
            "",
            "Its id or name, Kind/id, or KEY(Kind, id).",
            |app, text| {
                let key = parse_key(text, app.tree.kind_name(), &app.request.namespace)
                    .map_err(|error| error.to_string())?;
                let (workspace, request) = (app.workspace.clone(), app.request.clone());
                app.jobs.start(Lane::Detail, move |job| {
                    let (is_present, reasons) =
                        workspace.prepare(&request, &job.progress)?.why_not(&key, &job.progress)?;
                    job.send(move |app| {
                        app.open_sheet("Why not", Line::why_not(&key, is_present, &reasons))
                    });
                    Ok(())
                });
                Ok(())
            },
        ));
    }
}
