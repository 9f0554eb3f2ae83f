//! Inputs as commands name them: `-` is stdin, and a name ending in `.gz` is compressed.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use headwater_core::{AtPath, Result};

/// Whether the name stands for stdin or stdout.
pub fn is_standard(path: &Path) -> bool {
    path == "-"
}

pub fn is_gzip(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b".gz")
}

/// Opens a file or stdin, and decompresses it if its name says so.
pub fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    if is_standard(path) {
        return Ok(Box::new(io::stdin()));
    }
    let file = File::open(path)
        .at(path)
        .map_err(|failure| failure.hint("Check the path"))?;
    if is_gzip(path) {
        return Ok(Box::new(MultiGzDecoder::new(file)));
    }
    Ok(Box::new(file))
}

/// The whole text of an input, without any byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    headwater_core::read_text(open(path)?).at(path)
}
