//! A statement's tree as GQL with brackets, on one line.
//!
//! Filters and sorts are lists: a keyword, and then items with a joiner between them. Reading a
//! shape drops a keyword or a joiner that is left with nothing, so the printer need only make sure
//! that no shape lacks one. An optional node takes its joiner inside, and a one-of leaves it outside:
//!
//! ```text
//! WHERE [[a = 1]] [[AND b = 2]] AND [[c = 3 | d = 4]] [[ORDER BY x]]
//! ```
//!
//! If a list starts inside a choice and goes on after it, every arm must write the keyword:
//!
//! ```text
//! WHERE [[a > 1 ORDER BY a | b = 2 ORDER BY]], x
//! ```

use std::fmt;

use super::{ChoiceArm, ClauseKind, SelectList, StatementTree, TreeClause, TreeNode};
use crate::model::unique;
use crate::query::Span;
use crate::query::print::{GqlPrinter, quote_kind};
use crate::query::written::SpanLocator;

impl fmt::Display for StatementTree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut live = self.clone();
        live.drop_switched_off();
        f.write_str(&live.print_and_locate())
    }
}

impl StatementTree {
    /// Prints a tree with nothing switched off, and points its clauses' spans into that text.
    pub(super) fn print_and_locate(&mut self) -> String {
        let (text, spans) = self.print();
        for (clause, span) in self.clauses_mut().into_iter().zip(spans) {
            let mut locator = SpanLocator { text: &text[..span.end], from: span.start };
            match clause {
                TreeClause::Select(list) => {
                    locator.selection(
                        &mut list.aggregates,
                        &mut list.distinct_on,
                        &mut list.select,
                    );
                }
                TreeClause::From(kind) => kind.span = span,
                TreeClause::Filter(filter) => locator.filter(filter),
                TreeClause::SwitchedOff(_) => {}
                TreeClause::Sort(sort) => sort.span = span,
                TreeClause::Paging(paging) => locator.paging(paging),
            }
        }
        text
    }

    /// The text, and the span of each clause in it.
    fn print(&self) -> (String, Vec<Span>) {
        let mut kinds = Vec::new();
        for placed in self.clauses() {
            if let TreeClause::From(kind) = placed.clause {
                kinds.push(kind.name.as_str());
            }
        }
        let mut kinds = unique(kinds);
        // A shape with no kind strips no `Kind.` from a path, so it counts as a kind of its own.
        if !self.nodes.iter().any(|node| matches!(node, TreeNode::Clause(TreeClause::From(_)))) {
            kinds.push("");
        }

        let always_aggregates = self.always_aggregates();
        let is_in_namespace = !self.partition.namespace.is_empty();
        let mut printer = TreePrinter {
            gql: GqlPrinter { kinds: &kinds, is_in_namespace },
            always_aggregates,
            text: String::new(),
            spans: Vec::new(),
            list: ListState::default(),
        };
        printer.nodes(&self.nodes, None);
        if always_aggregates {
            printer.word(")");
        }
        (printer.text, printer.spans)
    }

    /// Whether every shape is an aggregation, so that one `)` at the very end closes them all.
    pub(super) fn always_aggregates(&self) -> bool {
        let mut has_select = false;
        for placed in self.clauses() {
            match placed.clause {
                TreeClause::Select(list) if list.aggregates.is_empty() => return false,
                TreeClause::Select(_) => has_select = true,
                _ => {}
            }
        }
        has_select
    }
}

impl SelectList {
    /// Whether it aggregates over a projection, which only `AGGREGATE … OVER (SELECT …)` can say.
    pub(super) fn needs_parentheses(&self) -> bool {
        let without_aggregates = Self { aggregates: Vec::new(), ..self.clone() };
        !self.aggregates.is_empty() && without_aggregates != Self::default()
    }
}

/// The keyword that starts a list of these clauses, and the joiner between two of them.
fn list_words(kind: ClauseKind) -> Option<(&'static str, &'static str)> {
    match kind {
        ClauseKind::Filter => Some(("WHERE", "AND")),
        ClauseKind::Sort => Some(("ORDER BY", ",")),
        ClauseKind::Select | ClauseKind::From | ClauseKind::Paging => None,
    }
}

/// What holds at the end of the text so far, for every shape that reaches it.
#[derive(Clone, Copy, Default)]
struct ListState {
    /// The list whose keyword was written last.
    started: Option<ClauseKind>,
    /// Whether an item may have been written since that keyword or since the last joiner.
    needs_joiner: bool,
}

struct TreePrinter<'a> {
    gql: GqlPrinter<'a>,
    always_aggregates: bool,
    text: String,
    /// Of each clause that has been printed.
    spans: Vec<Span>,
    list: ListState,
}

impl TreePrinter<'_> {
    /// Writes some text, with a space before it where one belongs.
    fn word(&mut self, word: &str) -> Span {
        let is_at_opening = self.text.is_empty() || self.text.ends_with("[[");
        if !is_at_opening && !matches!(word, "," | "]]" | ")") {
            self.text.push(' ');
        }
        let start = self.text.len();
        self.text.push_str(word);
        Span { start, end: self.text.len() }
    }

    /// Writes the list's keyword, unless that has been done.
    fn start_list(&mut self, kind: ClauseKind) {
        if let Some((keyword, _)) = list_words(kind)
            && self.list.started != Some(kind)
        {
            self.word(keyword);
            self.list = ListState { started: Some(kind), needs_joiner: false };
        }
    }

    /// Writes the keyword or the joiner that must come before a clause of this kind.
    fn lead_in(&mut self, kind: ClauseKind) {
        self.start_list(kind);
        if let Some((_, joiner)) = list_words(kind)
            && self.list.needs_joiner
        {
            self.word(joiner);
            self.list.needs_joiner = false;
        }
    }

    /// `kind_after` is that of the first clause after all these nodes.
    fn nodes(&mut self, nodes: &[TreeNode], kind_after: Option<ClauseKind>) {
        for (position, node) in nodes.iter().enumerate() {
            match node {
                TreeNode::Clause(clause) => self.clause(clause),
                choice => {
                    let next_kind = nodes[position + 1..].iter().find_map(TreeNode::first_kind);
                    self.choice(choice, next_kind.or(kind_after));
                }
            }
        }

        let opened_parenthesis = nodes.iter().any(|node| {
            matches!(node, TreeNode::Clause(TreeClause::Select(list)) if list.needs_parentheses())
        });
        if opened_parenthesis && !self.always_aggregates {
            self.word(")");
        }
    }

    fn clause(&mut self, clause: &TreeClause) {
        self.lead_in(clause.kind());
        let text = match clause {
            TreeClause::Select(list) => self.select_list(list),
            TreeClause::From(kind) => {
                self.word("FROM");
                quote_kind(&kind.name)
            }
            TreeClause::Filter(filter) | TreeClause::SwitchedOff(filter) => {
                self.gql.conjunct(filter)
            }
            TreeClause::Sort(sort) => self.gql.sort(sort),
            TreeClause::Paging(paging) => paging.to_string(),
        };
        let span = self.word(&text);
        self.spans.push(span);
        self.list.needs_joiner = true;
    }

    fn select_list(&self, list: &SelectList) -> String {
        let selection = self.gql.selection(&list.select, &list.distinct_on);
        let aggregates = self.gql.aggregates(&list.aggregates);
        if list.aggregates.is_empty() {
            format!("SELECT {selection}")
        } else if self.always_aggregates || list.needs_parentheses() {
            format!("AGGREGATE {aggregates} OVER (SELECT {selection}")
        } else {
            format!("SELECT {aggregates}")
        }
    }

    /// Writes a choice with its brackets. `kind_after` is the kind of the first clause after it.
    fn choice(&mut self, choice: &TreeNode, kind_after: Option<ClauseKind>) {
        let is_optional = matches!(choice, TreeNode::Optional(_));
        match choice.first_kind() {
            // The last sorts take their keyword inside, as in `[[ORDER BY x]]`.
            Some(ClauseKind::Sort) if is_optional && kind_after != Some(ClauseKind::Sort) => {}
            Some(kind) if is_optional => self.start_list(kind),
            Some(kind) => self.lead_in(kind),
            None => {}
        }

        let before = self.list;
        // If a list starts inside the choice and goes on after it, every arm must write its
        // keyword.
        let list_that_goes_on = kind_after.filter(|kind| {
            let starts_inside = choice.last_kind() == Some(*kind) && before.started != Some(*kind);
            starts_inside && list_words(*kind).is_some()
        });
        let mut arms: Vec<_> = choice.arms().iter().collect();
        let left_out = ChoiceArm::default();
        // The shape that leaves the node out needs the keyword too, so it gets an arm of its own.
        if is_optional && list_that_goes_on.is_some() {
            arms.push(&left_out);
        }

        for (index, arm) in arms.into_iter().enumerate() {
            self.list = before;
            self.word(if index == 0 { "[[" } else { "|" });
            if let Some(percent) = arm.percent {
                self.word(&format!("{percent}%:"));
            }
            self.nodes(&arm.nodes, kind_after);
            if let Some(kind) = list_that_goes_on {
                self.start_list(kind);
            }
        }
        self.word("]]");

        self.list = ListState {
            started: list_that_goes_on.or(before.started),
            needs_joiner: before.needs_joiner || choice.first_kind().is_some(),
        };
    }
}
