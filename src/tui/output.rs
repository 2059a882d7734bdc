//! Writing the user's files from inside the explorer.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::action::{Action, Picker};
use super::jobs::Lane;
use super::session::Session;
use crate::application::add_indexes;
use crate::engine::{Facets, Routed};
use crate::error::{Cause, Result};
use crate::formats::output::{Fullness, OutputError, Outputs, Overwrite, RefusedFiles};
use crate::formats::{EntityFormat, write_csv};
use crate::model::text::{counted, joined};
use crate::model::{Index, Progress};
use crate::present::{Tone, facets, json};

/// Adds files to a set, and returns what to do once they have all been written.
type Drafter = Arc<dyn Fn(&mut Outputs, &Progress) -> Result<Action> + Send + Sync>;

/// The path that the user means by what they typed, which may start with `~/`.
pub fn typed_path(session: &Session, text: &str) -> PathBuf {
    match (text.strip_prefix("~/"), etcetera::home_dir()) {
        (Some(rest), Ok(home)) => home.join(rest),
        _ => session.folder.join(text),
    }
}

/// Writes a set of files in the background. If that would replace a file which is the user's own,
/// it asks, and drafts the set again on a yes.
pub fn write_files(
    session: &Session,
    draft: impl Fn(&mut Outputs, &Progress) -> Result<Action> + Send + Sync + 'static,
) -> Action {
    attempt(session, Arc::new(draft), Overwrite::Refuse)
}

fn attempt(session: &Session, draft: Drafter, overwrite: Overwrite) -> Action {
    let workspace_file = session.workspace.path().map(Path::to_owned);
    let mut outputs = Outputs::new(overwrite, workspace_file).also_reading(session.inputs.clone());
    Action::work(Lane::Change, move |progress| {
        let afterwards = draft(&mut outputs, progress)?;
        match outputs.commit() {
            Ok(_) => Ok(afterwards),
            Err(OutputError::Refused(refused)) if refused.can_be_forced() => {
                Ok(ask_to_replace(&refused, draft))
            }
            Err(error) => Err(error.into()),
        }
    })
}

fn ask_to_replace(refused: &RefusedFiles, draft: Drafter) -> Action {
    let files = joined(refused.0.iter().map(|(path, _)| path.display()), " and ");
    Action::confirm(format!("Replace {files}?"), "yes, replace", move |session| {
        attempt(session, draft.clone(), Overwrite::Replace)
    })
}

pub fn export_results(session: &Session) -> Action {
    let Some(answered) = session.answered().filter(|it| it.run.aggregates.is_empty()) else {
        return Action::say(Tone::Dim, "there are no rows to export");
    };
    let routed = answered.routed().clone();
    if let Err(error) = routed.judged.require_real_data() {
        return Action::Fail(error);
    }
    let help = "Every row is written. The name chooses the format: .csv, .json, .jsonl, or .rest.jsonl, which keeps every type.";
    let picker =
        Picker::prompt("Export the results to", "results.csv", help, move |session, name| {
            let format =
                EntityFormat::of_file(name).ok_or("the name must end in .csv, .json or .jsonl")?;
            Ok(export(session, routed.clone(), format, typed_path(session, name)))
        });
    picker.into()
}

fn export(session: &Session, routed: Routed, format: EntityFormat, path: PathBuf) -> Action {
    write_files(session, move |outputs, progress| {
        let mut rows = 0;
        outputs.stream(&path, |out| -> Result<Fullness> {
            rows = routed.export(format, out, progress)?;
            Ok(Fullness::of_count(rows))
        })?;
        Ok(Action::say(Tone::Good, format!("wrote {} to {}", counted(rows, "row"), path.display())))
    })
}

pub fn export_groups(counts: Arc<Facets>) -> Action {
    if let Some(stand_in) = &counts.stand_in {
        return Action::Fail(Cause::MadeUpRows(stand_in.kind.clone()).into());
    }
    let help = "The name chooses the format: .csv or .json.";
    let picker =
        Picker::prompt("Export the groups to", "counts.csv", help, move |session, name| {
            let is_csv = match EntityFormat::of_file(name) {
                Some(format @ (EntityFormat::Csv | EntityFormat::Json)) => {
                    format == EntityFormat::Csv
                }
                _ => return Err("the name must end in .csv or .json".to_owned()),
            };
            let path = typed_path(session, name);
            let counts = counts.clone();
            Ok(write_files(session, move |outputs, _| {
                let groups = counts.groups.len() as u64;
                outputs.stream(&path, |out| -> Result<Fullness> {
                    if is_csv {
                        let (heading, rows) = facets::spreadsheet(&counts);
                        write_csv(out, &heading, &rows)?;
                    } else {
                        writeln!(out, "{}", json::text(&facets::json(&counts)))?;
                    }
                    Ok(Fullness::of_count(groups))
                })?;
                let groups = counted(groups, "group");
                Ok(Action::say(Tone::Good, format!("wrote {groups} to {}", path.display())))
            }))
        });
    picker.into()
}

/// Asks for an index file, and adds to it those of `indexes` that it lacks.
pub fn save_indexes(session: &Session, indexes: Vec<Index>) -> Action {
    let help = "A file that exists keeps its comments and order, and gains the indexes that it lacks. A name ending in .xml or .tf chooses that format.";
    let title = format!("Save {} to", counted(indexes.len() as u64, "index"));
    let folder = session.opened.folder().filter(|folder| *folder != Path::new("."));
    let in_folder = folder.unwrap_or(Path::new("")).join("index.yaml");
    let usual = session.opened.index_file().unwrap_or(&in_folder).to_string_lossy();
    let picker = Picker::prompt(title, &usual, help, move |session, name| {
        if name.is_empty() {
            return Err("type a name".to_owned());
        }
        let path = typed_path(session, name);
        let partition = session.partition().clone();
        let indexes = indexes.clone();
        Ok(write_files(session, move |outputs, _| {
            let added = add_indexes(&path, &partition, &indexes, outputs)?;
            let added = counted(added.len() as u64, "index");
            Ok(Action::say(Tone::Good, format!("added {added} to {}", path.display())))
        }))
    });
    picker.into()
}
