//! Keeps written text from acting on the terminal or the editor that shows it.

use std::borrow::Cow;

use crate::model::text::is_unprintable;

/// Spells a character of the basic plane as `\u001b`, which JSON, YAML and Terraform all read.
pub fn push_unicode_escape(out: &mut String, c: char) {
    out.push_str(&format!("\\u{:04x}", u32::from(c)));
}

/// Escapes the control and bidi characters in finished JSON text, without changing its meaning.
///
/// A JSON writer escapes only the characters below U+0020. The others can stand only inside
/// strings, where an escape means the same. Line breaks and tabs between values are left alone.
pub fn escape_json(json: &str) -> Cow<'_, str> {
    // A fold has no early exit, so it is compiled to vector instructions.
    let highest_byte = json.bytes().fold(0, u8::max);
    if highest_byte < DELETE || !json.contains(needs_json_escape) {
        return Cow::Borrowed(json);
    }

    let mut escaped = String::with_capacity(json.len() + 8);
    for c in json.chars() {
        if needs_json_escape(c) {
            push_unicode_escape(&mut escaped, c);
        } else {
            escaped.push(c);
        }
    }
    Cow::Owned(escaped)
}

const DELETE: u8 = 0x7f;

fn needs_json_escape(c: char) -> bool {
    c >= char::from(DELETE) && is_unprintable(c)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    #[test]
    fn escaped_json_means_the_same_and_holds_no_controls() {
        let value =
            json!({"a\u{202e}": ["\u{1b}[2J\u{7f}\u{9b}\u{200f}\u{2066}", "\\\u{85}", "é名"]});
        let pretty = format!("{value:#}");
        let escaped = escape_json(&pretty);

        assert!(!escaped.contains(|c| c != '\n' && is_unprintable(c)), "{escaped:?}");
        assert!(escaped.contains("é名"));
        assert_eq!(serde_json::from_str::<Json>(&escaped).unwrap(), value);
    }
}
