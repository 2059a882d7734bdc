//! The output that the manual shows is what the commands print.
//!
//! In a `console` block, a line that starts with `$ ` is a command, and the lines below it are its
//! output. A line of just `…` stands for any lines that are left out.

use std::io::Read;
use std::path::Path;

use crate::dslens;
use crate::manual::{folder_for_examples, pages};

const LEFT_OUT: &str = "…";

/// Each command of a page, with the lines that are shown for it.
fn shown_commands(page: &str) -> Vec<(&str, Vec<&str>)> {
    let blocks = page.split("```console\n").skip(1).filter_map(|rest| rest.split("```").next());
    let mut commands: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in blocks.flat_map(str::lines) {
        match line.strip_prefix("$ ") {
            Some(command) => commands.push((command, Vec::new())),
            None => commands.last_mut().unwrap().1.push(line),
        }
    }
    commands
}

/// Both streams together, in the order that a terminal would show them.
fn output_of(folder: &Path, arguments: &[String]) -> String {
    let (mut reader, writer) = std::io::pipe().unwrap();
    let mut command = dslens(folder, &[]);
    command.args(arguments).stdout(writer.try_clone().unwrap()).stderr(writer);
    let mut child = command.spawn().unwrap();
    // The command holds the pipe's other end, and the reading would wait for that to close.
    drop(command);

    let mut output = String::new();
    reader.read_to_string(&mut output).unwrap();
    child.wait().unwrap();
    output
}

fn fits(shown: &[&str], printed: &[&str]) -> bool {
    match shown {
        [] => printed.is_empty(),
        [LEFT_OUT, rest @ ..] => (0..=printed.len()).any(|skipped| fits(rest, &printed[skipped..])),
        [line, rest @ ..] => printed.first() == Some(line) && fits(rest, &printed[1..]),
    }
}

#[test]
fn every_command_prints_what_the_manual_shows() {
    let mut checked = 0;
    for page in pages() {
        let top = folder_for_examples();
        let mut folder = top.path().to_owned();
        let text = std::fs::read_to_string(&page).unwrap();
        for (command, shown) in shown_commands(&text) {
            if let Some(name) = command.strip_prefix("cd ") {
                folder.push(name);
                continue;
            }
            let arguments = shlex::split(command.strip_prefix("dslens ").unwrap()).unwrap();
            let output = output_of(&folder, &arguments);
            let printed: Vec<_> = output.lines().map(str::trim_end).collect();
            assert!(fits(&shown, &printed), "{}: {command} printed\n{output}", page.display());
            checked += 1;
        }
    }
    assert!(checked > 0);
}
