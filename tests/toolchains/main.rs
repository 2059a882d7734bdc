//! Tests that need Python, Go, Node, or Google's emulators and Java. Each is ignored by default:
//! `cargo test --test toolchains -- --ignored codegen`, or `emulators`, `application`, `clients`
//! or `corpus`.
#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod application;
mod clients;
mod codegen;
mod corpus;
mod emulator;
mod emulators;
mod fixture;
mod pings;
