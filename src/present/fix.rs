//! Fixes, their prices, and why an index is missing.

use super::Alignment::Left;
use super::{Element, Line, Table, Tone};
use crate::engine::{ColumnOrigin, Fix, Mismatch, Missing, Price, Purpose, Remedy};
use crate::formats::index_file::yaml_item;
use crate::model::text::{bytes, counted, joined, thousands};
use crate::model::{Column, Index};
use crate::rules::Effect;
use crate::workspace::{Explosion, RecipePrice};

pub fn title(fix: &Fix) -> String {
    let mut title = match &fix.remedy {
        Remedy::Edit(edit) => edit.title.clone(),
        Remedy::UseRewrite(_) => "put the rewrite in its place".to_owned(),
        Remedy::Build(indexes, purpose) => build_title(indexes, purpose),
        Remedy::Derive(recipes) => {
            let techniques = recipes.iter().map(|recipe| recipe.technique.describe());
            format!("derive {}", joined(techniques, "; "))
        }
        Remedy::Refresh => "refresh the stale flags".to_owned(),
        Remedy::Switch(profile) => format!("switch to {}, which allows this", profile.name),
    };
    if fix.effect == Effect::ChangesQuestion {
        title.push_str(" (changes the question)");
    }
    title
}

fn build_title(indexes: &[Index], purpose: &Purpose) -> String {
    let indexes = joined(indexes, " and ");
    match purpose {
        Purpose::ServeQuery => format!("build {indexes}"),
        Purpose::CompleteMerge => format!("build only {indexes}, and merge"),
        Purpose::ServeRewrite => format!("build {indexes} for the rewrite"),
        Purpose::ReplaceMerge => format!("build {indexes} to replace the merge"),
    }
}

/// What a fix costs and saves, with the most telling line first. It has no lines if it is unpriced.
pub fn price(fix: &Fix) -> Vec<String> {
    let mut lines = match &fix.price {
        Price::Unknown => return Vec::new(),
        Price::Indexes(explosions) => explosions.iter().flat_map(explosion).collect(),
        Price::Recipes(price) => recipe_price(price),
    };
    if fix.saves > 0.0 {
        lines.push(format!("saves an estimated {} each run", counted(fix.saves as u64, "read")));
    }
    lines
}

pub fn recipe_price(price: &RecipePrice) -> Vec<String> {
    let entries_each = price.added.entries as f64 / price.entities as f64;
    let bytes_each = bytes(price.added.bytes / price.entities);
    let changed = counted(price.changed, "entity");
    let mut lines = vec![format!(
        "+{entries_each:.1} entries and +{bytes_each} for each entity; {changed} to save again"
    )];

    match &price.worst {
        Some((key, Ok(entries))) => {
            let entries = thousands(*entries);
            let limit = thousands(price.entry_limit);
            lines.push(format!("the worst, {key}, would have {entries} of {limit} entries"));
        }
        Some((key, Err(fault))) => lines.push(format!("{key} could not be saved: {fault}")),
        None => {}
    }
    lines.extend(price.runaways.iter().copied().map(runaway));
    lines
}

/// The warning for a recipe whose entries grow exponentially with its options.
pub fn runaway(entries: u64) -> String {
    let entries = thousands(entries);
    format!("warning: {entries} entries for each entity, and each further option doubles that")
}

/// How many entries an index has, for all entities and for the one that has the most.
pub fn explosion(explosion: &Explosion) -> Vec<String> {
    let total = counted(explosion.total.entries, "entry");
    let typical = thousands(explosion.typical());
    let mut lines = vec![format!("{total} in all; {typical} for the typical entity")];

    let most = explosion.most();
    if let Some((key, counts)) = &explosion.worst
        && most > 1
    {
        let product = product(&explosion.index, counts);
        lines.push(format!("the worst is {key}: {product} is {}", counted(most, "entry")));
    }
    if let Some(fault) = &explosion.over_limit {
        lines.push(format!("that entity could not be saved: {fault}"));
    }
    if let Some((smaller, entries)) = explosion.split()
        && entries < most
    {
        let names = joined(smaller.iter().map(name_with_built_in), " and ");
        let entries = thousands(entries);
        lines.push(format!("for equalities on the lists, a merge of {names} needs only {entries}"));
    }
    lines
}

/// The counts that multiply to an entity's entries in an index, such as `4 tags × 3 authors`.
fn product(index: &Index, counts: &[u64]) -> String {
    let mut names = Vec::new();
    if index.ancestor {
        names.push("ancestors");
    }
    names.extend(index.columns.iter().map(|column| &*column.name));

    let mut factors = Vec::new();
    for (&count, name) in counts.iter().zip(names) {
        if count > 1 {
            factors.push(format!("{count} {name}"));
        }
    }
    factors.join(" × ")
}

fn name_with_built_in(index: &Index) -> String {
    if index.is_built_in() { format!("{index} (built in)") } else { index.to_string() }
}

/// A column of a missing index, and the clauses that put it there.
pub fn origin(ColumnOrigin { column, tests, sort }: &ColumnOrigin) -> (String, String) {
    let Some(column) = column else { return ("ancestor".to_owned(), joined(tests, ", ")) };
    let mut clauses: Vec<_> = tests.iter().map(ToString::to_string).collect();
    if let Some(sort) = sort {
        clauses.push(format!("ORDER BY {sort}"));
    }
    if clauses.is_empty() {
        clauses.push(format!("SELECT needs {}", column.name));
    }
    (column.to_string(), clauses.join(", "))
}

/// Why a declared index does not serve a query.
pub fn mismatches(all: &[Mismatch]) -> String {
    joined(all.iter().map(mismatch), "; ")
}

fn mismatch(mismatch: &Mismatch) -> String {
    match mismatch {
        Mismatch::NeedlessAncestor => {
            "it is an ancestor index, and the query has no ancestor".to_owned()
        }
        Mismatch::NoAncestor => "it is not an ancestor index".to_owned(),
        Mismatch::Extra(names) => {
            format!("it has an extra column ({}), and an index must match whole", names.join(", "))
        }
        Mismatch::Lacks(names) => format!("it lacks {}", names.join(", ")),
        Mismatch::Reversed(name) => {
            format!("{name} has the other direction, and an index is never read backwards")
        }
        Mismatch::MustEndWith(suffix) => {
            format!("its columns are in another order: it must end with {}", joined(suffix, ", "))
        }
        Mismatch::TooFewOfAList => "it needs one column for each filter on a list".to_owned(),
    }
}

/// The index to add, the clause behind each of its columns, and why no declared index will do.
pub fn missing_index(missing: &Missing) -> Vec<Element> {
    let mut columns = Table::unheaded([Left, Left]);
    for (column, clauses) in missing.columns.iter().map(origin) {
        columns.push_toned(Tone::Dim, [column, format!("← {clauses}")]);
    }
    let mut elements = vec![Element::code("yaml", yaml_item(&missing.index)), columns.into()];
    elements.extend(why_no_other_will_do(missing).into_iter().map(Element::from));
    elements
}

pub fn missing_lines(missing: &Missing) -> Vec<Line> {
    missing_index(missing).iter().flat_map(Element::lines).collect()
}

pub fn why_no_other_will_do(missing: &Missing) -> Vec<Line> {
    let mut lines = Vec::new();
    if let Some((index, faults)) = &missing.nearest {
        let faults = mismatches(faults);
        lines.push(Tone::Plain.line(format!("The nearest is {index}, but {faults}.")));
    }
    if let Some(index) = &missing.under_other_kind {
        let question =
            format!("{index} has these columns under another kind. Was the kind renamed?");
        lines.push(Tone::Warn.line(question));
    }
    if let Some((parts, ending)) = &missing.unmerged {
        lines.push(Tone::Plain.line(why_unmerged(parts, ending)));
    }
    if let Some(index) = &missing.completion {
        lines.push(Tone::Plain.line(format!("The smaller {index} would complete a merge.")));
    }
    lines
}

/// Why indexes that have all of a query's columns between them do not serve it together.
fn why_unmerged(parts: &[Index], ending: &[Column]) -> String {
    let names = joined(parts, " and ");
    // If they do end alike, the obstacle is the profile or an ancestor, and not their order.
    let end_alike = parts.iter().all(|part| part.significant_columns().ends_with(ending));
    if end_alike {
        return format!(
            "{names} do not merge here: gae2009 merges only built-in indexes, and an ancestor \
             needs its column."
        );
    }
    let columns = joined(ending, ", ");
    format!(
        "{names} do not merge: each would have to end in all of {columns}, after columns that \
         are held equal."
    )
}
