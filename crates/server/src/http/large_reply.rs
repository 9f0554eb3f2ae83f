//! A large reply that was made whole, and stays in memory for as long as its reader takes.

use std::convert::Infallible;

use axum::body::{Body, HttpBody};
use axum::http::header::CONTENT_LENGTH;
use axum::response::Response;
use futures_util::{FutureExt, StreamExt, stream};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::Download;

use super::cache::LARGEST_KEPT;
use super::call::Call;
use super::connection::Held;

/// Pays for the reply, or moves it to disk. A wait for a share would keep it in memory unpaid.
pub(super) async fn pay_for(call: &Call, response: Response) -> Result<Response> {
    let size = response.body().size_hint().lower();
    if size <= LARGEST_KEPT {
        return Ok(response);
    }
    let Some(connection) = call.connection() else {
        return Ok(response);
    };
    if let Some(Ok(share)) = call.store.budget.request(size).now_or_never() {
        connection.hold(Held::Memory(share));
        return Ok(response);
    }
    Box::pin(move_to_disk(call, response)).await
}

async fn move_to_disk(call: &Call, response: Response) -> Result<Response> {
    let (mut head, body) = response.into_parts();
    let bytes = axum::body::to_bytes(body, usize::MAX)
        .await
        .map_err(|error| ErrorKind::Unavailable.error(error))?;
    let size = bytes.len() as u64;
    let pieces = bytes.chunks(LARGEST_KEPT as usize);
    let pieces = pieces.map(|piece| Ok::<_, Infallible>(bytes.slice_ref(piece)));
    let pieces = stream::iter(pieces.collect::<Vec<_>>());
    let spooled = match call.store.objects.spool(pieces, size).await {
        Ok(spooled) => spooled,
        Err(error) if call.request.method.is_safe() => return Err(error.into()),
        // The change has been made, and a refusal would say that it has not.
        Err(_) => return Ok(Response::from_parts(head, bytes.into())),
    };
    let download = Download::from_reader(spooled.object().reader(), size)
        .map_err(|error| ErrorKind::Unavailable.error(error))?;
    // The file counts against the disk for as long as it is being sent.
    let pieces = download.bytes.inspect(move |_| _ = &spooled);
    head.headers.insert(CONTENT_LENGTH, size.into());
    Ok(Response::from_parts(head, Body::from_stream(pieces)))
}
