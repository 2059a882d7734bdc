//! `pull` and `--live` against a scripted server on loopback.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod failures;
mod indexes;
mod live;
mod mock;
mod paging;
mod requests;
mod token;

/// The flags of a pull that asks for one kind.
const BOOKS: &[&str] = &["--kind", "Book"];
