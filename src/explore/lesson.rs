//! Lessons: tasks on the sample data whose outcome the engine checks, so any right answer passes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use serde::Deserialize;

use super::prose::{Line, Tone};
use super::{Action, Error, Report, Request, Result, Verdict, Workspace};
use crate::exec::Window;
use crate::formats::{Input, Place, replace_file};
use crate::model::text::{counted, thousands};
use crate::model::{Key, Progress, Value};
use crate::rules::Profile;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Course {
    #[serde(rename = "lesson")]
    pub lessons: Vec<Lesson>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lesson {
    pub id: String,
    pub title: String,
    profile: String,
    /// Paragraphs. Indented lines are shown as they are.
    pub text: String,
    pub task: String,
    pub start: String,
    pub hint: String,
    pub solution: String,
    /// Whether the solution also takes the fix that builds an index or derives a property.
    #[serde(default)]
    pub solution_builds: bool,
    goal: Goal,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Goal {
    /// A query that gives the wanted rows; by default, the starting one.
    rows_of: Option<String>,
    #[serde(default)]
    same_order: bool,
    /// Whether a rewrite may do the work. Otherwise the query must be accepted as written.
    #[serde(default)]
    rewrite_allowed: bool,
    max_entries: Option<u64>,
    max_entities_read: Option<u64>,
    max_composites: Option<usize>,
}

impl Course {
    pub fn built_in() -> Result<Self> {
        Self::read(&Input::embedded(
            "course.toml",
            include_bytes!("../../assets/lessons/course.toml"),
        ))
    }

    pub fn read(input: &Input) -> Result<Self> {
        let text = input.read_text()?;
        let fault = |span: Option<std::ops::Range<usize>>, cause: &str| {
            span.map_or(Place::File, |span| Place::in_text(&text, span.start))
                .fault(cause)
                .in_file(&input.name)
        };
        let course: Self =
            toml_edit::de::from_str(&text).map_err(|error| fault(error.span(), error.message()))?;
        match course.lessons.iter().find(|lesson| Profile::named(&lesson.profile).is_none()) {
            Some(lesson) => Err(fault(
                None,
                &format!("lesson {}: the profile is gae2009, legacy or firestore", lesson.id),
            )
            .into()),
            None if course.lessons.is_empty() => Err(fault(None, "there are no lessons").into()),
            None => Ok(course),
        }
    }

    /// By id, or by number from 1.
    pub fn find(&self, name: &str) -> Option<usize> {
        (0..self.lessons.len())
            .find(|at| self.lessons[*at].id == name || (at + 1).to_string() == name)
    }

    /// The ids of the lessons passed. Progress that cannot be read is none.
    pub fn passed() -> BTreeSet<String> {
        let text =
            progress_file().and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }

    pub fn record_pass(id: &str) -> Result<()> {
        let file = progress_file()
            .ok_or_else(|| Error::request("there is no home folder to keep progress in"))?;
        std::fs::create_dir_all(file.parent().unwrap_or(Path::new(".")))?;
        let mut passed = Self::passed();
        passed.insert(id.to_owned());
        replace_file(&file, |out| {
            passed.iter().try_for_each(|id| writeln!(out, "{id}")).map_err(Error::from)
        })
    }
}

fn progress_file() -> Option<PathBuf> {
    let usual = || {
        etcetera::choose_base_strategy()
            .ok()
            .map(|base| base.state_dir().unwrap_or_else(|| base.data_dir()).join("dslens"))
    };
    Some(
        std::env::var_os("DSLENS_STATE_DIR")
            .map(PathBuf::from)
            .or_else(usual)?
            .join("lessons-passed"),
    )
}

impl Lesson {
    pub fn profile(&self) -> &'static Profile {
        Profile::named(&self.profile).unwrap_or(&Profile::FIRESTORE)
    }

    pub fn request(&self, gql: &str) -> Request {
        Request { profile: self.profile(), ..Request::new(gql) }
    }

    /// Builds what the solution needs.
    pub fn prepare_solution(&self, workspace: &Workspace, progress: &Progress) -> Result<()> {
        let request = self.request(&self.solution);
        let fixes = workspace.prepare(&request, progress)?.fixes;
        let building = fixes.iter().find(|fix| {
            self.solution_builds && matches!(fix.action, Action::Build(_) | Action::Derive(_))
        });
        building.map_or(Ok(()), |fix| workspace.apply(&fix.action, &request, progress).map(drop))
    }

    /// Whether the learner's query meets the goal, and a line for each part of it.
    pub fn check(
        &self,
        workspace: &Workspace,
        request: &Request,
        progress: &Progress,
    ) -> Result<(bool, Vec<Line>)> {
        let Goal {
            rows_of,
            same_order,
            rewrite_allowed,
            max_entries,
            max_entities_read,
            max_composites,
        } = &self.goal;
        let answer = |request: &Request| -> Result<(Report, Vec<Key>, Vec<Value>)> {
            let mut report = workspace.prepare(request, progress)?;
            report.execute(&Window::ALL, progress)?;
            let mut keys: Vec<_> = report.results.iter().map(|entity| entity.key.clone()).collect();
            if !same_order {
                keys.sort();
            }
            let aggregates = report
                .run
                .iter()
                .flat_map(|run| &run.aggregates)
                .map(|(_, value)| value.clone())
                .collect();
            Ok((report, keys, aggregates))
        };
        let (_, wanted_keys, wanted_aggregates) =
            answer(&Request::new(rows_of.as_ref().unwrap_or(&self.start)))?;
        let (report, keys, aggregates) = answer(request)?;
        let (run, profile) = (report.run.as_ref(), self.profile());

        let order = if *same_order { ", in order" } else { "" };
        let mut parts = vec![(
            run.is_some() && keys == wanted_keys && aggregates == wanted_aggregates,
            format!("the right {}{order}", counted(wanted_keys.len().max(1) as u64, "row")),
        )];
        let in_era = report.profile() == profile;
        parts.push(if *rewrite_allowed {
            (in_era, format!("under {}", profile.name))
        } else {
            (
                in_era && report.verdict == Verdict::Ok,
                format!("accepted by {} as written", profile.name),
            )
        });
        let within = |most: &Option<u64>, count: Option<u64>, what: &str| {
            most.map(|most| {
                (
                    count.is_some_and(|count| count <= most),
                    format!(
                        "at most {} {what} (now {})",
                        thousands(most),
                        count.map_or("–".to_owned(), thousands)
                    ),
                )
            })
        };
        let composites = report.route.as_ref().map(|route| {
            route.indexes().iter().filter(|index| !index.is_built_in()).count() as u64
        });
        parts.extend(within(max_entries, run.map(|run| run.tree.entries), "entries scanned"));
        parts.extend(within(
            max_entities_read,
            run.map(crate::exec::Run::entities_read),
            "entities read",
        ));
        parts.extend(within(
            &max_composites.map(|most| most as u64),
            composites,
            "composite indexes",
        ));
        let line = |(met, text): &(bool, String)| {
            if *met {
                Tone::Good.line(format!("✓ {text}"))
            } else {
                Tone::Warn.line(format!("○ {text}"))
            }
        };
        Ok((parts.iter().all(|(met, _)| *met), parts.iter().map(line).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_lesson_starts_unsolved_and_its_solution_passes() {
        let progress = Progress::default();
        let shared = Workspace::samples().unwrap();
        for lesson in Course::built_in().unwrap().lessons {
            let own = lesson.solution_builds.then(|| Workspace::samples().unwrap());
            let workspace = own.as_ref().unwrap_or(&shared);
            let (passed, parts) =
                lesson.check(workspace, &lesson.request(&lesson.start), &progress).unwrap();
            assert!(!passed, "{} starts solved: {parts:#?}", lesson.id);
            lesson.prepare_solution(workspace, &progress).unwrap();
            let (passed, parts) =
                lesson.check(workspace, &lesson.request(&lesson.solution), &progress).unwrap();
            assert!(passed, "{} is not solved: {parts:#?}", lesson.id);
            assert!(
                workspace.run(&lesson.request(&lesson.solution)).unwrap().run.unwrap().rows > 0,
                "{} has no rows",
                lesson.id
            );
        }
    }

    #[test]
    fn every_rule_links_to_a_lesson() {
        let course = Course::built_in().unwrap();
        for rule in crate::rules::catalogue() {
            assert!(course.find(rule.lesson).is_some(), "{} links to {}", rule.id, rule.lesson);
        }
    }
}
