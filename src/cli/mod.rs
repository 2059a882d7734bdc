//! The command line: arguments become requests, and reports become text.

mod args;
mod check;
mod codegen;
mod data;
mod design;
mod facets;
mod flags;
mod import_flags;
mod indexes;
mod key;
mod live;
mod output;
mod progress;
mod query;
mod question;
mod recipes;
mod reference;
mod report;
mod serve;
mod source;
mod workload;

use std::io::Write;
use std::process::ExitCode;

use clap::CommandFactory;

use crate::error::{Cause, Error, Result};
use args::{Cli, Command};
use output::IgnoreBrokenPipe;

/// What a command came to, short of an error.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Passed,
    /// Refused, or a check found errors.
    Failed,
    /// It has said what is wrong with the input, in the format that was asked for.
    BadInput,
    /// Of a command that it ran.
    Status(u8),
}

impl Outcome {
    fn of(passed: bool) -> Self {
        if passed { Self::Passed } else { Self::Failed }
    }
}

/// Runs `dslens` with this process's arguments. An error is bad usage or unreadable input.
pub fn run() -> Result<ExitCode, Error> {
    crate::store::hush_caught_panics();
    let cli = Cli::from_arguments();
    let mut out = std::io::BufWriter::with_capacity(1 << 16, std::io::stdout());
    // A closed pipe ends a stream of rows, which has passed by then.
    let outcome = match cli.command.as_ref().is_some_and(Command::streams_rows) {
        true => dispatch(cli, &mut out),
        false => dispatch(cli, &mut IgnoreBrokenPipe(&mut out)),
    };
    let outcome =
        outcome.and_then(|outcome| Ok(IgnoreBrokenPipe(&mut out).flush().map(|()| outcome)?));
    match outcome {
        Ok(Outcome::Passed) => Ok(ExitCode::SUCCESS),
        Ok(Outcome::Failed) => Ok(ExitCode::FAILURE),
        Ok(Outcome::BadInput) => Ok(ExitCode::from(2)),
        Ok(Outcome::Status(status)) => Ok(ExitCode::from(status)),
        Err(error) => match error.cause() {
            Cause::Io(cause) if cause.kind() == std::io::ErrorKind::BrokenPipe => {
                Ok(ExitCode::SUCCESS)
            }
            _ => Err(error),
        },
    }
}

fn dispatch(cli: Cli, out: &mut dyn Write) -> Result<Outcome> {
    let Some(command) = cli.command else { return data::explore(cli.explorer, &Cli::command()) };
    match command {
        Command::Import(args) => data::import(&args, out),
        Command::Pull(args) => live::pull(&args, out),
        Command::Samples(args) => data::samples(&args, out),
        Command::Export(args) => data::export(&args, out),
        Command::Verify(args) => data::verify(&args, out),
        Command::Compact(args) => data::compact(&args, out),
        Command::Query(args) => query::query(&args.prepared(), out),
        Command::Explain(args) => query::explain(&args.prepared(), out),
        Command::Facets(args) => facets::facets(&args, out),
        Command::WhyNot(args) => query::why_not(&args, out),
        Command::Inspect(args) => query::inspect(&args, out),
        Command::Gql(args) => query::respell(&args, out),
        Command::Derive(args) => recipes::derive(&args, out),
        Command::Recipes(args) => recipes::recipes(&args, out),
        Command::Refresh(args) => recipes::refresh(&args, out),
        Command::Codegen(args) => codegen::codegen(&args, out),
        Command::Serve(args) => serve::serve(&args),
        Command::Key(args) => key::key(&args, out),
        Command::Scan(args) => source::scan(&args, out),
        Command::Diagnose(args) => source::diagnose(&args, out),
        Command::Check(args) => check::check(&args, out),
        Command::Lint(args) => indexes::lint(&args, out),
        Command::Advise(args) => indexes::advise(&args, out),
        Command::Design(args) => design::design(&args, out),
        Command::Indexes(args) => indexes::indexes(&args, out),
        Command::Learn(args) => reference::learn(&args, out),
        Command::Rules(args) => reference::rules(&args, out),
        Command::Completions { shell } => reference::completions(shell, Cli::command(), out),
        Command::Man => reference::man(Cli::command(), out),
    }
}
