//! Golden scripts for the command line.
//!
//! Each script runs in a folder of its own. `> dslens …` runs the binary, `file NAME "TEXT"` writes
//! a file, `copy NAME` brings a folder from `tests/applications` and `show NAME` prints a file.
//! `quiet dslens …` leaves out standard output, and `piped NAME dslens …` gives a file as standard input.
//! `UPDATE_GOLDENFILES=1` rewrites the expected output.

#![allow(clippy::unwrap_used)]

mod limits;
mod report_length;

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

/// What a command printed, and its exit status unless that is 0.
fn transcript(command: &mut Command) -> Result<String, Box<dyn Error>> {
    let Output { status, stdout, stderr } = command.output()?;
    let mut text = without_times(&String::from_utf8([stdout, stderr].concat())?);
    if let Some(code @ 1..) = status.code() {
        text += &format!("[exit {code}]\n");
    }
    Ok(text)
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
                let path = folder.join(name);
                std::fs::create_dir_all(path.parent().unwrap())?;
                Ok(std::fs::write(path, text).map(|()| String::new())?)
            }
            ("copy", [name]) => {
                copy(&Path::new("tests/applications").join(name), &folder.join(name));
                Ok(String::new())
            }
            ("show", [name]) => Ok(std::fs::read_to_string(folder.join(name))?),
            ("dslens", arguments) => transcript(&mut dslens(folder, arguments)),
            ("quiet", [_, arguments @ ..]) => {
                transcript(dslens(folder, arguments).stdout(Stdio::null()))
            }
            ("piped", [file, _, arguments @ ..]) => {
                transcript(dslens(folder, arguments).stdin(std::fs::File::open(folder.join(file))?))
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

scripts!(
    rewrite,
    verdicts,
    import,
    indexes,
    index_formats,
    design,
    scan,
    gate,
    stand_ins,
    paste,
    saved,
    causes,
    files,
    settings
);

#[test]
fn a_closed_pipe_is_quiet_and_hides_no_failure() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("q.gql"),
        "SELECT * FROM T WHERE a = 1 ORDER BY b;\n".repeat(500),
    )
    .unwrap();
    for (line, status) in [
        ("export", 0),
        ("check q.gql", 1),
        ("query --format json SELEC", 1),
        ("explain --no-rewrite 'SELECT * FROM Book WHERE NOT price = 1'", 1),
    ] {
        let mut command = dslens(folder.path(), &shlex::split(line).unwrap());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert!(
            output.status.code() == Some(status) && output.stderr.is_empty(),
            "{line}: {output:?}"
        );
    }
}

#[test]
fn gql_keeps_a_literal_whatever_is_in_it() {
    let gql = "SELECT * FROM K WHERE a = 'x\u{2028}\u{7}y\\\\u{41}'";
    let output = dslens(Path::new("."), &["gql".to_owned(), gql.to_owned()]).output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("{gql}\n"));
}

#[test]
fn an_export_is_held_to_its_metadata() {
    let folder = tempfile::tempdir().unwrap();
    let import = |path: &str| {
        let output = dslens(
            folder.path(),
            &["import", "--force", "--db", "w.redb", path].map(str::to_owned),
        )
        .output()
        .unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    copy(Path::new("tests/conformance/export"), &folder.path().join("e"));
    let shard = folder.path().join("e/all_namespaces/all_kinds/output-0");
    let records = std::fs::read(&shard).unwrap();
    std::fs::write(&shard, "").unwrap();
    for path in ["e", "e/all_namespaces/all_kinds", "e/export.overall_export_metadata"] {
        assert!(import(path).contains("it counts 120 entities"), "{path}");
    }

    // A backup lists one of two attempts at a shard, by its path in the bucket.
    std::fs::create_dir_all(folder.path().join("b/Item")).unwrap();
    for attempt in ["output-0", "output-0-retry-1"] {
        std::fs::write(folder.path().join("b/Item").join(attempt), &records).unwrap();
    }
    let field = |number: u8, bytes: &[u8]| [&[number << 3 | 2, bytes.len() as u8], bytes].concat();
    let info = field(2, &field(2, b"/gs/bucket/nightly/Item/output-0-retry-1"));
    std::fs::write(folder.path().join("b/x.Item.backup_info"), info).unwrap();
    for path in ["b", "b/x.Item.backup_info"] {
        let said = import(path);
        assert!(said.contains("retry-1: 120 entities") && !said.contains("output-0:"), "{said}");
    }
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
