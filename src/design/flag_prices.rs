//! Prices as three plain figures, which is how the `design` command's flags still give them.

use crate::plan::tariff::{self, OwnPrices, PriceList, PriceTier};
use crate::rules::Profile;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prices {
    pub usd_per_100k_reads: f64,
    pub usd_per_100k_writes: f64,
    pub usd_per_gib_month: f64,
}

impl Prices {
    /// The figures that leave the prices of the settings in force.
    pub fn of(profile: &Profile) -> Self {
        Self {
            usd_per_100k_reads: profile.billing.usd_per_100k_reads,
            usd_per_100k_writes: profile.billing.usd_per_100k_writes,
            usd_per_gib_month: 0.18,
        }
    }

    /// `None` if the figures are the usual ones.
    pub(super) fn as_own_list(self, profile: &Profile) -> Option<PriceList> {
        if self == Self::of(profile) {
            return None;
        }
        let own = OwnPrices {
            read: Some(self.usd_per_100k_reads),
            write: Some(self.usd_per_100k_writes),
            delete: None,
            storage: Some(self.usd_per_gib_month),
        };
        Some(tariff::Prices::new(PriceTier::default(), own).under(profile))
    }
}
