//! Running the user's own editor.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use crate::error::{ErrorKind, Result};
use crate::formats::{FormatError, read_text};
use crate::model::text::command_words;

pub fn edit(text: &str, extension: &str) -> Result<String> {
    let file = tempfile::Builder::new().prefix("dslens-").suffix(extension).tempfile()?;
    std::fs::write(file.path(), text)?;
    run(editor()?.arg(file.path()))?;
    Ok(read_text(file.path())?)
}

pub fn visit(file: &Path, line: u32) -> Result<()> {
    // A whole path cannot be taken for an option.
    let whole =
        file.canonicalize().map_err(|error| FormatError::from(error).in_file(file.display()))?;
    let mut at_line = OsString::from(&whole);
    at_line.push(format!(":{line}"));
    let mut editor = editor()?;
    match Path::new(editor.get_program()).file_stem().and_then(|it| it.to_str()) {
        Some("code" | "codium" | "cursor") => editor.arg("--goto").arg(at_line),
        Some("subl" | "zed" | "hx") => editor.arg(at_line),
        _ => editor.arg(format!("+{line}")).arg(whole),
    };
    run(&mut editor)
}

fn editor() -> Result<Command> {
    let line = ["VISUAL", "EDITOR"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|line| !line.trim().is_empty()));
    let words =
        command_words(line.as_deref().unwrap_or(if cfg!(windows) { "notepad" } else { "vi" }));
    let (program, arguments) =
        words.split_first().ok_or_else(|| ErrorKind::Io.because("$EDITOR is not a command"))?;
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(command)
}

fn run(editor: &mut Command) -> Result<()> {
    let (status, program) = (editor.status(), editor.get_program().display());
    let fault = match status {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => format!("{program} ended with {status}; nothing was changed"),
        Err(error) => format!("cannot run {program}: {error}; set $EDITOR"),
    };
    Err(ErrorKind::Io.because(fault))
}
