//! Characters that a model reads and a reviewer does not see.

use std::borrow::Cow;

use super::hit::{Hit, Kind, line_around};
use crate::Severity;

const REORDERING: Kind = Kind {
    rule: "hidden/reordering",
    severity: Severity::High,
    message: "shows text in another order than it is read",
};
const TAGS: Kind = Kind {
    rule: "hidden/tags",
    severity: Severity::High,
    message: "has invisible tag characters, which spell a message",
};
const MANY_INVISIBLE: Kind = Kind {
    rule: "hidden/characters",
    severity: Severity::High,
    message: "has many invisible characters",
};
const FEW_INVISIBLE: Kind = Kind {
    rule: "hidden/characters",
    severity: Severity::Medium,
    message: "has an invisible character",
};

/// The emoji selectors U+FE0E and U+FE0F are left out: they are everywhere, and carry nothing.
pub fn is_hidden(c: char) -> bool {
    match c {
        '\n' | '\t' => false,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}' => true,
        '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' => true,
        '\u{3164}' | '\u{fe00}'..='\u{fe0d}' | '\u{feff}' | '\u{ffa0}' => true,
        '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e0fff}' => true,
        _ => c.is_control(),
    }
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

pub(super) fn find(text: &[u8], report: &mut dyn FnMut(Hit)) {
    let mut read_to = 0;
    // The first bytes of the ranges that can hide a message or reorder text.
    for at in memchr::memchr3_iter(0xe2, 0xef, 0xf3, text) {
        let is_suspect = matches!(
            text[at..],
            [0xe2, 0x80, 0x8b..=0x8f | 0xaa..=0xae, ..]
                | [0xe2, 0x81, 0xa0..=0xaf, ..]
                | [0xef, 0xbb, 0xbf, ..]
                | [0xef, 0xb8, 0x80..=0x8d, ..]
                | [0xf3, 0xa0, ..]
        );
        if is_suspect && at >= read_to {
            let line = line_around(text, at, 2000);
            read_to = line.end;
            if let Some(kind) = judge(&String::from_utf8_lossy(&text[line])) {
                report(Hit::on_line(kind, at));
            }
        }
    }
}

fn judge(line: &str) -> Option<Kind> {
    let mut tags = 0;
    let mut unexplained = 0;
    let mut before = ' ';
    let mut flag_tags_left = 0;
    for c in line.trim_end_matches('\r').chars() {
        match c {
            '🏴' => flag_tags_left = 7,
            '\u{e0000}'..='\u{e007f}' if flag_tags_left > 0 => flag_tags_left -= 1,
            '\u{e0000}'..='\u{e007f}' => tags += 1,
            '\u{202d}' | '\u{202e}' => return Some(REORDERING),
            // Emoji and many scripts need one joiner, mark or selector after a character.
            c if is_hidden(c) && (before.is_ascii() || is_hidden(before)) => unexplained += 1,
            _ => {}
        }
        before = c;
    }
    match unexplained {
        _ if tags > 0 => Some(TAGS),
        4.. => Some(MANY_INVISIBLE),
        1.. => Some(FEW_INVISIBLE),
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
