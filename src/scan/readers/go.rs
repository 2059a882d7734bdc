//! Go. A struct is a class, and a struct literal is a call of it.

use tree_sitter::Node;

use super::{Reader, each_field, line_of, parts_in, parts_of};
use crate::model::Value;
use crate::scan::form::{Argument, Case, Expr, Field, Mark, Parameter, Receiver, Takes};

pub(super) fn read<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    match node.kind() {
        "identifier" | "type_identifier" | "package_identifier" => Expr::Name(reader.source(node)),
        "selector_expression" => {
            reader.field(node, "operand").member(reader.source_in(node, "field"))
        }
        "qualified_type" => reader.field(node, "package").member(reader.source_in(node, "name")),
        "index_expression" => Expr::Index(reader.fields(node, ["operand", "index"])),
        "call_expression" => {
            let (callee, arguments) = (reader.field(node, "function"), reader.positional(node));
            reader.call(node, node.child_by_field_name("function"), callee, arguments)
        }
        "variadic_argument" => Expr::Spread(Box::new(reader.first(node))),
        "interpreted_string_literal" => reader.string(node, ""),
        "raw_string_literal" => Expr::text(reader.source(node).trim_matches('`')),
        "int_literal" | "float_literal" => reader.number(node),
        "true" | "false" => Expr::Literal(Value::Bool(node.kind() == "true")),
        "nil" => Expr::Literal(Value::Null),
        "composite_literal" => match node.child_by_field_name("body") {
            Some(body) => literal(reader, node.child_by_field_name("type"), body),
            None => Expr::Unknown,
        },
        "expression_list" if node.named_child_count() > 1 => Expr::List(reader.all(node)),
        "expression_list" | "parenthesized_expression" | "pointer_type" => reader.first(node),
        "type_assertion_expression" | "type_conversion_expression" => reader.field(node, "operand"),
        "generic_type" | "type_instantiation_expression" => reader.field(node, "type"),
        "struct_type" => structure(reader, "", node),
        "binary_expression" => reader.binary(node),
        "unary_expression" => reader.unary(node, "operand"),
        "func_literal" => Expr::Function(function(reader, node, None)),

        "short_var_declaration" => Expr::Declare(reader.fields(node, ["left", "right"])),
        "var_spec" | "const_spec" => declaration(reader, node),
        "assignment_statement" => reader.assignment(node),
        "inc_statement" | "dec_statement" => reader.update(node),
        "send_statement" => {
            let value = reader.field(node, "value");
            reader.call(node, None, Expr::Name("<-"), vec![value.into()])
        }
        "block" => Expr::Block(reader.all(node)),
        "if_statement" => Expr::Block(vec![reader.field(node, "initializer"), reader.branch(node)]),
        "expression_switch_statement" | "type_switch_statement" | "select_statement" => {
            Expr::Block(vec![reader.field(node, "initializer"), switch(reader, node)])
        }
        "for_statement" => Expr::Block(vec![repetition(reader, node)]),
        "return_statement" => {
            let value = reader.first(node);
            reader.leave_with(value)
        }
        "break_statement" => Expr::Break,
        "continue_statement" => Expr::Continue,
        "function_declaration" => {
            let name = reader.source_in(node, "name");
            Expr::declare(Expr::Name(name), Expr::Function(function(reader, node, None)))
        }
        "method_declaration" => method(reader, node),
        "type_spec" => match node.child_by_field_name("type") {
            Some(body) if body.kind() == "struct_type" => {
                structure(reader, reader.source_in(node, "name"), body)
            }
            _ => Expr::Unknown,
        },
        "import_spec" => import(reader, node),
        _ => reader.other(node),
    }
}

/// An inner literal may leave its type out, and then takes it from the outer one's.
fn literal<'s>(reader: &mut Reader<'s>, of: Option<Node<'_>>, body: Node<'_>) -> Expr<'s> {
    let kind = of.map_or("", |it| it.kind());
    let inner =
        of.and_then(|it| it.child_by_field_name("element").or(it.child_by_field_name("value")));
    let element = |reader: &mut Reader<'s>, node: Node<'_>| match parts_of(node).first() {
        Some(&it) if it.kind() == "literal_value" => reader.nested(|r| literal(r, inner, it)),
        _ => reader.first(node),
    };
    let mut arguments = Vec::new();
    for part in parts_of(body) {
        arguments.push(match parts_of(part)[..] {
            [key, value] if kind == "map_type" => {
                Argument { key: Some(element(reader, key)), value: element(reader, value) }
            }
            [key, value] => Argument::named(reader.source(key), element(reader, value)),
            _ => element(reader, part).into(),
        });
    }
    match of {
        Some(_) if kind == "map_type" => Expr::Record(arguments),
        Some(_) if inner.is_some() => {
            Expr::List(arguments.into_iter().map(|it| it.value).collect())
        }
        Some(anonymous) if kind == "struct_type" => {
            let names = parts_of(anonymous).into_iter().flat_map(parts_of);
            let names = names.flat_map(|field| each_field(field, "name"));
            for (argument, name) in arguments.iter_mut().zip(names) {
                argument.key.get_or_insert_with(|| Expr::text(reader.source(name)));
            }
            Expr::Record(arguments)
        }
        Some(named) => {
            let callee = reader.read(named);
            reader.call(body, None, callee, arguments)
        }
        None => Expr::Record(arguments),
    }
}

fn declaration<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    let mut values = reader.each(parts_in(node, "value")).into_iter();
    let (type_name, has_values) = (reader.source_in(node, "type"), values.len() > 0);
    let zero = || match type_name {
        _ if has_values => Expr::Unknown,
        "string" => Expr::text(""),
        "bool" => Expr::Literal(Value::Bool(false)),
        _ if type_name.starts_with("[]") => Expr::List(Vec::new()),
        _ if type_name.starts_with('*') => Expr::Literal(Value::Null),
        _ => Expr::Unknown,
    };
    let names = reader.each(each_field(node, "name")).into_iter();
    Expr::Sequence(names.map(|it| Expr::declare(it, values.next().unwrap_or_else(zero))).collect())
}

fn switch<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    let mut cases = Vec::new();
    for case in parts_of(node).into_iter().filter(|it| it.kind().ends_with("_case")) {
        let labels = match case.kind() {
            "default_case" => Vec::new(),
            "expression_case" => reader.each(parts_in(case, "value")),
            _ => vec![reader.field(case, "communication")],
        };
        let statements = parts_of(case).into_iter().filter(|it| it.kind() == "statement_list");
        let mut body = reader.each(statements.collect());
        if !reader.source(case).trim_end().ends_with("fallthrough") {
            body.push(Expr::Break);
        }
        cases.push(Case { labels, body: Expr::Block(body) });
    }
    let subject = reader.optional(node, "value").unwrap_or(Expr::Literal(Value::Bool(true)));
    Expr::Switch(Box::new(subject), cases)
}

fn repetition<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    let head = parts_of(node).first().copied().filter(|it| it.kind() != "block");
    match head {
        Some(range) if range.kind() == "range_clause" => {
            let pattern = Expr::List(reader.each(parts_in(range, "left")));
            let over = vec![reader.field(range, "right").into()];
            let pairs = reader.call(range, None, Expr::Name("enumerate"), over);
            Expr::each(pattern, pairs, reader.field(node, "body"))
        }
        Some(clause) if clause.kind() == "for_clause" => {
            let [start, step] = *reader.fields(clause, ["initializer", "update"]);
            reader.repeat(node, start, step)
        }
        _ => {
            let condition = head.map(|it| reader.read(it)).unwrap_or_default();
            reader.repeat(node, Expr::Unknown, condition)
        }
    }
}

fn function<'s>(reader: &mut Reader<'s>, node: Node<'_>, method: Option<Receiver<'s>>) -> usize {
    reader.function(node, reader.source_in(node, "name"), method, |reader| {
        let mut parameters = Vec::new();
        for group in parts_in(node, "parameters") {
            let takes =
                if group.kind().starts_with("variadic") { Takes::TheRest } else { Takes::One };
            for pattern in reader.each(each_field(group, "name")) {
                parameters.push(Parameter { pattern, takes, ..Parameter::default() });
            }
        }
        // Named results are variables, which a bare `return` gives.
        let results = parts_in(node, "result").into_iter().flat_map(|it| each_field(it, "name"));
        let results = reader.each(results.collect()).into_iter();
        let mut body: Vec<_> = results.map(|it| Expr::Result(Box::new(it))).collect();
        body.push(reader.field(node, "body"));
        (parameters, Expr::Sequence(body))
    })
}

fn method<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    let Some(&receiver) = parts_in(node, "receiver").first() else { return Expr::Unknown };
    let name = Receiver::Instance(reader.source_in(receiver, "name"));
    let at = function(reader, node, Some(name));
    let owner = reader.source_in(receiver, "type").trim_start_matches('*').split('[').next();
    reader.module.functions[at].owner = owner;
    Expr::Unknown
}

fn structure<'s>(reader: &mut Reader<'s>, name: &'s str, node: Node<'_>) -> Expr<'s> {
    reader.class(name, |reader, class| {
        for declared in parts_of(node).into_iter().flat_map(parts_of) {
            let names = each_field(declared, "name");
            if names.is_empty() {
                let embedded = reader.field(declared, "type");
                reader.module.classes[class].bases.push(embedded);
            }
            let tag = reader.source_in(declared, "tag").split_once("datastore:\"");
            let tag = tag.and_then(|(_, rest)| rest.split('"').next());
            let type_name = reader.source_in(declared, "type").rsplit([']', '*', '.']).next();
            for name in names {
                let mark = tag.map(|tag| Mark { name: "datastore", value: Expr::text(tag) });
                let field = Field {
                    name: reader.source(name),
                    line: line_of(name),
                    value: None,
                    type_name: type_name.unwrap_or_default(),
                    marks: mark.into_iter().collect(),
                };
                reader.module.classes[class].fields.push(field);
            }
        }
    })
}

fn import<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    let path = reader.source_in(node, "path").trim_matches(['"', '`']);
    let package = reader.import(path.to_owned());
    match reader.source_in(node, "name") {
        "." => {
            reader.module.wildcards.push(package);
            Expr::Unknown
        }
        "" => Expr::declare(Expr::Name(path.rsplit('/').next().unwrap_or(path)), package),
        alias => Expr::declare(Expr::Name(alias), package),
    }
}
