//! The kind's indexes and recipes: their size, their use, and building, dropping or switching one off.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line as Spans, Span};

use crate::derive::Recipe;
use crate::explore::{Action, Line, Tone, Workload};
use crate::formats::index_file::yaml_item;
use crate::model::text::{bytes, thousands};
use crate::model::{Column, Direction, Index, IndexLoad};
use crate::query;
use crate::tui::app::{App, Focus};
use crate::tui::input::Target;
use crate::tui::jobs::Lane;
use crate::tui::paint::{self, DIM, SELECTED};
use crate::tui::picker::{Item, Picker};

enum Entry {
    Missing(Index),
    Composite(Index),
    Recipe(Recipe),
    BuiltIn(Index),
}

fn toggle<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if list.extract_if(.., |other| *other == item).count() == 0 {
        list.push(item);
    }
}

impl App {
    fn entries(&self) -> Vec<Entry> {
        let (snapshot, kind) = (self.workspace.snapshot(), self.kind());
        let composites: Vec<_> =
            snapshot.indexes().iter().filter(|index| index.kind == kind).cloned().collect();
        let missing = self
            .current
            .missing
            .iter()
            .map(|missing| missing.index.clone())
            .filter(|index| !composites.contains(index));
        let mut entries: Vec<_> = missing.map(Entry::Missing).collect();
        entries.extend(composites.iter().cloned().map(Entry::Composite));
        entries.extend(
            snapshot
                .recipes()
                .iter()
                .filter(|recipe| recipe.kind == kind)
                .cloned()
                .map(Entry::Recipe),
        );
        let stored = self
            .stats()
            .properties
            .into_iter()
            .filter(|(_, stats)| !stats.derived && stats.indexed > 0);
        entries
            .extend(stored.map(|(name, _)| Entry::BuiltIn(Index::new(kind, [Column::asc(name)]))));
        entries
    }

    fn selected_entry(&self) -> Option<Entry> {
        self.entries().into_iter().take(self.views.indexes.at + 1).next_back()
    }

    pub fn build_selected(&mut self) {
        match self.selected_entry() {
            Some(Entry::Missing(index)) => self.act(Action::Build(vec![index])),
            _ => self.say(Tone::Dim, "this one is built; + previews and builds another"),
        }
    }

    pub fn switch_selected(&mut self) {
        match self.selected_entry() {
            Some(Entry::Composite(index)) => toggle(&mut self.request.switched_off_indexes, index),
            Some(Entry::Recipe(recipe)) => {
                toggle(&mut self.request.switched_off_recipes, (recipe.kind, recipe.name))
            }
            _ => {
                return self
                    .say(Tone::Dim, "only a composite index or a recipe can be switched off");
            }
        }
        self.refresh();
    }

    pub fn drop_selected(&mut self) {
        let (name, index, recipe) = match self.selected_entry() {
            Some(Entry::Composite(index)) => (index.to_string(), Some(index), None),
            Some(Entry::Recipe(recipe)) => (recipe.name.clone(), None, Some(recipe)),
            _ => return self.say(Tone::Dim, "only a composite index or a recipe can be dropped"),
        };
        self.confirm(format!("Drop {name}?"), "yes, drop it", move |app| {
            let (name, index, recipe) = (name.clone(), index.clone(), recipe.clone());
            app.change(move |workspace, _, progress| {
                workspace.undeclare(progress, |indexes, recipes| {
                    indexes.retain(|other| Some(other) != index.as_ref());
                    recipes.retain(|other| Some(other) != recipe.as_ref());
                })?;
                Ok(format!("dropped {name}"))
            });
        });
    }

    pub fn add_index(&mut self) {
        let help = "Its columns, such as: category, price desc. Start with `ancestor,` for an ancestor index.";
        self.pick(Picker::prompt(
            format!("New index on {}", self.kind()),
            "",
            help,
            |app, text| {
                let columns = text.strip_prefix("ancestor,");
                let parsed = query::parse(
                    &format!("ORDER BY {}", columns.unwrap_or(text)),
                    Some(app.kind()),
                )
                .map_err(|error| error.message)?;
                let index = Index {
                    ancestor: columns.is_some(),
                    ..Index::new(
                        app.kind(),
                        parsed
                            .query
                            .order
                            .iter()
                            .map(|sort| Column::new(&sort.property, sort.direction)),
                    )
                };
                if index.is_built_in() {
                    return Err("Datastore has that one built in".to_owned());
                }
                app.preview_indexes(vec![index]);
                Ok(())
            },
        ));
    }

    /// Shows what the indexes would hold, and offers to build them.
    pub fn preview_indexes(&mut self, indexes: Vec<Index>) {
        let (snapshot, request) = (self.workspace.snapshot(), self.request.clone());
        self.jobs.start(Lane::Detail, move |job| {
            let mut lines: Vec<Line> = indexes
                .iter()
                .flat_map(|index| {
                    yaml_item(index).lines().map(|line| Tone::Accent.line(line)).collect::<Vec<_>>()
                })
                .collect();
            let explosions =
                Workload::new(&[], &request, Some(snapshot)).explosions(&indexes, &job.progress)?;
            lines.extend(
                explosions
                    .iter()
                    .flat_map(|explosion| explosion.describe())
                    .map(|line| Tone::Plain.line(line)),
            );
            job.send(move |app| {
                app.offer("Before building", lines, "build", |app| app.act(Action::Build(indexes)))
            });
            Ok(())
        });
    }

    pub fn add_recipe(&mut self) {
        self.choose_property("Derive from", |app, property| {
            let (workspace, kind) = (app.workspace.clone(), app.kind().to_owned());
            app.jobs.start(Lane::Detail, move |job| {
                let recipes = workspace.recipes_for(&kind, &property);
                job.send(move |app| {
                    let items = recipes.iter().map(|recipe| Item::new(&recipe.technique.describe(), &recipe.name)).collect();
                    let picker = Picker::list("Recipe", items, move |app, at| app.preview_recipe(recipes[at].clone()));
                    app.pick(picker.with_help("For token lists and your own settings, use the command \"Edit the recipes\"."));
                });
                Ok(())
            });
        });
    }

    fn preview_recipe(&mut self, recipe: Recipe) {
        let (workspace, request) = (self.workspace.clone(), self.request.clone());
        self.jobs.start(Lane::Detail, move |job| {
            let price = workspace.price(&recipe, &request, &job.progress)?;
            let lines =
                [Tone::Heading.line(format!("{}: {}", recipe.name, recipe.technique.describe()))]
                    .into_iter()
                    .chain(price.iter().map(|line| Tone::Plain.line(line)))
                    .collect();
            job.send(move |app| {
                app.offer("Before deriving", lines, "derive", |app| {
                    app.act(Action::Derive(vec![recipe]))
                })
            });
            Ok(())
        });
    }

    pub fn draw_indexes(&mut self, buffer: &mut Buffer, area: Rect) {
        let (snapshot, stats, entries) = (self.workspace.snapshot(), self.stats(), self.entries());
        let kind = snapshot.kind(&self.request.namespace, self.kind());
        let used = self
            .shown
            .iter()
            .flat_map(|report| &report.route)
            .flat_map(|route| route.indexes())
            .collect::<Vec<_>>();
        let uses = |name: &str| {
            [Direction::Asc, Direction::Desc]
                .iter()
                .any(|way| used.contains(&Index::new(self.kind(), [Column::new(name, *way)])))
        };
        let load = |name: &str| stats.properties.get(name).map(|stats| stats.load);
        let name_cells = usize::from(area.width).saturating_sub(45).min(70);
        let mut lines = vec![Spans::styled(
            format!("{:11}{:name_cells$} {:>10} {:>10}  this query", "", "", "entries", "bytes"),
            DIM,
        )];
        let mut cursor = self.views.indexes;
        let window = cursor.window(entries.len(), area.height.saturating_sub(1));
        for at in window.clone() {
            let (role, name, load, is_used, is_off): (_, _, Option<IndexLoad>, _, _) =
                match &entries[at] {
                    Entry::Missing(index) => ("missing", index.to_string(), None, false, false),
                    Entry::Composite(index) => (
                        "composite",
                        index.to_string(),
                        kind.and_then(|kind| kind.index_load(index)),
                        used.contains(&index.normalized()),
                        self.request.switched_off_indexes.contains(index),
                    ),
                    Entry::Recipe(recipe) => {
                        let is_used = used.iter().any(|index| index.mentions(&recipe.name));
                        let is_off = self
                            .request
                            .switched_off_recipes
                            .contains(&(recipe.kind.clone(), recipe.name.clone()));
                        (
                            "recipe",
                            format!("{}: {}", recipe.name, recipe.technique.describe()),
                            load(&recipe.name),
                            is_used,
                            is_off,
                        )
                    }
                    Entry::BuiltIn(index) => (
                        "built in",
                        index.to_string(),
                        load(&index.columns[0].name),
                        uses(&index.columns[0].name),
                        false,
                    ),
                };
            let (tone, state) = match &entries[at] {
                Entry::Missing(_) => (Tone::Warn, "△ needed"),
                _ if is_off => (Tone::Dim, "○ off"),
                _ if is_used => (Tone::Good, "● used"),
                _ => (Tone::Plain, ""),
            };
            let (count, size) = load.map_or(("–".to_owned(), "–".to_owned()), |load| {
                (thousands(load.entries), bytes(load.bytes))
            });
            let text =
                format!("{} {count:>10} {size:>10}  {state:<10}", paint::fitted(&name, name_cells));
            lines.push(match self.focus == Focus::View && at == cursor.at {
                true => Span::styled(format!("{role:<11}{text}"), SELECTED).into(),
                false => vec![
                    Span::styled(format!("{role:<11}"), DIM),
                    Span::styled(text, self.theme.tone(tone)),
                ]
                .into(),
            });
        }
        paint::put(buffer, area, lines);
        self.targets.extend(
            window.zip(1..).map(|(at, offset)| (paint::row(area, offset), Target::Cell(at, 0))),
        );
        self.views.indexes = cursor;
    }
}
