use std::path::{Path, PathBuf};

use headwater_protocol::{ErrorKind, NextStep};

/// The result of using the store.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the database or the object store could not be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the database holds a value that cannot be read: {0}")]
    Decode(#[from] serde_json::Error),
    #[error("HEADWATER_DATABASE_URL is not a `postgres://` URL")]
    NotPostgres,
    #[error("the data has format {found}, which this program does not know")]
    NewerFormat { found: u32 },
    #[error("a long read keeps the database's log from being emptied")]
    LogInUse,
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
    #[error("{complaint}")]
    Backup {
        complaint: String,
        next_step: &'static str,
    },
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
        let hint = match error {
            Error::UploadTooLarge(_) => return ErrorKind::TooLarge.error(error),
            Error::Busy(busy) => return busy.into(),
            Error::ObjectLost(_) => return unavailable.next_step(NextStep::CheckStorage),
            Error::Database(_) | Error::Decode(_) | Error::LogInUse | Error::UploadCut(_) => {
                return unavailable;
            }
            Error::NewerFormat { .. } => "Upgrade Headwater. The data was left untouched",
            Error::NotPostgres => "Leave it unset to use SQLite in the data directory",
            Error::NotS3 => "Leave it unset to keep archives in the data directory",
            Error::Bucket(_) => {
                "Check the bucket, AWS_ENDPOINT_URL, AWS_REGION, \
                 AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            }
            Error::ObjectsElsewhere(_) => {
                "Set HEADWATER_OBJECTS_URL to match. To move them, use `backup` and `restore`"
            }
            Error::Backup { next_step, .. } => next_step,
            Error::Disk { .. } | Error::Unreadable(_) => {
                "Check its permissions and free space, or choose another data directory"
            }
        };
        unavailable.hint(hint)
    }
}
