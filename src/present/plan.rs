//! The tree of operators that ran, and advice on its costliest.

use super::Alignment::{Left, Right};
use super::Table;
use crate::exec::{Node, Operator, ScanReach};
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
    let mut rows = vec![OutlineRow { lead: String::new(), label: label(node, parent), node }];
    for (position, child) in node.children.iter().enumerate() {
        let is_last = position + 1 == node.children.len();
        // The child's own row gets a branch, and the rows under it get the trunk beside them.
        let mut lead = if is_last { "└ " } else { "├ " };
        for mut row in outline_under(child, Some(node)) {
            row.lead.insert_str(0, lead);
            rows.push(row);
            lead = if is_last { "  " } else { "│ " };
        }
    }
    rows
}

pub fn label(node: &Node, parent: Option<&Node>) -> String {
    let children = node.children.len() as u64;
    match &node.operator {
        Operator::Scan(reach) => {
            let merged = match parent {
                Some(Node { operator: Operator::ZigZag, children, .. }) => &children[..],
                _ => &[],
            };
            scan_label(reach, merged.iter().filter_map(Node::reach))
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
pub fn scan_label<'a>(reach: &ScanReach, merged: impl Iterator<Item = &'a ScanReach>) -> String {
    let mut parts = equalities(&reach.scan);
    if parts.len() > 1 {
        let of_every_scan: Vec<_> = merged.flat_map(|other| equalities(&other.scan)).collect();
        parts.sort_by_key(|part| of_every_scan.iter().filter(|other| *other == part).count());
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

/// What a scan holds fixed: its ancestor, and the value of each of its leading columns.
fn equalities(Scan { index, prefix }: &Scan) -> Vec<String> {
    let mut values = prefix.iter();
    let mut parts = Vec::new();
    if index.ancestor
        && let Some(key) = values.next()
    {
        parts.push(format!("under {}", Literal(key)));
    }
    for (column, value) in index.columns.iter().zip(values) {
        parts.push(format!("{} = {}", quote_name(&column.name), Literal(value)));
    }
    parts
}

/// Whether a merge scans one index twice, as it does for two values of one list.
fn scans_one_list(merge: &Node) -> bool {
    let indexes: Vec<_> =
        merge.children.iter().map(|child| child.reach().map(|reach| &reach.scan.index)).collect();
    indexes.windows(2).any(|pair| pair[0] == pair[1])
}

/// What to do about the costliest operator.
pub fn advice(node: &Node) -> &'static str {
    match node.operator {
        // A composite index is no advice here, since it would multiply the list by itself.
        Operator::ZigZag if scans_one_list(node) => {
            "each of these values is common, and they are rare together; longer n-grams or a \
             combined token would skip more"
        }
        Operator::ZigZag => {
            "most entries match only some filters; a composite index on them would read one for \
             each row"
        }
        Operator::Sieve(_) => {
            "most entries fail a later range; put the most selective range first in the index"
        }
        Operator::Residual(_) => {
            "most entities are fetched only to be discarded; a recipe can move this filter into \
             an index"
        }
        Operator::Union => {
            "the branches overlap; a flag or a bitmask list would find each row once"
        }
        Operator::Subqueries(_) => {
            "most rows fetched are repeats or lie past the page; a flag or a bitmask list would \
             need one query"
        }
        Operator::Scan(_) | Operator::LookUp | Operator::ClientSort(_) => {
            "the longest scan; little is wasted, so only a LIMIT or another filter shortens it"
        }
    }
}
