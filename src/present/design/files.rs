//! The files that a design is written to.

use std::path::Path;

use super::sections;
use crate::application::add_indexes;
use crate::codegen::{GeneratedCode, NoFunction};
use crate::design::{Design, Proposal};
use crate::error::Result;
use crate::formats::output::{Fullness, Outputs, make_folder};
use crate::formats::recipe_file;
use crate::model::Partition;
use crate::present::{Line, Tone, markdown};

/// Adds a design's files to `outputs`. An index.yaml that is in the folder already is edited.
pub fn add_files(
    proposal: &Proposal,
    design: &Design,
    code: &GeneratedCode,
    folder: &Path,
    outputs: &mut Outputs,
) -> Result<()> {
    make_folder(folder)?;
    // Deploying a file without the old indexes would invite deleting them before the switch.
    let indexes = [&design.indexes[..], &proposal.declared_indexes].concat();
    add_indexes(&folder.join("index.yaml"), &Partition::default(), &indexes, outputs)?;

    let recipes = recipe_file::write(&design.recipes, "");
    outputs.generate(&folder.join("recipes.toml"), &recipes, Fullness::Full)?;
    let report = markdown::document("Datastore design", &sections(proposal, design));
    outputs.generate(&folder.join("design.md"), &report, Fullness::Full)?;
    for (name, text) in &code.files {
        outputs.generate(&folder.join(name), text, Fullness::Full)?;
    }
    Ok(())
}

/// A warning for each statement that the generated code has no search function for.
pub fn code_notes(code: &GeneratedCode) -> Vec<Line> {
    let mut lines = Vec::new();
    for (label, obstacle) in &code.without_function {
        let why = match obstacle {
            NoFunction::Unnamed => "it has no `-- name:`",
            NoFunction::NotAPage => {
                "only a SELECT * or a COUNT of one kind, with no fixed OFFSET, gets one"
            }
            NoFunction::Unspellable => {
                "it has a binding inside a call other than KEY or CONCAT, or a NOT IN inside an OR"
            }
        };
        lines.push(Tone::Warn.line(format!("{label} gets no function: {why}")));
    }
    lines
}
