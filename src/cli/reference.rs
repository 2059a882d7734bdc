//! `learn`, `rules`, `completions` and `man`.

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, Command};

use super::Outcome;
use super::output::Painter;
use crate::error::{ErrorKind, Result};
use crate::formats::Input;
use crate::learn::{Course, Lesson};
use crate::model::text::nearest;
use crate::present::{self, Tone};
use crate::workspace::Workspace;
use crate::{rules, tui};

#[derive(Args)]
pub struct LearnArgs {
    /// A lesson's number or id [default: the first that you have not passed]
    lesson: Option<String>,
    /// List the lessons, and mark those passed
    #[arg(long)]
    list: bool,
    /// Take the lessons from this file
    #[arg(long, value_name = "FILE")]
    course: Option<PathBuf>,
}

pub fn learn(args: &LearnArgs, out: &mut dyn Write) -> Result<Outcome> {
    let course = args
        .course
        .as_ref()
        .map_or_else(Course::built_in, |path| Course::read(&Input::at(path)?))?;
    let passed = Course::passed();
    if args.list {
        let line = |(lesson, number): (&Lesson, usize)| {
            Tone::Plain.line(format!(
                "{} {number:>2}  {:<20} {}",
                if passed.contains(&lesson.id) { "✓" } else { " " },
                lesson.id,
                lesson.title
            ))
        };
        Painter::stdout().write(out, 0, course.lessons.iter().zip(1..).map(line))?;
        return Ok(Outcome::Passed);
    }
    let first = match &args.lesson {
        Some(name) => course.find(name).ok_or_else(|| {
            ErrorKind::NotFound
                .because(format!("there is no lesson {name}; `dslens learn --list` shows them"))
        })?,
        None => course.lessons.iter().position(|lesson| !passed.contains(&lesson.id)).unwrap_or(0),
    };
    tui::require_terminal()?;
    let start =
        tui::Start { course: Some((course, first)), ..tui::Start::on(Workspace::samples()?) };
    tui::run(start).map(|()| Outcome::Passed)
}

#[derive(Args)]
pub struct RulesArgs {
    /// The rule to print
    id: Option<String>,
    /// Print them all as Markdown
    #[arg(long, conflicts_with = "id")]
    markdown: bool,
}

pub fn rules(args: &RulesArgs, out: &mut dyn Write) -> Result<Outcome> {
    match &args.id {
        _ if args.markdown => write!(out, "{}", present::rules::markdown())?,
        None => rules::catalogue().try_for_each(|rule| {
            writeln!(out, "{:<26} {:<8} {}", rule.id, rule.severity.name(), rule.remedy)
        })?,
        Some(id) => {
            let hint = || {
                nearest(id, rules::catalogue().map(|rule| rule.id))
                    .map_or("`dslens rules` lists them".to_owned(), |near| {
                        format!("did you mean {near}?")
                    })
            };
            let rule = rules::catalogue().find(|rule| rule.id == id).ok_or_else(|| {
                ErrorKind::NotFound.because(format!("there is no rule {id}; {}", hint()))
            })?;
            Painter::stdout().write(out, 0, present::rules::lines(rule))?;
        }
    }
    Ok(Outcome::Passed)
}

pub fn completions(
    shell: clap_complete::Shell,
    mut cli: Command,
    out: &mut dyn Write,
) -> Result<Outcome> {
    // The generator panics if it cannot write, so it is given memory to write to.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "dslens", &mut script);
    Ok(out.write_all(&script).map(|()| Outcome::Passed)?)
}

pub fn man(cli: Command, out: &mut dyn Write) -> Result<Outcome> {
    Ok(clap_mangen::Man::new(cli).render(out).map(|()| Outcome::Passed)?)
}
