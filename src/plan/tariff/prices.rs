//! From operations and storage to dollars.
//!
//! [`Prices`] is what the user chose: a tier, and any figures of their own. It says nothing of the
//! profile, so it stays right when that changes. [`Prices::under`] gives the [`PriceList`] of one
//! era, and only a price list can work out dollars.

use std::str::FromStr;

use crate::rules::Profile;

/// Bills are for a month of this many days.
pub const DAYS_A_MONTH: f64 = 30.0;

const GIB: f64 = (1u64 << 30) as f64;

/// Prices of operations are quoted for this many.
const OPERATIONS_PER_PRICE: f64 = 100_000.0;

/// What a project may use each month for nothing. Google grants the operations by the day.
const FREE_QUOTA: Consumption = Consumption {
    reads: 50_000.0 * DAYS_A_MONTH,
    writes: 20_000.0 * DAYS_A_MONTH,
    deletes: 20_000.0 * DAYS_A_MONTH,
    stored_bytes: GIB,
};

/// One of Google's price lists, which depend on where the database is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PriceTier {
    #[default]
    MultiRegion,
    UsCentral1,
}

/// The user's own figures, each of which replaces the tier's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct OwnPrices {
    /// Dollars for 100,000 reads.
    pub read: Option<f64>,
    /// Dollars for 100,000 writes.
    pub write: Option<f64>,
    /// Dollars for 100,000 deletes.
    pub delete: Option<f64>,
    /// Dollars for keeping a GiB for a month.
    pub storage: Option<f64>,
}

/// The prices that the user chose, for any profile. The default is the multi-region tier.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Prices {
    tier: PriceTier,
    own: OwnPrices,
}

/// What each thing costs under one profile.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct PriceList {
    /// The name to show beside any price that comes from this list.
    pub tier: &'static str,
    usd_per_100k_reads: f64,
    usd_per_100k_writes: f64,
    usd_per_100k_deletes: f64,
    usd_per_gib_month: f64,
}

/// Billed operations, and storage. The figures are fractions when they are estimates.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Consumption {
    pub reads: f64,
    pub writes: f64,
    pub deletes: f64,
    /// Bytes that are kept for a month.
    pub stored_bytes: f64,
}

impl PriceTier {
    pub const ALL: [Self; 2] = [Self::MultiRegion, Self::UsCentral1];

    pub fn name(self) -> &'static str {
        match self {
            Self::MultiRegion => "multi-region",
            Self::UsCentral1 => "us-central1",
        }
    }

    /// The tier's prices in the eras that bill a write for each entity.
    fn list(self) -> PriceList {
        match self {
            Self::MultiRegion => PriceList {
                tier: self.name(),
                usd_per_100k_reads: 0.06,
                usd_per_100k_writes: 0.18,
                usd_per_100k_deletes: 0.02,
                usd_per_gib_month: 0.18,
            },
            // Google's example for this region gives reads and writes. The others are unconfirmed.
            Self::UsCentral1 => PriceList {
                tier: self.name(),
                usd_per_100k_reads: 0.03,
                usd_per_100k_writes: 0.09,
                usd_per_100k_deletes: 0.01,
                usd_per_gib_month: 0.15,
            },
        }
    }
}

impl FromStr for PriceTier {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match Self::ALL.into_iter().find(|tier| tier.name() == name) {
            Some(tier) => Ok(tier),
            None => Err(format!("expected {}", Self::ALL.map(Self::name).join(" or "))),
        }
    }
}

impl Prices {
    pub fn new(tier: PriceTier, own: OwnPrices) -> Self {
        Self { tier, own }
    }

    /// The tier's name, or `custom` if the user has replaced any of its figures.
    pub fn tier_name(&self) -> &'static str {
        if self.own == OwnPrices::default() { self.tier.name() } else { "custom" }
    }

    /// The price list for one era: the tier's prices as that era bills, with the user's own on top.
    pub fn under(&self, profile: &Profile) -> PriceList {
        let mut usual = self.tier.list();
        if profile.billing.bills_index_writes {
            // From 2011 to 2016 an index row cost as much to write as an entity did to read, and a
            // delete was billed as writes. That is the nearest to 2009, which metered CPU time.
            usual.usd_per_100k_writes = usual.usd_per_100k_reads;
            usual.usd_per_100k_deletes = self.own.write.unwrap_or(usual.usd_per_100k_writes);
        }

        PriceList {
            tier: self.tier_name(),
            usd_per_100k_reads: self.own.read.unwrap_or(usual.usd_per_100k_reads),
            usd_per_100k_writes: self.own.write.unwrap_or(usual.usd_per_100k_writes),
            usd_per_100k_deletes: self.own.delete.unwrap_or(usual.usd_per_100k_deletes),
            usd_per_gib_month: self.own.storage.unwrap_or(usual.usd_per_gib_month),
        }
    }
}

impl PriceList {
    /// The dollars that `used` costs, before the free quota.
    pub fn usd(&self, used: Consumption) -> f64 {
        let reads = used.reads * self.usd_per_100k_reads / OPERATIONS_PER_PRICE;
        let writes = used.writes * self.usd_per_100k_writes / OPERATIONS_PER_PRICE;
        let deletes = used.deletes * self.usd_per_100k_deletes / OPERATIONS_PER_PRICE;
        let storage = used.stored_bytes / GIB * self.usd_per_gib_month;
        reads + writes + deletes + storage
    }
}

impl Consumption {
    pub fn of_reads(reads: f64) -> Self {
        Self { reads, ..Self::default() }
    }

    pub fn of_writes(writes: f64) -> Self {
        Self { writes, ..Self::default() }
    }

    pub fn of_storage(stored_bytes: f64) -> Self {
        Self { stored_bytes, ..Self::default() }
    }

    /// The part of a month's consumption that the free quota covers, if nothing else uses it.
    pub fn within_free_quota(self) -> Self {
        Self {
            reads: self.reads.min(FREE_QUOTA.reads),
            writes: self.writes.min(FREE_QUOTA.writes),
            deletes: self.deletes.min(FREE_QUOTA.deletes),
            stored_bytes: self.stored_bytes.min(FREE_QUOTA.stored_bytes),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cents for 100,000 reads, for as many writes, for as many deletes, and for a GiB.
    fn cents(prices: Prices, profile: &Profile) -> [f64; 4] {
        let each = [
            Consumption::of_reads(1e5),
            Consumption::of_writes(1e5),
            Consumption { deletes: 1e5, ..Consumption::default() },
            Consumption::of_storage(GIB),
        ];
        each.map(|used| (prices.under(profile).usd(used) * 100.0).round())
    }

    #[test]
    fn a_tier_is_found_by_its_name_and_has_prices_for_each_era() {
        let usual = Prices::default();
        assert_eq!(usual.tier_name(), "multi-region");
        assert_eq!(cents(usual, &Profile::FIRESTORE), [6.0, 18.0, 2.0, 18.0]);
        assert_eq!(cents(usual, &Profile::GAE2009), [6.0, 6.0, 6.0, 18.0]);

        let regional = Prices::new("us-central1".parse().unwrap(), OwnPrices::default());
        assert_eq!(regional.under(&Profile::LEGACY).tier, "us-central1");
        assert_eq!(cents(regional, &Profile::LEGACY), [3.0, 9.0, 1.0, 15.0]);

        let unknown = "mars".parse::<PriceTier>();
        assert_eq!(unknown.unwrap_err(), "expected multi-region or us-central1");
    }

    #[test]
    fn an_own_figure_holds_in_every_era_and_the_others_follow_the_era() {
        let own = OwnPrices { read: Some(0.5), ..OwnPrices::default() };
        let prices = Prices::new(PriceTier::UsCentral1, own);
        assert_eq!(prices.tier_name(), "custom");
        assert_eq!(cents(prices, &Profile::FIRESTORE), [50.0, 9.0, 1.0, 15.0]);
        assert_eq!(cents(prices, &Profile::GAE2009), [50.0, 3.0, 3.0, 15.0]);
    }

    #[test]
    fn the_free_quota_covers_each_kind_of_use_up_to_its_own_limit() {
        let used = Consumption { reads: 2e6, writes: 10.0, deletes: 0.0, stored_bytes: 3.0 * GIB };
        let free = Consumption { reads: 1.5e6, writes: 10.0, deletes: 0.0, stored_bytes: GIB };
        assert_eq!(used.within_free_quota(), free);
    }
}
