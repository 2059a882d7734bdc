//! datastore-indexes.xml, from App Engine for Java.

use std::ops::Range;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::formats::{Place, Result};
use crate::model::{Column, Direction, Index};

const ROOT_END: &str = "</datastore-indexes>";

pub fn parse(text: &str) -> Result<Vec<(Index, u64)>> {
    let mut reader = Reader::from_str(text);
    let mut indexes: Vec<(Index, u64)> = Vec::new();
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

fn add(element: &BytesStart<'_>, line: u64, indexes: &mut Vec<(Index, u64)>) -> Result<(), String> {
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
            indexes.push((Index { ancestor, ..Index::new(&required("kind")?, []) }, line));
        }
        "property" => {
            let direction = match attribute("direction")?.as_deref() {
                None | Some("asc") => Direction::Asc,
                Some("desc") => Direction::Desc,
                Some(_) => return Err("direction is asc or desc".to_owned()),
            };
            let (index, _) =
                indexes.last_mut().ok_or("a property belongs inside a datastore-index")?;
            index.columns.push(Column::new(required("name")?, direction));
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

fn elements(indexes: &[Index], indent: &str) -> String {
    let mut text = String::new();
    for Index { kind, ancestor, columns } in indexes {
        text += &format!(
            "{indent}<datastore-index kind=\"{}\" ancestor=\"{ancestor}\" source=\"manual\">\n",
            escape(kind)
        );
        for Column { name, direction } in columns {
            let direction = if *direction == Direction::Asc { "asc" } else { "desc" };
            text += &format!(
                "{indent}{indent}<property name=\"{}\" direction=\"{direction}\"/>\n",
                escape(name)
            );
        }
        text += &format!("{indent}</datastore-index>\n");
    }
    text
}

pub fn write(indexes: &[Index]) -> String {
    format!(
        "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<datastore-indexes autoGenerate=\"false\">\n{}{ROOT_END}\n",
        elements(indexes, "  ")
    )
}

/// What to replace, and with what.
pub fn insertion(text: &str, indexes: &[Index]) -> (Range<usize>, String) {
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
