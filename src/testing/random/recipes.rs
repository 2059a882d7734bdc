//! Random recipes, as the fields of an inline TOML table.

use fastrand::Rng;

use super::{Dice, PROPERTIES, UNITS, ZONES};

/// Those before `reversed` can be parts of a `tokens` recipe.
pub const TECHNIQUES: [&str; 15] = [
    "flag",
    "bitmask",
    "buckets",
    "calendar",
    "cells",
    "ngrams",
    "words",
    "prefixes",
    "suffixes",
    "extension",
    "value",
    "reversed",
    "tokens",
    "sequence",
    "shard",
];

const BUCKET_CUTS: &[&str] = &[
    "edges = [1, 3, 4]",
    "edges = [2]",
    "edges = [2.0, 2.5]",
    "ranges = ['p<=2', '1<=p<=3', '2<p<5', '3<=p']",
    "edges = [2, 4], ranges = ['1<=p<5', '0<p']",
];

/// The fields of a recipe of the technique `name`. A flag takes one of `conditions`.
pub fn technique(rng: &mut Rng, name: &str, conditions: &[String]) -> String {
    let text = format!("source = '{}'", rng.pick(&["s", "s", "s", "m"]));
    let foldable_text = format!("{text}, fold = {}", rng.one_in(3));
    let number = format!("source = '{}'", rng.pick(&["n", "l", "e.x"]));
    let fields = match name {
        // The space keeps a closing quote of the condition apart from TOML's own.
        "flag" => format!("when = '''{} '''", rng.pick(conditions)),
        "bitmask" => format!("{number}, options = [0, 1, 2, 3, {}]", rng.pick(&["4", "2.0, true"])),
        "buckets" => format!("{number}, {}", rng.pick(BUCKET_CUTS)),
        "calendar" => {
            format!("source = 't', unit = '{}', zone = '{}'", rng.pick(UNITS), rng.pick(ZONES))
        }
        "ngrams" => format!("{foldable_text}, n = {}, first_only = {}", rng.u8(1..4), rng.bool()),
        "prefixes" | "suffixes" => format!("{foldable_text}, max = {}", rng.u8(1..4)),
        "reversed" | "extension" => foldable_text,
        "cells" => format!("source = 'm', precision = {}, max_cells = 12", rng.u8(1..5)),
        "shard" => format!("source = '{}', shards = {}", rng.pick(&["t", "n"]), rng.u8(2..4)),
        "words" => text,
        "value" => format!("source = '{}'", rng.pick(PROPERTIES)),
        "sequence" => format!("by = '{}'", rng.pick(&["n", "t", "absent"])),
        "tokens" => token_fields(rng, conditions),
        other => panic!("there is no technique {other}"),
    };
    format!("type = '{name}', {fields}")
}

/// Two fixed parts and three random ones. The label `x` is a prefix of the label `xy` on purpose.
fn token_fields(rng: &mut Rng, conditions: &[String]) -> String {
    // A part may not move with the clock.
    let mut conditions = conditions.to_vec();
    conditions.retain(|condition| !condition.contains("NOW"));
    let mut techniques: Vec<&str> =
        TECHNIQUES.into_iter().take_while(|name| *name != "reversed").collect();
    if conditions.is_empty() {
        techniques.retain(|name| *name != "flag");
    }

    let mut parts = vec![
        "{ label = 'n', type = 'value', source = 'n' }".to_owned(),
        "{ label = 'l', type = 'value', source = 'l' }".to_owned(),
    ];
    for label in ["x", "xy", "z"] {
        let name = rng.pick(&techniques);
        parts.push(format!("{{ label = '{label}', {} }}", technique(rng, name, &conditions)));
    }
    format!("parts = [{}], pairs = [['n', 'l'], ['x', 'n'], ['l', 'xy']]", parts.join(", "))
}
