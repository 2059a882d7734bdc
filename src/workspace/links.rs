//! From one entity to those around it, and from a key as the screen shows it to the key itself.

use super::Workspace;
use crate::error::{Error, Result};
use crate::model::encoding::{self, Decoder};
use crate::model::{KEY, Key, Type, Value};
use crate::query::{Cmp, Defaults, Filter, Interval, Op, Operand, Query, SyntaxError, parse_key};
use crate::store::{Kind, RowCursor, Snapshot};

pub enum Link {
    Parent(Key),
    /// By the property that holds it.
    Reference(String, Key),
    /// Each with how many there are.
    Children(Query, u64),
    /// With the property that they refer to it by.
    Referrers(String, Query, u64),
}

/// The first key of the kind, or ancestor of one, whose label this is.
fn labelled(snapshot: &Snapshot, kind: &Kind, label: &str) -> Result<Option<Key>> {
    let (depth, mut cursor) = (label.split('/').count(), snapshot.key_cursor(kind));
    let mut ancestor = None;
    cursor.seek(&[])?;
    while let Some(key) = cursor.row().and_then(|row| Decoder::new(row).key(&kind.partition)) {
        if key.label() == label {
            return Ok(Some(key));
        }
        ancestor =
            ancestor.or_else(|| key.ancestors().nth(depth - 1).filter(|it| it.label() == label));
        cursor.advance()?;
    }
    Ok(ancestor)
}

impl Workspace {
    /// As [`parse_key`], but a label such as `42/1007`, which names no kinds, is looked for among the
    /// default kind's keys.
    pub(crate) fn read_key(&self, text: &str, defaults: &Defaults) -> Result<Key, SyntaxError> {
        let (snapshot, parsed) = (self.snapshot(), parse_key(text, defaults));
        let parsed = parsed.map(|key| snapshot.resolve(&key));
        let exists =
            parsed.as_ref().is_ok_and(|key| snapshot.entity(key).is_ok_and(|it| it.is_some()));
        let kind = defaults.kind.as_ref().and_then(|kind| snapshot.kind(&defaults.partition, kind));
        let found = kind
            .filter(|_| !exists)
            .and_then(|kind| labelled(&snapshot, kind, text.trim()).ok()?);
        found.map_or(parsed, Ok)
    }

    /// The entity need not exist, as an ancestor often does not.
    pub(crate) fn links(&self, key: &Key) -> Result<Vec<Link>, Error> {
        let snapshot = self.snapshot();
        let mut links =
            Vec::from_iter(key.ancestors().filter(|it| it != key).last().map(Link::Parent));
        if let Some(entity) = snapshot.entity(key)? {
            entity.properties.visit_leaves(&mut |leaf| {
                if let Value::Key(other) = leaf.value {
                    links.push(Link::Reference(leaf.path.to_owned(), other.clone()));
                }
            });
        }
        let of = |kind: &Kind, filter| Query {
            filter,
            ..Query::of_kind_in(&kind.name, &kind.partition)
        };
        let value = Value::Key(key.clone());
        for kind in snapshot.kinds_in(&key.partition) {
            let (after_itself, past_family) = (
                encoding::after(&encoding::encode_path(key)),
                encoding::after(&encoding::ancestor_prefix(key)),
            );
            if let count @ 1.. = snapshot.count_keys(kind, &after_itself, &past_family)? {
                let under = Filter::test(KEY, Op::HasAncestor(Operand::Value(value.clone())));
                let not_itself =
                    (kind.name == key.kind()).then(|| Filter::compare(KEY, Cmp::Gt, value.clone()));
                links.push(Link::Children(
                    of(kind, Filter::all([under].into_iter().chain(not_itself))),
                    count,
                ));
            }
        }
        for kind in snapshot.kinds() {
            for (path, _) in kind
                .stats
                .properties
                .iter()
                .filter(|(_, stats)| stats.types.contains_key(&Type::Key))
            {
                if let count @ 1.. =
                    snapshot.count(kind, path, &Interval::point(value.clone()).into())?
                {
                    links.push(Link::Referrers(
                        path.clone(),
                        of(kind, Filter::compare(path, Cmp::Eq, value.clone())),
                        count,
                    ));
                }
            }
        }
        Ok(links)
    }
}
