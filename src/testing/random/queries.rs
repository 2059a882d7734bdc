//! Random tests, conditions and whole queries, as GQL, and random indexes to serve them.

use fastrand::Rng;

use super::values::TIMES;
use super::{Dice, KIND, PROPERTIES, UNITS, ZONES, literal};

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

fn comparison(rng: &mut Rng, property: &str) -> String {
    let symbol = rng.pick(&["=", "=", "=", "<", "<=", ">", ">=", "!="]);
    format!("{property} {symbol} {}", literal(rng, property))
}

/// From one to `most` literals, with commas between them.
fn literals(rng: &mut Rng, property: &str, most: usize) -> String {
    rng.several(1, most, |rng| literal(rng, property)).join(", ")
}

/// A test in the operators that Datastore has today.
pub fn native_test(rng: &mut Rng) -> String {
    let property = if rng.one_in(10) { "__key__" } else { rng.pick(PROPERTIES) };
    match rng.u8(..16) {
        0 | 1 => format!("{property} IN ARRAY({})", literals(rng, property, 3)),
        2 => format!("{property} NOT IN ARRAY({})", literals(rng, property, 2)),
        3 => {
            let low = literal(rng, property);
            let high = literal(rng, property);
            format!("{property} >= {low} AND {property} < {high}")
        }
        4 => {
            let point = literal(rng, property);
            format!("{property} >= {point} AND {property} <= {point}")
        }
        5 => format!("{} AND {}", comparison(rng, property), comparison(rng, property)),
        _ => comparison(rng, property),
    }
}

/// A test mostly on one list, so that tests overlap, imply each other and compete for its elements.
pub fn list_test(rng: &mut Rng) -> String {
    let property = rng.pick(&["l", "l", "l", "n"]);
    let low = rng.u8(..4);
    let high = rng.u8(2..6);
    match rng.u8(..10) {
        0 => format!("{property} IN ARRAY({low}, {high})"),
        1 => format!("{property} BETWEEN {low} AND {high}"),
        2 | 3 => format!("{property} {} {low}", rng.pick(&[">", ">="])),
        4 | 5 => format!("{property} {} {high}", rng.pick(&["<", "<="])),
        _ => comparison(rng, property),
    }
}

/// A test that uses NOW().
pub fn clock_test(rng: &mut Rng) -> String {
    match rng.u8(..4) {
        0 => format!("t IN {}(NOW(), '{}')", rng.pick(UNITS), rng.pick(ZONES)),
        _ => format!("t {} NOW() - INTERVAL {} DAY", rng.pick(&["<", ">="]), rng.u8(..3)),
    }
}

/// Each holds some of the points that the entities have, and not others.
const AREAS: &[&str] = &[
    "200000 OF GEOPT(0, 1)",
    "300000 OF GEOPT(89, 179)",
    "BOX(GEOPT(0, 0), GEOPT(1, 2))",
    "BOX(GEOPT(80, 170), GEOPT(90, -170))",
];

fn ancestor_test(rng: &mut Rng) -> String {
    format!("__key__ HAS ANCESTOR KEY({})", rng.pick(&["P, 1", "P, 'p'", "K, 2"]))
}

/// A test in any operator that dslens reads, those that Datastore lacks included.
pub fn any_test(rng: &mut Rng) -> String {
    let text = rng.pick(&["s", "s", "s", "m"]);
    let any = rng.pick(PROPERTIES);
    match rng.u8(..24) {
        0..4 => format!("{text} LIKE '{}'", rng.pick(PATTERNS)),
        4 | 5 => format!("{text} ILIKE '{}'", rng.pick(PATTERNS)),
        6 => format!("{text} MATCH '{}'", rng.pick(&["ab", "AB b", "京都", "東京 都", "!"])),
        7 => format!("{} IS MISSING", rng.pick(&["n", "l", "m", "e", "e.x"])),
        8 => format!("{any} BETWEEN {} AND {}", literal(rng, any), literal(rng, any)),
        9 => format!("t IN {}({}, '{}')", rng.pick(UNITS), rng.pick(TIMES), rng.pick(ZONES)),
        10 => clock_test(rng),
        11 if rng.bool() => ancestor_test(rng),
        12 if rng.one_in(4) => rng.pick(&["n IN ARRAY()", "l NOT IN ARRAY()", "l = [1]"]).into(),
        13 => format!("m WITHIN {}", rng.pick(AREAS)),
        _ => native_test(rng),
    }
}

/// Tests under up to `depth` levels of OR and AND, and of NOT if it `negates`.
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

/// A whole query around the clauses of its WHERE. It sorts, selects and sums among `properties`.
pub fn query(rng: &mut Rng, mut clauses: Vec<String>, properties: &[&str]) -> String {
    if rng.one_in(8) {
        clauses.push(ancestor_test(rng));
    }
    let sortable = sortable(properties, &clauses);
    let most_sorts = rng.pick(&[0, 1, 1, 2, 3]);
    let sorted = rng.several(most_sorts.min(1), most_sorts, |rng| rng.pick(&sortable));

    let mut gql = format!("SELECT {}", selection(rng, &sortable, &sorted));
    let is_kindless = rng.one_in(25);
    if !is_kindless {
        gql += &format!(" FROM {KIND}");
    }
    if !clauses.is_empty() {
        gql += &format!(" WHERE {}", clauses.join(" AND "));
    }
    if !sorted.is_empty() {
        let sorts: Vec<String> =
            sorted.iter().map(|name| format!("{name}{}", rng.pick(&["", " DESC"]))).collect();
        gql += &format!(" ORDER BY {}", sorts.join(", "));
    }
    if rng.one_in(3) {
        gql += &format!(" LIMIT {}", rng.u8(..5));
    }
    if rng.one_in(5) {
        gql += &format!(" OFFSET {}", rng.u8(..5));
    }
    if rng.one_in(7) {
        let aggregates = rng.several(1, 2, |rng| aggregate(rng, properties));
        gql = format!("AGGREGATE {} OVER ({gql})", aggregates.join(", "));
    }
    gql
}

/// The names to pick sorts from. A sort on a filtered property is where the interplay is, so those
/// are listed three times more.
fn sortable<'a>(properties: &[&'a str], clauses: &[String]) -> Vec<&'a str> {
    let mut filtered = properties.to_vec();
    filtered.retain(|name| clauses.iter().any(|clause| clause.starts_with(&format!("{name} "))));
    [properties, &filtered.repeat(3), &["__key__", "__key__"]].concat()
}

/// What follows SELECT.
fn selection(rng: &mut Rng, sortable: &[&str], sorted: &[&str]) -> String {
    let mut named = rng.several(1, 2, |rng| rng.pick(sortable));
    // Datastore accepts a DISTINCT only if it leads the sorts.
    if let Some(first_sort) = sorted.first()
        && rng.bool()
    {
        named[0] = first_sort;
    }
    let projection = named.join(", ");
    match rng.u8(..16) {
        0 | 1 => "__key__".to_owned(),
        2 | 3 => projection,
        4 => format!("DISTINCT {projection}"),
        5 => format!("DISTINCT ON ({}) {}", named[0], rng.pick(&["*", &projection])),
        _ => "*".to_owned(),
    }
}

fn aggregate(rng: &mut Rng, properties: &[&str]) -> String {
    match rng.u8(..5) {
        0 => format!("SUM({})", rng.pick(properties)),
        1 => format!("AVG({})", rng.pick(properties)),
        2 => format!("COUNT_UP_TO({})", rng.u8(..4)),
        _ => "COUNT(*)".to_owned(),
    }
}

/// The columns of a composite index, as [`crate::testing::fixture::index`] reads them.
pub fn columns(rng: &mut Rng, properties: &[&str]) -> String {
    let names = [properties, &["__key__"]].concat();
    let ancestor = if rng.one_in(6) { "ancestor " } else { "" };
    let columns = rng.several(2, 3, |rng| {
        let sign = rng.pick(&["", "", "-"]);
        format!("{sign}{}", rng.pick(&names))
    });
    format!("{ancestor}{}", columns.join(" "))
}
