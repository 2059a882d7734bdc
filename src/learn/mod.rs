//! Lessons: tasks on the sample data whose outcome the engine checks, so any right answer passes.

mod goal;
mod handout;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Deserialize;

use crate::application::Opening;
use crate::design::{self, Brief};
use crate::engine::{Request, Settings};
use crate::error::Result;
use crate::formats::output::{Outputs, make_folder};
use crate::formats::{FormatError, Input, Place, state_folder, toml, workload};
use crate::model::Progress;
use crate::query::{Defaults, Written};
use crate::rules::Profile;
use crate::workspace::Workspace;
use goal::LessonGoal;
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
    /// Whether it is about the sample application's indexes, and not a query on the sample data.
    #[serde(default)]
    pub application: bool,
    /// The lesson's paragraphs. Indented lines are shown as they are.
    pub text: String,
    pub task: String,
    pub start: String,
    pub hint: String,
    /// A query that meets the goal. A lesson on the application has none.
    #[serde(default)]
    pub solution: String,
    /// Whether the solution also takes the fix that builds an index or derives a property.
    #[serde(default)]
    pub solution_builds: bool,
    /// Whether the solution applies the balanced design of its query.
    #[serde(default)]
    pub solution_designs: bool,
    goal: LessonGoal,
}

impl Course {
    pub fn built_in() -> Result<Self> {
        let text = include_bytes!("../../assets/lessons/course.toml");
        Self::read(&Input::embedded("course.toml", text))
    }

    pub fn read(input: &Input) -> Result<Self> {
        let course = Self::parse(&input.read_text()?);
        Ok(course.map_err(|error| error.in_file(&input.name))?)
    }

    fn parse(text: &str) -> Result<Self, FormatError> {
        let course: Self = toml::parse(text)?;
        if course.lessons.is_empty() {
            return Err(Place::File.fault("there are no lessons"));
        }
        for Lesson { id, profile, solution, application, .. } in &course.lessons {
            if solution.is_empty() && !application {
                return Err(Place::File.fault(format!("lesson {id}: it has no solution")));
            }
            if Profile::named(profile).is_none() {
                let cause = format!("lesson {id}: the profile is gae2009, legacy or firestore");
                return Err(Place::File.fault(cause));
            }
        }
        Ok(course)
    }

    /// The position of a lesson that is named by its id, or by its number counting from 1.
    pub fn find(&self, name: &str) -> Option<usize> {
        let mut numbered = self.lessons.iter().zip(1..);
        numbered.position(|(lesson, number)| lesson.id == name || number.to_string() == name)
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

    /// A fresh copy of what the lesson is taken on.
    pub fn open(&self, progress: &Progress) -> Result<Opening> {
        if self.application {
            return Opening::sample_application(progress);
        }
        Ok(Workspace::samples()?.into())
    }

    /// What the solution does besides its query.
    pub fn rest_of_solution(&self) -> Option<&'static str> {
        if self.application {
            Some("Take the advice for the fewest indexes: A, and then Enter.")
        } else if self.solution_designs {
            Some("Then apply the balanced design: v, and then B.")
        } else if self.solution_builds {
            Some("Then take the fix that builds what it needs.")
        } else {
            None
        }
    }

    /// Builds what the solution needs.
    pub fn prepare_solution(&self, workspace: &Workspace, progress: &Progress) -> Result<()> {
        if self.solution_designs {
            let workload = workload::parse(&self.id, &self.solution, &Defaults::default())?;
            let brief = Brief::new(workload, Settings::under(self.profile()));
            let proposal = brief.design(workspace, progress)?;
            return proposal.apply(proposal.best_at(design::Goal::Balanced), workspace, progress);
        }
        if !self.solution_builds {
            return Ok(());
        }
        let request = self.request(&self.solution);
        let saving = request.settings.saving();
        let fixes = workspace.route(request, progress)?.fixes();
        if let Some(change) = fixes.iter().find_map(|fix| fix.remedy.change()) {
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
        // The explorer's tests play the lesson on the application.
        for lesson in Course::built_in().unwrap().lessons.iter().filter(|it| !it.application) {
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
            let report = workspace.run(&lesson.request(&lesson.solution)).unwrap();
            assert!(report.answered().unwrap().run.rows > 0, "{} has no rows", lesson.id);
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
