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
    Disk {
        path: PathBuf,
        cause: std::io::Error,
    },
    #[error("HEADWATER_OBJECTS_URL is not an `s3://bucket/prefix` URL")]
    NotS3,
    #[error("the object store failed: {0}")]
    Bucket(#[from] object_store::Error),
    #[error("this hub keeps its archives in {0}")]
    ObjectsElsewhere(String),
    #[error("the archive {0} is missing or damaged")]
    ObjectLost(headwater_core::Digest),
    /// A complaint, and the next step.
    #[error("{0}")]
    Backup(String, &'static str),
    #[error("the upload is larger than the {0} bytes that a package can take")]
    UploadTooLarge(u64),
    #[error("the upload was cut short: {0}")]
    UploadCut(String),
    #[error("cannot read an archive: {0}")]
    Unreadable(std::io::Error),
    #[error(transparent)]
    Busy(#[from] headwater_core::Busy),
}

impl Error {
    pub(crate) fn at(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Disk {
            path: path.into(),
            cause,
        }
    }
}

impl From<Error> for headwater_protocol::Error {
    fn from(error: Error) -> Self {
        let unavailable = ErrorKind::Unavailable.error(&error);
        match error {
            Error::UploadTooLarge(_) => ErrorKind::TooLarge.error(error),
            Error::NewerFormat { .. } => unavailable.hint("Upgrade Headwater. The data was left untouched"),
            Error::NotPostgres => unavailable.hint("Leave it unset to use SQLite in the data directory"),
            Error::NotS3 => unavailable.hint("Leave it unset to keep archives in the data directory"),
            Error::Bucket(_) => unavailable.hint(
                "Check the bucket, AWS_ENDPOINT_URL, AWS_REGION, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
            ),
            Error::ObjectsElsewhere(_) => unavailable
                .hint("Set HEADWATER_OBJECTS_URL to match. To move them, use `backup` and `restore`"),
            Error::ObjectLost(_) => unavailable.hint("Run `headwater check`"),
            Error::Backup(_, next_step) => unavailable.hint(next_step),
            Error::Busy(busy) => busy.into(),
            Error::Disk { .. } | Error::Unreadable(_) => unavailable.hint("Check its permissions and free space, or set --data"),
            Error::Database(_) | Error::Decode(_) | Error::UploadCut(_) => unavailable,
        }
    }
}
