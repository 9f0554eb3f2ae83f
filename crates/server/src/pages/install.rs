//! The line to copy, for each client.

use headwater_protocol::api::{Collection, Skill, SkillRef, marketplace_name};
use headwater_skill::{File, Finding};
use maud::{Markup, html};

use super::parts::{badge, copyable, prose};
use crate::http::Call;

const GIT_TOKEN: &str = "When git asks for a password, give a token from your account's page. A credential helper keeps it.";

#[derive(Default)]
struct Client {
    name: &'static str,
    /// Empty if it cannot install this.
    line: String,
    /// Why it is known not to load the skill.
    fails: Option<&'static str>,
    notes: Vec<&'static str>,
}

fn when(notes: &[(bool, &'static str)]) -> Vec<&'static str> {
    notes
        .iter()
        .filter(|note| note.0)
        .map(|note| note.1)
        .collect()
}

pub(super) fn lines(
    call: &Call,
    skill: &Skill,
    wanted: &SkillRef,
    findings: &[Finding],
    files: &[File],
) -> Markup {
    let (
        base,
        Skill {
            namespace,
            slug,
            public,
            ..
        },
    ) = (call.base_url(), skill);
    let has = |rule: &str| findings.iter().any(|finding| finding.rule == rule);
    let drops_bits = (
        files.iter().any(|file| file.executable),
        "It drops execute bits, which this skill has.",
    );
    let is_large = files.len() > 1000 || files.iter().map(|file| file.size).sum::<u64>() > 50 << 20;
    let bad_yaml = (
        has("spec/yaml"),
        "The front matter is not strict YAML. If it repeats a key, the skill will not load.",
    );
    let from_git = [
        (!public, GIT_TOKEN),
        (
            wanted.version.is_some(),
            "A marketplace gives the live version.",
        ),
    ];
    let (git, market) = (
        format!("{base}/marketplace/{namespace}.git"),
        marketplace_name(namespace, None),
    );
    let pin = wanted
        .version
        .as_ref()
        .map(|version| format!(" --version {version}"))
        .unwrap_or_default();
    let clients = [
        Client {
            name: "headwater",
            line: format!("headwater install {wanted} --agent claude-code --hub {base}"),
            notes: when(&[
                (true, "Or `codex`, `cursor` or `openclaw`."),
                (!public, "Set `HEADWATER_TOKEN` first."),
            ]),
            fails: None,
        },
        Client {
            name: "Claude Code",
            line: claude_code(&git, &market, &[slug]),
            notes: when(&from_git),
            fails: None,
        },
        Client {
            name: "Codex",
            line: codex(&git, &market, &[slug]),
            notes: [when(&from_git), when(&[bad_yaml])].concat(),
            fails: has("spec/byte-order-mark")
                .then_some("`SKILL.md` begins with a byte-order mark."),
        },
        Client {
            fails: when(&[
                (has("spec/yaml"), "Its front matter is not strict YAML."),
                (has("spec/name-missing"), "It has no `name`."),
                (is_large, "It is over 50 MiB or 1,000 files."),
            ])
            .pop(),
            notes: when(&[drops_bits]),
            ..skills_client(&base, &wanted.path(), *public)
        },
        Client {
            name: "OpenClaw",
            line: format!(
                "OPENCLAW_CLAWHUB_URL={base}/clawhub openclaw skills install @{namespace}/{slug}{pin}"
            ),
            notes: when(&[
                (!public, "Set `CLAWHUB_TOKEN` first."),
                (skill.flagged, "It warns of this version's high finding."),
                bad_yaml,
            ]),
            fails: None,
        },
        Client {
            name: "clawhub",
            line: format!(
                "CLAWHUB_REGISTRY={base}/clawhub clawhub install @{namespace}/{slug}{pin}"
            ),
            notes: when(&[
                (
                    !public,
                    "Run `clawhub login --token TOKEN` first, with the same registry.",
                ),
                (
                    skill.flagged && wanted.version.is_none(),
                    "It asks first, as this version has a high finding.",
                ),
                drops_bits,
            ]),
            fails: None,
        },
    ];
    panel(&clients, &wanted.path())
}

pub(super) fn collection_lines(call: &Call, collection: &Collection, skills: &[Skill]) -> Markup {
    let (
        base,
        Collection {
            namespace,
            slug,
            public,
            ..
        },
    ) = (call.base_url(), collection);
    let (url, market) = (
        format!("{base}/marketplace/{namespace}/{slug}.git"),
        marketplace_name(namespace, Some(slug)),
    );
    let slugs: Vec<_> = skills.iter().map(|skill| &skill.slug).collect();
    let git = |name, line| Client {
        name,
        line,
        notes: when(&[(!public, GIT_TOKEN)]),
        fails: None,
    };
    panel(
        &[
            skills_client(&base, &collection.path(), *public),
            git("Claude Code", claude_code(&url, &market, &slugs)),
            git("Codex", codex(&url, &market, &slugs)),
        ],
        &collection.path(),
    )
}

/// Adding a marketplace that is there already does not bring it up to date.
fn claude_code(url: &str, market: &str, slugs: &[&String]) -> String {
    let installs: String = slugs
        .iter()
        .map(|slug| format!(" && claude plugin install {slug}@{market}"))
        .collect();
    format!(
        "claude plugin marketplace add {url} && claude plugin marketplace update {market}{installs}"
    )
}

fn codex(url: &str, market: &str, slugs: &[&String]) -> String {
    let installs: String = slugs
        .iter()
        .map(|slug| format!(" && codex plugin add {slug}@{market}"))
        .collect();
    format!(
        "codex plugin marketplace add {url} && codex plugin marketplace upgrade {market}{installs}"
    )
}

/// Its telemetry would report the address, and any token in it.
fn skills_client(base: &str, path: &str, public: bool) -> Client {
    let line = if public {
        format!("DISABLE_TELEMETRY=1 npx skills add {base}{path}")
    } else {
        String::new()
    };
    Client {
        name: "npx skills, for Cursor and others",
        line,
        ..Client::default()
    }
}

fn panel(clients: &[Client], path: &str) -> Markup {
    html! {
        section.panel.install {
            h2 { "Install" }
            @for (place, client) in clients.iter().enumerate() {
                details name="client" open[place == 0] {
                    summary { (client.name) @if client.fails.is_some() { " " (badge("will not load")) } }
                    @if let Some(why) = client.fails { p.trouble { (prose(why)) } }
                    @if client.line.is_empty() {
                        form.inline method="post" action="/account/tokens" {
                            input type="hidden" name="name" value={ "Link to " (path) }; input type="hidden" name="path" value=(path);
                            span.quiet { "It cannot sign in, so it needs a link that opens only this." } button { "Make a link" }
                        }
                    } @else { (copyable(client.name, &client.line)) }
                    @if !client.notes.is_empty() { p.quiet { (prose(&client.notes.join(" "))) } }
                }
            }
        }
    }
}
