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

use crate::model::{Column, Index, Key, Value};
use crate::rules::Profile;

#[derive(Clone, Debug)]
pub struct Need {
    /// Empty for a kindless query.
    pub kind: String,
    pub ancestor: Option<Key>,
    /// A list property may be held equal to several values.
    pub equalities: Vec<(String, Value)>,
    /// Sorts, ranges and outputs. Empty means key order.
    pub suffix: Vec<Column>,
}

/// The rows of `index` that start with `prefix`, which is the ancestor and then the equalities.
#[derive(Clone, Debug)]
pub struct Scan {
    pub index: Index,
    pub prefix: Vec<Value>,
}

impl Need {
    /// In key order an ancestor is just a range of keys, and needs no column.
    pub fn has_ancestor_column(&self) -> bool {
        self.ancestor.is_some() && !self.suffix.is_empty()
    }

    /// The one index that serves it alone, with equalities by name as Datastore suggests them.
    pub fn perfect_index(&self, profile: &Profile) -> Index {
        let mut names: Vec<_> = self.equalities.iter().map(|(name, _)| name.as_str()).collect();
        names.sort_unstable();
        if profile.merges_composites {
            names.dedup();
        }
        self.index_on(names, self.has_ancestor_column())
    }

    pub fn index_on<'a>(
        &self,
        equalities: impl IntoIterator<Item = &'a str>,
        ancestor: bool,
    ) -> Index {
        let columns = equalities.into_iter().map(Column::asc).chain(self.suffix.iter().cloned());
        Index { ancestor, ..Index::new(&self.kind, columns) }
    }

    /// The columns of `index` before the suffix, if it can take part in serving this.
    pub fn prefix_in<'a>(&self, index: &'a Index) -> Option<&'a [Column]> {
        let prefix = index.significant_columns().strip_suffix(&self.suffix[..])?;
        let held = |column: &Column| self.equalities.iter().any(|(name, _)| *name == column.name);
        let fits = index.kind == self.kind && (!index.ancestor || self.ancestor.is_some());
        (fits && prefix.iter().all(held)).then_some(prefix)
    }

    /// As few scans as cover every equality, or else the smallest index that would complete them.
    pub fn serve(&self, declared: &[Index], profile: &Profile) -> Result<Vec<Scan>, Index> {
        let built_in: Vec<_> = match &self.equalities[..] {
            [] => vec![self.index_on([], false)],
            held => held.iter().map(|(name, _)| self.index_on([name.as_str()], false)).collect(),
        };
        let whole = |index: &&Index| {
            let covers_all = self.scan(index, &vec![false; self.equalities.len()]).1.len()
                == self.equalities.len();
            profile.merges_composites
                || (covers_all && index.ancestor >= self.has_ancestor_column())
        };
        let composites =
            declared.iter().filter(|index| !index.is_built_in() && self.prefix_in(index).is_some());
        let usable: Vec<_> = built_in
            .iter()
            .filter(|index| index.is_built_in())
            .chain(composites.filter(whole))
            .collect();

        let mut covered = vec![false; self.equalities.len()];
        let mut ancestor_open = self.has_ancestor_column();
        let mut scans = Vec::new();
        while scans.is_empty() || ancestor_open || covered.contains(&false) {
            let gain = |scan: &Scan, newly: &[usize]| {
                newly.len() + usize::from(ancestor_open && scan.index.ancestor)
            };
            let offers = usable.iter().rev().map(|index| self.scan(index, &covered));
            let best = offers.max_by_key(|(scan, newly)| gain(scan, newly));
            let nothing_to_cover = !ancestor_open && self.equalities.is_empty();
            let Some((scan, newly)) =
                best.filter(|(scan, newly)| nothing_to_cover || gain(scan, newly) > 0)
            else {
                return Err(self.completion(&covered, ancestor_open, profile));
            };
            newly.iter().for_each(|at| covered[*at] = true);
            ancestor_open &= !scan.index.ancestor;
            scans.push((newly.into_iter().min(), scan));
        }
        debug_assert!(scans.iter().all(|(_, scan)| scan.index.columns.ends_with(&self.suffix)));
        // Production's order is unknown. The order written is at least one that users can steer.
        scans.sort_by_key(|(first_filter, _)| *first_filter);
        Ok(scans.into_iter().map(|(_, scan)| scan).collect())
    }

    /// A scan of `index` that takes up equalities not yet covered, and which those are.
    fn scan(&self, index: &Index, covered: &[bool]) -> (Scan, Vec<usize>) {
        let mut prefix: Vec<_> =
            self.ancestor.iter().filter(|_| index.ancestor).cloned().map(Value::Key).collect();
        let mut newly = Vec::new();
        for column in self.prefix_in(index).unwrap_or_default() {
            let on_column =
                || (0..self.equalities.len()).filter(|at| self.equalities[*at].0 == column.name);
            let fresh = on_column().find(|at| !covered[*at] && !newly.contains(at));
            newly.extend(fresh);
            prefix.extend(
                fresh.or_else(|| on_column().next()).map(|at| self.equalities[at].1.clone()),
            );
        }
        (Scan { index: index.normalized(), prefix }, newly)
    }

    fn completion(&self, covered: &[bool], ancestor_open: bool, profile: &Profile) -> Index {
        let open = self.equalities.iter().zip(covered).filter(|(_, covered)| !**covered);
        let rest = Self {
            equalities: open.map(|(equality, _)| equality.clone()).collect(),
            ancestor: self.ancestor.clone().filter(|_| ancestor_open),
            ..self.clone()
        };
        rest.perfect_index(profile)
    }
}
