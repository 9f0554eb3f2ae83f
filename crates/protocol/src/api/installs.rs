//! Who has fetched a skill.

use headwater_core::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The fetches of one skill that are still on record, the latest first.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Installs {
    /// `@namespace/slug`.
    pub skill: String,
    /// Nothing earlier is kept.
    pub since: Time,
    pub installs: Vec<Install>,
    /// Of the marketplaces that hold it. Whoever fetched one may or may not have installed it.
    pub marketplaces: Vec<MarketplaceFetch>,
}

/// One caller's fetches of one version.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Install {
    pub version: String,
    #[serde(flatten)]
    pub fetches: Fetches,
}

/// One caller's fetches of one marketplace.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MarketplaceFetch {
    pub marketplace: String,
    #[serde(flatten)]
    pub fetches: Fetches,
}

/// Who fetched something, with what, how often and when.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Fetches {
    /// `None` stands for all who gave no credential.
    pub user: Option<String>,
    /// `headwater`, `skills`, `clawhub`, `git`, `browser` or `other`.
    pub client: String,
    pub count: u64,
    pub first_at: Time,
    pub last_at: Time,
}

impl Fetches {
    pub fn who(&self) -> &str {
        self.user.as_deref().unwrap_or("(anonymous)")
    }
}
