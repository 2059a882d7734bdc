//! `codegen`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::Outcome;
use super::flags::{Db, ForceFlag, one_of};
use super::output::{Painter, tell};
use crate::codegen::{Language, needs_segmenter};
use crate::error::{ErrorKind, Result};
use crate::formats::output::{Fullness, Outputs, make_folder};
use crate::present::{self, Tone};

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
    #[command(flatten)]
    force: ForceFlag,
}

pub fn codegen(args: &CodegenArgs, out: &mut dyn Write) -> Result<Outcome> {
    let workspace = args.db.open()?;
    let snapshot = workspace.snapshot();
    if snapshot.recipes().is_empty() {
        let cause = "this workspace has no recipes; `dslens derive --for GQL` makes some";
        return Err(ErrorKind::NotFound.because(cause));
    }

    make_folder(&args.out)?;
    let mut outputs = Outputs::new(args.force.overwrite(), args.db.path.clone());
    for (name, text) in workspace.generate(args.language)? {
        outputs.generate(&args.out.join(name), &text, Fullness::Full)?;
    }
    Painter::stdout().write(out, 0, present::written(&outputs.commit()?))?;
    out.flush()?;

    for recipe in snapshot.recipes().iter().filter(|recipe| needs_segmenter(&recipe.technique)) {
        tell([Tone::Warn.line(format!(
            "{}.{} needs a library for word segmentation; its comment says where to plug one in",
            recipe.kind, recipe.name
        ))]);
    }
    Ok(Outcome::Passed)
}
