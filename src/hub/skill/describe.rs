//! Skills and their versions, for a terminal.

use bytesize::ByteSize;
use headwater_protocol::api::{
    Fetches, Installs, Skill, SkillDetail, SkillFilter, marketplace_name, marketplace_path,
};
use itertools::Itertools;

use crate::hub::changes;
use crate::hub::phrases::NAMES;
use crate::output::{Text, excerpt};

pub fn list(text: &mut Text, skills: &[Skill], filter: &SkillFilter) {
    let is_narrowed = filter.namespace.is_some() || filter.source.is_some();
    let kind = filter.kind.to_string();
    if !skills.is_empty() {
        text.headings(&[&kind.to_uppercase(), "VERSION", "UPSTREAM", "DESCRIPTION"]);
    } else if filter.q.is_some() {
        text.line(format!("No {kind} matches. Try other words."));
    } else if is_narrowed {
        text.line(format!("No {kind} matches. {NAMES}"));
    } else if filter.kind.is_plugin() {
        text.line(
            "No plugin is published. `headwater sync SOURCE --plugins` brings them for review.",
        );
    } else {
        text.line("Nothing is published yet. `headwater review list` shows what awaits approval.");
    }
    for skill in skills {
        text.row(&[
            &skill.name(),
            &skill.version_and_tag(),
            &skill.upstream,
            &excerpt(&skill.description),
        ]);
    }
}

pub fn versions(text: &mut Text, versions: &[Skill]) {
    text.headings(&["VERSION", "APPROVED", "BY", "COMMIT", "STATE"]);
    for one in versions {
        let state = one.state();
        let commit = format!("{:.8}", one.commit);
        text.row(&[
            &one.version_and_tag(),
            &one.published_at,
            &one.approved_by,
            &commit,
            &state,
        ]);
    }
    let decisions = versions.iter().flat_map(|one| &one.decisions);
    changes::history(text, decisions.sorted_by_key(|decision| decision.id));
    // Outside the team, the history has no reasons.
    let is_told = |one: &&Skill| one.decisions.iter().any(|told| told.reason == one.reason);
    for one in versions.iter().filter(|one| !is_told(one)) {
        if let Some(why) = one.why_not_offered() {
            text.line(format!("{} {why}", one.version));
        }
    }
}

pub fn installs(text: &mut Text, found: &Installs) {
    let headings = |what| [what, "WHO", "CLIENT", "FETCHES", "FIRST", "LAST"];
    let row = |text: &mut Text, what: &str, one: &Fetches| {
        text.row(&[
            &what,
            &one.who(),
            &one.client,
            &one.count,
            &one.first_at,
            &one.last_at,
        ]);
    };
    if found.installs.is_empty() {
        text.line(format!(
            "Nobody has fetched {} since {}.",
            found.skill, found.since
        ));
    } else {
        text.headings(&headings("VERSION"));
    }
    for one in &found.installs {
        row(text, &one.version, &one.fetches);
    }
    if !found.marketplaces.is_empty() {
        text.line("");
        text.line("Whoever fetched a marketplace that holds it may or may not have installed it.");
        text.headings(&headings("MARKETPLACE"));
    }
    for one in &found.marketplaces {
        row(text, &one.marketplace, &one.fetches);
    }
}

pub fn detail(text: &mut Text, detail: &SkillDetail) {
    let skill = &detail.skill;
    text.line(skill.pinned());
    text.row(&[&"name", &skill.name]);
    if !detail.aliases.is_empty() {
        text.row(&[&"also known as", &detail.aliases.join(", ")]);
    }
    text.row(&[&"description", &skill.description]);
    text.row(&[
        &"from",
        &format!("{}, {}, at {}", skill.source, skill.path, skill.commit),
    ]);
    text.field("tag", skill.tag.as_ref());
    text.row(&[&"upstream", &skill.upstream]);
    text.row(&[&"licence", &skill.terms.label(skill.licence.as_deref())]);
    text.row(&[&"content", &skill.content_hash]);
    text.row(&[
        &"approved",
        &format!("{}, by {}", skill.published_at, skill.approved_by),
    ]);
    text.row(&[&"installs", &skill.installs]);
    for outer in &detail.plugins {
        text.row(&[&"in the plugin", &outer.plugin]);
    }
    text.field(
        "note",
        detail.lack_of_plugin().map(|lack| format!("it {lack}")),
    );
    if skill.kind.is_plugin() {
        let name = detail.plain_name.as_ref().unwrap_or(&detail.lasting_slug);
        let plugin = format!("{name}@{}", marketplace_name(&skill.namespace, None));
        let path = marketplace_path(&skill.namespace, None);
        text.row(&[&"marketplace", &format!("the hub's {path}")]);
        let commands = format!("`claude plugin install {plugin}`, or `codex plugin add {plugin}`");
        text.row(&[&"install", &commands]);
    }
    changes::runs(text, skill.kind, &detail.capabilities.runs, false);
    if !detail.capabilities.runs.is_empty() || skill.kind.is_plugin() {
        text.line("");
    }
    changes::findings(text, &detail.findings, None);
    changes::inner_skills(text, &detail.skills);
    changes::capabilities(text, &detail.capabilities, None);
    text.line("");
    for file in &detail.files {
        let mode = if file.executable { "executable" } else { "" };
        text.row(&[&file.path, &ByteSize(file.size), &mode]);
    }
}
