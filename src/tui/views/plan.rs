//! The plan as a tree with bars: in brief beside the filters, and in full in the Cost view.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line as Spans, Span};

use crate::exec::{Node, Operator, Route, Run};
use crate::explore::{Line, READ_CAP, Report, Tone};
use crate::model::Index;
use crate::model::text::{clipped, counted, joined, thousands};
use crate::remote::Target;
use crate::tui::app::App;
use crate::tui::jobs::Lane;
use crate::tui::paint::{self, BOLD, DIM, Theme};
use crate::tui::picker::{Item, Picker};

#[derive(Default)]
pub struct State {
    pub scroll: usize,
    /// A run to compare later ones with, and its figures.
    pinned: Option<(String, [u64; 4])>,
}

const FIGURES: [&str; 4] = ["entries", "seeks", "entities read", "billed reads"];

fn figures(report: &Report, run: &Run) -> [u64; 4] {
    [run.tree.entries, run.tree.seeks, run.entities_read(), run.reads(report.profile())]
}

fn tree_lines(tree: &Node, width: u16, most_lines: usize, theme: Theme) -> Vec<Spans<'static>> {
    let outline = tree.outline();
    let digits = thousands(tree.entries).len().max(5);
    let bar_cells = usize::from(width / 14).clamp(3, 12);
    let bar = |count, most| paint::thin_bar(count, most, bar_cells);
    let wanted = outline
        .iter()
        .map(|(lead, node)| paint::width(lead) + paint::width(&node.label))
        .max()
        .unwrap_or(0)
        + 2;
    let label_cells = usize::from(width)
        .saturating_sub(3 * (digits + 1) + 2 * (bar_cells + 1))
        .min(wanted.max(30));
    let longest = outline
        .iter()
        .filter(|(_, node)| node.operator == Operator::Scan)
        .map(|(_, node)| node.entries)
        .max()
        .unwrap_or(0);
    let costliest = tree.costliest().filter(|_| outline.len() > 1).map(|(node, _)| node);

    let group = digits + bar_cells + 2;
    let mut lines = vec![Spans::styled(
        format!("{:label_cells$}{:^group$}{:^group$} {:>digits$}", "", "entries", "seeks", "rows"),
        DIM,
    )];
    for (lead, node) in outline.iter().take(most_lines) {
        let is_scan = node.operator == Operator::Scan;
        let is_costliest = costliest.is_some_and(|worst| std::ptr::eq(worst, *node));
        let label = paint::fitted(&node.label, label_cells.saturating_sub(paint::width(lead) + 2));
        let mut spans = vec![
            Span::styled(lead.clone(), DIM),
            Span::styled(label, theme.tone(if is_scan { Tone::Accent } else { Tone::Plain })),
            Span::styled(if is_costliest { " ◂" } else { "  " }, theme.tone(Tone::Warn)),
        ];
        for (count, tone) in [(node.entries, Tone::Accent), (node.seeks, Tone::Warn)] {
            // A parent's counts are its children's together, so its bar is against the whole.
            let bar = if is_scan {
                Span::styled(bar(count, longest), theme.tone(tone))
            } else {
                Span::styled(bar(count, tree.entries), DIM)
            };
            spans.extend([Span::raw(format!(" {:>digits$} ", thousands(count))), bar]);
        }
        spans.push(Span::styled(
            format!(
                " {:>digits$}",
                if is_scan && outline.len() > 1 { String::new() } else { thousands(node.rows) }
            ),
            BOLD,
        ));
        lines.push(spans.into());
    }
    lines.extend(
        outline
            .len()
            .checked_sub(most_lines + 1)
            .map(|more| Spans::styled(format!("  … and {} more", more + 1), DIM)),
    );
    lines
}

impl App {
    fn shown_run(&self) -> Option<(&Report, &Run)> {
        self.shown.as_ref().and_then(|report| Some((report, report.run.as_ref()?)))
    }

    fn pinned_lines(&self) -> Vec<Line> {
        let Some(((name, before), (report, run))) =
            self.views.plan.pinned.as_ref().zip(self.shown_run())
        else {
            return Vec::new();
        };
        let change = |((what, before), after): ((&str, &u64), u64)| {
            let text = format!("  {what:<14} {} → {}", thousands(*before), thousands(after));
            match after.cmp(before) {
                std::cmp::Ordering::Less => {
                    Tone::Good.line(format!("{text}  ▼ {}", thousands(before - after)))
                }
                std::cmp::Ordering::Equal => Tone::Dim.line(text),
                std::cmp::Ordering::Greater => {
                    Tone::Bad.line(format!("{text}  ▲ {}", thousands(after - before)))
                }
            }
        };
        [Tone::Heading.line(format!("Against the pinned run ({name})"))]
            .into_iter()
            .chain(FIGURES.into_iter().zip(before).zip(figures(report, run)).map(change))
            .collect()
    }

    pub fn pin_run(&mut self) {
        let now =
            self.shown_run().map(|(report, run)| (report.route_title(), figures(report, run)));
        self.views.plan.pinned = now.filter(|now| self.views.plan.pinned.as_ref() != Some(now));
        self.say(
            Tone::Dim,
            if self.views.plan.pinned.is_some() {
                "pinned; now change the query or the indexes"
            } else {
                "unpinned"
            },
        );
    }

    pub fn choose_route(&mut self) {
        let alternatives = self
            .shown
            .iter()
            .flat_map(|report| &report.alternatives)
            .filter(|it| it.run.is_ok() && it.missing.is_empty());
        let routes: Vec<_> =
            [None].into_iter().chain(alternatives.map(|it| Some(it.strategy))).collect();
        let items = routes
            .iter()
            .map(|route| Item::new(route.map_or("automatic", |strategy| strategy.name()), ""))
            .collect();
        self.pick(Picker::list("Answer by", items, move |app, at| {
            app.request.strategy = routes[at];
            app.refresh();
        }));
    }

    /// The prompt is also the confirmation, since the reads are billed.
    pub fn run_live(&mut self) {
        let Some(report) = self.shown.clone().filter(|_| !self.stale) else {
            return self.say(Tone::Dim, "there is no plan to run");
        };
        let help = format!(
            "Read-only, but billed: this reads up to {} entities. The token comes from DSLENS_ACCESS_TOKEN or gcloud.",
            thousands(READ_CAP)
        );
        let known = Target::from_env();
        self.pick(Picker::prompt(
            "Run on the project",
            &known.project.clone(),
            &help,
            move |app, project| {
                let target = Target { project: project.to_owned(), ..known.clone() };
                let (workspace, report) = (app.workspace.clone(), report.clone());
                app.jobs.start(Lane::Detail, move |job| {
                    let live = workspace.live(&report, &target, &job.progress)?;

                    let lines =
                        live.lines().into_iter().map(|line| Tone::Plain.line(line)).collect();
                    job.send(move |app| app.open_sheet("On Datastore", lines));
                    Ok(())
                });
                Ok(())
            },
        ));
    }

    pub fn draw_plan_pane(&mut self, buffer: &mut Buffer, area: Rect) {
        let theme = self.theme;
        let title = self
            .shown
            .as_ref()
            .map(|report| format!("Plan · {}", report.route_title()))
            .unwrap_or("Plan".to_owned());
        let inner = theme.pane(buffer, area, paint::title(&title), false);
        let Some((report, run)) = self.shown_run() else { return };
        let height = usize::from(inner.height);
        let mut lines = tree_lines(&run.tree, inner.width, height.saturating_sub(5).max(1), theme);
        lines.extend(theme.wrap(
            report.cost_summary().map(|cost| Tone::Heading.line(cost)).as_slice(),
            inner.width,
        ));
        let (built_in, composite): (Vec<_>, Vec<_>) =
            report.route.iter().flat_map(Route::indexes).partition(Index::is_built_in);
        let missing: Vec<_> = report.missing.iter().map(|missing| missing.index.clone()).collect();
        let groups = [
            (Tone::Warn, "△ missing", missing),
            (Tone::Plain, "✓ composite", composite),
            (Tone::Plain, "✓ built in", built_in),
        ];
        let indexes = groups
            .into_iter()
            .filter(|(.., indexes)| !indexes.is_empty())
            .map(|(tone, role, indexes)| tone.line(format!("{role}: {}", joined(indexes, ", "))));
        let advice = run
            .tree
            .costliest()
            .filter(|(node, _)| node.waste() > 0)
            .map(|(_, advice)| Tone::Warn.line(format!("◂ {advice}")));
        let comparison = if self.views.plan.pinned.is_some() {
            self.pinned_lines()
        } else {
            report.comparison_lines()
        };
        let unwrapped = |lines: Vec<Line>| {
            lines
                .into_iter()
                .map(|line| {
                    Spans::styled(
                        clipped(&line.text, inner.width.into()).into_owned(),
                        theme.tone(line.tone),
                    )
                })
                .collect()
        };
        let sent: Vec<_> = report
            .route
            .iter()
            .filter(|route| route.rewrite.is_some())
            .flat_map(|route| &route.sent)
            .map(|(query, _)| Tone::Accent.line(query.to_string()))
            .collect();
        // In order of importance: each goes in only if it fits whole.
        let sections: [Vec<Spans<'_>>; 4] = [
            unwrapped(indexes.collect()),
            unwrapped(comparison),
            theme.wrap(&sent, inner.width),
            theme.wrap(advice.as_slice(), inner.width),
        ];
        for (at, section) in
            sections.into_iter().enumerate().filter(|(_, section)| !section.is_empty())
        {
            if lines.len() + section.len() <= height || at == 0 {
                lines.extend((at > 0 && lines.len() + section.len() < height).then(Spans::default));
                lines.extend(section);
            }
        }
        paint::put(buffer, inner, lines);
        if self.current.query.is_none() {
            buffer.set_style(inner, DIM);
        }
    }

    /// What there is room for on a small screen.
    pub fn draw_plan_line(&self, buffer: &mut Buffer, area: Rect) {
        let Some((report, run)) = self.shown_run() else { return };
        let how = match run.tree.nodes().find(|node| node.operator == Operator::ZigZag) {
            Some(merge) => format!("{}-way merge", merge.children.len()),
            None => counted(
                run.tree.nodes().filter(|node| node.operator == Operator::Scan).count() as u64,
                "scan",
            ),
        };
        let cost = report.cost_summary().unwrap_or_default().replace(" · ", ", ");
        let spans = vec![
            Span::styled("Plan › ", DIM),
            Span::styled(how, self.theme.tone(Tone::Accent)),
            Span::raw(format!(": {cost}")),
        ];
        paint::put(buffer, area, [spans.into()]);
    }

    pub fn draw_cost(&mut self, buffer: &mut Buffer, area: Rect) {
        let Some((report, run)) = self.shown_run() else { return };
        let mut lines = vec![Spans::styled(
            format!("{}: {}", report.route_title(), report.cost_summary().unwrap_or_default()),
            BOLD,
        )];
        lines.extend(tree_lines(&run.tree, area.width, 200, self.theme));
        let advice = run
            .tree
            .costliest()
            .filter(|_| !run.tree.children.is_empty())
            .map(|(_, advice)| Tone::Warn.line(format!("◂ {advice}")));
        lines.extend(self.theme.wrap(advice.as_slice(), area.width));
        let sections = [
            ("", self.pinned_lines()),
            (Report::COMPARISON_TITLE, report.comparison_lines()),
            ("Rewrite", report.rewrite_lines()),
            ("Indexes", report.index_lines()),
            ("Billing, from counts on a model of Datastore", report.billing_lines()),
            ("Storage, by Google's formulas", report.storage_lines()),
        ];
        for (title, section) in sections.into_iter().filter(|(_, section)| !section.is_empty()) {
            lines.push(Spans::default());
            lines.extend((!title.is_empty()).then(|| Spans::styled(title, BOLD)));
            lines.extend(self.theme.wrap(&section, area.width));
        }
        paint::put_scrolled(buffer, area, lines, &mut self.views.plan.scroll);
    }
}
