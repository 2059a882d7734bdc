//! `codegen`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::Outcome;
use super::flags::{Db, one_of};
use super::output::{Painter, tell};
use crate::codegen::{Language, needs_segmenter};
use crate::error::{ErrorKind, Result};
use crate::formats::{FormatError, replace_file};
use crate::present::Tone;

#[derive(Args)]
pub struct CodegenArgs {
    #[command(flatten)]
    db: Db,
    /// The application's language
    #[arg(long, value_parser = one_of(&[("python", Language::Python), ("go", Language::Go)]))]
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
    std::fs::create_dir_all(&args.out)
        .map_err(|error| FormatError::from(error).in_file(args.out.display()))?;
    for (name, text) in workspace.generate(args.language)? {
        let path = args.out.join(name);
        let write =
            |file: &mut dyn Write| file.write_all(text.as_bytes()).map_err(FormatError::from);
        replace_file(&path, write).map_err(|error| error.in_file(path.display()))?;
        Painter::stdout().write(out, 0, [Tone::Plain.line(format!("wrote {}", path.display()))])?;
    }
    out.flush()?;
    tell(snapshot.recipes().iter().filter(|it| needs_segmenter(&it.technique)).map(|it| {
        Tone::Warn.line(format!(
            "{}.{} needs a library for word segmentation; its comment says where to plug one in",
            it.kind, it.name
        ))
    }));
    Ok(Outcome::Passed)
}
