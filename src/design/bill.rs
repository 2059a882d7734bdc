//! From counts to dollars: a design's month, and the move to it.

use super::cases::Case;
use super::parts::limited;
use super::sample::Sample;
use super::search::Choice;
use super::trial::{Counted, Effort};
use super::{Brief, Design, Way};
use crate::derive::{self, Recipe};
use crate::model::{Entity, Footprint, Index, Key};
use crate::plan::Pin;
use crate::plan::tariff::{Consumption, DAYS_A_MONTH, insert_writes, update_writes};
use crate::rules::Profile;

/// Dollars are for a month at the real size, before the free quota.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Bill {
    pub reads_usd: f64,
    pub writes_usd: f64,
    pub storage_usd: f64,
    /// What the free quota would take off, if nothing else in the project used it.
    pub free_usd: f64,
    pub stored_bytes: u64,
    /// Index entries of the average entity, over the kinds by their sizes.
    pub entries_a_save: f64,
    #[serde(skip)]
    pub headroom: Option<Headroom>,
}

/// The entity that comes nearest to a limit.
#[derive(Clone, Debug)]
pub struct Headroom {
    pub key: Key,
    /// Index entries, composite bytes, or entity bytes.
    pub measure: usize,
    pub count: u64,
    pub limit: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Migration {
    pub new_indexes: Vec<Index>,
    pub new_recipes: Vec<Recipe>,
    /// Entities to save again, at a read and a write each, and what that costs once.
    pub saves: u64,
    pub usd: f64,
    /// Those of the same kinds that this workload would no longer use.
    pub spare_indexes: Vec<Index>,
    pub spare_recipes: Vec<Recipe>,
}

impl Bill {
    pub fn usd(&self) -> f64 {
        self.reads_usd + self.writes_usd + self.storage_usd
    }
}

pub fn price(
    brief: &Brief,
    cases: &[Case],
    samples: &[Sample],
    choice: Choice,
    counts: Vec<Counted>,
) -> Design {
    let (prices, mut all, mut ways, mut reads) = (brief.price_list(), Vec::new(), Vec::new(), 0.0);
    for (at, (case, Counted { example, mut searches })) in cases.iter().zip(counts).enumerate() {
        // A scan's cost lies in its rare searches, which a trial that was cut short may not reach.
        if searches.len() < case.searches.len() {
            searches
                .iter_mut()
                .for_each(|count| (count.scaled_reads, count.scaled_entries) = choice.foreseen[at]);
        }
        let weight = case.runs_a_day.max(f64::EPSILON) / searches.len() as f64;
        let searches: Vec<_> = searches.into_iter().map(|count| (count, weight)).collect();
        let effort = Effort::of(&searches);
        let own_reads = effort.scaled_reads.mean * case.runs_a_day * DAYS_A_MONTH;
        let pin = Pin { shape: case.shape.clone(), tactic: choice.tactics[at].clone() };
        ways.push(Way {
            pin,
            example,
            effort,
            usd_a_month: prices.usd(Consumption::of_reads(own_reads)),
        });
        reads += own_reads;
        all.extend(searches);
    }

    let (mut bill, mut migration) = (Bill::default(), Migration::default());
    let (mut writes, mut bytes, everyone) =
        (0.0, 0.0, samples.iter().map(|it| it.real as f64).sum::<f64>());
    for sample in samples {
        let footprints: Vec<_> =
            sample.typical.iter().map(|entity| footprint(entity, &choice)).collect();
        let mean = |of: &dyn Fn(&Footprint) -> u64| {
            footprints.iter().map(|it| of(it) as f64).sum::<f64>() / footprints.len() as f64
        };
        let writes_a_save = mean(&|footprint| insert_writes(brief.profile(), footprint));
        writes += writes_a_save * sample.saves_a_day * DAYS_A_MONTH;
        bytes += mean(&|it| it.entity_bytes + it.built_in.bytes + it.composite.bytes)
            * sample.real as f64;
        bill.entries_a_save += mean(&Footprint::entries) * sample.real as f64 / everyone;
        if migration.add_changes(sample, &choice) {
            migration.saves += sample.real;
            migration.usd += prices.usd(backfill(brief.profile(), sample, &choice));
        }
    }
    let month = Consumption { reads, writes, deletes: 0.0, stored_bytes: bytes };
    bill.reads_usd = prices.usd(Consumption::of_reads(reads));
    bill.writes_usd = prices.usd(Consumption::of_writes(writes));
    bill.storage_usd = prices.usd(Consumption::of_storage(bytes));
    bill.free_usd = prices.usd(month.within_free_quota());
    (bill.stored_bytes, bill.headroom) =
        (bytes as u64, headroom(brief.profile(), samples, &choice));
    let Choice { goals, recipes, indexes, .. } = choice;
    Design { goals, recipes, indexes, ways, effort: Effort::of(&all), bill, migration }
}

/// Reading each entity of a kind and saving it again. That is an update, which writes only the
/// index rows of the new derived values.
fn backfill(profile: &Profile, sample: &Sample, choice: &Choice) -> Consumption {
    let mut added_rows = 0.0;
    for entity in &sample.typical {
        let mut as_stored = entity.clone();
        let kept_recipes = choice.recipes.iter().filter(|recipe| sample.recipes.contains(recipe));
        derive::attach(&mut as_stored, kept_recipes);

        let rows_before = Footprint::of(&as_stored, &choice.indexes).insert_operations();
        let rows_after = footprint(entity, choice).insert_operations();
        added_rows += rows_after.saturating_sub(rows_before) as f64;
    }

    let entities = sample.real as f64;
    let writes_each = update_writes(profile, added_rows / sample.typical.len() as f64);
    Consumption { reads: entities, writes: writes_each * entities, ..Consumption::default() }
}

fn footprint(entity: &Entity, choice: &Choice) -> Footprint {
    let mut saved = entity.clone();
    derive::attach(&mut saved, &choice.recipes);
    Footprint::of(&saved, &choice.indexes)
}

fn headroom(profile: &Profile, samples: &[Sample], choice: &Choice) -> Option<Headroom> {
    let limits = [
        profile.write_limits.entries,
        profile.write_limits.composite_bytes,
        profile.write_limits.entity_bytes,
    ];
    let mut all = Vec::new();
    for entity in samples.iter().flat_map(|sample| &sample.largest) {
        let counts = limited(&footprint(entity, choice)).into_iter().zip(limits).enumerate();
        all.extend(counts.map(|(measure, (count, limit))| Headroom {
            key: entity.key.clone(),
            measure,
            count,
            limit,
        }));
    }
    all.into_iter().max_by_key(|it| u128::from(it.count) * 1_000_000 / u128::from(it.limit))
}

impl Migration {
    /// Says whether the kind's entities must be saved again.
    fn add_changes(&mut self, sample: &Sample, choice: &Choice) -> bool {
        let known = self.new_recipes.len();
        self.new_recipes.extend(
            choice
                .recipes
                .iter()
                .filter(|it| it.kind == sample.name && !sample.recipes.contains(it))
                .cloned(),
        );
        self.new_indexes.extend(
            choice
                .indexes
                .iter()
                .filter(|it| it.kind == sample.name && !sample.indexes.contains(it))
                .cloned(),
        );
        self.spare_recipes
            .extend(sample.recipes.iter().filter(|it| !choice.recipes.contains(it)).cloned());
        self.spare_indexes
            .extend(sample.indexes.iter().filter(|it| !choice.indexes.contains(it)).cloned());
        self.new_recipes.len() > known
    }
}
