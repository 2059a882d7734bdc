//! Reads Go. A struct is a class, its embedded structs are its bases, and a struct literal is a
//! call of that class.

use tree_sitter::Node;

use super::nodes::{
    children, children_of_field, children_of_kind, grandchildren, line_of, repeated_field,
};
use super::reader::{FunctionParts, SyntaxReader};
use crate::scan::syntax::{
    AnnotationDef, ArgumentSyntax, BinaryOp, CaseSyntax, FieldDef, ParameterArity, ParameterDef,
    ReceiverDef, Syntax,
};

pub(super) fn read<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    match node.kind() {
        // Literals.
        "interpreted_string_literal" => reader.string(node),
        "raw_string_literal" => Syntax::text(reader.source(node).trim_matches('`')),
        "int_literal" | "float_literal" => reader.number(node),
        "true" => Syntax::boolean(true),
        "false" => Syntax::boolean(false),
        "nil" => Syntax::null(),
        "composite_literal" => match node.child_by_field_name("body") {
            Some(body) => composite_literal(reader, node.child_by_field_name("type"), body),
            None => Syntax::Unknown,
        },

        // Other expressions.
        "identifier" | "type_identifier" | "package_identifier" => {
            Syntax::Name(reader.source(node))
        }
        "selector_expression" => reader.member(node, "operand", "field"),
        "qualified_type" => reader.member(node, "package", "name"),
        "index_expression" => reader.index(node, "operand", "index"),
        "call_expression" => {
            let callee = reader.field(node, "function");
            let arguments = reader.positional_arguments(node);
            reader.call(node, node.child_by_field_name("function"), callee, arguments)
        }
        "variadic_argument" => reader.spread(node),
        "expression_list" if node.named_child_count() > 1 => {
            Syntax::List(reader.read_children(node))
        }
        "expression_list" | "parenthesized_expression" | "pointer_type" => reader.first_child(node),
        "type_assertion_expression" | "type_conversion_expression" => reader.field(node, "operand"),
        "generic_type" | "type_instantiation_expression" => reader.field(node, "type"),
        "struct_type" => struct_type(reader, node, ""),
        "binary_expression" => reader.binary(node),
        "unary_expression" => reader.unary(node, "operand"),
        "func_literal" => Syntax::Function(function(reader, node, None)),

        // Statements.
        "expression_statement" => reader.expression_statement(node),
        "short_var_declaration" => with_second_result(reader, node, Syntax::declare),
        "var_spec" | "const_spec" => variables(reader, node),
        "assignment_statement" if reader.field_source(node, "operator") == "=" => {
            with_second_result(reader, node, Syntax::assign)
        }
        "assignment_statement" => reader.assignment(node),
        "inc_statement" | "dec_statement" => reader.increment(node),
        "defer_statement" => match reader.first_child(node) {
            Syntax::Call(call) => Syntax::Defer(call),
            other => other,
        },
        "send_statement" => {
            let value = reader.field(node, "value");
            reader.implicit_call(node, "<-", value)
        }
        "block" => Syntax::Block(reader.read_children(node)),
        "if_statement" => {
            Syntax::Block(vec![reader.field(node, "initializer"), reader.if_else(node)])
        }
        "expression_switch_statement" | "type_switch_statement" | "select_statement" => {
            Syntax::Block(vec![reader.field(node, "initializer"), switch(reader, node)])
        }
        "for_statement" => Syntax::Block(vec![for_statement(reader, node)]),
        "return_statement" => reader.return_statement(node),
        "break_statement" => reader.break_statement(node),
        "continue_statement" => reader.continue_statement(node),
        "labeled_statement" => reader.labelled_statement(node),

        // Declarations.
        "function_declaration" => {
            let name = reader.field_source(node, "name");
            Syntax::declare(Syntax::Name(name), Syntax::Function(function(reader, node, None)))
        }
        "method_declaration" => method(reader, node),
        "type_spec" => match node.child_by_field_name("type") {
            Some(definition) if definition.kind() == "struct_type" => {
                struct_type(reader, definition, reader.field_source(node, "name"))
            }
            _ => Syntax::Unknown,
        },
        "import_spec" => import(reader, node),

        _ => reader.uninterpreted(node),
    }
}

/// Reads `left := right` or `left = right`, which `bind` makes a statement of. In `value, ok :=`, a
/// lookup or a type assertion gives its usual value, and then whether it succeeded.
fn with_second_result<'s>(
    reader: &mut SyntaxReader<'s>,
    node: Node<'_>,
    bind: fn(Syntax<'s>, Syntax<'s>) -> Syntax<'s>,
) -> Syntax<'s> {
    let [target, value] = reader.fields(node, ["left", "right"]);
    let (Syntax::List(_), [source]) = (&target, &children_of_field(node, "right")[..]) else {
        return bind(target, value);
    };
    let has_succeeded = match (source.kind(), &value) {
        ("index_expression", Syntax::Index(operands)) => match &**operands {
            [Syntax::Name(map), Syntax::Name(key)] => {
                Syntax::Binary(BinaryOp::In, Box::new([Syntax::Name(key), Syntax::Name(map)]))
            }
            _ => Syntax::Unknown,
        },
        ("type_assertion_expression", _) => Syntax::Unknown,
        _ => return bind(target, value),
    };
    bind(target, Syntax::List(vec![value, has_succeeded]))
}

/// Reads `Type{…}` as a record, a list or a call of a class, according to its type.
fn composite_literal<'s>(
    reader: &mut SyntaxReader<'s>,
    literal_type: Option<Node<'_>>,
    body: Node<'_>,
) -> Syntax<'s> {
    let is_map = literal_type.is_some_and(|it| it.kind() == "map_type");
    let element_type = literal_type.and_then(element_type_of);

    let mut entries = Vec::new();
    for entry in children(body) {
        entries.push(match children(entry)[..] {
            [key, value] if is_map => ArgumentSyntax {
                key: Some(element(reader, key, element_type)),
                value: element(reader, value, element_type),
            },
            [name, value] => {
                ArgumentSyntax::named(reader.source(name), element(reader, value, element_type))
            }
            _ => ArgumentSyntax::positional(element(reader, entry, element_type)),
        });
    }

    let Some(literal_type) = literal_type else { return Syntax::Record(entries) };
    if is_map {
        return Syntax::Record(entries);
    }
    if element_type.is_some() {
        let items = entries.into_iter().map(|entry| entry.value).collect();
        let is_array = literal_type.kind().ends_with("array_type");
        return if is_array { Syntax::ValueList(items) } else { Syntax::List(items) };
    }
    if literal_type.kind() == "struct_type" {
        // An anonymous struct has no class to name its positional values, so they are named here.
        let fields = grandchildren(literal_type);
        let names = fields.into_iter().flat_map(|field| repeated_field(field, "name"));
        for (entry, name) in entries.iter_mut().zip(names) {
            entry.key.get_or_insert_with(|| Syntax::text(reader.source(name)));
        }
        return Syntax::Record(entries);
    }
    let class = reader.read(literal_type);
    reader.call(body, None, class, entries)
}

/// Returns `T` for `[]T` and for `map[K]T`.
fn element_type_of(collection: Node<'_>) -> Option<Node<'_>> {
    collection.child_by_field_name("element").or(collection.child_by_field_name("value"))
}

/// Reads one element of a literal. In `[]Point{{1, 2}}` the inner literal leaves its type out, and
/// so has the outer one's `element_type`.
fn element<'s>(
    reader: &mut SyntaxReader<'s>,
    node: Node<'_>,
    element_type: Option<Node<'_>>,
) -> Syntax<'s> {
    match children(node).first() {
        Some(&body) if body.kind() == "literal_value" => {
            reader.nested(|reader| composite_literal(reader, element_type, body))
        }
        _ => reader.first_child(node),
    }
}

/// Reads `var a, b T = x, y`, where the type or the values may be left out.
fn variables<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let values = reader.read_each(children_of_field(node, "value"));
    let names = reader.read_each(repeated_field(node, "name"));
    let has_values = !values.is_empty();

    let mut values = values.into_iter();
    let mut declarations = Vec::new();
    for name in names {
        let value = if has_values {
            // In `var a, b = f()` there are fewer values than names.
            values.next().unwrap_or(Syntax::Unknown)
        } else {
            zero_value(reader.field_source(node, "type"))
        };
        declarations.push(Syntax::declare(name, value));
    }
    Syntax::Sequence(declarations)
}

fn zero_value<'s>(type_name: &str) -> Syntax<'s> {
    match type_name {
        "string" => Syntax::text(""),
        "bool" => Syntax::boolean(false),
        _ if type_name.starts_with("[]") => Syntax::List(Vec::new()),
        _ if type_name.starts_with('*') => Syntax::null(),
        _ => Syntax::Unknown,
    }
}

/// Reads a `switch` on values or on types, or a `select`.
fn switch<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let mut cases = Vec::new();
    for case in children(node) {
        let labels = match case.kind() {
            "default_case" => Vec::new(),
            "expression_case" => reader.read_each(children_of_field(case, "value")),
            // A case of a `select` or of a type switch has no value to compare with.
            kind if kind.ends_with("_case") => vec![reader.field(case, "communication")],
            _ => continue,
        };
        let mut body = reader.read_each(children_of_kind(case, "statement_list"));
        // A case in Go breaks at its end, unless it says `fallthrough`.
        if !reader.source(case).trim_end().ends_with("fallthrough") {
            body.push(Syntax::Break);
        }
        cases.push(CaseSyntax { labels, body: Syntax::Block(body) });
    }

    // A switch with no subject takes the first case that is true.
    let subject = reader.optional_field(node, "value").unwrap_or(Syntax::boolean(true));
    Syntax::Switch(Box::new(subject), cases)
}

fn for_statement<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let header = children(node).first().copied().filter(|first| first.kind() != "block");
    match header {
        // `range` gives a key with each value, as Python's `enumerate` does.
        Some(range) if range.kind() == "range_clause" => {
            let pattern = Syntax::List(reader.read_each(children_of_field(range, "left")));
            let collection = reader.field(range, "right");
            let pairs = reader.implicit_call(range, "enumerate", collection);
            Syntax::for_each(pattern, pairs, reader.field(node, "body"))
        }
        Some(clause) if clause.kind() == "for_clause" => {
            let [initializer, step] = reader.fields(clause, ["initializer", "update"]);
            reader.uncounted_loop(node, initializer, step)
        }
        Some(condition) => {
            let condition = reader.read(condition);
            reader.uncounted_loop(node, Syntax::Unknown, condition)
        }
        None => reader.uncounted_loop(node, Syntax::Unknown, Syntax::Unknown),
    }
}

/// Adds a function, a method or a function literal to the module, and returns its index there.
fn function<'s>(
    reader: &mut SyntaxReader<'s>,
    node: Node<'_>,
    receiver: Option<ReceiverDef<'s>>,
) -> usize {
    let name = reader.field_source(node, "name");
    reader.add_function(node, name, receiver, |reader| {
        let parameters = parameters(reader, node);
        let mut statements = named_results(reader, node);
        statements.push(reader.field(node, "body"));
        FunctionParts { parameters, body: Syntax::Sequence(statements) }
    })
}

fn parameters<'s>(reader: &mut SyntaxReader<'s>, function: Node<'_>) -> Vec<ParameterDef<'s>> {
    let mut parameters = Vec::new();
    // A group is several names with one type, as in `a, b int`.
    for group in children_of_field(function, "parameters") {
        let arity = if group.kind().starts_with("variadic") {
            ParameterArity::RestPositional
        } else {
            ParameterArity::One
        };
        for pattern in reader.read_each(repeated_field(group, "name")) {
            parameters.push(ParameterDef { pattern, arity, ..ParameterDef::default() });
        }
    }
    parameters
}

fn named_results<'s>(reader: &mut SyntaxReader<'s>, function: Node<'_>) -> Vec<Syntax<'s>> {
    let mut results = Vec::new();
    for group in children_of_field(function, "result") {
        for name in repeated_field(group, "name") {
            results.push(Syntax::NamedResult(Box::new(reader.read(name))));
        }
    }
    results
}

/// A method declares no name in its package. It is found through its owner, the receiver's type.
fn method<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let Some(&receiver) = children_of_field(node, "receiver").first() else {
        return Syntax::Unknown;
    };
    let receiver_name = reader.field_source(receiver, "name");
    let index = function(reader, node, Some(ReceiverDef::Instance(receiver_name)));

    let receiver_type = reader.field_source(receiver, "type");
    // A method that takes no pointer works on a copy, as if it began with `s := s`.
    if !receiver_type.starts_with('*') && !receiver_name.is_empty() {
        let copy = Syntax::declare(Syntax::Name(receiver_name), Syntax::Name(receiver_name));
        let body = &mut reader.module.functions[index].body;
        *body = Syntax::Sequence(vec![copy, std::mem::take(body)]);
    }
    // The owner of a method on `*Store[T]` is `Store`.
    reader.module.functions[index].owner = receiver_type.trim_start_matches('*').split('[').next();
    Syntax::Unknown
}

fn struct_type<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>, name: &'s str) -> Syntax<'s> {
    reader.add_class(name, |reader, class| {
        for declaration in grandchildren(node) {
            let names = repeated_field(declaration, "name");
            // A field with no name is an embedded struct, which counts as a base.
            if names.is_empty() {
                let embedded = reader.field(declaration, "type");
                reader.module.classes[class].bases.push(embedded);
            }
            for name in names {
                let field = struct_field(reader, declaration, name);
                reader.module.classes[class].fields.push(field);
            }
        }
    })
}

fn struct_field<'s>(
    reader: &SyntaxReader<'s>,
    declaration: Node<'_>,
    name: Node<'_>,
) -> FieldDef<'s> {
    let mut annotations = Vec::new();
    for key in ["datastore", "gae", "goon", "kind"] {
        let tags = reader.field_source(declaration, "tag");
        if let Some((_, rest)) = tags.split_once(&format!("{key}:\"")) {
            let value = Syntax::text(rest.split('"').next().unwrap_or_default());
            let line = line_of(name);
            annotations.push(AnnotationDef { name: key, value, asks_for_index: false, line });
        }
    }

    // Of `[]*store.Album`, only `Album` is kept.
    let written_type = reader.field_source(declaration, "type");
    let type_name = written_type.rsplit([']', '*', '.']).next().unwrap_or_default();
    FieldDef {
        name: reader.source(name),
        line: line_of(name),
        value: None,
        type_name,
        written_type,
        annotations,
    }
}

fn import<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let path = reader.field_source(node, "path").trim_matches(['"', '`']);
    let package = reader.add_import(path.to_owned());
    let name = match reader.field_source(node, "name") {
        "." => {
            reader.module.wildcard_imports.push(package);
            return Syntax::Unknown;
        }
        "" => path.rsplit('/').next().unwrap_or(path),
        alias => alias,
    };
    Syntax::declare(Syntax::Name(name), package)
}
