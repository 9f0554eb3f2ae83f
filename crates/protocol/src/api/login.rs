use headwater_core::{Secret, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Scope;

/// A command line's request to be let in.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewLogin {
    /// Where it runs. This names its token.
    pub machine: String,
    pub scope: Scope,
}

/// A login that waits for someone to approve it in a browser.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StartedLogin {
    /// Where people reach the hub.
    pub hub: String,
    /// What the person gives at the hub's `/login`.
    pub code: String,
    /// What the command line collects the token with.
    pub key: Secret,
    pub expires_at: Time,
}

/// A request for the token of a login.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LoginKey {
    pub key: Secret,
}

/// What an approved login gives, once.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Login {
    pub user: String,
    pub token: Secret,
    /// The teams that they are in.
    pub teams: Vec<String>,
}

/// A request to end a token.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Logout {
    pub token: Secret,
}
