//! Reads and shows other parties' text.

use std::fmt;
use std::io::{self, Read};
use std::marker::PhantomData;
use std::str::FromStr;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserializer;
use serde::de::{Error, Visitor};

/// Makes another party's text safe to print on one line of a terminal or a log.
///
/// Line breaks and tabs become spaces. Characters that move the cursor or reorder text are shown
/// escaped.
pub fn one_line(text: &str) -> String {
    if text
        .bytes()
        .fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'))
    {
        return text.into();
    }
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' | '\r' | '\t' | '\u{85}' | '\u{2028}' | '\u{2029}' => line.push(' '),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => line.extend(c.escape_unicode()),
            c if c.is_control() => line.extend(c.escape_unicode()),
            c => line.push(c),
        }
    }
    line
}

/// The first field of a line that is read back. If it could break the line, or begins with a
/// `reserved` word, it becomes a JSON string.
pub fn quote_field(text: &str, reserved: &[&str]) -> String {
    let is_misleading = reserved
        .iter()
        .chain(&["\"", "{"])
        .any(|start| text.starts_with(start));
    if !is_misleading && text.trim() == text && one_line(text) == text {
        return text.into();
    }
    let escaped = text.chars().map(|c| match c.to_string() {
        plain if c != '"' && c != '\\' && one_line(&plain) == plain => plain,
        _ => format!("\\u{:04x}", u32::from(c)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

pub fn unquote_field(field: &str) -> String {
    serde_json::from_str(field).unwrap_or_else(|_| field.into())
}

/// The first 60 characters of `text`.
pub fn excerpt(text: &str) -> String {
    text.char_indices().nth(60).map_or(text.into(), |(end, _)| {
        format!("{}…", text[..end].trim_end())
    })
}

/// Obeys and removes a byte-order mark. Other bytes pass unchecked.
pub fn as_utf8<R: Read>(input: R) -> impl Read + use<R> {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input)
}

pub fn read_text(input: impl Read) -> io::Result<String> {
    io::read_to_string(as_utf8(input))
}

/// Deserialises a string through `FromStr`, without copying it.
pub fn deserialize_parsed<'de, D: Deserializer<'de>, T: FromStr<Err: fmt::Display>>(
    deserializer: D,
) -> Result<T, D::Error> {
    struct Parsed<T>(PhantomData<T>);

    impl<T: FromStr<Err: fmt::Display>> Visitor<'_> for Parsed<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string")
        }

        fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
            text.parse().map_err(E::custom)
        }
    }
    deserializer.deserialize_str(Parsed(PhantomData))
}
