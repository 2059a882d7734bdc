//! Kinds and their properties on the left; on the right, the selected one's values in the results.

use std::sync::Arc;

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;
use ratatui::text::{Line as Spans, Span};

use super::tab::Tab;
use super::{facets, say_why_empty};
use crate::engine::{FacetColumn, Facets, FacetsOf};
use crate::model::text::counted;
use crate::model::{Direction, Partition, PropertyStats, Type};
use crate::present::{self, Tone};
use crate::query::Query;
use crate::tui::action::{Action, Picker};
use crate::tui::draft::{FilterPlace, Revision};
use crate::tui::jobs::{Job, Lane};
use crate::tui::paint::{self, DIM, ListCursor, SELECTED};
use crate::tui::picker::Item;
use crate::tui::session::Session;
use crate::tui::surface::{ClickTarget, Surface};
use crate::tui::{compose, output};

const NAME_CELLS: u16 = 20;
const DETAIL_CELLS: usize = 16;
/// The list with its names, types and shares.
const FULL_LIST_CELLS: u16 = 42;
/// On a narrower screen the chart needs the room more than the types do.
const WIDE_SCREEN: u16 = 100;
const LEAST_ZOOM: i32 = -2;
const MOST_ZOOM: i32 = 9;

#[derive(Default)]
pub struct SchemaTab {
    list: ListCursor,
    /// It is `Some` while the selection is among the bars.
    bars: Option<ListCursor>,
    /// The property that is summed up beside each count.
    pub measure: Option<String>,
    /// The column that the user has sorted the groups by.
    pub order: Option<(FacetColumn, Direction)>,
    /// How many times the usual number of ranges has been doubled.
    zoom: i32,
}

/// A line of the list.
enum SchemaEntry {
    Property { name: String, stats: PropertyStats },
    OtherKind { partition: Partition, name: String, entities: u64 },
}

/// The queried kind's stored properties, then its derived ones, and then the other kinds.
fn entries(session: &Session) -> Vec<SchemaEntry> {
    let mut properties: Vec<_> = session.stats().properties.into_iter().collect();
    properties.sort_by_key(|(_, stats)| stats.derived);
    let mut entries: Vec<SchemaEntry> =
        properties.into_iter().map(|(name, stats)| SchemaEntry::Property { name, stats }).collect();

    for kind in session.workspace.snapshot().kinds() {
        let is_queried = kind.partition == *session.partition() && kind.name == session.kind();
        if !is_queried {
            entries.push(SchemaEntry::OtherKind {
                partition: kind.partition.clone(),
                name: kind.name.clone(),
                entities: kind.stats.entities,
            });
        }
    }
    entries
}

impl SchemaEntry {
    fn label(&self) -> String {
        match self {
            Self::Property { name, .. } => name.clone(),
            Self::OtherKind { partition, name, .. } if partition.is_default() => {
                format!("▸ {name}")
            }
            Self::OtherKind { partition, name, .. } => format!("▸ {name} in {partition}"),
        }
    }

    /// A property's types and the share of the `total` entities that have it, or a kind's size.
    fn detail(&self, total: u64) -> String {
        let (words, share) = match self {
            Self::Property { stats, .. } => {
                let unindexed = if stats.indexed == 0 { " unindexed" } else { "" };
                let percent = stats.entities * 100 / total.max(1);
                (stats.describe_types() + unindexed, format!("{percent}%"))
            }
            Self::OtherKind { entities, .. } => (counted(*entities, "entity"), String::new()),
        };
        format!(" {} {share:>4}", paint::fitted(&words, DETAIL_CELLS))
    }

    fn tone(&self) -> Tone {
        match self {
            Self::Property { stats, .. } if stats.derived => Tone::Accent,
            Self::Property { .. } => Tone::Plain,
            Self::OtherKind { .. } => Tone::Heading,
        }
    }
}

impl SchemaTab {
    /// What the chart should count. It is `None` while a kind is selected.
    fn wanted(&self, session: &Session) -> Option<FacetsOf> {
        let selected = entries(session).into_iter().nth(self.list.at)?;
        let SchemaEntry::Property { name, .. } = selected else { return None };
        let bars = (FacetsOf::USUAL_BARS as f64 * 2f64.powi(self.zoom)) as usize;
        Some(FacetsOf { property: name, measure: self.measure.clone(), bars })
    }

    /// The session's counts, if they are the wanted ones.
    fn facets<'a>(&self, session: &'a Session) -> Option<&'a Facets> {
        let counted = session.facets.as_ref()?.as_deref().ok()?;
        if counted.of == self.wanted(session)? { Some(counted) } else { None }
    }

    pub fn select(&mut self, session: &Session, property: &str) {
        let place = entries(session).iter().position(
            |entry| matches!(entry, SchemaEntry::Property { name, .. } if name == property),
        );
        self.list.at = place.unwrap_or(0);
        self.bars = None;
        self.zoom = 0;
        self.order = None;
    }

    pub fn choose_order(&self, session: &Session) -> Action {
        let Some(counted) = self.facets(session) else { return Action::Nothing };
        let mut columns = vec![(FacetColumn::Value, counted.of.property.as_str())];
        columns.extend(present::facets::columns(counted));

        let items = columns.iter().map(|(_, name)| Item::new(name, "")).collect();
        let columns: Vec<FacetColumn> = columns.into_iter().map(|(column, _)| column).collect();
        let picker = Picker::list("Sort the groups by", items, move |_, chosen| {
            Action::SortFacets(Some(columns[chosen]))
        });
        picker.with_help("Choosing the same column again turns the order round.").into()
    }

    /// Figures start with the largest, and values with the least.
    pub fn sort_by(&mut self, column: FacetColumn) {
        let direction = match self.order {
            Some((sorted, direction)) if sorted == column => direction.reversed(),
            _ if column == FacetColumn::Value => Direction::Asc,
            _ => Direction::Desc,
        };
        self.order = Some((column, direction));
    }

    pub fn export(&self, session: &Session) -> Action {
        match self.facets(session) {
            Some(counted) if counted.is_complete => {
                output::export_groups(Arc::new(counted.clone()))
            }
            _ => Action::say(Tone::Dim, "there are no finished counts to export"),
        }
    }

    /// A positive step gives finer ranges, and in the end single values.
    pub fn zoom(&mut self, session: &Session, step: i32) -> Action {
        self.zoom = (self.zoom + step).clamp(LEAST_ZOOM, MOST_ZOOM);
        self.load(session)
    }

    /// Filters by the selected bar, opens the selected kind, or moves from a property to its bars.
    pub fn choose(&mut self, session: &Session) -> Action {
        if let Some(cursor) = self.bars {
            return self.filter_by_bar(session, cursor.at);
        }
        match entries(session).get(self.list.at) {
            Some(SchemaEntry::OtherKind { partition, name, .. }) => {
                Revision::from(Query::of_kind_in(name, partition)).into()
            }
            _ => self.step(session, 0, 1),
        }
    }

    fn filter_by_bar(&mut self, session: &Session, bar: usize) -> Action {
        let Some(counted) = self.facets(session) else { return Action::Nothing };
        let Some(group) = counted.groups.get(bar) else { return Action::Nothing };
        let Some(filter) = group.label.filter(&counted.of.property) else { return Action::Nothing };

        self.bars = None;
        Action::say(Tone::Good, format!("added {filter}; r shows the results, u undoes it"))
            .and(session.draft.with_filter(FilterPlace::End, filter))
    }

    fn draw_list(&mut self, session: &Session, entries: &[SchemaEntry], surface: Surface<'_>) {
        let Surface { buffer, area, targets, focused } = surface;
        let theme = session.theme;
        let total = session.stats().entities;
        let name_cells = usize::from(area.width.min(NAME_CELLS));

        for (offset, at) in self.list.window(entries.len(), area.height).enumerate() {
            let entry = &entries[at];
            let name = paint::fitted(&entry.label(), name_cells);
            let detail = entry.detail(total);
            let spans = if at == self.list.at {
                vec![Span::styled(name + &detail, if focused { SELECTED } else { theme.key() })]
            } else {
                vec![Span::styled(name, theme.tone(entry.tone())), Span::styled(detail, DIM)]
            };

            let line = paint::row(area, offset);
            paint::put(buffer, line, [Spans::from(spans)]);
            targets.push((line, ClickTarget::Cell(at, 0)));
        }
    }

    fn draw_chart(&mut self, session: &Session, mut surface: Surface<'_>) {
        let Some(counted) = self.facets(session) else {
            return say_why_empty(&mut surface, session, self.why_no_chart(session));
        };
        match &mut self.bars {
            Some(cursor) => facets::draw(counted, self.order, cursor, session, surface),
            None => facets::draw(counted, self.order, &mut ListCursor::default(), session, surface),
        }
    }

    fn why_no_chart<'a>(&self, session: &'a Session) -> &'a str {
        if self.wanted(session).is_none() {
            return "⏎ opens this kind.";
        }
        match &session.facets {
            Some(Err(why)) => why,
            _ => "counting… Esc cancels, and s begins again",
        }
    }
}

pub fn choose_facet(session: &Session) -> Action {
    compose::choose_stored(session, "Count the results by", Action::Facet)
}

pub fn choose_measure(session: &Session) -> Action {
    let stats = session.stats();
    let mut measures = vec![None];
    for name in stats.properties.keys() {
        if matches!(stats.main_type(name), Some(Type::Integer | Type::Double)) {
            measures.push(Some(name.clone()));
        }
    }

    let items =
        measures.iter().map(|name| Item::new(name.as_deref().unwrap_or("nothing"), "")).collect();
    let title = "Sum, mean, least and greatest of";
    Picker::list(title, items, move |_, at| Action::Measure(measures[at].clone())).into()
}

impl Tab for SchemaTab {
    /// Starts counting, unless the wanted counts are complete. The chart grows as they come in.
    fn load(&self, session: &Session) -> Action {
        let Some(wanted) = self.wanted(session) else { return Action::Nothing };
        if self.facets(session).is_some_and(|counted| counted.is_complete) {
            return Action::Nothing;
        }

        let workspace = session.workspace.clone();
        let request = session.request();
        let count = move |job: &Job<Action>| {
            let judged = workspace.judge(request, &job.progress)?;
            let outcome = judged.facets(&wanted, &job.progress, |so_far| {
                job.send(Action::Faceted(Ok(Arc::new(so_far))))
            });
            job.progress.check()?;
            Ok(Action::Faceted(outcome.map(Arc::new).map_err(|error| error.to_string())))
        };
        Action::Work(Lane::Facets, Box::new(count))
    }

    fn step(&mut self, session: &Session, down: isize, across: isize) -> Action {
        let bar_count = self.facets(session).map_or(0, |counted| counted.groups.len());
        if across != 0 {
            let enters_chart = across > 0 && bar_count > 0;
            self.bars = if enters_chart { Some(ListCursor::default()) } else { None };
            return Action::Nothing;
        }
        if let Some(cursor) = &mut self.bars {
            cursor.step(down, bar_count);
            return Action::Nothing;
        }

        self.list.step(down, entries(session).len());
        self.zoom = 0;
        self.load(session)
    }

    fn click(&mut self, session: &Session, row: usize, column: usize) -> Action {
        if column == facets::BAR_COLUMN {
            self.bars.get_or_insert_default().at = row;
            return self.choose(session);
        }
        self.list.at = row;
        self.bars = None;
        self.load(session)
    }

    fn draw(&mut self, session: &Session, mut surface: Surface<'_>) {
        let entries = entries(session);
        if entries.is_empty() {
            let why = "There is no data, so there are no properties. O opens a file.";
            return say_why_empty(&mut surface, session, why);
        }

        let area = surface.area;
        let list_cells = if area.width >= WIDE_SCREEN { FULL_LIST_CELLS } else { NAME_CELLS };
        let [list, _, chart] =
            Layout::horizontal([Length(list_cells), Length(2), Fill(1)]).areas(area);

        let focused = surface.focused;
        let is_among_bars = self.bars.is_some();
        self.draw_list(session, &entries, surface.part(list, focused && !is_among_bars));
        self.draw_chart(session, surface.part(chart, focused && is_among_bars));
    }
}
