//! Decodes a query that the code writes as GQL.
//!
//! The text may have *holes*, which are its pieces that are not known. Each is replaced by a
//! binding, along with any quotes around it:
//!
//! ```text
//! "SELECT * FROM Book WHERE title = '%s'" % title   →   SELECT * FROM Book WHERE title = @value_1
//! ```
//!
//! If the result parses, every hole was a value and the shape is exact. If it does not, some hole
//! was a name or a clause, and the query is unresolved.

use super::{QueryDecoder, UNKNOWN_KIND};
use crate::query::{Defaults, Query, Select, Written};
use crate::scan::Doubt;
use crate::scan::libraries::ArgumentRole;
use crate::scan::symbolic::{Symbolic, SymbolicValue};

struct GqlWithHoles<'s> {
    text: String,
    holes: Vec<SymbolicValue<'s>>,
}

impl<'s> QueryDecoder<'_, 's> {
    /// `role` says whether the text is a whole statement, or only the part from WHERE on.
    pub(super) fn set_from_gql(&mut self, role: ArgumentRole, values: &[SymbolicValue<'s>]) {
        let Some(value) = values.iter().find(|value| !is_result_type(value)) else { return };
        let GqlWithHoles { mut text, holes } = self.gql_text(value);
        if role == ArgumentRole::GqlTail
            && let Some(kind) = self.query.kind_name()
        {
            text = format!("{} {text}", Query::of_kind(kind));
        }

        match Written::parse(&text, &Defaults::default()).query {
            Ok(query) => {
                // The bindings that fill the holes may be foreign to the library's dialect.
                if holes.is_empty() {
                    self.check_dialect(&text);
                }
                self.adopt(query);
            }
            Err(error) => {
                match holes.first() {
                    Some(hole) => self.add_doubt(Doubt::Gql, hole),
                    None => self.doubts.push(Doubt::BadGql(error.message)),
                }
                self.query.kind.get_or_insert(UNKNOWN_KIND.into());
            }
        }
    }

    fn gql_text(&mut self, value: &SymbolicValue<'s>) -> GqlWithHoles<'s> {
        let mut holes = Vec::new();
        let mut text = self.path.text_with_holes(value, &mut |hole| {
            holes.push(hole.clone());
            hole_marker(holes.len())
        });

        for number in 1..=holes.len() {
            let marker = hole_marker(number);
            text = text.replace(&format!("'{marker}'"), &marker);
            text = text.replace(&format!("\"{marker}\""), &marker);
            text = text.replace(&marker, &format!("@value_{number}"));
        }
        GqlWithHoles { text, holes }
    }

    /// dslens reads more GQL than any one library does, so the library may yet refuse this text.
    fn check_dialect(&mut self, text: &str) {
        let defaults = Defaults { dialect: self.library.dialect(), ..Defaults::default() };
        if let Err(error) = Written::parse(text, &defaults).query {
            self.doubts.push(Doubt::Dialect(error.message));
        }
    }

    /// Takes a parsed query as the start, to which later steps may add.
    fn adopt(&mut self, query: Query) {
        self.clear(ArgumentRole::Gql);
        self.add_filters(ArgumentRole::Gql, [query.filter.clone()]);
        self.projection = query.projection().map(|property| property.name.clone()).collect();
        self.is_keys_only = query.select == Select::Keys;
        self.query = query;
    }
}

/// The closing underscore keeps the marker of hole 1 from being found in that of hole 10.
fn hole_marker(number: usize) -> String {
    format!("@hole{number}_")
}

/// Java's `newGqlQueryBuilder` may be given a `ResultType` before its text.
fn is_result_type(value: &Symbolic<'_>) -> bool {
    matches!(value, Symbolic::Symbol(path, _) if path.contains("ResultType"))
}
