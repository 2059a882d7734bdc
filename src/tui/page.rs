//! Describing a page without a file: parameters, and the comments that give its traffic.

use super::action::{Action, Picker};
use super::draft::Place;
use super::picker::Item;
use super::session::Session;
use crate::design::Brief;
use crate::engine::Settings;
use crate::error::Result;
use crate::formats::workload;
use crate::model::Value;
use crate::model::text::joined;
use crate::query::pattern::{Pattern, Piece};
use crate::query::{Bindings, Cmp, Filter, Op, Operand, Statement, Test, lexer};

/// The page as a file of queries would have it.
pub fn with_traffic(session: &Session, gql: &str) -> String {
    let names: Vec<_> = binding_names(gql).map(|name| format!("-- {name}:")).collect();
    let applies = |line: &&String| {
        !line.starts_with("-- @") || names.iter().any(|name| line.starts_with(name))
    };
    joined(session.traffic.iter().filter(applies).map(String::as_str).chain([gql]), "\n")
}

fn binding_names(gql: &str) -> impl Iterator<Item = String> {
    let names = lexer::tokens(gql).filter(|it| it.kind == lexer::TokenKind::Binding);
    crate::model::unique(names.map(|it| format!("@{}", &it.text[1..]))).into_iter()
}

/// What to design: the page `gql`, and if asked the saved statements and the server's traffic too.
pub fn brief(session: &Session, gql: &str, with_saved: bool) -> Result<Brief> {
    let page = with_traffic(session, gql);
    let mut workload = workload::parse("this query", &page, session.draft.defaults())?;
    for statement in &mut workload.statements {
        statement.line = 0;
        statement.name.get_or_insert_with(|| format!("search_{}", session.kind()));
    }

    let mut application = session.application()?;
    if with_saved {
        if let Some(server) = &session.server {
            application.add_traffic(&server.service.traffic());
        }
        let mut others = application.codebase.workload;
        others
            .statements
            .retain(|other| lexer::on_one_line(other.text()) != gql && has_data(session, other));
        // What this page says of its kinds is newer than what was saved.
        others.entities.extend(workload.entities.clone());
        others.saves_a_day.extend(workload.saves_a_day.clone());
        workload.extend(others);
    }
    application.setup.fill_in_sizes(&mut workload);

    // A parameter means any value, and not the one that the results are shown for.
    let settings = Settings { bindings: Bindings::new(), ..session.settings.clone() };
    Ok(Brief::new(workload, settings))
}

fn has_data(session: &Session, statement: &Statement) -> bool {
    let snapshot = session.workspace.snapshot();
    statement.template.shapes.iter().all(|shape| match &shape.written.query {
        Ok(query) => {
            snapshot.kind(&query.partition, query.kind_name().unwrap_or_default()).is_some()
        }
        Err(_) => false,
    })
}

pub fn choose_traffic(session: &Session, gql: &str) -> Action {
    let kind = session.kind();
    let mut subjects = vec![
        ("runs:".to_owned(), "How often the page is searched, such as 200000/day."),
        (
            format!("entities: {kind}"),
            "How many there really are, if this is a sample, such as 5000000.",
        ),
        (format!("saves: {kind}"), "How often one is saved, such as 5000/day."),
        ("name:".to_owned(), "The name of the search function."),
    ];
    subjects.extend(binding_names(gql).map(|name| {
        (
            format!("{name}:"),
            "The values that it can take, with commas between. Empty to draw them from the data.",
        )
    }));
    let stated = |session: &Session, subject: &str| {
        let value =
            session.traffic.iter().find_map(|line| line.strip_prefix(&format!("-- {subject} ")));
        value.unwrap_or_default().to_owned()
    };
    let items =
        subjects.iter().map(|(subject, _)| Item::new(subject, stated(session, subject))).collect();
    let gql = gql.to_owned();
    let picker = Picker::list("Traffic", items, move |session, at| {
        let ((subject, help), gql) = (subjects[at].clone(), gql.clone());
        let picker = Picker::prompt(
            subject.clone(),
            &stated(session, &subject),
            help,
            move |session, value| {
                let mut traffic = session.traffic.clone();
                traffic.retain(|line| !line.starts_with(&format!("-- {subject} ")));
                if !value.trim().is_empty() {
                    let line = format!("-- {subject} {}", value.trim());
                    workload::check_directive(&line, &gql, session.partition())?;
                    traffic.push(line);
                }
                Ok(Action::SetTraffic(traffic))
            },
        );
        picker.into()
    });
    picker.into()
}

/// Puts bindings in place of a filter's values, and binds them to those, so the rows stay.
pub fn make_parameter(session: &Session, place: Place, test: &Test) -> Option<Action> {
    let (mut op, mut bindings) = (test.op.clone(), Bindings::new());
    let stem: String =
        test.property.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let mut bind = |prefix: &str, value: Operand| {
        let wanted = format!("{prefix}{}", stem.trim_matches('_'));
        let numbered = (1..)
            .map(|number| if number == 1 { wanted.clone() } else { format!("{wanted}{number}") });
        let is_free =
            |name: &String| binding_names(session.draft.text()).all(|used| used[1..] != *name);
        let name = numbered.into_iter().find(is_free).unwrap_or_default();
        bindings.insert(name.clone(), value);
        Operand::Binding(name)
    };
    let pattern = Pattern::of(&op).filter(|it| it.texts().count() == 1 && it.pieces.len() > 1);
    match (&mut op, pattern) {
        (Op::Like { pattern: operand, .. }, Some(pattern)) => {
            let part = |piece: &Piece| match piece {
                Piece::Text(text) => bind("", Operand::Value(Value::text(text))),
                Piece::One => Operand::Value(Value::text("_")),
                Piece::Any => Operand::Value(Value::text("%")),
            };
            *operand =
                Operand::Call("CONCAT".to_owned(), pattern.pieces.iter().map(part).collect());
        }
        _ => {
            let prefixes: &[&str] = match &op {
                Op::Compare(Cmp::Gt | Cmp::Ge, _) => &["min_"],
                Op::Compare(Cmp::Lt | Cmp::Le, _) => &["max_"],
                Op::Between(..) => &["min_", "max_"],
                _ => &[""],
            };
            for (operand, prefix) in
                op.operands_mut().zip(prefixes).filter(|(it, _)| it.unbound().is_empty())
            {
                *operand = bind(prefix, operand.clone());
            }
        }
    }
    if bindings.is_empty() {
        return None;
    }
    let revision = session.draft.with_filter(place, Filter::test(&test.property, op));
    Some(session.configure(|it| it.bindings.extend(bindings)).and(revision))
}
