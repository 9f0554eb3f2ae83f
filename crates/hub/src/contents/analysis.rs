//! All that is known of a package that has just been verified.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use headwater_core::{Digest, blocking};
use headwater_protocol::Result;
use headwater_skill::archive::Extent;
use headwater_skill::plugin::Part;
use headwater_skill::{
    Capabilities, File, Finding, Licence, Limits, Passages, Sketch, Verified, analyse_again,
};
use headwater_store::{Store, sql};
use tokio::sync::{Mutex, OnceCell};

use super::archives::unreadable;
use super::external;

/// A file is held as it is and as decoded, beside what the scanner finds in it.
const MEMORY_PER_FILE_BYTE: u64 = 4;
/// Each path is held several times, with its hashes.
const MEMORY_PER_DIRECTORY_BYTE: u64 = 12;

/// A verified package. What is true of its bytes is kept apart from what is true of this offer.
pub(crate) struct Analysed {
    pub hash: Digest,
    pub name: Option<String>,
    pub description: String,
    pub files: Vec<File>,
    /// What the built-in scanner found in the bytes.
    pub findings: Vec<Finding>,
    pub capabilities: Capabilities,
    pub passages: Passages,
    pub sketch: Sketch,
    /// The skills in it, if it is a plugin.
    pub parts: Vec<Part>,
    /// `None` if no external scanner has judged it just now.
    pub external: Option<ExternalScan>,
    /// What is true only here and now: a name that is not its folder's, or a scan that failed.
    pub own_findings: Vec<Finding>,
    /// It may come from the root of the source.
    pub licence: Licence,
}

/// What the operator's own scanner found.
pub(crate) struct ExternalScan {
    /// A hash of its command.
    pub scanner: Digest,
    pub findings: Vec<Finding>,
}

/// The operator's own scanner, for one batch. Copies of a content in that batch share one scan.
pub(crate) struct Scanner {
    command: String,
    scans: Mutex<HashMap<Digest, Arc<OnceCell<Vec<Finding>>>>>,
}

impl Scanner {
    pub fn new(command: String) -> Self {
        Self {
            command,
            scans: Mutex::default(),
        }
    }

    /// What a content that it has judged remembers it by.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.command)
    }

    /// Whether it has judged these bytes before.
    pub async fn has_judged(&self, store: &Store, content: Digest) -> Result<bool> {
        let query = "SELECT 1 FROM contents WHERE hash = $1 AND external_scanner = $2";
        let query = sql!(query, content, self.digest());
        Ok(store.db.read().await?.any(query).await?)
    }

    async fn scan(&self, store: &Store, content: Digest, archive: Digest) -> Result<Vec<Finding>> {
        let scan = self.scans.lock().await.entry(content).or_default().clone();
        let run = || external::scan(store, &self.command, archive);
        scan.get_or_try_init(run).await.cloned()
    }
}

impl Analysed {
    pub fn new(verified: Verified) -> Self {
        let findings = verified.findings.into_iter();
        let (findings, own_findings) = findings.partition(Finding::is_of_content);
        Self {
            hash: verified.content_hash,
            name: verified.name,
            description: verified.description,
            files: verified.files,
            findings,
            capabilities: verified.capabilities,
            passages: verified.passages,
            sketch: verified.sketch,
            parts: verified.parts,
            external: None,
            own_findings,
            licence: verified.licence,
        }
    }

    /// Of an archive that an earlier analyser judged. `None` if today's cannot parse it.
    ///
    /// It takes a share, so the caller must hold none.
    pub async fn of_stored(store: &Store, archive: Digest) -> Result<Option<Self>> {
        let store = store.clone();
        blocking(move || {
            let zip = store
                .objects
                .open(archive)?
                .as_archive()
                .map_err(unreadable)?;
            let extent = zip.extent().map_err(unreadable)?;
            let _share = store
                .budget
                .wait_blocking(memory_to_analyse(&extent, &Limits::HIGHEST));
            Ok(analyse_again(&zip).map_err(unreadable)?.map(Self::new))
        })
        .await
    }

    /// Runs an external scanner.
    pub async fn scan(&mut self, store: &Store, with: &Scanner, archive: Digest) -> Result<()> {
        let scanner = with.digest();
        let findings = with.scan(store, self.hash, archive).await?;
        if findings.iter().all(Finding::is_of_content) {
            self.external = Some(ExternalScan { scanner, findings });
        } else {
            self.own_findings.extend(findings);
        }
        Ok(())
    }

    /// What the external scanner said, if it has failed.
    pub fn scan_failure(&self) -> Option<&str> {
        let mut findings = self.own_findings.iter();
        let failure = findings.find(|one| one.rule == Finding::SCAN_FAILED)?;
        Some(&failure.excerpt)
    }
}

/// Files are inflated one at a time, and none that is over the limit.
pub(crate) fn memory_to_analyse(extent: &Extent, limits: &Limits) -> u64 {
    extent.largest_file.min(limits.file_size) * MEMORY_PER_FILE_BYTE
        + extent.directory * MEMORY_PER_DIRECTORY_BYTE
}

/// Two lists of findings as one, the gravest first.
pub(crate) fn merged(mut findings: Vec<Finding>, more: Vec<Finding>) -> Vec<Finding> {
    findings.extend(more);
    findings.sort_by_key(|finding| Reverse(finding.severity));
    findings
}
