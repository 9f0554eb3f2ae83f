//! One change detector for a git tree and a feed. One read serves every consumer, and each
//! consumer's cursor moves only when it says that its work is done.

mod ack;
mod cache;
mod consumer;
mod cursor;
mod detect;
mod globs;
mod heading;
mod import;
mod init;
mod item;
pub mod monitor;
mod origin;
mod posts;
mod repository;
mod rules;
mod run;
mod seed;
mod show;
mod site;
mod sources;
mod status;
mod tree;
mod verify;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use ack::Acked;
pub use consumer::SourceName;
use headwater_core::{Clock, Result};
use headwater_upstream::github::Github;
pub use init::{Draft, Initialized, init};
pub use item::{Item, Kind, PageVersion, Version};

pub use run::{JobFailure, Outcome, Ran};
pub use seed::{IfSeeded, Seeded, Start};
pub use status::{Query, Status};
pub use verify::Check;

use crate::rules::Rules;

/// What the process was started with.
#[derive(Clone)]
pub struct Surroundings {
    pub github: Github,
    /// For a git host other than GitHub.
    pub git_token: Option<headwater_core::Secret>,
    pub clock: Clock,
    /// For one small call. A download gets ten times as long.
    pub time_limit: Duration,
}

/// A set of rules, with the cursors beside them. Every command starts from one.
pub struct Watch {
    rules: Rules,
    /// Paths in the rules start here, and the cursors are here.
    folder: PathBuf,
    surroundings: Surroundings,
}

impl Watch {
    pub fn open(rules_file: &Path, surroundings: Surroundings) -> Result<Self> {
        Ok(Self {
            rules: Rules::read(rules_file)?,
            folder: rules_file.with_file_name(""),
            surroundings,
        })
    }

    /// Gives up on `call` after `factor` times the time limit. Errors are text for a `WARN` line.
    async fn within<T>(
        &self,
        factor: u32,
        call: impl Future<Output = headwater_upstream::Result<T>>,
    ) -> Result<T, String> {
        let limit = self.surroundings.time_limit * factor;
        let answer = tokio::time::timeout(limit, call)
            .await
            .map_err(|_| format!("no answer within {limit:?}"))?;
        answer.map_err(|error| error.to_string())
    }
}
