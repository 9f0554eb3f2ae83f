//! Fetches the packages that the hub wants.

use std::collections::HashMap;
use std::sync::Arc;

use bytesize::ByteSize;
use headwater_core::git::{Leaf, Mode, ObjectId};
use headwater_core::{Groups, path};
use headwater_protocol::work::{Collected, Paths};
use headwater_skill::archive::AtHand;
use headwater_skill::plugin::ENTRY;
use headwater_skill::{LONGEST_LICENCE, Limits, Package, PackageKind, Problem, is_licence_file};
use headwater_upstream::Error;
use headwater_upstream::git::{Pack, Room, Tree};
use itertools::Itertools;
use tokio::task::JoinSet;

use crate::batch::{self, Admitted, Wanted};
use crate::connect::{Origin, Repository};
use crate::disk::{Holder, Reservation};
use crate::earlier;
use crate::send::Sender;
use crate::stop::Stop;
use crate::worker::Worker;
use crate::zip::{Files, reported};

/// The repository's side of collecting one commit.
#[derive(Clone)]
pub(crate) struct Collector {
    pub worker: Arc<Worker>,
    pub repository: Arc<Repository>,
    pub sender: Sender,
    pub holder: Holder,
    pub limits: Limits,
    /// Every blob of the commit, from a host that cannot leave them out.
    pub whole: Option<Arc<Pack>>,
}

/// How fetching a group of packages went.
enum Attempt {
    /// Each of them has been reported.
    Settled,
    /// They are too large to fetch at once, or one of them is at fault.
    NeedsHalving(Vec<Admitted>),
}

/// The most that a file takes in a pack, if it does not compress at all.
fn packed(size: u64) -> u64 {
    size + size / 64 + 128
}

fn refused(problem: Problem) -> Collected {
    Collected::Refused {
        reason: problem.to_string(),
    }
}

impl Collector {
    pub async fn collect(mut self, packages: Vec<Package>, tree: &Tree) -> Result<(), Stop> {
        if packages.is_empty() {
            return Ok(());
        }
        let (sizes, licence) =
            tokio::try_join!(self.sizes(&packages, tree), self.root_licence(tree))?;
        self.sender.licence = licence;

        let size_of = |file: &Leaf| sizes.get(&file.id).copied();
        let mut fitting = Vec::new();
        let mut oversize = Vec::new();
        for package in packages {
            match package.check_sizes(&self.limits, size_of) {
                Ok(()) => fitting.push(Wanted {
                    needs: package
                        .files
                        .iter()
                        .map(|file| size_of(file).map(packed))
                        .sum(),
                    package,
                }),
                Err(problem) => oversize.push(reported(&package, refused(problem))),
            }
        }
        self.sender.report(oversize).await?;

        let mut batches = batch::split(fitting, self.worker.disk.room()).into_iter();
        let mut running = JoinSet::new();
        loop {
            for batch in batches.by_ref().take(batch::IN_FLIGHT - running.len()) {
                running.spawn(self.clone().collect_batch(batch));
            }
            let Some(joined) = running.join_next().await else {
                return Ok(());
            };
            let collected = joined.map_err(Stop::needs_attention)?;
            collected?;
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
        let text_in = |pack: &Pack| {
            pack.size(&file.id)
                .filter(|size| *size <= LONGEST_LICENCE)?;
            Some(String::from_utf8_lossy(&pack.content(&file.id)?).into())
        };
        if let Some(pack) = &self.whole {
            return Ok(text_in(pack));
        }
        let Some(reservation) = self.reserve(1, LONGEST_LICENCE).await else {
            return Ok(None);
        };
        let room = Room {
            object_size: LONGEST_LICENCE,
            ..self.room(reservation.bytes())
        };
        match self.repository.remote.blobs(&[file.id], room).await {
            Err(error) if error.may_be_one_objects_fault() => Ok(None),
            pack => Ok(text_in(&pack?)),
        }
    }

    /// Only GitHub tells sizes ahead of a download.
    async fn sizes(
        &self,
        packages: &[Package],
        tree: &Tree,
    ) -> Result<HashMap<ObjectId, u64>, Stop> {
        let Origin::Github { api, name } = &self.repository.origin else {
            return Ok(HashMap::new());
        };
        let mut files = Vec::new();
        let mut of_entries = Vec::new();
        for package in packages {
            let is_made = |file: &&Leaf| package.entry.is_some() && file.path == ENTRY.as_bytes();
            let made = package
                .files
                .iter()
                .find(is_made)
                .zip(package.entry.as_ref());
            of_entries.extend(made.map(|(file, text)| (file.id, text.len() as u64)));
            files.extend(
                package
                    .files
                    .iter()
                    .filter(|file| !is_made(file))
                    .map(|file| Leaf {
                        path: package.origin_of(file).into(),
                        ..*file
                    }),
            );
        }
        let mut sizes = api.sizes(name, tree, files.iter().collect()).await?;
        sizes.extend(of_entries);
        Ok(sizes)
    }

    async fn collect_batch(self, batch: Vec<Wanted>) -> Result<(), Stop> {
        let mut groups = Groups::new(self.admit(batch).await?);
        while let Some(group) = groups.next() {
            if let Attempt::NeedsHalving(group) = self.collect_group(group).await? {
                groups.halve(group);
            }
        }
        Ok(())
    }

    /// Admission comes just before each download, so a pause or a full backlog stops the rest.
    async fn admit(&self, batch: Vec<Wanted>) -> Result<Vec<Admitted>, Stop> {
        let paths = Paths {
            commit: self.sender.commit,
            paths: batch.iter().map(|one| one.package.path.clone()).collect(),
        };
        let admissions = self.worker.hub.admit(self.sender.run, &paths).await?;
        let mut by_path: HashMap<_, _> = admissions
            .into_iter()
            .map(|admission| (admission.path.clone(), admission))
            .collect();
        let admitted = batch.into_iter().filter_map(|wanted| {
            Some(Admitted {
                admission: by_path.remove(&wanted.package.path)?,
                package: wanted.package,
                needs: wanted.needs,
            })
        });
        Ok(admitted.collect())
    }

    async fn collect_group(&self, group: Vec<Admitted>) -> Result<Attempt, Stop> {
        if let Some(pack) = &self.whole {
            let files = Files {
                pack: Some(pack.clone()),
                at_hand: earlier::entries_of(&self.sender, &group)?,
            };
            self.sender.send(files, group).await?;
            return Ok(Attempt::Settled);
        }
        let needs: Option<u64> = group.iter().map(|one| one.needs).sum();
        let kinds = group.iter().map(|one| PackageKind::at(&one.package.path));
        let limits = self.limits.of(kinds.max().unwrap_or_default());
        let most = match needs {
            Some(needs) => needs + 1024,
            None if group.len() == 1 => limits.packed_size(),
            None => limits.with_overhead(batch::MOST_BYTES),
        };
        // The room and the turn are both held until the receipt.
        let reservation = self.reserve(needs.unwrap_or(1), most).await;
        let room = reservation.as_ref().map_or(0, Reservation::bytes);
        let _large_turn = if needs.is_some_and(|needs| needs > batch::MOST_BYTES) {
            self.worker.large_download.acquire().await.ok()
        } else {
            None
        };
        let at_hand = earlier::files_of(&self.sender, &group).await?;
        match self.fetch(&group, at_hand, room).await {
            Ok(files) => self.sender.send(files, group).await?,
            Err(error) if !error.may_be_one_objects_fault() => return Err(error.into()),
            Err(Error::NoSuchObject(_)) if self.is_commit_gone(room).await => {
                return Err(Stop::CommitGone);
            }
            Err(error) => {
                let [alone] = &group[..] else {
                    return Ok(Attempt::NeedsHalving(group));
                };
                let result = self.blame(alone, error, room).await?;
                self.sender
                    .report(vec![reported(&alone.package, result)])
                    .await?;
            }
        }
        Ok(Attempt::Settled)
    }

    async fn fetch(&self, group: &[Admitted], at_hand: AtHand, room: u64) -> Result<Files, Error> {
        if room == 0 {
            return Err(Error::TooLarge(0));
        }
        let files = group.iter().flat_map(|one| &one.package.files);
        let lacking = files
            .map(|file| file.id)
            .filter(|id| at_hand.size(id).is_none());
        let lacking = lacking.unique().collect_vec();
        let mut pack = None;
        if !lacking.is_empty() {
            pack = Some(
                self.repository
                    .remote
                    .blobs(&lacking, self.room(room))
                    .await?
                    .into(),
            );
        }
        Ok(Files { pack, at_hand })
    }

    async fn is_commit_gone(&self, room: u64) -> bool {
        let remote = &self.repository.remote;
        remote.lacks(self.sender.commit, self.room(room)).await
    }

    async fn reserve(&self, least: u64, most: u64) -> Option<Reservation> {
        self.worker.disk.reserve(&self.holder, least, most).await
    }

    fn room(&self, pack_size: u64) -> Room<'_> {
        Room {
            folder: self.worker.workspace.folder(),
            pack_size,
            object_size: self.limits.file_size,
        }
    }

    /// Says why a package could not be fetched on its own in `room`.
    async fn blame(&self, alone: &Admitted, error: Error, room: u64) -> Result<Collected, Stop> {
        if !matches!(error, Error::TooLarge(_)) {
            let is_absent =
                |file: &&Leaf| matches!(error, Error::NoSuchObject(id) if id == file.id);
            let what = match alone.package.files.iter().find(is_absent) {
                Some(file) => format!("`{}`", path::from_bytes(&file.path)),
                None => "it".into(),
            };
            return Ok(Collected::Unavailable {
                reason: format!("cannot fetch {what}: {error}"),
            });
        }
        if alone.needs.is_none()
            && let Some(problem) = self.find_oversize_file(&alone.package, room).await?
        {
            return Ok(refused(problem));
        }
        let what = match alone.needs {
            Some(needs) => format!("it needs {}", ByteSize(needs)),
            None => format!("it needs over {}", ByteSize(room)),
        };
        Ok(Collected::Blocked {
            reason: self.worker.disk.shortage(&what),
            needs: alone.needs.unwrap_or(room + 1),
        })
    }

    /// Fetches a package's files one by one, until one of them breaks a limit.
    async fn find_oversize_file(
        &self,
        package: &Package,
        room: u64,
    ) -> Result<Option<Problem>, Stop> {
        let one_file = self.limits.with_overhead(self.limits.file_size);
        if one_file > room {
            return Ok(None);
        }
        let remote = &self.repository.remote;
        let mut sizes = HashMap::new();
        for file in package
            .files
            .iter()
            .filter(|file| file.path != ENTRY.as_bytes())
        {
            let size = match remote.blobs(&[file.id], self.room(one_file)).await {
                Err(Error::TooLarge(_)) => Some(u64::MAX),
                pack => pack?.size(&file.id),
            };
            sizes.insert(file.id, size);
            if let Err(problem) = package.check_sizes(&self.limits, |file| *sizes.get(&file.id)?) {
                return Ok(Some(problem));
            }
        }
        Ok(None)
    }
}
