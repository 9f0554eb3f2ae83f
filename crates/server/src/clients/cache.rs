//! Small public replies, kept for as long as the catalogue's generation stands.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use axum::body::{Body, Bytes};
use axum::http::HeaderMap;
use axum::http::header::CONTENT_LENGTH;
use axum::response::Response;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use headwater_protocol::{ErrorKind, Result};

use crate::call::Call;

const MOST_BYTES: usize = 12 << 20;
const LARGEST_REPLY: usize = 256 << 10;

type Reading = Shared<BoxFuture<'static, Result<i64>>>;

#[derive(Default)]
pub(crate) struct Cache {
    replies: Mutex<Replies>,
    /// A read of the generation that has not begun yet.
    next_reading: Mutex<Option<Reading>>,
    reading: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Replies {
    generation: i64,
    bytes: usize,
    by_path: HashMap<String, Arc<(HeaderMap, Bytes)>>,
}

impl Call {
    /// `reply` must depend only on the path, and on who asks.
    pub(super) async fn cached<F: Future<Output = Result<Response>>>(
        &self,
        reply: impl FnOnce() -> F,
    ) -> Result<Response> {
        if self.who.name.is_some() {
            return Box::pin(reply()).await;
        }
        let (generation, path) = (self.generation().await?, self.request.uri.path());
        let replies = || {
            self.cache
                .replies
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        let known = Some(replies())
            .filter(|replies| replies.generation == generation)
            .and_then(|replies| replies.by_path.get(path).cloned());
        let (headers, bytes) = match known {
            Some(known) => Arc::unwrap_or_clone(known),
            None => {
                let (parts, body) = Box::pin(reply()).await?.into_parts();
                if parts
                    .headers
                    .get(CONTENT_LENGTH)
                    .and_then(|size| size.to_str().ok()?.parse().ok())
                    > Some(LARGEST_REPLY)
                {
                    return Ok(Response::from_parts(parts, body));
                }
                let bytes = axum::body::to_bytes(body, usize::MAX)
                    .await
                    .map_err(|error| ErrorKind::Unavailable.error(error))?;
                let mut replies = replies();
                if replies.generation != generation || replies.bytes > MOST_BYTES {
                    *replies = Replies {
                        generation,
                        ..Replies::default()
                    };
                }
                replies.bytes += bytes.len() + path.len() + 1000;
                replies.by_path.insert(
                    path.into(),
                    Arc::new((parts.headers.clone(), Bytes::copy_from_slice(&bytes))),
                );
                (parts.headers, bytes)
            }
        };
        let mut response = Response::new(Body::from(bytes));
        *response.headers_mut() = headers;
        Ok(response)
    }

    /// Every request gets a reading that began after it arrived, so a yank counts at once on every hub.
    /// Those that arrive together share one.
    fn generation(&self) -> Reading {
        let mut next = self
            .cache
            .next_reading
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let start = || {
            let call = self.clone();
            let read = tokio::spawn(async move {
                let _turn = call.cache.reading.lock().await;
                call.cache
                    .next_reading
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .take();
                call.catalogue.generation().await
            });
            read.map(|joined| joined.map_err(|error| ErrorKind::Unavailable.error(error))?)
                .boxed()
                .shared()
        };
        next.get_or_insert_with(start).clone()
    }
}
