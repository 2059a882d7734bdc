//! Describing a page without a file: parameters, and the comments that give its traffic.

use super::action::{Action, Picker};
use super::draft::FilterPlace;
use super::picker::Item;
use super::session::Session;
use crate::design::Brief;
use crate::engine::Settings;
use crate::error::Result;
use crate::formats::workload;
use crate::model::{Value, unique};
use crate::query::pattern::{Pattern, Piece};
use crate::query::{Bindings, Cmp, Filter, Op, Operand, Statement, Test, lexer, quote_kind};

/// The page as a file of queries would have it, with the comments that give its traffic.
pub fn with_traffic(session: &Session, gql: &str) -> String {
    let parameters = parameter_names(gql);
    let mut lines = Vec::new();
    for comment in &session.traffic {
        // A comment about a parameter outlives the parameter, in case that comes back.
        let is_obsolete = match comment.strip_prefix("-- @").and_then(|rest| rest.split_once(':')) {
            Some((name, _)) => !parameters.iter().any(|parameter| parameter == name),
            None => false,
        };
        if !is_obsolete {
            lines.push(comment.as_str());
        }
    }
    lines.push(gql);
    lines.join("\n")
}

/// The names of the parameters in some GQL, without their `@`.
fn parameter_names(gql: &str) -> Vec<String> {
    let bindings = lexer::tokens(gql).filter(|token| token.kind == lexer::TokenKind::Binding);
    unique(bindings.map(|token| token.text[1..].to_owned()))
}

/// What to design: the page `gql`, and if asked the saved statements and the server's traffic too.
pub fn brief(session: &Session, gql: &str, with_saved: bool) -> Result<Brief> {
    let page = with_traffic(session, gql);
    let mut workload = workload::parse("this query", &page, session.draft.defaults())?;
    for statement in &mut workload.statements {
        // The page is in no file, and line 0 keeps its errors from naming a line.
        statement.line = 0;
        statement.name.get_or_insert_with(|| format!("search_{}", session.kind()));
    }

    let application = session.application()?;
    if with_saved {
        let mut others = application.workload().clone();
        others
            .statements
            .retain(|other| lexer::on_one_line(other.text()) != gql && has_data(session, other));
        // What this page says of its kinds is newer than what was saved.
        others.entities.extend(workload.entities.clone());
        others.saves_a_day.extend(workload.saves_a_day.clone());
        others.rising.extend(workload.rising.clone());
        workload.extend(others);
    }
    application.setup.fill_in_sizes(&mut workload);

    // A parameter means any value, and not the one that the results are shown for.
    let settings = Settings { bindings: Bindings::new(), ..session.settings.clone() };
    Ok(Brief { application: Some(application), ..Brief::new(workload, settings) })
}

/// Whether every shape of the statement parses and is of a kind that has data or a stand-in.
fn has_data(session: &Session, statement: &Statement) -> bool {
    let snapshot = session.workspace.snapshot();
    statement.template.shapes.iter().all(|shape| match &shape.written.query {
        Ok(query) => {
            let kind = query.kind_name().unwrap_or_default();
            snapshot.kind(&query.partition, kind).is_some()
                || session.workspace.stand_in_for(kind).is_some()
        }
        Err(_) => false,
    })
}

/// Something that a comment above the page can state.
#[derive(Clone)]
struct TrafficFact {
    /// How the comment begins, such as `runs:`.
    label: String,
    help: &'static str,
}

impl TrafficFact {
    fn new(label: impl Into<String>, help: &'static str) -> Self {
        Self { label: label.into(), help }
    }

    fn comment_start(&self) -> String {
        format!("-- {} ", self.label)
    }

    /// What the page's comments say of it now.
    fn stated(&self, session: &Session) -> String {
        let start = self.comment_start();
        let value = session.traffic.iter().find_map(|comment| comment.strip_prefix(&start));
        value.unwrap_or_default().to_owned()
    }
}

pub fn choose_traffic(session: &Session, gql: &str) -> Action {
    let kind = quote_kind(session.kind());
    let size_help = "How many there really are, if this is a sample, such as 5000000.";
    let rising_help =
        "The properties that rise with each save, or none. Empty for every timestamp.";
    let values_help =
        "The values that it can take, with commas between. Empty to draw them from the data.";
    let mut facts = vec![
        TrafficFact::new("runs:", "How often the page is searched, such as 200000/day."),
        TrafficFact::new(format!("entities: {kind}"), size_help),
        TrafficFact::new(format!("saves: {kind}"), "How often one is saved, such as 5000/day."),
        TrafficFact::new(format!("rising: {kind}"), rising_help),
        TrafficFact::new("name:", "The name of the search function."),
    ];
    for name in parameter_names(gql) {
        facts.push(TrafficFact::new(format!("@{name}:"), values_help));
    }

    let items = facts.iter().map(|fact| Item::new(&fact.label, fact.stated(session))).collect();
    let gql = gql.to_owned();
    let picker = Picker::list("Traffic", items, move |session, chosen| {
        ask_for_value(session, facts[chosen].clone(), gql.clone())
    });
    picker.into()
}

/// An empty answer removes the fact's comment.
fn ask_for_value(session: &Session, fact: TrafficFact, gql: String) -> Action {
    let start = fact.comment_start();
    let current = fact.stated(session);
    let picker = Picker::prompt(fact.label, &current, fact.help, move |session, value| {
        let mut traffic = session.traffic.clone();
        traffic.retain(|comment| !comment.starts_with(&start));
        if !value.trim().is_empty() {
            let comment = format!("{start}{}", value.trim());
            workload::check_directive(&comment, &gql, session.partition())?;
            traffic.push(comment);
        }
        Ok(Action::SetTraffic(traffic))
    });
    picker.into()
}

/// Turns the values of one filter into parameters, and remembers the value that each had.
struct ParameterMaker {
    /// The filter's property, spelled so that it can be a parameter's name.
    stem: String,
    names_in_use: Vec<String>,
    bindings: Bindings,
}

impl ParameterMaker {
    fn new(property: &str, gql: &str) -> Self {
        let stem = property.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        Self {
            stem: stem.trim_matches('_').to_owned(),
            names_in_use: parameter_names(gql),
            bindings: Bindings::new(),
        }
    }

    /// Makes a parameter such as `@min_price`, or `@min_price2` if that name is in use.
    fn replace(&mut self, prefix: &str, value: Operand) -> Operand {
        let wanted = format!("{prefix}{}", self.stem);
        let mut name = wanted.clone();
        let mut number = 1;
        while self.names_in_use.contains(&name) {
            number += 1;
            name = format!("{wanted}{number}");
        }
        self.bindings.insert(name.clone(), value);
        Operand::Binding(name)
    }

    /// Keeps the wildcards in the query, so `'%sea%'` becomes `CONCAT('%', @title, '%')`.
    fn replace_in_pattern(&mut self, pattern: &Pattern) -> Operand {
        let mut parts = Vec::new();
        for piece in &pattern.pieces {
            parts.push(match piece {
                Piece::Text(text) => self.replace("", Operand::Value(Value::text(text))),
                Piece::One => Operand::Value(Value::text("_")),
                Piece::Any => Operand::Value(Value::text("%")),
            });
        }
        Operand::Call("CONCAT".to_owned(), parts)
    }

    /// Puts a parameter in place of each operand that has none yet.
    fn replace_in(&mut self, op: &mut Op) {
        if let Some(pattern) = Pattern::of(op)
            && pattern.texts().count() == 1
            && pattern.pieces.len() > 1
            && let Op::Like { pattern: operand, .. } = op
        {
            *operand = self.replace_in_pattern(&pattern);
            return;
        }

        let prefixes: &[&str] = match op {
            Op::Compare(Cmp::Gt | Cmp::Ge, _) => &["min_"],
            Op::Compare(Cmp::Lt | Cmp::Le, _) => &["max_"],
            Op::Between(..) => &["min_", "max_"],
            _ => &[""],
        };
        for (operand, prefix) in op.operands_mut().zip(prefixes) {
            if operand.unbound().is_empty() {
                *operand = self.replace(prefix, operand.clone());
            }
        }
    }
}

/// Puts parameters in place of a filter's values, and binds them to those values, so that the rows
/// stay as they are. Returns `None` if the filter has no value to replace.
pub fn make_parameter(session: &Session, place: FilterPlace, test: &Test) -> Option<Action> {
    let mut op = test.op.clone();
    let mut maker = ParameterMaker::new(&test.property, session.draft.text());
    maker.replace_in(&mut op);
    if maker.bindings.is_empty() {
        return None;
    }

    let bind = session.configure(|settings| settings.bindings.extend(maker.bindings));
    let revision = session.draft.with_filter(place, Filter::test(&test.property, op));
    Some(bind.and(revision))
}
