//! From one entity to those around it, and from a key as the screen shows it to the key itself.

use super::Workspace;
use crate::error::Result;
use crate::model::encoding::{self, Decoder};
use crate::model::{KEY, Key, Type, Value};
use crate::query::{Cmp, Defaults, Filter, Interval, Op, Operand, Query, SyntaxError, parse_key};
use crate::store::{Kind, RowCursor, Snapshot};

/// A way from one entity to others.
pub enum Link {
    Parent(Key),
    /// The entity has this key in the named property.
    Reference(String, Key),
    /// The query finds the entity's descendants of one kind, and there are this many.
    Children(Query, u64),
    /// The query finds the entities that have its key in the named property, and there are this many.
    Referrers(String, Query, u64),
}

impl Workspace {
    /// Reads a key as [`parse_key`] does. A label such as `42/1007`, which names no kinds, is also
    /// looked for among the keys of the default kind.
    pub(crate) fn read_key(&self, text: &str, defaults: &Defaults) -> Result<Key, SyntaxError> {
        let default_kind = defaults.kind.as_deref().unwrap_or_default();
        let snapshot = self.data_at_hand(&defaults.partition, default_kind);
        let parsed = parse_key(text, defaults).map(|key| snapshot.resolve(&key));
        if let Ok(key) = &parsed
            && let Ok(Some(_)) = snapshot.entity(key)
        {
            return parsed;
        }

        if let Some(name) = &defaults.kind
            && let Some(kind) = snapshot.kind(&defaults.partition, name)
            && let Ok(Some(key)) = key_labelled(&snapshot, kind, text.trim())
        {
            return Ok(key);
        }
        parsed
    }

    /// Every link from a key. Its entity need not exist, as an ancestor often does not.
    pub(crate) fn links(&self, key: &Key) -> Result<Vec<Link>> {
        let snapshot = self.snapshot();
        let mut links = Vec::new();
        if let Some(parent) = key.ancestors().filter(|ancestor| ancestor != key).last() {
            links.push(Link::Parent(parent));
        }
        if let Some(entity) = snapshot.entity(key)? {
            entity.properties.visit_leaves(&mut |leaf| {
                if let Value::Key(other) = leaf.value {
                    links.push(Link::Reference(leaf.path.to_owned(), other.clone()));
                }
            });
        }
        for kind in snapshot.kinds_in(&key.partition) {
            links.extend(children(&snapshot, kind, key)?);
        }
        for kind in snapshot.kinds() {
            links.extend(referrers(&snapshot, kind, key)?);
        }
        Ok(links)
    }
}

/// The first key of the kind whose label this is, or failing that the first such ancestor of one.
fn key_labelled(snapshot: &Snapshot, kind: &Kind, label: &str) -> Result<Option<Key>> {
    let depth = label.split('/').count();
    let mut first_ancestor = None;

    let mut cursor = snapshot.key_cursor(kind);
    cursor.seek(&[])?;
    while let Some(row) = cursor.row()
        && let Some(key) = Decoder::new(row).key(&kind.partition)
    {
        if key.label() == label {
            return Ok(Some(key));
        }
        if first_ancestor.is_none()
            // Ancestors come root first, so this is the one with as many parts as the label.
            && let Some(ancestor) = key.ancestors().nth(depth - 1)
            && ancestor.label() == label
        {
            first_ancestor = Some(ancestor);
        }
        cursor.advance()?;
    }
    Ok(first_ancestor)
}

fn filtered(kind: &Kind, filter: Filter) -> Query {
    Query { filter, ..Query::of_kind_in(&kind.name, &kind.partition) }
}

fn children(snapshot: &Snapshot, kind: &Kind, key: &Key) -> Result<Option<Link>> {
    // Descendants come straight after their ancestor in key order.
    let after_itself = encoding::after(&encoding::encode_path(key));
    let after_family = encoding::after(&encoding::ancestor_prefix(key));
    let count = snapshot.count_keys(kind, &after_itself, &after_family)?;
    if count == 0 {
        return Ok(None);
    }

    let value = Value::Key(key.clone());
    let mut filters = vec![Filter::test(KEY, Op::HasAncestor(Operand::Value(value.clone())))];
    // An ancestor filter matches the ancestor itself too.
    if kind.name == key.kind() {
        filters.push(Filter::compare(KEY, Cmp::Gt, value));
    }
    Ok(Some(Link::Children(filtered(kind, Filter::all(filters)), count)))
}

fn referrers(snapshot: &Snapshot, kind: &Kind, key: &Key) -> Result<Vec<Link>> {
    let value = Value::Key(key.clone());
    let mut links = Vec::new();
    for (path, stats) in &kind.stats.properties {
        if !stats.types.contains_key(&Type::Key) {
            continue;
        }
        let count = snapshot.count(kind, path, &Interval::point(value.clone()).into())?;
        if count > 0 {
            let query = filtered(kind, Filter::compare(path, Cmp::Eq, value.clone()));
            links.push(Link::Referrers(path.clone(), query, count));
        }
    }
    Ok(links)
}
