use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An agent that a company can configure for everyone.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ManagedAgent {
    #[default]
    ClaudeCode,
    Codex,
    Copilot,
}

impl ManagedAgent {
    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::Codex => "Codex",
            Self::Copilot => "Copilot CLI",
        }
    }
}

/// What a company wants of an agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RolloutFilter {
    pub agent: ManagedAgent,
    /// The collections that everyone gets, each as `@namespace/name`.
    pub collection: Vec<String>,
    /// The teams whose skills people may choose among; `github` by default.
    pub namespace: Vec<String>,
    /// Allow no source but this hub.
    pub strict: bool,
}

/// An agent's managed settings.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rollout {
    pub agent: ManagedAgent,
    pub files: Vec<ManagedFile>,
    /// What else it takes, and what to expect.
    pub notes: Vec<String>,
    /// What this agent cannot be made to enforce.
    pub limits: Vec<String>,
}

/// A file to put on each machine, where only an administrator can write.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ManagedFile {
    /// On Linux.
    pub path: String,
    pub text: String,
}
