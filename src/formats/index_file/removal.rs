//! Taking indexes out of a file, in the format that it has. Every line that is only a comment stays.

use std::ops::Range;
use std::path::Path;

use super::edit::{sorted, unusual_layout};
use super::{IndexFile, IndexFormat, indent_of, listing, terraform};
use crate::formats::{Place, Result};
use crate::model::Index;

/// Returns the text of the index file at `path` without `unwanted`. If an index is declared twice,
/// both declarations go.
pub fn with_removed(text: &str, path: &Path, database: &str, unwanted: &[Index]) -> Result<String> {
    remove(text, IndexFormat::of_file(path), database, unwanted)
        .map_err(|error| error.in_file(path.display()))
}

fn remove(old: &str, if_blank: IndexFormat, database: &str, unwanted: &[Index]) -> Result<String> {
    let format = IndexFormat::of_text(old).unwrap_or(if_blank);
    let before = IndexFile::parse_for(old, if_blank, database)?;
    let declared = before.indexes.iter().zip(&before.lines);
    let (going, staying): (Vec<_>, Vec<_>) = declared.partition(|(it, _)| it.is_among(unwanted));
    if going.is_empty() {
        return Ok(old.to_owned());
    }
    if before.is_from_error || (format != IndexFormat::Terraform && listing::is_listing(old)) {
        let cause = "this reports on indexes and is not deployed; name the file that declares them";
        return Err(Place::File.fault(cause));
    }

    // The last goes first, so that the earlier ones keep their lines.
    let mut text = old.to_owned();
    for (_, line) in going.into_iter().rev() {
        text = without_declaration(&text, format, *line as usize).ok_or_else(unusual_layout)?;
    }

    // The edit is textual, so it is read back before it is trusted.
    let after = IndexFile::parse_for(&text, if_blank, database).map_err(|_| unusual_layout())?;
    let expected = sorted(staying.into_iter().map(|(index, _)| index));
    if sorted(after.indexes.iter()) != expected || after.special.len() != before.special.len() {
        return Err(unusual_layout());
    }
    Ok(text)
}

/// `line` is where the reader found the declaration, counting from 1.
fn without_declaration(text: &str, format: IndexFormat, line: usize) -> Option<String> {
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    let start_of_line: usize = lines.iter().take(line - 1).map(|it| it.len()).sum();
    let spans = match format {
        IndexFormat::Yaml => {
            let item = yaml_item_around(&lines, line - 1)?;
            let comments: Vec<_> =
                lines[item.clone()].iter().copied().filter(|it| is_comment(it)).collect();
            let after = item.start + comments.len();
            lines.splice(item, comments);
            close_gap(&mut lines, after);
            return Some(lines.concat());
        }
        IndexFormat::Xml => vec![xml_element_from(text, start_of_line)?],
        IndexFormat::Terraform => vec![terraform::resource_from(text, start_of_line)?],
        IndexFormat::Json => listing::item_and_comma_from(text, start_of_line)?,
    };

    let mut shorter = text.to_owned();
    for span in spans.into_iter().rev() {
        shorter.replace_range(with_its_lines(&shorter, span), "");
    }
    let mut lines: Vec<&str> = shorter.split_inclusive('\n').collect();
    close_gap(&mut lines, line - 1);
    Some(lines.concat())
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

fn is_yaml_content(line: &str) -> bool {
    !line.trim().is_empty() && !is_comment(line)
}

/// The lines of the list's item that has the line at this position, up to its last content.
fn yaml_item_around(lines: &[&str], position: usize) -> Option<Range<usize>> {
    let starts_an_item = |line: &str| line.trim_start().starts_with('-') && line.trim() != "---";
    let list_indent = indent_of(lines.iter().find(|line| starts_an_item(line))?).len();
    let is_outermost = |line: &str| is_yaml_content(line) && indent_of(line).len() <= list_indent;

    let start = lines.get(..=position)?.iter().rposition(|line| is_outermost(line))?;
    let rest = &lines[start + 1..];
    let inside = rest.iter().position(|line| is_outermost(line)).unwrap_or(rest.len());
    let content = rest[..inside].iter().rposition(|line| is_yaml_content(line));
    Some(start..start + 1 + content.map_or(0, |last| last + 1))
}

/// The first `<datastore-index>` element at or after an offset.
fn xml_element_from(text: &str, offset: usize) -> Option<Range<usize>> {
    const END_TAG: &str = "</datastore-index>";
    let mut tags = text[offset..].match_indices("<datastore-index");
    // The root's name starts in the same way, and goes on with `es`.
    let (found, _) = tags.find(|(at, name)| !text[offset + at + name.len()..].starts_with("es"))?;
    let start = offset + found;

    let start_tag_end = start + text[start..].find('>')? + 1;
    if text[..start_tag_end].ends_with("/>") {
        return Some(start..start_tag_end);
    }
    Some(start..start + text[start..].find(END_TAG)? + END_TAG.len())
}

/// Widens a span to its whole lines, if they hold nothing else.
fn with_its_lines(text: &str, span: Range<usize>) -> Range<usize> {
    let start = text[..span.start].rfind('\n').map_or(0, |newline| newline + 1);
    let end = text[span.end..].find('\n').map_or(text.len(), |newline| span.end + newline + 1);
    let is_alone =
        text[start..span.start].trim().is_empty() && text[span.end..end].trim().is_empty();
    if is_alone { start..end } else { span }
}

/// A declaration had a blank line on each side, and only one of them is needed now. `position` is
/// that of the line that came after it.
fn close_gap(lines: &mut Vec<&str>, position: usize) {
    let Some(before) = position.checked_sub(1).and_then(|before| lines.get(before)) else { return };
    let is_blank_after = lines.get(position).is_none_or(|line| line.trim().is_empty());
    if before.trim().is_empty() && is_blank_after {
        lines.remove(position - 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Column;

    fn index(kind: &str) -> Index {
        Index::new(kind, [Column::asc("a"), Column::asc("b")])
    }

    #[test]
    fn any_of_a_files_indexes_can_go_in_each_format() {
        let all = ["A", "B", "C"].map(index);
        let formats =
            [IndexFormat::Yaml, IndexFormat::Xml, IndexFormat::Terraform, IndexFormat::Json];
        for format in formats {
            for chosen in 1..7 {
                let is_chosen = |position: usize| chosen & (1 << position) != 0;
                let going: Vec<_> =
                    (0..3).filter(|it| is_chosen(*it)).map(|it| all[it].clone()).collect();
                let staying = crate::model::lacking(&going, &all);

                let text = remove(&format.write_with(&all, &[]), format, "", &going).unwrap();
                assert_eq!(
                    text.trim(),
                    format.write_with(&staying, &[]).trim(),
                    "{format:?} {chosen}"
                );
            }
            let emptied = remove(&format.write_with(&all, &[]), format, "", &all).unwrap();
            assert_eq!(IndexFile::parse_for(&emptied, format, "").unwrap().indexes, []);
        }
    }

    #[test]
    fn comments_stay_and_a_repeated_index_goes_twice() {
        let old = "\u{feff}indexes:\r\n  # First.\r\n  - properties:\r\n    # Why.\r\n    - name: a\r\n    - name: b\r\n    kind: A\r\n\
                   # Second.\r\n  - {kind: B, properties: [{name: a}, {name: b}]}\r\n  - {kind: A, properties: [{name: a}, {name: b}]}\r\n# End.\r\n";
        let expected = "\u{feff}indexes:\r\n  # First.\r\n    # Why.\r\n\
                        # Second.\r\n  - {kind: B, properties: [{name: a}, {name: b}]}\r\n# End.\r\n";
        assert_eq!(remove(old, IndexFormat::Yaml, "", &[index("A")]).unwrap(), expected);
    }

    #[test]
    fn a_layout_that_would_lose_another_index_is_refused() {
        let one_line = "indexes: [{kind: A, properties: [{name: a}, {name: b}]}, {kind: B, properties: [{name: a}, {name: b}]}]";
        let error = remove(one_line, IndexFormat::Yaml, "", &[index("A")]).unwrap_err();
        assert!(error.cause.contains("by hand"), "{error}");
    }
}
