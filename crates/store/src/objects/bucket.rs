use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use headwater_core::Time;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::Path;
use object_store::signer::Signer;
use object_store::{ClientConfigKey, ObjectStore, ObjectStoreExt, RetryConfig};

use super::{Found, Staged};
use crate::{Error, Result};

/// Long enough for the slowest download that comes before the upload.
const PRESIGNED_FOR: Duration = Duration::from_secs(3600);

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

    pub async fn put(&self, key: &str, chunks: Vec<Bytes>) -> Result<()> {
        Ok(self
            .s3
            .put(&self.path(key), chunks.into_iter().collect())
            .await
            .map(drop)?)
    }

    /// The size and the bytes come from one reply, so they are of one object.
    pub async fn get(&self, key: &str, most: u64) -> Result<Found> {
        match self.s3.get(&self.path(key)).await {
            Ok(object) if object.meta.size > most => Ok(Found::TooLarge),
            Ok(object) => Ok(Found::Bytes(object.bytes().await?)),
            // A wrong bucket is not found either, and says nothing of the object.
            Err(error @ object_store::Error::NotFound { .. })
                if !error.to_string().contains("NoSuchBucket") =>
            {
                Ok(Found::Absent)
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

    pub async fn stream(&self, key: &str) -> Result<(u64, BoxStream<'static, io::Result<Bytes>>)> {
        let object = self.s3.get(&self.path(key)).await?;
        Ok((
            object.meta.size,
            object.into_stream().map_err(io::Error::other).boxed(),
        ))
    }
}
