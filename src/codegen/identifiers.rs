//! Finding the names that some code uses. This is no parser: it need only read the fixed files and
//! what is generated here, and a name too many merely keeps an item that is not needed.

use std::collections::BTreeSet;

use super::Language;

pub fn is_in_name(c: char) -> bool {
    c == '_' || c.is_ascii_alphanumeric()
}

/// The names in some code, but for members and for words in comments and strings.
pub fn identifiers(code: &str, language: Language) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let mut start = 0;
    while start < code.len() {
        let (before, rest) = code.split_at(start);
        let token = first_token(rest, language);
        start += token.len();

        // In Go, `...Condition` names a type.
        let is_member = before.ends_with('.') && !before.ends_with("...");
        let is_f_string = before.ends_with('f') && token.starts_with('"');
        if token.starts_with(is_in_name) && !is_member {
            names.insert(token.to_owned());
        } else if is_f_string {
            // The braces of a Python f-string hold code, whose names count too.
            for after_brace in token.split('{').skip(1) {
                let inserted = after_brace.split('}').next().unwrap_or_default();
                names.extend(identifiers(inserted, language));
            }
        }
    }
    names
}

/// A whole string or comment, a whole name, or else one character.
fn first_token(code: &str, language: Language) -> &str {
    let delimiters = language.pick(
        [("\"\"\"", "\"\"\""), ("\"", "\""), ("#", "\n")],
        [("`", "`"), ("\"", "\""), ("//", "\n")],
    );
    for (open, close) in delimiters {
        if let Some(inside) = code.strip_prefix(open) {
            return &code[..open.len() + length_through(inside, close)];
        }
    }

    let length = match code.chars().next() {
        Some(first) if !is_in_name(first) => first.len_utf8(),
        _ => code.find(|c| !is_in_name(c)).unwrap_or(code.len()),
    };
    &code[..length]
}

/// The length up to and including `close`. A backslash hides the next character from a quote.
fn length_through(text: &str, close: &str) -> usize {
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        if text[at..].starts_with(close) {
            return at + close.len();
        }
        if c == '\\' && close == "\"" {
            chars.next();
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_comments_and_strings_are_passed_over() {
        let python = identifiers("a.b(\"c \\\" d\", f\"e {g}\") # h\ni", Language::Python);
        assert_eq!(joined(python), "a f g i");
        let go = identifiers("func A(b ...C) { d.E(`f`) } // g", Language::Go);
        assert_eq!(joined(go), "A C b d func");
    }

    fn joined(names: BTreeSet<String>) -> String {
        Vec::from_iter(names).join(" ")
    }
}
