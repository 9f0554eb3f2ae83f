use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A team, and the namespace of the same name.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Team {
    pub name: String,
    /// Whether everyone sees its published skills, or only its members.
    pub public: bool,
}

/// A request to change who sees a team's skills.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Visibility {
    pub public: bool,
}

/// A request to give a team another name.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RenameTeam {
    pub name: String,
    pub reason: Option<String>,
}

/// A namespace's name as it is stored, from the way that people type it: ` @platform`.
pub fn namespace_name(typed: &str) -> &str {
    typed.trim().trim_start_matches('@')
}

const WAS_CREATED: &str = "so it was created as members-only";

/// The note for someone whose namespace was no team's until they typed it.
pub fn new_team_note(name: &str) -> String {
    format!("there was no team @{name}, {WAS_CREATED}")
}

pub fn is_new_team_note(note: &str) -> bool {
    note.ends_with(WAS_CREATED)
}

impl Team {
    pub fn audience(&self) -> &'static str {
        if self.public {
            "public"
        } else {
            "members-only"
        }
    }
}

/// Each role may do all that the ones before it may.
#[derive(
    Clone,
    Copy,
    Debug,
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
pub enum Role {
    /// Sees and installs.
    Member,
    /// Decides what is published.
    Reviewer,
    /// Runs its sources and its membership.
    Owner,
}
