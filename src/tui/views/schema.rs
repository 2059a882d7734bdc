//! Kinds and their properties on the left; the selected property's values on the right.

use std::ops::Bound;

use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::Layout;
use ratatui::text::{Line as Spans, Span};

use super::tab::Tab;
use crate::formats::cell_text;
use crate::model::text::{bytes, counted, thousands};
use crate::model::{Partition, PropertyStats, Value};
use crate::present::Tone;
use crate::query::{Cmp, Filter, Query};
use crate::tui::action::Action;
use crate::tui::draft::{Place, Revision};
use crate::tui::paint::{self, BOLD, Cursor, DIM, SELECTED};
use crate::tui::session::Session;
use crate::tui::surface::{Surface, Target};

#[derive(Default)]
pub struct Schema {
    entries: Cursor,
    /// `Some` while the selection is among the bars.
    bars: Option<Cursor>,
}

enum Entry {
    Property(String, PropertyStats),
    /// Another kind: its partition, name and entities.
    Kind(Partition, String, u64),
}

/// A label, a count, and the filter that picks those entries.
type Bar = (String, u64, Filter);

const TOP_VALUES_SHOWN: usize = 200;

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

    /// The histogram, if there is one, and then the top values.
    fn bars(&self, session: &Session) -> (usize, Vec<Bar>) {
        let Some((name, known)) = self
            .selected_property(session)
            .and_then(|(name, _)| Some((name.clone(), session.distributions.get(&name)?)))
        else {
            return (0, Vec::new());
        };
        let short = |value: &Value| cell_text(value).replace("T00:00:00Z", "");
        let ranges = known.histogram.iter().map(|(range, count)| {
            let from =
                if let Bound::Included(low) = &range.low { short(low) } else { String::new() };
            (format!("≥ {from}"), *count, range.to_filter(&name))
        });
        let values = known.top.iter().take(TOP_VALUES_SHOWN).map(|(value, count)| {
            (format!("= {}", short(value)), *count, Filter::compare(&name, Cmp::Eq, value.clone()))
        });
        (known.histogram.len(), ranges.chain(values).collect())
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
        let Some((.., filter)) = self.bars(session).1.into_iter().nth(cursor.at) else {
            return Action::Nothing;
        };
        Action::say(Tone::Good, format!("added {filter}; r shows the results"))
            .and(session.draft.with_filter(Place::End, filter))
    }

    fn draw_bars(&mut self, session: &Session, Surface { buffer, area, targets, .. }: Surface<'_>) {
        let Some((name, stats)) = self.selected_property(session) else { return };
        let distinct = session.distributions.get(&name).map_or("counting…".to_owned(), |known| {
            format!("{} distinct", thousands(known.distinct))
        });
        let unindexed = match stats.unindexed {
            0 => String::new(),
            count => format!(" · {} unindexed", thousands(count)),
        };
        let heading = format!(
            "{distinct} · {}{unindexed} · {}",
            counted(stats.entities, "entity"),
            bytes(stats.load.bytes)
        );
        paint::put(buffer, area, [Spans::styled(heading, BOLD)]);

        let (ranges, bars) = self.bars(session);
        let most = |part: &[Bar]| part.iter().map(|(_, count, _)| *count).max().unwrap_or(0);
        let label_cells = bars
            .iter()
            .map(|(label, ..)| paint::width(label))
            .max()
            .unwrap_or(0)
            .min(usize::from(area.width) / 2);
        let digits = thousands(most(&bars)).len();
        let bar_cells = usize::from(area.width).saturating_sub(label_cells + digits + 2);
        let mut cursor = self.bars.unwrap_or_default();
        for (offset, at) in cursor.window(bars.len(), area.height.saturating_sub(1)).enumerate() {
            let (label, count, _) = &bars[at];
            let (scale, tone) = if at < ranges {
                (most(&bars[..ranges]), Tone::Accent)
            } else {
                (most(&bars[ranges..]), Tone::Good)
            };
            let style =
                if self.bars.is_some() && at == cursor.at { SELECTED } else { Default::default() };
            let text = Span::styled(
                format!("{} {:>digits$}", paint::fitted(label, label_cells), thousands(*count)),
                style,
            );
            paint::put(
                buffer,
                paint::row(area, offset + 1),
                [vec![
                    text,
                    Span::raw(" "),
                    Span::styled(paint::bar(*count, scale, bar_cells), session.theme.tone(tone)),
                ]
                .into()],
            );
            targets.push((paint::row(area, offset + 1), Target::Cell(at, 1)));
        }
        self.bars = self.bars.map(|_| cursor);
    }
}

impl Tab for Schema {
    fn load(&self, session: &Session) -> Action {
        self.selected_property(session).map_or(Action::Nothing, |(name, _)| Action::Count(name))
    }

    fn step(&mut self, session: &Session, down: isize, across: isize) -> Action {
        let bars = self.bars(session).1.len();
        match &mut self.bars {
            _ if across > 0 && bars > 0 => self.bars = Some(Cursor::default()),
            _ if across != 0 => self.bars = None,
            Some(cursor) => cursor.step(down, bars),
            None => self.entries.step(down, entries(session).len()),
        }
        self.load(session)
    }

    fn click(&mut self, session: &Session, row: usize, column: usize) -> Action {
        if column == 1 {
            self.bars.get_or_insert_default().at = row;
            return self.choose(session);
        }
        (self.entries.at, self.bars) = (row, None);
        self.load(session)
    }

    fn draw(&mut self, session: &Session, surface: Surface<'_>) {
        let Surface { buffer, area, targets, focused } = surface;
        let [left, _, right] = Layout::horizontal([Percentage(48), Length(3), Fill(1)]).areas(area);
        let (entries, total) = (entries(session), session.stats().entities.max(1));
        let name_cells = usize::from(left.width).saturating_sub(6) / 2;
        for (offset, at) in self.entries.window(entries.len(), left.height).enumerate() {
            let (name, detail, share, tone) = match &entries[at] {
                Entry::Property(name, stats) => (
                    name.clone(),
                    stats.describe_types(),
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
                format!(" {} {share:>4}", paint::fitted(&detail, name_cells)),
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
        self.draw_bars(session, Surface { buffer, area: right, targets, focused });
    }
}
