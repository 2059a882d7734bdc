//! dslens against SQLite and Google's emulators, on the same seeded books in the same run.
//! `docs/performance.md` gives the method.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod application;
mod binary;
mod books;
mod check;
mod design;
mod emulator;
mod explorer;
mod keys;
mod queries;
mod scale;
mod serve;
mod source;
mod sqlite;
mod table;
mod traffic;

use clap::{Parser, ValueEnum};

use table::Table;

/// As in the binary. It replaces `malloc` too, so SQLite and the parsers have it as well.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Sqlite,
    Keys,
    Traffic,
    Explorer,
    Application,
    Memory,
    Design,
    Scan,
    Serve,
    Emulators,
}

#[derive(Parser)]
struct Options {
    /// How many books; the targets are meant for the default
    #[arg(long, default_value_t = 1_000_000)]
    books: u64,
    /// Also measure memory and time on ten times as many
    #[arg(long)]
    large: bool,
    /// Run only these parts
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// A repository to scan
    #[arg(long, value_name = "FOLDER")]
    source: Vec<std::path::PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let options = Options::parse();
    let wanted = |part| options.only.is_empty() || options.only.contains(&part);
    // Under target/, because the system's temporary folder may be in memory.
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let folder = scratch.path();
    println!("{} books, SQLite {}\n", options.books, rusqlite::version());
    let mut table = Table::start();

    let shelf = books::Shelf::write(folder, options.books);
    if wanted(Part::Sqlite) {
        queries::compare(&mut table, folder, &shelf);
    } else if wanted(Part::Explorer) {
        shelf.import();
    }
    if wanted(Part::Keys) {
        keys::compare(&mut table, folder, options.books);
    }
    if wanted(Part::Traffic) {
        traffic::compare(&mut table, folder, options.books / 10);
    }
    if wanted(Part::Explorer) {
        explorer::compare(&mut table, folder, &shelf);
    }
    if wanted(Part::Application) {
        application::compare(&mut table, folder, &options.source);
    }
    if wanted(Part::Memory) {
        scale::compare(&mut table, folder, options.books, options.large);
    }
    if wanted(Part::Design) {
        design::compare(&mut table, folder, options.books);
    }
    if wanted(Part::Scan) {
        source::compare(&mut table, &options.source);
    }
    if wanted(Part::Serve) {
        serve::compare(&mut table, folder, options.books);
    }
    if wanted(Part::Emulators) {
        emulator::compare(&mut table, folder, options.books / 10);
    }
    table.finish();
}
