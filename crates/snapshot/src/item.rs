//! An item of a manifest, as a line and in temporary files.

use std::io::{self, Read, Write};

use compact_str::CompactString;
use headwater_core::Digest;

use crate::Instant;

/// What a manifest keeps of a row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Item {
    pub id: CompactString,
    pub sha256: Digest,
    pub occurred_at: Option<Instant>,
    /// Whether the row itself says that it was deleted. Only a journal's manifests record this.
    pub tombstone: bool,
    /// Where it was read from.
    pub line: u32,
}

impl Item {
    /// Appends its line of a manifest.
    pub fn write_line(&self, output: &mut Vec<u8>) {
        output.extend_from_slice(br#"{"kind":"item","id":"#);
        write_string(&self.id, output);
        output.extend_from_slice(br#","sha256":""#);
        output.extend_from_slice(
            const_hex::Buffer::<32>::new()
                .format(self.sha256.as_bytes())
                .as_bytes(),
        );
        if let Some(instant) = self.occurred_at {
            output.extend_from_slice(br#"","occurred_at":""#);
            instant.write(3, output);
        }
        output.extend_from_slice(if self.tombstone {
            b"\",\"tombstone\":true}\n"
        } else {
            b"\"}\n"
        });
    }

    /// A quick form for temporary files.
    pub fn spill(&self, output: &mut impl Write) -> io::Result<()> {
        let Instant { seconds, fraction } = self.occurred_at.unwrap_or(Instant::EPOCH);
        output.write_all(&(self.id.len() as u32).to_le_bytes())?;
        output.write_all(self.id.as_bytes())?;
        output.write_all(self.sha256.as_bytes())?;
        output.write_all(&[self.occurred_at.is_some().into(), self.tombstone.into()])?;
        output.write_all(&seconds.to_le_bytes())?;
        output.write_all(&fraction.to_le_bytes())?;
        output.write_all(&self.line.to_le_bytes())
    }

    pub fn unspill(input: &mut impl Read, buffer: &mut Vec<u8>) -> io::Result<Self> {
        fn next<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
            let mut bytes = [0; N];
            input.read_exact(&mut bytes).map(|()| bytes)
        }
        buffer.resize(u32::from_le_bytes(next(input)?) as usize, 0);
        input.read_exact(buffer)?;
        let id = CompactString::from_utf8(&buffer).map_err(io::Error::other)?;
        let sha256 = next::<32>(input)?.into();
        let [is_dated, tombstone] = next(input)?;
        let instant = Instant {
            seconds: i64::from_le_bytes(next(input)?),
            fraction: u64::from_le_bytes(next(input)?),
        };
        let line = u32::from_le_bytes(next(input)?);
        Ok(Self {
            id,
            sha256,
            occurred_at: (is_dated == 1).then_some(instant),
            tombstone: tombstone == 1,
            line,
        })
    }
}

pub(crate) fn write_string(text: &str, output: &mut Vec<u8>) {
    // Writing to memory cannot fail.
    let _ = serde_json::to_writer(output, text);
}

/// The format takes a hash only in lower case.
pub(crate) fn parse_hash(text: &str) -> Result<Digest, String> {
    let has_capital = text
        .bytes()
        .fold(false, |found, byte| found | byte.is_ascii_uppercase());
    let hash = text
        .parse()
        .ok()
        .filter(|_| text.len() == 64 && !has_capital);
    hash.ok_or_else(|| "`sha256` must be 64 lower-case hex digits".into())
}
