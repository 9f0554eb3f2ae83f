//! JSON Lines, in blocks of whole lines that can be parsed apart.

use std::fmt::Display;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use headwater_core::{Digest, Failure, Hasher, Result};

use crate::files;

const BLOCK: usize = 512 << 10;
const LONGEST_LINE: usize = 64 << 20;

/// The blocks of one input, in order.
pub(crate) struct Blocks {
    name: Arc<Path>,
    input: Box<dyn Read + Send>,
    /// The start of a line whose end has not been read.
    carried: Vec<u8>,
    next_line: u32,
    hasher: Option<Hasher>,
}

/// Some whole lines, not yet checked to be UTF-8.
pub(crate) struct Block {
    name: Arc<Path>,
    bytes: Vec<u8>,
    first_line: u32,
}

pub(crate) fn at_line(name: &Path, line: u32, problem: impl Display) -> Failure {
    let name = if files::is_standard(name) {
        Path::new("stdin")
    } else {
        name
    };
    Failure::new(format!("{}:{line}: {problem}", name.display()))
}

impl Blocks {
    /// Errors call it `name`.
    pub fn open(path: &Path, name: &Path) -> Result<Self> {
        let input = Box::new(headwater_core::as_utf8(files::open(path)?));
        Ok(Self {
            name: name.into(),
            input,
            carried: Vec::new(),
            next_line: 1,
            hasher: None,
        })
    }

    pub fn hashed(self) -> Self {
        Self {
            hasher: Some(Hasher::default()),
            ..self
        }
    }

    /// The hash of all that was read, if it was asked for.
    pub fn hash(self) -> Option<Digest> {
        self.hasher.map(Hasher::finish)
    }

    fn read(&mut self) -> Result<Option<Block>> {
        let mut bytes = std::mem::take(&mut self.carried);
        loop {
            let start = bytes.len();
            let mut filled = 0;
            bytes.resize(start + BLOCK, 0);
            while let count @ 1.. = self
                .input
                .read(&mut bytes[start + filled..])
                .map_err(|cause| self.unreadable(cause))?
            {
                filled += count;
                if filled == BLOCK {
                    break;
                }
            }
            bytes.truncate(start + filled);
            if filled < BLOCK {
                break;
            } else if let Some(end) = memchr::memrchr(b'\n', &bytes[start..]) {
                self.carried = bytes.split_off(start + end + 1);
                break;
            } else if bytes.len() > LONGEST_LINE {
                return Err(
                    at_line(&self.name, self.next_line, "the line is over 64 MiB")
                        .hint("Give one JSON object a line"),
                );
            }
        }
        if let Some(hasher) = &mut self.hasher {
            hasher.update(&bytes);
        }
        let first_line = self.next_line;
        self.next_line =
            first_line.saturating_add(memchr::memchr_iter(b'\n', &bytes).count() as u32);
        Ok((!bytes.is_empty()).then(|| Block {
            name: self.name.clone(),
            bytes,
            first_line,
        }))
    }

    fn unreadable(&self, cause: std::io::Error) -> Failure {
        let name = self.name.display();
        if files::is_gzip(&self.name) {
            return Failure::new(format!("{name} is cut off, damaged or not gzip: {cause}"))
                .hint("Copy or export it again");
        }
        Failure::new(format!("{name}: {cause}"))
    }
}

impl Iterator for Blocks {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Result<Block>> {
        self.read().transpose()
    }
}

impl Block {
    /// Gives each line that is not blank to `read`, with its number.
    /// An error is told with file and line.
    pub fn each_line(&self, mut read: impl FnMut(&str, u32) -> Result<(), String>) -> Result<()> {
        let text = simdutf8::compat::from_utf8(&self.bytes).map_err(|error| {
            let before =
                memchr::memchr_iter(b'\n', &self.bytes[..error.valid_up_to()]).count() as u32;
            let hint = if self.bytes.starts_with(&[0x1f, 0x8b]) {
                "A gzip file's name must end in .gz"
            } else {
                "Save it as UTF-8"
            };
            at_line(
                &self.name,
                self.first_line.saturating_add(before),
                "the line is not UTF-8",
            )
            .hint(hint)
        })?;
        let mut start = 0;
        for (index, end) in memchr::memchr_iter(b'\n', &self.bytes)
            .chain([text.len()])
            .enumerate()
        {
            // Files joined with `cat` have a byte-order mark at each seam.
            let line = text[start..end].trim_start_matches('\u{feff}');
            let number = self.first_line.saturating_add(index as u32);
            if !line.trim_start().is_empty() {
                read(line, number).map_err(|problem| at_line(&self.name, number, problem))?;
            }
            start = end + 1;
        }
        Ok(())
    }
}

/// A serde error without its position, whose line would be 1 for every line.
pub(crate) fn json_problem(error: serde_json::Error) -> String {
    let text = error.to_string();
    text.rsplit_once(" at line ")
        .map_or(&text[..], |(problem, _)| problem)
        .into()
}
