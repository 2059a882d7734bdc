//! datastore-indexes.xml, from App Engine for Java.

use std::ops::Range;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{Entry, Mode};
use crate::formats::{Place, Result};
use crate::model::Direction;

const ROOT_END: &str = "</datastore-indexes>";

pub fn parse(text: &str) -> Result<Vec<Entry>> {
    let mut reader = Reader::from_str(text);
    let mut indexes: Vec<Entry> = Vec::new();
    let (mut line, mut counted_to, mut depth) = (1, 0, 0);
    loop {
        let start = text.floor_char_boundary(reader.buffer_position() as usize);
        line += text[counted_to..start].matches('\n').count() as u64;
        counted_to = start;
        let event = reader
            .read_event()
            .map_err(|error| Place::in_text(text, reader.error_position() as usize).fault(error))?;
        depth +=
            i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
        match event {
            Event::Start(element) | Event::Empty(element) => {
                add(&element, line, &mut indexes).map_err(|cause| Place::Line(line).fault(cause))?
            }
            Event::Eof if depth > 0 => {
                return Err(Place::Line(line)
                    .fault("an element is never closed; the file may be cut short"));
            }
            Event::Eof => return Ok(indexes),
            _ => {}
        }
    }
}

fn add(element: &BytesStart<'_>, line: u64, indexes: &mut Vec<Entry>) -> Result<(), String> {
    let attribute = |name: &str| -> Result<Option<String>, String> {
        let found = element.try_get_attribute(name).map_err(|error| error.to_string())?;
        found
            .map(|it| it.normalized_value(XmlVersion::Implicit1_0).map(Into::into))
            .transpose()
            .map_err(|error| error.to_string())
    };
    let required = |name: &str| attribute(name)?.ok_or(format!("this element needs a {name}"));
    match element.local_name().as_ref() {
        "datastore-indexes" => {}
        "datastore-index" => {
            let ancestor = attribute("ancestor")?
                .map_or(Ok(false), |word| word.parse().map_err(|_| "ancestor is true or false"))?;
            indexes.push(Entry::new(&required("kind")?, ancestor, line));
        }
        "property" => {
            let direction = match attribute("direction")?.as_deref() {
                None | Some("asc") => Direction::Asc,
                Some("desc") => Direction::Desc,
                Some(_) => return Err("direction is asc or desc".to_owned()),
            };
            let mode = attribute("mode")?.filter(|it| it == "geospatial").map(|_| Mode::Geospatial);
            let entry = indexes.last_mut().ok_or("a property belongs inside a datastore-index")?;
            entry.push(&required("name")?, direction, mode);
        }
        other => return Err(format!("unknown element <{other}>")),
    }
    Ok(())
}

fn escape(text: &str) -> String {
    let escape = |c: char| {
        if c.is_control() || "<>&\"".contains(c) {
            format!("&#{};", u32::from(c))
        } else {
            c.to_string()
        }
    };
    text.chars().map(escape).collect()
}

fn elements(indexes: &[Entry], indent: &str) -> String {
    let mut text = String::new();
    for entry in indexes {
        let (kind, ancestor) = (escape(&entry.index.kind), entry.index.ancestor);
        // The schema of a geospatial index has no ancestor, and no directions.
        let scope = if entry.modes.is_empty() {
            format!(" ancestor=\"{ancestor}\"")
        } else {
            String::new()
        };
        text += &format!("{indent}<datastore-index kind=\"{kind}\"{scope} source=\"manual\">\n");
        for (column, mode) in entry.columns() {
            let order = match column.direction {
                _ if mode.is_some() => " mode=\"geospatial\"",
                _ if !entry.modes.is_empty() => "",
                Direction::Asc => " direction=\"asc\"",
                Direction::Desc => " direction=\"desc\"",
            };
            text +=
                &format!("{indent}{indent}<property name=\"{}\"{order}/>\n", escape(&column.name));
        }
        text += &format!("{indent}</datastore-index>\n");
    }
    text
}

pub fn write(indexes: &[Entry]) -> String {
    format!(
        "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<datastore-indexes autoGenerate=\"false\">\n{}{ROOT_END}\n",
        elements(indexes, "  ")
    )
}

/// What to replace, and with what.
pub fn insertion(text: &str, indexes: &[Entry]) -> (Range<usize>, String) {
    let first = text.lines().find(|line| line.trim_start().starts_with("<datastore-index "));
    let elements =
        elements(indexes, first.map_or("  ", |line| &line[..line.len() - line.trim_start().len()]));
    match (text.rfind(ROOT_END), text.rfind("/>")) {
        (Some(end), _) => (end..end, elements),
        (None, Some(empty_root)) => {
            (empty_root..empty_root + 2, format!(">\n{elements}{ROOT_END}"))
        }
        (None, None) => (0..0, String::new()),
    }
}
