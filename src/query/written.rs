//! A query as it comes in: its tree, and the text that the tree's spans point into.

use std::sync::Arc;

use super::{
    Aggregate, Dialect, Filter, Ident, Paging, Query, Select, Span, Spelling, SyntaxError, parser,
    template,
};
use crate::model::Partition;

/// What GQL may leave unsaid.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Defaults {
    /// The kind of text that starts at WHERE or ORDER BY.
    pub kind: Option<String>,
    /// The partition of the query, and of the keys in it that name none.
    pub partition: Partition,
    pub dialect: Dialect,
}

impl Defaults {
    pub fn within(partition: &Partition) -> Self {
        Self { partition: partition.clone(), ..Self::default() }
    }
}

#[derive(Clone, Debug)]
pub struct Written {
    pub text: Arc<str>,
    pub query: Result<Query, SyntaxError>,
    pub spellings: Vec<(Span, Spelling)>,
}

impl Written {
    /// Text with choices in it gives its first shape, which has every optional clause.
    pub fn parse(text: &str, defaults: &Defaults) -> Self {
        template::first_shape(text, defaults)
    }

    /// Parses `shape`, which is `text` itself or `text` with some of it blanked out. Brackets have
    /// no meaning here.
    pub fn plain(text: Arc<str>, shape: &str, defaults: &Defaults) -> Self {
        let (query, spellings) = parser::statement(shape, defaults);
        Self { text, query, spellings }
    }
}

impl Query {
    /// What text beside this query may leave unsaid.
    pub fn defaults(&self) -> Defaults {
        Defaults { kind: self.kind_name().map(str::to_owned), ..Defaults::within(&self.partition) }
    }
}

/// The text is for showing, and is never read back.
impl From<Query> for Written {
    fn from(mut query: Query) -> Self {
        let text = query.to_string();
        SpanLocator { text: &text, from: 0 }.query(&mut query);
        Self { text: text.into(), query: Ok(query), spellings: Vec::new() }
    }
}

/// Points each part's span at the place where it is printed. Parts must be visited in the order
/// that they are printed.
pub(super) struct SpanLocator<'a> {
    pub text: &'a str,
    /// The byte at which the search for the next part starts.
    pub from: usize,
}

impl SpanLocator<'_> {
    /// The span is empty if the part is not there.
    pub fn find(&mut self, part: impl ToString) -> Span {
        let part = part.to_string();
        let Some(offset) = self.text[self.from..].find(&part) else { return Span::default() };
        let start = self.from + offset;
        self.from = start + part.len();
        Span { start, end: self.from }
    }

    fn query(&mut self, query: &mut Query) {
        self.selection(&mut query.aggregates, &mut query.distinct_on, &mut query.select);
        if let Some(kind) = &mut query.kind {
            // Each keyword is passed over first, so that a name is not found in the text before it.
            self.find(" FROM ");
            kind.span = self.find(&kind.name);
        }
        self.filter(&mut query.filter);
        if !query.order.is_empty() {
            self.find(" ORDER BY ");
        }
        for sort in &mut query.order {
            sort.span = self.find(&*sort);
        }
        self.paging(&mut query.paging);
    }

    pub fn selection(
        &mut self,
        aggregates: &mut [Aggregate],
        distinct_on: &mut [Ident],
        select: &mut Select,
    ) {
        // A name could be found inside the opening keyword, so that is passed over.
        self.find(' ');
        for aggregate in aggregates {
            aggregate.span = self.find(&*aggregate);
        }
        for property in distinct_on {
            property.span = self.find(&property.name);
        }
        if let Select::Properties(properties) = select {
            for property in properties {
                property.span = self.find(&property.name);
            }
        }
    }

    pub fn filter(&mut self, filter: &mut Filter) {
        match filter {
            Filter::Test(test) => test.span = self.find(&*test),
            Filter::And(parts) | Filter::Or(parts) => {
                for part in parts {
                    self.filter(part);
                }
            }
            Filter::Not(inner, span) => {
                let keyword = self.find("NOT ");
                self.filter(inner);
                *span = keyword.to(inner.span());
            }
        }
    }

    pub fn paging(&mut self, paging: &mut Paging) {
        paging.limit_span = self.find("LIMIT");
        paging.offset_span = self.find("OFFSET");
    }
}
