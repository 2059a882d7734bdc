//! The kind's indexes and recipes: their size, their use, and building, dropping or switching one off.

use ratatui::text::{Line as Spans, Span};

use super::tab::Tab;
use crate::derive::Recipe;
use crate::formats::index_file::yaml_item;
use crate::model::text::{bytes, counted, joined, thousands};
use crate::model::{Column, Direction, Index, IndexLoad, unique};
use crate::present::{Tone, fix};
use crate::query::Written;
use crate::tui::action::{Action, Picker, Sheet};
use crate::tui::jobs::Lane;
use crate::tui::paint::{self, Cursor, DIM, SELECTED};
use crate::tui::picker::Item;
use crate::tui::session::Session;
use crate::tui::surface::{Surface, Target};
use crate::tui::{compose, output};
use crate::workspace::{Change, Explosion};

#[derive(Default)]
pub struct Indexes {
    cursor: Cursor,
}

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

fn entries(session: &Session) -> Vec<Entry> {
    let (snapshot, kind) = (session.workspace.snapshot(), session.kind());
    let composites: Vec<_> =
        snapshot.indexes().iter().filter(|it| it.kind == kind).cloned().collect();
    let missing =
        session.judged().missing_indexes().into_iter().filter(|it| !composites.contains(it));
    let mut entries: Vec<_> = missing.map(Entry::Missing).collect();
    entries.extend(composites.into_iter().map(Entry::Composite));
    entries
        .extend(snapshot.recipes().iter().filter(|it| it.kind == kind).cloned().map(Entry::Recipe));
    for (name, stats) in session.stats().properties {
        if !stats.derived && stats.indexed > 0 {
            entries.push(Entry::BuiltIn(Index::new(kind, [Column::asc(name)])));
        }
    }
    entries
}

fn why_empty(session: &Session) -> String {
    let snapshot = session.workspace.snapshot();
    let own = format!(
        "{} has no indexes: it has no data, and none is declared for it.",
        session.tree().kind_name().unwrap_or("A query without a kind")
    );
    match unique(snapshot.indexes().iter().map(|index| &index.kind))[..] {
        [] => format!("{own}\n+ builds one, and O opens an index file."),
        ref kinds => format!(
            "{own}\nOther kinds have {}: {}.\nK chooses a kind.",
            counted(snapshot.indexes().len() as u64, "index"),
            joined(kinds, ", ")
        ),
    }
}

impl Entry {
    fn role_and_name(&self) -> (&'static str, String) {
        match self {
            Self::Missing(index) => ("missing", index.to_string()),
            Self::Composite(index) => ("composite", index.to_string()),
            Self::Recipe(recipe) => {
                ("recipe", format!("{}: {}", recipe.name, recipe.technique.describe()))
            }
            Self::BuiltIn(index) => ("built in", index.to_string()),
        }
    }

    fn load(&self, session: &Session) -> Option<IndexLoad> {
        let snapshot = session.workspace.snapshot();
        let kind = snapshot.kind(session.partition(), session.kind())?;
        let property = match self {
            Self::Missing(_) => return None,
            Self::Composite(index) => return kind.index_load(index),
            Self::Recipe(recipe) => &recipe.name,
            Self::BuiltIn(index) => &index.columns[0].name,
        };
        Some(kind.stats.properties.get(property)?.load)
    }

    /// Its part in the query, which scans the indexes in `used`.
    fn state(&self, session: &Session, used: &[Index]) -> (Tone, &'static str) {
        let settings = &session.settings;
        let (is_off, is_used) = match self {
            Self::Missing(_) => return (Tone::Warn, "△ needed"),
            Self::Composite(index) => {
                (settings.switched_off_indexes.contains(index), used.contains(&index.normalized()))
            }
            Self::Recipe(Recipe { kind, name, .. }) => (
                settings.switched_off_recipes.contains(&(kind.clone(), name.clone())),
                used.iter().any(|it| it.mentions(name)),
            ),
            Self::BuiltIn(index) => {
                let descending =
                    Index::new(&index.kind, [Column::new(&index.columns[0].name, Direction::Desc)]);
                (false, used.contains(index) || used.contains(&descending))
            }
        };
        match (is_off, is_used) {
            (true, _) => (Tone::Dim, "○ off"),
            (_, true) => (Tone::Good, "● used"),
            _ => (Tone::Plain, ""),
        }
    }
}

impl Indexes {
    fn selected(&self, session: &Session) -> Option<Entry> {
        entries(session).into_iter().take(self.cursor.at + 1).next_back()
    }

    pub fn build(&self, session: &Session) -> Action {
        match self.selected(session) {
            Some(Entry::Missing(index)) => session.offer(Change::Build(vec![index])),
            _ => Action::say(Tone::Dim, "this one is built; + previews and builds another"),
        }
    }

    pub fn switch(&self, session: &Session) -> Action {
        match self.selected(session) {
            Some(Entry::Composite(index)) => {
                session.configure(|it| toggle(&mut it.switched_off_indexes, index))
            }
            Some(Entry::Recipe(recipe)) => session
                .configure(|it| toggle(&mut it.switched_off_recipes, (recipe.kind, recipe.name))),
            _ => Action::say(Tone::Dim, "only a composite index or a recipe can be switched off"),
        }
    }

    pub fn remove(&self, session: &Session) -> Action {
        let (name, index, recipe) = match self.selected(session) {
            Some(Entry::Composite(index)) => (index.to_string(), Some(index), None),
            Some(Entry::Recipe(recipe)) => (recipe.name.clone(), None, Some(recipe)),
            _ => {
                return Action::say(Tone::Dim, "only a composite index or a recipe can be dropped");
            }
        };
        Action::confirm(format!("Drop {name}?"), "yes, drop it", move |session| {
            let (name, index, recipe) = (name.clone(), index.clone(), recipe.clone());
            session.change_undoably(
                format!("dropping {name}"),
                Vec::new(),
                move |workspace, progress| {
                    workspace.undeclare(progress, |indexes, recipes| {
                        indexes.retain(|other| Some(other) != index.as_ref());
                        recipes.retain(|other| Some(other) != recipe.as_ref());
                    })?;
                    Ok(Action::say(Tone::Good, format!("dropped {name}; u undoes it")))
                },
            )
        })
    }
}

/// Those declared, and any that the query still lacks.
pub fn save(session: &Session) -> Action {
    let snapshot = session.workspace.snapshot();
    output::save_indexes(
        session,
        [snapshot.indexes(), &session.judged().missing_indexes()].concat(),
    )
}

pub fn add_index(session: &Session) -> Action {
    let help =
        "Its columns, such as: category, price desc. Start with `ancestor,` for an ancestor index.";
    let picker =
        Picker::prompt(format!("New index on {}", session.kind()), "", help, |session, text| {
            let after_ancestor = text.strip_prefix("ancestor,");
            let written = Written::parse(
                &format!("ORDER BY {}", after_ancestor.unwrap_or(text)),
                session.draft.defaults(),
            );
            let sorts = written.query.map_err(|error| error.message)?.order;
            let columns = sorts.iter().map(|sort| Column::new(&sort.property, sort.direction));
            let index =
                Index { ancestor: after_ancestor.is_some(), ..Index::new(session.kind(), columns) };
            if index.is_built_in() {
                return Err("Datastore has that one built in".to_owned());
            }
            Ok(preview_indexes(session, vec![index]))
        });
    picker.into()
}

/// Shows what the indexes would hold, and offers to build them.
pub fn preview_indexes(session: &Session, indexes: Vec<Index>) -> Action {
    let (snapshot, limits) = (session.workspace.snapshot(), session.settings.saving().limits);
    Action::work(Lane::Detail, move |progress| {
        let mut lines: Vec<_> =
            indexes.iter().flat_map(|index| Tone::Accent.lines(&yaml_item(index))).collect();
        let explosions = Explosion::of(&indexes, &snapshot, &limits, progress)?;
        lines.extend(explosions.iter().flat_map(fix::explosion).map(|line| Tone::Plain.line(line)));
        let build = Action::then(|session| session.apply(Change::Build(indexes)));
        Ok(Sheet::new("Before building", lines).leading_to("build", build).into())
    })
}

pub fn add_recipe(session: &Session) -> Action {
    compose::choose_property(session, "Derive from", |session, property| {
        let (workspace, kind) = (session.workspace.clone(), session.kind().to_owned());
        Action::work(Lane::Detail, move |_| {
            let recipes = workspace.recipes_for(&kind, &property);
            let items =
                recipes.iter().map(|it| Item::new(&it.technique.describe(), &it.name)).collect();
            let picker = Picker::list("Recipe", items, move |session, at| {
                preview_recipe(session, recipes[at].clone())
            });
            Ok(picker
                .with_help(
                    "For token lists and your own settings, use the command \"Edit the recipes\".",
                )
                .into())
        })
    })
}

fn preview_recipe(session: &Session, recipe: Recipe) -> Action {
    let (workspace, saving) = (session.workspace.clone(), session.settings.saving());
    Action::work(Lane::Detail, move |progress| {
        let mut lines =
            vec![Tone::Heading.line(format!("{}: {}", recipe.name, recipe.technique.describe()))];
        let price = workspace.price(&recipe, saving, progress)?;
        lines.extend(price.iter().flat_map(fix::recipe_price).map(|line| Tone::Plain.line(line)));
        let derive = Action::then(|session| session.apply(Change::Derive(vec![recipe])));
        Ok(Sheet::new("Before deriving", lines).leading_to("derive", derive).into())
    })
}

impl Tab for Indexes {
    fn step(&mut self, session: &Session, down: isize, _: isize) -> Action {
        self.cursor.step(down, entries(session).len());
        Action::Nothing
    }

    fn click(&mut self, _: &Session, row: usize, _: usize) -> Action {
        self.cursor.at = row;
        Action::Nothing
    }

    fn draw(&mut self, session: &Session, mut surface: Surface<'_>) {
        let entries = entries(session);
        if entries.is_empty() {
            return super::say_why_empty(&mut surface, session, &why_empty(session));
        }
        let Surface { buffer, area, targets, focused } = surface;
        let used = session.answered().map(|it| it.routed().route.indexes()).unwrap_or_default();
        let name_cells = usize::from(area.width).saturating_sub(45).min(70);
        let heading =
            format!("{:11}{:name_cells$} {:>10} {:>10}  this query", "", "", "entries", "bytes");
        let mut lines = vec![Spans::styled(heading, DIM)];
        for at in self.cursor.window(entries.len(), area.height.saturating_sub(1)) {
            let ((role, name), (tone, state)) =
                (entries[at].role_and_name(), entries[at].state(session, &used));
            let (count, size) = match entries[at].load(session) {
                Some(load) => (thousands(load.entries), bytes(load.bytes)),
                None => ("–".to_owned(), "–".to_owned()),
            };
            let text =
                format!("{} {count:>10} {size:>10}  {state:<10}", paint::fitted(&name, name_cells));
            targets.push((paint::row(area, lines.len()), Target::Cell(at, 0)));
            lines.push(if focused && at == self.cursor.at {
                Span::styled(format!("{role:<11}{text}"), SELECTED).into()
            } else {
                vec![
                    Span::styled(format!("{role:<11}"), DIM),
                    Span::styled(text, session.theme.tone(tone)),
                ]
                .into()
            });
        }
        paint::put(buffer, area, lines);
    }
}
