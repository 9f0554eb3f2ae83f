//! What reading the object store gives.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use headwater_core::{Digest, Hasher, Time, blocking};
use headwater_skill::archive::{self, Archive, FileReader, RangeReader, ReaderAt};

/// The most of an object that is held in memory. Most archives are smaller, and take one read.
pub(super) const PIECE: u64 = 256 << 10;

/// Bytes that can be read at any offset, on a thread that may block. Clones share them.
#[derive(Clone)]
pub struct Object {
    source: Arc<dyn ReaderAt + Send + Sync>,
    size: u64,
}

/// What opening an object gave.
pub enum Found {
    Object(Object),
    Absent,
    /// It was not read.
    TooLarge,
}

/// Something in staging, perhaps a partial upload.
pub struct Staged {
    pub name: String,
    pub size: u64,
    pub written_at: Time,
}

/// Bytes that are read as they are sent.
pub struct Download {
    pub size: u64,
    pub bytes: BoxStream<'static, io::Result<Bytes>>,
}

impl Object {
    /// The memory that it takes to read from one, through an inflater and a buffer.
    pub const MEMORY: u64 = 2 * PIECE;

    pub(super) fn new(source: impl ReaderAt + Send + Sync + 'static, size: u64) -> Self {
        Self {
            source: Arc::new(source),
            size,
        }
    }

    pub(super) fn in_memory(bytes: Bytes) -> Self {
        let size = bytes.len() as u64;
        Self::new(io::Cursor::new(bytes), size)
    }

    pub(super) fn of_file(file: File) -> io::Result<Self> {
        let size = file.metadata()?.len();
        let file = FileReader::from(file);
        if size > PIECE {
            return Ok(Self::new(file, size));
        }
        let mut bytes = vec![0; size as usize];
        file.read_exact_at(&mut bytes, 0)?;
        Ok(Self::new(bytes, size))
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn reader(&self) -> impl Read + Send + use<> {
        RangeReader::new(self.clone(), 0..self.size)
    }

    pub fn digest(&self) -> io::Result<Digest> {
        let mut hasher = Hasher::default();
        let capacity = self.size.clamp(1, 64 << 10) as usize;
        let mut bytes = BufReader::with_capacity(capacity, self.reader());
        io::copy(&mut bytes, &mut hasher)?;
        Ok(hasher.finish())
    }

    pub fn as_archive(&self) -> Result<Archive<Self>, archive::Error> {
        Archive::open(self.clone(), self.size)
    }
}

impl ReaderAt for Object {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.source.read_at(buffer, offset)
    }
}

impl Download {
    pub fn of_bytes(bytes: Bytes) -> Self {
        Self {
            size: bytes.len() as u64,
            bytes: stream::iter([Ok(bytes)]).boxed(),
        }
    }

    /// Reads `size` bytes, a piece each time that one is wanted, so a stall holds no thread.
    ///
    /// It blocks to read them now if they are few.
    pub fn from_reader(mut reader: impl Read + Send + 'static, size: u64) -> io::Result<Self> {
        if size <= PIECE {
            let mut whole = vec![0; size as usize];
            reader.read_exact(&mut whole)?;
            return Ok(Self::of_bytes(whole.into()));
        }
        let pieces = stream::try_unfold(reader.take(size), |mut rest| async move {
            if rest.limit() == 0 {
                return Ok(None);
            }
            // The allocator keeps pages for each thread, and there are many that may block.
            let mut piece = vec![0; rest.limit().min(PIECE / 2) as usize];
            blocking(move || {
                rest.read_exact(&mut piece)?;
                Ok(Some((piece, rest)))
            })
            .await
        });
        Ok(Self {
            size,
            bytes: pieces.map_ok(Bytes::from).boxed(),
        })
    }
}
