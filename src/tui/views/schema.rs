//! Kinds and their properties on the left; the selected property's values on the right.

use std::ops::Bound;

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line as Spans, Span};

use crate::explore::Tone;
use crate::formats::cell_text;
use crate::model::text::{bytes, counted, thousands};
use crate::model::{PropertyStats, Value};
use crate::query::{Cmp, Filter};
use crate::tui::app::{App, Focus};
use crate::tui::compose::Place;
use crate::tui::input::Target;
use crate::tui::paint::{self, BOLD, Cursor, DIM, SELECTED};

#[derive(Default)]
pub struct State {
    entries: Cursor,
    /// `Some` while the selection is among the bars.
    bars: Option<Cursor>,
}

enum Entry {
    Property(String, PropertyStats),
    /// Another kind: its namespace, name and entities.
    Kind(String, String, u64),
}

/// A label, a count, and the filter that picks those entries.
type Bar = (String, u64, Filter);

const TOP_VALUES_SHOWN: usize = 200;

impl App {
    fn schema_entries(&self) -> Vec<Entry> {
        let mut properties: Vec<_> = self.stats().properties.into_iter().collect();
        properties.sort_by_key(|(_, stats)| stats.derived);
        let snapshot = self.workspace.snapshot();
        let others = snapshot.kinds().filter(|kind| {
            (&*kind.namespace, &*kind.name) != (&self.request.namespace, self.kind())
        });
        let kinds = others.map(|kind| {
            Entry::Kind(kind.namespace.clone(), kind.name.clone(), kind.stats.entities)
        });
        properties
            .into_iter()
            .map(|(name, stats)| Entry::Property(name, stats))
            .chain(kinds)
            .collect()
    }

    fn selected_property(&self) -> Option<(String, PropertyStats)> {
        match self.schema_entries().into_iter().nth(self.views.schema.entries.at)? {
            Entry::Property(name, stats) => Some((name, stats)),
            Entry::Kind(..) => None,
        }
    }

    /// The histogram, if there is one, and then the top values.
    fn bars(&self) -> (usize, Vec<Bar>) {
        let Some((name, known)) = self
            .selected_property()
            .and_then(|(name, _)| Some((name.clone(), self.distributions.get(&name)?)))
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

    pub fn load_schema(&mut self) {
        self.selected_property()
            .into_iter()
            .for_each(|(name, _)| self.with_distribution(&name, |_, _| {}));
    }

    pub fn step_in_schema(&mut self, down: isize, across: isize) {
        let (entries, bars) = (self.schema_entries().len(), self.bars().1.len());
        let state = &mut self.views.schema;
        match &mut state.bars {
            _ if across != 0 => state.bars = (across > 0 && bars > 0).then(Cursor::default),
            Some(cursor) => cursor.step(down, bars),
            None => state.entries.step(down, entries),
        }
        self.load_schema();
    }

    pub fn click_in_schema(&mut self, row: usize, column: usize) {
        let state = &mut self.views.schema;
        if column == 1 {
            state.bars.get_or_insert_default().at = row;
            return self.choose_in_schema();
        }
        (state.entries.at, state.bars) = (row, None);
        self.load_schema();
    }

    pub fn choose_in_schema(&mut self) {
        match (
            self.views.schema.bars,
            self.schema_entries().into_iter().nth(self.views.schema.entries.at),
        ) {
            (Some(cursor), _) => {
                if let Some((.., filter)) = self.bars().1.into_iter().nth(cursor.at) {
                    self.say(Tone::Good, format!("added {filter}; r shows the results"));
                    self.put_filter(Place::End, filter);
                }
            }
            (None, Some(Entry::Kind(namespace, name, _))) => self.switch_kind(namespace, &name),
            (None, _) => self.step_in_schema(0, 1),
        }
    }

    pub fn draw_schema(&mut self, buffer: &mut Buffer, area: Rect) {
        let [left, _, right] = Layout::horizontal([Percentage(48), Length(3), Fill(1)]).areas(area);
        let (entries, total) = (self.schema_entries(), self.stats().entities.max(1));
        let name_cells = usize::from(left.width).saturating_sub(6) / 2;
        for (offset, at) in self.views.schema.entries.window(entries.len(), left.height).enumerate()
        {
            let (name, detail, share, tone) = match &entries[at] {
                Entry::Property(name, stats) => (
                    name.clone(),
                    stats.describe_types(),
                    format!("{}%", stats.entities * 100 / total),
                    if stats.derived { Tone::Accent } else { Tone::Plain },
                ),
                Entry::Kind(namespace, name, entities) => {
                    let name = if namespace.is_empty() {
                        format!("▸ {name}")
                    } else {
                        format!("▸ {name} in {namespace}")
                    };
                    (name, counted(*entities, "entity"), String::new(), Tone::Heading)
                }
            };
            let (name, detail) = (
                paint::fitted(&name, name_cells),
                format!(" {} {share:>4}", paint::fitted(&detail, name_cells)),
            );
            let line = match at == self.views.schema.entries.at {
                true if self.focus == Focus::View && self.views.schema.bars.is_none() => {
                    Span::styled(name + &detail, SELECTED).into()
                }
                true => Span::styled(name + &detail, self.theme.key()).into(),
                false => vec![Span::styled(name, self.theme.tone(tone)), Span::styled(detail, DIM)]
                    .into(),
            };
            paint::put(buffer, paint::row(left, offset), [line]);
            self.targets.push((paint::row(left, offset), Target::Cell(at, 0)));
        }
        self.draw_bars(buffer, right);
    }

    fn draw_bars(&mut self, buffer: &mut Buffer, area: Rect) {
        let Some((name, stats)) = self.selected_property() else { return };
        let distinct = self.distributions.get(&name).map_or("counting…".to_owned(), |known| {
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

        let (ranges, bars) = self.bars();
        let most = |part: &[Bar]| part.iter().map(|(_, count, _)| *count).max().unwrap_or(0);
        let label_cells = bars
            .iter()
            .map(|(label, ..)| paint::width(label))
            .max()
            .unwrap_or(0)
            .min(usize::from(area.width) / 2);
        let digits = thousands(most(&bars)).len();
        let bar_cells = usize::from(area.width).saturating_sub(label_cells + digits + 2);
        let mut cursor = self.views.schema.bars.unwrap_or_default();
        for (offset, at) in cursor.window(bars.len(), area.height.saturating_sub(1)).enumerate() {
            let (label, count, _) = &bars[at];
            let (scale, tone) = if at < ranges {
                (most(&bars[..ranges]), Tone::Accent)
            } else {
                (most(&bars[ranges..]), Tone::Good)
            };
            let style = if self.views.schema.bars.is_some() && at == cursor.at {
                SELECTED
            } else {
                Default::default()
            };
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
                    Span::styled(paint::bar(*count, scale, bar_cells), self.theme.tone(tone)),
                ]
                .into()],
            );
            self.targets.push((paint::row(area, offset + 1), Target::Cell(at, 1)));
        }
        self.views.schema.bars = self.views.schema.bars.map(|_| cursor);
    }
}
