//! Files and saved queries, from inside the explorer.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::action::{Action, Picker, Sheet};
use super::draft::Revision;
use super::entity::edit_until_valid;
use super::picker::{Answer, Item, Typed};
use super::session::Session;
use super::source;
use crate::engine::Routed;
use crate::formats::{EntityFormat, ImportOptions, index_file, recipe_file, replace_file};
use crate::model::Index;
use crate::model::text::counted;
use crate::present::{self, Tone};
use crate::rules::Profile;
use crate::workspace::{Contents, Imported, SavedQuery, Workspace};

const MAX_LISTED_FILES: usize = 5000;

pub fn expand_home(text: &str) -> PathBuf {
    text.strip_prefix("~/")
        .zip(etcetera::home_dir().ok())
        .map_or_else(|| text.into(), |(rest, home)| home.join(rest))
}

pub fn open_saved(session: &Session, saved: &SavedQuery) -> Action {
    let profile = saved.profile.as_deref().and_then(Profile::named);
    let comments =
        saved.page.iter().flat_map(|page| page.lines()).filter(|line| line.starts_with("--"));
    session
        .configure(|it| it.profile = profile.unwrap_or(it.profile))
        .and(Action::SetTraffic(comments.map(str::to_owned).collect()))
        .and(Action::OpenQuery(saved.gql.clone()))
        .and(Action::Opened(Box::new(saved.clone())))
}

pub fn choose_query(session: &Session) -> Action {
    let mut queries = session.workspace.saved_queries().unwrap_or_default();
    let mut items: Vec<_> = queries
        .iter()
        .map(|it| match it.source {
            Some(_) => source::item(session, it),
            None => Item::new(&it.name, it.profile.as_deref().unwrap_or_default()),
        })
        .collect();
    for gql in session.workspace.history().unwrap_or_default() {
        items.push(Item::new(&gql, "history"));
        queries.push(SavedQuery { gql, ..SavedQuery::default() });
    }
    if queries.is_empty() {
        return Action::say(
            Tone::Dim,
            "no queries yet: ctrl-s saves one, and those you type are kept as history",
        );
    }
    Picker::list("Saved queries and history", items, move |session, at| {
        open_saved(session, &queries[at])
    })
    .into()
}

pub fn save_query(session: &Session) -> Action {
    let help = match session.workspace.path() {
        Some(_) => "It is kept in the workspace.",
        None => "This workspace is temporary. Start dslens with --db FILE to keep things.",
    };
    let picker = Picker::prompt("Save the query as", "", help, |session, name| {
        if name.is_empty() {
            return Err("type a name".to_owned());
        }
        let (gql, profile) =
            (session.draft.text().to_owned(), session.settings.profile.name.to_owned());
        let page = Some(super::page::with_traffic(session, &gql)).filter(|page| *page != gql);
        let query = SavedQuery {
            name: name.to_owned(),
            gql,
            profile: Some(profile),
            page,
            ..SavedQuery::default()
        };
        let done = Action::say(Tone::Good, format!("saved as {name}; / opens it"));
        Ok(session
            .change(|workspace, progress| workspace.save_query(query, progress).map(|()| done)))
    });
    picker.into()
}

pub fn copy_query(session: &Session) -> Action {
    Action::copy(
        present::route::console_gql(session.judged(), session.outlook.route.as_ref()).join(";\n"),
    )
}

pub fn export_results(session: &Session) -> Action {
    let Some(answered) = session.answered().filter(|it| it.run.aggregates.is_empty()) else {
        return Action::say(Tone::Dim, "there are no rows to export");
    };
    let routed = answered.routed().clone();
    let help = "Every row is written. The name chooses the format: .csv, .json, .jsonl, or .rest.jsonl, which keeps every type.";
    let picker =
        Picker::prompt("Export the results to", "results.csv", help, move |session, name| {
            let format =
                EntityFormat::of_file(name).ok_or("the name must end in .csv, .json or .jsonl")?;
            let (path, routed) = (expand_home(name), routed.clone());
            if !path.exists() {
                return Ok(export(session, routed, format, path));
            }
            let replace =
                move |session: &Session| export(session, routed.clone(), format, path.clone());
            Ok(Action::confirm(format!("Replace {name}?"), "yes, replace it", replace))
        });
    picker.into()
}

fn export(session: &Session, routed: Routed, format: EntityFormat, path: PathBuf) -> Action {
    session.change(move |_, progress| {
        let mut rows = 0;
        replace_file(&path, |out| {
            routed.export(format, out, progress).map(|written| rows = written)
        })?;
        Ok(Action::say(Tone::Good, format!("wrote {} to {}", counted(rows, "row"), path.display())))
    })
}

pub fn save_indexes(indexes: Vec<Index>) -> Action {
    let help = "A file that exists keeps its comments and order, and gains the indexes that it lacks. A name ending in .xml or .tf chooses that format.";
    let title = format!("Save {} to", counted(indexes.len() as u64, "index"));
    let picker = Picker::prompt(title, "index.yaml", help, move |_, name| {
        let added =
            index_file::append(&expand_home(name), &indexes).map_err(|error| error.to_string())?;
        Ok(Action::say(
            Tone::Good,
            format!("added {} to {name}", counted(added.len() as u64, "index")),
        ))
    });
    picker.into()
}

pub fn edit_recipes(session: &Session) -> Action {
    let take = |session: &Session, text: &str| {
        let mut recipes = recipe_file::parse(text).map_err(|error| error.in_file("recipes"))?;
        let (text, saving) = (text.to_owned(), session.settings.saving());
        Ok(session.change_undoably(
            "the edit of the recipes".to_owned(),
            Vec::new(),
            move |workspace, progress| {
                workspace.complete(&mut recipes);
                workspace.set_recipes(&recipes, &text, saving, progress)?;
                Ok(Action::say(
                    Tone::Good,
                    format!("there are now {}", counted(recipes.len() as u64, "recipe")),
                ))
            },
        ))
    };
    session
        .workspace
        .recipe_text()
        .map(|text| edit_until_valid(text, ".toml", Arc::new(take)))
        .into()
}

pub fn browse(folder: PathBuf) -> Action {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    // A folder that cannot be listed can still be left, or have a path typed in it.
    let entries = std::fs::read_dir(&folder).into_iter().flatten().filter_map(Result::ok);
    let visible = entries.map(|entry| entry.path()).filter(|path| !name(path).starts_with('.'));
    let mut paths: Vec<_> = visible.take(MAX_LISTED_FILES).collect();
    paths.sort_by_key(|path| (path.is_dir(), path.clone()));
    let item = |path: &PathBuf| Item::new(&(name(path) + if path.is_dir() { "/" } else { "" }), "");
    let mut items: Vec<_> = paths.iter().map(item).collect();
    items.extend([Item::new("../", ""), Item::new("./", "everything here, or a managed export")]);
    let shown = folder.canonicalize().unwrap_or(folder.clone());
    paths.push(shown.join(".."));
    let picker =
        Picker::new(format!("Open in {}", shown.display()), Typed::Last, move |session, answer| {
            let path = match answer {
                Answer::Items(picked) => match paths.get(picked[0]) {
                    Some(path) => path.clone(),
                    None => return Ok(open(session, &folder)),
                },
                Answer::Text(text) => folder.join(expand_home(text.trim())),
            };
            if !path.exists() {
                return Err("there is no such file".to_owned());
            }
            Ok(if path.is_dir() { browse(path) } else { open(session, &path) })
        });
    picker.with_items(items).with_preview(|path| Ok(format!("the path {path}"))).into()
}

fn open_kind(wanted: Option<String>) -> Action {
    Action::then(move |session| Revision::from(session.whole_kind(wanted.as_deref())).into())
}

fn open(session: &Session, path: &Path) -> Action {
    let path = path
        .strip_prefix(".")
        .ok()
        .filter(|rest| *rest != Path::new(""))
        .unwrap_or(path)
        .to_owned();
    if Workspace::is_file(&path) {
        return session.change(|_, _| {
            Ok(Action::UseWorkspace(Box::new(Workspace::open(path)?)).and(open_kind(None)))
        });
    }
    let options = ImportOptions { partition: session.partition().clone(), ..Default::default() };
    session.change(move |workspace, progress| {
        let imported =
            workspace.import(&Contents::to_explore(&[path], progress)?, &options, progress)?;
        let show =
            imported.files.first().map_or(Action::Nothing, |file| open_kind(file.kind.clone()));
        Ok(show.and(announce(&imported)))
    })
}

/// A line for the footer. Notes on how a file was read open a sheet, so that they are not missed.
pub fn announce(imported: &Imported) -> Action {
    let mut lines = present::workspace::imported(imported);
    if imported.application.source_files.is_some() && imported.queries > 0 {
        let read = counted(imported.queries as u64, "query");
        let keys =
            Tone::Good.line(format!("read {read}: / lists them, C checks them, F opens the code"));
        if lines.iter().all(|line| line.tone != Tone::Warn) {
            return Action::Say(keys);
        }
        lines.insert(0, keys);
    }
    let read = match lines.first() {
        _ if lines.iter().any(|line| line.tone == Tone::Warn) => {
            return Sheet::new("Imported", lines).into();
        }
        None => return Action::Nothing,
        Some(first) if imported.files.is_empty() => first.text.clone(),
        Some(_) => counted(imported.files.iter().map(|file| file.entities).sum(), "entity"),
    };
    Action::say(
        Tone::Good,
        format!("read {read}: a adds a filter, s shows the types, ? lists the keys"),
    )
}
