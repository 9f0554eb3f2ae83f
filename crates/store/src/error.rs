use std::path::{Path, PathBuf};

use headwater_protocol::ErrorKind;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the database holds a value that cannot be read: {0}")]
    Decode(#[from] serde_json::Error),
    #[error("HEADWATER_DATABASE_URL is not a `postgres://` URL")]
    NotPostgres,
    #[error("the database has format {found}, and this program knows formats up to {known}")]
    NewerFormat { found: i64, known: usize },
    #[error("cannot use {}: {cause}", path.display())]
    Disk { path: PathBuf, cause: std::io::Error },
    #[error("the upload is larger than the {0} bytes that a package can take")]
    UploadTooLarge(u64),
    #[error("the upload was cut short: {0}")]
    UploadCut(String),
}

impl Error {
    pub(crate) fn at(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Disk { path: path.into(), cause }
    }
}

impl From<Error> for headwater_protocol::Error {
    fn from(error: Error) -> Self {
        let unavailable = ErrorKind::Unavailable.error(&error);
        match error {
            Error::UploadTooLarge(_) => ErrorKind::TooLarge.error(error),
            Error::NewerFormat { .. } => unavailable.hint("Upgrade Headwater. The data was left untouched"),
            Error::NotPostgres => unavailable.hint("Leave it unset to use SQLite in the data directory"),
            Error::Disk { .. } => unavailable.hint("Check its permissions and free space, or set --data"),
            Error::Database(_) | Error::Decode(_) | Error::UploadCut(_) => unavailable,
        }
    }
}
