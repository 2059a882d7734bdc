//! What one AND of filters asks of the indexes, and which of them meet it.
//!
//! An index takes part only as a whole: its last columns must be exactly the suffix, and all before
//! them must be held equal. Scans that share a suffix come out in one order, so they can be merged.
//!
//! ```text
//! WHERE a = 1 AND b = 2 ORDER BY c DESC      holds a and b equal; its suffix is (c desc)
//!
//! (a, b, c desc)    covers both equalities: one scan
//! (a, c desc)       covers a, and with (b, c desc) makes a merge of two scans
//! (a, b, c)         has the wrong suffix, and an index is never read backwards
//! (a, d, c desc)    holds d equal, which the query does not
//! ```
//!
//! Choosing the scans is a set cover, done greedily: the index that covers most of what is still
//! open is scanned next, until every equality and the ancestor are covered.

use crate::model::{Column, Index, Key, Value};
use crate::rules::Profile;

/// What an index, or a merge of several, must provide for one branch of a query.
#[derive(Clone, Debug)]
pub struct Need {
    /// This is empty for a kindless query.
    pub kind: String,
    pub ancestor: Option<Key>,
    /// Each property that is held equal, with its value. A list may be here with several values.
    pub equalities: Vec<(String, Value)>,
    /// The columns for sorts, ranges and outputs. With none, the rows come in key order.
    pub suffix: Vec<Column>,
}

/// The rows of `index` that start with `prefix`, which is the ancestor and then the equalities.
#[derive(Clone, Debug)]
pub struct Scan {
    pub index: Index,
    pub prefix: Vec<Value>,
}

/// What the scans that have been chosen so far cover of a need.
struct Coverage {
    /// For each equality, whether some scan holds it.
    equalities: Vec<bool>,
    /// Whether the need has an ancestor column that no scan provides yet.
    lacks_ancestor: bool,
}

/// A scan that could be chosen next.
struct CandidateScan {
    scan: Scan,
    /// The positions of the equalities that it would be the first to cover.
    newly_covered: Vec<usize>,
}

impl Coverage {
    fn none_of(need: &Need) -> Self {
        Self {
            equalities: vec![false; need.equalities.len()],
            lacks_ancestor: need.has_ancestor_column(),
        }
    }

    fn is_complete(&self) -> bool {
        !self.lacks_ancestor && !self.equalities.contains(&false)
    }

    /// How many things that are still open the scan would cover.
    fn gain_from(&self, candidate: &CandidateScan) -> usize {
        let ancestors = if self.lacks_ancestor && candidate.scan.index.ancestor { 1 } else { 0 };
        candidate.newly_covered.len() + ancestors
    }

    fn add(&mut self, candidate: &CandidateScan) {
        for position in &candidate.newly_covered {
            self.equalities[*position] = true;
        }
        if candidate.scan.index.ancestor {
            self.lacks_ancestor = false;
        }
    }
}

impl Need {
    /// In key order an ancestor is just a range of keys, and needs no column.
    pub fn has_ancestor_column(&self) -> bool {
        self.ancestor.is_some() && !self.suffix.is_empty()
    }

    /// The one index that serves it alone, with the equalities by name, as Datastore suggests them.
    pub fn perfect_index(&self, profile: &Profile) -> Index {
        let mut names: Vec<_> = self.equalities.iter().map(|(name, _)| name.as_str()).collect();
        names.sort_unstable();
        // A list that is held equal to two values needs two columns, unless two scans can be merged.
        if profile.merges_composites {
            names.dedup();
        }
        self.index_on(names, self.has_ancestor_column())
    }

    /// The index that has these equalities as its first columns, and then the suffix.
    pub fn index_on<'a>(
        &self,
        equalities: impl IntoIterator<Item = &'a str>,
        ancestor: bool,
    ) -> Index {
        let columns = equalities.into_iter().map(Column::asc).chain(self.suffix.iter().cloned());
        Index { ancestor, ..Index::new(&self.kind, columns) }
    }

    /// The columns of `index` before the suffix, if the index can take part in serving this need.
    pub fn prefix_in<'a>(&self, index: &'a Index) -> Option<&'a [Column]> {
        if index.kind != self.kind || (index.ancestor && self.ancestor.is_none()) {
            return None;
        }
        let prefix = index.significant_columns().strip_suffix(&self.suffix[..])?;
        if prefix.iter().all(|column| self.holds_equal(&column.name)) { Some(prefix) } else { None }
    }

    fn holds_equal(&self, property: &str) -> bool {
        self.equalities.iter().any(|(name, _)| name == property)
    }

    /// A few scans that cover every equality, or else the smallest index that would complete them.
    pub fn serve(&self, declared: &[Index], profile: &Profile) -> Result<Vec<Scan>, Index> {
        let built_in = self.built_in_indexes();
        let composites = declared.iter().filter(|index| self.can_use_composite(index, profile));
        let usable: Vec<_> = built_in.iter().chain(composites).collect();

        // A need with nothing to cover still takes one scan.
        let mut coverage = Coverage::none_of(self);
        let mut chosen = Vec::new();
        while chosen.is_empty() || !coverage.is_complete() {
            let Some(next) = self.best_scan(&usable, &coverage) else {
                return Err(self.completion(&coverage, profile));
            };
            coverage.add(&next);
            chosen.push(next);
        }
        debug_assert!(chosen.iter().all(|next| next.scan.index.columns.ends_with(&self.suffix)));

        // Production's order is unknown. The order written is at least one that users can steer.
        chosen.sort_by_key(|next| next.newly_covered.iter().min().copied());
        Ok(chosen.into_iter().map(|next| next.scan).collect())
    }

    /// The built-in indexes that can take part.
    fn built_in_indexes(&self) -> Vec<Index> {
        // No built-in index has an ancestor column.
        let ancestor = false;
        let mut indexes = Vec::new();
        for (name, _) in &self.equalities {
            indexes.push(self.index_on([name.as_str()], ancestor));
        }
        if self.equalities.is_empty() {
            indexes.push(self.index_on([], ancestor));
        }
        indexes.retain(Index::is_built_in);
        indexes
    }

    /// In an era that cannot merge composite indexes, one must cover the whole need by itself.
    fn can_use_composite(&self, index: &Index, profile: &Profile) -> bool {
        if self.prefix_in(index).is_none() || index.is_built_in() {
            return false;
        }
        if profile.merges_composites {
            return true;
        }
        let mut coverage = Coverage::none_of(self);
        coverage.add(&self.scan_of(index, &coverage));
        coverage.is_complete()
    }

    /// The scan that covers most of what is open, and the earliest index among equals. It is `None`
    /// if something is open and no scan would help.
    fn best_scan(&self, usable: &[&Index], coverage: &Coverage) -> Option<CandidateScan> {
        // Among equals `max_by_key` takes the last, so go through the indexes backwards.
        let candidates = usable.iter().rev().map(|index| self.scan_of(index, coverage));
        let best = candidates.max_by_key(|candidate| coverage.gain_from(candidate))?;
        if coverage.is_complete() || coverage.gain_from(&best) > 0 { Some(best) } else { None }
    }

    /// A scan of `index` that takes up as many of the open equalities as it has columns for.
    fn scan_of(&self, index: &Index, coverage: &Coverage) -> CandidateScan {
        let mut prefix = Vec::new();
        if index.ancestor {
            prefix.extend(self.ancestor.clone().map(Value::Key));
        }

        let mut newly_covered = Vec::new();
        for column in self.prefix_in(index).unwrap_or_default() {
            let positions = 0..self.equalities.len();
            let mut on_column = positions.filter(|each| self.equalities[*each].0 == column.name);
            let open = on_column
                .clone()
                .find(|each| !coverage.equalities[*each] && !newly_covered.contains(each));
            newly_covered.extend(open);

            // A column whose equalities are all covered must still be held to one of their values.
            if let Some(position) = open.or_else(|| on_column.next()) {
                prefix.push(self.equalities[position].1.clone());
            }
        }
        CandidateScan { scan: Scan { index: index.normalized(), prefix }, newly_covered }
    }

    /// The perfect index for what is still open.
    fn completion(&self, coverage: &Coverage, profile: &Profile) -> Index {
        let mut rest = Self { equalities: Vec::new(), ..self.clone() };
        for (equality, is_covered) in self.equalities.iter().zip(&coverage.equalities) {
            if !is_covered {
                rest.equalities.push(equality.clone());
            }
        }
        if !coverage.lacks_ancestor {
            rest.ancestor = None;
        }
        rest.perfect_index(profile)
    }
}
