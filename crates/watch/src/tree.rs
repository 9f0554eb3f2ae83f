//! The `tree` source: one commit's files, without a clone.

use std::collections::HashMap;
use std::sync::Arc;

use headwater_core::git::{Mode, ObjectId};
use headwater_core::{Credentials, Subtrees, Time, path};
use headwater_upstream::git::{LocalRepository, Pack, Remote, Room, Tree};
use headwater_upstream::github::Github;
use headwater_upstream::{Address, Place};
use itertools::Itertools;

use crate::Watch;
use crate::cache::Label;
use crate::cursor::Origin;

const LARGEST_DOWNLOAD: u64 = 2 << 30;
const LARGEST_FILE: u64 = 256 << 20;

pub(crate) struct Repository {
    remote: Remote,
    /// As the rules give it, without credentials.
    name: String,
    github: Option<Github>,
    pub local: Option<LocalRepository>,
}

pub(crate) struct Listing {
    pub repository: Repository,
    pub origin: Origin,
    pub committed_at: Option<Time>,
    /// Sorted by path.
    pub files: Vec<(String, ObjectId)>,
    /// Folders whose content is unknown.
    pub unread: Vec<String>,
    /// Their files live in another repository.
    submodules: Vec<String>,
    at_hand: Option<Arc<Pack>>,
}

impl Listing {
    pub fn blob(&self, path: &str) -> Option<ObjectId> {
        self.files
            .binary_search_by(|(file, _)| file.as_str().cmp(path))
            .ok()
            .map(|place| self.files[place].1)
    }

    /// Whether a file at `path` would have been listed.
    pub fn covers(&self, path: &str) -> bool {
        [&self.unread, &self.submodules]
            .iter()
            .all(|unread| Subtrees { unread }.contains(path))
    }
}

impl Watch {
    pub(crate) fn repository(&self) -> Result<Repository, String> {
        let typed = self.rules.sources.tree.repo.trim();
        let beside = self.folder.join(&*shellexpand::tilde(typed));
        let text = match Address::is_path(typed) && !std::path::Path::new(typed).exists()
            || beside.exists()
        {
            true => std::path::absolute(beside)
                .map_err(|error| error.to_string())?
                .display()
                .to_string(),
            false => typed.into(),
        };
        let Address { place, credentials } =
            Address::parse(&text, &self.surroundings.github.server).map_err(|e| e.to_string())?;
        Ok(match place {
            Place::Github(name) => {
                let github = self.surroundings.github.clone().signed_in_with(credentials);
                Repository {
                    remote: github.remote(&name),
                    name: name.to_lowercase(),
                    github: Some(github),
                    local: None,
                }
            }
            Place::Git(url) => {
                let token = self.surroundings.git_token.clone();
                let credentials = credentials.or(token.map(|password| Credentials {
                    user: "git".to_owned().into(),
                    password,
                }));
                let name = url.as_str().trim_end_matches(".git").into();
                Repository {
                    remote: Remote::http(url, credentials),
                    name,
                    github: None,
                    local: None,
                }
            }
            Place::Local(path) => {
                let local = LocalRepository::open(&path).map_err(|error| error.to_string())?;
                let name = typed.trim_end_matches('/').into();
                Repository {
                    remote: Remote::local(local.clone()),
                    name,
                    github: None,
                    local: Some(local),
                }
            }
        })
    }

    /// One request if the commit is the one in the cache.
    pub(crate) async fn read_tree(&self) -> Result<Listing, String> {
        let repository = self.repository()?;
        let branch = self.rules.sources.tree.branch.as_deref();
        let unborn = || {
            branch.map_or("its default branch has no commit".into(), |name| {
                format!("it has no branch `{name}`")
            })
        };
        let head = self
            .within(1, repository.remote.head(branch))
            .await?
            .ok_or_else(unborn)?;

        let cached = self.cached_outline();
        let current = cached
            .as_ref()
            .filter(|(label, _)| label.commit == head.commit);
        let (tree, github_id) = match current.and_then(|(label, outline)| {
            Some((Tree::from_outline(outline, label.commit)?, label.github_id))
        }) {
            Some(known) => known,
            None => {
                let folder = std::env::temp_dir();
                let room = Room {
                    folder: &folder,
                    pack_size: LARGEST_DOWNLOAD,
                    object_size: LARGEST_FILE,
                };
                let fetch = async {
                    match cached.as_ref().filter(|_| current.is_none()) {
                        Some((older, outline)) => {
                            repository
                                .remote
                                .tree_since(head.commit, (older.commit, outline), room)
                                .await
                        }
                        None => repository.remote.tree(head.commit, room).await,
                    }
                };
                let (tree, github_id) =
                    tokio::join!(self.within(10, fetch), self.github_id(&repository));
                let tree = tree?;
                self.cache_outline(
                    &Label {
                        commit: head.commit,
                        github_id,
                    },
                    &tree.outline,
                );
                (tree, github_id)
            }
        };

        let text = |bytes: Vec<u8>| {
            String::from_utf8(bytes).unwrap_or_else(|error| path::from_bytes(error.as_bytes()))
        };
        let (mut files, mut submodules) = (Vec::with_capacity(tree.leaves.len()), Vec::new());
        for leaf in tree.leaves {
            if leaf.mode == Mode::Submodule {
                submodules.push(text(leaf.path))
            } else {
                files.push((text(leaf.path), leaf.id))
            }
        }
        files.sort_by(|a, b| a.0.cmp(&b.0));
        files.dedup_by(|a, b| a.0 == b.0);
        Ok(Listing {
            origin: Origin {
                repo: repository.name.clone(),
                branch: head.branch,
                github_id,
                first_commit: None,
            },
            repository,
            committed_at: tree.committed_at,
            files,
            unread: tree
                .unread
                .iter()
                .map(|folder| path::from_bytes(folder))
                .collect(),
            submodules,
            at_hand: tree.blobs,
        })
    }

    /// Git works without the API, so if that is limited or down, the name has to do.
    async fn github_id(&self, repository: &Repository) -> Option<u64> {
        Some(
            self.within(
                1,
                repository
                    .github
                    .as_ref()?
                    .repository_named(&repository.name),
            )
            .await
            .ok()?
            .id,
        )
    }

    /// The content of each blob, or why it cannot be had.
    pub(crate) async fn contents(
        &self,
        listing: &Listing,
        ids: &[ObjectId],
    ) -> HashMap<ObjectId, Result<Vec<u8>, String>> {
        let at_hand = ids
            .iter()
            .filter_map(|id| Some((*id, Ok(listing.at_hand.as_ref()?.content(id)?))));
        let mut contents: HashMap<_, _> = at_hand.collect();
        let rest = ids
            .iter()
            .copied()
            .filter(|id| !contents.contains_key(id))
            .unique()
            .collect_vec();
        contents.extend(self.download(&listing.repository, rest).await);
        contents
    }

    pub(crate) async fn download(
        &self,
        repository: &Repository,
        ids: Vec<ObjectId>,
    ) -> Vec<(ObjectId, Result<Vec<u8>, String>)> {
        let folder = std::env::temp_dir();
        let room = Room {
            folder: &folder,
            pack_size: LARGEST_DOWNLOAD,
            object_size: LARGEST_FILE,
        };
        let mut groups = headwater_core::Groups::new(ids);
        let mut contents = Vec::new();
        while let Some(group) = groups.next() {
            let attempt = async {
                match repository.remote.blobs(&group, room).await {
                    Err(error) if group.len() > 1 && error.may_be_one_objects_fault() => Ok(None),
                    pack => pack.map(Some),
                }
            };
            match self.within(10, attempt).await {
                Ok(Some(pack)) => {
                    let absent = || "the host did not send it, or it is over 256 MiB".into();
                    contents.extend(
                        group
                            .iter()
                            .map(|id| (*id, pack.content(id).ok_or_else(absent))),
                    );
                }
                Ok(None) => groups.halve(group),
                Err(why) => contents.extend(group.iter().map(|id| (*id, Err(why.clone())))),
            }
        }
        contents
    }
}
