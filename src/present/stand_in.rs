//! Saying that figures come from a stand-in, and what they rest on.

use serde_json::{Value as Json, json};

use super::{Line, Section, Tone};
use crate::formats::config::CONFIG_FILE;
use crate::model::StandIn;
use crate::model::text::{counted, joined, thousands};
use crate::stand_in::USUAL_VALUES;

/// What stands before a figure: a tilde if it is an estimate, and else nothing.
pub fn about(stand_in: Option<&StandIn>) -> &'static str {
    if stand_in.is_some() { "~" } else { "" }
}

/// A share as a percentage, with as many digits as it needs.
pub fn percent(share: f64) -> String {
    let digits = format!("{:.6}", share * 100.0);
    format!("{}%", digits.trim_end_matches('0').trim_end_matches('.'))
}

fn size(stand_in: &StandIn) -> String {
    let mut text = counted(stand_in.entities, "entity");
    if !stand_in.is_size_stated {
        text += " by default";
    }
    if stand_in.generated < stand_in.entities {
        text += &format!(", scaled from {}", thousands(stand_in.generated));
    }
    text
}

/// The size and the shares, in one line.
pub fn assumptions(stand_in: &StandIn) -> String {
    let usual = percent(1.0 / USUAL_VALUES as f64);
    let stated = stand_in.shares.iter().map(|(gql, share)| format!("{gql} in {}", percent(*share)));
    let shares = if stand_in.shares.is_empty() {
        format!("each value in {usual} by default")
    } else {
        format!("{}, other values in about {usual}", joined(stated, ", "))
    };
    format!("{}; {shares}", size(stand_in))
}

pub fn assumed(stand_in: &StandIn) -> Line {
    Tone::Plain.line(format!("Assumed: {}.", assumptions(stand_in)))
}

/// The warning that goes with anything that was found on a stand-in.
pub fn warning(stand_in: &StandIn) -> Line {
    let kind = &stand_in.kind;
    Tone::Warn.line(format!(
        "{kind} has no data, so this ran on a stand-in: the rows are made up, and the figures are estimates."
    ))
}

/// The warning, what is assumed, and how to change that.
pub fn section(stand_in: &StandIn) -> Section {
    let kind = &stand_in.kind;
    Section::new("Stand-in data").with([
        warning(stand_in),
        assumed(stand_in),
        Tone::Dim.line(format!(
            "`entities` and `shares` under [kinds.{kind}] in {CONFIG_FILE} change that."
        )),
    ])
}

/// Adds `stand_in` to a report's object, and with it `assumptions` if it is true.
pub fn mark_json(json: &mut Json, stand_in: Option<&StandIn>) {
    json["stand_in"] = stand_in.is_some().into();
    let Some(stand_in) = stand_in else { return };
    let shares: Json = stand_in.shares.iter().map(|(gql, share)| (gql, *share)).collect();
    json["assumptions"] = json!({
        "entities": stand_in.entities,
        "entities_stated": stand_in.is_size_stated,
        "generated": stand_in.generated,
        "shares": shares,
    });
}
