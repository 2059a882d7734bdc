//! The Why pane: the verdict, its reasons, and the fixes that one key applies.

use ratatui::text::{Line as Spans, Span};

use super::action::{Action, Picker, Sheet};
use super::jobs::Lane;
use super::learn;
use super::paint;
use super::picker::Item;
use super::session::{Outlook, Session};
use super::surface::{Surface, Target};
use crate::engine::{Answered, Judged, Remedy, Routing};
use crate::error::ErrorKind;
use crate::formats::index_file::yaml_item;
use crate::model::text::{counted, joined, thousands};
use crate::plan::{Answer, Route, Strategy};
use crate::present::explanation::{self, FixMarks};
use crate::present::{self, Line, Section, Tone, fix, lines_of, route};
use crate::query::Query;
use crate::rules::{self, Diagnostic, Profile};

/// Those that a digit can reach.
const SHOWN_FIXES: usize = 9;

/// The verdict in a line for each diagnostic.
fn findings(judged: &Judged) -> Vec<Line> {
    let mut lines = Vec::new();
    // Datastore accepts a query on an unindexed property, but a tick would say that all is well.
    if !judged.diagnostics.iter().any(Diagnostic::is_error) {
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

/// Lines that are shown together or not at all.
struct Passage {
    lines: Vec<Spans<'static>>,
    /// Lower ones get their room first.
    rank: usize,
    fix: Option<usize>,
}

fn fix_lines(session: &Session, number: usize, width: u16) -> Vec<Spans<'static>> {
    let mut key =
        Span::styled(format!(" {} ", number + 1), session.theme.key().patch(paint::SELECTED));
    let title = Tone::Plain.line(fix::title(&session.outlook.fixes[number])).text;
    let line = |text| {
        Spans::from(vec![
            std::mem::replace(&mut key, Span::raw("   ")),
            Span::raw(format!(" {text}")),
        ])
    };
    paint::wrapped(&title, usize::from(width).saturating_sub(4)).into_iter().map(line).collect()
}

/// What a rewrite achieves, against reading every entity.
fn success(session: &Session, taken: &Route) -> Line {
    let reads =
        session.answered().filter(|it| !session.stale && it.run.complete).map(Answered::reads);
    let entities = session.judged().view().map_or(0, |view| view.kind.stats.entities);
    let saving = match reads {
        Some(reads) if reads < entities && taken.query.paging.limit.is_none() => {
            format!(": {}, not {} for the whole kind", counted(reads, "read"), thousands(entities))
        }
        _ => String::new(),
    };
    Tone::Good.line(format!("✓ runs, {}{saving}", route::title(taken)))
}

fn how_it_runs(session: &Session, taken: &Route) -> Option<Line> {
    match taken.strategy() {
        Strategy::AsWritten => {
            Some(Tone::Dim.line(format!("  using {}", joined(taken.indexes(), ", "))))
        }
        _ if session.rescue().is_some() => {
            Some(Tone::Dim.line("  R adopts the rewrite, and Y copies it"))
        }
        _ if taken.rewrite.as_ref().is_some_and(|it| it.sees_unindexed) => None,
        Strategy::Scan if taken.query.paging.limit.is_none() || taken.sorts_in_client() => {
            Some(Tone::Warn.line("→ answered by reading every entity"))
        }
        _ => Some(Tone::Warn.line(format!("→ {}; c shows how", route::title(taken)))),
    }
}

/// In the order that they are shown.
fn passages(session: &Session, width: u16, shows_fixes: bool) -> Vec<Passage> {
    let Outlook { judged, route: taken, fixes } = &session.outlook;
    let mut passages = Vec::new();
    let mut add = |rank, lines: &[Line]| {
        passages.push(Passage { lines: session.theme.wrap(lines, width), rank, fix: None })
    };
    let mut found = findings(judged);
    if let Some(taken) = session.rescue() {
        let refusal = judged.diagnostics.first().map_or("", |first| &first.message);
        found[0] = Tone::Plain.line(format!("  As written it is refused: {refusal}"));
        found.insert(0, success(session, taken));
    } else if taken
        .as_ref()
        .is_some_and(|it| it.rewrite.as_ref().is_some_and(|it| it.sees_unindexed))
    {
        let names = joined(judged.unindexed(), " and ");
        found = vec![Tone::Warn.line(format!("! The client found these rows by reading every entity. Datastore would find none: {names} is unindexed"))];
    }
    for (at, line) in found.chunks(1).enumerate() {
        add(if at == 0 { 0 } else { 2 }, line);
    }
    if session.rescue().is_none() {
        for missing in judged.missing() {
            add(
                3,
                &Tone::Accent
                    .lines(&yaml_item(&missing.index))
                    .into_iter()
                    .map(|it| it.indented(2))
                    .collect::<Vec<_>>(),
            );
        }
        let broken = judged
            .diagnostics
            .first()
            .map(|first| first.rule)
            .filter(|it| it.id != rules::SYNTAX.id);
        add(6, broken.map(|rule| Tone::Dim.line(rule.reason).indented(2)).as_slice());
    }
    add(4, taken.as_ref().and_then(|taken| how_it_runs(session, taken)).as_slice());
    for number in (0..fixes.len().min(SHOWN_FIXES)).filter(|_| shows_fixes) {
        passages.push(Passage {
            lines: fix_lines(session, number, width),
            rank: if number == 0 { 1 } else { 5 },
            fix: Some(number),
        });
        let price = fix::price(&fixes[number]).into_iter().next().filter(|_| number == 0);
        let price = price.map(|line| Tone::Dim.line(line).indented(4));
        passages.push(Passage {
            lines: session.theme.wrap(price.as_slice(), width),
            rank: 7,
            fix: Some(number),
        });
    }
    passages
}

/// The lines that it needs, and those that it could use, inside its frame.
pub fn heights(session: &Session, width: u16, shows_fixes: bool) -> (u16, u16) {
    let passages = passages(session, width.saturating_sub(4), shows_fixes);
    let up_to = |rank| {
        passages
            .iter()
            .filter(|it| it.rank <= rank)
            .map(|it| it.lines.len())
            .sum::<usize>()
            .min(100) as u16
    };
    (up_to(1), up_to(usize::MAX))
}

pub fn draw(
    session: &Session,
    Surface { buffer, area, targets, .. }: Surface<'_>,
    shows_fixes: bool,
) {
    let (theme, verdict) = (session.theme, session.judged().verdict());
    let state = match session.rescue() {
        Some(_) => Span::styled("✓ rewritten ", theme.tone(Tone::Good)),
        None => Span::styled(
            format!("{} {} ", verdict.mark(), verdict.name()),
            theme.tone(Tone::of_verdict(verdict)),
        ),
    };
    let inner = theme.pane(buffer, area, Spans::from(vec![paint::title("Why ·"), state]), false);
    let mut passages = passages(session, inner.width, shows_fixes);
    let mut by_rank: Vec<_> = passages.iter_mut().collect();
    by_rank.sort_by_key(|passage| passage.rank);
    let (mut room, mut is_cut) = (usize::from(inner.height), false);
    for passage in by_rank {
        // With no room even for the verdict, some of it is better than none.
        if passage.lines.len() > room && passage.rank > 0 {
            passage.lines.clear();
            is_cut = true;
        }
        room = room.saturating_sub(passage.lines.len());
    }
    let mut lines = Vec::new();
    for Passage { lines: own, fix, .. } in passages {
        for line in own {
            targets.extend(fix.map(|number| (paint::row(inner, lines.len()), Target::Fix(number))));
            lines.push(line);
        }
    }
    paint::put(buffer, inner, lines);
    if is_cut || !session.judged().diagnostics.is_empty() {
        theme.put_keys(buffer, area, &[("w", "more")]);
    }
}

pub fn adopt_rewrite(session: &Session) -> Action {
    let Some((taken, rewrite)) =
        session.outlook.route.as_ref().and_then(|it| Some((it, it.rewrite.as_ref()?)))
    else {
        return Action::say(Tone::Dim, "this query is not rewritten");
    };
    let [only] = &taken.sent[..] else {
        return Action::say(
            Tone::Warn,
            format!("the rewrite is {} queries; Y copies them", taken.sent.len()),
        );
    };
    let tests = rewrite.residual.iter().map(|residual| format!("test {residual}"));
    let mut chores: Vec<_> = tests.chain(rewrite.client_sort.then(|| "sort".to_owned())).collect();
    // Datastore would count the rows before the client has chosen them.
    let loses_page = !chores.is_empty()
        && (taken.query.paging.limit.is_some() || taken.query.paging.offset.is_some());
    chores.extend(loses_page.then(|| "take the page".to_owned()));
    let said = if chores.is_empty() {
        Action::say(Tone::Good, "adopted; u goes back")
    } else {
        Action::say(
            Tone::Warn,
            format!("adopted; its client must still {}", chores.join(", then ")),
        )
    };
    let adopt = |query: &mut Query| {
        (query.filter, query.order) = (only.query.filter.clone(), only.query.order.clone());
        query.paging.offset.take_if(|_| loses_page || rewrite.answer == Answer::Page);
        query.paging.limit.take_if(|_| loses_page);
    };
    said.and(session.draft.revised(adopt))
}

/// In a lesson the fixes are not ranked or numbered: choosing among them is the task.
fn choose_fix(session: &Session) -> Action {
    let mut fixes: Vec<_> = session.outlook.fixes.iter().map(fix::title).zip(0..).collect();
    fixes.sort();
    let items = fixes.iter().map(|(title, _)| Item::new(title, "")).collect();
    Picker::list("Which would solve the task?", items, move |session, at| {
        apply_fix(session, fixes[at].1)
    })
    .into()
}

pub fn explain(session: &Session, offers_lesson: bool) -> Action {
    let Outlook { judged, fixes, .. } = &session.outlook;
    let marks = if offers_lesson { FixMarks::Numbers } else { FixMarks::Bullets };
    let mut sections = explanation::of_verdict(judged, fixes, marks);
    let mut broken: Vec<_> = judged.diagnostics.iter().map(|diagnostic| diagnostic.rule).collect();
    broken.dedup_by_key(|rule| rule.id);
    sections.extend(broken.iter().map(|rule| Section::default().with(present::rules::lines(rule))));

    let sheet = Sheet::new("Why", lines_of(&sections));
    match broken.first() {
        Some(rule) if offers_lesson => {
            sheet.leading_to("take the lesson", learn::take(rule.lesson)).into()
        }
        _ if !offers_lesson && !fixes.is_empty() => {
            sheet.leading_to("choose a fix", choose_fix(session)).into()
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
        other => other.change().map_or(Action::Nothing, |change| session.offer(change)),
    }
}

pub fn switch_profile(session: &Session, profile: &'static Profile) -> Action {
    let say = Action::say(Tone::Dim, format!("{}: {}", profile.name, profile.summary));
    say.and(session.configure(|settings| settings.profile = profile))
}

pub fn ask_why_not() -> Action {
    let help = "Its key as the results show it, Kind/id, or KEY(Kind, id).";
    let picker =
        Picker::prompt("Why is this entity not in the results?", "", help, |session, text| {
            let key = session.read_key(text)?;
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
