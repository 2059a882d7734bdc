//! Reads JavaScript and TypeScript. Every name at the top of a module counts as exported, and both
//! `export default` and `module.exports` declare the name `default`.

use tree_sitter::Node;

use super::nodes::{children, children_of_field, children_of_kind, line_of, repeated_field};
use super::reader::{FunctionParts, SyntaxReader};
use crate::model::Value;
use crate::scan::gstore;
use crate::scan::syntax::{
    ArgumentSyntax, CaseSyntax, FieldDef, ParameterArity, ParameterDef, ReceiverDef, Syntax,
};

pub(super) fn read<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    if let Some(models) = reader.gstore_models
        && let Some(lowered) = gstore::read(reader, node, models)
    {
        return lowered;
    }
    match node.kind() {
        // Literals.
        "string" | "template_string" => reader.string(node),
        "number" => reader.number(node),
        "true" => Syntax::boolean(true),
        "false" => Syntax::boolean(false),
        "null" | "undefined" => Syntax::null(),
        "array" | "array_pattern" => Syntax::List(reader.read_children(node)),
        "object" | "object_pattern" | "enum_body" => record(reader, node),

        // Other expressions.
        "identifier"
        | "this"
        | "super"
        | "shorthand_property_identifier"
        | "shorthand_property_identifier_pattern" => Syntax::Name(reader.source(node)),
        "member_expression" => reader.member(node, "object", "property"),
        "subscript_expression" => reader.index(node, "object", "index"),
        "call_expression" => call(reader, node, "function"),
        "new_expression" => call(reader, node, "constructor"),
        "rest_pattern" if node.parent().is_some_and(|it| it.kind() == "array_pattern") => {
            reader.spread(node)
        }
        "spread_element" => reader.spread(node),
        "parenthesized_expression"
        | "await_expression"
        | "as_expression"
        | "non_null_expression"
        | "satisfies_expression"
        | "rest_pattern"
        | "assignment_pattern"
        | "extends_clause"
        | "class_heritage"
        | "computed_property_name" => reader.first_child(node),
        "binary_expression" => reader.binary(node),
        "unary_expression" => reader.unary(node, "argument"),
        "ternary_expression" => reader.if_else(node),
        "arrow_function" | "function_expression" | "generator_function" | "method_definition" => {
            Syntax::Function(function(reader, node, None))
        }

        // Statements.
        "expression_statement" => reader.expression_statement(node),
        "variable_declarator" => variable(reader, node),
        "assignment_expression" => assignment(reader, node),
        "augmented_assignment_expression" => reader.assignment(node),
        "update_expression" => reader.increment(node),
        "statement_block" => block(reader, node),
        "if_statement" => reader.if_else(node),
        "switch_statement" => switch(reader, node),
        "for_in_statement" => for_in(reader, node),
        "for_statement" | "while_statement" | "do_statement" => {
            let [initializer, step] = reader.fields(node, ["initializer", "increment"]);
            reader.uncounted_loop(node, initializer, step)
        }
        "try_statement" => reader.try_statement(node),
        "return_statement" => reader.return_statement(node),
        "throw_statement" => reader.raise_statement(node),
        "break_statement" => reader.break_statement(node),
        "continue_statement" => reader.continue_statement(node),
        "labeled_statement" => reader.labelled_statement(node),

        // Declarations.
        "enum_declaration" => reader.declaration(node, "name", "body"),
        "function_declaration" | "generator_function_declaration" => {
            let name = reader.field_source(node, "name");
            Syntax::declare(Syntax::Name(name), Syntax::Function(function(reader, node, None)))
        }
        "class" | "class_declaration" | "abstract_class_declaration" => class(reader, node),
        "import_statement" | "export_statement" => import_or_export(reader, node),
        "type_annotation" | "interface_declaration" | "type_alias_declaration" => Syntax::Unknown,

        _ => reader.uninterpreted(node),
    }
}

/// Reads a call or a `new`. A call of `require` with a literal path is an import.
fn call<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>, callee_field: &str) -> Syntax<'s> {
    let callee = reader.field(node, callee_field);
    let arguments = reader.positional_arguments(node);
    if let Syntax::Name("require") = callee
        && let [only] = &arguments[..]
        && let Syntax::Literal(Value::Text(path)) = &only.value
    {
        return reader.add_import(path.clone());
    }
    reader.call(node, node.child_by_field_name(callee_field), callee, arguments)
}

/// If `value` is a function, it takes the name that it is being bound to. The call graph goes by
/// names, so the callers of `const find = () => …` could not be found otherwise.
fn name_function<'s>(reader: &mut SyntaxReader<'s>, value: &Syntax<'s>, name: Option<&'s str>) {
    if let Syntax::Function(index) = value
        && let Some(name) = name
    {
        reader.module.functions[*index].name = name;
    }
}

fn variable<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let value = reader.optional_field(node, "value").unwrap_or(Syntax::null());
    let target = reader.field(node, "name");
    name_function(reader, &value, target.last_name());
    Syntax::declare(target, value)
}

/// Reads `target = value`. An assignment to one of CommonJS's exports declares that name.
fn assignment<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let value = reader.field(node, "right");
    let Some(name) = exported_name(reader.field_source(node, "left")) else {
        let target = reader.field(node, "left");
        name_function(reader, &value, target.last_name());
        return Syntax::assign(target, value);
    };

    // `exports.find = find` adds nothing, and would define `find` by itself.
    if value.last_name() == Some(name) {
        return Syntax::Unknown;
    }
    name_function(reader, &value, Some(name));
    Syntax::declare(Syntax::Name(name), value)
}

/// Returns `find` for `exports.find` and `module.exports.find`, and `default` for `module.exports`.
fn exported_name(target: &str) -> Option<&str> {
    match target.trim_start_matches("module.") {
        "exports" => Some("default"),
        other => other.strip_prefix("exports."),
    }
}

/// Reads an object literal, a pattern that takes an object apart, or the body of an enum.
fn record<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let mut entries = Vec::new();
    for entry in children(node) {
        // A shorthand entry such as `{owner}` is its own key and its own value.
        let key_fields = ["key", "name", "left"];
        let key_node = key_fields.iter().find_map(|field| entry.child_by_field_name(field));
        let key_node = key_node.unwrap_or(entry);
        let value_node = match entry.kind() {
            // The pattern `{limit = 10}` binds `limit`.
            "object_assignment_pattern" => key_node,
            _ => entry.child_by_field_name("value").unwrap_or(entry),
        };

        let value = reader.read(value_node);
        name_function(reader, &value, Some(reader.source(key_node)));
        let key = match key_node.kind() {
            "spread_element" | "rest_pattern" => Syntax::Unknown,
            "string" | "computed_property_name" => reader.read(key_node),
            _ => Syntax::text(reader.source(key_node)),
        };
        entries.push(ArgumentSyntax { key: Some(key), value });
    }
    Syntax::Record(entries)
}

/// Function declarations are hoisted, so they go before anything else in their block.
fn block<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let mut statements = children(node);
    statements.sort_by_key(|statement| statement.kind() != "function_declaration");
    Syntax::Block(reader.read_each(statements))
}

fn switch<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let mut cases = Vec::new();
    for case in children_of_field(node, "body") {
        let labels = Vec::from_iter(reader.optional_field(case, "value"));
        let body = Syntax::Sequence(reader.read_each(repeated_field(case, "body")));
        cases.push(CaseSyntax { labels, body });
    }
    Syntax::Switch(Box::new(reader.field(node, "value")), cases)
}

/// Reads `for (… of values)`, and `for (… in object)` as a loop over the object's keys.
fn for_in<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let [pattern, mut iterable, body] = reader.fields(node, ["left", "right", "body"]);
    if reader.field_source(node, "operator") == "in" {
        iterable = reader.call(node, None, iterable.member("keys"), Vec::new());
    }
    Syntax::Block(vec![Syntax::for_each(pattern, iterable, body)])
}

/// Adds a function or a method to the module, and returns its index there.
fn function<'s>(
    reader: &mut SyntaxReader<'s>,
    node: Node<'_>,
    receiver: Option<ReceiverDef<'s>>,
) -> usize {
    let name = reader.field_source(node, "name");
    let mut parameter_nodes = children_of_field(node, "parameters");
    // The arrow function `x => …` has no list around its parameter.
    parameter_nodes.extend(node.child_by_field_name("parameter"));
    let has_expression_body =
        node.child_by_field_name("body").is_some_and(|body| body.kind() != "statement_block");

    reader.add_function(node, name, receiver, |reader| {
        let parameters = parameter_nodes.into_iter().map(|it| parameter(reader, it)).collect();
        let mut body = reader.field(node, "body");
        if has_expression_body {
            body = reader.returning(body);
        }
        FunctionParts { parameters, body }
    })
}

fn parameter<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> ParameterDef<'s> {
    let pattern = reader.read(node.child_by_field_name("pattern").unwrap_or(node));
    // JavaScript's grammar calls the default `right`, and TypeScript's calls it `value`.
    let default =
        reader.optional_field(node, "right").or_else(|| reader.optional_field(node, "value"));
    let arity = if reader.source(node).starts_with("...") {
        ParameterArity::RestPositional
    } else {
        ParameterArity::One
    };
    ParameterDef { pattern, default, arity, type_name: "" }
}

fn class<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let name = reader.field_source(node, "name");
    let bases = reader.read_each(children_of_kind(node, "class_heritage"));
    reader.add_class(name, |reader, class| {
        reader.module.classes[class].bases = bases;
        for member in children_of_field(node, "body") {
            add_member(reader, member, class);
        }
    })
}

fn add_member<'s>(reader: &mut SyntaxReader<'s>, member: Node<'_>, class: usize) {
    let receiver = Some(ReceiverDef::Instance("this"));
    if member.kind() == "method_definition" {
        function(reader, member, receiver);
        return;
    }

    let Some(value) = member.child_by_field_name("value") else { return };
    // TypeScript's grammar calls a field's name `name`, and JavaScript's calls it `property`.
    let name = match reader.field_source(member, "name") {
        "" => reader.field_source(member, "property"),
        name => name,
    };
    if value.kind() == "arrow_function" {
        // A field that holds an arrow function serves as a method.
        let index = function(reader, value, receiver);
        reader.module.functions[index].name = name;
    } else {
        let value = Some(reader.read(value));
        let field = FieldDef { name, line: line_of(member), value, ..FieldDef::default() };
        reader.module.classes[class].fields.push(field);
    }
}

fn import_or_export<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let path = reader.field_source(node, "source").trim_matches(['\'', '"']);
    if !path.is_empty() {
        return import(reader, node, path);
    }
    match reader.optional_field(node, "value") {
        Some(default_export) => Syntax::declare(Syntax::Name("default"), default_export),
        None => reader.field(node, "declaration"),
    }
}

/// Reads `import … from path` or `export … from path` as a declaration of each name.
fn import<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>, path: &str) -> Syntax<'s> {
    let module = reader.add_import(path.to_owned());

    let mut declarations = Vec::new();
    let mut pending = children(node);
    while let Some(part) = pending.pop() {
        let whole_module = Syntax::Import(path.to_owned());
        match part.kind() {
            "identifier" => declarations.push(Syntax::declare(reader.read(part), whole_module)),
            "import_specifier" | "export_specifier" => {
                let name = reader.field_source(part, "name");
                let alias = reader.optional_field(part, "alias").unwrap_or(Syntax::Name(name));
                declarations.push(Syntax::declare(alias, whole_module.member(name)));
            }
            _ => pending.extend(children(part)),
        }
    }

    // A statement that names nothing, such as `export * from path`, brings in every name.
    if declarations.is_empty() {
        reader.module.wildcard_imports.push(module);
    }
    Syntax::Sequence(declarations)
}
