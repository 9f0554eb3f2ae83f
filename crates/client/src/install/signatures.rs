//! The signatures beside a lock, and the keys that made them. They are committed with it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use headwater_core::{AtPath, Digest, Result, read_text};
use headwater_protocol::api::{Inquiry, Standings};
use headwater_skill::signature::{PublicKey, Signature};
use itertools::Itertools;
use url::Url;

use super::format::Entry;
use super::lock::Lock;
use crate::Client;

const FOLDER: &str = "signatures";
const KEYS: &str = "keys.pem";
const EXTENSION: &str = ".sig";

/// A hub that has answered in this command.
#[derive(Clone)]
pub(super) struct Signer {
    hub: Client,
    /// The fingerprint of its key, unless it was asked nothing.
    key: Option<Digest>,
    /// The archives that it would not sign, as they are not on offer.
    unsigned: HashSet<Digest>,
}

impl Signer {
    pub fn new(hub: &Client, standings: &Standings, inquiry: &Inquiry) -> Self {
        let answers = inquiry.versions.iter().zip(&standings.versions);
        let unsigned = answers.filter(|(_, standing)| {
            standing
                .as_ref()
                .is_none_or(|one| one.yanked || one.block_reason().is_some())
        });
        Self {
            hub: hub.clone(),
            key: (!standings.key.is_empty()).then(|| Digest::of(&standings.key)),
            unsigned: unsigned.map(|(held, _)| held.archive).collect(),
        }
    }
}

/// The text of a version's signature, if it is kept.
pub(super) fn read(lock: &Lock, entry: &Entry) -> Option<String> {
    let file = lock.beside(FOLDER).join(file_name(entry));
    File::open(file).and_then(read_text).ok()
}

/// Whoever can change the lock can change these too.
pub(super) fn kept_keys(lock: &Lock) -> Vec<PublicKey> {
    let text = File::open(lock.beside(FOLDER).join(KEYS)).and_then(read_text);
    PublicKey::parse_all(&text.unwrap_or_default()).unwrap_or_default()
}

/// Fetches those that are missing or made with an old key, and deletes those of no use.
pub(super) async fn keep(
    lock: &Lock,
    signers: &HashMap<Option<Url>, Signer>,
    afresh: bool,
) -> Result<()> {
    let entries = lock.contents.skills.values();
    let entries: BTreeMap<String, &Entry> = entries.map(|one| (file_name(one), one)).collect();
    let mut keys = kept_keys(lock);
    let mut signed_with = HashMap::new();
    for (name, entry) in &entries {
        let kept = read(lock, entry).and_then(|text| Signature::parse(&text).ok());
        let kept = kept.filter(|kept| keys.iter().any(|key| key.fingerprint() == kept.key));
        signed_with.extend(kept.map(|kept| (name, kept.key)));
    }

    let mut files = Vec::new();
    for (address, signer) in signers {
        let is_wanted = |(name, entry): &(&String, &&Entry)| {
            let is_current = signer.key.is_some() && signed_with.get(name) == signer.key.as_ref();
            let is_to_be_had = entry.hub == *address && !signer.unsigned.contains(&entry.archive);
            is_to_be_had && (afresh || !is_current)
        };
        let wanted = entries.iter().filter(is_wanted).collect_vec();
        let inquiry = Inquiry {
            versions: wanted.iter().map(|(_, one)| one.as_held(None)).collect(),
            signatures: true,
            ..Inquiry::default()
        };
        let standings = signer.hub.standings(&inquiry).await?;
        keys.extend(PublicKey::parse_all(&standings.key).unwrap_or_default());
        for ((name, _), standing) in wanted.into_iter().zip(standings.versions) {
            if let Some(signature) = standing.and_then(|one| one.signature) {
                signed_with.insert(name, Digest::of(&standings.key));
                files.push((name.as_str(), signature));
            }
        }
    }

    keys.retain(|key| signed_with.values().contains(&key.fingerprint()));
    let keys = keys
        .into_iter()
        .unique_by(PublicKey::fingerprint)
        .collect_vec();
    if !keys.is_empty() && keys != kept_keys(lock) {
        files.push((KEYS, keys.iter().join("")));
    }
    let is_of_use = |name: &str| match name {
        KEYS => !keys.is_empty(),
        _ => entries.contains_key(name) || !name.ends_with(EXTENSION),
    };
    save(lock, files, is_of_use)
}

fn save(lock: &Lock, files: Vec<(&str, String)>, is_of_use: impl Fn(&str) -> bool) -> Result<()> {
    if files.is_empty() && !lock.beside(FOLDER).exists() {
        return Ok(());
    }
    let folder = lock.make_beside(FOLDER)?;
    for (name, text) in files {
        replace(&folder.join(name), &text).at(&folder)?;
    }
    for entry in fs::read_dir(&folder).at(&folder)?.flatten() {
        if !is_of_use(&entry.file_name().to_string_lossy()) {
            fs::remove_file(entry.path()).at(&entry.path())?;
        }
    }
    // Only an empty folder goes.
    for empty in folder.ancestors().take(2) {
        let _ = fs::remove_dir(empty);
    }
    Ok(())
}

/// Never writes through a link. One that is cut short cannot be read, and is fetched again.
fn replace(file: &Path, text: &str) -> io::Result<()> {
    if file.symlink_metadata().is_ok() {
        fs::remove_file(file)?;
    }
    File::create_new(file)?.write_all(text.as_bytes())
}

/// The archive's digest tells apart two hubs' versions of one name.
fn file_name(entry: &Entry) -> String {
    let Entry { skill, archive, .. } = entry;
    let (namespace, slug) = (&skill.namespace, &skill.slug);
    let version = skill.version.as_deref().unwrap_or_default();
    let version = version.replace(|one: char| !one.is_ascii_digit(), ".");
    format!("{namespace}.{slug}.{version}.{archive:.8}{EXTENSION}")
}
