//! The Kinds table, and what there is to say of one kind.

use super::{
    AWAITED, ListedCell, ListedRow, Listing, NONE, OverviewFacts, RowDetail, RowSubject, about,
    mean,
};
use crate::advise::Unqueried;
use crate::model::text::{bytes, counted, thousands};
use crate::model::{Footprint, IndexLoad};
use crate::overview::KindFigures;
use crate::plan::tariff::{Consumption, insert_writes};
use crate::present::Alignment::{Left, Right};
use crate::present::design::usd;
use crate::present::{Line, Section, Table, Tone, stand_in, traffic};
use crate::traffic::{Call, CallShape};

impl<'a> OverviewFacts<'a> {
    pub(super) fn kind_listing(self) -> Listing {
        let mut columns = vec![
            ("kind", Left),
            ("entities", Right),
            ("data", Left),
            ("queries", Right),
            ("indexes", Right),
            ("unqueried", Right),
            ("entries a save", Right),
        ];
        if self.traffic.is_some() {
            columns.push(("other calls", Right));
        }
        let rows = self.overview.kinds().into_iter().map(|kind| self.kind_row(kind));
        Listing { columns, rows: rows.collect() }
    }

    fn kind_row(self, kind: String) -> ListedRow {
        let figures = self.figures.of_kind(&kind);
        let sign = if self.figures.has_looked_at(&kind) { NONE } else { AWAITED };
        let queries = self.overview.queries.iter().filter(|row| row.may_query(&kind)).count();
        let indexes = self.overview.indexes.iter().filter(|index| index.kind == kind).count();

        let mut cells = vec![ListedCell::text(Tone::Plain, &kind)];
        cells.push(figures.map_or(ListedCell::blank(sign), |it| ListedCell::count(it.entities)));
        cells.push(match figures {
            Some(figures) => origin_cell(figures),
            None if self.figures.fault_of(&kind).is_some() => {
                ListedCell::text(Tone::Bad, "✗ fault")
            }
            None => ListedCell::text(Tone::Dim, sign),
        });
        cells.push(ListedCell::count(queries as u64));
        cells.push(ListedCell::count(indexes as u64));
        cells.push(match self.unqueried(&kind) {
            Some(unqueried) => ListedCell::count(unqueried.properties.len() as u64),
            None => ListedCell::blank(sign),
        });
        cells.push(match figures {
            Some(figures) => {
                let entries = figures.built_in.entries + self.composite_entries(&kind);
                ListedCell::mean(entries, figures.is_estimate)
            }
            None => ListedCell::blank(sign),
        });
        if self.traffic.is_some() {
            cells.push(ListedCell::count(self.other_calls(&kind).map(|it| it.counts.runs).sum()));
        }
        ListedRow { subject: RowSubject::Kind(kind), cells, also_known_by: String::new() }
    }

    /// The entries that the average entity has in the trial's composite indexes.
    fn composite_entries(self, kind: &str) -> f64 {
        let own = self.overview.indexes.iter().filter(|it| it.kind == kind && !it.is_built_in());
        own.filter_map(|index| self.figures.load_of(index)).map(|load| load.entries).sum()
    }

    /// The indexed properties that no query names. `None` if there is nothing to tell that by.
    fn unqueried(self, kind: &str) -> Option<Unqueried> {
        let figures = self.figures.of_kind(kind)?;
        let named = &self.overview.standings.as_ref()?.review.demands.named;
        // Without a model, a stand-in has only the properties that queries and indexes name.
        let has_model = self.overview.audit.application.workload().models.contains_key(kind);
        if !self.overview.has_queries() || (figures.stand_in.is_some() && !has_model) {
            return None;
        }
        let is_named = |property: &str| named.contains(&(kind.to_owned(), property.to_owned()));
        Some(Unqueried::among(kind, &figures.stats, is_named))
    }

    /// The lookups and the commits that have touched the kind.
    fn other_calls(self, kind: &str) -> impl Iterator<Item = &'a CallShape> {
        let all = self.traffic.into_iter().flat_map(|seen| &seen.shapes);
        all.filter(move |shape| match &shape.call {
            Call::Lookup(kinds) | Call::Commit(kinds) => kinds.iter().any(|it| it == kind),
            Call::Query(_) => false,
        })
    }

    pub(super) fn kind_detail(self, kind: &str) -> RowDetail {
        let mut detail = RowDetail { title: kind.to_owned(), ..RowDetail::default() };
        let mut about = Section::default();
        if let Some(fault) = self.figures.fault_of(kind) {
            about.push(Tone::Bad.line(format!("✗ {fault}. % changes them.")));
        }
        if let Some(figures) = self.figures.of_kind(kind) {
            about.push(origin_line(figures));
            about.push(self.save_line(kind, figures));
            about.extend(self.unqueried_lines(kind, figures));
            detail.written.push(properties_table(figures));
        }
        if let Some(seen) = self.traffic {
            for shape in self.other_calls(kind) {
                let runs = counted(shape.counts.runs, "time");
                about.push(Tone::Plain.line(format!("{}: {runs}", traffic::call(&shape.call))));
                about.extend(super::queries::habit_lines(seen, shape));
            }
        }
        detail.about.push(about);
        detail
    }

    fn save_line(self, kind: &str, figures: &KindFigures) -> Line {
        let composite = self.composite_entries(kind);
        let whole = |entries: f64| IndexLoad { entries: entries.round() as u64, bytes: 0 };
        let footprint = Footprint {
            built_in: whole(figures.built_in.entries),
            composite: whole(composite),
            entity_bytes: 0,
        };

        let settings = &self.overview.audit.settings;
        let prices = settings.price_list();
        let writes = insert_writes(settings.profile, &footprint);
        Tone::Plain.line(format!(
            "A new entity writes {} built-in and {} composite entries. It is billed {}: {} a million, at {} prices.",
            mean(figures.built_in.entries, figures.is_estimate),
            mean(composite, figures.is_estimate),
            counted(writes, "write"),
            usd(prices.usd(Consumption::of_writes(writes as f64 * 1e6))),
            prices.tier
        ))
    }

    fn unqueried_lines(self, kind: &str, figures: &KindFigures) -> Vec<Line> {
        let Some(unqueried) = self.unqueried(kind) else { return Vec::new() };
        if unqueried.properties.is_empty() {
            return vec![Tone::Good.line("Every indexed property is in some query.")];
        }

        let size = unqueried.bytes as f64 * figures.entities as f64 / figures.stats.entities as f64;
        let size = format!("{}{}", about(figures.is_estimate), bytes(size as u64));
        let mut lines = Vec::new();
        let blind_spots = self.overview.audit.blind_spots.iter();
        let in_doubt = blind_spots.filter(|audited| audited.spot.could_query(kind)).count();
        if in_doubt > 0 {
            let in_doubt = counted(in_doubt as u64, "blind spot");
            lines.push(Tone::Accent.line(format!("? {in_doubt} could query any of these.")));
        }
        let names = unqueried.properties.join(", ");
        lines.insert(0, Tone::Warn.line(format!("Indexed, and in no query ({size}): {names}.")));
        lines
    }
}

fn origin_cell(figures: &KindFigures) -> ListedCell {
    match &figures.stand_in {
        Some(made_up) if made_up.is_size_stated => ListedCell::text(Tone::Warn, "stand-in"),
        Some(_) => ListedCell::text(Tone::Warn, "stand-in, default"),
        None if figures.stats.entities < figures.entities => {
            ListedCell::text(Tone::Plain, "sample")
        }
        None => ListedCell::text(Tone::Plain, "real"),
    }
}

fn origin_line(figures: &KindFigures) -> Line {
    if let Some(made_up) = &figures.stand_in {
        let assumed = stand_in::assumptions(made_up);
        return Tone::Warn
            .line(format!("It has no data, so a stand-in is used: {assumed}. % changes that."));
    }
    let mut text = format!("The workspace has {}", counted(figures.stats.entities, "entity"));
    if figures.stats.entities != figures.entities {
        text += &format!(", and production is said to have {}", thousands(figures.entities));
    }
    Tone::Plain.line(text + ".")
}

fn properties_table(figures: &KindFigures) -> Table {
    let mut table = Table::unheaded([Left, Left]);
    for (name, property) in &figures.stats.properties {
        let unindexed = if property.indexed == 0 { ", unindexed" } else { "" };
        table.push([name, &(property.describe_types() + unindexed)]);
    }
    table
}
