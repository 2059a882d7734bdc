//! Moves about in tree-sitter's trees. A *field* is a grammar's label for a node's child, such as
//! the `condition` of an `if_statement`.

use std::marker::PhantomData;

use tree_sitter::Node;

use super::MAX_NESTING;

/// A node with its file, for code that reads declarations straight from the tree. `Language` only
/// keeps each language's own methods apart.
#[derive(Clone, Copy)]
pub struct SourceNode<'a, Language> {
    pub node: Node<'a>,
    pub file_name: &'a str,
    pub file_text: &'a str,
    language: PhantomData<Language>,
}

impl<'a, Language: Copy> SourceNode<'a, Language> {
    pub fn new(node: Node<'a>, file_name: &'a str, file_text: &'a str) -> Self {
        Self { node, file_name, file_text, language: PhantomData }
    }

    fn at(self, node: Node<'a>) -> Self {
        Self { node, ..self }
    }

    pub fn kind(self) -> &'a str {
        self.node.kind()
    }

    pub fn text(self) -> &'a str {
        self.file_text.get(self.node.byte_range()).unwrap_or_default()
    }

    pub fn line(self) -> u32 {
        line_of(self.node)
    }

    pub fn field(self, name: &str) -> Option<Self> {
        Some(self.at(self.node.child_by_field_name(name)?))
    }

    /// It is empty if there is no such field.
    pub fn field_text(self, name: &str) -> &'a str {
        self.field(name).map_or("", Self::text)
    }

    /// The children of the node in a field, such as the arguments in a call's `arguments`.
    pub fn list(self, field: &str) -> Vec<Self> {
        self.field(field).map(Self::children).unwrap_or_default()
    }

    pub fn children(self) -> Vec<Self> {
        children(self.node).into_iter().map(|child| self.at(child)).collect()
    }

    pub fn children_of_kind(self, kind: &str) -> Vec<Self> {
        children_of_kind(self.node, kind).into_iter().map(|child| self.at(child)).collect()
    }

    pub fn descendants_of_kind(self, kind: &str) -> Vec<Self> {
        let mut found = Vec::new();
        let mut pending = vec![self];
        while let Some(next) = pending.pop() {
            if next.kind() == kind {
                found.push(next);
            }
            pending.extend(next.children().into_iter().rev());
        }
        found
    }

    pub fn parent(self) -> Option<Self> {
        Some(self.at(self.node.parent()?))
    }

    /// The nodes around it, with the innermost first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |inner| inner.parent()).take(MAX_NESTING)
    }
}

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
