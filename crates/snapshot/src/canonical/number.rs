//! Numbers in canonical text.

use super::input::{Error, Input};

/// Every integer of this many digits is a double.
const EXACT_DIGITS: usize = 15;

/// Prints a number as ECMAScript does, unless that would make an integer another number.
pub(super) fn copy(input: &mut Input, output: &mut Vec<u8>) -> Result<(), Error> {
    let rest = input.rest();
    let digits_from = |start: usize| {
        rest[start..]
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count()
    };
    let sign = usize::from(rest[0] == b'-');
    let whole = digits_from(sign);
    let mut end = sign + whole;
    let mut is_valid = whole == 1 || (whole > 1 && rest[sign] != b'0');
    if rest.get(end) == Some(&b'.') {
        is_valid &= digits_from(end + 1) > 0;
        end += 1 + digits_from(end + 1);
    }
    if let Some(b'e' | b'E') = rest.get(end) {
        end += 1 + usize::from(matches!(rest.get(end + 1), Some(b'+' | b'-')));
        is_valid &= digits_from(end) > 0;
        end += digits_from(end);
    }
    if !is_valid {
        return input.fail("a number is malformed");
    }
    let literal = &input.json[input.place..][..end];
    let is_integer = end == sign + whole;
    if is_integer && whole <= EXACT_DIGITS && literal != "-0" {
        output.extend_from_slice(literal.as_bytes());
    } else {
        let Some(double) = literal
            .parse()
            .ok()
            .filter(|double: &f64| double.is_finite())
        else {
            return input.fail("a number is too large for a double; write it as a string");
        };
        let mut buffer = ryu_js::Buffer::new();
        let printed = buffer.format_finite(double);
        let is_altered = is_integer && significant(printed) != significant(literal);
        output.extend_from_slice(if is_altered { literal } else { printed }.as_bytes());
    }
    input.place += end;
    Ok(())
}

fn significant(number: &str) -> String {
    let digits: String = number
        .chars()
        .take_while(|c| *c != 'e')
        .filter(char::is_ascii_digit)
        .collect();
    digits.trim_end_matches('0').into()
}
