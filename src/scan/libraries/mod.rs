//! What each client library calls the parts of a query. The analysis knows no library but by these.
//!
//! Lists of names are written as one string, with spaces between them.

mod go;
mod java;
mod node;
mod python;

use super::readers::Language;
use crate::query::Cmp;
use crate::query::Dialect;

/// Where two could start a query by the same call, the one that asks for more evidence is first.
pub static LIBRARIES: [&Library; 9] = [
    &python::CLIENT,
    &python::NDB,
    &python::DB,
    &go::APP_ENGINE,
    &go::CLOUD,
    &java::OBJECTIFY,
    &java::CLOUD,
    &java::APP_ENGINE,
    &node::CLIENT,
];

pub struct Library {
    pub name: &'static str,
    pub language: Language,
    /// Parts of the paths that it is imported by.
    pub imports: &'static str,
    /// Whether a method changes its query, and does not make another.
    pub is_mutable: bool,
    /// Whether it sends each branch of an OR or an IN apart, and merges the results itself.
    pub splits_or: bool,
    /// Whether a text or blob property that has no value is indexed as null.
    pub indexes_null: bool,
    pub starts: &'static [Start],
    pub methods: &'static [Method],
    /// Keyword arguments, of a start or of a method.
    pub options: &'static [(&'static str, Role)],
    /// Functions and types that make a filter, a sort or an aggregate.
    pub makers: &'static [(&'static str, Maker)],
    /// Calls that take a query and give one, to which aggregates can be added.
    pub wrappers: &'static str,
    pub models: Models,
}

impl Library {
    /// Python's libraries parse GQL themselves, and the others send it to the service.
    pub fn dialect(&self) -> Dialect {
        if self.language == Language::Python { Dialect::AppEngine } else { Dialect::Cloud }
    }
}

pub struct Start {
    pub names: &'static str,
    pub on: On,
    pub takes: &'static [Role],
}

/// What a call must be made on, to start a query.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum On {
    /// The class that gives the kind.
    Model,
    /// The library's own module or class.
    Package,
    /// Any object, where the library is in use.
    Client,
    /// The result of one of these calls.
    ResultOf(&'static str),
}

pub struct Method {
    /// An assignment to an attribute is a method whose name ends with `=`.
    pub names: &'static str,
    pub effect: Effect,
    pub takes: &'static [Role],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Add,
    /// Drops what was given before in its first role.
    Replace,
    /// Gives a query that later changes to this one do not reach.
    Copy,
    Run,
}

/// What an argument is. A plural takes all the arguments that are left, and so does `Condition`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Kind,
    /// The kind, after a namespace if there are two arguments.
    LastKind,
    Gql,
    /// GQL from WHERE on.
    GqlTail,
    /// A property, an operator and a value in any of their spellings; or else filters.
    Condition,
    /// An operator and a key, in either order.
    KeyCondition,
    Filters,
    Ancestor,
    /// A property, and then perhaps its direction.
    Sort,
    Sorts,
    KeySort,
    Projections,
    DistinctOn,
    /// These two hold unless their argument is false.
    Distinct,
    KeysOnly,
    Limit,
    Aggregates,
    Count,
    Sum,
    Average,
    Ignored,
}

#[derive(Clone, Copy)]
pub enum Maker {
    All,
    Any,
    /// `All` or `Any`, as its first argument says.
    Combined,
    /// As [`Role::Condition`].
    Condition,
    /// The operator is its name. The property is its receiver, or else its first argument.
    Test(Comparison),
    /// The operator, or the way to combine, is its receiver.
    OfReceiver,
    /// It stands for the property that its first argument names.
    Property,
    Ascending,
    Descending,
    /// As [`Role::Sort`].
    Sort,
    Count,
    Sum,
    Average,
    /// It stands for its receiver.
    Same,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Compare(Cmp),
    In,
    NotIn,
    IsNull,
    HasAncestor,
}

/// How classes say what is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Models {
    None,
    /// Attributes made by `…Property(…)`, in a class that derives from the library's.
    Properties {
        /// The class method that overrides the kind.
        kind: &'static str,
        /// Whether a property's first string argument is its stored name.
        is_named_by_position: bool,
    },
    StructTags,
    Annotations,
}

pub fn lists(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}

impl Library {
    pub fn of(language: Language) -> impl Iterator<Item = &'static Self> {
        LIBRARIES.into_iter().filter(move |library| library.language == language)
    }

    /// `a/ndb` is in the path `x/a/ndb/b`, and not in `a/ndbx`.
    pub fn is_imported_by(&self, path: &str) -> bool {
        self.imports.split_ascii_whitespace().any(|part| {
            path.match_indices(part).any(|(at, _)| {
                let (before, after) = (&path[..at], &path[at + part.len()..]);
                (before.is_empty() || before.ends_with('/'))
                    && (after.is_empty() || after.starts_with('/'))
            })
        })
    }

    pub fn start(&self, name: &str) -> impl Iterator<Item = &'static Start> {
        self.starts.iter().filter(move |start| lists(start.names, name))
    }

    pub fn method(&self, name: &str) -> Option<&'static Method> {
        self.methods.iter().find(|method| lists(method.names, name))
    }

    pub fn option(&self, name: &str) -> Option<Role> {
        self.options.iter().find(|(names, _)| lists(names, name)).map(|(_, role)| *role)
    }

    pub fn maker(&self, name: &str) -> Option<Maker> {
        self.makers.iter().find(|(names, _)| lists(names, name)).map(|(_, maker)| *maker)
    }
}

impl Comparison {
    /// As a symbol in a string, or as the name of a constant.
    pub fn written(word: &str) -> Option<Self> {
        Some(match word.trim().to_ascii_uppercase().replace(['-', ' '], "_").as_str() {
            "=" | "==" | "EQUAL" => Self::Compare(Cmp::Eq),
            "!=" | "<>" | "NOT_EQUAL" => Self::Compare(Cmp::Ne),
            "<" | "LESS_THAN" => Self::Compare(Cmp::Lt),
            "<=" | "LESS_THAN_OR_EQUAL" => Self::Compare(Cmp::Le),
            ">" | "GREATER_THAN" => Self::Compare(Cmp::Gt),
            ">=" | "GREATER_THAN_OR_EQUAL" => Self::Compare(Cmp::Ge),
            "IN" => Self::In,
            "NOT_IN" | "!IN" => Self::NotIn,
            "HAS_ANCESTOR" => Self::HasAncestor,
            _ => return None,
        })
    }
}

const fn start(names: &'static str, on: On, takes: &'static [Role]) -> Start {
    Start { names, on, takes }
}

const fn adds(names: &'static str, takes: &'static [Role]) -> Method {
    Method { names, effect: Effect::Add, takes }
}

const fn replaces(names: &'static str, takes: &'static [Role]) -> Method {
    Method { names, effect: Effect::Replace, takes }
}

const fn copies(names: &'static str) -> Method {
    Method { names, effect: Effect::Copy, takes: &[] }
}

const fn runs(names: &'static str, takes: &'static [Role]) -> Method {
    Method { names, effect: Effect::Run, takes }
}
