//! Copies archives between a hub and a backup.

use std::io;

use futures_util::{StreamExt, TryStreamExt, stream};
use headwater_core::{Digest, blocking};
use itertools::Itertools;
use serde::Deserialize;

use super::object::{Found, Object};
use super::place::Objects;
use super::upload_id::UploadId;
use crate::{Error, Result};

/// An object that a row names.
#[derive(Clone, Deserialize)]
pub(crate) struct NamedObject {
    pub digest: Digest,
    /// Set if it is an upload that is not verified yet.
    pub upload_id: Option<UploadId>,
}

/// What has become of one batch before it is flushed.
#[derive(Default)]
struct Written {
    staged: Vec<UploadId>,
    /// Archives that take their names once they are durable.
    to_move: Vec<(UploadId, Digest)>,
    lost: Vec<Digest>,
}

/// Returns the archives that are missing or damaged.
pub(crate) async fn copy(
    from: &Objects,
    to: &Objects,
    named: &[NamedObject],
) -> Result<Vec<Digest>> {
    let batches = named
        .chunks(64)
        .map(|batch| copy_batch(from.clone(), to.clone(), batch.to_vec()))
        .collect_vec();
    stream::iter(batches)
        .buffer_unordered(from.useful_threads().max(to.useful_threads()))
        .try_concat()
        .await
}

async fn copy_batch(from: Objects, to: Objects, batch: Vec<NamedObject>) -> Result<Vec<Digest>> {
    let target = to.clone();
    let written = blocking(move || write_batch(&from, &target, batch)).await?;
    to.make_durable(written.staged).await?;
    blocking(move || {
        for (id, digest) in written.to_move {
            to.move_to_kept(&id, digest)?;
        }
        to.flush_kept()
    })
    .await?;
    Ok(written.lost)
}

fn write_batch(from: &Objects, to: &Objects, batch: Vec<NamedObject>) -> Result<Written> {
    let mut written = Written::default();
    for NamedObject { digest, upload_id } in batch {
        let is_archive = upload_id.is_none();
        let id = upload_id.unwrap_or_else(UploadId::generate);
        let Some(object) = fetch_if_sound(from, &id, digest)? else {
            // An upload that is gone was refused meanwhile, and will be collected again.
            written.lost.extend(is_archive.then_some(digest));
            continue;
        };
        if is_archive && to.keeps_by_copying() {
            to.keep(&id, digest, &object)?;
            continue;
        }
        to.stage_with(&id, |file| io::copy(&mut object.reader(), file).map(drop))?;
        written.staged.push(id.clone());
        written.to_move.extend(is_archive.then_some((id, digest)));
    }
    Ok(written)
}

fn fetch_if_sound(from: &Objects, id: &UploadId, digest: Digest) -> Result<Option<Object>> {
    let Found::Object(object) = from.fetch_staged(id, digest, u64::MAX)? else {
        return Ok(None);
    };
    let is_sound = object.digest().map_err(Error::Unreadable)? == digest;
    Ok(is_sound.then_some(object))
}
