//! From source text to the form, through tree-sitter. Each language only names its nodes; what
//! they share is here.

mod go;
mod java;
mod javascript;
mod python;

use std::ops::ControlFlow;
use std::path::Path;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::files::Unread;
use super::form::{Argument, Call, Class, Expr, Function, Module, Operator, Parameter, Receiver};
use crate::model::Value;

pub const MAX_NESTING: usize = 400;
const BYTES_FOR_EACH_REPORT: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Python,
    Go,
    Java,
    JavaScript,
}

/// A language has several where its files' syntax differs.
pub struct Grammar {
    pub language: Language,
    extensions: &'static [&'static str],
    load: fn() -> tree_sitter::Language,
}

pub static GRAMMARS: [Grammar; 6] = [
    Grammar::new(Language::Python, &["py"], || tree_sitter_python::LANGUAGE.into()),
    Grammar::new(Language::Go, &["go"], || tree_sitter_go::LANGUAGE.into()),
    Grammar::new(Language::Java, &["java"], || tree_sitter_java::LANGUAGE.into()),
    Grammar::new(Language::JavaScript, &["js", "mjs", "cjs", "jsx"], || {
        tree_sitter_javascript::LANGUAGE.into()
    }),
    Grammar::new(Language::JavaScript, &["ts", "mts", "cts"], || {
        tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()
    }),
    Grammar::new(Language::JavaScript, &["tsx"], || tree_sitter_typescript::LANGUAGE_TSX.into()),
];

pub struct Parsed<'s> {
    pub module: Module<'s>,
    /// The line of the first, and the text of the declarations that have one.
    pub syntax_error: Option<(u32, String)>,
}

impl Grammar {
    const fn new(
        language: Language,
        extensions: &'static [&'static str],
        load: fn() -> tree_sitter::Language,
    ) -> Self {
        Self { language, extensions, load }
    }

    pub fn of_file(path: &Path) -> Option<&'static Self> {
        let extension = path.extension()?.to_str()?.to_ascii_lowercase();
        GRAMMARS.iter().find(|grammar| grammar.extensions.contains(&&*extension))
    }

    fn parse(&self, text: &str) -> Option<Tree> {
        let mut parser = Parser::new();
        parser.set_language(&(self.load)()).ok()?;
        // Recovering from errors can take far longer than a file is long. The parser reports
        // after every so many steps, so counting the reports gives the same result on any machine.
        let mut reports_left = 1000 + text.len() / BYTES_FOR_EACH_REPORT;
        let mut count = |_: &ParseState| {
            reports_left = reports_left.saturating_sub(1);
            if reports_left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let options = ParseOptions::new().progress_callback(&mut count);
        let mut from = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
        parser.parse_with_options(&mut from, None, Some(options))
    }

    pub fn read<'s>(&self, text: &'s str) -> Result<Parsed<'s>, Unread> {
        let tree = self.parse(text).ok_or(Unread::Unparsable)?;
        let mut reader = Reader {
            language: self.language,
            text,
            module: Module { functions: vec![Function::default()], ..Module::default() },
            outermost: 0,
            innermost: 0,
            class: None,
            depth: 0,
            is_too_deep: false,
        };
        let root = tree.root_node();
        let parts = reader.all(root);
        let body = &mut reader.module.functions[0];
        (body.body, body.source) = (Expr::Sequence(parts), text);
        body.has_syntax_error = root.has_error();
        let damaged = || {
            parts_of(root).into_iter().filter(Node::has_error).map(|it| reader.source(it)).collect()
        };
        let syntax_error = first_error(root).map(|line| (line, damaged()));
        if reader.is_too_deep {
            return Err(Unread::TooDeep);
        }
        Ok(Parsed { module: reader.module, syntax_error })
    }
}

fn first_error(mut node: Node<'_>) -> Option<u32> {
    if !node.has_error() {
        return None;
    }
    while let Some(inner) = node.children(&mut node.walk()).find(Node::has_error) {
        node = inner;
    }
    Some(line_of(node))
}

fn line_of(node: Node<'_>) -> u32 {
    node.start_position().row as u32 + 1
}

/// Without comments and punctuation.
fn parts_of(node: Node<'_>) -> Vec<Node<'_>> {
    let mut cursor = node.walk();
    let is_part = |part: &Node<'_>| !part.is_extra() || part.is_error();
    node.named_children(&mut cursor).filter(is_part).collect()
}

fn parts_in<'t>(node: Node<'t>, field: &str) -> Vec<Node<'t>> {
    node.child_by_field_name(field).map(parts_of).unwrap_or_default()
}

fn each_field<'t>(node: Node<'t>, field: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(field, &mut node.walk()).filter(Node::is_named).collect()
}

struct Reader<'s> {
    language: Language,
    text: &'s str,
    module: Module<'s>,
    /// The functions being read. The outermost is no closure.
    outermost: usize,
    innermost: usize,
    class: Option<usize>,
    depth: usize,
    is_too_deep: bool,
}

impl<'s> Reader<'s> {
    fn read(&mut self, node: Node<'_>) -> Expr<'s> {
        self.nested(|reader| match reader.language {
            Language::Python => python::read(reader, node),
            Language::Go => go::read(reader, node),
            Language::Java => java::read(reader, node),
            Language::JavaScript => javascript::read(reader, node),
        })
    }

    /// All recursion goes through here, which bounds it.
    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Expr<'s>) -> Expr<'s> {
        if self.depth == MAX_NESTING {
            self.is_too_deep = true;
            return Expr::Unknown;
        }
        self.depth += 1;
        let expr = read(self);
        self.depth -= 1;
        expr
    }

    fn source(&self, node: Node<'_>) -> &'s str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn source_in(&self, node: Node<'_>, field: &str) -> &'s str {
        node.child_by_field_name(field).map_or("", |part| self.source(part))
    }

    fn field(&mut self, node: Node<'_>, field: &str) -> Expr<'s> {
        self.optional(node, field).unwrap_or_default()
    }

    fn optional(&mut self, node: Node<'_>, field: &str) -> Option<Expr<'s>> {
        node.child_by_field_name(field).map(|part| self.read(part))
    }

    fn fields<const N: usize>(&mut self, node: Node<'_>, fields: [&str; N]) -> Box<[Expr<'s>; N]> {
        Box::new(fields.map(|field| self.field(node, field)))
    }

    fn each(&mut self, nodes: Vec<Node<'_>>) -> Vec<Expr<'s>> {
        nodes.into_iter().map(|node| self.read(node)).collect()
    }

    fn all(&mut self, node: Node<'_>) -> Vec<Expr<'s>> {
        self.each(parts_of(node))
    }

    fn first(&mut self, node: Node<'_>) -> Expr<'s> {
        parts_of(node).first().map(|part| self.read(*part)).unwrap_or_default()
    }

    /// A node that means nothing here may still hold a query.
    fn other(&mut self, node: Node<'_>) -> Expr<'s> {
        if node.named_child_count() == 0 { Expr::Unknown } else { Expr::Sequence(self.all(node)) }
    }

    fn number(&self, node: Node<'_>) -> Expr<'s> {
        let digits = self.source(node).trim_end_matches(['l', 'L']);
        let is_octal = digits.len() > 1 && digits.starts_with('0') && !digits.starts_with("0.");
        match (digits.parse(), digits.parse::<f64>()) {
            _ if is_octal => Expr::Unknown,
            (Ok(integer), _) => Expr::Literal(Value::Int(integer)),
            (_, Ok(double)) if double.is_finite() => Expr::Literal(Value::Double(double)),
            _ => Expr::Unknown,
        }
    }

    /// A string from its pieces. `hole` is the kind of node that puts a value in it.
    fn string(&mut self, node: Node<'_>, hole: &str) -> Expr<'s> {
        let mut pieces = Vec::new();
        for part in parts_of(node) {
            pieces.push(match part.kind() {
                "string_start" | "string_end" => continue,
                kind if kind == hole => self.first(part),
                _ => unescaped(self.source(part)),
            });
        }
        self.joined(pieces)
    }

    fn joined(&mut self, pieces: Vec<Expr<'s>>) -> Expr<'s> {
        match <[Expr<'s>; 1]>::try_from(pieces) {
            Ok([only @ Expr::Literal(_)]) => only,
            Ok(only) => Expr::Joined(only.into()),
            Err(pieces) if pieces.is_empty() => Expr::text(""),
            Err(pieces) => Expr::Joined(pieces),
        }
    }

    fn binary(&mut self, node: Node<'_>) -> Expr<'s> {
        let operands = self.fields(node, ["left", "right"]);
        match Operator::written(self.source_in(node, "operator")) {
            Some(operator) => Expr::Binary(operator, operands),
            None => Expr::Sequence((operands as Box<[_]>).into()),
        }
    }

    fn unary(&mut self, node: Node<'_>, operand: &str) -> Expr<'s> {
        let operand = self.field(node, operand);
        match self.source_in(node, "operator") {
            "!" => Expr::Not(Box::new(operand)),
            "-" => Expr::Negative(Box::new(operand)),
            "&" => Expr::Address(Box::new(operand)),
            "*" | "+" => operand,
            _ => Expr::Sequence(vec![operand]),
        }
    }

    /// With `=`, `+=` or another operator, whose result is then unknown.
    fn assignment(&mut self, node: Node<'_>) -> Expr<'s> {
        let [target, value] = *self.fields(node, ["left", "right"]);
        match self.source_in(node, "operator") {
            "" | "=" => Expr::Assign(Box::new([target, value])),
            "+=" => Expr::Extend(Box::new([target, value])),
            _ => Expr::Assign(Box::new([target, Expr::Sequence(vec![value])])),
        }
    }

    /// `i++`.
    fn update(&mut self, node: Node<'_>) -> Expr<'s> {
        Expr::Assign(Box::new([self.first(node), Expr::Unknown]))
    }

    fn branch(&mut self, node: Node<'_>) -> Expr<'s> {
        Expr::If(self.fields(node, ["condition", "consequence", "alternative"]))
    }

    /// A loop whose turns cannot be counted. `step` makes its counter unknown before the first.
    fn repeat(&mut self, node: Node<'_>, start: Expr<'s>, step: Expr<'s>) -> Expr<'s> {
        let body = vec![step, self.field(node, "condition"), self.field(node, "body")];
        Expr::Sequence(vec![start, Expr::each(Expr::Unknown, Expr::Unknown, Expr::Sequence(body))])
    }

    /// Either the body ends, or one of the handlers runs in its place.
    fn attempt(&mut self, node: Node<'_>, handler: &str, finally: &str) -> Expr<'s> {
        let (mut body, mut handlers, mut after) = (Vec::new(), Vec::new(), Expr::Unknown);
        for part in parts_of(node) {
            match part.kind() {
                kind if kind == handler => handlers.push(self.read(part)),
                kind if kind == finally => after = self.read(part),
                _ => body.push(self.read(part)),
            }
        }
        let ways = std::iter::once(Expr::Sequence(body)).chain(handlers);
        Expr::Sequence(vec![Expr::Any(ways.collect()), after])
    }

    fn leave_with(&mut self, value: Expr<'s>) -> Expr<'s> {
        if !matches!(value, Expr::Unknown) {
            self.module.functions[self.innermost].returns_a_value = true;
        }
        Expr::Return(Box::new(value))
    }

    /// `name` is the node that names what is called, or ends with that name.
    fn call(
        &mut self,
        node: Node<'_>,
        name: Option<Node<'_>>,
        callee: Expr<'s>,
        arguments: Vec<Argument<'s>>,
    ) -> Expr<'s> {
        self.module.functions[self.outermost].calls.extend(callee.last_name());
        let end = name.unwrap_or(node).end_position();
        let (line, column) = (end.row as u32 + 1, end.column as u32);
        Expr::Call(Box::new(Call { callee, arguments, line, column, first_line: line_of(node) }))
    }

    fn positional(&mut self, node: Node<'_>) -> Vec<Argument<'s>> {
        self.each(parts_in(node, "arguments")).into_iter().map(Argument::from).collect()
    }

    fn import(&mut self, path: String) -> Expr<'s> {
        self.module.imports.push(path.clone());
        Expr::Import(path)
    }

    /// Adds a function. `read` gives its parameters and its body. Returns its place.
    fn function(
        &mut self,
        node: Node<'_>,
        name: &'s str,
        method: Option<Receiver<'s>>,
        read: impl FnOnce(&mut Self) -> (Vec<Parameter<'s>>, Expr<'s>),
    ) -> usize {
        let (at, around) = (self.module.functions.len(), (self.outermost, self.innermost));
        let is_closure = self.outermost != 0 && method.is_none();
        let mut function = Function {
            name,
            class: self.class,
            source: self.source(node),
            is_closure,
            has_syntax_error: node.has_error(),
            ..Function::default()
        };
        if let Some(receiver) = method {
            function.receiver = receiver;
            function.owner = self.class.map(|class| self.module.classes[class].name);
        }
        self.module.functions.push(function);
        self.innermost = at;
        if !is_closure {
            self.outermost = at;
        }
        let (parameters, body) = read(self);
        (self.outermost, self.innermost) = around;
        let function = &mut self.module.functions[at];
        (function.parameters, function.body) = (parameters, body);
        at
    }

    /// Adds a class, which `read` fills. The result declares it.
    fn class(&mut self, name: &'s str, read: impl FnOnce(&mut Self, usize)) -> Expr<'s> {
        let (at, outer) = (self.module.classes.len(), self.class);
        self.module.classes.push(Class { name, outer, ..Class::default() });
        self.class = Some(at);
        read(self, at);
        self.class = outer;
        Expr::declare(Expr::Name(name), Expr::Class(at))
    }
}

/// A rarer escape makes the text unknown, which is safer than wrong.
fn unescaped<'s>(written: &str) -> Expr<'s> {
    let (mut text, mut chars) = (String::with_capacity(written.len()), written.chars());
    while let Some(c) = chars.next() {
        if c != '\\' {
            text.push(c);
            continue;
        }
        match chars.next() {
            Some('n') => text.push('\n'),
            Some('t') => text.push('\t'),
            Some('\n' | '\r') => {}
            Some(c @ ('\\' | '\'' | '"' | '`')) => text.push(c),
            _ => return Expr::Unknown,
        }
    }
    Expr::Literal(Value::Text(text))
}
