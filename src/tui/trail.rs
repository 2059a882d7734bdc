//! Where the user has been by following links, to go back and forward.

use super::draft::Version;
use super::surface::{Focus, View};
use crate::model::Key;

const MAX_SPOTS: usize = 200;

pub struct Spot {
    pub query: Version,
    pub view: View,
    pub focus: Focus,
    /// The selected row and column of the results.
    pub cell: (usize, usize),
    pub inspected: Option<Key>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Back,
    Forward,
}

#[derive(Default)]
pub struct Trail {
    back: Vec<Spot>,
    forward: Vec<Spot>,
}

impl Trail {
    pub fn leave(&mut self, here: Spot) {
        self.back.push(here);
        self.back.drain(..self.back.len().saturating_sub(MAX_SPOTS));
        self.forward.clear();
    }

    pub fn go(&mut self, way: Way, here: Spot) -> Option<Spot> {
        let (from, to) = match way {
            Way::Back => (&mut self.back, &mut self.forward),
            Way::Forward => (&mut self.forward, &mut self.back),
        };
        from.pop().inspect(|_| to.push(here))
    }
}
