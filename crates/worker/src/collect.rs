//! Fetches, zips, uploads and reports the packages that the hub wants.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use headwater_core::git::{Leaf, Mode, ObjectId};
use headwater_core::{Digest, blocking, path};
use headwater_protocol::work::{Collected, Paths, Report, Reported};
use headwater_skill::archive::{self, Entry};
use headwater_skill::{Limits, Package};
use headwater_upstream::Error;
use headwater_upstream::git::{Pack, Room, Scratch, Tree};
use itertools::Itertools;
use tokio::task::JoinSet;

use crate::connect::{Host, Repository};
use crate::stop::Stop;
use crate::{Worker, batch};

const UPLOADS_AT_ONCE: usize = 8;
/// How many bytes of zips are made before they are sent.
const ZIPPED_AT_ONCE: usize = 4 << 20;

#[derive(Clone)]
pub(crate) struct Collector {
    pub worker: Arc<Worker>,
    pub repository: Arc<Repository>,
    pub run: i64,
    pub commit: ObjectId,
    pub limits: Limits,
    /// Every blob of the commit, from a host that cannot leave them out.
    pub whole: Option<Arc<Pack>>,
}

struct Admitted {
    package: Package,
    upload_id: String,
}

impl Collector {
    pub async fn collect(self, packages: Vec<Package>, tree: &Tree) -> Result<(), Stop> {
        let sizes = self.sizes(&packages, tree).await?;
        let size_of = |file: &Leaf| sizes.get(&file.id).copied();
        let (mut fitting, mut refused) = (Vec::new(), Vec::new());
        for package in packages {
            match package.check_sizes(&self.limits, size_of) {
                Ok(()) => fitting.push((package.files.iter().filter_map(size_of).sum(), package)),
                Err(problem) => {
                    refused.push(reported(&package, Collected::Refused { reason: problem.to_string() }))
                }
            }
        }
        self.report(refused).await?;

        let mut batches = JoinSet::new();
        for batch in batch::split(fitting.into_iter().map(|(size, package)| (package, size)).collect()) {
            batches.spawn(self.clone().collect_batch(batch));
        }
        while let Some(result) = batches.join_next().await {
            result.map_err(Stop::needs_attention)??;
        }
        Ok(())
    }

    /// Only GitHub tells sizes ahead of a download.
    async fn sizes(&self, packages: &[Package], tree: &Tree) -> Result<HashMap<ObjectId, u64>, Stop> {
        let Host::Github { api, name } = &self.repository.host else { return Ok(HashMap::new()) };
        let in_tree = |package: &Package, file: &Leaf| Leaf {
            path: path::join(&package.path, &path::from_bytes(&file.path)).into(),
            ..*file
        };
        let files =
            packages.iter().flat_map(|p| p.files.iter().map(move |file| in_tree(p, file))).collect_vec();
        if files.is_empty() {
            return Ok(HashMap::new());
        }
        Ok(api.sizes(name, tree, files.iter().collect()).await?)
    }

    async fn collect_batch(self, packages: Vec<Package>) -> Result<(), Stop> {
        let _turn = self.worker.batches.acquire().await;
        let paths = Paths { commit: self.commit, paths: packages.iter().map(|p| p.path.clone()).collect() };
        let admissions = self.worker.hub.admit(self.run, &paths).await?;
        let mut ids: HashMap<_, _> = admissions.into_iter().map(|one| (one.path, one.upload_id)).collect();
        let admitted = packages
            .into_iter()
            .filter_map(|package| Some(Admitted { upload_id: ids.remove(&package.path)?, package }));

        let mut groups = vec![admitted.collect_vec()];
        let mut results = Vec::new();
        while let Some(mut group) = groups.pop().filter(|group| !group.is_empty()) {
            let cap = if group.len() == 1 {
                self.limits.packed_size()
            } else {
                self.limits.with_overhead(batch::MOST_BYTES)
            };
            let blobs =
                group.iter().flat_map(|one| &one.package.files).map(|file| file.id).unique().collect_vec();
            match self.fetch(&blobs, cap).await {
                Ok(pack) => results.extend(self.send(pack, group).await?),
                // Halve it until the package at fault is alone.
                Err(error) if error.may_be_one_objects_fault() => {
                    if matches!(error, Error::NoSuchObject(_)) && self.commit_has_gone().await {
                        return Err(Stop::CommitGone);
                    } else if let [alone] = &group[..] {
                        results.push(reported(&alone.package, self.blame(&alone.package, error).await?));
                    } else {
                        let half = group.split_off(group.len() / 2);
                        groups.extend([half, group]);
                    }
                }
                Err(error) => return Err(error.into()),
            }
        }
        self.report(results).await
    }

    fn room(&self, cap: u64) -> Room<'_> {
        let pack_size = cap.min(self.worker.disk_budget);
        Room { folder: self.worker.workspace.folder(), pack_size, object_size: self.limits.file_size }
    }

    async fn fetch(&self, blobs: &[ObjectId], cap: u64) -> Result<Arc<Pack>, Error> {
        match &self.whole {
            Some(pack) => Ok(pack.clone()),
            None => self.repository.remote.blobs(blobs, self.room(cap)).await.map(Arc::new),
        }
    }

    async fn commit_has_gone(&self) -> bool {
        self.repository.remote.lacks(self.commit, self.room(batch::MOST_BYTES)).await
    }

    /// Says why a package could not be fetched on its own. If it was too large, finds the file.
    async fn blame(&self, package: &Package, error: Error) -> Result<Collected, Stop> {
        if matches!(error, Error::TooLarge(_)) && self.limits.packed_size() <= self.worker.disk_budget {
            let mut sizes = HashMap::new();
            for file in &package.files {
                let size =
                    match self.fetch(&[file.id], self.limits.with_overhead(self.limits.file_size)).await {
                        Err(Error::TooLarge(_)) => Some(u64::MAX),
                        pack => pack?.size(&file.id),
                    };
                sizes.insert(file.id, size);
                if let Err(problem) = package.check_sizes(&self.limits, |file| *sizes.get(&file.id)?) {
                    return Ok(Collected::Refused { reason: problem.to_string() });
                }
            }
        }
        let absent =
            package.files.iter().find(|file| matches!(error, Error::NoSuchObject(id) if id == file.id));
        let what = absent.map_or("it".into(), |file| format!("`{}`", path::from_bytes(&file.path)));
        Ok(Collected::Unavailable { reason: format!("cannot fetch {what}: {error}") })
    }

    async fn send(&self, pack: Arc<Pack>, group: Vec<Admitted>) -> Result<Vec<Reported>, Stop> {
        let mut results = Vec::new();
        let mut waiting = group.into_iter();
        while waiting.len() > 0 {
            let (pack, limits) = (pack.clone(), self.limits);
            let zipped;
            (zipped, waiting) = blocking(move || (zip_some(&mut waiting, &pack, &limits), waiting)).await;
            let uploads = stream::iter(zipped).map(|(reported, zip)| async move {
                if let Collected::Uploaded { upload_id, .. } = &reported.result {
                    self.worker.hub.upload(self.run, upload_id, zip.into()).await?;
                }
                Ok::<_, Stop>(reported)
            });
            results.extend(uploads.buffer_unordered(UPLOADS_AT_ONCE).try_collect::<Vec<_>>().await?);
        }
        Ok(results)
    }

    async fn report(&self, packages: Vec<Reported>) -> Result<(), Stop> {
        if !packages.is_empty() {
            self.worker.hub.report(self.run, &Report { commit: self.commit, packages }).await?;
        }
        Ok(())
    }
}

fn reported(package: &Package, result: Collected) -> Reported {
    Reported { path: package.path.clone(), result }
}

fn zip_some(
    waiting: &mut impl Iterator<Item = Admitted>,
    pack: &Pack,
    limits: &Limits,
) -> Vec<(Reported, Vec<u8>)> {
    let (mut zipped, mut bytes, mut scratch) = (Vec::new(), 0, Scratch::default());
    while bytes < ZIPPED_AT_ONCE
        && let Some(Admitted { package, upload_id }) = waiting.next()
    {
        let (result, zip) = match zip(&package, pack, limits, &mut scratch) {
            Ok(zip) => {
                (Collected::Uploaded { upload_id, size: zip.len() as u64, digest: Digest::of(&zip) }, zip)
            }
            Err(result) => (result, Vec::new()),
        };
        bytes += zip.len();
        zipped.push((reported(&package, result), zip));
    }
    zipped
}

fn zip(package: &Package, pack: &Pack, limits: &Limits, scratch: &mut Scratch) -> Result<Vec<u8>, Collected> {
    let checked = package.check_sizes(limits, |file| pack.size(&file.id));
    checked.map_err(|problem| Collected::Refused { reason: problem.to_string() })?;
    let mut entries = Vec::new();
    for file in &package.files {
        // The precheck has refused names that are not UTF-8.
        let path = str::from_utf8(&file.path).unwrap_or_default();
        let absent = || Collected::Unavailable { reason: format!("the host did not send `{path}`") };
        let blob = pack.blob(&file.id, scratch).ok_or_else(absent)?;
        let executable = file.mode == Mode::Executable;
        entries.push(Entry { path, executable, size: blob.size, crc32: blob.crc32, deflated: blob.deflated });
    }
    archive::write(&entries).map_err(|error| Collected::Unavailable { reason: error.to_string() })
}
