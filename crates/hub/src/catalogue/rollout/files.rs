//! A plan in each agent's own words.

use headwater_protocol::api::{ManagedAgent, ManagedFile};
use itertools::Itertools;
use serde_json::{Value, json};

use super::plan::{Allowed, Marketplace, Plan};

pub(super) fn of(agent: ManagedAgent, plan: &Plan) -> Vec<ManagedFile> {
    let file = |path: &str, text: String| ManagedFile {
        path: path.into(),
        text,
    };
    match agent {
        ManagedAgent::ClaudeCode => {
            let mut settings = json_settings(plan);
            if plan.is_strict() {
                settings["disableSideloadFlags"] = json!(true);
                settings["syncClaudeAiPlugins"] = json!(false);
            }
            vec![file(
                "/etc/claude-code/managed-settings.json",
                format!("{settings:#}\n"),
            )]
        }
        ManagedAgent::Copilot => {
            let text = format!("{:#}\n", json_settings(plan));
            vec![file("/etc/github-copilot/managed-settings.json", text)]
        }
        ManagedAgent::Codex => {
            let mut files = vec![file("/etc/codex/managed_config.toml", codex_config(plan))];
            let requirements = codex_requirements(plan);
            files.extend(requirements.map(|text| file("/etc/codex/requirements.toml", text)));
            files
        }
    }
}

/// What Claude Code and Copilot both read.
fn json_settings(plan: &Plan) -> Value {
    let source = |url: &String| json!({ "source": "git", "url": url });
    let known = plan.marketplaces.iter().map(|one| {
        (
            &one.name,
            json!({ "source": source(&one.url), "autoUpdate": true }),
        )
    });
    let mut settings = json!({
        "extraKnownMarketplaces": Value::from_iter(known),
        "enabledPlugins": Value::from_iter(plan.enabled().map(|plugin| (plugin, true))),
    });
    settings["strictKnownMarketplaces"] = match &plan.allowed {
        Allowed::Any => return settings,
        Allowed::OnHost(pattern) => json!([{ "source": "hostPattern", "hostPattern": pattern }]),
        Allowed::Listed(urls) => urls.values().map(source).collect(),
    };
    // With `true`, `headwater mcp` would be shut out as well.
    settings["strictPluginOnlyCustomization"] = json!(["skills"]);
    settings
}

/// A string in JSON is one in TOML too.
fn quoted(text: &str) -> Value {
    text.into()
}

fn codex_config(plan: &Plan) -> String {
    let marketplaces = plan
        .marketplaces
        .iter()
        .map(|Marketplace { name, url, .. }| {
            format!(
                "[marketplaces.{name}]\nsource_type = \"git\"\nsource = {}\n",
                quoted(url)
            )
        });
    let plugins = plan
        .enabled()
        .map(|plugin| format!("[plugins.{}]\nenabled = true\n", quoted(plugin)));
    marketplaces.chain(plugins).join("\n")
}

fn codex_requirements(plan: &Plan) -> Option<String> {
    let allow = |name: &str, kind: &str, key: &str, value: &str| {
        format!(
            "\n[marketplaces.allowed_sources.{name}]\nsource = \"{kind}\"\n{key} = {}\n",
            quoted(value)
        )
    };
    let allowed = match &plan.allowed {
        Allowed::Any => return None,
        Allowed::OnHost(pattern) => allow("headwater", "host_pattern", "host_pattern", pattern),
        Allowed::Listed(urls) => urls
            .iter()
            .map(|(name, url)| allow(name, "git", "url", url))
            .collect(),
    };
    Some(format!(
        "[marketplaces]\nrestrict_to_allowed_sources = true\n{allowed}"
    ))
}
