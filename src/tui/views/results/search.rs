//! Searching all of a query's rows for some text, and not only those that have been fetched.

use crate::exec::Window;
use crate::present::Tone;
use crate::tui::action::{Action, Picker};
use crate::tui::found_rows::FoundRows;
use crate::tui::jobs::Lane;
use crate::tui::session::Session;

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
            Ok(Action::Found(found))
        }))
    });
    picker.into()
}
