//! Request bodies that a handler wants whole.
//!
//! A large one goes to disk as it arrives, and is paid for only when it is all there. So a sender
//! who stalls holds no memory.

use std::io::{self, Read};

use axum::body::{Body, Bytes};
use bytesize::ByteSize;
use futures_util::{StreamExt, stream};
use headwater_core::blocking;
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_store::Spooled;
use serde::de::DeserializeOwned;

use super::allowance::Payment;
use super::call::{Call, Door};

/// A body up to this size is not worth a share. Its caller's turns bound how many there are.
const SMALL: usize = 64 << 10;
/// A body is held as bytes, and again as what is made of them.
const MEMORY_PER_BYTE: u64 = 4;

/// A whole body that has not been paid for.
pub(crate) enum Received {
    InMemory(Bytes),
    OnDisk(Spooled),
}

/// What was made of a body. Keep the payment for as long as the value.
pub(crate) struct Paid<T> {
    pub value: T,
    pub payment: Option<Payment>,
}

impl Received {
    /// Reads it on a thread that may block.
    pub async fn read_with<T: Send + 'static>(
        &self,
        read: impl FnOnce(&mut dyn Read) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut reader: Box<dyn Read + Send> = match self {
            Self::InMemory(bytes) => Box::new(io::Cursor::new(bytes.clone())),
            Self::OnDisk(spooled) => Box::new(spooled.object().reader()),
        };
        let result = blocking(move || read(&mut reader)).await;
        result.map_err(|error| ErrorKind::Unavailable.error(error))
    }
}

impl Call {
    /// A declared length over the limit is refused before any of the body is read.
    pub async fn receive(&self, body: Body, limit: usize) -> Result<Received> {
        let declared = self.header("content-length");
        if declared.and_then(|length| length.parse().ok()) > Some(limit) {
            return Err(too_large(limit));
        }
        if self.door == Door::InProcess {
            // It is in memory already, and the hub's own work must not wait behind its callers.
            let bytes = axum::body::to_bytes(body, limit).await;
            return bytes.map(Received::InMemory).map_err(|_| too_large(limit));
        }
        let mut chunks = body.into_data_stream();
        let mut start = Vec::new();
        while start.len() <= SMALL {
            match chunks.next().await {
                Some(chunk) => start.extend_from_slice(&chunk.map_err(|_| cut_short())?),
                None => return Ok(Received::InMemory(start.into())),
            }
            if start.len() > limit {
                return Err(too_large(limit));
            }
        }
        let whole = stream::iter([Ok(start.into())]).chain(chunks);
        match self.store.objects.spool(whole, limit as u64).await {
            Ok(spooled) => Ok(Received::OnDisk(spooled)),
            Err(headwater_store::Error::UploadTooLarge(_)) => Err(too_large(limit)),
            Err(headwater_store::Error::UploadCut(_)) => Err(cut_short()),
            Err(error) => Err(error.into()),
        }
    }

    /// Pays for a body, brings it into memory, and makes a value of it.
    pub async fn load<T: Send + 'static>(
        &self,
        received: Received,
        parse: impl FnOnce(Bytes) -> Result<T> + Send + 'static,
    ) -> Result<Paid<T>> {
        let spooled = match received {
            Received::OnDisk(spooled) => spooled,
            Received::InMemory(bytes) => {
                return Ok(Paid {
                    value: parse(bytes)?,
                    payment: None,
                });
            }
        };
        let size = spooled.object().size();
        let payment = self.pay_for_body(size * MEMORY_PER_BYTE).await?;
        blocking(move || {
            let mut bytes = vec![0; size as usize];
            let read = spooled.object().reader().read_exact(&mut bytes);
            read.map_err(|error| ErrorKind::Unavailable.error(error))?;
            Ok(Paid {
                value: parse(bytes.into())?,
                payment: Some(payment),
            })
        })
        .await
    }

    pub async fn pay_for_body(&self, bytes: u64) -> Result<Payment> {
        let allowance = if self.is_worker {
            &self.workers_bodies
        } else {
            &self.callers_bodies
        };
        Ok(allowance.pay(&self.store.budget, bytes).await?)
    }

    /// The bytes keep their share of the budget until they are dropped.
    pub async fn read(&self, body: Body, limit: usize) -> Result<Bytes> {
        let received = self.receive(body, limit).await?;
        Ok(Bytes::from_owner(self.load(received, Ok).await?))
    }

    /// An empty body counts as `{}`.
    pub async fn json<B>(&self, body: Body, limit: usize) -> Result<Paid<B>>
    where
        B: DeserializeOwned + Send + 'static,
    {
        let parse = |bytes: Bytes| {
            serde_json::from_slice(if bytes.is_empty() { b"{}" } else { &bytes }).map_err(|error| {
                ErrorKind::Invalid
                    .error(format!("the body is not what this route takes: {error}"))
                    .hint("See /api/v1/openapi.json")
            })
        };
        self.load(self.receive(body, limit).await?, parse).await
    }
}

impl AsRef<[u8]> for Paid<Bytes> {
    fn as_ref(&self) -> &[u8] {
        &self.value
    }
}

fn too_large(limit: usize) -> Error {
    ErrorKind::TooLarge.error(format!("the request is over {}", ByteSize(limit as u64)))
}

fn cut_short() -> Error {
    ErrorKind::Invalid.error("the request's body was cut short")
}
