//! Wording that both front ends show. They differ only in how they paint a [`Tone`].

use super::compare::Storage;
use super::{Imported, Report, Verdict};
use crate::advise::Missing;
use crate::formats::index_file::yaml_item;
use crate::model::Key;
use crate::model::text::{self, counted, joined, printable, thousands};
use crate::plan::{Answer, Strategy};
use crate::rules::{self, Profile, Rule, Severity};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Heading,
    Dim,
    Accent,
    Good,
    Warn,
    Bad,
}

/// One line, with control characters already spelt out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub tone: Tone,
    pub text: String,
}

impl Line {
    pub const BLANK: Self = Self { tone: Tone::Plain, text: String::new() };

    pub fn why_not(key: &Key, is_present: bool, reasons: &[String]) -> Vec<Self> {
        let heading = if is_present {
            Tone::Good.line(format!("✓ {key} is in the results"))
        } else {
            Tone::Bad.line(format!("✗ {key} is not in the results"))
        };
        [heading]
            .into_iter()
            .chain(reasons.iter().map(|reason| Tone::Plain.line(format!("  {reason}"))))
            .collect()
    }
}

impl Tone {
    pub fn line(self, text: impl AsRef<str>) -> Line {
        Line { tone: self, text: printable(text.as_ref()).into_owned() }
    }

    pub fn of_verdict(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Ok => Self::Good,
            Verdict::NeedsIndex => Self::Warn,
            Verdict::Rejected => Self::Bad,
        }
    }

    /// A missing index is an error of a milder sort, with its verdict's mark.
    pub fn of_diagnostic(diagnostic: &rules::Diagnostic) -> (Self, &'static str) {
        if diagnostic.rule.id == rules::MISSING_INDEX.id {
            (Self::Warn, Verdict::NeedsIndex.mark())
        } else {
            Self::of(diagnostic.rule.severity)
        }
    }

    /// With the mark that says the same without colour.
    pub fn of(severity: Severity) -> (Self, &'static str) {
        match severity {
            Severity::Error => (Self::Bad, "✗"),
            Severity::Warning => (Self::Warn, "!"),
            Severity::Note => (Self::Dim, "·"),
        }
    }
}

/// The first row is the heading. The first column is set left and the others right.
pub(super) fn table(rows: &[Vec<String>]) -> Vec<Line> {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| text::width(&printable(cell)))
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |(number, row): (usize, &Vec<String>)| {
        let cells = row.iter().zip(&widths).enumerate().map(|(at, (cell, width))| {
            let padding = " ".repeat(width - text::width(&printable(cell)));
            if at == 0 { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
        });
        if number == 0 { Tone::Dim } else { Tone::Plain }.line(joined(cells, "  ").trim_end())
    };
    rows.iter().enumerate().map(line).collect()
}

impl Report {
    /// How the rows were obtained, in a few words.
    pub(crate) fn route_title(&self) -> String {
        let Some(route) = &self.route else { return "not run".to_owned() };
        match route.rewrite.as_ref().map(|rewrite| (rewrite.strategy, rewrite.queries.len())) {
            None => "as written".to_owned(),
            Some((Strategy::Equalities, _)) => "rewritten to equalities".to_owned(),
            Some((Strategy::SequenceId, _)) => "rewritten to use the sequence id".to_owned(),
            Some((Strategy::Scan, _)) => "a scan, filtered in the client".to_owned(),
            Some((_, 1)) => "rewritten to one query".to_owned(),
            Some((_, count)) => format!("rewritten to {count} subqueries"),
        }
    }

    /// What to paste into the Cloud console: the query in its spelling or, if that would be
    /// rejected, the rewrite's queries.
    pub(crate) fn console_gql(&self) -> Vec<String> {
        match (&self.query, &self.route) {
            (Some(query), _) if self.verdict != Verdict::Rejected => vec![query.to_string()],
            (_, route) => route
                .iter()
                .flat_map(|route| &route.sent)
                .map(|(query, _)| query.to_string())
                .collect(),
        }
    }

    /// The rewrite, clause by clause, and then what is sent and what the client does.
    pub(crate) fn rewrite_lines(&self) -> Vec<Line> {
        let Some((route, rewrite)) =
            self.route.as_ref().and_then(|route| Some((route, route.rewrite.as_ref()?)))
        else {
            return Vec::new();
        };
        let mut lines = Vec::new();
        for step in rewrite
            .steps
            .iter()
            .filter(|step| step.filter.as_ref() != Some(&step.clause) || step.recipe.is_some())
        {
            let exactness =
                if step.exact || step.filter.is_none() { "" } else { ", with false positives" };
            let clause = if step.clause.is_empty() {
                String::new()
            } else {
                format!("{}  →  ", step.clause)
            };
            lines.push(Tone::Plain.line(format!("{clause}{}{exactness}", step.technique)));
            lines.extend(
                step.filter
                    .iter()
                    .filter(|filter| !filter.is_empty())
                    .map(|filter| Tone::Accent.line(format!("    {filter}"))),
            );
        }
        lines.push(Tone::Dim.line("Datastore runs"));
        lines.extend(rewrite.queries.iter().map(|query| Tone::Accent.line(format!("    {query}"))));
        let query = &route.query;
        let work = [
            (rewrite.queries.len() > 1)
                .then(|| "merges them and drops duplicates, which loses cursors".to_owned()),
            rewrite.residual.as_ref().map(|residual| format!("keeps the entities with {residual}")),
            rewrite.client_sort.then(|| format!("sorts by {}", joined(&query.order, ", "))),
            (!query.output_properties().is_empty() && query.aggregates.is_empty())
                .then(|| format!("selects {}", query.selection())),
            query
                .offset
                .count()
                .filter(|_| rewrite.answer == Answer::Rows)
                .map(|offset| format!("skips {}", thousands(offset))),
            query
                .limit
                .count()
                .filter(|_| rewrite.answer == Answer::Rows)
                .map(|limit| format!("stops at {}", thousands(limit))),
            match &rewrite.answer {
                Answer::HighestId(id) => Some(format!("takes that entity's {id} as the count")),
                _ => (!query.aggregates.is_empty())
                    .then(|| format!("works out {}", joined(&query.aggregates, ", "))),
            },
        ];
        if work.iter().any(Option::is_some) {
            lines.push(Tone::Dim.line("and the client"));
            lines.extend(work.iter().flatten().map(|task| Tone::Plain.line(format!("    {task}"))));
        }
        lines
    }

    /// `2,120 entries · 96 seeks · 14 read · 6 discarded · 8 rows`
    pub(crate) fn cost_summary(&self) -> Option<String> {
        let run = self.run.as_ref()?;
        let discarded =
            (run.discarded > 0).then(|| format!("{} discarded", thousands(run.discarded)));
        let counts = [
            counted(run.tree.entries, "entry"),
            counted(run.tree.seeks, "seek"),
            format!("{} read", thousands(run.entities_read())),
        ];
        let parts = counts.into_iter().chain(discarded).chain([counted(run.rows, "row")]);
        Some(joined(parts, " · ") + if run.complete { "" } else { " so far" })
    }

    /// What the same queries would be billed at each era's prices.
    pub(crate) fn billing_lines(&self) -> Vec<Line> {
        let Some(run) = &self.run else { return Vec::new() };
        let row = |profile: &&Profile| {
            vec![
                profile.name.to_owned(),
                thousands(run.reads(profile)),
                format!("${:.2}", run.usd_per_million(profile)),
            ]
        };
        let heading =
            ["at the prices of", "billed reads", "per million runs"].map(str::to_owned).to_vec();
        table(&[heading].into_iter().chain(Profile::ALL.iter().map(row)).collect::<Vec<_>>())
    }

    pub(crate) fn storage_lines(&self) -> Vec<Line> {
        let Some(Storage { entities, entity_bytes, built_in, composite }) = self.storage() else {
            return Vec::new();
        };
        let each = (built_in.entries + composite.entries) as f64 / entities as f64;
        vec![
            Tone::Plain.line(format!(
                "{} take {}; built-in indexes {}, composite ones {}",
                counted(entities, "entity"),
                text::bytes(entity_bytes),
                text::bytes(built_in.bytes),
                text::bytes(composite.bytes)
            )),
            Tone::Plain.line(format!("saving one writes {each:.1} index entries on average")),
        ]
    }

    pub(crate) fn index_lines(&self) -> Vec<Line> {
        let Some(route) = &self.route else { return Vec::new() };
        let missing = route.missing();
        let line =
            |index| match (missing.contains(&index), crate::model::Index::is_built_in(&index)) {
                (true, _) => {
                    Tone::Warn.line(format!("△ {index}  not declared; built for this run"))
                }
                (_, true) => Tone::Plain.line(format!("✓ {index}  built in")),
                _ => Tone::Plain.line(format!("✓ {index}  composite")),
            };
        route.indexes().into_iter().map(line).collect()
    }

    pub(crate) const COMPARISON_TITLE: &str =
        "Alternatives (composite indexes needed; index entries added to each write)";

    pub(crate) fn comparison_lines(&self) -> Vec<Line> {
        let heading =
            ["", "entries", "reads", "discarded", "indexes", "+writes"].map(str::to_owned).to_vec();
        let row = |it: &super::Alternative| {
            let name = format!(
                "{} {}",
                if self.strategy() == Some(it.strategy) { "▸" } else { " " },
                it.strategy.name()
            );
            let Ok(run) = &it.run else { return vec![name, "✗".to_owned()] };
            let composites = match it.missing.len() {
                0 => it.composites.len().to_string(),
                missing => format!("{missing} missing"),
            };
            vec![
                name,
                thousands(run.tree.entries),
                thousands(run.reads(self.profile())),
                thousands(run.discarded),
                composites,
                format!("{:.1}", it.added_entries),
            ]
        };
        let rows: Vec<_> = [heading].into_iter().chain(self.alternatives.iter().map(row)).collect();
        if self.alternatives.is_empty() { Vec::new() } else { table(&rows) }
    }
}

impl Missing {
    pub fn lines(&self) -> Vec<Line> {
        let mut lines: Vec<_> =
            yaml_item(&self.index).lines().map(|line| Tone::Accent.line(line)).collect();
        let width =
            self.columns.iter().map(|(column, _)| column.chars().count()).max().unwrap_or(0);
        lines.extend(
            self.columns
                .iter()
                .map(|(column, clause)| Tone::Dim.line(format!("{column:width$}  ← {clause}"))),
        );
        lines.extend(
            self.nearest.iter().map(|(index, why)| {
                Tone::Plain.line(format!("The nearest is {index}, but {why}."))
            }),
        );
        lines.extend(
            self.completion.iter().map(|index| {
                Tone::Plain.line(format!("The smaller {index} would complete a merge."))
            }),
        );
        lines
    }
}

impl Imported {
    pub fn lines(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        for file in &self.files {
            let kind =
                file.kind.as_ref().map(|kind| format!(" of kind {kind}")).unwrap_or_default();
            lines.push(Tone::Heading.line(format!(
                "{}: {}{kind}",
                file.file,
                counted(file.entities, "entity")
            )));
            let width = file.columns.iter().map(|(name, _)| text::width(name)).max().unwrap_or(0);
            lines.extend(file.columns.iter().map(|(name, of_type)| {
                Tone::Plain
                    .line(format!("  {name}{}  {of_type}", " ".repeat(width - text::width(name))))
            }));
            lines.extend(file.notes.iter().map(|note| Tone::Warn.line(format!("  note: {note}"))));
        }
        let others =
            [(self.indexes, "index"), (self.recipes, "recipe"), (self.queries, "saved query")];
        lines.extend(
            others
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, noun)| Tone::Plain.line(counted(*count as u64, noun))),
        );
        lines.extend((self.replaced > 0).then(|| {
            Tone::Warn.line(format!("{} replaced by key", counted(self.replaced, "entity")))
        }));
        lines
    }
}

fn profiles_of(rule: &Rule) -> String {
    joined(
        Profile::ALL.iter().filter(|profile| (rule.holds_in)(profile)).map(|profile| profile.name),
        ", ",
    )
}

pub fn rule_lines(rule: &Rule) -> Vec<Line> {
    let mut lines = vec![
        Tone::Heading.line(format!(
            "{} ({} in {})",
            rule.id,
            rule.severity.name(),
            profiles_of(rule)
        )),
        Tone::Plain.line(rule.reason),
    ];
    lines.push(Tone::Plain.line(format!("What to do: {}", rule.remedy)));
    lines.extend(
        rule.datastore_says.map(|text| Tone::Plain.line(format!("Datastore says: {text}"))),
    );
    lines.extend([
        Tone::Dim.line(format!("Source: {}", rule.source)),
        Tone::Dim.line(format!("Lesson: dslens learn {}", rule.lesson)),
    ]);
    lines
}

/// The text of `docs/rules.md`.
pub fn rules_markdown() -> String {
    let mut text = "# Rules\n\n<!-- Generated by `dslens rules --markdown`. Edit the tables in src/rules. -->\n\n\
        An error makes Datastore refuse the query. A warning or a note is about a query that runs.\n"
        .to_owned();
    for rule in rules::catalogue() {
        text += &format!(
            "\n## {}\n\n{}\n\n- Severity: {}, in {}\n- Fix: {}\n",
            rule.id,
            rule.reason,
            rule.severity.name(),
            profiles_of(rule),
            rule.remedy
        );
        text.extend(rule.datastore_says.map(|says| format!("- Datastore says: `{says}`\n")));
        text += &format!("- Source: {}\n- Lesson: `dslens learn {}`\n", rule.source, rule.lesson);
    }
    text.replace(" __key__", " `__key__`")
}
