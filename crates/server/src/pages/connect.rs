//! The line that gives each agent the catalogue over MCP.

use headwater_protocol::api::{Collection, Skill};
use maud::{Markup, html};
use serde_json::json;

use super::parts::{copyable, prose};
use crate::http::Call;

pub(super) fn for_skill(call: &Call, skill: &Skill, has_scripts: bool) -> Markup {
    let mut about = format!(
        "Connect an agent once, and it can find and load every approved skill. Then ask it for `{}`.",
        skill.name(),
    );
    if has_scripts {
        about += " This one has scripts, and needs installing before they can run.";
    }
    let needs_a_token = !skill.public;
    let url = format!("{}/mcp", call.base_url());
    panel("headwater", &url, needs_a_token, &about)
}

pub(super) fn for_collection(call: &Call, collection: &Collection) -> Markup {
    let url = format!("{}/mcp?collection={}", call.base_url(), collection.name());
    let about = "Connect an agent once, and it can find and load this collection's skills.";
    // Under the hub's own name, it would replace that connection.
    let name = format!("{}-{}", collection.namespace, collection.slug);
    panel(&name, &url, !collection.public, about)
}

fn panel(name: &str, url: &str, needs_a_token: bool, about: &str) -> Markup {
    html! {
        section.panel.install {
            h2 { "Or use it over MCP" }
            p.quiet {
                (prose(about))
                @if needs_a_token { (prose(" Set `HEADWATER_TOKEN` where the agent starts.")) }
            }
            @for (agent, line) in lines(name, url, needs_a_token) {
                details name="client" {
                    summary { (agent) }
                    (copyable(&format!("MCP for {agent}"), &line))
                }
            }
        }
    }
}

/// None holds the token itself. Each agent reads it from the environment when it connects.
fn lines(name: &str, url: &str, needs_a_token: bool) -> [(&'static str, String); 4] {
    let if_needed = |option| if needs_a_token { option } else { "" };
    let server = |token: &str| {
        let mut server = json!({ "url": url });
        if needs_a_token {
            server["headers"] = json!({ "Authorization": format!("Bearer {token}") });
        }
        server
    };
    let claude_code = format!(
        "claude mcp add --scope user --transport http {name} '{url}'{}",
        if_needed(" --header 'Authorization: Bearer ${HEADWATER_TOKEN}'"),
    );
    let codex = format!(
        "codex mcp add {name} --url '{url}'{}",
        if_needed(" --bearer-token-env-var HEADWATER_TOKEN"),
    );
    let cursor = json!({ "mcpServers": { name: server("${env:HEADWATER_TOKEN}") } });
    let mut openclaw = server("${HEADWATER_TOKEN}");
    openclaw["transport"] = json!("streamable-http");
    [
        ("Claude Code", claude_code),
        ("Codex", codex),
        ("Cursor, in ~/.cursor/mcp.json", cursor.to_string()),
        ("OpenClaw", format!("openclaw mcp set {name} '{openclaw}'")),
    ]
}
