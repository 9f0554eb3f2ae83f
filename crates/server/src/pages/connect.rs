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
    let server = match skill.public {
        true => Server::At(format!("{}/mcp", call.base_url())),
        false => Server::relay(call, &[]),
    };
    panel("headwater", &server, &about)
}

pub(super) fn for_collection(call: &Call, collection: &Collection) -> Markup {
    let only = collection.name().to_string();
    let server = match collection.public {
        true => Server::At(format!("{}/mcp?collection={only}", call.base_url())),
        false => Server::relay(call, &["--collection", &only]),
    };
    let about = "Connect an agent once, and it can find and load this collection's skills.";
    // Under the hub's own name, it would replace that connection.
    let name = format!("{}-{}", collection.namespace, collection.slug);
    panel(&name, &server, about)
}

/// How an agent reaches the hub.
enum Server {
    At(String),
    /// By starting `headwater` with these arguments. That has the token, so no line holds it.
    Relay(Vec<String>),
}

impl Server {
    fn relay(call: &Call, options: &[&str]) -> Self {
        let hub = call.base_url();
        let arguments = ["mcp", "--hub", &hub]
            .into_iter()
            .chain(options.iter().copied());
        Self::Relay(arguments.map(String::from).collect())
    }
}

fn panel(name: &str, server: &Server, about: &str) -> Markup {
    html! {
        section.panel.install {
            h2 { "Or use it over MCP" }
            p.quiet {
                (prose(about))
                @if matches!(server, Server::Relay(_)) { " These use your login too." }
            }
            @for (agent, line) in lines(name, server) {
                details name="client" {
                    summary { (agent) }
                    (copyable(&format!("MCP for {agent}"), &line))
                }
            }
        }
    }
}

fn lines(name: &str, server: &Server) -> [(&'static str, String); 4] {
    let (claude_code, codex, cursor, openclaw);
    match server {
        Server::At(url) => {
            claude_code = format!("--transport http {name} '{url}'");
            codex = format!("{name} --url '{url}'");
            cursor = json!({ "url": url });
            openclaw = json!({ "url": url, "transport": "streamable-http" });
        }
        Server::Relay(arguments) => {
            codex = format!("{name} -- headwater {}", arguments.join(" "));
            claude_code = codex.clone();
            cursor = json!({ "command": "headwater", "args": arguments });
            openclaw = cursor.clone();
        }
    }
    [
        (
            "Claude Code",
            format!("claude mcp add --scope user {claude_code}"),
        ),
        ("Codex", format!("codex mcp add {codex}")),
        (
            "Cursor, in ~/.cursor/mcp.json",
            json!({ "mcpServers": { name: cursor } }).to_string(),
        ),
        ("OpenClaw", format!("openclaw mcp set {name} '{openclaw}'")),
    ]
}
