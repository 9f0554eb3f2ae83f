use headwater_core::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SourceState;

/// What a discovery rule looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RuleKind {
    Repo,
    Owner,
    /// Of code if the query has `filename:`, else of repositories.
    Search,
}

/// A request to add or preview a discovery rule.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRule {
    pub kind: RuleKind,
    pub query: String,
    pub namespace: Option<String>,
}

/// A standing order to look for repositories. Its hits are leads.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rule {
    pub id: i64,
    pub kind: RuleKind,
    pub query: String,
    pub namespace: String,
    pub state: SourceState,
    pub due_at: Option<Time>,
    /// When the latest round that reached its end began.
    pub succeeded_at: Option<Time>,
    /// New leads in the latest round.
    pub taken: u64,
    /// About how many of its hits are left for later.
    pub deferred: u64,
    /// Why the latest round is not a success.
    pub reason: Option<String>,
    /// What whoever has just added it should know.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// What a discovery rule would find.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Preview {
    /// The first page of hits.
    pub hits: Vec<Hit>,
    /// About how many more there are.
    pub beyond: u64,
}

/// A repository that a discovery rule finds.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Hit {
    pub id: u64,
    pub name: String,
    /// Whether the namespace has it already, as a source or a lead.
    pub known: bool,
}
