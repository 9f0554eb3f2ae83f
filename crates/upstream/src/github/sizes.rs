use std::collections::{BTreeMap, HashMap};

use headwater_core::git::{Leaf, ObjectId};
use serde::Deserialize;

use super::{Github, beneath};
use crate::git::Tree;
use crate::{Error, Result};

/// Past this, sizes are left unknown and counted while downloading, which spares the quota.
const MOST_CALLS: usize = 50;

#[derive(Deserialize)]
struct Listing {
    tree: Vec<Entry>,
    truncated: bool,
}

#[derive(Deserialize)]
struct Entry {
    sha: ObjectId,
    size: Option<u64>,
}

impl Github {
    /// The sizes of `files`, which are leaves of `tree`, by blob id. One call unless GitHub truncates it.
    ///
    /// Any that GitHub does not give are absent. Only a rate limit is an error.
    pub async fn sizes(&self, name: &str, tree: &Tree, files: Vec<&Leaf>) -> Result<HashMap<ObjectId, u64>> {
        let mut sizes = HashMap::new();
        let mut questions = vec![(files, true)];
        for _ in 0..MOST_CALLS {
            let Some((files, recursive)) = questions.pop() else { break };
            let folder = common_folder(&files);
            let Some(id) = tree.folders.get(folder) else { continue };
            let mut url = beneath(&self.api, &format!("repos/{name}/git/trees/{id}"));
            url.set_query(recursive.then_some("recursive=1"));
            let listing: Listing = match self.get(url).await {
                Ok(listing) => listing,
                Err(limit @ Error::RateLimited { .. }) => return Err(limit),
                Err(_) => continue,
            };
            // A size belongs to a blob, so even a truncated answer is true as far as it goes.
            sizes.extend(listing.tree.iter().filter_map(|entry| Some((entry.sha, entry.size?))));
            if listing.truncated && recursive {
                let mut by_subfolder = BTreeMap::<_, Vec<_>>::new();
                for file in files.into_iter().filter(|file| !sizes.contains_key(&file.id)) {
                    by_subfolder.entry(subfolder(&file.path, folder)).or_default().push(file);
                }
                questions
                    .extend(by_subfolder.into_iter().map(|(subfolder, files)| (files, subfolder.is_some())));
            }
        }
        Ok(sizes)
    }
}

/// The deepest folder that holds all of `files`.
fn common_folder<'a>(files: &[&'a Leaf]) -> &'a [u8] {
    let shared = files
        .iter()
        .map(|file| &file.path[..])
        .reduce(|shared, path| &shared[..shared.iter().zip(path).take_while(|(a, b)| a == b).count()]);
    let shared = shared.unwrap_or_default();
    &shared[..shared.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

/// The child of `folder` that leads to `path`; `None` if the file is directly in it.
fn subfolder<'a>(path: &'a [u8], folder: &[u8]) -> Option<&'a [u8]> {
    let end = path.iter().enumerate().skip(folder.len() + 1).find(|(_, byte)| **byte == b'/')?.0;
    Some(&path[..end])
}
