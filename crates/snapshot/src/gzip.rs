//! Writes one gzip member on every core: blocks are deflated apart, and each ends on a byte
//! boundary.

use std::io::Write;
use std::path::Path;

use flate2::{Compress, Compression, FlushCompress};
use headwater_core::{AtPath, Digest, Hasher, Result};
use headwater_cursor::input::is_gzip;

use crate::parallel;

/// No name and no time, so that equal content gives equal bytes.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3];
const EMPTY_LAST_BLOCK: [u8; 2] = [3, 0];
/// A manifest is mostly hashes, which no amount of searching shortens.
const LEVEL: u32 = 2;

/// The hashes of what was written.
pub struct Written {
    /// Of the bytes in the file.
    pub file: Digest,
    /// Of the bytes before compression.
    pub content: Digest,
}

/// Renders each block and writes it to `output`, compressed if its `name` ends in `.gz`.
pub fn write_blocks<T: Send>(
    output: &mut (impl Write + Send),
    name: &Path,
    blocks: impl Iterator<Item = Result<T>> + Send,
    render: impl Fn(T) -> Vec<u8> + Sync,
) -> Result<Written> {
    let is_gzip = is_gzip(name);
    let mut file = Hasher::default();
    let mut content = Hasher::default();
    let mut crc = crc32fast::Hasher::new();
    let mut size = 0u32;
    let mut write = |bytes: &[u8]| {
        file.update(bytes);
        output.write_all(bytes).at(name)
    };
    if is_gzip {
        write(&HEADER)?;
    }
    let encode = |block| {
        let text = render(block);
        Ok((is_gzip.then(|| deflate(&text)).transpose().at(name)?, text))
    };
    parallel::map_in_order(blocks, encode, |(deflated, text)| {
        if deflated.is_some() {
            content.update(&text);
            crc.update(&text);
            size = size.wrapping_add(text.len() as u32);
        }
        write(&deflated.unwrap_or(text))
    })?;
    if is_gzip {
        write(&EMPTY_LAST_BLOCK)?;
        write(&crc.finalize().to_le_bytes())?;
        write(&size.to_le_bytes())?;
    }
    let file = file.finish();
    Ok(Written {
        file,
        content: if is_gzip { content.finish() } else { file },
    })
}

fn deflate(text: &[u8]) -> Result<Vec<u8>, flate2::CompressError> {
    // More than deflate can need, so one call takes all of the text.
    let mut deflated = Vec::with_capacity(text.len() + text.len() / 4 + 256);
    let with_zlib_header = false;
    Compress::new(Compression::new(LEVEL), with_zlib_header).compress_vec(
        text,
        &mut deflated,
        FlushCompress::Sync,
    )?;
    Ok(deflated)
}
