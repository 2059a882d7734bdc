//! Searching all of a query's rows for some text, and not only those that have been fetched.

use crate::exec::Window;
use crate::formats::cell_text;
use crate::model::Entity;
use crate::present::Tone;
use crate::tui::action::{Action, Picker};
use crate::tui::jobs::Lane;
use crate::tui::session::Session;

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

pub fn ask(session: &Session) -> Action {
    let Some(answered) = session.answered().filter(|it| it.run.aggregates.is_empty()) else {
        return Action::say(Tone::Dim, "there are no rows to search");
    };
    let routed = answered.routed().clone();
    let help = "Any part of a key or a value, in any case. The query stays as it is.";
    let picker = Picker::prompt("Search the rows for", "", help, move |_, text| {
        if text.is_empty() {
            return Err("type some text".to_owned());
        }
        let routed = routed.clone();
        let mut found = FoundRows { sought: text.to_lowercase(), rows: Vec::new(), matches: 0 };
        Ok(Action::work(Lane::Page, move |progress| {
            routed.run(&Window::ALL, progress, &mut |entity| {
                found.consider(entity);
                Ok(())
            })?;
            Ok(Action::InPanes(Box::new(|panes, _| panes.views.results.show_found(found))))
        }))
    });
    picker.into()
}

impl FoundRows {
    fn consider(&mut self, entity: Entity) {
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
