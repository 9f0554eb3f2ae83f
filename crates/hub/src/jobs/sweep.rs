//! Clears away what nothing refers to any more, mends times that a wrong clock wrote, and
//! notices new rules, and people whom the identity provider should be asked about.
//!
//! Any number of hubs may do it at once.

use std::collections::HashSet;

use bytesize::ByteSize;
use headwater_access::oidc::recheck;
use headwater_protocol::Result;
use headwater_skill::ANALYSER_VERSION;
use headwater_store::{Staged, Store, Tx, platform, sql};

use super::queue::{self, Job};
use crate::catalogue::installs;
use crate::collect::run;
use crate::operations::health;
use crate::operations::settings::values::Settings;
use crate::review::rescan;
use crate::schedule::sync::tickets;
use crate::schedule::{quotas, task, workers};
use crate::sources::change::expire_trials;
use crate::waiting::DAY;

pub(super) async fn sweep(store: &Store) -> Result<()> {
    let mut tx = platform::begin(&store.db).await?;
    let settings = Settings::load(&mut tx).await?;
    task::undo_clock_skew(&mut tx, &settings).await?;
    quotas::undo_clock_skew(&mut tx).await?;
    workers::expire(&mut tx).await?;
    run::expire(&mut tx, settings.run_retention).await?;
    expire_trials(&mut tx).await?;
    tickets::expire(&mut tx).await?;
    health::expire(&mut tx).await?;
    installs::expire(&mut tx, settings.install_retention).await?;
    follow_new_rules(&mut tx, &settings).await?;
    if let Some(oidc) = &settings.oidc
        && !recheck::due(&mut tx, oidc).await?.is_empty()
    {
        queue::add_unless_due(&mut tx, Job::Recheck).await?;
    }
    let measured: u64 = tx.one(sql!("SELECT staging_bytes FROM last_sweep")).await?;
    tx.commit().await?;

    let staging_bytes = sweep_staging(store, &settings).await?;
    if staging_bytes > settings.staging_alarm {
        let size = ByteSize(staging_bytes);
        tracing::warn!("staging holds {size}, which is over `staging.alarm`");
    }
    if staging_bytes != measured {
        let mut tx = store.db.begin().await?;
        tx.execute(sql!(
            "UPDATE last_sweep SET staging_bytes = $1",
            staging_bytes
        ))
        .await?;
        tx.commit().await?;
    }
    Ok(())
}

/// The first sweep after an upgrade finds that the built-in rules have changed.
async fn follow_new_rules(tx: &mut Tx, settings: &Settings) -> Result<()> {
    let note = "UPDATE last_sweep SET analyser = $1 WHERE analyser <> $1 RETURNING id";
    if tx.any(sql!(note, ANALYSER_VERSION)).await? {
        rescan::queue_outdated(tx, settings).await?;
    }
    Ok(())
}

/// An upload that a package names stays however old it is. Others go after a day, or at once if
/// they are too large to be a package. Returns the size of what is left.
async fn sweep_staging(store: &Store, settings: &Settings) -> Result<u64> {
    let long_ago = store.clock.now().before(DAY);
    let largest = settings.limits.packed_size();
    let is_suspect = |one: &Staged| one.written_at < long_ago || one.size > largest;
    let mut staged = store.objects.list_staged().await?;

    let suspects = staged
        .iter()
        .filter(|one| is_suspect(one))
        .map(|one| &one.name);
    let named = sql!("SELECT upload_id FROM packages WHERE upload_id IN ({rows})").list(suspects);
    let named: Vec<String> = store.db.read().await?.all(named).await?;
    let named: HashSet<String> = named.into_iter().collect();

    let orphans = staged.extract_if(.., |one| is_suspect(one) && !named.contains(&one.name));
    store
        .objects
        .discard(orphans.map(|one| one.name).collect())
        .await;
    Ok(staged.iter().map(|one| one.size).sum())
}
