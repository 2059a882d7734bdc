//! The command line: arguments become requests, and reports become text.

mod args;
mod codegen;
mod data;
mod indexes;
mod live;
mod output;
mod progress;
mod query;
mod recipes;
mod reference;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use crate::explore::{Error, Result};
use args::{Cli, Command};

/// What a command came to, short of an error.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Passed,
    /// Refused, or a check found errors.
    Failed,
}

impl Outcome {
    fn of(passed: bool) -> Self {
        if passed { Self::Passed } else { Self::Failed }
    }
}

/// Runs `dslens` with this process's arguments. An error is bad usage or unreadable input.
pub fn run() -> Result<ExitCode, Error> {
    let mut out = std::io::BufWriter::new(std::io::stdout());
    match dispatch(Cli::parse(), &mut out).and_then(|outcome| Ok(out.flush().map(|()| outcome)?)) {
        Ok(Outcome::Passed) => Ok(ExitCode::SUCCESS),
        Ok(Outcome::Failed) => Ok(ExitCode::FAILURE),
        Err(error) if error.is_closed_pipe() => Ok(ExitCode::SUCCESS),
        Err(error) => Err(Error::request(crate::model::text::joined(
            error.to_string().lines().map(crate::model::text::printable),
            "\n",
        ))),
    }
}

fn dispatch(cli: Cli, out: &mut dyn Write) -> Result<Outcome> {
    let Some(command) = cli.command else { return data::explore(cli.explorer) };
    match command {
        Command::Import(args) => data::import(&args, out),
        Command::Pull(args) => live::pull(&args, out),
        Command::Samples(args) => data::samples(&args, out),
        Command::Export(args) => data::export(&args, out),
        Command::Verify(args) => data::verify(&args, out),
        Command::Query(args) => query::query(&args, out),
        Command::Explain(args) => query::explain(&args, out),
        Command::WhyNot(args) => query::why_not(&args, out),
        Command::Inspect(args) => query::inspect(&args, out),
        Command::Gql(args) => query::respell(&args, out),
        Command::Derive(args) => recipes::derive(&args, out),
        Command::Recipes(args) => recipes::recipes(&args, out),
        Command::Refresh(args) => recipes::refresh(&args, out),
        Command::Codegen(args) => codegen::codegen(&args, out),
        Command::Check(args) => indexes::check(&args, out),
        Command::Lint(args) => indexes::lint(&args, out),
        Command::Advise(args) => indexes::advise(&args, out),
        Command::Indexes(args) => indexes::indexes(&args, out),
        Command::Learn(args) => reference::learn(&args, out),
        Command::Rules(args) => reference::rules(&args, out),
        Command::Completions { shell } => reference::completions(shell, out),
        Command::Man => reference::man(out),
    }
}
