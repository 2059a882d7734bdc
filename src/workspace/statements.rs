//! The statements that a workspace keeps, and the history of those that were typed.
//!
//! A statement is stored as its GQL beside everything else that is known of it, so that one which
//! is read back is audited exactly as it was when it came from its file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::Workspace;
use crate::error::Result;
use crate::formats::workload;
use crate::model::{Progress, WriteLimits};
use crate::query::{
    BlindSpot, Certainty, DeclaredKinds, Defaults, Excerpt, Reach, Source, Statement, Template,
    Unindexed, Workload, parse_value_in,
};
use crate::store::Writer;

const WORKLOAD: &str = "workload";
/// Formats 1 and 2 kept statements and blind spots in these two notes.
const OLD_QUERIES: &str = "queries";
const OLD_BLIND_SPOTS: &str = "unresolved";

const HISTORY: &str = "history";
const HISTORY_LENGTH: usize = 200;

#[derive(Default, Serialize, Deserialize)]
struct StoredWorkload {
    statements: Vec<StoredStatement>,
    entities: BTreeMap<String, u64>,
    saves_a_day: BTreeMap<String, f64>,
    #[serde(default)]
    rising: BTreeMap<String, Vec<String>>,
    blind_spots: Vec<BlindSpot>,
    #[serde(default)]
    models: DeclaredKinds,
}

/// A [`Statement`], with its tree and its values as GQL.
#[derive(Serialize, Deserialize)]
struct StoredStatement {
    gql: String,
    file: String,
    line: u64,
    title: Option<String>,
    name: Option<String>,
    profile: Option<String>,
    weight: f64,
    runs_a_day: Option<f64>,
    stated: BTreeMap<String, Vec<String>>,
    is_split: bool,
    source: Option<Source>,
}

/// A saved query of formats 1 and 2.
#[derive(Deserialize)]
struct OldQuery {
    name: String,
    gql: String,
    profile: Option<String>,
    /// A file of queries that holds this one, with the comments that give its traffic.
    page: Option<String>,
    #[serde(default)]
    is_split: bool,
    source: Option<Excerpt>,
    #[serde(default)]
    unindexed: Vec<Unindexed>,
}

impl StoredStatement {
    fn of(statement: &Statement) -> Self {
        let mut stated = BTreeMap::new();
        for (binding, values) in &statement.stated {
            stated.insert(binding.clone(), values.iter().map(ToString::to_string).collect());
        }
        let mut stored = Self {
            gql: statement.text().to_owned(),
            file: statement.file.clone(),
            line: statement.line,
            title: statement.title.clone(),
            name: statement.name.clone(),
            profile: statement.profile.clone(),
            weight: statement.weight,
            runs_a_day: statement.runs_a_day,
            stated,
            is_split: statement.is_split,
            source: statement.source.clone(),
        };
        // A comment such as `-- [legacy] Two ranges` names the profile as well.
        if statement.profile.is_none()
            && let Some(tagged) = statement.title.as_ref().and_then(|it| it.strip_prefix('['))
            && let Some((profile, title)) = tagged.split_once("] ")
        {
            stored.profile = Some(profile.to_owned());
            stored.title = Some(title.to_owned());
        }
        stored
    }

    fn read(self, defaults: &Defaults) -> Result<Statement> {
        let mut stated = BTreeMap::new();
        for (binding, literals) in self.stated {
            let values = literals.iter().map(|gql| parse_value_in(gql, &defaults.partition));
            stated.insert(binding, values.collect::<Result<_, _>>()?);
        }
        Ok(Statement {
            line: self.line,
            title: self.title,
            name: self.name,
            profile: self.profile,
            weight: self.weight,
            runs_a_day: self.runs_a_day,
            stated,
            is_split: self.is_split,
            source: self.source,
            ..Statement::new(&self.file, Template::parse(&self.gql, defaults))
        })
    }

    /// The same as [`Statement::heading`], without parsing the GQL.
    fn heading(&self) -> String {
        let label = || format!("{}:{}", self.file, self.line);
        self.title.clone().or_else(|| self.name.clone()).unwrap_or_else(label)
    }
}

impl StoredWorkload {
    fn add(&mut self, new: &Workload) {
        self.statements.extend(new.statements.iter().map(StoredStatement::of));
        self.entities.extend(new.entities.clone());
        self.saves_a_day.extend(new.saves_a_day.clone());
        self.rising.extend(new.rising.clone());
        self.models.extend(new.models.clone());
        self.blind_spots.extend(new.unresolved.iter().cloned());
    }

    /// Drops what was read from the source under these folders and files.
    fn forget_source(&mut self, roots: &[PathBuf]) {
        let is_under_a_root = |file: &str| roots.iter().any(|root| is_under(file, root));
        self.statements.retain(|old| old.source.is_none() || !is_under_a_root(&old.file));
        self.blind_spots.retain(|old| !is_under_a_root(&old.file));
    }

    fn migrated(queries: Vec<OldQuery>, blind_spots: Vec<BlindSpot>) -> Self {
        let mut stored = Self { blind_spots, ..Self::default() };
        for query in queries {
            stored.add(&query.into_workload());
        }
        stored
    }
}

impl OldQuery {
    fn into_workload(self) -> Workload {
        let defaults = Defaults::default();
        let page = self.page.and_then(|page| workload::parse(&self.name, &page, &defaults).ok());
        let has_page = page.is_some();
        let mut workload = page.unwrap_or_default();

        let template = Template::parse(&self.gql, &defaults);
        let traffic = workload.statements.pop();
        let mut statement = Statement {
            file: self.name.clone(),
            line: 0,
            title: Some(self.name),
            profile: self.profile,
            is_split: self.is_split,
            template: template.clone(),
            ..traffic.unwrap_or_else(|| Statement::new("", template))
        };
        if has_page {
            statement.runs_a_day.get_or_insert(Statement::USUAL_RUNS_A_DAY);
        }
        if let Some(excerpt) = self.source {
            // How the code reaches each shape was not kept. Reading the source again restores it.
            let shapes = statement.template.shapes.len();
            let standing = if shapes == 1 { Certainty::Certain } else { Certainty::Combination };
            let reaches = vec![Reach::new(standing); shapes];
            statement.file = excerpt.file.clone();
            statement.line = excerpt.line.into();
            statement.title = None;
            statement.source =
                Some(Source { excerpt, reaches, is_resolved: true, unindexed: self.unindexed });
        }
        workload.statements = vec![statement];
        workload
    }
}

/// Adds to the saved statements. One takes the place of any other with the same heading.
///
/// What was read earlier from the source under `source_roots` is forgotten, because its lines may
/// have moved or gone.
pub(super) fn save_workload(
    writer: &mut Writer<'_>,
    new: &Workload,
    source_roots: &[PathBuf],
) -> Result<()> {
    let says_nothing = new.statements.is_empty()
        && new.entities.is_empty()
        && new.saves_a_day.is_empty()
        && new.rising.is_empty();
    if says_nothing && source_roots.is_empty() {
        return Ok(());
    }
    let mut stored = match writer.note(WORKLOAD)? {
        Some(stored) => stored,
        None => StoredWorkload::migrated(writer.note(OLD_QUERIES)?, writer.note(OLD_BLIND_SPOTS)?),
    };

    let headings: HashSet<_> =
        new.statements.iter().map(|statement| StoredStatement::of(statement).heading()).collect();
    // A statement from source is replaced along with its file, and any other by its heading.
    stored.forget_source(source_roots);
    stored.statements.retain(|old| old.source.is_some() || !headings.contains(&old.heading()));
    stored.add(new);
    Ok(writer.set_note(WORKLOAD, &stored)?)
}

/// A scan names each file by the way down from its root, without a leading `./`.
fn is_under(file: &str, root: &Path) -> bool {
    let file = Path::new(file);
    let root = root.strip_prefix(".").unwrap_or(root);
    // The root was `.`, which holds every relative path that does not lead out of it.
    if root.as_os_str().is_empty() {
        return file.is_relative() && !file.starts_with("..");
    }
    file.starts_with(root)
}

impl Workspace {
    /// The saved statements, and the blind spots of any source that was imported.
    pub(crate) fn workload(&self, defaults: &Defaults) -> Result<Workload> {
        self.workload_beside(&Workload::default(), &[], defaults)
    }

    /// The same, without what `read` has in a newer form. It was read from under `source_roots`.
    pub(crate) fn workload_beside(
        &self,
        read: &Workload,
        source_roots: &[PathBuf],
        defaults: &Defaults,
    ) -> Result<Workload> {
        let snapshot = self.snapshot();
        let mut stored = match snapshot.note(WORKLOAD)? {
            Some(stored) => stored,
            None => StoredWorkload::migrated(
                snapshot.note(OLD_QUERIES)?,
                snapshot.note(OLD_BLIND_SPOTS)?,
            ),
        };
        stored.forget_source(source_roots);
        let files_read: HashSet<_> = read.statements.iter().map(|it| it.file.as_str()).collect();
        stored.statements.retain(|old| old.line == 0 || !files_read.contains(&*old.file));

        let statements = stored.statements.into_iter().map(|stored| stored.read(defaults));
        Ok(Workload {
            statements: statements.collect::<Result<_>>()?,
            entities: stored.entities,
            saves_a_day: stored.saves_a_day,
            rising: stored.rising,
            unresolved: stored.blind_spots,
            models: stored.models,
        })
    }

    pub(crate) fn save_statements(&self, new: &Workload, progress: &Progress) -> Result<()> {
        self.write(WriteLimits::TODAY, progress, |writer| save_workload(writer, new, &[]))
    }

    /// The queries that were typed, newest first.
    pub(crate) fn history(&self) -> Result<Vec<String>> {
        Ok(self.snapshot().note(HISTORY)?)
    }

    pub(crate) fn remember(&self, gql: &str, progress: &Progress) -> Result<()> {
        self.write(WriteLimits::TODAY, progress, |writer| {
            let mut history: Vec<String> = writer.note(HISTORY)?;
            history.retain(|earlier| earlier != gql);
            history.insert(0, gql.to_owned());
            history.truncate(HISTORY_LENGTH);
            Ok(writer.set_note(HISTORY, &history)?)
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::store::Store;

    const PAGE: &str = "-- entities: Book 5000\n-- name: search\n-- runs: 20/day\n-- @low: 1, 'a, b'\n\
                        SELECT * FROM Book [[20%: WHERE price > @low]]";

    fn assert_is_the_page(workload: &Workload, statement: &Statement) {
        assert_eq!(workload.entities["Book"], 5000);
        assert_eq!(statement.name.as_deref(), Some("search"));
        assert_eq!(statement.traffic(), 20.0);
        assert_eq!(statement.stated["low"][1].to_string(), "'a, b'");
        assert_eq!(statement.template.shapes[0].share, 0.2);
    }

    #[test]
    fn a_statement_comes_back_whole() {
        let workspace = Workspace::over(Store::in_memory()).unwrap();
        let page = workload::parse("page.gql", PAGE, &Defaults::default()).unwrap();
        for _ in 0..2 {
            workspace.save_statements(&page, &Progress::default()).unwrap();
        }
        let saved = workspace.workload(&Defaults::default()).unwrap();
        let [statement] = &saved.statements[..] else { panic!("{saved:?}") };
        assert_is_the_page(&saved, statement);
        assert_eq!(statement.label(), "page.gql:5");
    }

    #[test]
    fn the_saved_queries_of_older_formats_are_kept_beside_new_ones() {
        let old = json!([
            {"name": "mine", "gql": PAGE.lines().last(), "profile": "legacy", "page": PAGE},
            {
                "name": "app.py:3", "gql": "SELECT * FROM Note WHERE body = @body", "is_split": true,
                "source": {"file": "app.py", "line": 3, "first_line": 3, "text": "Note.query()"},
                "unindexed": [{"kind": "Note", "property": "body", "file": "app.py", "line": 1}],
            },
        ]);
        let workspace = Workspace::over(Store::in_memory()).unwrap();
        let progress = Progress::default();
        let write_old = |writer: &mut Writer<'_>| Ok(writer.set_note(OLD_QUERIES, &old)?);
        workspace.write(WriteLimits::TODAY, &progress, write_old).unwrap();
        let new = workload::parse("new.gql", "SELECT * FROM K", &Defaults::default()).unwrap();
        workspace.save_statements(&new, &progress).unwrap();

        let saved = workspace.workload(&Defaults::default()).unwrap();
        let headings: Vec<_> = saved.statements.iter().map(Statement::heading).collect();
        assert_eq!(headings, ["mine", "app.py:3", "new.gql:1"]);
        assert_is_the_page(&saved, &saved.statements[0]);
        assert_eq!(saved.statements[0].profile.as_deref(), Some("legacy"));
        assert!(saved.statements[1].is_split);
        assert_eq!(saved.statements[1].source.as_ref().unwrap().unindexed[0].property, "body");
    }
}
