//! Tests that need Python, Go, or Google's emulators and Java. Each is ignored by default:
//! `cargo test --test toolchains -- --ignored codegen`, or `emulators`.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod codegen;
mod emulator;
mod emulators;
mod fixture;
