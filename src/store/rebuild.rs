//! Building every index row and statistic again from the entities, to see what had differed.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::indexer::Scope;
use super::record::USUAL_NAMES;
use super::rows::Rows;
use super::{Cursor, Kind, Result, StoreError, Writer};
use crate::model::KindStats;

/// By what they are hashes of. `None` where rows are unreadable.
type Fingerprints = BTreeMap<String, Option<u64>>;

impl Writer<'_> {
    /// Returns the names of what had differed.
    pub fn rebuild(&mut self) -> Result<Vec<String>> {
        self.flush()?;
        let mut differing = Vec::new();
        for old in self.catalog.clone().kinds() {
            // Which of so many unindexed paths are counted depends on the order that they came in.
            let is_crowded = old.built_in.len() >= USUAL_NAMES;
            let before = self.fingerprints(old, is_crowded);
            self.rebuild_kind(old)?;
            let new = self.catalog.kind(&old.partition, &old.name).unwrap_or(old);
            let after = self.fingerprints(new, is_crowded);
            let names = before.keys().chain(after.keys());
            differing.extend(names.filter(|it| before.get(*it) != after.get(*it)).cloned());
        }
        differing.sort();
        differing.dedup();
        Ok(differing)
    }

    fn rebuild_kind(&mut self, old: &Kind) -> Result<()> {
        let mut kind = Kind { stats: KindStats::default(), entries_ceiling: 0, ..old.clone() };
        let composites = kind.composites.drain(..).map(|built| built.set);
        for set in std::mem::take(&mut kind.built_in).into_values().chain(composites) {
            set.delete(&*self.draft)?;
        }
        kind.sequences.values_mut().for_each(|numbering| numbering.forget());
        self.catalog.save_kind(&*self.draft, kind)?;
        let recipes = self.recipes_of(&old.name);
        self.build(old, &Scope::new(true, recipes.clone(), self.composites_of(&old.name), &recipes))
    }

    fn fingerprints(&self, kind: &Kind, is_crowded: bool) -> Fingerprints {
        let mut prints = Fingerprints::new();
        if kind.stats.entities == 0 {
            return prints;
        }
        let parts = kind
            .partition
            .parts()
            .map(|(word, name)| format!(" in {} {name}", word.to_lowercase()));
        let place: String = parts.collect();
        let built_in = kind
            .built_in
            .keys()
            .map(|path| (format!("{}({path})", kind.name), kind.property_rows(&self.source, path)));
        let composites =
            kind.composites.iter().map(|built| (built.index.to_string(), built.rows(&self.source)));
        for (name, rows) in built_in.chain(composites) {
            if let Some(rows) = rows {
                prints.insert(format!("index {name}{place}"), hash_rows(rows).ok());
            }
        }
        let (mut hasher, stats) = (DefaultHasher::new(), &kind.stats);
        if is_crowded {
            (stats.entities, stats.bytes).hash(&mut hasher);
        } else {
            format!(
                "{stats:?} {:?}",
                kind.sequences.values().map(|it| &it.state).collect::<Vec<_>>()
            )
            .hash(&mut hasher);
        }
        prints.insert(format!("statistics of {}{place}", kind.name), Some(hasher.finish()));
        prints
    }
}

fn hash_rows(rows: Rows) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    Cursor::new(Some(rows)).each::<StoreError>(|row| {
        hasher.write(row);
        Ok(())
    })?;
    Ok(hasher.finish())
}
