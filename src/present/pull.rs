//! What a pull from Datastore will cost, and what it brought.

use super::{Line, Tone};
use crate::model::text::{counted, thousands};
use crate::plan::tariff::{Consumption, Prices};
use crate::remote::Client;
use crate::rules::Profile;
use crate::workspace::{IndexesMissed, Pull, Pulled};

pub fn estimate(pull: &Pull, client: &Client, prices: &Prices) -> String {
    let (entities, reads) = pull.at_most();
    let prices = prices.under(&Profile::FIRESTORE);
    let price = if client.is_emulator() {
        "free on an emulator".to_owned()
    } else {
        let usd = prices.usd(Consumption::of_reads(reads as f64));
        format!("about ${usd:.4} at {} prices", prices.tier)
    };
    let statistics = if pull.sample.is_some() { ", and for each kind's statistics" } else { "" };
    format!(
        "reading at most {} from {}: up to {} ({price}), and one for each query that finds nothing or lists kinds{statistics}",
        counted(entities, "entity"),
        client.describe(),
        counted(reads, "billed read")
    )
}

pub fn pulled(pulled: &Pulled) -> Vec<Line> {
    let mut lines = Vec::new();
    for (kind, count) in &pulled.kinds {
        let mut text = format!("{kind}: {}", thousands(*count));
        if let Some(size) = pulled.real_sizes.get(kind) {
            text += &format!(" of {}, by Datastore's statistics", thousands(*size));
        }
        lines.push(Tone::Plain.line(text));
    }
    let entities = counted(pulled.kinds.values().sum(), "entity");
    let indexes = counted(pulled.indexes as u64, "composite index");
    lines.push(Tone::Good.line(format!("pulled {entities} and {indexes}")));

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
        let note = format!("with the size and last use of {indexes}, which lint --db shows");
        lines.push(Tone::Plain.line(note));
    }
    lines
}

/// What the pull could not bring.
pub fn left_behind(pulled: &Pulled) -> Vec<Line> {
    let mut lines = Vec::new();
    if let Some(missed) = &pulled.indexes_missed {
        let why = match missed {
            IndexesMissed::NotListed => "the API does not list them for this database".to_owned(),
            IndexesMissed::Refused(error) => error.to_string(),
        };
        let warning = format!("no composite indexes were copied, so import your index.yaml: {why}");
        lines.push(Tone::Warn.line(warning));
    }
    if let Some(cap) = pulled.capped_at {
        let cap = counted(cap, "entity");
        let warning =
            format!("stopped at the cap of {cap}, and there may be more; --limit raises it");
        lines.push(Tone::Warn.line(warning));
    }
    lines
}
