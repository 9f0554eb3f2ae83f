use headwater_core::{Secret, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The most that a token may do, whatever its user may. Each includes the ones before it.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Scope {
    #[default]
    Read,
    /// Submits skills for review.
    Publish,
    Review,
    Full,
}

/// A request for a token.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: String,
    #[serde(default)]
    pub scope: Scope,
    /// Limits it to one team.
    pub namespace: Option<String>,
    /// Makes it a link, which opens only the discovery index at this path.
    pub path: Option<String>,
    /// 90 by default.
    pub days: Option<u32>,
    /// Makes it a token of this service account.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
}

/// Narrows the list of tokens.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct TokenFilter {
    /// Only this user's.
    pub user: Option<String>,
}

/// A token as it is listed, without its secret.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Token {
    pub id: i64,
    pub name: String,
    /// `None` for the operator's.
    pub user: Option<String>,
    pub scope: Scope,
    pub namespace: Option<String>,
    pub path: Option<String>,
    pub expires_at: Time,
    /// To the minute.
    pub last_used_at: Option<Time>,
}

/// A new token, with its secret.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct IssuedToken {
    pub id: i64,
    /// Shown this once.
    pub token: Secret,
    /// For a link.
    pub url: Option<Secret>,
    pub expires_at: Time,
}
