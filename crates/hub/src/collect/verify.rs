//! Verifies uploads, and stores for good those that pass, before any row names them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use futures_util::future::try_join_all;
use headwater_core::git::ObjectFormat;
use headwater_core::{Digest, blocking};
use headwater_protocol::Result;
use headwater_skill::{
    Expected, IgnoreRules, Licence, Limits, Rejection, Setting, Surroundings, Verified, verify,
};
use headwater_store::{Error, Found, Store, UploadId};
use itertools::Itertools;

use crate::contents::analysis::memory_to_analyse;

/// A staged archive, and what its sender claims of it.
pub(crate) struct Claimed {
    pub id: UploadId,
    pub size: u64,
    pub digest: Digest,
    /// The package's folder in its source.
    pub path: String,
    pub fingerprint: Digest,
    pub format: ObjectFormat,
    pub ignore: IgnoreRules,
    pub surroundings: Surroundings,
    /// The licence at its source's root.
    pub licence: Option<Arc<Licence>>,
}

/// What became of one upload.
pub(crate) enum Verification {
    /// Its archive is stored under its digest.
    Passed(Box<Verified>),
    Rejected(Rejection),
}

/// Gives a result for each upload, in order. Each thread takes one share at a time.
///
/// A store that cannot be reached fails them all, and they wait: it is no fault of any package.
pub(crate) async fn verify_and_keep(
    store: &Store,
    uploads: Vec<Claimed>,
    limits: Limits,
) -> Result<Vec<Verification>> {
    let threads = store.objects.useful_threads().min(uploads.len());
    // The largest are taken first, so that the threads finish together.
    let waiting = uploads.into_iter().enumerate();
    let waiting = waiting.sorted_by_key(|(_, upload)| upload.size);
    let waiting = Arc::new(Mutex::new(waiting.collect_vec()));
    let work = |_| {
        let (store, waiting) = (store.clone(), waiting.clone());
        blocking(move || {
            let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).pop();
            let mut results = Vec::new();
            while let Some((index, upload)) = next() {
                results.push((
                    index,
                    verify_one(&store, &upload, &limits.at(&upload.path))?,
                ));
            }
            store.objects.flush_kept()?;
            Result::<_>::Ok(results)
        })
    };
    let results = try_join_all((0..threads).map(work)).await?.into_iter();
    let in_order = results.flatten().sorted_by_key(|(index, _)| *index);
    Ok(in_order.map(|(_, result)| result).collect())
}

fn verify_one(store: &Store, upload: &Claimed, limits: &Limits) -> Result<Verification> {
    let is_as_reported = |object: &headwater_store::Object| {
        let digest = object.digest().map_err(Error::Unreadable)?;
        Ok::<_, Error>(object.size() == upload.size && digest == upload.digest)
    };
    let most = limits.packed_size().min(upload.size);
    let object = match store
        .objects
        .fetch_staged(&upload.id, upload.digest, most)?
    {
        Found::Object(object) if is_as_reported(&object)? => object,
        Found::Absent => return Ok(unproven("its upload was lost before it was verified")),
        Found::Object(_) | Found::TooLarge => {
            let why = "the upload does not have the size and digest that were reported";
            return Ok(unproven(why));
        }
    };
    let opened = object.as_archive().and_then(|zip| Ok((zip.extent()?, zip)));
    let (extent, zip) = match opened {
        Ok(opened) => opened,
        Err(error) => return Ok(unproven(error)),
    };
    let memory = memory_to_analyse(&extent, limits) + store.objects.memory_to_write(upload.size);
    let _share = store.budget.wait_blocking(memory);
    let expected = Expected {
        fingerprint: upload.fingerprint,
        format: upload.format,
        limits,
        setting: Setting {
            path: &upload.path,
            ignore: &upload.ignore,
            surroundings: &upload.surroundings,
            licence: upload.licence.as_deref(),
        },
    };
    // A package that trips a parser must fail alone.
    let Ok(judged) = catch_unwind(AssertUnwindSafe(|| verify(&zip, &expected))) else {
        return Ok(unproven(
            "the hub failed while reading it; its log has the cause",
        ));
    };
    match judged {
        Ok(verified) => {
            store.objects.keep(&upload.id, upload.digest, &object)?;
            Ok(Verification::Passed(Box::new(verified)))
        }
        Err(rejection) => Ok(Verification::Rejected(rejection)),
    }
}

fn unproven(why: impl ToString) -> Verification {
    Verification::Rejected(Rejection::Unproven(why.to_string()))
}
