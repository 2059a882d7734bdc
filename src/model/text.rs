//! How numbers, names and users' text are worded in messages.

use std::borrow::Cow;
use std::fmt::Display;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Groups the digits with commas, as in `7,185`.
pub fn thousands(n: u64) -> String {
    let digits = n.to_string();
    let mut grouped = String::new();
    for (at, digit) in digits.char_indices() {
        let digits_left = digits.len() - at;
        if at > 0 && digits_left.is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// A number with its noun, as in `1 entity` or `7,185 entities`.
pub fn counted(n: u64, noun: &str) -> String {
    if n == 1 {
        return format!("1 {noun}");
    }
    format!("{} {}", thousands(n), plural_of(noun))
}

fn plural_of(noun: &str) -> String {
    if let Some(stem) = noun.strip_suffix('y')
        && !stem.ends_with(['a', 'e'])
    {
        return format!("{stem}ies");
    }
    if noun.ends_with('x') || noun.ends_with("ch") {
        return format!("{noun}es");
    }
    format!("{noun}s")
}

/// A size in binary units, as in `512 B` or `1.5 MiB`.
pub fn bytes(n: u64) -> String {
    const KIB: u64 = 1 << 10;
    const MIB: u64 = 1 << 20;
    const GIB: u64 = 1 << 30;
    match n {
        0..KIB => format!("{n} B"),
        KIB..MIB => format!("{:.1} KiB", n as f64 / KIB as f64),
        MIB..GIB => format!("{:.1} MiB", n as f64 / MIB as f64),
        GIB.. => format!("{:.1} GiB", n as f64 / GIB as f64),
    }
}

pub fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    let texts: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    texts.join(separator)
}

/// Whether a character can move the cursor, start an escape sequence, or reorder or hide text.
/// Joiners, variation selectors and tags cannot, and emoji and several scripts need them.
pub fn is_unprintable(c: char) -> bool {
    match c {
        // The marks, embeddings, overrides and isolates of bidirectional text.
        '\u{61c}' | '\u{200e}' | '\u{200f}' => true,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        // The line and paragraph separators.
        '\u{2028}' | '\u{2029}' => true,
        // The deprecated controls that mirror or reshape what follows, and annotations that hide it.
        '\u{206a}'..='\u{206f}' | '\u{fff9}'..='\u{fffb}' => true,
        // C0, DEL and C1.
        _ => c.is_control(),
    }
}

/// Spells out the characters that are not safe to send to a terminal, as `\n` or `\u{202e}`.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut spelt = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_unprintable(c) {
            spelt.extend(c.escape_default());
        } else {
            spelt.push(c);
        }
    }
    Cow::Owned(spelt)
}

/// The number of terminal cells that the text takes.
pub fn width(text: &str) -> usize {
    // Terminals give the half-width voicing marks a cell, though Unicode does not.
    let voicing_marks = text.matches(['\u{ff9e}', '\u{ff9f}']).count();
    text.width() + voicing_marks
}

/// At most `cells` of the text, cut between graphemes and marked where it is cut.
pub fn clipped(text: &str, cells: usize) -> Cow<'_, str> {
    if cells == 0 {
        return Cow::Borrowed("");
    }
    let mut used = 0;
    for (at, grapheme) in text.grapheme_indices(true) {
        used += width(grapheme);
        let is_last = at + grapheme.len() == text.len();
        // Only the last grapheme may take the last cell, since otherwise the mark needs it.
        if used > cells || (used == cells && !is_last) {
            return Cow::Owned(format!("{}…", &text[..at]));
        }
    }
    Cow::Borrowed(text)
}

/// The candidate that `typed` is most likely a misspelling of.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    // A misspelling may have one edit for every three characters, and three at most.
    let most_edits = typed.chars().count().div_ceil(3).min(3);
    let mut near = Vec::new();
    for name in candidates {
        // An edit changes the length by four bytes at most, which rules out long names cheaply.
        if name.len().abs_diff(typed.len()) > 4 * most_edits {
            continue;
        }
        let edits = strsim::osa_distance(&typed, &name.to_lowercase());
        if edits <= most_edits {
            near.push((edits, name));
        }
    }
    near.into_iter().min().map(|(_, name)| name)
}

/// A command line's words, or none if a quote is left open.
pub fn command_words(line: &str) -> Vec<String> {
    if cfg!(windows) { windows_words(line) } else { shell_words(line) }
}

fn shell_words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap_or_default()
}

/// On Windows a backslash is part of a path, and escapes nothing.
fn windows_words(line: &str) -> Vec<String> {
    shell_words(&line.replace('\\', "\\\\"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_windows_path_keeps_its_backslashes() {
        let words = windows_words(r#""C:\Program Files\ed.exe" -w C:\x"#);
        assert_eq!(words, [r"C:\Program Files\ed.exe", "-w", r"C:\x"]);
    }

    #[test]
    fn every_control_and_every_bidirectional_control_is_spelt_out() {
        let controls = ('\0'..='\u{1f}').chain('\u{7f}'..='\u{9f}');
        let others = "\u{61c}\u{200e}\u{200f}\u{202a}\u{202b}\u{202c}\u{202d}\u{202e}\
            \u{2066}\u{2067}\u{2068}\u{2069}\u{2028}\u{2029}\u{206b}\u{fff9}";
        for c in controls.chain(others.chars()) {
            let text = format!("a{c}b");
            let spelt = printable(&text);
            assert!(spelt.chars().all(|c| c.is_ascii_graphic()), "{spelt:?}");
            assert!(spelt.starts_with("a\\") && spelt.ends_with('b'), "{spelt:?}");
        }
    }

    #[test]
    fn emoji_sequences_and_other_scripts_are_left_alone() {
        let scotland = "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}";
        let emoji = ["👩\u{200d}👩\u{200d}👧", "❤\u{fe0f}", "1\u{fe0f}\u{20e3}", "👍🏽", scotland];
        let scripts = ["吾輩は\u{3000}猫である", "葛\u{e0100}", "한글", "שלום", "می\u{200c}خواهم"];
        for text in emoji.into_iter().chain(scripts) {
            assert_eq!(printable(text), text);
        }
    }

    #[test]
    fn clipping_counts_cells_and_marks_the_cut() {
        assert_eq!(clipped("abc", 3), "abc");
        assert_eq!(clipped("abcd", 3), "ab…");
        assert_eq!(clipped("猫猫", 3), "猫…");
        assert_eq!(clipped("abc", 0), "");
    }
}
