//! The tree of operators that ran, and advice on its costliest.

use super::Alignment::{Left, Right};
use super::Table;
use crate::exec::{Node, Operator, Reach};
use crate::model::text::{clipped, counted, joined, thousands};
use crate::plan::{Merge, Scan};
use crate::query::{Interval, Literal, quote_name};

/// One operator's line in the drawn tree.
pub struct OutlineRow<'a> {
    /// The tree lines that lead to it.
    pub lead: String,
    pub label: String,
    pub node: &'a Node,
}

/// A longer label would push the figures off a terminal.
const MAX_LABEL_WIDTH: usize = 72;

/// The tree with each operator's counts, and a mark beside the costliest.
pub fn table(tree: &Node) -> Table {
    let costliest = costliest_of_several(tree);
    let mut table =
        Table::new([("", Left), ("entries", Right), ("seeks", Right), ("rows", Right), ("", Left)]);
    for OutlineRow { lead, label, node } in outline(tree) {
        let is_costliest = costliest.is_some_and(|costliest| std::ptr::eq(costliest, node));
        table.push([
            &clipped(&format!("{lead}{label}"), MAX_LABEL_WIDTH) as &str,
            &thousands(node.entries),
            &thousands(node.seeks),
            &thousands(node.rows),
            if is_costliest { "◂" } else { "" },
        ]);
    }
    table
}

/// The operator that does the most work for nothing. A plan of one operator has none to single out.
pub fn costliest_of_several(tree: &Node) -> Option<&Node> {
    if tree.children.is_empty() { None } else { tree.costliest() }
}

/// The operators, depth first.
pub fn outline(tree: &Node) -> Vec<OutlineRow<'_>> {
    outline_under(tree, None)
}

fn outline_under<'a>(node: &'a Node, parent: Option<&Node>) -> Vec<OutlineRow<'a>> {
    let mut lines = vec![OutlineRow { lead: String::new(), label: label(node, parent), node }];
    for (at, child) in node.children.iter().enumerate() {
        let (first, rest) =
            if at + 1 == node.children.len() { ("└ ", "  ") } else { ("├ ", "│ ") };
        for (number, mut line) in outline_under(child, Some(node)).into_iter().enumerate() {
            line.lead.insert_str(0, if number == 0 { first } else { rest });
            lines.push(line);
        }
    }
    lines
}

pub fn label(node: &Node, parent: Option<&Node>) -> String {
    let children = node.children.len() as u64;
    match &node.operator {
        Operator::Scan(reach) => {
            let merge = parent.filter(|parent| matches!(parent.operator, Operator::ZigZag));
            scan_label(
                reach,
                merge.into_iter().flat_map(|merge| &merge.children).filter_map(Node::reach),
            )
        }
        Operator::ZigZag => format!("zig-zag merge of {}", counted(children, "scan")),
        Operator::Sieve(filter) => format!("keep entries with {filter}"),
        Operator::Union if children == 0 => {
            "nothing to scan: no value can meet the filters".to_owned()
        }
        Operator::Union => format!("union of {}", counted(children, "range")),
        Operator::Subqueries(Merge::InOrder) => {
            format!("{} merged in order", counted(children, "subquery"))
        }
        Operator::Subqueries(Merge::InTurn) => {
            format!("{} run in turn", counted(children, "subquery"))
        }
        Operator::LookUp => "look up by key".to_owned(),
        Operator::Residual(filter) => format!("residual {filter}"),
        Operator::ClientSort(sorts) => format!("sort in the client by {}", joined(sorts, ", ")),
    }
}

/// What sets the scan apart from those `merged` with it comes first, since labels get cut short.
pub fn scan_label<'a>(reach: &Reach, merged: impl Iterator<Item = &'a Reach>) -> String {
    let mut parts = held(&reach.scan);
    if parts.len() > 1 {
        let all: Vec<_> = merged.flat_map(|other| held(&other.scan)).collect();
        parts.sort_by_key(|part| all.iter().filter(|other| *other == part).count());
    }
    if reach.interval != Interval::ALL {
        parts.push(reach.interval.to_filter(&reach.column).to_string());
    }
    parts.extend(reach.under.iter().map(|key| format!("under {key}")));
    let index = &reach.scan.index;
    match (&parts[..], &index.columns[..]) {
        ([], []) => format!("every {} by key", index.kind),
        ([], columns) => format!("every {} by {}", index.kind, joined(columns, ", ")),
        _ => parts.join(" AND "),
    }
}

fn held(Scan { index, prefix }: &Scan) -> Vec<String> {
    let (ancestor, equal) = prefix.split_at(prefix.len().min(index.ancestor.into()));
    let mut parts: Vec<_> = ancestor.iter().map(|key| format!("under {}", Literal(key))).collect();
    for (column, value) in index.columns.iter().zip(equal) {
        parts.push(format!("{} = {}", quote_name(&column.name), Literal(value)));
    }
    parts
}

/// What to do about the costliest operator.
pub fn advice(node: &Node) -> &'static str {
    let index = |child: &Node| child.reach().map(|reach| reach.scan.index.clone());
    // Then a composite index would multiply the list by itself.
    let scans_one_list = node.children.windows(2).any(|pair| index(&pair[0]) == index(&pair[1]));
    match node.operator {
        Operator::ZigZag if scans_one_list => {
            "each of these values is common, and they are rare together; longer n-grams or a combined token would skip more"
        }
        Operator::ZigZag => {
            "most entries match only some filters; a composite index on them would read one for each row"
        }
        Operator::Sieve(_) => {
            "most entries fail a later range; put the most selective range first in the index"
        }
        Operator::Residual(_) => {
            "most entities are fetched only to be discarded; a recipe can move this filter into an index"
        }
        Operator::Union => {
            "the branches overlap; a flag or a bitmask list would find each row once"
        }
        Operator::Subqueries(_) => {
            "most rows fetched are repeats or lie past the page; a flag or a bitmask list would need one query"
        }
        Operator::Scan(_) | Operator::LookUp | Operator::ClientSort(_) => {
            "the longest scan; little is wasted, so only a LIMIT or another filter shortens it"
        }
    }
}
