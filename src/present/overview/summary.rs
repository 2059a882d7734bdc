//! An overview in a few lines: what will fail, which indexes can go, and what a trial would do.

use super::OverviewFacts;
use super::queries::served_by;
use crate::audit::Standing;
use crate::model::lacking;
use crate::model::text::{counted, thousands};
use crate::overview::{Health, TrialEffect};
use crate::present::Alignment::{Left, Right};
use crate::present::{Line, Section, Table, Tone};

const EFFECTS: [TrialEffect; 4] = [
    TrialEffect::Breaks,
    TrialEffect::FallsBackToMerge,
    TrialEffect::TakesOtherIndexes,
    TrialEffect::IsMended,
];

impl OverviewFacts<'_> {
    /// How many queries and indexes there are.
    pub fn totals(self) -> [String; 2] {
        let queries = self.overview.queries.iter().filter(|row| row.site.is_some()).count();
        let indexes = lacking(&[], &self.overview.indexes).len();
        [counted(queries as u64, "query"), counted(indexes as u64, "index")]
    }

    /// The phrases of the line that says how the application fares, with the worst first.
    pub fn verdict(self) -> Vec<Line> {
        let overview = self.overview;
        let mut phrases = Vec::new();
        if overview.audit.stops_deploy() {
            phrases.push(Tone::Bad.line("✗ the index file would not deploy"));
        }
        if !overview.has_queries() {
            phrases.push(Tone::Dim.line("There are no queries, so no index has a standing."));
            return phrases;
        }

        for health in [Health::Fails, Health::MayFail, Health::Accepted, Health::NotRead] {
            let (tone, mark) = health.mark();
            match overview.count(health) {
                0 => {}
                count => phrases.push(tone.line(format!("{mark} {count} {}", health.words()))),
            }
        }
        if phrases.is_empty() {
            phrases.push(Tone::Good.line("✓ no query will fail"));
        }
        phrases.extend(self.spare_indexes());
        phrases
    }

    fn spare_indexes(self) -> Option<Line> {
        let standings = self.overview.standings.as_ref()?;
        let mut parts = Vec::new();
        for (standing, word) in [
            (Standing::Unused, "unused"),
            (Standing::Replaceable, "replaceable"),
            (Standing::Unknown, "unknown"),
        ] {
            // Only the first figure says what is being counted.
            match standings.count(standing) as u64 {
                0 => {}
                count if parts.is_empty() => {
                    parts.push(format!("{} {word}", counted(count, "index")))
                }
                count => parts.push(format!("{} {word}", thousands(count))),
            }
        }
        if parts.is_empty() {
            return None;
        }
        Some(Tone::Plain.line(parts.join(", ")))
    }

    /// The phrases of the line that says what the trial does. There are none without a trial.
    pub fn trial(self) -> Vec<Line> {
        let overview = self.overview;
        let mut changes = Vec::new();
        for (indexes, fate) in [(overview.removed(), "off"), (overview.added(), "added")] {
            if !indexes.is_empty() {
                changes.push(format!("{} {fate}", counted(indexes.len() as u64, "index")));
            }
        }
        if changes.is_empty() {
            return Vec::new();
        }

        let mut phrases = vec![Tone::Heading.line(format!("What if: {}", changes.join(", ")))];
        if overview.has_queries() && overview.count_affected(TrialEffect::Breaks) == 0 {
            phrases.push(Tone::Good.line("no query breaks"));
        }
        for effect in EFFECTS {
            let count = overview.count_affected(effect);
            if count > 0 {
                let queries = counted(count as u64, "query");
                phrases.push(effect.tone().line(format!("{queries} {}", effect.words(count))));
            }
        }
        phrases.extend(self.risk_of_removals());
        phrases
    }

    /// "No query breaks" is true only of those that were read, and this says so where it matters.
    fn risk_of_removals(self) -> Option<Line> {
        let removed = self.overview.removed();
        if !self.overview.has_queries() && !removed.is_empty() {
            return Some(Tone::Warn.line("no queries are open to try it on"));
        }
        let audit = &self.overview.audit;
        let in_doubt =
            removed.iter().filter(|index| !audit.blind_spots_of(index).is_empty()).count();
        if in_doubt == 0 {
            return None;
        }
        Some(Tone::Warn.line(format!("? a blind spot could need {in_doubt} of those")))
    }

    /// The indexes that the application's files could do without.
    pub fn spare_section(self) -> Section {
        let mut table = Table::new([("standing", Left), ("index", Left)]);
        let uses = self.overview.standings_today.iter().flat_map(|today| &today.review.uses);
        for (standing, word) in
            [(Standing::Unused, "unused"), (Standing::Replaceable, "replaceable")]
        {
            for usage in uses.clone().filter(|usage| usage.standing == standing) {
                table.push([word, &usage.index.to_string()]);
            }
        }
        Section::new("Indexes that can go").with([table])
    }

    /// The trial in full, for a reader who has not seen the screen.
    pub fn trial_section(self) -> Section {
        let mut section = Section::new("The change to the indexes").with(self.trial());
        let mut indexes = Table::new([("change", Left), ("index", Left)]);
        for (fate, changed) in
            [("removed", self.overview.removed()), ("added", self.overview.added())]
        {
            for index in changed {
                indexes.push([fate, &index.to_string()]);
            }
        }
        section.push(indexes);

        let mut queries = Table::new([
            ("query", Left),
            ("before", Left),
            ("after", Left),
            ("entries a row", Right),
        ]);
        let mut uses_a_stand_in = false;
        for row in self.overview.queries.iter() {
            let (Some(before), Some(site)) = (&row.before, &row.site) else { continue };
            let entries = self.entries_change(row).unwrap_or_default();
            queries.push([self.place(&row.label()), served_by(before), served_by(site), entries]);
            let kind = site.kind().and_then(|kind| self.figures.of_kind(kind));
            uses_a_stand_in |= kind.is_some_and(|figures| figures.stand_in.is_some());
        }
        section.push(queries);
        if uses_a_stand_in {
            section.push(Tone::Warn.line("Figures with ~ are estimates, from stand-in data."));
        }
        section
    }
}
