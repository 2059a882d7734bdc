//! The one form that every language is read into. It keeps what can shape a query and no more.

use crate::model::Value;

/// Statements are expressions too. Patterns are the expressions that they look like.
#[derive(Debug, Default)]
pub enum Expr<'s> {
    /// A value that cannot be known, or nothing.
    #[default]
    Unknown,
    Literal(Value),
    Name(&'s str),
    /// A module or a package, with `/` between its parts. It starts with `.` if it is relative.
    Import(String),
    Member(Box<Self>, &'s str),
    Index(Box<[Self; 2]>),
    Call(Box<Call<'s>>),
    List(Vec<Self>),
    /// A dictionary, a map or an object.
    Record(Vec<Argument<'s>>),
    Spread(Box<Self>),
    /// The pieces of a string.
    Joined(Vec<Self>),
    Binary(Operator, Box<[Self; 2]>),
    Not(Box<Self>),
    Negative(Box<Self>),
    /// `&x`, after which anything may change `x`.
    Address(Box<Self>),
    /// These two are places in the module's lists.
    Function(usize),
    Class(usize),

    /// A pattern and its value. `Declare` binds in the innermost scope, and `Assign` in any.
    Declare(Box<[Self; 2]>),
    Assign(Box<[Self; 2]>),
    /// `+=`.
    Extend(Box<[Self; 2]>),
    /// A condition, and what follows if it holds and if not.
    If(Box<[Self; 3]>),
    Switch(Box<Self>, Vec<Case<'s>>),
    /// One of these runs.
    Any(Vec<Self>),
    /// A pattern, what it goes over, and the body.
    Loop(Box<[Self; 3]>),
    /// Has a scope of its own, and the value of its last part.
    Block(Vec<Self>),
    /// Parts that run in turn, and give no value that can be known.
    Sequence(Vec<Self>),
    /// Declares a variable that a bare `return` gives.
    Result(Box<Self>),
    Return(Box<Self>),
    Break,
    Continue,
    Raise,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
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
    /// Python's `%` on a string.
    Format,
}

#[derive(Debug)]
pub struct Call<'s> {
    pub callee: Expr<'s>,
    pub arguments: Vec<Argument<'s>>,
    /// Of the name called. The chain that leads to it starts at `first_line`.
    pub line: u32,
    pub column: u32,
    pub first_line: u32,
}

#[derive(Debug)]
pub struct Argument<'s> {
    pub key: Option<Expr<'s>>,
    pub value: Expr<'s>,
}

/// With no labels it is the default. It runs on into the next unless it breaks.
#[derive(Debug)]
pub struct Case<'s> {
    pub labels: Vec<Expr<'s>>,
    pub body: Expr<'s>,
}

#[derive(Debug, Default)]
pub struct Function<'s> {
    pub name: &'s str,
    /// The name of the class that it is a method of. Go declares methods apart from their type.
    pub owner: Option<&'s str>,
    pub class: Option<usize>,
    pub receiver: Receiver<'s>,
    pub parameters: Vec<Parameter<'s>>,
    pub body: Expr<'s>,
    pub source: &'s str,
    /// A closure runs only as part of the function around it.
    pub is_closure: bool,
    pub has_syntax_error: bool,
    pub returns_a_value: bool,
    /// The names that it and its closures call.
    pub calls: Vec<&'s str>,
}

#[derive(Clone, Copy, Debug, Default)]
pub enum Receiver<'s> {
    #[default]
    None,
    Instance(&'s str),
    Class(&'s str),
}

#[derive(Debug, Default)]
pub struct Parameter<'s> {
    pub pattern: Expr<'s>,
    pub default: Option<Expr<'s>>,
    pub takes: Takes,
    pub type_name: &'s str,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Takes {
    #[default]
    One,
    TheRest,
    TheKeywords,
}

#[derive(Debug, Default)]
pub struct Class<'s> {
    pub name: &'s str,
    pub outer: Option<usize>,
    pub bases: Vec<Expr<'s>>,
    pub marks: Vec<Mark<'s>>,
    pub fields: Vec<Field<'s>>,
}

#[derive(Debug, Default)]
pub struct Field<'s> {
    pub name: &'s str,
    pub line: u32,
    /// Only if it is the class's, and not each instance's own to change.
    pub value: Option<Expr<'s>>,
    /// Of its elements, if it is a collection.
    pub type_name: &'s str,
    pub marks: Vec<Mark<'s>>,
}

/// A Java annotation with its `name` or its only argument, or one key of a Go struct tag.
#[derive(Debug)]
pub struct Mark<'s> {
    pub name: &'s str,
    pub value: Expr<'s>,
}

#[derive(Debug, Default)]
pub struct Module<'s> {
    /// The first is the module's own body.
    pub functions: Vec<Function<'s>>,
    pub classes: Vec<Class<'s>>,
    pub imports: Vec<String>,
    /// What it imports every name from.
    pub wildcards: Vec<Expr<'s>>,
}

impl<'s> Expr<'s> {
    pub fn text(text: &str) -> Self {
        Self::Literal(Value::text(text))
    }

    pub fn member(self, name: &'s str) -> Self {
        Self::Member(Box::new(self), name)
    }

    pub fn declare(pattern: Self, value: Self) -> Self {
        Self::Declare(Box::new([pattern, value]))
    }

    pub fn branch(condition: Self, then: Self, otherwise: Self) -> Self {
        Self::If(Box::new([condition, then, otherwise]))
    }

    pub fn each(pattern: Self, over: Self, body: Self) -> Self {
        Self::Loop(Box::new([pattern, over, body]))
    }

    /// `c` of `a.b.c`.
    pub fn last_name(&self) -> Option<&'s str> {
        match self {
            Self::Name(name) | Self::Member(_, name) => Some(name),
            _ => None,
        }
    }

    /// A module, or a name in one.
    pub fn is_import(&self) -> bool {
        match self {
            Self::Member(outer, _) => outer.is_import(),
            other => matches!(other, Self::Import(_)),
        }
    }

    /// The names that it binds as a pattern.
    pub fn bound_names(&self) -> Vec<&'s str> {
        match self {
            Self::Name(name) => vec![name],
            Self::List(parts) => parts.iter().flat_map(Self::bound_names).collect(),
            Self::Record(parts) => parts.iter().flat_map(|it| it.value.bound_names()).collect(),
            _ => Vec::new(),
        }
    }
}

impl<'s> From<Expr<'s>> for Argument<'s> {
    fn from(value: Expr<'s>) -> Self {
        Self { key: None, value }
    }
}

impl<'s> Argument<'s> {
    pub fn named(name: &str, value: Expr<'s>) -> Self {
        Self { key: Some(Expr::text(name)), value }
    }
}

impl Operator {
    pub fn written(symbol: &str) -> Option<Self> {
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
