//! One entity up close: its typed tree, the index rows that it writes, and why a query misses it.

use super::prose::{Line, Tone};
use super::{Error, Report, Result, Workspace};
use crate::advise;
use crate::derive;
use crate::exec::Window;
use crate::model::text::{bytes, counted, joined, thousands};
use crate::model::{Column, Entity, Field, Footprint, Id, Index, Key, Progress, Value};
use crate::query::{self, Literal, Operand, Position};
use crate::rules::Profile;
use crate::store::Snapshot;

const SHOWN_ROWS: usize = 40;

/// `12`, or `smith/3` under an ancestor.
pub fn key_label(key: &Key) -> String {
    let ids = key.path.iter().map(|element| match &element.id {
        Id::Int(id) => id.to_string(),
        Id::Name(name) => name.clone(),
    });
    joined(ids, "/")
}

/// `KEY(Book, 12)`, `Book/12`, or an id or name of `kind`.
pub fn parse_key(text: &str, kind: Option<&str>, namespace: &str) -> Result<Key> {
    let id = |text: &str| text.parse().map_or_else(|_| Id::Name(text.to_owned()), Id::Int);
    let parts: Vec<_> = text.split('/').collect();
    let mut key = match (query::parse_value(text), kind) {
        (Ok(Operand::Value(Value::Key(key))), _) => key,
        (Err(error), _) if text.trim_start().to_ascii_uppercase().starts_with("KEY(") => {
            return Err(Error::request(format!("{text}: {error}")));
        }
        _ if parts.len().is_multiple_of(2) => Key {
            namespace: String::new(),
            path: parts.chunks(2).flat_map(|pair| Key::root(pair[0], id(pair[1])).path).collect(),
        },
        (_, Some(kind)) => Key::root(kind, id(text)),
        _ => return Err(Error::request("write the key as KEY(Kind, id) or Kind/id")),
    };
    if key.namespace.is_empty() {
        namespace.clone_into(&mut key.namespace);
    }
    Ok(key)
}

/// With its derived properties.
fn saved(snapshot: &Snapshot, key: &Key) -> Result<Option<Entity>> {
    let mut entity = snapshot.entity(key)?;
    entity.iter_mut().for_each(|entity| derive::attach(entity, snapshot.recipes()));
    Ok(entity)
}

impl Workspace {
    /// Each index that holds the entity, with its rows there in words.
    pub(super) fn index_rows(&self, key: &Key) -> Result<Vec<(Index, Vec<String>)>> {
        let snapshot = self.snapshot();
        let Some(entity) = saved(&snapshot, key)? else { return Ok(Vec::new()) };
        let built_in = Footprint::indexed_paths(&entity)
            .into_iter()
            .map(|path| Index::new(key.kind(), [Column::asc(path)]));
        let composites = snapshot
            .indexes()
            .iter()
            .filter(|index| index.kind == key.kind() && !index.is_built_in());
        let rows = |index: Index| {
            let rows = Index::rows(&index.factors(&entity))
                .map(|row| joined(row.map(Literal), ", "))
                .collect();
            (index, rows)
        };
        Ok(built_in.chain(composites.cloned()).map(rows).collect())
    }

    pub(crate) fn inspect(&self, key: &Key) -> Result<Vec<Line>> {
        let snapshot = self.snapshot();
        let entity =
            saved(&snapshot, key)?.ok_or_else(|| Error::request(format!("there is no {key}")))?;
        let is_derived = |name: &str| {
            snapshot.recipes().iter().any(|recipe| {
                recipe.kind == key.kind() && recipe.name == name && !recipe.is_sequence()
            })
        };
        let mut lines = vec![Tone::Heading.line(key.to_string())];
        for (name, field) in &entity.properties.0 {
            match &field.value {
                _ if !is_derived(name) => tree(name, field, 1, &mut lines),
                Value::List(values) => {
                    lines.push(Tone::Accent.line(format!(
                        "  {name}: {} derived",
                        counted(values.len() as u64, "value")
                    )))
                }
                value => {
                    lines.push(Tone::Accent.line(format!("  {name}: {}  derived", Literal(value))))
                }
            }
        }

        let footprint = Footprint::of(&entity, snapshot.indexes());
        lines.extend([Line::BLANK, Tone::Heading.line("Cost to save")]);
        lines.push(Tone::Plain.line(format!(
            "  {} stored, and {} in {}: {} built-in, {} composite",
            bytes(footprint.entity_bytes),
            bytes(footprint.built_in.bytes + footprint.composite.bytes),
            counted(footprint.entries(), "index entry"),
            thousands(footprint.built_in.entries),
            thousands(footprint.composite.entries),
        )));
        for profile in Profile::ALL {
            let writes =
                if profile.billing.bills_index_writes { footprint.insert_operations() } else { 1 };
            let dollars = writes as f64 * profile.billing.usd_per_100k_writes * 10.0;
            lines.push(match profile.write_limits.check(&entity, &footprint) {
                Ok(()) => Tone::Plain.line(format!(
                    "  {:<10} {}, ${dollars:.2} per million inserts",
                    profile.name,
                    counted(writes, "billed write")
                )),
                Err(fault) => Tone::Bad.line(format!("  {:<10} ✗ {fault}", profile.name)),
            });
        }

        lines.extend([
            Line::BLANK,
            Tone::Heading.line("Index rows (each built-in row is stored in both directions)"),
        ]);
        for (index, rows) in self.index_rows(key)?.into_iter().filter(|(_, rows)| !rows.is_empty())
        {
            let more = rows
                .len()
                .checked_sub(SHOWN_ROWS + 1)
                .map(|_| format!(" … and {} more", rows.len() - SHOWN_ROWS))
                .unwrap_or_default();
            lines.push(Tone::Plain.line(format!(
                "  {index}  {}{more}",
                joined(rows.iter().take(SHOWN_ROWS).map(|row| format!("[{row}]")), " ")
            )));
        }
        Ok(lines)
    }
}

fn tree(name: &str, field: &Field, depth: usize, lines: &mut Vec<Line>) {
    let (indent, of_type) = ("  ".repeat(depth), field.value.type_of());
    let (tone, flag) = if field.indexed { (Tone::Plain, "") } else { (Tone::Warn, ", unindexed") };
    match &field.value {
        Value::List(elements) => {
            lines.push(tone.line(format!("{indent}{name}:  ‹list of {}›", elements.len())));
            elements
                .iter()
                .enumerate()
                .for_each(|(at, element)| tree(&format!("[{at}]"), element, depth + 1, lines));
        }
        Value::Entity(inner) => {
            lines.push(tone.line(format!("{indent}{name}:  ‹entity{flag}›")));
            inner.properties.0.iter().for_each(|(name, field)| tree(name, field, depth + 1, lines));
        }
        value => {
            lines.push(tone.line(format!("{indent}{name}: {}  ‹{of_type}{flag}›", Literal(value))))
        }
    }
}

impl Report {
    /// Whether the entity is among the rows, and if not, every reason. The report must be prepared.
    pub(crate) fn why_not(&self, key: &Key, progress: &Progress) -> Result<(bool, Vec<String>)> {
        let (Some(snapshot), Some(route), Some(query)) =
            (&self.snapshot.0, &self.route, self.meaning())
        else {
            return Err(Error::request(
                self.diagnostics.first().map_or("there is no query", |first| &first.message),
            ));
        };
        let namespace = &self.request.namespace;
        let named = |name: &str| {
            if name.is_empty() {
                "the default namespace".to_owned()
            } else {
                format!("namespace {name}")
            }
        };
        let Some(entity) = saved(snapshot, key)?.filter(|_| key.namespace == *namespace) else {
            let mut reasons = Vec::new();
            for kind in snapshot
                .kinds()
                .filter(|kind| kind.name == key.kind() && kind.namespace != *namespace)
            {
                if snapshot
                    .entity(&Key { namespace: kind.namespace.clone(), ..key.clone() })?
                    .is_some()
                {
                    reasons.push(format!(
                        "it is in {}, and the query runs in {}",
                        named(&kind.namespace),
                        named(namespace)
                    ));
                }
            }
            reasons.extend(reasons.is_empty().then(|| format!("there is no {key}; a key includes its ancestors, and the id 1 is not the name '1'")));
            return Ok((false, reasons));
        };
        let reasons = advise::why_not(&query, &entity);
        if !reasons.is_empty() {
            return Ok((false, reasons));
        }

        let mut unpaged = route.clone();
        (unpaged.query.limit, unpaged.query.offset) = (Position::default(), Position::default());
        unpaged.query.aggregates.clear();
        let mut whole = Self::judge(
            &super::Request {
                gql: unpaged.query.to_string(),
                cursor: None,
                ..self.request.clone()
            },
            Some(snapshot.clone()),
        );
        whole.prepare(progress)?;
        let (mut before, mut found) = (0, false);
        whole.stream(&Window::ALL, progress, &mut |row| {
            found |= row.key == *key;
            before += u64::from(!found);
            Ok(())
        })?;
        let (row, offset) = (thousands(before + 1), query.offset.count().unwrap_or(0));
        let (is_present, reason) = match query.limit.count() {
            _ if !found && whole.run.is_some_and(|run| run.capped) => {
                (false, "it matches, but lies past the cap of 1,000 rows".to_owned())
            }
            _ if !found => (
                false,
                "it matches, but DISTINCT keeps an earlier entity with the same values".to_owned(),
            ),
            _ if before < offset => {
                (false, format!("it matches as row {row}, but OFFSET {offset} skips it"))
            }
            Some(limit) if before - offset >= limit => {
                (false, format!("it matches as row {row}, which is past LIMIT {limit}"))
            }
            _ => (true, format!("it is there, as row {}", thousands(before - offset + 1))),
        };
        Ok((is_present, vec![reason]))
    }
}
