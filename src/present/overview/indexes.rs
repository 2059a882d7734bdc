//! The Indexes table, and what there is to say of one index.

use foldhash::HashMap;

use super::queries::served_by;
use super::{
    AWAITED, ListedCell, ListedRow, Listing, NONE, OverviewFacts, RowDetail, RowSubject, about,
    mean,
};
use crate::audit::{Finding, IndexUse, Standing};
use crate::formats::index_file::yaml_item;
use crate::model::text::{bytes, counted};
use crate::model::{Index, lacking, unique};
use crate::overview::{QueryRow, Standings};
use crate::plan::tariff::Consumption;
use crate::present::Alignment::{Left, Right};
use crate::present::design::usd;
use crate::present::{Element, Line, Section, Table, Tone, audit, blind_spots};
use crate::rules::Severity;

/// The detail of an index lists this many of its queries.
const SHOWN_QUERIES: usize = 8;

/// What a row says of its index in one word, in the order of the table. The Queries table leads
/// with what is missing, so this one leads with what can go.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum IndexStatus {
    Unused,
    Missing,
    Added,
    Replaceable,
    Unknown,
    Used,
    /// There are no queries to judge it by, or its kind is ignored.
    Unjudged,
    SwitchedOff,
}

impl IndexStatus {
    fn of(usage: Option<&IndexUse>) -> Self {
        match usage.map(|usage| usage.standing) {
            Some(Standing::Unused) => Self::Unused,
            Some(Standing::Replaceable) => Self::Replaceable,
            Some(Standing::Unknown) => Self::Unknown,
            Some(Standing::Used) => Self::Used,
            None => Self::Unjudged,
        }
    }

    fn words(self) -> (Tone, &'static str) {
        match self {
            Self::Missing => (Tone::Bad, "✗ missing"),
            Self::Added => (Tone::Good, "+ added"),
            Self::Unused => (Tone::Warn, "! unused"),
            Self::Replaceable => (Tone::Warn, "≈ replaceable"),
            Self::Unknown => (Tone::Accent, "? unknown"),
            Self::Used => (Tone::Good, "● used"),
            Self::Unjudged => (Tone::Dim, "  –"),
            Self::SwitchedOff => (Tone::Dim, "○ off"),
        }
    }
}

impl<'a> OverviewFacts<'a> {
    pub(super) fn index_listing(self) -> Listing {
        let overview = self.overview;
        let mut indexes = lacking(&[], overview.audit.indexes());
        indexes.extend(overview.added());
        let missing = overview.standings.iter().flat_map(|standings| &standings.missing);
        indexes.extend(lacking(&indexes, &missing.cloned().collect::<Vec<_>>()));
        // A switch must not move its row, so the order is by what is true without the trial.
        indexes.sort_by_cached_key(|index| (self.status_today(index), index.kind.clone()));

        let mut users: HashMap<&Index, u64> = HashMap::default();
        for row in overview.queries.iter() {
            for index in unique(row.indexes()) {
                *users.entry(index).or_default() += 1;
            }
        }

        let mut rows = self.file_fault_rows();
        for index in indexes {
            let users = users.get(&index.normalized()).copied().unwrap_or(0);
            rows.push(self.index_row(index, users));
        }
        let columns = vec![
            ("standing", Left),
            ("index", Left),
            ("queries", Right),
            ("entries a save", Right),
            ("size", Right),
        ];
        Listing { columns, rows }
    }

    fn status_today(self, index: &Index) -> IndexStatus {
        if !index.is_among(self.overview.audit.indexes()) {
            return IndexStatus::Missing;
        }
        IndexStatus::of(self.overview.standings_today.as_ref().and_then(|it| it.use_of(index)))
    }

    fn status(self, index: &Index) -> IndexStatus {
        let is_declared = index.is_among(self.overview.audit.indexes());
        match (is_declared, index.is_among(&self.overview.indexes)) {
            (true, true) => IndexStatus::of(self.usage(index)),
            (true, false) => IndexStatus::SwitchedOff,
            (false, true) => IndexStatus::Added,
            (false, false) => IndexStatus::Missing,
        }
    }

    /// Its use under the trial. One that has just been switched on again still has today's.
    fn usage(self, index: &Index) -> Option<&'a IndexUse> {
        let mut reviews = self.overview.standings.iter().chain(&self.overview.standings_today);
        reviews.find_map(|standings| standings.use_of(index))
    }

    fn index_row(self, index: Index, direct_users: u64) -> ListedRow {
        let status = self.status(&index);
        let (tone, words) = status.words();
        let is_faulty = self.findings_on(&index).iter().any(|it| it.severity != Severity::Note);
        let name = if is_faulty { format!("{index} !") } else { index.to_string() };
        let name_tone = match status {
            IndexStatus::SwitchedOff => Tone::Dim,
            _ if is_faulty => Tone::Warn,
            _ => Tone::Plain,
        };

        // An index may be used by nothing but the rewrite of a query.
        let through_rewrites = self.usage(&index).map_or(0, |usage| usage.used_by.len() as u64);
        let users = if direct_users > 0 { direct_users } else { through_rewrites };
        let mut cells = vec![
            ListedCell::text(tone, words).ranked(status as u8 as f64),
            ListedCell::text(name_tone, name),
            if self.overview.has_queries() {
                ListedCell::count(users)
            } else {
                ListedCell::blank(NONE)
            },
        ];

        match (self.figures.load_of(&index), self.figures.of_kind(&index.kind)) {
            (Some(load), Some(kind)) => {
                let size = load.bytes * kind.entities as f64;
                let text = format!("{}{}", about(kind.is_estimate), bytes(size as u64));
                cells.push(ListedCell::mean(load.entries, kind.is_estimate));
                cells.push(ListedCell::text(Tone::Plain, text).ranked(size));
            }
            (_, kind) => {
                let is_awaited = kind.is_some() || !self.figures.has_looked_at(&index.kind);
                let sign = if is_awaited { AWAITED } else { NONE };
                cells.extend([ListedCell::blank(sign), ListedCell::blank(sign)]);
            }
        }
        // A search for `unused` must keep a row that is then switched off.
        let (_, words_today) = self.status_today(&index).words();
        ListedRow {
            subject: RowSubject::Index(index),
            cells,
            also_known_by: words_today.to_owned(),
        }
    }

    fn findings_on(self, index: &Index) -> Vec<Finding<'a>> {
        let Some(Standings { audit, review, .. }) = self.overview.standings.as_deref() else {
            return Vec::new();
        };
        let own = review.findings.iter().filter(|finding| {
            finding.position.is_some_and(|position| audit.indexes()[position].is_same_as(index))
        });
        own.map(|finding| audit.placed(finding)).collect()
    }

    /// A row for each fault of the index file that is not of any one index.
    fn file_fault_rows(self) -> Vec<ListedRow> {
        let Some(Standings { audit, review, .. }) = self.overview.standings.as_deref() else {
            return Vec::new();
        };
        let mut rows = Vec::new();
        for (position, finding) in review.findings.iter().enumerate() {
            if finding.position.is_some() {
                continue;
            }
            let finding = audit.placed(finding);
            let (tone, mark) = Tone::of(finding.severity);
            rows.push(ListedRow {
                subject: RowSubject::FileFault(position),
                cells: vec![
                    ListedCell::text(tone, format!("{mark} in the file")).ranked(-1.0),
                    ListedCell::text(tone, audit::message(&finding)),
                    ListedCell::blank(""),
                    ListedCell::blank(""),
                    ListedCell::blank(""),
                ],
                also_known_by: String::new(),
            });
        }
        rows
    }

    pub(super) fn file_fault_detail(self, position: usize) -> RowDetail {
        let Some(Standings { audit, review, .. }) = self.overview.standings.as_deref() else {
            return RowDetail::default();
        };
        let finding = audit.placed(&review.findings[position]);
        let remedy = Tone::Good.line(format!("→ {}", finding.rule.remedy));
        RowDetail {
            title: self.place(&finding.file),
            written: Section::default(),
            about: vec![Section::default().with([self.finding_line(finding), remedy])],
        }
    }

    fn finding_line(self, finding: Finding<'_>) -> Line {
        audit::finding_line(&Finding { file: self.place(&finding.file), ..finding })
    }

    pub(super) fn index_detail(self, index: &Index) -> RowDetail {
        let users: Vec<&QueryRow> = self
            .overview
            .rows_that_use(index)
            .iter()
            .map(|it| &self.overview.queries[*it])
            .collect();
        let mut about = Section::default().with([self.standing_line(index)]);
        about.extend(self.findings_on(index).into_iter().map(|it| self.finding_line(it)));
        about.push(self.users_table(users));
        about.extend(self.price_lines(index));

        let mut title = index.to_string();
        if let Some((file, line)) = self.overview.declaration_of(index) {
            title = format!("{}:{line}", self.place(&file.display().to_string()));
        }
        let written = Section::default().with([Element::code("yaml", yaml_item(index))]);
        RowDetail { title, written, about: vec![about] }
    }

    fn standing_line(self, index: &Index) -> Line {
        let status = self.status(index);
        let (tone, _) = status.words();
        let usage = self.usage(index);
        tone.line(match status {
            IndexStatus::Missing => {
                "It is not declared, and queries need it. Space adds it.".into()
            }
            IndexStatus::Added => "It is added in this trial. W writes it to the file.".into(),
            IndexStatus::Unused => "No query scans it. Space tries doing without it.".into(),
            IndexStatus::Replaceable => {
                "Other indexes would serve its queries. Space shows at what cost.".into()
            }
            IndexStatus::Unknown => {
                let names = usage.iter().flat_map(|usage| &usage.blind_spots);
                let names: Vec<_> = names.map(|name| self.place(name)).collect();
                format!(
                    "No query that was read needs it, but {}.",
                    blind_spots::could_be_using(&names)
                )
            }
            IndexStatus::Used => "Some query would fail without it.".into(),
            IndexStatus::Unjudged if self.overview.has_queries() => "It has no standing.".into(),
            IndexStatus::Unjudged => {
                "There are no queries to judge it by. O opens source or a file of queries.".into()
            }
            IndexStatus::SwitchedOff => {
                "It is off in this trial. W removes it from the file, and Space puts it back."
                    .into()
            }
        })
    }

    /// The queries of an index, with those that a trial changes first.
    fn users_table(self, mut users: Vec<&QueryRow>) -> Table {
        users.retain(|row| row.site.is_some());
        users.sort_by_key(|row| (row.effect().is_none(), row.effect()));

        let mut table = Table::unheaded([Left, Left, Right]);
        for (row, site) in
            users.iter().take(SHOWN_QUERIES).filter_map(|it| Some((it, it.site.as_ref()?)))
        {
            let (tone, what) = match row.effect() {
                Some(effect) => (effect.tone(), effect.words(1).to_owned()),
                None => (Tone::Plain, served_by(site)),
            };
            let entries =
                self.entries_change(row).map(|entries| format!("{entries} entries a row"));
            table.push_toned(tone, [self.place(&row.label()), what, entries.unwrap_or_default()]);
        }
        if users.len() > SHOWN_QUERIES {
            table.push_toned(Tone::Dim, [format!("and {} more", users.len() - SHOWN_QUERIES)]);
        }
        table
    }

    fn price_lines(self, index: &Index) -> Vec<Line> {
        let mut lines = Vec::new();
        if let (Some(load), Some(kind)) =
            (self.figures.load_of(index), self.figures.of_kind(&index.kind))
        {
            let prices = self.overview.audit.settings.price_list();
            let amount = prices.usd(Consumption::of_storage(load.bytes * kind.entities as f64));
            let mut price = format!("{}{}", about(kind.is_estimate), usd(amount));
            if amount < 0.01 {
                price = "under a cent".to_owned();
            }
            let noun = if kind.stand_in.is_some() { "stand-in entity" } else { "entity" };
            lines.push(Tone::Dim.line(format!(
                "A save writes {} entries. For {} it costs {price} a month, at {} prices.",
                mean(load.entries, kind.is_estimate),
                counted(kind.entities, noun),
                prices.tier
            )));
        }
        if let Some(stats) = self.usage(index).and_then(|usage| usage.production.as_ref()) {
            lines.push(Tone::Plain.line(format!("By its statistics, {}.", audit::last_use(stats))));
        }
        lines
    }
}
