//! Skills that are sent to the hub: published by hand, or a plain folder given as a source.
//!
//! The hub plays the worker's part itself, so they meet the same listing rules, intake and review.

use bytes::Bytes;
use futures_util::stream;
use headwater_catalogue::audit::{self, Event};
use headwater_catalogue::{Caller, PRIVATE_NAMESPACE, PUBLIC_NAMESPACE, ensure_namespace};
use headwater_core::git::ObjectFormat;
use headwater_core::{Digest, blocking, path, random_id};
use headwater_protocol::api::{Role, Scope, SyncStarted, UploadTo};
use headwater_protocol::work::{Listed, Listing};
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::bundle::Bundle;
use headwater_skill::{
    Candidates, IgnoreRules, LONGEST_LICENCE, Limits, find_packages, is_licence_file, slug,
};
use headwater_store::{UploadId, sql};
use itertools::Itertools;

use crate::Hub;
use crate::run::{Parcel, Staged};
use crate::settings::Settings;
use crate::source::Source;
use crate::task::Task;

/// The name of a namespace's source of hand-published skills.
const BY_HAND: &str = "uploads";

impl Hub {
    /// Takes a zip with any number of packages. Follow the result as a sync.
    pub async fn publish(&self, caller: &Caller, to: &UploadTo, zip: Bytes) -> Result<SyncStarted> {
        caller.require_scope(Scope::Publish)?;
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
        let (listing, archives, licence) =
            blocking(move || unpack(&zip, &limits, is_folder)).await?;

        let mut staged = Vec::new();
        for (path, zip) in archives {
            let (id, size, digest) = (UploadId::generate(), zip.len() as u64, Digest::of(&zip));
            self.store
                .objects
                .stage(&id, stream::iter([Ok::<_, String>(zip.into())]), size)
                .await?;
            staged.push(Staged {
                path,
                id,
                size,
                digest,
            });
        }
        self.store
            .objects
            .make_durable(staged.iter().map(|one| one.id.clone()).collect())
            .await?;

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
        Ok(started)
    }
}

type Unpacked = (Listing, Vec<(String, Vec<u8>)>, Option<String>);

fn unpack(zip: &[u8], limits: &Limits, is_folder: bool) -> Result<Unpacked> {
    let invalid = |error| ErrorKind::Invalid.error(error);
    let bundle = Bundle::read(zip, limits).map_err(invalid)?;
    let Candidates {
        packages,
        mut skipped,
        ..
    } = find_packages(&bundle.leaves, &[], &IgnoreRules::default());
    if !is_folder && packages.is_empty() {
        return Err(skipped.first().map_or_else(
            || no_skill(None),
            |one| ErrorKind::Invalid.error(format!("`{}` is skipped: {}", one.path, one.reason)),
        ));
    }
    skipped.retain(|_| is_folder);
    let (mut listed, mut archives) = (Vec::new(), Vec::new());
    for package in packages {
        // By hand, a skill is known by its name, wherever in the zip it is.
        let path = match bundle
            .name_of(&package)
            .as_deref()
            .or(path::name(&package.path))
        {
            _ if is_folder => package.path.clone(),
            Some(name) => slug::plain(name),
            None => {
                return Err(ErrorKind::Invalid
                    .error("`SKILL.md` has no `name` in its front matter")
                    .hint("It tells which skill this is a version of. Put it between two `---` lines at the top, and save the file as UTF-8 with LF or CRLF"));
            }
        };
        let problem = package
            .precheck(limits)
            .and_then(|()| package.check_sizes(limits, |file| bundle.size_of(file)))
            .err();
        if problem.is_none() {
            archives.push((path.clone(), bundle.archive(&package).map_err(invalid)?));
        }
        listed.push(Listed {
            path,
            fingerprint: package.fingerprint(),
            problem: problem.map(|problem| problem.to_string()),
        });
    }
    if let Some(twice) = listed.iter().map(|one| &one.path).duplicates().next() {
        return Err(ErrorKind::Invalid
            .error(format!("two packages are both named `{twice}`"))
            .hint("Rename one, or publish only one"));
    }
    let licence = bundle
        .leaves
        .iter()
        .find(|file| is_licence_file(&file.path) && bundle.size_of(file) <= Some(LONGEST_LICENCE));
    // There is no commit, so a hash of the content stands in for one.
    let commit = ObjectFormat::Sha1.id_of(
        b"upload",
        listed
            .iter()
            .map(|one| format!("{} {}\0", one.fingerprint, one.path))
            .join("")
            .as_bytes(),
    );
    let listing = Listing {
        commit,
        packages: listed,
        skipped,
        unread: Vec::new(),
        incomplete: Vec::new(),
    };
    Ok((
        listing,
        archives,
        licence.and_then(|file| bundle.text_of(file)),
    ))
}

fn no_skill(folder: Option<&str>) -> headwater_protocol::Error {
    ErrorKind::Invalid
        .error(format!(
            "there is no `SKILL.md` in {}",
            folder.unwrap_or("it")
        ))
        .hint("A skill is a folder with a file of exactly that name")
}
