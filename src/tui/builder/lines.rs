//! The lines of the Filters pane: one for each clause of a statement, and for each side of an OR.
//!
//! A line that opens a choice or an arm says so, and what follows in the same arm is indented:
//!
//! ```text
//! where  a = 1                      WHERE a = 1
//! maybe  20%: b = 2                 [[20%: AND b = 2
//!        maybe c = 3                  [[AND c = 3]]]]
//! one of d = 4                      AND [[d = 4
//!        and e = 5                    AND e = 5
//! else   f = 6                        | (f = 6
//!     or g = 7                           OR g = 7)]]
//! ```

use crate::model::text::joined;
use crate::query::{
    Enclosure, Filter, Keyword, Paging, PlacedClause, Query, SelectList, Span, StatementTree,
    TreeClause,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineSubject {
    /// The clause at this index of the tree, or one side of it if it is an OR.
    Clause {
        index: usize,
        side: Option<usize>,
    },
    /// Stands for the kind of a statement that has none.
    EveryKind,
    AddFilter,
}

pub struct ClauseLine {
    pub subject: LineSubject,
    /// The word in the left column.
    pub lead: &'static str,
    pub text: String,
    /// Where it is in the GQL, if the shape that is shown has it.
    pub span: Option<Span>,
    pub is_switched_off: bool,
}

impl ClauseLine {
    fn new(subject: LineSubject, lead: &'static str, text: String) -> Self {
        Self { subject, lead, text, span: None, is_switched_off: false }
    }
}

/// The kind comes first, and the line that adds a filter last.
pub fn of(statement: &StatementTree) -> Vec<ClauseLine> {
    let placed = statement.clauses();
    let shown = statement.first_shape_indexes();
    let mut lines = Vec::new();
    if !placed.iter().any(|it| matches!(it.clause, TreeClause::From(_))) {
        lines.push(ClauseLine::new(LineSubject::EveryKind, "kind", "(every kind)".to_owned()));
    }

    for (index, current) in placed.iter().enumerate() {
        let mut own = lines_of_clause(index, &placed);
        // Diagnostics are about the first shape, so a clause outside it must not be marked by one.
        if shown.binary_search(&index).is_err() {
            own.iter_mut().for_each(|line| line.span = None);
        }
        let is_in_every_shape = current.enclosures.is_empty();
        match current.clause {
            // A plain `SELECT *` gets no line, and the kind's line is moved to the top.
            TreeClause::Select(list) if is_in_every_shape && *list == SelectList::default() => {}
            TreeClause::From(_) if is_in_every_shape => drop(lines.splice(0..0, own)),
            _ => lines.extend(own),
        }
    }

    lines.push(ClauseLine::new(LineSubject::AddFilter, "+", "add a filter".to_owned()));
    lines
}

fn lines_of_clause(index: usize, placed: &[PlacedClause<'_>]) -> Vec<ClauseLine> {
    let current = &placed[index];
    let (lead, prefix) = lead_and_prefix(current, &placed[..index]);

    let TreeClause::Filter(Filter::Or(sides)) = current.clause else {
        let (text, span) = text_and_span(current.clause);
        let subject = LineSubject::Clause { index, side: None };
        let is_switched_off = current.clause.is_switched_off();
        return vec![ClauseLine { subject, lead, text: prefix + &text, span, is_switched_off }];
    };

    let mut lines = Vec::new();
    for (side, filter) in sides.iter().enumerate() {
        let subject = LineSubject::Clause { index, side: Some(side) };
        let line = if side == 0 {
            ClauseLine::new(subject, lead, format!("{prefix}{filter}"))
        } else {
            ClauseLine::new(subject, "    or", filter.to_string())
        };
        lines.push(ClauseLine { span: Some(filter.span()), ..line });
    }
    lines
}

/// The word in the left column, and what goes between that and the clause's own text.
fn lead_and_prefix(
    current: &PlacedClause<'_>,
    before: &[PlacedClause<'_>],
) -> (&'static str, String) {
    let keyword = keyword_of(current.clause, before);
    if current.enclosures.is_empty() {
        return (keyword, String::new());
    }

    // These are the arms that the clause before it is in too.
    let previous = before.last().map(|it| &it.enclosures[..]).unwrap_or_default();
    let continued = current.enclosures.iter().zip(previous).take_while(|(a, b)| a == b).count();

    let mut lead = "";
    let mut prefix = "  ".repeat(continued.saturating_sub(1));
    for (depth, enclosure) in current.enclosures.iter().enumerate().skip(continued) {
        let sibling = if depth == continued { previous.get(depth) } else { None };
        let word = opening_word(enclosure, sibling);
        if depth == 0 {
            lead = word;
        } else {
            prefix += &format!("{word} ");
        }
        if let Some(percent) = enclosure.percent {
            prefix += &format!("{percent}%: ");
        }
    }

    let opens_arm = continued < current.enclosures.len();
    match current.clause {
        TreeClause::Filter(_) if opens_arm => {}
        TreeClause::Filter(_) => prefix += "and ",
        TreeClause::Sort(_) if opens_arm => prefix += "sort ",
        _ => prefix += &format!("{keyword} "),
    }
    (lead, prefix)
}

/// `sibling` is what the clause before is in, at the same depth of the same list.
fn opening_word(enclosure: &Enclosure, sibling: Option<&Enclosure>) -> &'static str {
    if enclosure.is_optional {
        "maybe"
    } else if sibling.is_some_and(|sibling| sibling.is_in_same_choice(enclosure)) {
        "else"
    } else {
        "one of"
    }
}

/// The word for a clause that is in no brackets.
fn keyword_of(clause: &TreeClause, before: &[PlacedClause<'_>]) -> &'static str {
    let previous = before.iter().rev().map(|it| it.clause).find(|it| !it.is_switched_off());
    let continues_list = previous.is_some_and(|previous| previous.kind() == clause.kind());
    match clause {
        TreeClause::Select(_) => "select",
        TreeClause::From(_) => "kind",
        TreeClause::Filter(_) if continues_list => "and",
        TreeClause::Filter(_) => "where",
        TreeClause::SwitchedOff(_) => "off",
        TreeClause::Sort(_) if continues_list => "then",
        TreeClause::Sort(_) => "sort",
        TreeClause::Paging(_) => "limit",
    }
}

fn text_and_span(clause: &TreeClause) -> (String, Option<Span>) {
    match clause {
        TreeClause::Select(list) if list.aggregates.is_empty() => {
            let query = Query::of_clauses(&Default::default(), [clause]);
            (query.selection(), query.projection().map(|it| it.span).reduce(Span::to))
        }
        TreeClause::Select(list) => {
            let span = list.aggregates.iter().map(|it| it.span).reduce(Span::to);
            (joined(&list.aggregates, ", "), span)
        }
        TreeClause::From(kind) => (kind.name.clone(), Some(kind.span)),
        TreeClause::Filter(filter) => (filter.to_string(), Some(filter.span())),
        TreeClause::SwitchedOff(filter) => (filter.to_string(), None),
        TreeClause::Sort(sort) => (sort.to_string(), Some(sort.span)),
        TreeClause::Paging(paging) => (paging_text(paging), Some(paging.offset_span)),
    }
}

fn paging_text(paging: &Paging) -> String {
    let limit = paging.terms(Keyword::Limit).join(", ");
    let offset = paging.terms(Keyword::Offset);
    if offset.is_empty() { limit } else { format!("{limit} offset {}", offset.join(" + ")) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::{Defaults, Template};

    #[test]
    fn each_line_says_which_choices_it_opens() {
        let gql = "SELECT * FROM K WHERE a = 1 [[20%: AND b = 2 [[AND c = 3]]]] \
            AND [[d = 4 AND e = 5 | (f = 6 OR g = 7)]] ORDER BY [[x, y | 5%: z]] [[LIMIT 5]]";
        let template = Template::parse(gql, &Defaults::default());
        let lines = of(template.tree().unwrap());
        let shown: Vec<_> = lines.iter().map(|it| format!("{:<7}{}", it.lead, it.text)).collect();
        let expected = [
            "kind   K",
            "where  a = 1",
            "maybe  20%: b = 2",
            "       maybe c = 3",
            "one of d = 4",
            "       and e = 5",
            "else   f = 6",
            "    or g = 7",
            "one of sort x",
            "       then y",
            "else   5%: sort z",
            "maybe  limit 5",
            "+      add a filter",
        ];
        assert_eq!(shown, expected);
    }
}
