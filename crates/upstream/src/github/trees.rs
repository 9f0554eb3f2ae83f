//! GitHub's listings of trees, which give sizes and can read around a damaged subtree.

use std::collections::{BTreeMap, HashMap};

use headwater_core::git::{Leaf, ObjectId};
use serde::Deserialize;

use super::Github;
use crate::git::{Entry, Tree};
use crate::http::beneath;
use crate::{Error, Result};

/// Past this, sizes are left unknown and counted while downloading, which spares the quota.
const MOST_CALLS: usize = 50;

#[derive(Deserialize)]
struct Listing {
    tree: Vec<Listed>,
    truncated: bool,
}

#[derive(Deserialize)]
struct Listed {
    path: String,
    mode: String,
    sha: ObjectId,
    size: Option<u64>,
}

/// How much of a folder to list.
#[derive(Clone, Copy, PartialEq)]
enum Depth {
    OneLevel,
    Recursive,
}

/// Files whose sizes one listing should give.
struct Question<'a> {
    files: Vec<&'a Leaf>,
    depth: Depth,
}

impl Github {
    /// The sizes of `files`, which are leaves of `tree`, by blob id. One call unless GitHub
    /// truncates it.
    ///
    /// Any that GitHub does not give are absent. Only a rate limit is an error.
    pub async fn sizes(
        &self,
        name: &str,
        tree: &Tree,
        files: Vec<&Leaf>,
    ) -> Result<HashMap<ObjectId, u64>> {
        let mut sizes = HashMap::new();
        let mut questions = vec![Question {
            files,
            depth: Depth::Recursive,
        }];
        for _ in 0..MOST_CALLS {
            let Some(Question { files, depth }) = questions.pop() else {
                break;
            };
            let folder = common_folder(&files);
            let Some(id) = tree.folders.get(folder) else {
                continue;
            };
            let Some(listing) = self.listing(name, *id, depth).await? else {
                continue;
            };
            // A size belongs to a blob, so even a truncated answer is true as far as it goes.
            sizes.extend(
                listing
                    .tree
                    .iter()
                    .filter_map(|entry| Some((entry.sha, entry.size?))),
            );
            if listing.truncated && depth == Depth::Recursive {
                let mut by_subfolder = BTreeMap::<_, Vec<_>>::new();
                for file in files
                    .into_iter()
                    .filter(|file| !sizes.contains_key(&file.id))
                {
                    by_subfolder
                        .entry(subfolder(&file.path, folder))
                        .or_default()
                        .push(file);
                }
                for (subfolder, files) in by_subfolder {
                    let depth = match subfolder {
                        Some(_) => Depth::Recursive,
                        None => Depth::OneLevel,
                    };
                    questions.push(Question { files, depth });
                }
            }
        }
        Ok(sizes)
    }

    /// One folder's entries, if GitHub gives all of them.
    pub(crate) async fn entries(&self, name: &str, tree: ObjectId) -> Result<Option<Vec<Entry>>> {
        let whole = self
            .listing(name, tree, Depth::OneLevel)
            .await?
            .filter(|listing| !listing.truncated);
        Ok(whole.and_then(|listing| {
            listing
                .tree
                .iter()
                .map(|e| Entry::new(e.path.as_bytes(), &e.mode, e.sha))
                .collect()
        }))
    }

    async fn listing(&self, name: &str, tree: ObjectId, depth: Depth) -> Result<Option<Listing>> {
        let mut url = beneath(&self.api, &format!("repos/{name}/git/trees/{tree}"));
        url.set_query((depth == Depth::Recursive).then_some("recursive=1"));
        match self.get(url).await {
            Err(limit @ Error::RateLimited { .. }) => Err(limit),
            listing => Ok(listing.ok()),
        }
    }
}

/// The deepest folder that holds all of `files`.
fn common_folder<'a>(files: &[&'a Leaf]) -> &'a [u8] {
    let shared = files
        .iter()
        .map(|file| &file.path[..])
        .reduce(|shared, path| {
            &shared[..shared.iter().zip(path).take_while(|(a, b)| a == b).count()]
        });
    let shared = shared.unwrap_or_default();
    &shared[..shared.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

/// The child of `folder` that leads to `path`; `None` if the file is directly in it.
fn subfolder<'a>(path: &'a [u8], folder: &[u8]) -> Option<&'a [u8]> {
    let end = (folder.len() + 1..path.len()).find(|&at| path[at] == b'/')?;
    Some(&path[..end])
}
