//! Where the user has been by following links, to go back and forward.

use super::draft::Version;
use super::surface::{Focus, View};
use crate::model::Key;

const MAX_SPOTS: usize = 200;

/// All that it takes to put the screen back as it was.
pub struct Spot {
    pub query: Version,
    pub view: View,
    pub focus: Focus,
    /// The selected row and column of the results.
    pub cell: (usize, usize),
    /// The entity whose page was open.
    pub inspected: Option<Key>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TrailDirection {
    Back,
    Forward,
}

/// Two stacks, as in a browser. The nearest spot is the last of each.
#[derive(Default)]
pub struct Trail {
    back: Vec<Spot>,
    forward: Vec<Spot>,
}

impl Trail {
    /// Notes that a link is being followed from `here`, which ends the way forward.
    pub fn leave(&mut self, here: Spot) {
        self.back.push(here);
        let too_old = self.back.len().saturating_sub(MAX_SPOTS);
        self.back.drain(..too_old);
        self.forward.clear();
    }

    /// Returns the spot to go to, if there is one, and keeps `here` for going the other way.
    pub fn go(&mut self, way: TrailDirection, here: Spot) -> Option<Spot> {
        let (from, to) = match way {
            TrailDirection::Back => (&mut self.back, &mut self.forward),
            TrailDirection::Forward => (&mut self.forward, &mut self.back),
        };
        let there = from.pop()?;
        to.push(here);
        Some(there)
    }
}
