//! Golden scripts for the command line, and the examples in the manual.
//!
//! Each script runs in a folder of its own. `> dslens …` runs the binary, `file NAME "TEXT"` writes
//! a file, `copy NAME` brings a folder from `tests/applications` and `show NAME` prints a file.
//! `UPDATE_GOLDENFILES=1` rewrites the expected output.

#![allow(clippy::unwrap_used)]

mod limits;
mod manual;

use std::error::Error;
use std::path::Path;
use std::process::{Command, Output, Stdio};

struct Script(tempfile::TempDir);

/// A command's name and arguments.
struct Words(Vec<String>);

impl TryFrom<&goldenscript::Command> for Words {
    type Error = Box<dyn Error>;

    fn try_from(command: &goldenscript::Command) -> Result<Self, Self::Error> {
        let mut words = shlex::split(&command.name).ok_or("a quote is never closed")?;
        let mut arguments = command.consume_args();
        words.extend(std::iter::from_fn(|| arguments.next_pos()).map(str::to_owned));
        Ok(Self(words))
    }
}

fn dslens(folder: &Path, arguments: &[String]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dslens"));
    command
        .args(arguments)
        .current_dir(folder)
        .env("DSLENS_STATE_DIR", folder)
        .stdin(Stdio::null());
    command
}

fn copy(from: &Path, to: &Path) {
    if from.is_file() {
        std::fs::copy(from, to).unwrap();
        return;
    }
    std::fs::create_dir_all(to).unwrap();
    for name in from.read_dir().unwrap().map(|entry| entry.unwrap().file_name()) {
        copy(&from.join(&name), &to.join(&name));
    }
}

/// Times vary from run to run.
fn without_times(text: &str) -> String {
    let without = |text: &str, before: &str, instead: &str| {
        let mut parts = text.split(before);
        let first = parts.next().unwrap().to_owned();
        let is_of_a_time = |c: char| c.is_ascii_digit() || "-T:Z".contains(c);
        parts.fold(first, |text, part| {
            text + before + instead + part.trim_start_matches(is_of_a_time)
        })
    };
    without(&without(text, "\"elapsed_us\":", "0"), ", saved ", "TIME")
}

impl goldenscript::Runner for Script {
    type Command = Words;

    fn run(
        &mut self,
        Words(words): &Words,
        _: &goldenscript::Context,
    ) -> Result<String, Box<dyn Error>> {
        let folder = self.0.path();
        match (words[0].as_str(), &words[1..]) {
            ("file", [name, text]) => {
                Ok(std::fs::write(folder.join(name), text).map(|()| String::new())?)
            }
            ("copy", [name]) => {
                copy(&Path::new("tests/applications").join(name), &folder.join(name));
                Ok(String::new())
            }
            ("show", [name]) => Ok(std::fs::read_to_string(folder.join(name))?),
            ("dslens", arguments) => {
                let Output { status, stdout, stderr } = dslens(folder, arguments).output()?;
                let code =
                    status.code().filter(|code| *code != 0).map(|code| format!("[exit {code}]\n"));
                Ok(without_times(&String::from_utf8([stdout, stderr].concat())?)
                    + &code.unwrap_or_default())
            }
            _ => Err(format!("unknown command {words:?}").into()),
        }
    }
}

macro_rules! scripts {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            goldenscript::run(&mut Script(tempfile::tempdir().unwrap()), concat!("tests/scripts/", stringify!($name), ".script")).unwrap();
        }
    )*};
}

scripts!(rewrite, verdicts, import, indexes, design, scan, paste);

#[test]
fn a_closed_pipe_is_a_quiet_exit() {
    let folder = tempfile::tempdir().unwrap();
    let mut child = dslens(folder.path(), &["export".to_owned()])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn gzip_and_utf16_on_standard_input_read_like_a_clean_file() {
    use std::io::Write;
    let folder = tempfile::tempdir().unwrap();
    let exported = |name: &str, bytes: &[u8]| {
        std::fs::write(folder.path().join(name), bytes).unwrap();
        let run = |line: String| {
            dslens(folder.path(), &shlex::split(&line).unwrap())
                .stdin(std::fs::File::open(folder.path().join(name)).unwrap())
                .output()
                .unwrap()
        };
        assert!(run(format!("import --db {name}.redb -")).status.success());
        String::from_utf8(run(format!("export --db {name}.redb")).stdout).unwrap()
    };
    let clean = exported("clean", "name,price\n京都,1.5\n".as_bytes());
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(
        &"\u{feff}name\tprice\r\n京都\t1,5\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    )
    .unwrap();
    assert!(clean.contains("京都"));
    assert_eq!(exported("saved", &gzip.finish().unwrap()), clean);
}
