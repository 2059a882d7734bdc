//! What the readers of all the languages share: the module that is being built, and the constructs
//! that the grammars describe alike.
//!
//! Reading a node has effects. It adds the functions, classes and imports inside the node to the
//! module, so a node should be read once, and only if its syntax is going to be used.

use tree_sitter::Node;

use super::nodes::{children, children_of_field, children_of_kind, line_of};
use super::{MAX_NESTING, SourceLanguage, go, java, javascript, python};
use crate::model::Value;
use crate::scan::changes;
use crate::scan::files::SkipReason;
use crate::scan::gstore::GstoreModels;
use crate::scan::syntax::{
    ArgumentSyntax, BinaryOp, CallSyntax, ClassDef, FunctionDef, Module, ParameterDef, ReceiverDef,
    Syntax,
};

pub struct SyntaxReader<'s> {
    language: SourceLanguage,
    pub text: &'s str,
    pub gstore_models: Option<&'s GstoreModels>,
    pub module: Module<'s>,
    /// The index of the function that is being read.
    current_function: usize,
    /// The index of the nearest function, that one included, which is not a closure.
    host_function: usize,
    /// The index of the class whose body is being read.
    current_class: Option<usize>,
    depth: usize,
    is_too_deep: bool,
}

/// What a language's reader makes of the inside of a function.
pub struct FunctionParts<'s> {
    pub parameters: Vec<ParameterDef<'s>>,
    pub body: Syntax<'s>,
}

// Reading nodes and their children.
impl<'s> SyntaxReader<'s> {
    pub fn new(
        language: SourceLanguage,
        text: &'s str,
        gstore_models: Option<&'s GstoreModels>,
    ) -> Self {
        Self {
            language,
            text,
            gstore_models,
            module: Module { functions: vec![FunctionDef::default()], ..Module::default() },
            current_function: Module::BODY,
            host_function: Module::BODY,
            current_class: None,
            depth: 0,
            is_too_deep: false,
        }
    }

    pub fn read_module(mut self, root: Node<'_>) -> Result<Module<'s>, SkipReason> {
        let statements = self.read_children(root);
        if self.is_too_deep {
            return Err(SkipReason::TooDeep);
        }

        let top_level = &mut self.module.functions[Module::BODY];
        top_level.body = Syntax::Sequence(statements);
        top_level.source = self.text;
        top_level.has_syntax_error = root.has_error();
        changes::find_in_module(&mut self.module);
        Ok(self.module)
    }

    pub fn read(&mut self, node: Node<'_>) -> Syntax<'s> {
        self.nested(|reader| match reader.language {
            SourceLanguage::Python => python::read(reader, node),
            SourceLanguage::Go => go::read(reader, node),
            SourceLanguage::Java => java::read(reader, node),
            SourceLanguage::JavaScript => javascript::read(reader, node),
        })
    }

    /// Goes one level deeper. All recursion must pass through here, which bounds the stack.
    pub fn nested(&mut self, read: impl FnOnce(&mut Self) -> Syntax<'s>) -> Syntax<'s> {
        if self.depth == MAX_NESTING {
            self.is_too_deep = true;
            return Syntax::Unknown;
        }
        self.depth += 1;
        let syntax = read(self);
        self.depth -= 1;
        syntax
    }

    pub fn source(&self, node: Node<'_>) -> &'s str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// The text of a node's field, which is empty if the node lacks that field.
    pub fn field_source(&self, node: Node<'_>, field: &str) -> &'s str {
        node.child_by_field_name(field).map_or("", |child| self.source(child))
    }

    /// Reads a node's field, which is unknown if the node lacks it.
    pub fn field(&mut self, node: Node<'_>, field: &str) -> Syntax<'s> {
        self.optional_field(node, field).unwrap_or_default()
    }

    pub fn optional_field(&mut self, node: Node<'_>, field: &str) -> Option<Syntax<'s>> {
        let child = node.child_by_field_name(field)?;
        Some(self.read(child))
    }

    /// Reads several fields, in the order given.
    pub fn fields<const N: usize>(&mut self, node: Node<'_>, fields: [&str; N]) -> [Syntax<'s>; N] {
        fields.map(|field| self.field(node, field))
    }

    pub fn read_each(&mut self, nodes: Vec<Node<'_>>) -> Vec<Syntax<'s>> {
        nodes.into_iter().map(|node| self.read(node)).collect()
    }

    pub fn read_children(&mut self, node: Node<'_>) -> Vec<Syntax<'s>> {
        self.read_each(children(node))
    }

    pub fn first_child(&mut self, node: Node<'_>) -> Syntax<'s> {
        match children(node).first() {
            Some(child) => self.read(*child),
            None => Syntax::Unknown,
        }
    }

    /// Reads a node that has no meaning of its own for the analysis. It may still hold a query.
    pub fn uninterpreted(&mut self, node: Node<'_>) -> Syntax<'s> {
        if node.named_child_count() == 0 {
            return Syntax::Unknown;
        }
        Syntax::Sequence(self.read_children(node))
    }
}

// Expressions.
impl<'s> SyntaxReader<'s> {
    /// Only decimal numbers are read, and any other is unknown.
    pub fn number(&self, node: Node<'_>) -> Syntax<'s> {
        let digits = self.source(node).trim_end_matches(['l', 'L']);
        // A leading zero marks `0x1F`, `0b11` or the octal `017`.
        let has_other_base =
            digits.len() > 1 && digits.starts_with('0') && !digits.starts_with("0.");
        if has_other_base {
            return Syntax::Unknown;
        }
        if let Ok(integer) = digits.parse() {
            return Syntax::Literal(Value::Int(integer));
        }
        match digits.parse::<f64>() {
            Ok(double) if double.is_finite() => Syntax::Literal(Value::Double(double)),
            _ => Syntax::Unknown,
        }
    }

    /// Reads a string from its pieces, which are text, escapes and interpolated values.
    pub fn string(&mut self, node: Node<'_>) -> Syntax<'s> {
        let mut pieces = Vec::new();
        for child in children(node) {
            match child.kind() {
                "string_start" | "string_end" => {}
                // With a conversion or a format, as in `{a!r}`, the text is not the value's own.
                "interpolation" if child.named_child_count() > 1 => {
                    let value = self.first_child(child);
                    pieces.push(self.implicit_call(child, "format", value));
                }
                "interpolation" | "template_substitution" => pieces.push(self.first_child(child)),
                // In an f-string, a doubled brace stands for one.
                _ if !children_of_kind(child, "escape_interpolation").is_empty() => {
                    pieces
                        .push(unescape(&self.source(child).replace("{{", "{").replace("}}", "}")));
                }
                _ => pieces.push(unescape(self.source(child))),
            }
        }
        match pieces[..] {
            [] => Syntax::text(""),
            [Syntax::Literal(_)] => pieces.remove(0),
            _ => Syntax::Concat(pieces),
        }
    }

    /// Reads `object.name`, given the fields that the grammar keeps those two in.
    pub fn member(&mut self, node: Node<'_>, object_field: &str, name_field: &str) -> Syntax<'s> {
        let object = self.field(node, object_field);
        object.member(self.field_source(node, name_field))
    }

    /// Reads `object[key]`, given the fields that the grammar keeps those two in.
    pub fn index(&mut self, node: Node<'_>, object_field: &str, key_field: &str) -> Syntax<'s> {
        Syntax::Index(Box::new(self.fields(node, [object_field, key_field])))
    }

    pub fn spread(&mut self, node: Node<'_>) -> Syntax<'s> {
        Syntax::Spread(Box::new(self.first_child(node)))
    }

    pub fn binary(&mut self, node: Node<'_>) -> Syntax<'s> {
        let operands = self.fields(node, ["left", "right"]);
        match BinaryOp::parse(self.field_source(node, "operator")) {
            Some(operator) => Syntax::Binary(operator, Box::new(operands)),
            None => Syntax::Sequence(operands.into()),
        }
    }

    pub fn unary(&mut self, node: Node<'_>, operand_field: &str) -> Syntax<'s> {
        let operand = self.field(node, operand_field);
        match self.field_source(node, "operator") {
            "!" => Syntax::Not(Box::new(operand)),
            "-" => Syntax::Negative(Box::new(operand)),
            "&" => Syntax::AddressOf(Box::new(operand)),
            "delete" => Syntax::Delete(Box::new(operand)),
            "*" | "+" => operand,
            // A sequence has no known value, but its operand is still evaluated.
            _ => Syntax::Sequence(vec![operand]),
        }
    }

    /// Makes a call, and adds it to the call graph. The call is located where the node `name` ends,
    /// so that each call of a chain that spans several lines is on its own line.
    pub fn call(
        &mut self,
        node: Node<'_>,
        name: Option<Node<'_>>,
        callee: Syntax<'s>,
        arguments: Vec<ArgumentSyntax<'s>>,
    ) -> Syntax<'s> {
        if let Some(called_name) = callee.last_name() {
            self.module.functions[self.host_function].called_names.push(called_name);
        }
        let end = name.unwrap_or(node).end_position();
        Syntax::Call(Box::new(CallSyntax {
            callee,
            arguments,
            line: end.row as u32 + 1,
            column: end.column as u32,
            first_line: line_of(node),
            is_statement: false,
        }))
    }

    /// Reads a construct, such as `yield value`, as if it were the call `name(value)`.
    pub fn implicit_call(
        &mut self,
        node: Node<'_>,
        name: &'s str,
        value: Syntax<'s>,
    ) -> Syntax<'s> {
        self.call(node, None, Syntax::Name(name), vec![ArgumentSyntax::positional(value)])
    }

    /// Reads a call's arguments, in a language that has no keyword arguments.
    pub fn positional_arguments(&mut self, call: Node<'_>) -> Vec<ArgumentSyntax<'s>> {
        let values = self.read_each(children_of_field(call, "arguments"));
        values.into_iter().map(ArgumentSyntax::positional).collect()
    }
}

// Statements.
impl<'s> SyntaxReader<'s> {
    /// Reads expressions that stand alone, and marks each call among them as a statement.
    pub fn expression_statement(&mut self, node: Node<'_>) -> Syntax<'s> {
        let mut expressions = self.read_children(node);
        for expression in &mut expressions {
            if let Syntax::Call(call) = expression {
                call.is_statement = true;
            }
        }
        Syntax::Sequence(expressions)
    }

    /// Reads `assert condition` as a raise unless the condition holds.
    pub fn assert_statement(&mut self, node: Node<'_>) -> Syntax<'s> {
        self.module.functions[self.current_function].may_raise = true;
        let condition = self.first_child(node);
        Syntax::if_else(condition, Syntax::Unknown, Syntax::Raise)
    }

    /// Reads a declaration, given the fields that the grammar keeps its two sides in.
    pub fn declaration(
        &mut self,
        node: Node<'_>,
        target_field: &str,
        value_field: &str,
    ) -> Syntax<'s> {
        let [target, value] = self.fields(node, [target_field, value_field]);
        Syntax::declare(target, value)
    }

    /// Reads `=` or `+=`. After any other operator, such as `*=`, the target is unknown.
    pub fn assignment(&mut self, node: Node<'_>) -> Syntax<'s> {
        let [target, value] = self.fields(node, ["left", "right"]);
        match self.field_source(node, "operator") {
            "" | "=" => Syntax::assign(target, value),
            "+=" => Syntax::add_assign(target, value),
            _ => Syntax::assign(target, Syntax::Sequence(vec![value])),
        }
    }

    /// Reads `i++` or `i--`, after which `i` is unknown.
    pub fn increment(&mut self, node: Node<'_>) -> Syntax<'s> {
        Syntax::assign(self.first_child(node), Syntax::Unknown)
    }

    pub fn if_else(&mut self, node: Node<'_>) -> Syntax<'s> {
        let [condition, then, otherwise] =
            self.fields(node, ["condition", "consequence", "alternative"]);
        Syntax::if_else(condition, then, otherwise)
    }

    /// Reads a loop whose iterations cannot be counted, such as a `while` or a C-style `for`.
    ///
    /// The body is interpreted only once, and that stands for any iteration. So `step` goes before
    /// the body, where it makes the loop's counter unknown.
    pub fn uncounted_loop(
        &mut self,
        node: Node<'_>,
        initializer: Syntax<'s>,
        step: Syntax<'s>,
    ) -> Syntax<'s> {
        let [condition, body] = self.fields(node, ["condition", "body"]);
        let iteration = Syntax::Sequence(vec![step, condition, body]);
        Syntax::Sequence(vec![
            initializer,
            Syntax::for_each(Syntax::Unknown, Syntax::Unknown, iteration),
        ])
    }

    /// Reads a `try` as a choice: either its body runs to the end, or one of its handlers runs in
    /// the body's place.
    pub fn try_statement(&mut self, node: Node<'_>) -> Syntax<'s> {
        let mut body = Vec::new();
        let mut handlers = Vec::new();
        let mut finally = None;
        for child in children(node) {
            match child.kind() {
                "except_clause" | "catch_clause" => handlers.push(self.read(child)),
                "finally_clause" => finally = Some(self.read(child)),
                _ => body.push(self.read(child)),
            }
        }

        let mut alternatives = vec![Syntax::Sequence(body)];
        alternatives.extend(handlers);
        let attempt = Syntax::OneOf(alternatives);
        match finally {
            Some(cleanup) => Syntax::Sequence(vec![attempt, Syntax::Finally, cleanup]),
            None => Syntax::Sequence(vec![attempt]),
        }
    }

    /// Reads `label: statement`.
    pub fn labelled_statement(&mut self, node: Node<'_>) -> Syntax<'s> {
        let [label, .., statement] = children(node)[..] else { return Syntax::Unknown };
        let label = self.source(label);
        let mut statement = self.read(statement);
        if let Some(repetition) = statement.as_loop_mut()
            && repetition.label.is_empty()
        {
            repetition.label = label;
        }
        Syntax::Labelled(label, Box::new(statement))
    }

    pub fn break_statement(&self, node: Node<'_>) -> Syntax<'s> {
        match children(node).first() {
            Some(label) => Syntax::BreakTo(self.source(*label)),
            None => Syntax::Break,
        }
    }

    pub fn continue_statement(&self, node: Node<'_>) -> Syntax<'s> {
        match children(node).first() {
            Some(label) => Syntax::ContinueTo(self.source(*label)),
            None => Syntax::Continue,
        }
    }

    pub fn raise_statement(&mut self, node: Node<'_>) -> Syntax<'s> {
        self.module.functions[self.current_function].may_raise = true;
        Syntax::Sequence(vec![self.uninterpreted(node), Syntax::Raise])
    }

    pub fn return_statement(&mut self, node: Node<'_>) -> Syntax<'s> {
        let value = self.first_child(node);
        self.returning(value)
    }

    /// Makes a `return`, and records whether the current function has anything to give back.
    pub fn returning(&mut self, value: Syntax<'s>) -> Syntax<'s> {
        if !matches!(value, Syntax::Unknown) {
            self.module.functions[self.current_function].returns_a_value = true;
        }
        Syntax::Return(Box::new(value))
    }
}

// Adding to the module.
impl<'s> SyntaxReader<'s> {
    pub fn add_import(&mut self, path: String) -> Syntax<'s> {
        self.module.imports.push(path.clone());
        Syntax::Import(path)
    }

    /// Adds a function to the module, and returns its index. A method has a `receiver`, even if it
    /// is static. A function that has none is a closure, if it is written inside another function.
    pub fn add_function(
        &mut self,
        node: Node<'_>,
        name: &'s str,
        receiver: Option<ReceiverDef<'s>>,
        read_parts: impl FnOnce(&mut Self) -> FunctionParts<'s>,
    ) -> usize {
        let is_closure = self.host_function != Module::BODY && receiver.is_none();
        let mut function = FunctionDef {
            name,
            enclosing_class: self.current_class,
            source: self.source(node),
            is_closure,
            has_syntax_error: node.has_error(),
            ..FunctionDef::default()
        };
        if let Some(receiver) = receiver {
            function.receiver = receiver;
            function.owner = self.current_class.map(|class| self.module.classes[class].name);
        }
        let index = self.module.functions.len();
        self.module.functions.push(function);

        let outer_function = std::mem::replace(&mut self.current_function, index);
        let outer_host = self.host_function;
        if !is_closure {
            self.host_function = index;
        }
        let FunctionParts { parameters, body } = read_parts(self);
        self.current_function = outer_function;
        self.host_function = outer_host;

        let function = &mut self.module.functions[index];
        function.parameters = parameters;
        function.body = body;
        index
    }

    /// Adds a class to the module, and returns the statement that declares it. `read_members` is
    /// given the class's index, and fills the class in.
    pub fn add_class(
        &mut self,
        name: &'s str,
        read_members: impl FnOnce(&mut Self, usize),
    ) -> Syntax<'s> {
        let index = self.module.classes.len();
        let enclosing_class = self.current_class;
        self.module.classes.push(ClassDef { name, enclosing_class, ..ClassDef::default() });

        self.current_class = Some(index);
        read_members(self, index);
        self.current_class = enclosing_class;

        Syntax::declare(Syntax::Name(name), Syntax::Class(index))
    }
}

/// Resolves the common escapes. A rarer one makes the text unknown, which is safer than wrong.
fn unescape<'s>(written: &str) -> Syntax<'s> {
    let mut text = String::with_capacity(written.len());
    let mut chars = written.chars();
    while let Some(c) = chars.next() {
        if c != '\\' {
            text.push(c);
            continue;
        }
        match chars.next() {
            Some('n') => text.push('\n'),
            Some('t') => text.push('\t'),
            // A backslash at the end of a line only continues the string.
            Some('\n' | '\r') => {}
            Some(quoted @ ('\\' | '\'' | '"' | '`')) => text.push(quoted),
            _ => return Syntax::Unknown,
        }
    }
    Syntax::Literal(Value::Text(text))
}
