//! The query tree, GQL to and from it, and what a query means for one entity.
//! Nothing here knows profiles or indexes.
//!
//! A [`Query`] is one question. A [`Template`] is a statement whose choices make several queries,
//! its shapes. Text becomes either through `lexer` and `parser`, and comes back through `print`.

mod area;
mod bind;
pub mod calendar;
mod dialect;
mod eval;
mod filter;
mod keys;
pub mod lexer;
mod literal;
mod logic;
mod matcher;
mod meaning;
mod models;
mod paging;
mod parameter;
mod parser;
pub mod pattern;
mod print;
mod source;
mod template;
mod tree;
mod value_set;
mod workload;
mod written;

#[cfg(test)]
mod tests;

pub use area::{Area, Location, Rectangle};
pub use bind::Bindings;
pub use dialect::Dialect;
pub use eval::{Evaluator, Row};
pub use filter::{Cmp, Filter, Op, Operand, Test};
pub use keys::{parse_full_key, parse_key};
pub use matcher::Matcher;
pub use models::{DeclaredKinds, DeclaredProperty, DeclaredType};
pub use paging::{Cursor, Keyword, Paging};
pub use parameter::{Parameter, Role};
pub use parser::{
    Expected, MAX_BYTES, Spelling, SyntaxError, expectations, parse_filter, parse_value,
    parse_value_in,
};
pub use print::{Literal, quote_kind, quote_name, quote_text};
pub use source::{
    BlindCause, BlindSpot, Certainty, Excerpt, Reach, Refusal, RefusalCause, Source, Unindexed,
};
pub use template::{
    Choice, ChoiceArm, Enclosure, MAX_SHAPES, PlacedClause, SelectList, Shape, StatementTree,
    Template, TreeClause, TreeNode,
};
pub use tree::{Aggregate, Function, Ident, Query, Select, Sort, Span};
pub use value_set::{Interval, ValueSet};
pub use workload::{Observed, Statement, Workload};
pub use written::{Defaults, Written};
