//! Tables that say what each client library calls the parts of a query.
//!
//! The interpreter and the decoder take a library's vocabulary from here. For this line of ndb
//!
//! ```text
//! Book.query(ndb.OR(a, b), ancestor=shelf).order(-Book.price).fetch(10)
//! ```
//!
//! `query` is one of its `starts`, `OR` one of its `builders` and `ancestor` one of its `options`.
//! `order` and `fetch` are among its `methods`, and their arguments have the roles `Sorts` and
//! `Limit`.
//!
//! A list of names is written as one string, with spaces between the names. To add a library, write
//! its table in its language's file and list it in [`LIBRARIES`].

mod go;
mod java;
mod node;
mod python;

use super::readers::SourceLanguage;
use crate::query::{Cmp, Dialect};

/// The first library that can explain a call gets it. So where two start a query by the same name,
/// the one that asks for more evidence must come first.
pub static LIBRARIES: &[&Library] = &[
    &python::CLIENT,
    &python::APP_ENGINE_NDB,
    &python::CLOUD_NDB,
    &python::DB,
    &go::LUCI,
    &go::APP_ENGINE,
    &go::CLOUD,
    &java::OBJECTIFY_5,
    &java::OBJECTIFY,
    &java::CLOUD,
    &java::APP_ENGINE,
    &node::CLIENT,
    &node::GSTORE,
];

pub struct Library {
    pub name: &'static str,
    pub language: SourceLanguage,
    /// An import is of this library if one of these is a part of its path.
    pub import_paths: &'static str,
    /// A library that is written like a later one in [`LIBRARIES`] is considered only if some file
    /// imports one of these paths. For any other library this is empty.
    pub telltale_imports: &'static str,
    /// Whether a method changes its query in place, rather than returning a new one.
    pub is_mutable: bool,
    /// Whether it sends each branch of an OR or an IN apart, and merges the results itself.
    pub splits_or: bool,
    /// Whether a text or blob property that has no value is indexed as null.
    pub indexes_null: bool,
    pub operators: OperatorSpelling,
    pub quirks: &'static [Quirk],
    /// The calls that start a query.
    pub starts: &'static [QueryStart],
    /// The methods of a query.
    pub methods: &'static [QueryMethod],
    /// The keyword arguments that a start or a method takes.
    pub options: &'static [(&'static str, ArgumentRole)],
    /// The functions and types that make a filter, a sort or an aggregate.
    pub builders: &'static [(&'static str, ClauseBuilder)],
    /// The calls that take a query, and return one to which aggregates can be added.
    pub aggregation_wrappers: &'static str,
    pub model_style: ModelStyle,
}

/// The operators that a library takes in a string.
pub struct OperatorSpelling {
    pub symbols: &'static str,
    pub ignores_case: bool,
    pub after_property: OperatorAfterProperty,
}

/// How a library reads the first argument of `filter("price <", 5)`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OperatorAfterProperty {
    /// All of it is the property's name, and the test is for equality.
    Never,
    /// An operator follows a space. With none, the test is for equality.
    Optional,
    /// It ends with an operator, which needs no space before it.
    Required,
}

/// Something that a library does to a query, or refuses, before Datastore sees it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quirk {
    /// App Engine's API has no negation. So `!=` is sent as a `<` query and a `>` query, and there
    /// is no NOT IN.
    SplitsNotEqual,
    /// To merge the branches of a projection or keys-only query, it projects their sorts too.
    ProjectsSortsWhenSplit,
    /// It drops a sort on a property with an equality, and adds one on each projected property.
    CompletesSorts,
    RefusesFilterByPosition,
    RefusesSplitPaging,
    RefusesSplitPagingWithoutKeySort,
    RefusesSplitKeysOnly,
    /// It takes inequalities on one property only, which must then be the first that is sorted by.
    RefusesSecondRange,
    RefusesKeysOnlyProjection,
}

/// A call that starts a query.
pub struct QueryStart {
    pub names: &'static str,
    pub called_on: CalledOn,
    /// The roles of its positional arguments.
    pub roles: &'static [ArgumentRole],
}

/// What a call must be made on, to start a query.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CalledOn {
    /// The class that gives the kind, as in `Book.query()`.
    Model,
    /// The library's own module or class, as in `datastore.NewQuery("Book")`.
    Package,
    /// Any object that may be the library's client, as in `client.query(kind="Book")`.
    Client,
    /// The result of one of the calls named, as in `load().type(Book.class)`.
    ResultOf(&'static str),
}

pub struct QueryMethod {
    /// An assignment such as `query.order = […]` counts as a method, which is named `order=`.
    pub names: &'static str,
    pub effect: MethodEffect,
    /// The roles of its positional arguments.
    pub roles: &'static [ArgumentRole],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MethodEffect {
    /// It adds its arguments to the query.
    Add,
    /// It first drops whatever the query has in the role of its first argument.
    Replace,
    /// It returns a copy, which later changes to the original do not reach.
    Copy,
    /// It adds its arguments, and sends the query.
    Run,
}

/// What an argument means to a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentRole {
    Kind,
    /// The last argument is the kind. A namespace may come before it.
    LastKind,
    /// A whole statement of GQL.
    Gql,
    /// GQL from WHERE on, for a query that has its kind already.
    GqlTail,
    /// A property, an operator and a value in any of their spellings, or else whole filters.
    Condition,
    /// An operator and a key, in either order.
    KeyCondition,
    /// A property and then values, with the operator that the method is named for. Each value makes
    /// a filter of its own, but those of an IN are its list.
    PropertyAndValues(FilterOp),
    Filters,
    Ancestor,
    /// A property, and then perhaps its direction.
    Sort,
    Sorts,
    /// A flag that says whether the sort by key is descending.
    KeySort,
    Projections,
    DistinctOn,
    /// A flag, which is on if it is left out.
    Distinct,
    /// A flag, which is on if it is left out.
    KeysOnly,
    Limit,
    /// A limit, on a call that also asks for a cursor.
    PageSize,
    /// The call asks for keys alone and in no order, whatever the query had.
    UnsortedKeys,
    Aggregates,
    /// The call adds a count, whatever its arguments are.
    Count,
    /// The property to sum.
    Sum,
    /// The property to average.
    Average,
    Ignored,
}

/// What a library's function or type makes, when its result is given to a query.
#[derive(Clone, Copy)]
pub enum ClauseBuilder {
    /// The conjunction of its arguments.
    All,
    /// The disjunction of its arguments.
    Any,
    /// A conjunction or a disjunction, as its first argument says.
    Combined,
    /// A filter, from arguments such as those of [`ArgumentRole::Condition`].
    Condition,
    /// A filter with this operator. The property is its receiver, or else its first argument.
    Test(FilterOp),
    /// A filter whose operator is its receiver, as in `FilterOperator.EQUAL.of("a", 1)` and
    /// `CompositeFilterOperator.OR.of(a, b)`.
    OfReceiver,
    /// The property that its first argument names.
    Property,
    Ascending,
    Descending,
    /// A sort, from arguments such as those of [`ArgumentRole::Sort`].
    Sort,
    Count,
    Sum,
    Average,
    /// The same aggregate as its receiver, as in `count().as("total")`.
    SameAsReceiver,
}

/// A filter's operator, without its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FilterOp {
    Compare(Cmp),
    In,
    NotIn,
    IsNull,
    HasAncestor,
}

/// How a library's classes say what is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ModelStyle {
    /// The library has no models.
    None,
    /// A model derives from the library's class, and has attributes made by `…Property(…)`.
    Properties {
        /// The class method that a model overrides to choose its kind.
        kind_method: &'static str,
        /// Whether a property's first string argument is its stored name.
        is_named_by_position: bool,
    },
    /// Any Go struct is a model, and its fields may have `datastore`, `gae` or `goon` tags.
    StructTags,
    /// Any Java class is a model, and it and its fields may have Objectify's annotations.
    Annotations,
}

/// Whether a name is in a list that is written with spaces between its names.
pub fn is_one_of(name: &str, names: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}

impl Library {
    pub fn of(language: SourceLanguage) -> impl Iterator<Item = &'static Self> {
        LIBRARIES.iter().copied().filter(move |library| library.language == language)
    }

    /// Python's libraries parse GQL themselves, and the others send it to the service.
    pub fn dialect(&self) -> Dialect {
        if self.language == SourceLanguage::Python { Dialect::AppEngine } else { Dialect::Cloud }
    }

    pub fn is_imported_by(&self, path: &str) -> bool {
        self.import_paths.split_ascii_whitespace().any(|part| has_whole_segments(path, part))
    }

    /// Whether an import shows that this library is the one meant, of two that are written alike.
    pub fn is_told_by(&self, path: &str) -> bool {
        self.telltale_imports.split_ascii_whitespace().any(|part| has_whole_segments(path, part))
    }

    pub fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    /// A name may start a query in several ways, as ndb's `gql` does on a model and on the package.
    pub fn starts_named(&self, name: &str) -> impl Iterator<Item = &'static QueryStart> {
        self.starts.iter().filter(move |start| is_one_of(name, start.names))
    }

    /// The name of every call that can start a query.
    pub fn start_names(&self) -> impl Iterator<Item = &'static str> {
        self.starts.iter().flat_map(|start| start.names.split(' '))
    }

    pub fn method(&self, name: &str) -> Option<&'static QueryMethod> {
        self.methods.iter().find(|method| is_one_of(name, method.names))
    }

    pub fn option(&self, name: &str) -> Option<ArgumentRole> {
        let (_, role) = self.options.iter().find(|(names, _)| is_one_of(name, names))?;
        Some(*role)
    }

    pub fn builder(&self, name: &str) -> Option<ClauseBuilder> {
        let (_, builder) = self.builders.iter().find(|(names, _)| is_one_of(name, names))?;
        Some(*builder)
    }
}

/// Whether an import's path is that of goon, wherever a copy of it is kept.
pub fn is_goon(path: &str) -> bool {
    has_whole_segments(path, "mjibson/goon")
}

/// Whether `part` is in `path` from one slash or end to another. So `a/ndb` is in `x/a/ndb/b`, and
/// is not in `a/ndbx`.
fn has_whole_segments(path: &str, part: &str) -> bool {
    path.match_indices(part).any(|(start, _)| {
        let before = &path[..start];
        let after = &path[start + part.len()..];
        (before.is_empty() || before.ends_with('/')) && (after.is_empty() || after.starts_with('/'))
    })
}

impl OperatorSpelling {
    /// The spelling of a library that names its operators only by constants and methods.
    pub const NONE: Self = Self::exactly("");

    /// The spelling of a library that takes an operator only as an argument of its own.
    pub const fn exactly(symbols: &'static str) -> Self {
        Self { symbols, ignores_case: false, after_property: OperatorAfterProperty::Never }
    }

    pub fn accepts(&self, written: &str) -> bool {
        if self.ignores_case {
            return is_one_of(&written.to_ascii_lowercase(), self.symbols);
        }
        is_one_of(written, self.symbols)
    }
}

impl ArgumentRole {
    /// Whether it takes one positional argument. Every other role takes all that are left.
    pub fn takes_one_argument(self) -> bool {
        matches!(self, Self::Kind | Self::Ancestor | Self::Limit | Self::PageSize | Self::Ignored)
    }
}

impl FilterOp {
    pub const EQUAL: Self = Self::Compare(Cmp::Eq);

    /// Reads an operator that is written as a symbol in a string, or as the name of a constant.
    pub fn parse(word: &str) -> Option<Self> {
        let normalised = word.trim().to_ascii_uppercase().replace(['-', ' '], "_");
        Some(match normalised.as_str() {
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

// These make the rows of the tables, each on one line.

const fn start(
    names: &'static str,
    called_on: CalledOn,
    roles: &'static [ArgumentRole],
) -> QueryStart {
    QueryStart { names, called_on, roles }
}

/// A method with no roles, such as one that sets a cursor, leaves the query's shape as it is.
const fn adds(names: &'static str, roles: &'static [ArgumentRole]) -> QueryMethod {
    QueryMethod { names, effect: MethodEffect::Add, roles }
}

const fn replaces(names: &'static str, roles: &'static [ArgumentRole]) -> QueryMethod {
    QueryMethod { names, effect: MethodEffect::Replace, roles }
}

const fn copies(names: &'static str) -> QueryMethod {
    QueryMethod { names, effect: MethodEffect::Copy, roles: &[] }
}

const fn runs(names: &'static str, roles: &'static [ArgumentRole]) -> QueryMethod {
    QueryMethod { names, effect: MethodEffect::Run, roles }
}
