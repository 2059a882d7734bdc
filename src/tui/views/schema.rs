//! Kinds and their properties on the left; on the right, the selected one's values in the results.

use std::sync::Arc;

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;
use ratatui::text::Span;

use super::tab::Tab;
use super::{facets, say_why_empty};
use crate::engine::{Facets, FacetsOf};
use crate::model::text::counted;
use crate::model::{Partition, PropertyStats, Type};
use crate::present::Tone;
use crate::query::Query;
use crate::tui::action::{Action, Picker};
use crate::tui::compose;
use crate::tui::draft::{Place, Revision};
use crate::tui::jobs::{Job, Lane};
use crate::tui::paint::{self, Cursor, DIM, SELECTED};
use crate::tui::picker::Item;
use crate::tui::session::Session;
use crate::tui::surface::{Surface, Target};

#[derive(Default)]
pub struct Schema {
    entries: Cursor,
    /// `Some` while the selection is among the bars.
    bars: Option<Cursor>,
    pub measure: Option<String>,
    /// How many times the usual number of ranges has been doubled.
    detail: i32,
}

enum Entry {
    Property(String, PropertyStats),
    /// Another kind: its partition, name and entities.
    Kind(Partition, String, u64),
}

fn entries(session: &Session) -> Vec<Entry> {
    let mut properties: Vec<_> = session.stats().properties.into_iter().collect();
    properties.sort_by_key(|(_, stats)| stats.derived);
    let snapshot = session.workspace.snapshot();
    let others = snapshot
        .kinds()
        .filter(|kind| (&kind.partition, &*kind.name) != (session.partition(), session.kind()));
    let kinds = others
        .map(|kind| Entry::Kind(kind.partition.clone(), kind.name.clone(), kind.stats.entities));
    properties.into_iter().map(|(name, stats)| Entry::Property(name, stats)).chain(kinds).collect()
}

impl Schema {
    fn selected_property(&self, session: &Session) -> Option<(String, PropertyStats)> {
        match entries(session).into_iter().nth(self.entries.at)? {
            Entry::Property(name, stats) => Some((name, stats)),
            Entry::Kind(..) => None,
        }
    }

    fn wanted(&self, session: &Session) -> Option<FacetsOf> {
        let bars = (FacetsOf::USUAL_BARS as f64 * 2f64.powi(self.detail)) as usize;
        Some(FacetsOf {
            property: self.selected_property(session)?.0,
            measure: self.measure.clone(),
            bars,
        })
    }

    fn facets<'a>(&self, session: &'a Session) -> Option<&'a Facets> {
        session
            .facets
            .as_ref()?
            .as_deref()
            .ok()
            .filter(|it| Some(&it.of) == self.wanted(session).as_ref())
    }

    pub fn select(&mut self, session: &Session, property: &str) {
        let is_it = |entry: &Entry| matches!(entry, Entry::Property(name, _) if name == property);
        (self.entries.at, self.bars, self.detail) =
            (entries(session).iter().position(is_it).unwrap_or(0), None, 0);
    }

    /// Finer ranges for a positive step, and in the end single values.
    pub fn zoom(&mut self, session: &Session, step: i32) -> Action {
        self.detail = (self.detail + step).clamp(-2, 9);
        self.load(session)
    }

    pub fn choose(&mut self, session: &Session) -> Action {
        let Some(cursor) = self.bars else {
            return match entries(session).get(self.entries.at) {
                Some(Entry::Kind(partition, name, _)) => {
                    Revision::from(Query::of_kind_in(name, partition)).into()
                }
                _ => self.step(session, 0, 1),
            };
        };
        let picked = self
            .facets(session)
            .and_then(|it| it.groups.get(cursor.at)?.label.filter(&it.of.property));
        let Some(filter) = picked else { return Action::Nothing };
        self.bars = None;
        Action::say(Tone::Good, format!("added {filter}; r shows the results, u undoes it"))
            .and(session.draft.with_filter(Place::End, filter))
    }

    fn draw_facets(&mut self, session: &Session, mut surface: Surface<'_>) {
        match (self.facets(session), &session.facets) {
            (Some(counted), _) => {
                let (mut cursor, area) = (self.bars.unwrap_or_default(), surface.area);
                facets::draw(
                    counted,
                    &mut cursor,
                    session,
                    surface.part(area, surface.focused && self.bars.is_some()),
                );
                self.bars = self.bars.map(|_| cursor);
            }
            _ if self.wanted(session).is_none() => {
                say_why_empty(&mut surface, session, "⏎ opens this kind.")
            }
            (None, Some(Err(why))) => say_why_empty(&mut surface, session, why),
            (None, _) => {
                say_why_empty(&mut surface, session, "counting… Esc cancels, and s begins again")
            }
        }
    }
}

pub fn choose_facet(session: &Session) -> Action {
    compose::choose_stored(session, "Count the results by", Action::Facet)
}

pub fn choose_measure(session: &Session) -> Action {
    let stats = session.stats();
    let is_number =
        |name: &&String| matches!(stats.main_type(name), Some(Type::Integer | Type::Double));
    let names: Vec<_> = [None]
        .into_iter()
        .chain(stats.properties.keys().filter(is_number).cloned().map(Some))
        .collect();
    let items =
        names.iter().map(|name| Item::new(name.as_deref().unwrap_or("nothing"), "")).collect();
    Picker::list("Sum, mean, least and greatest of", items, move |_, at| {
        Action::Measure(names[at].clone())
    })
    .into()
}

impl Tab for Schema {
    fn load(&self, session: &Session) -> Action {
        let is_known = self.facets(session).is_some_and(|it| it.is_complete);
        let Some(of) = self.wanted(session).filter(|_| !is_known) else { return Action::Nothing };
        let judged = session.judged().clone();
        let count = move |job: &Job<Action>| {
            let outcome = judged.facets(&of, &job.progress, |so_far| {
                job.send(Action::Faceted(Ok(Arc::new(so_far))))
            });
            job.progress.check()?;
            Ok(Action::Faceted(outcome.map(Arc::new).map_err(|error| error.to_string())))
        };
        Action::Work(Lane::Facets, Box::new(count))
    }

    fn step(&mut self, session: &Session, down: isize, across: isize) -> Action {
        let bars = self.facets(session).map_or(0, |it| it.groups.len());
        match &mut self.bars {
            _ if across > 0 && bars > 0 => self.bars = Some(Cursor::default()),
            _ if across != 0 => self.bars = None,
            Some(cursor) => cursor.step(down, bars),
            None => {
                self.entries.step(down, entries(session).len());
                self.detail = 0;
                return self.load(session);
            }
        }
        Action::Nothing
    }

    fn click(&mut self, session: &Session, row: usize, column: usize) -> Action {
        if column == 1 {
            self.bars.get_or_insert_default().at = row;
            return self.choose(session);
        }
        (self.entries.at, self.bars) = (row, None);
        self.load(session)
    }

    fn draw(&mut self, session: &Session, mut surface: Surface<'_>) {
        let (entries, total) = (entries(session), session.stats().entities.max(1));
        if entries.is_empty() {
            return say_why_empty(
                &mut surface,
                session,
                "There is no data, so there are no properties. O opens a file.",
            );
        }
        let Surface { buffer, area, targets, focused } = surface;
        // On a narrow screen the chart needs the room more than the types do.
        let list = if area.width >= 100 { 42 } else { 20 };
        let [left, _, right] = Layout::horizontal([Length(list), Length(2), Fill(1)]).areas(area);
        let name_cells = usize::from(left.width).min(20);
        for (offset, at) in self.entries.window(entries.len(), left.height).enumerate() {
            let (name, detail, share, tone) = match &entries[at] {
                Entry::Property(name, stats) => (
                    name.clone(),
                    stats.describe_types() + if stats.indexed == 0 { " unindexed" } else { "" },
                    format!("{}%", stats.entities * 100 / total),
                    if stats.derived { Tone::Accent } else { Tone::Plain },
                ),
                Entry::Kind(partition, name, entities) => {
                    let name = if partition.is_default() {
                        format!("▸ {name}")
                    } else {
                        format!("▸ {name} in {partition}")
                    };
                    (name, counted(*entities, "entity"), String::new(), Tone::Heading)
                }
            };
            let (name, detail) = (
                paint::fitted(&name, name_cells),
                format!(" {} {share:>4}", paint::fitted(&detail, 16)),
            );
            let line = match at == self.entries.at {
                true if focused && self.bars.is_none() => {
                    Span::styled(name + &detail, SELECTED).into()
                }
                true => Span::styled(name + &detail, session.theme.key()).into(),
                false => {
                    vec![Span::styled(name, session.theme.tone(tone)), Span::styled(detail, DIM)]
                        .into()
                }
            };
            paint::put(buffer, paint::row(left, offset), [line]);
            targets.push((paint::row(left, offset), Target::Cell(at, 0)));
        }
        self.draw_facets(session, Surface { buffer, area: right, targets, focused });
    }
}
