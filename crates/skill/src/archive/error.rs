use std::io;

use crate::Problem;

/// Why an archive cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the archive is damaged: {0}")]
    Damaged(String),
    /// It is sound, and holds more than can be taken.
    #[error("the archive is too large: {0}")]
    TooLarge(String),
    #[error(transparent)]
    Problem(#[from] Problem),
    /// The disk or the network failed, which says nothing about the archive.
    #[error(transparent)]
    Io(io::Error),
}

impl Error {
    pub(crate) fn damaged(why: impl Into<String>) -> Self {
        Self::Damaged(why.into())
    }
}

impl From<rawzip::Error> for Error {
    fn from(error: rawzip::Error) -> Self {
        match error.into_kind() {
            rawzip::ErrorKind::IO(cause) => cause.into(),
            kind => Self::Damaged(kind.to_string()),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.downcast::<Self>() {
            Ok(own) => own,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Self::damaged("it is cut short")
            }
            Err(error) => Self::Io(error),
        }
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Io(cause) => cause,
            error => Self::other(error),
        }
    }
}
