//! Adding an index or a recipe, after a preview of what it would hold.

use crate::derive::Recipe;
use crate::formats::index_file::yaml_item;
use crate::model::text::counted;
use crate::model::{Column, Index};
use crate::present::{Tone, fix};
use crate::query::Written;
use crate::tui::action::{Action, Picker, Sheet};
use crate::tui::compose;
use crate::tui::jobs::Lane;
use crate::tui::picker::Item;
use crate::tui::session::Session;
use crate::workspace::{Change, Explosion};

pub fn add_index(kind: String) -> Action {
    let title = format!("New index on {kind}");
    let help =
        "Its columns, such as: category, price desc. Start with `ancestor,` for an ancestor index.";
    let picker = Picker::prompt(title, "", help, move |session, text| {
        let index = read_index(session, &kind, text)?;
        Ok(preview_indexes(session, vec![index]))
    });
    picker.into()
}

/// An index's columns are typed as a sort order is, so the GQL parser reads them.
fn read_index(session: &Session, kind: &str, text: &str) -> Result<Index, String> {
    let (ancestor, columns) = match text.strip_prefix("ancestor,") {
        Some(columns) => (true, columns),
        None => (false, text),
    };
    let written = Written::parse(&format!("ORDER BY {columns}"), session.draft.defaults());
    let sorts = written.query.map_err(|error| error.message)?.order;

    let columns = sorts.iter().map(|sort| Column::new(&sort.property, sort.direction));
    let index = Index { ancestor, ..Index::new(kind, columns) };
    if index.is_built_in() {
        return Err("Datastore has that one built in".to_owned());
    }
    Ok(index)
}

/// Shows what the indexes would hold, and offers to build them.
pub fn preview_indexes(session: &Session, indexes: Vec<Index>) -> Action {
    let workspace = session.workspace.clone();
    let partition = session.partition().clone();
    let limits = session.settings.saving().limits;
    Action::work(Lane::Detail, move |progress| {
        let mut lines = Vec::new();
        for index in &indexes {
            lines.extend(Tone::Accent.lines(&yaml_item(index)));
            let data = workspace.data_of(&partition, &index.kind, progress)?;
            if let Some(stand_in) = data.stand_in() {
                let entities = counted(stand_in.generated, "made-up entity");
                lines.push(Tone::Warn.line(format!("On {entities}:")));
            }
            for explosion in Explosion::of(std::slice::from_ref(index), &data, &limits, progress)? {
                lines.extend(fix::explosion(&explosion).iter().map(|text| Tone::Plain.line(text)));
            }
        }
        let build = Action::then(|session| session.apply(Change::Build(indexes)));
        Ok(Sheet::new("Before building", lines).leading_to("build", build).into())
    })
}

pub fn add_recipe(session: &Session) -> Action {
    compose::choose_property(session, "Derive from", |session, property| {
        let workspace = session.workspace.clone();
        let kind = session.kind().to_owned();
        Action::work(Lane::Detail, move |_| {
            Ok(choose_recipe(workspace.recipes_for(&kind, &property)))
        })
    })
}

fn choose_recipe(recipes: Vec<Recipe>) -> Action {
    let items = recipes.iter().map(|recipe| Item::new(&recipe.technique.describe(), &recipe.name));
    let picker = Picker::list("Recipe", items.collect(), move |session, chosen| {
        preview_recipe(session, recipes[chosen].clone())
    });
    let help = "For token lists and your own settings, use the command \"Edit the recipes\".";
    picker.with_help(help).into()
}

fn preview_recipe(session: &Session, recipe: Recipe) -> Action {
    let workspace = session.workspace.clone();
    let saving = session.settings.saving();
    Action::work(Lane::Detail, move |progress| {
        let heading = format!("{}: {}", recipe.name, recipe.technique.describe());
        let mut lines = vec![Tone::Heading.line(heading)];
        if let Some(price) = workspace.price(&recipe, saving, progress)? {
            lines.extend(fix::recipe_price(&price).iter().map(|text| Tone::Plain.line(text)));
        }
        let derive = Action::then(|session| session.apply(Change::Derive(vec![recipe])));
        Ok(Sheet::new("Before deriving", lines).leading_to("derive", derive).into())
    })
}
