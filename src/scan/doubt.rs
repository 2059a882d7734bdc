//! The reasons why a site is unresolved, each with the words that the user reads.
//!
//! The analysis never fails. Where it loses track of a query, it keeps what it has read so far and
//! attaches one of these.

/// A reason why a site may have other shapes than those that were found.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Doubt {
    #[error("its kind is known only at run time")]
    Kind,
    #[error("a property's name is known only at run time")]
    Property,
    #[error("an operator is known only at run time")]
    Operator,
    #[error("a filter is made where it cannot be followed")]
    Filter,
    #[error("it takes options that cannot be followed")]
    Options,
    #[error("its GQL is put together at run time")]
    Gql,
    #[error("its GQL does not parse: {0}")]
    BadGql(String),
    #[error("its library will refuse its GQL: {0}")]
    Dialect(String),
    #[error("the GQL in its comment does not parse: {0}")]
    BadComment(String),
    #[error("it depends on the parameter `{0}`")]
    Parameter(String),
    #[error("it depends on the parameter `{0}`, and these are the shapes of the callers found")]
    Callers(String),
    #[error("the class {0} is not in the source, so its names are taken to be the stored ones")]
    Model(String),
    #[error("its model's base {0} is not in the source, and is taken to change no name")]
    Base(String),
    #[error("it is kept in the field `{0}`, where other code may add to it")]
    Kept(String),
    #[error("it is handed to `{0}`, which cannot be followed")]
    HandedTo(String),
    #[error("`{0}` is not a known method of a query")]
    Method(String),
    #[error("it passes through more calls than are followed")]
    TooDeep,
    #[error("its function is too long to follow to the end")]
    TooLong,
    #[error("it has more shapes than the limit of {}", crate::query::MAX_SHAPES)]
    TooManyShapes,
    #[error("its function has a syntax error")]
    SyntaxError,
}

impl Doubt {
    /// The parameter that the query depends on, if that is the reason.
    pub(super) fn parameter(&self) -> Option<&str> {
        match self {
            Self::Parameter(name) => Some(name),
            _ => None,
        }
    }

    /// Whether each shape that was found is complete, although there may be others. After any other
    /// doubt, the code may add to a shape before it runs it.
    pub(super) fn leaves_shapes_whole(&self) -> bool {
        self.makes_names_a_guess()
            || matches!(self, Self::Dialect(_) | Self::TooManyShapes | Self::Options)
    }

    /// Whether the kind and the properties may be stored under other names than the code's.
    pub(super) fn makes_names_a_guess(&self) -> bool {
        matches!(self, Self::Model(_) | Self::Base(_))
    }
}
