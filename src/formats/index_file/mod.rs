//! Index definitions as index.yaml, datastore-indexes.xml and Terraform.

mod pasted;
mod terraform;
mod xml;
mod yaml;

use std::path::Path;

use super::{Input, Place, Result, replace_file};
use crate::model::Index;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexFormat {
    Yaml,
    Xml,
    Terraform,
}

impl IndexFormat {
    pub fn of_file(path: &Path) -> Self {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("xml") => Self::Xml,
            Some("tf") => Self::Terraform,
            _ => Self::Yaml,
        }
    }

    /// A whole file.
    pub fn write(self, indexes: &[Index]) -> String {
        match self {
            Self::Yaml => format!(
                "indexes:\n{}",
                indexes.iter().map(|index| format!("\n{}", yaml_item(index))).collect::<String>()
            ),
            Self::Xml => xml::write(indexes),
            Self::Terraform => terraform::write(indexes),
        }
    }
}

pub use pasted::{NATIVE_MODE, is_bare_error, is_error};
pub use yaml::item as yaml_item;

#[derive(Clone, Debug, Default)]
pub struct IndexFile {
    pub indexes: Vec<Index>,
    /// Where each starts.
    pub lines: Vec<u64>,
    /// Whether they are what an error recommends.
    pub is_from_error: bool,
}

impl IndexFile {
    pub fn read(input: &Input) -> Result<Self> {
        Self::parse(&input.read_text()?).map_err(|error| error.in_file(&input.name))
    }

    /// YAML, XML, or an error message from Datastore that recommends an index in either.
    pub fn parse(text: &str) -> Result<Self> {
        let is_from_error = pasted::is_error(text);
        let found = match text {
            _ if is_from_error => pasted::parse(text),
            _ if is_xml(text) => xml::parse(text),
            _ => yaml::parse(text),
        }?;
        if let Some((_, line)) = found.iter().find(|(index, _)| {
            index.kind.is_empty() || index.columns.iter().any(|column| column.name.is_empty())
        }) {
            return Err(Place::Line(*line).fault("this index has an empty kind or property name"));
        }
        let (indexes, lines) = found.into_iter().unzip();
        Ok(Self { indexes, lines, is_from_error })
    }
}

fn is_xml(text: &str) -> bool {
    text.trim_start_matches('\u{feff}').trim_start().starts_with('<')
}

/// Adds the indexes that the file lacks and changes nothing else in it. Makes the file if need be.
/// Returns those added.
pub fn append(path: &Path, wanted: &[Index]) -> Result<Vec<Index>> {
    let named = |error: super::FormatError| error.in_file(path.display());
    let old = match std::fs::read(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => String::new(),
        read => String::from_utf8(read.map_err(|error| named(error.into()))?).map_err(|_| {
            named(Place::File.fault("only a UTF-8 file can be edited; save it as UTF-8"))
        })?,
    };
    let (new, added) = appended(&old, IndexFormat::of_file(path), wanted).map_err(named)?;
    if !added.is_empty() {
        replace_file(path, |out| {
            out.write_all(new.as_bytes()).map_err(|error| named(error.into()))
        })?;
    }
    Ok(added)
}

fn appended(
    old: &str,
    format_if_new: IndexFormat,
    wanted: &[Index],
) -> Result<(String, Vec<Index>)> {
    let parse =
        |text: &str| IndexFile::parse(text.trim_start_matches('\u{feff}')).map(|file| file.indexes);
    let mut expected = parse(old)?;
    let mut added = Vec::new();
    for index in wanted {
        if expected.iter().all(|other| other.normalized() != index.normalized()) {
            expected.push(index.clone());
            added.push(index.clone());
        }
    }
    if old.trim().is_empty() {
        return Ok((format_if_new.write(&added), added));
    }
    let (replaced, addition) =
        if is_xml(old) { xml::insertion(old, &added) } else { yaml::insertion(old, &added) };
    let addition = if old.contains("\r\n") { addition.replace('\n', "\r\n") } else { addition };
    let new = [&old[..replaced.start], &addition, &old[replaced.end..]].concat();
    // The edit is textual, so read it back before trusting it.
    let mut found = parse(&new).unwrap_or_default();
    found.sort();
    expected.sort();
    if found != expected {
        return Err(
            Place::File.fault("its layout is too unusual to edit safely; add the index by hand")
        );
    }
    Ok((new, added))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Column, Direction};

    fn awkward() -> Index {
        let columns = ["yes", "a: b", "1.5", "#x", "${y}\n\"<&", "名前"]
            .map(|name| Column::new(name, Direction::Desc));
        Index { ancestor: true, ..Index::new("null", columns) }
    }

    #[test]
    fn names_stay_text_in_every_format() {
        for format in [IndexFormat::Yaml, IndexFormat::Xml] {
            assert_eq!(IndexFile::parse(&format.write(&[awkward()])).unwrap().indexes, [awkward()]);
        }
        assert!(IndexFormat::Terraform.write(&[awkward()]).contains(r#"$${y}\n\"<&"#));
    }

    #[test]
    fn an_edit_only_inserts() {
        let item = "- kind: A\n  properties:\n  - name: a\n  - name: b\n";
        let indented = item.lines().map(|line| format!("    {line}\n")).collect::<String>();
        for old in [
            format!(
                "# mine\nindexes:\n{item}\n# AUTOGENERATED\n\n# Used once.\n{}",
                item.replace('A', "B")
            ),
            format!("\u{feff}indexes:\n{indented}").replace('\n', "\r\n"),
            format!("indexes:\n{}", item.trim_end()),
            "indexes:\n# AUTOGENERATED\n".to_owned(),
            "# nothing yet\n".to_owned(),
            "<datastore-indexes>\n  <!-- mine -->\n</datastore-indexes>\n".to_owned(),
        ] {
            let (new, added) = appended(&old, IndexFormat::Yaml, &[awkward()]).unwrap();
            let same = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
            assert!(new.as_bytes().ends_with(&old.as_bytes()[same..]), "{new}");
            assert_eq!(added, [awkward()]);
            assert!(
                new.find("AUTOGENERATED").is_none_or(|marker| new.find("名前").unwrap() < marker)
            );
        }
    }

    #[test]
    fn refuses_yaml_that_expands_without_bound() {
        let names = vec!["{name: a}"; 90].join(", ");
        let bomb = format!(
            "indexes:\n- &i {{kind: K, properties: [{names}]}}\n{}",
            "- *i\n".repeat(200_000)
        );
        assert!(IndexFile::parse(&bomb).is_err());
    }
}
