//! The one syntax tree that every language is read into.
//!
//! It keeps what can shape a query and no more. A construct that means nothing to the analysis
//! becomes [`Syntax::Unknown`], or a [`Syntax::Sequence`] of its parts if a query may be inside it.
//! Names borrow from the source text, which is the lifetime `'s` throughout `scan`.

use super::changes::PlaceChange;
use crate::model::Value;

/// An expression, a statement or a pattern. Statements have values as expressions do, and a
/// pattern is the expression that it looks like: the target of `a, b = pair` is a list of names.
#[derive(Debug, Default)]
pub enum Syntax<'s> {
    /// A value that cannot be known, or a part that was left out.
    #[default]
    Unknown,
    Literal(Value),
    Name(&'s str),
    /// A module or a package, with `/` between its parts. A relative path starts with `.`.
    Import(String),
    /// `object.name`.
    Member(Box<Self>, &'s str),
    /// `object[key]`.
    Index(Box<[Self; 2]>),
    /// `object[start:end]`. A bound that is left out is null.
    Slice(Box<[Self; 3]>),
    Call(Box<CallSyntax<'s>>),
    List(Vec<Self>),
    /// A list that its aliases never see change: a tuple, or a Go array, which assignment copies.
    ValueList(Vec<Self>),
    /// A dictionary, a map or an object literal.
    Record(Vec<ArgumentSyntax<'s>>),
    /// `*items`, `**options` or `...items`.
    Spread(Box<Self>),
    /// A string made of pieces, such as an f-string or a template literal.
    Concat(Vec<Self>),
    Binary(BinaryOp, Box<[Self; 2]>),
    Not(Box<Self>),
    Negative(Box<Self>),
    /// Go's `&x`, after which anything may change `x`.
    AddressOf(Box<Self>),
    /// An index into [`Module::functions`].
    Function(usize),
    /// An index into [`Module::classes`].
    Class(usize),

    /// Binds its target in the innermost scope.
    Declare(Box<AssignmentSyntax<'s>>),
    /// Binds its target in whichever scope has it already.
    Assign(Box<AssignmentSyntax<'s>>),
    /// `target += value`.
    AddAssign(Box<AssignmentSyntax<'s>>),
    /// `del target` or `delete target`.
    Delete(Box<Self>),
    /// Python's `global name` or `nonlocal name`.
    OuterName(&'s str),
    /// Go's `defer call()`.
    Defer(Box<CallSyntax<'s>>),
    If(Box<IfSyntax<'s>>),
    /// The subject of a switch, and its cases.
    Switch(Box<Self>, Vec<CaseSyntax<'s>>),
    /// Exactly one of these runs, and there is no telling which.
    OneOf(Vec<Self>),
    Loop(Box<LoopSyntax<'s>>),
    /// Parts that run in turn in a scope of their own. Its value is that of the last part.
    Block(Vec<Self>),
    /// Parts that run in turn in the current scope. Its value is unknown.
    Sequence(Vec<Self>),
    /// The middle of a sequence of three parts, the last of which runs however the first is left.
    /// It stays a sequence so that the declarations in it are found as any others are.
    Finally,
    /// Declares one of Go's named results, which a bare `return` gives back.
    NamedResult(Box<Self>),
    Return(Box<Self>),
    Break,
    Continue,
    /// A statement with a label, which the next two jumps can name.
    Labelled(&'s str, Box<Self>),
    BreakTo(&'s str),
    ContinueTo(&'s str),
    Raise,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    And,
    Or,
    Add,
    /// Python's `%`, which fills in a format string.
    Format,
}

#[derive(Debug)]
pub struct AssignmentSyntax<'s> {
    pub target: Syntax<'s>,
    pub value: Syntax<'s>,
}

#[derive(Debug)]
pub struct IfSyntax<'s> {
    pub condition: Syntax<'s>,
    pub then: Syntax<'s>,
    pub otherwise: Syntax<'s>,
}

/// `for pattern in iterable: body`. Any other loop is read as one over an unknown iterable.
#[derive(Debug)]
pub struct LoopSyntax<'s> {
    pub pattern: Syntax<'s>,
    pub iterable: Syntax<'s>,
    pub body: Syntax<'s>,
    /// Python's `else` clause, which runs unless a `break` ends the loop.
    pub otherwise: Option<Syntax<'s>>,
    /// It is empty if the loop has no label.
    pub label: &'s str,
}

#[derive(Debug)]
pub struct CallSyntax<'s> {
    pub callee: Syntax<'s>,
    pub arguments: Vec<ArgumentSyntax<'s>>,
    /// The line and column where the called name ends.
    pub line: u32,
    pub column: u32,
    /// The line where the chain of calls that leads to this one starts.
    pub first_line: u32,
    /// Whether its result is thrown away, so that it is made only for its effects.
    pub is_statement: bool,
}

/// An argument of a call, or an entry of a record.
#[derive(Debug)]
pub struct ArgumentSyntax<'s> {
    /// A positional argument has no key. A spread of keywords has an unknown one.
    pub key: Option<Syntax<'s>>,
    pub value: Syntax<'s>,
}

/// A case of a switch. It falls through to the next unless its body breaks.
#[derive(Debug)]
pub struct CaseSyntax<'s> {
    /// The default case has no labels.
    pub labels: Vec<Syntax<'s>>,
    pub body: Syntax<'s>,
}

#[derive(Debug, Default)]
pub struct FunctionDef<'s> {
    pub name: &'s str,
    /// The name of the class that it is a method of. Go declares methods apart from their type, so
    /// there a method has an owner and no enclosing class.
    pub owner: Option<&'s str>,
    /// The class in whose body it is written, as an index into [`Module::classes`].
    pub enclosing_class: Option<usize>,
    pub receiver: ReceiverDef<'s>,
    pub parameters: Vec<ParameterDef<'s>>,
    pub body: Syntax<'s>,
    pub source: &'s str,
    /// A closure is never analysed alone, but only as part of the function around it.
    pub is_closure: bool,
    pub has_syntax_error: bool,
    pub returns_a_value: bool,
    /// Whether it has a `raise` or an `assert` of its own.
    pub may_raise: bool,
    /// The names that it and its closures call. These are the edges of the call graph.
    pub called_names: Vec<&'s str>,
    /// What it and its closures may change, other than their own variables.
    pub changes: Vec<PlaceChange<'s>>,
}

/// What a method is called on, with the name that its body knows that by.
#[derive(Clone, Copy, Debug, Default)]
pub enum ReceiverDef<'s> {
    #[default]
    None,
    Instance(&'s str),
    Class(&'s str),
}

#[derive(Debug, Default)]
pub struct ParameterDef<'s> {
    pub pattern: Syntax<'s>,
    pub default: Option<Syntax<'s>>,
    pub arity: ParameterArity,
    /// Only Java's types are read, to tell overloads apart.
    pub type_name: &'s str,
}

/// How many of a call's arguments a parameter takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ParameterArity {
    #[default]
    One,
    /// It takes the positional arguments that are left, as `*args` does.
    RestPositional,
    /// It takes the keyword arguments that are left, as `**kwargs` does.
    RestKeywords,
}

#[derive(Debug, Default)]
pub struct ClassDef<'s> {
    pub name: &'s str,
    /// The class in whose body it is written, as an index into [`Module::classes`].
    pub enclosing_class: Option<usize>,
    pub bases: Vec<Syntax<'s>>,
    pub annotations: Vec<AnnotationDef<'s>>,
    pub fields: Vec<FieldDef<'s>>,
}

#[derive(Debug, Default)]
pub struct FieldDef<'s> {
    pub name: &'s str,
    pub line: u32,
    /// The value that the body of the class gives it.
    pub value: Option<Syntax<'s>>,
    /// For a collection, this is the type of its elements.
    pub type_name: &'s str,
    /// Its whole type, as the source has it.
    pub written_type: &'s str,
    pub annotations: Vec<AnnotationDef<'s>>,
}

/// A Java annotation, or one key of a Go struct tag.
#[derive(Debug)]
pub struct AnnotationDef<'s> {
    pub name: &'s str,
    /// An annotation's `name` argument or its only argument, or a tag's text.
    pub value: Syntax<'s>,
    /// Whether it has the argument `index = true`, as Objectify's `@Subclass` may.
    pub asks_for_index: bool,
    pub line: u32,
}

/// One source file. Its functions and classes are in flat lists, however they are nested.
#[derive(Debug, Default)]
pub struct Module<'s> {
    /// The one at [`Module::BODY`] is the module's own top level.
    pub functions: Vec<FunctionDef<'s>>,
    pub classes: Vec<ClassDef<'s>>,
    /// The path of everything that it imports.
    pub imports: Vec<String>,
    /// The modules and classes that it imports every name from.
    pub wildcard_imports: Vec<Syntax<'s>>,
}

impl Module<'_> {
    /// The index of the function that stands for a module's top level.
    pub const BODY: usize = 0;
}

impl<'s> Syntax<'s> {
    pub fn text(text: &str) -> Self {
        Self::Literal(Value::text(text))
    }

    pub fn boolean(value: bool) -> Self {
        Self::Literal(Value::Bool(value))
    }

    pub fn null() -> Self {
        Self::Literal(Value::Null)
    }

    pub fn member(self, name: &'s str) -> Self {
        Self::Member(Box::new(self), name)
    }

    pub fn declare(target: Self, value: Self) -> Self {
        Self::Declare(Box::new(AssignmentSyntax { target, value }))
    }

    pub fn assign(target: Self, value: Self) -> Self {
        Self::Assign(Box::new(AssignmentSyntax { target, value }))
    }

    pub fn add_assign(target: Self, value: Self) -> Self {
        Self::AddAssign(Box::new(AssignmentSyntax { target, value }))
    }

    pub fn if_else(condition: Self, then: Self, otherwise: Self) -> Self {
        Self::If(Box::new(IfSyntax { condition, then, otherwise }))
    }

    pub fn for_each(pattern: Self, iterable: Self, body: Self) -> Self {
        Self::Loop(Box::new(LoopSyntax { pattern, iterable, body, otherwise: None, label: "" }))
    }

    /// The loop that this statement is. A reader may have put it last in a block or a sequence.
    pub fn as_loop_mut(&mut self) -> Option<&mut LoopSyntax<'s>> {
        match self {
            Self::Loop(repetition) => Some(repetition),
            Self::Block(parts) | Self::Sequence(parts) => parts.last_mut()?.as_loop_mut(),
            _ => None,
        }
    }

    /// Returns `c` for `a.b.c`.
    pub fn last_name(&self) -> Option<&'s str> {
        match self {
            Self::Name(name) | Self::Member(_, name) => Some(name),
            _ => None,
        }
    }

    /// Whether this is an imported module, or a name in one.
    pub fn is_import(&self) -> bool {
        match self {
            Self::Import(_) => true,
            Self::Member(object, _) => object.is_import(),
            _ => false,
        }
    }

    /// The nodes directly inside this one, in the order that they are evaluated. A function's body
    /// is not inside it.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Member(inner, _) | Self::Labelled(_, inner) => vec![inner],
            Self::Spread(inner)
            | Self::Not(inner)
            | Self::Negative(inner)
            | Self::AddressOf(inner)
            | Self::Delete(inner)
            | Self::NamedResult(inner)
            | Self::Return(inner) => vec![inner],
            Self::Index(pair) | Self::Binary(_, pair) => pair.iter().collect(),
            Self::Slice(operands) => operands.iter().collect(),
            Self::List(parts)
            | Self::ValueList(parts)
            | Self::Concat(parts)
            | Self::OneOf(parts)
            | Self::Block(parts)
            | Self::Sequence(parts) => parts.iter().collect(),
            Self::Call(call) | Self::Defer(call) => {
                let arguments = call.arguments.iter().map(|argument| &argument.value);
                std::iter::once(&call.callee).chain(arguments).collect()
            }
            Self::Record(entries) => entries.iter().map(|entry| &entry.value).collect(),
            Self::Declare(it) | Self::Assign(it) | Self::AddAssign(it) => {
                vec![&it.value, &it.target]
            }
            Self::If(branch) => vec![&branch.condition, &branch.then, &branch.otherwise],
            Self::Switch(subject, cases) => {
                let bodies = cases.iter().flat_map(|case| case.labels.iter().chain([&case.body]));
                std::iter::once(&**subject).chain(bodies).collect()
            }
            Self::Loop(it) => [&it.iterable, &it.body].into_iter().chain(&it.otherwise).collect(),
            Self::Unknown
            | Self::Literal(_)
            | Self::Name(_)
            | Self::Import(_)
            | Self::Function(_)
            | Self::Class(_)
            | Self::OuterName(_)
            | Self::Finally
            | Self::Break
            | Self::Continue
            | Self::BreakTo(_)
            | Self::ContinueTo(_)
            | Self::Raise => Vec::new(),
        }
    }

    /// The names that this binds when it is used as a pattern.
    pub fn bound_names(&self) -> Vec<&'s str> {
        match self {
            Self::Name(name) => vec![name],
            Self::Spread(rest) => rest.bound_names(),
            Self::List(parts) => parts.iter().flat_map(Self::bound_names).collect(),
            Self::Record(entries) => {
                entries.iter().flat_map(|entry| entry.value.bound_names()).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl<'s> ArgumentSyntax<'s> {
    pub fn positional(value: Syntax<'s>) -> Self {
        Self { key: None, value }
    }

    pub fn named(name: &str, value: Syntax<'s>) -> Self {
        Self { key: Some(Syntax::text(name)), value }
    }
}

impl FunctionDef<'_> {
    /// Python and JavaScript have a fixed name for a constructor, and Java names it as its class.
    pub fn is_constructor(&self) -> bool {
        matches!(self.name, "__init__" | "constructor") || self.owner == Some(self.name)
    }
}

impl BinaryOp {
    /// Reads a comparison as Python's `operator` module and its special methods name it.
    pub fn of_python_name(name: &str) -> Option<Self> {
        Some(match name {
            "eq" => Self::Equal,
            "ne" => Self::NotEqual,
            "lt" => Self::Less,
            "le" => Self::AtMost,
            "gt" => Self::Greater,
            "ge" => Self::AtLeast,
            _ => return None,
        })
    }

    /// Reads an operator in any language's spelling, if it is one that the analysis understands.
    pub fn parse(symbol: &str) -> Option<Self> {
        Some(match symbol {
            "==" | "===" | "is" => Self::Equal,
            "!=" | "!==" | "<>" | "is not" => Self::NotEqual,
            "<" => Self::Less,
            "<=" => Self::AtMost,
            ">" => Self::Greater,
            ">=" => Self::AtLeast,
            "in" => Self::In,
            "&&" | "and" => Self::And,
            "||" | "or" | "??" => Self::Or,
            "+" => Self::Add,
            "%" => Self::Format,
            _ => return None,
        })
    }
}
