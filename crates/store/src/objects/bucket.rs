//! Objects in an S3 bucket.

use std::io;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream;
use futures_util::{StreamExt, TryStreamExt};
use headwater_core::Time;
use headwater_skill::archive::ReaderAt;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::Path;
use object_store::signer::Signer;
use object_store::{
    ClientConfigKey, GetOptions, GetRange, GetResult, ObjectStore, ObjectStoreExt, PutPayload,
    RetryConfig,
};

use super::incoming::Spool;
use super::object::{Download, Found, Object, PIECE, Staged};
use crate::{Error, Result};

/// Long enough for the slowest download that comes before the upload.
const PRESIGNED_FOR: Duration = Duration::from_secs(3600);

/// The least that S3 takes as a part of an upload.
pub(super) const PART: u64 = 5 << 20;

#[derive(Clone)]
pub(super) struct Bucket {
    s3: AmazonS3,
    prefix: String,
}

impl Bucket {
    pub fn open(url: &str) -> Result<Self> {
        let rest = url
            .strip_prefix("s3://")
            .filter(|rest| !rest.is_empty() && !rest.contains(['@', '?']))
            .ok_or(Error::NotS3)?;
        let (name, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        // This fails only if a provider is installed already.
        #[allow(deprecated, reason = "the other provider is a large C library")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // Callers try again themselves, and can say meanwhile what they wait for.
        let retry = RetryConfig {
            max_retries: 2,
            retry_timeout: Duration::from_secs(10),
            ..RetryConfig::default()
        };
        let builder = AmazonS3Builder::from_env()
            .with_bucket_name(name)
            .with_retry(retry)
            .with_allow_http(true);
        Ok(Self {
            s3: builder
                .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), "5m")
                .build()?,
            prefix: prefix.into(),
        })
    }

    fn path(&self, key: &str) -> Path {
        format!("{}/{key}", self.prefix).into()
    }

    pub async fn presign(&self, key: &str) -> Result<String> {
        Ok(self
            .s3
            .signed_url(reqwest::Method::PUT, &self.path(key), PRESIGNED_FOR)
            .await?
            .into())
    }

    /// Holds one part in memory at a time. Blocks.
    pub fn put(&self, key: &str, object: &Object) -> Result<()> {
        let path = self.path(key);
        let read_part = |offset: u64| -> Result<PutPayload> {
            let mut part = vec![0; (object.size() - offset).min(PART) as usize];
            object
                .read_exact_at(&mut part, offset)
                .map_err(Error::Unreadable)?;
            Ok(part.into())
        };
        if object.size() <= PART {
            wait(self.s3.put(&path, read_part(0)?))?;
            return Ok(());
        }
        let mut upload = wait(self.s3.put_multipart(&path))?;
        let mut send = || -> Result<()> {
            for offset in (0..object.size()).step_by(PART as usize) {
                wait(upload.put_part(read_part(offset)?))?;
            }
            wait(upload.complete())?;
            Ok(())
        };
        let sent = send();
        if sent.is_err() {
            // The first failure is the one to report.
            let _ = wait(upload.abort());
        }
        sent
    }

    /// A copy on this machine. It comes from one reply, so it is of one object, and stays so.
    pub async fn fetch(&self, key: &str, most: u64, spool: &Spool) -> Result<Found> {
        let Some(reply) = self.get(key, None).await? else {
            return Ok(Found::Absent);
        };
        if reply.meta.size > most {
            return Ok(Found::TooLarge);
        }
        Ok(Found::Object(if reply.meta.size <= PIECE {
            Object::in_memory(reply.bytes().await?)
        } else {
            spool.copy(reply.into_stream().err_into()).await?
        }))
    }

    /// For an object that never changes. It starts with the end, where a zip has its directory.
    pub async fn open_in_place(&self, key: &str) -> Result<Found> {
        let Some(reply) = self.get(key, Some(GetRange::Suffix(PIECE))).await? else {
            return Ok(Found::Absent);
        };
        let size = reply.meta.size;
        let window = Window {
            start: reply.range.start,
            bytes: reply.bytes().await?,
        };
        let remote = Remote {
            s3: self.s3.clone(),
            path: self.path(key),
            size,
            window: Mutex::new(window),
        };
        Ok(Found::Object(Object::new(remote, size)))
    }

    async fn get(&self, key: &str, range: Option<GetRange>) -> Result<Option<GetResult>> {
        let options = GetOptions {
            range,
            ..GetOptions::default()
        };
        match self.s3.get_opts(&self.path(key), options).await {
            Ok(reply) => Ok(Some(reply)),
            // A wrong bucket is not found either, and says nothing of the object.
            Err(error @ object_store::Error::NotFound { .. })
                if !error.to_string().contains("NoSuchBucket") =>
            {
                Ok(None)
            }
            Err(error) => Err(error.into()),
        }
    }

    pub async fn delete(&self, keys: Vec<String>) {
        let paths: Vec<_> = keys.iter().map(|key| Ok(self.path(key))).collect();
        self.s3
            .delete_stream(stream::iter(paths).boxed())
            .count()
            .await;
    }

    /// Unlike [`Self::delete`], it says if it fails.
    pub async fn erase(&self, key: &str) -> Result<()> {
        Ok(self.s3.delete(&self.path(key)).await?)
    }

    pub async fn list(&self, name: &str) -> Result<Vec<Staged>> {
        let described = self
            .s3
            .list(Some(&self.path(name)))
            .map_ok(|object| Staged {
                name: object.location.filename().unwrap_or_default().into(),
                size: object.size,
                written_at: Time::from_millis(object.last_modified.timestamp_millis()),
            });
        Ok(described.try_collect().await?)
    }

    pub async fn download(&self, key: &str) -> Result<Option<Download>> {
        let reply = self.get(key, None).await?;
        Ok(reply.map(|reply| Download {
            size: reply.meta.size,
            bytes: reply.into_stream().map_err(io::Error::other).boxed(),
        }))
    }
}

/// An object that is read by ranges.
struct Remote {
    s3: AmazonS3,
    path: Path,
    size: u64,
    window: Mutex<Window>,
}

/// The range that was fetched last.
struct Window {
    start: u64,
    bytes: Bytes,
}

impl ReaderAt for Remote {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        if offset >= self.size {
            return Ok(0);
        }
        let mut window = self.window.lock().unwrap_or_else(PoisonError::into_inner);
        let held = window.start..window.start + window.bytes.len() as u64;
        if !held.contains(&offset) {
            let range = offset..self.size.min(offset + PIECE);
            let bytes = wait(self.s3.get_range(&self.path, range)).map_err(io::Error::other)?;
            *window = Window {
                start: offset,
                bytes,
            };
        }
        window.bytes[..].read_at(buffer, offset - window.start)
    }
}

/// For a thread that may block.
pub(super) fn wait<T>(call: impl Future<Output = T>) -> T {
    tokio::runtime::Handle::current().block_on(call)
}
