//! Characters that a model reads and a reviewer does not see.

use std::borrow::Cow;

use super::{Hit, line_around};
use crate::Severity;

/// The emoji selectors U+FE0E and U+FE0F are left out: they are everywhere, and carry nothing.
pub fn is_hidden(c: char) -> bool {
    matches!(c,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{200b}'..='\u{200f}'
        | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0d}' | '\u{feff}'
        | '\u{ffa0}' | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e0fff}')
        || (c.is_control() && !matches!(c, '\n' | '\t'))
}

/// Writes each hidden character as `‹U+200B›`. Tag characters mirror ASCII, and are spelt out.
pub fn reveal(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return text.into();
    }
    let shown = text.chars().map(|c| match c {
        '\u{e0020}'..='\u{e007e}' => format!("‹hidden: \0{}\0›", char::from(c as u8)),
        c if is_hidden(c) => format!("‹U+{:04X}›", u32::from(c)),
        c => c.into(),
    });
    shown
        .collect::<String>()
        .replace("\0›‹hidden: \0", "")
        .replace('\0', "")
        .into()
}

pub(super) fn hits(text: &[u8]) -> Vec<Hit> {
    let (mut hits, mut read_to) = (Vec::new(), 0);
    // The first bytes of the ranges that can hide a message or reorder text.
    for at in memchr::memchr3_iter(0xe2, 0xef, 0xf3, text) {
        let suspect = matches!(text[at..], [0xe2, 0x80, 0x8b..=0x8f | 0xaa..=0xae, ..] | [0xe2, 0x81, 0xa0..=0xaf, ..]
            | [0xef, 0xbb, 0xbf, ..] | [0xef, 0xb8, 0x80..=0x8d, ..] | [0xf3, 0xa0, ..]);
        if suspect && at >= read_to {
            let line = line_around(text, at, 2000);
            read_to = line.end;
            let verdict = judge(&String::from_utf8_lossy(&text[line]));
            hits.extend(verdict.map(|(rule, severity, message)| Hit {
                rule,
                severity,
                message,
                at,
            }));
        }
    }
    hits
}

fn judge(line: &str) -> Option<(&'static str, Severity, &'static str)> {
    let (mut tags, mut unexplained, mut before) = (0, 0, ' ');
    let mut flag_tags_left = 0;
    for c in line.trim_end_matches('\r').chars() {
        match c {
            '🏴' => flag_tags_left = 7,
            '\u{e0000}'..='\u{e007f}' if flag_tags_left > 0 => flag_tags_left -= 1,
            '\u{e0000}'..='\u{e007f}' => tags += 1,
            '\u{202d}' | '\u{202e}' => {
                return Some((
                    "hidden/reordering",
                    Severity::High,
                    "shows text in another order than it is read",
                ));
            }
            // Emoji and many scripts need one joiner, mark or selector after a character.
            c if is_hidden(c) && (before.is_ascii() || is_hidden(before)) => unexplained += 1,
            _ => {}
        }
        before = c;
    }
    match (tags, unexplained) {
        (1.., _) => Some((
            "hidden/tags",
            Severity::High,
            "has invisible tag characters, which spell a message",
        )),
        (_, 4..) => Some((
            "hidden/characters",
            Severity::High,
            "has many invisible characters",
        )),
        (_, 1..) => Some((
            "hidden/characters",
            Severity::Medium,
            "has an invisible character",
        )),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn hidden_text_is_spelt_out() {
        assert_eq!(
            super::reveal("a\u{e0068}\u{e0069}\u{200b}\0⚠️"),
            "a‹hidden: hi›‹U+200B›‹U+0000›⚠️"
        );
    }
}
