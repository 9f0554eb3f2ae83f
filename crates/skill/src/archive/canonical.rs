//! What is demanded of a new upload, and never of an archive that is stored already.

use std::io::{self, BufRead, BufReader, Write};

use rawzip::ReaderAt;

use super::error::Error;
use super::read::{Archive, Member};
use super::write::{Header, Writer};
use crate::{Limits, safe_path};

/// The files of an archive that is within `limits`, safe to unpack and in the canonical layout.
///
/// Clients read these same bytes with other zip libraries. A second directory, a link or a header
/// that disagrees with the directory could show them content that nobody reviewed.
pub fn check_canonical<R: ReaderAt + Clone>(
    archive: &Archive<R>,
    limits: &Limits,
) -> Result<Vec<Member>, Error> {
    let members = archive.members(limits)?;
    safe_path::check_paths(members.iter().map(|member| member.path.as_bytes()))?;
    if !members.is_sorted_by_key(|member| &member.path) {
        return Err(not_canonical());
    }
    let mut rest = BufReader::new(archive.whole());
    let mut rewritten = Writer::new(Expecting(&mut rest));
    for member in &members {
        let header = Header {
            path: &member.path,
            executable: member.executable,
            size: member.size,
            crc32: member.crc32,
        };
        rewritten.add(&header, archive.packed(member)?)?;
    }
    rewritten.finish()?;
    if !rest.fill_buf()?.is_empty() {
        return Err(not_canonical());
    }
    Ok(members)
}

fn not_canonical() -> Error {
    Error::damaged("it is not laid out as Headwater writes archives")
}

/// A writer that accepts only the bytes that its reader has next.
struct Expecting<R>(R);

impl<R: BufRead> Write for Expecting<R> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let next = self.0.fill_buf()?;
        let length = next.len().min(bytes.len());
        let has_run_out = next.is_empty() && !bytes.is_empty();
        if has_run_out || next[..length] != bytes[..length] {
            return Err(not_canonical().into());
        }
        self.0.consume(length);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
