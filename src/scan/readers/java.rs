//! Reads Java. `Car.class` is the class `Car` itself, and `new Car(…)` is a call of it.

use tree_sitter::Node;

use super::MAX_NESTING;
use super::nodes::{children, children_of_field, children_of_kind, line_of, repeated_field};
use super::reader::{FunctionParts, SyntaxReader};
use crate::scan::syntax::{
    AnnotationDef, ArgumentSyntax, CaseSyntax, FieldDef, ParameterArity, ParameterDef, ReceiverDef,
    Syntax,
};

pub(super) fn read<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    match node.kind() {
        // Literals.
        "string_literal" => reader.string(node),
        "decimal_integer_literal" | "decimal_floating_point_literal" => reader.number(node),
        "true" => Syntax::boolean(true),
        "false" => Syntax::boolean(false),
        "null_literal" => Syntax::null(),
        "array_initializer" => Syntax::List(reader.read_children(node)),

        // Other expressions.
        "identifier" | "type_identifier" | "this" | "super" => Syntax::Name(reader.source(node)),
        "field_access" => reader.member(node, "object", "field"),
        "scoped_type_identifier" | "method_reference" => match children(node)[..] {
            [object, .., name] => reader.read(object).member(reader.source(name)),
            _ => Syntax::Unknown,
        },
        "array_access" => reader.index(node, "array", "index"),
        "method_invocation" => method_invocation(reader, node),
        "object_creation_expression" => object_creation(reader, node),
        "cast_expression" | "array_creation_expression" => reader.field(node, "value"),
        "parenthesized_expression" | "class_literal" | "generic_type" | "superclass" => {
            reader.first_child(node)
        }
        "binary_expression" => reader.binary(node),
        "unary_expression" => reader.unary(node, "operand"),
        "ternary_expression" => reader.if_else(node),
        "lambda_expression" => Syntax::Function(function(reader, node, None)),

        // Statements.
        "expression_statement" => reader.expression_statement(node),
        "local_variable_declaration" => {
            Syntax::Sequence(reader.read_each(repeated_field(node, "declarator")))
        }
        "variable_declarator" | "resource" => reader.declaration(node, "name", "value"),
        "assignment_expression" => reader.assignment(node),
        "update_expression" => reader.increment(node),
        "block" => Syntax::Block(reader.read_children(node)),
        "if_statement" => reader.if_else(node),
        "switch_expression" => switch(reader, node),
        "enhanced_for_statement" => {
            let [pattern, iterable, body] = reader.fields(node, ["name", "value", "body"]);
            Syntax::for_each(pattern, iterable, body)
        }
        "for_statement" | "while_statement" | "do_statement" => {
            let [initializer, step] = reader.fields(node, ["init", "update"]);
            Syntax::Block(vec![reader.uncounted_loop(node, initializer, step)])
        }
        "try_statement" | "try_with_resources_statement" => reader.try_statement(node),
        "return_statement" => reader.return_statement(node),
        "throw_statement" => reader.raise_statement(node),
        "break_statement" => reader.break_statement(node),
        "continue_statement" => reader.continue_statement(node),
        "labeled_statement" => reader.labelled_statement(node),

        // Declarations. `class` reads a named class's methods, so a method that gets here is an
        // anonymous class's. It sees the variables around it, as a lambda does.
        "method_declaration" => Syntax::Function(function(reader, node, None)),
        "class_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration" => class(reader, node),
        "import_declaration" => import(reader, node),
        "package_declaration" | "modifiers" => Syntax::Unknown,

        _ => reader.uninterpreted(node),
    }
}

fn method_invocation<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let name = reader.field_source(node, "name");
    let callee = match reader.optional_field(node, "object") {
        Some(object) => object.member(name),
        None => Syntax::Name(name),
    };
    let arguments = reader.positional_arguments(node);
    reader.call(node, node.child_by_field_name("name"), callee, arguments)
}

/// Reads `new Type(…)`. The members of an anonymous class become one more argument, so that its
/// methods are interpreted as any other closures are.
fn object_creation<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let callee = reader.field(node, "type");
    let mut arguments = reader.positional_arguments(node);
    for body in children_of_kind(node, "class_body") {
        let members = Syntax::List(reader.read_children(body));
        arguments.push(ArgumentSyntax::positional(members));
    }
    reader.call(node, node.child_by_field_name("type"), callee, arguments)
}

fn switch<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let mut cases = Vec::new();
    for case in children_of_field(node, "body") {
        let mut labels = Vec::new();
        let mut body = Vec::new();
        for child in children(case) {
            if child.kind() == "switch_label" {
                labels.extend(reader.read_children(child));
            } else {
                body.push(reader.read(child));
            }
        }
        // A case that is written with an arrow does not fall through.
        if case.kind() == "switch_rule" {
            body.push(Syntax::Break);
        }
        cases.push(CaseSyntax { labels, body: Syntax::Sequence(body) });
    }
    Syntax::Switch(Box::new(reader.field(node, "condition")), cases)
}

/// Reads a method, a constructor or a lambda.
fn function<'s>(
    reader: &mut SyntaxReader<'s>,
    node: Node<'_>,
    receiver: Option<ReceiverDef<'s>>,
) -> usize {
    let name = reader.field_source(node, "name");
    let parameter_nodes = match node.child_by_field_name("parameters") {
        // The lambda `x -> …` has no list around its parameter.
        Some(only) if only.kind() == "identifier" => vec![only],
        _ => children_of_field(node, "parameters"),
    };
    let parameters = parameter_nodes.into_iter().map(|it| parameter(reader, it)).collect();
    let has_expression_body = node.kind() == "lambda_expression"
        && node.child_by_field_name("body").is_some_and(|body| body.kind() != "block");

    reader.add_function(node, name, receiver, |reader| {
        let mut body = reader.field(node, "body");
        if has_expression_body {
            body = reader.returning(body);
        }
        FunctionParts { parameters, body }
    })
}

fn parameter<'s>(reader: &SyntaxReader<'s>, node: Node<'_>) -> ParameterDef<'s> {
    // The name comes last in every kind of parameter, as in `final String... names`.
    let name = reader.source(node).rsplit([' ', '.', '\n']).next().unwrap_or_default();
    let arity = match node.kind() {
        "spread_parameter" => ParameterArity::RestPositional,
        _ => ParameterArity::One,
    };
    let type_name = reader.field_source(node, "type");
    ParameterDef { pattern: Syntax::Name(name), default: None, arity, type_name }
}

/// The node that holds a declaration's annotations, and keywords such as `static`.
fn modifiers(declaration: Node<'_>) -> Option<Node<'_>> {
    declaration.named_child(0).filter(|first| first.kind() == "modifiers")
}

/// A declaration's annotations, each with its `name` argument or its only argument as its value.
fn annotations<'s>(reader: &mut SyntaxReader<'s>, declaration: Node<'_>) -> Vec<AnnotationDef<'s>> {
    let Some(modifiers) = modifiers(declaration) else { return Vec::new() };

    let mut annotations = Vec::new();
    for annotation in children(modifiers) {
        let mut value = Syntax::Unknown;
        let mut asks_for_index = false;
        for argument in children_of_field(annotation, "arguments") {
            match reader.field_source(argument, "key") {
                "index" => asks_for_index = reader.field_source(argument, "value") != "false",
                "name" | "value" => value = reader.field(argument, "value"),
                "" => value = reader.read(argument),
                _ => {}
            }
        }
        let full_name = reader.field_source(annotation, "name");
        let name = full_name.trim_start_matches("com.googlecode.objectify.annotation.");
        annotations.push(AnnotationDef { name, value, asks_for_index, line: line_of(annotation) });
    }
    annotations
}

fn class<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let name = reader.field_source(node, "name");
    let mut bases = Vec::new();
    bases.extend(reader.optional_field(node, "superclass"));
    for interfaces in children_of_field(node, "interfaces") {
        bases.extend(reader.read_children(interfaces));
    }
    let annotations = annotations(reader, node);

    let mut other_members = Vec::new();
    let declaration = reader.add_class(name, |reader, class| {
        reader.module.classes[class].bases = bases;
        reader.module.classes[class].annotations = annotations;
        for member in members(node) {
            match member.kind() {
                "method_declaration" | "constructor_declaration" => {
                    function(reader, member, Some(ReceiverDef::Instance("this")));
                }
                "field_declaration" | "constant_declaration" => add_fields(reader, member, class),
                _ => other_members.push(reader.read(member)),
            }
        }
    });
    Syntax::Sequence(vec![declaration, Syntax::Block(other_members)])
}

/// The members of a class. An enum keeps those that follow its constants in a node of their own.
fn members(class: Node<'_>) -> Vec<Node<'_>> {
    let mut members = children_of_field(class, "body");
    if let Some(after_constants) = members.pop_if(|last| last.kind() == "enum_body_declarations") {
        members.extend(children(after_constants));
    }
    members
}

/// Adds each field of a declaration such as `int a = 1, b` to a class.
fn add_fields<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>, class: usize) {
    let keywords = modifiers(node).map_or("", |modifiers| reader.source(modifiers));
    let is_constant = node.kind() == "constant_declaration"
        || keywords.split_whitespace().any(|keyword| matches!(keyword, "final" | "static"));

    // Of `List<model.Wheel>` and of `Wheel[]`, only `Wheel` is kept.
    let full_type = reader.field_source(node, "type").trim_end_matches(['>', '[', ']']);
    let type_name = full_type.rsplit(['<', '.', ' ']).next().unwrap_or_default();

    for declarator in repeated_field(node, "declarator") {
        let mut value = reader.optional_field(declarator, "value");
        if !is_constant {
            // An instance may have changed the value that it started with.
            value = value.map(|initial| Syntax::OneOf(vec![initial, Syntax::Unknown]));
        }
        let field = FieldDef {
            name: reader.field_source(declarator, "name"),
            line: line_of(declarator),
            value,
            type_name,
            written_type: reader.field_source(node, "type"),
            annotations: annotations(reader, node),
        };
        reader.module.classes[class].fields.push(field);
    }
}

/// Reads `import a.b.C.D` as a declaration of `D`, which is the member `C.D` of the package `a/b`.
fn import<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let parts = children(node);
    let dotted = parts.first().map_or("", |path| reader.source(*path));
    reader.module.imports.push(dotted.replace('.', "/"));

    // Packages are named in lower case, and the classes in them are not.
    let names: Vec<&str> = dotted.split('.').take(MAX_NESTING).collect();
    let first_class = names.iter().position(|name| name.starts_with(char::is_uppercase));
    let (package, members) = names.split_at(first_class.unwrap_or(names.len()));
    let mut imported = Syntax::Import(package.join("/"));
    for member in members {
        imported = imported.member(member);
    }

    // The `*` of a wildcard is a second child, after the path.
    let is_single_name = parts.len() == 1;
    if is_single_name && let Some(name) = names.last() {
        return Syntax::declare(Syntax::Name(name), imported);
    }
    reader.module.wildcard_imports.push(imported);
    Syntax::Unknown
}
