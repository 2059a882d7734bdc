//! The positions that any of several streams has, each once. This is how Datastore runs an OR.

use super::stream::{Result, Stream};
use super::{Node, Operator};

pub struct Union {
    children: Vec<Box<dyn Stream>>,
    /// The least of the children's positions.
    current: Option<Vec<u8>>,
    rows: u64,
}

impl Union {
    /// A single child needs no union, and is returned as it is.
    pub fn of(mut children: Vec<Box<dyn Stream>>) -> Box<dyn Stream> {
        if children.len() == 1 {
            return children.remove(0);
        }
        Box::new(Self { children, current: None, rows: 0 })
    }

    fn take_least_position(&mut self) {
        let least = self.children.iter().filter_map(|child| child.position()).min();
        // A seek that moved nothing must not count the same row again.
        if least == self.current.as_deref() {
            return;
        }
        if least.is_some() {
            self.rows += 1;
        }
        self.current = least.map(<[u8]>::to_vec);
    }
}

impl Stream for Union {
    fn position(&self) -> Option<&[u8]> {
        self.current.as_deref()
    }

    fn advance(&mut self) -> Result<()> {
        for child in &mut self.children {
            if child.position() == self.current.as_deref() {
                child.advance()?;
            }
        }
        self.take_least_position();
        Ok(())
    }

    fn seek(&mut self, target: &[u8]) -> Result<()> {
        for child in &mut self.children {
            child.seek(target)?;
        }
        self.take_least_position();
        Ok(())
    }

    fn node(&self) -> Node {
        let children = self.children.iter().map(|child| child.node()).collect();
        Node::over(Operator::Union, self.rows, children)
    }
}
