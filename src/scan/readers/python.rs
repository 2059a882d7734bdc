//! Python 2 and 3. A function has one scope, so every assignment declares.

use tree_sitter::Node;

use super::{Reader, each_field, line_of, parts_in, parts_of};
use crate::model::Value;
use crate::scan::form::{Argument, Case, Expr, Field, Operator, Parameter, Receiver, Takes};

pub(super) fn read<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    match node.kind() {
        "identifier" => Expr::Name(reader.source(node)),
        "attribute" => reader.field(node, "object").member(reader.source_in(node, "attribute")),
        "subscript" => Expr::Index(reader.fields(node, ["value", "subscript"])),
        "call" => call(reader, node),
        "string" => reader.string(node, "interpolation"),
        "concatenated_string" => Expr::Joined(reader.all(node)),
        "integer" | "float" => reader.number(node),
        "true" | "false" => Expr::Literal(Value::Bool(node.kind() == "true")),
        "none" => Expr::Literal(Value::Null),
        "list" | "tuple" | "set" | "expression_list" | "pattern_list" | "tuple_pattern"
        | "list_pattern" => Expr::List(reader.all(node)),
        "dictionary" => Expr::Record(arguments(reader, parts_of(node))),
        "list_splat" | "dictionary_splat" => Expr::Spread(Box::new(reader.first(node))),
        "list_comprehension"
        | "set_comprehension"
        | "generator_expression"
        | "dictionary_comprehension" => comprehension(reader, node),
        "parenthesized_expression" | "await" | "as_pattern_target" | "case_pattern" => {
            reader.first(node)
        }
        "binary_operator" | "boolean_operator" => reader.binary(node),
        "comparison_operator" => comparison(reader, node),
        "unary_operator" => reader.unary(node, "argument"),
        "not_operator" => Expr::Not(Box::new(reader.field(node, "argument"))),
        "conditional_expression" => match <[_; 3]>::try_from(reader.all(node)) {
            Ok([then, condition, otherwise]) => Expr::branch(condition, then, otherwise),
            Err(parts) => Expr::Sequence(parts),
        },
        "yield" => {
            let value = reader.first(node);
            reader.call(node, None, Expr::Name("yield"), vec![value.into()])
        }
        "lambda" => Expr::Function(reader.function(node, "", None, |reader| {
            let body = reader.field(node, "body");
            (parameters(reader, parts_in(node, "parameters")), reader.leave_with(body))
        })),

        "assignment" => Expr::Declare(reader.fields(node, ["left", "right"])),
        "named_expression" => Expr::Declare(reader.fields(node, ["name", "value"])),
        "as_pattern" => Expr::declare(reader.field(node, "alias"), reader.first(node)),
        "augmented_assignment" => reader.assignment(node),
        "if_statement" => branches(reader, node, &each_field(node, "alternative")),
        "match_statement" => switch(reader, node),
        "for_statement" => {
            let each = Expr::Loop(reader.fields(node, ["left", "right", "body"]));
            Expr::Sequence(vec![each, reader.field(node, "alternative")])
        }
        "while_statement" => {
            let repeated = reader.repeat(node, Expr::Unknown, Expr::Unknown);
            Expr::Sequence(vec![repeated, reader.field(node, "alternative")])
        }
        "try_statement" => reader.attempt(node, "except_clause", "finally_clause"),
        "return_statement" => {
            let value = reader.first(node);
            reader.leave_with(value)
        }
        "raise_statement" => Expr::Sequence(vec![reader.other(node), Expr::Raise]),
        "break_statement" => Expr::Break,
        "continue_statement" => Expr::Continue,
        "function_definition" => {
            let name = reader.source_in(node, "name");
            Expr::declare(Expr::Name(name), Expr::Function(function(reader, node, None)))
        }
        "class_definition" => class(reader, node),
        "import_statement" | "import_from_statement" => imports(reader, node),
        _ => reader.other(node),
    }
}

fn call<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    let callee = reader.field(node, "function");
    let given = match node.child_by_field_name("arguments") {
        Some(list) if list.kind() == "argument_list" => parts_of(list),
        generator => generator.into_iter().collect(),
    };
    let arguments = arguments(reader, given);
    reader.call(node, node.child_by_field_name("function"), callee, arguments)
}

fn arguments<'s>(reader: &mut Reader<'s>, nodes: Vec<Node<'_>>) -> Vec<Argument<'s>> {
    let argument = |node: Node<'_>| match node.kind() {
        "keyword_argument" => {
            Argument::named(reader.source_in(node, "name"), reader.field(node, "value"))
        }
        "pair" => {
            Argument { key: reader.optional(node, "key"), value: reader.field(node, "value") }
        }
        // An unknown key marks `**options` as keywords.
        "dictionary_splat" => Argument { key: Some(Expr::Unknown), value: reader.read(node) },
        _ => reader.read(node).into(),
    };
    nodes.into_iter().map(argument).collect()
}

fn comparison<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    let symbol = node.child_by_field_name("operators").map_or("", |it| it.kind());
    match (<[_; 2]>::try_from(reader.all(node)), Operator::written(symbol)) {
        (Ok(operands), Some(operator)) => Expr::Binary(operator, Box::new(operands)),
        (Ok(operands), None) => Expr::Not(Box::new(Expr::Binary(Operator::In, Box::new(operands)))),
        (Err(operands), _) => Expr::Sequence(operands),
    }
}

/// As the loops that would build the list.
fn comprehension<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    const RESULT: &str = "the comprehension";
    let item = Expr::List(vec![reader.field(node, "body")]);
    let add = Expr::Extend(Box::new([Expr::Name(RESULT), item]));
    let loops = clauses(reader, parts_of(node).get(1..).unwrap_or_default(), add);
    let start = Expr::declare(Expr::Name(RESULT), Expr::List(Vec::new()));
    Expr::Block(vec![start, loops, Expr::Name(RESULT)])
}

fn clauses<'s>(reader: &mut Reader<'s>, nodes: &[Node<'_>], innermost: Expr<'s>) -> Expr<'s> {
    let [clause, rest @ ..] = nodes else { return innermost };
    let body = reader.nested(|reader| clauses(reader, rest, innermost));
    if clause.kind() == "if_clause" {
        return Expr::branch(reader.first(*clause), body, Expr::Unknown);
    }
    Expr::each(reader.field(*clause, "left"), reader.field(*clause, "right"), body)
}

fn branches<'s>(reader: &mut Reader<'s>, node: Node<'_>, others: &[Node<'_>]) -> Expr<'s> {
    if node.kind() == "else_clause" {
        return reader.field(node, "body");
    }
    let [condition, then] = *reader.fields(node, ["condition", "consequence"]);
    let otherwise = match others {
        [next, rest @ ..] => reader.nested(|reader| branches(reader, *next, rest)),
        [] => Expr::Unknown,
    };
    Expr::branch(condition, then, otherwise)
}

fn switch<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    let mut cases = Vec::new();
    for case in parts_in(node, "body") {
        let is_default = parts_of(case).first().is_some_and(|it| reader.source(*it) == "_");
        let labels = match case.child_by_field_name("guard") {
            Some(guard) => vec![reader.read(guard)],
            None if is_default => Vec::new(),
            None => vec![reader.first(case)],
        };
        let body = Expr::Sequence(vec![reader.field(case, "consequence"), Expr::Break]);
        cases.push(Case { labels, body });
    }
    Expr::Switch(Box::new(reader.field(node, "subject")), cases)
}

fn parameters<'s>(reader: &mut Reader<'s>, nodes: Vec<Node<'_>>) -> Vec<Parameter<'s>> {
    let mut all = Vec::new();
    for node in nodes.into_iter().filter(|node| !node.kind().ends_with("separator")) {
        let written = reader.source(node).split([':', '=']).next().unwrap_or_default().trim();
        let name = written.trim_start_matches('*');
        let takes = match written.len() - name.len() {
            0 => Takes::One,
            1 => Takes::TheRest,
            _ => Takes::TheKeywords,
        };
        let default = reader.optional(node, "value");
        all.push(Parameter { pattern: Expr::Name(name), default, takes, type_name: "" });
    }
    all
}

/// `decorators` is the text before a method, and `None` for a plain function.
fn function<'s>(reader: &mut Reader<'s>, node: Node<'_>, decorators: Option<&str>) -> usize {
    let mut nodes = parts_in(node, "parameters");
    let method = decorators.map(|decorators| {
        if decorators.contains("@staticmethod") || nodes.is_empty() {
            return Receiver::None;
        }
        let name = reader.source(nodes.remove(0)).split(':').next().unwrap_or_default().trim();
        if name == "cls" || decorators.contains("@classmethod") {
            Receiver::Class(name)
        } else {
            Receiver::Instance(name)
        }
    });
    reader.function(node, reader.source_in(node, "name"), method, |reader| {
        (parameters(reader, nodes), reader.field(node, "body"))
    })
}

fn class<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    let bases = reader.each(parts_in(node, "superclasses"));
    let mut others = Vec::new();
    let declaration = reader.class(reader.source_in(node, "name"), |reader, class| {
        reader.module.classes[class].bases = bases;
        for member in parts_in(node, "body") {
            let inner = match member.kind() {
                "decorated_definition" => member.child_by_field_name("definition"),
                "expression_statement" => member.named_child(0),
                _ => None,
            };
            let inner = inner.unwrap_or(member);
            match inner.kind() {
                "function_definition" => {
                    let decorators = reader.text.get(member.start_byte()..inner.start_byte());
                    function(reader, inner, decorators);
                }
                "assignment" => {
                    let (name, line) = (reader.source_in(inner, "left"), line_of(inner));
                    let value = reader.optional(inner, "right");
                    let field = Field { name, line, value, ..Field::default() };
                    reader.module.classes[class].fields.push(field);
                }
                _ => others.push(reader.read(inner)),
            }
        }
    });
    Expr::Sequence(vec![Expr::Block(others), declaration])
}

fn imports<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    let from = node.child_by_field_name("module_name").map(|it| path(reader.source(it)));
    let mut bindings = Vec::new();
    for imported in each_field(node, "name") {
        let alias = imported.child_by_field_name("alias").map(|it| reader.source(it));
        let name = reader.source(imported.child_by_field_name("name").unwrap_or(imported));
        let value = match &from {
            Some(from) => {
                reader.module.imports.push(format!("{from}/{name}"));
                Expr::Import(from.clone()).member(name)
            }
            None => reader.import(path(name)),
        };
        // `import a.b` binds `a`.
        bindings.push(match (alias, name.split_once('.')) {
            (None, Some((top, _))) => Expr::declare(Expr::Name(top), Expr::Import(top.to_owned())),
            _ => Expr::declare(Expr::Name(alias.unwrap_or(name)), value),
        });
    }
    if let Some(from) = from
        && bindings.is_empty()
    {
        let wildcard = reader.import(from);
        reader.module.wildcards.push(wildcard);
    }
    Expr::Sequence(bindings)
}

/// `..a.b` is `./../a/b`.
fn path(dotted: &str) -> String {
    let name = dotted.trim_start_matches('.');
    match dotted.len() - name.len() {
        0 => name.replace('.', "/"),
        dots => format!("./{}{}", "../".repeat(dots - 1), name.replace('.', "/")),
    }
}
