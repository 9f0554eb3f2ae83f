//! Verifies what was uploaded, and hands it to review.
//!
//! The intake needs no lease, and any number may run. A result counts only while its package still
//! names that upload, so a slow one never replaces a newer observation.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use headwater_core::{Digest, Groups};
use headwater_protocol::{Error, Result};
use headwater_skill::{Licence, LicenceOrigin, Limits, Rejection};
use headwater_store::{Connection, Store, sql};
use itertools::Itertools;

use super::settle::{self, Judged, Judgement, Upload};
use super::verify::{Claimed, Verification, verify_and_keep};
use crate::contents::analysis::{Analysed, Scanner};
use crate::contents::licences;
use crate::operations::health::without_panic;
use crate::operations::settings::values::Settings;

const MOST_UPLOADS: usize = 256;
/// An external scanner takes seconds for each, and results should not wait for a whole batch.
const MOST_UPLOADS_WITH_A_SCANNER: usize = 8;
/// Of one batch, so that its results do not wait long. A larger upload goes alone.
const MOST_BYTES: u64 = 64 << 20;

/// What every upload of a batch is judged by.
struct Criteria {
    limits: Limits,
    scanner: Option<Scanner>,
    /// The licences at the roots of their sources.
    licences: HashMap<Digest, Arc<Licence>>,
}

/// Takes in one batch, and says how many uploads it held.
///
/// A batch that fails is split until the upload at fault fails alone. An error means that the
/// database or the object store does not work, and then the uploads wait.
pub async fn take_in(store: &Store) -> Result<usize> {
    let mut db = store.db.read().await?;
    let waiting = "
        SELECT p.*, s.ignored
        FROM packages p
        JOIN sources s ON s.id = p.source_id
        WHERE p.state = 'received'
        LIMIT $1";
    let mut uploads: Vec<Upload> = db.all(sql!(waiting, MOST_UPLOADS as u64)).await?;
    if uploads.is_empty() {
        return Ok(0);
    }
    let settings = Settings::load(&mut db).await?;
    uploads.truncate(batch_size(&uploads, &settings));
    let criteria = Criteria {
        limits: settings.limits,
        scanner: settings.scanner.map(Scanner::new),
        licences: root_licences(&mut db, &uploads).await?,
    };
    drop(db);

    let count = uploads.len();
    let mut parts = Groups::new(uploads);
    while let Some(part) = parts.next() {
        let Err(fault) = without_panic(process(store, &part, &criteria)).await else {
            continue;
        };
        if store.objects.is_ready().await.is_err() {
            return Err(fault);
        }
        match &part[..] {
            [upload] => fail_alone(store, upload, &criteria).await?,
            _ => parts.halve(part),
        }
    }
    Ok(count)
}

fn batch_size(uploads: &[Upload], settings: &Settings) -> usize {
    let mut bytes = 0u64;
    let fitting = uploads.iter().take_while(|upload| {
        bytes = bytes.saturating_add(upload.upload_size);
        bytes <= MOST_BYTES
    });
    let most = match settings.scanner {
        Some(_) => MOST_UPLOADS_WITH_A_SCANNER,
        None => MOST_UPLOADS,
    };
    fitting.count().clamp(1, most)
}

async fn root_licences(
    db: &mut Connection,
    uploads: &[Upload],
) -> Result<HashMap<Digest, Arc<Licence>>> {
    let digests = uploads.iter().filter_map(|upload| upload.upload_licence);
    let texts = licences::texts(db, digests.collect()).await?;
    let licences = texts.into_iter().map(|(digest, text)| {
        let licence = Licence::of_file(text, LicenceOrigin::Repository);
        (digest, Arc::new(licence))
    });
    Ok(licences.collect())
}

async fn process(store: &Store, uploads: &[Upload], criteria: &Criteria) -> Result<()> {
    let judged = judge(store, uploads, criteria).await?.into_iter();
    for (source, judged) in judged.into_group_map_by(|one| one.upload.source_id) {
        settle::record(store, source, judged, &criteria.limits).await?;
    }
    Ok(())
}

async fn judge(store: &Store, uploads: &[Upload], criteria: &Criteria) -> Result<Vec<Judged>> {
    let claims = uploads.iter().map(|upload| Claimed {
        id: upload.upload_id.clone(),
        size: upload.upload_size,
        digest: upload.upload_digest,
        path: upload.path.clone(),
        fingerprint: upload.fingerprint,
        format: upload.upload_commit.format(),
        ignore: upload.ignored.clone(),
        surroundings: upload.upload_surroundings.clone().unwrap_or_default(),
        licence: upload
            .upload_licence
            .and_then(|digest| criteria.licences.get(&digest).cloned()),
    });
    let verifications = verify_and_keep(store, claims.collect(), criteria.limits).await?;

    let verified = uploads.iter().cloned().zip(verifications);
    let judged = verified.map(|(upload, result)| conclude(store, upload, result, criteria));
    let judged = stream::iter(judged.collect_vec()).buffered(store.objects.useful_threads());
    judged.try_collect().await
}

/// Adds the second scanner's findings, if there is one.
async fn conclude(
    store: &Store,
    upload: Upload,
    verification: Verification,
    criteria: &Criteria,
) -> Result<Judged> {
    let judgement = match verification {
        Verification::Rejected(rejection) => Judgement::Rejected(rejection),
        Verification::Passed(verified) => {
            let mut analysed = Analysed::new(*verified);
            if let Some(scanner) = &criteria.scanner
                && !scanner.has_judged(store, analysed.hash).await?
            {
                analysed.scan(store, scanner, upload.upload_digest).await?;
            }
            Judgement::Passed(Box::new(analysed))
        }
    };
    Ok(Judged { upload, judgement })
}

/// It gets one more try, as the fault may have been an outage that has just ended.
async fn fail_alone(store: &Store, upload: &Upload, criteria: &Criteria) -> Result<()> {
    let again = process(store, std::slice::from_ref(upload), criteria);
    let Err(Error { message, .. }) = without_panic(again).await else {
        return Ok(());
    };
    let reason = "the hub failed while taking it in; its log has the cause";
    let judged = Judged {
        upload: upload.clone(),
        judgement: Judgement::Rejected(Rejection::Unproven(reason.into())),
    };
    settle::record(store, upload.source_id, vec![judged], &criteria.limits).await?;
    tracing::error!(
        upload.source_id,
        upload.path,
        "cannot take a package in: {message}"
    );
    Ok(())
}
