//! Random entities, conditions and recipes. All draw on the same few values, so that filters
//! match, sorts tie and bounds fall on stored values.

use fastrand::Rng;

use super::fixture::{key, value};
use crate::model::text::joined;
use crate::model::{Embedded, Entity, Field, Properties, Value};

pub const KIND: &str = "K";
/// 2021-01-01T03:00:00Z: another year in New York, and week 53 of 2020 everywhere.
pub const NOW: i64 = 1_609_470_000_000_000;
pub const DAY: i64 = 86_400_000_000;

/// `n` holds numbers, `s` text, `t` times, `l` a list, `m` anything, and `e` embedded entities.
pub const PROPERTIES: &[&str] = &["n", "n", "s", "s", "t", "l", "l", "m", "e.x"];
const NUMBERS: &[&str] = &["0", "1", "2", "3", "4", "5"];
const TEXTS: &[&str] = &[
    "''",
    "'a'",
    "'ab'",
    "'aba'",
    "'bab.ab'",
    "'Ab a.B'",
    "'ＡＢ b'",
    "'a|b%'",
    "'ab😀'",
    "'a\u{10ffff}'",
    "'東京都'",
    "'京都 a.b'",
];
const TIMES: &[&str] = &[
    "DATETIME('2020-12-27T12:00:00Z')",
    "DATETIME('2020-12-31T14:59:59.999999Z')",
    "DATETIME('2020-12-31T15:00:00Z')",
    "DATETIME('2021-01-01T00:00:00Z')",
    "DATETIME('2021-01-01T05:00:00Z')",
    "DATETIME('2021-01-04T00:00:00Z')",
];
const ODDITIES: &[&str] = &[
    "NULL",
    "NULL",
    "TRUE",
    "FALSE",
    "2",
    "-1",
    "2.0",
    "2.5",
    "-0.0",
    "DOUBLE('NaN')",
    "'ab'",
    "BLOB('YWI')",
    "GEOPT(1, 2)",
    "KEY(K, 2)",
    "DATETIME('1970-01-01T00:00:00.000003Z')",
];
const PATTERNS: &[&str] = &[
    "%a%",
    "%ab%",
    "%aba%",
    "%a%b%",
    "%京都%",
    "%😀%",
    "%|%",
    "a%",
    "ab%",
    "aba%",
    "a_%",
    "a%a",
    "%b",
    "%ab",
    "%.ab",
    "%.b",
    "%a.b",
    "%都",
    "ab",
    "",
    "%",
    "_",
    "%\\\\%",
    "a\u{10ffff}%",
];
const PARENTS: &[&str] = &["", "", "P, 1, ", "P, 'p', ", "K, 2, "];
const UNITS: &[&str] = &["year", "month", "week", "sunday_week", "day"];
const ZONES: &[&str] = &["UTC", "Asia/Tokyo", "America/New_York"];

pub trait Dice {
    fn pick<T: Clone>(&mut self, from: &[T]) -> T;
    fn one_in(&mut self, n: u32) -> bool;
    fn several<T>(&mut self, least: usize, most: usize, make: impl FnMut(&mut Rng) -> T) -> Vec<T>;
}

impl Dice for Rng {
    fn pick<T: Clone>(&mut self, from: &[T]) -> T {
        from[self.usize(..from.len())].clone()
    }

    fn one_in(&mut self, n: u32) -> bool {
        self.u32(..n) == 0
    }

    fn several<T>(
        &mut self,
        least: usize,
        most: usize,
        mut make: impl FnMut(&mut Rng) -> T,
    ) -> Vec<T> {
        (0..self.usize(least..=most)).map(|_| make(self)).collect()
    }
}

fn path(rng: &mut Rng) -> String {
    let id = rng.pick(&["1", "2", "3", "4", "5", "300", "'a'", "'ab'", "'京'"]);
    format!("{}{}, {id}", rng.pick(PARENTS), if rng.one_in(12) { "P" } else { KIND })
}

pub fn literal(rng: &mut Rng, property: &str) -> String {
    let pool = match property {
        _ if rng.one_in(10) => ODDITIES,
        "__key__" => return format!("KEY({})", path(rng)),
        "s" => TEXTS,
        "t" => TIMES,
        "m" => rng.pick(&[ODDITIES, TEXTS]),
        _ => NUMBERS,
    };
    rng.pick(pool).to_owned()
}

/// `untidy` names the properties that may hold lists and unindexed values besides `l` and `m`.
/// The planner takes short cuts where a property has neither.
pub fn entity(rng: &mut Rng, untidy: &[&str]) -> Entity {
    let mut properties = Properties::default();
    for name in ["n", "s", "t", "l", "m", "e"] {
        let is_untidy = ["l", "m"].contains(&name) || untidy.contains(&name);
        let scalar = |rng: &mut Rng| {
            let mut value = value(&literal(rng, name));
            if name == "e" {
                let properties = Properties(vec![("x".into(), value.into())]);
                value = Value::Entity(Box::new(Embedded { key: None, properties }));
            }
            Field { indexed: !(is_untidy && rng.one_in(8)), ..value.into() }
        };
        if rng.one_in(8) {
            continue;
        } else if name == "l" || is_untidy && rng.one_in(3) {
            properties.set(name, Value::List(rng.several(0, 3, scalar)));
        } else {
            properties.set(name, scalar(rng));
        }
    }
    Entity { key: key(&path(rng)), properties }
}

fn comparison(rng: &mut Rng, property: &str) -> String {
    let symbol = rng.pick(&["=", "=", "=", "<", "<=", ">", ">=", "!="]);
    format!("{property} {symbol} {}", literal(rng, property))
}

/// In the operators that Datastore has today.
pub fn native_test(rng: &mut Rng) -> String {
    let property = if rng.one_in(10) { "__key__" } else { rng.pick(PROPERTIES) };
    let one = |rng: &mut Rng| literal(rng, property);
    match rng.u8(..16) {
        0 | 1 => format!("{property} IN ARRAY({})", rng.several(1, 3, one).join(", ")),
        2 => format!("{property} NOT IN ARRAY({})", rng.several(1, 2, one).join(", ")),
        3 => format!("{property} >= {} AND {property} < {}", one(rng), one(rng)),
        4 => format!("{property} >= {0} AND {property} <= {0}", one(rng)),
        5 => format!("{} AND {}", comparison(rng, property), comparison(rng, property)),
        _ => comparison(rng, property),
    }
}

/// Mostly on one list, so that tests overlap, imply each other and compete for its elements.
pub fn list_test(rng: &mut Rng) -> String {
    let property = rng.pick(&["l", "l", "l", "n"]);
    let (a, b) = (rng.u8(..4), rng.u8(2..6));
    match rng.u8(..10) {
        0 => format!("{property} IN ARRAY({a}, {b})"),
        1 => format!("{property} BETWEEN {a} AND {b}"),
        2 | 3 => format!("{property} {} {a}", rng.pick(&[">", ">="])),
        4 | 5 => format!("{property} {} {b}", rng.pick(&["<", "<="])),
        _ => comparison(rng, property),
    }
}

pub fn clock_test(rng: &mut Rng) -> String {
    match rng.u8(..4) {
        0 => format!("t IN {}(NOW(), '{}')", rng.pick(UNITS), rng.pick(ZONES)),
        _ => format!("t {} NOW() - INTERVAL {} DAY", rng.pick(&["<", ">="]), rng.u8(..3)),
    }
}

pub fn ancestor(rng: &mut Rng) -> String {
    format!("__key__ HAS ANCESTOR KEY({})", rng.pick(&["P, 1", "P, 'p'", "K, 2"]))
}

pub fn any_test(rng: &mut Rng) -> String {
    let (text, any) = (rng.pick(&["s", "s", "s", "m"]), rng.pick(PROPERTIES));
    match rng.u8(..24) {
        0..4 => format!("{text} LIKE '{}'", rng.pick(PATTERNS)),
        4 | 5 => format!("{text} ILIKE '{}'", rng.pick(PATTERNS)),
        6 => format!("{text} MATCH '{}'", rng.pick(&["ab", "AB b", "京都", "東京 都", "!"])),
        7 => format!("{} IS MISSING", rng.pick(&["n", "l", "m", "e", "e.x"])),
        8 => format!("{any} BETWEEN {} AND {}", literal(rng, any), literal(rng, any)),
        9 => format!("t IN {}({}, '{}')", rng.pick(UNITS), rng.pick(TIMES), rng.pick(ZONES)),
        10 => clock_test(rng),
        11 if rng.bool() => ancestor(rng),
        12 if rng.one_in(4) => rng.pick(&["n IN ARRAY()", "l NOT IN ARRAY()", "l = [1]"]).into(),
        _ => native_test(rng),
    }
}

/// `test`s under OR, AND and, if `negates`, NOT.
pub fn condition(
    rng: &mut Rng,
    depth: u8,
    negates: bool,
    test: &dyn Fn(&mut Rng) -> String,
) -> String {
    let inner = |rng: &mut Rng| condition(rng, depth - 1, negates, test);
    match rng.u8(..10) {
        0 | 1 if depth > 0 => format!("({})", rng.several(2, 3, inner).join(" OR ")),
        2 if depth > 0 => format!("({})", rng.several(2, 2, inner).join(" AND ")),
        3 if depth > 0 && negates => format!("NOT ({})", inner(rng)),
        _ => test(rng),
    }
}

/// A whole query around the clauses of its WHERE.
pub fn query(rng: &mut Rng, mut clauses: Vec<String>, properties: &[&str]) -> String {
    if rng.one_in(8) {
        clauses.push(ancestor(rng));
    }
    // A sort on a filtered property is where the interplay is.
    let filtered = |name: &&str| clauses.iter().any(|it| it.starts_with(&format!("{name} ")));
    let filtered: Vec<_> = properties.iter().copied().filter(filtered).collect();
    let sortable = [properties, &filtered, &filtered, &filtered, &["__key__", "__key__"]].concat();
    let most_sorts = rng.pick(&[0, 1, 1, 2, 3]);
    let sorted = rng.several(most_sorts.min(1), most_sorts, |rng| rng.pick(&sortable));
    let mut named = rng.several(1, 2, |rng| rng.pick(&sortable));
    named[0] = sorted.first().filter(|_| rng.bool()).unwrap_or(&named[0]);
    let selection = match rng.u8(..16) {
        0 | 1 => "__key__".to_owned(),
        2 | 3 => named.join(", "),
        4 => format!("DISTINCT {}", named.join(", ")),
        5 => format!("DISTINCT ON ({}) {}", named[0], rng.pick(&["*", &named.join(", ")])),
        _ => "*".to_owned(),
    };
    let mut gql = format!("SELECT {selection}");
    if !rng.one_in(25) {
        gql += &format!(" FROM {KIND}");
    }
    if !clauses.is_empty() {
        gql += &format!(" WHERE {}", clauses.join(" AND "));
    }
    if !sorted.is_empty() {
        let sorts = sorted.iter().map(|name| format!("{name}{}", rng.pick(&["", " DESC"])));
        gql += &format!(" ORDER BY {}", joined(sorts, ", "));
    }
    for (clause, odds) in [("LIMIT", 3), ("OFFSET", 5)] {
        if rng.one_in(odds) {
            gql += &format!(" {clause} {}", rng.u8(..5));
        }
    }
    if rng.one_in(7) {
        let aggregate = |rng: &mut Rng| match rng.u8(..5) {
            0 => format!("SUM({})", rng.pick(properties)),
            1 => format!("AVG({})", rng.pick(properties)),
            2 => format!("COUNT_UP_TO({})", rng.u8(..4)),
            _ => "COUNT(*)".to_owned(),
        };
        gql = format!("AGGREGATE {} OVER ({gql})", rng.several(1, 2, aggregate).join(", "));
    }
    gql
}

pub const TECHNIQUES: [&str; 13] = [
    "flag",
    "bitmask",
    "buckets",
    "calendar",
    "ngrams",
    "words",
    "prefixes",
    "suffixes",
    "extension",
    "value",
    "reversed",
    "tokens",
    "sequence",
];

/// A recipe's fields, in TOML. A flag takes one of `conditions`.
pub fn technique(rng: &mut Rng, name: &str, conditions: &[String]) -> String {
    let text = format!("source = '{}'", rng.pick(&["s", "s", "s", "m"]));
    let folded = format!("{text}, fold = {}", rng.one_in(3));
    let number = format!("source = '{}'", rng.pick(&["n", "l", "e.x"]));
    let fields = match name {
        "flag" => format!("when = '''{} '''", rng.pick(conditions)),
        "bitmask" => format!("{number}, options = [0, 1, 2, 3, {}]", rng.pick(&["4", "2.0, true"])),
        "buckets" => {
            let cuts = rng.pick(&[
                "edges = [1, 3, 4]",
                "edges = [2]",
                "edges = [2.0, 2.5]",
                "ranges = ['p<=2', '1<=p<=3', '2<p<5', '3<=p']",
                "edges = [2, 4], ranges = ['1<=p<5', '0<p']",
            ]);
            format!("{number}, {cuts}")
        }
        "calendar" => {
            format!("source = 't', unit = '{}', zone = '{}'", rng.pick(UNITS), rng.pick(ZONES))
        }
        "ngrams" => format!("{folded}, n = {}, first_only = {}", rng.u8(1..4), rng.bool()),
        "prefixes" | "suffixes" => format!("{folded}, max = {}", rng.u8(1..4)),
        "reversed" | "extension" => folded,
        "words" => text,
        "value" => format!("source = '{}'", rng.pick(PROPERTIES)),
        "sequence" => format!("by = '{}'", rng.pick(&["n", "t", "absent"])),
        _ => {
            let fixed: Vec<_> =
                conditions.iter().filter(|it| !it.contains("NOW")).cloned().collect();
            let mut parts = vec![
                "{ label = 'n', type = 'value', source = 'n' }".to_owned(),
                "{ label = 'l', type = 'value', source = 'l' }".to_owned(),
            ];
            for label in ["x", "xy", "z"] {
                let name = rng.pick(&TECHNIQUES[usize::from(fixed.is_empty())..10]);
                parts.push(format!("{{ label = '{label}', {} }}", technique(rng, name, &fixed)));
            }
            format!("parts = [{}], pairs = [['n', 'l'], ['x', 'n'], ['l', 'xy']]", parts.join(", "))
        }
    };
    format!("type = '{name}', {fields}")
}

/// Columns, as [`super::fixture::index`] reads them.
pub fn columns(rng: &mut Rng, properties: &[&str]) -> String {
    let names = [properties, &["__key__"]].concat();
    let column = |rng: &mut Rng| format!("{}{}", rng.pick(&["", "", "-"]), rng.pick(&names));
    let ancestor = if rng.one_in(6) { "ancestor " } else { "" };
    format!("{ancestor}{}", rng.several(2, 3, column).join(" "))
}
