//! How git names and describes content.

use std::fmt;
use std::str::FromStr;

use sha1::Sha1;
use sha2::Sha256;

use crate::InvalidHex;
use crate::digest::written_in_hex;

/// The hash function that a repository names its objects with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectFormat {
    Sha1,
    Sha256,
}

impl ObjectFormat {
    /// The id of an object whose type is `kind`: `blob`, `tree`, `commit` or `tag`.
    pub fn id_of(self, kind: &[u8], content: &[u8]) -> ObjectId {
        fn hash<H: sha2::Digest>(kind: &[u8], content: &[u8]) -> sha2::digest::Output<H> {
            let length = format!(" {}\0", content.len());
            H::new()
                .chain_update(kind)
                .chain_update(length)
                .chain_update(content)
                .finalize()
        }
        match self {
            Self::Sha1 => ObjectId::Sha1(hash::<Sha1>(kind, content).into()),
            Self::Sha256 => ObjectId::Sha256(hash::<Sha256>(kind, content).into()),
        }
    }
}

/// The hash that names a commit, a tree or a blob.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ObjectId {
    Sha1([u8; 20]),
    Sha256([u8; 32]),
}

impl ObjectId {
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        bytes
            .try_into()
            .map(Self::Sha1)
            .or_else(|_| bytes.try_into().map(Self::Sha256))
            .ok()
    }

    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Sha1(bytes) => bytes,
            Self::Sha256(bytes) => bytes,
        }
    }

    pub fn format(&self) -> ObjectFormat {
        match self {
            Self::Sha1(_) => ObjectFormat::Sha1,
            Self::Sha256(_) => ObjectFormat::Sha256,
        }
    }
}

impl FromStr for ObjectId {
    type Err = InvalidHex;

    fn from_str(text: &str) -> Result<Self, InvalidHex> {
        let bytes = const_hex::decode(text).ok();
        bytes
            .and_then(|bytes| Self::from_bytes(&bytes))
            .ok_or_else(|| InvalidHex(text.into()))
    }
}

written_in_hex!(ObjectId);

/// What kind of thing a [`Leaf`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    File,
    Executable,
    Symlink,
    Submodule,
}

impl Mode {
    pub fn octal(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Symlink => "120000",
            Self::Submodule => "160000",
        }
    }
}

/// Anything in a tree but a folder. The path is bytes because git allows any.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub path: Vec<u8>,
    pub mode: Mode,
    pub id: ObjectId,
}
