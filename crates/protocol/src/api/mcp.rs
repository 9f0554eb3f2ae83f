use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The most that one message to `/mcp` may have, in bytes.
pub const LARGEST_MCP_MESSAGE: usize = 1 << 20;

/// The part of the catalogue that an agent is given. By default, all that its caller may see.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct McpFilter {
    pub namespace: Option<String>,
    /// `@namespace/name`.
    pub collection: Option<String>,
}
