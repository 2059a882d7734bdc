//! Lessons: tasks on the sample data whose outcome the engine checks, so any right answer passes.

mod goal;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Deserialize;

use crate::design::{self, Brief};
use crate::engine::{Request, Settings};
use crate::error::Result;
use crate::formats::output::{Outputs, make_folder};
use crate::formats::{Input, Place, state_folder, workload};
use crate::model::Progress;
use crate::query::{Defaults, Written};
use crate::rules::Profile;
use crate::workspace::Workspace;
use goal::Goal;
pub use goal::Marks;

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
    /// Whether the solution applies the balanced design of its query.
    #[serde(default)]
    pub solution_designs: bool,
    goal: Goal,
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

    /// The ids of the lessons that have been passed. Progress that cannot be read is none.
    pub fn passed() -> BTreeSet<String> {
        let text = progress_file().and_then(std::fs::read_to_string).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }

    pub fn record_pass(id: &str) -> Result<()> {
        make_folder(&state_folder()?)?;
        let mut outputs = Outputs::default();
        outputs.edit(&progress_file()?, |old| {
            let passed: BTreeSet<_> = old.lines().chain([id]).collect();
            Ok(passed.iter().map(|id| format!("{id}\n")).collect())
        })?;
        outputs.commit()?;
        Ok(())
    }
}

fn progress_file() -> std::io::Result<PathBuf> {
    Ok(state_folder()?.join("lessons-passed"))
}

impl Lesson {
    pub fn profile(&self) -> &'static Profile {
        Profile::named(&self.profile).unwrap_or(&Profile::FIRESTORE)
    }

    pub fn request(&self, gql: &str) -> Request {
        Settings::under(self.profile()).request(Written::parse(gql, &Defaults::default()))
    }

    /// Builds what the solution needs.
    pub fn prepare_solution(&self, workspace: &Workspace, progress: &Progress) -> Result<()> {
        if self.solution_designs {
            let workload = workload::parse(&self.id, &self.solution, &Defaults::default())?;
            let brief = Brief::new(workload, Settings::under(self.profile()));
            let proposal = brief.design(&workspace.snapshot(), progress)?;
            return proposal.apply(proposal.best_at(design::Goal::Balanced), workspace, progress);
        }
        if !self.solution_builds {
            return Ok(());
        }
        let request = self.request(&self.solution);
        let saving = request.settings.saving();
        if let Some(change) =
            workspace.route(request, progress)?.fixes().iter().find_map(|fix| fix.remedy.change())
        {
            workspace.apply(change, saving, progress)?;
        }
        Ok(())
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
            let own = if lesson.solution_builds || lesson.solution_designs {
                Workspace::samples().ok()
            } else {
                None
            };
            let workspace = own.as_ref().unwrap_or(&shared);
            let Marks { passed, parts } =
                lesson.check(workspace, &lesson.request(&lesson.start), &progress).unwrap();
            assert!(!passed, "{} starts solved: {parts:#?}", lesson.id);
            lesson.prepare_solution(workspace, &progress).unwrap();
            let Marks { passed, parts } =
                lesson.check(workspace, &lesson.request(&lesson.solution), &progress).unwrap();
            assert!(passed, "{} is not solved: {parts:#?}", lesson.id);
            assert!(
                workspace
                    .run(&lesson.request(&lesson.solution))
                    .unwrap()
                    .answered()
                    .unwrap()
                    .run
                    .rows
                    > 0,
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
