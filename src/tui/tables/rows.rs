//! What the keys do with the selected row of the application's tables.

use std::path::PathBuf;
use std::sync::Arc;

use super::Tables;
use crate::overview::{Health, JudgedSite, QueryRow, example_values};
use crate::present::overview::RowSubject;
use crate::present::{Tone, lines_of};
use crate::query::{Query, Statement};
use crate::tui::action::{Action, Sheet, TerminalTask};
use crate::tui::draft::Revision;
use crate::tui::jobs::Lane;
use crate::tui::session::Session;
use crate::tui::surface::{Screen, View};
use crate::tui::views::indexes;
use crate::tui::{assumptions, saved, trial};
use crate::workspace::Change;

fn selected_query(tables: &mut Tables, session: &Session) -> Option<QueryRow> {
    let RowSubject::Query(position) = tables.selected(session)? else { return None };
    session.overview.as_ref()?.queries.get(position).cloned()
}

/// The kind that the selected row is about.
fn selected_kind(tables: &mut Tables, session: &Session) -> Option<String> {
    match tables.selected(session)? {
        RowSubject::Query(_) => Some(selected_query(tables, session)?.site?.kind()?.to_owned()),
        RowSubject::Index(index) => Some(index.kind),
        RowSubject::Kind(kind) => Some(kind),
        RowSubject::FileFault(_) => None,
    }
}

/// Opens a query in the builder, or lists the queries of an index or a kind.
pub fn open(tables: &mut Tables, session: &Session) -> Action {
    match tables.selected(session) {
        Some(subject @ (RowSubject::Index(_) | RowSubject::Kind(_))) => tables.drill_into(subject),
        Some(RowSubject::FileFault(_)) => read_in_full(tables, session),
        Some(RowSubject::Query(_)) => match selected_query(tables, session) {
            Some(QueryRow { site: Some(site), before, .. }) => {
                open_site(session, site, before.is_some())
            }
            _ => Action::say(Tone::Dim, "no query could be read here; F opens the code"),
        },
        None => Action::Nothing,
    }
}

fn to_the_builder(note: &str) -> Action {
    Action::All(vec![
        Action::Show(Screen::Query),
        Action::Open(View::Results),
        Action::say(Tone::Dim, format!("{note}Esc goes back")),
    ])
}

/// Opens a site with values that it runs on at once: those of its last request, or else examples.
fn open_site(session: &Session, site: Arc<JudgedSite>, is_changed_by_trial: bool) -> Action {
    let last_request = session.with_facts(|facts| facts.requests_of(&site)?.last.clone()).flatten();
    if let Some(query) = last_request {
        let source = Action::Opened(site.statement().source.clone().map(Box::new));
        return Action::from(Revision::from(query))
            .and(source)
            .and(to_the_builder("with its last values; "));
    }

    // The builder shows a statement's first shape. In source, that need not be the one at issue.
    let mut statement = site.statement().clone();
    let is_at_issue =
        is_changed_by_trial || site.health() != Health::Runs || site.shapes().len() > 1;
    if statement.source.is_some() && is_at_issue {
        statement =
            Statement { template: site.lead().judged.request.written.clone().into(), ..statement };
    }

    let workspace = session.workspace.clone();
    Action::work(Lane::Detail, move |progress| {
        let first_shape = statement.template.shapes.first().map(|shape| &shape.written.query);
        let values = match first_shape {
            Some(Ok(query)) => example_values(&statement, query, &workspace, progress)?,
            _ => Default::default(),
        };
        let note = if values.is_empty() { "" } else { "with example values, which b changes; " };
        Ok(Action::then(move |session| {
            let bind = Action::then(|session| session.configure(|it| it.bindings.extend(values)));
            let workload = site.audit.application.workload();
            saved::open(session, &statement, workload).and(bind).and(to_the_builder(note))
        }))
    })
}

/// Goes to the builder, on all the entities of the selected row's kind.
pub fn browse_kind(tables: &mut Tables, session: &Session) -> Action {
    let Some(kind) = selected_kind(tables, session) else { return to_the_builder("") };
    let query: Query = session.whole_kind(Some(&kind));
    Action::from(Revision::from(query)).and(to_the_builder(""))
}

pub fn read_in_full(tables: &mut Tables, session: &Session) -> Action {
    let Some(detail) = tables.detail(session) else { return Action::Nothing };
    let mut sections = detail.about.clone();
    sections.push(detail.written.clone());
    Sheet::new(&detail.title, lines_of(&sections)).into()
}

/// Opens the file that the selected row is written in, at its line.
pub fn edit_outside(tables: &mut Tables, session: &Session) -> Action {
    match place_of_selected(tables, session) {
        Some((file, line)) if file.is_file() => {
            Action::Terminal(TerminalTask::Visit(file, line.max(1) as u32))
        }
        _ => Action::say(Tone::Dim, "this is not written in any file"),
    }
}

fn place_of_selected(tables: &mut Tables, session: &Session) -> Option<(PathBuf, u64)> {
    let overview = session.overview.as_ref()?;
    match tables.selected(session)? {
        RowSubject::Query(position) => {
            let (file, line) = overview.queries.get(position)?.place()?;
            Some((file.into(), line))
        }
        RowSubject::Index(index) => {
            overview.declaration_of(&index).map(|(file, line)| (file.to_owned(), line))
        }
        RowSubject::FileFault(_) => Some((session.opened.index_file()?.to_owned(), 1)),
        RowSubject::Kind(_) => None,
    }
}

/// Adds to the trial the indexes that the selected query lacks.
pub fn add_missing_index(tables: &mut Tables, session: &Session) -> Action {
    let site = selected_query(tables, session).and_then(|row| row.site);
    let missing = site.map(|site| site.lead().judged.missing_indexes()).unwrap_or_default();
    if missing.is_empty() {
        return Action::say(
            Tone::Dim,
            "this query lacks no index; ⏎ opens it with its other fixes",
        );
    }
    session.offer(Change::Build(missing))
}

pub fn switch_index(tables: &mut Tables, session: &Session) -> Action {
    let Some(RowSubject::Index(index)) = tables.selected(session) else { return Action::Nothing };
    // The cursor stays with the index, even if it was never moved there.
    tables.step(session, 0, 0);
    trial::switch(session, index)
}

pub fn add_index(tables: &mut Tables, session: &Session) -> Action {
    let kind = selected_kind(tables, session).unwrap_or_else(|| session.kind().to_owned());
    indexes::add_index(kind)
}

pub fn change_assumptions(tables: &mut Tables, session: &Session) -> Action {
    let Some(kind) = selected_kind(tables, session) else {
        return Action::say(Tone::Dim, "select a query, an index or a kind first");
    };
    let site = selected_query(tables, session).and_then(|row| row.site);
    let query = site.as_ref().and_then(|site| site.lead().judged.query());
    assumptions::choose(session, &kind, query)
}
