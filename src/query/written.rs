//! A query as it comes in: its tree, and the text that the tree's spans point into.

use std::sync::Arc;

use super::{Dialect, Filter, Query, Select, Span, Spelling, SyntaxError, Template, parser};
use crate::model::Partition;

/// What GQL may leave unsaid.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Defaults {
    /// For text that starts at WHERE or ORDER BY.
    pub kind: Option<String>,
    /// Of the query, and of the keys in it that name none.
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
        Template::with_first(1, text, defaults).shapes.remove(0).written
    }

    /// `read` is the text with any choices made.
    pub fn plain(text: Arc<str>, read: &str, defaults: &Defaults) -> Self {
        let (query, spellings) = parser::statement(read, defaults);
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
        Locator { text: &text, from: 0 }.query(&mut query);
        Self { text: text.into(), query: Ok(query), spellings: Vec::new() }
    }
}

/// Points each part's span at the place where it is printed. Parts are visited in printed order.
struct Locator<'a> {
    text: &'a str,
    from: usize,
}

impl Locator<'_> {
    fn find(&mut self, part: impl ToString) -> Span {
        let part = part.to_string();
        let Some(offset) = self.text[self.from..].find(&part) else { return Span::default() };
        let start = self.from + offset;
        self.from = start + part.len();
        Span { start, end: self.from }
    }

    fn query(&mut self, query: &mut Query) {
        self.find(' ');
        for aggregate in &mut query.aggregates {
            aggregate.span = self.find(&*aggregate);
        }
        let projected = match &mut query.select {
            Select::Properties(properties) => &mut properties[..],
            Select::Entities | Select::Keys => &mut [],
        };
        for property in query.distinct_on.iter_mut().chain(projected) {
            property.span = self.find(&property.name);
        }
        if let Some(kind) = &mut query.kind {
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
        query.paging.limit_span = self.find("LIMIT");
        query.paging.offset_span = self.find("OFFSET");
    }

    fn filter(&mut self, filter: &mut Filter) {
        match filter {
            Filter::Test(test) => test.span = self.find(&*test),
            Filter::And(parts) | Filter::Or(parts) => {
                parts.iter_mut().for_each(|part| self.filter(part));
            }
            Filter::Not(inner, span) => {
                let keyword = self.find("NOT ");
                self.filter(inner);
                *span = keyword.to(inner.span());
            }
        }
    }
}
