//! Hands libFuzzer's inputs to the target that `TARGET` names, and puts its seeds in `CORPUS`.

#![no_main]
#![allow(clippy::unwrap_used)]

use std::path::PathBuf;
use std::sync::LazyLock;

use dslens::fuzz::{FuzzTarget, TARGETS};

static TARGET: LazyLock<&FuzzTarget> = LazyLock::new(|| {
    let name = std::env::var("TARGET").unwrap();
    TARGETS.iter().find(|target| target.name == name).unwrap()
});

fn write_seeds() {
    let corpus = PathBuf::from(std::env::var_os("CORPUS").unwrap());
    for (number, seed) in (TARGET.seeds)().iter().enumerate() {
        std::fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |bytes: &[u8]| (TARGET.read)(bytes));
