//! Reads Python 2 and 3. A Python function has one scope, so every assignment is a declaration.

use tree_sitter::Node;

use super::nodes::{children, children_of_field, children_of_kind, line_of, repeated_field};
use super::reader::{FunctionParts, SyntaxReader};
use crate::scan::syntax::{
    ArgumentSyntax, BinaryOp, CaseSyntax, FieldDef, ParameterArity, ParameterDef, ReceiverDef,
    Syntax,
};

/// The variable that a comprehension's list is built in. No Python name has a space in it.
const COMPREHENSION_RESULT: &str = "the comprehension";

pub(super) fn read<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    match node.kind() {
        // Literals.
        "string" => reader.string(node),
        "concatenated_string" => Syntax::Concat(reader.read_children(node)),
        "integer" | "float" => reader.number(node),
        "true" => Syntax::boolean(true),
        "false" => Syntax::boolean(false),
        "none" => Syntax::null(),
        "list" | "set" | "pattern_list" | "tuple_pattern" | "list_pattern" => {
            Syntax::List(reader.read_children(node))
        }
        "tuple" | "expression_list" => Syntax::ValueList(reader.read_children(node)),
        "dictionary" => Syntax::Record(arguments(reader, children(node))),

        // Other expressions.
        "identifier" => Syntax::Name(reader.source(node)),
        "attribute" => reader.member(node, "object", "attribute"),
        "subscript" => subscript(reader, node),
        "call" => call(reader, node),
        "list_splat" | "dictionary_splat" | "list_splat_pattern" => reader.spread(node),
        "list_comprehension"
        | "set_comprehension"
        | "generator_expression"
        | "dictionary_comprehension" => comprehension(reader, node),
        "parenthesized_expression" | "await" | "as_pattern_target" | "case_pattern" => {
            reader.first_child(node)
        }
        "binary_operator" | "boolean_operator" => reader.binary(node),
        "comparison_operator" => comparison(reader, node),
        "unary_operator" => reader.unary(node, "argument"),
        "not_operator" => Syntax::Not(Box::new(reader.field(node, "argument"))),
        "conditional_expression" => conditional(reader, node),
        "yield" => {
            let value = reader.first_child(node);
            reader.implicit_call(node, "yield", value)
        }
        "lambda" => lambda(reader, node),

        // Statements.
        "expression_statement" => reader.expression_statement(node),
        "assert_statement" => reader.assert_statement(node),
        "global_statement" | "nonlocal_statement" => {
            let names =
                children(node).into_iter().map(|name| Syntax::OuterName(reader.source(name)));
            Syntax::Sequence(names.collect())
        }
        "assignment" => reader.declaration(node, "left", "right"),
        "named_expression" => reader.declaration(node, "name", "value"),
        "as_pattern" => Syntax::declare(reader.field(node, "alias"), reader.first_child(node)),
        "augmented_assignment" => reader.assignment(node),
        "delete_statement" => Syntax::Delete(Box::new(reader.first_child(node))),
        "if_statement" => if_chain(reader, node, &repeated_field(node, "alternative")),
        "match_statement" => match_statement(reader, node),
        "for_statement" => {
            let [pattern, iterable, body] = reader.fields(node, ["left", "right", "body"]);
            with_else_clause(reader, node, Syntax::for_each(pattern, iterable, body))
        }
        "while_statement" => {
            let repetition = reader.uncounted_loop(node, Syntax::Unknown, Syntax::Unknown);
            with_else_clause(reader, node, repetition)
        }
        "try_statement" => reader.try_statement(node),
        "return_statement" => reader.return_statement(node),
        "raise_statement" => reader.raise_statement(node),
        "break_statement" => Syntax::Break,
        "continue_statement" => Syntax::Continue,

        // Declarations.
        "function_definition" => {
            let name = reader.field_source(node, "name");
            let index = function(reader, node, None, children_of_field(node, "parameters"));
            Syntax::declare(Syntax::Name(name), Syntax::Function(index))
        }
        "class_definition" => class(reader, node),
        "import_statement" | "import_from_statement" => import(reader, node),

        _ => reader.uninterpreted(node),
    }
}

/// Reads `object[key]` or `object[start:end]`. With a step, which items are meant is unknown.
fn subscript<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let Some(slice) = node.child_by_field_name("subscript").filter(|key| key.kind() == "slice")
    else {
        return reader.index(node, "value", "subscript");
    };

    let object = reader.field(node, "value");
    let mut start = Syntax::null();
    let mut end = Syntax::null();
    let mut colons = 0;
    for part in slice.children(&mut slice.walk()) {
        match (part.kind(), colons) {
            (":", _) => colons += 1,
            ("comment", _) => {}
            (_, 0) => start = reader.read(part),
            (_, 1) => end = reader.read(part),
            // This part is the step. A sequence has no known value, so the start becomes unknown.
            _ => start = Syntax::Sequence(vec![start, reader.read(part)]),
        }
    }
    Syntax::Slice(Box::new([object, start, end]))
}

fn call<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let callee = reader.field(node, "function");
    let argument_nodes = match node.child_by_field_name("arguments") {
        Some(list) if list.kind() == "argument_list" => children(list),
        // In `f(x for x in xs)`, the generator stands in place of the list.
        Some(generator) => vec![generator],
        None => Vec::new(),
    };
    let arguments = arguments(reader, argument_nodes);
    reader.call(node, node.child_by_field_name("function"), callee, arguments)
}

/// Reads the arguments of a call, or the entries of a dictionary.
fn arguments<'s>(reader: &mut SyntaxReader<'s>, nodes: Vec<Node<'_>>) -> Vec<ArgumentSyntax<'s>> {
    nodes.into_iter().map(|node| argument(reader, node)).collect()
}

fn argument<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> ArgumentSyntax<'s> {
    match node.kind() {
        "keyword_argument" => {
            let name = reader.field_source(node, "name");
            ArgumentSyntax::named(name, reader.field(node, "value"))
        }
        "pair" => {
            let key = reader.optional_field(node, "key");
            ArgumentSyntax { key, value: reader.field(node, "value") }
        }
        // The unknown key marks `**options` as a spread of keywords.
        "dictionary_splat" => {
            ArgumentSyntax { key: Some(Syntax::Unknown), value: reader.read(node) }
        }
        _ => ArgumentSyntax::positional(reader.read(node)),
    }
}

fn comparison<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let operands = match <[Syntax<'s>; 2]>::try_from(reader.read_children(node)) {
        Ok(pair) => Box::new(pair),
        // The value of a chain such as `a < b < c` is left unknown.
        Err(chain) => return Syntax::Sequence(chain),
    };
    let symbol = node.child_by_field_name("operators").map_or("", |operator| operator.kind());
    match BinaryOp::parse(symbol) {
        Some(operator) => Syntax::Binary(operator, operands),
        // The only comparison without an operator of its own is `not in`.
        None => Syntax::Not(Box::new(Syntax::Binary(BinaryOp::In, operands))),
    }
}

/// Reads `then if condition else otherwise`.
fn conditional<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    match <[Syntax<'s>; 3]>::try_from(reader.read_children(node)) {
        Ok([then, condition, otherwise]) => Syntax::if_else(condition, then, otherwise),
        Err(parts) => Syntax::Sequence(parts),
    }
}

/// Reads a comprehension as the loops that would build it. `[f(x) for x in xs if x]` becomes:
///
/// ```text
/// result = []
/// for x in xs:
///     if x: result += [f(x)]
/// result
/// ```
fn comprehension<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let result = Syntax::Name(COMPREHENSION_RESULT);
    let pair = node.child_by_field_name("body").filter(|body| body.kind() == "pair");
    let (empty, add_item) = match pair {
        Some(pair) => {
            let [key, value] = reader.fields(pair, ["key", "value"]);
            let entry = Syntax::Index(Box::new([result, key]));
            (Syntax::Record(Vec::new()), Syntax::assign(entry, value))
        }
        None => {
            let item = Syntax::List(vec![reader.field(node, "body")]);
            (Syntax::List(Vec::new()), Syntax::add_assign(result, item))
        }
    };

    let parts = children(node);
    // The first child is the body, which has been read already.
    let clauses = parts.get(1..).unwrap_or_default();
    let loops = comprehension_clauses(reader, clauses, add_item);

    let start = Syntax::declare(Syntax::Name(COMPREHENSION_RESULT), empty);
    Syntax::Block(vec![start, loops, Syntax::Name(COMPREHENSION_RESULT)])
}

/// Wraps `innermost` in a loop for each `for` clause, and in a branch for each `if` clause.
fn comprehension_clauses<'s>(
    reader: &mut SyntaxReader<'s>,
    clauses: &[Node<'_>],
    innermost: Syntax<'s>,
) -> Syntax<'s> {
    let [clause, rest @ ..] = clauses else { return innermost };
    let body = reader.nested(|reader| comprehension_clauses(reader, rest, innermost));
    if clause.kind() == "if_clause" {
        return Syntax::if_else(reader.first_child(*clause), body, Syntax::Unknown);
    }
    let [pattern, iterable] = reader.fields(*clause, ["left", "right"]);
    Syntax::for_each(pattern, iterable, body)
}

/// Reads an `if`, an `elif` or an `else`, with the clauses that come after it nested inside.
fn if_chain<'s>(
    reader: &mut SyntaxReader<'s>,
    node: Node<'_>,
    later_clauses: &[Node<'_>],
) -> Syntax<'s> {
    if node.kind() == "else_clause" {
        return reader.field(node, "body");
    }
    let [condition, then] = reader.fields(node, ["condition", "consequence"]);
    let otherwise = match later_clauses {
        [next, rest @ ..] => reader.nested(|reader| if_chain(reader, *next, rest)),
        [] => Syntax::Unknown,
    };
    Syntax::if_else(condition, then, otherwise)
}

fn with_else_clause<'s>(
    reader: &mut SyntaxReader<'s>,
    node: Node<'_>,
    mut statement: Syntax<'s>,
) -> Syntax<'s> {
    if let Some(repetition) = statement.as_loop_mut() {
        repetition.otherwise = reader.optional_field(node, "alternative");
    }
    statement
}

fn match_statement<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let mut cases = Vec::new();
    for case in children_of_field(node, "body") {
        let is_wildcard =
            children(case).first().is_some_and(|pattern| reader.source(*pattern) == "_");
        let labels = match case.child_by_field_name("guard") {
            Some(guard) => vec![reader.read(guard)],
            None if is_wildcard => Vec::new(),
            None => vec![reader.first_child(case)],
        };
        let body = Syntax::Sequence(vec![reader.field(case, "consequence"), Syntax::Break]);
        cases.push(CaseSyntax { labels, body });
    }
    Syntax::Switch(Box::new(reader.field(node, "subject")), cases)
}

fn lambda<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let index = reader.add_function(node, "", None, |reader| {
        let value = reader.field(node, "body");
        let parameters = parameters(reader, children_of_field(node, "parameters"));
        FunctionParts { parameters, body: reader.returning(value) }
    });
    Syntax::Function(index)
}

/// Adds a function or a method to the module, and returns its index there.
fn function<'s>(
    reader: &mut SyntaxReader<'s>,
    node: Node<'_>,
    receiver: Option<ReceiverDef<'s>>,
    parameter_nodes: Vec<Node<'_>>,
) -> usize {
    let name = reader.field_source(node, "name");
    reader.add_function(node, name, receiver, |reader| {
        let parameters = parameters(reader, parameter_nodes);
        FunctionParts { parameters, body: reader.field(node, "body") }
    })
}

/// Reads a method, whose first parameter is its receiver. `decorators` is the text before `def`.
fn method<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>, decorators: &str) {
    let mut parameter_nodes = children_of_field(node, "parameters");
    let receiver = if decorators.contains("@staticmethod") || parameter_nodes.is_empty() {
        ReceiverDef::None
    } else {
        let first = reader.source(parameter_nodes.remove(0));
        let name = first.split(':').next().unwrap_or_default().trim();
        if name == "cls" || decorators.contains("@classmethod") {
            ReceiverDef::Class(name)
        } else {
            ReceiverDef::Instance(name)
        }
    };
    function(reader, node, Some(receiver), parameter_nodes);
}

fn parameters<'s>(reader: &mut SyntaxReader<'s>, nodes: Vec<Node<'_>>) -> Vec<ParameterDef<'s>> {
    let mut parameters = Vec::new();
    for node in nodes {
        // A bare `*` or `/` takes no argument.
        if node.kind().ends_with("separator") {
            continue;
        }
        let starred_name = reader.source(node).split([':', '=']).next().unwrap_or_default().trim();
        let name = starred_name.trim_start_matches('*');
        let stars = starred_name.len() - name.len();
        let arity = match stars {
            0 => ParameterArity::One,
            1 => ParameterArity::RestPositional,
            _ => ParameterArity::RestKeywords,
        };
        let default = reader.optional_field(node, "value");
        parameters.push(ParameterDef {
            pattern: Syntax::Name(name),
            default,
            arity,
            type_name: "",
        });
    }
    parameters
}

fn class<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let name = reader.field_source(node, "name");
    let mut base_nodes = children_of_field(node, "superclasses");
    // An argument such as `metaclass=Meta` is no base.
    base_nodes.retain(|base| base.kind() != "keyword_argument");
    let bases = reader.read_each(base_nodes);

    let mut other_statements = Vec::new();
    let declaration = reader.add_class(name, |reader, class| {
        reader.module.classes[class].bases = bases;
        for statement in children_of_field(node, "body") {
            let member = unwrap_member(statement);
            match member.kind() {
                "function_definition" => {
                    let decorators = reader.text.get(statement.start_byte()..member.start_byte());
                    method(reader, member, decorators.unwrap_or_default());
                    let computed = computed_property(reader, statement, member);
                    reader.module.classes[class].fields.extend(computed);
                }
                "assignment" => {
                    let field = FieldDef {
                        name: reader.field_source(member, "left"),
                        line: line_of(member),
                        value: reader.optional_field(member, "right"),
                        ..FieldDef::default()
                    };
                    reader.module.classes[class].fields.push(field);
                }
                _ => other_statements.push(reader.read(member)),
            }
        }
    });
    Syntax::Sequence(vec![Syntax::Block(other_statements), declaration])
}

/// A method under `@ndb.ComputedProperty` declares a property, as a call of that class would.
fn computed_property<'s>(
    reader: &mut SyntaxReader<'s>,
    statement: Node<'_>,
    method: Node<'_>,
) -> Option<FieldDef<'s>> {
    let decorator = children_of_kind(statement, "decorator").first()?.named_child(0)?;
    if !reader.source(decorator).ends_with("ComputedProperty") {
        return None;
    }
    let property_class = reader.read(decorator);
    Some(FieldDef {
        name: reader.field_source(method, "name"),
        line: line_of(method),
        value: Some(reader.call(decorator, None, property_class, Vec::new())),
        ..FieldDef::default()
    })
}

/// Finds the definition or the assignment inside a statement of a class's body.
fn unwrap_member(statement: Node<'_>) -> Node<'_> {
    let inner = match statement.kind() {
        "decorated_definition" => statement.child_by_field_name("definition"),
        "expression_statement" => statement.named_child(0),
        _ => None,
    };
    inner.unwrap_or(statement)
}

/// Reads `import …` or `from … import …` as a declaration of each name.
fn import<'s>(reader: &mut SyntaxReader<'s>, node: Node<'_>) -> Syntax<'s> {
    let from = node.child_by_field_name("module_name").map(|name| import_path(reader.source(name)));

    let mut declarations = Vec::new();
    for imported in repeated_field(node, "name") {
        let alias = imported.child_by_field_name("alias").map(|alias| reader.source(alias));
        let name = reader.source(imported.child_by_field_name("name").unwrap_or(imported));
        let value = match &from {
            Some(from) => {
                reader.module.imports.push(format!("{from}/{name}"));
                Syntax::Import(from.clone()).member(name)
            }
            None => reader.add_import(import_path(name)),
        };
        let declaration = match (alias, name.split_once('.')) {
            // `import a.b` binds `a`.
            (None, Some((package, _))) => {
                Syntax::declare(Syntax::Name(package), Syntax::Import(package.to_owned()))
            }
            _ => Syntax::declare(Syntax::Name(alias.unwrap_or(name)), value),
        };
        declarations.push(declaration);
    }

    // Only `from module import *` names nothing.
    if let Some(from) = from
        && declarations.is_empty()
    {
        let module = reader.add_import(from);
        reader.module.wildcard_imports.push(module);
    }
    Syntax::Sequence(declarations)
}

/// Turns `a.b` into `a/b`, and the relative `..a.b` into `./../a/b`.
fn import_path(dotted: &str) -> String {
    let name = dotted.trim_start_matches('.');
    let leading_dots = dotted.len() - name.len();
    let path = name.replace('.', "/");
    if leading_dots == 0 {
        return path;
    }
    // The first dot means the file's own package, and each further one goes up a level.
    format!("./{}{path}", "../".repeat(leading_dots - 1))
}
