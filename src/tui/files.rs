//! Opening files from inside the explorer, and editing the recipes as one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::action::{Action, Picker, Sheet};
use super::draft::Revision;
use super::entity::edit_until_valid;
use super::jobs::Lane;
use super::output::typed_path;
use super::picker::{Item, PickerAnswer, Typed};
use super::saving;
use super::session::Session;
use super::surface::Screen;
use crate::application::Opening;
use crate::error::Result;
use crate::formats::{ImportOptions, recipe_file};
use crate::model::text::counted;
use crate::present::{self, Tone};
use crate::workspace::{Contents, ImportMode, Imported, Workspace};

const MAX_LISTED_FILES: usize = 5000;

pub fn copy_query(session: &Session) -> Action {
    let queries = match session.rewritten_route() {
        Some(route) => present::route::sent_gql(route),
        None => present::route::console_gql(session.judged(), session.outlook.route.as_ref()),
    };
    Action::copy(queries.join(";\n"))
}

pub fn edit_recipes(session: &Session) -> Result<Action> {
    let shown = session.workspace.snapshot().recipes().to_vec();
    let take = move |session: &Session, text: &str| {
        let mut recipes = recipe_file::parse(text).map_err(|error| error.in_file("recipes"))?;
        let text = text.to_owned();
        let saving = session.settings.saving();
        let shown = shown.clone();
        let name = "the edit of the recipes".to_owned();
        Ok(session.change_undoably(name, Vec::new(), move |workspace, progress| {
            workspace.complete(&mut recipes);
            workspace.set_recipes(&recipes, Some(&shown), &text, saving, progress)?;
            let recipes = counted(recipes.len() as u64, "recipe");
            Ok(Action::say(Tone::Good, format!("there are now {recipes}")))
        }))
    };
    Ok(edit_until_valid(session.workspace.recipe_text()?, ".toml", Arc::new(take)))
}

/// Lists a folder. Choosing a folder in it lists that, and choosing a file opens it.
pub fn browse(folder: PathBuf) -> Action {
    let mut paths = visible_entries(&folder);
    let mut items: Vec<_> = paths.iter().map(|path| entry_item(path)).collect();
    let whole_path = folder.canonicalize().unwrap_or(folder.clone());
    paths.push(whole_path.join(".."));
    items.push(Item::new("../", ""));
    items.push(Item::new("./", "everything here, or a managed export"));

    let title = format!("Open in {}", whole_path.display());
    let picker = Picker::new(title, Typed::Last, move |session, answer| {
        let path = match answer {
            PickerAnswer::Items(picked) => match paths.get(picked[0]) {
                Some(path) => path.clone(),
                // The last item, `./`, has no entry in `paths`. It opens the folder as a whole.
                None => return Ok(open(session, &folder)),
            },
            PickerAnswer::Text(text) => folder.join(typed_path(session, text.trim())),
        };
        if !path.exists() {
            return Err("there is no such file".to_owned());
        }
        Ok(if path.is_dir() { browse(path) } else { open(session, &path) })
    });
    picker.with_items(items).with_preview(|path| Ok(format!("the path {path}"))).into()
}

/// Files come before folders. A folder that cannot be listed can still be left, or typed in.
fn visible_entries(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    let mut paths: Vec<_> = visible.take(MAX_LISTED_FILES).map(|entry| entry.path()).collect();
    paths.sort_by_key(|path| (path.is_dir(), path.clone()));
    paths
}

fn entry_item(path: &Path) -> Item {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let slash = if path.is_dir() { "/" } else { "" };
    Item::new(&format!("{name}{slash}"), "")
}

fn show_kind(wanted: Option<String>) -> Action {
    Action::then(move |session| Revision::from(session.whole_kind(wanted.as_deref())).into())
}

fn open(session: &Session, path: &Path) -> Action {
    let path = match path.strip_prefix(".") {
        Ok(rest) if !rest.as_os_str().is_empty() => rest.to_owned(),
        _ => path.to_owned(),
    };
    if !Workspace::is_file(&path) {
        return import(session, path, ImportMode::Open);
    }
    saving::before_leaving(session, "open the other", move |session: &Session| {
        let path = path.clone();
        session.change(|_, _| {
            let opening = Box::new(Workspace::open(path)?.into());
            Ok(Action::UseWorkspace(opening, None).and(show_kind(None)))
        })
    })
}

pub fn open_sample_application(session: &Session, is_learning: bool) -> Action {
    if is_learning || session.server.is_some() {
        return Action::say(Tone::Dim, "that cannot be opened in a lesson, or beside a server");
    }
    saving::before_leaving(session, "open the sample", |_: &Session| {
        Action::work(Lane::Change, |progress| {
            let opening = Box::new(Opening::sample_application(progress)?);
            let note = "this is a temporary copy of a sample application, so change what you like";
            Ok(Action::UseWorkspace(opening, None).and(Action::say(Tone::Dim, note)))
        })
    })
}

fn import(session: &Session, path: PathBuf, mode: ImportMode) -> Action {
    let options = ImportOptions { partition: session.partition().clone(), ..Default::default() };
    let config = session.config.clone();
    session.change(move |workspace, progress| {
        let contents = Contents::to_explore(std::slice::from_ref(&path), &config, progress)?;
        let imported = workspace.import(&Contents { mode, ..contents }, &options, progress)?;
        let show = match imported.files.first() {
            _ if opens_as_application(&imported) => Action::Show(Screen::Application),
            Some(file) => show_kind(file.kind.clone()).and(Action::Show(Screen::Query)),
            None => Action::Nothing,
        };
        let news = if imported.passed_over.is_empty() && imported.kept_out == 0 {
            announce(&imported)
        } else {
            let again = Action::then(|session| import(session, path, ImportMode::Force));
            Sheet::new("Not all was imported", present::workspace::imported(&imported))
                .leading_to("import it all the same", again)
                .into()
        };
        Ok(Action::Imported(Box::new(imported)).and(show).and(news))
    })
}

/// Whether what was imported is best seen in the application's tables: it has source, or an index
/// file and no data.
pub fn opens_as_application(imported: &Imported) -> bool {
    let has_data = !imported.files.is_empty() || !imported.passed_over.is_empty();
    !imported.source_roots.is_empty() || (imported.index_file.is_some() && !has_data)
}

/// Says in the footer what was read. Warnings open a sheet instead, so that they are not missed.
pub fn announce(imported: &Imported) -> Action {
    // The tables say all there is to say of an application's source and its indexes.
    if opens_as_application(imported) {
        let warnings = present::workspace::data_warnings(imported);
        return if warnings.is_empty() {
            Action::Nothing
        } else {
            Sheet::new("Imported", warnings).into()
        };
    }
    let lines = present::workspace::imported(imported);
    if lines.iter().any(|line| line.tone == Tone::Warn) {
        return Sheet::new("Imported", lines).into();
    }

    let what = match lines.first() {
        None => return Action::Nothing,
        Some(_) if !imported.files.is_empty() => {
            counted(imported.files.iter().map(|file| file.entities).sum(), "entity")
        }
        Some(_) if !imported.passed_over.is_empty() => {
            return Action::say(Tone::Good, "the workspace has these files already");
        }
        Some(definitions) => definitions.text.clone(),
    };
    let keys = "a adds a filter, s shows the types, ? lists the keys";
    Action::say(Tone::Good, format!("read {what}: {keys}"))
}
