//! Fixes, their prices, and why an index is missing.

use super::Alignment::Left;
use super::{Element, Line, Table, Tone};
use crate::engine::{Fix, Mismatch, Missing, Origin, Price, Purpose, Remedy};
use crate::formats::index_file::yaml_item;
use crate::model::text::{bytes, counted, joined, thousands};
use crate::rules::Effect;
use crate::workspace::{Explosion, RecipePrice};

pub fn title(fix: &Fix) -> String {
    let title = match &fix.remedy {
        Remedy::Edit(edit) => edit.title.clone(),
        Remedy::UseRewrite(_) => "put the rewrite in its place".to_owned(),
        Remedy::Build(indexes, purpose) => {
            let indexes = joined(indexes, " and ");
            match purpose {
                Purpose::ServeQuery => format!("build {indexes}"),
                Purpose::CompleteMerge => format!("build only {indexes}, and merge"),
                Purpose::ServeRewrite => format!("build {indexes} for the rewrite"),
                Purpose::ReplaceMerge => format!("build {indexes} to replace the merge"),
            }
        }
        Remedy::Derive(recipes) => {
            format!("derive {}", joined(recipes.iter().map(|it| it.technique.describe()), "; "))
        }
        Remedy::Refresh => "refresh the stale flags".to_owned(),
        Remedy::Switch(profile) => format!("switch to {}, which allows this", profile.name),
    };
    if fix.effect == Effect::ChangesQuestion { title + " (changes the question)" } else { title }
}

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
    let RecipePrice { entities, added, changed, worst, entry_limit, runaways } = price;
    let (average, size) = (added.entries as f64 / *entities as f64, bytes(added.bytes / entities));
    let changed = counted(*changed, "entity");
    let mut lines =
        vec![format!("+{average:.1} entries and +{size} for each entity; {changed} to save again")];
    match worst {
        Some((key, Ok(entries))) => lines.push(format!(
            "the worst, {key}, would have {} of {} entries",
            thousands(*entries),
            thousands(*entry_limit)
        )),
        Some((key, Err(fault))) => lines.push(format!("{key} could not be saved: {fault}")),
        None => {}
    }
    lines.extend(runaways.iter().copied().map(runaway));
    lines
}

pub fn runaway(entries: u64) -> String {
    format!(
        "warning: {} entries for each entity, and each further option doubles that",
        thousands(entries)
    )
}

pub fn explosion(explosion: &Explosion) -> Vec<String> {
    let Explosion { index, total, worst, over_limit, .. } = explosion;
    let (most, typical) = (explosion.most(), thousands(explosion.typical()));
    let mut lines = vec![format!(
        "{} in all; {typical} for the typical entity",
        counted(total.entries, "entry")
    )];
    if let Some((key, counts)) = worst
        && most > 1
    {
        let ancestors = std::iter::repeat_n("ancestors", index.ancestor.into());
        let names = ancestors.chain(index.columns.iter().map(|column| &*column.name));
        let factors = counts.iter().zip(names).filter(|(count, _)| **count > 1);
        let factors = joined(factors.map(|(count, name)| format!("{count} {name}")), " × ");
        lines.push(format!("the worst is {key}: {factors} is {}", counted(most, "entry")));
    }
    if let Some(fault) = over_limit {
        lines.push(format!("that entity could not be saved: {fault}"));
    }
    if let Some((indexes, entries)) = explosion.split()
        && entries < most
    {
        let parts = indexes
            .iter()
            .map(|it| format!("{it}{}", if it.is_built_in() { " (built in)" } else { "" }));
        lines.push(format!(
            "for equalities on the lists, a merge of {} needs only {}",
            joined(parts, " and "),
            thousands(entries)
        ));
    }
    lines
}

/// The column, and the clauses that put it there.
pub fn origin(Origin { column, tests, sort }: &Origin) -> (String, String) {
    let Some(column) = column else { return ("ancestor".to_owned(), joined(tests, ", ")) };
    let mut clauses: Vec<_> = tests.iter().map(ToString::to_string).collect();
    clauses.extend(sort.iter().map(|sort| format!("ORDER BY {sort}")));
    if clauses.is_empty() {
        clauses.push(format!("SELECT needs {}", column.name));
    }
    (column.to_string(), clauses.join(", "))
}

pub fn mismatches(all: &[Mismatch]) -> String {
    let words = |mismatch: &Mismatch| match mismatch {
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
    };
    joined(all.iter().map(words), "; ")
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

fn why_no_other_will_do(missing: &Missing) -> Vec<Line> {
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
        let names = joined(parts, " and ");
        let end_alike = parts.iter().all(|part| part.significant_columns().ends_with(ending));
        lines.push(Tone::Plain.line(if end_alike {
            format!("{names} do not merge here: gae2009 merges only built-in indexes, and an ancestor needs its column.")
        } else {
            let columns = joined(ending, ", ");
            format!("{names} do not merge: each would have to end in all of {columns}, after columns that are held equal.")
        }));
    }
    if let Some(index) = &missing.completion {
        lines.push(Tone::Plain.line(format!("The smaller {index} would complete a merge.")));
    }
    lines
}
