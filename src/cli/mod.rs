//! The command line: arguments become requests, and reports become text.

mod application;
mod args;
mod check;
mod child;
mod codegen;
mod data;
mod data_flags;
mod design;
mod emulator_flags;
mod entity;
mod explore;
mod facets;
mod flags;
#[cfg(unix)]
mod gcloud;
mod gql;
mod import_flags;
mod indexes;
mod key;
mod lint;
mod live;
mod output;
mod progress;
mod query;
mod query_flags;
mod recipes;
mod reference;
mod report;
mod row_table;
mod serve;
mod server_flags;
mod source;

use std::io::Write;
use std::process::ExitCode;

use clap::CommandFactory;

use crate::error::{Cause, Error, Result};
use args::{Cli, CliCommand};
use output::IgnoreBrokenPipe;

/// What a command came to, short of an error.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Passed,
    /// Refused, or a check found errors.
    Failed,
    /// It has said what is wrong with the input, in the format that was asked for.
    BadInput,
    /// The exit status of a command that it ran.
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
    #[cfg(unix)]
    if let Some(status) = gcloud::run_if_called_as_gcloud()? {
        return Ok(ExitCode::from(status));
    }
    let cli = Cli::from_arguments();
    let mut out = std::io::BufWriter::with_capacity(1 << 16, std::io::stdout());
    match run_and_flush(cli, &mut out) {
        Ok(Outcome::Passed) => Ok(ExitCode::SUCCESS),
        Ok(Outcome::Failed) => Ok(ExitCode::FAILURE),
        Ok(Outcome::BadInput) => Ok(ExitCode::from(2)),
        Ok(Outcome::Status(status)) => Ok(ExitCode::from(status)),
        Err(error) if is_closed_pipe(&error) => Ok(ExitCode::SUCCESS),
        Err(error) => Err(error),
    }
}

fn run_and_flush(cli: Cli, out: &mut dyn Write) -> Result<Outcome> {
    // A closed pipe ends a stream of rows, whose query has passed by then. Any other command goes
    // on to its end, so that its exit status is the true one.
    let outcome = if cli.command.as_ref().is_some_and(CliCommand::streams_rows) {
        dispatch(cli, out)?
    } else {
        dispatch(cli, &mut IgnoreBrokenPipe(out))?
    };
    IgnoreBrokenPipe(out).flush()?;
    Ok(outcome)
}

fn is_closed_pipe(error: &Error) -> bool {
    matches!(error.cause(), Cause::Io(cause) if cause.kind() == std::io::ErrorKind::BrokenPipe)
}

fn dispatch(cli: Cli, out: &mut dyn Write) -> Result<Outcome> {
    let Some(command) = cli.command else { return explore::explore(cli.explorer, &Cli::command()) };
    match command {
        CliCommand::Import(args) => data::import(&args, out),
        CliCommand::Pull(args) => live::pull(&args, out),
        CliCommand::Samples(args) => data::samples(&args, out),
        CliCommand::Export(args) => data::export(&args, out),
        CliCommand::Verify(args) => data::verify(&args, out),
        CliCommand::Compact(args) => data::compact(&args, out),
        CliCommand::Query(args) => query::query(&args.prepared(), out),
        CliCommand::Explain(args) => query::explain(&args.prepared(), out),
        CliCommand::Facets(args) => facets::facets(&args, out),
        CliCommand::WhyNot(args) => entity::why_not(&args, out),
        CliCommand::Inspect(args) => entity::inspect(&args, out),
        CliCommand::Gql(args) => gql::respell(&args, out),
        CliCommand::Derive(args) => recipes::derive(&args, out),
        CliCommand::Recipes(args) => recipes::recipes(&args, out),
        CliCommand::Refresh(args) => recipes::refresh(&args, out),
        CliCommand::Codegen(args) => codegen::codegen(&args, out),
        CliCommand::Serve(args) => serve::serve(&args),
        CliCommand::Key(args) => key::key(&args, out),
        CliCommand::Scan(args) => source::scan(&args, out),
        CliCommand::Diagnose(args) => source::diagnose(&args, out),
        CliCommand::Check(args) => check::check(&args, out),
        CliCommand::Lint(args) => lint::lint(&args, out),
        CliCommand::Advise(args) => indexes::advise(&args, out),
        CliCommand::Design(args) => design::design(&args, out),
        CliCommand::Indexes(args) => indexes::indexes(&args, out),
        CliCommand::Learn(args) => reference::learn(&args, out),
        CliCommand::Rules(args) => reference::rules(&args, out),
        CliCommand::Completions { shell } => reference::completions(shell, Cli::command(), out),
        CliCommand::Man => reference::man(Cli::command(), out),
    }
}
