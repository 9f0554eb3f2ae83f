//! Skills that are sent to the hub: published by hand, or a plain folder given as a source.
//!
//! The hub plays the worker's part itself, so they meet the same limits, intake and review.

use std::fmt::Display;

use bytes::Bytes;
use futures_util::Stream;
use headwater_access::Caller;
use headwater_access::audit::Event;
use headwater_access::teams::{self, PRIVATE_NAMESPACE, PUBLIC_NAMESPACE};
use headwater_core::{Reference, random_id};
use headwater_protocol::api::{Role, Scope, SourceState, SyncStarted, UploadTo};
use headwater_protocol::work::Listing;
use headwater_protocol::{ErrorKind, NextStep, Result};
use headwater_skill::Selection;
use headwater_store::{Store, Tx, platform};
use itertools::Itertools;

use super::locked::LockedSource;
use super::source::{self, Kind, NewSource};
pub use super::unpack::upload_too_large;
use super::unpack::{KnownBy, no_skill, receive_zip, unpack};
use super::{following, wanted};
use crate::collect::delivery::{self, Delivery};
use crate::operations::settings::values::Settings;
use crate::schedule::lane::Work;

/// How many of an upload's skills the audit log names.
const MOST_NAMED: usize = 20;

/// Takes a zip with any number of packages. Follow the result as a sync.
pub async fn publish<E: Display>(
    store: &Store,
    caller: &Caller,
    to: &UploadTo,
    zip: impl Stream<Item = Result<Bytes, E>> + Unpin,
) -> Result<SyncStarted> {
    caller.require_scope(Scope::Publish)?;
    // A sender who is refused while still sending may see only a broken connection.
    let zip = receive_zip(store, zip).await?;
    let typed = to.namespace.as_deref().unwrap_or(PRIVATE_NAMESPACE);
    let namespace = &teams::meant(store, caller, typed).await?;
    // A folder also says what is missing, and that takes the rights of a source.
    let role = if to.folder.is_some() || namespace == PUBLIC_NAMESPACE {
        Role::Owner
    } else {
        Role::Member
    };
    caller
        .require(namespace, role)
        .map_err(|error| caller.suggest_a_team(error, role))?;
    let only = paths_to_follow(to)?;
    let limits = Settings::load(&mut store.db.read().await?).await?.limits;
    let known_by = match to.folder {
        Some(_) => KnownBy::Path,
        None => KnownBy::Name,
    };
    let unpacked = unpack(store, zip, known_by, limits).await?;

    let mut tx = platform::begin(&store.db).await?;
    let team = teams::ensure(&mut tx, caller, namespace, role).await?;
    let namespace = team.name;
    let folder = to.folder.as_deref();
    let mut source = source_for(&mut tx, &namespace, folder, &unpacked.listing).await?;
    let mut notes = Vec::from_iter(team.note);
    match only {
        Some(only) if source.listed_commit.is_none() => {
            source.selection = only;
        }
        Some(only) => {
            notes.extend(following::widen(&mut tx, caller, &mut source, Some(&only)).await?);
        }
        None => {}
    }
    let names = unpacked.listing.packages.iter().map(|one| &one.path);
    let subject = to.folder.clone();
    let subject = subject.unwrap_or_else(|| names.take(MOST_NAMED).join(", "));
    let event = Event::new("skill.upload", subject).in_namespace(&*namespace);
    event.record(&mut tx, caller.actor()?).await?;

    let delivery = Delivery {
        sync: random_id(),
        sender: caller.actor()?,
        listing: unpacked.listing,
        archives: unpacked.archives,
        licence: unpacked.licence,
        limits,
    };
    let started = SyncStarted {
        id: delivery.sync.clone(),
        created: Vec::new(),
        notes,
    };
    let unwanted = delivery::receive(&mut tx, source, delivery).await?;
    // A commit that seems to fail may have succeeded. The sweep finds what nothing names.
    unpacked.unclaimed.claim();
    tx.commit().await?;
    store.objects.discard(unwanted).await;
    Ok(started)
}

fn paths_to_follow(to: &UploadTo) -> Result<Option<Selection>> {
    let Some(lines) = &to.only else {
        return Ok(None);
    };
    if to.folder.is_none() {
        return Err(ErrorKind::Invalid.error("paths can be chosen only in a `folder`"));
    }
    wanted::parse_paths(&lines.lines().collect_vec()).map(Some)
}

/// The folder's own source, or the one that takes all of the namespace's uploads.
async fn source_for(
    tx: &mut Tx,
    namespace: &str,
    folder: Option<&str>,
    listing: &Listing,
) -> Result<LockedSource> {
    if folder == Some("") {
        return Err(ErrorKind::Invalid.error("a folder needs a name"));
    }
    let identity = format!("upload:{}", folder.unwrap_or_default());
    let Some(id) = source::with_identity(tx, &identity, namespace).await? else {
        if listing.packages.is_empty() && listing.skipped.is_empty() {
            return Err(no_skill(folder));
        }
        let new = NewSource {
            namespace: namespace.into(),
            kind: folder.map_or(Kind::Uploads, |_| Kind::Folder),
            identity: Some(identity),
            name: folder.unwrap_or("uploads").into(),
            git_ref: Reference::DefaultBranch,
        };
        return LockedSource::create(tx, new, Work::Upload).await;
    };
    let mut source = LockedSource::lock(tx, id).await?;
    if source.state == SourceState::Disabled {
        return Err(ErrorKind::Conflict
            .error(format!("{} is disabled in @{namespace}", source.name))
            .next_step(NextStep::EnableSource { source: id }));
    }
    source.follow();
    Ok(source)
}
