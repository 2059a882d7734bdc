//! The Why pane: the verdict, its reasons, and the fixes that one key applies.

use ratatui::layout::Rect;
use ratatui::text::{Line as Spans, Span};

use super::action::{Action, Picker, Sheet};
use super::jobs::Lane;
use super::learn;
use super::paint::{self, DIM};
use super::session::{Outlook, Session};
use super::surface::{Surface, Target};
use crate::engine::{Judged, Remedy, Routing, Verdict};
use crate::error::ErrorKind;
use crate::formats::index_file::yaml_item;
use crate::model::text::joined;
use crate::plan::{Route, Strategy};
use crate::present::{self, Line, Tone, fix, route};
use crate::query::parse_key;
use crate::rules::{self, Profile};

/// Those that a digit can reach.
const SHOWN_FIXES: usize = 9;

/// The verdict in a line for each diagnostic.
fn findings(judged: &Judged) -> Vec<Line> {
    let mut lines = Vec::new();
    if judged.verdict() == Verdict::Ok {
        lines.push(Tone::Good.line(format!("✓ {} runs this as written", judged.profile().name)));
    }
    for diagnostic in &judged.diagnostics {
        let (tone, mark) = Tone::of_diagnostic(diagnostic);
        let hint =
            if diagnostic.rule.id == rules::UNBOUND.id { "; press b to give it one" } else { "" };
        lines.push(tone.line(format!("{mark} {}{hint}", diagnostic.message)));
    }
    lines
}

/// Each line with the number of its fix.
fn fix_lines(session: &Session, width: u16) -> Vec<(usize, Spans<'static>)> {
    let mut lines = Vec::new();
    for (number, offer) in session.outlook.fixes.iter().enumerate().take(SHOWN_FIXES) {
        let mut key =
            Span::styled(format!(" {} ", number + 1), session.theme.key().patch(paint::SELECTED));
        let title = Tone::Plain.line(fix::title(offer)).text;
        for text in paint::wrapped(&title, usize::from(width).saturating_sub(4)).into_iter().take(3)
        {
            let lead = std::mem::replace(&mut key, Span::raw("   "));
            lines.push((number, Spans::from(vec![lead, Span::raw(format!(" {text}"))])));
        }
    }
    lines
}

fn how_it_runs(taken: &Route) -> Line {
    match taken.strategy() {
        Strategy::AsWritten => Tone::Dim.line(format!("  using {}", joined(taken.indexes(), ", "))),
        Strategy::Scan if taken.query.paging.limit.is_none() || taken.sorts_in_client() => {
            Tone::Warn.line("→ answered by reading every entity")
        }
        Strategy::Scan => Tone::Warn.line(format!("→ {}; c shows how", route::title(taken))),
        _ => Tone::Good.line(format!("→ {}; c shows how", route::title(taken))),
    }
}

/// `with_rewrite` is for screens that have no Plan pane to show it in.
pub fn draw(session: &Session, surface: Surface<'_>, with_rewrite: bool) {
    let Surface { buffer, area, targets, .. } = surface;
    let (theme, Outlook { judged, route: taken, fixes: offers }) =
        (session.theme, &session.outlook);
    let verdict = judged.verdict();
    let verdict = Span::styled(
        format!("{} {} ", verdict.mark(), verdict.name()),
        theme.tone(Tone::of_verdict(verdict)),
    );
    let inner = theme.pane(buffer, area, Spans::from(vec![paint::title("Why ·"), verdict]), false);
    let height = usize::from(inner.height);

    // Fixes must show, so the findings give way to them, and the prose fills what is left.
    let mut fixes = fix_lines(session, inner.width);
    let mut lines = findings(judged);
    for missing in judged.missing() {
        lines.extend(
            Tone::Accent.lines(&yaml_item(&missing.index)).into_iter().map(|it| it.indented(2)),
        );
    }
    let mut lines = theme.wrap(&lines, inner.width);
    let mut is_cut = lines.len() + fixes.len() > height;
    lines.truncate(height.saturating_sub(fixes.len().min(height.div_ceil(3))));

    let mut fitting = |extra: Option<Line>, taken: usize| {
        let wrapped = theme.wrap(extra.as_slice(), inner.width);
        let fits = taken + wrapped.len() <= height;
        is_cut |= !fits;
        if fits { wrapped } else { Vec::new() }
    };
    let broken = judged
        .diagnostics
        .first()
        .map(|first| first.rule)
        .filter(|rule| rule.id != rules::SYNTAX.id);
    lines.extend(fitting(
        broken.map(|rule| Tone::Dim.line(rule.reason).indented(2)),
        lines.len() + fixes.len(),
    ));
    lines.extend(fitting(taken.as_ref().map(how_it_runs), lines.len() + fixes.len()));
    if let Some(taken) = taken
        && taken.rewrite.is_some()
        && with_rewrite
    {
        let filters = taken.sent.iter().map(|sent| &sent.query.filter).filter(|it| !it.is_empty());
        let sent: Vec<_> = filters.map(|filter| Tone::Accent.line(format!("  {filter}"))).collect();
        let room = height.saturating_sub(lines.len() + fixes.len());
        lines.extend(theme.wrap(&sent, inner.width).into_iter().take(room));
    }
    let price = offers.first().and_then(|first| fix::price(first).into_iter().next());
    let price =
        fitting(price.map(|line| Tone::Dim.line(line).indented(4)), lines.len() + fixes.len());
    let after_first = fixes.iter().take_while(|(number, _)| *number == 0).count();
    fixes.splice(after_first..after_first, price.into_iter().map(|line| (0, line)));
    for (number, line) in fixes {
        targets.push((paint::row(inner, lines.len()), Target::Fix(number)));
        lines.push(line);
    }
    paint::put(buffer, inner, lines);
    if is_cut || !judged.diagnostics.is_empty() {
        let edge = Rect { y: area.bottom().saturating_sub(1), ..paint::row(inner, 0) };
        let more = Spans::from(vec![
            Span::styled(" w", theme.key().not_dim()),
            Span::styled(" more ", DIM),
        ]);
        paint::put(buffer, edge.intersection(area), [more.right_aligned()]);
    }
}

pub fn explain(session: &Session, offers_lesson: bool) -> Action {
    let Outlook { judged, fixes, .. } = &session.outlook;
    let mut lines = findings(judged);
    for missing in judged.missing() {
        lines.push(Line::BLANK);
        lines.extend(fix::missing_lines(missing));
    }
    if !fixes.is_empty() {
        lines.extend([Line::BLANK, Tone::Heading.line("Fixes")]);
    }
    for (offer, number) in fixes.iter().zip(1..) {
        lines.push(Tone::Plain.line(format!("{number} {}", fix::title(offer))));
        lines.extend(fix::price(offer).iter().map(|line| Tone::Dim.line(line).indented(2)));
    }
    let mut broken: Vec<_> = judged.diagnostics.iter().map(|diagnostic| diagnostic.rule).collect();
    broken.dedup_by_key(|rule| rule.id);
    for rule in &broken {
        lines.push(Line::BLANK);
        lines.extend(present::rules::lines(rule));
    }
    let sheet = Sheet::new("Why", lines);
    match broken.first() {
        Some(rule) if offers_lesson => {
            sheet.leading_to("take the lesson", learn::take(rule.lesson)).into()
        }
        _ => sheet.into(),
    }
}

pub fn apply_fix(session: &Session, number: usize) -> Action {
    let Some(offer) = session.outlook.fixes.get(number) else {
        return Action::say(Tone::Dim, format!("there is no fix {}", number + 1));
    };
    match &offer.remedy {
        Remedy::Edit(edit) => session.draft.revised(|query| query.clone_from(&edit.query)).into(),
        Remedy::UseRewrite(rewrite) => {
            session.draft.revised(|query| query.clone_from(rewrite)).into()
        }
        Remedy::Switch(profile) => switch_profile(session, profile),
        other => other.change().map_or(Action::Nothing, |change| session.apply(change)),
    }
}

pub fn switch_profile(session: &Session, profile: &'static Profile) -> Action {
    let say = Action::say(Tone::Dim, format!("{}: {}", profile.name, profile.summary));
    say.and(session.configure(|settings| settings.profile = profile))
}

pub fn ask_why_not() -> Action {
    let help = "Its id or name, Kind/id, or KEY(Kind, id).";
    let picker =
        Picker::prompt("Why is this entity not in the results?", "", help, |session, text| {
            let key = parse_key(text, session.draft.defaults()).map_err(|error| error.message)?;
            let judged = session.request().judge(Some(session.workspace.snapshot()));
            Ok(Action::work(Lane::Detail, move |progress| match judged.route(progress)? {
                Routing::Routed(routed) => {
                    let presence = routed.why_not(&key, progress)?;
                    Ok(Sheet::new("Why not", present::why_not::lines(&key, &presence)).into())
                }
                Routing::Refused(refused) => {
                    let why = refused
                        .judged
                        .diagnostics
                        .first()
                        .map_or("the query does not run", |it| &it.message);
                    Err(ErrorKind::Usage.because(why))
                }
            }))
        });
    picker.into()
}
