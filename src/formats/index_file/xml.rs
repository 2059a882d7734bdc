//! datastore-indexes.xml, from App Engine for Java, whose tools hold it to datastore-indexes.xsd.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{Entry, IndexDeclarations, IndexInsertion, LineCounter, Mode, indent_of};
use crate::formats::{Place, Result};
use crate::model::text::is_unprintable;
use crate::model::{Direction, Index};

const ROOT: &str = "datastore-indexes";
const ROOT_END: &str = "</datastore-indexes>";

pub fn parse(text: &str) -> Result<IndexDeclarations> {
    let mut reader = Reader::from_str(text);
    let mut lines = LineCounter::new(text);
    let mut found = IndexDeclarations::default();
    let mut depth = 0;
    let mut has_root = false;
    loop {
        let line = lines.line_at(reader.buffer_position() as usize);
        let event = reader
            .read_event()
            .map_err(|error| Place::in_text(text, reader.error_position() as usize).fault(error))?;
        match &event {
            Event::Start(tag) | Event::Empty(tag) => {
                let element = XmlElement { tag, line };
                element.add_to(&mut found).map_err(|cause| Place::Line(line).fault(cause))?;
                has_root |= tag.local_name().as_ref() == ROOT;
                if matches!(event, Event::Start(_)) {
                    depth += 1;
                }
            }
            Event::End(_) => depth -= 1,
            Event::Eof if depth > 0 => {
                let cause = "an element is never closed; the file may be cut short";
                return Err(Place::Line(line).fault(cause));
            }
            Event::Eof => break,
            _ => {}
        }
    }

    if !has_root {
        found.refuse(1, format!("Google's tools refuse a file without a <{ROOT}> element"));
    }
    Ok(found)
}

struct XmlElement<'a> {
    tag: &'a BytesStart<'a>,
    line: u64,
}

impl XmlElement<'_> {
    fn add_to(&self, found: &mut IndexDeclarations) -> Result<(), String> {
        match self.tag.local_name().as_ref() {
            ROOT => self.check_root(found),
            "datastore-index" => self.add_index(found),
            "property" => self.add_property(found),
            other => Err(format!("unknown element <{other}>")),
        }
    }

    fn check_root(&self, found: &mut IndexDeclarations) -> Result<(), String> {
        if self.truth("autoGenerate")?.is_none() {
            let reason = "Google's schema requires autoGenerate here; write autoGenerate=\"false\"";
            found.refuse(self.line, reason);
        }
        Ok(())
    }

    fn add_index(&self, found: &mut IndexDeclarations) -> Result<(), String> {
        self.check_attributes(&["kind", "ancestor", "source"], found)?;
        let mut index = Index::new(&self.required("kind")?, []);
        index.ancestor = self.truth("ancestor")?.unwrap_or(false);
        found.declared.push(Entry::of(index, self.line).into());
        Ok(())
    }

    fn add_property(&self, found: &mut IndexDeclarations) -> Result<(), String> {
        self.check_attributes(&["name", "direction", "mode"], found)?;
        let direction = match self.optional("direction")?.as_deref() {
            None | Some("asc") => Direction::Asc,
            Some("desc") => Direction::Desc,
            Some(_) => return Err("direction is asc or desc".to_owned()),
        };
        let mode = match self.optional("mode")?.as_deref() {
            None => None,
            Some("geospatial") => Some(Mode::Geospatial),
            Some(_) => return Err("the only mode is geospatial".to_owned()),
        };
        let Some(declaration) = found.declared.last_mut() else {
            return Err("a property belongs inside a datastore-index".to_owned());
        };
        declaration.entry.push(&self.required("name")?, direction, mode);
        Ok(())
    }

    fn check_attributes(
        &self,
        known: &[&str],
        found: &mut IndexDeclarations,
    ) -> Result<(), String> {
        for attribute in self.tag.attributes() {
            let attribute = attribute.map_err(|error| error.to_string())?;
            let name: &str = attribute.key.as_ref();
            if !known.contains(&name) && !name.starts_with("xmlns") {
                found.refuse(self.line, format!("Google's schema has no attribute {name} here"));
            }
        }
        Ok(())
    }

    fn optional(&self, name: &str) -> Result<Option<String>, String> {
        let attribute = self.tag.try_get_attribute(name).map_err(|error| error.to_string())?;
        let Some(attribute) = attribute else {
            return Ok(None);
        };
        match attribute.normalized_value(XmlVersion::Implicit1_0) {
            Ok(value) if value.chars().all(is_xml_char) => Ok(Some(value.into_owned())),
            Ok(_) => Err(format!("{name} has a control character, which XML does not allow")),
            Err(error) => Err(error.to_string()),
        }
    }

    fn required(&self, name: &str) -> Result<String, String> {
        self.optional(name)?.ok_or_else(|| format!("this element needs a {name}"))
    }

    fn truth(&self, name: &str) -> Result<Option<bool>, String> {
        match self.optional(name)?.as_deref().map(str::trim) {
            None => Ok(None),
            Some("true" | "1") => Ok(Some(true)),
            Some("false" | "0") => Ok(Some(false)),
            Some(_) => Err(format!("{name} is true or false")),
        }
    }
}

/// Whether XML 1.0 can hold every name in the index.
pub fn can_spell(index: &Index) -> bool {
    let mut names = index.columns.iter().map(|column| &column.name).chain([&index.kind]);
    names.all(|name| name.chars().all(is_xml_char))
}

/// XML 1.0 has no way to write the others, not even as a character reference.
fn is_xml_char(c: char) -> bool {
    match c {
        '\t' | '\n' | '\r' => true,
        '\0'..' ' | '\u{fffe}' | '\u{ffff}' => false,
        _ => true,
    }
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if is_unprintable(c) || "<>&\"".contains(c) {
            escaped += &format!("&#{};", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

fn element(entry: &Entry, indent: &str) -> String {
    // A geospatial index has no ancestor and no directions.
    let is_geospatial = entry.is_geospatial();
    let mut text = format!("{indent}<datastore-index kind=\"{}\"", escape(&entry.index.kind));
    if !is_geospatial {
        text += &format!(" ancestor=\"{}\"", entry.index.ancestor);
    }
    text += " source=\"manual\">\n";

    for (column, mode) in entry.columns() {
        let order = match column.direction {
            // Geospatial is the only mode that this format holds.
            _ if mode.is_some() => " mode=\"geospatial\"",
            _ if is_geospatial => "",
            Direction::Asc => " direction=\"asc\"",
            Direction::Desc => " direction=\"desc\"",
        };
        text += &format!("{indent}{indent}<property name=\"{}\"{order}/>\n", escape(&column.name));
    }
    text + &format!("{indent}</datastore-index>\n")
}

fn elements(entries: &[Entry], indent: &str) -> String {
    entries.iter().map(|entry| element(entry, indent)).collect()
}

pub fn write(entries: &[Entry]) -> String {
    let declaration = "<?xml version=\"1.0\" encoding=\"utf-8\"?>";
    let elements = elements(entries, "  ");
    format!("{declaration}\n<{ROOT} autoGenerate=\"false\">\n{elements}{ROOT_END}\n")
}

/// New indexes go last, indented as the first one is.
pub fn insertion(text: &str, entries: &[Entry]) -> Option<IndexInsertion> {
    let first_index = text.lines().find(|line| line.trim_start().starts_with("<datastore-index "));
    let elements = elements(entries, first_index.map_or("  ", indent_of));
    if let Some(end) = text.rfind(ROOT_END) {
        return Some(IndexInsertion::at(end, elements));
    }

    // The root is an empty element, and has to be opened up.
    let end = text.rfind("/>")?;
    Some(IndexInsertion {
        replaced: end..end + "/>".len(),
        text: format!(">\n{elements}{ROOT_END}"),
    })
}
