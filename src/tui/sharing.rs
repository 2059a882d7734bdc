//! Copying or saving a report as Markdown: the current query's, or the application's.

use std::sync::Arc;

use super::action::{Action, Picker, TerminalTask};
use super::output::{typed_path, write_files};
use super::picker::Item;
use super::session::Session;
use super::why;
use crate::formats::output::Fullness;
use crate::model::lacking;
use crate::model::text::{counted, joined};
use crate::present::{self, Line, Tone, sharing};
use crate::rules::Profile;

pub fn share_query(session: &Session) -> Action {
    let refused;
    let report = match &session.shown {
        Some(report) if !session.stale => report,
        // A query that Datastore refuses, and that no rewrite answers, has a report but no run.
        _ if session.judged().diagnostics.iter().any(|diagnostic| diagnostic.is_error()) => {
            let mut request = session.request();
            request.settings.rewrite = false;
            refused = match session.workspace.run(&request) {
                Ok(report) => report,
                Err(error) => return Action::Fail(error),
            };
            &refused
        }
        _ => return Action::say(Tone::Dim, "the query has not run yet"),
    };
    let markdown = sharing::query_markdown(report, comparison(session), &explain_command(session));
    offer(markdown, "query.md")
}

pub fn share_application(session: &Session) -> Action {
    let Some(overview) = &session.overview else { return Action::Nothing };
    let mut command = words(["dslens", "check"]);
    command.extend(session.opened.roots.iter().map(|root| root.display().to_string()));
    if let (Some(file), true) = (session.opened.index_file(), session.opened.roots.is_empty()) {
        command = words(["dslens", "lint", &file.display().to_string()]);
    }
    command.extend(profile_flag(session));

    let audits = std::slice::from_ref(&*overview.audit);
    let more = session.with_facts(|facts| vec![facts.spare_section(), facts.trial_section()]);
    let command = sharing::shell_line(&command);
    offer(present::check::markdown(audits, more.unwrap_or_default(), &command), "audit.md")
}

fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(str::to_owned).into()
}

/// What the last change did, and the indexes that the run had which its files do not say.
fn comparison(session: &Session) -> Vec<Line> {
    let mut lines: Vec<Line> = why::before_and_after(session).into_iter().collect();
    for line in &mut lines {
        line.text = line.text.trim_start().to_owned();
    }

    let mut differences = vec![("without", session.settings.switched_off_indexes.clone())];
    if !session.is_kept() {
        let built = lacking(session.opened.in_index_file(), &session.indexes_in_force());
        let scanned = session.outlook.route.iter().flat_map(|route| route.indexes());
        let built_here: Vec<_> = scanned.filter(|index| index.is_among(&built)).collect();
        // The samples come with their indexes, though from no file of the user's.
        if !session.named_paths.is_empty() {
            differences.push(("with", built_here));
        }
    }
    for (preposition, mut indexes) in differences {
        indexes.retain(|index| index.kind == session.kind());
        if !indexes.is_empty() {
            let indexes = joined(indexes, " and ");
            lines.push(Tone::Plain.line(format!(
                "This ran {preposition} {indexes}. The command gives the same once the index file agrees."
            )));
        }
    }
    lines
}

/// The command that explains the current query on the same data.
fn explain_command(session: &Session) -> Vec<String> {
    let mut command = words(["dslens", "explain"]);
    match session.workspace.path() {
        Some(path) if session.is_kept() => {
            command.extend(words(["--db", &path.display().to_string()]))
        }
        _ => {
            for path in &session.named_paths {
                command.extend(words(["--from", &path.display().to_string()]));
            }
        }
    }
    command.extend(profile_flag(session));
    if !session.partition().namespace.is_empty() {
        command.extend(words(["--namespace", &session.partition().namespace]));
    }
    // The values are written into the query, which spares the command a flag for each.
    command.push(
        session.judged().query().map_or(session.draft.text().to_owned(), ToString::to_string),
    );
    command
}

fn profile_flag(session: &Session) -> Vec<String> {
    let profile = session.settings.profile;
    if profile == session.config.profile().unwrap_or(&Profile::FIRESTORE) {
        return Vec::new();
    }
    words(["--profile", profile.name])
}

fn offer(markdown: String, usual_name: &'static str) -> Action {
    let markdown: Arc<str> = markdown.into();
    let items = vec![Item::new("copy it", "to the clipboard"), Item::new("save it", "to a file")];
    let picker = Picker::list("The report as Markdown", items, move |_, chosen| {
        if chosen == 1 {
            return ask_for_name(markdown.clone(), usual_name);
        }
        let lines = counted(markdown.lines().count() as u64, "line");
        Action::say(Tone::Good, format!("sent {lines} of Markdown to the clipboard"))
            .and(Action::Terminal(TerminalTask::Copy(markdown.to_string())))
    });
    picker.into()
}

fn ask_for_name(markdown: Arc<str>, usual_name: &str) -> Action {
    let picker = Picker::prompt("Save the report to", usual_name, "", move |session, name| {
        if name.is_empty() {
            return Err("type a name".to_owned());
        }
        let path = typed_path(session, name);
        let markdown = markdown.clone();
        Ok(write_files(session, move |outputs, _| {
            outputs.generate(&path, &markdown, Fullness::Full)?;
            Ok(Action::say(Tone::Good, format!("wrote {}", path.display())))
        }))
    });
    picker.into()
}
