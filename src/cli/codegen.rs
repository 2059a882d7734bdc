//! `codegen`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::Outcome;
use super::flags::{Db, one_of};
use super::output::{Painter, tell};
use crate::codegen::{Language, needs_segmenter};
use crate::error::{ErrorKind, Result};
use crate::formats::write_folder;
use crate::present::Tone;

#[derive(Args)]
pub struct CodegenArgs {
    #[command(flatten)]
    db: Db,
    /// The application's language
    #[arg(long, value_parser = one_of(&Language::ALL))]
    language: Language,
    /// The folder to write to, made if need be
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn codegen(args: &CodegenArgs, out: &mut dyn Write) -> Result<Outcome> {
    let workspace = args.db.open()?;
    let snapshot = workspace.snapshot();
    if snapshot.recipes().is_empty() {
        return Err(ErrorKind::NotFound
            .because("this workspace has no recipes; `dslens derive --for GQL` makes some"));
    }
    let written = write_folder(&args.out, &workspace.generate(args.language)?)?;
    Painter::stdout().write(
        out,
        0,
        written.iter().map(|it| Tone::Plain.line(format!("wrote {}", it.display()))),
    )?;
    out.flush()?;
    tell(snapshot.recipes().iter().filter(|it| needs_segmenter(&it.technique)).map(|it| {
        Tone::Warn.line(format!(
            "{}.{} needs a library for word segmentation; its comment says where to plug one in",
            it.kind, it.name
        ))
    }));
    Ok(Outcome::Passed)
}
