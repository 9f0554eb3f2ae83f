//! Reads stored archives throughout, to find those that are missing or damaged.

use futures_util::{StreamExt, TryStreamExt, stream};
use headwater_core::{Digest, blocking};
use headwater_store::{Error, Object, Result, Store};
use itertools::Itertools;

/// An archive that is not as it was stored.
pub(crate) struct DamagedArchive {
    pub digest: Digest,
    /// Completes a sentence about the archive.
    pub complaint: &'static str,
}

/// A store that cannot be reached is an error, and not damage.
pub(crate) async fn find_damaged(
    store: &Store,
    archives: &[Digest],
) -> Result<Vec<DamagedArchive>> {
    let batches = archives.chunks(64).map(|batch| {
        let store = store.clone();
        let batch = batch.to_vec();
        blocking(move || check_batch(&store, batch))
    });
    stream::iter(batches.collect_vec())
        .buffered(store.objects.useful_threads())
        .try_concat()
        .await
}

fn check_batch(store: &Store, batch: Vec<Digest>) -> Result<Vec<DamagedArchive>> {
    let _share = store.budget.wait_blocking(Object::MEMORY);
    let mut damaged = Vec::new();
    for digest in batch {
        let complaint = match store.objects.fetch(digest) {
            Ok(object) if object.digest().map_err(Error::Unreadable)? == digest => continue,
            Ok(_) => "does not match its hash",
            Err(Error::ObjectLost(_)) => "is missing",
            Err(error) => return Err(error),
        };
        damaged.push(DamagedArchive { digest, complaint });
    }
    Ok(damaged)
}
