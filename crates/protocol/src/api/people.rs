use headwater_core::{Secret, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Role;

/// A person's account, or a service account.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct User {
    pub name: String,
    /// A super admin.
    pub admin: bool,
    pub disabled: bool,
    pub created_at: Time,
    /// The team that a service account belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service_of: Option<String>,
    /// For someone who signs in through the identity provider: until when it has vouched for them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vouched_until: Option<Time>,
    /// The groups that the identity provider last gave for them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
}

/// A request for a service account.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewService {
    pub name: String,
    /// By default the only team that the caller owns, or `local` for a super admin.
    pub team: Option<String>,
    /// In that team; a member by default.
    pub role: Option<Role>,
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
    /// The role that the identity provider's groups give them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by_group: Option<Role>,
    /// The role that they were also given by name, which outlasts their groups.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub also_given: Option<Role>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub disabled: bool,
    /// The team that a service account belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service_of: Option<String>,
}

impl Member {
    /// What there is to say of them, besides their role.
    pub fn remarks(&self) -> Vec<String> {
        let remarks = [
            (self.service_of.as_ref()).map(|team| format!("service account of @{team}")),
            self.by_group.map(|role| format!("{role} through a group")),
            self.also_given.map(|role| format!("{role} by name")),
            self.disabled.then(|| "disabled".into()),
        ];
        remarks.into_iter().flatten().collect()
    }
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

/// Why something is done, for the record.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reason {
    pub reason: Option<String>,
}
