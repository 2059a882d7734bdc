//! JavaScript and TypeScript. Every name at the top of a module counts as exported.

use tree_sitter::Node;

use super::{Reader, each_field, line_of, parts_in, parts_of};
use crate::model::Value;
use crate::scan::form::{Argument, Case, Expr, Field, Parameter, Receiver, Takes};

pub(super) fn read<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    match node.kind() {
        "identifier"
        | "this"
        | "super"
        | "shorthand_property_identifier"
        | "shorthand_property_identifier_pattern" => Expr::Name(reader.source(node)),
        "member_expression" => {
            reader.field(node, "object").member(reader.source_in(node, "property"))
        }
        "subscript_expression" => Expr::Index(reader.fields(node, ["object", "index"])),
        "call_expression" => call(reader, node, "function"),
        "new_expression" => call(reader, node, "constructor"),
        "string" | "template_string" => reader.string(node, "template_substitution"),
        "number" => reader.number(node),
        "true" | "false" => Expr::Literal(Value::Bool(node.kind() == "true")),
        "null" | "undefined" => Expr::Literal(Value::Null),
        "array" | "array_pattern" => Expr::List(reader.all(node)),
        "object" | "object_pattern" | "enum_body" => record(reader, node),
        "spread_element" => Expr::Spread(Box::new(reader.first(node))),
        "parenthesized_expression"
        | "await_expression"
        | "as_expression"
        | "non_null_expression"
        | "satisfies_expression"
        | "rest_pattern"
        | "assignment_pattern"
        | "extends_clause"
        | "class_heritage"
        | "computed_property_name" => reader.first(node),
        "binary_expression" => reader.binary(node),
        "unary_expression" => reader.unary(node, "argument"),
        "ternary_expression" | "if_statement" => reader.branch(node),
        "arrow_function" | "function_expression" | "generator_function" | "method_definition" => {
            Expr::Function(function(reader, node, None))
        }

        "variable_declarator" => {
            let value = reader.optional(node, "value").unwrap_or(Expr::Literal(Value::Null));
            let name = reader.field(node, "name");
            Expr::Declare(named(reader, name, value))
        }
        "enum_declaration" => Expr::Declare(reader.fields(node, ["name", "body"])),
        "assignment_expression" => assignment(reader, node),
        "augmented_assignment_expression" => reader.assignment(node),
        "update_expression" => reader.update(node),
        "statement_block" => block(reader, node),
        "switch_statement" => switch(reader, node),
        "for_in_statement" => {
            let [pattern, mut over, body] = *reader.fields(node, ["left", "right", "body"]);
            if reader.source_in(node, "operator") == "in" {
                over = reader.call(node, None, over.member("keys"), Vec::new());
            }
            Expr::Block(vec![Expr::each(pattern, over, body)])
        }
        "for_statement" | "while_statement" | "do_statement" => {
            let [start, step] = *reader.fields(node, ["initializer", "increment"]);
            reader.repeat(node, start, step)
        }
        "try_statement" => reader.attempt(node, "catch_clause", "finally_clause"),
        "return_statement" => {
            let value = reader.first(node);
            reader.leave_with(value)
        }
        "throw_statement" => Expr::Sequence(vec![reader.other(node), Expr::Raise]),
        "break_statement" => Expr::Break,
        "continue_statement" => Expr::Continue,
        "function_declaration" | "generator_function_declaration" => {
            let name = reader.source_in(node, "name");
            Expr::declare(Expr::Name(name), Expr::Function(function(reader, node, None)))
        }
        "class" | "class_declaration" | "abstract_class_declaration" => class(reader, node),
        "import_statement" | "export_statement" => imports(reader, node),
        "type_annotation" | "interface_declaration" | "type_alias_declaration" => Expr::Unknown,
        _ => reader.other(node),
    }
}

fn call<'s>(reader: &mut Reader<'s>, node: Node<'_>, field: &str) -> Expr<'s> {
    let (callee, arguments) = (reader.field(node, field), reader.positional(node));
    if let (Expr::Name("require"), [only]) = (&callee, &arguments[..])
        && let Expr::Literal(Value::Text(path)) = &only.value
    {
        return reader.import(path.clone());
    }
    reader.call(node, node.child_by_field_name(field), callee, arguments)
}

/// A function goes by the name that it is first given, so that its callers can be found.
fn named<'s>(reader: &mut Reader<'s>, name: Expr<'s>, value: Expr<'s>) -> Box<[Expr<'s>; 2]> {
    if let (Some(name), Expr::Function(at)) = (name.last_name(), &value) {
        reader.module.functions[*at].name = name;
    }
    Box::new([name, value])
}

fn assignment<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    let (written, value) = (reader.source_in(node, "left"), reader.field(node, "right"));
    let exported = match written.trim_start_matches("module.") {
        "exports" => Some("default"),
        other => other.strip_prefix("exports."),
    };
    match exported {
        Some(name) if value.last_name() == Some(name) => Expr::Unknown,
        Some(name) => Expr::Declare(named(reader, Expr::Name(name), value)),
        None => {
            let target = reader.field(node, "left");
            Expr::Assign(named(reader, target, value))
        }
    }
}

fn record<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    let mut fields = Vec::new();
    for part in parts_of(node) {
        let key = ["key", "name", "left"].iter().find_map(|it| part.child_by_field_name(it));
        let key = key.unwrap_or(part);
        let value = match part.kind() {
            "object_assignment_pattern" => reader.read(key),
            _ => reader.optional(part, "value").unwrap_or_else(|| reader.read(part)),
        };
        let [_, value] = *named(reader, Expr::Name(reader.source(key)), value);
        let key = match key.kind() {
            "spread_element" | "rest_pattern" => Expr::Unknown,
            "string" | "computed_property_name" => reader.read(key),
            _ => Expr::text(reader.source(key)),
        };
        fields.push(Argument { key: Some(key), value });
    }
    Expr::Record(fields)
}

/// Functions are declared before anything in their block runs.
fn block<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    let mut parts = parts_of(node);
    parts.sort_by_key(|part| part.kind() != "function_declaration");
    Expr::Block(reader.each(parts))
}

fn switch<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    let mut cases = Vec::new();
    for case in parts_in(node, "body") {
        let labels = reader.optional(case, "value").into_iter().collect();
        cases.push(Case { labels, body: Expr::Sequence(reader.each(each_field(case, "body"))) });
    }
    Expr::Switch(Box::new(reader.field(node, "value")), cases)
}

fn function<'s>(reader: &mut Reader<'s>, node: Node<'_>, method: Option<Receiver<'s>>) -> usize {
    reader.function(node, reader.source_in(node, "name"), method, |reader| {
        let mut parameters = Vec::new();
        for declared in
            parts_in(node, "parameters").into_iter().chain(node.child_by_field_name("parameter"))
        {
            let is_rest = reader.source(declared).starts_with("...");
            parameters.push(Parameter {
                pattern: reader.read(declared.child_by_field_name("pattern").unwrap_or(declared)),
                default: reader
                    .optional(declared, "right")
                    .or_else(|| reader.optional(declared, "value")),
                takes: if is_rest { Takes::TheRest } else { Takes::One },
                type_name: "",
            });
        }
        let is_value =
            node.child_by_field_name("body").is_some_and(|it| it.kind() != "statement_block");
        let body = reader.field(node, "body");
        (parameters, if is_value { reader.leave_with(body) } else { body })
    })
}

fn class<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    let heritage = parts_of(node).into_iter().filter(|it| it.kind() == "class_heritage");
    let bases = reader.each(heritage.collect());
    reader.class(reader.source_in(node, "name"), |reader, class| {
        reader.module.classes[class].bases = bases;
        for member in parts_in(node, "body") {
            let name = ["name", "property"].map(|it| reader.source_in(member, it));
            let name = if name[0].is_empty() { name[1] } else { name[0] };
            let method = Some(Receiver::Instance("this"));
            match member.child_by_field_name("value") {
                _ if member.kind() == "method_definition" => drop(function(reader, member, method)),
                Some(arrow) if arrow.kind() == "arrow_function" => {
                    let at = function(reader, arrow, method);
                    reader.module.functions[at].name = name;
                }
                Some(value) => {
                    let (value, line) = (Some(reader.read(value)), line_of(member));
                    let field = Field { name, line, value, ..Field::default() };
                    reader.module.classes[class].fields.push(field);
                }
                None => {}
            }
        }
    })
}

fn imports<'s>(reader: &mut Reader<'s>, node: Node<'_>) -> Expr<'s> {
    let path = reader.source_in(node, "source").trim_matches(['\'', '"']);
    if path.is_empty() {
        return match reader.optional(node, "value") {
            Some(value) => Expr::declare(Expr::Name("default"), value),
            None => reader.field(node, "declaration"),
        };
    }
    let (module, mut bindings) = (reader.import(path.to_owned()), Vec::new());
    let mut pending = parts_of(node);
    while let Some(part) = pending.pop() {
        let whole = Expr::Import(path.to_owned());
        match part.kind() {
            "identifier" => bindings.push(Expr::declare(reader.read(part), whole)),
            "import_specifier" | "export_specifier" => {
                let name = reader.source_in(part, "name");
                let alias = reader.optional(part, "alias").unwrap_or(Expr::Name(name));
                bindings.push(Expr::declare(alias, whole.member(name)));
            }
            _ => pending.extend(parts_of(part)),
        }
    }
    if bindings.is_empty() {
        reader.module.wildcards.push(module);
    }
    Expr::Sequence(bindings)
}
