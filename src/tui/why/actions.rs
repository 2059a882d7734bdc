//! What the user can do about a verdict: read it in full, apply a fix, or adopt the rewrite.

use super::Fixes;
use crate::engine::{Judged, Remedy, Routing};
use crate::error::{ErrorKind, Result};
use crate::model::{Key, Progress};
use crate::plan::Answer;
use crate::present::explanation::{self, FixMarks};
use crate::present::{self, Section, Tone, fix, lines_of};
use crate::rules::Profile;
use crate::tui::action::{Action, Picker, Sheet};
use crate::tui::jobs::Lane;
use crate::tui::learn;
use crate::tui::picker::Item;
use crate::tui::session::{Outlook, Session};

/// Makes the one query that the rewrite sends the current query.
pub fn adopt_rewrite(session: &Session) -> Action {
    let not_rewritten = Action::say(Tone::Dim, "this query is not rewritten");
    let Some(taken) = &session.outlook.route else { return not_rewritten };
    let Some(rewrite) = &taken.rewrite else { return not_rewritten };
    let [sent] = &taken.sent[..] else {
        let why = format!("the rewrite is {} queries; Y copies them", taken.sent.len());
        return Action::say(Tone::Warn, why);
    };

    let mut client_work = Vec::new();
    if let Some(residual) = &rewrite.residual {
        client_work.push(format!("test {residual}"));
    }
    if rewrite.client_sort {
        client_work.push("sort".to_owned());
    }
    // Datastore would count the rows of a page before the client has chosen among them.
    let paging = &taken.query.paging;
    let is_paged = paging.limit.is_some() || paging.offset.is_some();
    let client_takes_page = is_paged && !client_work.is_empty();
    if client_takes_page {
        client_work.push("take the page".to_owned());
    }

    let adopted = session.draft.revised(|query| {
        query.filter.clone_from(&sent.query.filter);
        query.order.clone_from(&sent.query.order);
        if client_takes_page {
            query.paging.limit = None;
        }
        if client_takes_page || rewrite.answer == Answer::Page {
            query.paging.offset = None;
        }
    });
    let message = if client_work.is_empty() {
        Action::say(Tone::Good, "adopted; u goes back")
    } else {
        let work = client_work.join(", then ");
        Action::say(Tone::Warn, format!("adopted; its client must still {work}"))
    };
    message.and(adopted)
}

/// Shows the verdict in full, with each rule that the query breaks.
pub fn explain(session: &Session, offer: Fixes) -> Action {
    let Outlook { judged, fixes, .. } = &session.outlook;
    let marks = match offer {
        Fixes::Offered => FixMarks::Numbers,
        Fixes::Hidden => FixMarks::Bullets,
    };
    let mut sections = explanation::of_verdict(judged, fixes, marks);

    let mut broken: Vec<_> = judged.diagnostics.iter().map(|diagnostic| diagnostic.rule).collect();
    broken.dedup_by_key(|rule| rule.id);
    for rule in &broken {
        sections.push(Section::default().with(present::rules::lines(rule)));
    }

    let sheet = Sheet::new("Why", lines_of(&sections));
    let sheet = match (offer, broken.first()) {
        (Fixes::Offered, Some(rule)) => {
            sheet.leading_to("take the lesson", learn::take(rule.lesson))
        }
        (Fixes::Hidden, _) if !fixes.is_empty() => {
            sheet.leading_to("choose a fix", choose_fix(session))
        }
        _ => sheet,
    };
    sheet.into()
}

/// In a lesson the fixes are in alphabetical order and unnumbered: choosing among them is the task.
fn choose_fix(session: &Session) -> Action {
    let mut titled: Vec<_> = session.outlook.fixes.iter().map(fix::title).zip(0..).collect();
    titled.sort();
    let (titles, numbers): (Vec<String>, Vec<usize>) = titled.into_iter().unzip();

    let items = titles.iter().map(|title| Item::new(title, "")).collect();
    let picker = Picker::list("Which would solve the task?", items, move |session, chosen| {
        apply_fix(session, numbers[chosen])
    });
    picker.into()
}

/// Applies a fix, counting from zero.
pub fn apply_fix(session: &Session, number: usize) -> Action {
    let Some(offer) = session.outlook.fixes.get(number) else {
        return Action::say(Tone::Dim, format!("there is no fix {}", number + 1));
    };
    let fix = match &offer.remedy {
        Remedy::Edit(edit) => session.draft.revised(|query| query.clone_from(&edit.query)).into(),
        Remedy::UseRewrite(rewritten) => {
            session.draft.revised(|query| query.clone_from(rewritten)).into()
        }
        Remedy::Switch(profile) => switch_profile(session, profile),
        other => match other.change() {
            Some(change) => session.offer(change),
            None => Action::Nothing,
        },
    };
    Action::Compare(Box::new(fix))
}

pub fn switch_profile(session: &Session, profile: &'static Profile) -> Action {
    let message = Action::say(Tone::Dim, format!("{}: {}", profile.name, profile.summary));
    message.and(session.configure(|settings| settings.profile = profile))
}

pub fn ask_why_not() -> Action {
    let question = "Why is this entity not in the results?";
    let help = "Its key as the results show it, Kind/id, or KEY(Kind, id).";
    let picker = Picker::prompt(question, "", help, |session, text| {
        let key = session.read_key(text)?;
        let judged = session.request().judge(Some(session.data()));
        Ok(Action::work(Lane::Detail, move |progress| why_not(judged, &key, progress)))
    });
    picker.into()
}

fn why_not(judged: Judged, key: &Key, progress: &Progress) -> Result<Action> {
    match judged.route(progress)? {
        Routing::Routed(routed) => {
            let presence = routed.why_not(key, progress)?;
            Ok(Sheet::new("Why not", present::why_not::lines(key, &presence)).into())
        }
        Routing::Refused(refused) => {
            let first = refused.judged.diagnostics.first();
            let why = first.map_or("the query does not run", |diagnostic| &diagnostic.message);
            Err(ErrorKind::Usage.because(why))
        }
    }
}
