//! The part of a page whose size a stranger chooses: a skill's Markdown, or a diff.

use std::convert::Infallible;

use axum::body::{Body, Bytes};
use axum::response::Response;
use futures_util::stream;
use headwater_core::{Busy, Share, blocking};
use headwater_protocol::Result;
use maud::{Markup, PreEscaped};
use tokio::sync::Semaphore;

use crate::http::Call;

/// Marks where the large part goes. No text can pass for it, as `<` is always escaped.
pub(super) const SLOT: PreEscaped<&str> = PreEscaped("<!--large-->");

/// What needs no more memory than this is no dearer than any other page.
const SMALL: usize = 1 << 20;

/// A page holds its input while it waits for the budget. This is how many bytes all may hold.
static WAITING_ROOM: Semaphore = Semaphore::const_new(16 << 20);

/// Markup that is yet to be made.
pub(super) struct Large {
    /// The bytes that `render` holds already.
    pub input: usize,
    /// The most bytes that making it and holding it can take.
    pub memory: usize,
    pub render: Box<dyn FnOnce() -> Markup + Send>,
}

/// Markup that keeps its share of the budget until it has been sent.
struct Rendered {
    html: String,
    _share: Share,
}

impl AsRef<[u8]> for Rendered {
    fn as_ref(&self) -> &[u8] {
        self.html.as_bytes()
    }
}

impl Call {
    /// A page with `large` in the [`SLOT`] of `content`.
    pub(super) async fn page_around(
        &self,
        title: &str,
        content: Markup,
        large: Large,
    ) -> Result<Response> {
        let document = self.document(title, self.awaiting_review().await?, content);
        let (before, after) = document.split_once(SLOT.0).unwrap_or((&document, ""));
        if large.memory <= SMALL {
            let html = (large.render)().into_string();
            return Ok(self.respond([before, &html, after].concat()));
        }
        let input = u32::try_from(large.input).unwrap_or(u32::MAX);
        let place = WAITING_ROOM.try_acquire_many(input).map_err(|_| Busy)?;
        let share = self
            .store
            .budget
            .request((large.input + large.memory) as u64)
            .await?;
        drop(place);
        let rendered = blocking(move || Rendered {
            html: (large.render)().into_string(),
            _share: share,
        })
        .await;
        // In pieces, so that the large one is never copied.
        let pieces = [
            Bytes::from(before.to_owned()),
            Bytes::from_owner(rendered),
            Bytes::from(after.to_owned()),
        ];
        let pieces = stream::iter(pieces.map(Ok::<_, Infallible>));
        Ok(self.respond(Body::from_stream(pieces)))
    }
}
