use super::*;

const HEAD: &str = "SELECT * FROM K";

fn parse(text: &str) -> Template {
    Template::parse(text, &Defaults { kind: Some("K".to_owned()), ..Defaults::default() })
}

/// Each shape's share and clauses, or its syntax error.
fn shapes_of(template: &Template) -> Vec<String> {
    let mut shown = Vec::new();
    for shape in &template.shapes {
        shown.push(match &shape.written.query {
            Ok(query) => {
                format!("{:.0}%{}", shape.share * 100.0, query.to_string().replace(HEAD, ""))
            }
            Err(fault) => fault.message.clone(),
        });
    }
    shown
}

fn shapes(clauses: &str) -> Vec<String> {
    shapes_of(&parse(&format!("{HEAD} {clauses}")))
}

#[test]
fn stranded_words_go_with_their_clause() {
    let all = ["25% WHERE a = 1 AND b = '|]]'", "25% WHERE a = 1", "25% WHERE b = '|]]'", "25%"];
    assert_eq!(shapes("WHERE [[a = 1]] [[AND b = '|]]']]"), all);
    assert_eq!(shapes("ORDER BY [[a]] LIMIT 1"), ["50% ORDER BY a LIMIT 1", "50% LIMIT 1"]);
}

#[test]
fn choices_nest_hold_lists_and_take_shares() {
    let all = ["5% WHERE a IN ARRAY(1, 2) AND b = 1", "5% WHERE a IN ARRAY(1, 2)", "90%"];
    assert_eq!(shapes("[[10%: WHERE a IN [1, 2] [[AND b = 1]]]]"), all);
    assert_eq!(
        shapes("ORDER BY [[80%:a | b | c DESC]]"),
        ["80% ORDER BY a", "10% ORDER BY b", "10% ORDER BY c DESC"]
    );
    assert_eq!(shapes("WHERE a = [[1 | 2]]"), ["50% WHERE a = 1", "50% WHERE a = 2"]);
}

#[test]
fn faults_in_the_brackets_are_named() {
    assert_eq!(shapes("WHERE a = 1 [[AND b = 2]"), ["this [[ is never closed by ]]"]);
    assert_eq!(shapes(&format!("WHERE a = 1 {}", "[[AND b = 2]] ".repeat(8))).len(), MAX_SHAPES);
    assert!(shapes(&"[[AND b = 2]] ".repeat(5000))[0].contains("limit of 256"));
}

#[test]
fn brackets_around_any_tokens_become_choices_between_whole_clauses() {
    let cases = [
        ("WHERE a = [[80%: 1 | 2]] [[AND b = 3]]", "WHERE [[80%: a = 1 | a = 2]] [[AND b = 3]]"),
        ("WHERE a = 1 [[5%: OR b = 2]]", "WHERE [[5%: (a = 1 OR b = 2) | a = 1]]"),
        ("WHERE [[NOT]] a = 1", "WHERE [[NOT a = 1 | a = 1]]"),
        ("ORDER BY a [[DESC]], b", "ORDER BY [[a DESC | a]], b"),
        ("ORDER BY a [[, b]] LIMIT [[5 | 10]]", "ORDER BY a [[, b]] [[LIMIT 5 | LIMIT 10]]"),
        ("WHERE [[a > 1 ORDER BY a | b = 2]]", "WHERE [[a > 1 ORDER BY a | b = 2]]"),
        ("[[WHERE a = 1]] [[HINT ORDER_FIRST]]", "WHERE [[a = 1]] [[50%:]]"),
    ];
    let cases = cases.map(|(text, tree)| (format!("{HEAD} {text}"), format!("{HEAD} {tree}")));
    let whole_statements = [
        ("SELECT [[* | a]] FROM [[A | B]]", "[[SELECT * | SELECT a]] [[FROM A | FROM B]]"),
        ("[[WHERE a = 1]] ORDER BY b", "SELECT * FROM K WHERE [[a = 1]] ORDER BY b"),
        (
            "SELECT * FROM [[A | B]] WHERE A.x = 1",
            "[[SELECT * FROM A WHERE x = 1 | SELECT * FROM B WHERE `A.x` = 1]]",
        ),
    ];
    let whole_statements = whole_statements.map(|(text, tree)| (text.into(), tree.into()));

    for (text, printed) in cases.into_iter().chain(whole_statements) {
        let template = parse(&text);
        assert_eq!(template.to_string(), printed);
        assert_eq!(shapes_of(&parse(&printed)), shapes_of(&template), "{text}");
    }
}

#[test]
fn a_list_that_starts_inside_a_choice_goes_on_in_every_shape() {
    let mut tree = parse("WHERE [[a > 1 ORDER BY a]]").tree().unwrap().clone();
    let sort = crate::query::Sort::new("x", crate::model::Direction::Asc);
    tree.push(TreeClause::Sort(sort));
    let read_back = parse(&tree.to_string());
    assert_eq!(shapes_of(&read_back), ["50% WHERE a > 1 ORDER BY a, x", "50% ORDER BY x"]);
    assert_eq!(read_back.tree(), Some(&tree));
}

#[test]
fn a_statement_with_a_faulty_shape_is_shown_as_it_was_written() {
    let text = "WHERE [[a = 1 | b = ]] [[5%: AND c = 3]]";
    let template = parse(text);
    assert_eq!(template.to_string(), text);
    let tree = template.tree().unwrap();
    assert_eq!(tree.to_string(), "SELECT * FROM K WHERE [[a = 1]] [[5%: AND c = 3]]");
}

#[test]
fn the_spans_of_a_tree_that_is_printed_point_at_its_clauses() {
    let parsed = parse("WHERE [[a = 1 | b = 1]] [[AND a = 1]] ORDER BY [[R | B]]");
    let built = Template::from(parsed.tree().unwrap().clone());
    let read_back = parse(&built.to_string());
    for (built, read) in built.shapes.iter().zip(&read_back.shapes) {
        let [built, read] = [built, read].map(|shape| {
            let mentions = shape.written.query.as_ref().unwrap().mentions();
            mentions.map(|(_, span)| span.range()).collect::<Vec<_>>()
        });
        assert_eq!(built, read);
    }
}

#[test]
fn the_deepest_nesting_is_read_and_printed() {
    let depth = MAX_SHAPES - 1;
    let text = format!("{HEAD} WHERE a = 1{}{}", " [[AND a = 1".repeat(depth), "]]".repeat(depth));
    assert_eq!(parse(&text).to_string(), text);
}
