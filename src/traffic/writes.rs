//! The patterns in an application's commits that limit how fast it can write.
//!
//! A test suite saves the same fixtures again and again, so evidence counts only within one stretch
//! between resets. It is counted in commits, and a bulk load is a single step however large it is:
//! only the first entity of each kind in a commit is looked at.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::time::Instant;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::model::{Entity, Id, Key, Value};
use crate::rules::{Rule, habits};

/// A value has a trend once this many commits have moved it, nine in ten of them the same way.
const STEPS_OF_A_TREND: u64 = 100;
/// An entity is hot once this many commits have changed it, at over one a second.
const COMMITS_THAT_ARE_HOT: u64 = 50;
/// Index entries are wasted once this many saves have each had this many that no query needs.
const SAVES_THAT_SHOW_WASTE: u64 = 20;
const WASTED_ENTRIES_IN_A_SAVE: u64 = 20;
/// They must also be this many times the entries that are needed.
const WASTED_FOR_EACH_NEEDED: u64 = 4;

const MAX_KINDS: usize = 500;
const MAX_PROPERTIES_OF_A_KIND: usize = 200;
const MAX_WATCHED_ENTITIES: usize = 20_000;
const MAX_HOT_ENTITIES: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WriteEffect {
    Created,
    Updated,
    Deleted,
}

/// One change that a commit made. A save that leaves an entity as it was is none.
pub struct EntityWrite<'a> {
    pub entity: Cow<'a, Entity>,
    pub effect: WriteEffect,
}

/// What the server knows of a commit, beside its changes.
#[derive(Clone, Copy, Default)]
pub struct WriteCircumstances {
    /// The server has made the ids from 1 to this one count up, which production would not.
    pub last_sequential_id: i64,
    /// Whether the limit on writes is for each entity group, and not for each entity.
    pub limits_groups: bool,
}

impl WriteCircumstances {
    fn may_be_own_id(self, number: i64) -> bool {
        (1..=self.last_sequential_id).contains(&number)
    }
}

pub enum WriteHabit<'a> {
    KeysCountUp {
        kind: &'a str,
        commits: u64,
    },
    RisingIndex {
        kind: &'a str,
        properties: Vec<&'a str>,
        commits: u64,
    },
    HotEntity {
        key: &'a Key,
        commits: u64,
    },
    HotGroup {
        root: &'a Key,
        commits: u64,
    },
    /// The figures are for the average save. The property with the most entries is first.
    UnqueriedEntries {
        kind: &'a str,
        properties: Vec<&'a str>,
        wasted: u64,
        all: u64,
    },
}

impl WriteHabit<'_> {
    pub fn rule(&self) -> &'static Rule {
        match self {
            Self::KeysCountUp { .. } => &habits::KEYS_COUNT_UP,
            Self::RisingIndex { .. } => &habits::RISING_INDEX,
            Self::HotEntity { .. } => &habits::HOT_ENTITY,
            Self::HotGroup { .. } => &habits::HOT_ENTITY_GROUP,
            Self::UnqueriedEntries { .. } => &habits::UNQUERIED_ENTRIES,
        }
    }

    pub fn kind(&self) -> &str {
        match self {
            Self::KeysCountUp { kind, .. }
            | Self::RisingIndex { kind, .. }
            | Self::UnqueriedEntries { kind, .. } => kind,
            Self::HotEntity { key, .. } | Self::HotGroup { root: key, .. } => key.kind(),
        }
    }
}

#[derive(Clone, Default)]
pub struct WritePatterns {
    commits: u64,
    kinds: BTreeMap<String, KindWrites>,
    /// The entities or groups that have been written again, each under the hash of its key.
    watched: HashMap<u64, Rewrites>,
    /// The most commits that each has had in one stretch.
    hot_entities: BTreeMap<Key, u64>,
    hot_groups: BTreeMap<Key, u64>,
}

#[derive(Clone, Default)]
struct KindWrites {
    /// How many saves were looked at, and the commit of the last one.
    saves: u64,
    last_commit: u64,
    keys: Trend,
    properties: BTreeMap<String, PropertyWrites>,
}

#[derive(Clone, Default)]
struct PropertyWrites {
    /// Its indexed values in all the saves that were looked at.
    entries: u64,
    values: Trend,
}

#[derive(Clone)]
struct Rewrites {
    since: Instant,
    commits: u64,
    last_commit: u64,
}

/// Where an id or a value lies among others of its sort.
#[derive(Clone, PartialEq, PartialOrd)]
enum TrendPoint {
    Whole(i64),
    Fraction(f64),
    /// A name's text, and the number that ends it. So `order10` comes after `order9`.
    Name(String, Option<u64>),
}

/// Whether a series keeps going one way. Clients that write side by side put a few out of order.
#[derive(Clone, Default)]
struct Trend {
    last: Option<TrendPoint>,
    rises: u64,
    falls: u64,
    /// The most steps one way in any stretch that had a trend, or 0 if none had.
    longest: u64,
}

impl Trend {
    fn note(&mut self, point: TrendPoint) {
        match &self.last {
            Some(last) if point > *last => self.rises += 1,
            Some(last) if point < *last => self.falls += 1,
            _ => {}
        }
        self.last = Some(point);

        let steps = self.rises + self.falls;
        let one_way = self.rises.max(self.falls);
        if steps >= STEPS_OF_A_TREND && 10 * one_way >= 9 * steps {
            self.longest = self.longest.max(one_way);
        }
    }

    fn start_again(&mut self) {
        *self = Self { longest: self.longest, ..Self::default() };
    }
}

impl WritePatterns {
    pub fn note_commit(&mut self, writes: &[EntityWrite<'_>], circumstances: WriteCircumstances) {
        self.commits += 1;
        for write in writes {
            self.watch(write, circumstances.limits_groups);
            if write.effect == WriteEffect::Deleted {
                continue;
            }
            if let Some(kind) = entry_within(&mut self.kinds, write.entity.key.kind(), MAX_KINDS)
                && kind.last_commit != self.commits
            {
                kind.last_commit = self.commits;
                kind.note_save(write, circumstances);
            }
        }
    }

    /// Counts a write to an entity, or to its group.
    fn watch(&mut self, write: &EntityWrite<'_>, limits_groups: bool) {
        let key = &write.entity.key;
        let path = if limits_groups { key.path.get(..1).unwrap_or_default() } else { &key.path };
        // An entity's first write is no rewrite, unless it joins a group.
        if write.effect == WriteEffect::Created && path.len() == key.path.len() {
            return;
        }
        let hash = FixedState::default().hash_one((&key.partition, path));
        // Tests that do not reset delete their fixtures, and save them again under the same keys.
        if write.effect == WriteEffect::Deleted {
            self.watched.remove(&hash);
            return;
        }

        if self.watched.len() == MAX_WATCHED_ENTITIES {
            self.watched.retain(|_, rewrites| rewrites.commits > 1);
            // Emptying it keeps a table of entities that were all written twice from filling at once.
            if self.watched.len() > MAX_WATCHED_ENTITIES / 2 {
                self.watched.clear();
            }
        }
        let unseen = Rewrites { since: Instant::now(), commits: 0, last_commit: 0 };
        let rewrites = self.watched.entry(hash).or_insert(unseen);
        if rewrites.last_commit == self.commits {
            return;
        }
        rewrites.last_commit = self.commits;
        rewrites.commits += 1;

        let commits = rewrites.commits;
        if commits >= COMMITS_THAT_ARE_HOT && commits > rewrites.since.elapsed().as_secs() {
            let key = Key { partition: key.partition.clone(), path: path.to_vec() };
            let hot = if limits_groups { &mut self.hot_groups } else { &mut self.hot_entities };
            note_hot(hot, key, commits);
        }
    }

    pub fn note_reset(&mut self) {
        self.watched.clear();
        for kind in self.kinds.values_mut() {
            kind.keys.start_again();
            for property in kind.properties.values_mut() {
                property.values.start_again();
            }
        }
    }

    /// Adds the evidence of another server, which has stopped.
    pub fn merge(&mut self, other: &Self) {
        for (name, theirs) in &other.kinds {
            if let Some(kind) = entry_within(&mut self.kinds, name, MAX_KINDS) {
                kind.merge(theirs);
            }
        }
        for (key, commits) in &other.hot_entities {
            note_hot(&mut self.hot_entities, key.clone(), *commits);
        }
        for (root, commits) in &other.hot_groups {
            note_hot(&mut self.hot_groups, root.clone(), *commits);
        }
    }

    /// `may_be_queried` says whether the application could need the index of a kind's property.
    pub fn habits(&self, may_be_queried: impl Fn(&str, &str) -> bool) -> Vec<WriteHabit<'_>> {
        let mut found = Vec::new();
        for (key, &commits) in &self.hot_entities {
            found.push(WriteHabit::HotEntity { key, commits });
        }
        for (root, &commits) in &self.hot_groups {
            found.push(WriteHabit::HotGroup { root, commits });
        }
        for (kind, writes) in &self.kinds {
            if writes.keys.longest > 0 {
                found.push(WriteHabit::KeysCountUp { kind, commits: writes.keys.longest });
            }
            found.extend(writes.rising_index(kind));
            found.extend(writes.unqueried_entries(kind, &may_be_queried));
        }
        found
    }
}

impl KindWrites {
    fn note_save(&mut self, write: &EntityWrite<'_>, circumstances: WriteCircumstances) {
        self.saves += 1;
        // A child is stored beside its parent, so only the ids of roots say where writes go.
        if write.effect == WriteEffect::Created
            && let [root] = &write.entity.key.path[..]
            && let Some(point) = point_of_id(&root.id, circumstances)
        {
            self.keys.note(point);
        }

        write.entity.properties.visit_leaves(&mut |leaf| {
            if !leaf.indexed {
                return;
            }
            let properties = &mut self.properties;
            let Some(property) = entry_within(properties, leaf.path, MAX_PROPERTIES_OF_A_KIND)
            else {
                return;
            };
            property.entries += 1;
            if !leaf.in_list
                && let Some(point) = point_of_value(leaf.value, circumstances)
            {
                property.values.note(point);
            }
        });
    }

    fn merge(&mut self, other: &Self) {
        self.saves += other.saves;
        self.keys.longest = self.keys.longest.max(other.keys.longest);
        for (name, theirs) in &other.properties {
            if let Some(own) = entry_within(&mut self.properties, name, MAX_PROPERTIES_OF_A_KIND) {
                own.entries += theirs.entries;
                own.values.longest = own.values.longest.max(theirs.values.longest);
            }
        }
    }

    fn rising_index<'a>(&'a self, kind: &'a str) -> Option<WriteHabit<'a>> {
        let rising = self.properties.iter().filter(|(_, property)| property.values.longest > 0);
        let commits = rising.clone().map(|(_, property)| property.values.longest).min()?;
        let properties = rising.map(|(name, _)| name.as_str()).collect();
        Some(WriteHabit::RisingIndex { kind, properties, commits })
    }

    fn unqueried_entries<'a>(
        &'a self,
        kind: &'a str,
        may_be_queried: impl Fn(&str, &str) -> bool,
    ) -> Option<WriteHabit<'a>> {
        let all: u64 = self.properties.values().map(|property| property.entries).sum();
        if self.saves < SAVES_THAT_SHOW_WASTE || all < WASTED_ENTRIES_IN_A_SAVE * self.saves {
            return None;
        }
        let mut unqueried: Vec<_> =
            self.properties.iter().filter(|(name, _)| !may_be_queried(kind, name)).collect();
        let wasted: u64 = unqueried.iter().map(|(_, property)| property.entries).sum();
        if wasted < WASTED_ENTRIES_IN_A_SAVE * self.saves
            || wasted < WASTED_FOR_EACH_NEEDED * (all - wasted)
        {
            return None;
        }

        unqueried.sort_by_key(|(_, property)| std::cmp::Reverse(property.entries));
        Some(WriteHabit::UnqueriedEntries {
            kind,
            properties: unqueried.into_iter().map(|(name, _)| name.as_str()).collect(),
            wasted: wasted / self.saves,
            all: all / self.saves,
        })
    }
}

/// Finds an entry, or adds it if the table has room.
fn entry_within<'t, T: Default>(
    table: &'t mut BTreeMap<String, T>,
    name: &str,
    most: usize,
) -> Option<&'t mut T> {
    if table.len() < most && !table.contains_key(name) {
        table.insert(name.to_owned(), T::default());
    }
    table.get_mut(name)
}

fn note_hot(hot: &mut BTreeMap<Key, u64>, key: Key, commits: u64) {
    if hot.len() < MAX_HOT_ENTITIES || hot.contains_key(&key) {
        let most = hot.entry(key).or_default();
        *most = commits.max(*most);
    }
}

fn point_of_id(id: &Id, circumstances: WriteCircumstances) -> Option<TrendPoint> {
    match id {
        Id::Int(number) if !circumstances.may_be_own_id(*number) => {
            Some(TrendPoint::Whole(*number))
        }
        Id::Name(name) => {
            let text = name.trim_end_matches(|c: char| c.is_ascii_digit());
            let number: Option<u64> = name[text.len()..].parse().ok();
            // A name may be made from one of the server's ids, as in `profile-7`.
            if number.is_some_and(|number| circumstances.may_be_own_id(number.cast_signed())) {
                return None;
            }
            Some(TrendPoint::Name(text.to_owned(), number))
        }
        Id::Int(_) | Id::Incomplete => None,
    }
}

fn point_of_value(value: &Value, circumstances: WriteCircumstances) -> Option<TrendPoint> {
    match *value {
        // An integer may be the id of another entity.
        Value::Int(number) if circumstances.may_be_own_id(number) => None,
        Value::Int(number) | Value::Timestamp(number) => Some(TrendPoint::Whole(number)),
        Value::Double(number) => Some(TrendPoint::Fraction(number)),
        _ => None,
    }
}
