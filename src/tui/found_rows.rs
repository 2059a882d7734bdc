//! What a search of the results has found.

use crate::formats::cell_text;
use crate::model::Entity;

/// The matches past these are counted, and not kept.
const MAX_KEPT: usize = 2000;

/// The rows that have some text in them.
pub struct FoundRows {
    /// The text, in lower case.
    pub sought: String,
    pub rows: Vec<Entity>,
    /// How many rows have the text, which may be more than are kept.
    pub matches: u64,
}

impl FoundRows {
    /// Keeps the entity if its key or any of its values has the text.
    pub fn consider(&mut self, entity: Entity) {
        let values = entity.properties.0.iter().map(|(_, field)| cell_text(&field.value));
        let mut texts = [entity.key.label()].into_iter().chain(values);
        if !texts.any(|text| text.to_lowercase().contains(&self.sought)) {
            return;
        }
        self.matches += 1;
        if self.rows.len() < MAX_KEPT {
            self.rows.push(entity);
        }
    }
}
