//! Times at the full precision of the manifest format.

use std::fmt;
use std::str::FromStr;
use std::time::SystemTime;

use headwater_core::Time;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The format keeps every digit of a fraction, and some sources write more than nine.
const DIGITS: usize = 18;
const PER_NANOSECOND: u64 = 1_000_000_000;

/// A time as a manifest holds it: read only with an offset, written in UTC, never rounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant {
    pub(crate) seconds: i64,
    pub(crate) fraction: u64,
}

/// A text that is not a time with an offset.
#[derive(Debug, thiserror::Error)]
#[error(
    "`{0:.60}` is not a time with an offset, \
     such as 2026-09-21T00:00:00Z or 2026-09-21T09:00:00+09:00"
)]
pub struct InvalidInstant(String);

impl Instant {
    pub const EPOCH: Self = Self {
        seconds: 0,
        fraction: 0,
    };

    /// `None` outside the years 0 to 9999.
    pub fn from_unix(seconds: i64, nanoseconds: u32) -> Option<Self> {
        let in_range = (-62_167_219_200..=Timestamp::MAX.as_second()).contains(&seconds)
            && nanoseconds < 1_000_000_000;
        in_range.then(|| Self {
            seconds,
            fraction: u64::from(nanoseconds) * PER_NANOSECOND,
        })
    }

    /// In whole seconds, which is all that every file system and archive keeps.
    pub fn of_file(modified: SystemTime) -> Self {
        Timestamp::try_from(modified)
            .ok()
            .and_then(|time| Self::from_unix(time.as_second(), 0))
            .unwrap_or(Self::EPOCH)
    }

    pub fn unix_seconds(self) -> i64 {
        self.seconds
    }

    /// `2026-09-21T00:00:00`: in UTC, with neither a fraction nor an offset.
    pub fn to_the_second(self) -> String {
        format!("{:.19}", self.to_string())
    }

    fn parse(text: &str) -> Option<Self> {
        let number = |digits: &[u8]| {
            digits.iter().try_fold(0u64, |n, &d| {
                d.is_ascii_digit().then(|| n * 10 + u64::from(d - b'0'))
            })
        };
        let two = |a: u8, b: u8| number(&[a, b]).map(|n| n as i8);
        let (local, offset) = match *text.as_bytes() {
            [ref local @ .., b'Z'] => (local, 0),
            [ref local @ .., sign @ (b'+' | b'-'), h, hh, b':', m, mm] => {
                let minutes = i64::from(two(h, hh).filter(|h| *h < 24)?) * 60
                    + i64::from(two(m, mm).filter(|m| *m < 60)?);
                let direction = if sign == b'-' { -1 } else { 1 };
                (local, direction * 60 * minutes)
            }
            _ => return None,
        };
        let (year, rest) = local.split_at_checked(4)?;
        let [
            b'-',
            mo,
            mon,
            b'-',
            d,
            dd,
            b'T' | b't' | b' ',
            h,
            hh,
            b':',
            m,
            mm,
            ref rest @ ..,
        ] = *rest
        else {
            return None;
        };
        let (second, mut digits) = match *rest {
            [] => (0, &[][..]),
            [b':', s, ss] => (two(s, ss)?, &[][..]),
            [b':', s, ss, b'.', ref digits @ ..] if !digits.is_empty() => (two(s, ss)?, digits),
            _ => return None,
        };
        while let [shorter @ .., b'0'] = digits {
            digits = shorter;
        }
        let fraction = 10u64.pow(DIGITS.checked_sub(digits.len())? as u32) * number(digits)?;
        let civil = DateTime::new(
            number(year)? as i16,
            two(mo, mon)?,
            two(d, dd)?,
            two(h, hh)?,
            two(m, mm)?,
            second,
            0,
        )
        .ok()?;
        let seconds = Offset::UTC.to_timestamp(civil).ok()?.as_second() - offset;
        Some(Self {
            fraction,
            ..Self::from_unix(seconds, 0)?
        })
    }

    /// Appends it with at least `least` fraction digits.
    pub(crate) fn write(self, least: usize, output: &mut Vec<u8>) {
        let time =
            Offset::UTC.to_datetime(Timestamp::from_second(self.seconds).unwrap_or_default());
        let mut text = *b"0000-00-00T00:00:00.000000000000000000";
        // Writes a number so that its last digit comes just before `end`.
        let mut put = |end: usize, mut number: u64| {
            for digit in text[..end].iter_mut().rev() {
                if number == 0 {
                    break;
                }
                *digit = b'0' + (number % 10) as u8;
                number /= 10;
            }
        };
        put(4, time.year() as u64);
        put(7, time.month() as u64);
        put(10, time.day() as u64);
        put(13, time.hour() as u64);
        put(16, time.minute() as u64);
        put(19, time.second() as u64);
        put(20 + DIGITS, self.fraction);
        let significant = text.iter().rposition(|&digit| digit != b'0').unwrap_or(0) + 1;
        output.extend_from_slice(&text[..significant.max(20 + least)]);
        output.push(b'Z');
    }
}

impl From<Time> for Instant {
    fn from(time: Time) -> Self {
        let millis = time.millis();
        Self::from_unix(
            millis.div_euclid(1000),
            millis.rem_euclid(1000) as u32 * 1_000_000,
        )
        .unwrap_or(Self::EPOCH)
    }
}

impl FromStr for Instant {
    type Err = InvalidInstant;

    fn from_str(text: &str) -> Result<Self, InvalidInstant> {
        Self::parse(text).ok_or_else(|| InvalidInstant(text.into()))
    }
}

/// The precision is the least number of fraction digits; three by default.
impl fmt::Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::with_capacity(40);
        self.write(f.precision().unwrap_or(3).clamp(1, DIGITS), &mut text);
        f.write_str(&String::from_utf8_lossy(&text))
    }
}

impl Serialize for Instant {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Instant {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        headwater_core::deserialize_parsed(deserializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_written_in_utc_with_every_digit() {
        for (text, expected) in [
            ("2026-01-01T05:45:00+05:45", "2026-01-01T00:00:00.000Z"),
            (
                "2026-12-31T23:00:00.450000000-01:00",
                "2027-01-01T00:00:00.450Z",
            ),
            (
                "0001-01-01 00:00:00.000000000001Z",
                "0001-01-01T00:00:00.000000000001Z",
            ),
        ] {
            assert_eq!(text.parse::<Instant>().unwrap().to_string(), expected);
        }
    }

    #[test]
    fn what_is_ambiguous_or_impossible_is_refused() {
        for tail in [
            "00:00:00",
            "00:00:00z",
            "00:00:00+0900",
            "00:00:00+24:00",
            "00:00:60Z",
            "00:00:00,5Z",
            "00:00:00.Z",
            "é",
        ] {
            assert!(
                format!("2026-01-01T{tail}").parse::<Instant>().is_err(),
                "{tail}"
            );
        }
        assert!("2026-02-30T00:00:00Z".parse::<Instant>().is_err());
        assert!(
            format!("2026-01-01T00:00:00.{}Z", "9".repeat(40))
                .parse::<Instant>()
                .is_err()
        );
    }
}
