//! Files as commands name them. `-` is a standard stream, and a `.gz` file is compressed.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use headwater_core::{AtPath, Failure, Result};
use headwater_cursor::Replacement;
pub use headwater_cursor::input::{is_gzip, is_standard, open, read_text};

use crate::Instant;
pub use crate::gzip::{Written, write_blocks};

/// When the file was last written; `None` for a stream.
pub fn modified(path: &Path) -> Option<Instant> {
    if is_standard(path) {
        return None;
    }
    let file = path.metadata().ok().filter(|found| found.is_file())?;
    file.modified().ok().map(Instant::of_file)
}

/// Refuses an output that would replace an input.
pub fn keep_apart<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let place = |path: &Path| path.canonicalize().ok().filter(|path| path.is_file());
    let Some(target) = place(output) else {
        return Ok(());
    };
    if inputs
        .into_iter()
        .filter_map(place)
        .any(|input| input == target)
    {
        return Err(Failure::usage(format!(
            "{} is both an input and an output",
            output.display()
        ))
        .hint("Name another output"));
    }
    Ok(())
}

/// An input that can be read twice. A stream is copied to a temporary file.
pub(crate) struct Rereadable {
    pub name: PathBuf,
    copy: Option<tempfile::TempPath>,
}

impl Rereadable {
    pub fn new(path: &Path) -> Result<Self> {
        let mut copy = None;
        if modified(path).is_none() {
            let mut file = tempfile::NamedTempFile::new()?;
            io::copy(&mut open(path)?, &mut file).at(path)?;
            copy = Some(file.into_temp_path());
        }
        Ok(Self {
            name: path.into(),
            copy,
        })
    }

    pub fn path(&self) -> &Path {
        self.copy.as_deref().unwrap_or(&self.name)
    }
}

/// Standard output, or a file that appears only when it is whole.
pub enum Output {
    Standard(BufWriter<io::Stdout>),
    File(Replacement),
}

impl Output {
    pub fn create(path: &Path) -> Result<Self> {
        Ok(if is_standard(path) {
            Self::Standard(BufWriter::new(io::stdout()))
        } else {
            Self::File(Replacement::of(path)?)
        })
    }

    pub fn commit(self) -> Result<()> {
        match self {
            Self::Standard(mut stdout) => Ok(stdout.flush()?),
            Self::File(file) => file.commit(),
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Standard(stdout) => stdout.write(bytes),
            Self::File(file) => file.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Standard(stdout) => stdout.flush(),
            Self::File(file) => file.flush(),
        }
    }
}
