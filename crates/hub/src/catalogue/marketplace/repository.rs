//! Brings a marketplace's git repository up to date with a list of plugins.
//!
//! Its one commit has no parent and a fixed date. So every hub makes the same one, and no history
//! keeps what was yanked.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use headwater_core::{Digest, Share, blocking};
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_skill::{Limits, are_portable};
use headwater_store::{Objects, Store, sql};
use serde::{Deserialize, Serialize};

use super::git::Marketplace;
use super::offer::{Offer, Renames};
use super::plugin::write_index;
use crate::catalogue::visible::Plugin;

const FOLDER: &str = "marketplaces";
const STATE: &str = "headwater.json";
/// Raise this when the same plugins could give another repository, so that each is made afresh.
const FORMAT: u32 = 4;
const IMPORTS_BETWEEN_REPACKS: u32 = 40;
/// For git's process, and the buffers that feed it.
const MEMORY: u64 = 24 << 20;

/// What the repository held after its last whole import.
#[derive(Default, Serialize, Deserialize)]
struct State {
    format: u32,
    tree: Option<String>,
    imports: u32,
    /// The stamp of each plugin that was given, by its slug.
    stamps: BTreeMap<String, Digest>,
    /// Those among them that would break a clone.
    left_out: HashSet<String>,
    #[serde(default)]
    renames: Renames,
}

/// The turn to update one marketplace. It holds a share, so its owner must take no other.
pub(super) struct Repository {
    name: String,
    marketplace: Marketplace,
    objects: Objects,
    state: State,
    /// Keeps out other processes.
    _lock: File,
    _share: Share,
}

/// The repository of this name, whether or not it is up to date.
pub fn locate(store: &Store, name: &str) -> Marketplace {
    Marketplace {
        folder: store.cache.join(FOLDER).join(name),
    }
}

/// Deletes this machine's repositories if anything has been purged since it last did. They keep
/// the objects of earlier commits, and each is made again when it is asked for.
pub(crate) async fn forget_purged(store: &Store) -> Result<()> {
    let count = sql!("SELECT COUNT(*) FROM contents WHERE purged");
    let purges: u64 = store.db.read().await?.one(count).await?;
    if purges == 0 {
        return Ok(());
    }
    let all = store.cache.join(FOLDER);
    let forget = move || {
        let mark = all.join(format!("after-{purges}.purges"));
        if mark.exists() {
            return Ok(());
        }
        fs::create_dir_all(&all)?;
        for entry in fs::read_dir(&all)? {
            let folder = entry?.path();
            let Some(_turn) = folder.is_dir().then(|| take_turn(&folder)).transpose()? else {
                continue;
            };
            // Another process may have had the turn before.
            if folder.exists() {
                fs::remove_dir_all(&folder)?;
            }
        }
        fs::write(mark, "")
    };
    let failed = |cause: io::Error| format!("cannot delete the marketplaces: {cause}");
    let forgotten = blocking(forget).await;
    forgotten.map_err(|cause| ErrorKind::Unavailable.error(failed(cause)))
}

/// Keeps other processes out of a repository, until the file is dropped.
fn take_turn(folder: &Path) -> io::Result<File> {
    let lock = File::create(folder.with_extension("lock"))?;
    lock.lock()?;
    Ok(lock)
}

impl Marketplace {
    /// The cache may be deleted at any time.
    pub fn is_built(&self) -> bool {
        self.state_file().exists()
    }

    fn state_file(&self) -> PathBuf {
        self.folder.join(STATE)
    }
}

impl Repository {
    /// Waits for the turn, and then for a share.
    pub async fn open(store: &Store, name: &str) -> Result<Self> {
        let marketplace = locate(store, name);
        let name = name.to_owned();
        let store = store.clone();
        let open = move || {
            fs::create_dir_all(&marketplace.folder)?;
            let lock = take_turn(&marketplace.folder)?;
            let share = store.budget.wait_blocking(MEMORY);
            Ok(Self {
                name,
                state: load_or_start_afresh(&marketplace)?,
                marketplace,
                objects: store.objects,
                _lock: lock,
                _share: share,
            })
        };
        blocking(open).await.map_err(failed)
    }

    /// The licences whose texts [`Self::update`] will need.
    pub fn licences_needed(&self, plugins: &[Plugin]) -> HashSet<Digest> {
        let stale = plugins.iter().filter(|plugin| !self.holds(plugin));
        stale.filter_map(|plugin| plugin.licence).collect()
    }

    /// Makes the repository hold exactly `offer`, but for plugins that would break a clone.
    pub async fn update(self, offer: Offer, licences: HashMap<Digest, String>) -> Result<()> {
        let import = move || self.import(offer, &licences);
        blocking(import).await.map_err(failed)
    }

    fn holds(&self, plugin: &Plugin) -> bool {
        self.state.stamps.get(&plugin.slug) == Some(&plugin.stamp())
    }

    fn import(&self, offer: Offer, licences: &HashMap<Digest, String>) -> io::Result<()> {
        let mut plugins = offer.plugins;
        // By bytes, which a database's collation need not be.
        plugins.sort_by(|a, b| a.slug.cmp(&b.slug));
        let stamps = plugins
            .iter()
            .map(|plugin| (plugin.slug.clone(), plugin.stamp()));
        let mut next = State {
            format: FORMAT,
            imports: self.state.imports + 1,
            stamps: stamps.collect(),
            renames: offer.renames,
            ..State::default()
        };
        let is_same = next.stamps == self.state.stamps && next.renames == self.state.renames;
        if self.state.tree.is_some() && is_same {
            return Ok(());
        }
        let mut git = self
            .marketplace
            .git()
            .args(["fast-import", "--quiet", "--force", "--done", "--depth=0"])
            .stdin(Stdio::piped())
            .spawn()?;
        let written = git.stdin.take().map_or(Ok(()), |stdin| {
            let mut stream = BufWriter::with_capacity(256 << 10, stdin);
            let bundle = offer.bundle.as_deref();
            self.write_commit(&mut stream, &plugins, bundle, licences, &mut next)?;
            stream.flush()
        });
        let status = git.wait()?;
        written?;
        if !status.success() {
            let complaint = format!("`git fast-import` ended with {status}");
            return Err(io::Error::other(complaint));
        }
        next.tree = Some(self.marketplace.tree()?);
        if next.imports.is_multiple_of(IMPORTS_BETWEEN_REPACKS) {
            self.marketplace
                .run(&["repack", "-adq", "--no-write-bitmap-index"])?;
        }
        fs::write(self.marketplace.state_file(), serde_json::to_vec(&next)?)
    }

    /// Starts from the last tree, and writes what differs. Notes in `next` what it leaves out.
    fn write_commit(
        &self,
        stream: &mut impl Write,
        plugins: &[Plugin],
        bundle: Option<&str>,
        licences: &HashMap<Digest, String>,
        next: &mut State,
    ) -> io::Result<()> {
        writeln!(stream, "commit refs/heads/main")?;
        writeln!(stream, "committer Headwater <> 1700000000 +0000")?;
        writeln!(stream, "data 15\nApproved skills")?;
        if let Some(tree) = &self.state.tree {
            writeln!(stream, "M 040000 {tree} \"\"")?;
        }
        for (slug, stamp) in &self.state.stamps {
            let was_left_out = self.state.left_out.contains(slug);
            let is_unchanged = next.stamps.get(slug) == Some(stamp);
            if is_unchanged && was_left_out {
                next.left_out.insert(slug.clone());
            } else if !is_unchanged && !was_left_out {
                writeln!(stream, "D plugins/{slug}")?;
            }
        }
        for plugin in plugins.iter().filter(|plugin| !self.holds(plugin)) {
            let object = self
                .objects
                .fetch(plugin.archive)
                .map_err(io::Error::other)?;
            let zip = object.as_archive()?;
            let members = zip.members(&Limits::HIGHEST)?;
            let paths = members.iter().map(|member| plugin.path_of(member));
            if are_portable(paths) {
                let licence = plugin.licence.and_then(|digest| licences.get(&digest));
                plugin.write(stream, &zip, &members, licence)?;
            } else {
                tracing::warn!(
                    "`{}` is left out of the marketplace {}: on some systems, git cannot check \
                     out its name or one of its paths",
                    plugin.slug,
                    self.name
                );
                next.left_out.insert(plugin.slug.clone());
            }
        }
        let offered = plugins
            .iter()
            .filter(|plugin| !next.left_out.contains(&plugin.slug));
        let offered = Vec::from_iter(offered);
        write_index(stream, &self.name, &offered, bundle, &next.renames)?;
        writeln!(stream, "done")
    }
}

/// Starts afresh if the state is of another format, or the repository does not hold what it says.
fn load_or_start_afresh(marketplace: &Marketplace) -> io::Result<State> {
    let json = fs::read(marketplace.state_file()).unwrap_or_default();
    let state: State = serde_json::from_slice(&json).unwrap_or_default();
    if state.format == FORMAT && marketplace.tree().ok() == state.tree {
        return Ok(state);
    }
    if marketplace.folder.exists() {
        fs::remove_dir_all(&marketplace.folder)?;
    }
    fs::create_dir(&marketplace.folder)?;
    marketplace.run(&[
        "init",
        "--quiet",
        "--bare",
        "--template=",
        "--initial-branch=main",
        "--object-format=sha1",
    ])?;
    Ok(State::default())
}

fn failed(cause: io::Error) -> Error {
    ErrorKind::Unavailable.error(format!(
        "cannot build a marketplace, which needs `git`: {cause}"
    ))
}
