//! Where a pane draws, and what it leaves there to be clicked.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::present::overview::Topic;
use crate::rules::Profile;

/// What the explorer shows between its top line and its bottom line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Screen {
    /// The builder, with one query and its answer.
    #[default]
    Query,
    Application,
}

/// The builder's pane that takes the keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Focus {
    #[default]
    Filters,
    Gql,
    View,
}

/// A tab of the lower pane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum View {
    #[default]
    Results,
    Plan,
    Trace,
    Indexes,
    Schema,
    Design,
}

impl View {
    pub const ALL: [Self; 6] =
        [Self::Results, Self::Plan, Self::Trace, Self::Indexes, Self::Schema, Self::Design];

    pub fn title(self) -> &'static str {
        match self {
            Self::Results => "Results",
            Self::Plan => "Cost",
            Self::Trace => "Trace",
            Self::Indexes => "Indexes",
            Self::Schema => "Schema",
            Self::Design => "Design",
        }
    }

    /// Whether the view needs so much height that it opens with the panes above it hidden.
    pub fn starts_zoomed(self) -> bool {
        matches!(self, Self::Trace | Self::Design)
    }

    /// The key that opens it.
    pub fn key(self) -> &'static str {
        match self {
            Self::Results => "r",
            Self::Plan => "c",
            Self::Trace => "t",
            Self::Indexes => "i",
            Self::Schema => "s",
            Self::Design => "v",
        }
    }
}

/// Something on the screen that can be clicked.
#[derive(Clone, Copy)]
pub enum ClickTarget {
    Pane(Focus),
    Tab(View),
    Profile(&'static Profile),
    Fix(usize),
    /// A row of the command table.
    Command(usize),
    /// A line of the builder.
    Filter(usize),
    /// A row and a column of the current view.
    Cell(usize, usize),
    Choice(usize),
    /// A tab, a column's heading and a row of the application's tables.
    Topic(Topic),
    Heading(usize),
    Row(usize),
}

/// What can be clicked, and where. Later ones lie on top of earlier ones.
pub type ClickTargets = Vec<(Rect, ClickTarget)>;

pub struct Surface<'a> {
    pub buffer: &'a mut Buffer,
    pub area: Rect,
    pub targets: &'a mut ClickTargets,
    /// Whether keys go to this pane.
    pub focused: bool,
}

impl Surface<'_> {
    pub fn part(&mut self, area: Rect, focused: bool) -> Surface<'_> {
        Surface { buffer: self.buffer, area, targets: self.targets, focused }
    }
}
