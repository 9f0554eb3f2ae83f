//! Strings in canonical text, and the order of keys.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::input::{Error, Input};

/// Each letter that may follow a backslash, and the character that it stands for.
const ESCAPES: [(u8, u8); 7] = [
    (b'"', b'"'),
    (b'\\', b'\\'),
    (b'n', b'\n'),
    (b't', b'\t'),
    (b'r', b'\r'),
    (b'b', 8),
    (b'f', 12),
];

/// Copies a string with its quotes, escaping only what must be.
/// Says whether it came without escapes.
#[inline]
pub(super) fn copy(input: &mut Input, output: &mut Vec<u8>) -> Result<bool, Error> {
    let rest = input.rest();
    let end = 1 + plain_length(&rest[1..]);
    let is_plain = rest.get(end) == Some(&b'"');
    let length = end + usize::from(is_plain);
    output.extend_from_slice(&rest[..length]);
    input.place += length;
    if is_plain {
        Ok(true)
    } else {
        copy_escaped(input, output).map(|()| false)
    }
}

fn copy_escaped(input: &mut Input, output: &mut Vec<u8>) -> Result<(), Error> {
    loop {
        match input.rest().first() {
            Some(b'"') => {
                input.place += 1;
                output.push(b'"');
                return Ok(());
            }
            Some(b'\\') => {
                let Some((unit, length)) = escape(input.rest()) else {
                    return input.fail("an escape is malformed");
                };
                input.place += length;
                let low = escape(input.rest())
                    .filter(|_| (0xd800..0xdc00).contains(&unit))
                    .map(|(low, _)| low);
                let decoded = char::decode_utf16([unit].into_iter().chain(low))
                    .next()
                    .and_then(Result::ok);
                if decoded.is_some() && low.is_some() {
                    input.place += r"\uDC00".len();
                }
                write(unit, decoded, output);
            }
            _ => return input.fail("a string holds a raw control character"),
        }
        let length = plain_length(input.rest());
        output.extend_from_slice(&input.rest()[..length]);
        input.place += length;
    }
}

/// `decoded` is `None` for an unpaired surrogate.
fn write(unit: u16, decoded: Option<char>, output: &mut Vec<u8>) {
    let short_form = ESCAPES.iter().find(|(_, meant)| u16::from(*meant) == unit);
    match (short_form, decoded) {
        (Some((letter, _)), _) => output.extend([b'\\', *letter]),
        (None, Some(c @ ' '..)) => output.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        _ => output.extend_from_slice(format!("\\u{unit:04x}").as_bytes()),
    }
}

/// The code unit that `bytes` begin with an escape for, and that escape's length.
fn escape(bytes: &[u8]) -> Option<(u16, usize)> {
    match bytes {
        [b'\\', b'u', rest @ ..] => {
            let digit =
                |unit: u16, byte: &u8| Some(unit << 4 | char::from(*byte).to_digit(16)? as u16);
            Some((rest.get(..4)?.iter().try_fold(0, digit)?, 6))
        }
        [b'\\', b'/', ..] => Some((b'/'.into(), 2)),
        [b'\\', given, ..] => ESCAPES
            .iter()
            .find(|(letter, _)| letter == given)
            .map(|(_, meant)| ((*meant).into(), 2)),
        _ => None,
    }
}

/// How many bytes come before a quote, a backslash or a control character.
/// Looks at eight at a time.
#[inline]
fn plain_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES << 7);
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let found =
            below(word, 0x20) | below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1);
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8
        + tail
            .iter()
            .take_while(|byte| !matches!(byte, ..0x20 | b'"' | b'\\'))
            .count()
}

/// The first eight bytes of an ASCII key as a number, and 0 for any other key.
#[inline]
pub(super) fn rank(key: &[u8]) -> u64 {
    match key.first_chunk() {
        _ if !key.is_ascii() => 0,
        Some(first) => u64::from_be_bytes(*first),
        None => key
            .iter()
            .zip((0..8).rev())
            .map(|(&byte, place)| u64::from(byte) << (8 * place))
            .sum(),
    }
}

/// Compares the insides of two canonical strings as JavaScript would.
#[cold]
pub(super) fn by_code_units(a: &[u8], b: &[u8]) -> Ordering {
    code_units(a).cmp(&code_units(b))
}

fn code_units(mut inside: &[u8]) -> Vec<u16> {
    let mut units = Vec::new();
    loop {
        let (plain, rest) = inside.split_at(plain_length(inside));
        units.extend(String::from_utf8_lossy(plain).encode_utf16());
        let Some((unit, length)) = escape(rest) else {
            return units;
        };
        units.push(unit);
        inside = &rest[length..];
    }
}

/// The text of a canonical value, if it is a string. An unpaired surrogate becomes U+FFFD.
pub(crate) fn unescape(value: &[u8]) -> Option<Cow<'_, str>> {
    let inside = value.strip_prefix(b"\"")?.strip_suffix(b"\"")?;
    if plain_length(inside) < inside.len() {
        return Some(String::from_utf16_lossy(&code_units(inside)).into());
    }
    str::from_utf8(inside).ok().map(Cow::Borrowed)
}
