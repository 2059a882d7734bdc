//! Java. `X.class` is `X` itself, and `new X(…)` is a call of it.

use tree_sitter::Node;

use super::{Reader, each_field, line_of, parts_in, parts_of};
use crate::model::Value;
use crate::scan::form::{Case, Expr, Field, Mark, Parameter, Receiver, Takes};

pub(super) fn read<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    match node.kind() {
        "identifier" | "type_identifier" | "this" | "super" => Expr::Name(reader.source(node)),
        "field_access" => reader.field(node, "object").member(reader.source_in(node, "field")),
        "scoped_type_identifier" | "method_reference" => match parts_of(node)[..] {
            [outer, .., name] => reader.read(outer).member(reader.source(name)),
            _ => Expr::Unknown,
        },
        "array_access" => Expr::Index(reader.fields(node, ["array", "index"])),
        "method_invocation" => {
            let name = reader.source_in(node, "name");
            let callee =
                reader.optional(node, "object").map_or(Expr::Name(name), |it| it.member(name));
            let arguments = reader.positional(node);
            reader.call(node, node.child_by_field_name("name"), callee, arguments)
        }
        "object_creation_expression" => creation(reader, node),
        "string_literal" => reader.string(node, ""),
        "decimal_integer_literal" | "decimal_floating_point_literal" => reader.number(node),
        "true" | "false" => Expr::Literal(Value::Bool(node.kind() == "true")),
        "null_literal" => Expr::Literal(Value::Null),
        "array_initializer" => Expr::List(reader.all(node)),
        "cast_expression" | "array_creation_expression" => reader.field(node, "value"),
        "parenthesized_expression" | "class_literal" | "generic_type" | "superclass" => {
            reader.first(node)
        }
        "binary_expression" => reader.binary(node),
        "unary_expression" => reader.unary(node, "operand"),
        "ternary_expression" | "if_statement" => reader.branch(node),
        "lambda_expression" => Expr::Function(function(reader, node, None)),

        "local_variable_declaration" => Expr::Sequence(reader.each(each_field(node, "declarator"))),
        "variable_declarator" | "resource" => Expr::Declare(reader.fields(node, ["name", "value"])),
        "assignment_expression" => reader.assignment(node),
        "update_expression" => reader.update(node),
        "block" => Expr::Block(reader.all(node)),
        "switch_expression" => switch(reader, node),
        "enhanced_for_statement" => Expr::Loop(reader.fields(node, ["name", "value", "body"])),
        "for_statement" | "while_statement" | "do_statement" => {
            let [start, step] = *reader.fields(node, ["init", "update"]);
            Expr::Block(vec![reader.repeat(node, start, step)])
        }
        "try_statement" | "try_with_resources_statement" => {
            reader.attempt(node, "catch_clause", "finally_clause")
        }
        "return_statement" => {
            let value = reader.first(node);
            reader.leave_with(value)
        }
        "throw_statement" => Expr::Sequence(vec![reader.other(node), Expr::Raise]),
        "break_statement" => Expr::Break,
        "continue_statement" => Expr::Continue,
        // Outside a named class: it sees the variables around it, as a lambda does.
        "method_declaration" => Expr::Function(function(reader, node, None)),
        "class_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration" => class(reader, node),
        "import_declaration" => import(reader, node),
        "package_declaration" | "modifiers" => Expr::Unknown,
        _ => reader.other(node),
    }
}

fn creation<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    let (callee, mut arguments) = (reader.field(node, "type"), reader.positional(node));
    for body in parts_of(node).into_iter().filter(|it| it.kind() == "class_body") {
        arguments.push(Expr::List(reader.all(body)).into());
    }
    reader.call(node, node.child_by_field_name("type"), callee, arguments)
}

fn switch<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    let mut cases = Vec::new();
    for group in parts_in(node, "body") {
        let (labels, statements): (Vec<_>, Vec<_>) =
            parts_of(group).into_iter().partition(|it| it.kind() == "switch_label");
        let labels = reader.each(labels.into_iter().flat_map(parts_of).collect());
        let mut body = reader.each(statements);
        if group.kind() == "switch_rule" {
            body.push(Expr::Break);
        }
        cases.push(Case { labels, body: Expr::Sequence(body) });
    }
    Expr::Switch(Box::new(reader.field(node, "condition")), cases)
}

fn function<'s>(reader: &mut Reader<'s>, node: Node<'_>, method: Option<Receiver<'s>>) -> usize {
    reader.function(node, reader.source_in(node, "name"), method, |reader| {
        let declared = match node.child_by_field_name("parameters") {
            Some(only) if only.kind() == "identifier" => vec![only],
            _ => parts_in(node, "parameters"),
        };
        let parameter = |node: Node<'_>| {
            let name = reader.source(node).rsplit([' ', '.', '\n']).next().unwrap_or_default();
            let takes = if node.kind() == "spread_parameter" { Takes::TheRest } else { Takes::One };
            let type_name = reader.source_in(node, "type");
            Parameter { pattern: Expr::Name(name), default: None, takes, type_name }
        };
        let parameters = declared.into_iter().map(parameter).collect();
        let is_value = node
            .child_by_field_name("body")
            .is_some_and(|it| node.kind() == "lambda_expression" && it.kind() != "block");
        let body = reader.field(node, "body");
        (parameters, if is_value { reader.leave_with(body) } else { body })
    })
}

fn modifiers(node: Node<'_>) -> Option<Node<'_>> {
    node.named_child(0).filter(|it| it.kind() == "modifiers")
}

fn marks<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Vec<Mark<'s>> {
    let mut marks = Vec::new();
    for annotation in modifiers(node).into_iter().flat_map(parts_of) {
        let mut value = Expr::Unknown;
        for argument in parts_in(annotation, "arguments") {
            match reader.source_in(argument, "key") {
                "name" => value = reader.field(argument, "value"),
                "" => value = reader.read(argument),
                _ => {}
            }
        }
        let name = reader.source_in(annotation, "name");
        marks.push(Mark {
            name: name.trim_start_matches("com.googlecode.objectify.annotation."),
            value,
        });
    }
    marks
}

fn class<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    let mut bases: Vec<_> = reader.optional(node, "superclass").into_iter().collect();
    bases
        .extend(reader.each(parts_in(node, "interfaces").into_iter().flat_map(parts_of).collect()));
    let (marks, mut others) = (marks(reader, node), Vec::new());
    let declaration = reader.class(reader.source_in(node, "name"), |reader, at| {
        let class = &mut reader.module.classes[at];
        (class.bases, class.marks) = (bases, marks);
        let mut members = parts_in(node, "body");
        if let Some(after_constants) = members.pop_if(|it| it.kind() == "enum_body_declarations") {
            members.extend(parts_of(after_constants));
        }
        for member in members {
            match member.kind() {
                "method_declaration" | "constructor_declaration" => {
                    function(reader, member, Some(Receiver::Instance("this")));
                }
                "field_declaration" | "constant_declaration" => fields(reader, member, at),
                _ => others.push(reader.read(member)),
            }
        }
    });
    Expr::Sequence(vec![declaration, Expr::Block(others)])
}

fn fields<'s>(reader: &mut Reader<'s>, node: Node<'_>, class: usize) {
    let words = modifiers(node).map_or("", |it| reader.source(it));
    let is_fixed = node.kind() == "constant_declaration"
        || words.split_whitespace().any(|word| matches!(word, "final" | "static"));
    let type_name = reader.source_in(node, "type").trim_end_matches(['>', '[', ']']);
    for declarator in each_field(node, "declarator") {
        // What an instance starts with, it may change.
        let value = reader.optional(declarator, "value");
        let value = value.map(|it| if is_fixed { it } else { Expr::Any(vec![it, Expr::Unknown]) });
        let field = Field {
            name: reader.source_in(declarator, "name"),
            line: line_of(declarator),
            value,
            type_name: type_name.rsplit(['<', '.', ' ']).next().unwrap_or_default(),
            marks: marks(reader, node),
        };
        reader.module.classes[class].fields.push(field);
    }
}

fn import<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    let parts = parts_of(node);
    let dotted = parts.first().map_or("", |it| reader.source(*it));
    reader.module.imports.push(dotted.replace('.', "/"));
    // Packages are in lower case, and the classes in them are not.
    let names: Vec<_> = dotted.split('.').take(super::MAX_NESTING).collect();
    let package = names.iter().take_while(|it| !it.starts_with(char::is_uppercase)).count();
    let mut imported = Expr::Import(names[..package].join("/"));
    for name in &names[package..] {
        imported = imported.member(name);
    }
    match names.last() {
        Some(name) if parts.len() == 1 => Expr::declare(Expr::Name(name), imported),
        _ => {
            reader.module.wildcards.push(imported);
            Expr::Unknown
        }
    }
}
