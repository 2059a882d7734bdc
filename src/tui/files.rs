//! Files and saved queries, from inside the explorer.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::app::{App, Effect};
use super::picker::{Answer, Item, Picker, Typed};
use crate::explore::{Error, Imported, Line, SavedQuery, Tone, Workspace};
use crate::formats::index_file::{self, IndexFile};
use crate::formats::{EntityFormat, ImportOptions, recipe_file, replace_file};
use crate::model::Index;
use crate::model::text::counted;

fn expand_home(text: &str) -> PathBuf {
    text.strip_prefix("~/")
        .zip(etcetera::home_dir().ok())
        .map_or_else(|| text.into(), |(rest, home)| home.join(rest))
}

impl App {
    pub fn choose_query(&mut self) {
        let mut queries = self.workspace.saved_queries().unwrap_or_default();
        let saved = queries.len();
        queries.extend(
            self.workspace.history().unwrap_or_default().into_iter().map(|gql| SavedQuery {
                name: gql.clone(),
                gql,
                profile: None,
            }),
        );
        if queries.is_empty() {
            return self.say(
                Tone::Dim,
                "no queries yet: ctrl-s saves one, and those you type are kept as history",
            );
        }
        let item = |(at, query): (usize, &SavedQuery)| {
            Item::new(
                &query.name,
                if at < saved { query.profile.as_deref().unwrap_or_default() } else { "history" },
            )
        };
        self.pick(Picker::list(
            "Saved queries and history",
            queries.iter().enumerate().map(item).collect(),
            move |app, at| app.open_saved(&queries[at]),
        ));
    }

    pub fn save_query(&mut self) {
        let help = if self.workspace.path().is_some() {
            "It is kept in the workspace."
        } else {
            "This workspace is temporary. Start dslens with --db FILE to keep things."
        };
        self.pick(Picker::prompt("Save the query as", "", help, |app, name| {
            let name =
                Some(name.to_owned()).filter(|name| !name.is_empty()).ok_or("type a name")?;
            app.change(move |workspace, request, progress| {
                workspace.save_query(
                    SavedQuery {
                        name: name.clone(),
                        gql: request.gql.clone(),
                        profile: Some(request.profile.name.to_owned()),
                    },
                    progress,
                )?;
                Ok(format!("saved as {name}; / opens it"))
            });
            Ok(())
        }));
    }

    pub fn copy(&mut self, text: String) {
        self.say(Tone::Good, format!("sent to the clipboard: {text}"));
        self.effects.push(Effect::Copy(text));
    }

    pub fn copy_query(&mut self) {
        self.copy(self.current.console_gql().join(";\n"));
    }

    pub fn export_results(&mut self) {
        let Some(report) = self
            .shown
            .clone()
            .filter(|report| report.run.as_ref().is_some_and(|run| run.aggregates.is_empty()))
        else {
            return self.say(Tone::Dim, "there are no rows to export");
        };
        let help = "Every row is written. The name chooses the format: .csv, .json, .jsonl, or .rest.jsonl, which keeps every type.";
        self.pick(Picker::prompt(
            "Export the results to",
            "results.csv",
            help,
            move |app, name| {
                let (path, format) = (
                    expand_home(name),
                    EntityFormat::of_file(name)
                        .ok_or("the name must end in .csv, .json or .jsonl")?,
                );
                let (exists, report) = (path.exists(), report.clone());
                let export = move |app: &mut Self| {
                    let (path, mut report) = (path.clone(), report.clone());
                    app.change(move |_, _, progress| {
                        let mut rows = 0;
                        replace_file(&path, |out| {
                            report.export(format, out, progress).map(|written| rows = written)
                        })?;
                        Ok(format!("wrote {} to {}", counted(rows, "row"), path.display()))
                    });
                };
                if exists {
                    app.confirm(format!("Replace {name}?"), "yes, replace it", export)
                } else {
                    export(app)
                }
                Ok(())
            },
        ));
    }

    /// Those declared, and any that the query still lacks.
    pub fn save_indexes(&mut self) {
        let missing = self.current.missing.iter().map(|missing| missing.index.clone());
        self.save_index_file(
            self.workspace.snapshot().indexes().iter().cloned().chain(missing).collect(),
        );
    }

    pub fn save_index_file(&mut self, indexes: Vec<Index>) {
        let help = "A file that exists keeps its comments and order, and gains the indexes that it lacks. A name ending in .xml or .tf chooses that format.";
        self.pick(Picker::prompt(
            format!("Save {} to", counted(indexes.len() as u64, "index")),
            "index.yaml",
            help,
            move |app, name| {
                let added = index_file::append(&expand_home(name), &indexes)
                    .map_err(|error| error.to_string())?;
                app.say(
                    Tone::Good,
                    format!("added {} to {name}", counted(added.len() as u64, "index")),
                );
                Ok(())
            },
        ));
    }

    /// Says whether the text was an index definition or an error that recommends one.
    pub fn offer_pasted_indexes(&mut self, text: &str) -> bool {
        let file = IndexFile::parse(&text.replace("\r\n", "\n").replace('\r', "\n"))
            .ok()
            .filter(|file| !file.indexes.is_empty());
        file.map(|file| self.preview_indexes(file.indexes)).is_some()
    }

    pub fn edit_recipes(&mut self) {
        let take = |app: &mut Self, text: &str| {
            let (mut recipes, text) = (
                recipe_file::parse(text).map_err(|error| Error::from(error.in_file("recipes")))?,
                text.to_owned(),
            );
            app.change(move |workspace, request, progress| {
                workspace.complete(&mut recipes);
                workspace
                    .set_recipes(&recipes, &text, request, progress)
                    .map(|()| format!("there are now {}", counted(recipes.len() as u64, "recipe")))
            });
            Ok(())
        };
        match self.workspace.recipe_text() {
            Ok(text) => self.edit_until_valid(text, ".toml", std::rc::Rc::new(take)),
            Err(error) => self.report(Err(error)),
        }
    }

    pub fn open_file(&mut self) {
        self.browse(PathBuf::from("."));
    }

    fn browse(&mut self, folder: PathBuf) {
        let entries =
            std::fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut paths: Vec<_> = entries
            .filter(|path| !path.file_name().unwrap_or_default().to_string_lossy().starts_with('.'))
            .take(5000)
            .collect();
        paths.sort_by_key(|path| (path.is_dir(), path.clone()));
        let name = |path: &PathBuf| {
            format!(
                "{}{}",
                path.file_name().unwrap_or_default().to_string_lossy(),
                if path.is_dir() { "/" } else { "" }
            )
        };
        let mut items: Vec<_> = paths.iter().map(|path| Item::new(&name(path), "")).collect();
        items.extend([
            Item::new("../", ""),
            Item::new("./", "everything here, or a managed export"),
        ]);
        let shown = folder.canonicalize().unwrap_or(folder.clone());
        let picker =
            Picker::new(format!("Open in {}", shown.display()), Typed::Last, move |app, answer| {
                let path = match answer {
                    Answer::Items(picked) if picked[0] > paths.len() => {
                        app.open_path(folder.clone());
                        return Ok(());
                    }
                    Answer::Items(picked) => {
                        paths.get(picked[0]).cloned().unwrap_or_else(|| shown.join(".."))
                    }
                    Answer::Text(text) => Some(folder.join(expand_home(text.trim())))
                        .filter(|path| path.exists())
                        .ok_or("there is no such file")?,
                };
                if path.is_dir() {
                    app.browse(path)
                } else {
                    app.open_path(path)
                }
                Ok(())
            });
        self.pick(picker.with_items(items).with_preview(|path| Ok(format!("the path {path}"))));
    }

    fn open_path(&mut self, path: PathBuf) {
        let path = path
            .strip_prefix(".")
            .ok()
            .filter(|rest| *rest != Path::new(""))
            .map_or(path.clone(), Path::to_path_buf);
        if Workspace::is_file(&path) {
            return self.change_then(
                move |_, _, _| Workspace::open(path),
                |app, workspace| {
                    app.use_workspace(Arc::new(workspace));
                    app.open_kind(None);
                },
            );
        }
        self.change_then(
            move |workspace, request, progress| {
                workspace.import_paths(
                    &[path],
                    &ImportOptions { namespace: request.namespace.clone(), ..Default::default() },
                    progress,
                )
            },
            |app, imported| {
                if let Some(file) = imported.files.first() {
                    app.open_kind(file.kind.as_deref());
                }
                app.status = app.announce(&imported);
            },
        );
    }

    pub fn use_workspace(&mut self, workspace: Arc<Workspace>) {
        (self.workspace, self.shown) = (workspace, None);
        self.request.switched_off_indexes.clear();
        self.request.switched_off_recipes.clear();
        self.request.strategy = None;
        self.forget_data();
    }

    /// A line for the footer. Notes on how a file was read open a sheet, so that they are not missed.
    pub fn announce(&mut self, imported: &Imported) -> Option<Line> {
        let lines = imported.lines();
        if lines.iter().any(|line| line.tone == Tone::Warn) {
            self.open_sheet("Imported", lines);
            return None;
        }
        let entities = counted(imported.files.iter().map(|file| file.entities).sum(), "entity");
        let read = if imported.files.is_empty() { lines.first()?.text.clone() } else { entities };
        Some(
            Tone::Good
                .line(format!("read {read}: a adds a filter, s shows the types, ? lists the keys")),
        )
    }
}
