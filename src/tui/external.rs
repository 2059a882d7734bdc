//! Running the user's own editor.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use crate::error::{ErrorKind, Result};
use crate::formats::{FormatError, read_text};
use crate::model::text::command_words;

/// Lets the user edit a copy of some text, and returns what they saved.
pub fn edit(text: &str, extension: &str) -> Result<String> {
    let copy = tempfile::Builder::new().prefix("dslens-").suffix(extension).tempfile()?;
    std::fs::write(copy.path(), text)?;
    run(editor()?.arg(copy.path()))?;
    Ok(read_text(copy.path())?)
}

/// Opens a file of the user's at a line.
pub fn visit(file: &Path, line: u32) -> Result<()> {
    // An absolute path cannot be taken for an option.
    let absolute =
        file.canonicalize().map_err(|error| FormatError::from(error).in_file(file.display()))?;
    let mut with_line = OsString::from(&absolute);
    with_line.push(format!(":{line}"));

    let mut editor = editor()?;
    let program = Path::new(editor.get_program()).file_stem().unwrap_or_default();
    match program.to_str() {
        Some("code" | "codium" | "cursor") => editor.arg("--goto").arg(with_line),
        Some("subl" | "zed" | "hx") => editor.arg(with_line),
        _ => editor.arg(format!("+{line}")).arg(absolute),
    };
    run(&mut editor)
}

fn editor_command_line() -> String {
    for variable in ["VISUAL", "EDITOR"] {
        if let Ok(line) = std::env::var(variable)
            && !line.trim().is_empty()
        {
            return line;
        }
    }
    let system_editor = if cfg!(windows) { "notepad" } else { "vi" };
    system_editor.to_owned()
}

fn editor() -> Result<Command> {
    let words = command_words(&editor_command_line());
    let Some((program, arguments)) = words.split_first() else {
        return Err(ErrorKind::Io.because("$EDITOR is not a command"));
    };
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(command)
}

fn run(editor: &mut Command) -> Result<()> {
    let status = editor.status();
    let program = editor.get_program().display();
    let fault = match status {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => format!("{program} ended with {status}; nothing was changed"),
        Err(error) => format!("cannot run {program}: {error}; set $EDITOR"),
    };
    Err(ErrorKind::Io.because(fault))
}
