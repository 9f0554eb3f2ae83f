//! Fetches, uploads and reports the packages that the hub wants.

use std::collections::HashMap;
use std::sync::Arc;

use bytesize::ByteSize;
use futures_util::{StreamExt, TryStreamExt, stream};
use headwater_core::git::{Leaf, Mode, ObjectId};
use headwater_core::{blocking, path};
use headwater_protocol::work::{Collected, Paths, Report, Reported};
use headwater_skill::{LONGEST_LICENCE, Limits, Package, is_licence_file};
use headwater_upstream::Error;
use headwater_upstream::git::{Pack, Room, Tree};
use itertools::Itertools;
use tokio::sync::SemaphorePermit;
use tokio::task::JoinSet;

use crate::connect::{Host, Repository};
use crate::stop::Stop;
use crate::zip::{Admitted, reported, zip_some};
use crate::{Worker, batch};

const UPLOADS_AT_ONCE: usize = 8;

#[derive(Clone)]
pub(crate) struct Collector {
    pub worker: Arc<Worker>,
    pub repository: Arc<Repository>,
    pub run: i64,
    pub commit: ObjectId,
    pub limits: Limits,
    /// Every blob of the commit, from a host that cannot leave them out.
    pub whole: Option<Arc<Pack>>,
    /// The licence at the repository's root.
    pub licence: Option<Arc<str>>,
}

/// The most that a file takes in a pack, if it does not compress at all.
fn packed(size: u64) -> u64 {
    size + size / 64 + 128
}

impl Collector {
    pub async fn collect(mut self, packages: Vec<Package>, tree: &Tree) -> Result<(), Stop> {
        if packages.is_empty() {
            return Ok(());
        }
        let sizes;
        (sizes, self.licence) =
            tokio::try_join!(self.sizes(&packages, tree), self.root_licence(tree))?;
        let size_of = |file: &Leaf| sizes.get(&file.id).copied();
        let (mut fitting, mut refused) = (Vec::new(), Vec::new());
        for package in packages {
            let needs = package
                .files
                .iter()
                .map(|file| size_of(file).map(packed))
                .sum::<Option<u64>>();
            match package.check_sizes(&self.limits, size_of) {
                Ok(()) => fitting.push((package, needs)),
                Err(problem) => refused.push(reported(
                    &package,
                    Collected::Refused {
                        reason: problem.to_string(),
                    },
                )),
            }
        }
        self.report(refused).await?;

        // Admission comes just before each download, so a pause or a full backlog stops the rest.
        let (mut batches, mut running) = (
            batch::split(fitting, self.worker.disk.room()).into_iter(),
            JoinSet::new(),
        );
        loop {
            for batch in batches.by_ref().take(batch::IN_FLIGHT - running.len()) {
                running.spawn(self.clone().collect_batch(batch));
            }
            match running.join_next().await {
                Some(result) => result.map_err(Stop::needs_attention)??,
                None => return Ok(()),
            }
        }
    }

    /// Fetched on its own, so that an oversize one fails no package.
    async fn root_licence(&self, tree: &Tree) -> Result<Option<Arc<str>>, Stop> {
        let is_licence = |file: &&Leaf| {
            file.path.len() < 40 && file.mode != Mode::Symlink && is_licence_file(&file.path)
        };
        let Some(file) = tree.leaves.iter().find(is_licence) else {
            return Ok(None);
        };
        let pack = match &self.whole {
            Some(pack) => pack.clone(),
            None => {
                let Some(room) = self.worker.disk.reserve(self.run, 1, LONGEST_LICENCE).await
                else {
                    return Ok(None);
                };
                match self
                    .repository
                    .remote
                    .blobs(
                        &[file.id],
                        Room {
                            object_size: LONGEST_LICENCE,
                            ..self.room(room.bytes)
                        },
                    )
                    .await
                {
                    Err(error) if error.may_be_one_objects_fault() => return Ok(None),
                    pack => Arc::new(pack?),
                }
            }
        };
        let fits = pack
            .size(&file.id)
            .is_some_and(|size| size <= LONGEST_LICENCE);
        let text = if fits { pack.content(&file.id) } else { None };
        Ok(text.map(|text| String::from_utf8_lossy(&text).into()))
    }

    /// Only GitHub tells sizes ahead of a download.
    async fn sizes(
        &self,
        packages: &[Package],
        tree: &Tree,
    ) -> Result<HashMap<ObjectId, u64>, Stop> {
        let Host::Github { api, name } = &self.repository.host else {
            return Ok(HashMap::new());
        };
        let in_tree = |package: &Package, file: &Leaf| Leaf {
            path: path::join(&package.path, &path::from_bytes(&file.path)).into(),
            ..*file
        };
        let files = packages
            .iter()
            .flat_map(|p| p.files.iter().map(move |file| in_tree(p, file)))
            .collect_vec();

        Ok(api.sizes(name, tree, files.iter().collect()).await?)
    }

    async fn collect_batch(self, packages: Vec<(Package, Option<u64>)>) -> Result<(), Stop> {
        let paths = Paths {
            commit: self.commit,
            paths: packages
                .iter()
                .map(|(package, _)| package.path.clone())
                .collect(),
        };
        let admissions = self.worker.hub.admit(self.run, &paths).await?;
        let mut ids: HashMap<_, _> = admissions
            .into_iter()
            .map(|one| (one.path.clone(), one))
            .collect();
        let admitted = packages.into_iter().filter_map(|(package, needs)| {
            Some(Admitted {
                admission: ids.remove(&package.path)?,
                package,
                needs,
            })
        });

        let mut groups = vec![admitted.collect_vec()];
        while let Some(group) = groups.pop().filter(|group| !group.is_empty()) {
            // Halve it until the package at fault is alone.
            if let Some(mut group) = self.collect_group(group).await? {
                let half = group.split_off(group.len() / 2);
                groups.extend([half, group]);
            }
        }
        Ok(())
    }

    /// Gives the group back if it is too large to fetch at once, or one of its packages is at fault.
    async fn collect_group(&self, group: Vec<Admitted>) -> Result<Option<Vec<Admitted>>, Stop> {
        if let Some(pack) = &self.whole {
            return self.send(pack.clone(), group, None).await.map(|()| None);
        }
        let needs = group.iter().map(|one| one.needs).sum::<Option<u64>>();
        let cap = if group.len() == 1 {
            self.limits.packed_size()
        } else {
            self.limits.with_overhead(batch::MOST_BYTES)
        };
        // Held until the receipt.
        let reservation = self
            .worker
            .disk
            .reserve(
                self.run,
                needs.unwrap_or(1),
                needs.map_or(cap, |needs| needs + 1024),
            )
            .await;
        let room = reservation
            .as_ref()
            .map_or(0, |reservation| reservation.bytes);
        // After the room, which is the order that `send` takes them in.
        let turn = self.turn_for(needs).await;
        let blobs = group
            .iter()
            .flat_map(|one| &one.package.files)
            .map(|file| file.id)
            .unique()
            .collect_vec();
        let fetched = if room == 0 {
            Err(Error::TooLarge(0))
        } else {
            self.repository.remote.blobs(&blobs, self.room(room)).await
        };
        match (fetched, &group[..]) {
            (Ok(pack), _) => self.send(pack.into(), group, turn).await?,
            (Err(error), _) if !error.may_be_one_objects_fault() => return Err(error.into()),
            (Err(Error::NoSuchObject(_)), _)
                if self
                    .repository
                    .remote
                    .lacks(self.commit, self.room(room))
                    .await =>
            {
                return Err(Stop::CommitGone);
            }
            (Err(error), [alone]) => {
                self.report(vec![reported(
                    &alone.package,
                    self.blame(alone, error, room).await?,
                )])
                .await?
            }
            (Err(_), _) => return Ok(Some(group)),
        }
        Ok(None)
    }

    fn room(&self, pack_size: u64) -> Room<'_> {
        Room {
            folder: self.worker.workspace.folder(),
            pack_size,
            object_size: self.limits.file_size,
        }
    }

    /// Says why a package could not be fetched on its own in `room`. If it breaks a limit, finds the file.
    async fn blame(
        &self,
        Admitted { package, needs, .. }: &Admitted,
        error: Error,
        room: u64,
    ) -> Result<Collected, Stop> {
        if !matches!(error, Error::TooLarge(_)) {
            let absent = package
                .files
                .iter()
                .find(|file| matches!(error, Error::NoSuchObject(id) if id == file.id));
            let what = absent.map_or("it".into(), |file| {
                format!("`{}`", path::from_bytes(&file.path))
            });
            return Ok(Collected::Unavailable {
                reason: format!("cannot fetch {what}: {error}"),
            });
        }
        let (mut sizes, one_file) = (
            HashMap::new(),
            self.limits.with_overhead(self.limits.file_size),
        );
        for file in package
            .files
            .iter()
            .filter(|_| needs.is_none() && one_file <= room)
        {
            let size = match self
                .repository
                .remote
                .blobs(&[file.id], self.room(one_file))
                .await
            {
                Err(Error::TooLarge(_)) => Some(u64::MAX),
                pack => pack?.size(&file.id),
            };
            sizes.insert(file.id, size);
            if let Err(problem) = package.check_sizes(&self.limits, |file| *sizes.get(&file.id)?) {
                return Ok(Collected::Refused {
                    reason: problem.to_string(),
                });
            }
        }
        let what = needs.map_or_else(
            || format!("it needs over {}", ByteSize(room)),
            |needs| format!("it needs {}", ByteSize(needs)),
        );
        Ok(Collected::Blocked {
            reason: self.worker.disk.shortage(&what),
            needs: needs.unwrap_or(room + 1),
        })
    }

    async fn turn_for(&self, size: Option<u64>) -> Option<SemaphorePermit<'_>> {
        size.filter(|size| *size > batch::MOST_BYTES)?;
        self.worker.large_package.acquire().await.ok()
    }

    async fn send(
        &self,
        pack: Arc<Pack>,
        group: Vec<Admitted>,
        turn: Option<SemaphorePermit<'_>>,
    ) -> Result<(), Stop> {
        let size_of = |one: &Admitted| {
            one.package
                .files
                .iter()
                .filter_map(|file| pack.size(&file.id))
                .fold(0, u64::saturating_add)
        };
        let _large = match turn {
            None => self.turn_for(group.iter().map(size_of).max()).await,
            taken => taken,
        };
        let mut results = Vec::new();
        let mut waiting = group.into_iter();
        while waiting.len() > 0 {
            let _turn = self.worker.zipping.acquire().await;
            let (pack, limits) = (pack.clone(), self.limits);
            let zipped;
            (zipped, waiting) =
                blocking(move || (zip_some(&mut waiting, &pack, &limits), waiting)).await;
            let uploads = stream::iter(zipped).map(|(reported, admission, zip)| async move {
                if matches!(reported.result, Collected::Uploaded { .. }) {
                    self.worker
                        .hub
                        .upload(self.run, &admission, zip.into())
                        .await?;
                }
                Ok::<_, Stop>(reported)
            });
            results.extend(
                uploads
                    .buffer_unordered(UPLOADS_AT_ONCE)
                    .try_collect::<Vec<_>>()
                    .await?,
            );
        }
        self.report(results).await
    }

    async fn report(&self, packages: Vec<Reported>) -> Result<(), Stop> {
        if !packages.is_empty() {
            self.worker
                .hub
                .report(
                    self.run,
                    &Report {
                        commit: self.commit,
                        packages,
                        licence: self.licence.as_deref().map(Into::into),
                    },
                )
                .await?;
        }
        Ok(())
    }
}
