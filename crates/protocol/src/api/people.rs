use headwater_core::{Secret, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Role;

/// A person's account.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct User {
    pub name: String,
    /// A super admin.
    pub admin: bool,
    pub disabled: bool,
    pub created_at: Time,
}

/// A request to promote, demote, disable or enable a user.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UserChange {
    pub admin: Option<bool>,
    pub disabled: Option<bool>,
    pub reason: Option<String>,
}

/// A user's place in a team.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Member {
    pub user: String,
    pub role: Role,
}

/// A request to give or take a role.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Membership {
    pub user: String,
    /// Without one, the user leaves the team.
    pub role: Option<Role>,
    /// Refuse to change the role of someone who is in the team already.
    #[serde(default)]
    pub only_if_new: bool,
    pub reason: Option<String>,
}

/// A request for a one-time link.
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

/// A new one-time link. It is shown this once.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Invitation {
    pub id: i64,
    pub url: Secret,
    pub expires_at: Time,
}

/// What a one-time link that has not been used yet gives.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct OpenInvitation {
    pub id: i64,
    pub admin: bool,
    pub team: Option<String>,
    pub role: Option<Role>,
    /// The user whose password it sets.
    pub reset: Option<String>,
    /// `None` for the link that a hub with no super admin prints.
    pub inviter: Option<String>,
    pub expires_at: Time,
}

impl OpenInvitation {
    /// What it is for, in a few words: `a new reviewer`.
    pub fn purpose(&self) -> String {
        match (&self.reset, self.role) {
            (Some(user), _) => format!("a new password for {user}"),
            _ if self.admin => "a super admin".into(),
            (None, Some(role)) => format!("a new {role}"),
            (None, None) => "a user".into(),
        }
    }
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

/// Why something is done, for the record.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reason {
    pub reason: Option<String>,
}
