//! The explorer: it turns input into requests and draws reports.
//!
//! [`app::App`] is the whole state, and only the main thread touches it. Input and finished work
//! arrive on one channel, so an idle explorer sleeps. Every key is a row in [`commands`].

mod app;
mod builder;
mod clauses;
mod commands;
mod compose;
mod editor;
mod entity;
mod files;
mod input;
mod jobs;
mod learn;
mod paint;
mod picker;
mod screen;
mod sheet;
mod terminal;
mod views;
mod why;

#[cfg(test)]
mod tests;

pub use terminal::{require_terminal, run};

use crate::explore::{Course, Imported, Request, Workspace};

pub struct Start {
    pub workspace: Workspace,
    /// With no GQL, the explorer opens on the first saved query or the first kind.
    pub request: Request,
    pub imported: Option<Imported>,
    pub mouse: bool,
    /// With the lesson to begin at.
    pub course: Option<(Course, usize)>,
}
