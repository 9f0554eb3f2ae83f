//! The line to copy, for each client.

use headwater_protocol::api::{
    Collection, Skill, SkillDetail, SkillRef, marketplace_name, marketplace_path,
};
use headwater_skill::File;
use maud::{Markup, html};

use super::connect;
use super::forms::hidden_field;
use super::parts::{badge, copyable, prose};
use crate::http::Call;

const LIVE_ONLY: &str = "A marketplace gives the live version.";
const NO_PLUGINS: &str = "It installs the skills, and not the plugins.";
const DROPS_BITS: &str = "It drops execute bits, which this skill has.";
const LOOSE_YAML: &str =
    "The front matter is not strict YAML. If it repeats a key, the skill will not load.";
const CLAWHUB_ASKS: &str = "It asks first, as this version has a high finding.";

/// How one client installs something.
struct Client {
    name: &'static str,
    /// `None` if it needs a link with a token in it.
    line: Option<String>,
    /// Why it is known not to load the skill.
    failure: Option<&'static str>,
    notes: Vec<&'static str>,
}

impl Client {
    fn new(name: &'static str, line: impl Into<Option<String>>) -> Self {
        Self {
            name,
            line: line.into(),
            failure: None,
            notes: Vec::new(),
        }
    }

    fn note(mut self, note: &'static str) -> Self {
        self.notes.push(note);
        self
    }

    fn note_if(self, applies: bool, note: &'static str) -> Self {
        if applies { self.note(note) } else { self }
    }

    fn fails_if(mut self, applies: bool, why: &'static str) -> Self {
        if applies {
            self.failure = Some(why);
        }
        self
    }
}

/// A git marketplace, and the skills to take from it.
///
/// Adding a marketplace that is there already does not bring it up to date, so each line does both.
struct Marketplace<'a> {
    url: String,
    name: String,
    skills: &'a [Skill],
}

impl Marketplace<'_> {
    fn claude_code(&self) -> Client {
        let line = self.line("claude plugin", "update", "install");
        Client::new("Claude Code", line)
    }

    fn codex(&self) -> Client {
        let line = self.line("codex plugin", "upgrade", "add");
        Client::new("Codex", line)
    }

    fn line(&self, program: &str, refresh: &str, install: &str) -> String {
        let Self { url, name, .. } = self;
        let mut commands = vec![
            format!("{program} marketplace add {url}"),
            format!("{program} marketplace {refresh} {name}"),
        ];
        for skill in self.skills {
            commands.push(format!("{program} {install} {}@{name}", skill.slug));
        }
        commands.join(" && ")
    }
}

pub(super) fn skill_lines(call: &Call, detail: &SkillDetail, wanted: &SkillRef) -> Markup {
    let SkillDetail {
        skill,
        files,
        findings,
        lasting_slug,
        ..
    } = detail;
    let wanted = &SkillRef {
        version: wanted.version.clone(),
        ..skill.name()
    };
    // Other clients remember only a slug, so they are given one that no other skill has had.
    let skill = &Skill {
        slug: lasting_slug.clone(),
        ..skill.clone()
    };
    let path = wanted.with_slug(lasting_slug).path();
    let base = call.base_url();
    let has = |rule: &str| findings.iter().any(|finding| finding.rule == rule);
    let has_executables = files.iter().any(|file| file.executable);
    let size: u64 = files.iter().map(|file| file.size).sum();
    let is_large = files.len() > 1000 || size > 50 << 20;
    let is_pinned = wanted.version.is_some();
    let marketplace = Marketplace {
        url: base.clone() + &marketplace_path(&skill.namespace, None),
        name: marketplace_name(&skill.namespace, None),
        skills: std::slice::from_ref(skill),
    };
    let install = match &wanted.version {
        Some(version) => format!("install {} --version {version}", skill.name()),
        None => format!("install {}", skill.name()),
    };
    let headwater = format!("headwater install {wanted} --agent claude-code --hub {base}");
    let mut openclaw = format!("OPENCLAW_CLAWHUB_URL={base}/clawhub openclaw skills {install}");
    let registry = format!("CLAWHUB_REGISTRY={base}/clawhub");
    let mut clawhub = format!("{registry} clawhub {install}");
    if !skill.public {
        openclaw = format!("CLAWHUB_TOKEN=$(headwater token print --hub {base}) {openclaw}");
        // It keeps what it is given, so that is a token of its own, which can only read.
        let token = format!("$(headwater token create clawhub --hub {base})");
        clawhub = format!("{registry} clawhub login --token {token} && {clawhub}");
    }
    let clients = [
        Client::new("headwater", headwater).note("Or `codex`, `cursor` or `openclaw`."),
        marketplace.claude_code().note_if(is_pinned, LIVE_ONLY),
        marketplace
            .codex()
            .note_if(is_pinned, LIVE_ONLY)
            .note_if(has("spec/yaml"), LOOSE_YAML)
            .fails_if(
                has("spec/byte-order-mark"),
                "`SKILL.md` begins with a byte-order mark.",
            ),
        npx_skills(&base, &path, skill.public)
            .note_if(has_executables, DROPS_BITS)
            .fails_if(has("spec/yaml"), "Its front matter is not strict YAML.")
            .fails_if(has("spec/name-missing"), "It has no `name`.")
            .fails_if(is_large, "It is over 50 MiB or 1,000 files."),
        Client::new("OpenClaw", openclaw)
            .note_if(skill.flagged, "It warns of this version's high finding.")
            .note_if(has("spec/yaml"), LOOSE_YAML),
        Client::new("clawhub", clawhub)
            .note_if(skill.flagged && !is_pinned, CLAWHUB_ASKS)
            .note_if(has_executables, DROPS_BITS),
    ];
    html! {
        (panel(&base, &clients, &path, skill.public))
        (connect::for_skill(call, &detail.skill, files.iter().any(File::is_script)))
    }
}

pub(super) fn plugin_lines(call: &Call, detail: &SkillDetail, wanted: &SkillRef) -> Markup {
    let plugin = Skill {
        slug: detail
            .plain_name
            .clone()
            .unwrap_or(detail.lasting_slug.clone()),
        ..detail.skill.clone()
    };
    let base = call.base_url();
    let marketplace = Marketplace {
        url: base.clone() + &marketplace_path(&plugin.namespace, None),
        name: marketplace_name(&plugin.namespace, None),
        skills: std::slice::from_ref(&plugin),
    };
    let clients = [marketplace.claude_code(), marketplace.codex()];
    let clients = clients.map(|client| client.note_if(wanted.version.is_some(), LIVE_ONLY));
    panel(&base, &clients, &wanted.path(), plugin.public)
}

/// `skills` are its skills and its plugins, under the names that they were added by.
pub(super) fn collection_lines(call: &Call, collection: &Collection, skills: &[Skill]) -> Markup {
    let has_plugins = skills.iter().any(|one| one.kind.is_plugin());
    let Collection {
        namespace, slug, ..
    } = collection;
    let base = call.base_url();
    let marketplace = Marketplace {
        url: base.clone() + &marketplace_path(namespace, Some(slug)),
        name: marketplace_name(namespace, Some(slug)),
        skills,
    };
    // With `--collection`, no skill that gets the same name later can pass for it.
    let headwater = format!(
        "headwater install {} --collection --agent claude-code --hub {base}",
        collection.name()
    );
    let mut clients = [
        Client::new("headwater", headwater)
            .note("Or `codex`, `cursor` or `openclaw`. `headwater update` follows its members.")
            .note_if(has_plugins, NO_PLUGINS),
        npx_skills(&base, &collection.path(), collection.public).note_if(has_plugins, NO_PLUGINS),
        marketplace.claude_code(),
        marketplace.codex(),
    ];
    if has_plugins {
        clients.rotate_left(2);
    }
    html! {
        (panel(&base, &clients, &collection.path(), collection.public))
        (connect::for_collection(call, collection))
    }
}

/// Its telemetry would report the address, and any token in it.
fn npx_skills(base: &str, path: &str, public: bool) -> Client {
    let line = public.then(|| format!("DISABLE_TELEMETRY=1 npx skills add {base}{path}"));
    Client::new("npx skills, for Cursor and others", line)
}

fn panel(base: &str, clients: &[Client], path: &str, public: bool) -> Markup {
    html! {
        section.panel.install {
            h2 { "Install" }
            @if !public {
                p.quiet { "It is members-only. First, once on each machine:" }
                (copyable("Login", &format!("headwater login {base}")))
            }
            @for (place, client) in clients.iter().enumerate() {
                details name="client" open[place == 0] { (instructions(client, path)) }
            }
        }
    }
}

fn instructions(client: &Client, path: &str) -> Markup {
    html! {
        summary {
            (client.name)
            @if client.failure.is_some() {
                " " (badge("will not load"))
            }
        }
        @if let Some(why) = client.failure {
            p.trouble { (prose(why)) }
        }
        @match &client.line {
            Some(line) => (copyable(client.name, line)),
            None => (link_form(path)),
        }
        @if !client.notes.is_empty() {
            p.quiet { (prose(&client.notes.join(" "))) }
        }
    }
}

fn link_form(path: &str) -> Markup {
    html! {
        form.inline method="post" action="/account/tokens" {
            (hidden_field("name", &format!("Link to {path}")))
            (hidden_field("path", path))
            span.quiet { "It cannot sign in, so it needs a link that opens only this." }
            button { "Make a link" }
        }
    }
}
