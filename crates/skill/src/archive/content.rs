//! Inflates a file, and holds it to what the directory says of it.

use std::borrow::BorrowMut;
use std::io::{self, BufRead, BufReader, Read};

use flate2::{Decompress, FlushDecompress, Status};
use rawzip::{CompressionMethod, RangeReader, ReaderAt};

use super::error::Error;
use super::read::{Archive, Member};

const LARGEST_READ: u64 = 32 << 10;
const HAS_ZLIB_HEADER: bool = false;

/// One file's bytes, inflated as they are read.
///
/// It never yields more than the declared size, nor the last byte of a file with a wrong checksum.
pub struct Content<R, State = Decompress> {
    member: Member,
    packed: BufReader<RangeReader<R>>,
    state: State,
    checksum: crc32fast::Hasher,
    consumed: u64,
    produced: u64,
    has_ended: bool,
}

/// What one step of inflating did.
struct Step {
    consumed: usize,
    produced: usize,
    has_ended: bool,
}

impl<R: ReaderAt + Clone> Content<R> {
    pub fn of(archive: &Archive<R>, member: &Member) -> Result<Self, Error> {
        Self::with_state(archive, member, raw_deflate())
    }
}

impl<R: ReaderAt + Clone, State: BorrowMut<Decompress>> Content<R, State> {
    fn with_state(archive: &Archive<R>, member: &Member, state: State) -> Result<Self, Error> {
        if ![CompressionMethod::DEFLATE, CompressionMethod::STORE].contains(&member.method) {
            return Err(Error::damaged(format!(
                "`{}` is neither stored nor deflated; zip it again with default settings",
                member.path
            )));
        }
        let capacity = member.packed_size().min(LARGEST_READ) as usize;
        Ok(Self {
            member: member.clone(),
            packed: BufReader::with_capacity(capacity, archive.packed(member)?),
            state,
            checksum: crc32fast::Hasher::new(),
            consumed: 0,
            produced: 0,
            has_ended: false,
        })
    }

    fn step(&mut self, output: &mut [u8]) -> io::Result<Step> {
        if self.member.method == CompressionMethod::STORE {
            let copied = self.packed.read(output)?;
            return Ok(Step {
                consumed: copied,
                produced: copied,
                has_ended: copied == 0,
            });
        }
        let state = self.state.borrow_mut();
        let status = state
            .decompress(self.packed.fill_buf()?, output, FlushDecompress::None)
            .map_err(|_| corrupt(&self.member))?;
        let consumed = (state.total_in() - self.consumed) as usize;
        self.packed.consume(consumed);
        Ok(Step {
            consumed,
            produced: (state.total_out() - self.produced) as usize,
            has_ended: status == Status::StreamEnd,
        })
    }

    fn is_sound_after(&self, step: &Step) -> bool {
        let is_whole = self.produced == self.member.size
            && self.checksum.clone().finalize() == self.member.crc32;
        if step.has_ended {
            is_whole && self.consumed == self.member.packed_size()
        } else {
            let has_moved = step.consumed + step.produced > 0;
            has_moved && (is_whole || self.produced < self.member.size)
        }
    }
}

impl<R: ReaderAt + Clone, State: BorrowMut<Decompress>> Read for Content<R, State> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        while !self.has_ended && !output.is_empty() {
            let step = self.step(output)?;
            self.consumed += step.consumed as u64;
            self.produced += step.produced as u64;
            self.checksum.update(&output[..step.produced]);
            if !self.is_sound_after(&step) {
                return Err(corrupt(&self.member).into());
            }
            self.has_ended = step.has_ended;
            if step.produced > 0 {
                return Ok(step.produced);
            }
        }
        Ok(0)
    }
}

impl<R: ReaderAt + Clone> Archive<R> {
    /// The first `most` bytes of a file.
    pub fn start_of(&self, member: &Member, most: u64) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::with_capacity(member.size.min(most) as usize);
        Content::of(self, member)?
            .take(most)
            .read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// Inflates whole files one at a time, into one buffer.
pub struct Inflater {
    state: Decompress,
    buffer: Vec<u8>,
}

impl Default for Inflater {
    fn default() -> Self {
        Self {
            state: raw_deflate(),
            buffer: Vec::new(),
        }
    }
}

impl Inflater {
    /// Takes as much memory as the member declares, so the caller checks its size first.
    pub fn inflate<R: ReaderAt + Clone>(
        &mut self,
        archive: &Archive<R>,
        member: &Member,
    ) -> Result<&[u8], Error> {
        // The spare byte lets the last read find the end of the stream.
        let size = member.size as usize;
        if self.buffer.len() <= size {
            // Freed first, so that the two are never held together.
            drop(std::mem::take(&mut self.buffer));
            self.buffer = vec![0; size + 1];
        }
        self.state.reset(HAS_ZLIB_HEADER);
        let mut content = Content::with_state(archive, member, &mut self.state)?;
        let mut filled = 0;
        while !content.has_ended {
            filled += content.read(&mut self.buffer[filled..])?;
        }
        Ok(&self.buffer[..size])
    }
}

fn raw_deflate() -> Decompress {
    Decompress::new(HAS_ZLIB_HEADER)
}

fn corrupt(member: &Member) -> Error {
    Error::damaged(format!("`{}` is encrypted or corrupt", member.path))
}
