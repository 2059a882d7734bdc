//! `learn`, `rules`, `completions` and `man`.

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, Command};

use super::Outcome;
use super::output::Painter;
use crate::error::{ErrorKind, Result};
use crate::formats::Input;
use crate::learn::Course;
use crate::model::Progress;
use crate::model::text::nearest;
use crate::present::Alignment::Left;
use crate::present::{self, Table};
use crate::{rules, tui};

#[derive(Args)]
pub struct LearnArgs {
    /// A lesson's number or id [default: the first that you have not passed]
    lesson: Option<String>,
    /// List the lessons, and mark those passed
    #[arg(long)]
    list: bool,
    /// Print the lessons and their tasks as Markdown
    #[arg(long, conflicts_with_all = ["lesson", "list"])]
    handout: bool,
    /// Print the verdicts, the hints and the solutions as Markdown
    #[arg(long, conflicts_with_all = ["lesson", "list", "handout"])]
    answers: bool,
    /// Take the lessons from this file
    #[arg(long, value_name = "FILE")]
    course: Option<PathBuf>,
}

pub fn learn(args: &LearnArgs, out: &mut dyn Write) -> Result<Outcome> {
    let course = match &args.course {
        Some(path) => Course::read(&Input::at(path)?)?,
        None => Course::built_in()?,
    };
    if args.handout || args.answers {
        let text =
            if args.handout { course.handout() } else { course.answer_key(&Progress::default())? };
        write!(out, "{text}")?;
        return Ok(Outcome::Passed);
    }
    let passed = Course::passed();
    if args.list {
        let mut table = Table::unheaded([Left; 3]);
        for (lesson, number) in course.lessons.iter().zip(1..) {
            let mark = if passed.contains(&lesson.id) { "✓" } else { " " };
            table.push([&format!("{mark} {number:>2}"), &lesson.id, &lesson.title]);
        }
        Painter::stdout().write(out, 0, table.lines())?;
        return Ok(Outcome::Passed);
    }

    let first = match &args.lesson {
        Some(name) => course.find(name).ok_or_else(|| {
            let cause = format!("there is no lesson {name}; `dslens learn --list` shows them");
            ErrorKind::NotFound.because(cause)
        })?,
        None => course.lessons.iter().position(|lesson| !passed.contains(&lesson.id)).unwrap_or(0),
    };
    tui::require_terminal()?;
    let opening = course.lessons[first].open(&Progress::default())?;
    tui::run(tui::Startup { course: Some((course, first)), ..tui::Startup::on(opening) })?;
    Ok(Outcome::Passed)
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
    if args.markdown {
        write!(out, "{}", present::rules::markdown())?;
        return Ok(Outcome::Passed);
    }
    let Some(id) = &args.id else {
        Painter::stdout().write(out, 0, present::rules::list().lines())?;
        return Ok(Outcome::Passed);
    };
    let Some(rule) = rules::catalogue().find(|rule| rule.id == id) else {
        let hint = match nearest(id, rules::catalogue().map(|rule| rule.id)) {
            Some(near) => format!("did you mean {near}?"),
            None => "`dslens rules` lists them".to_owned(),
        };
        return Err(ErrorKind::NotFound.because(format!("there is no rule {id}; {hint}")));
    };
    Painter::stdout().write(out, 0, present::rules::lines(rule))?;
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
    out.write_all(&script)?;
    Ok(Outcome::Passed)
}

pub fn man(cli: Command, out: &mut dyn Write) -> Result<Outcome> {
    clap_mangen::Man::new(cli).render(out)?;
    Ok(Outcome::Passed)
}
