//! The query tree, GQL to and from it, and what a query means for one entity.
//! Nothing here knows profiles or indexes.

mod bind;
pub mod calendar;
mod eval;
pub mod lexer;
mod literal;
mod logic;
mod parser;
pub mod pattern;
mod print;
mod tree;
mod value_set;

pub use bind::Bindings;
pub use eval::{Evaluator, Matcher};
pub use parser::{
    Expected, MAX_BYTES, Parsed, Spelling, SyntaxError, expectations, parse, parse_filter,
    parse_value,
};
pub use print::{Literal, quote_name};
pub use tree::{
    Aggregate, Cmp, Filter, Function, Ident, Op, Operand, Position, Query, Select, Sort, Span, Test,
};
pub use value_set::{Interval, ValueSet};
