//! Turns a zip that a person sent into a listing and staged archives, as a worker would make them.

use std::fmt::Display;
use std::mem;

use bytes::Bytes;
use futures_util::Stream;
use headwater_core::git::{ObjectFormat, ObjectId};
use headwater_core::{Digest, blocking, path};
use headwater_protocol::work::{Listed, Listing};
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_skill::bundle::{Bundle, LARGEST_BUNDLE, MEMORY_FOR_LINKS};
use headwater_skill::{
    Limits, MANIFEST, Package, Skipped, Surroundings, archive, opens_as_manifest, slug,
};
use headwater_store::{Object, Objects, Spooled, Store, UploadId};
use itertools::Itertools;

/// For `.gitignore` rules, front matter, a licence and the compressor.
const BASE_MEMORY: u64 = 8 << 20;
/// Each path is held several times, with its hash.
const MEMORY_PER_DIRECTORY_BYTE: u64 = 8;

/// How the packages of a zip are known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum KnownBy {
    /// The zip is a whole folder, which is a source.
    Path,
    /// They are published by hand, and may be anywhere in the zip.
    Name,
}

/// What a zip held.
pub(crate) struct Unpacked {
    /// The sender must be shown its skipped paths too.
    pub listing: Listing,
    /// One for each listed package that has no problem. They are durable.
    pub archives: Vec<StagedArchive>,
    /// The text of the licence at the zip's root.
    pub licence: Option<String>,
    pub unclaimed: Unclaimed,
}

/// A package's canonical archive, in staging.
pub(crate) struct StagedArchive {
    /// As in the listing.
    pub path: String,
    pub id: UploadId,
    pub size: u64,
    pub digest: Digest,
    pub surroundings: Surroundings,
}

/// Discards staged archives when it is dropped, so a refused or abandoned upload leaves nothing.
pub(crate) struct Unclaimed {
    objects: Objects,
    ids: Vec<UploadId>,
}

impl Unclaimed {
    /// Call this once rows that name the archives are committed.
    pub fn claim(mut self) {
        self.ids.clear();
    }
}

impl Drop for Unclaimed {
    fn drop(&mut self) {
        let names = mem::take(&mut self.ids)
            .iter()
            .map(UploadId::to_string)
            .collect_vec();
        if !names.is_empty() {
            let objects = self.objects.clone();
            tokio::spawn(async move { objects.discard(names).await });
        }
    }
}

/// Writes a zip to disk as it arrives.
pub(crate) async fn receive_zip<E: Display>(
    store: &Store,
    body: impl Stream<Item = Result<Bytes, E>> + Unpin,
) -> Result<Spooled> {
    match store.objects.spool(body, LARGEST_BUNDLE).await {
        Err(headwater_store::Error::UploadTooLarge(_)) => Err(upload_too_large()),
        spooled => Ok(spooled?),
    }
}

/// The refusal of a zip that is, or is declared to be, over the limit.
pub fn upload_too_large() -> Error {
    ErrorKind::TooLarge
        .error("the upload is over 200 MiB")
        .hint("Send fewer skills at once")
}

/// Takes a share, so the caller must hold none. The sender has sent it all, so it waits its turn.
pub(crate) async fn unpack(
    store: &Store,
    zip: Spooled,
    known_by: KnownBy,
    limits: Limits,
) -> Result<Unpacked> {
    let object = zip.object().clone();
    let extent = blocking(move || object.as_archive()?.extent())
        .await
        .map_err(unreadable)?;
    let for_links = if extent.has_links {
        MEMORY_FOR_LINKS as u64
    } else {
        0
    };
    let memory = BASE_MEMORY
        + for_links
        + extent.directory * MEMORY_PER_DIRECTORY_BYTE
        + extent.largest_file.min(limits.file_size)
        + store.objects.memory_to_write(zip.object().size());
    let share = store.budget.wait_for(memory).await;
    let objects = store.objects.clone();
    let unpacked = blocking(move || {
        let _share = share;
        list_and_stage(objects, zip.object(), known_by, &limits)
    })
    .await?;
    store
        .objects
        .make_durable(unpacked.unclaimed.ids.clone())
        .await?;
    Ok(unpacked)
}

fn list_and_stage(
    objects: Objects,
    zip: &Object,
    known_by: KnownBy,
    limits: &Limits,
) -> Result<Unpacked> {
    let archive = zip.as_archive().map_err(unreadable)?;
    let mut bundle = Bundle::read(archive, limits).map_err(unreadable)?;
    let found = match known_by {
        KnownBy::Path => bundle.packages(limits),
        KnownBy::Name => bundle.named_packages(limits),
    };
    let found = found.map_err(unreadable)?;
    let mut skipped = found.skipped;
    if known_by == KnownBy::Name {
        if found.packages.is_empty() {
            return Err(nothing_to_publish(&skipped));
        }
        // A skipped folder must not be taken for an earlier upload of that name, and withdraw it.
        for one in &mut skipped {
            if !opens_as_manifest(one.path.as_bytes()) {
                one.path = path::join(&one.path, MANIFEST);
            }
        }
    }
    let listed = list(&bundle, &found.packages, known_by, limits)?;

    let mut unclaimed = Unclaimed {
        objects: objects.clone(),
        ids: Vec::new(),
    };
    let mut archives = Vec::new();
    let packages = found.packages.iter().zip(&listed);
    for (package, listed) in packages.filter(|(_, listed)| listed.problem.is_none()) {
        let id = UploadId::generate();
        unclaimed.ids.push(id.clone());
        let staged = objects.stage_with(&id, |file| Ok(bundle.write_archive(package, file)?))?;
        archives.push(StagedArchive {
            path: listed.path.clone(),
            id,
            size: staged.size(),
            surroundings: package.surroundings(),
            digest: staged
                .digest()
                .map_err(headwater_store::Error::Unreadable)?,
        });
    }
    Ok(Unpacked {
        listing: Listing {
            marketplaces: Vec::new(),
            unfollowed: None,
            commit: stand_in_commit(&listed),
            packages: listed,
            skipped,
            unread: Vec::new(),
            incomplete: Vec::new(),
        },
        archives,
        licence: bundle.licence().map_err(unreadable)?,
        unclaimed,
    })
}

fn list(
    bundle: &Bundle<Object>,
    packages: &[Package],
    known_by: KnownBy,
    limits: &Limits,
) -> Result<Vec<Listed>> {
    let mut listed = Vec::new();
    for package in packages {
        let checked = bundle.check(package, limits);
        listed.push(Listed {
            path: match known_by {
                KnownBy::Path => package.path.clone(),
                KnownBy::Name => name_of(bundle, package)?,
            },
            fingerprint: package.fingerprint(),
            problem: checked.err().map(|problem| problem.to_string()),
        });
    }
    if let Some(twice) = listed.iter().map(|one| &one.path).duplicates().next() {
        return Err(ErrorKind::Invalid
            .error(format!("two packages are both named `{twice}`"))
            .hint("Rename one, or publish only one"));
    }
    Ok(listed)
}

fn name_of(bundle: &Bundle<Object>, package: &Package) -> Result<String> {
    let declared = bundle.name_of(package).map_err(unreadable)?;
    let name = declared.as_deref().or(path::name(&package.path));
    name.map(slug::plain).ok_or_else(|| {
        ErrorKind::Invalid
            .error("`SKILL.md` has no `name` in its front matter")
            .hint(
                "It tells which skill this is a version of. Put it between two `---` lines at \
                 the top, and save the file as UTF-8 with LF or CRLF",
            )
    })
}

/// There is no commit, so a hash of the content stands in for one.
fn stand_in_commit(listed: &[Listed]) -> ObjectId {
    let lines: String = listed
        .iter()
        .map(|one| format!("{} {}\0", one.fingerprint, one.path))
        .collect();
    ObjectFormat::Sha1.id_of(b"upload", lines.as_bytes())
}

fn nothing_to_publish(skipped: &[Skipped]) -> Error {
    let Some(first) = skipped.first() else {
        return no_skill(None);
    };
    if first.path == path::ROOT {
        return ErrorKind::Invalid.error(format!("the skill is skipped: {}", first.reason));
    }
    ErrorKind::Invalid
        .error(format!("`{}` is skipped: {}", first.path, first.reason))
        .hint("Send the skill's own folder, or move it")
}

pub(crate) fn no_skill(folder: Option<&str>) -> Error {
    let place = folder.unwrap_or("it");
    ErrorKind::Invalid
        .error(format!("there is no `SKILL.md` in {place}"))
        .hint("A skill is a folder with a file of exactly that name")
}

fn unreadable(error: archive::Error) -> Error {
    match error {
        archive::Error::Io(cause) => headwater_store::Error::Unreadable(cause).into(),
        archive::Error::TooLarge(_) => ErrorKind::Invalid
            .error(error)
            .hint("Leave out what the skills do not need, or send fewer at once"),
        error => ErrorKind::Invalid.error(error),
    }
}
