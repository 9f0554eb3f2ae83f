//! Small public replies, kept for as long as the catalogue's generation stands.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::body::{Body, Bytes, HttpBody};
use axum::http::HeaderMap;
use axum::http::header::CONTENT_LENGTH;
use axum::response::Response;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use headwater_hub::catalogue::installs::Fetched;
use headwater_protocol::{ErrorKind, Result};

const MOST_BYTES: usize = 12 << 20;
pub(super) const LARGEST_KEPT: u64 = 256 << 10;
/// About what an entry takes beside its path and its body.
const ENTRY_BYTES: usize = 1000;

/// A read of the catalogue's generation, which several requests may await.
type Reading = Shared<BoxFuture<'static, Result<i64>>>;

/// Replies to anonymous callers, by path.
#[derive(Default)]
pub(crate) struct Cache {
    replies: Mutex<Replies>,
    /// A reading that has not begun yet.
    next_reading: Mutex<Option<Reading>>,
    /// Held during a reading.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Replies {
    generation: i64,
    bytes: usize,
    by_path: HashMap<String, Arc<Kept>>,
}

struct Kept {
    headers: HeaderMap,
    body: Bytes,
    fetched: Option<Fetched>,
}

impl Kept {
    fn response(&self) -> Response {
        let mut response = Response::new(Body::from(self.body.clone()));
        *response.headers_mut() = self.headers.clone();
        if let Some(fetched) = &self.fetched {
            response.extensions_mut().insert(fetched.clone());
        }
        response
    }
}

impl Cache {
    pub fn get(&self, generation: i64, path: &str) -> Option<Response> {
        let replies = lock(&self.replies);
        if replies.generation != generation {
            return None;
        }
        let kept = replies.by_path.get(path)?.clone();
        drop(replies);
        Some(kept.response())
    }

    /// Keeps `response` if it is known to be small, and gives it back.
    pub async fn keep(&self, generation: i64, path: &str, response: Response) -> Result<Response> {
        if size_of(&response).is_none_or(|size| size > LARGEST_KEPT) {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX)
            .await
            .map_err(|error| ErrorKind::Unavailable.error(error))?;
        let kept = Arc::new(Kept {
            headers: head.headers,
            fetched: head.extensions.get().cloned(),
            // The original may be part of a larger buffer, or hold a share of the budget.
            body: Bytes::copy_from_slice(&body),
        });
        let mut replies = lock(&self.replies);
        if replies.generation != generation || replies.bytes > MOST_BYTES {
            *replies = Replies {
                generation,
                ..Replies::default()
            };
        }
        replies.bytes += body.len() + path.len() + ENTRY_BYTES;
        replies.by_path.insert(path.into(), kept.clone());
        Ok(kept.response())
    }

    /// Every request gets a reading that began after it arrived, so a yank counts at once on every
    /// hub. Those that arrive together share one.
    pub fn generation<F>(self: &Arc<Self>, read: impl FnOnce() -> F) -> Reading
    where
        F: Future<Output = Result<i64>> + Send + 'static,
    {
        let start = || {
            let cache = self.clone();
            let read = read();
            let task = tokio::spawn(async move {
                let _turn = cache.turn.lock().await;
                lock(&cache.next_reading).take();
                read.await
            });
            task.map(|joined| joined.map_err(|error| ErrorKind::Unavailable.error(error))?)
                .boxed()
                .shared()
        };
        lock(&self.next_reading).get_or_insert_with(start).clone()
    }
}

fn size_of(response: &Response) -> Option<u64> {
    match response.headers().get(CONTENT_LENGTH) {
        Some(length) => length.to_str().ok()?.parse().ok(),
        None => response.body().size_hint().exact(),
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
