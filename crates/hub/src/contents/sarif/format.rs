//! The parts of a SARIF 2.1.0 report that are read. Any property may be absent or null.

use std::collections::HashMap;

use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct Report {
    pub runs: Vec<Run>,
}

#[derive(Deserialize)]
pub(super) struct Run {
    pub tool: Option<Tool>,
    pub invocations: Option<Vec<Invocation>>,
    pub artifacts: Option<Vec<Artifact>>,
    /// A tool that could not start gives none, and that is no clean result.
    pub results: Vec<Outcome>,
}

#[derive(Deserialize)]
pub(super) struct Tool {
    pub driver: Option<Component>,
    pub extensions: Option<Vec<Component>>,
}

/// The tool itself, or one of its extensions.
#[derive(Deserialize)]
pub(super) struct Component {
    pub guid: Option<String>,
    pub name: Option<String>,
    pub rules: Option<Vec<Rule>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Rule {
    pub id: Option<String>,
    pub guid: Option<String>,
    pub default_configuration: Option<Configuration>,
    pub message_strings: Option<HashMap<String, Message>>,
}

#[derive(Deserialize)]
pub(super) struct Configuration {
    pub level: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Invocation {
    pub execution_successful: Option<bool>,
    pub rule_configuration_overrides: Option<Vec<Override>>,
}

#[derive(Deserialize)]
pub(super) struct Override {
    pub descriptor: Option<Reference>,
    pub configuration: Option<Configuration>,
}

/// Names a rule or a component. An index of -1 names nothing.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Reference {
    pub id: Option<String>,
    pub index: Option<i64>,
    pub guid: Option<String>,
    pub name: Option<String>,
    pub tool_component: Option<Box<Reference>>,
}

/// What the standard calls a result.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Outcome {
    pub rule_id: Option<String>,
    pub rule_index: Option<i64>,
    pub rule: Option<Box<Reference>>,
    pub kind: Option<String>,
    pub level: Option<String>,
    pub message: Option<Message>,
    pub locations: Option<Vec<Location>>,
    pub provenance: Option<Provenance>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Provenance {
    pub invocation_index: Option<i64>,
}

#[derive(Deserialize)]
pub(super) struct Message {
    pub text: Option<String>,
    pub id: Option<String>,
    pub arguments: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Location {
    pub physical_location: Option<PhysicalLocation>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PhysicalLocation {
    pub artifact_location: Option<ArtifactLocation>,
    pub region: Option<Region>,
}

#[derive(Deserialize)]
pub(super) struct Artifact {
    pub location: Option<ArtifactLocation>,
}

#[derive(Deserialize)]
pub(super) struct ArtifactLocation {
    pub uri: Option<String>,
    pub index: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Region {
    pub start_line: Option<i64>,
    pub snippet: Option<Message>,
}
