//! Tests that need Python, Go, or Google's emulators and Java. Each is ignored by default:
//! `cargo test --test toolchains -- --ignored codegen`, or `emulators`, or `application`.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod application;
mod codegen;
mod emulator;
mod emulators;
mod fixture;
