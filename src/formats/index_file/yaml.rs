//! index.yaml. It is edited as text, so that comments and order survive.

use std::ops::Range;

use serde::Deserialize;
use serde_saphyr::Spanned;

use super::{Entry, Flaw, Mode, Parsed};
use crate::formats::{FormatError, Place, Result};
use crate::model::Direction;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    indexes: Option<Vec<Item>>,
    #[serde(rename = "application")]
    _application: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Item {
    kind: Spanned<String>,
    /// Written `yes` or `no`, as in YAML 1.1.
    ancestor: Option<Spanned<String>>,
    properties: Option<Vec<Property>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Property {
    name: Spanned<String>,
    direction: Option<Spanned<String>>,
    mode: Option<String>,
    #[serde(rename = "vectorConfig")]
    vector_config: Option<VectorConfig>,
}

#[derive(Deserialize)]
pub struct VectorConfig {
    dimension: u64,
}

impl From<&VectorConfig> for Mode {
    fn from(config: &VectorConfig) -> Self {
        Self::Vector { dimension: config.dimension }
    }
}

fn content_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| {
        !matches!(line.trim_start_matches('\u{feff}').trim().chars().next(), None | Some('#'))
            && line.trim() != "---"
    })
}

pub fn fault(error: serde_saphyr::Error) -> FormatError {
    let place = error.location().map_or(Place::File, |at| Place::At(at.line(), at.column()));
    let message = error.without_snippet().to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    // The rest is advice for whoever calls the parser.
    let advice = [", set DuplicateKeyPolicy", "; use from_"].iter().find_map(|it| cause.find(it));
    place.fault(&cause[..advice.unwrap_or(cause.len())])
}

pub fn parse(text: &str) -> Result<Parsed> {
    let mut reader = Reader { lines: text.lines().collect(), flaws: Vec::new() };
    let items = match content_lines(text).next() {
        None => {
            reader.flaws.push((1, Flaw::Empty));
            Ok(Vec::new())
        }
        Some(first) if first.trim_start().starts_with('-') => {
            reader.flaws.push((1, Flaw::NoHeading));
            serde_saphyr::from_str(text)
        }
        Some(_) => serde_saphyr::from_str(text).map(|file: File| file.indexes.unwrap_or_default()),
    };
    let entries = items.map_err(fault)?.into_iter().map(|item| reader.entry(item));
    Ok(Parsed { entries: entries.collect::<Result<_>>()?, flaws: reader.flaws })
}

/// It takes more than Google's parser does, which is for YAML 1.1, and notes where.
struct Reader<'a> {
    lines: Vec<&'a str>,
    flaws: Vec<(u64, Flaw)>,
}

/// Whether YAML 1.1 reads the word as one of these: in lower case, in upper case or capitalised.
fn is_spelling_of(words: &[&str], word: &str) -> bool {
    let is_even =
        |rest: &str| rest == rest.to_ascii_lowercase() || word == word.to_ascii_uppercase();
    words.contains(&&*word.to_ascii_lowercase()) && word.get(1..).is_some_and(is_even)
}

const YES: [&str; 3] = ["yes", "true", "on"];
const NO: [&str; 3] = ["no", "false", "off"];

impl Reader<'_> {
    fn is_quoted(&self, word: &Spanned<String>) -> bool {
        let (line, column) = (word.defined.line() as usize, word.defined.column() as usize);
        let line = self.lines.get(line.wrapping_sub(1)).copied().unwrap_or_default();
        matches!(line.chars().nth(column.wrapping_sub(1)), Some('"' | '\''))
    }

    fn note(&mut self, word: &Spanned<String>, flaw: Flaw) {
        self.flaws.push((word.referenced.line(), flaw));
    }

    fn name(&mut self, name: Spanned<String>) -> String {
        let word = &name.value;
        let is_number = word.starts_with(|c: char| c.is_ascii_digit())
            && !word.contains(['e', 'E'])
            && word.parse::<f64>().is_ok();
        let is_truth = is_spelling_of(&YES, word) || is_spelling_of(&NO, word);
        if (is_number || is_truth) && !self.is_quoted(&name) {
            self.note(&name, Flaw::Unquoted(word.clone()));
        }
        name.value
    }

    fn has_ancestor(&mut self, word: Option<Spanned<String>>) -> Result<bool> {
        let Some(word) = word else { return Ok(false) };
        let (is_yes, words) = choice(&word, &YES, &NO)?;
        if !is_spelling_of(words, &word.value) || self.is_quoted(&word) {
            let wanted = if is_yes { "yes, without quotes" } else { "no, without quotes" };
            self.note(&word, Flaw::Misspelt { found: word.value.clone(), wanted });
        }
        Ok(is_yes)
    }

    fn direction(&mut self, word: Option<Spanned<String>>) -> Result<Direction> {
        let Some(word) = word else { return Ok(Direction::Asc) };
        let (is_descending, words) = choice(&word, &["desc", "descending"], &["asc", "ascending"])?;
        if !words.contains(&&*word.value) {
            self.note(&word, Flaw::Misspelt { found: word.value.clone(), wanted: words[0] });
        }
        Ok(if is_descending { Direction::Desc } else { Direction::Asc })
    }

    fn entry(&mut self, item: Item) -> Result<Entry> {
        let line = item.kind.referenced.line();
        let mut entry = Entry::new(&self.name(item.kind), self.has_ancestor(item.ancestor)?, line);
        for Property { name, direction, mode, vector_config } in item.properties.unwrap_or_default()
        {
            let geospatial = mode.filter(|mode| mode == "geospatial").map(|_| Mode::Geospatial);
            let mode = vector_config.as_ref().map(Mode::from).or(geospatial);
            entry.push(&self.name(name), self.direction(direction)?, mode);
        }
        Ok(entry)
    }
}

/// Whether the word is among the first in any case, and the list that it is in.
fn choice(
    word: &Spanned<String>,
    first: &'static [&'static str],
    second: &'static [&'static str],
) -> Result<(bool, &'static [&'static str])> {
    let Spanned { value, referenced: at, .. } = word;
    let has_it = |(_, words): &(bool, &[&str])| words.contains(&&*value.to_ascii_lowercase());
    [(true, first), (false, second)].into_iter().find(has_it).ok_or_else(|| {
        let cause = format!("expected {} or {}, found {value:?}", first[0], second[0]);
        Place::At(at.line(), at.column()).fault(cause)
    })
}

/// Plain only where no YAML version could read it as anything but this string.
fn scalar(text: &str) -> String {
    let words = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let plain = text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.' | '-'))
        && !words.contains(&text.to_ascii_lowercase().as_str());
    if plain {
        return text.to_owned();
    }
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control()
            || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}') =>
        {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

pub fn item(entry: &Entry) -> String {
    let mut text = format!("- kind: {}\n", scalar(&entry.index.kind));
    if entry.index.ancestor {
        text += "  ancestor: yes\n";
    }
    text += "  properties:\n";
    for (column, mode) in entry.columns() {
        text += &format!("  - name: {}\n", scalar(&column.name));
        match mode {
            Some(Mode::Vector { dimension }) => {
                text +=
                    &format!("    vectorConfig:\n      dimension: {dimension}\n      flat: {{}}\n")
            }
            Some(Mode::Geospatial) => text += "    mode: geospatial\n",
            None if column.direction == Direction::Desc => text += "    direction: desc\n",
            None => {}
        }
    }
    text
}

pub fn write(entries: &[Entry]) -> String {
    entries.iter().fold("indexes:\n".to_owned(), |text, entry| text + "\n" + &item(entry))
}

/// What to replace, and with what. New indexes go above `# AUTOGENERATED`, since emulators rewrite
/// what is below it.
pub fn insertion(text: &str, indexes: &[Entry]) -> (Range<usize>, String) {
    let first_item = content_lines(text).find(|line| line.trim_start().starts_with('-'));
    let indent = first_item.map_or("", |line| &line[..line.len() - line.trim_start().len()]);
    let indented =
        |index| item(index).lines().map(|line| format!("{indent}{line}\n")).collect::<String>();
    let items: Vec<_> = indexes.iter().map(indented).collect();
    if let Some(at) = text.find("indexes: []") {
        return (
            at + "indexes:".len()..at + "indexes: []".len(),
            format!("\n{}", items.join("\n").trim_end()),
        );
    }
    let is_marker =
        |at: &usize| text[..*at].ends_with('\n') && content_lines(&text[..*at]).next().is_some();
    match text.match_indices("# AUTOGENERATED").map(|(at, _)| at).find(is_marker) {
        Some(at) => (at..at, items.join("\n") + "\n"),
        None => {
            let newline = if text.ends_with('\n') { "" } else { "\n" };
            let heading = if content_lines(text).next().is_none() { "indexes:\n" } else { "" };
            (text.len()..text.len(), format!("{newline}{heading}\n{}", items.join("\n")))
        }
    }
}
