//! Tests that cross layers, and what the crate's property tests share.

pub mod fixture;
pub mod oracle;
pub mod random;
pub mod values;
pub mod world;

mod conformance;
mod figures;
mod layout;

use fastrand::Rng;
use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run. `PROPTEST_CASES` asks for more of them.
pub fn seeded(cases: u32) -> Config {
    let cases =
        std::env::var("PROPTEST_CASES").ok().and_then(|more| more.parse().ok()).unwrap_or(cases);
    Config { cases, rng_seed: RngSeed::Fixed(2009), failure_persistence: None, ..Config::default() }
}

/// One generator for each case.
pub fn seeds(cases: u32) -> impl Iterator<Item = Rng> {
    (0..seeded(cases).cases).map(|seed| Rng::with_seed(seed.into()))
}

/// Fails with the shortest faults. Among many small cases, those are as good as shrunk ones.
#[track_caller]
pub fn assert_no_faults(mut faults: Vec<String>) {
    faults.sort_by_key(String::len);
    let shortest = faults[..faults.len().min(12)].join("\n\n");
    assert!(faults.is_empty(), "{} faults; the shortest:\n\n{shortest}", faults.len());
}
