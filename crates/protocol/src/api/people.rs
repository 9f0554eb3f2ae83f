use headwater_core::{Secret, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Role;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct User {
    pub name: String,
    /// A super admin.
    pub admin: bool,
    pub disabled: bool,
    pub created_at: Time,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UserChange {
    pub admin: Option<bool>,
    pub disabled: Option<bool>,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Member {
    pub user: String,
    pub role: Role,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Membership {
    pub user: String,
    /// Without one, the user leaves the team.
    pub role: Option<Role>,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewInvitation {
    pub team: Option<String>,
    /// In that team; a member by default.
    pub role: Option<Role>,
    pub admin: bool,
    /// Makes it a link that sets a new password for this user.
    pub reset: Option<String>,
}

/// Works once.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Invitation {
    pub url: Secret,
    pub expires_at: Time,
}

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
}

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
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct IssuedToken {
    pub id: i64,
    /// Shown this once.
    pub token: Secret,
    /// For a link.
    pub url: Option<Secret>,
    pub expires_at: Time,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reason {
    pub reason: Option<String>,
}
