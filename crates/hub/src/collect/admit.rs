//! Leave to fetch a package, and the upload that follows from it.

use std::fmt::Display;

use bytes::Bytes;
use futures_util::Stream;
use headwater_protocol::work::{Admission, Paths, Terms};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Store, UploadId, platform, sql};
use itertools::Itertools;
use serde::Deserialize;

use super::earlier::Earlier;
use super::leased::{LeasedRun, lease_lost};
use super::package::{self, State};
use super::run::Refusal;
use crate::operations::settings::values::Settings;
use crate::schedule::backlog::Backlogs;

/// Admits those of the paths that are still wanted, as far as the backlog allows.
///
/// A replay gets the same upload ids.
pub async fn admit(store: &Store, run: i64, request: &Paths) -> Result<Vec<Admission>> {
    let mut tx = platform::begin(&store.db).await?;
    let mut leased = LeasedRun::lock(&mut tx, run).await?;
    leased.require_pinned(request.commit)?;
    let paths = request
        .paths
        .iter()
        .map(String::as_str)
        .unique()
        .collect_vec();
    let mut packages = package::at(leased.tx, leased.source.id, &paths).await?;
    packages.sort_by(|a, b| a.path.cmp(&b.path));
    let mut wanted = packages
        .extract_if(.., |one| one.state == State::Wanted)
        .collect_vec();
    packages.retain(|package| package.state == State::Admitted);

    wanted.truncate(take_places(&mut leased, wanted.len()).await?);
    for package in &mut wanted {
        package.state = State::Admitted;
        package.upload_id = Some(UploadId::generate());
    }
    package::save(leased.tx, &wanted).await?;
    let earlier = Earlier::load(leased.tx, leased.source.id, &paths).await?;
    leased.save().await?;
    tx.commit().await?;

    let mut admissions = Vec::new();
    for package in packages.into_iter().chain(wanted) {
        if let Some(id) = package.upload_id {
            admissions.push(Admission {
                earlier: earlier.of(&package.path),
                path: package.path,
                upload_id: id.to_string(),
                url: store.objects.upload_url(&id).await?.map(Into::into),
            });
        }
    }
    Ok(admissions)
}

/// How many of the `wanted` packages may come. If not all, the run notes why.
async fn take_places(leased: &mut LeasedRun<'_>, wanted: usize) -> Result<usize> {
    if wanted == 0 {
        return Ok(0);
    }
    if leased.is_paused().await? {
        leased.run.refused_for = Some(Refusal::Pause);
        return Ok(0);
    }
    let settings = Settings::load(leased.tx).await?;
    let mut backlogs = Backlogs::count(leased.tx, &settings).await?;
    let granted = backlogs.take(&leased.source.namespace, wanted);
    backlogs.save(leased.tx).await?;
    if granted < wanted {
        leased.run.refused_for = Some(Refusal::Backlog);
    }
    Ok(granted)
}

/// Stages a zip. Nothing comes of it until it is reported.
pub async fn upload<E: Display>(
    store: &Store,
    run: i64,
    id: &UploadId,
    body: impl Stream<Item = Result<Bytes, E>> + Unpin,
) -> Result<()> {
    #[derive(Deserialize)]
    struct Leave {
        terms: Terms,
        state: Option<State>,
        path: Option<String>,
    }
    // The `+` keeps SQLite on the index of upload ids.
    let query = "
        SELECT r.terms, (
            SELECT state FROM packages WHERE upload_id = $3 AND +source_id = r.source_id
        ) AS state, (SELECT path FROM packages WHERE upload_id = $3) AS path
        FROM runs r
        JOIN tasks t ON t.source_id = r.source_id
        WHERE r.id = $1 AND r.status = 'running' AND t.due_at > $2";
    let query = sql!(query, run, store.clock.now(), id);
    let leave: Option<Leave> = store.db.read().await?.optional(query).await?;
    let leave = leave.ok_or_else(|| lease_lost(run))?;
    if leave.state != Some(State::Admitted) {
        return Err(ErrorKind::NotFound.error(format!("run {run} has no admission {id}")));
    }
    let most = leave
        .terms
        .limits
        .at(&leave.path.unwrap_or_default())
        .packed_size();
    Ok(store.objects.stage(id, body, most).await?)
}
