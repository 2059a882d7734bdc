use std::io::Write;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> color_eyre::Result<ExitCode> {
    color_eyre::install()?;
    Ok(dslens::run().unwrap_or_else(|error| {
        // These errors are about the user's input, so they get no backtrace.
        let _ = writeln!(std::io::stderr(), "error: {:#}", color_eyre::Report::new(error));
        ExitCode::from(2)
    }))
}
