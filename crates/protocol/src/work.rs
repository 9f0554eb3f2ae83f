//! Requests and replies under `/internal/v1`, in the order that a run uses them.
//!
//! Each is safe to replay.

use headwater_core::git::ObjectId;
use headwater_core::{Credentials, Digest, Reference, Time};
use headwater_skill::plugin::{MarketplaceFile, Sighting};
use headwater_skill::{IgnoreRules, Limits, Selection, Skipped, Surroundings};
use serde::{Deserialize, Serialize};

use crate::api::RuleKind;

pub const VERSION_HEADER: &str = "headwater-protocol";
pub const VERSION: &str = "2";

/// How often a live worker sends a heartbeat.
pub const HEARTBEAT: std::time::Duration = std::time::Duration::from_secs(10);

/// Who a worker is, and what it can take on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkerInfo {
    pub id: String,
    /// Whether it shares the hub's file system.
    pub reads_local_paths: bool,
    /// Names its GitHub token without giving it away. Workers with one token share its quotas.
    pub pool: String,
    /// The most disk that it can give one repository.
    pub room: u64,
}

/// The pool of workers that have no GitHub token.
pub const ANONYMOUS: &str = "anonymous";

/// A worker's word that it is there, and of what it is still doing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Heartbeat {
    pub worker: WorkerInfo,
    /// The keys of the claims that it is waiting for or working on. It has stopped all others.
    pub claims: Vec<String>,
    /// The number of its latest claim. A late heartbeat says nothing of those made since.
    pub last_claim: u64,
    pub quotas: Vec<Quota>,
}

/// A worker's word that it has stopped.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Leave {
    pub worker: String,
    pub quotas: Vec<Quota>,
}

/// What GitHub last said of one allowance.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Quota {
    pub pool: String,
    /// `core`, `search`, `code_search` or `graphql`.
    pub bucket: String,
    pub remaining: Option<u64>,
    pub allowance: Option<u64>,
    pub resets_at: Option<Time>,
    /// No work that needs it is leased until then.
    pub held_until: Option<Time>,
    pub reason: Option<String>,
}

/// A worker's request for work.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub worker: WorkerInfo,
    /// Chosen anew for each claim, so that a replay gets the same leases and no more.
    pub key: String,
    /// Counts the worker's claims.
    pub number: u64,
    /// Take only the sources of this sync.
    pub sync: Option<String>,
    /// Hold the call for a while if nothing is due.
    pub wait: bool,
    /// Pass over the sources on these hosts, as [`Location::host`] names them.
    pub full_hosts: Vec<String>,
}

/// The right to work on one source, until it is lost.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lease {
    /// Names the lease in later calls. Run ids only grow, which fences off earlier holders.
    pub run: i64,
    /// Renew before this has passed.
    pub duration_ms: u64,
    pub location: Location,
    #[serde(rename = "ref")]
    pub reference: Reference,
    /// Given with the source's URL. A worker's GitHub token is its own, and is never in a lease.
    pub credentials: Option<Credentials>,
    /// Go on at this commit, without looking at the head.
    pub resume: Option<ObjectId>,

    pub terms: Terms,
}

/// Where a leased source is to be read.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Location {
    Github {
        host: String,
        name: String,
        /// Look it up by this if given; the name may since have passed to another repository.
        id: Option<u64>,
        /// If given, its head can be checked together with others'.
        node_id: Option<String>,
    },
    /// A discovery rule, whose yield is repositories.
    Rule {
        kind: RuleKind,
        query: String,
        /// Ask only for what was pushed since.
        pushed_since: Option<Time>,
        /// Where the round has got to. Only workers read it.
        place: Option<String>,
    },
    Git {
        url: String,
    },
    /// Read with the worker's own keys. Only the operator adds such a source.
    Ssh {
        address: String,
        host: String,
    },
    Local {
        path: String,
        /// Commits seen there before. A repository with none of them is another repository.
        landmarks: Vec<ObjectId>,
    },
}

/// The host of all GitHub sources and discovery rules.
pub const GITHUB: &str = "github";

impl Location {
    /// The host that work on it waits for; `None` for a local path.
    pub fn host(&self) -> Option<String> {
        match self {
            Self::Github { .. } | Self::Rule { .. } => Some(GITHUB.into()),
            Self::Git { url } => Some(url::Url::parse(url).ok()?.authority().into()),
            Self::Ssh { host, .. } => Some(host.clone()),
            Self::Local { .. } => None,
        }
    }
}

/// What a run judges packages by. It keeps them even if the settings change meanwhile.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    pub limits: Limits,
    pub ignore: IgnoreRules,
    #[serde(default)]
    pub only: Selection,
    /// Whether the source yields its plugins too.
    #[serde(default)]
    pub plugins: bool,
}

/// What GitHub says the repository is, today.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub id: u64,
    pub node_id: Option<String>,
    pub name: String,
    pub private: bool,
}

/// The commit that a run is to read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pin {
    /// Counts the pins of this run, so that a delayed call cannot undo a later one.
    pub number: u32,
    pub commit: ObjectId,
    /// The branch or the tag that led to it, if one did.
    pub branch: Option<String>,
    pub tag: Option<String>,
    /// Where the host has redirected the source's URL to.
    pub moved_to: Option<String>,
    /// The first commit of a local repository.
    pub root_commit: Option<ObjectId>,
    pub note: Option<String>,
}

/// One answer of a head check that was made for many runs at once.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checked {
    pub run: i64,
    pub result: Result<(Identity, Pin), Fault>,
}

/// One page of a rule's hits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Found {
    pub hits: Vec<Identity>,
    /// Where to go on; `None` at the end of the round.
    pub next: Option<String>,
    /// About how many hits lie beyond this page.
    pub beyond: u64,
    /// Whether GitHub has withheld some of the round's hits.
    pub has_gaps: bool,
}

/// Whether a worker is to go on with a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Next {
    Continue,
    /// The hub has ended the run.
    Stop,
}

/// Every package of a commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listing {
    pub commit: ObjectId,
    pub packages: Vec<Listed>,
    pub skipped: Vec<Skipped>,
    /// Subtrees that could not be listed, and links that could not be read.
    pub unread: Vec<String>,
    /// Packages that reach into those subtrees.
    pub incomplete: Vec<String>,
    /// The marketplace files that its plugins were found by.
    #[serde(default)]
    pub marketplaces: Vec<MarketplaceFile>,
    /// What it has of plugins, if they are not followed.
    #[serde(default)]
    pub unfollowed: Option<Sighting>,
}

/// One package, as its tree shows it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    pub path: String,
    pub fingerprint: Digest,
    /// Why it fails the checks that a tree allows.
    pub problem: Option<String>,
}

/// A source that a new one may turn out to be.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Relative {
    pub source: i64,
    /// Its URL, if only the host can tell whether both lead to one repository.
    pub to_ask: Option<String>,
}

/// A worker's word that a new source is one of its relatives.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Merge {
    pub source: i64,
    /// Where the host has redirected the new source's URL to.
    pub moved_to: Option<String>,
}

/// The paths that the hub wants in reply to a listing, or that a worker asks admission for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Paths {
    pub commit: ObjectId,
    pub paths: Vec<String>,
}

/// Leave to fetch one package, and where to upload it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Admission {
    pub path: String,
    pub upload_id: String,
    /// A presigned address for a `PUT`. Without one, the upload goes to the hub.
    pub url: Option<headwater_core::Secret>,
    /// For a plugin: archives of its source that the hub has, and that may hold some of its files.
    #[serde(default)]
    pub earlier: Vec<Digest>,
}

/// What became of the packages that a worker was admitted for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub commit: ObjectId,
    pub packages: Vec<Reported>,
    /// The text of the licence at the repository's root.
    pub licence: Option<String>,
}

/// What became of one of them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reported {
    pub path: String,
    pub result: Collected,
}

/// How the collecting of one package ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Collected {
    Uploaded {
        upload_id: String,
        size: u64,
        digest: Digest,
        surroundings: Surroundings,
    },
    /// The package itself is at fault.
    Refused { reason: String },
    /// It is legal, but the worker lacks the disk for it.
    Blocked { reason: String, needs: u64 },
    /// It could not be fetched this time.
    Unavailable { reason: String },
}

/// Why a whole run failed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub reason: String,
    /// When the host said to come back.
    pub retry_at: Option<Time>,
    /// The GitHub allowance that no other work should draw on until then.
    pub bucket: Option<String>,
}

/// What sort of fault ended a run, which decides when it is tried again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FaultKind {
    RateLimited,
    /// A server error, a time-out or a cut connection.
    Passing,
    /// Gone, private or blocked.
    Unreadable,
    /// Someone must act: a wrong address or token, an empty repository, another branch.
    NeedsAttention,
    /// The worker lacks the disk for it.
    Capacity,
}

impl FaultKind {
    pub fn fault(self, reason: impl ToString) -> Fault {
        Fault {
            kind: self,
            reason: reason.to_string(),
            retry_at: None,
            bucket: None,
        }
    }
}
