//! The explorer: it turns input into requests and draws reports.
//!
//! ```text
//! key, click ─► a pane ─► Action ─► App ─► Session ─► every pane draws
//!                           ▲        │
//!                           └─ job ◄─┘
//! ```
//!
//! It has two screens: the builder for one query, and the [`tables`] of a whole application.
//!
//! A pane owns its state, reads the shared [`session::Session`] and returns an [`action::Action`].
//! Only [`app::App`] changes the session, on the main thread. Input and finished work arrive on one
//! channel, so an idle explorer sleeps. Every key is a row in [`commands`].

mod action;
mod app;
mod assumptions;
mod builder;
mod clauses;
mod commands;
mod compose;
mod draft;
mod editor;
mod entity;
mod external;
mod files;
mod footer;
mod found_rows;
#[cfg(test)]
mod harness;
mod header;
mod input;
mod jobs;
mod learn;
mod links;
mod live;
mod operators;
mod output;
mod page;
mod paint;
mod panes;
mod paste;
mod picker;
mod rewrite;
mod running;
mod saved;
mod saving;
mod screen;
mod session;
mod sharing;
mod sheet;
mod source;
mod surface;
mod tables;
mod terminal;
mod trail;
mod trial;
mod undo;
mod views;
mod watcher;
mod welcome;
mod why;

#[cfg(test)]
mod tests;

pub use app::Startup;
pub use session::Served;
pub use terminal::{require_terminal, run};
