//! The books that `pages.gql` searches, and the pages that dslens itself gives for each search.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use crate::fixture::{Folder, succeed};

const BOOKS: usize = 300;
pub const PAGES_READ: usize = 4;

/// So many books get the new title through the generated save code, after the backfill.
pub const RETITLED: usize = 12;
pub const NEW_TITLE: &str = "Apple 100%_ pie";

struct PageFunction {
    name: &'static str,
    /// The property that its WHERE starts with, by which its shapes are recognised.
    first_property: &'static str,
    page_size: usize,
    /// The options of its `order` argument, if it has one.
    orders: &'static [&'static str],
}

const FUNCTIONS: [PageFunction; 4] = [
    PageFunction {
        name: "search_books",
        first_property: "status",
        page_size: 7,
        orders: &["published DESC", "price"],
    },
    PageFunction { name: "browse_shop", first_property: "__key__", page_size: 6, orders: &[] },
    PageFunction { name: "new_releases", first_property: "published", page_size: 5, orders: &[] },
    PageFunction {
        name: "leftovers",
        first_property: "category",
        page_size: 9,
        orders: &["category", "title DESC"],
    },
];

/// Every shape is searched with each of these.
pub fn bindings() -> [Json; 2] {
    [
        json!({
            "categories": ["art", "cooking", "none"], "low": 1000, "high": 5000, "text": "ppl", "shop": "s1",
            "tags": ["a", "b"], "rating": 2, "start": "ap", "count": 6, "category": "art", "ending": "pie",
            "since": "2020-02-01T00:00:00Z", "until": "2020-09-01T00:00:00Z",
        }),
        json!({
            "categories": ["travel"], "low": 700, "high": 3001, "text": "0%_ p", "shop": "s0",
            "tags": ["c"], "rating": 3.5, "start": "京都", "count": 6, "category": "travel", "ending": "大学",
            "since": "2020-01-15T00:00:00Z", "until": "2020-12-20T00:00:00Z",
        }),
    ]
}

/// The same books every time. The first `retitled` of them have the new title already.
pub fn books(retitled: usize) -> Vec<Json> {
    let mut random = fastrand::Rng::with_seed(3);
    let mut books: Vec<Json> = (0..BOOKS).map(|at| book(at, &mut random)).collect();
    for book in &mut books[..retitled] {
        book["properties"]["title"] = json!({"stringValue": NEW_TITLE});
    }
    books
}

fn book(at: usize, random: &mut fastrand::Rng) -> Json {
    let mut pick = |all: &'static str| random.choice(Vec::from_iter(all.split(';'))).unwrap();
    let title = pick(
        "apple pie;Happy apples;papp ppl;APPLE 100% tart;京都の大学;京都 apple;plum pie;100x_ p",
    );
    let price = match pick("0;700;1000;2999;3000;4200;5000;12000;null") {
        "null" => json!({"nullValue": null}),
        number => json!({"integerValue": number}),
    };
    let tags = [pick("a;b;c"), pick("b;d;e")].map(|tag| json!({"stringValue": tag}));

    let properties = json!({
        "title": {"stringValue": title},
        "status": {"stringValue": pick("draft;published;published;withdrawn")},
        "category": {"stringValue": pick("art;cooking;history;poetry;sports;travel")},
        "tags": {"arrayValue": {"values": tags}},
        "price": price,
        "rating": {"doubleValue": pick("1;2;2.5;3.5;4;5").parse::<f64>().unwrap()},
        "signed": {"booleanValue": pick("yes;no") == "yes"},
        "published": {"timestampValue": format!("2020-{}-{}T00:00:00Z", pick("01;02;03;06;08;09;12"), pick("01;15;28"))},
        "publisher": {"keyValue": {"path": [{"kind": "Publisher", "name": pick("p1;p1;p2")}]}},
        "printed_at": {"geoPointValue": {"latitude": 35.5, "longitude": 139.5}},
    });
    let [shop, name] = path_of(at);
    let path = json!([{"kind": "Shop", "name": shop}, {"kind": "Book", "name": name}]);
    json!({"key": {"path": path}, "properties": properties})
}

/// The names of a book's shop and of the book.
pub fn path_of(at: usize) -> [String; 2] {
    [format!("s{}", at % 2), format!("b{at}")]
}

/// A folder with `pages.gql`, and with `books.db` as it should be once the books are retitled.
pub fn workspace() -> Folder {
    let folder = Folder::new();
    folder.write("pages.gql", include_str!("pages.gql"));
    folder.import("books.db", &books(RETITLED));
    folder
}

/// One shape with one set of bindings.
pub struct ExpectedSearch {
    pub gql: String,
    /// The call of the generated code that stands for it.
    pub call: Json,
    /// The names of the books on each page.
    pub pages: Vec<Vec<String>>,
    /// What each of dslens's rows sorts by, under the book's name.
    sort_values: BTreeMap<String, Vec<Json>>,
}

impl ExpectedSearch {
    pub fn of(folder: &Folder, gql: &str, bindings: &Json) -> Self {
        let is_own =
            |function: &&PageFunction| gql.contains(&format!("WHERE {}", function.first_property));
        let function = FUNCTIONS.iter().find(is_own).unwrap();
        let arguments = bindings_used(gql, bindings);
        let rows = rows_from_dslens(folder, gql, &arguments);

        let names: Vec<String> = rows.iter().map(name_of).collect();
        let pages = names.chunks(function.page_size).take(PAGES_READ).map(<[_]>::to_vec);
        Self {
            gql: gql.to_owned(),
            call: function.call(gql, arguments),
            pages: pages.collect(),
            sort_values: rows.iter().map(|row| (name_of(row), sort_values(gql, row))).collect(),
        }
    }

    /// Pages are compared by these, because rows that tie may come in any order.
    pub fn sort_values_of(&self, pages: &[Vec<String>]) -> Vec<Vec<Option<&Vec<Json>>>> {
        pages
            .iter()
            .map(|page| page.iter().map(|name| self.sort_values.get(name)).collect())
            .collect()
    }
}

impl PageFunction {
    /// Python names its order, and Go numbers it.
    fn call(&self, gql: &str, mut arguments: BTreeMap<String, Json>) -> Json {
        let order = self.orders.iter().position(|order| gql.contains(&format!("ORDER BY {order}")));
        if let Some(at) = order {
            let label = self.orders[at].to_lowercase().replace(' ', "_");
            arguments.insert("order".to_owned(), label.into());
        }
        if gql.contains("signed") {
            arguments.insert("signed".to_owned(), true.into());
        }
        json!({"function": self.name, "arguments": arguments, "order": order.unwrap_or(0)})
    }
}

fn bindings_used(gql: &str, bindings: &Json) -> BTreeMap<String, Json> {
    let words = gql.split([' ', ',', ')', '(']);
    let names = words.filter_map(|word| word.strip_prefix('@'));
    names.map(|name| (name.to_owned(), bindings[name].clone())).collect()
}

/// Every row, without the limit.
fn rows_from_dslens(folder: &Folder, gql: &str, arguments: &BTreeMap<String, Json>) -> Vec<Json> {
    let unlimited = gql.split(" LIMIT").next().unwrap();
    let mut query = folder.dslens(&["query", "--db", "books.db", "-f", "json", unlimited]);
    for (name, value) in arguments.iter().filter(|(name, _)| *name != "count") {
        query.args(["--bind", &format!("{name}={}", gql_literal(name, value))]);
    }
    let answer: Json = serde_json::from_str(&succeed(&mut query)).unwrap();
    answer["results"].as_array().unwrap().clone()
}

fn gql_literal(name: &str, value: &Json) -> String {
    match value {
        Json::Array(members) => {
            let members: Vec<String> = members.iter().map(Json::to_string).collect();
            format!("ARRAY({})", members.join(", "))
        }
        Json::Number(number) if name == "rating" => format!("{:?}", number.as_f64().unwrap()),
        _ if ["since", "until"].contains(&name) => format!("DATETIME({value})"),
        _ => value.to_string(),
    }
}

fn name_of(book: &Json) -> String {
    book["key"]["path"][1]["name"].as_str().unwrap().to_owned()
}

fn sort_values(gql: &str, book: &Json) -> Vec<Json> {
    let (_, sorts) = gql.split_once(" ORDER BY ").unwrap();
    let properties = sorts.split(", ").map(|sort| sort.split(' ').next().unwrap());
    properties.map(|name| book["properties"].get(name).unwrap().clone()).collect()
}
