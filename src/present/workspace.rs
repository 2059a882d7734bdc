//! What a change to a workspace did.

use super::Alignment::Left;
use super::{Line, Table, Tone, some_of};
use crate::derive::Recipe;
use crate::formats::Summary;
use crate::model::text::{bytes, counted, joined, thousands};
use crate::plan::tariff::{Consumption, PriceList};
use crate::store::Staleness;
use crate::workspace::{Applied, BuiltRecipe, Change, Imported, PassedOver, Recovered};

/// All that an import did, with each file's columns and their types.
pub fn imported(imported: &Imported) -> Vec<Line> {
    let mut lines: Vec<_> = imported.files.iter().flat_map(imported_file).collect();
    let unchanged = imported.passed_over.iter().filter(|(_, why)| *why == PassedOver::Unchanged);
    let unchanged: Vec<_> = unchanged.map(|(file, _)| file.clone()).collect();
    if !unchanged.is_empty() {
        lines.push(Tone::Plain.line(format!(
            "{}: imported already, and unchanged; `import --force` imports it again",
            some_of(&unchanged)
        )));
    }
    for (count, noun) in [
        (imported.indexes, "index"),
        (imported.recipes, "recipe"),
        (imported.queries, "saved query"),
    ] {
        if count > 0 {
            lines.push(Tone::Plain.line(counted(count as u64, noun)));
        }
    }
    lines.extend(what_was_displaced(imported));
    lines.extend(super::source::notes(&imported.codebase));
    lines.extend(no_index_file(imported));
    lines
}

/// Only what the user must know of an import that was a step towards something else.
pub fn import_warnings(imported: &Imported) -> Vec<Line> {
    let mut lines = data_warnings(imported);
    lines.extend(no_index_file(imported));
    lines
}

/// Those of the warnings that are about the files of data.
pub fn data_warnings(imported: &Imported) -> Vec<Line> {
    let mut lines = Vec::new();
    for Summary { file, notes, .. } in &imported.files {
        lines.extend(notes.iter().map(|note| Tone::Warn.line(format!("{file}: note: {note}"))));
    }
    lines.extend(what_was_displaced(imported));
    lines
}

fn imported_file(file: &Summary) -> Vec<Line> {
    let mut heading = format!("{}: {}", file.file, counted(file.entities, "entity"));
    if let Some(kind) = &file.kind {
        heading += &format!(" of kind {kind}");
    }
    let mut columns = Table::unheaded([Left, Left]);
    for (name, of_type) in &file.columns {
        columns.push([name, of_type]);
    }

    let mut lines = vec![Tone::Heading.line(heading)];
    lines.extend(columns.lines().into_iter().map(|line| line.indented(2)));
    lines.extend(file.notes.iter().map(|note| Tone::Warn.line(format!("  note: {note}"))));
    lines
}

/// Where the files and the workspace disagreed, and which of them won.
fn what_was_displaced(imported: &Imported) -> Vec<Line> {
    let mut warnings = Vec::new();
    for (file, why) in &imported.passed_over {
        match why {
            PassedOver::Unchanged => {}
            PassedOver::Changed => warnings.push(format!(
                "{file} has changed since it was imported. The workspace is kept as it is; `dslens import` adds the file's rows, or replaces them if they have keys"
            )),
            PassedOver::KindExists(kind) => warnings.push(format!(
                "{file} was not imported, because the workspace has entities of the kind {kind} already; `dslens import` adds its rows to those"
            )),
        }
    }
    if imported.kept_out > 0 {
        warnings.push(format!(
            "left out {}, because the workspace has other versions with the same keys; `dslens import --force` replaces those",
            counted(imported.kept_out, "entity")
        ));
    }
    if imported.replaced > 0 {
        warnings.push(format!("{} replaced by key", counted(imported.replaced, "entity")));
    }
    warnings.iter().map(|warning| Tone::Warn.line(warning)).collect()
}

/// The warning for an import that found several index files, and so read none of them.
fn no_index_file(imported: &Imported) -> Option<Line> {
    let found = &imported.codebase.index_files;
    if imported.indexes > 0 || imported.index_file.is_some() || found.len() < 2 {
        return None;
    }
    let files = joined(found.iter().map(|file| file.display()), ", ");
    Some(Tone::Warn.line(format!("No indexes were read; open one of {files}")))
}

/// Says where unsaved work went when the explorer had to stop.
pub fn kept(recovered: &Recovered) -> Line {
    let path = recovered.path.display();
    Tone::Warn.line(format!("Your unsaved work is kept in {path}. The next start offers it."))
}

pub fn applied(applied: &Applied) -> String {
    match applied {
        Applied::Built(indexes) => format!("built {}", joined(indexes, " and ")),
        Applied::Derived(recipes) => {
            format!("derived {}", joined(recipes.iter().map(|recipe| &recipe.name), ", "))
        }
        Applied::Refreshed(flags) => refreshed(flags, false).join("; "),
    }
}

pub fn refreshed(flags: &[(Recipe, Staleness)], dry_run: bool) -> Vec<String> {
    if flags.is_empty() {
        return vec!["no flag uses NOW()".to_owned()];
    }
    let fate = if dry_run { "stale" } else { "stale and saved again" };
    let mut lines = Vec::new();
    for (Recipe { kind, name, .. }, found) in flags {
        let visited = counted(found.visited, "entity");
        lines.push(format!("{kind}.{name}: visited {visited}, {} {fate}", thousands(found.stale)));
    }
    lines
}

pub fn built(recipe: &Recipe, built: BuiltRecipe) -> Line {
    let entries_each = built.load.entries as f64 / built.entities.max(1) as f64;
    Tone::Good.line(format!(
        "built {}: {} saved again, {entries_each:.1} entries each, {} of index",
        recipe.name,
        counted(built.entities, "entity"),
        bytes(built.load.bytes)
    ))
}

pub fn change_name(change: &Change) -> String {
    match change {
        Change::Build(indexes) => format!("building {}", joined(indexes, " and ")),
        Change::Derive(recipes) => {
            format!("deriving {}", joined(recipes.iter().map(|recipe| &recipe.name), " and "))
        }
        Change::Refresh => "refreshing the flags".to_owned(),
    }
}

/// What a change will do to so many entities, here and on Datastore.
pub fn forecast(change: &Change, entities: u64, prices: &PriceList) -> Vec<Line> {
    let here = format!(
        "Here, {} goes through {}. Esc cancels it on the way, and u undoes it afterwards.",
        change_name(change),
        counted(entities, "entity")
    );
    let on_datastore = match change {
        Change::Build(_) => {
            "On Datastore, the index is built after a deploy, and serves nothing until it is ready."
                .to_owned()
        }
        Change::Derive(_) | Change::Refresh => {
            let each_once = entities as f64;
            let usd =
                prices.usd(Consumption { writes: each_once, ..Consumption::of_reads(each_once) });
            format!(
                "On Datastore, each is read and saved again: an estimated ${usd:.2} at {} prices, for one read and one write each.",
                prices.tier
            )
        }
    };
    vec![Tone::Plain.line(here), Line::BLANK, Tone::Plain.line(on_datastore)]
}
