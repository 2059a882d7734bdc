//! Moves about in tree-sitter's trees. A *field* is a grammar's label for a node's child, such as
//! the `condition` of an `if_statement`.

use tree_sitter::Node;

/// The line where a node starts, counted from 1.
pub fn line_of(node: Node<'_>) -> u32 {
    node.start_position().row as u32 + 1
}

/// A node's children, without comments and punctuation. Error nodes are kept, since a query may be
/// inside one.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    let mut cursor = node.walk();
    node.named_children(&mut cursor).filter(|child| !child.is_extra() || child.is_error()).collect()
}

/// Those of a node's [`children`] that are of one kind.
pub fn children_of_kind<'t>(node: Node<'t>, kind: &str) -> Vec<Node<'t>> {
    let mut found = children(node);
    found.retain(|child| child.kind() == kind);
    found
}

/// The children of a node's children, such as the fields in the field list of a struct.
pub fn grandchildren(node: Node<'_>) -> Vec<Node<'_>> {
    children(node).into_iter().flat_map(children).collect()
}

/// The children of the node in a field, such as the arguments in a call's `arguments`.
pub fn children_of_field<'t>(node: Node<'t>, field: &str) -> Vec<Node<'t>> {
    node.child_by_field_name(field).map(children).unwrap_or_default()
}

/// Every node in a field that can occur several times, such as each `name` of `var a, b int`.
pub fn repeated_field<'t>(node: Node<'t>, field: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(field, &mut node.walk()).filter(Node::is_named).collect()
}
