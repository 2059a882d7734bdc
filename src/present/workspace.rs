//! What a change to a workspace did.

use super::{Line, Tone};
use crate::derive::Recipe;
use crate::model::text::{self, bytes, counted, joined, thousands};
use crate::remote::Client;
use crate::rules::Profile;
use crate::store::Staleness;
use crate::workspace::{Applied, BuiltRecipe, Change, Imported, IndexesMissed, Pull, Pulled};

pub fn imported(imported: &Imported) -> Vec<Line> {
    let mut lines = Vec::new();
    for file in &imported.files {
        let kind = file.kind.as_ref().map(|kind| format!(" of kind {kind}")).unwrap_or_default();
        lines.push(Tone::Heading.line(format!(
            "{}: {}{kind}",
            file.file,
            counted(file.entities, "entity")
        )));
        let width = file.columns.iter().map(|(name, _)| text::width(name)).max().unwrap_or(0);
        for (name, of_type) in &file.columns {
            lines.push(
                Tone::Plain
                    .line(format!("  {name}{}  {of_type}", " ".repeat(width - text::width(name)))),
            );
        }
        lines.extend(file.notes.iter().map(|note| Tone::Warn.line(format!("  note: {note}"))));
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
    if imported.replaced > 0 {
        lines.push(
            Tone::Warn.line(format!("{} replaced by key", counted(imported.replaced, "entity"))),
        );
    }
    lines.extend(super::source::notes(&imported.application));
    if let (0, several @ [_, _, ..]) = (imported.indexes, &imported.application.index_files[..]) {
        let files = joined(several.iter().map(|file| file.display()), ", ");
        lines.push(Tone::Warn.line(format!("No indexes were read; open one of {files}")));
    }
    lines
}

pub fn applied(applied: &Applied) -> String {
    match applied {
        Applied::Built(indexes) => format!("built {}", joined(indexes, " and ")),
        Applied::Derived(recipes) => {
            format!("derived {}", joined(recipes.iter().map(|it| &it.name), ", "))
        }
        Applied::Refreshed(flags) => refreshed(flags, false).join("; "),
    }
}

pub fn refreshed(flags: &[(Recipe, Staleness)], dry_run: bool) -> Vec<String> {
    if flags.is_empty() {
        return vec!["no flag uses NOW()".to_owned()];
    }
    let fate = if dry_run { "stale" } else { "stale and saved again" };
    let line = |(Recipe { kind, name, .. }, found): &(Recipe, Staleness)| {
        format!(
            "{kind}.{name}: visited {}, {} {fate}",
            counted(found.visited, "entity"),
            thousands(found.stale)
        )
    };
    flags.iter().map(line).collect()
}

pub fn built(recipe: &Recipe, BuiltRecipe { entities, load }: BuiltRecipe) -> Line {
    let (saved, each) = (counted(entities, "entity"), load.entries as f64 / entities.max(1) as f64);
    Tone::Good.line(format!(
        "built {}: {saved} saved again, {each:.1} entries each, {} of index",
        recipe.name,
        bytes(load.bytes)
    ))
}

pub fn pull_estimate(pull: &Pull, client: &Client) -> String {
    let (entities, reads) = pull.at_most();
    let usd = reads as f64 * Profile::FIRESTORE.billing.usd_per_100k_reads / 1e5;
    let price = if client.is_emulator() {
        "free on an emulator".to_owned()
    } else {
        format!("about ${usd:.4}")
    };
    let (entities, reads, server) =
        (counted(entities, "entity"), counted(reads, "billed read"), client.describe());
    format!(
        "reading at most {entities} from {server}: up to {reads} ({price}), and one for each query that finds nothing or lists kinds"
    )
}

pub fn pulled(pulled: &Pulled) -> Vec<Line> {
    let each = pulled.kinds.iter().map(|(kind, count)| format!("{kind}: {}", thousands(*count)));
    let mut lines: Vec<_> = each.map(|text| Tone::Plain.line(text)).collect();
    let entities = counted(pulled.kinds.values().sum(), "entity");
    lines.push(Tone::Good.line(format!(
        "pulled {entities} and {}",
        counted(pulled.indexes as u64, "composite index")
    )));
    if pulled.replaced > 0 {
        lines.push(Tone::Plain.line(format!("{} replaced", counted(pulled.replaced, "entity"))));
    }
    if let Some(time) = &pulled.read_time {
        lines.push(Tone::Plain.line(format!("a snapshot, as of {time}")));
    } else if !pulled.kinds.is_empty() {
        lines.push(Tone::Plain.line("not a snapshot: this server does not read at a fixed time"));
    }
    if pulled.index_stats > 0 {
        let indexes = counted(pulled.index_stats as u64, "index");
        lines.push(
            Tone::Plain
                .line(format!("with the size and last use of {indexes}, which lint --db shows")),
        );
    }
    lines
}

pub fn left_behind(pulled: &Pulled) -> Vec<Line> {
    let mut lines = Vec::new();
    if let Some(missed) = &pulled.indexes_missed {
        let why = match missed {
            IndexesMissed::NotListed => "the API does not list them for this database".to_owned(),
            IndexesMissed::Refused(error) => error.to_string(),
        };
        lines.push(
            Tone::Warn.line(format!(
                "no composite indexes were copied, so import your index.yaml: {why}"
            )),
        );
    }
    if let Some(cap) = pulled.capped_at {
        let cap = counted(cap, "entity");
        lines.push(Tone::Warn.line(format!(
            "stopped at the cap of {cap}, and there may be more; --limit raises it"
        )));
    }
    lines
}

pub fn change_name(change: &Change) -> String {
    match change {
        Change::Build(indexes) => format!("building {}", joined(indexes, " and ")),
        Change::Derive(recipes) => {
            format!("deriving {}", joined(recipes.iter().map(|it| &it.name), " and "))
        }
        Change::Refresh => "refreshing the flags".to_owned(),
    }
}

/// What a change will do to so many entities, here and on Datastore.
pub fn forecast(change: &Change, entities: u64, profile: &Profile) -> Vec<Line> {
    let (name, all) = (change_name(change), counted(entities, "entity"));
    let there = match change {
        Change::Build(_) => {
            "On Datastore, the index is built after a deploy, and serves nothing until it is ready."
                .to_owned()
        }
        Change::Derive(_) | Change::Refresh => {
            let usd = entities as f64
                * (profile.billing.usd_per_100k_reads + profile.billing.usd_per_100k_writes)
                / 1e5;
            format!(
                "On Datastore, each is read and saved again: an estimated ${usd:.2}, at one read and one write each."
            )
        }
    };
    let here = format!(
        "Here, {name} goes through {all}. Esc cancels it on the way, and u undoes it afterwards."
    );
    vec![Tone::Plain.line(here), Line::BLANK, Tone::Plain.line(there)]
}
