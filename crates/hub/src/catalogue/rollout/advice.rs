//! What whoever rolls the settings out should know. The limits were seen in the agents themselves.

use headwater_protocol::api::ManagedAgent;
use itertools::Itertools;

use super::plan::{Allowed, Plan};

const LOOSE_SKILLS: &str = "Skills in people's own folders and in projects no longer load, \
    and nor does what `headwater install` puts there.";
const ANY_AGENT: &str = "Nothing stops an administrator of the machine, or someone who has \
    the agent read a skill as a plain file.";

pub(super) fn notes(agent: ManagedAgent, plan: &Plan) -> Vec<String> {
    let hub = &plan.hub;
    let mut notes = Vec::new();
    if plan.is_on_loopback {
        notes.push(format!(
            "No other machine reaches the hub at {hub}. Serve it at a public URL, and ask again."
        ));
    }
    let closed = plan.marketplaces.iter().filter(|one| !one.public);
    notes.extend(closed.map(|one| &one.team).unique().map(|team| {
        format!(
            "@{team} is members-only. Each person needs a role in it, \
             and must run `headwater login {hub}` once."
        )
    }));
    if plan.enabled().next().is_none() {
        notes.push("No collection is chosen, so this installs nothing.".into());
    }
    if plan.marketplaces.iter().any(|one| one.enabled.len() > 1) {
        notes.push("Plugins are named one by one. Make the settings again when a collection gains or loses one.".into());
    }
    if matches!(plan.allowed, Allowed::Listed(_)) {
        notes.push(
            "The hub has no host name to itself, so only the marketplaces named here are allowed. \
             Add a namespace for each other team whose skills people may install, \
             and make the settings again if a team is renamed."
                .into(),
        );
    }
    if plan.is_strict() && agent != ManagedAgent::Codex {
        notes.push(LOOSE_SKILLS.into());
    }
    notes.extend(notes_on(agent).iter().map(ToString::to_string));
    notes
}

fn notes_on(agent: ManagedAgent) -> &'static [&'static str] {
    match agent {
        ManagedAgent::ClaudeCode => &[
            "On macOS the folder is `/Library/Application Support/ClaudeCode`, \
             and on Windows `C:\\Program Files\\ClaudeCode`.",
            "Skills load in the first session. `claude -p` needs `CLAUDE_CODE_SYNC_PLUGIN_INSTALL=1`.",
        ],
        ManagedAgent::Codex => &[
            "The first session installs the skills, and the next one loads them. \
             `codex plugin marketplace upgrade` installs them at once.",
        ],
        ManagedAgent::Copilot => &[
            "The file must belong to root.",
            "Skills load in the first session, or in the second run of `copilot -p`.",
        ],
    }
}

pub(super) fn limits(agent: ManagedAgent) -> Vec<String> {
    let own: &[&str] = match agent {
        ManagedAgent::ClaudeCode => &[
            "A change, a block too, arrives only with a background update, some minutes into a session.",
            "Someone can remove the marketplace. It comes back when a session starts.",
            "These settings leave hooks, subagents and MCP servers to each person.",
        ],
        ManagedAgent::Codex => &[
            "Skills in people's own folders and in projects always load. \
             `headwater verify` in CI finds those of a project.",
            "Someone can remove the collection's plugin. It comes back when the collection changes.",
            "A change, a block too, counts from the session after the one that fetched it.",
        ],
        ManagedAgent::Copilot => &[
            "`--plugin-dir` loads any plugin.",
            "A plugin that was installed from elsewhere before these settings goes on loading.",
            "If it cannot reach the marketplace, it shows no error.",
        ],
    };
    own.iter()
        .chain([&ANY_AGENT])
        .map(ToString::to_string)
        .collect()
}
