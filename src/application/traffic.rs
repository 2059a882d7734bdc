//! Joining what a server has seen to the statements that an application is known to have.
//!
//! The same shape from source and from traffic is one statement with two origins. The traffic gives
//! the site its counts, and the source gives the request its line.

use foldhash::HashMap;

use super::Application;
use crate::query::{Observed, Statement};
use crate::traffic::Traffic;

impl Application {
    pub fn add_traffic(&mut self, traffic: &Traffic) {
        // With no index file of its own, the application has the indexes that the server was given.
        if self.indexes.path().is_none() {
            self.indexes.include(&traffic.declared);
        }

        let statements = &mut self.codebase.workload.statements;
        // This maps each shape to the positions of the statements that may send it.
        let mut senders: HashMap<Vec<String>, Vec<usize>> = HashMap::default();
        for (position, statement) in statements.iter().enumerate() {
            for parts in sent_shapes(statement) {
                let known = senders.entry(parts).or_default();
                if known.last() != Some(&position) {
                    known.push(position);
                }
            }
        }

        for request in traffic.workload().statements {
            let Some(Observed { parts, .. }) = request.observed.first() else { continue };
            // A request does not say which of several sites sent it, so each gets its count.
            let senders = senders.entry(parts.clone()).or_default();
            for position in senders.iter() {
                statements[*position].observed.extend(request.observed.clone());
            }
            // A shape that no known statement sends becomes a statement of its own.
            if senders.is_empty() {
                senders.push(statements.len());
                statements.push(request);
            }
        }
    }
}

/// Each shape that Datastore may be sent for this statement, as `Query::shape_parts` gives it.
fn sent_shapes(statement: &Statement) -> Vec<Vec<String>> {
    let mut shapes = Vec::new();
    for shape in &statement.template.shapes {
        for sent in statement.sent(&shape.written) {
            if let Ok(query) = &sent.query {
                shapes.push(query.shape_parts());
            }
        }
    }
    shapes
}
