//! GQL in and out, on good text and on any text: queries, statements with choices, limits on
//! size, and the two dialects.

use fastrand::Rng;

use crate::engine::{Report, Request, Verdict};
use crate::exec::Window;
use crate::model::text::{joined, printable};
use crate::model::{Direction, Partition, Progress, Value};
use crate::query::{
    self, ChoiceArm, Cmp, Defaults, Filter, MAX_BYTES, MAX_SHAPES, Paging, Query, Sort, Span,
    StatementTree, Template, TreeClause, TreeNode, Written, lexer,
};
use crate::rules::Profile;
use crate::testing::fixture::{Fixture, entity, request};
use crate::testing::random::{self, Dice, PROPERTIES};
use crate::testing::{assert_no_faults, oracle, seeds, values, world};

/// Spellings that the random queries lack.
const DIALECTS: &[&str] = &[
    "SELECT * FROM K WHERE a = :1 AND b IN :list AND ANCESTOR IS KEY('P', :id) LIMIT 5, 10",
    "WHERE \"a\" <> 'it''s' AND 3 < b AND c IN (1, -2.5e3) ORDER BY K.a DESC HINT ORDER_FIRST",
    "SELECT K.K.a, `b c`.d FROM K WHERE a IS NOT NULL AND b IS NOT MISSING -- why\n LIMIT @n OFFSET @c + 2",
    "SELECT COUNT(*) AS `all`, AVG(a) FROM K WHERE a NOT LIKE 'x!%' ESCAPE '!' AND t < DATE(@y, 1, 2);",
    "SELECT * WHERE KEY(PROJECT('p'), NAMESPACE('n'), P, 'a') HAS DESCENDANT __key__",
    "SELECT * FROM K WHERE t IN WEEK('2020-W53', 'Asia/Tokyo') OR 'a' IN l LIMIT FIRST(CURSOR('YQ'), 3)",
    "SELECT * FROM K WHERE NOT NOT t > NOW() + 2 WEEKS - INTERVAL 1 SECOND AND u = USER('a@b') AND v = TIME(1, 2, 3)",
];

fn valid_text(rng: &mut Rng) -> String {
    if rng.one_in(3) {
        return rng.pick(DIALECTS).to_owned();
    }
    let clauses = rng.several(0, 3, |rng| random::condition(rng, 2, true, &random::any_test));
    random::query(rng, clauses, PROPERTIES)
}

fn token_ranges(text: &str) -> Vec<std::ops::Range<usize>> {
    lexer::tokens(text).map(|token| token.span.range()).collect()
}

/// Valid text with tokens dropped or swapped in, characters added, or its end cut off.
fn mutated_text(rng: &mut Rng) -> String {
    let mut text = valid_text(rng);
    let donor = valid_text(rng);
    for _ in 0..rng.u8(1..3) {
        let Some(token) = rng.choice(token_ranges(&text)) else { break };
        let at = text.floor_char_boundary(rng.usize(..=text.len()));
        match rng.u8(..6) {
            0 => text.replace_range(token, ""),
            1 | 2 => text.replace_range(token, &donor[rng.pick(&token_ranges(&donor))]),
            3 => text.replace_range(
                token,
                rng.pick(&[
                    "9223372036854775807",
                    "-9223372036854775808",
                    "1e999",
                    "0",
                    "@a",
                    "[]",
                    "NOW()",
                    "NULL",
                    "__key__",
                    "DATE(9999, 12, 31)",
                    "DATE(1, 1, 1)",
                ]),
            ),
            4 => text.insert_str(at, &values::text(rng)),
            _ => text.truncate(at),
        }
    }
    text
}

fn over_k() -> Defaults {
    Defaults { kind: Some("K".to_owned()), ..Defaults::default() }
}

fn reprinting_fault(query: &Query) -> Option<String> {
    match Request::new(query.to_string()).written.query {
        Ok(again) if again == *query => None,
        Ok(again) => Some(format!("{query}\n{:?}\n{:?}", query.filter, again.filter)),
        Err(error) => Some(format!("{query}\n{error}")),
    }
}

#[test]
fn printing_and_parsing_gives_the_query_back() {
    let fault = |mut rng: Rng| {
        let mut query = Written::parse(&valid_text(&mut rng), &over_k()).query.unwrap();
        let name = |rng: &mut Rng| match rng.u8(..3) {
            0 => rng
                .pick(&[
                    "K.a", "K.K.a", "K", "select", "a.order", "key", "now", "ancestor", "a..b",
                    "1a",
                ])
                .to_owned(),
            _ => format!("{}x", values::text(rng)),
        };
        if rng.bool() {
            let test = Filter::compare(&name(&mut rng), Cmp::Le, values::scalar(&mut rng));
            query.filter = Filter::all([query.filter, test]);
            query.order.push(Sort::new(&name(&mut rng), Direction::Desc));
            query.kind = Some(if rng.bool() { "K".into() } else { name(&mut rng).as_str().into() });
        }
        reprinting_fault(&query)
    };
    assert_no_faults(seeds(1000).filter_map(fault).collect());
}

/// Text that would be syntax, or would control a terminal, if it were printed as it is.
fn hostile_text(rng: &mut Rng) -> String {
    let pieces = [
        "[[",
        "]]",
        "|",
        "5%:",
        "--",
        ";",
        "\n",
        " AND ",
        "order",
        "K.",
        ",",
        "\u{1b}[2J",
        "\u{7f}",
        "\u{9b}",
        "\u{202e}",
        "\u{2028}",
        "\\u{41}",
        "\\",
        "a",
    ];
    let mut text = rng.several(1, 3, |rng| rng.pick(&pieces)).concat();
    if rng.one_in(3) {
        text += &values::text(rng);
    }
    text
}

fn hostile_filter(rng: &mut Rng) -> Filter {
    let value = if rng.bool() { Value::Text(hostile_text(rng)) } else { values::scalar(rng) };
    let test = Filter::compare(&hostile_text(rng), Cmp::Eq, value);
    match rng.u8(..6) {
        0 => Filter::any([test, hostile_filter(rng)]),
        1 => test.negated(),
        _ => test,
    }
}

fn hostile_filter_clause(rng: &mut Rng) -> TreeClause {
    TreeClause::Filter(hostile_filter(rng))
}

fn hostile_sort_clause(rng: &mut Rng) -> TreeClause {
    TreeClause::Sort(Sort::new(&hostile_text(rng), rng.pick(&[Direction::Asc, Direction::Desc])))
}

/// Filters and then sorts. At most one choice in a list holds both, so that they stay in order.
fn random_nodes(rng: &mut Rng, depth: u8, makers: &[fn(&mut Rng) -> TreeClause]) -> Vec<TreeNode> {
    let mut nodes = Vec::new();
    for (position, maker) in makers.iter().enumerate() {
        if position > 0 && depth > 0 && rng.one_in(3) {
            nodes.push(random_choice(rng, depth, makers));
        }
        for _ in 0..rng.u8(..3) {
            if depth > 0 && rng.one_in(3) {
                nodes.push(random_choice(rng, depth, &[*maker]));
            } else {
                nodes.push(TreeNode::Clause(maker(rng)));
            }
        }
    }
    nodes
}

fn random_choice(rng: &mut Rng, depth: u8, makers: &[fn(&mut Rng) -> TreeClause]) -> TreeNode {
    let mut arms = rng.several(1, 3, |rng| {
        let share = rng.f64() * 100.0;
        let percent = rng.pick(&[None, None, Some(20.0), Some(0.0), Some(share)]);
        ChoiceArm { percent, nodes: random_nodes(rng, depth - 1, makers) }
    });
    if arms.len() == 1 {
        arms.push(ChoiceArm::default());
    }
    TreeNode::one_of(arms)
}

fn random_tree(rng: &mut Rng) -> StatementTree {
    let head = rng.pick(&["*", "__key__", "DISTINCT a, K.K.b", "COUNT(*)"]);
    let mut query = Written::parse(&format!("SELECT {head} FROM K"), &over_k()).query.unwrap();
    if rng.one_in(3) {
        query.kind = Some(hostile_text(rng).as_str().into());
    }
    query.partition = Partition::of_namespace(rng.pick(&["", "", "north"]));

    let mut tree = StatementTree::from(&query);
    tree.nodes.extend(random_nodes(rng, 2, &[hostile_filter_clause, hostile_sort_clause]));
    if rng.bool() {
        tree.push(TreeClause::Paging(Paging::limited(Some(5))));
    }
    tree
}

/// Checks that the text of a tree gives that tree back, and the shapes that the tree itself gives.
fn tree_fault(tree: &StatementTree) -> Option<String> {
    let text = tree.to_string();
    let built = Template::from(tree.clone());
    if built.tree().is_none() {
        let is_too_large = built.to_string() == text && text.matches("[[").count() > 4;
        return (!is_too_large).then(|| format!("{text}\nhas more than {MAX_SHAPES} shapes"));
    }
    let read = Template::parse(&text, &Defaults::within(&tree.partition));
    if printable(&text) != text {
        return Some(format!("{text:?}\nis not printable"));
    }
    if read.tree() != Some(tree) {
        return Some(format!("{text}\nis read as\n{read}\n{:?}", read.shapes[0].written.query));
    }
    shapes_fault(&built, &read)
}

fn shapes_fault(one: &Template, other: &Template) -> Option<String> {
    let are_same = one.shapes.len() == other.shapes.len()
        && one.shapes.iter().zip(&other.shapes).all(|(one, other)| {
            one.written.query == other.written.query && (one.share - other.share).abs() < 1e-12
        });
    let [one, other] = [one, other].map(|template| &template.shapes[0].written.text);
    (!are_same).then(|| format!("{one}\nhas other shapes than\n{other}"))
}

#[test]
fn printing_and_parsing_gives_the_statement_tree_back() {
    let mut faults = Vec::new();
    for mut rng in seeds(300) {
        let mut tree = random_tree(&mut rng);
        faults.extend(tree_fault(&tree));

        // Any edit leaves a tree that is as good. The first two clauses are SELECT and FROM.
        let index = rng.usize(2..=tree.clauses().len());
        match rng.u8(..6) {
            0 => tree.replace(index, &[]),
            1 => tree.make_optional(index),
            2 => tree.make_required(index),
            3 => tree.bring_to_front(index),
            4 => tree.push(hostile_filter_clause(&mut rng)),
            _ => tree.push(hostile_sort_clause(&mut rng)),
        }
        faults.extend(tree_fault(&tree));
    }
    assert_no_faults(faults);
}

/// Valid text with brackets around runs of tokens, wherever those fall.
fn bracketed_text(rng: &mut Rng) -> String {
    let mut text = valid_text(rng);
    for _ in 0..rng.u8(1..4) {
        let spans: Vec<_> = lexer::significant_tokens(&text).map(|token| token.span).collect();
        let first = rng.usize(..spans.len());
        let last = rng.usize(first..spans.len().min(first + 9));
        let run = spans[first].to(spans[last]).range();
        let old = &text[run.clone()];
        let new = match rng.u8(..3) {
            0 => format!(" [[{old} ]] "),
            1 => format!(" [[30%: {old} | {old} ]] "),
            _ => format!(" [[{old} | {} ]] ", old.replace(['n', '1'], "s").replace('K', "P")),
        };
        text.replace_range(run, &new);
    }
    text
}

#[test]
fn brackets_anywhere_give_a_tree_with_the_same_shapes() {
    let mut faults = Vec::new();
    let mut valid_count = 0;
    for mut rng in seeds(2000) {
        let template = Template::parse(&bracketed_text(&mut rng), &over_k());
        if template.shapes.iter().any(|shape| shape.written.query.is_err()) {
            continue;
        }
        valid_count += 1;
        let tree = template.tree().unwrap();
        faults.extend(shapes_fault(&template, &Template::from(tree.clone())));
        faults.extend(tree_fault(tree));
    }
    assert_no_faults(faults);
    assert!(valid_count > 200, "only {valid_count} statements had no faulty shape");
}

#[test]
fn any_text_gets_spans_that_are_in_it_and_the_right_rows() {
    let fixture = world::fixture(&mut Rng::with_seed(0));
    let entities = world::visible(&fixture);
    let mut faults = Vec::new();
    let mut parsed_count = 0;
    let mut refused_count = 0;
    for mut rng in seeds(1000) {
        let text = if rng.one_in(8) { values::text(&mut rng) } else { mutated_text(&mut rng) };
        query::expectations(&text, &rng.pick(&[over_k(), Defaults::default()]));
        let base = request("", rng.pick(&Profile::ALL)).with(|it| it.now = Some(random::NOW));
        let routing = fixture.route(&base.settings.request(Written::parse(&text, &over_k())));
        let report = routing.collect(&Window::ALL, &Progress::default()).unwrap();
        let tokens = lexer::tokens(&text).map(|token| token.span);
        let marked = report.judged().diagnostics.iter().flat_map(|it| it.spans.clone());
        let stray = tokens.chain(marked).find(|span: &Span| text.get(span.range()).is_none());
        faults.extend(stray.map(|span| format!("{text}\nhas no {span:?}")));
        faults.extend(report.judged().query().and_then(reprinting_fault));
        match report.judged().query() {
            Some(_) => parsed_count += 1,
            None => refused_count += 1,
        }
        if report.answered().is_some() {
            faults
                .extend(oracle::check(&report, &entities).err().map(|it| format!("{text}\n{it}")));
        }
    }
    assert_no_faults(faults);
    assert!(parsed_count > 50, "only {parsed_count} texts parsed");
    assert!(refused_count > 50, "only {refused_count} texts were refused");
}

fn errors(report: &Report) -> String {
    let errors = report.judged().diagnostics.iter().filter(|it| it.is_error());
    joined(errors.map(|it| &it.message), "; ")
}

/// They must be counted without being expanded, which would never end.
#[test]
fn two_to_the_forty_disjunctions_are_counted_and_answered() {
    let fixture = Fixture::new(&[entity("K, 1", "a = 1"), entity("K, 2", "a = 0")], Vec::new());
    let filter = joined((0..40).map(|n| format!("(a = 1 OR b = {n})")), " AND ");
    for profile in Profile::ALL {
        let report = fixture.run(&request(&format!("SELECT * FROM K WHERE {filter}"), profile));
        assert_eq!(report.judged().verdict(), Verdict::Rejected);
        assert_eq!(errors(&report).contains("1099511627776 branches"), profile.disjunctions);
        assert_eq!(report.results.len(), 1);
        assert_eq!(report.results[0].indexed_values("a"), [Value::Int(1)]);
    }
}

#[test]
fn text_over_a_mebibyte_or_over_64_deep_is_refused() {
    let refusal = |gql: &str| Written::parse(gql, &over_k()).query.err().map(|error| error.message);
    let padded = |len: usize| format!("WHERE a = 1{}", " ".repeat(len - 11));
    assert_eq!(refusal(&padded(MAX_BYTES)), None);
    assert!(refusal(&padded(MAX_BYTES + 1)).unwrap().contains("1 MiB"));

    let nestings = [("", "(", "a = 1", ")"), ("", "NOT ", "a = 1", ""), ("a IN ", "[", "1", "]")];
    for (lead, open, core, close) in nestings {
        let nested = |n| format!("WHERE {lead}{}{core}{}", open.repeat(n), close.repeat(n));
        assert_eq!(refusal(&nested(64)), None);
        for depth in [65, 20_000] {
            assert!(refusal(&nested(depth)).unwrap().contains("limit of 64"), "{open}");
        }
    }
}

#[test]
fn each_dialect_refuses_what_its_parser_does() {
    use crate::query::Dialect::{AppEngine, Cloud, Mixed};
    let reads =
        |gql: &str, dialect| Written::parse(gql, &Defaults { dialect, ..over_k() }).query.is_ok();
    let both = [
        "SELECT DISTINCT a FROM K WHERE b.c >= -1.5 AND d != NULL ORDER BY b.c DESC LIMIT 5 OFFSET 2",
        "SELECT * FROM K WHERE a = 'it''s \\n'",
    ];
    let only_cloud = [
        "a = @x",
        "`a b` = 1",
        "a = \"x\"",
        "a IN ARRAY(1)",
        "a = 1 OR a = 2",
        "(a = 1)",
        "1 = a",
        "a IS NULL",
        "a CONTAINS 1",
        "a NOT IN ARRAY(1)",
        "a = 1e3",
        "a = KEY(K, 1)",
        "__key__ HAS ANCESTOR @k",
        "a = BLOB('AA')",
        "hint = 1",
        "a = DATETIME('2018-02-01T09:30:00Z')",
        "a = 1 LIMIT 0",
        "a = 'it\\'s'",
    ];
    let only_app_engine = [
        "a = :1",
        "\"a\" = 1",
        "a IN (1, 2)",
        "ANCESTOR IS KEY('K', :id)",
        "a = DATE(2018, 2, 1)",
        "count = 1",
        "a = 'C:\\x'",
        "a = DATETIME('2018-02-01 09:30:00')",
        "a = 1 LIMIT 2, 3",
        "a = USER('a@b')",
        "a = 1 HINT ORDER_FIRST",
    ];
    let whole = |conditions: &[&str]| {
        conditions.iter().map(|it| format!("SELECT * FROM K WHERE {it}")).collect::<Vec<_>>()
    };
    for (queries, wanted) in [
        (both.map(str::to_owned).to_vec(), [true, true]),
        (whole(&only_cloud), [true, false]),
        (whole(&only_app_engine), [false, true]),
        (whole(&["a = KEY(K, @id)", "a == 1", "a IN [1]"]), [false, false]),
    ] {
        for gql in queries {
            assert!(reads(&gql, Mixed), "{gql}");
            assert_eq!([Cloud, AppEngine].map(|dialect| reads(&gql, dialect)), wanted, "{gql}");
        }
    }
}

#[test]
fn an_alias_that_is_taken_is_not_given_again() {
    let query = Written::parse("SELECT COUNT(*), SUM(a) AS property_1, AVG(a) FROM K", &over_k())
        .query
        .unwrap();
    assert_eq!(query.aliases(), ["property_2", "property_1", "property_3"]);
}
