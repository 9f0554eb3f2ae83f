//! Skills that are sent to the hub: published by hand, or a plain folder given as a source.
//!
//! The hub plays the worker's part itself, so they meet the same listing rules, intake and review.

use bytes::Bytes;
use futures_util::Stream;
use headwater_catalogue::audit::{self, Event};
use headwater_catalogue::{Caller, PRIVATE_NAMESPACE, PUBLIC_NAMESPACE, ensure_namespace};
use headwater_core::random_id;
use headwater_protocol::Result;
use headwater_protocol::api::{Role, Scope, SyncStarted, UploadTo};
use headwater_store::sql;
use itertools::Itertools;

use crate::Hub;
use crate::run::Parcel;
use crate::settings::Settings;
use crate::source::Source;
use crate::task::Task;
use crate::unpack::{KnownBy, Unpacked, no_skill, receive_zip, unpack};

/// The name of a namespace's source of hand-published skills.
const BY_HAND: &str = "uploads";

impl Hub {
    /// Takes a zip with any number of packages. Follow the result as a sync.
    pub async fn publish<E: std::fmt::Display>(
        &self,
        caller: &Caller,
        to: &UploadTo,
        zip: impl Stream<Item = Result<Bytes, E>> + Unpin,
    ) -> Result<SyncStarted> {
        caller.require_scope(Scope::Publish)?;
        // A sender who is refused while still sending may see only a broken connection.
        let zip = receive_zip(&self.store, zip).await?;
        let namespace = to
            .namespace
            .as_deref()
            .unwrap_or(PRIVATE_NAMESPACE)
            .trim()
            .trim_start_matches('@');
        // A folder says what is missing too, which makes it a source.
        let role = if to.folder.is_some() || namespace == PUBLIC_NAMESPACE {
            Role::Owner
        } else {
            Role::Member
        };
        caller.require(namespace, role)?;
        let limits = Settings::load(&mut self.store.db.read().await?)
            .await?
            .limits;
        let is_folder = to.folder.is_some();
        let known_by = if is_folder {
            KnownBy::Path
        } else {
            KnownBy::Name
        };
        let Unpacked {
            listing,
            archives: staged,
            licence,
            unclaimed,
        } = unpack(&self.store, zip, known_by, limits).await?;

        let (now, mut tx) = (self.store.clock.now(), self.store.db.begin().await?);
        tx.lock_platform().await?;
        let namespace = ensure_namespace(&mut tx, caller, namespace, role, now).await?;
        let name = to.folder.as_deref().unwrap_or(BY_HAND);
        let identity = format!("upload:{}", to.folder.as_deref().unwrap_or_default());
        let find = sql!(
            "SELECT id FROM sources WHERE identity = $1 AND namespace = $2",
            identity,
            namespace
        );
        let known: Option<i64> = tx.optional(find).await?;
        let mut source = match known {
            Some(id) => Source::lock(&mut tx, id).await?,
            None if listing.packages.is_empty() && listing.skipped.is_empty() => {
                return Err(no_skill(to.folder.as_deref()));
            }
            None => {
                let insert =
                    "INSERT INTO sources (namespace, namespace_chosen, kind, identity, locator, name, url)
                              VALUES ($1, TRUE, 'upload', $2, $2, $3, '') RETURNING *";
                let source: Source = tx.one(sql!(insert, namespace, identity, name)).await?;
                tx.save(&[Task::new(&source, now)]).await?;
                source
            }
        };
        source.restore();
        let subject = to.folder.clone().unwrap_or_else(|| {
            listing
                .packages
                .iter()
                .take(20)
                .map(|one| &one.path)
                .join(", ")
        });
        audit::record(
            &mut tx,
            caller,
            now,
            &[Event {
                action: "skill.upload",
                namespace: Some(&namespace),
                subject,
                reason: None,
            }],
        )
        .await?;
        let started = SyncStarted {
            id: random_id(),
            created: Vec::new(),
        };
        self.receive(
            tx,
            source,
            &started.id,
            Parcel {
                listing,
                staged,
                licence,
                limits,
                is_whole: is_folder,
            },
        )
        .await?;
        unclaimed.claim();
        Ok(started)
    }
}
